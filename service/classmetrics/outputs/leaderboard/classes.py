"""The models by class: where the first of the ranking is not the best."""

from typing import NamedTuple

from classmetrics.core.arrays import ROUNDING, Label
from classmetrics.core.metrics.registry import metrics_in
from classmetrics.outputs.numbers import as_text
from classmetrics.schemas.formats import Document


class ClassStanding(NamedTuple):
    label: Label
    support: float
    rows: list[Document | None]  # of each model, in the order of the ranking: its row of `per_class`
    values: list[float | None]  # likewise
    best: int  # the first of those that have the highest value

    @property
    def lead(self) -> float:
        """Of the best model over the first."""
        return (self.values[self.best] or 0) - (self.values[0] or 0)


def class_metric(board: Document) -> str:
    """The metric of the ranking if each class has it, and else F1."""
    path = board["metric"].strip()
    name = path.rpartition(".")[2]
    return name if name in metrics_in("per_class") and not path.startswith("overall.") else "f1"


def class_standings(board: Document) -> list[ClassStanding]:
    """Of the classes that are true of some row."""
    metric, standings = class_metric(board), []
    by_label = [{as_text(row["label"]): row for row in model["per_class"]} for model in board["ranking"]]
    for label, first in by_label[0].items():
        if first["support"]:
            rows = [of_model.get(label) for of_model in by_label]
            values = [row.get(metric) if row else None for row in rows]
            highest = max(value or 0 for value in values)
            best = next(place for place, value in enumerate(values) if (value or 0) >= highest - ROUNDING)
            standings.append(ClassStanding(first["label"], first["support"], rows, values, best))
    return standings

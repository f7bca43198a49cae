"""What the scores tell of each class in each group."""

from collections.abc import Callable

import numpy as np

from classmetrics.core.arrays import Ints, Segments
from classmetrics.core.metrics.averages import ClassStatistic
from classmetrics.core.metrics.ranking import Ranking, Side
from classmetrics.core.metrics.thresholds import OperatingPoint, Traces, best_threshold, traces
from classmetrics.core.outcomes import Model, once_a_model


@once_a_model
def rankings(model: Model) -> dict[int, Ranking]:
    """Of each shown class that has a score, by its slot."""
    scores, outcomes = model.scores, model.outcomes
    assert scores
    weights = None if scores.mass.is_ones else scores.mass.weight
    labels, shown = outcomes.label.tolist(), outcomes.shown.tolist()
    found = {}
    for rows, slots in zip(_rows_by_group(scores.groups), outcomes.slots.slices, strict=True):
        slot_of = {labels[slot]: slot for slot in range(slots.start, slots.stop) if shown[slot]}
        weight = None if weights is None else weights[rows]
        for column, label in enumerate(scores.classes):
            if label not in slot_of and scores.other_class not in slot_of:
                continue
            values, positive = scores.values[rows, column], scores.is_true[rows, column]
            yes, no = Side.of(values, weight, positive), Side.of(values, weight, ~positive)
            if label in slot_of:
                found[slot_of[label]] = Ranking(yes, no)
            if scores.other_class in slot_of:
                found[slot_of[scores.other_class]] = Ranking(no.negated(), yes.negated())
    return found


def _rows_by_group(groups: Segments) -> list[Ints | slice]:
    if groups.count == 1:
        return [slice(None)]
    order = groups.index.argsort(kind="stable")
    return [order[rows] for rows in groups.take(order).slices]


class RankedClasses(ClassStatistic):
    def __init__(self, model: Model, of: Callable[[Ranking], float]) -> None:
        self.model = model
        super().__init__(np.full((1, len(model.outcomes.label)), np.nan))
        for slot, ranking in rankings(model).items():
            self.value[0, slot] = of(ranking)


def best_thresholds(model: Model) -> list[OperatingPoint | None]:
    """For each shown class."""
    outcomes, ranked = model.outcomes, rankings(model)
    assert model.scores
    columns = {label: column for column, label in enumerate(model.scores.classes, 1)}
    found = []
    for slot in outcomes.shown.nonzero()[0].tolist():
        best = best_threshold(ranked[slot], outcomes.conventions) if slot in ranked else None
        if best and outcomes.evidence.multilabel:
            best = best._replace(score_column=columns[outcomes.label[slot]])
        found.append(best)
    return found


def class_curves(model: Model) -> list[Traces]:
    """For each shown class."""
    ranked = rankings(model)
    return [traces(ranked[slot]) if slot in ranked else Traces() for slot in model.outcomes.shown.nonzero()[0].tolist()]

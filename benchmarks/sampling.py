"""Draws samples from a table of predictions, and counts how often each interval holds the table's own value."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from classmetrics import pipeline
from classmetrics.core.results import SCOPES
from classmetrics.library import read_columns
from classmetrics.schemas.reply import Document


@dataclass(frozen=True)
class Population:
    columns: dict[str, np.ndarray]
    options: dict[str, Any]

    def report(self, columns: dict[str, np.ndarray], **options: Any) -> Document:
        arguments = {"y_pred": None} | columns | self.options | options
        return pipeline.report(pipeline.prepare(read_columns(**arguments)))

    def draw(self, size: int, random: np.random.Generator) -> dict[str, np.ndarray]:
        rows = random.integers(len(self.columns["y_true"]), size=size)
        return {name: column[rows] for name, column in self.columns.items()}


def estimates(report: Document) -> Iterator[tuple[str, float | None, Document | None]]:
    """The gate path, value and interval of all that has an interval."""
    for prefix, model in (("", report), ("delta.", report.get("delta", {}))):
        parts = {f"per_class[{row['label']}]": row for row in model.get("per_class", ())}
        for scope, part in (parts | {scope: model[scope] for scope in SCOPES[1:] if scope in model}).items():
            yield from ((f"{prefix}{scope}.{name}", part[name], own) for name, own in part["intervals"].items())


@dataclass
class Coverage:
    given: int = 0  # samples that got an interval
    too_high: int = 0  # those whose interval lay above the true value
    too_low: int = 0

    @property
    def share(self) -> float:
        return 1 - (self.too_high + self.too_low) / self.given


def coverage_of(population: Population, size: int, samples: int, random: np.random.Generator) -> dict[str, Coverage]:
    true = {path: value for path, value, _ in estimates(population.report(population.columns, confidence_level=0.95))}
    found = defaultdict[str, Coverage](Coverage)
    for _ in range(samples):
        for path, _, interval in estimates(population.report(population.draw(size, random), confidence_level=0.95)):
            if interval and (value := true[path]) is not None:
                found[path].given += 1
                found[path].too_high += interval["low"] > value + 1e-12
                found[path].too_low += interval["high"] < value - 1e-12
    return dict(found)

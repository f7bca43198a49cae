"""Draws samples from a table of predictions, and counts how often each interval holds the table's own value."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from classmetrics import pipeline
from classmetrics.core.metrics.registry import COUNT_METRICS, METRICS, metrics_in
from classmetrics.core.results import SCOPES
from classmetrics.library import read_columns
from classmetrics.schemas.formats import Document

LOSSES = {metric.name for metric in METRICS if metric.is_loss}


@dataclass(frozen=True)
class Population:
    columns: dict[str, np.ndarray]
    options: dict[str, Any]
    cluster_rows: int | None = None  # if set, each run of this many rows is a cluster, and is drawn whole

    def report(self, columns: dict[str, np.ndarray], **options: Any) -> Document:
        arguments = columns | self.options | options
        return pipeline.report(read_columns(**arguments).prepared)

    def draw(self, units: int, random: np.random.Generator) -> dict[str, np.ndarray]:
        """That many rows, or clusters."""
        size = self.cluster_rows or 1
        starts = size * random.integers(len(self.columns["y_true"]) // size, size=units)
        rows = (starts[:, None] + np.arange(size)).ravel()
        clusters = {"cluster": np.repeat(np.arange(units), size)} if self.cluster_rows else {}
        return {name: column[rows] for name, column in self.columns.items()} | clusters

    def clustered(
        self, difficulty: np.ndarray, random: np.random.Generator, by_class: bool = True, clusters: int = 20_000
    ) -> "Population":
        """Ten rows each: five repeat one row, and five are about as hard.

        With `by_class` they share a class, like the answers to a prompt. Without, they are like a patient's rows.
        """
        truth = np.unique(self.columns["y_true"], axis=0, return_inverse=True)[1].ravel()
        order = np.lexsort((difficulty, truth * by_class))
        offsets = np.rint(random.normal(0, len(order) / 50, (clusters, 10))).astype(int) * (np.arange(10) >= 5)
        rows = order[(random.integers(len(order), size=(clusters, 1)) + offsets).ravel() % len(order)]
        return Population({name: column[rows] for name, column in self.columns.items()}, self.options, 10)


def estimates(report: Document) -> Iterator[tuple[str, float | None, Document | None]]:
    """The gate path, value and interval of all that has an interval."""
    for prefix, model in (("", report), ("delta.", report.get("delta", {}))):
        parts = {f"per_class[{row['label']}]": row for row in model.get("per_class", ())}
        for scope, part in (parts | {scope: model[scope] for scope in SCOPES[1:] if scope in model}).items():
            yield from ((f"{prefix}{scope}.{name}", part[name], own) for name, own in part["intervals"].items())


def counts(report: Document) -> dict[str, float]:
    """Each class's counts by their gate paths. Only estimated ones have intervals."""
    names = COUNT_METRICS & metrics_in("per_class").keys()
    return {f"per_class[{row['label']}].{name}": row[name] for row in report["per_class"] for name in names}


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
    is_pooled = len(population.options.get("labels", ())) > 50  # each class then has too few samples of its own
    found = defaultdict[str, Coverage](Coverage)
    for _ in range(samples):
        for path, _, interval in estimates(population.report(population.draw(size, random), confidence_level=0.95)):
            if interval and (value := true[path]) is not None:
                own = found[re.sub(r"\[.*\]", "", path) if is_pooled else path]
                own.given += 1
                own.too_high += interval["low"] > value + 1e-12
                own.too_low += interval["high"] < value - 1e-12
    return dict(found)

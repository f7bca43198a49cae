"""Results stay in arrays, addressed by model, scope and metric. Gates and findings look them up here."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from classmetrics.core.arrays import Floats, Ints, Label, Range, Segments


@dataclass(frozen=True)
class Conventions:
    """The options that the formulas depend on."""

    zero_division: float = 0.0
    beta: float | None = None
    confidence_level: float | None = None
    top_k: int | None = None
    target_precision: float | None = None
    target_recall: float | None = None


@dataclass(slots=True)
class Estimate:
    """One metric: for each shown class in the scope `per_class`, and for each group in any other."""

    value: Floats
    # The value with 0, and with 1, in place of each 0/0 inside it; NaN if it is itself 0/0.
    # None if `zero_division` has no say.
    bounds: Range | None = None
    interval: Range | None = None

    @property
    def certain(self) -> Range:
        return self.bounds or (self.value, self.value)


Scope = dict[str, Estimate]
Scopes = dict[str, Scope]  # per_class, macro, micro, weighted, samples, overall


@dataclass
class Results:
    labels: list[Label]
    classes: Segments  # the group of each shown class
    label: Ints  # and its position in `labels`
    rows: Scope  # rows, rows_dropped, rows_unanswered
    model: Scopes
    baseline: Scopes = field(default_factory=dict)
    baseline_unanswered: Ints = field(default_factory=lambda: np.zeros(0, int))
    delta: Scopes = field(default_factory=dict)
    comparison: Scope = field(default_factory=dict)
    best_threshold: list[dict[str, Any] | None] | None = None  # for each shown class

    def names(self, classes: Ints | list[int] | slice) -> list[Label]:
        return [self.labels[position] for position in self.label[classes].tolist()]

"""Influences, and the variance that follows from them (the delta method; Hampel's influence function).

An influence says how far one more unit of weight in a row would move an estimate. Its first axis is the metric.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from classmetrics.core.arrays import Floats, Segments, divide
from classmetrics.core.mass import Mass
from classmetrics.core.outcomes import Outcomes


@dataclass(frozen=True)
class RowInfluence:
    """On an estimate of each group."""

    values: Floats  # [metrics, cells]
    groups: Segments
    mass: Mass

    def __sub__(self, other: Self) -> Self:
        return replace(self, values=self.values - other.values)

    def variance(self) -> Floats:
        return self.groups.sum(self.mass.square * self.values**2)


@dataclass(frozen=True)
class ClassInfluence:
    """On an estimate of each class in each group. It is the same for all rows of one state, so it is held by state."""

    values: Floats  # [metrics, states, slots]
    outcomes: Outcomes

    def __sub__(self, other: Self) -> Self:
        return replace(self, values=self.values - other.values)

    def variance(self) -> Floats:
        variance: Floats = (self.outcomes.squares * self.values**2).sum(axis=1)
        return variance

    def of_sum(self, weights: Floats, by_support: Floats | None = None) -> RowInfluence:
        """On a weighted sum over each group's classes. `by_support` is how a class's true rows move the weights."""
        values, outcomes = weights * self.values, self.outcomes
        if by_support is not None:
            values[:, 1::2] += by_support[:, None]
        return RowInfluence(outcomes.by_cell(values), outcomes.cells, outcomes.mass)


def effective_size(weight: Floats, square: Floats) -> Floats:
    """Kish's (sum of w)^2 / (sum of w^2), which is the number of rows when there are no weights."""
    return np.where(weight > 0, np.fmax(weight * divide(weight, square), 1), 0)

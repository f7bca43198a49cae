"""The one shape of a metric: a value and its influence."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np

from classmetrics.core.arrays import ROUNDING, Bools, Floats, Range, divide, fill
from classmetrics.core.inference.distributions import student
from classmetrics.core.inference.influence import Influence, RowInfluence
from classmetrics.core.inference.intervals import binomial_size, wilson
from classmetrics.core.lazy import cached_property
from classmetrics.core.sample import Sample

LEAST_WEIGHT = 1e-140  # a floor under divisors, so that a class of vanishing weight overflows no sum of squares


class Statistic:
    """Arrays are [metrics, items]. An item is a slot in the scope `per_class`, and otherwise a group.

    By itself it is a value that has no interval: a count, or what is undefined throughout.
    """

    # The value with 0, and with 1, in place of each 0/0 inside it; NaN if it is itself 0/0.
    bounds: Range | None = None

    def __init__(self, value: Floats) -> None:
        self.value = value

    @property
    def certain(self) -> Range:
        return self.bounds or (self.value, self.value)


class Estimator(Statistic, ABC):
    """A statistic that estimates something about future rows. Only its value is computed at once.

    Its influence is enough for an interval, a paired interval, clusters and the rows needed.
    """

    sample: Sample
    range: tuple[float, float] = (0, 1)

    @cached_property
    @abstractmethod
    def influence(self) -> Influence: ...

    @cached_property
    def taking_part(self) -> Influence:
        """1 for each row that has a say in the value."""
        return RowInfluence(np.ones((1, len(self.sample.groups.index))), self.sample)

    @cached_property
    def units(self) -> Floats:
        """The effective number of independent rows or clusters behind the value."""
        return self.sample.units[None]

    @property
    def step(self) -> Floats:
        """How far one more of those, of a kind not yet seen, could move the value."""
        return divide(1.0, self.units)

    @cached_property
    def cohesion(self) -> Floats | float:
        """The share of a cluster that one miss may take along."""
        return self._cohesion(self.influence) if self.sample.is_clustered else 1.0

    def paired_cohesion(self, other: Self) -> Floats | float:
        """Likewise for one disagreement with the other model."""
        return self._cohesion(self.influence - other.influence) if self.sample.is_clustered else 1.0

    def _cohesion(self, influence: Influence) -> Floats:
        """The row itself, and of the others the root of the intraclass correlation, which is how far clusters differ.

        A few misses cannot show that they come singly, so one that took its whole cluster along is imagined too.
        """
        rows = np.fmax(divide(self.taking_part.variance, self.taking_part.variance_of_rows), 1)  # in a cluster
        one_row = (self.step / rows) ** 2
        design_effect = divide(influence.variance + one_row * rows, influence.variance_of_rows + one_row)
        correlation = fill(divide(design_effect - 1 - ROUNDING, rows - 1), 1).clip(0, 1)  # a root magnifies noise
        return np.asarray((1 + (rows - 1) * np.sqrt(correlation)) / rows)

    @cached_property
    def surprise(self) -> Floats:
        """How far the next miss could move the value, with the rows of its cluster that it takes along."""
        return self.step * self.cohesion

    @property
    def biases(self) -> Floats:
        """[cases, metrics, items]: by how much the value may read too high. An interval spans all the cases."""
        return np.zeros((1, 1, 1))

    @property
    def has_rows(self) -> Bools | bool:
        """An item without rows has no interval, even if it has a value."""
        return True

    @property
    def plausible(self) -> Range:
        """Where the value could lie, apart from the luck of the draw."""
        return self.certain

    @property
    def degrees_of_freedom(self) -> Floats | None:
        return self.sample.degrees_of_freedom(self.units) if self.sample.is_clustered else None

    def interval(self, z: float) -> Range:
        """Wilson's, over the metric's range, at the size at which a proportion would vary as much."""
        least, width = self.range[0], self.range[1] - self.range[0]
        shares = np.minimum(np.maximum((np.array(self.plausible) - least) / width, 0.0), 1.0)
        size = binomial_size(shares[0], self.variance / width**2, self.surprise / width)
        low, high = wilson(shares, size, student(z, self.degrees_of_freedom))
        return least + width * low[0], least + width * high[1]

    @property
    def variance(self) -> Floats:
        return self.influence.variance

    @property
    def shortfall(self) -> Floats:
        """What that lacks, where it comes from classes of a few rows."""
        return np.zeros(self.value.shape)

    def paired_pseudo_variance(self, other: Self, z: float | Floats) -> Floats:
        """What the variance of a difference lacks in a small sample.

        Models that agree on every row so far have a variance of 0, and have still not been shown equal.
        """
        return np.asarray(pseudo_count(z) * (self.step**2 + other.step**2) * self.paired_cohesion(other) ** 2)


class Paired(NamedTuple):
    interval: Range
    degrees_of_freedom: Floats | None
    imagined_share: Floats  # of the variance


def paired_interval(ours: Estimator, theirs: Estimator, z: float | Floats) -> Paired:
    """For the difference between two models on the same rows, whose influence is the difference of theirs."""
    real, imagined = (ours.influence - theirs.influence).variance, ours.paired_pseudo_variance(theirs, z)
    own, other = ours.degrees_of_freedom, theirs.degrees_of_freedom
    degrees_of_freedom = None if own is None or other is None else np.minimum(own, other)
    half_width = student(z, degrees_of_freedom) * np.sqrt(real + imagined)
    low, high = difference(ours.plausible, theirs.plausible)
    biases = ours.biases - theirs.biases
    interval = low - biases.max(axis=0) - half_width, high - biases.min(axis=0) + half_width
    return Paired(interval, degrees_of_freedom, divide(imagined, real + imagined))


def pseudo_count(z: float | Floats) -> float | Floats:
    """The imagined units for each way in which two models can disagree: about one at 95% (Agresti and Min, 2005)."""
    return z * z / 4


def difference(ours: tuple[Any, Any], theirs: tuple[Any, Any]) -> tuple[Any, Any]:
    return ours[0] - theirs[1], ours[1] - theirs[0]

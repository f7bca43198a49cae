"""Means over classes."""

from functools import cached_property
from typing import Self

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Range, Segments, divide, fill
from classmetrics.core.inference.intervals import mover
from classmetrics.core.inference.statistic import LEAST_WEIGHT, Statistic
from classmetrics.core.inference.variance import RowInfluence
from classmetrics.core.outcomes import Model


def mean_with_bounds(values: Floats, weights: Floats, items: Segments, zero_division: float) -> tuple[Floats, Range]:
    """[metrics, items] -> [metrics, groups]. A NaN is a 0/0, which `zero_division` fills or leaves out."""
    total, undefined = items.sum(np.fmax(values, 0) * weights), np.isnan(values) * weights
    if not np.count_nonzero(undefined):
        mean = divide(total, items.sum(weights))
        return mean, (mean, mean)
    known, unknown = items.sum(np.array([weights - 1.0 * undefined, undefined]))
    low, high = divide(np.array([total, total + unknown]), known + unknown)
    return low if zero_division == 0 else high if zero_division == 1 else divide(total, known), (low, high)


class ClassStatistic(Statistic):
    """What a mean over classes needs to know of its terms."""

    model: Model
    degrees_of_freedom: Floats
    bias: Floats | float = 0.0


class ClassMean(Statistic):
    """The mean over the member classes, plain or by support."""

    def __init__(self, classes: ClassStatistic, members: Bools, zero_division: float, by_support: bool = False) -> None:
        self.classes, self._members, self._by_support = classes, members, by_support
        self._slots = slots = classes.model.outcomes.slots
        self._mass = members * classes.model.support if by_support else members
        value, self.bounds = mean_with_bounds(classes.certain[0], self._mass, slots, zero_division)
        if by_support and np.count_nonzero(
            np.isnan(value)
        ):  # where no class has any weight, scikit-learn takes the plain mean
            value = fill(value, mean_with_bounds(classes.certain[0], members, slots, zero_division)[0])
        super().__init__(value)

    def influence(self) -> RowInfluence:
        by_support = None
        if self._by_support:  # the supports are estimates too
            lead = fill(self.classes.certain[0], 0) - self.certain[0][:, self._slots.index]
            by_support = fill(self._members * lead / np.maximum(self._total, LEAST_WEIGHT), 0)
        influence: RowInfluence = self.classes.influence().of_sum(self._weights, by_support)
        return influence

    def interval(self, z: float) -> Range:
        classes, slots, weights = self.classes, self._slots, self._weights
        variance, own = self.influence().variance(), weights**2 * classes.influence().variance()
        distances = fill(weights * (np.array(classes.interval(z)) - classes.certain[0]), 0)
        unbiased = variance + slots.sum(own / classes.degrees_of_freedom)
        below, above = mover(slots.sum(distances**2), variance - slots.sum(own), unbiased, z)
        bias = slots.sum(weights * classes.bias)
        return self.certain[0] - bias - below, self.certain[1] - bias + above

    def paired_pseudo_variance(self, other: Self, z: float | Floats) -> Floats:
        ours, theirs, slots, squares = self.classes, other.classes, self._slots, self._weights**2
        # In small classes the delta method falls short by about one part in their size.
        own = squares * (ours.influence() - theirs.influence()).variance()
        shortfall = slots.sum(own / np.minimum(ours.degrees_of_freedom, theirs.degrees_of_freedom))
        # Imagined rows in every class would outnumber the real ones, so they go where they matter most.
        imagined = [slots.max(row) for row in squares * ours.paired_pseudo_variance(theirs, z)]
        return np.asarray(shortfall + np.array(imagined))

    @cached_property
    def _total(self) -> Floats:
        return self._slots.sum(self._mass)[self._slots.index]

    @cached_property
    def _weights(self) -> Floats:
        return fill(divide(self._mass, self._total), 0)


class HarmonicMean(Statistic):
    """Of the two metrics of a statistic."""

    def __init__(self, pair: Statistic) -> None:
        both = np.array([pair.value, *pair.certain])
        first, second = both[:, :1], both[:, 1:]
        value, low, high = 2 * first * second / np.maximum(first + second, LEAST_WEIGHT)
        super().__init__(value)
        self.bounds = low, high

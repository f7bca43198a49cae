"""The one shape of a metric: a value and its influence."""

from typing import Any, Self

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Range

LEAST_WEIGHT = 1e-140  # a floor under divisors, so that a class of vanishing weight overflows no sum of squares


class Statistic:
    """Arrays are [metrics, items]. An item is a slot in the scope `per_class`, and otherwise a group.

    Only the value is computed at once. This base is for values that come without an interval.
    """

    # The value with 0, and with 1, in place of each 0/0 inside it; NaN if it is itself 0/0.
    bounds: Range | None = None
    has_rows: Bools | bool = True  # an item without rows has no interval, even if it has a value

    def __init__(self, value: Floats) -> None:
        self.value = value

    @property
    def certain(self) -> Range:
        return self.bounds or (self.value, self.value)

    def influence(self) -> Any:
        raise NotImplementedError

    def interval(self, z: float) -> Range:
        raise NotImplementedError

    def paired_pseudo_variance(self, other: Self, z: float | Floats) -> Floats:
        """What the variance of a difference lacks in a small sample. Models that agree on every row so far have a
        variance of 0, and have still not been shown equal."""
        raise NotImplementedError


def paired_interval(ours: Statistic, theirs: Statistic, z: float | Floats) -> Range:
    """For the difference between two models on the same rows, whose influence is the difference of theirs."""
    variance = (ours.influence() - theirs.influence()).variance()
    half_width = z * np.sqrt(variance + ours.paired_pseudo_variance(theirs, z))
    low, high = difference(ours.certain, theirs.certain)
    return low - half_width, high + half_width


def pseudo_count(z: float | Floats) -> float | Floats:
    """The imagined rows for each way in which two models can disagree: about one at 95% (Agresti and Min, 2005)."""
    return z * z / 4


def difference(ours: tuple[Any, Any], theirs: tuple[Any, Any]) -> tuple[Any, Any]:
    return ours[0] - theirs[1], ours[1] - theirs[0]

"""Means over classes."""

from abc import abstractmethod
from typing import Self

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Range, Segments, divide, fill, has_nan
from classmetrics.core.inference.distributions import student
from classmetrics.core.inference.influence import ClassInfluence, RowInfluence
from classmetrics.core.inference.intervals import mover, of_one_unit
from classmetrics.core.inference.statistic import LEAST_WEIGHT, Estimator
from classmetrics.core.lazy import cached_property
from classmetrics.core.metrics.unseen import FOR_TRUE_NEGATIVES, count_unseen
from classmetrics.core.outcomes import Model
from classmetrics.core.sample import TWO_UNITS

_MOST_BIAS = 3 - 8**0.5  # the widest gap between F1 and Jaccard, which a class of one row cannot tell apart


def mean_with_bounds(
    values: Floats, weights: Floats, items: Segments, zero_division: float, is_defined: bool = False
) -> tuple[Floats, Range | None]:
    """[metrics, items] -> [metrics, groups]. A NaN is a 0/0, which `zero_division` fills or leaves out."""
    if is_defined or not has_nan(values):
        return items.sum(values * weights) / items.sum(weights), None
    total, undefined = items.sum(np.fmax(values, 0) * weights), np.isnan(values) * weights
    known, unknown = items.sum(np.array([weights - 1.0 * undefined, undefined]))
    low, high = divide(np.array([total, total + unknown]), known + unknown)
    return low if zero_division == 0 else high if zero_division == 1 else divide(total, known), (low, high)


class ClassEstimator(Estimator):
    """What a mean over classes needs to know of its terms."""

    model: Model
    is_defined = False  # whether that is known of every value

    @cached_property
    @abstractmethod
    def influence(self) -> ClassInfluence: ...

    @property
    def are_linked(self) -> Bools | bool:
        """Whether one wrong row lowers the values of two classes."""
        return True

    @property
    def are_one(self) -> bool:
        """Whether the classes have the very same value, whatever the rows."""
        return False

    @property
    def reach(self) -> Floats | float:
        """The share of the clusters that have a say in each class."""
        if self.are_one or not self.sample.is_clustered:
            return float(self.are_one)
        return np.minimum(fill(divide(self.units, self.sample.units[self.model.outcomes.slots.index]), 0), 1)

    @property
    def of_absent_class(self) -> Floats:
        """[metrics, 1]: the value of a class that has only true negatives. NaN if it could be anything."""
        return np.full((1, 1), np.nan)

    @cached_property
    def allowances(self) -> Floats:
        """[2, metrics, slots]: how far below and above its value each could lie, apart from the luck of the draw."""
        unknown_bias = _MOST_BIAS * self.are_linked * ((self.units < TWO_UNITS) & ~np.isnan(self.certain[0]))
        return np.array([fill(self.certain[0] - self.plausible[0], 0) + unknown_bias, unknown_bias])

    @property
    def bias(self) -> Floats | float:
        """Where each class has as many rows as chance gave it."""
        return 0.0

    @property
    def bias_of_fixed_supports(self) -> Floats | float:
        """Where it has as many as were planned, as in a balanced test set or a stratified split."""
        return 0.0

    @property
    def support_covariance(self) -> Floats | float:
        """A mean by support reads high if the classes that happen to be large also happen to do well."""
        return 0.0


class ClassMean(Estimator):
    """The mean over the member classes, plain or by support."""

    def __init__(self, classes: ClassEstimator, members: Bools, zero_division: float, by_support: bool = False) -> None:
        self.classes, self.members, self._by_support = classes, members, by_support
        self._intervals: dict[float, Range] = {}
        self.sample = classes.sample
        self._slots = slots = classes.model.outcomes.slots
        self._mass = members * classes.model.support if by_support else members
        values = classes.certain[0]
        self.value, self.bounds = mean_with_bounds(values, self._mass, slots, zero_division, classes.is_defined)
        # Where no class has any weight, scikit-learn takes the plain mean.
        if by_support and has_nan(self.value):
            self.bounds = self.certain
            self.value = fill(self.value, mean_with_bounds(values, members, slots, zero_division)[0])

    @cached_property
    def influence(self) -> RowInfluence:
        by_support = None
        if self._by_support:  # the supports are estimates too
            lead = fill(self.classes.certain[0], 0) - self.certain[0][:, self._slots.index]
            by_support = fill(self.members * lead / np.maximum(self._total, LEAST_WEIGHT), 0)
        return self.classes.influence.of_sum(self._weights, by_support)

    def interval(self, z: float) -> Range:
        if z not in self._intervals:  # other metrics are made of this one's
            self._intervals[z] = self._interval(z)
        return self._intervals[z]

    def _interval(self, z: float) -> Range:
        classes, slots, weights = self.classes, self._slots, self._weights
        variance, own = self.variance, self._variances
        limits = fill(np.array(classes.interval(z)), np.array(classes.range)[:, None, None])  # a class of one cluster
        distances, critical = fill(weights * (limits - classes.plausible), 0), student(z, self.degrees_of_freedom)
        squares = mover(distances, own, variance - slots.sum(own), slots, critical, classes.are_linked, classes.reach)
        # Wilson limits lean toward 1/2. Over many small classes that would starve the other side, so each side is at
        # least as long as the normal interval's.
        below, above = np.sqrt(np.maximum(squares, critical**2 * (variance + self.shortfall)))
        return self.plausible[0] - self.biases.max(axis=0) - below, self.plausible[1] - self.biases.min(axis=0) + above

    @cached_property
    def _variances(self) -> Floats:
        """Of each class's term."""
        return np.asarray(self._weights**2 * self.classes.influence.variance)

    @cached_property
    def shortfall(self) -> Floats:
        return self._shortfall(self._variances, self.classes.certain[0], self.classes.units)

    @cached_property
    def biases(self) -> Floats:
        """The rows do not tell whether their supports were left to chance, so an interval holds either way.

        It also holds with no bias at all, since the estimates overshoot in classes of two or three rows.
        """
        classes, terms = self.classes, np.zeros((3, *self.classes.value.shape))
        terms[0], terms[1] = classes.bias, classes.bias_of_fixed_supports
        terms *= self._weights
        if self._by_support:
            terms[0] += fill(divide(self.members * classes.support_covariance, self._total), 0)
        return self._slots.sum(terms)

    @cached_property
    def plausible(self) -> Range:
        below, above = self._slots.sum(self._weights * self.classes.allowances)
        low, high = self.certain[0] - below, self.certain[1] + above
        return (low, high) if self._by_support else self._with_unseen_classes(low, high)

    def _with_unseen_classes(self, low: Floats, high: Floats) -> Range:
        """A class that has not occurred yet counts as one that is listed and absent."""
        unseen = count_unseen(self.classes.model.outcomes, self.members)
        if not np.count_nonzero(unseen):
            return low, high
        absent = self.classes.of_absent_class
        unseen = np.where(np.isnan(absent), unseen, FOR_TRUE_NEGATIVES * unseen)
        share = fill(divide(unseen, unseen + self._slots.sum(self.members)), 0)
        return low + share * np.minimum(fill(absent, 0) - low, 0), high + share * np.maximum(fill(absent, 1) - high, 0)

    def paired_pseudo_variance(self, other: Self, z: float | Floats) -> Floats:
        ours, theirs, slots, squares = self.classes, other.classes, self._slots, self._weights**2
        own = squares * (ours.influence - theirs.influence).variance
        shortfall = self._shortfall(own, ours.certain[0] - theirs.certain[0], np.minimum(ours.units, theirs.units))
        # Imagined rows in every class would outnumber the real ones, so they go where they matter most.
        moves = fill(squares * ours.paired_pseudo_variance(theirs, z), 0)
        return np.asarray(shortfall + np.maximum(slots.max(moves), of_one_unit(moves, ours.reach, slots)))

    @property
    def degrees_of_freedom(self) -> Floats | None:
        if self.classes.are_one and self.sample.is_clustered:
            return self.sample.degrees_of_freedom(self._slots.max(self.classes.units))
        return super().degrees_of_freedom

    def _shortfall(self, own: Floats, values: Floats, units: Floats) -> Floats:
        """A variance from n units falls short by one part in n - 1.

        A class of one unit shows none at all, so its distance from the mean stands in, as in survey sampling.
        """
        slots, terms, is_lonely = self._slots, own / np.maximum(units - 1, 1), units < TWO_UNITS
        if np.count_nonzero(is_lonely):
            weights = self._weights * ~np.isnan(values)
            mean = divide(slots.sum(weights * fill(values, 0)), slots.sum(weights))
            terms = np.where(is_lonely, fill(weights * (values - mean[:, slots.index]), 0) ** 2, terms)
        return slots.sum(terms)

    @cached_property
    def _total(self) -> Floats:
        return self._slots.sum(self._mass)[self._slots.index]

    @cached_property
    def _weights(self) -> Floats:
        return fill(divide(self._mass, self._total), 0)


class PartOfMean(Estimator):
    """Some neighbours among the metrics of a mean over classes."""

    def __init__(self, mean: ClassMean, part: slice) -> None:
        self._mean, self._part, self.sample = mean, part, mean.sample
        self.value, self.bounds = mean.value[part], mean.bounds and self._of(mean.bounds)

    @cached_property
    def influence(self) -> RowInfluence:
        return RowInfluence(self._mean.influence.values[self._part], self.sample)

    def interval(self, z: float) -> Range:
        return self._of(self._mean.interval(z))

    @property
    def plausible(self) -> Range:
        return self._of(self._mean.plausible)

    @property
    def biases(self) -> Floats:
        return self._mean.biases[:, self._part]

    @property
    def shortfall(self) -> Floats:
        return self._mean.shortfall[self._part]

    def paired_pseudo_variance(self, other: Self, z: float | Floats) -> Floats:
        return self._mean.paired_pseudo_variance(other._mean, z)[self._part]

    def _of(self, limits: Range) -> Range:
        return limits[0][self._part], limits[1][self._part]


class HarmonicMean(Estimator):
    """Of two means over classes."""

    def __init__(self, pair: PartOfMean) -> None:
        self._pair, self.sample = pair, pair.sample
        self.value = _harmonic_mean(pair.value)
        if pair.bounds:
            low, high = _harmonic_mean(np.array(pair.bounds))
            self.bounds = low, high

    @cached_property
    def influence(self) -> RowInfluence:
        values = self.sample.groups.spread(self._slopes) * self._pair.influence.values
        return RowInfluence(values.sum(axis=0, keepdims=True), self.sample)

    def interval(self, z: float) -> Range:
        """From both lower limits to both upper ones, since the two means mostly move together."""
        low, high = _harmonic_mean(np.clip(self._pair.interval(z), 0, 1))
        return low, high

    @property
    def plausible(self) -> Range:
        low, high = _harmonic_mean(np.clip(self._pair.plausible, 0, 1))
        return low, high

    @property
    def biases(self) -> Floats:
        return np.asarray((self._slopes * self._pair.biases).sum(axis=1, keepdims=True))

    @property
    def shortfall(self) -> Floats:
        return np.asarray((self._slopes * np.sqrt(self._pair.shortfall)).sum(axis=0, keepdims=True) ** 2)

    def paired_pseudo_variance(self, other: Self, z: float | Floats) -> Floats:
        own = np.sqrt(self._pair.paired_pseudo_variance(other._pair, z))
        return np.asarray((np.maximum(self._slopes, other._slopes) * own).sum(axis=0, keepdims=True) ** 2)

    @cached_property
    def _slopes(self) -> Floats:
        pair = self._pair.certain[0]
        return np.asarray(2 * fill(divide(pair[::-1], pair.sum(axis=0)), 0.5) ** 2)


def _harmonic_mean(pairs: Floats) -> Floats:
    first, second = pairs[..., :1, :], pairs[..., 1:, :]
    mean: Floats = (first + first) * second / np.maximum(first + second, LEAST_WEIGHT)
    return mean

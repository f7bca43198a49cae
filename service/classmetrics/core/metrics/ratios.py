"""Ratios of a class's four counts, for every class, group, model and task."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import numpy as np

from classmetrics.core.arrays import ROUNDING, Bools, Floats, Range, divide, fill, has_nan
from classmetrics.core.inference.distributions import student
from classmetrics.core.inference.influence import StateInfluence
from classmetrics.core.inference.intervals import binomial_size, wilson
from classmetrics.core.inference.statistic import LEAST_WEIGHT, Estimator, pseudo_count
from classmetrics.core.lazy import cached_property
from classmetrics.core.metrics.averages import ClassEstimator
from classmetrics.core.outcomes import FN, FP, KINDS, TN, TP, Model
from classmetrics.core.sample import TWO_UNITS, effective_size

_SAME_TRUTH = [FP, TP, TN, FN]  # as TN, FN, FP and TP have, with the other prediction


class RatioTable:
    """Several ratios hits / (hits + misses), stacked so that they are computed together. Each is [ratios, 4]."""

    def __init__(self, hits: Floats, misses: Floats) -> None:
        self.hits, self.misses, self.trials = hits, misses, hits + misses

    @classmethod
    def of(cls, *ratios: tuple[Mapping[str, float], Mapping[str, float]]) -> "RatioTable":
        """From the weight of each count in the hits, and in the misses."""
        hits, misses = np.array(
            [[[own.get(kind, 0.0) for kind in KINDS] for own in side] for side in zip(*ratios, strict=True)]
        )
        return cls(hits, misses)

    def __call__(self, counts: Floats) -> Floats:
        """[4, items] -> [ratios, items], NaN where a ratio is 0/0."""
        hits = self.hits.dot(counts)
        ratios: Floats = hits / (hits + self.misses.dot(counts))
        return ratios

    @cached_property
    def has_both_misses(self) -> Bools:
        """[ratios, 1]"""
        return np.asarray((self.misses[:, FN : FP + 1] > 0).all(axis=1, keepdims=True))

    @cached_property
    def miss_weight(self) -> Floats:
        """[ratios, 1]: the most that one row adds to the misses."""
        return np.asarray(self.misses.max(axis=1, keepdims=True))

    @cached_property
    def hit_weight(self) -> Floats:
        """In such misses: 1 for a proportion. F1 counts each hit twice."""
        return np.asarray(self.hits.max(axis=1, keepdims=True) / self.miss_weight)


class ClassRatios(ClassEstimator):
    """Each is a proportion (for F1, Jaccard's), or rises with one. Its interval is that proportion's, mapped."""

    def __init__(self, model: Model, table: RatioTable, zero_division: float = 0.0) -> None:
        self.model, self.table, self.sample = model, table, model.outcomes.sample
        ratios = table(model.counts)
        self.value = ratios
        if has_nan(ratios):
            self.value, self.bounds = fill(ratios, zero_division), (ratios, ratios)
        self.is_defined = self.bounds is None

    @property
    def has_rows(self) -> Bools:
        return np.asarray(self.model.counts[FN:].any(axis=0))

    @cached_property
    def influence(self) -> StateInfluence:
        return StateInfluence(self._gradient[:, self.model.kind], self.model.outcomes)

    @cached_property
    def taking_part(self) -> StateInfluence:
        takes_part = np.sign(self.table.trials)[:, self.model.kind, None] * np.ones(self._weight.shape[1])
        return StateInfluence(takes_part, self.model.outcomes)

    @cached_property
    def units(self) -> Floats:
        return self._weight if self.sample.is_plain else effective_size(self._weight, self.taking_part.variance)

    @property
    def of_absent_class(self) -> Floats:
        return self.table(np.eye(4)[:, [TN]])

    @property
    def are_linked(self) -> Bools:
        """A wrong row is a false negative of one class and a false positive of another."""
        return np.asarray(self.table.has_both_misses | self.model.outcomes.evidence.multilabel)

    @property
    def variance(self) -> Floats:
        """Weights and clusters never count as more rows than Kish's effective size says."""
        if self.sample.is_plain:
            return self.influence.variance
        square = np.sign(self.table.trials) @ self.model.by_kind(self.model.outcomes.squares)
        of_rows = (self.model.counts * self._gradient**2).sum(axis=1) * divide(square, self._weight)
        return np.asarray(np.fmax(self.influence.variance, of_rows))

    def interval(self, z: float) -> Range:
        if z not in self._intervals:  # both averages ask for it too
            weight, proportion = self.table.hit_weight, self._proportion
            slope = weight / (1 + (weight - 1) * proportion) ** 2
            # A bad cluster that also holds other classes brings false positives with its false negatives.
            step = divide(self._miss_weight * (1 + self.are_linked * self.reach * self.cohesion), self._trials)
            size = binomial_size(proportion, self.variance / slope**2, step)
            limits = wilson(proportion, size, student(z, self.degrees_of_freedom))
            low, high = (weight * limit / (1 + (weight - 1) * limit) for limit in limits)
            # A class is only shown once it has a row, so its one row cannot show that such rows are common.
            has_one_row = self.model.counts[FN:].sum(axis=0) < TWO_UNITS * self.unit_weight
            self._intervals[z] = low, np.where(has_one_row & (self.table.hits[:, TN, None] > 0) & (high > 0), 1, high)
        return self._intervals[z]

    @cached_property
    def bias_of_fixed_supports(self) -> Floats:
        """The jackknife's (Quenouille, 1956), within the class's true rows and within the other rows.

        One unit is left out and the rest of its side makes up for it, so some weight goes from its kind to the side's
        other kind. The linear parts of these changes cancel, and only what bends the ratio is summed.
        """
        counts, table, trials = self.model.counts, self.table, self._denominator[:, None]
        side, left_out = counts + counts[_SAME_TRUTH], np.fmin(self._miss_weight[:, None], counts)  # [ratios, 4, slots]
        moved = left_out * np.minimum(divide(counts[_SAME_TRUTH], side - left_out), 1)
        linear = moved * (self._gradient[:, _SAME_TRUTH] - self._gradient)
        more_trials = moved * (table.trials[:, _SAME_TRUTH] - table.trials)[..., None]
        is_defined = trials + more_trials > ROUNDING * trials
        bend = -linear * divide(more_trials, (trials + more_trials) * is_defined)
        bias = fill(divide(counts, left_out) * (1 - divide(left_out, side)) * bend, 0).sum(axis=1)
        return np.asarray(bias * self.units / self._spare_units)

    @cached_property
    def bias(self) -> Floats:
        """A ratio reads low by its covariance with its denominator (Cochran, 1977). A proportion has none."""
        covariance = self.influence.covariance(self.table.trials[:, self.model.kind, None])
        return -fill(divide(covariance, self._denominator) * self.units / self._spare_units, 0)

    @property
    def support_covariance(self) -> Floats:
        is_true = (self.model.kind & 1)[None, :, None]
        return np.asarray(self.influence.covariance(is_true) * self.units / self._spare_units)

    def paired_pseudo_variance(self, other: Self, z: float | Floats) -> Floats:
        """The squared moves of each class's difference, if one more unit disagreed in each possible way."""
        unit_weight = (self.unit_weight * self.paired_cohesion(other))[:, None]
        moves = self._moves(_SAME_TRUTH, unit_weight) - other._moves([TN, FN, FP, TP], unit_weight)
        return np.asarray(pseudo_count(z) * (moves**2).sum(axis=1))

    def _moves(self, kinds: list[int], unit_weight: Floats) -> Floats:
        hits, trials = self.table.hits[:, kinds, None], self.table.trials[:, kinds, None]
        moved = unit_weight * (hits - self.certain[0][:, None] * trials)
        return fill(divide(moved, self._denominator[:, None] + unit_weight * trials), 0)

    @cached_property
    def _miss_weight(self) -> Floats:
        """What a miss weighs, with the rows of its cluster that it takes along."""
        return self.unit_weight * self.cohesion

    @cached_property
    def _spare_units(self) -> Floats:
        """A variance or a bias that is found from n units falls short by one part in n - 1."""
        return np.asarray(np.maximum(self.units - 1, 1))

    @cached_property
    def _intervals(self) -> dict[float, Range]:
        return {}

    @cached_property
    def _denominator(self) -> Floats:
        return np.asarray(self.table.trials @ self.model.counts)

    @cached_property
    def _gradient(self) -> Floats:
        """[ratios, 4, slots]: how a unit of each count moves the value."""
        moves = self.table.hits[..., None] - self.certain[0][:, None] * self.table.trials[..., None]
        return fill(moves / np.maximum(self._denominator, LEAST_WEIGHT)[:, None], 0)

    @cached_property
    def _weight(self) -> Floats:
        """Of the rows that take part."""
        return np.asarray(np.sign(self.table.trials) @ self.model.counts)

    @cached_property
    def unit_weight(self) -> Floats:
        """What an independent row or cluster weighs."""
        own, outcomes = divide(self._weight, self.units), self.model.outcomes
        if not outcomes.evidence.is_reweighted:
            return own
        # A miss not yet seen would be among the rows predicted otherwise, each of which may stand for many.
        # Likewise for a hit, among the rows predicted as the class.
        for unseen, theirs in zip((FN, TP), self.model.row_weights, strict=True):
            own = np.where(self.table.trials[:, unseen, None] > 0, np.fmax(own, theirs), own)
        return own

    @cached_property
    def _trials(self) -> Floats:
        """Of the proportion."""
        return np.asarray((np.sign(self.table.hits) + self.table.misses / self.table.miss_weight) @ self.model.counts)

    @cached_property
    def _proportion(self) -> Floats:
        return divide(np.sign(self.table.hits) @ self.model.counts, self._trials)


class PrecisionCeiling(Estimator):
    """min(1, support / predicted). The interval is that of the support's share of the two, mapped."""

    def __init__(self, model: Model) -> None:
        self._model, self.sample = model, model.outcomes.sample
        self._predicted = model.counts[FP] + model.counts[TP]
        self.value = (np.minimum(model.support, self._predicted) / self._predicted)[None]

    @cached_property
    def _share(self) -> ClassRatios:
        return ClassRatios(self._model, _SUPPORT_SHARE)

    @cached_property
    def influence(self) -> StateInfluence:
        slope = 1 / (1 - np.minimum(self._share.value, 0.5)) ** 2
        return replace(self._share.influence, values=self._share.influence.values * slope[:, None])

    @cached_property
    def taking_part(self) -> StateInfluence:
        return self._share.taking_part

    @cached_property
    def units(self) -> Floats:
        return self._share.units

    def interval(self, z: float) -> Range:
        share = np.where(self._predicted > 0, self._share.certain[0], np.nan)
        size = binomial_size(share, self._share.variance, self.surprise / 2)
        low, high = np.minimum(wilson(share, size, student(z, self.degrees_of_freedom)), 0.5)
        return low / (1 - low), high / (1 - high)

    def paired_pseudo_variance(self, other: Self, z: float | Floats) -> Floats:
        """A model that is held at 1 no longer moves with the other one."""
        is_held = np.maximum(*(own._share.value + z * np.sqrt(own._share.variance) for own in (self, other))) > 0.5
        return np.asarray(
            super().paired_pseudo_variance(other, z) + is_held * np.minimum(self.variance, other.variance) / 2
        )


_SUPPORT_SHARE = RatioTable.of(({"tp": 1, "fn": 1}, {"tp": 1, "fp": 1}))

"""Metrics to which each row adds its own part: a sum of hits over a sum of trials."""

from abc import abstractmethod
from typing import Self

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Range, divide, fill, has_nan
from classmetrics.core.inference.influence import Influence, RowInfluence, SpanInfluence, StateInfluence
from classmetrics.core.inference.statistic import LEAST_WEIGHT, Estimator, pseudo_count
from classmetrics.core.lazy import cached_property
from classmetrics.core.mass import merge
from classmetrics.core.metrics.averages import mean_with_bounds
from classmetrics.core.metrics.ratios import RatioTable
from classmetrics.core.metrics.unseen import FOR_TRUE_NEGATIVES, count_unseen
from classmetrics.core.outcomes import FN, FP, TN, Model
from classmetrics.core.sample import Sample, effective_size


class RatioOfSums(Estimator):
    @abstractmethod
    def _by_cell(self) -> tuple[Floats, Floats | None]:
        """Each row's hits and trials: [metrics, cells]. None is one trial a row."""

    @property
    def _label_weight(self) -> Floats | float:
        """The most that one label of one row adds to the hits."""
        return self.range[1]

    @cached_property
    def influence(self) -> RowInfluence:
        hits, trials = self._parts
        spread = self.sample.groups.spread
        expected = spread(fill(self.certain[0], 0))
        residuals = hits - (expected if trials is None else expected * trials)
        residuals /= spread(np.maximum(self._total, LEAST_WEIGHT))
        return RowInfluence(residuals, self.sample)

    @cached_property
    def taking_part(self) -> Influence:
        trials = self._parts[1]
        return super().taking_part if trials is None else RowInfluence(np.sign(trials), self.sample)

    @cached_property
    def units(self) -> Floats:
        if self.sample.is_plain or self._parts[1] is None:
            return self._weight if self.sample.is_plain else self.sample.units[None]
        return effective_size(self._weight, self.taking_part.variance)

    @cached_property
    def step(self) -> Floats:
        """One label of a typical unit: all of it for accuracy, and little for specificity over many classes."""
        return divide(np.minimum(divide(self._label_weight * self._weight, self._total), self.range[1]), self.units)

    @property
    def variance(self) -> Floats:
        """Weights and clusters never count as more rows than Kish's effective size says."""
        if self.sample.is_plain:
            return self.influence.variance
        groups, mass, trials = self.sample.groups, self.sample.mass, self._parts[1]
        row_weight = divide(groups.sum(mass.square if trials is None else mass.square * (trials > 0)), self._weight)
        return np.asarray(
            np.fmax(self.influence.variance, groups.sum(mass.weight * self.influence.values**2) * row_weight)
        )

    def paired_pseudo_variance(self, other: Self, z: float | Floats) -> Floats:
        gap = (self.certain[0] - other.certain[0]) / self.range[1]
        move = self.step * self.paired_cohesion(other) * self.units / (self.units + 1)
        return np.asarray(pseudo_count(z) * 2 * (1 + gap**2) * move**2)

    @cached_property
    def _parts(self) -> tuple[Floats, Floats | None]:
        return self._by_cell()

    @cached_property
    def _total(self) -> Floats:
        sample, trials = self.sample, self._parts[1]
        return sample.total[None] if trials is None else sample.groups.sum(sample.mass.weight * trials)

    @cached_property
    def _weight(self) -> Floats:
        """Of the rows that take part."""
        sample, trials = self.sample, self._parts[1]
        return sample.total[None] if trials is None else sample.groups.sum(sample.mass.weight * (trials > 0))


class Pooled(RatioOfSums):
    """Ratios of the counts summed over the member classes, among which are all that are shown."""

    def __init__(self, model: Model, table: RatioTable, members: Bools, zero_division: float) -> None:
        outcomes = model.outcomes
        self.sample, self._model, self._table, self._members = outcomes.sample, model, table, members
        self.value = ratios = table(outcomes.slots.sum(model.counts if outcomes.shows_all else model.counts * members))
        if has_nan(ratios):  # zero_division is for a ratio of a report, and a group with no rows has no report
            self.value, self.bounds = fill(ratios, np.where(outcomes.rows, zero_division, np.nan)), (ratios, ratios)

    @cached_property
    def plausible(self) -> Range:
        """More rows would bring in more classes: those that only the baseline has predicted, and those not seen yet."""
        outcomes, counts = self._model.outcomes, self._model.counts
        may_be_shown = outcomes.label < (outcomes.evidence.listed or len(outcomes.evidence.labels))
        fuller = outcomes.slots.sum(counts * (self._members | (may_be_shown & (counts[FP] > 0))))
        fuller[TN] += FOR_TRUE_NEGATIVES * count_unseen(outcomes, self._members) * outcomes.total
        both = self.certain[0], self._table(fuller)
        return np.minimum(*both), np.maximum(*both)

    @cached_property
    def step(self) -> Floats:
        """A wrong row is a false negative and a false positive, so it costs Jaccard twice what a right one gains."""
        cost = self._table.misses.sum(axis=1, keepdims=True) / self._label_weight
        return np.asarray(super().step * (1 if self._model.outcomes.evidence.multilabel else np.maximum(cost, 1)))

    @property
    def _label_weight(self) -> Floats:
        return np.asarray(self._table.hits.max(axis=1, keepdims=True))

    def _by_cell(self) -> tuple[Floats, Floats]:
        counts = self._model.cell_counts(self._members)
        return self._table.hits @ counts, self._table.trials @ counts


class PooledSpans(Pooled):
    """The spans of a row are often missed together, so a miss not yet seen may take others along."""

    @cached_property
    def influence(self) -> RowInfluence:
        moves = self._table.hits[..., None] - fill(self.certain[0], 0)[:, None] * self._table.trials[..., None]
        return self._summed(moves / np.maximum(self._total, LEAST_WEIGHT)[:, None])

    @cached_property
    def taking_part(self) -> Influence:
        return self._summed(np.sign(self._table.trials)[..., None] * np.ones(self.sample.groups.count))

    @property
    def variance(self) -> Floats:
        return np.asarray(np.fmax(self.influence.variance, self.influence.variance_of_rows))

    @cached_property
    def _weight(self) -> Floats:
        """Of the spans that take part."""
        return self._model.outcomes.slots.sum(np.sign(self._table.trials) @ self._model.counts * self._members)

    def _summed(self, by_kind: Floats) -> SpanInfluence:
        """From [metrics, 4, groups]."""
        outcomes = self._model.outcomes
        by_state = by_kind[:, self._model.kind][..., outcomes.slots.index] * self._members
        return SpanInfluence.of(StateInfluence(by_state, outcomes))


class RowMean(RatioOfSums):
    """The mean of one number a row, from 0 to `most`. It may itself be a mean over that row's `labels`."""

    def __init__(self, sample: Sample, values: Floats, most: float = 1, labels: int = 1) -> None:
        self.sample, self._values, self.range, self._labels = sample, values[None], (0, most), labels
        total = sample.groups.sum(self._values if sample.mass.is_ones else self._values * sample.mass.weight)
        self.value = total / sample.total

    @property
    def _label_weight(self) -> float:
        return self.range[1] / self._labels

    def _by_cell(self) -> tuple[Floats, None]:
        return self._values, None


class SampleMean(RatioOfSums):
    """The mean of each row's own ratios over the shown classes."""

    def __init__(self, model: Model, table: RatioTable, zero_division: float) -> None:
        outcomes = model.outcomes
        self.sample, self._table, self._counts = outcomes.sample, table, model.cell_counts(outcomes.shown)
        first, mass = merge([outcomes.cells.index, *self._counts[FN:]], outcomes.mass)  # few rows differ in these
        ratios = table(self._counts[:, first])
        value, self.bounds = mean_with_bounds(ratios, mass.weight, outcomes.cells.take(first), zero_division)
        super().__init__(value)

    def _by_cell(self) -> tuple[Floats, None]:
        return fill(self._table(self._counts), 0), None

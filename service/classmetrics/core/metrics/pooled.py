"""Metrics to which each row adds its own part: a sum of hits over a sum of trials."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Self

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Range, divide, fill
from classmetrics.core.inference.intervals import wilson
from classmetrics.core.inference.statistic import LEAST_WEIGHT, Statistic, pseudo_count
from classmetrics.core.inference.variance import RowInfluence, effective_size
from classmetrics.core.mass import merge
from classmetrics.core.metrics.averages import mean_with_bounds
from classmetrics.core.metrics.ratios import RatioTable
from classmetrics.core.outcomes import FN, Model, Outcomes


class RatioOfSums(Statistic, ABC):
    outcomes: Outcomes
    _hit_weight: Floats | float = 1.0  # the most that one label of one row adds to the hits

    @abstractmethod
    def _by_cell(self) -> tuple[Floats, Floats]:
        """Each row's hits and trials: [metrics, cells]."""

    def influence(self) -> RowInfluence:
        outcomes = self.outcomes
        values = self._residuals / np.maximum(self._total, LEAST_WEIGHT)[:, outcomes.cells.index]
        return RowInfluence(values, outcomes.cells, outcomes.mass)

    def interval(self, z: float) -> Range:
        """Wilson's, at the size at which a proportion would vary as much. For a proportion, its own size."""
        outcomes, value = self.outcomes, self.certain[0]
        squares = outcomes.cells.sum(outcomes.mass.weight * self._residuals**2)
        row_variance = divide(squares, self._total) * divide(self._weight, self._total)
        one_more = divide(
            self._label_share, self._size
        )  # one imagined miss keeps a variance of 0 from meaning certainty
        size = self._size * (value * (1 - value) + one_more) / (row_variance + self._label_share * one_more)
        low, high = wilson(np.minimum(self.certain, 1), size, z)
        return low[0], high[1]

    def paired_pseudo_variance(self, other: Self, z: float | Floats) -> Floats:
        gap = self.certain[0] - other.certain[0]
        return np.asarray(pseudo_count(z) * 2 * (1 + gap**2) * (self._label_share / (self._size + 1)) ** 2)

    @cached_property
    def _parts(self) -> tuple[Floats, Floats]:
        return self._by_cell()

    @cached_property
    def _total(self) -> Floats:
        return self.outcomes.cells.sum(self.outcomes.mass.weight * self._parts[1])

    @cached_property
    def _weight(self) -> Floats:
        """Of the rows that take part."""
        return self.outcomes.cells.sum(self.outcomes.mass.weight * (self._parts[1] > 0))

    @cached_property
    def _size(self) -> Floats:
        return effective_size(self._weight, self.outcomes.cells.sum(self.outcomes.mass.square * (self._parts[1] > 0)))

    @cached_property
    def _label_share(self) -> Floats:
        """How much of a typical row one label is: 1 for accuracy, little for specificity over many classes."""
        return np.asarray(np.minimum(divide(self._hit_weight * self._weight, self._total), 1))

    @cached_property
    def _residuals(self) -> Floats:
        hits, trials = self._parts
        return np.asarray(hits - fill(self.certain[0], 0)[:, self.outcomes.cells.index] * trials)


class Pooled(RatioOfSums):
    """Ratios of the counts summed over the member classes."""

    def __init__(self, model: Model, table: RatioTable, members: Bools, zero_division: float) -> None:
        self.outcomes, self._model, self._table, self._members = model.outcomes, model, table, members
        ratios = table(self.outcomes.slots.sum(model.counts * members))
        # zero_division is for a ratio of a report, and a group with no rows has no report.
        super().__init__(fill(ratios, np.where(self.outcomes.rows, zero_division, np.nan)))
        self.bounds = ratios, ratios

    @property
    def _hit_weight(self) -> Floats:  # type: ignore[override]
        return self._table.hit_weight

    def _by_cell(self) -> tuple[Floats, Floats]:
        counts = self._model.cell_counts(self._members)
        return self._table.hits @ counts, self._table.trials @ counts


class RowMean(RatioOfSums):
    """The mean of one number a row, from 0 to 1."""

    def __init__(self, outcomes: Outcomes, values: Floats) -> None:
        self.outcomes, self._values = outcomes, values[None]
        super().__init__(divide(outcomes.cells.sum(outcomes.mass.weight * self._values), outcomes.total))

    def _by_cell(self) -> tuple[Floats, Floats]:
        return self._values, np.ones(self._values.shape)


class SampleMean(RatioOfSums):
    """The mean of each row's own ratios over the shown classes."""

    def __init__(self, model: Model, table: RatioTable, zero_division: float) -> None:
        self.outcomes = outcomes = model.outcomes
        self._table, self._counts = table, model.cell_counts(outcomes.shown)
        first, mass = merge([outcomes.cells.index, *self._counts[FN:]], outcomes.mass)  # few rows differ in these
        ratios = table(self._counts[:, first])
        value, self.bounds = mean_with_bounds(ratios, mass.weight, outcomes.cells.take(first), zero_division)
        super().__init__(value)

    def _by_cell(self) -> tuple[Floats, Floats]:
        return fill(self._table(self._counts), 0), np.ones((1, self._counts.shape[1]))

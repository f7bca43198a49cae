"""Ratios of a class's four counts, for every class, group, model and task."""

from collections.abc import Mapping
from functools import cached_property
from typing import Self

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Range, divide, fill
from classmetrics.core.inference.intervals import wilson
from classmetrics.core.inference.statistic import LEAST_WEIGHT, pseudo_count
from classmetrics.core.inference.variance import ClassInfluence, effective_size
from classmetrics.core.metrics.averages import ClassStatistic
from classmetrics.core.outcomes import FN, KINDS, Model

_DISAGREEING_STATES = [0b010, 0b011, 0b100, 0b101]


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

    def __getitem__(self, rows: slice) -> "RatioTable":
        return RatioTable(self.hits[rows], self.misses[rows])

    def __call__(self, counts: Floats) -> Floats:
        """[4, items] -> [ratios, items], NaN where a ratio is 0/0."""
        hits = self.hits.dot(counts)
        return divide(hits, hits + self.misses.dot(counts))

    @property
    def hit_weight(self) -> Floats:
        """1 for a proportion. F1 counts each hit twice."""
        return np.asarray(self.hits.max(axis=1, keepdims=True))


class ClassRatios(ClassStatistic):
    """Each is a proportion (for F1, Jaccard's), or rises with one. Its interval is that proportion's, mapped."""

    def __init__(self, model: Model, table: RatioTable, zero_division: float = 0.0) -> None:
        self.model, self.table = model, table
        ratios = table(model.counts)
        super().__init__(fill(ratios, zero_division))
        self.bounds = ratios, ratios

    @cached_property
    def has_rows(self) -> Bools:  # type: ignore[override]
        return np.asarray(self.model.counts[FN:].any(axis=0))

    def influence(self) -> ClassInfluence:
        return ClassInfluence(self._gradient[:, self.model.kind], self.model.outcomes)

    def interval(self, z: float) -> Range:
        weight = self.table.hit_weight
        low, high = (weight * limit / (1 + (weight - 1) * limit) for limit in wilson(self._proportion, self._size, z))
        return low, high

    @cached_property
    def degrees_of_freedom(self) -> Floats:  # type: ignore[override]
        return np.asarray(np.maximum(self._size - 1, 1))

    @property
    def bias(self) -> Floats:  # type: ignore[override]
        """The map is concave, so on average a small class reads too low."""
        weight, proportion = self.table.hit_weight, self._proportion
        curvature = weight * (weight - 1) / (1 + (weight - 1) * proportion) ** 3
        return -fill(curvature * proportion * (1 - proportion) / self.degrees_of_freedom, 0)

    def paired_pseudo_variance(self, other: Self, z: float | Floats) -> Floats:
        """The squared moves of each class's difference, if one more row disagreed in each possible way."""
        row_weight = divide(self._square, self._weight)[:, None]
        moves = self._moves(row_weight) - other._moves(row_weight)
        return np.asarray(pseudo_count(z) * (moves**2).sum(axis=1))

    def _moves(self, row_weight: Floats) -> Floats:
        kinds = self.model.kind[_DISAGREEING_STATES]
        hits, trials = self.table.hits[:, kinds, None], self.table.trials[:, kinds, None]
        moved = row_weight * (hits - self.certain[0][:, None] * trials)
        return fill(divide(moved, self._denominator[:, None] + row_weight * trials), 0)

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
    def _square(self) -> Floats:
        return np.asarray(np.sign(self.table.trials) @ self.model.by_kind(self.model.outcomes.squares))

    @cached_property
    def _size(self) -> Floats:
        return effective_size(self._weight, self._square)

    @cached_property
    def _proportion(self) -> Floats:
        return divide(np.sign(self.table.hits) @ self.model.counts, self._weight)

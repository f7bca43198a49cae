"""An influence says how far one more unit of weight in a row would move an estimate (Hampel, 1974).

Each kind holds that in the least memory that its estimates allow. The first axis is the metric.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from classmetrics.core.arrays import ROUNDING, Bools, Floats, Ints
from classmetrics.core.lazy import cached_property
from classmetrics.core.outcomes import Outcomes
from classmetrics.core.sample import Sample


class Influence(ABC):
    values: Floats

    def __sub__(self, other: Self) -> Self:
        return replace(self, values=self.values - other.values)  # type: ignore[type-var]

    @cached_property
    @abstractmethod
    def variance(self) -> Floats: ...

    @property
    @abstractmethod
    def variance_of_rows(self) -> Floats:
        """As if there were no clusters."""


@dataclass(frozen=True)
class RowInfluence(Influence):
    """On an estimate of each group."""

    values: Floats  # [metrics, cells]
    sample: Sample

    @cached_property
    def variance(self) -> Floats:
        return self.sample.variance(self.values)

    @property
    def variance_of_rows(self) -> Floats:
        return self.sample.variance_of_rows(self.values)


@dataclass(frozen=True)
class SpanInfluence(RowInfluence):
    """A row's is the sum of its spans', which stand to it as rows do to their cluster."""

    of_spans: "StateInfluence"

    @classmethod
    def of(cls, of_spans: "StateInfluence") -> Self:
        return cls(of_spans.outcomes.by_cell(of_spans.values), of_spans.outcomes.sample, of_spans)

    def __sub__(self, other: Self) -> Self:
        return replace(self, values=self.values - other.values, of_spans=self.of_spans - other.of_spans)

    @property
    def variance_of_rows(self) -> Floats:
        return self.of_spans.outcomes.slots.sum(self.of_spans.variance_of_rows)


class ClassInfluence(Influence):
    """On an estimate of each class in each group."""

    @abstractmethod
    def of_sum(self, weights: Floats, by_support: Floats | None = None) -> RowInfluence:
        """On a weighted sum over each group's classes. `by_support` is how a class's true rows move the weights."""


@dataclass(frozen=True)
class StateInfluence(ClassInfluence):
    """For functions of a class's counts, on which all rows of one state have the same influence."""

    values: Floats  # [metrics, states, slots]
    outcomes: Outcomes

    @cached_property
    def variance(self) -> Floats:
        return np.asarray(np.maximum(self.covariance(self.values), 0))

    @property
    def variance_of_rows(self) -> Floats:
        return np.asarray((self.outcomes.squares * self.values**2).sum(axis=1))

    def covariance(self, other: Floats) -> Floats:
        """With what has these influences: [metrics or 1, states, slots or 1]."""
        if self.outcomes.sample.is_clustered:
            moved = np.einsum("mas,abs->mbs", self.values, self.outcomes.cluster_moments)
            return np.asarray((moved * other).sum(axis=1))
        return np.asarray((self.outcomes.squares * self.values * other).sum(axis=1))

    def of_sum(self, weights: Floats, by_support: Floats | None = None) -> RowInfluence:
        values = weights * self.values
        if by_support is not None:
            values[:, 1::2] += by_support[:, None]
        return RowInfluence(self.outcomes.by_cell(values), self.outcomes.sample)


@dataclass(frozen=True)
class RankInfluence(ClassInfluence):
    """For one metric of the scores, on which each row has an influence of its own."""

    values: Floats  # [classes, rows]
    is_true: Bools  # likewise
    slot: Ints  # [classes, groups]; -1 where the group does not show the class
    slots: int
    sample: Sample

    @cached_property
    def variance(self) -> Floats:
        return self._by_slot(self.sample.variance(self.values))

    @property
    def variance_of_rows(self) -> Floats:
        return self._by_slot(self.sample.variance_of_rows(self.values))

    def _by_slot(self, by_class_and_group: Floats) -> Floats:
        by_slot = np.zeros(self.slots + 1)
        by_slot[self.slot] = by_class_and_group
        return by_slot[None, :-1]

    def of_sum(self, weights: Floats, by_support: Floats | None = None) -> RowInfluence:
        groups = self.sample.groups

        def summed(by_slot: Floats, values: Floats) -> Floats:
            factors = np.append(by_slot, 0)[self.slot]
            if groups.count == 1:
                return np.asarray(np.einsum("c,cr->r", factors[:, 0], values))
            terms = (factor[groups.index] * own for factor, own in zip(factors, values, strict=True))
            return sum(terms, np.zeros(len(groups.index)))

        total = summed(weights, self.values)
        if by_support is not None and np.abs(by_support).max(initial=0) * self.sample.total.max() > ROUNDING:
            total += summed(by_support[0], self.is_true)
        return RowInfluence(total[None], self.sample)

"""The kinds of formula that a metric can have. Each kind computes its metrics together, in all their scopes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from classmetrics.core.arrays import Floats
from classmetrics.core.inference.statistic import Statistic
from classmetrics.core.metrics.averages import ClassEstimator, ClassMean
from classmetrics.core.metrics.pooled import Pooled, SampleMean
from classmetrics.core.metrics.ranked import RankedClasses, RankFormula
from classmetrics.core.metrics.ratios import ClassRatios, RatioTable
from classmetrics.core.outcomes import Model
from classmetrics.core.results import AVERAGES

_STACKED_UP_TO = 20_000  # cells or slots; above this, intervals one ratio at a time save memory and cost no time


class Measured(NamedTuple):
    scope: str
    formulas: tuple["Formula", ...]  # along the statistic's first axis; those that lack the scope are passed over
    statistic: Statistic


class Formula(ABC):
    scopes: tuple[str, ...]

    @classmethod
    @abstractmethod
    def measure(cls, formulas: tuple[Self, ...], model: Model) -> Iterator[Measured]:
        """One at a time, because the parts of each statistic can be as large as the tally."""


@dataclass(frozen=True, eq=False)
class Ratio(Formula):
    """hits / (hits + misses), where each is a weighted sum of a class's `tp`, `fp`, `fn` and `tn`."""

    hits: Mapping[str, float]
    misses: Mapping[str, float]
    scopes: tuple[str, ...] = ("per_class", *AVERAGES)

    def weights(self, beta: float | None) -> tuple[Mapping[str, float], Mapping[str, float]]:
        return self.hits, self.misses

    @classmethod
    def measure(cls, formulas: tuple[Self, ...], model: Model) -> Iterator[Measured]:
        outcomes, conventions = model.outcomes, model.outcomes.conventions
        whole, shown, zero_division = table_of(formulas, conventions.beta), outcomes.shown, conventions.zero_division
        is_large = conventions.confidence_level and max(len(outcomes.cells.index), len(shown)) > _STACKED_UP_TO
        for rows in [slice(row, row + 1) for row in range(len(formulas))] if is_large else [slice(None)]:
            table, some = whole[rows] if is_large else whole, formulas[rows]
            yield from _with_means(some, ClassRatios(model, table, zero_division), zero_division)
            yield Measured("micro", some, Pooled(model, table, shown, zero_division))
            if outcomes.evidence.multilabel:
                yield Measured("samples", some, SampleMean(model, table, zero_division))


class FBeta(Ratio):
    def weights(self, beta: float | None) -> tuple[Mapping[str, float], Mapping[str, float]]:
        assert beta is not None
        return {"tp": 1 + beta**2}, {"fp": 1, "fn": beta**2}


@lru_cache(maxsize=32)
def table_of(ratios: tuple[Ratio, ...], beta: float | None = None) -> RatioTable:
    return RatioTable.of(*(ratio.weights(beta) for ratio in ratios))


@dataclass(frozen=True, eq=False)
class ClassCount(Formula):
    """A fact about these rows, from a class's tn, fn, fp and tp. It is exact, and has no interval or delta."""

    of: Callable[[Floats, Floats, Floats, Floats], Floats]
    scopes: tuple[str, ...] = ("per_class",)

    @classmethod
    def measure(cls, formulas: tuple[Self, ...], model: Model) -> Iterator[Measured]:
        counts = tuple(model.outcomes.mass.as_counts(model.counts))
        yield Measured("per_class", formulas, Statistic(np.array([own.of(*counts) for own in formulas])))


@dataclass(frozen=True, eq=False)
class Ranked(Formula):
    """From how a class's score ranks its rows against the rest. A class that has no value is left out of the means."""

    of: RankFormula
    scopes: tuple[str, ...] = ("per_class", "macro", "weighted")

    @classmethod
    def measure(cls, formulas: tuple[Self, ...], model: Model) -> Iterator[Measured]:
        for own in formulas:
            yield from _with_means((own,), RankedClasses(model, own.of), np.nan)


@dataclass(frozen=True, eq=False)
class Single(Formula):
    """Any other statistic of a model: one number for each group, or in the scope `per_class` for each slot."""

    of: Callable[[Model], Statistic]
    scopes: tuple[str, ...] = ("overall",)

    @classmethod
    def measure(cls, formulas: tuple[Self, ...], model: Model) -> Iterator[Measured]:
        return (Measured(own.scopes[0], (own,), own.of(model)) for own in formulas)


def _with_means(formulas: tuple[Formula, ...], classes: ClassEstimator, zero_division: float) -> Iterator[Measured]:
    shown = classes.model.outcomes.shown
    yield Measured("per_class", formulas, classes)
    yield Measured("macro", formulas, ClassMean(classes, shown, zero_division))
    yield Measured("weighted", formulas, ClassMean(classes, shown, zero_division, by_support=True))

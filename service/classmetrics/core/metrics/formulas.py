"""The kinds of formula that a metric can have. Each kind computes its metrics together, in all their scopes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import groupby
from typing import ClassVar, Self

import numpy as np

from classmetrics.core.arrays import Bools, Floats
from classmetrics.core.inference.statistic import Statistic
from classmetrics.core.metrics.averages import ClassMean, PartOfMean
from classmetrics.core.metrics.pooled import Pooled, PooledSpans, SampleMean
from classmetrics.core.metrics.ranked import RankedClasses, RankFormula
from classmetrics.core.metrics.ratios import ClassRatios, RatioTable
from classmetrics.core.metrics.span_errors import count_span_errors
from classmetrics.core.outcomes import KINDS, Model
from classmetrics.core.results import AVERAGES

_STACKED_UP_TO = 20_000  # cells or slots; above this, intervals one ratio at a time save memory and cost no time


# A scope, the formulas along a statistic's first axis, and the statistic. Formulas that lack the scope come last.
Measured = tuple[str, tuple["Formula", ...], Statistic]


class Formula(ABC):
    scopes: tuple[str, ...]
    is_count: ClassVar[bool] = False  # a fact about these rows, which has no interval or delta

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
        shown, zero_division = outcomes.shown, conventions.zero_division
        is_large = conventions.confidence_level and max(len(outcomes.cells.index), len(shown)) > _STACKED_UP_TO
        for some in [(formula,) for formula in formulas] if is_large else [formulas]:
            table = table_of(some, conventions.beta)
            macro = ClassMean(ClassRatios(model, table, zero_division), outcomes.averaged, zero_division)
            if not is_large:
                model.memo[Ratio] = some, macro
            yield from _by_class(some, macro, zero_division)
            yield "micro", some, (PooledSpans if outcomes.has_spans else Pooled)(model, table, shown, zero_division)
            if outcomes.has_label_sets:
                yield "samples", some, SampleMean(model, table, zero_division)


def _by_class(formulas: tuple[Formula, ...], macro: ClassMean, zero_division: float) -> list[Measured]:
    """The classes' own values, and both means of them."""
    weighted = ClassMean(macro.classes, macro.members, zero_division, by_support=True)
    return [("per_class", formulas, macro.classes), ("macro", formulas, macro), ("weighted", formulas, weighted)]


def mean_of(model: Model, ratios: tuple[Ratio, ...], members: Bools) -> PartOfMean:
    """The plain mean of neighbouring ratios over some classes. As a rule, the macro average has it already."""
    stacked, macro = model.memo.get(Ratio, ((), None))
    if not macro or (members is not macro.members and members.tobytes() != macro.members.tobytes()):
        classes = ClassRatios(model, table_of(ratios))
        stacked, macro = ratios, ClassMean(classes, members, model.outcomes.conventions.zero_division)
    start = stacked.index(ratios[0])
    return PartOfMean(macro, slice(start, start + len(ratios)))


class FBeta(Ratio):
    def weights(self, beta: float | None) -> tuple[Mapping[str, float], Mapping[str, float]]:
        assert beta is not None
        return {"tp": 1 + beta**2}, {"fp": 1, "fn": beta**2}


@lru_cache(maxsize=32)
def table_of(ratios: tuple[Ratio, ...], beta: float | None = None) -> RatioTable:
    return RatioTable.of(*(ratio.weights(beta) for ratio in ratios))


@dataclass(frozen=True, eq=False)
class ClassCount(Formula):
    """The sum of some of a class's tn, fn, fp and tp."""

    is_count = True
    kinds: tuple[str, ...]
    scopes: tuple[str, ...] = ("per_class",)

    @classmethod
    def measure(cls, formulas: tuple[Self, ...], model: Model) -> Iterator[Measured]:
        yield "per_class", formulas, Statistic(model.outcomes.mass.as_counts(kinds_in(formulas).dot(model.counts)))


@cache
def kinds_in(counts: tuple[ClassCount, ...]) -> Floats:
    """[counts, 4]"""
    return np.array([[kind in count.kinds for kind in KINDS] for count in counts], np.float64)


@dataclass(frozen=True, eq=False)
class SpanErrorCount(Formula):
    """They stand in the order of `SPAN_ERRORS`."""

    is_count = True
    scopes: tuple[str, ...] = ("span_errors",)

    @classmethod
    def measure(cls, formulas: tuple[Self, ...], model: Model) -> Iterator[Measured]:
        yield "span_errors", formulas, count_span_errors(model)


@dataclass(frozen=True, eq=False)
class Ranked(Formula):
    """From how a class's score ranks its rows against the rest. A class that has no value is left out of the means."""

    of: RankFormula
    scopes: tuple[str, ...] = ("per_class", "macro", "weighted")

    @classmethod
    def measure(cls, formulas: tuple[Self, ...], model: Model) -> Iterator[Measured]:
        members = model.outcomes.averaged
        for formula in formulas:
            yield from _by_class((formula,), ClassMean(RankedClasses(model, formula.of), members, np.nan), np.nan)


@dataclass(frozen=True, eq=False)
class Single(Formula):
    """Any other statistic of a model: one number for each group, or in the scope `per_class` for each slot.

    Neighbours with the same function are the metrics along its first axis.
    """

    of: Callable[[Model], Statistic]
    scopes: tuple[str, ...] = ("overall",)

    @classmethod
    def measure(cls, formulas: tuple[Self, ...], model: Model) -> Iterator[Measured]:
        for of, same in _by_function(formulas):
            yield same[0].scopes[0], same, of(model)


@cache
def _by_function(formulas: tuple[Single, ...]) -> list[tuple[Callable[[Model], Statistic], tuple[Single, ...]]]:
    return [(of, tuple(same)) for of, same in groupby(formulas, lambda formula: formula.of)]

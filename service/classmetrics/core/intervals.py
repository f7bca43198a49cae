"""Confidence intervals, in closed form from the tally. docs/intervals.md gives the methods.

Arrays here have the metric as their first axis. Every statistic also tells how much one row moves it (its
*influence*), which is all that the paired comparison needs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Range, divide, fill
from classmetrics.core.metrics import FN, FP, RECALL, RatioTable
from classmetrics.core.outcomes import Model, Outcomes
from classmetrics.core.results import Scope

_LEAST_WEIGHT = 1e-140  # a floor under divisors, so that a class of vanishing weight overflows no sum of squares
_STACKED_UP_TO = 20_000  # cells or slots; above this, one ratio at a time saves memory and costs no time


def z_score(confidence_level: float) -> float:
    return -NormalDist().inv_cdf((1 - confidence_level) / 2)


def wilson(share: Floats, size: Floats, z: float) -> Range:
    pull = divide(z * z, size)
    centre, reach = share + pull / 2, np.sqrt(pull * (share * (1 - share) + pull / 4))
    return (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)


def effective_size(weight: Floats, square: Floats) -> Floats:
    """(sum of w)^2 / (sum of w^2), which is the number of rows when there are no weights."""
    return np.where(weight > 0, np.fmax(weight * divide(weight, square), 1), 0)


class ClassRatios:
    """Each ratio for every slot: a proportion (for F1, Jaccard) whose hits are stretched by a factor."""

    def __init__(self, model: Model, table: RatioTable, z: float) -> None:
        self.model, self.table = model, table
        counts, squares = model.counts, model.by_kind(model.outcomes.squares)
        self.stretch = stretch = table.hits.max(axis=1, keepdims=True)
        self.value = table(counts)
        self.denominator = table.trials @ counts
        self.weight, self.square = np.sign(table.trials) @ counts, np.sign(table.trials) @ squares
        share = divide(np.sign(table.hits) @ counts, self.weight)
        size = effective_size(self.weight, self.square)
        low, high = (stretch * limit / (1 + (stretch - 1) * limit) for limit in wilson(share, size, z))
        self.interval = low, high

        # [ratios, 4, slots]: how a unit of each count moves the value.
        moves = table.hits[..., None] - self.value[:, None] * table.trials[..., None]
        self.gradient = fill(moves / np.maximum(self.denominator, _LEAST_WEIGHT)[:, None], 0)
        self.variance = (squares * self.gradient**2).sum(axis=1)
        self.freedom = np.maximum(size - 1, 1)
        # The stretch is concave, so on average a small class reads this much too low.
        bend = stretch * (stretch - 1) / (1 + (stretch - 1) * share) ** 3
        self.bias = fill(bend * share * (1 - share) / self.freedom, 0)


class ClassMean:
    """The mean of each ratio over the member classes, plain or by support."""

    def __init__(self, classes: ClassRatios, members: Bools, by_support: bool = False) -> None:
        self.classes, self.outcomes = classes, classes.model.outcomes
        slots, known = self.outcomes.slots, fill(classes.value, 0)
        weight = members * (classes.model.support if by_support else 1.0)
        total = slots.sum(weight)
        self.weight = fill(divide(weight, total[slots.index]), 0)
        self.floor = divide(slots.sum(weight * known), total)
        self.slack = slots.sum(self.weight * np.isnan(classes.value))
        self._effect = self.weight * classes.gradient
        if by_support:  # the supports are estimates too
            lead = members * (known - self.floor[:, slots.index]) / np.maximum(total, _LEAST_WEIGHT)[slots.index]
            self._effect[:, FN::2] += fill(lead, 0)[:, None]

    def influence(self) -> Floats:
        return self.outcomes.by_cell(self._effect[:, self.classes.model.kind])

    def interval(self, z: float) -> Range:
        classes, slots = self.classes, self.outcomes.slots
        variance = variance_of(self.influence(), self.outcomes)
        own = self.weight**2 * classes.variance
        covariance = variance - slots.sum(own)
        gaps = fill(self.weight * (np.array(classes.interval) - classes.value), 0)
        # Wilson limits lean toward 1/2. Over many small classes that would starve the other side,
        # so each side is at least as long as the normal one, with its variance made unbiased.
        normal = variance + slots.sum(own / classes.freedom)
        below, above = np.sqrt(np.maximum(slots.sum(gaps**2) + z * z * covariance, z * z * normal))
        centre = self.floor + slots.sum(self.weight * classes.bias)
        return centre - below, centre + self.slack + above


@dataclass
class RowRatios:
    """Sums of hits over sums of trials, to which each row adds its own part."""

    outcomes: Outcomes
    hits: Floats  # [ratios, cells]
    trials: Floats
    step: Floats | float = 1.0  # the most that one label of one row adds to the hits
    undefined: Bools | bool = False  # rows whose hits could be anything from 0 to 1

    def __post_init__(self) -> None:
        cells, mass = self.outcomes.cells, self.outcomes.mass
        self.total = cells.sum(mass.weight * self.trials)
        self.floor = divide(cells.sum(mass.weight * self.hits), self.total)
        self.slack = divide(cells.sum(mass.weight * self.undefined), self.total)
        self.weight = cells.sum(mass.weight * (self.trials > 0))
        self.size = effective_size(self.weight, cells.sum(mass.square * (self.trials > 0)))
        # How much of a typical row one label is: 1 for accuracy, little for specificity over many classes.
        self.grain = np.minimum(divide(self.step * self.weight, self.total), 1)

    def influence(self) -> Floats:
        influence: Floats = self._residual() / np.maximum(self.total, _LEAST_WEIGHT)[:, self.outcomes.cells.index]
        return influence

    def interval(self, z: float) -> Range:
        """Wilson's, at the size at which a proportion would vary as much. For a proportion, its own size."""
        squares = self.outcomes.cells.sum(self.outcomes.mass.weight * self._residual() ** 2)
        spread = divide(squares, self.total) * divide(self.weight, self.total)
        one_more = divide(self.grain, self.size)  # one imagined miss keeps a spread of 0 from meaning certainty
        size = self.size * (self.floor * (1 - self.floor) + one_more) / (spread + self.grain * one_more)
        low, high = wilson(np.minimum([self.floor, self.floor + self.slack], 1), size, z)
        return low[0], high[1]

    def _residual(self) -> Floats:
        residual: Floats = self.hits - fill(self.floor, 0)[:, self.outcomes.cells.index] * self.trials
        return residual


Statistic = ClassRatios | ClassMean | RowRatios


def variance_of(influence: Floats, outcomes: Outcomes) -> Floats:
    return outcomes.cells.sum(outcomes.mass.square * influence**2)


def statistics(model: Model, table: RatioTable, z: float) -> Iterator[tuple[str, list[str], Statistic]]:
    """Each scope and its metrics that have an interval. One at a time, because each is as large as the tally."""
    outcomes = model.outcomes
    ratios = tuple(ratio for ratio in table.ratios if ratio.has_interval)
    rows = model.cell_counts(outcomes.shown)
    every_row = np.ones((1, rows.shape[1]))
    is_small = max(rows.shape[1], len(outcomes.label)) <= _STACKED_UP_TO
    for some in map(RatioTable, [ratios] if is_small else [(ratio,) for ratio in ratios]):
        classes = ClassRatios(model, some, z)
        yield "per_class", some.names, classes
        yield "macro", some.names, ClassMean(classes, outcomes.shown)
        yield "weighted", some.names, ClassMean(classes, outcomes.shown, by_support=True)
        yield "micro", some.names, RowRatios(outcomes, some.hits @ rows, some.trials @ rows, classes.stretch)
        if outcomes.evidence.multilabel:
            own = some(rows)
            yield "samples", some.names, RowRatios(outcomes, fill(own, 0), every_row, undefined=np.isnan(own))
    accuracy = RowRatios(outcomes, every_row * model.correct, every_row)
    if outcomes.evidence.multilabel:
        rows = model.cell_counts(outcomes.exists)
        yield "overall", ["subset_accuracy"], accuracy
        yield "overall", ["hamming_loss"], RowRatios(outcomes, rows[None, FP] + rows[FN], rows.sum(axis=0)[None])
    else:
        occurs = model.support > 0
        yield "overall", ["accuracy"], accuracy
        yield "overall", ["balanced_accuracy"], ClassMean(ClassRatios(model, RatioTable((RECALL,)), z), occurs)


def own_interval(statistic: Statistic, z: float) -> Range:
    if isinstance(statistic, ClassRatios):
        return of_shown_classes(statistic.interval, statistic.model)
    return statistic.interval(z)


def of_shown_classes(interval: Range, *models: Model) -> Range:
    """A class with no rows has no interval, though its specificity is defined."""
    has_rows = sum(model.counts[FN:].any(axis=0) for model in models)
    low, high = np.where(has_rows, interval, np.nan)[..., models[0].outcomes.shown]
    return low, high


def set_intervals(scope: Scope, names: list[str], interval: Range, least: float) -> None:
    """An interval always holds its estimate and stays in the metric's range."""
    low, high = interval
    value = fill(np.array([scope[name].value for name in names]), low)
    limits = np.maximum(np.minimum(low, value), least), np.minimum(np.maximum(high, value), 1)
    for name, low, high in zip(names, *limits, strict=True):
        scope[name].interval = low, high

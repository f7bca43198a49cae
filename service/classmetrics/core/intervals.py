"""Confidence intervals, in closed form from the tally. docs/intervals.md gives the methods.

Every statistic here also tells how much one row moves it (its *influence*), which is all that the paired
comparison needs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Range, divide, fill
from classmetrics.core.metrics import FN, FP, RECALL, TN, TP, Ratio, RatioTable
from classmetrics.core.outcomes import Model, Outcomes
from classmetrics.core.results import Estimate, Scopes


def z_score(confidence_level: float) -> float:
    return -NormalDist().inv_cdf((1 - confidence_level) / 2)


def wilson(share: Floats, size: Floats, z: float) -> Range:
    pull = divide(z * z, size)
    centre, reach = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull * pull / 4)
    return (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)


def effective_size(weight: Floats, square: Floats) -> Floats:
    """(sum of w)^2 / (sum of w^2), which is the number of rows when there are no weights."""
    return np.where(weight > 0, np.fmax(weight * divide(weight, square), 1), 0)


class ClassRatio:
    """One ratio for every slot."""

    def __init__(self, model: Model, ratio: Ratio) -> None:
        self.model, self.ratio = model, ratio
        counts = model.counts
        self.squares = model.by_kind(model.outcomes.squares)
        self.trials = (ratio.hits + ratio.misses > 0).astype(float)
        self.denominator = (ratio.hits + ratio.misses) @ counts
        self.value = divide(ratio.hits @ counts, self.denominator)
        # The ratio is a proportion (for F1, Jaccard) whose hits are stretched by a factor.
        self.share = divide((ratio.hits > 0) @ counts, self.trials @ counts)
        self.stretch = float(ratio.hits.max())
        self.size = effective_size(self.trials @ counts, self.trials @ self.squares)

    def interval(self, z: float) -> Range:
        low, high = wilson(self.share, self.size, z)
        return self._stretched(low), self._stretched(high)

    def gradient(self) -> Floats:
        """[4, slots]: how a unit of each count moves the value."""
        hits, misses = self.ratio.hits[:, None], self.ratio.misses[:, None]
        # The floor keeps a class of vanishing weight from overflowing a sum of squares.
        return fill((hits - self.value * (hits + misses)) / np.maximum(self.denominator, 1e-140), 0)

    def bias(self) -> Floats:
        """How far the value falls short on average. The stretch is concave, so small classes read low."""
        bend = self.stretch * (self.stretch - 1) / (1 + (self.stretch - 1) * self.share) ** 3
        return fill(bend * self.share * (1 - self.share) / np.maximum(self.size - 1, 1), 0)

    def _stretched(self, share: Floats) -> Floats:
        return self.stretch * share / (1 + (self.stretch - 1) * share)


class ClassMean:
    """A mean of one ratio over the member classes, plain or by support."""

    def __init__(self, classes: ClassRatio, members: Bools, by_support: bool = False) -> None:
        self.classes, self.outcomes = classes, classes.model.outcomes
        slots, counts = self.outcomes.slots, classes.model.counts
        weight = members * (counts[TP] + counts[FN] if by_support else 1.0)
        total = slots.sum(weight)
        self.weight = fill(divide(weight, total[slots.index]), 0)
        self.floor = np.where(total > 0, slots.sum(self.weight * fill(classes.value, 0)), np.nan)
        self.slack = slots.sum(self.weight * np.isnan(classes.value))
        self.effect = self.weight * classes.gradient()
        if by_support:  # the supports are estimates too
            lead = members * (fill(classes.value, 0) - self.floor[slots.index])
            self.effect[[FN, TP]] += fill(lead / np.maximum(total, 1e-140)[slots.index], 0)

    def influence(self) -> Floats:
        return self.outcomes.by_cell(self.effect[self.classes.model.kind])

    def interval(self, z: float) -> Range:
        classes, slots = self.classes, self.outcomes.slots
        variance = variance_of(self.influence(), self.outcomes)
        own = (classes.squares * (self.weight * classes.gradient()) ** 2).sum(axis=0)
        covariance = variance - slots.sum(own)
        # Wilson limits lean toward 1/2. Over many small classes that would starve the other side,
        # so each side is at least as long as the normal one, with its variance made unbiased.
        normal = variance + slots.sum(own / np.maximum(classes.size - 1, 1))
        below, above = (
            np.sqrt(np.maximum(slots.sum(fill(self.weight * gap, 0) ** 2) + z * z * covariance, z * z * normal))
            for gap in (limit - classes.value for limit in classes.interval(z))
        )
        centre = self.floor + slots.sum(self.weight * classes.bias())
        return centre - below, centre + self.slack + above


@dataclass
class RowRatio:
    """A sum of hits over a sum of trials, to which each row adds its own part."""

    outcomes: Outcomes
    hits: Floats
    trials: Floats
    step: float = 1.0  # the most that one label of one row adds to the hits
    undefined: Bools | None = None  # rows whose hits could be anything from 0 to 1

    def __post_init__(self) -> None:
        cells, mass = self.outcomes.cells, self.outcomes.mass
        self.total = cells.sum(mass.weight * self.trials)
        self.floor = divide(cells.sum(mass.weight * self.hits), self.total)
        unknown = 0.0 if self.undefined is None else cells.sum(mass.weight * self.undefined)
        self.slack = divide(unknown, self.total)
        self.weight, square = cells.sum(mass.sums[[int(mass.weighted), -1]] * (self.trials > 0))
        self.size = effective_size(self.weight, square)
        # How much of a typical row one label is: 1 for accuracy, little for specificity over many classes.
        self.grain = np.minimum(divide(self.step * self.weight, self.total), 1)

    def residual(self) -> Floats:
        return fill(self.hits - self.floor[self.outcomes.cells.index] * self.trials, 0)

    def influence(self) -> Floats:
        influence: Floats = self.residual() / np.maximum(self.total, 1e-140)[self.outcomes.cells.index]
        return influence

    def interval(self, z: float) -> Range:
        """Wilson's, at the size at which a proportion would vary as much. For a proportion, its own size."""
        squares = self.outcomes.cells.sum(self.outcomes.mass.weight * self.residual() ** 2)
        spread = divide(squares, self.total) * divide(self.weight, self.total)
        one_more = divide(self.grain, self.size)  # one imagined miss keeps a spread of 0 from meaning certainty
        size = self.size * (self.floor * (1 - self.floor) + one_more) / (spread + self.grain * one_more)
        return wilson(self.floor, size, z)[0], wilson(np.minimum(self.floor + self.slack, 1), size, z)[1]


Statistic = ClassRatio | ClassMean | RowRatio


def variance_of(influence: Floats, outcomes: Outcomes) -> Floats:
    return outcomes.cells.sum(outcomes.mass.square * influence**2)


def statistics(model: Model, table: RatioTable) -> Iterator[tuple[str, str, Statistic]]:
    """Every (scope, metric) that has an interval. One at a time, because each is as large as the tally."""
    outcomes = model.outcomes
    multilabel = outcomes.evidence.multilabel
    rows = model.cell_counts(outcomes.shown)
    every_row = np.ones(rows.shape[1])
    for ratio in table.ratios:
        if ratio.has_interval:
            classes = ClassRatio(model, ratio)
            hits, trials = ratio.hits @ rows, (ratio.hits + ratio.misses) @ rows
            yield "per_class", ratio.name, classes
            if not ratio.averaged:
                continue
            yield "macro", ratio.name, ClassMean(classes, outcomes.shown)
            yield "weighted", ratio.name, ClassMean(classes, outcomes.shown, by_support=True)
            yield "micro", ratio.name, RowRatio(outcomes, hits, trials, classes.stretch)
            if multilabel:
                own = fill(divide(hits, trials), 0)
                yield "samples", ratio.name, RowRatio(outcomes, own, every_row, undefined=trials == 0)
    accuracy = RowRatio(outcomes, model.correct.astype(float), every_row)
    if multilabel:
        rows = model.cell_counts(outcomes.exists)
        yield "overall", "subset_accuracy", accuracy
        yield "overall", "hamming_loss", RowRatio(outcomes, rows[FP] + rows[FN], rows.sum(axis=0))
    else:
        occurs = model.counts[TP] + model.counts[FN] > 0
        yield "overall", "accuracy", accuracy
        yield "overall", "balanced_accuracy", ClassMean(ClassRatio(model, RECALL), occurs)


def add_intervals(scopes: Scopes, model: Model, table: RatioTable, z: float) -> None:
    for scope, name, statistic in statistics(model, table):
        interval = statistic.interval(z)
        if scope == "per_class":
            interval = of_shown_classes(interval, model.outcomes)
        attach(scopes[scope][name], interval, least=0)


def of_shown_classes(interval: Range, outcomes: Outcomes) -> Range:
    """A class with no rows has no interval, though its specificity is defined."""
    has_rows = outcomes.models[0].counts[TN + 1 :].any(axis=0)
    low, high = np.where(has_rows, interval, np.nan)[:, outcomes.shown]
    return low, high


def attach(estimate: Estimate, interval: Range, least: float) -> None:
    """An interval always holds its estimate and stays in the metric's range."""
    value = fill(estimate.value, interval[0])
    estimate.interval = (
        np.clip(np.minimum(interval[0], value), least, 1),
        np.clip(np.maximum(interval[1], value), least, 1),
    )

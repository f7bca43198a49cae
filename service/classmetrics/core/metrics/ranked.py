"""What the scores tell of each class in each group."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Ints, Range, Segments, divide, fill
from classmetrics.core.inference.influence import RankInfluence
from classmetrics.core.lazy import cached_property
from classmetrics.core.metrics.averages import ClassEstimator
from classmetrics.core.metrics.ranking import Ranking, Side
from classmetrics.core.metrics.threshold_limits import draws_by_slot, threshold_intervals
from classmetrics.core.metrics.thresholds import OperatingPoint, Traces, best_threshold, traces
from classmetrics.core.outcomes import FP, TN, Model, once_a_model
from classmetrics.core.sample import effective_size

# The share of its pairs that a row not yet seen may lose. Any less would miss the few positives that rank last, as when
# a failed request falls back to a score of 0.
_LAST_RANK = 0.9


@once_a_model
def rankings(model: Model) -> dict[int, Ranking]:
    """Of each shown class that has a score, by its slot."""
    scores, outcomes = model.scores, model.outcomes
    assert scores
    weights = None if scores.mass.is_ones else scores.mass.weight
    labels, shown = outcomes.label.tolist(), outcomes.shown.tolist()
    has_intervals = outcomes.conventions.confidence_level is not None
    # An influence must be told apart from another row's only if something else is known of the row.
    are_alike = len(outcomes.evidence.scores) == len(scores.classes) == scores.groups.count == 1
    are_alike = are_alike and scores.mass.is_ones and not (scores.sample.membership or outcomes.evidence.is_paired)
    numbers = np.arange(len(scores.values)) if has_intervals else None
    found = {}
    for rows, slots in zip(_rows_by_group(scores.groups), outcomes.slots.slices, strict=True):
        slot_of = {labels[slot]: slot for slot in range(slots.start, slots.stop) if shown[slot]}
        weight, number = (None if own is None else own[rows] for own in (weights, None if are_alike else numbers))
        for column, label in enumerate(scores.classes):
            if label not in slot_of and scores.other_class not in slot_of:
                continue
            values, positive = scores.values[rows, column], scores.is_true[rows, column]
            yes, no = Side.of(values, weight, positive, number), Side.of(values, weight, ~positive, number)
            if numbers is not None and are_alike:
                yes, no = replace(yes, rows=numbers[: len(yes.scores)]), replace(no, rows=numbers[len(yes.scores) :])
            if label in slot_of:
                found[slot_of[label]] = Ranking(yes, no)
            if scores.other_class in slot_of:
                found[slot_of[scores.other_class]] = Ranking(no.negated(), yes.negated())
    return found


def _rows_by_group(groups: Segments) -> list[Ints | slice]:
    if groups.count == 1:
        return [slice(None)]
    order = groups.index.argsort(kind="stable")
    return [order[rows] for rows in groups.take(order).slices]


class RankFormula(NamedTuple):
    value: Callable[[Ranking], float]
    influence: Callable[[Ranking, float], tuple[Floats, Floats]]
    rests_on_negatives: bool  # as much as on the positives
    bias: Callable[[Ranking, float], float] | None = None


class RankedClasses(ClassEstimator):
    def __init__(self, model: Model, formula: RankFormula) -> None:
        assert model.scores
        self.model, self.sample, self._formula = model, model.scores.sample, formula
        super().__init__(np.full((1, len(model.outcomes.label)), np.nan))
        for slot, ranking in rankings(model).items():
            self.value[0, slot] = formula.value(ranking)

    @property
    def are_one(self) -> bool:
        """The AUC of two classes from one score."""
        assert self.model.scores
        return self._formula.rests_on_negatives and self.model.scores.other_class is not None

    @cached_property
    def influence(self) -> RankInfluence:
        outcomes, ranked = self.model.outcomes, rankings(self.model)
        labels, places = np.unique(outcomes.label[list(ranked)], return_inverse=True)
        shape = len(labels), len(self.sample.groups.index)
        values, is_true = np.zeros(shape), np.zeros(shape, bool)
        slots = np.full((len(labels), self.sample.groups.count), -1)
        for (slot, ranking), place in zip(ranked.items(), places.tolist(), strict=True):
            slots[place, outcomes.slots.index[slot]] = slot
            is_true[place][ranking.positives.rows] = True
            if not math.isnan(value := self.value[0, slot]):
                own = self._formula.influence(ranking, value)
                values[place][ranking.positives.rows], values[place][ranking.negatives.rows] = own
        return RankInfluence(values, is_true, slots, len(outcomes.label), self.sample)

    @cached_property
    def plausible(self) -> Range:
        """The bias is known only roughly, so it lowers the lower limit and leaves the upper one."""
        bias = np.zeros(self.value.shape)
        if estimate := self._formula.bias:
            lowest = (self.value - 2 * np.sqrt(self.variance)).clip(0)  # the bias there is what the limit must meet
            for slot, ranking in rankings(self.model).items():
                if not math.isnan(value := lowest[0, slot]):
                    bias[0, slot] = estimate(ranking, value)
        return np.maximum(self.value - bias * fill(divide(self.model.support, self.units), 0), 0), self.value

    @cached_property
    def taking_part(self) -> RankInfluence:
        return replace(self.influence, values=self.influence.is_true * 1.0)

    @property
    def step(self) -> Floats:
        share, model = super().step, self.model
        if model.outcomes.evidence.is_reweighted:  # a row not yet seen may stand for many
            lightest_side = np.min([weight for weight, _ in self._sides], axis=0)
            share = np.fmax(share, divide(np.fmax(*model.row_weights), lightest_side).clip(max=1))
        if self._formula.rests_on_negatives:
            return _LAST_RANK * share
        # A negative that ranks first lowers the precision at every positive. Few negatives may not show one.
        odds = divide(model.support, model.counts[TN] + model.counts[FP])
        return np.asarray(share * np.fmax(np.minimum(odds, np.log1p(self.units)), 1))

    @cached_property
    def units(self) -> Floats:
        """Of the side that has fewer."""
        sides, influence = self._sides, self.influence
        if self.sample.is_plain:
            return np.asarray(np.min([weight for weight, _ in sides], axis=0)[None])
        sizes = [effective_size(weight, replace(influence, values=rows * 1.0).variance) for weight, rows in sides]
        return np.asarray(np.min(sizes, axis=0))

    @property
    def _sides(self) -> list[tuple[Floats, Bools]]:
        """The weight and the rows of the positives, and of the negatives if those count as much."""
        counts, is_true = self.model.counts, self.influence.is_true
        negatives = [(counts[TN] + counts[FP], ~is_true)] if self._formula.rests_on_negatives else []
        return [(self.model.support, is_true), *negatives]


def best_thresholds(model: Model) -> list[OperatingPoint | None] | None:
    """For each shown class, if the scores rank classes."""
    outcomes, scores, conventions = model.outcomes, model.scores, model.outcomes.conventions
    if not (scores and scores.classes):
        return None
    columns = {label: column for column, label in enumerate(scores.classes, 1)}
    level, found = conventions.confidence_level, {}
    draws = draws_by_slot(model, level) if level else None
    for slot, ranking in rankings(model).items():
        label, own = outcomes.label[slot], conventions
        if conventions.costs and label == scores.other_class:  # its false positives are the other's false negatives
            own = conventions._replace(costs=conventions.costs[::-1])
        of_slot, positives, negatives = draws[slot] if draws else None, ranking.positives.rows, ranking.negatives.rows
        if of_slot and scores.mass.weighted and positives is not None and negatives is not None:
            of_slot = of_slot.with_weights(scores.mass, positives, negatives)
        if best := best_threshold(ranking, own, scores.mass.unit, of_slot):
            found[slot] = best._replace(score_column=columns[label]) if outcomes.evidence.multilabel else best
    if level and found:
        limits = threshold_intervals(model, list(found), np.array([best.counts for best in found.values()]).T)
        for place, (slot, best) in enumerate(found.items()):
            intervals = {name: (low[place].item(), high[place].item()) for name, (low, high) in limits.items()}
            found[slot] = best._replace(intervals=intervals)
    return list(map(found.get, outcomes.shown.nonzero()[0].tolist()))


def class_curves(model: Model) -> list[Traces]:
    """For each shown class."""
    ranked = rankings(model)
    return [traces(ranked[slot]) if slot in ranked else Traces() for slot in model.outcomes.shown.nonzero()[0].tolist()]

"""Which classes and groups are clearly worse, allowing for how many were looked at."""

from typing import NamedTuple, SupportsFloat

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Segments, divide, fill
from classmetrics.core.inference.chernoff import FALSE_ALARMS, against_the_rest, log_likelihood_ratio
from classmetrics.core.inference.distributions import z_score
from classmetrics.core.inference.intervals import binomial_size
from classmetrics.core.inference.statistic import paired_interval
from classmetrics.core.metrics.averages import ClassMean
from classmetrics.core.metrics.formulas import table_of
from classmetrics.core.metrics.pooled import RowMean
from classmetrics.core.metrics.ratios import ClassRatios
from classmetrics.core.metrics.registry import F1, RECALL
from classmetrics.core.outcomes import Outcomes
from classmetrics.core.sample import effective_size


class Contrast(NamedTuple):
    """Of groups, or of the classes in them: each one's share of right rows, against that of its peers."""

    is_weak: Bools
    share: Floats
    rest: Floats
    size: Floats  # in independent units

    def of_series(self, item: int, series: Bools, peers: Bools) -> tuple[float, float] | None:
        """If the item's other windows are weak too, and it is like them: the share of all, and that of the rest."""
        alone, outside = np.arange(len(series)) == item, peers & ~series
        if self._is_below(alone, series & ~alone, np.count_nonzero(series)):
            return None
        is_lasting = self._is_below(series & ~alone, outside, 1)
        return (self._pooled(series)[0], self._pooled(outside)[0]) if is_lasting else None

    def _pooled(self, items: Bools) -> tuple[float, float]:
        size = fill(self.size[items], 0)
        return float(divide(fill(self.share[items], 0) @ size, size.sum())), float(size.sum())

    def _is_below(self, items: Bools, others: Bools, looked_at: SupportsFloat) -> bool:
        share, size = np.array([self._pooled(items), self._pooled(others)]).T
        return bool(share[0] < share[1] and log_likelihood_ratio(share, size) > np.log(float(looked_at) / FALSE_ALARMS))


def regressed_classes(outcomes: Outcomes) -> Bools:
    """Shown classes whose F1 is clearly below the baseline's, in groups whose macro F1 is not."""
    z = z_score(1 - FALSE_ALARMS)
    ours, theirs = (ClassRatios(model, table_of((F1,))) for model in outcomes.models)
    looked_at = np.maximum(outcomes.slots.sum(outcomes.shown), 1)
    bonferroni = np.array([z_score(1 - FALSE_ALARMS / count) for count in looked_at])
    _, (class_high,) = paired_interval(ours, theirs, bonferroni[outcomes.slots.index]).interval
    _, (macro_high,) = paired_interval(
        ClassMean(ours, outcomes.shown, 0), ClassMean(theirs, outcomes.shown, 0), z
    ).interval
    regressed: Bools = (class_high < 0) & ~(macro_high < 0)[outcomes.slots.index]
    return np.asarray(regressed[outcomes.shown])


def _design_effects(outcomes: Outcomes, rows: Floats) -> Floats:
    """Of each group and of the rest. A group's own is unsure, so it is at least that of all groups together."""
    accuracy = RowMean(outcomes.sample, outcomes.models[0].correct)
    (sizes,) = np.fmin(fill(binomial_size(accuracy.value, accuracy.variance, accuracy.step), 0), rows)
    common = rows.sum() / sizes.sum()
    return np.array([np.fmax(divide(rows, sizes), common), np.full(len(rows), common)])


def weak_groups(outcomes: Outcomes, counted: Bools) -> Contrast:
    """Groups that get clearly fewer rows right than the rest."""
    cells, mass = outcomes.cells, outcomes.mass
    own = cells.sum(np.array([mass.weight * outcomes.models[0].correct, mass.weight, mass.square])) * counted
    rest = np.maximum(own.sum(axis=1, keepdims=True) - own, 0)
    share = np.minimum(np.array([divide(right, weight) for right, weight, _ in (own, rest)]), 1)
    size = np.array([effective_size(weight, square) for _, weight, square in (own, rest)])
    if outcomes.sample.clusters and counted.any():
        size /= _design_effects(outcomes, size[0])
    evidence = log_likelihood_ratio(share, size)
    looked_at = np.count_nonzero(size[0]) or 1
    is_weak = (share[0] < share[1]) & (evidence > np.log(looked_at / FALSE_ALARMS))
    return Contrast(is_weak, share[0], share[1], size[0])


def weak_classes_in_groups(outcomes: Outcomes, counted: Bools) -> Contrast:
    """Slots whose recall is clearly below the class's in the other groups."""
    recall = ClassRatios(outcomes.models[0], table_of((RECALL,)))
    # Under a review queue, each miss stands for many, also in a group whose sample happens to hold none.
    units = fill(divide(outcomes.models[0].support, recall.unit_weight), 0)
    (own,), (size,) = recall.certain[0], units * (outcomes.shown & counted[outcomes.slots.index])
    evidence, rest = against_the_rest(own, size, Segments(outcomes.label, len(outcomes.evidence.labels) + 1))
    is_weak = (own < rest) & (evidence > np.log(max(int(np.count_nonzero(size)), 1) / FALSE_ALARMS))
    return Contrast(is_weak, own, rest, size)

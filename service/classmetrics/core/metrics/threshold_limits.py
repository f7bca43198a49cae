"""Intervals for what a threshold gives on new rows, though it was chosen on these."""

import numpy as np

from classmetrics.core.arrays import Floats, Range, divide
from classmetrics.core.inference.distributions import student, z_score
from classmetrics.core.inference.intervals import wilson
from classmetrics.core.metrics.ratios import ClassRatios, RatioTable
from classmetrics.core.metrics.targets import Draws
from classmetrics.core.outcomes import FN, FP, TN, TP, Model

_SELECTION = 0.3  # added to z on the flattering side. docs/coverage.md shows that it is enough
_SIDES = RatioTable.of(({"tp": 1}, {"fn": 1}), ({"tn": 1}, {"fp": 1}))


def draws_by_slot(model: Model, level: float) -> list[Draws]:
    return [Draws(level, *weights) for weights in ClassRatios(model, _SIDES).unit_weight.T.tolist()]


def threshold_intervals(model: Model, slots: list[int], counts: Floats) -> dict[str, Range]:
    """`counts` are [4, slots], at each one's threshold.

    The best threshold just takes in a positive row and just keeps out a negative one, and has been lucky besides. So
    the unflattering limit is Wilson's with those two rows turned wrong, at a stricter level.
    """
    conventions, sides = model.outcomes.conventions, ClassRatios(model, _SIDES)
    assert conventions.confidence_level
    z, degrees = z_score(conventions.confidence_level), sides.degrees_of_freedom
    degrees = None if degrees is None else degrees[:, slots].min(axis=0)
    positive, negative = sides.unit_weight[:, slots]
    worse = counts.copy()
    for right, wrong, unit in ((TP, FN, positive), (TN, FP, negative)):
        moved = np.fmin(counts[right], unit)
        worse[right] -= moved
        worse[wrong] += moved

    def limits(hit: int, misses: dict[int, float], unit: Floats, hit_weight: float = 1) -> Range:
        """As for any ratio of a class: a proportion's, mapped."""
        trials, worse_trials = (
            own[hit] + sum(own[kind] * by for kind, by in misses.items()) for own in (counts, worse)
        )
        low, _ = wilson(divide(worse[hit], worse_trials), worse_trials / unit, student(z + _SELECTION, degrees))
        _, high = wilson(divide(counts[hit], trials), trials / unit, student(z, degrees))
        low, high = (hit_weight * own / (1 + (hit_weight - 1) * own) for own in (low.clip(0, 1), high.clip(0, 1)))
        return low, high

    def fbeta(beta: float) -> Range:
        most = max(beta**2, 1)
        return limits(TP, {FP: 1 / most, FN: beta**2 / most}, either, (1 + beta**2) / most)

    either, specificity = np.fmax(positive, negative), limits(TN, {FP: 1}, negative)
    found = {"precision": limits(TP, {FP: 1}, either), "recall": limits(TP, {FN: 1}, positive), "f1": fbeta(1)}
    found |= {} if conventions.beta is None else {"fbeta": fbeta(conventions.beta)}
    return found | {"fpr": (1 - specificity[1], 1 - specificity[0])}

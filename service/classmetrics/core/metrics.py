"""The count-based metrics. Each formula stands here once, for every class, group, model and task."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from classmetrics.core.arrays import Floats, Segments, divide, fill

# The order of a counts array. Bit 0 of a position says "is true" and bit 1 "is predicted".
KINDS = ("tn", "fn", "fp", "tp")
TN, FN, FP, TP = range(4)


def _sum_of(**weights: float) -> Floats:
    return np.array([weights.get(kind, 0.0) for kind in KINDS])


@dataclass(frozen=True, eq=False)
class Ratio:
    """hits / (hits + misses), where each is a weighted sum of a class's four counts."""

    name: str
    hits: Floats
    misses: Floats
    averaged: bool = True
    # Only for an averaged ratio whose misses weigh 1: a proportion, or one whose hits count several times (F1).
    has_interval: bool = True


RATIOS = (
    Ratio("precision", _sum_of(tp=1), _sum_of(fp=1)),
    Ratio("recall", _sum_of(tp=1), _sum_of(fn=1)),
    Ratio("f1", _sum_of(tp=2), _sum_of(fp=1, fn=1)),
    Ratio("specificity", _sum_of(tn=1), _sum_of(fp=1)),
    Ratio("jaccard", _sum_of(tp=1), _sum_of(fp=1, fn=1)),
    Ratio("accuracy", _sum_of(tp=1, tn=1), _sum_of(fp=1, fn=1), averaged=False, has_interval=False),
)
RECALL, F1 = RATIOS[1:3]


class RatioTable:
    """The ratios of one request, stacked so that they are computed together."""

    def __init__(self, ratios: tuple[Ratio, ...]) -> None:
        self.ratios = ratios
        self.names = [ratio.name for ratio in ratios]
        self.hits = np.array([ratio.hits for ratio in ratios])
        self.misses = np.array([ratio.misses for ratio in ratios])
        self.trials = self.hits + self.misses

    def __call__(self, counts: Floats) -> Floats:
        """[4, items] -> [ratios, items], NaN where a ratio is 0/0."""
        hits = self.hits @ counts
        return divide(hits, hits + self.misses @ counts)


@lru_cache(maxsize=16)
def ratio_table(beta: float | None) -> RatioTable:
    if beta is None:
        return RatioTable(RATIOS)
    fbeta = Ratio("fbeta", _sum_of(tp=1 + beta**2), _sum_of(fp=1, fn=beta**2), has_interval=False)
    after_f1 = RATIOS.index(F1) + 1
    return RatioTable((*RATIOS[:after_f1], fbeta, *RATIOS[after_f1:]))


def harmonic_mean(precision: Floats, recall: Floats) -> Floats:
    total = precision + recall
    mean: Floats = 2 * precision * recall / np.where(total, total, 1)
    return mean


def agreement(counts: Floats, classes: Segments, total: Floats) -> dict[str, Floats]:
    """MCC and Cohen's kappa.

    The textbook forms subtract squares of the total, which cancel when one class dominates.
    These are the same sums written class by class, with no such subtraction.
    """
    tn, fn, fp, tp = fill(divide(counts, total[classes.index]), 0)
    true, predicted, not_true, not_predicted = tp + fn, tp + fp, tn + fp, tn + fn
    covariance, spread_true, spread_predicted, chance_misses = classes.sum(
        np.array([tp * tn - fp * fn, true * not_true, predicted * not_predicted, true * not_predicted])
    )
    # Dividing twice keeps a perfect model at exactly 1, and the product of two tiny spreads from underflow.
    mcc = divide(covariance, spread_true) * np.sqrt(divide(spread_true, spread_predicted))
    return {"mcc": np.minimum(np.maximum(mcc, -1), 1), "kappa": divide(covariance, chance_misses)}

"""What each threshold on a class's score would give: the best one, and the curves through all."""

from typing import NamedTuple

import numpy as np

from classmetrics.core.arrays import ROUNDING, Floats
from classmetrics.core.evidence import Conventions
from classmetrics.core.metrics.ranking import Ranking

CURVE_POINTS = 200


class OperatingPoint(NamedTuple):
    threshold: float
    precision: float
    recall: float
    f1: float
    score_column: int | None = None


class Trace(NamedTuple):
    """Exact points of a curve, from the highest threshold down. The areas never come from these."""

    x: list[float]
    y: list[float]
    threshold: list[float]


class Traces(NamedTuple):
    roc: Trace | None = None
    precision_recall: Trace | None = None


def best_threshold(ranking: Ranking, conventions: Conventions) -> OperatingPoint | None:
    total, tp = ranking.positives.total, ranking.tp
    if not total:
        return None
    f1 = 2 * tp / (tp + ranking.fp + total)
    if conventions.target_precision is not None:  # the lowest threshold has the most recall
        best = (ranking.precision >= conventions.target_precision - ROUNDING).nonzero()[0][:1]
    elif conventions.target_recall is not None:
        precision = np.where(tp / total >= conventions.target_recall - ROUNDING, ranking.precision, -1)
        best = (precision >= precision.max() - ROUNDING).nonzero()[0][:1]
    else:
        best = (f1 >= f1.max() - ROUNDING).nonzero()[0][-1:]
    if not len(best):
        return None
    threshold = ranking.thresholds[best].item() + 0.0  # adding 0 turns -0.0 into 0.0
    return OperatingPoint(threshold, ranking.precision[best].item(), tp[best].item() / total, f1[best].item())


def traces(ranking: Ranking) -> Traces:
    positives, negatives = ranking.positives, ranking.negatives
    if not positives.total:
        return Traces()
    thresholds = np.union1d(positives.scores, negatives.scores)[::-1] + 0.0
    tp, fp = positives.weight_at_least(thresholds), negatives.weight_at_least(thresholds)
    recall = tp / positives.total
    # The ROC curve's origin takes one of its points.
    roc = _thinned(CURVE_POINTS - 1, fp / negatives.total, recall, thresholds) if negatives.total else None
    return Traces(roc, _thinned(CURVE_POINTS, recall, tp / (tp + fp), thresholds))


def _thinned(most: int, x: Floats, y: Floats, thresholds: Floats) -> Trace:
    """Spread evenly along the curve."""
    kept = np.arange(len(thresholds))
    if len(kept) > most:
        travelled = np.cumsum(sum(np.abs(np.diff(axis, prepend=axis[0])) for axis in (x, y)))
        marks = travelled.searchsorted(np.linspace(0, travelled[-1], most)[:-1])
        kept = np.union1d(marks, kept[-1:])
    return Trace(x[kept].tolist(), y[kept].tolist(), thresholds[kept].tolist())

"""What each threshold on a class's score would give: the best one, and the curves through all."""

from typing import Any, NamedTuple

import numpy as np

from classmetrics.core.arrays import ROUNDING, Floats, Ints
from classmetrics.core.evidence import Conventions
from classmetrics.core.metrics.ranking import Ranking
from classmetrics.core.metrics.targets import Draws, lowest_at_precision, meets_fpr, meets_recall

CURVE_POINTS = 200


class OperatingPoint(NamedTuple):
    threshold: float
    objective: str
    values: dict[str, float]  # what it gives: precision, recall and so on
    counts: tuple[float, float, float, float]  # tn, fn, fp and tp
    intervals: dict[str, tuple[float, float]] | None = None
    score_column: int | None = None


class Trace(NamedTuple):
    """Exact points of a curve, from the highest threshold down. The areas never come from these."""

    x: list[float]
    y: list[float]
    threshold: list[float]


class Traces(NamedTuple):
    roc: Trace | None = None
    precision_recall: Trace | None = None


def best_threshold(
    ranking: Ranking, conventions: Conventions, unit: float, draws: Draws | None
) -> OperatingPoint | None:
    """`unit` is that of the weights. With `draws`, a target must be met on new rows too."""
    positives, negatives = ranking.positives.total, ranking.negatives.total
    if not positives:
        return None
    objective, best = _best(ranking, conventions, draws)
    if not len(best):
        return None
    tp, fp = ranking.tp[best].item(), ranking.fp[best].item()
    values = {"precision": tp / (tp + fp), "recall": tp / positives, "f1": _fbeta(tp, fp, positives, 1)}
    if conventions.beta is not None:
        values["fbeta"] = _fbeta(tp, fp, positives, conventions.beta)
    values["fpr"] = fp / negatives if negatives else np.nan
    if costs := conventions.costs:
        values["cost"] = (costs[0] * fp + costs[1] * (positives - tp)) * unit
    threshold = ranking.thresholds[best].item() + 0.0  # adding 0 turns -0.0 into 0.0
    return OperatingPoint(threshold, objective, values, (negatives - fp, positives - tp, fp, tp))


def _best(ranking: Ranking, conventions: Conventions, draws: Draws | None) -> tuple[str, Ints]:
    """The objective, and the position of its threshold if there is one. The lowest has the most recall."""
    tp, fp, positives = ranking.tp, ranking.fp, ranking.positives.total
    if conventions.target_precision is not None:
        return "target_precision", lowest_at_precision(ranking, conventions.target_precision, draws)
    if conventions.target_recall is not None:
        precision = np.where(meets_recall(ranking, conventions.target_recall, draws), ranking.precision, -1)
        return "target_recall", (precision >= max(precision.max(), 0) - ROUNDING).nonzero()[0][:1]
    if conventions.target_fpr is not None:
        return "target_fpr", meets_fpr(ranking, conventions.target_fpr, draws).nonzero()[0][:1]
    if costs := conventions.costs:
        saved = (tp - costs[0] / costs[1] * fp) / positives  # against never predicting the class
        return "cost", (saved >= max(saved.max(), 0) - ROUNDING).nonzero()[0][-1:]
    beta = conventions.beta
    scores = _fbeta(tp, fp, positives, 1 if beta is None else beta)
    return "f1" if beta is None else "fbeta", (scores >= scores.max() - ROUNDING).nonzero()[0][-1:]


def _fbeta(tp: Any, fp: Any, positives: float, beta: float) -> Any:
    return (1 + beta**2) * tp / (tp + fp + beta**2 * positives)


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

"""The textbook methods, written apart from the product so that they can judge it."""

import numpy as np
from scipy import stats

RESAMPLES = 400


def delong(truth: np.ndarray, scores: np.ndarray, baseline: np.ndarray | None = None) -> tuple[float, float]:
    """The 95% interval of AUC, or of its difference from the baseline's: the estimate, plus and minus 1.96 errors."""
    positives, negatives = _placements(truth, scores)
    if baseline is not None:
        positives, negatives = (
            ours - theirs for ours, theirs in zip((positives, negatives), _placements(truth, baseline), strict=True)
        )
    half_width = stats.norm.ppf(0.975) * np.sqrt(sum(side.var(ddof=1) / len(side) for side in (positives, negatives)))
    return positives.mean() - half_width, positives.mean() + half_width


def _placements(truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the share of the other side that it is ranked rightly against."""
    ranks = stats.rankdata(scores)
    passed = [(ranks[side] - stats.rankdata(scores[side])) / (~side).sum() for side in (truth, ~truth)]
    return passed[0], 1 - passed[1]


def bootstrap(truth: np.ndarray, scores: np.ndarray, random: np.random.Generator) -> dict[str, np.ndarray]:
    """Percentile intervals for one class, cut at 0.5. A resample in which a metric is undefined is left out."""
    order = np.argsort(-scores)
    truth, scores = truth[order], scores[order]
    counts = np.array(
        [np.bincount(rows, minlength=len(truth)) for rows in random.integers(len(truth), size=(RESAMPLES, len(truth)))]
    )
    last = np.append(scores[1:] != scores[:-1], True)  # of each run of ties
    tp, fp = ((counts * side).cumsum(axis=1)[:, last] for side in (truth, ~truth))
    gained, lost = np.diff(tp, prepend=0), np.diff(fp, prepend=0)
    chosen = scores >= 0.5
    with np.errstate(invalid="ignore"):
        values = {
            "roc_auc": (lost * (tp - gained / 2)).sum(axis=1) / (tp[:, -1] * fp[:, -1]),
            "average_precision": (gained * tp / np.maximum(tp + fp, 1)).sum(axis=1) / tp[:, -1],
            "f1": 2 * (counts @ (truth & chosen)) / (counts @ chosen + tp[:, -1]),
        }
    return {name: np.nanquantile(own, [0.025, 0.975]) for name, own in values.items()}

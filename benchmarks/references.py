"""The textbook methods, written apart from the product so that they can judge it."""

import numpy as np
from scipy import special, stats

RESAMPLES = 400
Limits = tuple[float, float]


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


def from_counts(tp: np.ndarray, support: np.ndarray, predicted: np.ndarray) -> dict[str, np.ndarray]:
    """Metrics from [..., classes], over the classes that occur and with 0 for 0/0, as scikit-learn gives them."""
    with np.errstate(invalid="ignore"):
        precision, recall, f1 = np.nan_to_num([tp / predicted, tp / support, 2 * tp / (support + predicted)])
    classes, rows = (support + predicted > 0).sum(axis=-1), support.sum(axis=-1)
    return {
        "overall.accuracy": tp.sum(axis=-1) / rows,
        "overall.balanced_accuracy": recall.sum(axis=-1) / (support > 0).sum(axis=-1),
        "macro.precision": precision.sum(axis=-1) / classes,
        "macro.recall": recall.sum(axis=-1) / classes,
        "macro.f1": f1.sum(axis=-1) / classes,
        "per_class[1].recall": recall[..., 1],
        "per_class[1].f1": f1[..., 1],
    }


def bootstrap_of_labels(truth: np.ndarray, prediction: np.ndarray, random: np.random.Generator) -> dict[str, Limits]:
    """Percentile intervals, from resampled rows."""
    (truth, prediction), rows = np.unique([truth, prediction], axis=1, return_counts=True)
    resampled = random.multinomial(rows.sum(), rows / rows.sum(), RESAMPLES // 2)
    classes = max(truth.max(), prediction.max()) + 1
    counts = (
        np.array([np.bincount(label, weights, classes) for weights in resampled * is_counted])
        for label, is_counted in ((truth, truth == prediction), (truth, True), (prediction, True))
    )
    return {path: tuple(np.quantile(values, [0.025, 0.975])) for path, values in from_counts(*counts).items()}


def cluster_jackknife(columns: dict[str, np.ndarray]) -> dict[str, Limits]:
    """Wilson's interval at the effective size that leaving out each cluster gives, with Student's t.

    A difference from the baseline gets its estimate, plus and minus t errors.
    """
    truth, cluster = columns["y_true"], columns["cluster"]
    clusters = cluster.max() + 1
    classes = max(columns[name].max() for name in ("y_true", "y_pred", "y_baseline")) + 1

    def values(prediction: np.ndarray) -> dict[str, np.ndarray]:
        """Of all rows, and then without each cluster."""
        counts = []
        for label, weights in ((truth, truth == prediction), (truth, None), (prediction, None)):
            each = np.bincount(cluster * classes + label, weights, clusters * classes).reshape(clusters, classes)
            counts.append(each.sum(axis=0) - np.vstack([np.zeros(classes), each]))
        return from_counts(*counts)

    ours, theirs, t = values(columns["y_pred"]), values(columns["y_baseline"]), stats.t.ppf(0.975, clusters - 1)
    limits = {}
    for path, metric in ours.items():
        value, variance = metric[0], (clusters - 1) * metric[1:].var()
        pseudo_count = t * t * (variance / (value * (1 - value)) if 0 < value < 1 else 1 / len(truth))
        half_width = np.sqrt(pseudo_count * (value * (1 - value) + pseudo_count / 4))
        limits[path] = tuple((value + pseudo_count / 2 + np.array([-half_width, half_width])) / (1 + pseudo_count))
        delta = metric - theirs[path]
        limits[f"delta.{path}"] = tuple(delta[0] + np.array([-t, t]) * np.sqrt((clusters - 1) * delta[1:].var()))
    return limits


def logit_delong(truth: np.ndarray, scores: np.ndarray) -> Limits:
    """DeLong's interval on the log-odds scale. A perfect ranking has no width."""
    low, high = delong(truth, scores)
    auc, half_width = (low + high) / 2, (high - low) / 2
    if not 0 < auc < 1:
        return auc, auc
    return tuple(special.expit(special.logit(auc) + np.array([-half_width, half_width]) / (auc * (1 - auc))))

"""How far each window's predictions and scores lie from those of a reference period. It needs no truth."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import compress
from typing import NamedTuple

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Ints, divide, matches
from classmetrics.core.evidence import LabelSets
from classmetrics.core.inference.chernoff import FALSE_ALARMS, log_likelihood_ratio
from classmetrics.core.inference.distributions import student, z_score
from classmetrics.core.metrics.ranking import Side
from classmetrics.core.monitoring.traffic import Traffic, quantiles
from classmetrics.core.sample import effective_size

LEAST_REFERENCE_WINDOWS = 3
GROSS_SHIFT = 0.5  # of a share. A test that could miss this cannot say that there is no drift
_STUCK = 0.1  # the share of rows unlike the commonest value must be under this part of any reference window's


class Shift(NamedTuple):
    """Of one later window. The distances are NaN without a reference."""

    predictions: float = np.nan
    scores: float | None = None  # None if there are none
    is_clear: bool | None = None  # None if the test could not tell
    label: int = 0  # the class whose share moved most; one past the last is no answer
    share: float = np.nan
    share_before: float = np.nan
    is_tested: bool = False  # the reference has enough windows to show its spread

    @property
    def is_blind(self) -> bool:
        """Whether that spread could hide a gross shift."""
        return self.is_tested and self.is_clear is None


def find_drift(traffic: Traffic, is_reference: Bools, check_cells: Callable[[int], None]) -> dict[int, Shift]:
    """Of each group that is not part of the reference."""
    assert traffic.timeline
    mass, has_rows = traffic.mass, traffic.rows > 0
    sizes = effective_size(*traffic.groups.sum(np.array([mass.weight, mass.square])))
    order = traffic.groups.index.argsort(kind="stable")
    rows_of = [order[own] for own in traffic.groups.take(order).slices]
    outputs = [values for values in (traffic.prediction_id, traffic.score) if values is not None]
    shifts = dict.fromkeys(
        (~is_reference).nonzero()[0].tolist(), Shift(scores=None if traffic.score is None else np.nan)
    )
    for own in traffic.timeline.series.slices:
        groups = np.arange(own.start, own.stop)[has_rows[own]]
        before = is_reference[groups]
        if before.all() or not before.any():
            continue
        windows = [rows_of[group] for group in groups]
        classes, weights = _class_weights(traffic, windows, check_cells)
        shares, usual = weights / weights.sum(axis=1, keepdims=True), weights[before].sum(0) / weights[before].sum()
        distances, above = _score_distances(traffic, windows, before)
        # A window that was cut short shows only noise.
        typical = before & (sizes[groups] >= np.median(sizes[groups][before]) / 4)
        chance, is_tested = FALSE_ALARMS / len(shifts), bool(typical.sum() >= LEAST_REFERENCE_WINDOWS)
        is_clear = _test(shares, above, sizes[groups], before, typical, chance) if is_tested else [None] * len(windows)
        stuck = [_are_stuck(values, mass.weight, windows, sizes[groups], before, typical, chance) for values in outputs]
        for later, position in enumerate((~before).nonzero()[0].tolist()):
            change = shares[position] - usual
            moved = int(np.lexsort((change, abs(change).round(12)))[-1])
            shifts[int(groups[position])] = Shift(
                abs(change).sum().item() / 2,
                distances[later],
                any(own[later] for own in stuck) or is_clear[later],
                int(classes[moved]),
                shares[position, moved].item(),
                usual[moved].item(),
                is_tested,
            )
    return shifts


def _class_weights(traffic: Traffic, windows: list[Ints], check_cells: Callable[[int], None]) -> tuple[Ints, Floats]:
    """The predicted classes, and their weight as [windows, classes]. An empty label set counts as no answer."""
    rows, prediction = np.concatenate(windows), traffic.prediction
    window = np.repeat(np.arange(len(windows)), list(map(len, windows)))
    if isinstance(prediction, LabelSets):
        owner, pair = matches(prediction.distinct.row, rows)
        empty = np.setdiff1d(np.arange(len(rows)), owner)
        label = np.append(prediction.distinct.label[pair], np.full(len(empty), len(traffic.scored.labels)))
        rows, window = (own[np.append(owner, empty)] for own in (rows, window))
    else:
        label = prediction[rows]
    classes, column = np.unique(label, return_inverse=True)
    check_cells(size := len(windows) * len(classes))
    return classes, np.bincount(window * len(classes) + column, traffic.mass.weight[rows], size).reshape(
        len(windows), -1
    )


def _score_distances(traffic: Traffic, windows: list[Ints], before: Bools) -> tuple[Sequence[float | None], Floats]:
    """Each later window's Kolmogorov-Smirnov distance; and every window's shares above the reference's deciles."""
    scores, weight = traffic.score, traffic.mass.weight
    if scores is None:
        return [None] * len(windows), np.zeros((len(windows), 0))

    def side(rows: Ints) -> Side:
        return Side.of(scores[rows], None if traffic.mass.is_ones else weight[rows], np.ones(len(rows), bool))

    def share_from(own: Side, points: Floats, end: str) -> Floats:
        return own.weight_from(own.scores.searchsorted(points, "left" if end == "at" else "right")) / own.total

    rows = np.concatenate([own for own, is_before in zip(windows, before, strict=True) if is_before])
    reference, deciles = side(rows), quantiles(scores[rows], weight[rows])
    distances, above = [], []
    for own, is_before in zip(map(side, windows), before, strict=True):
        above.append(share_from(own, deciles, "above"))
        if not is_before:  # the largest gap is at one of the window's own scores, or just beside it
            gaps = (
                share_from(own, own.scores, end) - share_from(reference, own.scores, end) for end in ("at", "above")
            )
            distances.append(max(abs(gap).max().item() for gap in gaps))
    return distances, np.array(above)


def _test(
    of_classes: Floats, of_scores: Floats, sizes: Floats, before: Bools, typical: Bools, chance: float
) -> Sequence[bool | None]:
    """For each later window: whether one of its shares is beyond both the reference's spread and sampling noise.

    The first is Student's prediction interval, on the arcsine scale, where a share's variance is the same throughout.
    """
    shares, count = np.hstack([of_classes, of_scores]).clip(0, 1), typical.sum()
    chance, angles = chance / shares.shape[1], np.arcsin(np.sqrt(shares[typical]))
    smaller_by = np.maximum(divide(1.0, sizes[~before] * np.mean(1 / sizes[typical])), 1)[:, None]
    variance = angles.var(axis=0)
    # Scores that take few values cross a decile in jumps, and the reference may have seen none at that decile.
    if len(of_deciles := variance[of_classes.shape[1] :]):
        of_deciles.clip(of_deciles.mean(), out=of_deciles)
    spread = student(z_score(1 - chance), count - 1) * np.sqrt(variance * (smaller_by + 1 / count))
    usual, total = sizes[before] @ shares[before] / sizes[before].sum(), sizes[before].sum()

    def is_beyond(later: Floats) -> Bools:
        is_unusual = abs(np.arcsin(np.sqrt(later)) - angles.mean(axis=0)) > spread
        pairs = np.array(np.broadcast_arrays(later, usual.clip(0, 1), sizes[~before, None], total))
        return np.asarray(is_unusual & (log_likelihood_ratio(pairs[:2], pairs[2:]) > np.log(2 / chance)))

    gross = np.where(usual < GROSS_SHIFT, usual + GROSS_SHIFT, usual - GROSS_SHIFT)
    found = zip(is_beyond(shares[~before]), is_beyond(gross), strict=True)
    return [True if actual.any() else False if imagined.all() else None for actual, imagined in found]


def _are_stuck(
    values: Floats, weight: Floats, windows: list[Ints], sizes: Floats, before: Bools, typical: Bools, chance: float
) -> list[bool]:
    """For each later window: whether nearly all rows have one value, as no reference window had, and not by luck."""

    def share_unlike(value: float, rows: Ints) -> float:
        return float(np.average(values[rows] != value, weights=weight[rows]))

    @cache
    def in_reference(value: float) -> list[float]:
        return [share_unlike(value, rows) for rows in compress(windows, typical)]

    def is_stuck(rows: Ints, size: float) -> bool:
        commonest = np.quantile(values[rows], 0.5, weights=weight[rows], method="inverted_cdf").item()
        if (unlike := share_unlike(commonest, rows)) > _STUCK or unlike >= _STUCK * min(in_reference(commonest)):
            return False
        usual = min(np.mean(in_reference(commonest)), 1 - _STUCK)  # a value that the reference lacks need not be rare
        return bool(
            log_likelihood_ratio(np.array([unlike, usual]), np.array([size - 1, sizes[typical].sum()]))
            > -np.log(chance)
        )

    return list(map(is_stuck, compress(windows, ~before), sizes[~before]))

"""Which thresholds meet a target: in these rows, or, with a confidence level, on new ones."""

from typing import NamedTuple

import numpy as np

from classmetrics.core.arrays import ROUNDING, Bools, Floats, Ints, divide
from classmetrics.core.inference.distributions import binomial_z, z_score
from classmetrics.core.mass import Mass
from classmetrics.core.metrics.ranking import Ranking


class Draws(NamedTuple):
    """How sure a promise must be, and what an independent row or cluster weighs on each side."""

    level: float
    positive: float
    negative: float

    def with_weights(self, mass: Mass, positives: Ints | Bools, negatives: Ints | Bools) -> "Draws":
        """The misses may be just the heavy rows, as where low scores were thinned out. So those say what a unit is."""

        def heavy(rows: Ints | Bools) -> float:
            square = mass.square[rows]
            return float(divide(square @ (square / mass.weight[rows]), np.sum(square, keepdims=True))[0])

        return Draws(self.level, *np.fmax(self[1:], [heavy(positives), heavy(negatives)]).tolist())


def meets_recall(ranking: Ranking, target: float, draws: Draws | None) -> Bools:
    """Recall only rises as the threshold falls, so trying every one takes no allowance. Likewise for the next."""
    total = ranking.positives.total
    return _has_few(total - ranking.tp, total, 1 - target, draws and (draws.positive, z_score(draws.level)))


def meets_fpr(ranking: Ranking, target: float, draws: Draws | None) -> Bools:
    return _has_few(ranking.fp, ranking.negatives.total, target, draws and (draws.negative, z_score(draws.level)))


def lowest_at_precision(ranking: Ranking, target: float, draws: Draws | None) -> Ints:
    """The position of that threshold, if there is one.

    Precision can fall and rise, so among many thresholds one would pass by luck. They are tested from the top until
    one fails. A few early misses would end that at once, so it starts anew wherever the rows have doubled. Each start
    has its share of the chance of error, and hands it on to the next if it gets there (Wiens, 2003).
    """
    if not draws:
        return np.flatnonzero(ranking.precision >= target - ROUNDING)[:1]
    unit = np.fmax(draws.positive, draws.negative)
    # A threshold just takes in a positive row, which therefore does not count.
    misses, taken = ranking.fp[::-1], (ranking.tp + ranking.fp)[::-1] - unit
    if target >= 1 or not taken[-1] >= (least := unit * np.log((1 - draws.level) / 2) / np.log(target)):
        return np.zeros(0, np.intp)
    sizes = 2 * least * 2.0 ** np.arange(max(int(np.log2(taken[-1] / least)), 1))
    starts = np.unique(taken.searchsorted(np.minimum(sizes, taken[-1]))).tolist()
    passed, shares = [], 0
    for start, stop in zip(starts, [*starts[1:], len(taken)], strict=True):
        shares += 1
        z = z_score(1 - (1 - draws.level) * shares / len(starts))
        is_met = _has_few(misses[start:stop], taken[start:stop], 1 - target, (unit, z))
        reached = stop if is_met.all() else start + int(is_met.argmin())
        passed += [reached] if reached > start else []
        shares = shares if reached == stop else 0
    return len(taken) - np.array(passed[-1:], np.intp)


def _has_few(misses: Floats, total: Floats | float, most: float, test: tuple[float, float] | None) -> Bools:
    """Whether their share is at most `most`. `test` is a unit's weight and a z, for the exact binomial limit."""
    is_met: Bools = misses <= (most + ROUNDING) * total
    if test is None:
        return is_met
    (unit, z), places = test, is_met.nonzero()[0]
    sizes = np.broadcast_to(total, misses.shape)[places] / unit
    is_met[places] = (binomial_z(np.maximum(misses[places], 0) / unit, sizes, most) < -z) if most > 0 else False
    return is_met

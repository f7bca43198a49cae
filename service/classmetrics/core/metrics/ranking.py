"""How well a score ranks one class against the rest: AUC and average precision."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Side:
    """The scores of the positive rows, or of the negative ones, in rising order."""

    scores: Floats
    weights: Floats | None  # None if every row weighs 1, which sorts several times faster

    @classmethod
    def of(cls, scores: Floats, weights: Floats | None, rows: Bools) -> "Side":
        scores = scores.compress(rows)
        if weights is None:
            scores.sort()
            return cls(scores, None)
        order = scores.argsort()
        return cls(scores[order], weights[rows][order])

    def negated(self) -> "Side":
        return Side(-self.scores[::-1], None if self.weights is None else self.weights[::-1])

    def weight_from(self, positions: Ints) -> Floats:
        """The weight of the rows at each position and above."""
        return float(len(self.scores)) - positions if self.weights is None else self._tails[positions]

    def weight_at_least(self, thresholds: Floats) -> Floats:
        return self.weight_from(self.scores.searchsorted(thresholds))

    @cached_property
    def total(self) -> float:
        return float(self.weight_from(np.zeros(1, int))[0])

    @cached_property
    def _tails(self) -> Floats:
        assert self.weights is not None
        return np.append(np.cumsum(self.weights[::-1])[::-1], 0)


class Ranking:
    """Only a positive row's score can be a threshold that matters, so only those are visited."""

    def __init__(self, positives: Side, negatives: Side) -> None:
        self.positives, self.negatives = positives, negatives
        scores = positives.scores
        edges = np.ones(len(scores) + 1, bool)
        edges[1:-1] = scores[1:] != scores[:-1]
        starts = edges.nonzero()[0]
        self.thresholds, reached = scores.take(starts[:-1]), positives.weight_from(starts)
        self.tp, self.gained = reached[:-1], reached[:-1] - reached[1:]
        self.below = negatives.scores.searchsorted(self.thresholds)
        self.fp = negatives.weight_from(self.below)
        self.precision = self.tp / (self.tp + self.fp)

    def roc_auc(self) -> float:
        """The chance that a positive outranks a negative, with half the credit for a tie."""
        negatives = self.negatives
        if not (self.positives.total and negatives.total):
            return np.nan
        tied = (negatives.scores.take(self.below, mode="clip") == self.thresholds).nonzero()[0]
        above = negatives.weight_from(negatives.scores.searchsorted(self.thresholds[tied], "right"))
        lost = _dot(self.gained, self.fp) - _dot(self.gained[tied], self.fp[tied] - above) / 2
        return max(1 - lost / self.positives.total / negatives.total, 0.0)

    def average_precision(self) -> float:
        total = self.positives.total
        return min(_dot(self.gained, self.precision) / total, 1.0) if total else np.nan


def _dot(left: Floats, right: Floats) -> float:
    return float((left * right).sum())  # summed pairwise, which rounds less than BLAS

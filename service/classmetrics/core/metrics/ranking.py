"""How well a score ranks one class against the rest: AUC and average precision."""

from dataclasses import dataclass

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Ints
from classmetrics.core.lazy import cached_property


@dataclass(frozen=True)
class Side:
    """The scores of the positive rows, or of the negative ones, in rising order."""

    scores: Floats
    weights: Floats | None  # None if every row weighs 1, which sorts several times faster
    rows: Ints | None = None  # where each came from, if that was asked

    @classmethod
    def of(cls, scores: Floats, weights: Floats | None, members: Bools, rows: Ints | None = None) -> "Side":
        scores = scores.compress(members)
        if weights is None and rows is None:
            scores.sort()
            return cls(scores, None)
        order = scores.argsort()
        weights, rows = (None if own is None else own[members][order] for own in (weights, rows))
        return cls(scores[order], weights, rows)

    def negated(self) -> "Side":
        weights, rows = (None if own is None else own[::-1] for own in (self.weights, self.rows))
        return Side(-self.scores[::-1], weights, rows)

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
        self._starts = starts = edges.nonzero()[0]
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
        tied, past = self._ties
        lost = _dot(self.gained, self.fp) - _dot(self.gained[tied], self.fp[tied] - negatives.weight_from(past)) / 2
        return max(1 - lost / self.positives.total / negatives.total, 0.0)

    def roc_auc_influence(self, auc: float) -> tuple[Floats, Floats]:
        """Of each positive and each negative: how far its placement is from the mean (DeLong and others, 1988)."""
        positives, negatives = self.positives.total, self.negatives.total
        tied, past = self._ties
        outranked = self.fp / (-negatives * positives)
        outranked[tied] = (self.fp[tied] + self.negatives.weight_from(past)) / (-2 * negatives * positives)
        outranked += (1 - auc) / positives
        passed = self._by_negative(self.below, self.gained)
        np.add.at(passed, self.below[tied], self.gained[tied] / -2)
        np.add.at(passed, past, self.gained[tied] / 2)
        passed[0] -= (1 - auc) * positives
        passed *= -1 / (positives * negatives)
        return self._by_positive(outranked), passed.cumsum()[:-1]

    def average_precision(self) -> float:
        total = self.positives.total
        return min(_dot(self.gained, self.precision) / total, 1.0) if total else np.nan

    def average_precision_influence(self, value: float) -> tuple[Floats, Floats]:
        """A row moves the precision at every threshold that it reaches, and a positive also brings its own."""
        total = self.positives.total
        share = self.gained / (self.tp + self.fp)
        share /= total
        lowered = share * self.precision
        share -= lowered
        raised = share.cumsum(out=share)
        raised += (self.precision - value) / total
        return self._by_positive(raised), -self._by_negative(self.below, lowered).cumsum()[:-1]

    def average_precision_bias(self, value: float) -> float:
        """For each unit of weight in a row, if that is the true value.

        Each positive counts itself as right, which lifts the top ranks most.
        """
        return (1 - value) * _dot(self.gained, 1 / (self.tp + self.fp)) / self.positives.total

    @cached_property
    def _ties(self) -> tuple[Ints, Ints]:
        """The thresholds that some negative has too, and where the negatives above each of those start."""
        scores = self.negatives.scores
        tied = (scores.take(self.below, mode="clip") == self.thresholds).nonzero()[0]
        return tied, scores.searchsorted(self.thresholds[tied], "right")

    def _by_positive(self, by_threshold: Floats) -> Floats:
        is_one_each = len(by_threshold) == len(self.positives.scores)
        return by_threshold if is_one_each else np.repeat(by_threshold, np.diff(self._starts))

    def _by_negative(self, places: Ints, amounts: Floats) -> Floats:
        return np.bincount(places, amounts, len(self.negatives.scores) + 1)


def _dot(left: Floats, right: Floats) -> float:
    return float((left * right).sum())  # summed pairwise, which rounds less than BLAS

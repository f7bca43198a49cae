"""Whether stated probabilities come true as often as they say."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Segments, divide
from classmetrics.core.evidence import Scores
from classmetrics.core.inference.statistic import Statistic
from classmetrics.core.outcomes import Model

BINS = 10


class Reliability(NamedTuple):
    """A group's occupied bins."""

    confidence: list[float]
    observed: list[float]
    size: list[float]


@dataclass(frozen=True)
class Forecasts:
    """Stated chances, and whether each came true: [rows, forecasts a row]."""

    chance: Floats
    happened: Bools
    weight: Floats | None  # None if every row weighs 1
    groups: Segments

    @classmethod
    def of(cls, scores: Scores) -> "Forecasts":
        weight = None if scores.mass.is_ones else scores.mass.weight
        if scores.classes and not scores.are_distributions:
            return cls(scores.probabilities, scores.is_true, weight, scores.groups)
        assert isinstance(scores.prediction, np.ndarray)
        chance, stated = scores.probabilities, scores.prediction < scores.class_count
        if scores.classes:
            column = scores.column_of(scores.prediction)
            chance, stated = np.take_along_axis(chance, column[:, None], axis=1), column >= 0
        correct = scores.prediction == scores.truth
        # A row with no answer states no chance.
        weight = None if weight is None else weight[stated]
        return cls(chance[stated], correct[stated, None], weight, scores.groups.take(stated))

    def bins(self) -> Floats:
        """[weight or stated or observed, groups, bins]. Bins are closed on the right; the first holds 0."""
        sums = np.zeros((3, self.groups.count * BINS))
        size = sums.shape[1]
        for chance, happened in zip(self.chance.T, self.happened.T, strict=True):
            place = np.ceil(chance * BINS).astype(np.int8).clip(1, BINS) * 2 - 2 + happened
            index = place + self.groups.index * (2 * BINS) if self.groups.count > 1 else place.astype(np.intp)
            weight, stated = (
                np.bincount(index, values, 2 * size).reshape(size, 2)
                for values in (self.weight, chance if self.weight is None else self.weight * chance)
            )
            sums += weight.sum(axis=1), stated.sum(axis=1), weight[:, 1]
        return sums.reshape(3, -1, BINS)


def ece(model: Model) -> Statistic:
    scores = model.scores
    assert scores
    if not scores.are_probabilities:
        return Statistic(np.full((1, scores.groups.count), np.nan))
    weight, stated, observed = Forecasts.of(scores).bins()
    return Statistic(divide(np.abs(stated - observed).sum(axis=1), weight.sum(axis=1))[None])


def reliability(scores: Scores) -> list[Reliability | None]:
    if not scores.are_probabilities:
        return [None] * scores.groups.count
    return [
        Reliability(
            (stated[weight > 0] / weight[weight > 0]).tolist(),
            (observed[weight > 0] / weight[weight > 0]).tolist(),
            scores.mass.as_counts(weight[weight > 0]).tolist(),
        )
        for weight, stated, observed in Forecasts.of(scores).bins().transpose(1, 0, 2)
    ]

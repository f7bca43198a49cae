"""Whether stated probabilities come true as often as they say."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Ints, Range, divide, fill
from classmetrics.core.evidence import Scores
from classmetrics.core.inference.distributions import student
from classmetrics.core.inference.influence import RowInfluence
from classmetrics.core.inference.statistic import LEAST_WEIGHT, Estimator, Statistic
from classmetrics.core.lazy import cached_property
from classmetrics.core.metrics.losses import undefined
from classmetrics.core.outcomes import Model
from classmetrics.core.sample import Sample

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
    is_stated: Bools | None  # a row with no answer states no chance; None if all do
    sample: Sample

    @classmethod
    def of(cls, scores: Scores) -> "Forecasts":
        if scores.classes and not scores.are_distributions:
            return cls(scores.probabilities, scores.is_true, None, scores.sample)
        assert isinstance(scores.prediction, np.ndarray)
        chance, stated = scores.probabilities, scores.prediction < scores.class_count
        if scores.classes:
            column = scores.column_of(scores.prediction)
            chance, stated = np.take_along_axis(chance, column[:, None], axis=1), column >= 0
        return cls(chance, np.asarray(scores.prediction == scores.truth)[:, None], stated, scores.sample)

    @cached_property
    def places(self) -> list[Ints]:
        """For each column, its rows' positions in [groups, bins, happened]. Bins are closed on the right."""
        groups, places = self.sample.groups, []
        for chance, happened in zip(self.chance.T, self.happened.T, strict=True):
            place = np.ceil(chance * BINS).astype(np.int8).clip(1, BINS) * 2 - 2 + happened
            places.append(place + groups.index * (2 * BINS) if groups.count > 1 else place)
        return places

    def bins(self) -> Floats:
        """[weight or stated or observed, groups, bins]"""
        mass, sums = self.sample.mass, np.zeros((3, self.sample.groups.count * BINS))
        size, own = sums.shape[1], None if mass.is_ones else mass.weight
        if self.is_stated is not None:
            own = mass.weight * self.is_stated
        for chance, place in zip(self.chance.T, self.places, strict=True):
            index = place.astype(np.intp, copy=False)
            weight, stated = (
                np.bincount(index, values, 2 * size).reshape(size, 2)
                for values in (own, chance if own is None else own * chance)
            )
            sums += weight.sum(axis=1), stated.sum(axis=1), weight[:, 1]
        return sums.reshape(3, -1, BINS)


def ece(model: Model) -> Statistic:
    scores = model.scores
    assert scores
    return CalibrationError(Forecasts.of(scores)) if scores.are_probabilities else undefined(scores)


class CalibrationError(Estimator):
    """Chance alone leaves a gap in every bin, so the value reads too high, and most of all for a calibrated model."""

    def __init__(self, forecasts: Forecasts) -> None:
        self._forecasts, self.sample = forecasts, forecasts.sample
        self._weight, self._stated, self._observed = forecasts.bins()
        self._total = self._weight.sum(axis=1)
        super().__init__(divide(np.abs(self._stated - self._observed).sum(axis=1), self._total)[None])

    @cached_property
    def influence(self) -> RowInfluence:
        forecasts, total = self._forecasts, np.maximum(self._total, LEAST_WEIGHT)[:, None]
        # By place, a forecast's influence is slope * chance + offset.
        slope = np.where(self._stated < self._observed, -1, 1) / total
        offset = -fill(self.value.T, 0) / total + 0 * slope
        slopes, offsets = np.repeat(slope, 2), np.stack([offset, offset - slope], axis=-1).ravel()
        values = np.zeros(len(forecasts.chance))
        for chance, place in zip(forecasts.chance.T, forecasts.places, strict=True):
            index = place.astype(np.intp, copy=False)
            values += slopes.take(index) * chance
            values += offsets.take(index)
        return RowInfluence(
            (values if forecasts.is_stated is None else values * forecasts.is_stated)[None], self.sample
        )

    @cached_property
    def step(self) -> Floats:
        return divide(self.sample.total, self._total * self.units)

    @cached_property
    def plausible(self) -> Range:
        """Less what chance may have added: the mean size of each bin's noise, unless its gap stands well above that."""
        stated, observed = (fill(divide(own, self._weight), 0) for own in (self._stated, self._observed))
        gap, share = np.abs(stated - observed), fill(divide(self._weight, self._total[:, None]), 0)
        # As many independent forecasts as would give the variance that the influences show.
        spread = (share * (observed * (1 - observed) + (gap - self.value.T) ** 2)).sum(axis=1)
        forecasts = np.fmin(divide(spread, self.variance[0]), divide(1.0, self.surprise[0]))
        noise = np.sqrt(
            divide(np.maximum(stated * (1 - stated), observed * (1 - observed)), share * forecasts[:, None])
        )
        excess = math.sqrt(2 / math.pi) * noise * np.exp(-(np.minimum(divide(gap, noise), 50) ** 2) / 8)
        return self.value - (share * fill(excess, 0)).sum(axis=1), self.value

    def interval(self, z: float) -> Range:
        critical, (low, high) = student(z, self.degrees_of_freedom), self.plausible
        half_width, drift = critical * np.sqrt(self.variance), critical**2 * self.surprise / 2
        return low - np.hypot(half_width, critical * self.surprise), high + drift + np.hypot(half_width, drift)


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

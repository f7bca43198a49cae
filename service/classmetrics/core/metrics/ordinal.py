"""Metrics of ordered classes, in which a near miss costs less than a far one."""

import numpy as np

from classmetrics.core.arrays import Floats, divide, fill
from classmetrics.core.inference.influence import RowInfluence
from classmetrics.core.inference.statistic import LEAST_WEIGHT, Estimator
from classmetrics.core.lazy import cached_property
from classmetrics.core.metrics.pooled import RowMean
from classmetrics.core.outcomes import Model


def _positions(model: Model) -> tuple[Floats, Floats, float]:
    """Where each cell's truth and prediction stand, and the scale's length. No answer is the furthest class."""
    outcomes = model.outcomes
    evidence, scale = outcomes.evidence, outcomes.evidence.scale
    assert scale is not None
    used = scale[outcomes.label[outcomes.exists]]
    low, high = (used.min(), used.max()) if len(used) else (0, 0)
    truth, prediction = (
        np.append(scale, np.nan)[np.asarray(own)] - low
        for own in (evidence.truth, evidence.predictions[model.position])
    )
    length = float(high - low) or 1
    return truth, fill(prediction, np.where(2 * truth > length, 0, length)), length


def mean_absolute_error(model: Model) -> RowMean:
    truth, prediction, length = _positions(model)
    errors = abs(truth - prediction)
    return RowMean(model.outcomes.sample, errors, max(length, errors.max(initial=0)))


class QuadraticKappa(Estimator):
    """1 less the mean squared distance over what chance would give (Cohen, 1968)."""

    range = (-1, 1)

    def __init__(self, model: Model) -> None:
        self.sample = sample = model.outcomes.sample
        truth, prediction, self._length = _positions(model)
        spread = sample.groups.spread

        def mean(values: Floats) -> Floats:
            return divide(sample.groups.sum(values * sample.mass.weight), sample.total)

        centre = spread(mean(truth))
        truth, prediction = truth - centre, prediction - centre  # so that no large squares cancel
        self._squares = (truth - prediction) ** 2
        self._by_chance = truth**2 + prediction**2 - 2 * truth * spread(mean(prediction))
        self._expected = mean(self._by_chance)
        is_constant = self._expected < 1e-20 * self._length**2
        super().__init__(np.where(is_constant, np.nan, 1 - divide(mean(self._squares), self._expected))[None])

    @cached_property
    def influence(self) -> RowInfluence:
        spread, scale = self.sample.groups.spread, np.maximum(self._expected * self.sample.total, LEAST_WEIGHT)
        values = (spread(1 - self.value) * self._by_chance - self._squares) / spread(scale)
        return RowInfluence(fill(values, 0), self.sample)

    @property
    def step(self) -> Floats:
        """A miss from one end of the scale to the other."""
        return np.asarray(np.minimum(divide(self._length**2, self.units * self._expected), 2))

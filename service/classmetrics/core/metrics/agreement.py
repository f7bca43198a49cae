"""Matthews correlation and Cohen's kappa.

The textbook forms subtract squares of the total, which cancel when one class dominates. These are the same sums
written class by class, with no such subtraction.
"""

from functools import cached_property

import numpy as np

from classmetrics.core.arrays import Floats, divide, fill
from classmetrics.core.inference.influence import RowInfluence, StateInfluence
from classmetrics.core.inference.statistic import Estimator
from classmetrics.core.outcomes import Model, once_a_model

_LEAST_SHARE = 1e-100


@once_a_model
def _shares(model: Model) -> tuple[Floats, Floats]:
    """Each class's four counts as shares of its group; and the sums over classes that both metrics are made of."""
    outcomes = model.outcomes
    tn, fn, fp, tp = shares = fill(divide(model.counts, outcomes.total[outcomes.slots.index]), 0)
    true, predicted, not_true, not_predicted = tp + fn, tp + fp, tn + fp, tn + fn
    terms = [tp * tn - fp * fn, true * not_true, predicted * not_predicted, true * not_predicted]
    return shares, outcomes.slots.sum(np.array(terms))[:, None]


class Agreement(Estimator):
    """The covariance of truth and prediction, over a scale."""

    range = (-1, 1)

    def __init__(self, model: Model, value: Floats, scale: Floats, powers: tuple[float, float, float]) -> None:
        """The scale multiplies these powers of the truth's variance, the prediction's, and the misses by chance."""
        self._model, self.sample, self._scale, self._powers = model, model.outcomes.sample, scale, powers
        super().__init__(value)

    @cached_property
    def influence(self) -> RowInfluence:
        outcomes = self._model.outcomes
        (tn, fn, fp, tp), sums = _shares(self._model)
        true, predicted, not_true, not_predicted = tp + fn, tp + fp, tn + fp, tn + fn
        gradients = [  # of each sum, by tn, fn, fp and tp
            [tp, -fp, -fn, tn],
            [true, not_true, true, not_true],
            [predicted, predicted, not_predicted, not_predicted],
            [true, true + not_predicted, 0 * true, not_predicted],
        ]
        factors = [1 / np.maximum(self._scale, _LEAST_SHARE)]
        factors += [
            -self.value * power / np.maximum(own, _LEAST_SHARE)
            for power, own in zip(self._powers, sums[1:], strict=True)
        ]
        by_slot = fill(divide(np.array(factors), outcomes.total), 0)[..., outcomes.slots.index]
        gradient = (by_slot * gradients).sum(axis=0)
        return StateInfluence(gradient[None, self._model.kind], outcomes).of_sum(np.ones(1))

    @property
    def step(self) -> Floats:
        return np.asarray(np.minimum(divide(1.0, self.units * self._scale), 2))


def mcc(model: Model) -> Agreement:
    covariance, true_variance, predicted_variance, _ = _shares(model)[1]
    # Dividing twice keeps a perfect model at exactly 1, and the product of two tiny variances from underflow.
    correlation = divide(covariance, true_variance) * np.sqrt(divide(true_variance, predicted_variance))
    scale = np.sqrt(true_variance * predicted_variance)
    return Agreement(model, np.minimum(np.maximum(correlation, -1), 1), scale, (0.5, 0.5, 0))


def kappa(model: Model) -> Agreement:
    covariance, _, _, chance_misses = _shares(model)[1]
    return Agreement(model, divide(covariance, chance_misses), chance_misses, (0, 0, 1))

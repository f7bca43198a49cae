"""Matthews correlation and Cohen's kappa.

The textbook forms subtract squares of the total, which cancel when one class dominates. These are the same sums
written class by class, with no such subtraction.
"""

import numpy as np

from classmetrics.core.arrays import Floats, divide, fill
from classmetrics.core.inference.influence import RowInfluence, StateInfluence
from classmetrics.core.inference.statistic import Estimator
from classmetrics.core.lazy import cached_property
from classmetrics.core.outcomes import Model

_LEAST_SHARE = 1e-100
# Sums of a class's tn, fn, fp and tp.
_TN, _FN, _FP, _TP = np.eye(4)
_TRUE, _PREDICTED, _NOT_TRUE, _NOT_PREDICTED = _TP + _FN, _TP + _FP, _TN + _FP, _TN + _FN
# Both metrics are made of these products, summed over the classes. The first, less the last, is the covariance. Then
# come the truth's variance, the prediction's, and the misses by chance.
_LEFT = np.array([_TP, _TRUE, _PREDICTED, _TRUE, _FP])
_RIGHT = np.array([_TN, _NOT_TRUE, _NOT_PREDICTED, _NOT_PREDICTED, _FN])
_POWERS = np.array([[0.5, 0.5, 0], [0, 0, 1]])  # of those three, in the scale of each metric


class Agreement(Estimator):
    """MCC and kappa. Each is the covariance of truth and prediction, over a scale."""

    range = (-1, 1)

    def __init__(self, model: Model) -> None:
        outcomes = model.outcomes
        self._model, self.sample = model, outcomes.sample
        shares = model.counts / outcomes.slots.spread(outcomes.total)
        self._left, self._right = _LEFT.dot(shares), _RIGHT.dot(shares)
        terms = self._left * self._right
        terms[0] -= terms[4]
        self._sums = sums = outcomes.slots.sum(terms)
        self.value = sums[0] / sums[1::2]
        # Dividing twice keeps a perfect model at exactly 1, and the product of two tiny variances from underflow.
        correlation = self.value[0] * np.sqrt(divide(sums[1], sums[2]))
        self.value[0] = np.minimum(np.maximum(correlation, -1.0), 1.0)

    @cached_property
    def _scale(self) -> Floats:
        return np.array([np.sqrt(self._sums[1] * self._sums[2]), self._sums[3]])

    @cached_property
    def influence(self) -> RowInfluence:
        outcomes = self._model.outcomes
        gradients = _LEFT[..., None] * self._right[:, None] + _RIGHT[..., None] * self._left[:, None]
        gradients[0] -= gradients[4]  # [sums, 4, slots]
        of_covariance = 1 / np.maximum(self._scale, _LEAST_SHARE)[:, None]
        of_scale = -self.value[:, None] * _POWERS[..., None] / np.maximum(self._sums[1:4], _LEAST_SHARE)
        factors = fill(divide(np.concatenate([of_covariance, of_scale], axis=1), outcomes.total), 0)
        gradient = np.einsum("mps,pks->mks", factors[..., outcomes.slots.index], gradients[:4])
        return StateInfluence(gradient[:, self._model.kind], outcomes).of_sum(np.ones(1))

    @property
    def step(self) -> Floats:
        return np.asarray(np.minimum(divide(1.0, self.units * self._scale), 2))

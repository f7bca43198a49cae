"""Matthews correlation and Cohen's kappa.

The textbook forms subtract squares of the total, which cancel when one class dominates. These are the same sums
written class by class, with no such subtraction.
"""

import numpy as np

from classmetrics.core.arrays import Floats, divide, fill
from classmetrics.core.inference.statistic import Statistic
from classmetrics.core.outcomes import Model, once_a_model


@once_a_model
def _sums(model: Model) -> Floats:
    outcomes = model.outcomes
    tn, fn, fp, tp = fill(divide(model.counts, outcomes.total[outcomes.slots.index]), 0)
    true, predicted, not_true, not_predicted = tp + fn, tp + fp, tn + fp, tn + fn
    terms = [tp * tn - fp * fn, true * not_true, predicted * not_predicted, true * not_predicted]
    return outcomes.slots.sum(np.array(terms))[:, None]


def mcc(model: Model) -> Statistic:
    covariance, true_variance, predicted_variance, _ = _sums(model)
    # Dividing twice keeps a perfect model at exactly 1, and the product of two tiny variances from underflow.
    correlation = divide(covariance, true_variance) * np.sqrt(divide(true_variance, predicted_variance))
    return Statistic(np.minimum(np.maximum(correlation, -1), 1))


def kappa(model: Model) -> Statistic:
    covariance, _, _, chance_misses = _sums(model)
    return Statistic(divide(covariance, chance_misses))

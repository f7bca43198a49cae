"""Means of what each row's scores cost or earn. The arrays are as large as the scores, so much is done in place."""

import math
from typing import Self

import numpy as np

from classmetrics.core.arrays import Floats, Range, divide
from classmetrics.core.evidence import Scores
from classmetrics.core.inference.distributions import student
from classmetrics.core.inference.statistic import LEAST_WEIGHT, Estimator, Statistic
from classmetrics.core.lazy import cached_property
from classmetrics.core.logits import surprise
from classmetrics.core.metrics.pooled import RowMean
from classmetrics.core.outcomes import Model

_EPSILON = np.finfo(np.float64).eps  # where scikit-learn clips


def log_loss(model: Model) -> Statistic:
    scores = model.scores
    assert scores
    return LogLoss(scores) if scores.are_probabilities else undefined(scores)


def brier(model: Model) -> Statistic:
    scores = model.scores
    assert scores
    if not scores.are_probabilities:
        return undefined(scores)
    errors = _squared_errors(scores)
    most = 2 if scores.are_distributions and len(scores.classes) > 2 else 1
    return RowMean(scores.sample, _by_row(errors), most, errors.shape[1])


def top_k_accuracy(model: Model) -> Statistic:
    """Classes that tie with the true one share the places that are left."""
    scores, k = model.scores, model.outcomes.conventions.top_k
    assert scores
    assert k
    true_score = scores.values[scores.is_true][:, None]
    above, tied = (scores.values > true_score).sum(axis=1), (scores.values == true_score).sum(axis=1)
    return RowMean(scores.sample, ((k - above) / tied).clip(0, 1))


class LogLoss(RowMean):
    """It has no ceiling, and one confident mistake can outweigh a hundred rows. A sample may well lack such a row."""

    def __init__(self, scores: Scores) -> None:
        losses = _log_losses(scores)
        super().__init__(scores.sample, _by_row(losses), math.inf, losses.shape[1])
        self._scores = scores

    @cached_property
    def step(self) -> Floats:
        """From a loss as large as the larger ones that the model risks: their mean, weighted by their squares."""
        risked = _risked_losses(self._scores)
        squares = risked * risked if self.sample.mass.is_ones else risked * risked * self.sample.mass.weight
        loss = divide(self.sample.groups.sum(squares * risked), self.sample.groups.sum(squares))
        return divide(loss[None] / self._labels, self.units)

    def interval(self, z: float) -> Range:
        """Downward on the log scale. Upward, each further loss would also add to the variance."""
        value, step, critical = self.value, self.surprise, student(z, self.degrees_of_freedom)
        half_width, drift = critical * np.sqrt(self.variance), critical**2 * step / 2
        low = value * np.exp(
            -np.hypot(half_width, critical * value * self.cohesion / self.units) / np.maximum(value, LEAST_WEIGHT)
        )
        return low, value + drift + np.hypot(half_width, drift)

    def paired_pseudo_variance(self, other: Self, z: float | Floats) -> Floats:
        return Estimator.paired_pseudo_variance(self, other, z)


def undefined(scores: Scores) -> Statistic:
    return Statistic(np.full((1, scores.groups.count), np.nan))


def _by_row(by_forecast: Floats) -> Floats:
    return by_forecast[:, 0] if by_forecast.shape[1] == 1 else np.asarray(by_forecast.mean(axis=1))


def _risked_losses(scores: Scores) -> Floats:
    """What each row would have cost, had its least likely outcome come true."""
    values = scores.values
    if scores.are_logits:
        return surprise((values if scores.are_distributions else -np.abs(values)).min(axis=1))
    least = (values if scores.are_distributions else np.minimum(values, 1 - values)).min(axis=1)
    return np.asarray(-np.log(np.maximum(least, _EPSILON)))


def _log_losses(scores: Scores) -> Floats:
    if scores.are_distributions:
        given_to_truth = scores.values[scores.is_true][:, None]
    elif scores.are_logits:
        given_to_truth = np.where(scores.is_true, scores.values, -scores.values)
    else:
        given_to_truth = scores.values - ~scores.is_true
        np.abs(given_to_truth, out=given_to_truth)
    if scores.are_logits:  # no probability has rounded to 0, so none needs clipping
        return surprise(given_to_truth)
    logs = np.log(given_to_truth.clip(_EPSILON, 1 - _EPSILON, out=given_to_truth), out=given_to_truth)
    return np.asarray(np.negative(logs, out=logs))


def _squared_errors(scores: Scores) -> Floats:
    errors: Floats = scores.probabilities - scores.is_true
    np.square(errors, out=errors)
    if not scores.are_distributions:
        return errors
    halved = 2 if len(scores.classes) == 2 else 1  # so that two columns give what one would
    return np.asarray(errors.sum(axis=1, keepdims=True) / halved)

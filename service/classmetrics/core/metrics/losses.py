"""Means of what each row's scores cost or earn. The arrays are as large as the scores, so much is done in place."""

from collections.abc import Callable

import numpy as np

from classmetrics.core.arrays import Floats, divide
from classmetrics.core.evidence import Scores
from classmetrics.core.inference.statistic import Statistic
from classmetrics.core.logits import surprise
from classmetrics.core.outcomes import Model

_EPSILON = np.finfo(np.float64).eps  # where scikit-learn clips


def log_loss(model: Model) -> Statistic:
    return _mean(model, _log_losses)


def brier(model: Model) -> Statistic:
    return _mean(model, _squared_errors)


def top_k_accuracy(model: Model) -> Statistic:
    """Classes that tie with the true one share the places that are left."""
    scores, k = model.scores, model.outcomes.conventions.top_k
    assert scores
    assert k
    true_score = scores.values[scores.is_true][:, None]
    above, tied = (scores.values > true_score).sum(axis=1), (scores.values == true_score).sum(axis=1)
    return _row_mean(scores, ((k - above) / tied).clip(0, 1))


def _mean(model: Model, losses: Callable[[Scores], Floats]) -> Statistic:
    scores = model.scores
    assert scores
    if not scores.are_probabilities:
        return Statistic(np.full((1, scores.groups.count), np.nan))
    by_forecast = losses(scores)
    return _row_mean(scores, by_forecast[:, 0] if by_forecast.shape[1] == 1 else by_forecast.mean(axis=1))


def _row_mean(scores: Scores, values: Floats) -> Statistic:
    total = scores.groups.sum(values if scores.mass.is_ones else values * scores.mass.weight)
    return Statistic(divide(total, scores.groups.sum(scores.mass.weight))[None])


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

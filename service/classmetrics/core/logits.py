"""Logits, held as each class's log-odds. Those rank as its probabilities do, but never round to 0 or 1."""

import numpy as np

from classmetrics.core.arrays import Floats


def log_odds(logits: Floats) -> Floats:
    """[rows, classes]: ln(p / (1 - p)) for the softmax p, which is a logit minus the log-sum-exp of the others."""
    logits = logits.clip(-1e300, 1e300)
    shifted = logits - logits.max(axis=1, keepdims=True)
    is_top = shifted == 0
    chances = np.exp(shifted)
    # For the top class, taking its own term from the sum would cancel all the digits.
    others = shifted.copy()
    others[np.arange(len(others)), is_top.argmax(axis=1)] = -np.inf
    of_top = -np.logaddexp.reduce(others, axis=1, keepdims=True)
    return np.where(is_top, of_top, shifted - np.log(np.maximum(chances.sum(axis=1, keepdims=True) - chances, 1)))


def sigmoid(log_odds: Floats) -> Floats:
    probabilities: Floats = np.exp(-surprise(log_odds))
    return probabilities


def surprise(log_odds: Floats) -> Floats:
    """-ln(p), exact however small p is."""
    return np.asarray(np.logaddexp(0, -log_odds))

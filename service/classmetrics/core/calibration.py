"""Scores read as probabilities: log loss, Brier score and calibration error."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Ints, Segments, divide
from classmetrics.core.evidence import LabelSets, Scores
from classmetrics.core.logits import surprise

BINS = 10
_EPSILON = np.finfo(np.float64).eps  # where scikit-learn clips


@dataclass(frozen=True)
class Forecasts:
    """Stated chances, and whether each came true: [rows, forecasts a row]."""

    chance: Floats
    happened: Bools
    weight: Floats | None  # None if every row weighs 1
    groups: Segments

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


def calibration(scores: Scores, classes: int) -> dict[str, Floats]:
    names = ("log_loss", "brier", "ece") if scores.classes else ("ece",)
    if not scores.are_probabilities:
        return {name: np.full(scores.groups.count, np.nan) for name in names}
    forecasts = _forecasts(scores, classes)
    weight, stated, observed = forecasts.bins()
    values = {"ece": divide(np.abs(stated - observed).sum(axis=1), weight.sum(axis=1))}
    if scores.classes:
        total = scores.groups.sum(scores.mass.weight)
        for name, loss in _losses(scores, forecasts, classes).items():
            by_column = scores.groups.sum(loss.T if scores.mass.is_ones else loss.T * scores.mass.weight)
            values[name] = divide(by_column.mean(axis=0), total)
    return {name: values[name] for name in names}


def reliability(scores: Scores, classes: int) -> list[dict[str, Any] | None]:
    """Each group's occupied bins."""
    if not scores.are_probabilities:
        return [None] * scores.groups.count
    return [
        {
            "confidence": (stated[weight > 0] / weight[weight > 0]).tolist(),
            "observed": (observed[weight > 0] / weight[weight > 0]).tolist(),
            "count": scores.mass.as_counts(weight[weight > 0]).tolist(),
        }
        for weight, stated, observed in _forecasts(scores, classes).bins().transpose(1, 0, 2)
    ]


def column_of(scores: Scores, labels: Ints, classes: int) -> Ints:
    """Which score column belongs to each label; -1 if none does."""
    columns = np.full(classes + 1, -1)
    columns[scores.classes] = np.arange(len(scores.classes))
    return columns[labels]


def positives(scores: Scores, classes: int) -> Bools:
    """[rows, columns]: whether each score column's class is true of each row."""
    if isinstance(scores.truth, np.ndarray):
        matches: Bools = scores.truth[:, None] == np.array(scores.classes)
        return matches
    matches = np.zeros((len(scores.values), len(scores.classes) + 1), bool)
    matches[scores.truth.row, column_of(scores, scores.truth.label, classes)] = True
    return matches[:, :-1]


def _is_distribution(scores: Scores) -> bool:
    return len(scores.classes) > 1 and not isinstance(scores.truth, LabelSets)


def _forecasts(scores: Scores, classes: int) -> Forecasts:
    weight = None if scores.mass.is_ones else scores.mass.weight
    if scores.classes and not _is_distribution(scores):
        return Forecasts(scores.probabilities, positives(scores, classes), weight, scores.groups)
    assert isinstance(scores.prediction, np.ndarray)
    chance, stated = scores.probabilities, scores.prediction < classes
    if scores.classes:
        column = column_of(scores, scores.prediction, classes)
        chance, stated = np.take_along_axis(chance, column[:, None], axis=1), column >= 0
    correct = scores.prediction == scores.truth
    # A row with no answer states no chance.
    weight = None if weight is None else weight[stated]
    return Forecasts(chance[stated], correct[stated, None], weight, scores.groups.take(stated))


def _losses(scores: Scores, forecasts: Forecasts, classes: int) -> dict[str, Floats]:
    """Each [rows, forecasts a row]. The arrays are as large as the scores, so the work is done in place."""
    if _is_distribution(scores):
        is_true = positives(scores, classes)
        given_to_truth, errors = scores.values[is_true][:, None], scores.probabilities - is_true
        halved = 2 if len(scores.classes) == 2 else 1  # so that two columns give what one would
        brier = np.square(errors, out=errors).sum(axis=1, keepdims=True) / halved
    elif scores.are_logits:
        given_to_truth = np.where(forecasts.happened, scores.values, -scores.values)
        brier = np.square(forecasts.chance - forecasts.happened)
    else:
        given_to_truth, errors = forecasts.chance - ~forecasts.happened, forecasts.chance - forecasts.happened
        np.abs(given_to_truth, out=given_to_truth)
        brier = np.square(errors, out=errors)
    if scores.are_logits:  # no probability has rounded to 0, so none needs clipping
        return {"log_loss": surprise(given_to_truth), "brier": brier}
    logs = np.log(given_to_truth.clip(_EPSILON, 1 - _EPSILON, out=given_to_truth), out=given_to_truth)
    return {"log_loss": np.negative(logs, out=logs), "brier": brier}

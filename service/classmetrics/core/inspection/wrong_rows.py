"""Puts the rows that a model gets wrong in the order in which they are worth a look."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Ints, fill
from classmetrics.core.evidence import Conventions, Evidence, LabelSets, Scores
from classmetrics.core.mass import first_of_each, pack, turns
from classmetrics.core.metrics.span_errors import RIGHT, SPAN_ERRORS, judge_spans
from classmetrics.core.outcomes import Outcomes


class WrongRows(NamedTuple):
    rows: Ints
    confidence: Floats | None


def right_rows(evidence: Evidence) -> list[Bools]:
    """For each model."""
    if evidence.multilabel:
        return [model.correct for model in Outcomes(evidence, Conventions()).models]
    return [np.asarray(evidence.truth == prediction) for prediction in evidence.predictions]


def wrong_rows(evidence: Evidence, most: int) -> WrongRows:
    """The evidence's cells must be in the order of their first rows."""
    ours, *others = right_rows(evidence)
    wrong = (~ours).nonzero()[0]
    scores = evidence.scores[0] if evidence.scores else None
    parts = [wrong[others[0][wrong]], wrong[~others[0][wrong]]] if others else [wrong]  # what it broke comes first
    ordered = [_surest(scores, rows, most) if scores else _spread(evidence, rows, most) for rows in parts]
    rows = np.concatenate(ordered)[:most]
    return WrongRows(rows, _confidence(_at(scores, rows)) if scores else None)


def errors_of_spans(evidence: Evidence) -> Iterator[dict[tuple[int, ...], str]]:
    """For the truth, and then for each model: each wrong span's kind of mistake, by its row, start, end and class."""
    judged = list(map(judge_spans, Outcomes(evidence, Conventions()).models))
    for spans, is_true in ((judged[0], True), *((spans, False) for spans in judged)):
        wrong = (spans.error != RIGHT) & (spans.is_true == is_true)
        keys = np.column_stack([spans.cell, spans.place, spans.label])[wrong].tolist()
        yield dict(zip(map(tuple, keys), map(SPAN_ERRORS.__getitem__, spans.error[wrong].tolist()), strict=True))


def _spread(evidence: Evidence, rows: Ints, most: int) -> Ints:
    """One row of each confusion, the commonest first; then a second of each, and so on."""
    columns: list[Any] = [evidence.truth, evidence.predictions[0]]
    if evidence.multilabel:
        columns = [np.unique(sets.hashes(len(evidence.mass.rows)), return_inverse=True)[1] for sets in columns]
    confusion, count = pack([column[rows] for column in columns])
    size = np.bincount(confusion, evidence.mass.weight[rows], count)
    is_common = size >= np.partition(size, -most)[-most] if count > most else size > 0
    rows, confusion = rows[is_common[confusion]], confusion[is_common[confusion]]
    first = first_of_each(confusion, count, most)
    confusion = confusion[first]
    return np.asarray(rows[first[np.lexsort((-size[confusion], turns(confusion, count)))[:most]]])


def _surest(scores: Scores, rows: Ints, most: int) -> Ints:
    """They are often wrong labels."""
    doubt = fill(-_margin(_at(scores, rows)), np.inf)
    if len(rows) > most:
        is_near = doubt <= np.partition(doubt, most)[most]
        rows, doubt = rows[is_near], doubt[is_near]
    return np.asarray(rows[doubt.argsort(kind="stable")[:most]])


def _at(scores: Scores, rows: Ints) -> Scores:
    """For what each row tells by itself."""
    truth, prediction = scores.truth.take(rows), scores.prediction.take(rows)
    return replace(scores, truth=truth, prediction=prediction, values=scores.values[rows])


def _margin(scores: Scores) -> Floats:
    """By how much the prediction leads the truth. NaN for no answer."""
    if scores.are_distributions:
        lead = scores.confidence - scores.probabilities[scores.is_true]
        return np.asarray(lead)
    if scores.are_probabilities or not scores.classes or isinstance(scores.truth, LabelSets):
        return _confidence(scores)
    # A raw score has no natural zero, so a row is as far out as its rank among the rows that are wrong in its way.
    is_missed, values = scores.is_true[:, 0], scores.values[:, 0]
    margin = np.zeros(len(values))
    for side, sign in ((is_missed, -1), (~is_missed, 1)):
        margin[side] = np.linspace(1, 0, side.sum(), endpoint=False)[(-sign * values[side]).argsort().argsort()]
    return margin


def _confidence(scores: Scores) -> Floats:
    if not isinstance(scores.prediction, LabelSets):
        return scores.confidence
    is_predicted = replace(scores, truth=scores.prediction).is_true
    against = 1 - scores.probabilities if scores.are_probabilities else -scores.values
    of_calls = np.where(is_predicted, scores.probabilities, against)
    surest = np.where(is_predicted != scores.is_true, of_calls, -np.inf).max(axis=1)
    return np.where(surest > -np.inf, surest, np.nan)

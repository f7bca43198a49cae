"""Deals with what is missing, and leaves the cells to score."""

from typing import Any

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Ints
from classmetrics.core.evidence import Evidence, Scores
from classmetrics.core.logits import log_odds
from classmetrics.errors import ClassmetricsError, invalid, quote
from classmetrics.inputs.collect import Collector
from classmetrics.inputs.labels import Classes
from classmetrics.inputs.plan import check_cells
from classmetrics.inputs.predictions import Binding, are_probabilities, needs_score_type, rows_without_scores
from classmetrics.inputs.resolve import Resolved
from classmetrics.inputs.rows import Rows
from classmetrics.inputs.table import LABEL_COLUMNS

_WAYS_OUT = {
    "y_true": "Set missing_truth=drop to leave such rows out.",
    "y_pred": "Set missing_prediction=wrong to count them as misses, or drop to score only the rows with an answer.",
    "y_baseline": "Set missing_prediction=wrong to count them as misses. Dropping them would change the main report.",
}


def to_evidence(resolved: Resolved, collector: Collector) -> Evidence:
    plan, rows, classes, groups = collector.plan, resolved.rows, resolved.classes, resolved.groups.of_rows
    kept, dropped = _drop_missing(resolved, collector)

    def keep(column: Any) -> Any:
        return column if kept is None else column[kept]

    models = [key for key in LABEL_COLUMNS[1:] if key in resolved.columns]
    truth, predictions = keep(resolved.columns["y_true"]), [keep(resolved.columns[key]) for key in models]
    if plan.multilabel:
        answered = [~keep(resolved.missing[key]) for key in models]
    else:
        predictions = [np.minimum(column, classes.no_answer) for column in predictions]
        answered = [column < classes.no_answer for column in predictions]
    mass, groups = (rows.mass, groups) if kept is None else (rows.mass.take(kept), groups.take(kept))
    if mass.weighted and float(mass.weight.sum()) * mass.unit == np.inf:
        raise invalid("The weights sum to more than a float can hold. Scale them down: only their ratios matter.")

    scores = None
    if rows.scores is not None:
        values = _complete_scores(resolved, collector, kept)
        binding, are_logits = resolved.binding, plan.options.score_type == "logits"
        probabilities = are_logits or are_probabilities(values, plan)
        if len(binding.classes) > 1 and not plan.multilabel:
            _refuse_unscored_truth(truth, binding, classes)
            if not (probabilities or plan.options.score_type):
                raise needs_score_type(values)
            values = log_odds(values) if are_logits else values
        scores = Scores(
            groups, mass, truth, predictions[0], values, binding.classes, binding.other_class, probabilities, are_logits
        )
    listed = len(classes.ids["labels"]) if plan.options.labels else None
    evidence = Evidence(
        classes.labels, listed, groups, mass, truth, predictions, answered, dropped, scores, resolved.groups.asked_for
    )
    evidence = evidence.merged()
    if not plan.multilabel:
        check_cells(len(evidence.mass.rows), plan.limits)
    return evidence


def _drop_missing(resolved: Resolved, collector: Collector) -> tuple[Bools | None, Floats]:
    """The rows to keep, or None for all; and each group's dropped rows, by reason."""
    options, rows, groups = collector.plan.options, resolved.rows, resolved.groups.of_rows
    dropped = np.zeros((2, groups.count))
    kept: Bools | None = None
    for reason, key in enumerate(LABEL_COLUMNS):
        policy = options.missing_truth if key == "y_true" else options.missing_prediction
        if key not in resolved.missing or policy == "wrong":
            continue
        gaps = resolved.missing[key] if kept is None else resolved.missing[key] & kept
        if gaps.any():
            if policy == "error" or key == "y_baseline":
                raise _missing(collector.called(key), gaps, rows, collector, _WAYS_OUT[key])
            dropped[reason] = groups.sum(rows.mass.rows * gaps)
            kept = ~gaps if kept is None else kept & ~gaps
    if kept is not None and not kept.any():
        detail = f"All {dropped.sum():,.0f} rows were dropped for a missing value, so none is left to score."
        raise ClassmetricsError("no_rows", detail)
    return kept, dropped


def _missing(column: str, gaps: Bools, rows: Rows, collector: Collector, way_out: str) -> ClassmetricsError:
    count, first = int(rows.mass.rows[gaps].sum()), collector.place(int(rows.number[gaps].min()))
    return ClassmetricsError(
        "missing_values",
        f"In {column}, {count:,} {'value is' if count == 1 else 'values are'} missing, first in {first}. {way_out}",
    )


def _complete_scores(resolved: Resolved, collector: Collector, kept: Bools | None) -> Floats:
    scores = resolved.rows.scores
    assert scores is not None
    if collector.score_keys == ["y_confidence"]:  # a row with no answer has no confidence either
        prediction = resolved.columns["y_pred"]
        assert isinstance(prediction, np.ndarray)
        scores = np.where(prediction[:, None] < resolved.classes.no_answer, scores, 0)
    gaps = rows_without_scores(scores) if kept is None else rows_without_scores(scores) & kept
    if gaps.any():
        column = int(np.isnan(scores[gaps.argmax()]).argmax())
        key = collector.score_keys[column if len(collector.score_keys) > 1 else 0]
        way_out = "Every row that is scored needs its scores."
        if "y_pred" not in collector.plan.names:
            way_out = "Set missing_prediction=drop to leave such rows out."
        raise _missing(collector.called(key), gaps, resolved.rows, collector, way_out)
    return scores if kept is None else scores[kept]


def _refuse_unscored_truth(truth: Ints, binding: Binding, classes: Classes) -> None:
    unscored = np.setdiff1d(np.bincount(truth).nonzero()[0], binding.classes)
    if len(unscored):
        raise invalid(
            f"The true class {quote(classes.labels[unscored[0]])} has no score. Add it to score_labels, or as a "
            "column with y_score_prefix; if the model cannot predict it, give it scores of 0."
        )

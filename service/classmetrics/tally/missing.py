"""Applies missing_truth and missing_prediction, and builds the evidence from the rows that are left."""

from typing import Any

import numpy as np

from classmetrics.core.arrays import Bools, Floats
from classmetrics.core.evidence import Evidence
from classmetrics.core.sample import Membership, Sample
from classmetrics.errors import ClassmetricsError, Fix, invalid
from classmetrics.request.fixes import leaving_out
from classmetrics.schemas.options import WITHOUT_TRUTH
from classmetrics.schemas.roles import (
    CLUSTER,
    LABEL_ROLES,
    Y_BASELINE,
    Y_CONFIDENCE,
    Y_PRED,
    Y_SCORE,
    Y_TRUE,
    Key,
    Role,
)
from classmetrics.tally.ordinal import scale_of
from classmetrics.tally.resolve import Resolved
from classmetrics.tally.scales import are_probabilities, rows_without_scores, to_scores
from classmetrics.values.namings import renaming

_AS_MISSES = Fix("To count them as misses", {"missing_prediction": "wrong"})
_ONLY_ANSWERED = Fix("To score only the rows with an answer", {"missing_prediction": "drop"})
_WAYS_OUT: dict[Role, tuple[str, *tuple[Fix, ...]]] = {
    Y_TRUE: ("", *WITHOUT_TRUTH),
    Y_PRED: ("", _AS_MISSES, _ONLY_ANSWERED),
    Y_BASELINE: ("Dropping them would change the main report.", _AS_MISSES),
}


def to_evidence(resolved: Resolved) -> Evidence:
    """The evidence, with one cell for each row that is kept. Equal cells are not merged yet."""
    plan, classes, mass, groups = resolved.plan, resolved.classes, resolved.rows.mass, resolved.groups
    kept, dropped = drop_missing(resolved)

    columns: list[Any] = [resolved.columns[role] for role in LABEL_ROLES if role in resolved.columns]
    truth, *predictions = columns if kept is None else [column[kept] for column in columns]
    rows = slice(None) if kept is None else kept
    answered = []
    for model, role in enumerate(LABEL_ROLES[1 : len(columns)]):
        if plan.task.has_sets:
            answered.append(~resolved.missing.get(role, np.zeros(len(resolved.rows), bool))[rows])
        else:
            answered.append(predictions[model] < classes.no_answer)
            predictions[model] = np.minimum(predictions[model], classes.no_answer)
    mass, groups = (mass, groups) if kept is None else (mass.take(kept), groups.take(kept))
    if mass.weighted and float(mass.weight.sum()) * mass.unit == np.inf:
        raise invalid("The weights sum to more than a float can hold. Scale them down: only their ratios matter.")
    membership = None
    if CLUSTER in resolved.tags:
        cluster = resolved.tags[CLUSTER].codes[rows]
        membership = Membership(cluster, np.arange(len(cluster)), None if mass.is_ones else mass.weight)
    scores = []
    if resolved.rows.scores:
        sample = Sample(groups, mass, membership)
        for role, prediction in zip(resolved.rows.scores, predictions, strict=False):
            values = complete_scores(role, resolved, kept, by_truth=True)
            scores.append(to_scores(values, sample, truth, prediction, resolved.binding, classes, plan))
    listed = len(classes.ids["labels"]) if plan.options.labels else None
    return Evidence(
        classes.labels,
        listed,
        groups,
        resolved.group_ids,
        mass,
        truth,
        predictions,
        answered,
        dropped,
        scores,
        membership,
        scale_of(classes) if plan.options.ordinal else None,
    )


def rows_with_predictions(resolved: Resolved) -> Bools:
    """The rows that have a prediction or count as a miss, whether or not they have truth."""
    options, gaps = resolved.plan.options, resolved.gaps(Y_PRED)
    if options.missing_prediction == "error" and options.uses_all_rows and gaps.any():
        raise _missing_error(Y_PRED, gaps, resolved, *_WAYS_OUT[Y_PRED])
    return np.ones(len(gaps), bool) if options.missing_prediction == "wrong" else ~gaps


def drop_missing(resolved: Resolved) -> tuple[Bools | None, Floats]:
    """The rows to keep, or None for all; and each group's dropped rows, by reason."""
    options, groups = resolved.plan.options, resolved.groups
    dropped = np.zeros((2, groups.count))
    kept: Bools | None = None
    for reason, role in enumerate(LABEL_ROLES):
        policy = options.missing_truth if role is Y_TRUE else options.missing_prediction
        if role not in resolved.missing or policy == "wrong" or not np.count_nonzero(resolved.missing[role]):
            continue
        gaps = resolved.gaps(role) if kept is None else resolved.gaps(role) & kept
        if gaps.any():
            if policy == "error" or role is Y_BASELINE:
                raise _missing_error(
                    role, gaps, resolved, _WAYS_OUT[role][0], *_blank_as_class_fixes(resolved), *_WAYS_OUT[role][1:]
                )
            dropped[reason] = groups.sum(resolved.rows.mass.rows * gaps)
            kept = ~gaps if kept is None else kept & ~gaps
    # Counts and monitoring are useful before any truth has arrived, so for them it is no error that all rows lack it.
    if kept is not None and not kept.any():
        is_monitoring = options.uses_all_rows or options.includes("counts") or "prometheus" in resolved.plan.formats
        if not (is_monitoring and dropped[0].any()):
            detail = f"All {dropped.sum():,.0f} rows were dropped for a missing value, so none is left to score."
            raise ClassmetricsError("no_rows", detail)
    return kept, dropped


def _blank_as_class_fixes(resolved: Resolved) -> list[Fix]:
    """Offers to make the blank a class, if the truth and the predictions each have blanks that the other lacks.

    In a detector's output, such blanks are the false detections and the misses.
    """
    options, labels = resolved.plan.options, resolved.classes.labels
    if resolved.plan.task.has_spans:  # annotation tools leave an empty list out
        return [renaming("If such a row has no span", {"": "O"}, resolved.plan.sent_options)]
    truth, prediction = resolved.missing[Y_TRUE], resolved.missing[Y_PRED]
    can_add_class = options.missing_truth == "error" and not (resolved.plan.task.has_sets or resolved.rows.scores)
    if not (can_add_class and labels and (truth & ~prediction).any() and (prediction & ~truth).any()):
        return []
    name = "(none)" if isinstance(labels[0], str) else min(0, *map(int, labels)) - 1
    return [renaming("If a blank means that nothing is there, which is a class", {"": name}, options)]


def _missing_error(key: Key, gaps: Bools, resolved: Resolved, remark: str, *fixes: Fix) -> ClassmetricsError:
    rows = resolved.rows
    count, first = int(rows.mass.rows[gaps].sum()), resolved.origin.place(int(rows.number[gaps].min()))
    if gaps.all() and resolved.plan.has_header:  # to count them as misses would hide the likely cause
        remark, fixes = "That is every row. Is it the right column, and were its values saved?", ()
    elif gaps.all():  # dropping these rows would leave none to score
        fixes = tuple(fix for fix in fixes if {"drop", "estimate"}.isdisjoint(fix.options.values()))
    if resolved.plan.task.has_spans:
        fixes = tuple(fix for fix in fixes if fix != WITHOUT_TRUTH[1])
    elif resolved.plan.task.has_sets and key in LABEL_ROLES and resolved.plan.options.label_format != "indicator":
        remark += " If they are rows with no labels, make them empty instead, as pandas' fillna('') does."
    return ClassmetricsError(
        "missing_values",
        f"In {resolved.plan.called(key)}, {count:,} {'value is' if count == 1 else 'values are'} missing, "
        f"first in {first}. {remark.strip()}".rstrip(),
        fixes=fixes,
    )


def complete_scores(role: Role, resolved: Resolved, kept: Bools | None, by_truth: bool = False) -> Floats:
    """The scores of the kept rows. Misses get stand-in scores, and any other missing score is refused.

    Only with `by_truth` does a stand-in depend on the row's true class. Without it, rows with and without truth are
    treated alike.
    """
    scores, names = resolved.rows.scores[role], resolved.plan.names
    if role is Y_CONFIDENCE:  # a row with no answer has no confidence either
        scores = np.where(np.asarray(resolved.columns[Y_PRED])[:, None] < resolved.classes.no_answer, scores, 0)
    elif resolved.plan.options.missing_prediction == "wrong" and not resolved.plan.task.has_sets:
        scores = _with_scores_for_misses(scores, role, resolved, by_truth)
    gaps = rows_without_scores(scores) if kept is None else rows_without_scores(scores) & kept
    if gaps.any():
        keys, column = resolved.plan.score_columns(role), int(np.isnan(scores[gaps.argmax()]).argmax())
        fixes = leaving_out("To do without them", role, resolved.plan)
        if role is Y_SCORE and Y_PRED not in names:
            fixes = [_ONLY_ANSWERED] if resolved.plan.task.has_sets or gaps.all() else [_AS_MISSES, _ONLY_ANSWERED]
        remark = "Every row that is scored needs its scores."
        raise _missing_error(keys[column if len(keys) > 1 else 0], gaps, resolved, remark, *fixes)
    return scores if kept is None else scores[kept]


def _with_scores_for_misses(scores: Floats, role: Role, resolved: Resolved, by_truth: bool) -> Floats:
    """Gives the worst scores to each row that has neither a prediction nor scores.

    Its true class gets the lowest score that the model gave anywhere. The other classes get the highest, or equal
    shares of the rest if the scores are probabilities for several classes. Without `by_truth`, every class gets the
    lowest.
    """
    lacks_scores = rows_without_scores(scores)
    is_miss = lacks_scores & resolved.missing.get(Y_PRED if role is Y_SCORE else Y_BASELINE, False)
    if not is_miss.any() or lacks_scores.all():
        return scores
    given, classes = scores[~lacks_scores], resolved.binding.classes
    low, high = given.min(), given.max()
    if len(classes) > 1 and are_probabilities(given, resolved.plan):
        high = (1 - low) / (len(classes) - 1)
    gets_lowest = np.asarray(resolved.columns[Y_TRUE])[:, None] == classes if by_truth else True
    return np.where(is_miss[:, None], np.where(gets_lowest, low, high), scores)

"""Tries each fix of a refusal on the first rows, and keeps those that do not mislead.

A fix need not lead straight to a report, since a file can have two faults. Then the next refusal must offer a way on.
"""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from classmetrics.core.checks.findings import Found
from classmetrics.core.evidence import Evidence
from classmetrics.doubts.checks import COLUMNS, LABELS, ROWS, SCORES
from classmetrics.errors import AS_SENT, ClassmetricsError, Fix
from classmetrics.request.value import FixTrial, Request


class Tried(Protocol):
    @property
    def findings(self) -> Sequence[Found]: ...  # about the input
    @property
    def evidence(self) -> Evidence: ...


Attempt = Callable[[Request], Tried]  # or it refuses

# The options by which a fix guesses what the input means, and the doubts that show such a guess to be wrong.
_LABEL_GUESSES = {"y_true_column", "y_pred_column", "label_map", "label_format", "label_separator", "id_column"}
_SCORE_GUESSES = {"y_score_column", "score_labels", "score_type", "pos_label", "threshold"}
# With no way on, these refusals show that a fix does not account for the rows.
_DEAD_ENDS = ("length_mismatch", "no_rows", "mixed_label_types", "labels_look_like_scores")


def with_tried_fixes(refusal: ClassmetricsError, request: Request, attempt: Attempt) -> ClassmetricsError:
    if not refusal.fixes or refusal.code == "limit_exceeded":  # past a limit, the refusal must be quick
        return refusal
    fixes = [fix for fix in refusal.fixes if _works(fix, refusal, request, attempt)]
    return refusal.with_fixes(sorted(fixes, key=_reads_training_rows))


def _reads_training_rows(fix: Fix) -> bool:
    """They would flatter the model."""
    return any("train" in str(part).lower() for name, part in fix.options.items() if name.endswith(("sheet", "path")))


def _works(fix: Fix, refusal: ClassmetricsError, request: Request, attempt: Attempt) -> bool:
    trial = FixTrial(fix)
    try:
        tried = attempt(request.trying(trial))
    except ClassmetricsError as later:
        if (later.code, later.cause) == (refusal.code, refusal.cause):
            return False
        if not (trial.has_seen_all or later.doubt):  # the rest of the rows may be what it lacks
            return True
        if later.code == "no_rows" and not trial.rows_seen:  # a header alone shows nothing against a fix
            return True
        if _real(later.fixes):
            onward = [further for further in _real(later.fixes) if not _undoes(further, fix)]
            return bool(onward) and not (_names_labels(fix) and _ends_apart(fix, onward[0], request, attempt))
        if fix == AS_SENT or fix.route:  # each stands for the whole reading, and that has failed
            return False
        is_guess_refuted = _is_guess(fix) and (later.doubt or "id_column" in _set_by(fix))
        return not (later.code in _DEAD_ENDS or is_guess_refuted)
    doubts = {found.code for found in tried.findings}
    if _SCORE_GUESSES & _set_by(fix) and SCORES in doubts:
        return False
    if _names_labels(fix) and _share_no_class(tried.evidence):
        return False
    return not (_is_guess(fix) and doubts & {COLUMNS, ROWS, LABELS})


def _names_labels(fix: Fix) -> bool:
    return bool({"y_true_column", "y_pred_column"} & _set_by(fix))


def _ends_apart(fix: Fix, further: Fix, request: Request, attempt: Attempt) -> bool:
    """A second fault, such as one empty cell, must not hide that the columns share no class."""
    try:
        return _share_no_class(attempt(request.trying(FixTrial(fix)).trying(FixTrial(further))).evidence)
    except ClassmetricsError:
        return False


def _share_no_class(evidence: Evidence) -> bool:
    """Even a bad model names a true class now and then. A column of ids or of prose does not."""
    truth, prediction = evidence.truth, evidence.predictions[0]
    if not (isinstance(truth, np.ndarray) and isinstance(prediction, np.ndarray)):
        return False
    return len(truth) > 0 and not np.isin(prediction, truth).any()


def _real(fixes: Sequence[Fix]) -> list[Fix]:
    return [fix for fix in fixes if fix != AS_SENT]


def _set_by(fix: Fix) -> set[str]:
    return {name for name, value in fix.options.items() if value not in (None, "")}


def _is_guess(fix: Fix) -> bool:
    return bool(fix.route) or not (_LABEL_GUESSES | _SCORE_GUESSES).isdisjoint(_set_by(fix))


def _undoes(later: Fix, fix: Fix) -> bool:
    takes_away = any(name in later.options and later.options[name] is None for name in _set_by(fix))
    return takes_away or bool(fix.route and later.route)

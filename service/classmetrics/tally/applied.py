"""The options that were in effect, including those that the data decided."""

from operator import attrgetter
from typing import Any

from classmetrics.core.evidence import Evidence
from classmetrics.request.plan import Plan
from classmetrics.schemas.options import Include
from classmetrics.schemas.roles import CLUSTER, TABLE_ROLES, Y_SCORE
from classmetrics.tally.resolve import Resolved
from classmetrics.values.renaming import plain_map

_CONVENTIONS = ("zero_division", "missing_truth", "missing_prediction", "unknown_prediction", "label_match")
_conventions = attrgetter(*_CONVENTIONS)
MOST_CLASSES_DRAWN = 30


def conventions_of(plan: Plan) -> dict[str, Any]:
    """The options that every report states."""
    applied = dict(zip(_CONVENTIONS, _conventions(plan.options), strict=True))
    if plan.task.has_sets:
        del applied["unknown_prediction"]
    return applied


def applied_options(resolved: Resolved) -> dict[str, Any]:
    plan, options = resolved.plan, resolved.plan.options
    applied = conventions_of(plan) | options.given() | resolved_options(resolved)
    applied.pop("format", None)
    if options.pattern(Y_SCORE):
        del applied["score_labels"]
    if options.label_map is not None:
        applied["label_map"] = plain_map(plan.sent_options.label_map or {})
    if plan.clock:
        applied["timezone"] = plan.clock.zone.key
    if plan.has_header and "matrix_truth" not in plan.applied:
        applied |= {f"{role.name}_column": plan.names[role] for role in TABLE_ROLES if role in plan.names}
        if options.flatten and plan.names.get(CLUSTER) == "":  # the outer rows, which no column holds
            del applied["cluster_column"]
    return applied | dict(plan.applied)


def resolved_options(resolved: Resolved) -> dict[str, Any]:
    """The options that name classes, after the label rules, and the threshold that made the predictions."""
    classes = resolved.classes
    options: dict[str, Any] = {
        name: list(dict.fromkeys(classes.named_in(name))) for name in ("labels", "score_labels") if name in classes.ids
    }
    if "pos_label" in classes.ids:
        (options["pos_label"],) = classes.named_in("pos_label")
    return options if resolved.threshold is None else options | {"threshold": resolved.threshold}


def included_parts(plan: Plan, evidence: Evidence) -> set[Include]:
    """The optional parts of the overall report. HTML adds the matrix and the curves, if they stay readable."""
    parts = set(plan.options.include or ())
    if "html" in plan.formats:
        has_few_classes = (evidence.listed or len(evidence.labels)) <= MOST_CLASSES_DRAWN
        if has_few_classes and (plan.task.has_spans or not plan.task.has_sets):
            parts.add("confusion_matrix")
        if evidence.scores and (has_few_classes or not evidence.scores[0].classes):
            parts.add("curves")
    return parts

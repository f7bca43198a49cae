"""The options as they came to apply, once the data had its say."""

from typing import Any

from classmetrics.core.evidence import Evidence
from classmetrics.inputs.label_map import plain_map
from classmetrics.inputs.layout import ROLES
from classmetrics.inputs.plan import Plan
from classmetrics.inputs.resolve import Resolved
from classmetrics.schemas.options import Include

_CONVENTIONS = ("zero_division", "missing_truth", "missing_prediction", "unknown_prediction", "label_match")
_MOST_CLASSES_DRAWN = 30


def applied_options(plan: Plan, resolved: Resolved) -> dict[str, Any]:
    options = plan.options
    applied = {name: getattr(options, name) for name in _CONVENTIONS} | options.given() | resolved.settled_options
    applied.pop("format", None)
    if plan.multilabel:
        del applied["unknown_prediction"]
    if options.y_score_prefix:
        del applied["score_labels"]
    if options.label_map is not None:
        applied["label_map"] = plain_map(options.label_map)
    if plan.clock:
        applied["timezone"] = plan.clock.zone.key
    if plan.has_header:
        applied |= {f"{role}_column": plan.names[role] for role in ROLES if role in plan.names}
    return applied


def included_parts(plan: Plan, evidence: Evidence) -> set[Include]:
    """Those asked for. A page also draws the whole's matrix and curves, as long as they stay readable."""
    parts = set(plan.options.include or ())
    if plan.options.format == "html" and not evidence.grouped:
        few = (evidence.listed or len(evidence.labels)) <= _MOST_CLASSES_DRAWN
        if few and not evidence.multilabel:
            parts.add("confusion_matrix")
        if evidence.scores and (few or not evidence.scores.classes):
            parts.add("curves")
    return parts

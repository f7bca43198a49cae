"""Refuses a report that would be too large, before the memory is spent."""

from collections.abc import Sequence

import numpy as np

from classmetrics.core.outcomes import Outcomes
from classmetrics.core.results import MOST_LABELS
from classmetrics.errors import Fix
from classmetrics.request.fixes import not_including
from classmetrics.request.plan import Plan
from classmetrics.schemas.limits import check_repeated_names, written_size
from classmetrics.schemas.roles import GROUP, Y_CONFIDENCE, keys_of


def check_size(parts: Sequence[Outcomes], plan: Plan) -> None:
    """`parts` are the outcomes of the whole and, if there are any, of the groups."""
    options, limits = plan.options, plan.limits
    classes = sum(int(outcomes.shown.sum()) for outcomes in parts)
    tables = 2 * len(parts[0].models) - 1  # each model's, and their difference
    gate_results = len(plan.gates) * sum(outcomes.cells.count for outcomes in parts)
    way_out = "Choose classes with labels, or use fewer groups."
    limits.check("max_report_rows", max(classes * tables, gate_results), "rows in its report", way_out)
    if plan.gates or len(parts) > 1:
        repeated = sum(_repeated_name_bytes(outcomes, plan, tables) for outcomes in parts)
        check_repeated_names(repeated, classes * tables + gate_results)
    if options.includes("confusion_matrix"):
        cells = sum((outcomes.slots.sum(outcomes.shown) ** 2).sum() for outcomes in parts)
        way_out = "The counts hold its occupied cells."
        fix = Fix("To do without it", not_including("confusion_matrix", options))
        limits.check("max_matrix_classes", cells**0.5, "classes in a dense matrix", way_out, fix)
    if options.includes("curves") and Y_CONFIDENCE not in plan.names:
        fix = Fix("To do without curves", not_including("curves", options))
        limits.check("max_matrix_classes", classes, "classes with curves", "Choose classes with labels.", fix)


def _repeated_name_bytes(outcomes: Outcomes, plan: Plan, tables: int) -> float:
    """The bytes of the names that the report repeats.

    Each group repeats the names of the group columns and its labels. Each gate result repeats its gate, its group and
    some labels.
    """
    sizes = np.array([*map(written_size, outcomes.evidence.labels), 0])
    label_bytes = outcomes.slots.sum(sizes[outcomes.label] * outcomes.shown)  # one sum for each group
    groups, gates = outcomes.cells.count, len(plan.gates)
    size = groups * written_size(plan.options.gates or ())
    size += gates * np.minimum(label_bytes, MOST_LABELS * sizes.max()).sum()
    if outcomes.evidence.grouped:
        name_bytes = written_size([key.name for key in keys_of(GROUP, plan.names)])
        size += tables * label_bytes.sum() + groups * (1 + gates) * name_bytes
    return float(size)

"""Adds tallies up as they stream by, within the limits. Memory follows the occupied cells, not the rows."""

from collections.abc import Iterable

from msgspec.structs import replace

from classmetrics.request.plan import Plan
from classmetrics.schemas.roles import GROUP, Y_TRUE
from classmetrics.tally.classes import IDS_AS_LABELS
from classmetrics.tally.rounding import rounded, rounds_scores
from classmetrics.tally.value import Tally
from classmetrics.values.numbers import MOST_ROWS, too_many_rows

_MIN_SIZE_TO_MERGE = 1 << 16
_ROUNDED_FROM = 1 << 20  # up to this many rows with scores, rounding waits until all are read
# One value may have several spellings, such as "2", "2.0" and " 2", so the limits leave room for them here. The exact
# limits apply once the label rules have run.
_SPELLINGS_OF_A_VALUE = 4


def add_up(tallies: Iterable[Tally], plan: Plan) -> Tally:
    parts: list[Tally] = []
    pending_size = pending_roundable = 0
    for tally in tallies:
        if parts:
            pending_size += tally.size
            pending_roundable += _roundable_rows(tally, plan)
        parts.append(_checked(tally, plan))
        # parts[0] is the sum so far. Merging only when the new parts outgrow it keeps the total time linear.
        should_merge = pending_size > max(parts[0].size, _MIN_SIZE_TO_MERGE)
        should_round = pending_roundable > max(_roundable_rows(parts[0], plan), _ROUNDED_FROM)
        if should_merge or should_round:
            parts, pending_size, pending_roundable = [_sum(parts, plan)], 0, 0
    return _sum(parts, plan)


def _roundable_rows(tally: Tally, plan: Plan) -> int:
    """How many rows could merge once their scores are rounded. Rows with ids, or that may be named, never do."""
    rows = tally.rows
    return len(rows) if rounds_scores(plan) and rows and not (rows.tags or rows.spared) else 0


def _sum(parts: list[Tally], plan: Plan) -> Tally:
    tally = parts[0] if len(parts) == 1 else _checked(Tally.merge(parts), plan)
    if _roundable_rows(tally, plan) > _ROUNDED_FROM and (rows := rounded(tally, plan).rows):
        rows = rows.merged_by_score()
        tally = replace(tally, rows=rows)
        plan.limits.check_cells(len(rows))
    return tally


def _checked(tally: Tally, plan: Plan) -> Tally:
    limits = plan.limits
    if tally.origin.rows_counted > MOST_ROWS:
        raise too_many_rows()
    for key, values in tally.vocabularies.items():
        if key.role is GROUP:
            limits.check("max_groups", len(values) / _SPELLINGS_OF_A_VALUE, "groups", "Is a group column an id?")
        elif key.role.holds == "labels" and key is not Y_TRUE and plan.options.unknown_prediction == "wrong":
            limits.check("max_cells", len(values), "different answers")
        elif key.role.holds == "labels":
            limits.check("max_classes", len(values) / _SPELLINGS_OF_A_VALUE, "classes", IDS_AS_LABELS)
    if tally.rows and tally.rows.can_merge:
        limits.check_cells(len(tally.rows))
    return tally

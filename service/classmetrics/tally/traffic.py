"""Gathers every row that the model saw, for what can be said without truth."""

from typing import Any

import numpy as np

from classmetrics.core.arrays import Bools, Floats, fill
from classmetrics.core.evidence import Evidence, series_of
from classmetrics.core.logits import log_odds
from classmetrics.core.monitoring.traffic import Timeline, Traffic
from classmetrics.errors import Fix, invalid
from classmetrics.schemas.roles import CLUSTER, TIMESTAMP, Y_BASELINE, Y_CONFIDENCE, Y_PRED, Y_SCORE, Y_TRUE, Role
from classmetrics.tally.missing import complete_scores, rows_with_predictions
from classmetrics.tally.resolve import Resolved


def traffic_of(resolved: Resolved, scored: Evidence) -> Traffic | None:
    """All rows that the model saw, or None if nothing needs them. `scored` is the evidence before it is merged."""
    if not (resolved.plan.options.uses_all_rows or np.count_nonzero(scored.dropped[0])):
        return None
    seen = rows_with_predictions(resolved)
    if not seen.any():
        return None

    def predictions(role: Role) -> Any:
        column = resolved.columns[role][seen]
        return np.minimum(column, resolved.classes.no_answer) if isinstance(column, np.ndarray) else column

    return Traffic(
        scored,
        ~resolved.missing[Y_TRUE][seen],
        resolved.groups.take(seen),
        resolved.rows.mass.take(seen),
        predictions(Y_PRED),
        predictions(Y_BASELINE) if Y_BASELINE in resolved.columns else None,
        *_scores(resolved, seen),
        resolved.tags[CLUSTER].codes[seen] if CLUSTER in resolved.tags else None,
        _timeline(resolved),
    )


def _scores(resolved: Resolved, seen: Bools) -> tuple[Floats | None, Floats | None]:
    """Each row's highest score and, if there are at most two classes, the score in its last column."""
    plan, options = resolved.plan, resolved.plan.options
    role = next((role for role in (Y_SCORE, Y_CONFIDENCE) if role in resolved.rows.scores), None)
    if role is None:
        return None, None
    # Unless an option uses the rows without truth, they are only dropped, so their scores may be missing.
    scores = (
        complete_scores(role, resolved, seen) if options.uses_all_rows else fill(resolved.rows.scores[role][seen], 0)
    )
    is_softmax = options.score_type == "logits" and scores.shape[1] > 1 and not plan.task.has_sets
    scores = log_odds(scores) if is_softmax else scores
    has_two_classes = role is Y_SCORE and scores.shape[1] <= 2 and len(resolved.classes.labels) <= 2
    return scores.max(axis=1), scores[:, -1] if has_two_classes and not plan.task.has_sets else None


def _timeline(resolved: Resolved) -> Timeline | None:
    clock = resolved.plan.clock
    if not (clock and clock.windows):
        return None
    starts, window_of_row = resolved.categories[TIMESTAMP]
    window_of_group = np.zeros(resolved.groups.count, np.intp)
    window_of_group[resolved.groups.index] = window_of_row
    position = clock.windows.positions(starts)[window_of_group]
    if (until := clock.reference_until) is None:
        return Timeline(series_of(resolved.group_ids), position, None)
    (start,) = clock.windows.assign(np.array([until]), resolved.plan.limits).values
    if start != until:
        fix = Fix("To end the reference where that window starts", {"reference_until": clock.spell(start)})
        raise invalid("reference_until lies inside a window, which would then be compared with itself.", fix)
    return Timeline(series_of(resolved.group_ids), position, (np.array(starts) < until)[window_of_group])

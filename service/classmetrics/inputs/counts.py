"""The tally as a request. Users keep these, so every later release must read them."""

from typing import Any

import numpy as np

from classmetrics.core.arrays import Ints
from classmetrics.core.evidence import LabelSets
from classmetrics.core.tally import merge
from classmetrics.errors import invalid
from classmetrics.inputs.plan import Plan, check_cells
from classmetrics.inputs.resolve import Resolved

_NO_CLASS = 0.5  # no class's label has a fraction


def counts_of(resolved: Resolved, plan: Plan, marks_unknown: bool = False) -> dict[str, Any]:
    """Dropped rows stay in, with their nulls, so that a merged report counts them too.

    `marks_unknown` keeps an unknown prediction apart from a missing one. Scores are never binned, but equal ones merge.
    """
    groups, classes, scores = resolved.groups, resolved.classes, resolved.rows.scores
    ids, cells = {}, {}
    for key, column in resolved.columns.items():
        if key not in plan.names:  # predictions that the scores give again
            continue
        if isinstance(column, LabelSets):
            ids[key], cells[key] = _distinct_sets(column, resolved, key, plan)
        else:
            cells[key] = [*classes.labels, _NO_CLASS if marks_unknown else None, None, *classes.answers]
            ids[key] = column if marks_unknown else np.where(column == classes.missing, classes.no_answer, column)
    score_ids = [] if scores is None else [np.unique(column, return_inverse=True)[1] for column in scores.T]
    first, mass = merge([groups.of_rows.index, *ids.values(), *score_ids], resolved.rows.mass)
    if scores is None:
        check_cells(len(first), plan.limits)
    counts: dict[str, Any] = {key: _at(cells[key], ids[key][first]) for key in ids}
    counts["count"] = mass.rows.astype(np.int64).tolist()
    if scores is not None:
        name = "y_score" if resolved.binding.classes else "y_confidence"
        counts[name] = (scores[first] if "score_labels" in classes.ids else scores[first, 0]).tolist()
    if mass.weighted:
        if not 1e-140 < mass.unit < 1e140:
            raise invalid(
                "The squares of these weights do not fit a float, so counts cannot hold them. Scale them nearer to 1."
            )
        counts["sample_weight"] = (mass.weight / mass.rows * mass.unit).tolist()
        counts["sample_weight_squared"] = (mass.square / mass.rows * mass.unit**2).tolist()
    group = groups.of_rows.index[first]
    if groups.values:
        counts["group_values"] = {name: _at(values, group) for name, values in groups.values.items()}
    if plan.clock:
        starts: list[Any] = groups.window_starts or [None] * groups.of_rows.count
        counts["timestamp"] = _at([plan.clock.stand_in(start) for start in starts], group)
    return counts


def _at(values: list[Any], positions: Ints) -> list[Any]:
    return list(map(values.__getitem__, positions.tolist()))


def _distinct_sets(sets: LabelSets, resolved: Resolved, key: str, plan: Plan) -> tuple[Ints, list[Any]]:
    """An id for each row's set, and each id's cell, in the request's own label_format."""
    missing, labels = resolved.missing[key], resolved.classes.labels
    edges = sets.row.searchsorted(np.arange(len(missing) + 1))
    distinct: dict[tuple[int, ...] | None, int] = {None: 0}
    ids = np.zeros(len(missing), np.int32)
    for row in (~missing).nonzero()[0]:
        members = tuple(sorted(set(sets.label[edges[row] : edges[row + 1]].tolist())))
        ids[row] = distinct.setdefault(members, len(distinct))
    check_cells(len(distinct), plan.limits)
    if plan.options.label_format == "indicator":
        plan.limits.check("max_rich_values", len(distinct) * len(labels), "indicators in its counts")
        return ids, [None if s is None else [int(label in s) for label in range(len(labels))] for s in distinct]
    return ids, [None if s is None else [labels[label] for label in s] for s in distinct]

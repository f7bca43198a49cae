"""Writes the tally as `counts`, itself a valid request. Users store these, so every later release must read them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from classmetrics.core.arrays import Bools, Label
from classmetrics.core.evidence import LabelSets, named_set
from classmetrics.core.mass import Mass, merge
from classmetrics.errors import ClassmetricsError, invalid, quote
from classmetrics.request.plan import Plan
from classmetrics.schemas.roles import (
    COUNT,
    ROLE_NAMED,
    SQUARED_WEIGHT,
    TIMESTAMP,
    UNMATCHED,
    WEIGHT,
    Y_TRUE,
    Key,
    Member,
    Role,
)
from classmetrics.tally.grouping import Categories, at, is_point_zero
from classmetrics.tally.resolve import Resolved
from classmetrics.values.codes import code
from classmetrics.values.numbers import MOST_ROWS, too_many_rows

_NO_CLASS = 0.5  # marks an unknown prediction. It cannot clash with a class, since no label is a fraction


def counts_of(resolved: Resolved, marks_unknown: bool = False) -> dict[str, Any]:
    """The tally as columns. Dropped rows stay in, with their nulls, so that a merged report counts them too.

    `marks_unknown` keeps an unknown prediction apart from a missing one. Scores are not rounded here.
    """
    plan, scores = resolved.plan, resolved.rows.scores
    # Predictions that were made from the scores are left out, because reading the counts makes them again.
    labels = {role: _labels(role, resolved, marks_unknown) for role in resolved.columns if role in plan.names}
    if resolved.unmatched.any():
        labels |= {role: _with_unmatched(column, resolved) for role, column in labels.items() if role is not Y_TRUE}
    categories = {key: _categories(key, resolved) for key in resolved.categories}
    if plan.clock and not plan.clock.windows:
        categories[TIMESTAMP] = Categories(
            [plan.clock.period(*resolved.origin.times)], np.zeros(len(resolved.rows), int)
        )
    keys = [column.ids for column in (*categories.values(), *labels.values())]
    keys += [column.codes for column in resolved.tags.values()]
    first, mass = merge([*keys, *resolved.rows.score_ids()], resolved.rows.mass)
    if not scores or plan.options.includes("counts"):
        plan.limits.check_cells(len(first))
    counts: dict[str, Any] = {role.name: at(values, ids[first]) for role, (values, ids) in labels.items()}
    counts[COUNT.name] = mass.rows.astype(np.int64).tolist()
    for role, model_scores in scores.items():
        cell_scores = model_scores[first] if "score_labels" in resolved.classes.ids else model_scores[first, 0]
        counts[role.name] = cell_scores.tolist()
    if mass.weighted:
        if not 1e-140 < mass.unit < 1e140:
            raise invalid(
                "The squares of these weights do not fit a float, so counts cannot hold them. Scale them nearer to 1."
            )
        counts[WEIGHT.name] = (mass.weight / mass.rows * mass.unit).tolist()
        counts[SQUARED_WEIGHT.name] = (mass.square / mass.rows * mass.unit**2).tolist()
    counts |= {role.name: column.values_at(column.codes[first]) for role, column in resolved.tags.items()}
    for key, (values, ids) in categories.items():
        place = counts.setdefault(key.role.name, {}) if key.role.is_family else counts
        place[key.name] = at(values, ids[first])
    return counts


def _categories(key: Key, resolved: Resolved) -> Categories:
    (values, ids), clock = resolved.categories[key], resolved.plan.clock
    if key is TIMESTAMP and clock:
        return Categories(list(map(clock.span, values)), ids)
    has_point = np.array(list(map(is_point_zero, resolved.vocabularies[key])))
    if not has_point.any() or int not in map(type, values):
        return Categories(values, ids)
    # In this batch the group 1.0 was typed as the integer 1. It is stored as 1.0, because a later merge with a batch
    # that holds 1.1 makes the column text, and the group must then be "1.0".
    forms = [form for value in values for form in (value, None if value is None else float(str(value)))]
    return Categories(forms, 2 * ids + has_point[resolved.rows.ids[key]])


def _labels(role: Role, resolved: Resolved, marks_unknown: bool) -> Categories:
    column, classes = resolved.columns[role], resolved.classes
    if isinstance(column, LabelSets):
        return _distinct_sets(column, resolved.missing[role], classes.labels, resolved.plan)
    values = [*classes.labels, _NO_CLASS if marks_unknown else None, None, *classes.answers]
    return Categories(
        values, column if marks_unknown else np.where(column == classes.missing, classes.no_answer, column)
    )


def _with_unmatched(predictions: Categories, resolved: Resolved) -> Categories:
    """Writes UNMATCHED for truth that had no prediction. As nulls, these misses would later be dropped or refused."""
    values, ids = predictions
    mark = [UNMATCHED] if resolved.plan.task.has_sets else UNMATCHED
    return Categories([*values, mark], np.where(resolved.unmatched, len(values), ids))


def _distinct_sets(sets: LabelSets, missing: Bools, labels: list[Label], plan: Plan) -> Categories:
    """Each distinct set as a cell, in the request's own label_format."""
    distinct: dict[tuple[tuple[int, ...], ...] | None, int] = {None: 0}
    ids, members = np.zeros(len(missing), np.int32), sets.members(len(missing))
    for row in (~missing).nonzero()[0].tolist():
        ids[row] = distinct.setdefault(tuple(members[row]), len(distinct))
    plan.limits.check_cells(len(distinct))
    if plan.options.label_format == "indicator":
        plan.limits.check("max_rich_values", len(distinct) * len(labels), "indicators in its counts")
        cells = [
            None if label_set is None else [int((label,) in label_set) for label in range(len(labels))]
            for label_set in distinct
        ]
        return Categories(cells, ids)
    return Categories([None if label_set is None else named_set(label_set, labels) for label_set in distinct], ids)


def merged_counts(parts: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Adds up counts: cells that agree in all but their count and weights become one.

    Labels are compared as they are, because the options that the label rules need are not known here.
    """
    tables = [_columns(part) for part in parts]
    if any(WEIGHT in table for table in tables):  # a row without a weight weighs 1
        tables = [dict.fromkeys((WEIGHT, SQUARED_WEIGHT), [1.0] * len(table[COUNT])) | table for table in tables]
    for table in tables:
        if unshared := table.keys() ^ tables[0].keys():
            name = min(key.name for key in unshared)
            raise invalid(f"Only some of the counts have {name}. Make each one with the same columns and options.")
        if len(set(map(len, table.values()))) > 1:
            raise ClassmetricsError("length_mismatch", "The columns of some counts differ in length.")
    joined = {key: [cell for table in tables for cell in table[key]] for key in tables[0]}
    count = np.array(joined[COUNT], float)
    means = [key for key in (WEIGHT, SQUARED_WEIGHT) if key in joined]
    # Cells are compared by their repr, so that 1, 1.0 and true stay apart and lists can be compared.
    ids = [code(list(map(repr, cells))).codes for key, cells in joined.items() if key.role.is_in_key]
    first, mass = merge(ids, Mass(np.array([count, *(count * joined[key] for key in means)])))
    if sum(joined[COUNT]) > MOST_ROWS:
        raise too_many_rows()
    columns = {key: at(cells, first) for key, cells in joined.items()} | {COUNT: mass.rows.astype(np.int64).tolist()}
    columns |= {key: (sums / mass.rows).tolist() for key, sums in zip(means, mass.sums[1:], strict=True)}
    merged: dict[str, Any] = {}
    for key, cells in columns.items():
        (merged.setdefault(key.role.name, {}) if key.role.is_family else merged)[key.name] = cells
    return merged


def _columns(counts: Mapping[str, Any]) -> dict[Key, list[Any]]:
    columns: dict[Key, list[Any]] = {}
    for name, cells in counts.items():
        if name not in ROLE_NAMED:
            raise invalid(f"Counts have no column {quote(name)}. Give options to evaluate, beside the merged counts.")
        role = ROLE_NAMED[name]
        columns |= {Member(role, member): cells[member] for member in cells} if role.is_family else {role: cells}
    return columns

"""A baseline in a table of its own becomes columns of both sides, so that a row has it even if one side lacks that."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from classmetrics.core.arrays import Ints
from classmetrics.errors import invalid, naming
from classmetrics.join.matching import Matched
from classmetrics.join.sides import HeldSide, HeldTable
from classmetrics.join.tables import refuse_disagreement
from classmetrics.join.whole_columns import WholeColumn, filler, stacked
from classmetrics.schemas.roles import Y_BASELINE, Y_BASELINE_SCORE, Y_PRED, Y_SCORE, Key, Member, keys_of
from classmetrics.values.codes import cells_at


def with_baseline(matched: Matched, baseline: Matched) -> Matched:
    side = baseline.predictions
    first = side.tables[0].table
    with naming("The baseline"):
        refuse_disagreement(baseline)
        of_id = _row_of_each_id(baseline, is_in_step := _is_in_step(matched, baseline))
        if len({held.table.separators.get(key) for held in side.tables for key in side.names}) > 1:
            raise invalid("Its files are of several formats, or have several separators. Save them all alike.")
    keys, task = _as_baseline(matched.predictions, side), matched.pair.truth.wanted.task
    names = {new: f"{side.names[old]} in {first.source}" for new, old in keys.items()}
    separators = {new: first.separators[old] for new, old in keys.items() if old in first.separators}
    columns = {new: stacked(side.pieces(old), filler(new, new in separators, task)) for new, old in keys.items()}

    def widened(other: HeldSide, rows: Ints) -> HeldSide:
        tables, start = [], 0
        for held in other.tables:
            table = held.table
            table = replace(table, names=table.names | names, separators={**table.separators, **separators})
            tables.append(
                _with_columns(held._replace(table=table), columns, rows[start : (start := start + held.rows)])
            )
        return replace(other, tables=tables)

    rows = np.arange(side.rows) if is_in_step else of_id[matched.prediction_ids.codes]
    truth = widened(matched.truth, of_id[matched.truth_ids.codes])
    return replace(matched, truth=truth, predictions=widened(matched.predictions, rows))


def _is_in_step(matched: Matched, baseline: Matched) -> bool:
    return np.array_equal(matched.prediction_ids.codes, baseline.prediction_ids.codes)


def _row_of_each_id(baseline: Matched, may_repeat: bool) -> Ints:
    """One past the end if it has none."""
    ids, rows = baseline.prediction_ids, np.arange(baseline.predictions.rows)
    of_id = np.full(len(ids.values), len(rows))
    of_id[ids.codes] = rows
    if not may_repeat and len(repeated := (of_id[ids.codes] != rows).nonzero()[0]):
        raise invalid(
            f"It has {baseline.id_at(ids, repeated[0])} more than once, first in "
            f"{baseline.predictions.place(repeated[0])}. Then it needs the model's ids, in the same order."
        )
    return of_id


def _as_baseline(model: HeldSide, baseline: HeldSide) -> dict[Key, Key]:
    """Its columns by their new keys. Its scores are of no use beside a model that has none."""
    keys: dict[Key, Key] = {Y_BASELINE: Y_PRED} if Y_PRED in baseline.names else {}
    if keys and not keys_of(Y_SCORE, model.names):
        return keys
    scores = keys_of(Y_SCORE, baseline.names)
    return keys | {Y_BASELINE_SCORE if key is Y_SCORE else Member(Y_BASELINE_SCORE, key.name): key for key in scores}


def _with_columns(held: HeldTable, columns: Mapping[Key, WholeColumn], rows: Ints) -> HeldTable:
    batches, start = [], 0
    for batch in held.batches:
        some = rows[start : (start := start + batch.rows)]
        more = {key: cells_at(column, some) for key, column in columns.items()} if batch.rows else {}
        batches.append(replace(batch, columns=batch.columns | more))
    return held._replace(batches=batches)

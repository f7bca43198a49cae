"""The truth of several models, whose own tables hold it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from classmetrics.columns.wanted import is_shared
from classmetrics.errors import invalid
from classmetrics.formats.raw import Batch
from classmetrics.join.sides import HeldSide, HeldTable
from classmetrics.schemas.roles import Y_TRUE
from classmetrics.values.codes import Coded


def truth_among(sides: Sequence[HeldSide], ids: Sequence[Coded]) -> tuple[HeldSide, Coded | None]:
    """That of the first side, and of each later one that brings a new id. The join holds the others to it."""
    chosen = _with_new_ids(sides, ids) if ids else [0]
    names = {key: name for key, name in sides[0].names.items() if key is Y_TRUE or is_shared(key)}
    tables = [
        HeldTable(
            replace(held.table, names=names, findings=()), [Batch(batch.columns) for batch in held.batches], held.rows
        )
        for place in chosen
        for held in sides[place].tables
    ]
    left_out = {
        kind: np.concatenate([sides[place].left_out.get(kind, np.zeros(sides[place].rows, bool)) for place in chosen])
        for kind in {kind for place in chosen for kind in sides[place].left_out}
    }
    truth = HeldSide("the truth", tables, left_out, sides[0].first_id)
    return truth, Coded(ids[0].values, np.concatenate([ids[place].codes for place in chosen])) if ids else None


def _with_new_ids(sides: Sequence[HeldSide], ids: Sequence[Coded]) -> list[int]:
    chosen, is_known = [], np.zeros(len(ids[0].values), bool)
    for place, (side, coded) in enumerate(zip(sides, ids, strict=True)):
        known = np.count_nonzero(is_known[coded.codes])
        if place and not known:
            raise invalid(
                f"{side.tables[0].table.source} has no id that {sides[0].tables[0].table.source} has. Models are "
                "compared on the same rows. If the files are folds or parts, put each model's into one file."
            )
        if Y_TRUE in side.names and known < side.rows:
            chosen.append(place)
            is_known[coded.codes] = True
    return chosen

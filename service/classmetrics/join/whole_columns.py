"""A column of all rows at once, from which the join takes cells in any order."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classmetrics.core.arrays import Ints
from classmetrics.schemas.roles import Key
from classmetrics.schemas.tasks import Task
from classmetrics.values.codes import UNFIT_CELLS, Column, as_list, cells_at, is_absent, plain_text
from classmetrics.values.spellings import label_key, spelled_value

WholeColumn: TypeAlias = pa.Array | list[Any]
_COMPARED_AT_ONCE = 1 << 14


def stacked(pieces: Iterable[Column], last: object = None) -> WholeColumn:
    """With one more cell at the end, for the rows that match none."""
    pieces = [_in_arrow(piece) if isinstance(piece, np.ndarray) else piece for piece in pieces]
    if pieces and all(isinstance(piece, pa.Array) for piece in pieces):
        with suppress(*UNFIT_CELLS):  # files of unlike types
            arrays = list(map(plain_text, pieces))
            if any(pa.types.is_dictionary(array.type) for array in arrays):
                arrays = [array.dictionary_encode() for array in arrays]
            kind = arrays[0].type
            filler = pa.nulls(1, kind) if last is None else pa.array([last]).cast(getattr(kind, "value_type", kind))
            return pa.concat_arrays([*arrays, filler.dictionary_encode() if filler.type != kind else filler])
    return [*(cell for piece in pieces for cell in as_list(piece)), last]


def filler(key: Key, is_text: bool, task: Task) -> object:
    """The cell of a row that one side lacks. A row without its weight or cluster is only there to be dropped."""
    if key.role.holds in ("mass", "ids"):
        return 1
    return "" if is_text and not (task.has_sets and key.role.holds == "labels") else None  # "" is the empty set


def _in_arrow(array: np.ndarray[Any, Any]) -> pa.Array:
    if array.ndim == 1:
        return pa.array(array)
    return pa.FixedSizeListArray.from_arrays(_in_arrow(array.reshape(-1, *array.shape[2:])), array.shape[1])


def first_difference(left: WholeColumn, left_rows: Ints, right: WholeColumn, right_rows: Ints) -> int | None:
    """The first of these pairs of cells that mean different things."""
    for start in range(0, len(left_rows), _COMPARED_AT_ONCE):
        some = slice(start, start + _COMPARED_AT_ONCE)
        ours, theirs = cells_at(left, left_rows[some]), cells_at(right, right_rows[some])
        with suppress(*UNFIT_CELLS, TypeError):
            if isinstance(ours, pa.Array) and pc.all(pc.equal(ours, theirs), skip_nulls=False).as_py():
                continue
        differs = np.array(
            [a != b and _meaning(a) != _meaning(b) for a, b in zip(*map(as_list, (ours, theirs)), strict=True)]
        )
        if differs.any():
            return start + int(differs.argmax())
    return None


def _meaning(cell: Any) -> object:
    if isinstance(cell, str) and isinstance(number := spelled_value(cell.strip()), float):  # a weight, as 0.5 or 0.50
        return label_key(number)
    return "" if is_absent(cell) else label_key(cell)

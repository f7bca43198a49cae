"""Gives the ids of both sides the same codes, in as little memory as it can."""

import pyarrow as pa

from classmetrics.cells.codes import Coded, Column
from classmetrics.cells.id_codes import code_plain_ids
from classmetrics.cells.ids import as_numbers, code_ids, joined_ids, read_ids


def read_join_ids(column: Column, na_values: list[str] | None) -> pa.Array:
    """Text of digits alone needs no tidying, and takes less room as numbers."""
    numbers = as_numbers(column) if isinstance(column, pa.StringArray) and not na_values else None
    return read_ids(column if numbers is None else numbers, na_values)


def code_both(truth: list[pa.Array], predictions: list[pa.Array]) -> tuple[Coded, Coded]:
    size, pieces = sum(map(len, truth)), truth + predictions
    del truth, predictions
    if any(pa.types.is_dictionary(piece.type) for piece in pieces):
        coded = code_ids(pieces)
    else:
        ids = joined_ids(pieces)
        del pieces
        coded = code_plain_ids(ids)
    return coded[:size], coded[size:]

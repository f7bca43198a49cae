"""Columns of ids, such as clusters. They can have millions of distinct values, so they stay in Arrow."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, takewhile
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classmetrics.cells.codes import LIST_TYPES, BadCell, Coded, Column, as_list, is_absent, plain_text
from classmetrics.cells.id_codes import code_plain_ids
from classmetrics.cells.spellings import NA_SPELLINGS
from classmetrics.errors import quote

_NO_ID = sorted(NA_SPELLINGS - {"NA"})  # which may be a place or a person's initials


def read_ids(column: Column, na_values: Sequence[str] | None = None) -> pa.Array:
    """Whole numbers or text. A dictionary stays one, because it may repeat a long text."""
    if isinstance(column, np.ndarray) and column.ndim > 1:
        column = column.tolist()
    if isinstance(column, list) and set(map(type, column)) not in ({int}, {str}):
        column = [_spelled(value, row) for row, value in enumerate(column)]
    try:
        ids = column if isinstance(column, pa.Array) else pa.array(column, from_pandas=True)
    except OverflowError:  # past 64 bits
        ids = pa.array(map(str, as_list(column)))
    spellings = _NO_ID if na_values is None else na_values
    if pa.types.is_dictionary(ids.type):
        values = _plain(ids.dictionary)
        is_missing = _is_missing(values, spellings).take(ids.indices)
        ids = pa.DictionaryArray.from_arrays(ids.indices, values)
    else:
        is_missing = _is_missing(ids := _plain(ids), spellings)
    if pc.any(is_missing := is_missing.fill_null(True)).as_py():
        raise BadCell(pc.index(is_missing, True).as_py(), "is missing. Every row needs one.", "missing_values")
    return ids


def _spelled(value: object, row: int) -> str | None:
    if isinstance(value, (*LIST_TYPES, dict)):
        raise BadCell(row, f"is {quote(value)}. It should be text or a number.")
    return None if is_absent(value) else str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _plain(ids: pa.Array) -> pa.Array:
    if pa.types.is_integer(ids.type) and ids.type != pa.uint64():
        return ids.cast(pa.int64())
    if pa.types.is_floating(ids.type):  # as pandas holds whole numbers once one was missing
        with suppress(pa.ArrowInvalid):
            return ids.cast(pa.int64())
    if isinstance(ids, pa.ExtensionArray):
        ids = ids.storage
    if pa.types.is_fixed_size_binary(ids.type) or _is_binary(ids := plain_text(ids)):
        return pa.array([own and _hexadecimal(own) for own in ids.to_pylist()], pa.large_string())
    text = pc.utf8_trim_whitespace(ids.cast(pa.large_string()))
    if pc.any(pc.ends_with(text, ".0")).as_py():  # and as it writes them
        return pc.replace_substring_regex(text, r"^(-?[0-9]+)\.0$", r"\1")
    return text


def _is_binary(ids: pa.Array) -> bool:
    return bool(pa.types.is_binary(ids.type) or pa.types.is_large_binary(ids.type))


def _hexadecimal(data: bytes) -> str:
    return str(UUID(bytes=data)) if len(data) == 16 else data.hex()


def _is_missing(ids: pa.Array, spellings: Sequence[str]) -> pa.Array:
    if pa.types.is_integer(ids.type):
        return ids.is_null()
    return pc.or_(ids.is_null(), pc.is_in(ids, pa.array(["", *spellings], ids.type)))


def code_ids(pieces: Sequence[pa.Array]) -> Coded:
    """The ids of all batches as one column, in which 7 and "7" are the same."""
    values = [piece.dictionary if pa.types.is_dictionary(piece.type) else piece for piece in pieces]
    joined = joined_ids(values)
    if joined.null_count:  # in a dictionary, where no row uses it
        joined = joined.fill_null(joined.drop_null()[0])
    coded = code_plain_ids(joined)
    if all(own is piece for own, piece in zip(values, pieces, strict=True)):
        return coded
    parts = zip(np.split(coded.codes, list(accumulate(map(len, values)))), values, pieces, strict=False)
    codes = [codes if own is piece else codes[piece.indices.to_numpy()] for codes, own, piece in parts]
    return Coded(coded.values, np.concatenate(codes))


def joined_ids(pieces: Sequence[pa.Array]) -> pa.Array:
    numbers = list(takewhile(lambda own: own is not None, map(as_numbers, pieces)))
    return pa.concat_arrays(numbers if len(numbers) == len(pieces) else [own.cast(pa.large_string()) for own in pieces])


def as_numbers(ids: pa.Array) -> pa.Array | None:
    """Numbers are coded several times faster than their text. "007" is not 7."""
    if pa.types.is_integer(ids.type):
        return ids
    if not pc.all(pc.ascii_is_decimal(ids)).as_py():
        return None
    if pc.any(pc.not_equal(ids.filter(pc.starts_with(ids, "0")), "0")).as_py():
        return None
    try:
        return ids.cast(pa.int64())
    except pa.ArrowInvalid:
        return None

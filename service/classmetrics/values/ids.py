"""Columns of ids, such as clusters. They can have millions of distinct values, so they stay in Arrow."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classmetrics.errors import quote
from classmetrics.values.codes import LIST_TYPES, BadCell, Coded, Column, as_list, is_absent, plain_text
from classmetrics.values.id_codes import code_plain_ids
from classmetrics.values.spellings import NA_SPELLINGS

_MISSING_ID_SPELLINGS = sorted(NA_SPELLINGS - {"NA"})  # "NA" is a valid id: it may be a place or a person's initials
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def read_ids(column: Column, na_values: Sequence[str] | None = None) -> pa.Array:
    """The ids as whole numbers or text. A dictionary array stays encoded, because it may repeat a long text."""
    ids = _in_arrow(column)
    spellings = _MISSING_ID_SPELLINGS if na_values is None else na_values
    if pa.types.is_dictionary(ids.type):
        values = _normalized(ids.dictionary)
        is_missing = _is_missing(values, spellings).take(ids.indices)
        ids = pa.DictionaryArray.from_arrays(ids.indices, values)
    else:
        ids = _normalized(ids)
        is_missing = _is_missing(ids, spellings)
    is_missing = is_missing.fill_null(True)
    if pc.any(is_missing).as_py():
        raise BadCell(pc.index(is_missing, True).as_py(), "is missing. Every row needs one.", "missing_values")
    return ids


def ids_or_blanks(column: Column) -> pa.Array:
    """As `read_ids`, for a column that may have gaps."""
    ids = _in_arrow(column)
    ids = _normalized(ids.dictionary_decode() if pa.types.is_dictionary(ids.type) else ids)
    return ids.cast(pa.large_string()).fill_null("") if ids.null_count else ids


def _in_arrow(column: Column) -> pa.Array:
    if isinstance(column, np.ndarray) and column.ndim > 1:
        column = column.tolist()
    if isinstance(column, list) and set(map(type, column)) not in ({int}, {str}):
        column = [_id_text(value, row) for row, value in enumerate(column)]
    try:
        return column if isinstance(column, pa.Array) else pa.array(column, from_pandas=True)
    except OverflowError:  # past 64 bits
        return pa.array(map(str, as_list(column)))


def _id_text(value: object, row: int) -> str | None:
    if isinstance(value, (*LIST_TYPES, dict)):
        raise BadCell(row, f"is {quote(value)}. It should be text or a number.")
    return None if is_absent(value) else str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _normalized(ids: pa.Array) -> pa.Array:
    if pa.types.is_integer(ids.type) and ids.type != pa.uint64():
        return ids.cast(pa.int64())
    if pa.types.is_floating(ids.type):  # pandas turns a column of integers into floats if one is missing
        with suppress(pa.ArrowInvalid):
            return ids.cast(pa.int64())
    if isinstance(ids, pa.ExtensionArray):
        ids = ids.storage
    if pa.types.is_fixed_size_binary(ids.type) or _is_binary(ids := plain_text(ids)):
        return pa.array([None if data is None else _hexadecimal(data) for data in ids.to_pylist()], pa.large_string())
    text = pc.utf8_trim_whitespace(ids.cast(pa.large_string()))
    if pc.any(pc.ends_with(text, ".0")).as_py():  # pandas writes such floats to CSV as 7.0
        return pc.replace_substring_regex(text, r"^(-?[0-9]+)\.0$", r"\1")
    return text


def _is_binary(ids: pa.Array) -> bool:
    return bool(pa.types.is_binary(ids.type) or pa.types.is_large_binary(ids.type))


def _hexadecimal(data: bytes) -> str:
    return str(UUID(bytes=data)) if len(data) == 16 else data.hex()


def _is_missing(ids: pa.Array, spellings: Sequence[str]) -> pa.Array:
    if pa.types.is_integer(ids.type):
        numbers = [int(text) for text in spellings if _INTEGER.fullmatch(text)]
        return pc.or_(ids.is_null(), pc.is_in(ids, pa.array(numbers, ids.type))) if numbers else ids.is_null()
    return pc.or_(ids.is_null(), pc.is_in(ids, pa.array(["", *spellings], ids.type)))


def code_ids(pieces: Sequence[pa.Array]) -> Coded:
    """The ids of all batches as one column, in which 7 and "7" are the same."""
    values = [piece.dictionary if pa.types.is_dictionary(piece.type) else piece for piece in pieces]
    joined = joined_ids(values)
    if joined.null_count:  # only a dictionary's unused entry can be null, so any id may take its place
        joined = joined.fill_null(joined.drop_null()[0])
    coded = code_plain_ids(joined)
    if not any(pa.types.is_dictionary(piece.type) for piece in pieces):
        return coded
    value_codes = np.split(coded.codes, list(accumulate(map(len, values)))[:-1])
    row_codes = [
        codes[piece.indices.to_numpy()] if pa.types.is_dictionary(piece.type) else codes
        for codes, piece in zip(value_codes, pieces, strict=True)
    ]
    return Coded(coded.values, np.concatenate(row_codes))


def joined_ids(pieces: Sequence[pa.Array]) -> pa.Array:
    """The pieces as one array: of integers if every piece converts, and otherwise of text."""
    numeric_pieces = []
    for piece in pieces:
        numbers = as_numbers(piece)
        if numbers is None:
            return pa.concat_arrays([piece.cast(pa.large_string()) for piece in pieces])
        numeric_pieces.append(numbers)
    return pa.concat_arrays(numeric_pieces)


def as_numbers(ids: pa.Array) -> pa.Array | None:
    """The ids as integers, which are coded several times faster than text.

    None unless all are plain digits that fit 64 bits. A leading zero also gives None, because "007" is not the id 7.
    """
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

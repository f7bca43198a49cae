"""Checks a column's cells in bulk, whether they come as Python values, NumPy or Arrow."""

import re
from decimal import Decimal
from itertools import chain
from typing import Any, SupportsInt

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classmetrics.core.arrays import Bools, Floats, Ints
from classmetrics.errors import ClassmetricsError, quote
from classmetrics.inputs.table import Coded, Column

MOST_ROWS = 2**53  # past this, a float no longer counts by ones
NA_SPELLINGS = frozenset({"NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "\\N", "None"})
_NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
_NUMBER_TYPES = (int, float, Decimal, np.integer, np.floating)


class BadCell(Exception):
    """A fault in one row of a batch. Whoever knows the column and the row's number words the place."""

    def __init__(self, row: SupportsInt, complaint: str, code: str = "invalid_request") -> None:
        self.row, self.complaint, self.code = int(row), complaint, code

    def at(self, place: str) -> ClassmetricsError:
        return ClassmetricsError(self.code, f"{place} {self.complaint}")


def refuse(bad: Bools, values: Any, reason: str, code: str = "invalid_request") -> None:
    if bad.any():
        row = int(bad.argmax())
        value = values[row]
        value = (
            value.as_py() if isinstance(value, pa.Scalar) else value.item() if isinstance(value, np.generic) else value
        )
        raise BadCell(row, f"is {quote(value)}. {reason}", code)


def is_absent(value: object) -> bool:
    """None, NaN, and pandas' two words for it."""
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def code(column: Column) -> Coded:
    if isinstance(column, Coded):
        return column
    if isinstance(column, list):
        return _code_list(column)
    if isinstance(column, np.ndarray):
        if column.ndim > 1:
            return _code_list(column[:, 0].tolist() if column.shape[1:] == (1,) else column.tolist())
        if column.dtype.kind == "b":
            return Coded([False, True], column.view(np.uint8))
        if column.dtype.kind in "iu" and len(column):
            bits = int(np.bitwise_or.reduce(column))  # one pass: negative if any is, and under twice the largest
            if 0 <= bits < 1 << 17:  # small integers are their own codes
                return Coded(range(bits + 1), column.astype(np.intp, copy=False))
        column = pa.array(column)
    elif pa.types.is_integer(column.type) and not column.null_count:
        return code(column.to_numpy())
    if not pa.types.is_dictionary(column.type):
        try:
            column = column.dictionary_encode()
        except pa.ArrowNotImplementedError:  # lists, structs and other types that no label has
            return _code_list(column.to_pylist())
    values, codes = _plain_text(column.dictionary), column.indices
    if codes.null_count:
        values, codes = (
            pa.concat_arrays([values, pa.nulls(1, values.type)]),
            codes.cast(pa.int32()).fill_null(len(values)),
        )
    return Coded(values, codes.to_numpy())


def _plain_text(array: pa.Array) -> pa.Array:
    """Old Parquet writers store text as bytes, and Polars as views, which few Arrow kernels take."""
    kinds = pa.types.is_binary, pa.types.is_large_binary, pa.types.is_string_view
    if any(is_kind(array.type) for is_kind in kinds):
        try:
            return array.cast(pa.large_string())
        except pa.ArrowInvalid:  # not text after all; refused as bytes later
            return array
    return array


def _code_list(items: list[Any]) -> Coded:
    # To Python 1, 1.0 and True are one key, so unlike types are told apart first.
    alike = len(set(map(type, items)) - {type(None)}) <= 1
    keys = items if alike else list(zip(map(type, items), items, strict=True))
    try:
        positions = {key: position for position, key in enumerate(dict.fromkeys(keys))}
    except TypeError:  # lists or objects, which are refused once their row is known
        return Coded(items, np.arange(len(items)))
    codes = np.fromiter(map(positions.__getitem__, keys), np.int32, len(keys))
    return Coded(list(positions) if alike else [value for _, value in positions], codes)


def numbers(column: Column, separator: str | None) -> Floats:
    """Finite numbers, with NaN for the missing ones. Text counts only in CSV, which has a `separator`."""
    assert not isinstance(column, Coded), "only labels come coded"
    if isinstance(column, pa.Array):
        if pa.types.is_dictionary(column.type):
            column = _plain_text(column.dictionary).take(column.indices)
        if separator:
            column = _parse_numbers(column, separator)
        numeric = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        column = column.to_numpy(zero_copy_only=False) if numeric else column.to_pylist()
    if isinstance(column, np.ndarray) and (column.ndim > 1 or column.dtype.kind not in "iuf"):
        column = column.tolist()
    if isinstance(column, list) and not set(map(type, column)) <= {int, float, type(None)}:
        column = [None if is_absent(item) else item for item in column]
        bad = [isinstance(item, bool) or not (item is None or isinstance(item, _NUMBER_TYPES)) for item in column]
        refuse(np.array(bad), column, "It should be a number.")
    try:
        values = np.asarray(column, np.float64)
    except OverflowError:
        values = np.array([np.inf if abs(item or 0) > 1e308 else 0 for item in column])
    refuse(np.isinf(values), column, "It should be a finite number.")
    return values


def _parse_numbers(cells: pa.Array, separator: str) -> pa.Array:
    try:
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        text = pc.utf8_trim_whitespace(cells)
    text = pc.if_else(pc.is_in(text, pa.array(["", *NA_SPELLINGS])), None, text)
    if separator != "," and pc.any(pc.match_substring(text, ",")).as_py():
        reason = "Other cells have a decimal comma, so one of the two marks may group thousands. Use one mark."
        refuse(_matches(text, r"\."), cells, reason)
        text = pc.replace_substring(text, ",", ".")
    refuse(~_matches(text.fill_null("0"), _NUMBER), cells, "It should be a number, with no unit or thousands mark.")
    return text.cast(pa.float64())


def _matches(cells: pa.Array, pattern: str) -> Bools:
    matches: Bools = pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy(zero_copy_only=False)
    return matches


def amounts(column: Column, separator: str | None) -> Floats:
    values = numbers(column, separator)
    if not (values >= 0).all():
        if (missing := np.isnan(values)).any():
            raise BadCell(missing.argmax(), "is missing. Every row needs one.", "missing_values")
        refuse(values < 0, values, "It should be 0 or more.")
    return values


def whole_numbers(column: Column, separator: str | None) -> Floats:
    if separator and isinstance(column, pa.Array):
        text = pc.utf8_trim_whitespace(column.cast(pa.string()))
        grouped = r"^[1-9][0-9]{0,2}[.,][0-9]{3}$" if separator != "," else ","
        refuse(_matches(text, grouped), text, "Write counts as whole numbers, with no thousands mark.")
    values = amounts(column, separator)
    refuse(values != np.floor(values), values, "A count is a whole number; for fractions, use sample_weight.")
    for row in (values >= MOST_ROWS).nonzero()[0].tolist():  # as a float, 2^53 + 1 looks like 2^53
        exact = re.fullmatch(r"\s*[0-9]+\s*", text := str(as_list(column[row : row + 1])[0])) and int(text[:400])
        if values[row] > MOST_ROWS or (exact or 0) > MOST_ROWS:
            raise too_many_rows()
    return values


def too_many_rows() -> ClassmetricsError:
    detail = "The counts sum to over 2^53, past which they cannot be added exactly. No setting raises this limit."
    return ClassmetricsError("limit_exceeded", detail)


def holds_lists(column: Column) -> bool:
    if isinstance(column, np.ndarray):
        return column.ndim > 1
    if isinstance(column, pa.Array):
        return hasattr(column, "value_lengths")
    return isinstance(column, list) and any(isinstance(cell, LIST_TYPES) for cell in column[:1000])


LIST_TYPES = (list, tuple, np.ndarray)


def flatten(column: Column) -> tuple[Ints, Column]:
    """A column of lists as each one's length, -1 for a missing one, and all their items."""
    if isinstance(column, np.ndarray) and column.ndim == 2:
        return np.full(len(column), column.shape[1]), column.ravel()
    if isinstance(column, pa.Array) and holds_lists(column):
        return column.value_lengths().fill_null(-1).to_numpy(), column.flatten()
    cells = as_list(column)
    lengths = np.array([len(cell) if isinstance(cell, (*LIST_TYPES, set, frozenset)) else -1 for cell in cells], int)
    for row in (lengths < 0).nonzero()[0].tolist():
        if not is_absent(cells[row]):
            raise BadCell(row, f"is {quote(cells[row])}. It should be a list.")
    return lengths, list(chain.from_iterable(cells[row] for row in (lengths > 0).nonzero()[0].tolist()))


def as_list(column: Column) -> list[Any]:
    if isinstance(column, Coded):
        return column.values_at(column.codes)
    return column if isinstance(column, list) else list(column.tolist())


def row_of(item: int, lengths: Ints) -> int:
    return int(np.cumsum(np.maximum(lengths, 0)).searchsorted(item, "right"))

"""Works on a column's cells in bulk, whether they come as Python values, NumPy or Arrow."""

from collections import defaultdict
from collections.abc import Generator, Sequence
from itertools import chain, count
from typing import Any, SupportsInt, TypeAlias

import numpy as np
import pyarrow as pa
from msgspec import Struct

from classmetrics.core.arrays import Bools, Ints
from classmetrics.errors import ClassmetricsError, Fix, quote

LIST_TYPES = (list, tuple, np.ndarray)
# Arrow's errors about the cells. Its lack of memory is none of them, and must not pass for an answer.
UNFIT_CELLS = (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError, pa.ArrowCapacityError)


class Coded(Struct, frozen=True):
    """A column as its distinct values, and each row's position among them. Some values may be unused."""

    values: Sequence[Any]
    codes: Ints

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice) -> "Coded":
        return Coded(self.values, self.codes[rows])

    def values_at(self, codes: Ints) -> list[Any]:
        if isinstance(self.values, pa.Array):
            taken: list[Any] = self.values.take(codes).to_pylist()
            return taken
        return list(map(self.values.__getitem__, codes.tolist()))


Column: TypeAlias = list[Any] | np.ndarray[Any, Any] | Coded | pa.Array
Pieces: TypeAlias = Generator[Column, None, None]  # of a long column


class BadCell(Exception):
    """A fault in one row of a batch. The caller, which knows the column and the batch's offset, adds the place."""

    def __init__(
        self, row: SupportsInt, complaint: str, code: str = "invalid_request", fixes: Sequence[Fix] = ()
    ) -> None:
        self.row, self.complaint, self.code, self.fixes = int(row), complaint, code, fixes

    def at(self, place: str) -> ClassmetricsError:
        return ClassmetricsError(self.code, f"{place} {self.complaint}", fixes=self.fixes)


def refuse(bad: Bools, values: Column, reason: str, *fixes: Fix) -> None:
    if bad.any():
        row = int(bad.argmax())
        raise BadCell(row, f"is {quote(as_list(values[row : row + 1])[0])}. {reason}", fixes=fixes)


def is_absent(value: object) -> bool:
    """Whether it is None, NaN, or pandas' NA or NaT."""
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
            # One pass gives both bounds: the OR is negative if any value is, and otherwise at least the largest.
            bits = int(np.bitwise_or.reduce(column))
            if 0 <= bits < 1 << 17:  # small integers are their own codes
                return Coded(range(bits + 1), column.astype(np.intp, copy=False))
        column = pa.array(column)
    elif pa.types.is_integer(column.type) and not column.null_count:
        return code(column.to_numpy())
    if pa.types.is_union(column.type):  # Arrow counts it as nested, but each cell has one value
        return _code_list(column.to_pylist())
    if pa.types.is_nested(column.type):
        # Nested cells will be refused, so the first stands in for all. Converting each could fill the memory, since
        # a small file can repeat a large cell millions of times.
        first = _first_non_null(column)
        return Coded([None, *column[first : first + 1].to_pylist()], np.asarray(column.is_valid()).view(np.uint8))
    if not pa.types.is_dictionary(column.type):
        try:
            column = column.dictionary_encode()
        except pa.ArrowNotImplementedError:  # Arrow cannot encode every type
            return _code_list(column.to_pylist())
    values, codes = plain_text(column.dictionary), column.indices
    if codes.null_count:
        codes = codes.cast(pa.int32()).fill_null(len(values))
        values = pa.concat_arrays([values, pa.nulls(1, values.type)])
    return Coded(values, codes.to_numpy())


def _first_non_null(column: pa.Array) -> int:
    return int(np.asarray(column.is_valid()).argmax()) if len(column) else 0


def plain_text(array: pa.Array) -> pa.Array:
    """Old Parquet writers store text as bytes, and Polars as views, which few Arrow kernels take."""
    kinds = pa.types.is_binary, pa.types.is_large_binary, pa.types.is_string_view
    if any(is_kind(array.type) for is_kind in kinds):
        try:
            return array.cast(pa.large_string())
        except pa.ArrowInvalid:  # not text after all; refused as bytes later
            return array
    return array


def _code_list(items: list[Any]) -> Coded:
    # A dict takes 1, 1.0 and True for one key, so in a column of mixed types the type is part of the key.
    types = set(map(type, items))
    has_one_type = len(types) - (type(None) in types) <= 1
    keys = items if has_one_type else list(zip(map(type, items), items, strict=True))
    try:
        positions: defaultdict[Any, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(positions.__getitem__, keys), np.int32, len(keys))
    except TypeError:  # lists or objects, which are refused once their row is known
        return Coded(items, np.arange(len(items)))
    return Coded(list(positions) if has_one_type else [value for _, value in positions], codes)


def holds_lists(column: Column) -> bool:
    if isinstance(column, np.ndarray):
        return column.ndim > 1
    if isinstance(column, pa.Array):
        return hasattr(column, "value_lengths") and not pa.types.is_map(column.type)
    return isinstance(column, list) and any(isinstance(cell, LIST_TYPES) for cell in column[:1000])


def flatten(column: Column) -> tuple[Ints, Column]:
    """A column of lists as each one's length, -1 for a missing one, and all their items."""
    if isinstance(column, np.ndarray) and column.ndim > 1:
        return np.full(len(column), column.shape[1]), column.reshape(len(column) * column.shape[1], *column.shape[2:])
    if isinstance(column, pa.Array) and holds_lists(column):
        return column.value_lengths().fill_null(-1).to_numpy(), column.flatten()
    if isinstance(column, pa.Array) and column.null_count < len(column) and not pa.types.is_floating(column.type):
        row = _first_non_null(column)
        raise BadCell(row, f"is {quote(column[row].as_py())}. It should be a list.")
    cells = as_list(column)
    types = set(map(type, cells))
    if types == {list}:  # as a rule, and then no row needs a look of its own
        return np.fromiter(map(len, cells), int, len(cells)), list(chain.from_iterable(cells))
    if types == {np.ndarray} and _are_alike(cells):
        return np.fromiter(map(len, cells), int, len(cells)), np.concatenate(cells)
    lengths = np.array([len(cell) if isinstance(cell, (*LIST_TYPES, set, frozenset)) else -1 for cell in cells], int)
    for row in (lengths < 0).nonzero()[0].tolist():
        if not is_absent(cells[row]):
            raise BadCell(row, f"is {quote(cells[row])}. It should be a list.")
    return lengths, list(chain.from_iterable(cells[row] for row in (lengths > 0).nonzero()[0].tolist()))


def _are_alike(arrays: list[np.ndarray[Any, Any]]) -> bool:
    """Whether they hold numbers of one type, and differ only in their length."""
    forms = {(array.dtype, array.ndim, array.shape[1:]) for array in arrays}
    return len(forms) == 1 and arrays[0].ndim > 0 and arrays[0].dtype.kind in "biuf"


def as_list(column: Column) -> list[Any]:
    if isinstance(column, Coded):
        return column.values_at(column.codes)
    return column if isinstance(column, list) else list(column.tolist())


def cells_at(column: Column, rows: Ints) -> Any:
    if isinstance(column, Coded):
        return Coded(column.values, column.codes[rows])
    if isinstance(column, list):
        return list(map(column.__getitem__, rows.tolist()))
    if isinstance(column, np.ndarray):
        return column[rows]
    try:
        return column.take(rows)
    except pa.ArrowNotImplementedError:  # views of text, which Polars uses at any depth
        return [column[row].as_py() for row in rows.tolist()]


def row_of(item: int, lengths: Ints) -> int:
    """The row that holds the item at this position of a flattened column."""
    return int(np.cumsum(np.maximum(lengths, 0)).searchsorted(item, "right"))

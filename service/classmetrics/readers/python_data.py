"""Lists, NumPy arrays, and pandas, Polars or Arrow columns."""

from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa

from classmetrics.cells.codes import Column, as_list
from classmetrics.errors import invalid, quote
from classmetrics.readers.frames import refuse_other_order, refuse_other_row_order
from classmetrics.readers.named import matrix_table, table_of_columns
from classmetrics.readers.table import Table
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import Options, from_values
from classmetrics.schemas.request import COLUMN_NAMES, MATRIX
from classmetrics.schemas.roles import GROUP, ROLE_NAMED, Key, Member

_PIECE = 1 << 18  # rows; few enough to stay in the processor's cache


def read_arguments(arguments: Mapping[str, Any], limits: Limits) -> Table:
    """The same keys as in a JSON object."""
    columns = {name: value for name, value in arguments.items() if name in COLUMN_NAMES and value is not None}
    options = read_options({name: value for name, value in arguments.items() if name not in COLUMN_NAMES})
    groups = columns.pop(GROUP.name, {})
    if hasattr(groups, "columns"):  # a data frame
        groups = {name: groups[name] for name in groups.columns}
    if not isinstance(groups, Mapping):
        raise invalid('group_values should be a dict of columns, such as {"region": regions}.')
    for name, data in columns.items():
        holds_scores = name in ROLE_NAMED and ROLE_NAMED[name].holds == "scores"
        option = "score_labels" if holds_scores and options.score_labels else "labels"
        refuse_other_order(name, data, option, getattr(options, option) or [])
    matrix = columns.pop(MATRIX, None)
    keyed: dict[Key, Any] = {ROLE_NAMED[name]: data for name, data in columns.items()}
    keyed |= {Member(GROUP, str(name)): data for name, data in groups.items()}
    if matrix is not None:
        return matrix_table(as_list(_as_column(MATRIX, matrix)), [key.role.name for key in keyed], options, limits)
    refuse_other_row_order(keyed)
    pieces = {key: _pieces(_as_column(key.name, data, key.role.holds == "scores")) for key, data in keyed.items()}
    return table_of_columns(pieces, options)


def read_options(options: Mapping[str, Any]) -> Options:
    return from_values({name: _plain(value) for name, value in options.items()}, others=COLUMN_NAMES)


def _as_column(name: str, data: Any, holds_scores: bool = False) -> Column:
    if hasattr(data, "toarray"):  # SciPy's sparse matrices
        data = data.toarray()
    if hasattr(data, "columns"):  # a data frame of scores or indicators
        data = np.asarray(data)
    if isinstance(data, pa.Array):
        return pa.chunked_array([data])
    if hasattr(data, "__arrow_c_stream__"):
        return _series(data)
    if np.ma.isMaskedArray(data):
        return list(data.tolist())
    if hasattr(data, "__array__") and (array := np.asarray(data)).ndim:
        if array.dtype in (np.float16, np.float32) and holds_scores:  # a threshold is compared in this precision
            return array
        if array.dtype.kind in "fM":  # Arrow lacks some widths and units
            return array.astype("f8" if array.dtype.kind == "f" else "M8[us]", copy=False)
        return array if array.dtype.kind in "biu" and array.dtype.isnative else array.tolist()
    if isinstance(data, str | bytes | Mapping | Set) or not isinstance(data, Iterable) or hasattr(data, "__array__"):
        raise invalid(f"{name} is {quote(data)}. It should be a list, an array or a series, with one item a row.")
    return data if isinstance(data, list) else list(data)


def _series(series: Any) -> Column:
    """Through Arrow, unless that would guess one type for Python objects, lose their meaning, or fail."""
    if str(getattr(series, "dtype", "")) != "object":
        with suppress(pa.ArrowException, TypeError):
            column = pa.chunked_array(series)
            if not isinstance(column.type, pa.ExtensionType):
                return column
    return list(series)


def _pieces(column: Column) -> Iterator[Column]:
    for start in range(0, len(column), _PIECE):
        piece = column[start : start + _PIECE]
        yield piece.combine_chunks() if isinstance(piece, pa.ChunkedArray) else piece


def _plain(value: Any) -> Any:
    """An option as JSON would hold it."""
    if isinstance(value, np.generic):
        return _plain((value.astype("M8[us]") if isinstance(value, np.datetime64) else value).item())
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):  # JSON's keys are text
        return {str(_plain(key)): _plain(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Set):
        return [_plain(item) for item in value]
    return value

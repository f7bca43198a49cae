"""Lists, NumPy arrays, and pandas, Polars or Arrow columns."""

from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa

from classmetrics.errors import invalid, quote
from classmetrics.inputs.cells import as_list
from classmetrics.inputs.columns import matrix_table, table_of_columns
from classmetrics.inputs.frames import refuse_other_order, refuse_other_row_order
from classmetrics.inputs.table import GROUP, Column, Table
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import Options, from_values
from classmetrics.schemas.request import COLUMN_NAMES

_PIECE = 1 << 18  # rows; few enough to stay in the processor's cache


def read_arguments(arguments: Mapping[str, Any], limits: Limits) -> Table:
    """The same keys as in a JSON object."""
    columns = {name: value for name, value in arguments.items() if name in COLUMN_NAMES and value is not None}
    options = read_options({name: value for name, value in arguments.items() if name not in COLUMN_NAMES})
    groups = columns.pop("group_values", {})
    if hasattr(groups, "columns"):  # a data frame
        groups = {name: groups[name] for name in groups.columns}
    if not isinstance(groups, Mapping):
        raise invalid('group_values should be a dict of columns, such as {"region": regions}.')
    for key, data in columns.items():
        refuse_other_order(key, data, (key == "y_score" and options.score_labels) or options.labels or [])
    columns |= {f"{GROUP}{name}": column for name, column in groups.items()}
    refuse_other_row_order(columns)
    if "confusion_matrix" in columns:
        matrix = _as_column("confusion_matrix", columns.pop("confusion_matrix"))
        return matrix_table(as_list(matrix), list(columns), options, limits)
    return table_of_columns({key: _pieces(_as_column(key, column)) for key, column in columns.items()}, options)


def read_options(options: Mapping[str, Any]) -> Options:
    return from_values({name: _plain(value) for name, value in options.items()}, others=COLUMN_NAMES)


def _as_column(key: str, data: Any) -> Column:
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
        if array.dtype in (np.float16, np.float32) and key == "y_score":  # a threshold is compared in this precision
            return array
        if array.dtype.kind in "fM":  # Arrow lacks some widths and units
            return array.astype("f8" if array.dtype.kind == "f" else "M8[us]", copy=False)
        return array if array.dtype.kind in "biu" and array.dtype.isnative else array.tolist()
    if isinstance(data, str | bytes | Mapping | Set) or not isinstance(data, Iterable) or hasattr(data, "__array__"):
        name = key.removeprefix(GROUP)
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

"""Lists, NumPy arrays, and pandas, Polars or Arrow columns."""

from collections.abc import Iterable, Iterator, Mapping, Set
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa

from classmetrics.errors import invalid, quote
from classmetrics.inputs.columns import matrix_table, table_of_columns
from classmetrics.inputs.table import GROUP, Column, Table
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import Options, from_values
from classmetrics.schemas.request import COLUMN_NAMES

_PIECE = 1 << 18  # rows; few enough to stay in the processor's cache


def read_arguments(arguments: Mapping[str, Any], limits: Limits) -> Table:
    """The same keys as in a JSON object."""
    columns, options = split_arguments(arguments)
    if "confusion_matrix" in columns:
        matrix = columns.pop("confusion_matrix")
        return matrix_table(_items("confusion_matrix", matrix), list(columns), options, limits)
    return table_of_columns({key: _pieces(as_column(key, column)) for key, column in flatten(columns).items()}, options)


def split_arguments(arguments: Mapping[str, Any]) -> tuple[dict[str, Any], Options]:
    columns = {name: value for name, value in arguments.items() if name in COLUMN_NAMES and value is not None}
    return columns, read_options({name: value for name, value in arguments.items() if name not in COLUMN_NAMES})


def read_options(options: Mapping[str, Any]) -> Options:
    return from_values({name: _plain(value) for name, value in options.items()}, others=COLUMN_NAMES)


def flatten(columns: dict[str, Any]) -> dict[str, Any]:
    groups = columns.get("group_values", {})
    if hasattr(groups, "columns"):  # a data frame
        groups = {name: groups[name] for name in groups.columns}
    if not isinstance(groups, Mapping):
        raise invalid('group_values should be a dict of columns, such as {"region": regions}.')
    others = {name: column for name, column in columns.items() if name != "group_values"}
    return others | {f"{GROUP}{name}": column for name, column in groups.items()}


def as_column(key: str, data: Any) -> Column:
    if hasattr(data, "toarray"):  # SciPy's sparse matrices
        data = data.toarray()
    if hasattr(data, "columns"):  # a data frame of scores or indicators
        data = np.asarray(data)
    if not isinstance(data, list | np.ndarray) and (hasattr(data, "__arrow_c_stream__") or isinstance(data, pa.Array)):
        # Arrow would have to guess one type for a pandas column of objects.
        return (
            data.tolist()
            if str(getattr(data, "dtype", "")) == "object"
            else pa.chunked_array(data if hasattr(data, "__arrow_c_stream__") else [data])
        )
    if np.ma.isMaskedArray(data):
        return list(data.tolist())
    if hasattr(data, "__array__") and (array := np.asarray(data)).ndim:
        return array if array.dtype.kind in "biufM" else array.tolist()
    return _items(key, data)


def _items(key: str, data: Any) -> list[Any]:
    if isinstance(data, str | bytes | Mapping | Set) or not isinstance(data, Iterable) or getattr(data, "ndim", 1) == 0:
        raise invalid(
            f"{key.removeprefix(GROUP)} is {quote(data)}. "
            "It should be a list, an array or a series, with one item a row."
        )
    return data if isinstance(data, list) else list(np.asarray(data) if hasattr(data, "columns") else data)


def _pieces(column: Column) -> Iterator[Column]:
    for start in range(0, len(column), _PIECE):
        piece = column[start : start + _PIECE]
        yield piece.combine_chunks() if isinstance(piece, pa.ChunkedArray) else piece


def _plain(value: Any) -> Any:
    """An option as JSON would hold it."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | Set):
        return [_plain(item) for item in value]
    return value

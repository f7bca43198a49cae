"""A data frame that holds all the columns. They are chosen as those of a file are."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from classmetrics.cells.codes import as_list
from classmetrics.errors import Fix, invalid
from classmetrics.readers.frames import column_names
from classmetrics.readers.layout import Layout
from classmetrics.readers.likely import PREVIEW_ROWS, Preview
from classmetrics.readers.nested import ABSENT, pattern_parents, value_at, wanted_paths
from classmetrics.readers.preview import MOST_COLUMNS, preview_of_records
from classmetrics.readers.python_columns import as_column, pieces
from classmetrics.readers.usual_names import column_key
from classmetrics.schemas.options import Options
from classmetrics.schemas.roles import GROUP, TIMESTAMP, Key, keys_of

_FOR_FILES = frozenset({"header", "charset", "id_column", "repeated_truth", "unmatched_truth"})
_Named = list[tuple[str, Any]]  # a name may stand twice, which the layout refuses if it is needed


def find_in_frame(
    frame: Any, beside: Mapping[Key, Any], options: Options, multilabel: bool
) -> tuple[dict[Key, Any], dict[Key, str], Options]:
    """The columns that are used, their names, and the options. Those `beside` the frame join it, under their own."""
    if names := sorted(options.model_fields_set & _FOR_FILES):
        raise invalid(f"{names[0]} cannot apply. It is for files.", Fix("To do without", dict.fromkeys(names)))
    options = _naming(beside, options)
    layout, replaced = Layout(options, multilabel), {column_key(key.name) for key in beside}
    columns = [(name, data) for name, data in _columns_of(frame) if column_key(name) not in replaced]
    columns += [(key.name, data) for key, data in beside.items()]
    columns += _nested(columns, layout)
    positions = layout.find([name for name, _ in columns], lambda: _preview(columns))
    used = {key: columns[position] for key, position in positions.items()}
    return {key: data for key, (_, data) in used.items()}, {key: name for key, (name, _) in used.items()}, options


def _columns_of(frame: Any) -> _Named:
    if isinstance(frame, Mapping):
        return [(str(name), data) for name, data in frame.items()]
    if not hasattr(frame, "iloc"):
        return [(name, frame[name]) for name in column_names(frame) or ()]
    # In pandas, a named index is a column too, as it is in the frame's files.
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    indexes = [(name, frame.index.get_level_values(name)) for name in levels]
    return [(str(name), data) for name, data in (*frame.items(), *indexes)]


def _naming(beside: Mapping[Key, Any], options: Options) -> Options:
    names: dict[str, Any] = {}
    for key in beside:
        if key.role is not GROUP and (key is not TIMESTAMP or options.uses_time):
            if options.column(key.role) is not None:
                option = f"{key.name}_column"
                raise invalid(f"Set {key.name} or {option}, not both.", Fix(f"To keep {key.name}", {option: None}))
            names[f"{key.name}_column"] = key.name
    if groups := [key.name for key in keys_of(GROUP, beside)]:
        names["group_by"] = list(dict.fromkeys([*(options.group_by or ()), *groups]))
    return options.model_copy(update=names) if names else options


def _nested(columns: _Named, layout: Layout) -> _Named:
    """The paths into dicts, structs and lists that the layout asks for."""
    taken = {column_key(name) for name, _ in columns}
    found: _Named = []

    def values_at(path: str) -> list[Any]:
        name, data = next(((name, data) for name, data in columns if f"{path}.".startswith(f"{name}.")), ("", []))
        return [value_at({name: cell}, path) for cell in _cells(name, data)]

    paths = wanted_paths(layout)
    for parent in pattern_parents(layout):
        fields = dict.fromkeys(field for cell in values_at(parent) if isinstance(cell, dict) for field in cell)
        paths += [f"{parent}.{field}" for field in fields]
    for path in (path for path in paths if column_key(path) not in taken):
        values = values_at(path)
        if any(value is not ABSENT for value in values):
            found.append((path, [None if value is ABSENT else value for value in values]))
    return found


def _cells(name: str, data: Any) -> list[Any]:
    return [cell for piece in pieces(as_column(name, data)) for cell in as_list(piece)]


def _preview(columns: _Named) -> Preview:
    first = {name: _first_cells(name, data) for name, data in columns[:MOST_COLUMNS]}
    rows = max(map(len, first.values()), default=0)
    return preview_of_records(
        [{name: own[row] for name, own in first.items() if row < len(own)} for row in range(rows)]
    )


def _first_cells(name: str, data: Any) -> list[Any]:
    try:
        return _cells(name, getattr(data, "iloc", data)[:PREVIEW_ROWS])
    except (pa.ArrowException, TypeError, KeyError, OverflowError):  # a column that nobody asked for may hold anything
        return []

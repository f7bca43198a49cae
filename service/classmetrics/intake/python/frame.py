"""A data frame that holds all the columns. They are chosen as those of a file are."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from classmetrics.columns.choice import Choice, choose
from classmetrics.columns.wanted import Wanted
from classmetrics.errors import Fix, invalid
from classmetrics.formats.nested import ABSENT, paths_in, value_at
from classmetrics.formats.raw import SAMPLE_ROWS, FirstRows, Reading, TableSample, column_key
from classmetrics.formats.samples import MOST_COLUMNS, first_rows_of_records, records_of
from classmetrics.intake.python.axes import column_names
from classmetrics.intake.python.columns import as_column, pieces
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import JOIN_OPTIONS, Options
from classmetrics.schemas.roles import GROUP, TIMESTAMP, Key, keys_of
from classmetrics.schemas.tasks import Task
from classmetrics.values.codes import as_list

_FILE_OPTIONS = frozenset({"header", "charset", "sheet", "records_path", *JOIN_OPTIONS})
_NamedColumns = list[tuple[str, Any]]  # not a dict: a name may repeat, which matters only if it is used


def find_in_frame(frame: Any, beside: Mapping[Key, Any], options: Options, task: Task) -> tuple[dict[Key, Any], Choice]:
    """The columns that are used, and how they were chosen. `beside` holds columns passed as separate arguments."""
    if names := sorted(
        options.model_fields_set & _FILE_OPTIONS - ({"id_column"} if options.includes("mistakes") else set())
    ):
        raise invalid(f"{names[0]} cannot apply. It is for files.", Fix("To do without", dict.fromkeys(names)))
    wanted, replaced = Wanted(_with_column_options(beside, options), task), {column_key(key.name) for key in beside}
    columns = [(name, data) for name, data in _columns_of(frame) if column_key(name) not in replaced]
    columns += [(key.name, data) for key, data in beside.items()]
    columns += _nested_columns(columns, wanted.reading(Limits()))
    choice = choose(TableSample([name for name, _ in columns], lambda: _first_rows(columns)), wanted)
    by_name = dict(columns)
    return {key: by_name[name] for key, name in choice.columns.items()}, choice


def _columns_of(frame: Any) -> _NamedColumns:
    if isinstance(frame, Mapping):
        return [(str(name), data) for name, data in frame.items()]
    if not hasattr(frame, "iloc"):
        return [(name, frame[name]) for name in column_names(frame) or ()]
    # In pandas, a named index is a column too, as it is in the frame's files.
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    indexes = [(name, frame.index.get_level_values(name)) for name in levels]
    return [(str(name), data) for name, data in (*frame.items(), *indexes)]


def _with_column_options(beside: Mapping[Key, Any], options: Options) -> Options:
    """The options, set so that each column passed beside the frame is chosen for its role."""
    names: dict[str, Any] = {}
    for key in beside:
        if key.role is not GROUP and (key is not TIMESTAMP or options.uses_time):
            if options.column(key.role) is not None:
                option = f"{key.name}_column"
                raise invalid(f"Set {key.name} or {option}, not both.", Fix(f"To keep {key.name}", {option: None}))
            names[f"{key.name}_column"] = key.name
    raw = {key.name for key in options.members if key.role is not GROUP}
    if groups := [key.name for key in keys_of(GROUP, beside) if key.name not in raw]:
        names["group_by"] = list(dict.fromkeys([*(options.group_by or ()), *groups]))
    return options.model_copy(update=names) if names else options


def _nested_columns(columns: _NamedColumns, reading: Reading) -> _NamedColumns:
    """The paths into dicts, structs and lists that were asked for."""
    taken = {column_key(name) for name, _ in columns}
    asked = [
        path for path in (*reading.paths, *reading.parents) if path in reading.parents or column_key(path) not in taken
    ]
    found: _NamedColumns = []
    for name, data in columns:
        if any(f"{path}.".startswith(f"{name}.") for path in asked):
            records = [{name: cell} for cell in _cells(name, data)]
            for path in (path for path in paths_in(records, reading) if column_key(path) not in taken):
                values = (value_at(record, path) for record in records)
                found.append((path, [None if value is ABSENT else value for value in values]))
    return found


def _cells(name: str, data: Any) -> list[Any]:
    return [cell for piece in pieces(as_column(name, data)) for cell in as_list(piece)]


def _first_rows(columns: _NamedColumns) -> FirstRows:
    first = {name: _first_cells(name, data) for name, data in columns[:MOST_COLUMNS]}
    return first_rows_of_records(records_of(first))


def _first_cells(name: str, data: Any) -> list[Any]:
    try:
        return _cells(name, getattr(data, "iloc", data)[:SAMPLE_ROWS])
    except (pa.ArrowException, TypeError, KeyError, OverflowError):  # a column that nobody asked for may hold anything
        return []

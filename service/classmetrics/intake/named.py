"""Columns that come under their own names, as in a JSON object or a Python call."""

from collections.abc import Iterator
from types import GeneratorType
from typing import Any

from classmetrics.columns.table import Table
from classmetrics.errors import ClassmetricsError, Fix, invalid, quote
from classmetrics.formats.raw import Batch
from classmetrics.schemas.options import MOST_GROUP_COLUMNS, Options
from classmetrics.schemas.roles import GROUP, Y_TRUE, Key, Member, keys_of
from classmetrics.values.codes import Column, Pieces


def table_of_columns(columns: dict[Key, Column | Pieces], options: Options, is_json: bool = False) -> Table:
    """A long column comes in pieces, of any lengths."""
    names: dict[Key, str] = {key: key.name for key in columns if key.role is not GROUP}
    if len(names) < len(columns) or options.group_by is not None or options.slice_by or options.show_columns:
        members = _in_group_values(columns, options)
        columns = columns | members
        names |= {key: key.name for key in members}
    return Table(options, names, batches_of({key: columns[key] for key in names}), has_header=False, is_json=is_json)


def _in_group_values(columns: dict[Key, Column | Pieces], options: Options) -> dict[Key, Column | Pieces]:
    """Each of its columns makes groups, unless it is only there to be searched or shown."""
    given = {key.name: columns[key] for key in keys_of(GROUP, columns)}
    raw = [key for key in options.members if key.role.holds == "raw" and key not in columns]
    for key in (key for key in raw if key.name not in given):
        cause = f"{key.role.option} names {quote(key.name)}. Here, send the values of that column in group_values."
        raise ClassmetricsError("column_not_found", cause, list(given)[:1000])
    groups = [name for name in given if all(key.name != name for key in raw)]
    if options.group_by is not None and not {*groups} <= {*options.group_by} <= given.keys():
        fixes = [Fix("To group by all that it holds", {"group_by": None})] if groups else []
        raise invalid("group_by names a table's columns. Here, send the values themselves in group_values.", *fixes)
    if len(groups) > MOST_GROUP_COLUMNS:
        raise invalid(f"group_values has {len(groups):,} columns. It takes at most {MOST_GROUP_COLUMNS}.")
    keys = [*(Member(GROUP, name) for name in options.group_by or groups), *raw]
    reused = {key.name: given[key.name] for key in raw}  # pieces can be read only once
    shared = {name: list(column) for name, column in reused.items() if isinstance(column, GeneratorType)}
    return {key: (piece for piece in shared[key.name]) if key.name in shared else given[key.name] for key in keys}


def batches_of(columns: dict[Key, Any]) -> Iterator[Batch[Key]]:
    if GeneratorType not in map(type, columns.values()) and len(set(map(len, columns.values()))) == 1:
        return iter([Batch(columns)])
    return _aligned({key: part if isinstance(part, GeneratorType) else iter([part]) for key, part in columns.items()})


def _aligned(columns: dict[Key, Iterator[Column]]) -> Iterator[Batch[Key]]:
    held: dict[Key, Column] = {key: [] for key in columns}
    done = 0
    while True:
        held = {key: piece if len(piece) else next(columns[key], []) for key, piece in held.items()}
        rows = min(map(len, held.values()))
        if not rows:
            break
        yield Batch({key: piece if len(piece) == rows else piece[:rows] for key, piece in held.items()})
        held = {key: piece[rows:] if len(piece) > rows else [] for key, piece in held.items()}
        done += rows
    if any(map(len, held.values())):
        lengths = {key: done + len(piece) + sum(map(len, columns[key])) for key, piece in held.items()}
        first = Y_TRUE if Y_TRUE in lengths else next(iter(lengths))  # drift needs no truth
        other = next(key for key in lengths if lengths[key] != lengths[first])
        called = f"the group column {quote(other.name)}" if other.role.is_family else other.name
        raise ClassmetricsError(
            "length_mismatch",
            f"{first.name} has {lengths[first]:,} rows, but {called} has {lengths[other]:,}. "
            "Each column needs one item a row.",
        )

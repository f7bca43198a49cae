"""A column's name may be a path into nested values, such as `choices.0.text`. An absent step is a missing value."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, repeat
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classmetrics.formats.raw import Reading, column_key
from classmetrics.values.codes import plain_text

Steps = tuple[str | int, ...]  # a column's name, then a field's or key's name or a list's position for each level
ABSENT = msgspec.UNSET
_MOST_STEPS = 16


def values_at(records: Sequence[Any], path: str) -> Iterator[Any]:
    return map(value_at, records, repeat(path))


def paths_in(records: Sequence[Any], reading: Reading, follow: Callable[..., Iterator[Any]] = values_at) -> list[str]:
    """Those of the paths that were asked for that lead somewhere in decoded JSON."""
    paths = [path for path in reading.paths if any(value is not ABSENT for value in follow(records, path))]
    for parent in reading.parents:
        objects = (value for value in follow(records, parent) if isinstance(value, dict))
        paths += [f"{parent}.{key}" for key in dict.fromkeys(chain.from_iterable(objects))]
    return list(dict.fromkeys(paths))


def value_at(value: Any, path: str) -> Any:
    """The value at a path into decoded JSON, or ABSENT."""
    if type(value) is dict and path in value:  # the last step, as a rule
        return value[path]
    for step, rest in splits(path):
        if isinstance(value, dict) and step in value:
            inner = value[step]
        elif isinstance(value, list) and _is_position(step) and int(step) < len(value):
            inner = value[int(step)]
        else:
            continue
        if (found := inner if rest is None else value_at(inner, rest)) is not ABSENT:
            return found
    return ABSENT


def columns_of(schema: pa.Schema, reading: Reading) -> tuple[list[str], dict[str, Steps]]:
    """The names in an Arrow schema, then the paths into it that were asked for; and the way to each."""
    row, paths = pa.struct(schema), list(reading.paths)
    for parent in reading.parents:
        if (found := _resolve(row, parent)) and pa.types.is_struct(found[1]):
            paths += [f"{parent}.{field.name}" for field in found[1]]
    taken = set(map(column_key, schema.names))
    nested = {path: found[0] for path in paths if column_key(path) not in taken and (found := _resolve(row, path))}
    return [*schema.names, *nested], {name: (name,) for name in schema.names} | nested


def column_at(batch: pa.RecordBatch, steps: Steps) -> pa.Array:
    """Only positions are followed down the steps, so nothing is copied but the values at their end."""
    column, rows = batch[steps[0]], None
    for step in steps[1:]:
        if pa.types.is_struct(column.type):
            column = pc.struct_field(column, [step])
            continue
        if pa.types.is_map(column.type):
            offsets, keys = column.offsets.to_numpy(), column.values.field(0).cast(pa.large_string())
            hits = np.append(np.asarray(pc.equal(keys, step)).nonzero()[0], len(keys))
            places = hits[hits.searchsorted(offsets[:-1])]
            absent, column = (places >= offsets[1:]) | np.asarray(column.is_null()), column.values.field(1)
        else:
            lengths = column.value_lengths().fill_null(0).to_numpy()
            places, absent, column = lengths.cumsum() - lengths + step, lengths <= step, column.flatten()
        inner = pa.array(places, mask=absent)
        rows = inner if rows is None else inner.take(rows)
    return column if rows is None else plain_text(column).take(rows)


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType) and not pa.types.is_map(kind)


def _resolve(kind: pa.DataType, path: str) -> tuple[Steps, pa.DataType] | None:
    for step, rest in splits(path):
        for taken, inner in _inside(kind, step, is_last=rest is None):
            if found := ((), inner) if rest is None else _resolve(inner, rest):
                return (taken, *found[0]), found[1]
    return None


def _inside(kind: pa.DataType, step: str, is_last: bool) -> Iterator[tuple[str | int, pa.DataType]]:
    if pa.types.is_struct(kind) and kind.get_field_index(step) >= 0:
        yield step, kind.field(step).type
    elif is_list(kind) and _is_position(step):
        yield int(step), kind.value_type
    # Any text may be a map's key, so one with dots is tried only where no further step could follow.
    elif pa.types.is_map(kind) and ("." not in step or (is_last and not kind.item_type.num_fields)):
        yield step, kind.item_type


@lru_cache(maxsize=256)
def splits(path: str) -> Sequence[tuple[str, str | None]]:
    """Each first step that a path could have, with the rest. A name may hold dots itself, and the longest wins."""
    parts = path.split(".", _MOST_STEPS)
    ends: Iterable[int] = range(len(parts) - 1, 0, -1) if len(parts) <= _MOST_STEPS else ()
    return [(path, None), *((".".join(parts[:end]), ".".join(parts[end:])) for end in ends)]


def _is_position(step: str) -> bool:
    return step.isascii() and step.isdigit() and len(step) < 10

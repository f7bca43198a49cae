"""Spans that come with their ends: `{start, end, label}`, or the three in a list, as spaCy and doccano have them."""

from collections.abc import Mapping
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa

from classmetrics.core.arrays import Ints
from classmetrics.errors import quote, quote_some
from classmetrics.values.codes import LIST_TYPES, BadCell, Coded, Column, as_list, code, row_of

_FIELDS = ("start", "end", "label")
_MOST = 2**31 - 1
_FORM = 'A span is {"start": 0, "end": 5, "label": "PER"}, or [0, 5, "PER"].'


def are_offsets(items: Column) -> bool:
    """The first item tells. Tags may be numbers, but are never lists or objects."""
    return len(items) > 0 and isinstance(as_list(items[:1])[0], (Mapping, *LIST_TYPES))


def read_offsets(lengths: Ints, items: Column) -> tuple[Ints, Coded, Ints]:
    """Each span's row, its class, and its start and end: [spans, 2]."""
    row = np.arange(len(lengths)).repeat(np.maximum(lengths, 0))
    try:
        starts, ends, labels = _fields(items)
        places, classes = np.stack([_whole(starts), _whole(ends)], axis=1), code(labels)
    except BadCell as item:
        raise BadCell(row_of(item.row, lengths), item.complaint) from None
    if (is_void := places[:, 1] <= places[:, 0]).any():
        start, end = places[first := is_void.argmax()]
        fault = "ends before it starts." if end < start else "is empty. The end lies outside a span: is it one short?"
        raise BadCell(row[first], f"holds a span from {start} to {end}, which {fault}")
    distinct = classes.values_at(np.arange(len(classes.values)))
    if (has_none := np.array([value is None or value == "" for value in distinct], bool)[classes.codes]).any():
        raise BadCell(row[has_none.argmax()], "holds a span that has no label.")
    return row, classes, places


def _fields(items: Column) -> list[Column]:
    if isinstance(items, pa.StructArray) and not items.null_count and {*_FIELDS} <= {one.name for one in items.type}:
        return [items.field(name) for name in _FIELDS]
    spans = as_list(items)
    kinds = set(map(type, spans))
    if kinds == {dict}:
        try:
            return [list(map(itemgetter(name), spans)) for name in _FIELDS]
        except KeyError:
            pass  # it is worded below
    return list(map(list, zip(*map(_triple, spans, range(len(spans))), strict=True)))


def _triple(span: Any, position: int) -> Any:
    if isinstance(span, Mapping):
        span = {"label": span["entity_group"], **span} if "entity_group" in span else span  # Hugging Face's
        if lacking := [name for name in _FIELDS if name not in span]:
            raise BadCell(position, f"holds a span with {quote_some(list(span), 6)}, but no {lacking[0]}. {_FORM}")
        return itemgetter(*_FIELDS)(span)
    if isinstance(span, LIST_TYPES) and len(span) == len(_FIELDS):
        return span
    raise BadCell(position, f"holds {quote(span)} among spans. {_FORM}")


def _whole(offsets: Column) -> Ints:
    if isinstance(offsets, pa.Array) and pa.types.is_integer(offsets.type) and not offsets.null_count:
        numbers = np.asarray(offsets)
    else:
        values = as_list(offsets)
        are_plain = set(map(type, values)) == {int} and max(map(abs, values)) <= _MOST
        numbers = np.array(values if are_plain else list(map(_offset, values)), np.int64)
    if (is_odd := (numbers < 0) | (numbers > _MOST)).any():
        first = int(is_odd.argmax())
        value = as_list(offsets[first : first + 1])[0]
        raise BadCell(first, f"holds the offset {quote(value)}. An offset is a whole number from 0 to {_MOST:,}.")
    return numbers.astype(np.int32)


def _offset(value: Any) -> int:
    """-1 if it is none."""
    is_number = isinstance(value, int | float | np.number) and not isinstance(value, bool)
    return int(value) if is_number and 0 <= value <= _MOST and value % 1 == 0 else -1

"""The distinct raw values of a column, as plain Python values."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from enum import Enum
from itertools import accumulate, chain
from typing import Any
from uuid import UUID

import numpy as np

from classmetrics.cells.codes import BadCell, Coded, code, is_absent
from classmetrics.cells.spellings import Value
from classmetrics.core.arrays import Ints
from classmetrics.errors import quote
from classmetrics.schemas.fields import Spelling

Vocabulary = tuple[Value, ...]
_PLAIN: frozenset[type] = frozenset({str, int, bool, Spelling, type(None)})


class ListAsLabel(BadCell):
    """Whether it may be a set of labels depends on the column."""


def vocabulary_of(column: Coded, codes: Ints, is_text: bool) -> tuple[Vocabulary, Ints]:
    """The values that `codes` use, and the position of each code's value among them."""
    used = np.bincount(codes).nonzero()[0]
    values = column.values_at(used)
    if is_text:
        values = list(map(Spelling, values))
    elif not set(map(type, values)) <= _PLAIN:
        values = [_plain(value, codes, own) for value, own in zip(values, used.tolist(), strict=True)]
    ids = np.zeros(len(column.values), np.int32)
    if len(set(values)) == len(values):
        ids[used] = np.arange(len(used))
        return tuple(values), ids.take(codes)
    distinct = code(values)
    ids[used] = distinct.codes
    return tuple(distinct.values), ids.take(codes)


def unite(vocabularies: Sequence[Vocabulary]) -> tuple[Vocabulary, list[Ints]]:
    """All their values, and where each one's own stand among those."""
    united = code(list(chain.from_iterable(vocabularies)))
    return tuple(united.values), np.split(united.codes, list(accumulate(map(len, vocabularies)))[:-1])


def _plain(value: Any, codes: Ints, own: int) -> Value:
    if isinstance(value, Spelling):
        return value
    value = value.value if isinstance(value, Enum) else value.item() if isinstance(value, np.generic) else value
    if is_absent(value):
        return None
    if isinstance(value, Decimal):
        return (
            int(value) if value.is_finite() and value == value.to_integral_value() else _plain(float(value), codes, own)
        )
    if isinstance(value, date | UUID) or type(value).__name__ == "Period":  # as a CSV file would spell them
        return str(value)
    for kind in (bool, int, float, str):
        if isinstance(value, kind):
            return kind(value)
    complaint = f"holds {quote(value)}. A label is text, an integer or a boolean."
    first = value[0] if isinstance(value, list) and value else value
    if isinstance(first, dict):
        path = ".0" * (first is not value) + f".{next(iter(first), 'label')}"
        complaint += f" To use a field inside it, add its path to the column's name, such as {quote(path)}."
    is_set = isinstance(value, list) and not isinstance(first, dict)
    raise (ListAsLabel if is_set else BadCell)((codes == own).argmax(), complaint)

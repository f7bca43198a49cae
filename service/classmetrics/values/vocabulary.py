"""The distinct raw values of a column, as plain Python values."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from enum import Enum
from itertools import accumulate, chain
from typing import Any
from uuid import UUID

import numpy as np

from classmetrics.core.arrays import Ints
from classmetrics.errors import quote
from classmetrics.schemas.fields import Spelling
from classmetrics.values.codes import BadCell, Coded, code, is_absent
from classmetrics.values.spellings import Value

Vocabulary = tuple[Value, ...]
_PLAIN_TYPES: frozenset[type] = frozenset({str, int, bool, Spelling, type(None)})


class ListAsLabel(BadCell):
    """A list where a label should be. The caller knows the column's role, and so whether to suggest multilabel."""


def vocabulary_of(column: Coded, codes: Ints, is_text: bool) -> tuple[Vocabulary, Ints]:
    """The values that `codes` use, and the position of each code's value among them."""
    is_used = np.zeros(len(column.values), bool)
    is_used[codes] = True
    used = is_used.nonzero()[0]
    are_all_used = len(used) == len(column.values)
    values = column.values if are_all_used and isinstance(column.values, list) else column.values_at(used)
    if is_text:
        values = list(map(Spelling, values))
    elif not set(map(type, values)) <= _PLAIN_TYPES:
        values = [
            _plain_value(value, codes, value_code) for value, value_code in zip(values, used.tolist(), strict=True)
        ]
    are_distinct = len(set(values)) == len(values)
    if len(used) and used[-1] < len(used) and are_distinct:  # the codes are those positions already
        return tuple(values), codes if codes.base is None else codes.copy()  # a view would keep its whole piece alive
    ids = np.zeros(len(column.values), np.int32)
    if are_distinct:
        ids[used] = np.arange(len(used))
        return tuple(values), ids.take(codes)
    distinct = code(values)
    ids[used] = distinct.codes
    return tuple(distinct.values), ids.take(codes)


def unite(vocabularies: Sequence[Vocabulary]) -> tuple[Vocabulary, list[Ints]]:
    """The union of the vocabularies, and for each of them the positions of its values in that union."""
    united = code(list(chain.from_iterable(vocabularies)))
    return tuple(united.values), np.split(united.codes, list(accumulate(map(len, vocabularies)))[:-1])


def _plain_value(value: Any, codes: Ints, value_code: int) -> Value:
    """The value as a built-in type. `codes` and `value_code` serve only to name the row if it is refused."""
    if isinstance(value, Spelling):
        return value
    value = value.value if isinstance(value, Enum) else value.item() if isinstance(value, np.generic) else value
    if is_absent(value):
        return None
    if isinstance(value, Decimal):
        is_whole = value.is_finite() and value == value.to_integral_value()
        return int(value) if is_whole else _plain_value(float(value), codes, value_code)
    if isinstance(value, date | UUID) or type(value).__name__ == "Period":  # as a CSV file would spell them
        return str(value)
    if isinstance(value, bytes):  # as HDF5 files and NumPy's "S" arrays hold text
        try:
            return value.decode()
        except UnicodeError:
            raise BadCell(
                (codes == value_code).argmax(), "holds bytes that are not UTF-8 text. Decode them first."
            ) from None
    for kind in (bool, int, float, str):
        if isinstance(value, kind):
            return kind(value)
    complaint = f"holds {quote(value)}. A label is text, an integer or a boolean."
    first = value[0] if isinstance(value, list) and value else value
    if isinstance(first, dict):
        field = next(iter(first), "label")
        path = f".0.{field}" if isinstance(value, list) else f".{field}"
        complaint += f" To use a field inside it, add its path to the column's name, such as {quote(path)}."
    is_set = isinstance(value, list) and not isinstance(first, dict)
    raise (ListAsLabel if is_set else BadCell)((codes == value_code).argmax(), complaint)

"""The distinct raw values of one column, across all its batches."""

from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

import numpy as np

from classmetrics.core.arrays import Ints
from classmetrics.errors import quote
from classmetrics.inputs.cells import BadCell, is_absent
from classmetrics.inputs.spellings import Value
from classmetrics.inputs.table import Coded
from classmetrics.schemas.fields import Spelling

_PLAIN: frozenset[type] = frozenset({str, int, bool, Spelling, type(None)})


class Vocabulary:
    def __init__(self) -> None:
        self.values: list[Value] = []
        # By type first, because to Python 1, 1.0 and True are one key.
        self._ids: dict[type, dict[Value, int]] = {kind: {} for kind in (*_PLAIN, float)}

    def ids(self, column: Coded, codes: Ints, is_text: bool) -> Ints:
        """The id of each of `codes`. Values that none of them uses stay out."""
        used = np.bincount(codes).nonzero()[0]
        found: list[int] = []
        for value in column.values_at(used):
            if type(value) not in _PLAIN:
                try:
                    value = _plain(value)
                except TypeError:
                    hint = " For label sets, use /v1/evaluate/multilabel." if isinstance(value, list) else ""
                    complaint = f"holds {quote(value)}. A label is text, an integer or a boolean.{hint}"
                    raise BadCell((codes == used[len(found)]).argmax(), complaint) from None
            known = self._ids[Spelling if is_text else type(value)]
            position = known.get(value)
            if position is None:
                position = known[value] = len(self.values)
                self.values.append(Spelling(value) if is_text else value)
            found.append(position)
        table = np.zeros(len(column.values), np.int32)
        table[used] = found
        return table.take(codes)


def _plain(value: Any) -> Value:
    value = value.value if isinstance(value, Enum) else value.item() if isinstance(value, np.generic) else value
    if is_absent(value):
        return None
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == value.to_integral_value() else _plain(float(value))
    if isinstance(value, date | UUID):  # as a CSV file would spell them
        return str(value)
    for kind in (bool, int, float, str):
        if isinstance(value, kind):
            return kind(value)
    raise TypeError

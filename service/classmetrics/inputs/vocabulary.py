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
        self._ids: dict[type, dict[Value, int]] = {}

    def ids(self, column: Coded, codes: Ints, is_text: bool) -> Ints:
        """The id of each of `codes`. Values that none of them uses stay out."""
        used = np.bincount(codes).nonzero()[0]
        values = column.values_at(used)
        kinds = set(map(type, values))
        if not kinds <= _PLAIN:
            values = [_plain(value, codes, code) for value, code in zip(values, used.tolist(), strict=True)]
            kinds = set(map(type, values))
        # To Python 1, 1.0 and True are one key, so each type has its own ids.
        by_kind = {kind: self._ids.setdefault(Spelling if is_text else kind, {}) for kind in kinds}
        found = [by_kind[type(value)].get(value, -1) for value in values]
        for position in [position for position, known in enumerate(found) if known < 0]:
            value = values[position]
            found[position] = by_kind[type(value)].setdefault(value, len(self.values))
            if found[position] == len(self.values):
                self.values.append(Spelling(value) if is_text else value)
        table = np.zeros(len(column.values), np.int32)
        table[used] = found
        return table.take(codes)


def _plain(value: Any, codes: Ints, code: int) -> Value:
    if isinstance(value, Spelling):
        return value
    value = value.value if isinstance(value, Enum) else value.item() if isinstance(value, np.generic) else value
    if is_absent(value):
        return None
    if isinstance(value, Decimal):
        return (
            int(value)
            if value.is_finite() and value == value.to_integral_value()
            else _plain(float(value), codes, code)
        )
    if isinstance(value, date | UUID) or type(value).__name__ == "Period":  # as a CSV file would spell them
        return str(value)
    for kind in (bool, int, float, str):
        if isinstance(value, kind):
            return kind(value)
    hint = " For label sets, use /v1/evaluate/multilabel." if isinstance(value, list) else ""
    raise BadCell((codes == code).argmax(), f"holds {quote(value)}. A label is text, an integer or a boolean.{hint}")

"""Batches that wait to be counted together. To count 32 rows takes as long as to count 10,000."""

from collections.abc import Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from classmetrics.intake.python.columns import as_column
from classmetrics.schemas.options import Options
from classmetrics.schemas.roles import ROLE_NAMED

_MOST_VALUES = 1 << 18
Form = list[tuple[Any, ...]]  # each column's name, type and width


class HeldBatch(NamedTuple):
    form: Form
    columns: list[Any]  # copies
    values: int


def held(data: Mapping[str, Any], options: Options) -> HeldBatch | None:
    """A copy of a small batch whose cells cannot be refused. If one of its form was accepted, so is this one."""
    form, columns, values = [], [], 0
    for name, column in data.items():
        if not (role := ROLE_NAMED.get(name)):
            return None
        if type(column) is list and role.holds == "labels" and (types := set(map(type, column))) in ({int}, {str}):
            form.append((name, *types))
            values += len(column)
        elif type(column) is np.ndarray or hasattr(type(column), "detach"):
            column = as_column(name, column, role, options)
            if not (isinstance(column, np.ndarray) and column.size < _MOST_VALUES and _is_safe(column, role.holds)):
                return None
            form.append((name, column.dtype, *column.shape[1:]))
            values += column.size
        else:
            return None
        columns.append(column.copy())
    return HeldBatch(form, columns, values) if values and len(set(map(len, columns))) == 1 else None


def _is_safe(column: np.ndarray[Any, Any], holds: str) -> bool:
    if holds == "scores":
        return column.dtype.kind == "f" and not np.count_nonzero(np.isinf(column))
    return holds == "labels" and column.ndim == 1 and column.dtype.kind in "biu"


class Backlog:
    def __init__(self, form: Form | None = None, most_values: int = 0) -> None:
        """`form` is that of a batch that was accepted."""
        self._form, self._room = form, min(most_values, _MOST_VALUES)
        self._batches: list[list[Any]] = []

    @property
    def rows(self) -> int:
        return sum(len(columns[0]) for columns in self._batches)

    def takes(self, batch: HeldBatch | None) -> bool:
        if not (batch and batch.form == self._form and batch.values <= self._room):
            return False
        self._batches.append(batch.columns)
        self._room -= batch.values
        return True

    def joined(self) -> dict[str, Any]:
        """All its batches as one, which has no columns if there are none."""
        return {
            name: list(chain(*parts)) if isinstance(parts[0], list) else np.concatenate(parts)
            for (name, *_), parts in zip(self._form or (), zip(*self._batches, strict=True), strict=False)
        }

"""Rows become cells: equal rows merge, and their mass adds up."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Ints, constant

_ONE = np.broadcast_to(1.0, 1)
_EARLY_ROWS = 1 << 15


@dataclass(frozen=True)
class Mass:
    """What each cell stands for: its rows and, if weights were sent, their sum and sum of squares."""

    sums: Floats  # [1 or 3, cells]
    # Weights are held in this unit, a power of two near the largest, so that no square overflows.
    unit: float = 1.0
    is_ones: bool = False  # every row stands for itself alone, so sums are plain counts

    @classmethod
    def ones(cls, rows: int) -> "Mass":
        return cls(constant(_ONE, 1, rows), is_ones=True)

    @property
    def weighted(self) -> bool:
        return len(self.sums) == 3

    @property
    def rows(self) -> Floats:
        return self.sums[0, :]

    @property
    def weight(self) -> Floats:
        return self.sums[int(self.weighted), :]

    @property
    def square(self) -> Floats:
        return self.sums[-1, :]

    def take(self, cells: Ints | Bools) -> "Mass":
        return Mass(self.sums[:, cells], self.unit, self.is_ones)

    def as_counts(self, weight: Floats) -> Floats:
        """Sums of `weight` as callers see them: in their own unit, and whole unless weighted."""
        return weight * self.unit if self.weighted else weight.astype(np.int64)

    @staticmethod
    def join(parts: Sequence["Mass"]) -> "Mass":
        if all(part.is_ones for part in parts):
            return Mass.ones(sum(len(part.rows) for part in parts))
        unit = max(part.unit for part in parts)
        powers = np.arange(len(parts[0].sums))[:, None]
        return Mass(np.hstack([part.sums * (part.unit / unit) ** powers for part in parts]), unit)


def merge(keys: Sequence[Ints], mass: Mass) -> tuple[Ints, Mass]:
    """Merge the rows that agree in every key. Gives each cell's first row and its mass, in key order."""
    index, size = pack(keys)
    sums = np.array([np.bincount(index, None if mass.is_ones else values, size) for values in mass.sums], np.float64)
    occupied = sums[0].nonzero()[0]
    first = np.full(size, len(index))
    # Most cells show up early, so the later rows are looked at only if some have not.
    for start, stop in ((0, min(_EARLY_ROWS, len(index))), (_EARLY_ROWS, len(index))):
        np.minimum.at(first, index[start:stop], np.arange(start, stop))
        if stop == len(index) or first[occupied].max() < stop:
            break
    return first[occupied], Mass(sums[:, occupied], mass.unit)


def merged_places(keys: Sequence[Ints]) -> Ints:
    """Which of the cells that `merge` gives each row goes to."""
    index, size = pack(keys)
    return np.asarray((np.bincount(index, minlength=size) > 0).cumsum() - 1)[index]


def pack(keys: Sequence[Ints]) -> tuple[Ints, int]:
    """One number a row that sorts as its keys do, and a bound on it that is linear in the rows."""
    index, size = keys[0], 1
    for key in keys:
        radix = int(np.maximum.reduce(key, initial=0)) + 1
        if size * radix >= 2**62:
            index, size = _renumber(index)
        if size == 1:
            index = key
        elif radix > 1:
            index = np.multiply(index, radix, dtype=np.int64)
            index += key
        size *= radix
    return (index, size) if size <= max(2 * len(index), 4096) else _renumber(index)


def _renumber(index: Ints) -> tuple[Ints, int]:
    distinct, inverse = np.unique(index, return_inverse=True)
    return inverse, len(distinct)

"""Rows become cells: equal rows merge, and their mass adds up."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Ints, constant

_ONE = np.broadcast_to(1.0, 1)
_EARLY_ROWS = 1 << 15


class Mass:
    """What each cell stands for: its rows and, if weights were sent, their sum and sum of squares."""

    def __init__(self, sums: Floats, unit: float = 1.0, is_ones: bool = False) -> None:
        self.sums = sums  # [1 or 3, cells]
        self.unit = unit  # of the weights: a power of two near the largest, so that no square overflows
        self.is_ones = is_ones  # every row stands for itself alone, so sums are plain counts
        self.weighted = len(sums) == 3
        self.rows: Floats = sums[0]
        self.weight: Floats = sums[1] if self.weighted else self.rows
        self.square: Floats = sums[2] if self.weighted else self.rows

    def __reduce__(self) -> tuple[Any, ...]:
        return Mass, (self.sums, self.unit, self.is_ones)  # the other arrays are views

    @staticmethod
    @lru_cache(maxsize=1024)
    def ones(rows: int) -> "Mass":
        return Mass(constant(_ONE, 1, rows), is_ones=True)

    def take(self, cells: Ints | Bools) -> "Mass":
        if self.is_ones:  # they take no room
            return Mass.ones(np.count_nonzero(cells) if cells.dtype == bool else len(cells))
        return Mass(self.sums[:, cells], self.unit)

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
    occupied, merged = _add_up(index, size, mass)
    first = np.full(size, len(index))
    # Most cells show up early, so the later rows are looked at only if some have not.
    for start, stop in ((0, min(_EARLY_ROWS, len(index))), (_EARLY_ROWS, len(index))):
        np.minimum.at(first, index[start:stop], np.arange(start, stop))
        if stop == len(index) or first[occupied].max() < stop:
            break
    return first[occupied], merged


def merge_keys(keys: Sequence[Ints], sizes: Sequence[int], mass: Mass) -> tuple[Sequence[Ints], Mass]:
    """As `merge`, but gives each cell's keys, which are below `sizes`. Few cells need no search for a first row."""
    size = math.prod(sizes)
    if size > _most_dense(len(keys[0])):
        first, merged = merge(keys, mass)
        return [key[first] for key in keys], merged
    index = keys[0]
    for place in range(1, len(keys)):
        index = _joined(index, keys[place], sizes[place])
    occupied, merged = _add_up(index, size, mass)
    return np.unravel_index(occupied, sizes), merged


def _add_up(index: Ints, size: int, mass: Mass) -> tuple[Ints, Mass]:
    """The numbers that occur in `index`, and the mass of each."""
    if mass.is_ones:
        sums = np.bincount(index, None, size).astype(np.float64)[None]
    else:
        sums = np.array([np.bincount(index, values, size) for values in mass.sums], np.float64)
    occupied = sums[0].nonzero()[0]
    return occupied, Mass(sums.take(occupied, 1), mass.unit)


def merged_places(keys: Sequence[Ints]) -> Ints:
    """Which of the cells that `merge` gives each row goes to."""
    index, size = pack(keys)
    return np.asarray((np.bincount(index, minlength=size) > 0).cumsum() - 1)[index]


def first_of_each(index: Ints, size: int, most: int) -> Ints:
    """The positions, in order, of the first rows that have each number below `size`."""
    lacking, found, start, step = np.full(size, most), [index[:0]], 0, max(_EARLY_ROWS // 16, size)
    while start < len(index) and lacking.any():  # most numbers soon have enough, and their later rows need no sort
        rows = start + (lacking > 0).take(index[start : start + step]).nonzero()[0]
        numbers = index[rows]
        found.append(rows[turns(numbers, size) < lacking[numbers]])
        lacking = np.maximum(lacking - np.bincount(numbers, minlength=size), 0)
        start, step = start + step, 4 * step
    return np.concatenate(found, dtype=np.intp)


def turns(index: Ints, size: int) -> Ints:
    """For each row: how many earlier ones have its number."""
    order = index.astype(np.min_scalar_type(size)).argsort(kind="stable")  # small types sort in linear time
    counts, turn = np.bincount(index, minlength=size), np.empty(len(index), np.intp)
    turn[order] = np.arange(len(index)) - (counts.cumsum() - counts).repeat(counts)
    return turn


def by_row(values: Floats, cells: Sequence[Ints], rows: Sequence[Ints], size: int) -> Floats:
    """Each row's value, from those of the cells that `merge_keys` made of the rows. Both have two keys below `size`."""
    of_cells, of_rows = (_joined(first, second, size) for first, second in (cells, rows))
    if size**2 > _most_dense(8 * len(of_rows)):
        return np.asarray(values.take(of_cells.searchsorted(of_rows)))
    table = np.empty(size**2)
    table[of_cells] = values
    return table.take(of_rows)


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
            index = _joined(index, key, radix)
        size *= radix
    return (index, size) if size <= _most_dense(len(index)) else _renumber(index)


def _joined(index: Ints, key: Ints, radix: int) -> Ints:
    joined: Ints = np.multiply(index, radix, dtype=np.int64)
    joined += key
    return joined


def _most_dense(rows: int) -> int:
    """Up to this many possible cells, an array of them all is faster than a sort."""
    return max(2 * rows, 4096)


def _renumber(index: Ints) -> tuple[Ints, int]:
    distinct, inverse = np.unique(index, return_inverse=True)
    return inverse, len(distinct)

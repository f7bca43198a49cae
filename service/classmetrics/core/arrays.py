"""Array types, and the few operations that every formula shares."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from classmetrics.core.lazy import cached_property

Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[Any]
Range = tuple[Floats, Floats]
Label = str | int | bool

ROUNDING = 1e-12  # values closer than this are equal on paper
_FEW_ITEMS = 1000
_ZERO = np.broadcast_to(np.intp(0), 1)


def divide(top: Floats | float, bottom: Floats) -> Floats:
    """Division in which 0/0 is no error. NaN stands for undefined until the reply turns it into null."""
    quotient: Floats = top / (bottom if np.count_nonzero(bottom) == bottom.size else np.where(bottom, bottom, np.nan))
    return quotient


def has_nan(values: Floats) -> bool:
    return bool(np.count_nonzero(np.isnan(values)))  # on a few values, `any` takes twice as long


def fill(values: Floats, undefined: Floats | float) -> Floats:
    """With nothing to fill, it gives `values` itself."""
    is_undefined = np.isnan(values)
    return np.where(is_undefined, undefined, values) if np.count_nonzero(is_undefined) else values


def constant(value: NDArray[Any], *shape: int) -> NDArray[Any]:
    """One read-only value in any shape, which takes no memory and no time to fill."""
    return np.ndarray(shape, value.dtype, value, strides=(0,) * len(shape))


@lru_cache(maxsize=4)
def row_numbers(start: int, stop: int) -> Ints:
    """Read-only, so that the tables of many models can share them. Fresh memory costs more than filling it."""
    numbers = np.arange(start, stop)
    numbers.flags.writeable = False
    return numbers


def matches(ordered: Ints, wanted: Ints) -> tuple[Ints, Ints]:
    """A join: each pair of a position in `wanted`, and one in the sorted array that holds the same value."""
    starts = ordered.searchsorted(wanted)
    lengths = ordered.searchsorted(wanted, "right") - starts
    owner = np.repeat(np.arange(len(wanted)), lengths)
    return owner, np.arange(len(owner)) + (starts + lengths - lengths.cumsum())[owner]


@dataclass(frozen=True)
class Segments:
    """Which group each item is in, so that a formula runs once for all groups."""

    index: Ints
    count: int

    @staticmethod
    @lru_cache(maxsize=1024)
    def one(items: int) -> "Segments":
        return Segments(constant(_ZERO, items), 1)

    def as_one(self) -> "Segments":
        return Segments.one(len(self.index))

    def sum(self, values: Floats) -> Floats:
        """Sum the last axis within each group."""
        if self.count == 1:
            total: Floats = np.add.reduce(values, -1, np.float64, keepdims=True)
            return total
        if values.ndim == 1:
            return np.bincount(self.index, values, self.count).astype(np.float64, copy=False)
        rows = values.reshape(math.prod(values.shape[:-1]), len(self.index))
        if len(self.index) > _FEW_ITEMS:
            sums = np.array([self.sum(row) for row in rows])
        else:  # all rows in one pass
            index = self.index + self.count * np.arange(len(rows))[:, None]
            sums = np.bincount(index.ravel(), rows.ravel(), len(rows) * self.count).astype(np.float64, copy=False)
        return sums.reshape(*values.shape[:-1], self.count)

    def max(self, values: Floats) -> Floats:
        """The largest of each group's values along the last axis. They must not be negative."""
        if self.count == 1:
            largest: Floats = np.maximum.reduce(values, axis=-1, keepdims=True, initial=0)
            return largest
        if values.ndim > 1:
            return np.array([self.max(row) for row in values])
        largest = np.zeros(self.count)
        with np.errstate(invalid="ignore"):  # NaN stays NaN
            np.maximum.at(largest, self.index, values)
        return largest

    def spread(self, values: Floats | float) -> Any:
        """Each group's value, for each of its items."""
        return values if self.count == 1 or not isinstance(values, np.ndarray) else values[..., self.index]

    def take(self, items: Ints | Bools) -> "Segments":
        index = self.index[items]
        return Segments.one(len(index)) if self.count == 1 else Segments(index, self.count)

    @cached_property
    def slices(self) -> list[slice]:
        """Where each group's items stand, if they are in group order."""
        if self.count == 1:
            return [slice(0, len(self.index))]
        edges = self.index.searchsorted(np.arange(self.count + 1)).tolist()
        return list(map(slice, edges, edges[1:]))

"""A column to search, as bins. A condition on it is a run of neighbouring bins."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Ints, Label

MOST_VALUES = 100  # of a column of categories. The rarer ones are not searched
# Where numbers are cut. Faults gather at the ends, so the steps are finer there.
_QUANTILES = np.array([2, *range(5, 100, 5), 98]) / 100
FEW_NUMBERS = 24  # each has a bin of its own, as the hours of a day do


class Feature(NamedTuple):
    bin: Ints  # of each row
    bins: int
    starts: Ints  # of each condition: its first bin
    stops: Ints  # and the one after its last
    values: Sequence[Label | None] = ()  # of each bin, for categories
    numbers: Floats | None = None  # of each row, for numbers

    @property
    def lacks_values(self) -> bool:
        return self.numbers is None and self.bins > len(self.values)

    def holds(self, condition: int) -> Bools:
        return np.asarray((self.bin >= self.starts[condition]) & (self.bin < self.stops[condition]))


def of_categories(codes: Ints, value_of: Callable[[Ints], Sequence[Label | None]]) -> Feature:
    """`value_of` is asked only for the codes that are searched."""
    counts = np.bincount(codes)
    common = (-counts).argsort(kind="stable")[: min(np.count_nonzero(counts), MOST_VALUES)]
    bin_of = np.full(len(counts), len(common), np.uint8)
    bin_of[common] = starts = np.arange(len(common))
    bins = len(common) + (np.count_nonzero(counts) > len(common))
    return Feature(bin_of.take(codes), int(bins), starts, starts + 1, value_of(common))


def of_numbers(numbers: Floats) -> Feature:
    """The last bin is for the rows that have none, as NaN."""
    is_missing = np.isnan(numbers)
    ordered = np.sort(numbers)[: len(numbers) - np.count_nonzero(is_missing)]
    edges = ordered[1:][ordered[1:] != ordered[:-1]]  # the least number of each bin but the first
    if len(edges) >= FEW_NUMBERS:
        at = ordered[(_QUANTILES * len(ordered)).astype(int)]
        # A number that many rows share, such as 0 or 999, gets a bin to itself.
        after = edges[edges.searchsorted(at[1:][at[1:] == at[:-1]], "right").clip(max=len(edges) - 1)]
        edges = np.union1d(at[at > ordered[0]], after)
    bins = len(edges) + 1
    bin = np.zeros(len(numbers), np.uint8)
    for edge in edges:  # for so few, faster than a search
        bin += numbers >= edge
    bin[is_missing] = bins
    starts, stops = np.triu_indices(bins + 1, 1)
    if is_missing.any():
        starts, stops = np.append(starts, bins), np.append(stops, bins + 1)
    return Feature(bin, bins + 1, starts, stops, numbers=numbers)

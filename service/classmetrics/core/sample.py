"""How the rows were drawn: each by itself, or in clusters. Every variance comes from here."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from classmetrics.core.arrays import Floats, Ints, Segments, divide
from classmetrics.core.lazy import cached_property
from classmetrics.core.mass import Mass, merge, pack

TWO_UNITS = 1.5  # and more, as an effective size
_HASH_TABLE_BITS = 20


class Membership(NamedTuple):
    """Which cluster each row is in, and which cell."""

    cluster: Ints
    cell: Ints
    weight: Floats | None  # None if every row weighs 1


@dataclass(frozen=True)
class Clusters:
    """The weight that each cluster has in each cell. A cluster that spans groups is one cluster in each."""

    cluster: Ints  # of each entry, as are the next two
    cell: Ints
    weight: Floats
    groups: Segments  # of each cluster
    copies: Floats  # how many clusters with the very same rows each stands for

    @classmethod
    def of(cls, membership: Membership, cells: Segments) -> "Clusters":
        cluster, cell, weight = membership
        cluster, size = pack([cells.index[cell], cluster] if cells.count > 1 else [cluster])
        copies = _copies(cluster, size, cell, weight, len(cells.index))
        kept, place = copies[cluster].nonzero()[0], (copies > 0).cumsum() - 1
        mass = Mass.ones(len(kept)) if weight is None else Mass(weight[None, kept])
        cluster, cell = place[cluster[kept]], cell[kept]
        if place[-1] * len(cells.index) < len(cell):  # large clusters, whose rows share cells
            first, mass = merge([cluster, cell], mass)
            cluster, cell = cluster[first], cell[first]
        group = np.zeros(place[-1] + 1, np.intp)
        group[cluster] = cells.index[cell]
        return cls(cluster, cell, mass.weight, Segments(group, cells.count), copies[copies > 0].astype(float))

    @classmethod
    def of_rows(cls, cells: Segments, mass: Mass) -> "Clusters":
        """Each row by itself. For sums of squares only, which is why the copies can carry the weights."""
        each = np.arange(len(cells.index))
        return cls(each, each, np.ones(len(each)), cells, mass.square)

    def totals(self, values: Floats) -> Floats:
        """Each cluster's weighted sum of a value of the cells."""
        return np.bincount(self.cluster, self.weight * values[self.cell], len(self.copies))


def _copies(cluster: Ints, size: int, cell: Ints, weight: Floats | None, cells: int) -> Ints:
    """A million small clusters fall into few patterns. One of each is kept, found by a 64-bit hash of its rows."""
    marks = np.random.default_rng(0).integers(2**64, size=cells, dtype=np.uint64)[cell]
    if weight is not None:
        marks += np.ascontiguousarray(weight).view(np.uint64)
        for _ in range(2):  # as in SplitMix64, so that no two sums of weights agree by their arithmetic
            marks ^= marks >> 30
            marks *= np.uint64(0xBF58476D1CE4E5B9)
    hashes = np.zeros(size, np.uint64)
    np.add.at(hashes, cluster, marks)
    occupied = hashes.nonzero()[0]
    hashes, bits = hashes[occupied], min(size.bit_length() + 2, _HASH_TABLE_BITS)
    table, slot, own = np.empty(1 << bits, np.intp), (hashes >> 64 - bits).view(np.intp), np.arange(len(hashes))
    table[slot] = own
    leader = table[slot]
    return np.bincount(occupied[np.where(hashes[leader] == hashes, leader, own)], minlength=size)


class Sample:
    """Cells, or rows that have scores."""

    def __init__(
        self, groups: Segments, mass: Mass, membership: Membership | None = None, has_spans: bool = False
    ) -> None:
        self.groups, self.mass, self.membership = groups, mass, membership
        self.is_clustered = has_spans or membership is not None  # a row is the cluster of its spans
        is_counted = mass.is_ones and groups.count == 1
        self.total = np.array([len(mass.rows)], np.float64) if is_counted else groups.sum(mass.weight)  # of each group

    @property
    def is_plain(self) -> bool:
        return not (self.mass.weighted or self.is_clustered)

    @cached_property
    def clusters(self) -> Clusters | None:
        return Clusters.of(self.membership, self.groups) if self.membership else None

    @cached_property
    def units(self) -> Floats:
        """Each group's effective number of independent units."""
        if self.is_plain:
            return self.total
        return effective_size(self.total, self.variance(np.ones((1, len(self.groups.index))))[0])

    def variance(self, influence: Floats) -> Floats:
        """[metrics, cells] -> [metrics, groups]: the sum of squares over the independent units (the delta method).

        A cluster's influence is the sum of its rows' (Liang and Zeger, 1986).
        """
        if clusters := self.clusters:
            sums = [clusters.groups.sum(clusters.copies * clusters.totals(row) ** 2) for row in influence]
            return np.reshape(sums, (len(influence), self.groups.count))
        return self.variance_of_rows(influence)

    def covariance(self, influence: Floats) -> Floats:
        """[estimates, cells] -> [estimates, estimates], for all rows as one group."""
        if clusters := self.clusters:
            units = np.array(list(map(clusters.totals, influence))) * np.sqrt(clusters.copies)
        else:
            units = influence if self.mass.is_ones else influence * np.sqrt(self.mass.square)
        return np.asarray(units @ units.T)

    def variance_of_rows(self, influence: Floats) -> Floats:
        """The same, if each row had been drawn by itself."""
        if self.mass.is_ones and self.groups.count == 1:
            return np.asarray(np.einsum("ij,ij->i", influence, influence)[:, None])
        return self.groups.sum(self.mass.square * influence**2)

    def degrees_of_freedom(self, units: Floats) -> Floats | None:
        """A variance from a few clusters is itself unsure. Among rows, the score intervals allow for that."""
        return np.where(units > TWO_UNITS, units - 1, np.nan) if self.is_clustered else None


def effective_size(weight: Floats, square: Floats) -> Floats:
    """Kish's (sum of w)^2 / (sum of w^2), which is the number of units when all weigh the same."""
    return np.where(weight > 0, np.fmax(weight * divide(weight, square), 1), 0)

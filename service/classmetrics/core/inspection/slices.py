"""Finds sets of rows on which a model is clearly worse than on the rest. docs/inspect.md explains the method.

A *family* is the slices of one column, or of one pair. Its rows are added up once, by bin, and each slice is then a
difference of running sums. So the search is linear in the rows.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from classmetrics.core.arrays import ROUNDING, Bools, Floats, Ints, divide
from classmetrics.core.inference.chernoff import FALSE_ALARMS, log_likelihood_ratio
from classmetrics.core.inspection.features import Feature
from classmetrics.core.sample import Sample

MOST_SLICES = 10
_MOST_CHECKS = 300  # of a slice's own variance, with weights or clusters. Each is a pass over the rows


class WeakSlice(NamedTuple):
    conditions: list[tuple[int, int]]  # a feature, and one of its conditions
    members: Bools
    clarity: float


class _Rows(NamedTuple):
    """What is summed of each row, and the rows' design."""

    sample: Sample
    is_wrong: Bools
    residual: Floats  # taken as if all rows were alike. From a slice's own mean, one bad cluster would show none
    unit: float  # the least that a row is taken to weigh. A few light ones can seem sure only for lack of a heavy one

    @classmethod
    def of(cls, sample: Sample, is_wrong: Bools) -> "_Rows":
        mass = sample.mass
        residual = is_wrong - mass.weight @ is_wrong / sample.total[0]
        unit = max(mass.square.sum() / sample.total[0], mass.square @ residual**2 / (mass.weight @ residual**2))
        return cls(sample, is_wrong, residual, float(unit))

    def sums(self, index: Ints, size: int, rows: Ints | slice) -> Floats:
        """[weight or misses or squared weight, size], of some rows whose places are `index`."""
        mass, index = self.sample.mass, 2 * index + self.is_wrong[rows]
        sums = np.bincount(index, None if mass.is_ones else mass.weight[rows], 2 * size).reshape(size, 2)
        weight = sums.sum(axis=1, dtype=float)
        square = np.bincount(index >> 1, mass.square[rows], size) if mass.weighted else weight
        return np.array([weight, sums[:, 1], square])

    def design_effect(self, members: Bools) -> float:
        """How many times more the slice's contrast with the rest varies than its effective size says."""
        mass = self.sample.mass
        influence = self.residual * (members - mass.weight @ members / self.sample.total[0])
        row_weight = np.where(members, *(mass.square @ side / (mass.weight @ side) for side in (members, ~members)))
        assumed = (mass.weight * np.maximum(row_weight, self.unit)) @ influence**2
        effect = float(self.sample.variance(influence[None])[0, 0] / assumed)
        return max(effect, 1.0)


class _Family:
    def __init__(self, features: Sequence[Feature], columns: tuple[int, ...], rows: _Rows, share: float) -> None:
        """`share` is its part of the chance of a false alarm, which its slices have in equal parts."""
        self.columns, self._features, self._rows = columns, [features[column] for column in columns], rows
        self._table = self._tallied(slice(None))
        sums = self._running()
        for axis, feature in enumerate(self._features, 1):
            sums = sums.take(feature.stops, axis) - sums.take(feature.starts, axis)
        self._bar = math.log(max(int(np.count_nonzero(sums[0])), 1) / share)
        flat, whole = sums.reshape(3, -1), self._table.reshape(3, -1).sum(axis=1, keepdims=True)
        likely = _may_be_worse(flat, whole, self._bar)
        self.at_first = self.now = _evidence(flat[:, likely], whole, rows.unit)
        self.conditions = np.array(np.unravel_index(likely, sums.shape[1:]))  # [columns, slices]
        self.effect = np.ones(len(likely))  # a guess from a slice that overlaps it, until it is checked
        self.is_checked = np.full(len(likely), rows.sample.is_plain)
        self._keep(_surprise(self.now) > self._bar)

    def clarity(self) -> Floats:
        """Above 0, a slice is clearly worse, both among all rows and among those that no listed slice has."""
        return np.asarray(_surprise(np.minimum(self.at_first, self.now) / self.effect) - self._bar)

    def slice_at(self, place: int) -> WeakSlice:
        conditions = self.conditions[:, place].tolist()
        members = np.logical_and.reduce(list(map(Feature.holds, self._features, conditions)))
        clarity = _surprise(self.at_first[[place]] / self.effect[place]).item() - self._bar
        return WeakSlice(list(zip(self.columns, conditions, strict=True)), members, clarity)

    def check(self, place: int, weak: WeakSlice) -> None:
        self.effect[self._overlapping(weak) & ~self.is_checked] = self._rows.design_effect(weak.members)
        self.is_checked[place] = True

    def close(self, weak: WeakSlice) -> None:
        """Once a slice is listed, no other that has its columns may overlap it, and so borrow its mistakes."""
        if all(column in self.columns for column, _ in weak.conditions):
            self.at_first[self._overlapping(weak)] = 0

    def _overlapping(self, weak: WeakSlice) -> Bools:
        (starts, stops), overlaps = self._bounds(), np.ones(len(self.now), bool)
        for column, condition in weak.conditions:
            axis = self.columns.index(column)
            feature = self._features[axis]
            overlaps &= (starts[axis] < feature.stops[condition]) & (stops[axis] > feature.starts[condition])
        return overlaps

    def leave_out(self, rows: Ints) -> None:
        self._table = self._table - self._tallied(rows)
        running, (starts, stops) = self._running(), self._bounds()
        sums = np.zeros((3, starts.shape[1]))
        for corner in product((False, True), repeat=len(starts)):
            sums += (-1) ** sum(corner) * running[:, *np.where(np.array(corner)[:, None], starts, stops)]
        self.now = _evidence(sums, self._table.reshape(3, -1).sum(axis=1, keepdims=True), self._rows.unit)

    def _tallied(self, rows: Ints | slice) -> Floats:
        shape, index = [feature.bins for feature in self._features], self._features[0].bin[rows].astype(np.intp)
        for feature in self._features[1:]:
            index = index * feature.bins + feature.bin[rows]
        return self._rows.sums(index, math.prod(shape), rows).reshape(3, *shape)

    def _running(self) -> Floats:
        sums = np.zeros([3, *(bins + 1 for bins in self._table.shape[1:])])
        sums[:, *[slice(1, None)] * len(self.columns)] = self._table
        for axis in range(1, sums.ndim):
            sums = sums.cumsum(axis)
        return sums

    def _bounds(self) -> tuple[Ints, Ints]:
        pairs = list(zip(self._features, self.conditions, strict=True))
        return np.array([one.starts[at] for one, at in pairs]), np.array([one.stops[at] for one, at in pairs])

    def _keep(self, kept: Bools) -> None:
        self.at_first, self.now, self.effect = self.at_first[kept], self.now[kept], self.effect[kept]
        self.conditions, self.is_checked = self.conditions[:, kept], self.is_checked[kept]


def _may_be_worse(sums: Floats, whole: Floats, bar: float) -> Ints:
    """A quick bound spares most slices the logarithms: the log-likelihood ratio is at most Pearson's chi-squared."""
    (weight, misses, square), (total, all_misses, all_square) = sums, whole[:, 0]
    rate, excess = all_misses / total, misses - weight * all_misses / total
    variance = rate * (1 - rate) * (square * (1 - 2 * weight / total) + all_square * (weight / total) ** 2)
    least = bar - math.log(4 * math.pi * bar) / 2  # no less evidence has that surprise
    return np.asarray((excess > 0) & (excess**2 > least * variance)).nonzero()[0]


def _evidence(sums: Floats, whole: Floats, unit: float) -> Floats:
    """The log-likelihood ratio of each slice against the rest, at their effective sizes and with Yates's correction."""
    weight, misses, square = np.array([sums, whole - sums]).swapaxes(0, 1)
    is_there = (weight > ROUNDING * whole[0]).all(axis=0) & (square > 0).all(axis=0)
    size = np.where(is_there, weight / np.maximum(divide(square, weight), unit), np.nan)
    share = (divide(misses, weight) + np.array([[-0.5], [0.5]]) / size).clip(0, 1)
    return np.where(share[0] > share[1], log_likelihood_ratio(share, size), 0)


def _surprise(evidence: Floats) -> Floats:
    """Minus the log of its one-sided p-value, by the normal tail of its signed root."""
    return np.asarray(evidence + np.log(np.maximum(4 * math.pi * evidence, 1)) / 2)


@np.errstate(invalid="ignore")
def weak_slices(features: Sequence[Feature], sample: Sample, is_right: Bools) -> list[WeakSlice]:
    """Clearest first. Each must still be weak without the rows of those found before it, and be no near copy."""
    if is_right.all() or not is_right.any():
        return []
    families = [family for family in _families(features, _Rows.of(sample, ~is_right)) if len(family.now)]
    found, is_listed, checks = list[WeakSlice](), np.zeros(len(is_right), bool), 0
    while families and len(found) < MOST_SLICES and checks < _MOST_CHECKS:
        clarities = [family.clarity() for family in families]
        best = int(np.argmax([clarity.max() for clarity in clarities]))
        family, place = families[best], int(clarities[best].argmax())
        if not clarities[best][place] > 0:
            break
        weak = family.slice_at(place)
        if not family.is_checked[place]:
            family.check(place, weak)
            checks += 1
            continue
        found.append(weak)
        new = (weak.members & ~is_listed).nonzero()[0]
        is_listed[new] = True
        for other in families:
            other.close(weak)
            other.leave_out(new)
    found.sort(key=lambda weak: -weak.clarity)
    return [weak for place, weak in enumerate(found) if not any(_are_alike(weak, other) for other in found[:place])]


def _are_alike(one: WeakSlice, other: WeakSlice) -> bool:
    return bool(2 * np.count_nonzero(one.members & other.members) >= np.count_nonzero(one.members | other.members))


def count_slices(features: Sequence[Feature]) -> int:
    conditions = [len(feature.starts) for feature in features]
    return sum(conditions) + sum(map(math.prod, combinations(conditions, 2)))


def _families(features: Sequence[Feature], rows: _Rows) -> Iterator[_Family]:
    """No pair gets more of the chance of a false alarm than a single column, so the simpler slice is the clearer."""
    varying = [column for column, feature in enumerate(features) if feature.bin.min() < feature.bin.max()]
    sizes = range(1, min(len(varying), 2) + 1)
    for size in sizes:
        for columns in combinations(varying, size):
            families = max(math.comb(len(varying), size), len(varying))
            yield _Family(features, columns, rows, FALSE_ALARMS / len(sizes) / families)

"""Cells reduce to per-class counts, in the same way for one label a row and for label sets.

A *slot* is one class in one group. An *entry* says that a cell names a slot's class, and its *state* says
where: bit 0 in the truth, bit 1 in the prediction, bit 2 in the baseline. State 0, the true negatives,
needs no entries; that keeps memory linear in the cells. An entry in that state counts for nothing.
A row of spans has an entry for each span, and so may have several in one slot.
"""

from collections.abc import Callable
from itertools import combinations_with_replacement
from typing import Any, TypeVar

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Ints, Segments, divide, matches
from classmetrics.core.evidence import Conventions, Evidence, LabelSets, Scores
from classmetrics.core.lazy import cached_property
from classmetrics.core.mass import merged_places
from classmetrics.core.sample import Clusters, Sample

# The order of a counts array. Bit 0 of a position says "is true" and bit 1 "is predicted".
KINDS = ("tn", "fn", "fp", "tp")
TN, FN, FP, TP = range(4)
_KIND_OF_STATE = np.array([[TN, FN, FP, TP] * 2, [TN, FN] * 2 + [FP, TP] * 2], np.uint8)  # for each model
_NAMING = np.array([0.0] + [1.0] * 7)  # the states that name a class
# The state of each column's entry, by which columns agree: bit 0 says the first two, 1 the outer two, 2 the last two.
_STATES = np.array([[1, 3, 5, 0, 1, 0, 0, 7], [2, 0, 2, 0, 6, 0, 0, 0], [4, 4, 0, 0, 0, 0, 0, 0]], np.uint8)
_Result = TypeVar("_Result")


class Outcomes:
    def __init__(self, evidence: Evidence, conventions: Conventions) -> None:
        self.evidence, self.conventions = evidence, conventions
        self.cells, self.mass = evidence.groups, evidence.mass
        columns: list[Any] = [evidence.truth, *evidence.predictions]
        has_sets = type(evidence.truth) is LabelSets
        self.has_spans = has_sets and evidence.has_spans
        self.has_label_sets = has_sets and not self.has_spans
        self.sample = Sample(self.cells, self.mass, evidence.membership, self.has_spans)
        self.total = self.sample.total
        self.rows = self.cells.sum(self.mass.rows) if self.mass.weighted else self.total  # of each group
        self.states = 2 << len(evidence.predictions)
        no_answer = len(evidence.labels)
        self._set_cell: Ints | None = None  # of each entry, for label sets
        self.place: Ints | None = None  # likewise for spans. Entries are in the order of their cells and places
        if self.has_spans:
            self._set_cell, self.place, label, self.state = _span_entries(columns, no_answer + 1)
        elif has_sets:
            self._set_cell, label, self.state = _set_entries(columns, no_answer + 1)
        else:
            label, self.state = _label_entries(columns)
        if evidence.group_ids:
            width = no_answer + 1
            keys, self.slot = np.unique(self.cells.index[self.cell] * width + label, return_inverse=True)
            self.slots, self.label = Segments(keys // width, self.cells.count), keys % width
            mentions = np.bincount(self.slot)
        else:  # "no answer" has a slot only if it occurs
            mentions = np.bincount(label, None, no_answer or 1)
            self.slot, self.slots, self.label = label, Segments.one(len(mentions)), np.arange(len(mentions))
        if self.states > 4:  # the baseline has no say in which classes exist
            mentions = np.bincount(self.slot, self.state & 3, len(mentions))
        occurs = mentions.astype(bool)
        has_only_classes = len(mentions) == no_answer and not evidence.group_ids
        self.exists: Bools = occurs if has_only_classes else occurs & (self.label < no_answer)
        self.shown = self.exists
        if evidence.listed is not None:
            listed = self.label < evidence.listed
            self.shown = listed & occurs if evidence.group_ids else listed
            self.exists = self.exists | self.shown
        self.shows_all = np.count_nonzero(self.shown) == len(self.label)
        self.weights = self.by_state(self.mass.weight)
        # A stray prediction would add a class to one model's mean alone, and so could decide a ranking.
        has_rivals = evidence.is_paired and evidence.listed is None
        self.averaged = self.shown & (self.weights[FN] + self.weights[TP] > 0) if has_rivals else self.shown
        self.models = [Model(self, position) for position in range(len(evidence.predictions))]

    @cached_property
    def cell(self) -> Ints:
        """Of each entry."""
        return self._of_entries(np.arange(len(self.cells.index))) if self._set_cell is None else self._set_cell

    def _places(self) -> Ints:
        """Of each entry, in a flat [states, slots]."""
        places: Ints = self.state * np.intp(len(self.label))
        places += self.slot
        return places

    def _of_entries(self, of_cells: Floats) -> Floats:
        if self._set_cell is not None:
            return of_cells[self._set_cell]
        return np.concatenate([of_cells] * (len(self.evidence.predictions) + 1))

    @cached_property
    def squares(self) -> Floats:
        return self.by_state(self.mass.square) if self.mass.weighted else self.weights

    @cached_property
    def cluster_moments(self) -> Floats:
        """[states, states, slots]: over the clusters, the sum of their weight in one state times that in another."""
        clusters = self.sample.clusters or Clusters.of_rows(self.cells, self.mass)
        # Each part of a cluster has its cell's entries.
        named = self.state.nonzero()[0]
        order = named[self.cell[named].argsort(kind="stable")]
        part, entry = matches(self.cell[order], clusters.cell)
        entry = order[entry]
        keys = [clusters.cluster[part], self.slot[entry]]
        pair = merged_places(keys)
        cluster, slot = np.zeros((2, pair.max(initial=-1) + 1), np.intp)
        cluster[pair], slot[pair] = keys
        index = pair + len(slot) * self.state[entry].astype(np.intp)
        weights = (
            np.bincount(index, clusters.weight[part], self.states * len(slot)).reshape(self.states, -1).astype(float)
        )
        sizes, copies, size = clusters.totals(np.ones(len(self.cells.index))), clusters.copies[cluster], len(self.label)
        weights[0] = sizes[cluster] - weights.sum(axis=0)
        moments = np.zeros((self.states, self.states, size))
        for one, other in combinations_with_replacement(range(self.states), 2):
            moments[one, other] = moments[other, one] = np.bincount(slot, copies * weights[one] * weights[other], size)
        # The clusters that never name a class have all their weight in state 0.
        naming = np.bincount(slot, copies * sizes[cluster] ** 2, size)
        moments[0, 0] += np.maximum(clusters.groups.sum(clusters.copies * sizes**2)[self.slots.index] - naming, 0)
        return moments

    def unanswered(self, position: int) -> Floats:
        """Each group's rows that a model has no answer for."""
        answered = self.evidence.answered[position]
        if np.count_nonzero(answered) == len(answered):
            return np.zeros(self.cells.count)
        return self.cells.sum(self.mass.rows * ~answered)

    def by_state(self, values: Floats) -> Floats:
        """Sum a value of each cell into [states, slots]."""
        size = len(self.label)
        sums = np.bincount(self._places(), self._of_entries(values), self.states * size).astype(float, copy=False)
        sums = sums.reshape(self.states, size)
        if self.has_spans:  # what is no span cannot be counted. No metric uses it, but the estimates of bias need some
            sums[0] = self.slots.spread(self.cells.sum(values))
        elif self.mass.weighted:
            sums[0] = self._untouched(values)
        else:
            total = self.total if values is self.mass.weight else self.cells.sum(values)
            sums[0] = self.slots.spread(total) - _NAMING[: self.states].dot(sums)
        return sums

    def by_cell(self, effect: Floats) -> Floats:
        """Sum effects of each [metric, state, slot] over all the slots of each cell's group."""
        sums = self.slots.sum(effect[:, 0]).take(self.cells.index, 1)
        named = (effect - effect[:, :1]).reshape(len(effect), -1).take(self._places(), 1)
        if self._set_cell is None:  # a cell has one entry for each column
            sums += named.reshape(len(sums), len(self.evidence.predictions) + 1, sums.shape[1]).sum(axis=1)
        else:
            sums += [np.bincount(self.cell, row, sums.shape[1]) for row in named]
        return sums

    def _untouched(self, values: Floats) -> Floats:
        """The mass of the cells that do not name each slot's class.

        Total minus the rest would round, and could turn a 0 into noise or a negative count. So the values
        are cut into layers, each on a grid coarse enough for its sums to be exact.
        """
        untouched = np.zeros(len(self.label))
        while (total := values.sum()) > 0:
            step = 2 * np.spacing(total)
            layer = np.floor(values / step) * step
            named = np.bincount(self.slot, self._of_entries(layer) * (self.state > 0), len(untouched))
            untouched += self.cells.sum(layer)[self.slots.index] - named
            if not layer.any():  # what is left is too small for a float to cut
                break
            values = values - layer
        return untouched


class Model:
    """The outcomes as one of the two models sees them."""

    def __init__(self, outcomes: Outcomes, position: int) -> None:
        self.outcomes = outcomes
        self.position = position  # 0 for the model, 1 for the baseline
        self.memo: dict[Any, Any] = {}
        scores = outcomes.evidence.scores
        self.scores: Scores | None = scores[position] if position < len(scores) else None
        self.counts = self.by_kind(outcomes.weights)  # [4, slots]
        self.support: Floats = self.counts[TP] + self.counts[FN]

    @property
    def kind(self) -> Ints:
        """TN, FN, FP or TP for each state."""
        return _KIND_OF_STATE[self.position, : self.outcomes.states]

    def by_kind(self, by_state: Floats) -> Floats:
        if self.outcomes.states == 4:
            return by_state
        summed: Floats = by_state.reshape(2, 2, 2, -1).sum(axis=self.position)
        return summed.reshape(4, -1)

    @cached_property
    def row_weights(self) -> Floats:
        """[2, slots]: what a typical row weighs among those not predicted as the class, and among those that are."""
        squares, counts = (
            own.reshape(2, 2, -1).sum(axis=1) for own in (self.by_kind(self.outcomes.squares), self.counts)
        )
        return divide(squares, counts)

    @cached_property
    def correct(self) -> Bools:
        """Which cells the model got wholly right."""
        outcomes, evidence = self.outcomes, self.outcomes.evidence
        if isinstance(evidence.truth, np.ndarray):
            return np.equal(evidence.truth, evidence.predictions[self.position])  # type: ignore[arg-type]
        kind = self.kind[outcomes.state]
        correct = evidence.answered[self.position].copy()
        correct[outcomes.cell[(kind == FP) | (kind == FN)]] = False
        return correct

    def cell_counts(self, members: Bools) -> Ints:
        """[4, cells]: each cell's own TN, FN, FP and TP over the given slots."""
        outcomes = self.outcomes
        kind = np.where(members[outcomes.slot], self.kind[outcomes.state], TN)
        counts = np.zeros((4, len(outcomes.cells.index)), np.int32)
        for position in (FN, FP, TP):
            counts[position] = np.bincount(outcomes.cell[kind == position], minlength=counts.shape[1])
        counts[TN] = outcomes.slots.sum(members)[outcomes.cells.index] - counts.sum(axis=0)
        return counts


def once_a_model(compute: Callable[[Model], _Result]) -> Callable[[Model], _Result]:
    """For work that several metrics share."""

    def remembered(model: Model) -> _Result:
        if compute not in model.memo:
            model.memo[compute] = compute(model)
        result: _Result = model.memo[compute]
        return result

    return remembered


def _label_entries(columns: list[Ints]) -> tuple[Ints, Ints]:
    """The label and state of an entry for each column and cell. One that an earlier column has is in state 0."""
    agree = (columns[0] == columns[1]).view(np.uint8)
    if len(columns) > 2:
        agree = agree + 2 * (columns[0] == columns[2]) + 4 * (columns[1] == columns[2])
    return np.concatenate(columns), _STATES[: len(columns)].take(agree, 1).ravel()


def _span_entries(columns: list[Any], width: int) -> tuple[Ints, Ints, Ints, Ints]:
    """Each place in each row is taken for a row of its own, whose spans are a set of labels."""
    row, place = np.concatenate([spans.row for spans in columns]), np.concatenate([spans.place for spans in columns])
    spot = merged_places([row, *place.T])
    example = np.empty(spot.max(initial=-1) + 1, np.intp)
    example[spot] = np.arange(len(spot))
    parts = np.split(spot, np.cumsum([len(spans.row) for spans in columns[:-1]]))
    spot, label, state = _set_entries(
        [LabelSets(at, spans.label) for at, spans in zip(parts, columns, strict=True)], width
    )
    return row[example[spot]], place[example[spot]], label, state


def _set_entries(columns: list[LabelSets], width: int) -> tuple[Ints, Ints, Ints]:
    # The column's bit rides in the key, so that one sort in place brings a pair's mentions together.
    keys = np.concatenate(
        [(sets.row.astype(np.int64) * width + sets.label) << 3 | 1 << bit for bit, sets in enumerate(columns)]
    )
    keys.sort()
    bits = keys.astype(np.uint8) & 7
    keys >>= 3
    starts = np.ones(len(keys), bool)
    starts[1:] = keys[1:] != keys[:-1]
    state = np.bitwise_or.reduceat(bits, starts.nonzero()[0])
    keys = keys[starts]
    return (keys // width).astype(np.int32), (keys % width).astype(np.int32), state

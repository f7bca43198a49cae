"""What every input comes down to, whatever its format."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Ints, Label, Segments, matches
from classmetrics.core.lazy import cached_property
from classmetrics.core.logits import sigmoid
from classmetrics.core.mass import Mass, merge, merge_keys, merged_places
from classmetrics.core.sample import Membership, Sample


@dataclass(frozen=True)
class LabelSets:
    """A set of classes a row, as (row, class) pairs in row order. Memory follows the pairs.

    Spans are pairs that have a place too. A row can then hold a class several times.
    """

    row: Ints
    label: Ints
    place: Ints | None = None  # [pairs, 2]: the start and the end

    def __getitem__(self, kept: Bools) -> "LabelSets":
        pairs = kept[self.row]
        return self.of_pairs(pairs, (np.cumsum(kept, dtype=np.int32) - 1)[self.row[pairs]])

    def take(self, rows: Ints) -> "LabelSets":
        owner, pairs = matches(self.row, rows)
        return self.of_pairs(pairs, owner.astype(np.int32))

    def of_pairs(self, pairs: Ints | Bools, row: Ints) -> "LabelSets":
        return LabelSets(row, self.label[pairs], None if self.place is None else self.place[pairs])

    def members(self, rows: int) -> list[list[tuple[int, ...]]]:
        """Each row's, in order and once each: (class,), or for spans (start, end, class)."""
        keys = [*([] if self.place is None else self.place.T), self.label]
        first, _ = merge([self.row, *keys], Mass.ones(len(self.row)))
        members = list(zip(*(key[first].tolist() for key in keys), strict=True))
        return [
            members[start:stop] for start, stop in pairwise(self.row[first].searchsorted(np.arange(rows + 1)).tolist())
        ]

    @cached_property
    def distinct(self) -> "LabelSets":
        """Each row's classes, once each."""
        first, _ = merge([self.row, self.label], Mass.ones(len(self.row)))
        return LabelSets(self.row[first], self.label[first])

    def hashes(self, rows: int) -> Ints:
        """64 bits for each row's set."""
        marks = np.random.default_rng(0).integers(2**64, size=self.label.max(initial=0) + 1, dtype=np.uint64)
        hashes = np.zeros(rows, np.uint64)
        np.add.at(hashes, self.distinct.row, marks[self.distinct.label])
        return hashes


def named_set(members: Iterable[tuple[int, ...]], labels: list[Label]) -> list[Any]:
    """As a request holds it."""
    return [
        {"start": place[0], "end": place[1], "label": labels[label]} if place else labels[label]
        for *place, label in members
    ]


@dataclass(frozen=True)
class Scores:
    """Scores do not tally, so they travel beside the cells, row by row."""

    sample: Sample
    truth: Ints | LabelSets
    prediction: Ints | LabelSets
    values: Floats  # [rows, columns]
    class_count: int
    classes: list[int]  # the class of each column; none if the one column is the prediction's confidence
    other_class: int | None  # with one score a row, the class that ranks by minus it
    are_probabilities: bool  # or can be turned into them
    are_logits: bool  # `values` then holds each class's log-odds

    @property
    def groups(self) -> Segments:
        return self.sample.groups

    @property
    def mass(self) -> Mass:
        return self.sample.mass

    @cached_property
    def probabilities(self) -> Floats:
        return sigmoid(self.values) if self.are_logits else self.values

    @property
    def are_distributions(self) -> bool:
        """Whether a row's scores share one probability among them."""
        return len(self.classes) > 1 and not isinstance(self.truth, LabelSets)

    @cached_property
    def is_true(self) -> Bools:
        """[rows, columns]: whether each score column's class is true of each row."""
        if isinstance(self.truth, np.ndarray):
            return np.asarray(self.truth[:, None] == np.array(self.classes))
        matches = np.zeros((len(self.values), len(self.classes) + 1), bool)
        matches[self.truth.row, self.column_of(self.truth.label)] = True
        return matches[:, :-1]

    @cached_property
    def confidence(self) -> Floats:
        """With one label a row: its prediction's probability, or else its score. NaN where it has none."""
        assert isinstance(self.prediction, np.ndarray)
        values = self.probabilities
        if not self.classes:
            return np.where(self.prediction < self.class_count, values[:, 0], np.nan)
        if len(self.classes) == 1:
            rest = 1 - values[:, 0] if self.are_probabilities else np.nan
            of_other = np.where(self.prediction == self.other_class, rest, np.nan)
            return np.where(self.prediction == self.classes[0], values[:, 0], of_other)
        column = self.column_of(self.prediction)
        return np.where(column >= 0, np.take_along_axis(values, column[:, None], axis=1)[:, 0], np.nan)

    def column_of(self, labels: Ints) -> Ints:
        """Which score column belongs to each label; -1 if none does."""
        columns = np.full(self.class_count + 1, -1)
        columns[self.classes] = np.arange(len(self.classes))
        return columns[labels]


class GroupId(NamedTuple):
    key: dict[str, Label | None]  # its value in each group column
    window_start: str | None


def series_of(group_ids: list[GroupId]) -> Segments:
    """The groups that share a key, and differ only in their window. They stand together."""
    starts = np.cumsum([True, *(one.key != other.key for one, other in pairwise(group_ids))])
    return Segments(starts - 1, int(starts[-1]))


class Conventions(NamedTuple):
    """The options that the formulas depend on."""

    zero_division: float = 0.0
    beta: float | None = None
    confidence_level: float | None = None
    top_k: int | None = None
    target_precision: float | None = None
    target_recall: float | None = None
    target_fpr: float | None = None
    costs: tuple[float, float] | None = None  # of a false positive, and of a false negative
    target_accuracy: float | None = None


class Evidence(NamedTuple):
    """The cells to score. A class is its position in `labels`; one past the last is "no answer"."""

    labels: list[Label]
    listed: int | None  # if the caller chose the classes to show, they are the first this many
    groups: Segments
    group_ids: list[GroupId]  # none if all rows are one group
    mass: Mass
    truth: Ints | LabelSets
    predictions: list[Ints] | list[LabelSets]  # of each model
    answered: list[Bools]  # likewise
    dropped: Floats  # [for want of truth or of a prediction, groups]
    scores: list[Scores]  # of the first models, as many as have them
    membership: Membership | None = None  # with clusters
    scale: Floats | None = None  # where each class stands, if they are in order
    is_reweighted: bool = False  # each row stands for others of its prediction, which lack truth
    is_paired: bool = False  # its rows are matched with those of other evidence

    @property
    def grouped(self) -> bool:
        return bool(self.group_ids)

    @property
    def multilabel(self) -> bool:
        return isinstance(self.truth, LabelSets)

    @property
    def has_spans(self) -> bool:
        return type(self.truth) is LabelSets and self.truth.place is not None

    def named(self, column: Ints | LabelSets, is_there: Bools) -> list[Any]:
        """Each row's label or list of them, and None for no answer."""
        if not isinstance(column, LabelSets):
            return list(map([*self.labels, None].__getitem__, column.tolist()))
        sets = zip(column.members(len(is_there)), is_there.tolist(), strict=True)
        return [named_set(members, self.labels) if has_set else None for members, has_set in sets]

    def as_one_group(self) -> "Evidence":
        return self._pooled(Segments.one(self.groups.count), []) if self.group_ids else self

    def labels_only(self) -> "Evidence":
        """Without the baseline, the scores and the clusters."""
        return self._replace(predictions=self.predictions[:1], answered=self.answered[:1], scores=[], membership=None)

    def without_windows(self) -> "Evidence":
        series = series_of(self.group_ids)
        return self._pooled(series, [GroupId(self.group_ids[own.start].key, None) for own in series.slices])

    def _pooled(self, pools: Segments, group_ids: list[GroupId]) -> "Evidence":
        def pooled(groups: Segments) -> Segments:
            return groups.as_one() if pools.count == 1 else pools.take(groups.index)

        first = self.scores[0].sample if self.scores else None
        rows = first and Sample(pooled(first.groups), first.mass, first.membership)
        return self._replace(
            groups=pooled(self.groups),
            dropped=pools.sum(self.dropped),
            scores=[replace(own, sample=rows) for own in self.scores if rows],
            group_ids=group_ids,
        ).merged()

    def take(self, rows: Ints, groups: Segments, mass: Mass, group_ids: list[GroupId]) -> "Evidence":
        """Some of its rows, which are not yet merged, in new groups and with a new mass."""
        truth = self.truth.take(rows)
        predictions: list[Any] = [column.take(rows) for column in self.predictions]
        membership = self.membership and Membership(self.membership.cluster[rows], np.arange(len(rows)), mass.weight)
        sample = Sample(groups, mass, membership)
        return self._replace(
            groups=groups,
            group_ids=group_ids,
            mass=mass,
            truth=truth,
            predictions=predictions,
            answered=[column[rows] for column in self.answered],
            dropped=np.zeros((2, groups.count)),
            scores=[
                replace(own, sample=sample, truth=truth, prediction=prediction, values=own.values[rows])
                for own, prediction in zip(self.scores, predictions, strict=False)
            ],
            membership=membership,
        )

    def merged(self) -> "Evidence":
        """With equal cells as one. Label sets stay a row each."""
        if isinstance(self.truth, LabelSets):
            return self
        columns: list[Any] = [self.truth, *self.predictions]
        no_answer, groups, membership = len(self.labels), self.groups, self.membership
        sizes = [no_answer + 1] * len(columns)
        keys, sizes = ([groups.index, *columns], [groups.count, *sizes]) if self.group_ids else (columns, sizes)
        merged, mass = merge_keys(keys, sizes, self.mass)
        truth, *predictions = merged[-len(columns) :]
        return self._replace(
            groups=Segments(merged[0], groups.count) if self.group_ids else Segments.one(len(truth)),
            mass=mass,
            membership=membership and membership._replace(cell=merged_places(keys)[membership.cell]),
            truth=truth,
            predictions=predictions,
            answered=[column < no_answer for column in predictions],
        )

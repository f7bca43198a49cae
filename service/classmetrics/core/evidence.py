"""What every input comes down to, whatever its format."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Ints, Label, Segments
from classmetrics.core.logits import sigmoid
from classmetrics.core.tally import Mass, merge


@dataclass(frozen=True)
class LabelSets:
    """A set of classes a row, as (row, class) pairs in row order. Memory follows the pairs."""

    row: Ints
    label: Ints

    def __getitem__(self, kept: Bools) -> "LabelSets":
        pairs = kept[self.row]
        return LabelSets((np.cumsum(kept, dtype=np.int32) - 1)[self.row[pairs]], self.label[pairs])


@dataclass(frozen=True)
class Scores:
    """Scores do not tally, so they travel beside the cells, row by row."""

    groups: Segments
    mass: Mass
    truth: Ints | LabelSets
    prediction: Ints | LabelSets
    values: Floats  # [rows, columns]
    classes: list[int]  # the class of each column; none if the one column is the prediction's confidence
    other_class: int | None  # with one score a row, the class that ranks by minus it
    are_probabilities: bool  # or can be turned into them
    are_logits: bool  # `values` then holds each class's log-odds

    @cached_property
    def probabilities(self) -> Floats:
        return sigmoid(self.values) if self.are_logits else self.values


@dataclass(frozen=True)
class Evidence:
    """The cells to score. A class is its position in `labels`; one past the last is "no answer"."""

    labels: list[Label]
    listed: int | None  # if the caller chose the classes to show, they are the first this many
    groups: Segments
    mass: Mass
    truth: Ints | LabelSets
    predictions: list[Ints] | list[LabelSets]  # the model's, then the baseline's if there is one
    answered: list[Bools]  # likewise
    dropped: Floats  # [for want of truth or of a prediction, groups]
    scores: Scores | None
    grouped: bool

    @property
    def multilabel(self) -> bool:
        return isinstance(self.truth, LabelSets)

    def as_one_group(self) -> "Evidence":
        if not self.grouped:
            return self
        return replace(
            self,
            groups=Segments.one(len(self.groups.index)),
            dropped=self.dropped.sum(axis=1, keepdims=True),
            scores=self.scores and replace(self.scores, groups=Segments.one(len(self.scores.values))),
            grouped=False,
        ).merged()

    def merged(self) -> "Evidence":
        """With equal cells as one. Label sets stay a row each."""
        if isinstance(self.truth, LabelSets):
            return self
        predictions = [column for column in self.predictions if isinstance(column, np.ndarray)]
        groups = [self.groups.index] if self.grouped else []
        first, mass = merge([*groups, self.truth, *predictions], self.mass)
        return replace(
            self,
            groups=self.groups.take(first),
            mass=mass,
            truth=self.truth[first],
            predictions=[column[first] for column in predictions],
            answered=[column[first] for column in self.answered],
        )

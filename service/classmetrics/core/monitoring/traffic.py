"""Every row that the model saw, with or without truth."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Ints, Label, Segments
from classmetrics.core.evidence import Evidence, LabelSets
from classmetrics.core.lazy import cached_property
from classmetrics.core.mass import Mass

DECILES = np.arange(1, 10) / 10


class Timeline(NamedTuple):
    """Where each group stands in time. Groups are sorted by key, and then by time."""

    series: Segments  # the groups that share a key
    position: Ints  # in windows since the first, with or without rows
    is_reference: Bools | None


@dataclass(frozen=True)
class Traffic:
    scored: Evidence  # the rows that have truth, a cell each
    has_truth: Bools
    groups: Segments
    mass: Mass
    prediction: Ints | LabelSets
    baseline: Ints | LabelSets | None
    score: Floats | None  # of a list, the top one
    class_score: Floats | None  # with two classes, the score of one of them
    cluster: Ints | None
    timeline: Timeline | None

    @cached_property
    def rows(self) -> Floats:
        """Of each group."""
        return self.groups.sum(self.mass.rows)

    @cached_property
    def rows_with_truth(self) -> Floats:
        return self.groups.sum(self.mass.rows * self.has_truth)

    @cached_property
    def is_late(self) -> Bools:
        """The windows that have no truth at all, in a series that has some."""
        if not self.timeline:
            return np.zeros(self.groups.count, bool)
        series = self.timeline.series
        return np.asarray((self.rows_with_truth == 0) & (series.sum(self.rows_with_truth) > 0)[series.index])

    @cached_property
    def is_unpicked(self) -> Bools:
        """The rows that lack truth, and not just because their window is late."""
        return np.asarray(~(self.has_truth | self.is_late[self.groups.index]))

    @cached_property
    def prediction_id(self) -> Ints:
        return ids_of(self.prediction, len(self.has_truth))

    @cached_property
    def truth_id(self) -> Ints:
        """Of the rows that have truth. Rows of spans differ even where their classes agree, so each has its own."""
        rows = len(self.scored.groups.index)
        return np.arange(rows) if self.scored.has_spans else ids_of(self.scored.truth, rows)

    @property
    def agrees_with_baseline(self) -> Ints | None:
        if self.baseline is None:
            return None
        ours, theirs = (
            own.hashes(len(self.has_truth)) if isinstance(own, LabelSets) else own
            for own in (self.prediction, self.baseline)
        )
        return np.asarray(ours == theirs).view(np.int8)

    @cached_property
    def decile(self) -> Ints:
        score = self.score if self.class_score is None else self.class_score
        if score is None:
            return np.zeros(len(self.has_truth), np.int8)
        return quantiles(score, self.mass.rows).searchsorted(score)

    @cached_property
    def fully_known_predictions(self) -> set[int]:
        """The classes that have truth wherever they are predicted, apart from late windows."""
        lacking = self.prediction[self.is_unpicked]
        return set(range(len(self.scored.labels))) - set(
            np.unique(lacking.label if isinstance(lacking, LabelSets) else lacking).tolist()
        )

    def labels_predicted(self, row: int) -> list[Label]:
        column, labels = self.prediction, self.scored.labels
        ids = column.distinct.take(np.array([row])).label if isinstance(column, LabelSets) else [column[row]]
        return [labels[own] for own in ids if own < len(labels)]


def ids_of(column: Ints | LabelSets, rows: int) -> Ints:
    return np.unique(column.hashes(rows), return_inverse=True)[1] if isinstance(column, LabelSets) else column


def quantiles(scores: Floats, weights: Floats) -> Floats:
    """The distinct deciles."""
    return np.unique(np.quantile(scores, DECILES, weights=weights, method="inverted_cdf"))

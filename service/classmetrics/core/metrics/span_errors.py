"""What kind of mistake each wrong span is, and which span of the other side it is taken for."""

from typing import NamedTuple

import numpy as np

from classmetrics.core.arrays import Bools, Ints
from classmetrics.core.inference.statistic import Statistic
from classmetrics.core.outcomes import FN, FP, TN, TP, Model, once_a_model

SPAN_ERRORS = ("wrong_label", "wrong_boundary", "missed", "spurious")
WRONG_LABEL, WRONG_BOUNDARY, MISSED, SPURIOUS, RIGHT = range(5)


class JudgedSpans(NamedTuple):
    """The true and the predicted spans of one model. One that is right stands once."""

    cell: Ints
    place: Ints  # [spans, 2]
    is_true: Bools
    error: Ints
    label: Ints
    other_label: Ints  # of the span that it is paired with; "no answer" if there is none

    @property
    def counted(self) -> Bools:
        """A mistake that has a span on both sides counts once, for the true one."""
        return np.asarray(self.is_true | (self.error == SPURIOUS))


@once_a_model
def judge_spans(model: Model) -> JudgedSpans:
    """A right span is no other's partner. Of the rest, those with the same ends pair first, then any that overlap."""
    outcomes, no_answer = model.outcomes, len(model.outcomes.evidence.labels)
    assert outcomes.place is not None
    kind = model.kind[outcomes.state]
    kept = (kind != TN).nonzero()[0]  # the others are the baseline's alone
    kind, cell, place = kind[kept], outcomes.cell[kept], outcomes.place[kept]
    label = outcomes.label[outcomes.slot[kept]]
    # With the row in the high bits, spans of different rows never meet. Entries are in the order of these.
    start, end = (cell.astype(np.int64) << 32) + place.T
    spot = np.cumsum((np.diff(start, prepend=-1) != 0) | (np.diff(end, prepend=-1) != 0))
    error = np.select([kind == TP, kind == FN], [RIGHT, MISSED], SPURIOUS)
    other_label = np.where(kind == TP, label, no_answer)
    for paired, starts, ends in ((WRONG_LABEL, spot, spot + 1), (WRONG_BOUNDARY, start, end)):
        true, predicted = ((error == alone).nonzero()[0] for alone in (MISSED, SPURIOUS))
        for ours, theirs in ((true, predicted), (predicted, true)) if len(true) and len(predicted) else ():
            partner = _overlapping(starts[ours], ends[ours], starts[theirs], ends[theirs])
            found = ours[partner >= 0]
            error[found], other_label[found] = paired, label[theirs[partner[partner >= 0]]]
    return JudgedSpans(cell, place, kind != FP, error, label, other_label)


def _overlapping(starts: Ints, ends: Ints, other_starts: Ints, other_ends: Ints) -> Ints:
    """For each span: of the others that start before it ends, the one that reaches furthest, if into it. Else -1."""
    reach = np.maximum.accumulate(other_ends)
    last = other_starts.searchsorted(ends) - 1
    return np.where((last >= 0) & (reach[last] > starts), reach.searchsorted(reach[last]), -1)


def count_span_errors(model: Model) -> Statistic:
    outcomes, spans = model.outcomes, judge_spans(model)
    cell, groups = spans.cell[spans.counted], outcomes.cells.count
    index = spans.error[spans.counted] * groups + outcomes.cells.index[cell]
    sums = np.bincount(index, outcomes.mass.weight[cell], (RIGHT + 1) * groups).reshape(-1, groups)
    return Statistic(outcomes.mass.as_counts(sums[:RIGHT]))

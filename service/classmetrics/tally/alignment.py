"""Puts the rows of several runs side by side. A row that one of them has dropped is dropped from all."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from classmetrics.core.arrays import Floats, Ints, Segments
from classmetrics.core.evidence import Evidence
from classmetrics.core.mass import merged_places
from classmetrics.errors import ClassmetricsError, Fix, invalid
from classmetrics.formats.raw import Skipped
from classmetrics.request.plan import Plan
from classmetrics.schemas.roles import ROW, Role
from classmetrics.tally.binding import Binding
from classmetrics.tally.classes import Classes
from classmetrics.tally.missing import drop_missing
from classmetrics.tally.resolve import Resolved
from classmetrics.tally.value import Origin


class Aligned(NamedTuple):
    """All runs are held at once, so each keeps no more of its input than this."""

    called: str
    plan: Plan
    origin: Origin
    classes: Classes
    binding: Binding
    evidence: Evidence  # with a cell for each row
    cells: Evidence  # the same, merged
    ids: Ints  # each row's ROW
    numbers: Ints  # and its place in `origin`
    scores: Mapping[Role, Floats]  # as they were sent

    @classmethod
    def of(cls, called: str, resolved: Resolved, evidence: Evidence, cells: Evidence) -> "Aligned":
        """With its rows as they came."""
        kept, dropped = drop_missing(resolved)
        dropped[1] += dict(resolved.origin.skipped).get(Skipped.NO_PREDICTION, 0)  # other runs may have those rows
        evidence, cells = evidence._replace(dropped=dropped), cells._replace(dropped=dropped)
        rows = resolved.rows if kept is None else resolved.rows.take(kept)
        ids, read = pa.chunked_array(rows.tags[ROW]).to_numpy(), (resolved.plan, resolved.origin, resolved.classes)
        return cls(called, *read, resolved.binding, evidence, cells, ids, rows.number, rows.scores)

    def beside(self, other: "Aligned") -> "Aligned":
        """Runs mostly have one truth, which is then held once."""
        ours, theirs = self.evidence.truth, other.evidence.truth
        is_same = isinstance(ours, np.ndarray) and isinstance(theirs, np.ndarray) and np.array_equal(ours, theirs)
        return self._replace(evidence=self.evidence._replace(truth=theirs)) if is_same else self

    def take(self, rows: Ints) -> "Aligned":
        evidence = self.evidence
        taken = evidence.take(rows, Segments.one(len(rows)), evidence.mass.take(rows), [])
        dropped = evidence.dropped + np.array([[0], [evidence.mass.rows.sum() - taken.mass.rows.sum()]])
        taken, scores = taken._replace(dropped=dropped), {role: sent[rows] for role, sent in self.scores.items()}
        return self._replace(
            evidence=taken, cells=taken.merged(), ids=self.ids[rows], numbers=self.numbers[rows], scores=scores
        )

    def place(self, row: int) -> str:
        return self.origin.place(int(self.numbers[row]))


def align(runs: Sequence[Aligned]) -> Sequence[Aligned]:
    """Where an id repeats, its rows are paired in their order."""
    if not all(np.array_equal(run.ids, runs[0].ids) for run in runs):
        size = 1 + max(int(run.ids.max(initial=0)) for run in runs)
        is_common = np.ones(size, bool)
        for run in runs:
            is_common &= np.bincount(run.ids, minlength=size) > 0
        if not is_common.any():
            raise ClassmetricsError("no_rows", "No row is left that every model has a prediction for.")
        common = (is_common[run.ids].nonzero()[0] for run in runs)
        runs = [run.take(rows[run.ids[rows].argsort(kind="stable")]) for run, rows in zip(runs, common, strict=True)]
        for run in runs[1:]:
            _refuse_other_repeats(runs[0], run)
    for run in runs[1:]:
        _refuse_other_design(runs[0], run)
    return runs


def _refuse_other_repeats(first: Aligned, run: Aligned) -> None:
    if not np.array_equal(first.ids, run.ids):
        more, fewer = sorted((first, run), key=lambda one: -len(one.ids))
        differs = np.append(more.ids[: len(fewer.ids)] != fewer.ids, True)
        row = int(differs.argmax())
        more, fewer = (fewer, more) if row < len(fewer.ids) and fewer.ids[row] < more.ids[row] else (more, fewer)
        raise invalid(
            f"The id in {more.place(row)} has more rows there than in {fewer.called}. Models are compared on the same "
            "rows, so remove those that were logged twice.",
            Fix("If some of those rows lack a prediction", {"missing_prediction": "wrong"}),
        )


def _refuse_other_design(first: Aligned, run: Aligned) -> None:
    ours, theirs = first.evidence, run.evidence
    are_ones = ours.mass.is_ones and theirs.mass.is_ones
    if not (are_ones or (np.array_equal(ours.mass.sums, theirs.mass.sums) and ours.mass.unit == theirs.mass.unit)):
        raise invalid(f"{first.called} and {run.called} differ in their counts or weights. Each needs the same ones.")
    clusters = [one.membership.cluster for one in (ours, theirs) if one.membership]
    if len(clusters) == 1 or (clusters and not _are_same_partition(*clusters)):
        raise invalid(f"{first.called} and {run.called} differ in their clusters. Each needs the same ones.")


def _are_same_partition(one: Ints, other: Ints) -> bool:
    return (
        np.array_equal(one, other) or len({merged_places(keys).max() for keys in ([one], [other], [one, other])}) == 1
    )

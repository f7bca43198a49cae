"""Rows that come a batch at a time, as in a training loop."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, Unpack

from msgspec import structs

from classmetrics import pipeline
from classmetrics.core.checks.findings import Found
from classmetrics.errors import ClassmetricsError, invalid, quote
from classmetrics.formats.raw import Batch
from classmetrics.intake.python.arguments import read_data, read_options
from classmetrics.intake.python.backlog import Backlog, held
from classmetrics.intake.python.columns import copied
from classmetrics.keywords import ColumnKeywords, Data, OptionKeywords, spelled_out
from classmetrics.library import report_of
from classmetrics.report import Report
from classmetrics.request.ages import ages_in
from classmetrics.request.plan import Plan
from classmetrics.request.value import Request
from classmetrics.schemas.roles import COLUMN_NAMES, score_keys
from classmetrics.schemas.tasks import TASK_FLAGS, task_for
from classmetrics.settings import local_limits
from classmetrics.tally.summing import add_up
from classmetrics.tally.value import Tally


@dataclass(frozen=True)
class _Seen:
    """The rows so far. It never changes, so a refused batch leaves no trace."""

    plan: Plan
    findings: tuple[Found, ...]  # about the columns of a data frame
    tallies: tuple[Tally, ...]  # in the rows' order, each under half as large as the one before

    def plus(self, later: "_Seen") -> "_Seen":
        self._refuse_unlike(later)
        tallies = list(self.tallies)
        for tally in later.tallies:
            # Merging only parts of like size copies each score a few times, and not once for each batch.
            while tallies and len(tallies[-1].rows or ()) <= 2 * len(tally.rows or ()):
                tally = add_up([tallies.pop(), tally], self.plan)
            tallies.append(tally)
        implied = replace(self.plan.implied, orders=self.plan.implied.orders | later.plan.implied.orders)
        return _Seen(structs.replace(self.plan, implied=implied), self.findings or later.findings, tuple(tallies))

    def _refuse_unlike(self, later: "_Seen") -> None:
        ours, theirs = self.plan, later.plan
        if odd := ours.names.keys() ^ theirs.names.keys():
            name = min(key.name for key in odd)
            raise invalid(f"Only some of the batches have the column {quote(name)}. Each needs the same ones.")
        if _shape(ours) != _shape(theirs):
            raise invalid(
                "The batches' scores, indicators or one-hot rows differ in their columns. Each needs the same ones, "
                "in the same order."
            )


def _shape(plan: Plan) -> tuple[Any, ...]:
    scores = [key for key in score_keys(plan.names) if key is not key.role]
    return plan.options.score_labels, plan.options.labels, scores, plan.implied.score_labels, plan.implied.one_hot


class Accumulator:
    """Gathers batches of rows. Its report is the one that `evaluate` would give for all of them, with these options.

    It keeps their tally: labels take no more memory as rows are added, but scores, label sets and clusters do.
    It can be pickled, so that processes can send theirs to be merged.
    """

    @spelled_out
    def __init__(self, **options: Unpack[OptionKeywords]) -> None:
        if columns := options.keys() & COLUMN_NAMES:
            raise invalid(f"{min(columns)} is a column. Give it to update, with each batch.")
        if ages := ages_in(options):
            raise invalid(f"{min(ages)} is an age, which would stand still while batches come. Give a time.")
        self._task = task_for(options.pop("multilabel", False), options.pop("spans", False))
        self._options = read_options(options)
        self._seen: _Seen | None = None
        self._backlog = Backlog()

    @spelled_out
    def update(self, y_true: Data | None = None, y_pred: Data | None = None, **columns: Unpack[ColumnKeywords]) -> None:
        """Adds a batch, which is copied, so its buffers may be used again. A batch that is refused adds nothing."""
        if columns and (others := {name: value for name, value in columns.items() if name not in COLUMN_NAMES}):
            if others.keys().isdisjoint(TASK_FLAGS):
                read_options(others)  # it knows what a misspelt name may mean
            raise invalid(f"{min(others)} is an option. Give it to the Accumulator, for all batches.")
        given = {"y_true": y_true, "y_pred": y_pred, **columns}
        data = {name: column for name, column in given.items() if column is not None}
        if not self._backlog.takes(batch := held(data, self._options)):
            self._catch_up()
            self._count(data)
            cells = sum(tally.size for tally in self._seen.tallies) if self._seen else 0
            self._backlog = Backlog(batch.form if batch else None, local_limits().max_cells - cells)

    def merge(self, other: "Accumulator") -> Self:
        """Adds the rows of another, which has the same options and stays as it is. Returns this one."""
        if not isinstance(other, Accumulator):
            raise invalid(f"An Accumulator merges with another, not with {quote(other)}.")
        ours, theirs = (
            {**dict(one._options), **{flag: flag in one._task.route for flag in TASK_FLAGS}} for one in (self, other)
        )
        if differing := [name for name in ours if ours[name] != theirs[name]]:
            raise invalid(f"The two accumulators differ in {differing[0]}. Each needs the same options.")
        self._catch_up()
        other._catch_up()
        if other._seen:
            self._add(other._seen)
        return self

    def report(self) -> Report:
        """Of all rows so far. More may be added afterwards."""
        self._catch_up()
        if not (seen := self._seen):
            raise ClassmetricsError("no_rows", "There are no rows. At least one is needed.")
        prepared = pipeline.prepare(add_up(seen.tallies, seen.plan), seen.plan, seen.findings).prepared
        return report_of(prepared)

    def __repr__(self) -> str:
        rows = sum(tally.origin.rows for tally in self._seen.tallies) if self._seen else 0
        return f"<Accumulator of {rows + self._backlog.rows:,} rows>"

    def __getstate__(self) -> dict[str, Any]:
        self._catch_up()  # a tally is smaller than its rows
        return vars(self)

    def _catch_up(self) -> None:
        if data := self._backlog.joined():
            self._count(data)
        self._backlog = Backlog()

    def _count(self, data: Mapping[str, Any]) -> None:
        request = Request(self._options, self._task, local_limits())
        table = read_data(data, request)
        batches = (Batch({key: copied(column) for key, column in batch.columns.items()}) for batch in table.batches)
        tally, plan, findings = pipeline.count([replace(table, batches=batches)], request)
        if tally.origin.rows:
            self._add(_Seen(plan, tuple(findings), (tally,)))

    def _add(self, later: _Seen) -> None:
        self._seen = self._seen.plus(later) if self._seen else later

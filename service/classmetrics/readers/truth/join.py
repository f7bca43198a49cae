"""Predictions and their truth become ordinary tables, which the pipeline reads as it reads any."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from classmetrics.cells.codes import BadCell, Column, as_list
from classmetrics.cells.times import Clock
from classmetrics.core.arrays import Ints
from classmetrics.errors import ClassmetricsError, Fix, invalid, quote, quote_some
from classmetrics.readers.layout import Layout
from classmetrics.readers.table import Batch, Skipped, Table
from classmetrics.readers.truth.keys import find_id
from classmetrics.readers.truth.matching import Matches, id_at, id_cells, match_by_id, match_by_position
from classmetrics.readers.truth.side_layout import ID, is_shared
from classmetrics.readers.truth.sides import HeldTable, Inputs, JoinSide, read_sides
from classmetrics.readers.truth.whole_columns import WholeColumn, cells_at, first_difference, stacked
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import WITHOUT_TRUTH
from classmetrics.schemas.roles import CLUSTER, GROUP, TIMESTAMP, UNMATCHED, Y_SCORE, Y_TRUE, Key

_BATCH_ROWS = 1 << 18


def tables_to_score(predictions: Inputs, truth: Inputs | None, layout: Layout, limits: Limits) -> Iterable[Table]:
    if truth is not None:
        return _joined(predictions, truth, layout, limits)
    for name in ("id_column", "repeated_truth", "unmatched_truth"):
        if getattr(layout.options, name) is not None:
            cause = f"{name} cannot apply. It is for truth in a table of its own."
            raise invalid(cause, Fix("If this table holds the truth too", {name: None}))
    return predictions.tables(layout, limits)


def _joined(prediction_inputs: Inputs, truth_inputs: Inputs, layout: Layout, limits: Limits) -> Iterator[Table]:
    options = layout.options
    truth, predictions = read_sides(truth_inputs, prediction_inputs, layout, limits)
    _check_columns(truth, predictions, layout)
    name = find_id(truth, predictions, options)
    for option in ("repeated_truth", "unmatched_truth"):
        if name is None and getattr(options, option):
            cause = f"{option} cannot apply, because the rows match by position."
            raise invalid(cause, Fix("To match them so", {option: None}))
    is_text = truth.held[0].table.separator is not None
    columns = {
        key: stacked(truth.pieces(key), _filler(key, is_text, layout.multilabel))
        for key in truth.names
        if key is not ID
    }
    if name is None:
        matches = match_by_position(truth, predictions)
    else:
        matches = match_by_id(name, truth, predictions, columns, options)
    join = _Join(truth, predictions, columns, matches, name or "", layout)
    join.refuse_disagreement()
    join.refuse_unmatched()
    yield from join.tables()


def _check_columns(truth: JoinSide, predictions: JoinSide, layout: Layout) -> None:
    if len({own.table.separator for own in truth.held}) > 1:
        raise invalid("The truth's files are of several formats, or have several separators. Save them all alike.")
    for key, name in layout.wanted.items():
        is_needed = key.role in (GROUP, TIMESTAMP) or layout.options.column(key.role)
        if is_shared(key) and is_needed and key not in truth.names | predictions.names:
            names = list(dict.fromkeys([*predictions.columns, *truth.columns]))
            cause = f"Neither table has a column {quote(name)}. The columns are: {quote_some(names, most=20)}."
            raise ClassmetricsError("column_not_found", cause, names[:1000])


def _filler(key: Key, is_text: bool, multilabel: bool) -> object:
    """The cell of a row that this side lacks. A row without its weight or cluster is only there to be dropped."""
    if key.role.holds in ("mass", "ids"):
        return 1
    return "" if is_text and not (multilabel and key is Y_TRUE) else None  # there, "" is the empty set


@dataclass(frozen=True)
class _Join:
    truth: JoinSide
    predictions: JoinSide
    columns: dict[Key, WholeColumn]  # the truth's
    matches: Matches
    id_name: str
    layout: Layout

    @cached_property
    def names(self) -> dict[Key, str]:
        names = {Y_TRUE: "", **self.predictions.names} | {key: self.truth.names[key] for key in self.from_truth}
        names.pop(ID, None)
        groups = {key: names.pop(key) for key in self.layout.wanted if key.role is GROUP}  # in the order asked for
        return names | groups | ({CLUSTER: self.id_name} if self.ids_are_clusters else {})

    @cached_property
    def from_truth(self) -> list[Key]:
        return [key for key in self.columns if key not in self.predictions.names]

    @property
    def ids_are_clusters(self) -> bool:
        return self.matches.share_ids and self.layout.options.column(CLUSTER) is None

    @property
    def null_policy(self) -> str:
        """What the pipeline does with a prediction that is null."""
        options = self.layout.options
        if options.unknown_prediction == "wrong" and "missing_prediction" not in options.model_fields_set:
            return "wrong"
        return options.missing_prediction

    @property
    def unmatched_policy(self) -> str:
        return self.layout.options.unmatched_truth or self.null_policy

    @cached_property
    def unmatched(self) -> Ints:
        """The truth's rows that have no prediction, but for those that it dates outside the period."""
        rows = self.matches.unanswered
        if not (len(rows) and self._may_be_out_of_period(self.truth)):
            return rows
        clock = Clock(self.layout.options)
        try:
            times, _ = clock.read_spans(cells_at(self.columns[TIMESTAMP], rows), None)
        except BadCell as cell:
            place = self.truth.place(rows[cell.row])
            raise cell.at(f"In the column {quote(self.truth.names[TIMESTAMP])}, {place}") from None
        return rows[clock.within_period(times)]

    def _may_be_out_of_period(self, side: JoinSide) -> bool:
        options = self.layout.options
        return TIMESTAMP in side.names and (options.since, options.until) != (None, None)

    def refuse_disagreement(self) -> None:
        """Times may differ, since truth comes later. The prediction's is the one that counts."""
        for key in (key for key in self.columns if key not in self.from_truth and key is not TIMESTAMP):
            rows = (self.matches.truth_row < self.truth.rows).nonzero()[0]
            ours, theirs, truth_rows = self.columns[key], stacked(self.predictions.pieces(key)), self.matches.truth_row
            if (pair := first_difference(ours, truth_rows[rows], theirs, rows)) is not None:
                row = rows[pair : pair + 1]
                raise ClassmetricsError(
                    "ambiguous_column",
                    f"Both tables have the column {quote(self.names[key])}, and they differ: "
                    f"{quote(as_list(cells_at(ours, truth_rows[row]))[0])} in {self.truth.place(truth_rows[row[0]])}, "
                    f"but {quote(as_list(cells_at(theirs, row))[0])} in {self.predictions.place(row[0])}. "
                    "Rename or remove one of them.",
                )

    def refuse_unmatched(self) -> None:
        """The pipeline would too, but could name neither the id nor the truth's row."""
        options, matches = self.layout.options, self.matches

        def refusal(side: JoinSide, rows: Ints, more: str, *fixes: Fix) -> ClassmetricsError:
            ids, ours, theirs = (
                (matches.truth_ids, "truths", "prediction")
                if side is self.truth
                else (matches.prediction_ids, "predictions", "truth")
            )
            cause = (
                f"{len(rows):,} of the {side.rows:,} {ours} {'has' if len(rows) == 1 else 'have'} no {theirs}, "
                f"first the id {id_at(ids, rows[0])} in {side.place(rows[0])}.{more}"
            )
            return ClassmetricsError("missing_values", cause, fixes=fixes)

        unknown = (matches.truth_row == self.truth.rows).nonzero()[0]
        if len(unknown) and options.missing_truth == "error" and not self._may_be_out_of_period(self.predictions):
            raise refusal(self.predictions, unknown, "", *WITHOUT_TRUTH)
        policy = self.unmatched_policy
        if len(self.unmatched) and policy != "drop":
            own = {key: name for key, name in self.predictions.names.items() if key not in self.truth.names}
            needed = [
                name for key, name in own.items() if key.role is Y_SCORE or (is_shared(key) and key.role is not GROUP)
            ]
            drop = Fix("To leave such truths out", {"unmatched_truth": "drop"})
            if needed:
                more = f" A miss would need a value in the column {quote(needed[0])}." * (policy == "wrong")
                raise refusal(self.truth, self.unmatched, more, drop)
            if policy == "error":
                wrong = Fix("To count them as misses", {"unmatched_truth": "wrong"})
                raise refusal(self.truth, self.unmatched, "", wrong, drop)

    def tables(self) -> Iterator[Table]:
        """One for each file of predictions, whose rows keep their numbers, and one of the truths that have none."""
        options = self.layout.options.model_copy(update={"id_column": self.id_name})
        separator, start = self.truth.held[0].table.separator, 0
        for own in self.predictions.held:
            batches = self._batches(own, start)
            yield replace(
                own.table,
                options=options,
                names=self.names,
                batches=batches,
                source=f"{own.table.source} (joined to its truth)",
                other_separators=dict.fromkeys(self.from_truth, separator),
            )
            start += sum(own.sizes)
        skipped = sum((own.table.skipped for own in self.truth.held), Counter[Skipped]())
        rows = self.unmatched
        if TIMESTAMP in self.names and TIMESTAMP not in self.columns:
            skipped[Skipped.UNMATCHED], rows = len(rows), rows[:0]
        elif self.unmatched_policy == "drop" and self.null_policy != "drop":  # as nulls, they would not be dropped
            skipped[Skipped.NO_PREDICTION], rows = len(rows), rows[:0]
        yield Table(
            options,
            self.names,
            (self._unanswered(rows[start : start + _BATCH_ROWS]) for start in range(0, len(rows), _BATCH_ROWS)),
            separator=separator,
            source="the truths that have no prediction",
            skipped=skipped,
            other_separators={key: None for key in self.names if key not in self.columns},
        )

    def _batches(self, own: HeldTable, start: int) -> Iterator[Batch]:
        for size in own.sizes:
            batch, rows = own.batches.pop(0), np.arange(start, start := start + size)
            batch.pop(ID, None)
            truth_rows = self.matches.truth_row[rows[0] : start]
            if TIMESTAMP in self.from_truth and not (is_timed := truth_rows < self.truth.rows).all():
                own.table.skipped[Skipped.UNMATCHED] += int((~is_timed).sum())
                batch = {key: cells_at(stacked([piece]), is_timed.nonzero()[0]) for key, piece in batch.items()}
                rows, truth_rows = rows[is_timed], truth_rows[is_timed]
            batch |= {key: cells_at(self.columns[key], truth_rows) for key in self.from_truth}
            yield batch | ({CLUSTER: id_cells(self.matches.prediction_ids, rows)} if self.ids_are_clusters else {})

    def _unanswered(self, rows: Ints) -> Batch:
        def column(key: Key) -> Column:
            if key in self.columns:
                return cells_at(self.columns[key], rows)
            if key is CLUSTER and self.ids_are_clusters:
                return id_cells(self.matches.truth_ids, rows)
            if key.role.holds == "labels" and self.unmatched_policy == "wrong" and self.null_policy != "wrong":
                return pa.repeat([UNMATCHED] if self.layout.multilabel else UNMATCHED, len(rows))
            return pa.repeat(pa.scalar(_filler(key, False, False), pa.int64()), len(rows))

        return {key: column(key) for key in self.names}

"""Matched rows become ordinary tables, which the pipeline reads as it reads any."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from classmetrics.columns.pairs import IN_ORDER, MAY_MEAN_COMPARE
from classmetrics.columns.table import JOINED, Table
from classmetrics.columns.wanted import is_shared
from classmetrics.core.arrays import Bools, Ints
from classmetrics.core.checks.findings import Found
from classmetrics.errors import ClassmetricsError, Fix, invalid, quote
from classmetrics.formats.raw import Batch, Skipped
from classmetrics.join.matching import Matched, id_cells, spelled_id
from classmetrics.join.sides import HeldSide, HeldTable
from classmetrics.join.whole_columns import WholeColumn, filler, first_difference, stacked
from classmetrics.schemas.options import WITHOUT_TRUTH
from classmetrics.schemas.roles import (
    CLUSTER,
    GROUP,
    MODEL_SCORES,
    PLACE,
    ROW,
    TIMESTAMP,
    UNMATCHED,
    Y_SCORE,
    Y_TRUE,
    Key,
)
from classmetrics.values.codes import BadCell, Column, as_list, cells_at
from classmetrics.values.times import Clock

_BATCH_ROWS = 1 << 18


def joined_tables(matched: Matched, findings: Sequence[Found], has_rivals: bool = False) -> Iterator[Table]:
    """One for each file of predictions, whose rows keep their numbers, and one of the truths that have none.

    With `has_rivals`, each row also has the code of its id, as ROW.
    """
    join = _Join(matched, has_rivals)
    join.refuse_two_truths()
    join.refuse_disagreement()
    join.refuse_unmatched()
    return join.tables([*findings, *join.findings()])


def refuse_disagreement(matched: Matched) -> None:
    _Join(matched).refuse_disagreement()


class _Join:
    def __init__(self, matched: Matched, has_rivals: bool = False) -> None:
        self.has_rivals = has_rivals
        self.matched, self.truth, self.predictions = matched, matched.truth, matched.predictions
        self.wanted = matched.pair.truth.wanted
        self.options = self.wanted.options
        first = self.truth.tables[0].table
        if len({held.table.separators.get(Y_TRUE) for held in self.truth.tables}) > 1:
            raise invalid("The truth's files are of several formats, or have several separators. Save them all alike.")
        self.truth_separators = first.separators
        self.truth_columns = {
            key: stacked(self.truth.pieces(key), filler(key, key in first.separators, self.wanted.task))
            for key in self.truth.names
        }
        self.from_truth = [key for key in self.truth.names if key not in self.predictions.names]
        self.ids_are_clusters = matched.repeated_predictions > 0 and self.options.column(CLUSTER) is None
        self.for_nulls = self.options.for_missing_prediction
        self.for_unmatched = self.options.unmatched_truth or self.for_nulls

    @cached_property
    def names(self) -> dict[Key, str]:
        names = {Y_TRUE: "", **self.predictions.names} | {key: self.truth.names[key] for key in self.from_truth}
        groups = {key: names.pop(key) for key in self.wanted.names if key.role is GROUP}  # in the order asked for
        names |= {ROW: ""} if self.has_rivals else {}
        names |= {PLACE: ""} if self.options.includes("mistakes") else {}
        return names | groups | ({CLUSTER: self._id_name} if self.ids_are_clusters else {})

    @property
    def _id_name(self) -> str:
        return ", ".join(name.strip() for name in self.matched.pair.ids[1])

    @cached_property
    def left_out(self) -> dict[Skipped, Bools]:
        """The predictions that are no rows, by reason. Each has only the first that applies."""
        truth_row = self.matched.truth_row
        reasons = dict(self.predictions.left_out)
        for kind, rows in self.truth.left_out.items():
            reasons[kind] = np.append(rows, False)[truth_row] | reasons.get(kind, False)
        if TIMESTAMP in self.from_truth:
            reasons[Skipped.UNMATCHED] = (truth_row == self.truth.rows) & ~_any_of(reasons, len(truth_row))
        return reasons

    @cached_property
    def unanswered(self) -> Ints:
        """The truth's rows that lack a prediction, and need one."""
        rows = self.matched.unanswered
        rows = rows[~_any_of(self.truth.left_out, self.truth.rows)[rows]]
        if not (len(rows) and self._may_be_out_of_period(self.truth)):
            return rows
        clock = Clock(self.options)
        try:
            times, _ = clock.read_spans(cells_at(self.truth_columns[TIMESTAMP], rows), None)
        except BadCell as cell:
            place = self.truth.place(rows[cell.row])
            raise cell.at(f"In the column {quote(self.truth.names[TIMESTAMP])}, {place}") from None
        return rows[clock.within_period(times)]

    def _in_period(self, rows: Ints) -> Bools:
        """Of these predictions."""
        return np.ones(len(rows), bool) if self.predictions.in_period is None else self.predictions.in_period[rows]

    def _may_be_out_of_period(self, side: HeldSide) -> bool:
        return TIMESTAMP in side.names and (self.options.since, self.options.until) != (None, None)

    def refuse_two_truths(self) -> None:
        matched, truth, earlier = self.matched, self.truth, self.matched.superseded
        earlier = earlier[~matched.is_of_other_periods(matched.truth_ids.codes[earlier])]
        later = matched.last_truth.take(matched.truth_ids.codes[earlier])
        counted = {key: column for key, column in self.truth_columns.items() if key.role.holds != "raw"}
        for key, column in counted.items() if self.options.repeated_truth != "last" else ():
            if (pair := first_difference(column, earlier, column, later)) is not None:
                first, second = as_list(cells_at(column, np.array([earlier[pair], later[pair]])))
                fixes = [IN_ORDER] if matched.is_in_step else []
                if not self.wanted.has_rivals:  # else they are two models' files, and neither corrects the other
                    fixes.append(Fix("If later rows correct earlier ones", {"repeated_truth": "last"}))
                raise ClassmetricsError(
                    "ambiguous_labels",
                    f"There are two different truths for {matched.id_at(matched.truth_ids, earlier[pair])}: the column "
                    f"{quote(truth.names[key])} holds {quote(first)} in {truth.place(earlier[pair])}, and "
                    f"{quote(second)} in {truth.place(later[pair])}.",
                    fixes=fixes,
                )

    def refuse_disagreement(self) -> None:
        """Times may differ, since truth comes later. The prediction's is the one that counts."""
        in_both = (key for key in self.truth.names if key not in self.from_truth and key is not TIMESTAMP)
        for key in (key for key in in_both if key is Y_TRUE or (is_shared(key) and key.role.holds != "raw")):
            start = 0
            for piece in self.predictions.pieces(key):
                rows = np.arange(start, start + len(piece))
                rows = rows[self._in_period(rows) & (self.matched.truth_row[rows] < self.truth.rows)]
                if len(rows):
                    self._refuse_difference(key, stacked([piece]), rows, start)
                start += len(piece)

    def _refuse_difference(self, key: Key, predicted: WholeColumn, rows: Ints, start: int) -> None:
        """`predicted` holds the cells from the row `start` on."""
        true, truth_rows = self.truth_columns[key], self.matched.truth_row[rows]
        if (pair := first_difference(true, truth_rows, predicted, rows - start)) is not None:
            (one,) = as_list(cells_at(true, truth_rows[[pair]]))
            (other,) = as_list(cells_at(predicted, rows[[pair]] - start))
            cells = (
                f"{quote(one)} in {self.truth.place(truth_rows[pair])}, "
                f"but {quote(other)} in {self.predictions.place(rows[pair])}"
            )
            if key is Y_TRUE:
                raise self._other_truths(cells, rows[pair])
            cause = f"Both tables have the column {quote(self.names[key])}, and they differ: {cells}."
            raise ClassmetricsError("ambiguous_column", f"{cause} Rename or remove one of them.")

    def _other_truths(self, cells: str, row: int) -> ClassmetricsError:
        """Of two models' files, which each hold the truth."""
        if self.matched.pair.ids[0]:
            cause = f"The files disagree on the truth for {self.matched.id_at(self.matched.prediction_ids, row)}"
            advice = "Each must be of the same test set, with the same ids."
        else:
            cause = "The files, whose rows match by position, disagree on the truth"
            advice = "If their rows are in different orders, name a column of ids with id_column."
        return ClassmetricsError("ambiguous_labels", f"{cause}: {cells}. {advice}")

    def refuse_unmatched(self) -> None:
        """The pipeline would too, but could name neither the id nor the truth's row."""
        has_no_truth = self.matched.truth_row == self.truth.rows
        if self.truth.rows and has_no_truth.all():
            raise ClassmetricsError(
                "missing_values",
                f"No prediction has an id that the truth has. In the column {quote(self._id_name)}, the truth starts "
                f"with {spelled_id(str(self.truth.first_id))}, and the predictions with "
                f"{spelled_id(str(self.predictions.first_id))}. Write the ids alike in both.",
            )
        unknown = (has_no_truth & ~_any_of(self.predictions.left_out, len(has_no_truth))).nonzero()[0]
        if len(unknown) and self.options.missing_truth == "error" and not self._may_be_out_of_period(self.predictions):
            raise self._unmatched(self.predictions, unknown, self._both_ways(), *WITHOUT_TRUTH)
        if len(self.unanswered) and self.for_unmatched != "drop":
            needed = [
                name
                for key, name in self.predictions.names.items()
                if key not in self.truth.names
                and (key.role in (Y_SCORE, MODEL_SCORES) or (is_shared(key) and not key.role.is_family))
            ]
            drop = Fix("To leave such truths out", {"unmatched_truth": "drop"})
            if needed:
                why = f" A miss would need a value in the column {quote(needed[0])}."
                raise self._unmatched(self.truth, self.unanswered, why if self.for_unmatched == "wrong" else "", drop)
            if self.for_unmatched == "error":
                wrong = Fix("To count them as misses", {"unmatched_truth": "wrong"})
                raise self._unmatched(self.truth, self.unanswered, "", wrong, drop)

    def _both_ways(self) -> str:
        """Late truth leaves only predictions over. Two ways of numbering the rows leave some of each."""
        if not len(self.unanswered):
            return ""
        truths = self._left_over(self.truth, self.unanswered)
        return f" And {truths}, so first check that an id means the same row in both tables."

    def _left_over(self, side: HeldSide, rows: Ints) -> str:
        what, lacking = ("truths", "prediction") if side is self.truth else ("predictions", "truth")
        return f"{len(rows):,} of the {side.rows:,} {what} {'has' if len(rows) == 1 else 'have'} no {lacking}"

    def _unmatched(self, side: HeldSide, rows: Ints, remark: str, *fixes: Fix) -> ClassmetricsError:
        ids = self.matched.truth_ids if side is self.truth else self.matched.prediction_ids
        first = f"{self.matched.id_at(ids, rows[0])} in {side.place(rows[0])}"
        cause = f"{self._left_over(side, rows)}, first {first}.{remark}"
        return ClassmetricsError("missing_values", cause, fixes=fixes)

    def findings(self) -> Iterator[Found]:
        if repeats := self.matched.repeated_predictions:
            yield repeated_ids(repeats, self.matched.predictions_in_period, len(self.predictions.tables))

    def tables(self, findings: Sequence[Found]) -> Iterator[Table]:
        true, predicted = self.truth.tables[0].table, self.predictions.tables[0].table
        applied = {**predicted.applied, **true.applied, **self.matched.pair.matched_by}
        implied = replace(predicted.implied, one_hot=true.implied.one_hot + predicted.implied.one_hot)
        whole = Table(predicted.options, self.names, iter(()), applied=applied, implied=implied)
        of_truth = {key: separator for key, separator in self.truth_separators.items() if key in self.from_truth}
        start = 0
        for held in self.predictions.tables:
            yield replace(
                whole,
                batches=self._batches(held, start),
                is_json=held.table.is_json,
                separators={**held.table.separators, **of_truth},
                source=held.table.source + JOINED,
            )
            start += held.rows
        separators = {key: separator for key, separator in self.truth_separators.items() if key in self.truth.names}
        source = "the truths that have no prediction"
        yield replace(
            whole, batches=self._unanswered_batches(), separators=separators, source=source, findings=findings
        )

    def _batches(self, held: HeldTable, start: int) -> Iterator[Batch[Key]]:
        first_row = start
        while held.batches:  # each is let go, to make room for the tally of its scores
            batch = held.batches.pop(0)
            if not batch.rows:
                yield batch
                continue
            rows = np.arange(start, start := start + batch.rows)
            if not (in_period := self._in_period(rows)).any():
                yield replace(batch, columns={}, rows_in_other_periods=len(rows))
                continue
            columns = {key: batch.columns[key] for key in self.predictions.names}
            left_out = {kind: flags[rows] & in_period for kind, flags in self.left_out.items()}
            if left_out and not (is_kept := ~_any_of(left_out, len(rows))).all():
                columns = {key: cells_at(stacked([piece]), is_kept.nonzero()[0]) for key, piece in columns.items()}
                rows = rows[is_kept]
            truth_rows = self.matched.truth_row[rows]
            columns |= {key: cells_at(self.truth_columns[key], truth_rows) for key in self.from_truth}
            if self.ids_are_clusters:
                columns[CLUSTER] = id_cells(self.matched.prediction_ids, rows)
            if self.has_rivals:
                columns[ROW] = self.matched.prediction_ids.codes[rows]
            if PLACE in self.names:
                columns[PLACE] = rows - first_row
            skipped = Counter(batch.skipped) + Counter({kind: int(flags.sum()) for kind, flags in left_out.items()})
            yield replace(batch, columns=columns, skipped=skipped)

    def _unanswered_batches(self) -> Iterator[Batch[Key]]:
        rows, skipped = self.unanswered, self.truth.skipped
        skipped.update({kind: int(flags[self.matched.unanswered].sum()) for kind, flags in self.truth.left_out.items()})
        if TIMESTAMP in self.names and TIMESTAMP not in self.truth.names:
            skipped[Skipped.UNMATCHED], rows = len(rows), rows[:0]
        elif self.for_unmatched == "drop" and self.for_nulls != "drop":  # as nulls, they would not be dropped
            skipped[Skipped.NO_PREDICTION], rows = len(rows), rows[:0]
        for start in range(0, len(rows), _BATCH_ROWS):
            yield Batch({key: self._without_prediction(key, rows[start : start + _BATCH_ROWS]) for key in self.names})
        joined_lines = (batch.joined_lines for held in self.truth.tables for batch in held.batches)
        pa.default_memory_pool().release_unused()  # the batches are gone, and NumPy cannot use their room
        yield Batch({}, skipped, next(filter(None, joined_lines), ""))

    def _without_prediction(self, key: Key, rows: Ints) -> Column:
        if key in self.truth_columns:
            return cells_at(self.truth_columns[key], rows)
        if key is ROW:
            return np.asarray(self.matched.truth_ids.codes[rows])
        if key is CLUSTER and self.ids_are_clusters:
            return id_cells(self.matched.truth_ids, rows)
        if key.role.holds == "labels" and self.for_unmatched == "wrong" and self.for_nulls != "wrong":
            return pa.repeat([UNMATCHED] if self.wanted.task.has_sets else UNMATCHED, len(rows))
        return pa.repeat(pa.scalar(filler(key, False, self.wanted.task), pa.int64()), len(rows))


def _any_of(reasons: dict[Skipped, Bools], rows: int) -> Bools:
    return np.logical_or.reduce([np.zeros(rows, bool), *reasons.values()])  # type: ignore[no-any-return]


def repeated_ids(repeats: int, predictions: int, files: int) -> Found:
    may_be_models = files > 1 and 2 * repeats >= predictions
    return Found(
        "repeated_ids",
        f"{repeats:,} of the {predictions:,} predictions {'has' if repeats == 1 else 'have'} the id of an earlier one. "
        "Each is scored as a row, so remove any that were logged twice."
        + (f" {MAY_MEAN_COMPARE}" if may_be_models else ""),
    )

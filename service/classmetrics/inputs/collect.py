"""Streams batches into one tally of raw values. Memory follows the occupied cells, not the rows."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from classmetrics.core.arrays import Bools, Floats
from classmetrics.core.tally import Mass
from classmetrics.errors import ClassmetricsError, invalid, quote
from classmetrics.inputs import cells
from classmetrics.inputs.cells import BadCell
from classmetrics.inputs.labels import IDS_AS_LABELS
from classmetrics.inputs.list_cells import label_sets, score_lists
from classmetrics.inputs.number_marks import NumberMarks
from classmetrics.inputs.numbers import MOST_ROWS, Numbers, too_many_rows
from classmetrics.inputs.plan import Plan, check_cells, check_values, has_scores_or_confidence
from classmetrics.inputs.rows import Rows
from classmetrics.inputs.table import LABEL_COLUMNS, SCORE, Batch, Coded, Skipped, Table, holds_labels
from classmetrics.inputs.vocabulary import Vocabulary

WINDOW = "window"
_MERGED_FROM = 1000  # rows; fewer are as quick to carry along as to merge
_JOINED_FROM = 1 << 16  # cells
_SPELLINGS_OF_A_VALUE = 4  # such as "2", "2.0", " 2"; the exact limits apply once spellings are settled
_Result = TypeVar("_Result")


class Collector:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.coded = [key for key in plan.names if holds_labels(key)]
        self.score_keys = [key for key in plan.names if key in ("y_score", "y_confidence") or key.startswith(SCORE)]
        self.vocabularies = {key: Vocabulary() for key in (*self.coded, WINDOW)}
        self.reads_text = self.score_order_varies = False
        self.skipped = Counter[Skipped]()
        self._first_options = plan.options
        self._merges = not (plan.multilabel or has_scores_or_confidence(plan.names))
        self._parts: list[Rows] = []
        self._sources: list[tuple[int, str]] = []
        self.rows_read = self._values_read = self._rows_counted = self._rows_in_other_periods = 0

    def add(self, table: Table, progress: Callable[[int], None] | None) -> None:
        if odd := table.names.keys() ^ self.plan.names.keys():
            name = (table.names | self.plan.names)[min(odd)]
            raise invalid(f"Only some of the tables have the column {quote(name)}. Each needs the same ones.")
        if self._sources and table.options != self._first_options:
            raise invalid(f"{table.source} holds other options than the first file. Each needs the same ones.")
        self._first_options = table.options
        self.reads_text |= table.separator is not None
        self.score_order_varies |= [key for key in table.names if key in self.score_keys] != self.score_keys
        start = self.rows_read
        self._sources.append((start, table.source))
        numbers = {key: self._numbers(table) for key in table.names if key not in self.coded}
        for batch in table.batches:
            if size := len(batch["y_true"]):
                self._add_batch(batch, size, table, numbers)
                self.rows_read += size
                if progress:
                    progress(size)
        for key, reader in numbers.items():
            if reader.marks:
                self._in_column(key, reader.marks.check, first_row=start)
        self.skipped += table.skipped

    def _numbers(self, table: Table) -> Numbers:
        options = self.plan.options
        thresholds = [] if options.threshold is None else np.ravel(options.threshold).tolist()
        return Numbers(NumberMarks(table.separator) if table.separator else None, options.na_values or [], thresholds)

    def take_rows(self) -> Rows:
        """Hands over all that was read, and lets go of it."""
        if self.plan.options.header is not None and not self.reads_text:
            raise invalid("header cannot apply. It is for CSV.")
        if not self._parts:
            cause = "There are no rows." if not self.rows_read else "Every row has a count or weight of 0."
            if self._rows_in_other_periods:
                cause = f"None of the {self.rows_read:,} rows lies between since and until."
            raise ClassmetricsError("no_rows", f"{cause} At least one is needed.")
        if len(self._parts) > 1:
            self._join()
        return self._parts.pop()

    def place(self, row: int) -> str:
        start, source = self._sources[bisect_right(self._sources, row, key=lambda entry: entry[0]) - 1]
        return f"row {row - start + 1:,}" + (f" of {source}" if source else "")

    def called(self, key: str) -> str:
        name = self.plan.names[key]
        return key if name == key else f"the column {quote(name)}"

    def _in_column(
        self, key: str, read: Callable[..., _Result], *arguments: Any, first_row: int | None = None
    ) -> _Result:
        """Runs `read` on a column of the current batch, and says where any fault is."""
        try:
            return read(*arguments)
        except BadCell as cell:
            row = (self.rows_read if first_row is None else first_row) + cell.row
            raise cell.at(f"In {self.called(key)}, {self.place(row)}") from None
        except (
            pa.ArrowInvalid,
            pa.ArrowNotImplementedError,
            pa.ArrowTypeError,
            OverflowError,
            KeyError,
            ValueError,
        ) as error:
            reason = str(error).partition("\n")[0][:200]
            raise invalid(f"In {self.called(key)}, a value or its type cannot be read: {reason}.") from None

    def _add_batch(self, batch: Batch, size: int, table: Table, numbers: dict[str, Numbers]) -> None:
        plan, is_text = self.plan, table.separator is not None
        self._count_values(size * (len(batch) + len(plan.options.score_labels or ())), table)
        mass, kept = self._mass(batch, size, numbers)
        rows = Rows({}, mass, np.arange(self.rows_read, self.rows_read + size), self._scores(batch, numbers))
        coded: dict[str, Coded] = {}
        for key in self.coded:
            if plan.multilabel and key in LABEL_COLUMNS:
                lengths, coded[key] = self._in_column(key, label_sets, batch[key], plan.options, is_text, self._foresee)
                rows.sets[key] = lengths.astype(np.int32), coded[key].codes
                self._count_values(len(coded[key]), table)
            else:
                coded[key] = self._in_column(key, cells.code, batch[key])
                rows.keys[key] = coded[key].codes
        if plan.clock:
            times = self._in_column("timestamp", plan.clock.read, batch["timestamp"])
            within = plan.clock.within_period(times)
            self._rows_in_other_periods += size - int(within.sum())
            kept = within if kept is None else kept & within
        if kept is not None and not kept.all():
            rows = rows.take(kept)
        if not len(rows.number):
            return
        if plan.clock and plan.clock.windows:
            coded[WINDOW] = plan.clock.windows.assign(times[kept], plan.limits)
            rows.keys[WINDOW] = coded[WINDOW].codes
        if "count" in batch:
            self._count_rows(rows.mass.rows)
        # Merging first means that only the cells, not the rows, are looked up in the vocabularies.
        rows = rows.merged() if self._merges and size >= _MERGED_FROM else rows
        for key, column in coded.items():
            self._in_column(key, self._look_up, rows, key, column, is_text and key != WINDOW)
        self._parts.append(rows)
        if self._merges and len(self._parts) > 1:
            # Joining only when the new cells outnumber the old keeps the whole linear.
            joined, *new = (len(part.number) for part in self._parts)
            if sum(new) > max(joined, _JOINED_FROM):
                self._join()

    def _mass(self, batch: Batch, size: int, numbers: dict[str, Numbers]) -> tuple[Mass, Bools | None]:
        """Each row's mass, and which rows have any."""
        if "count" not in batch and "sample_weight" not in batch:
            return Mass.ones(size), None
        count = self._in_column("count", numbers["count"].counts, batch["count"]) if "count" in batch else np.ones(size)
        if "sample_weight" not in batch:
            return Mass(count[None]), count > 0
        weight = self._in_column("sample_weight", numbers["sample_weight"].weights, batch["sample_weight"]) * (
            count > 0
        )
        unit = float(np.ldexp(1.0, np.frexp(weight.max())[1] - 1))
        square = (weight / unit) ** 2
        if (key := "sample_weight_squared") in batch:
            given = self._in_column(key, numbers[key].weights, batch[key])
            square *= self._in_column(key, _spread, given, weight, count)
        weight = weight / unit
        return Mass(np.array([count, count * weight, count * square]), unit), weight > 0

    def _scores(self, batch: Batch, numbers: dict[str, Numbers]) -> Floats | None:
        if not self.score_keys:
            return None
        if labels := self.plan.options.score_labels:
            return self._in_column("y_score", score_lists, batch["y_score"], len(labels), numbers["y_score"])
        if "y_score" in batch and cells.holds_lists(batch["y_score"]):
            raise invalid("y_score holds lists, so score_labels is needed, to name each position's class.")
        return np.stack([self._in_column(key, numbers[key].scores, batch[key]) for key in self.score_keys], axis=1)

    def _count_values(self, more: int, table: Table) -> None:
        self._values_read += more
        check_values(self._values_read, is_rich=table.is_json or not self._merges, limits=self.plan.limits)

    def _foresee(self, labels: int) -> None:
        check_values(self._values_read + labels, is_rich=True, limits=self.plan.limits)

    def _count_rows(self, counts: Floats) -> None:
        # The sum as a float only guards the exact one from overflow.
        self._rows_counted += int(counts.astype(np.int64).sum() if counts.sum() <= MOST_ROWS else counts.sum())
        if self._rows_counted > MOST_ROWS:
            raise too_many_rows()

    def _look_up(self, rows: Rows, key: str, column: Coded, is_text: bool) -> None:
        """Swaps a column's codes, which hold for this batch only, for ids in its vocabulary."""
        vocabulary, limits = self.vocabularies[key], self.plan.limits
        lengths, codes = rows.sets[key] if key in rows.sets else (None, rows.keys[key])
        try:
            ids = vocabulary.ids(column, codes, is_text and lengths is None)
        except BadCell as cell:
            cell.row = rows.number[cell.row if lengths is None else cells.row_of(cell.row, lengths)] - self.rows_read
            raise
        if lengths is None:
            rows.keys[key] = ids
        else:
            rows.sets[key] = lengths, ids
        distinct = len(vocabulary.values)
        if key not in LABEL_COLUMNS:
            limits.check("max_groups", distinct / _SPELLINGS_OF_A_VALUE, "groups", "Is a group column an id?")
        elif key != "y_true" and self.plan.options.unknown_prediction == "wrong":
            limits.check("max_cells", distinct, "different answers")
        else:
            limits.check("max_classes", distinct / _SPELLINGS_OF_A_VALUE, "classes", IDS_AS_LABELS)

    def _join(self) -> None:
        self._parts = [Rows.join(self._parts)]
        if self._merges:
            self._parts = [self._parts[0].merged()]
            check_cells(len(self._parts[0].number), self.plan.limits)


def _spread(mean_square: Floats, mean: Floats, count: Floats) -> Floats:
    """The mean square over the squared mean. For any weights it lies from 1 to their number."""
    has_square = mean > 1e-150  # below that, a float cannot hold one
    divisor = np.where(has_square, mean, 1)
    with np.errstate(over="ignore"):
        spread = np.where(has_square, mean_square / divisor / divisor, 1)
    impossible = has_square & ((spread < 0.99) | (spread > 1.01 * count))  # the slack is for tallies that were rounded
    cells.refuse(impossible, mean_square, "It should be the mean square of the weights whose mean is sample_weight.")
    return spread

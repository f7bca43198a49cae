"""Streams batches into one tally of raw values. Memory follows the occupied cells, not the rows."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Ints
from classmetrics.core.tally import Mass, merge
from classmetrics.errors import ClassmetricsError, invalid, quote
from classmetrics.inputs import cells
from classmetrics.inputs.cells import BadCell
from classmetrics.inputs.labels import IDS_AS_LABELS
from classmetrics.inputs.list_cells import label_sets, score_lists
from classmetrics.inputs.plan import Plan, check_cells, check_values, keeps_rows
from classmetrics.inputs.table import GROUP, LABEL_COLUMNS, SCORE, Batch, Coded, Table
from classmetrics.inputs.vocabulary import Vocabulary

WINDOW = "window"
_MERGED_FROM = 1000  # rows; fewer are as quick to carry along as to merge
_SPELLINGS_OF_A_VALUE = 4  # such as "2", "2.0", " 2"; the exact limits apply once spellings are settled


@dataclass
class Rows:
    """Rows, or cells of merged rows. Labels and group values are ids in their column's vocabulary."""

    keys: dict[str, Ints]
    mass: Mass
    number: Ints  # of the first row that each stands for, counting from 0 across all tables
    scores: Floats | None = None  # [rows, columns]
    sets: dict[str, tuple[Ints, Ints]] = field(default_factory=dict)  # each row's number of labels; the labels

    def take(self, rows: Ints | Bools, mass: Mass | None = None) -> "Rows":
        return Rows(
            {key: ids[rows] for key, ids in self.keys.items()},
            mass or self.mass.take(rows),
            self.number[rows],
            None if self.scores is None else self.scores[rows],
            {key: (lengths[rows], items[np.repeat(rows, lengths)]) for key, (lengths, items) in self.sets.items()},
        )

    def merged(self) -> "Rows":
        return self.take(*merge(list(self.keys.values()), self.mass))

    @staticmethod
    def join(parts: list["Rows"]) -> "Rows":
        first = parts[0]
        return Rows(
            {key: np.concatenate([part.keys[key] for part in parts]) for key in first.keys},
            Mass.join([part.mass for part in parts]),
            np.concatenate([part.number for part in parts]),
            None if first.scores is None else np.concatenate([part.scores for part in parts]),
            {
                key: (np.concatenate([p.sets[key][0] for p in parts]), np.concatenate([p.sets[key][1] for p in parts]))
                for key in first.sets
            },
        )


class Collector:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.coded = [key for key in plan.names if key in LABEL_COLUMNS or key.startswith(GROUP)]
        self.score_keys = [key for key in plan.names if key in ("y_score", "y_confidence") or key.startswith(SCORE)]
        self.vocabularies = {key: Vocabulary() for key in (*self.coded, WINDOW)}
        self.reads_text = False
        self._first_options = plan.options
        self._merges = not keeps_rows(plan.names, plan.multilabel)
        self._parts: list[Rows] = []
        self._sources: list[tuple[int, str]] = []
        self.rows_read = self._values_read = self._rows_counted = self._rows_in_other_periods = 0

    def add(self, table: Table, progress: Callable[[int], None]) -> None:
        if table.names.keys() != self.plan.names.keys():
            odd = min(table.names.keys() ^ self.plan.names.keys())
            name = (table.names | self.plan.names)[odd]
            raise invalid(f"Only some of the tables have the column {quote(name)}. Each needs the same ones.")
        self.reads_text |= table.separator is not None
        if self._sources and table.options != self._first_options:
            raise invalid(f"{table.source} holds other options than the first file. Each needs the same ones.")
        self._first_options = table.options
        self._sources.append((self.rows_read, table.source))
        for batch in table.batches:
            if size := len(batch["y_true"]):
                self._add_batch(batch, size, table)
                self.rows_read += size
                progress(size)

    def finish(self) -> Rows:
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

    def _convert(self, batch: Batch, key: str, convert: Callable[..., Any], *arguments: object) -> Any:
        try:
            return convert(batch[key], *arguments)
        except BadCell as cell:
            raise cell.at(f"In {self.called(key)}, {self.place(self.rows_read + cell.row)}") from None

    def _add_batch(self, batch: Batch, size: int, table: Table) -> None:
        plan, is_text = self.plan, table.separator is not None
        mass, kept = self._mass(batch, size, table.separator)
        rows = Rows({}, mass, np.arange(self.rows_read, self.rows_read + size), self._scores(batch, table.separator))
        coded: dict[str, Coded] = {}
        for key in self.coded:
            if plan.multilabel and key in LABEL_COLUMNS:
                lengths, coded[key] = self._convert(batch, key, label_sets, plan.options, is_text)
                rows.sets[key] = lengths, coded[key].codes
            else:
                coded[key] = cells.code(batch[key])
                rows.keys[key] = coded[key].codes
        self._values_read += size * len(batch) + sum(len(items) for _, items in rows.sets.values())
        self._values_read += 0 if rows.scores is None else rows.scores.size - size * len(self.score_keys)
        check_values(self._values_read, plan.names, plan.multilabel or table.is_json, plan.limits)

        if plan.clock:
            times = self._convert(batch, "timestamp", plan.clock.read)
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
            self._count(rows.mass.rows)
        # Merging first means that only the cells, not the rows, are looked up in the vocabularies.
        rows = rows.merged() if self._merges and size >= _MERGED_FROM else rows
        for key, column in coded.items():
            self._look_up(rows, key, column, is_text and key != WINDOW)
        self._parts.append(rows)
        if self._merges and sum(len(part.number) for part in self._parts[1:]) > max(
            len(self._parts[0].number), 1 << 16
        ):
            self._join()

    def _mass(self, batch: Batch, size: int, separator: str | None) -> tuple[Mass, Bools | None]:
        """Each row's mass, and which rows have any."""
        if "count" not in batch and "sample_weight" not in batch:
            return Mass.ones(size), None
        count = self._convert(batch, "count", cells.whole_numbers, separator) if "count" in batch else np.ones(size)
        if "sample_weight" not in batch:
            return Mass(count[None]), count > 0
        weight = self._convert(batch, "sample_weight", cells.amounts, separator) * (count > 0)
        unit = float(np.ldexp(1.0, np.frexp(weight.max())[1] - 1))
        weight = weight / unit
        square = weight**2
        if "sample_weight_squared" in batch:
            square = self._convert(batch, "sample_weight_squared", _mean_squares, separator, weight, unit, count)
        return Mass(np.array([count, count * weight, count * square]), unit), weight > 0

    def _scores(self, batch: Batch, separator: str | None) -> Floats | None:
        if not self.score_keys:
            return None
        if labels := self.plan.options.score_labels:
            scores: Floats = self._convert(batch, "y_score", score_lists, len(labels), separator)
            return scores
        if "y_score" in batch and cells.holds_lists(batch["y_score"]):
            raise invalid("y_score holds lists, so score_labels is needed, to name each position's class.")
        return np.stack([self._convert(batch, key, cells.numbers, separator) for key in self.score_keys], axis=1)

    def _count(self, counts: Floats) -> None:
        if counts.sum() > cells.MOST_ROWS:
            raise cells.too_many_rows()
        self._rows_counted += int(counts.astype(np.int64).sum())
        if self._rows_counted > cells.MOST_ROWS:
            raise cells.too_many_rows()

    def _look_up(self, rows: Rows, key: str, column: Coded, is_text: bool) -> None:
        vocabulary, limits = self.vocabularies[key], self.plan.limits
        lengths, codes = rows.sets[key] if key in rows.sets else (None, rows.keys[key])
        try:
            ids = vocabulary.ids(column, codes, is_text and lengths is None)
        except BadCell as cell:
            row = rows.number[cell.row if lengths is None else cells.row_of(cell.row, lengths)]
            raise cell.at(f"In {self.called(key)}, {self.place(row)}") from None
        if lengths is None:
            rows.keys[key] = ids
        else:
            rows.sets[key] = lengths.astype(np.int32), ids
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


def _mean_squares(column: Any, separator: str | None, weight: Floats, unit: float, count: Floats) -> Floats:
    given = cells.amounts(column, separator)
    with np.errstate(over="ignore"):
        square = given / unit / unit
    # No set of weights has a mean square outside these bounds. The slack is for tallies that were rounded.
    impossible = (weight > 0) & ((square < weight**2 * 0.99 - 1e-300) | (square > count * weight**2 * 1.01 + 1e-300))
    cells.refuse(impossible, given, "It should be the mean of the squared weights that sample_weight is the mean of.")
    return np.where(weight > 0, square, 0)

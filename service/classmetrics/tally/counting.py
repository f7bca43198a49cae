"""Turns each batch of a table into a tally of its raw values."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from classmetrics.columns.table import Table
from classmetrics.core.arrays import Bools, Floats, Ints, row_numbers
from classmetrics.core.mass import Mass, pack
from classmetrics.errors import ClassmetricsError, Fix, invalid
from classmetrics.formats.raw import Batch
from classmetrics.request.fixes import FLATTEN, reading_as
from classmetrics.request.plan import Plan
from classmetrics.schemas.roles import (
    COUNT,
    LABEL_ROLES,
    ROLES,
    ROW,
    SCORES_OF,
    SQUARED_WEIGHT,
    TIMESTAMP,
    WEIGHT,
    Y_PRED,
    Y_SCORE,
    Y_TRUE,
    Key,
    Role,
    keys_of,
    score_keys,
)
from classmetrics.schemas.tasks import SPANS
from classmetrics.tally.raw_cells import RawPiece
from classmetrics.tally.rows import MOST_SPARED, Rows
from classmetrics.tally.value import Origin, Tally, in_order, row_in
from classmetrics.values.codes import BadCell, Coded, Column, as_list, code, flatten, holds_lists, refuse, row_of
from classmetrics.values.ids import read_ids
from classmetrics.values.lists import label_sets, score_lists
from classmetrics.values.number_marks import NumberMarks
from classmetrics.values.numbers import MOST_ROWS, Numbers
from classmetrics.values.patterns import AnswerPattern
from classmetrics.values.spans import SpanColumn, holds_spans, read_spans
from classmetrics.values.vocabulary import ListAsLabel, Vocabulary, vocabulary_of

_MIN_ROWS_TO_MERGE = 1000  # in a smaller batch, merging the rows saves no time
_Result = TypeVar("_Result")
_Columns = dict[Key, Column]


def count_table(table: Table, plan: Plan) -> Iterator[Tally]:
    """A tally for each batch, and at least one."""
    counter, has_batches = _BatchCounter(table, plan), False
    for batch in table.batches:
        has_batches = True
        yield counter.count(batch)
    if table.separators:
        counter.check_marks()
    if not has_batches:
        yield counter.count(Batch({}))


class _BatchCounter:
    def __init__(self, table: Table, plan: Plan) -> None:
        self._table, self._plan = table, plan
        self._first_row = self._values = 0
        self._spared = plan.options.rows_to_spare if plan.options.include or plan.options.slice_by else 0
        self._is_rich = table.is_json or plan.task.has_sets or self._spared > MOST_SPARED
        self._score_roles: list[Role] = []
        self._numbers: dict[Key, Numbers] = {}
        self._origin = Origin(has_text=bool(table.separators))
        pattern = plan.options.answer_pattern
        self._pattern = AnswerPattern(pattern, plan.limits) if pattern else None
        if not plan.has_only_labels:
            self._prepare_for_numbers()

    def _prepare_for_numbers(self) -> None:
        table, plan, options = self._table, self._plan, self._plan.options
        self._is_rich |= any(key.role.holds in ("scores", "ids") for key in plan.names)
        self._score_roles = sorted({key.role for key in score_keys(plan.names)}, key=ROLES.index)
        self._origin = replace(self._origin, score_orders=frozenset({tuple(keys_of(Y_SCORE, table.names))}))
        thresholds = [] if options.threshold is None else np.ravel(options.threshold).tolist()
        marks = {key: NumberMarks(separator) for key, separator in table.separators.items()}
        self._numbers = {
            key: Numbers(marks.get(key), options.na_values or [], thresholds)
            for key in plan.names
            if key.role.holds in ("scores", "mass")
        }

    def count(self, whole: Batch[Key]) -> Tally:
        plan, clock, batch, size = self._plan, self._plan.clock, whole.columns, whole.rows
        origin = replace(self._origin, skipped=in_order(whole.skipped), joined_lines=whole.joined_lines)
        if other := whole.rows_in_other_periods:
            self._first_row += other
            origin = replace(origin, sources=((self._table.source, other),), rows_in_other_periods=other)
        if not size:
            return Tally(origin)
        lists = len(plan.options.score_labels or ()) * len(batch.keys() & self._score_roles) if self._score_roles else 0
        self._add_values(size * (len(batch) + lists))
        mass, kept = self._mass(batch, size)
        tags, scores = ({}, {}) if plan.has_only_labels else (self._tags(batch), self._scores(batch))
        spans = self._spans(batch) if plan.task.has_spans else {}
        coded, set_sizes = self._coded(batch, spans)
        numbers = row_numbers(0, size) if ROW in batch else np.arange(size)
        rows = Rows({key: column.codes for key, column in coded.items()}, set_sizes, scores, tags, mass, numbers)
        if spans:
            rows = replace(rows, places={key: column.places for key, column in spans.items()})
            origin = replace(origin, broken_spans=spans[Y_TRUE].broken)
        if self._spared:
            raw = {key: column for key, column in batch.items() if key.role.holds == "raw"}
            pieces = (RawPiece(0, rows.number, raw, self._table.separators),) if raw else ()
            rows = replace(rows, spared=self._spared, raw=pieces)
        if clock:
            times, ends = self._in_column(TIMESTAMP, clock.read_spans, batch[TIMESTAMP], kept)
            within = clock.within_period(times)
            origin = replace(origin, rows_in_other_periods=size - int(within.sum()))
            kept = within if kept is None else kept & within
        if kept is not None and not kept.all():
            rows = rows.take(kept)
        if clock and rows:
            times = times[kept]
            origin = replace(origin, times=(int(times.min()), int(ends[kept].max())))
            if clock.windows:
                coded[TIMESTAMP] = clock.windows.assign(times, plan.limits)
                rows = replace(rows, ids={**rows.ids, TIMESTAMP: coded[TIMESTAMP].codes})
        counted = _exact_sum(rows.mass.rows) if COUNT in batch else 0
        origin = replace(origin, sources=((self._table.source, size),), rows_counted=counted)
        # Merging first is faster: codes are then looked up once for each cell, not for each row.
        if rows and size >= _MIN_ROWS_TO_MERGE:
            if self._spared and self._has_many_confusions(rows):
                rows = replace(rows, spared=1)
            are_in_clusters = plan.options.flatten and rows.tags and not rows.scores  # an image's pixels fill few cells
            rows = rows.merged_by_score() if are_in_clusters and not self._spared else rows.merged()
        tally = self._with_vocabularies(origin, rows, coded, batch) if rows else Tally(origin)
        self._first_row += size
        return tally

    def _has_many_confusions(self, rows: Rows) -> bool:
        """So many that the mistakes will be one row of each. Only a few pairs of a value can be right, or missing."""
        options, labels = self._plan.options, [key for key in rows.ids if key.role.holds == "labels"]
        if not rows.can_merge or len(labels) > 2 or options.label_map or options.unknown_prediction == "wrong":
            return False
        values_there = sum(int(rows.ids[key][:_MIN_ROWS_TO_MERGE].max()) + 1 for key in labels)
        columns = [rows.ids[key][: 32 * values_there + _MIN_ROWS_TO_MERGE] for key in labels]
        pairs, *values = (np.count_nonzero(np.bincount(ids)) for ids in (pack(columns)[0], *columns))
        return bool(pairs > 2 * (sum(values) + self._spared))

    def check_marks(self) -> None:
        self._first_row = 0  # NumberMarks numbers its rows from the table's start, not the batch's
        for key, numbers in self._numbers.items():
            if numbers.marks:
                self._in_column(key, numbers.marks.check)

    def _in_column(self, key: Key, read: Callable[..., _Result], *arguments: Any) -> _Result:
        """Runs `read` on a column of the current batch, and says where any fault is."""
        try:
            return read(*arguments)
        except BadCell as cell:
            raise cell.at(
                f"In {self._plan.called(key)}, {row_in(self._table.source, self._first_row + cell.row)}"
            ) from None
        except ClassmetricsError:
            raise
        except (pa.ArrowNotImplementedError, pa.ArrowTypeError, OverflowError, KeyError, ValueError) as error:
            reason = str(error).partition("\n")[0][:200]
            raise invalid(f"In {self._plan.called(key)}, a value or its type cannot be read: {reason}.") from None

    def _mass(self, batch: _Columns, size: int) -> tuple[Mass, Bools | None]:
        """Each row's count and weight, and which rows have more than zero. That is None if neither column was sent."""
        if COUNT not in batch and WEIGHT not in batch:
            return Mass.ones(size), None
        count = np.ones(size)
        if COUNT in batch:
            fixes = reading_as("If they are weights", COUNT, WEIGHT, self._plan)
            count = self._in_column(COUNT, self._numbers[COUNT].counts, batch[COUNT], *fixes)
        if WEIGHT not in batch:
            return Mass(count[None]), count > 0
        weight = self._in_column(WEIGHT, self._numbers[WEIGHT].weights, batch[WEIGHT]) * (count > 0)
        unit = float(np.ldexp(1.0, np.frexp(weight.max())[1] - 1))
        square = (weight / unit) ** 2
        if (key := SQUARED_WEIGHT) in batch:
            given = self._in_column(key, self._numbers[key].weights, batch[key])
            square *= self._in_column(key, _relative_square, given, weight, count)
        weight = weight / unit
        return Mass(np.array([count, count * weight, count * square]), unit), weight > 0

    def _tags(self, batch: _Columns) -> dict[Role, tuple[pa.Array, ...]]:
        keys, na_values = [key for key in batch if key.role.holds == "ids"], self._plan.options.na_values
        return {key.role: (self._in_column(key, read_ids, batch[key], na_values),) for key in keys}

    def _scores(self, batch: _Columns) -> dict[Role, Floats]:
        scores, labels = {}, self._plan.options.score_labels
        for role in self._score_roles:
            if labels and role in batch:
                scores[role] = self._in_column(role, score_lists, batch[role], len(labels), self._numbers[role])
            elif role.has_prefix and role in batch and holds_lists(batch[role]):
                positions = list(range(self._in_column(role, flatten, batch[role][:1000])[0].max()))
                fix = Fix("If the classes are numbered by position", {"score_labels": positions})
                raise invalid(
                    f"{role.name} holds lists, so score_labels is needed, to name each position's class.", fix
                )
            else:
                keys = self._plan.score_columns(role)
                columns = [self._in_column(key, self._numbers[key].scores, batch[key]) for key in keys]
                scores[role] = columns[0][:, None] if len(keys) == 1 else np.stack(columns, axis=1)
        return scores

    def _spans(self, batch: _Columns) -> dict[Key, SpanColumn]:
        """The truth comes first, since it says which tokens are padding."""
        spans: dict[Key, SpanColumn] = {}
        for key in (role for role in LABEL_ROLES if role in batch):
            arguments = spans.get(Y_TRUE), self._plan.sent_options, key in self._table.separators, self._check_items
            spans[key] = self._in_column(key, read_spans, batch[key], *arguments)
            self._add_values(len(spans[key].labels))
        return spans

    def _check_items(self, items: int) -> None:
        """Tags are let go with their batch, and only the spans stay."""
        self._plan.limits.check_values(items, is_rich=True)

    def _coded(self, batch: _Columns, spans: dict[Key, SpanColumn]) -> tuple[dict[Key, Coded], dict[Key, Ints]]:
        plan = self._plan
        coded: dict[Key, Coded] = {}
        set_sizes: dict[Key, Ints] = {}
        for key in plan.names:
            if key in spans:
                set_sizes[key], coded[key] = spans[key].sizes, spans[key].labels
            elif plan.task.has_sets and key.role.holds == "labels":
                sizes, coded[key] = self._in_column(
                    key, label_sets, batch[key], plan.options, key in self._table.separators, self._check_room_for
                )
                set_sizes[key] = sizes.astype(np.int32)
                self._add_values(len(coded[key]))
            elif key.role.is_coded:
                coded[key] = self._in_column(key, code, batch[key])
                if self._pattern and key in SCORES_OF:
                    coded[key] = self._in_column(key, self._pattern.answers, coded[key])
        return coded, set_sizes

    def _with_vocabularies(self, origin: Origin, rows: Rows, coded: dict[Key, Coded], batch: _Columns) -> Tally:
        """Swaps each column's codes for positions in a vocabulary of the values that are used."""

        def look_up(key: Key) -> tuple[Vocabulary, Ints]:
            sizes = rows.set_sizes.get(key)
            try:
                is_text = key in self._table.separators and key.role.is_coded and sizes is None
                return vocabulary_of(coded[key], rows.ids[key], is_text)
            except BadCell as cell:
                cell.row = int(rows.number[cell.row if sizes is None else row_of(cell.row, sizes)])
                if key.role.holds == "labels" and not self._plan.task.has_spans and holds_spans(batch[key]):
                    cell.fixes = [Fix("If they mark entities", **self._plan.task.flags_for(SPANS))]
                if isinstance(cell, ListAsLabel) and key.role.holds == "labels" and sizes is None:
                    as_sets = [] if _may_be_batches(batch) else [Fix("If each row has a set", multilabel=True)]
                    cell.fixes = [*cell.fixes, *as_sets, FLATTEN]
                raise

        vocabularies, ids = {}, {}
        for key in coded:
            vocabularies[key], ids[key] = self._in_column(key, look_up, key)
        return Tally(origin, replace(rows, ids=ids), vocabularies)

    def _check_room_for(self, more: int) -> None:
        self._plan.limits.check_values(self._values + more, self._is_rich)

    def _add_values(self, more: int) -> None:
        self._check_room_for(more)
        self._values += more


def _may_be_batches(batch: _Columns) -> bool:
    """Whether y_true and y_pred hold lists of matching lengths that are not indicators, and so may be batches.

    Multilabel is then not suggested, because as sets, the right labels in the wrong order would count as correct.
    """
    try:
        (lengths, items), (other_lengths, _) = flatten(batch[Y_TRUE][:1000]), flatten(batch[Y_PRED][:1000])
    except (KeyError, BadCell):
        return False
    are_bits = all(isinstance(item, int | float) and item in (0, 1) for item in as_list(items[:1000]))
    return np.array_equal(lengths, other_lengths) and lengths.max() > 1 and not are_bits


def _exact_sum(counts: Floats) -> int:
    """Sums as integers, which is exact. A sum past the limit stays a float's, since int64 could overflow."""
    return int(counts.astype(np.int64).sum() if counts.sum() <= MOST_ROWS else counts.sum())


def _relative_square(mean_square: Floats, mean: Floats, count: Floats) -> Floats:
    """The mean square over the squared mean. For any weights it lies from 1 to their number."""
    has_square = mean > 1e-150  # the square of a smaller mean is too near to underflow
    divisor = np.where(has_square, mean, 1)
    with np.errstate(over="ignore"):
        relative = np.where(has_square, mean_square / divisor / divisor, 1)
    impossible = has_square & ((relative < 0.99) | (relative > 1.01 * count))  # 1% is for tallies that were rounded
    refuse(impossible, mean_square, "It should be the mean square of the weights whose mean is sample_weight.")
    return relative

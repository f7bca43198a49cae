"""`flatten`: each item of a list becomes a row, and each outer row a cluster."""

import secrets
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from classmetrics.columns.table import Table
from classmetrics.core.arrays import Ints
from classmetrics.errors import ClassmetricsError, Fix, invalid, quote
from classmetrics.formats.raw import Batch
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.roles import CLUSTER, COUNT, PLACE, UNMATCHED, Key
from classmetrics.tally.value import row_in
from classmetrics.values.codes import BadCell, Column, as_list, cells_at, code, flatten, holds_lists, is_absent
from classmetrics.values.lists import lists_in_text

_BATCH_ROWS = 1 << 20
_MOST_LEVELS = 32
_Columns = dict[Key, Column]


def flattened(table: Table, limits: Limits) -> Table:
    if COUNT in table.names and not table.has_header:  # stored counts are flat already
        return table
    has_clusters = CLUSTER not in table.names and table.options.column(CLUSTER) is None
    names = table.names | ({CLUSTER: ""} if has_clusters else {})
    names |= {PLACE: ""} if table.options.includes("mistakes") else {}
    return replace(table, names=names, batches=_Flattener(table, has_clusters, limits).batches())


class _Flattener:
    def __init__(self, table: Table, adds_clusters: bool, limits: Limits) -> None:
        self._table, self._adds_clusters, self._limits = table, adds_clusters, limits
        self._first_row = 0

    def batches(self) -> Iterator[Batch[Key]]:
        # Tallies from other files, calls and days will be added to this one, and their clusters must stay apart.
        first_cluster = secrets.randbits(52)
        for batch in self._table.batches:
            yield replace(batch, columns={})
            if not batch.rows:
                continue
            columns, outer = self._items(batch.columns, batch.rows)
            if self._table.options.includes("mistakes"):
                columns.setdefault(PLACE, outer + self._first_row)
            for start in range(0, len(outer), _BATCH_ROWS):
                some = slice(start, start + _BATCH_ROWS)
                clusters = {CLUSTER: outer[some] + first_cluster + self._first_row} if self._adds_clusters else {}
                yield Batch({key: column[some] for key, column in columns.items()} | clusters)
            self._first_row += batch.rows

    def _items(self, columns: _Columns, rows: int) -> tuple[_Columns, Ints]:
        """The innermost items, and each one's outer row. The labels say how deep that is."""
        outer, labels = np.arange(rows), [key for key in columns if key.role.holds == "labels"]
        columns = {key: self._parsed(key, column) for key, column in columns.items()}
        if not any(holds_lists(columns[key]) or _is_blank(columns[key]) for key in labels):
            raise invalid("flatten cannot apply: the labels are in no lists.", Fix("To do without", {"flatten": None}))
        for _ in range(_MOST_LEVELS):  # what is nested deeper is refused as no label
            if not any(holds_lists(columns[key]) for key in labels):
                break
            columns, sizes = self._one_level(columns, outer)
            outer = outer.repeat(sizes)
        return columns, outer

    def _parsed(self, key: Key, column: Column) -> Column:
        if key not in self._table.separators or key.role.holds in ("ids", "times", "raw"):
            return column
        try:
            return lists_in_text(column, lambda items: self._limits.check_values(items, is_rich=True))
        except BadCell as cell:
            raise cell.at(self._place(key, cell.row)) from None

    def _one_level(self, columns: _Columns, outer: Ints) -> tuple[_Columns, Ints]:
        lists: dict[Key, tuple[Ints, Column]] = {}
        for key, column in columns.items():
            if holds_lists(column) or (key.role.holds in ("labels", "scores") and not _is_blank(column)):
                try:
                    lists[key] = flatten(column)
                except BadCell as cell:
                    cell.code = "length_mismatch"
                    raise cell.at(self._place(key, outer[cell.row])) from None
        sizes = self._sizes({key: lengths for key, (lengths, _) in lists.items()}, outer)
        self._limits.check_values(int(sizes.sum()) * len(columns), is_rich=True)
        items = {key: _padded(*lists[key], sizes, key in self._table.separators) for key in lists}
        return {key: items[key] if key in items else _repeated(column, sizes) for key, column in columns.items()}, sizes

    def _sizes(self, lengths: dict[Key, Ints], outer: Ints) -> Ints:
        """A missing list stands for as many missing items as the others have, or else for one."""
        every = np.array(list(lengths.values()))
        sizes: Ints = every.max(axis=0)
        if (differs := (every >= 0) & (every != sizes)).any():
            row = differs.any(axis=0).argmax()
            short, long = (list(lengths)[place] for place in (differs[:, row].argmax(), every[:, row].argmax()))
            raise ClassmetricsError(
                "length_mismatch",
                f"{self._place(short, outer[row])} has a list of {lengths[short][row]:,}, where "
                f"{quote(self._table.names[long])} has one of {sizes[row]:,}. The shapes must agree.",
            )
        return np.abs(sizes)

    def _place(self, key: Key, row: Any) -> str:
        return f"In {quote(self._table.names[key])}, {row_in(self._table.source, self._first_row + int(row))}"


def _is_blank(column: Column) -> bool:
    """Whether no row has a value, as on the side that a join's unmatched rows lack."""
    if holds_lists(column):
        return False
    coded = code(column)
    values = coded.values_at(np.unique(coded.codes))
    return all(value in ("", UNMATCHED) if isinstance(value, str) else is_absent(value) for value in values)


def _padded(lengths: Ints, items: Column, sizes: Ints, is_text: bool) -> Column:
    if (lengths >= 0).all():
        return items
    is_missing = (lengths < 0).repeat(sizes)
    places = (~is_missing).cumsum() - 1
    if isinstance(items, pa.Array):
        padded = items.take(pa.array(places, mask=is_missing))
        return padded.fill_null("") if is_text else padded
    cells = [*as_list(items), None]
    return list(map(cells.__getitem__, np.where(is_missing, -1, places).tolist()))


def _repeated(column: Column, sizes: Ints) -> Column:
    """Text stays coded, so that a long one is not copied for each item."""
    rows = np.arange(len(column)).repeat(sizes)
    is_text = isinstance(column, pa.StringArray | pa.LargeStringArray)
    repeated: Column = cells_at(column.dictionary_encode() if is_text else column, rows)  # type: ignore[union-attr]
    return repeated

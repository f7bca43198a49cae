"""Hive partitions: a folder called `region=EU` gives each file below it the column `region`."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from classmetrics.cells.codes import Coded, Column
from classmetrics.cells.spellings import spelled_value
from classmetrics.readers.layout import Fit, Layout
from classmetrics.readers.likely import Preview
from classmetrics.readers.table import Batch, Skipped, Table
from classmetrics.readers.usual_names import column_key
from classmetrics.schemas.fields import Spelling
from classmetrics.schemas.roles import GROUP, Key, Member

_ANY_COLUMN = Member(GROUP, "")  # read only for its length, where the path holds all that is used


def partition_of(path: str) -> dict[str, str]:
    pairs = (folder.partition("=") for folder in path.split("/")[:-1])
    return {unquote(name): unquote(value, errors="surrogateescape") for name, sign, value in pairs if name and sign}


def read_partition(
    read: Callable[[Layout], Table], layout: Layout, path: str, varying: Collection[str], last_blanks: Callable[[], int]
) -> Table:
    """`varying` names the partitions in which files differ. `last_blanks` counts the blank lines at the file's end."""
    if not (partition := partition_of(path)):
        return read(layout)
    nulls = {"__HIVE_DEFAULT_PARTITION__", *["NULL"] * (layout.options.na_values is None)}  # the second is DuckDB's
    values = {name: "" if value in nulls else value for name, value in partition.items()}
    widened = _Widened(layout.options, layout.multilabel, inner=layout, values=values, varying=varying)
    table = read(widened)
    names = {key: name for key, name in (widened.found | table.names).items() if key != _ANY_COLUMN}
    names = {key: names[key] for key in [*widened.order, *names] if key in names}
    constants = {key: values[name] for key, name in widened.found.items() if key not in table.names}

    def widen(batch: Batch) -> Batch:
        rows, is_text = len(next(iter(batch.values()))), table.separator is not None
        return {key: _column(key, constants[key], rows, is_text) if key in constants else batch[key] for key in names}

    def empty_rows() -> Iterator[Batch]:
        """Where a label stands in the path, a line of CSV with only empty cells is a row all the same."""
        if table.separator and any(key.role.holds == "labels" for key in constants):
            rows = table.skipped.pop(Skipped.EMPTY, 0) + (last_blanks() if len(widened.header) == 1 else 0)
            if rows:
                yield {key: _column(key, "", rows, is_text=True) for key in table.names}

    return replace(table, names=names, batches=map(widen, chain(table.batches, empty_rows())))


@dataclass(frozen=True, kw_only=True)
class _Widened(Layout):
    """Shows another layout the partitions after a file's own columns, and the reader only the file's own."""

    inner: Layout
    values: Mapping[str, str]
    varying: Collection[str]
    found: dict[Key, str] = field(default_factory=dict)  # the partitions that are used
    order: list[Key] = field(default_factory=list)
    header: list[str] = field(default_factory=list)

    @cached_property
    def wanted(self) -> dict[Key, str]:
        return self.inner.wanted

    def lacking(self, header: Sequence[str]) -> dict[Key, str]:
        return self.inner.lacking(self._whole(header))

    def fit(self, header: Sequence[str]) -> Fit:
        return self.inner.fit(self._whole(header))

    def find(self, header: Sequence[str], preview: Callable[[], Preview] = dict) -> dict[Key, int]:
        whole = self._whole(header)
        used = self.inner.find(whole, preview)
        self.order[:], self.header[:] = used, header
        self.found.update({key: whole[place] for key, place in used.items() if place >= len(header)})
        return {key: place for key, place in used.items() if place < len(header)} or {_ANY_COLUMN: 0}

    def _whole(self, header: Sequence[str]) -> list[str]:
        """A file's own column wins. A folder that all files share, such as `n=100`, counts only if it is needed."""
        own, wanted = set(map(column_key, header)), set(map(column_key, self.wanted.values()))
        names = [name for name in self.values if column_key(name) not in own]
        sure = [*header, *(name for name in names if name in self.varying or column_key(name) in wanted)]
        return [*header, *names] if self.inner.lacking(sure) else sure


def _column(key: Key, text: str, rows: int, is_text: bool) -> Column:
    """A path has no types, so its values get theirs as the cells of CSV do."""
    if key.role.is_coded:
        return Coded([Spelling(text)], np.zeros(rows, np.int32))
    if key.role.holds in ("scores", "mass") and not is_text:
        number = spelled_value(text)
        return [(text or None) if number is None else number] * rows
    return pa.repeat(text.encode(errors="backslashreplace").decode(), rows)

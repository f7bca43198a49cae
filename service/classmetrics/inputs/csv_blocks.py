"""Splits CSV text into cells, a block at a time.

Arrow reads a block that is plain RFC 4180. Any other block goes through Python's `csv`, which is slower but
takes what people really save. Both give the same cells, and a property test holds them to that.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from classmetrics.errors import ClassmetricsError, quote, unreadable
from classmetrics.inputs.layout import column_key
from classmetrics.inputs.table import padded_batch_rows

LONGEST_ROW = 1 << 24  # characters; past this, a quote was surely left open
_ARROW_FROM = 1 << 12  # characters; below this, setting Arrow up costs more than it saves
_MOST_UNNAMED = 32  # columns after the last named one, which Arrow would have to read to check
_DICTIONARY = pa.dictionary(pa.int32(), pa.string())

csv.field_size_limit(max(csv.field_size_limit(), 2 * LONGEST_ROW))


@dataclass
class BlockReader:
    separator: str
    header: list[str]
    used: dict[int, bool]  # the position of each column to read, and whether its cells repeat
    empty_cells_are_a_row: bool
    rows_read: int = 0

    def __post_init__(self) -> None:
        self._width = max(position for position, name in enumerate(self.header) if name.strip()) + 1
        self._names = {column_key(self.header[position]) for position in self.used}
        sep = re.escape(self.separator)
        cell = rf'(?:"(?:[^"]|"")*"|[^"{sep}\r\n]*)'
        self._plain = rf"\A{cell}(?:[{sep}\r\n]{cell})*\z"
        self._quoted = re.compile(rf'(?<![^{sep}\r\n]) *+("[^"]*+(?:""[^"]*+)*+)("?)([^{sep}\r\n]*+)')

    def read(self, text: str, is_last: bool) -> tuple[Iterable[dict[int, pa.Array]], str]:
        """The used columns of the whole rows that `text` starts with, in batches; and the text after them."""
        end = len(text) if is_last else _likely_row_end(text)
        suits_arrow = end >= _ARROW_FROM and len(self.header) - self._width <= _MOST_UNNAMED
        columns = self._read_plain(text[:end]) if suits_arrow else None
        if columns is not None:
            self.rows_read += len(next(iter(columns.values())))
            return [columns], text[end:]
        rows, rest = self._whole_rows(text, is_last)
        return self._batches(self._data_rows(rows)), rest

    def _batches(self, rows: Iterator[list[str]]) -> Iterator[dict[int, pa.Array]]:
        while batch := list(islice(rows, padded_batch_rows(len(self.used)))):
            yield {
                position: pa.array([row[position] if position < len(row) else "" for row in batch], pa.string())
                for position in self.used
            }

    def _read_plain(self, text: str) -> dict[int, pa.Array] | None:
        data, quoted = text.encode(), '"' in text
        if text.startswith("\ufeff") or (quoted and not pc.match_substring_regex(pa.scalar(data), self._plain).as_py()):
            return None
        unnamed = range(self._width, len(self.header))
        wanted = {**dict.fromkeys(unnamed, True), **self.used}
        try:
            table = pa.csv.read_csv(
                pa.BufferReader(data),
                pa.csv.ReadOptions(column_names=[str(position) for position in range(len(self.header))]),
                pa.csv.ParseOptions(delimiter=self.separator, newlines_in_values=quoted),
                pa.csv.ConvertOptions(
                    include_columns=[str(position) for position in wanted],
                    column_types={str(p): _DICTIONARY if repeats else pa.string() for p, repeats in wanted.items()},
                    check_utf8=False,  # it was text a moment ago
                ),
            )
        except pa.ArrowInvalid:  # rows of another width
            return None
        columns = {position: table[str(position)].combine_chunks() for position in wanted}
        if any(cell.strip() for position in unnamed for cell in columns.pop(position).dictionary.to_pylist()):
            return None
        return None if self._may_hold_non_data(columns) else columns

    def _may_hold_non_data(self, columns: dict[int, pa.Array]) -> bool:
        """Whether some row may be blank or a second header. Only the whole row can tell."""
        suspects = {"", *self._names} if not self.empty_cells_are_a_row else self._names
        rows = None
        for position, column in columns.items():
            if self.used[position]:
                flags = [_bare(cell) in suspects for cell in column.dictionary.to_pylist()]
                if not any(flags):
                    return False
                flagged = pa.array(flags).take(column.indices)
                rows = flagged if rows is None else pc.and_(rows, flagged)
        return bool(pc.any(rows).as_py())

    def _whole_rows(self, text: str, is_last: bool) -> tuple[Iterator[list[str]], str]:
        """Rows up to the last line end outside quotes. Spaces before an opening quote are dropped."""
        end = len(text) if is_last else line_end(text, len(text))
        pieces, copied, row_start, outside = [], 0, 0, 0
        fault = None
        for cell in self._quoted.finditer(text, 0, end) if '"' in text else ():
            row_start, outside = max(row_start, line_end(text, cell.start(), outside)), cell.end()
            runs_on = cell[3].strip() and ("\n" in cell[1] or "\r" in cell[1])
            if not cell[2] or runs_on:
                fault, end = cell[1] if runs_on or is_last else None, row_start
                break
            if cell.start(1) > cell.start():
                pieces.append((copied, cell.start()))
                copied = cell.start(1)
        whole = "".join(text[start : min(stop, end)] for start, stop in (*pieces, (copied, end)))

        def rows() -> Iterator[list[str]]:
            yield from csv.reader(io.StringIO(whole, newline=""), delimiter=self.separator)
            if fault is not None:
                raise self.never_closed()

        return rows(), text[end:]

    def never_closed(self) -> ClassmetricsError:
        return self._bad_row(
            "opens a quote that is not closed where its cell ends. "
            'Close it, and write a quote inside a quoted cell as "".'
        )

    def _data_rows(self, rows: Iterator[list[str]]) -> Iterator[list[str]]:
        width, first, last = self._width, min(self.used), max(self.used)
        for row in rows:
            filled = len(row) > first and _bare(row[first])
            if not filled and not "".join(row).strip() and (len(row) < 2 or not self.empty_cells_are_a_row):
                continue
            if len(row) > width and (extra := "".join(row[width:]).strip()):
                raise self._bad_row(
                    f"has more than the header's {width} fields ({quote(extra)} is left over). "
                    f"Put quotes around a cell that holds {quote(self.separator)}."
                )
            if len(row) <= last:
                if self.empty_cells_are_a_row:  # a footer must not pass for empty sets
                    raise self._bad_row(
                        f"has only {len(row)} of its {width} fields. "
                        "Remove it if it is no data, and otherwise write a separator for each empty cell."
                    )
            elif filled in self._names and {_bare(row[position]) for position in self.used} == self._names:
                if all(_bare(row[position]) == column_key(self.header[position]) for position in self.used):
                    continue  # files that were joined end to end
                raise self._bad_row("is a second header, in another order. Send each table alone.")
            self.rows_read += 1
            yield row

    def _bad_row(self, complaint: str) -> ClassmetricsError:
        return unreadable(f"Row {self.rows_read + 1:,} after the header {complaint}")


def _bare(cell: str) -> str:
    """As a column's name. The first cell of a joined file may start with its BOM, which hides its quotes."""
    return column_key(cell[1:]).strip('"') if cell[:1] == "\ufeff" else column_key(cell)


def line_end(text: str, before: int, start: int = 0) -> int:
    """Just past the last line break in text[start:before], or 0."""
    feed = text.rfind("\n", start, before)
    return max(feed, text.rfind("\r", max(start, feed), before)) + 1


def _likely_row_end(text: str) -> int:
    """In plain CSV a row ends where the quotes so far are even. If the block is not plain, it does not matter."""
    end = line_end(text, len(text))
    quotes = text.count('"', 0, end) if '"' in text else 0
    for _ in range(1000):
        if quotes % 2 == 0:
            break
        previous = line_end(text, end - 1)
        quotes, end = quotes - text.count('"', previous, end), previous
    return end

"""Splits CSV text into cells, a block at a time.

Arrow reads a block of plain RFC 4180 rows. Any other block is read row by row, which is slower but takes what
people really save. Both give the same cells, and a property test holds them to that.
"""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from classmetrics.errors import unreadable
from classmetrics.readers.csv.lines import Lines, Row
from classmetrics.readers.csv.quotes import (
    LINE_BREAK,
    QuotedRow,
    line_end,
    line_start,
    split_escaped_row,
    split_plainly,
    split_row,
)
from classmetrics.readers.csv.ready_rows import Columns, columns_of

_LONGEST_ROW = 1 << 24  # characters; past this, a quote was surely left open
_ARROW_FROM = 1 << 12  # characters; below this, setting Arrow up costs more than it saves
_MOST_UNNAMED = 32  # columns after the last named one, which Arrow would have to read to check
_DICTIONARY = pa.dictionary(pa.int32(), pa.string())
_FILLED = re.compile(r"\S")


class BlockReader:
    def __init__(self, separator: str, lines: Lines) -> None:
        self._separator, self._lines = separator, lines
        mark = re.escape(separator)
        cell = rf'(?:"(?:[^"]|"")*"|[^"{mark}\r\n]*)'
        self._plain = rf"\A{cell}(?:[{mark}\r\n]{cell})*\z"
        self._rest = ""  # the start of a row that the next block ends

    def read(self, block: str, is_last: bool) -> Iterator[Columns]:
        """The used columns of the rows that end in this block."""
        text = self._rest + block
        end = self._plain_rows_end(text, is_last) if len(text) >= _ARROW_FROM else 0
        if end and (columns := self._read_plain(text[:end])):
            yield from columns_of(self._lines.release(), self._lines)
            self._lines.admit(columns)
            yield columns
            text = text[end:]
        rows = self._lines.data_rows(self._rows(text, is_last))
        yield from columns_of(chain(rows, self._lines.finish()) if is_last else rows, self._lines)
        if len(self._rest) > _LONGEST_ROW:
            raise unreadable("A row is over 16 million characters long.")

    def _plain_rows_end(self, text: str, is_last: bool) -> int:
        """Where Arrow should stop, or 0. A row of data must follow, because the last one may be a total."""
        lines, first = self._lines, _FILLED.search(text)
        if not first or len(lines.header) - lines.width > _MOST_UNNAMED:
            return 0
        opening = text[first.start() : line_end(text, first.start())]
        if lines.is_underline(opening.split(self._separator)):
            return 0
        end = len(text) if is_last else _likely_row_start(text, len(text))
        while end and text[end - 1] in f" \r\n{self._separator}":
            end -= 1
        start = _likely_row_start(text, end)
        last = split_row(text, start, len(text), self._separator)
        return start if not last.is_broken and lines.is_plain(last.cells) else 0

    def _read_plain(self, text: str) -> Columns | None:
        lines, data, quoted = self._lines, text.encode(), '"' in text
        if text.startswith("\ufeff") or (quoted and not pc.match_substring_regex(pa.scalar(data), self._plain).as_py()):
            return None
        unnamed = range(lines.width, len(lines.header))
        wanted = {**dict.fromkeys(unnamed, True), **lines.used}
        try:
            table = pa.csv.read_csv(
                pa.BufferReader(data),
                pa.csv.ReadOptions(
                    column_names=[str(position) for position in range(len(lines.header))],
                    # Arrow drops the LF of a quoted CRLF that straddles two of its own blocks.
                    block_size=len(data) + 1 if quoted and "\r" in text else None,
                ),
                pa.csv.ParseOptions(delimiter=self._separator, newlines_in_values=quoted),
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
        if quoted and _quotes_may_swallow_rows(data, self._separator, len(lines.header)):
            return None
        return columns if lines.are_plain(columns) else None

    def _rows(self, text: str, is_last: bool) -> Iterator[Row]:
        separator, start = self._separator, 0
        stop = len(text) if is_last else line_start(text, len(text))
        while start < stop:
            quote = text.find('"', start, stop)
            unquoted = stop if quote < 0 else line_start(text, quote, start)
            yield from (line.split(separator) for line in LINE_BREAK.split(text[start:unquoted]) if line)
            start = unquoted
            if quote < 0:
                break
            row = split_row(text, start, stop, separator)
            if row.may_go_on and not is_last and stop - start <= _LONGEST_ROW:
                break
            end = line_end(text, start)
            # Only a row that RFC 4180 does not allow can be Spark's, so "c:\" stays a folder.
            if text.find('\\"', start, row.end + 1) >= 0 and not self._is_plain(text[start : row.end], row):
                escaped = split_escaped_row(text, start, stop, separator)
                row = escaped if escaped and len(escaped.cells) == len(self._lines.header) else row
            if row.is_broken:
                yield self._lines.with_stray_quote(split_plainly(text[start:end], separator), len(row.cells))
            elif row.end > end and self._are_rows(text[start : row.end]):
                yield split_plainly(text[start:end], separator)
            else:
                yield row.cells
                end = row.end
            start = end
        self._rest = text[start:]

    def _is_plain(self, text: str, row: QuotedRow) -> bool:
        return not row.is_broken and re.match(self._plain.replace(r"\z", r"\Z"), text) is not None

    def _are_rows(self, text: str) -> bool:
        """Whether the lines that quotes seem to join are each a row."""
        lines = [line for line in LINE_BREAK.split(text) if line]
        if any(line.count(self._separator) != len(self._lines.header) - 1 for line in lines):
            return False
        # Prose has commas, and so may fit by chance. It has no tabs.
        return self._separator == "\t" or self._lines.are_rows([line.split(self._separator) for line in lines])


def _likely_row_start(text: str, before: int) -> int:
    """In plain CSV a row starts where the quotes so far are even. If the block is not plain, it does not matter."""
    start = line_start(text, before)
    quotes = text.count('"', 0, start) if '"' in text else 0
    for _ in range(1000):
        if quotes % 2 == 0:
            break
        previous = line_start(text, start - 1)
        quotes, start = quotes - text.count('"', previous, start), previous
    return start


def _quotes_may_swallow_rows(data: bytes, separator: str, fields: int) -> bool:
    """Whether some row of plain CSV spans several lines, each of which has a whole row's fields."""
    characters = np.frombuffer(data, np.uint8)
    ends = ((characters == ord("\n")) | (characters == ord("\r"))).nonzero()[0]
    ends = ends[np.diff(ends, prepend=-1) > 1]  # of lines that are not empty
    goes_on = (characters == ord('"')).nonzero()[0].searchsorted(ends) % 2 == 1
    if not goes_on.any():
        return False
    separators = np.diff((characters == ord(separator)).nonzero()[0].searchsorted(ends), prepend=0)
    row = np.cumsum(~goes_on) - ~goes_on
    return bool((np.bincount(row, separators != fields - 1)[row[goes_on]] == 0).any())

"""Columns between runs of spaces, as R, NumPy and pandas print them.

Nothing marks an empty cell or a space inside one, so every row must have just as many cells as the others.
"""

import re
from collections.abc import Iterator
from itertools import chain

from classmetrics.errors import quote, unreadable
from classmetrics.formats.csv.quotes import LINE_BREAK
from classmetrics.formats.raw import Row

SPACES = " "
_LONGEST_LINE = 1 << 24  # characters
_CELL = re.compile(r'"((?:[^"\\]++|\\.|"")*+)"(?!\S)|([^ \t]+)')


def split_at_spaces(line: str) -> Row:
    if line.isascii() and '"' not in line and "<" not in line:
        return line.split()
    return [
        "" if bare == "<NA>" else bare or quoted.replace('\\"', '"').replace('""', '"')
        for quoted, bare in _CELL.findall(line)
    ]


def rows_between_spaces(blocks: Iterator[str], width: int, header_line: str) -> Iterator[Row]:
    """R and pandas start each row with its name, for which the header has no cell."""
    indent = len(header_line) - len(header_line.lstrip(" "))
    has_names = None
    for number, line in enumerate(_lines(blocks), 1):
        row = split_at_spaces(line)
        # A row's name stands left of the header, or is in quotes as the header is. Else it may be half a cell.
        is_named = bool(row) and len(line) - len(line.lstrip(" ")) + len(row[0]) <= indent
        is_named |= len(row) == width + 1 and line[0] == header_line[0] == '"'
        has_names = is_named if has_names is None else has_names
        if "..." in row and not "".join(row).strip("."):
            raise unreadable(f"Row {number:,} is only dots, so the table was cut short in print. Save it as CSV.")
        if is_named != has_names or len(row) != width + has_names:
            raise unreadable(
                f"Row {number:,} starts with {quote(row[0] if row else line)} and has {len(row)} cells between "
                f"spaces, where the table has {width} columns. A cell may be empty, hold a space, or be the row's "
                "name. Save the table as CSV."
            )
        yield row[has_names:]


def _lines(blocks: Iterator[str]) -> Iterator[str]:
    rest = ""
    for block in chain(blocks, ["\n"]):
        *lines, rest = LINE_BREAK.split(rest + block)
        if len(rest) > _LONGEST_LINE:
            raise unreadable("A row is over 16 million characters long.")
        yield from (line for line in lines if line.strip())

"""Splits one row of CSV, with its quotes. Python's `csv` cannot: its limit on a cell's size is process-wide."""

import re
from functools import cache
from typing import NamedTuple

LINE_BREAK = re.compile(r"\r\n|[\r\n]")


class QuotedRow(NamedTuple):
    cells: list[str]  # if the row is broken, those before the cell at fault
    end: int
    is_broken: bool = False  # a quote is not closed where its cell ends
    may_go_on: bool = False  # because the text ends first


@cache
def _cell(separator: str) -> re.Pattern[str]:
    mark = re.escape(separator)
    return re.compile(rf'(?: *+"([^"]*+(?:""[^"]*+)*+)("?))?([^{mark}\r\n]*+)({mark}?)')


def split_row(text: str, start: int, stop: int, separator: str) -> QuotedRow:
    """Spaces before an opening quote are dropped, and a quote inside an unquoted cell is text."""
    cells: list[str] = []
    for match in _cell(separator).finditer(text, start, stop):
        quoted, closed, rest, more = match.groups()
        if quoted is None:
            cells.append(rest)
        elif not closed or (rest.strip() and LINE_BREAK.search(quoted)):
            return QuotedRow(cells, match.end(), is_broken=True, may_go_on=not closed)
        else:
            cells.append(quoted.replace('""', '"') + rest)
        if not more:
            break
    return QuotedRow(cells, match.end())


@cache
def _escaped_cell(separator: str) -> re.Pattern[str]:
    mark = re.escape(separator)
    return re.compile(rf'(?:"((?:[^"\\]++|\\.)*+)"|([^"{mark}\r\n]*+))(?:({mark})|(?![^\r\n]))', re.DOTALL)


def split_escaped_row(text: str, start: int, stop: int, separator: str) -> QuotedRow | None:
    """A row as Spark writes it, with a backslash before each quote inside a quoted cell; or None if it is not one."""
    cells: list[str] = []
    end = start
    while match := _escaped_cell(separator).match(text, end, stop):
        quoted, bare, more = match.groups()
        cells.append(bare if quoted is None else quoted.replace('\\"', '"'))
        end = match.end()
        if not more:
            return QuotedRow(cells, end) if '\\"' in text[start:end] else None
    return None


def split_plainly(line: str, separator: str) -> list[str]:
    """For a writer that never quotes a separator or a line break."""
    return [cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell for cell in line.split(separator)]


def line_start(text: str, before: int, start: int = 0) -> int:
    """Just past the last line break in text[start:before], or `start`."""
    feed = text.rfind("\n", start, before)
    return max(feed, text.rfind("\r", max(start, feed), before), start - 1) + 1


def line_end(text: str, start: int) -> int:
    match = LINE_BREAK.search(text, start)
    return match.start() if match else len(text)

"""Finds the header and the separator among the first lines."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from classmetrics.errors import unreadable
from classmetrics.formats.csv.quotes import line_start
from classmetrics.formats.csv.spaces import SPACES, split_at_spaces
from classmetrics.formats.raw import Reading, Row, numbered, plain_name

MOST_TITLE_LINES = 100
_SEPARATORS = ",;\t|"
_BEYOND_DOUBT = 4  # the score of two names that were asked for
_LINE = re.compile(r"(?=\S)[^\r\n]*+")
_LINE_WITH_BREAK = re.compile(r"[^\r\n]*+(?:\r\n|\r|\n)|[^\r\n]++")
_PREAMBLE = re.compile(r"(?:\s*+(?:sep=.|```\w*)[\r\n]+)*")
_JSON_START = re.compile(r'\s*(\{|\[\s*([{\["\d-]|\]|$))')  # "[Actual]" is a name, as SQL Server writes them


class Header(NamedTuple):
    separator: str
    names: Row
    end: int  # where the rows start
    line: int = 0  # how many filled lines stand above it


def find_header(text: str, reading: Reading) -> Header:
    """The first line that some separator splits into the most known names; failing that, the first like a table's."""
    best, best_score = None, 0
    for header in _candidates(text):
        score = reading.header_score([name for name in header.names if "\t" not in name.strip()])
        if score > best_score and (header.separator != SPACES or _is_like_next_line(header, text)):
            best, best_score = header, score
        if best_score >= _BEYOND_DOUBT:
            break
    if best:
        return best
    if _JSON_START.match(text):
        raise unreadable("This looks like JSON, not CSV. Give JSON as its format or content type.")

    def likelihood(header: Header) -> tuple[bool, bool, int, bool, int]:
        named = sum(bool(name.strip()) for name in header.names)
        is_beside_index = len(header.names) == 2 and not header.names[0]
        is_one_name = header.line == 0 and len(header.names) == 1 and plain_name(header.names[0]) in reading.usual_names
        is_table = is_one_name or ((named > 1 or is_beside_index) and _is_like_next_line(header, text))
        # Cells copied from a spreadsheet have tabs between them, and their commas are not quoted.
        return is_table, header.separator != SPACES, -header.line, header.separator == "\t", named

    return max(_candidates(text), key=likelihood)


def lines_above(header: Header, text: str) -> list[Row]:
    return [split_line(line, header.separator)[0] for line in islice(_LINE.finditer(text), header.line)]


def lines_below(header: Header, text: str) -> Iterator[Row]:
    end = header.end
    while line := _LINE.search(text, end):
        cells, end = split_line(line, header.separator)
        yield cells


def _candidates(text: str) -> Iterator[Header]:
    for number, line in enumerate(islice(_LINE.finditer(text), MOST_TITLE_LINES)):
        whole_line = text[line_start(text, line.start()) : line.end()]
        for separator in [mark for mark in _SEPARATORS if mark in whole_line] or [",", SPACES]:
            yield Header(separator, *split_line(line, separator), number)


def _is_like_next_line(header: Header, text: str) -> bool:
    """A title seldom has as many cells as the line below, and has a space after its comma where rows have none."""
    if (below := next(lines_below(header, text), None)) is None:
        return header.separator != SPACES
    if header.separator == SPACES:  # R and pandas start each row with its name
        return 1 < len(header.names) <= len(below) <= len(header.names) + 1
    start, gap = line_start(text, header.end), header.separator + " "
    next_line = _LINE.search(text, header.end)
    is_prose = gap in text[start : header.end] and next_line is not None and gap not in next_line[0]
    return len(below) == len(header.names) and not is_prose


def number_columns(text: str, reading: Reading) -> Header:
    """With no header, the separator is the one that splits the first lines most evenly, and then most finely."""
    preamble = _PREAMBLE.match(text)
    start = preamble.end() if preamble else 0
    lines = list(islice(_LINE.finditer(text, start), MOST_TITLE_LINES))

    def evenness(separator: str) -> tuple[bool, int, bool, int]:
        first, *others = [len(split_line(line, separator)[0]) for line in lines] or [1]
        return first > 1, others.count(first), separator != "|", first  # a bar more often joins labels

    # Of equals the comma comes last, because it may be a decimal mark.
    separator = max((mark for mark in "\t;,|" if mark != reading.label_separator), key=evenness)
    _, alike, _, width = evenness(separator)
    # Where one column will do, a line is one label, unless all lines are split alike and not as prose is.
    if reading.may_be_one_column and (width == 1 or alike < len(lines) - 1 or ", " in lines[0][0]):
        separator, width = "\t", evenness("\t")[-1]
    elif width == 1 and lines and len(cells := split_at_spaces(lines[0][0])) > 1:
        separator, width = SPACES, len(cells)
    return Header(separator, numbered(width), start)


def split_line(line: re.Match[str], separator: str) -> tuple[Row, int]:
    """The cells of the line, or of the next few if a quoted cell holds a line break; and where they end."""
    text = line.string
    start = line_start(text, line.start())  # leading tabs are empty cells
    if separator == SPACES:
        return split_at_spaces(line[0]), line.end()
    if '"' not in line[0]:
        return text[start : line.end()].split(separator), line.end()
    taken: list[str] = []

    def next_lines() -> Iterator[str]:
        for match in islice(_LINE_WITH_BREAK.finditer(text, start), MOST_TITLE_LINES):
            taken.append(match[0])
            yield match[0]

    try:
        cells = next(csv.reader(next_lines(), delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:  # such as a title with one quote
        return [cell.strip().strip('"') for cell in text[start : line.end()].split(separator)], line.end()
    return cells, start + len("".join(taken).rstrip("\r\n"))

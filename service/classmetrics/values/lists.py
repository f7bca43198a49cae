"""Cells that hold several values: label sets, indicator rows and lists of scores."""

import ast
import json
import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classmetrics.core.arrays import Bools, Floats, Ints
from classmetrics.errors import Fix, quote
from classmetrics.schemas.fields import Spelling
from classmetrics.schemas.options import Options
from classmetrics.schemas.roles import UNMATCHED
from classmetrics.values.codes import BadCell, Coded, Column, code, flatten, holds_lists, is_absent, refuse, row_of
from classmetrics.values.number_marks import NumberMarks
from classmetrics.values.numbers import Numbers
from classmetrics.values.spellings import LETTER_BITS, NA_SPELLINGS, spelled_value

_CELLS_SEARCHED = 10_000  # searched for a separator to suggest
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_LIST_START = re.compile(r"""\w{0,12}[\[({]{1,2}['"]""")
_NESTED_OR_CUT = r"^\[\s*\[|\s\.\.\.,?\s"  # NumPy prints a long array with dots in place of most items
_ITEM = re.compile(rf"""\s*+(?:np\.\w+\(({_QUOTED}|[^()]*+)\)|({_QUOTED})|([^,\[\]{{}}]++))\s*+,?""")


def label_sets(column: Column, options: Options, is_text: bool, check: Callable[[int], None]) -> tuple[Ints, Coded]:
    """Each row's number of labels, and all rows' labels end to end. A missing cell has the one label None.

    `check` is called with the number of labels in text cells, so that it can refuse them before the memory is spent.
    """
    if (is_text or options.label_separator) and not holds_lists(column):
        lengths, items = _split(column, options.label_separator or "|", check)
    else:
        lengths, flat = _flattened_sets(column)
        items = code(flat)
    unmatched = np.zeros(len(lengths), bool)
    if options.label_format == "indicator":
        unmatched, lengths, items = _without_unmatched(lengths, items)
        lengths, items = _sets_from_indicators(lengths, items, options.labels or [])
    if (missing := lengths < 0).any():
        starts = np.cumsum(np.maximum(lengths, 0))[missing]
        values = [*items.values_at(np.arange(len(items.values))), UNMATCHED, None]
        fillers = np.where(unmatched[missing], len(values) - 2, len(values) - 1)
        lengths, items = np.abs(lengths), Coded(values, np.insert(items.codes.astype(int), starts, fillers))
    return lengths, items


def score_lists(column: Column, width: int, numbers: Numbers) -> Floats:
    """The lists as a matrix of [rows, width], with NaN for a missing row."""
    items: Column
    if numbers.marks:
        numbers = replace(numbers, marks=NumberMarks(","))  # commas separate items, so they cannot mark decimals
        lengths, coded = _split(column, "|")
        items = pa.array(coded.values, pa.string()).take(coded.codes)
        blank = lengths == 0
        lengths = np.where(blank, -1, lengths)
    else:
        lengths, items = flatten(column)
    _refuse_other_lengths(lengths, width, "scores, but score_labels")
    try:
        values = numbers.scores(items)
    except BadCell as cell:
        raise BadCell(row_of(cell.row, lengths), f"holds an item that {cell.complaint}") from None
    if (lengths >= 0).all():
        return values.reshape(-1, width)
    scores = np.full((len(lengths), width), np.nan)
    scores[lengths >= 0] = values.reshape(-1, width)
    return scores


def lists_in_text(column: pa.Array, check: Callable[[int], None]) -> pa.Array:
    """If cells of CSV are lists in brackets, those lists, whose items are still text. An empty cell is missing."""
    text = pc.utf8_trim_whitespace(column.cast(pa.large_string()))
    is_list = pc.starts_with(text, "[")
    if not pc.any(is_list).as_py():
        return column
    is_whole = pc.and_(pc.ends_with(text, "]"), pc.invert(pc.match_substring_regex(text, _NESTED_OR_CUT)))
    is_odd = pc.and_not(pc.not_equal(text, ""), pc.and_(is_list, is_whole))
    refuse(np.asarray(is_odd), text, "In CSV it should be one whole list, with no lists inside.")
    lengths, items = _split(text, "|", check)
    offsets = pa.array(np.append(0, np.maximum(lengths, 0).cumsum()))
    values = pa.array(items.values, pa.string()).take(items.codes)
    return pa.LargeListArray.from_arrays(offsets, values, mask=pc.invert(is_list))


def _flattened_sets(column: Column) -> tuple[Ints, Column]:
    try:
        return flatten(column)
    except BadCell as cell:
        if not holds_lists(column):
            cells = code(column[cell.row : cell.row + _CELLS_SEARCHED])
            texts = [value for value in cells.values_at(np.unique(cells.codes)) if isinstance(value, str)]
            separators = [separator for separator in "|,;" if any(separator in text for text in texts)]
            fixes = [
                Fix(f"If {quote(separator)} joins the labels", {"label_separator": separator})
                for separator in separators
            ]
            cell.fixes = fixes or [Fix("If each row has one label", multilabel=False)]
        raise


def _refuse_other_lengths(lengths: Ints, width: int, what: str) -> None:
    if (wrong := (lengths >= 0) & (lengths != width)).any():
        row = wrong.argmax()
        raise BadCell(row, f"has {lengths[row]:,} {what} names {width:,}.", "length_mismatch")


def _split(column: Column, separator: str, check: Callable[[int], None] | None = None) -> tuple[Ints, Coded]:
    """Each text cell's number of items (-1 if it is missing), and all the items. Each distinct cell is split once."""
    cells = code(column)
    used, inverse = np.unique(cells.codes, return_inverse=True)
    positions: dict[Any, int] = {}
    lists: list[list[int] | None] = []
    for number, cell in enumerate(cells.values_at(used)):
        if not (isinstance(cell, str) or is_absent(cell)):
            raise BadCell((inverse == number).argmax(), f"is {quote(cell)}. It should be a list, or text to split.")
        items = parse_items(cell.strip(), separator) if isinstance(cell, str) else None
        if items and _LIST_START.match(items[0]):
            complaint = f"is {quote(cell)}, which is not a whole list. Write it like ['a', 'b'] or a|b."
            raise BadCell((inverse == number).argmax(), complaint)
        lists.append(None if items is None else [positions.setdefault(item, len(positions)) for item in items])
    if check:
        check(int(np.array([len(items or ()) for items in lists])[inverse].sum()))
    lengths, codes = flatten(pa.array(lists, pa.large_list(pa.int32())).take(inverse))
    return lengths, Coded([Spelling(item) for item in positions], np.asarray(codes))


def parse_items(cell: str, separator: str) -> list[str]:
    """`a|b`, or a list as Python, NumPy, JSON, Spark or PostgreSQL writes it."""
    if cell == "set()":
        return []
    ends, inside = cell[:1] + cell[-1:], cell[1:-1].strip()
    if ends in ("[]", "{}") or (ends == "()" and (not inside or "," in inside)):  # "(none)" is a label
        matches, position = [], 0
        while match := _ITEM.match(inside, position):
            matches.append(match)
            position = match.end()
        if position == len(inside):
            numbers = [piece.removesuffix(".") for piece in inside.split()]
            if len(matches) == 1 and None not in map(spelled_value, numbers):  # NumPy writes [1. 0.]
                return numbers
            return [_unquoted(match[1] or match[2]) if match.lastindex != 3 else match[3].strip() for match in matches]
    return [item for item in cell.split(separator) if item.strip()]


def _unquoted(item: str) -> str:
    if item[:1] not in ("'", '"'):
        return item
    if "\\" not in item:
        return item[1:-1]
    try:
        with warnings.catch_warnings(action="ignore"):
            text = str(json.loads(item) if item[0] == '"' else ast.literal_eval(item))
        text.encode()  # half a surrogate pair is not text
    except (ValueError, SyntaxError):
        return item[1:-1]
    return text


def _without_unmatched(lengths: Ints, items: Coded) -> tuple[Bools, Ints, Coded]:
    """The rows that hold UNMATCHED, and the column with those rows made missing, since it is not a 0 or a 1."""
    values = items.values_at(np.arange(len(items.values)))
    is_unmatched = np.array([isinstance(value, str) and value == UNMATCHED for value in values], bool)
    unmatched = np.zeros(len(lengths), bool)
    if not is_unmatched.any():
        return unmatched, lengths, items
    row = np.repeat(np.arange(len(lengths)), np.maximum(lengths, 0))
    unmatched[row[is_unmatched[items.codes]]] = True
    return unmatched, np.where(unmatched, -1, lengths), Coded(values, items.codes[~unmatched[row]])


def _sets_from_indicators(lengths: Ints, items: Coded, labels: list[Any]) -> tuple[Ints, Coded]:
    values = items.values_at(np.arange(len(items.values)))
    bits = np.array([_bit(value) for value in values], np.int8)[items.codes]
    # A text cell whose only item is a spelling such as NA is a missing cell, not a list of one indicator.
    is_na = np.array([isinstance(value, Spelling) and value in NA_SPELLINGS for value in values], bool)[items.codes]
    is_whole_cell_na = is_na & np.repeat(lengths == 1, np.maximum(lengths, 0))
    if is_whole_cell_na.any():
        lengths = np.where(
            np.isin(np.cumsum(np.maximum(lengths, 0)) - 1, is_whole_cell_na.nonzero()[0]) & (lengths == 1), -1, lengths
        )
        bits, items = bits[~is_whole_cell_na], Coded(values, items.codes[~is_whole_cell_na])
    _refuse_other_lengths(lengths, len(labels), "indicators, but labels")
    if (bits < 0).any():
        item = int(bits.argmin())
        value = values[items.codes[item]]
        if is_absent(value) or (isinstance(value, str) and value in NA_SPELLINGS):
            complaint = "lacks one of its indicators. Each is 0 or 1, unless the whole cell is missing."
            raise BadCell(row_of(item, lengths), complaint, "missing_values")
        fixes = [Fix("If the cells are labels", {"label_format": "sets"})]
        raise BadCell(row_of(item, lengths), f"holds {quote(value)}. An indicator is 0 or 1.", fixes=fixes)
    matrix = bits.reshape(-1, len(labels))
    counts = np.full(len(lengths), -1)
    counts[lengths >= 0] = matrix.sum(axis=1)
    return counts, Coded(labels, matrix.nonzero()[1])


def _bit(value: object) -> int:
    """The indicator as 0 or 1, or -1 if it is neither."""
    value = LETTER_BITS.get(value, spelled_value(value.strip())) if isinstance(value, Spelling) else value
    return int(value) if isinstance(value, int | float | np.number | np.bool_) and value in (0, 1) else -1

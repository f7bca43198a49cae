"""Tells a table's last row from a total of the rows above it."""

import math
import re
from collections.abc import Callable, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from classmetrics.errors import ClassmetricsError, quote, unreadable
from classmetrics.schemas.roles import COUNT, WEIGHT, Y_PRED, Y_TRUE, Key

_TOTALS = "totals?|sum|summe|gesamt|totale|totaal|итого|合[计計]|总计|総計"
_OTHER_SUMMARIES = "all|count|accuracy|average|mean"  # as often data, so they count only where a label belongs
_SUMMARY = re.compile(
    rf"(?:grand |overall )?(?:(?P<total>{_TOTALS})|{_OTHER_SUMMARIES})(?: rows)? ?[:=]? ?(?P<number>\d[\d.,]*%?)?",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d[\d.,]* ?%?")


class Totals:
    def __init__(self, positions: Mapping[Key, int], is_label: Callable[[str], bool], multilabel: bool) -> None:
        self.positions, self._is_label, self._multilabel = positions, is_label, multilabel
        self._leading = Y_TRUE if Y_TRUE in positions else Y_PRED  # a table may hold only one of the two
        self._summed = next((role for role in (COUNT, WEIGHT) if role in positions), None)
        self._sum = 0.0  # of that column so far; NaN if it is not plain to read

    def add_row(self, row: list[str]) -> None:
        if self._summed:
            self._sum += _number(self._cell(row, self._summed))

    def add_block(self, columns: Mapping[int, pa.Array]) -> None:
        if self._summed:
            try:
                cells = pc.utf8_trim_whitespace(columns[self.positions[self._summed]].cast(pa.string()))
                self._sum += pc.sum(cells.cast(pa.float64()), min_count=0).as_py()
            except pa.ArrowInvalid:
                self._sum = math.nan

    def is_total(self, row: list[str], number: int) -> bool:
        """A row that only looks like a total is refused: scoring it and skipping it could each be wrong."""
        truth = self._cell(row, self._leading)
        prediction = self._cell(row, Y_PRED) if self._leading is Y_TRUE else ""
        labels = truth, prediction
        words = (_SUMMARY.fullmatch(cell.strip()) for cell in row)
        word = next((word for word in words if word and (word["total"] or word[0] == truth)), None)
        if not word or number == 1:
            return False
        mass = _number(self._cell(row, self._summed)) if self._summed else math.nan
        is_new = [bool(label) and not self._is_label(label) for label in labels]
        if word[0] == truth == prediction and COUNT in self.positions and math.isclose(3 * mass, self._sum):
            raise _perhaps_total(number, word[0])  # the corner of a cross table, below its margins
        has_class = self._is_label(prediction) and not _NUMBER.fullmatch(prediction)
        if has_class or (any(labels) and not any(is_new)) or (word[0] == truth and not is_new[0]):
            return False
        figures = [word["number"] or "", *(row[self.positions[self._leading] + 1 :] if word[0] == truth else labels)]
        adds_up = math.isclose(mass, self._sum) or (not self._summed and number - 1 in map(_number, figures))
        if adds_up or (Y_TRUE in self.positions and not (truth or self._multilabel)):
            return True
        is_large = self._summed and not 2 * mass < self._sum  # as a total is beside its subtotals, or a stale one
        if is_large or not prediction or _NUMBER.fullmatch(prediction):
            raise _perhaps_total(number, word[0])
        return False

    def _cell(self, row: list[str], key: Key) -> str:
        position = self.positions.get(key, len(row))
        return row[position].strip() if position < len(row) else ""


def _perhaps_total(number: int, word: str) -> ClassmetricsError:
    return unreadable(
        f"Row {number:,} after the header, with {quote(word)}, looks like a total of the rows above it. "
        "Remove it and any subtotals. If it is a row of data, move it up."
    )


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return math.nan

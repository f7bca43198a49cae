"""Tells a table's last row from a total of the rows above it."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from classmetrics.errors import quote, unreadable
from classmetrics.schemas.roles import COUNT, Y_PRED, Y_TRUE, Key

_SUMMARY = re.compile(
    r"(?:grand |overall )?(?:totals?|sum|all|count|accuracy|average|mean"
    r"|summe|gesamt|totale|totaal|итого|合[计計]|总计|総計)(?: rows)? ?[:=]? ?(?P<number>\d[\d.,]*%?)?",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d[\d.,]* ?%?")


@dataclass
class Totals:
    positions: Mapping[Key, int]
    is_label: Callable[[str], bool]
    count: float = 0.0  # the count column's sum so far; NaN if it is not plain to read

    def add_row(self, row: list[str]) -> None:
        if COUNT in self.positions:
            self.count += _number(self._cell(row, COUNT))

    def add_block(self, columns: Mapping[int, pa.Array]) -> None:
        if COUNT in self.positions:
            try:
                counts = pc.utf8_trim_whitespace(columns[self.positions[COUNT]].cast(pa.string()))
                self.count += pc.sum(counts.cast(pa.float64()), min_count=0).as_py()
            except pa.ArrowInvalid:
                self.count = math.nan

    def is_total(self, row: list[str], number: int) -> bool:
        """A row that only looks like a total is refused: scoring it and skipping it could each be wrong."""
        truth, prediction = self._cell(row, Y_TRUE), self._cell(row, Y_PRED)
        words = (_SUMMARY.fullmatch(cell.strip()) for cell in row)
        position, word = next(((position, word) for position, word in enumerate(words) if word), (0, None))
        if not word or number == 1 or self.is_label(truth or prediction):
            return False
        count = _number(self._cell(row, COUNT))
        figures = [word["number"] or "", *row[position + 1 :]]
        adds_up = count == self.count if COUNT in self.positions else number - 1 in map(_number, figures)
        if adds_up or not truth:
            return True
        may_add_up = COUNT in self.positions and (2 * count == self.count or math.isnan(count + self.count))
        if may_add_up or not prediction or _NUMBER.fullmatch(prediction):  # twice the count: there are subtotals
            raise unreadable(
                f"Row {number:,} after the header, with {quote(word[0])}, looks like a total of the rows above it. "
                "Remove it and any subtotals. If it is a row of data, move it up."
            )
        return False

    def _cell(self, row: list[str], key: Key) -> str:
        position = self.positions.get(key, len(row))
        return row[position].strip() if position < len(row) else ""


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return math.nan

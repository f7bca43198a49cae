"""Reads CSV cells as numbers. Whether a comma or a point marks decimals is decided over a table's whole column."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classmetrics.core.arrays import Bools
from classmetrics.errors import quote
from classmetrics.values.codes import BadCell, refuse
from classmetrics.values.spellings import NA_SPELLINGS

_NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
# For each CSV separator, the marks that could be either a decimal point or a thousands mark in such a file.
_AMBIGUOUS_MARKS = {";": ",.", "\t": ",", "|": ","}


@dataclass
class NumberMarks:
    separator: str
    _first_with_mark: dict[str, tuple[int, str]] = field(default_factory=dict)  # the first row and cell with each mark
    _decimal_marks: set[str] = field(default_factory=set)  # marks that a cell such as 0,5 proves to be decimal
    _rows_parsed: int = 0

    @property
    def decimal_pattern(self) -> str:
        return "[.,]" if self.separator in _AMBIGUOUS_MARKS else "[.]"

    def parse(self, cells: pa.Array, na_values: list[str]) -> pa.Array:
        """The next batch of cells, with either mark as the decimal point. `check` says whether that was right."""
        allows_decimal_comma = self.separator in _AMBIGUOUS_MARKS
        try:
            text, numbers = cells, cells.cast(pa.float64())
        except pa.ArrowInvalid:
            text = pc.utf8_trim_whitespace(cells)
            text = pc.if_else(pc.is_in(text, pa.array(["", *NA_SPELLINGS, *na_values])), None, text)
            text = _without_thousands(_without_thousands(text, ".", ",") if allows_decimal_comma else text, ",", ".")
            with_points = pc.replace_substring(text, ",", ".") if allows_decimal_comma else text
            reason = "It should be a number, with no unit or thousands mark."
            refuse(~_matches(with_points.fill_null("0"), _NUMBER), cells, reason)
            numbers = with_points.cast(pa.float64())
        for mark in ",." if allows_decimal_comma else ():
            if mark not in self._decimal_marks and (marked := _matches(text, f"[{mark}]")).any():
                row = int(marked.argmax())
                self._first_with_mark.setdefault(mark, (self._rows_parsed + row, cells[row].as_py()))
                if not _matches(text.filter(marked), rf"^[-+]?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}$").all():
                    self._decimal_marks.add(mark)
        self._rows_parsed += len(cells)
        return numbers

    def check(self) -> None:
        """Refuses a column that mixes the marks, or whose mark may group thousands. Call it after the last batch."""
        if len(self._first_with_mark) > 1:
            row, cell = self._first_with_mark["."]
            reason = "Other cells have a comma, so one of the two marks may group thousands. Use one mark."
            raise BadCell(row, f"is {quote(cell)}. {reason}")
        for mark, (row, cell) in self._first_with_mark.items():
            if mark in _AMBIGUOUS_MARKS[self.separator] and mark not in self._decimal_marks:
                reason = f'Its "{mark}" may mark thousands or decimals. Remove thousands marks, or add a decimal place.'
                raise BadCell(row, f"is {quote(cell)}. {reason}")


def _without_thousands(cells: pa.Array, group: str, point: str) -> pa.Array:
    """Removes the thousands mark from cells that have both marks, such as 1,200.5, since those are unambiguous."""
    is_grouped = _matches(cells, rf"^[-+]?[1-9][0-9]{{0,2}}([{group}][0-9]{{3}})+[{point}][0-9]+$")
    return pc.if_else(is_grouped, pc.replace_substring(cells, group, ""), cells) if is_grouped.any() else cells


def _matches(cells: pa.Array, pattern: str) -> Bools:
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy(zero_copy_only=False))

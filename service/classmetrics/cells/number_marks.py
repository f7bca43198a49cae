"""Reads CSV cells as numbers. Whether a comma or a point marks decimals is decided over a table's whole column."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classmetrics.cells.codes import BadCell, refuse
from classmetrics.cells.spellings import NA_SPELLINGS
from classmetrics.core.arrays import Bools
from classmetrics.errors import quote

_NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
# By a file's separator, the marks that may stand for either the decimal point or thousands.
_DOUBTFUL_MARKS = {";": ",.", "\t": ",", "|": ","}


@dataclass
class NumberMarks:
    separator: str
    _first: dict[str, tuple[int, str]] = field(default_factory=dict)  # the first row and cell with each mark
    _decimal: set[str] = field(default_factory=set)  # marks that some cell shows not to group thousands
    _rows: int = 0

    def parse(self, cells: pa.Array, na_values: list[str]) -> pa.Array:
        """The next batch of cells, with either mark as the decimal point. `check` says whether that was right."""
        has_commas = self.separator in _DOUBTFUL_MARKS
        try:
            text, numbers = cells, cells.cast(pa.float64())
        except pa.ArrowInvalid:
            text = pc.utf8_trim_whitespace(cells)
            text = pc.if_else(pc.is_in(text, pa.array(["", *NA_SPELLINGS, *na_values])), None, text)
            text = _ungrouped(_ungrouped(text, ".", ",") if has_commas else text, ",", ".")
            pointed = pc.replace_substring(text, ",", ".") if has_commas else text
            reason = "It should be a number, with no unit or thousands mark."
            refuse(~_matches(pointed.fill_null("0"), _NUMBER), cells, reason)
            numbers = pointed.cast(pa.float64())
        for mark in ",." if has_commas else ():
            if mark not in self._decimal and (marked := _matches(text, f"[{mark}]")).any():
                row = int(marked.argmax())
                self._first.setdefault(mark, (self._rows + row, cells[row].as_py()))
                if not _matches(text.filter(marked), rf"^[-+]?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}$").all():
                    self._decimal.add(mark)
        self._rows += len(cells)
        return numbers

    def check(self) -> None:
        """Once the whole column has been parsed."""
        if len(self._first) > 1:
            row, cell = self._first["."]
            reason = "Other cells have a comma, so one of the two marks may group thousands. Use one mark."
            raise BadCell(row, f"is {quote(cell)}. {reason}")
        for mark, (row, cell) in self._first.items():
            if mark in _DOUBTFUL_MARKS[self.separator] and mark not in self._decimal:
                reason = f'Its "{mark}" may mark thousands or decimals. Remove thousands marks, or add a decimal place.'
                raise BadCell(row, f"is {quote(cell)}. {reason}")


def _ungrouped(cells: pa.Array, group: str, point: str) -> pa.Array:
    """A cell with both marks, such as 1,200.5, has one meaning."""
    is_grouped = _matches(cells, rf"^[-+]?[1-9][0-9]{{0,2}}([{group}][0-9]{{3}})+[{point}][0-9]+$")
    return pc.if_else(is_grouped, pc.replace_substring(cells, group, ""), cells) if is_grouped.any() else cells


def _matches(cells: pa.Array, pattern: str) -> Bools:
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy(zero_copy_only=False))

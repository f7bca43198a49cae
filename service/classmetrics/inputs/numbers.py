"""Checks columns of counts, weights and scores in bulk. Text counts as a number only in CSV."""

from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classmetrics.core.arrays import Bools, Floats
from classmetrics.errors import ClassmetricsError
from classmetrics.inputs.cells import BadCell, as_list, is_absent, plain_text, refuse
from classmetrics.inputs.spellings import NA_SPELLINGS, spelled_value
from classmetrics.inputs.table import Coded, Column

MOST_ROWS = 2**53  # past this, a float no longer counts by ones
_NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
_NUMBER_TYPES = (int, float, Decimal, np.integer, np.floating)
# By a file's separator, the marks that may stand for either the decimal point or thousands.
_DOUBTFUL_MARKS = {";": ",.", "\t": ",", "|": ","}


@dataclass(frozen=True)
class Numbers:
    """Reads the number columns of one table."""

    separator: str | None  # of a CSV file; None if the cells have types
    na_values: list[str]

    def scores(self, column: Column) -> Floats:
        """Finite numbers, with NaN for the missing ones."""
        values = self._floats(column)
        # A 0 or 1 in na_values is meant for the labels: as a score it is just a probability.
        marks = [number for number in map(spelled_value, self.na_values) if number and not 0 <= number <= 1]
        return np.where(np.isin(values, marks), np.nan, values) if marks else values

    def weights(self, column: Column) -> Floats:
        values = self._floats(column)
        if not (values >= 0).all():
            if (missing := np.isnan(values)).any():
                raise BadCell(missing.argmax(), "is missing. Every row needs one.", "missing_values")
            refuse(values < 0, values, "It should be 0 or more.")
        return values

    def counts(self, column: Column) -> Floats:
        values = self.weights(column)
        refuse(values != np.floor(values), values, "A count is a whole number; for fractions, use sample_weight.")
        for row in (values >= MOST_ROWS).nonzero()[0].tolist():
            if values[row] > MOST_ROWS or _exactly(as_list(column[row : row + 1])[0]) > MOST_ROWS:
                raise too_many_rows()
        return values

    def _floats(self, column: Column) -> Floats:
        assert not isinstance(column, Coded), "only labels come coded"
        if isinstance(column, pa.Array):
            if pa.types.is_dictionary(column.type):
                column = plain_text(column.dictionary).take(column.indices)
            if self.separator:
                column = self._parsed(column, _DOUBTFUL_MARKS.get(self.separator, ""))
            numeric = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
            column = column.to_numpy(zero_copy_only=False) if numeric else column.to_pylist()
        if isinstance(column, np.ndarray) and (column.ndim > 1 or column.dtype.kind not in "iuf"):
            column = column.tolist()
        if isinstance(column, list) and not set(map(type, column)) <= {int, float, type(None)}:
            column = [None if is_absent(v) or (isinstance(v, str) and v in self.na_values) else v for v in column]
            bad = [isinstance(item, bool) or not (item is None or isinstance(item, _NUMBER_TYPES)) for item in column]
            refuse(np.array(bad), column, "It should be a number.")
        try:
            values = np.asarray(column, np.float64)
        except OverflowError:  # an integer of over 308 digits, which the next line refuses
            values = np.array([np.inf if abs(item or 0) > 1e308 else 0 for item in column])
        refuse(np.isinf(values), column, "It should be a finite number.")
        return values

    def _parsed(self, cells: pa.Array, doubtful_marks: str) -> pa.Array:
        for mark in doubtful_marks:
            marked = _matches(cells, f"[{mark}]")
            if marked.any() and _matches(cells.filter(marked), rf"^\s*-?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}\s*$").all():
                reason = f'Its "{mark}" may mark thousands or decimals. Remove thousands marks, or add a decimal place.'
                refuse(marked, cells, reason)
        try:
            return cells.cast(pa.float64())
        except pa.ArrowInvalid:
            text = pc.utf8_trim_whitespace(cells)
        text = pc.if_else(pc.is_in(text, pa.array(["", *NA_SPELLINGS, *self.na_values])), None, text)
        if doubtful_marks and _matches(text, ",").any():
            reason = "Other cells have a decimal comma, so one of the two marks may group thousands. Use one mark."
            refuse(_matches(text, r"\."), cells, reason)
            text = pc.replace_substring(text, ",", ".")
        refuse(~_matches(text.fill_null("0"), _NUMBER), cells, "It should be a number, with no unit or thousands mark.")
        return text.cast(pa.float64())


def _matches(cells: pa.Array, pattern: str) -> Bools:
    matches: Bools = pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy(zero_copy_only=False)
    return matches


def _exactly(cell: object) -> Decimal:
    """As a float, 2^53 + 1 looks like 2^53."""
    try:
        return Decimal(str(cell).replace(",", "."))
    except InvalidOperation:
        return Decimal(MOST_ROWS)


def too_many_rows() -> ClassmetricsError:
    detail = "The counts sum to over 2^53, past which they cannot be added exactly. No setting raises this limit."
    return ClassmetricsError("limit_exceeded", detail)

"""Excel workbooks. A sheet's cells become text, and from there on are read as those of CSV are."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, time
from itertools import islice
from typing import Any, NamedTuple

import openpyxl
from openpyxl.cell.cell import ERROR_CODES

from classmetrics.errors import ClassmetricsError, Fix, invalid, quote, quote_some, unreadable
from classmetrics.formats.csv.header import MOST_TITLE_LINES
from classmetrics.formats.csv.table import table_of_rows
from classmetrics.formats.foreign import SAVE_IT, not_read
from classmetrics.formats.raw import RawTable, Reading, Row, empty_table, numbered
from classmetrics.schemas.limits import Limits

_MOST_ROWS = 1 << 20  # as in Excel
_ERRORS = {*ERROR_CODES, "#SPILL!", "#CALC!"}
_OTHER_ZIPS = {"xl/workbook.bin": "an .xlsb workbook", "content.xml": "an OpenDocument file"}


class _Sheet(NamedTuple):
    sheet: Any
    score: int  # of its header
    header: Row
    top: list[Row]  # down to the header


def open_workbook(data: bytes, reading: Reading) -> RawTable:
    """Unless one is named, the first sheet that has the most of the columns. Hidden ones come last."""
    limits = reading.limits
    with _reading():
        _check_archive(zipfile.ZipFile(io.BytesIO(data)), limits)
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        sheets = sorted(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible")
    filled = [found for sheet in _asked_for(sheets, reading) if (found := _with_header(sheet, reading))]
    if not filled:
        return empty_table()
    sheet, _, header, top = max(filled, key=lambda found: (found.score, len(found.header) > 1))  # not one of notes
    above = [(row + [""] * len(header))[: len(header)] for row in top[:-1] if row]
    table = table_of_rows(header, above, islice(_rows(sheet, len(header), limits), len(top), None), ",", reading)
    names = {found.sheet.title: [name.strip() for name in found.header if name.strip()] for found in filled}
    titles = dict.fromkeys(other.title for other in (sheet, *sheets))
    return replace(table, sheets=[(title, names.get(title, [])) for title in titles])


def _asked_for(sheets: list[Any], reading: Reading) -> list[Any]:
    titles = [sheet.title for sheet in sheets]
    if reading.sheet is None:
        return sheets
    if reading.sheet not in titles:
        raise invalid(
            f"There is no sheet {quote(reading.sheet)}. The sheets are: {quote_some(titles, 10)}.",
            *(Fix(f"To read {quote(title)}", {f"{reading.option_prefix}sheet": title}) for title in titles[:3]),
        )
    return [sheets[titles.index(reading.sheet)]]


def _check_archive(archive: zipfile.ZipFile, limits: Limits) -> None:
    names = archive.namelist()
    for name in _OTHER_ZIPS.keys() & names:
        raise not_read(_OTHER_ZIPS[name], "Save it as .xlsx or CSV.")
    if not any(name.endswith("workbook.xml") for name in names):
        raise not_read("a zip archive that is no workbook", "Unpack it, or save the table as CSV.")
    size = sum(member.file_size for member in archive.infolist())  # zipfile gives no more than is stated here
    limits.check("max_body_bytes", size, "bytes in its workbook once unpacked", SAVE_IT)


def _with_header(sheet: Any, reading: Reading) -> _Sheet | None:
    """The header is the first row with the most known names, or failing that the fullest. None for an empty sheet."""
    sheet.reset_dimensions()  # some writers state too few rows
    top = [_trimmed(row) for row in islice(_rows(sheet, None, reading.limits), MOST_TITLE_LINES)]
    if not any(top):
        return None
    if reading.header is False:
        header = numbered(max(map(len, top)))
        return _Sheet(sheet, reading.header_score(header), header, [])
    scores = list(map(reading.header_score, top))
    ranks = scores if any(scores) else [sum(map(bool, row)) for row in top]
    position = ranks.index(max(ranks))
    return _Sheet(sheet, scores[position], top[position], top[: position + 1])


def _rows(sheet: Any, width: int | None, limits: Limits) -> Iterator[Row]:
    """A sheet leaves its gaps out and holds a repeated text once, so its size as text is limited too."""
    cells, size, rows_read = sheet.iter_rows(max_col=width, values_only=True), 0, 0
    while True:
        with _reading():
            rows = [list(map(_text, row)) for row in islice(cells, MOST_TITLE_LINES)]
        if not rows:
            return
        size, rows_read = size + sum(sum(map(len, row)) + len(row) for row in rows), rows_read + len(rows)
        limits.check("max_body_bytes", size, "characters in its sheet")
        if rows_read > _MOST_ROWS:
            raise unreadable(f"A sheet has over {_MOST_ROWS:,} rows, which is more than Excel allows.")
        yield from rows


def _text(value: object) -> str:
    if isinstance(value, str):
        return "" if value in _ERRORS else value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime):
        return (value.date() if value.time() == time() else value).isoformat()
    return "" if value is None else str(value)


def _trimmed(row: Row) -> Row:
    return row[: max((position + 1 for position, cell in enumerate(row) if cell.strip()), default=0)]


@contextmanager
def _reading() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions, which are not needed
            yield
    except (ClassmetricsError, MemoryError):
        raise
    except Exception:  # openpyxl has no error type of its own
        raise unreadable("This is not a whole .xlsx workbook. It may be cut off or damaged.") from None

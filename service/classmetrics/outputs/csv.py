"""The flat rows as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from classmetrics.outputs.rows import FlatRow, column_names, flat_rows
from classmetrics.schemas.formats import Document

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")  # also at full width
_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def render(report: Document) -> bytes:
    return write(column_names(report), flat_rows(report))


def write(names: Sequence[str], rows: Iterable[FlatRow]) -> bytes:
    guarded = lru_cache(maxsize=None)(_guarded)  # the same few texts recur in every row
    with io.TextIOWrapper(content := io.BytesIO(), "utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_guarded, names))
        writer.writerows([guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
        file.flush()
        return content.getvalue()


def _guarded(text: str) -> str:
    """A spreadsheet would run such a text. The class -1 is only a number to it."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text

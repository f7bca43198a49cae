"""Whether the line that was taken for the header of a text table is a row."""

import re
from collections.abc import Sequence

from classmetrics.columns.names import EITHER_ROLE, USUAL_ROLE, is_id_name, without_index
from classmetrics.formats.raw import TableSample, numbered, plain_name
from classmetrics.values.spellings import NA_SPELLINGS, label_key, spelled_value

_ITEM = re.compile(r"(file|image|img|sample|doc|text|user)?(name|path)?")  # what a row is about, or no name at all
_DIGIT = re.compile(r"[0-9]")


def may_be_row(sample: TableSample, names: Sequence[str] | None = None) -> bool:
    """Whether none of these cells, by default all, is plainly a name."""
    names = sample.names if names is None else names
    if sample.separator is None or any(map(_is_known, names)):
        return False
    # A name seldom has digits where all cells below lack them, or the reverse.
    return all(
        any(bool(_DIGIT.search(str(cell))) == bool(_DIGIT.search(name)) for cell in cells)
        for name, cells in sample.first_rows
        if name in names and cells
    )


def is_likely_row(sample: TableSample, names: Sequence[str] | None = None) -> bool:
    """Whether, beyond that, two of them are values in the rows below, as the labels of a row would be."""
    names = sample.names if names is None else names
    if not may_be_row(sample, names):
        return False
    columns = [(name, cells) for name, cells in sample.first_rows if name in names]
    line = tuple(label_key(name, "loose") for name, _ in columns)
    rows = {tuple(label_key(str(cell), "loose") for cell in row) for row in zip(*(c for _, c in columns), strict=True)}
    values = {value for row in rows - {line} for value in row}
    recurring = sum(name in values for name in line)
    # The same line again is a second header if files were joined, and so is no evidence by itself.
    is_repeated = line in rows and (recurring > 0 or all(spelled_value(name.strip()) is not None for name in names))
    return is_repeated or recurring >= min(len(names), 2)


def has_name_among_cells(sample: TableSample) -> bool:
    return any(name.strip() in cells for name, cells in sample.first_rows)


def is_from_pandas(sample: TableSample) -> bool:
    """pandas calls columns that have no names 0, 1 and so on."""
    names = without_index(sample.names)
    return names == list(map(str, range(len(names))))


def is_one_label_a_line(sample: TableSample) -> bool:
    """Of a table that was opened with no header: whether it has one column, whose first line is no name."""
    if len(sample.names) != 1 or not (lines := list(map(str, sample.first_rows[0][1]))):
        return False
    first, *rest = lines
    is_usual = plain_name(first) in (*USUAL_ROLE, *EITHER_ROLE)
    is_word_over_numbers = len(rest) > 1 and spelled_value(first) is None and None not in map(spelled_value, rest)
    is_label_too = first.casefold() in ("true", "target", "gold") or first in NA_SPELLINGS
    return is_label_too or not (is_usual or is_word_over_numbers)


def without_header(sample: TableSample) -> TableSample:
    """The sample as it would be with `header=false`."""
    names = numbered(len(sample.names))
    columns = zip(names, sample.first_rows, strict=False)
    first_rows = [(number, [name.strip(), *cells]) for number, (name, cells) in columns]
    return TableSample(names, lambda: [*first_rows], sample.separator)


def _is_known(name: str) -> bool:
    plain = plain_name(name)
    is_usual = (plain in USUAL_ROLE and plain != "true") or plain in EITHER_ROLE
    return is_usual or is_id_name(name) or bool(plain and _ITEM.fullmatch(plain))

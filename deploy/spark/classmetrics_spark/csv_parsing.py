"""Reads CSV files on the executors, and refuses whatever the command line might read in another way."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice

from pyspark.sql import Row

from .column_names import find_names, has_labels, lacking_labels, lookup_key
from .terms import HEAVIEST, LIGHTEST, NUMBER, TOTAL, Options, Refusal

SEPARATORS = ",;\t|"
THOUSANDS = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")
UNDERLINE = re.compile(r"(?=.*(--|==|:-))[-=+:| ]+")
Line = tuple[str, list[str]]  # a kind (row, header, repeat, underline, blank or fault) and its cells


def parse_files(rows: Iterable[Row], side: str, options: Options) -> Iterator[tuple[str, list[str], str, int]]:
    """Runs on the executors. A fault travels as a line, since Spark would retry an error and bury it in a trace."""
    csv.field_size_limit(1 << 24)  # past this, a quote was surely left open
    for path, lines in groupby(rows, lambda row: row[0]):
        try:
            for number, (kind, cells) in enumerate(_file_lines(_lines(lines), side, options)):
                yield kind, cells, path if side == "truth" else "", number
        except (Refusal, UnicodeError) as error:
            cause = error if isinstance(error, Refusal) else "It is not UTF-8 text."
            yield "fault", [f"{path}: {cause}"], "", 0


def _lines(rows: Iterable[Row]) -> Iterator[str]:
    for row in rows:
        for line in (bytes(row[1]) + b"\n").splitlines(keepends=True):  # a lone CR ends a line too
            yield line.decode()


def _file_lines(lines: Iterator[str], side: str, options: Options) -> Iterator[Line]:
    first, separator = _find_header(lines, side, options)
    records = _records(chain(first, lines), separator, options)
    header = [name.strip() for name in next(records)]
    width = max(position for position, name in enumerate(header) if name) + 1
    if not has_labels(header, side, options):
        raise Refusal("With no header, give the columns' numbers: --y-true-column 1 --y-pred-column 2.")
    used = find_names(header, side, options)
    positions, names = [header.index(name) for name in used.values()], [lookup_key(name) for name in used.values()]
    weight_at = list(used).index("sample_weight") if "sample_weight" in used else len(used)
    yield "header", [separator, *header]
    like_thousands: set[bool] = set()
    last_id = ""
    under_header = 0 if options.get("header") is False else 1  # the number of the row that may be an underline
    for number, row in enumerate(records, 1):
        if "".join(row[width:]).strip():
            raise Refusal(f"Row {number:,} has more than the header's {width} fields: {row!r:.200}")
        cells = [row[position] for position in positions if position < len(row)]
        if not "".join(row).strip():
            yield from [("blank", [])] * (len(row) > 1)
        elif number == under_header and len(row) == 1 and UNDERLINE.fullmatch(row[0].strip()):
            yield "underline", []
        elif len(cells) < len(positions):  # once tallied, a footer would pass for a row with missing labels
            raise Refusal(f"Row {number:,} has only {len(row)} of the header's {width} fields: {row!r:.200}")
        elif number == under_header and all(UNDERLINE.fullmatch(text.strip()) for text in cells):
            # "---" may be a label. An underline is as long as its name, except in Markdown.
            if separator != "|" and any(len(text) < len(name) for text, name in zip(cells, used.values(), strict=True)):
                raise Refusal(f"Row {number:,} may be an underline or a row. Remove it or move it down: {row!r:.200}")
            yield "underline", []
        elif lookup_key(cells[0]) in names and set(map(lookup_key, cells)) == set(names) and "header" not in options:
            if list(map(lookup_key, cells)) != names:
                raise Refusal(f"Row {number:,} is a second header, in another order. Keep each table in its own file.")
            under_header = number + 1
            yield "repeat", []
        else:
            for text in map(str.strip, cells[weight_at : weight_at + 1]):
                _check_weight(text)
                if separator == ";" and "." in text:
                    like_thousands.add(bool(THOUSANDS.fullmatch(text)))
            last_id = cells[0] if "id_0" in used else ""
            yield "row", cells
    if like_thousands == {True}:
        raise Refusal('The "." in the weights may mark thousands or decimals. Remove it, or add a decimal place.')
    if TOTAL.fullmatch(lookup_key(last_id)):
        raise Refusal(f"The last row, with {last_id!r}, may total the others. Remove it, or move it up if it is data.")


def _find_header(lines: Iterator[str], side: str, options: Options) -> tuple[list[str], str]:
    """The first line that holds the name of the labels, and its separator."""
    if options.get("header") is False:
        return _number_columns(next(filter(str.strip, lines), ""))
    above: list[str] = []
    for line in islice(filter(str.strip, lines), 100):
        for separator in SEPARATORS:
            names = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            if len(names) > 1 and has_labels(names, side, options):
                if any(title.count(separator) == len(names) - 1 for title in above if not title.startswith("sep=")):
                    raise Refusal("A line above the header has as many fields, and so may be a row. Remove it.")
                return [line], separator
        above.append(line)
        if line.count('"') % 2:
            raise Refusal("A quote in or above the header is not closed on its line.")
    raise Refusal(f"There is no header with {lacking_labels(side, options)}")


def _number_columns(first: str) -> tuple[list[str], str]:
    """For a file with no header: one that counts from 1, the first line again, and the separator."""
    widths = {mark: len(next(csv.reader([first], delimiter=mark, skipinitialspace=True))) for mark in SEPARATORS}
    if len(marks := [mark for mark, width in widths.items() if width > 1]) != 1 or first.startswith("sep="):
        raise Refusal("With no header, the first line must be a row with one kind of separator.")
    return [marks[0].join(str(number + 1) for number in range(widths[marks[0]])), first], marks[0]


def _records(lines: Iterator[str], separator: str, options: Options) -> Iterator[list[str]]:
    """The header and the rows. Spark's own reader cannot be used: it takes an unclosed quote without a word."""
    exact = options.get("label_match") == "exact"
    fields: list[int] = []  # of each line of the row being read

    def counted(line: str) -> str:
        fields.extend([line.count(separator) + 1] if line.strip() else [])
        return line

    reader = csv.reader(map(counted, lines), delimiter=separator, skipinitialspace=not exact, strict=True)
    try:
        for row in filter(None, reader):
            if len(fields) > 1 and set(fields) == {len(row)}:
                raise Refusal(f"Quotes join lines that each look like a row, by line {reader.line_num:,}: {row!r:.200}")
            fields.clear()
            if exact and any(cell.startswith(" ") and cell.lstrip(" ").startswith('"') for cell in row):
                raise Refusal(f"With label_match=exact, a space before a quote is not read: {row!r:.200}")
            yield row
    except csv.Error as error:
        raise Refusal(
            f"A quote is not closed where its cell ends, by line {reader.line_num:,} from the header ({error}). "
            'Write a quote inside a quoted cell as "".'
        ) from None


def _check_weight(text: str) -> None:
    if not NUMBER.fullmatch(text) or not (float(text) == 0 or LIGHTEST <= float(text) <= HEAVIEST):
        raise Refusal(f"The weight {text!r:.50} should be 0, or a number from {LIGHTEST} to {HEAVIEST} with no comma.")

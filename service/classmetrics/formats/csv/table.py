"""Opens CSV, and gives rows of text from elsewhere the same way in."""

import csv
import io
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

from classmetrics.formats.csv.header import find_header, lines_above, lines_below, number_columns
from classmetrics.formats.csv.quotes import LINE_BREAK, Block, Quoting, line_start
from classmetrics.formats.csv.rows import RowReader
from classmetrics.formats.csv.spaces import SPACES, rows_between_spaces
from classmetrics.formats.csv.text import not_text, text_blocks
from classmetrics.formats.raw import (
    SAMPLE_ROWS,
    Batch,
    RawTable,
    Reading,
    Row,
    Selection,
    TableSample,
    empty_table,
    rows_in_a_batch,
)
from classmetrics.formats.samples import first_rows_of_text


def open_csv(stream: IO[bytes], start: bytes, charset: str, reading: Reading) -> RawTable:
    """`start`, the first bytes, only serves to suggest a charset."""
    blocks = text_blocks(stream, start, charset, reading)
    text = next(blocks, "").removeprefix("\ufeff")
    if not text or text.isspace():
        return empty_table()
    header = number_columns(text, reading) if reading.header is False else find_header(text, reading)
    if "\0" in text[:100] and not reading.header_score(header.names):
        raise not_text(start, charset, reading)
    header_line = "" if reading.header is False else text[line_start(text, header.end) : header.end]
    line_break = LINE_BREAK.match(text, header.end) if header_line else None
    below: Iterator[str] = chain([text[line_break.end() if line_break else header.end :]], blocks)
    names, separator, above = header.names, header.separator, lines_above(header, text)
    if separator == SPACES:  # its numbers are written as in TSV
        return table_of_rows(names, above, rows_between_spaces(below, len(names), header_line or "1"), "\t", reading)

    def read(selection: Selection) -> Iterator[Batch[str]]:
        first_row = next(lines_below(header, text), [])
        fields = len(names) if len(names) == 1 else max(len(names), len(first_row))
        texts = _without_last_blanks(below) if fields == 1 and not selection.keeps_last_blanks else below
        quoting = Quoting(separator, len(names), is_spaced=f"{separator} " in header_line)
        return RowReader(names, separator, selection, reading.header, fields).batches(quoting.blocks(texts))

    return RawTable(
        TableSample(names, lambda: first_rows_of_text(names, lines_below(header, text)), separator, above), read
    )


def table_of_rows(names: Row, above: list[Row], rows: Iterator[Row], separator: str, reading: Reading) -> RawTable:
    """`separator` says how the numbers are written."""
    first_rows = list(islice(rows, SAMPLE_ROWS))

    def blocks() -> Iterator[Block]:
        all_rows = chain(first_rows, rows)
        while some := list(islice(all_rows, rows_in_a_batch(len(names)))):
            text = io.StringIO()
            csv.writer(text).writerows(some)
            yield Block(text.getvalue())

    def read(selection: Selection) -> Iterator[Batch[str]]:
        return RowReader(names, ",", selection, reading.header, len(names)).batches(blocks())

    return RawTable(TableSample(names, lambda: first_rows_of_text(names, first_rows), separator, above), read)


def _without_last_blanks(texts: Iterator[str]) -> Iterator[str]:
    held = ""
    for text in texts:
        text = held + text
        end = len(text.rstrip())
        held = text[end:]
        yield text[:end]

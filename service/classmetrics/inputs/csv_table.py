"""CSV and TSV: finds the header and the separator, then streams the rows. Every cell stays text."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO

from classmetrics.errors import ClassmetricsError, quote, unreadable
from classmetrics.inputs.csv_blocks import LONGEST_ROW, BlockReader, line_end
from classmetrics.inputs.layout import column_key, find_columns, needed_names, wanted_names
from classmetrics.inputs.table import Batch, Table, holds_labels
from classmetrics.schemas.options import Options

BLOCK = 1 << 22  # characters
_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 100
_UNDERLINE = re.compile(r"[\r\n]++(?=[^\r\n]*?---)[-:+ ,;\t|]++(?![^\r\n])")  # as sqlcmd and Markdown draw it
# Python has these codecs, but no file is saved in them, and they can be slow or give text that is not Unicode.
_NOT_CHARSETS = ("idna", "punycode", "raw-unicode-escape", "unicode-escape", "utf-7")
_LINE = re.compile(r"(?=\S)[^\r\n]*+")


def read_csv(stream: IO[bytes], charset: str, options: Options, multilabel: bool) -> Table:
    blocks = _text_blocks(stream, charset)
    text = next(blocks, "").removeprefix("\ufeff")
    separator, header, end = _find_header(text, options, charset)
    positions = find_columns(header, options)
    repeats = {position for key, position in positions.items() if holds_labels(key)}
    reader = BlockReader(separator, header, {p: p in repeats for p in positions.values()}, multilabel)

    def batches(text: str) -> Iterator[Batch]:
        more: str | None = ""
        while more is not None:
            more = next(blocks, None)
            read, text = reader.read(text, is_last=more is None)
            yield from ({key: columns[position] for key, position in positions.items()} for columns in read)
            if len(text) > LONGEST_ROW:
                raise (
                    reader.never_closed() if '"' in text else unreadable("A row is over 16 million characters long.")
                )
            text += more or ""

    names = {key: header[position].strip() for key, position in positions.items()}
    underline = _UNDERLINE.match(text, end)
    end = underline.end() if underline else end
    return Table(options, names, batches(text[end:]), separator=separator)


def _text_blocks(stream: IO[bytes], charset: str) -> Iterator[str]:
    try:
        if codecs.lookup(charset).name in _NOT_CHARSETS:
            raise LookupError
        decoder = io.TextIOWrapper(stream, encoding=charset, newline="")
    except (LookupError, ValueError):
        raise ClassmetricsError("unsupported_media_type", f"The charset {quote(charset)} is not known.") from None
    try:
        while block := decoder.read(BLOCK):
            yield block
    except UnicodeError:
        raise not_text(charset) from None
    finally:
        if not stream.closed:
            decoder.detach()  # the stream is its opener's to close


def not_text(charset: str) -> ClassmetricsError:
    return unreadable(
        f"The table is not {quote(charset)} text. Save it as UTF-8, or name its charset: "
        '"Content-Type: text/csv; charset=cp1252", or --charset on the command line. Compressed bodies need '
        '"Content-Encoding: gzip".'
    )


def _find_header(text: str, options: Options, charset: str) -> tuple[str, list[str], int]:
    """The first line that some separator splits into the needed names; failing that, the likeliest header."""
    tried: list[tuple[str, list[str], int]] = []
    for match in islice(_LINE.finditer(text, 0, BLOCK), _MOST_TITLE_LINES):
        # Leading tabs are empty cells.
        start = line_end(text, match.start())
        for separator in _SEPARATORS:
            header, end = _first_row(text, start, match.end(), separator)
            if len(header) > 1 and set(map(column_key, header)) >= set(
                map(column_key, needed_names(options, header).values())
            ):
                return separator, header, end
            tried.append((separator, header, end))
    if not tried:
        raise ClassmetricsError("no_rows", "The table is empty. It needs a header and at least one row.")
    if "\0" in text[:100]:
        raise not_text(charset)
    if text.lstrip()[:1] in ("{", "["):
        raise unreadable("This looks like JSON, not CSV. Say so with the Content-Type, or with --input-format.")
    wanted, step = set(map(column_key, wanted_names(options).values())), len(_SEPARATORS)

    def likelihood(position: int) -> tuple[int, bool, int, int]:
        """It only decides which columns an error lists: those of the first line that is as wide as the next."""
        header = tried[position][1]
        named = sum(bool(name.strip()) for name in header)
        fits = named > 1 and all(len(below) == len(header) for _, below, _ in tried[position + step :][:1])
        return len(wanted.intersection(map(column_key, header))), fits, -(position // step), named

    return tried[max(range(len(tried)), key=likelihood)]


def _first_row(text: str, start: int, end: int, separator: str) -> tuple[list[str], int]:
    """The cells of the line, or of the next few if a quoted name holds a line break; and where they end."""
    if text.count('"', start, end) % 2:
        cell = rf'(?: *+"(?:[^"]++|""){{0,99}}+"|[^"{separator}\r\n][^{separator}\r\n]*+|)'
        whole = re.compile(rf"{cell}(?:[{separator}]{cell})*+(?![^\r\n])").match(text, start, end + 1000)
        end = max(end, whole.end()) if whole else end
    lines = io.StringIO(text[start:end], newline="")
    return next(csv.reader(lines, delimiter=separator, skipinitialspace=True), []), end

"""Opens CoNLL files: a line for each token, and a blank one after each sentence. A sentence is a row of lists."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classmetrics.core.arrays import Bools, Ints
from classmetrics.errors import Fix, quote, unreadable
from classmetrics.formats.csv.text import not_text, text_blocks
from classmetrics.formats.raw import (
    SAMPLE_ROWS,
    Batch,
    FirstRows,
    RawTable,
    Reading,
    Selection,
    TableSample,
    empty_table,
    numbered,
)
from classmetrics.formats.samples import MOST_COLUMNS

_TAG = r"[A-Z](-\S+)?|-?\d+"
# "#" and "#sale" are tokens too. Such a line ends in a tag, and is not of the form "# key = value".
_TOKEN_LINE, _SETTING = rf"\s({_TAG})$", r"^#[^=]* = "


class _Sentences(NamedTuple):
    lines: pa.Array  # of the tokens, as they came
    numbers: Ints  # of those lines in the file, from 1
    fields: pa.Array  # a list for each
    edges: Ints  # where each sentence starts among them, and where the last one ends

    def column(self, position: int, width: int) -> pa.Array:
        """Columns count from the right, so that a token may hold a space."""
        offsets = self.fields.offsets.to_numpy()
        field = offsets[:-1] if position == 0 < width - 1 else np.maximum(offsets[1:] - width + position, offsets[:-1])
        return pa.LargeListArray.from_arrays(self.edges, self.fields.values.take(field))


def open_conll(stream: IO[bytes], start: bytes, charset: str, reading: Reading) -> RawTable:
    texts = text_blocks(stream, start, charset, reading, newline=None)
    text = next(texts, "").removeprefix("\ufeff")
    if "\0" in text[:100]:
        raise not_text(start, charset, reading)
    texts = chain([text], texts)
    if _has_a_sentence_a_line(text):
        texts = (re.sub(r"[ \t]+", "\n", part.replace("\n", "\n\n")) for part in texts)
    blocks = _blocks(texts, reading)
    if (first := next(blocks, None)) is None:
        return empty_table()
    widths = Counter(first.fields[:SAMPLE_ROWS].value_lengths().to_pylist())
    width = max(widths, key=lambda fields: (widths[fields], fields))
    names = numbered(width)

    def first_rows() -> FirstRows:
        head = first._replace(edges=first.edges[: SAMPLE_ROWS + 1])
        return [(name, head.column(place, width).to_pylist()) for place, name in enumerate(names[:MOST_COLUMNS])]

    def read(selection: Selection) -> Iterator[Batch[str]]:
        for block in chain([first], blocks):
            _refuse_short_lines(block, width)
            yield Batch({name: block.column(names.index(name), width) for name in selection.names})

    return RawTable(TableSample(names, first_rows, ends_in_labels=True), read)


def _has_a_sentence_a_line(text: str) -> bool:
    """As Hugging Face's example script writes predictions: only tags, and more in a line than a token has."""
    lines = [line.split() for line in text.strip()[: 1 << 16].split("\n")]
    lines = lines[:-1] if len(text) > 1 << 16 and len(lines) > 1 else lines  # the last may be cut
    return all(lines) and max(map(len, lines)) > 2 and all(map(re.compile(_TAG).fullmatch, chain(*lines)))


def _blocks(texts: Iterator[str], reading: Reading) -> Iterator[_Sentences]:
    """Each holds whole sentences, and at least one."""
    rest, done = "", 0
    for text in chain(texts, ["\n\n"]):
        lines = pc.split_pattern(pa.array([rest + text], pa.large_string()), "\n").values
        trimmed = pc.ascii_trim_whitespace(lines)
        is_break = (pc.binary_length(trimmed).to_numpy() == 0) | np.asarray(pc.starts_with(trimmed, "-DOCSTART-"))
        end = int(is_break[:-1].nonzero()[0].max(initial=-1)) + 1  # the last line may be cut
        reading.limits.check("max_rich_values", len(lines) - end, "lines with no blank one between sentences")
        tokens = (~(is_break | _are_comments(trimmed)))[:end].nonzero()[0]
        if len(tokens):
            edges = np.diff(is_break.cumsum()[tokens], prepend=-1, append=-1).nonzero()[0]
            fields = pc.ascii_split_whitespace(trimmed.take(tokens))
            yield _Sentences(lines.take(tokens), tokens + done + 1, fields, edges)
        rest, done = "\n".join(lines[end:].to_pylist()), done + end


def _are_comments(lines: pa.Array) -> Bools:
    is_comment = np.array(pc.starts_with(lines, "#"))
    marked = lines.filter(is_comment)
    is_token, is_setting = (np.asarray(pc.match_substring_regex(marked, form)) for form in (_TOKEN_LINE, _SETTING))
    is_comment[is_comment.nonzero()[0]] = is_setting | ~is_token
    return is_comment


def _refuse_short_lines(block: _Sentences, width: int) -> None:
    """A line that lacks a tag would have its token read as one. A token that is a space leaves a line indented."""
    short = (block.fields.value_lengths().to_numpy() < width).nonzero()[0]
    for number, line in zip(block.numbers[short].tolist(), block.lines.take(short).to_pylist(), strict=True):
        if (fields := len(line.split())) + line[0].isspace() < width:
            cause = f"Line {number:,} is {quote(line)}: {fields:,} of the {width:,} fields that others have."
            raise unreadable(cause, *([Fix("If it names the columns", {"header": True})] if number == 1 else []))

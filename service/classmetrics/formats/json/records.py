"""One JSON object a row: JSON Lines, or an array of objects. An absent key is a missing value."""

from codecs import BOM_UTF8
from collections.abc import Iterator, Set
from itertools import chain, islice
from typing import IO, Any, NamedTuple

import msgspec

from classmetrics.errors import ClassmetricsError, invalid, quote, unreadable
from classmetrics.formats.json import decoding
from classmetrics.formats.nested import ABSENT, paths_in, value_at
from classmetrics.formats.raw import (
    SAMPLE_ROWS,
    Batch,
    RawTable,
    Reading,
    Selection,
    Skipped,
    TableSample,
    column_key,
    empty_table,
    plain_name,
    rows_in_a_batch,
)
from classmetrics.formats.samples import first_rows_of_records

Record = dict[str, Any]
_MOST_KEYS = 100_000
_LINES = msgspec.json.Decoder()


class _Piece(NamedTuple):
    text: bytes
    records: list[Record]
    is_unfinished: bool = False  # half a line follows, and ends the file


def open_json_array(data: bytes, reading: Reading) -> RawTable:
    def pieces() -> Iterator[_Piece]:
        with decoding.reading("The data"):
            for text, items in decoding.pieces_with_text(memoryview(decoding.decode(data, msgspec.Raw))):
                assert isinstance(items, list)
                yield _Piece(bytes(text), items)

    return _table(pieces(), reading)


def are_lines(start: bytes, reading: Reading) -> bool:
    """Whether a file that starts with these whole lines has one object a line.

    One object alone is a row if a column that is looked for has one value, or if it has no list at all.
    """
    first, _, rest = start.lstrip().partition(b"\n")
    if first[:1] != b"{" or (not rest.strip() and len(first) > decoding.PIECE):
        return False
    try:
        members = decoding.decode(first, dict[str, msgspec.Raw])
    except decoding.JSON_ERRORS:
        return False
    cells = [plain_name(name) for name, raw in members.items() if memoryview(raw)[0] != ord("[")]
    is_row = 0 < len(cells) == len(members) or not {*reading.asked_names, *reading.usual_names}.isdisjoint(cells)
    return is_row or bool(rest.strip())


def open_json_lines(stream: IO[bytes], reading: Reading, start: bytes = b"") -> RawTable:
    """`start` is the whole lines that were read from the stream already."""

    def pieces() -> Iterator[_Piece]:
        lines_read = 0
        for block in chain([start], iter(lambda: stream.read(decoding.PIECE) + stream.readline(), b"")):
            yield _decoded(block.removeprefix(BOM_UTF8), lines_read)
            if block and not block.endswith(b"\n"):  # what a live log gains from here on would start mid-line
                return
            lines_read += block.count(b"\n")

    return _table(pieces(), reading)


def _decoded(block: bytes, lines_before: int) -> _Piece:
    try:
        return _Piece(block, _LINES.decode_lines(block))
    except decoding.JSON_ERRORS:  # go line by line, to name it
        lines = [line.removeprefix(BOM_UTF8) for line in block.splitlines()]  # joined files have one each
    is_unfinished = lines_before + len(lines) > 1 and not block.endswith(b"\n") and _is_cut_off(lines[-1])
    records = []
    for number, line in enumerate(lines[:-1] if is_unfinished else lines, lines_before + 1):
        if line.strip():
            with decoding.reading(f"Line {number:,}", "Each line needs one whole object."):
                records.append(decoding.decode(line))
    return _Piece(block, records, is_unfinished)


def _is_cut_off(line: bytes) -> bool:
    try:
        decoding.decode(line, msgspec.Raw)
    except decoding.JSON_ERRORS as error:
        return "truncated" in str(error)
    return False


def _table(pieces: Iterator[_Piece], reading: Reading) -> RawTable:
    rest = _checked(piece for piece in pieces if piece.records or piece.is_unfinished)
    ahead = list(islice(rest, 2))
    if not (ahead and ahead[0].records):
        return empty_table()
    names = _names_in(ahead[0].records, reading)
    first_records = ahead[0].records[:SAMPLE_ROWS]
    sample = TableSample(names, lambda: first_rows_of_records(first_records), may_grow=len(ahead) > 1)

    def read(selection: Selection) -> Iterator[Batch[str]]:
        seen, size = set(names), rows_in_a_batch(len(selection.names))
        for number, piece in enumerate(chain(ahead, rest)):
            new_names = [name for name in _names_in(piece.records, reading) if name not in seen] if number else []
            seen.update(new_names)
            if len(seen) > _MOST_KEYS:
                raise unreadable(
                    f"The objects have over {_MOST_KEYS:,} different keys. A table's rows should share theirs."
                )
            _refuse_repeated_keys(piece, set(selection.names))
            for start in range(0, len(piece.records), size):
                yield Batch({name: _column(piece.records[start : start + size], name) for name in selection.names})
            if new_names or piece.is_unfinished:
                yield Batch({}, {Skipped.UNFINISHED: int(piece.is_unfinished)}, new_names=new_names)

    return RawTable(sample, read, is_json=True)


def _checked(pieces: Iterator[_Piece]) -> Iterator[_Piece]:
    rows_read = 0
    for piece in pieces:
        if set(map(type, piece.records)) - {dict}:
            row, item = next((row, item) for row, item in enumerate(piece.records) if not isinstance(item, dict))
            raise invalid(
                f"Row {rows_read + row + 1:,} is {quote(item)}. "
                f'Each row should be an object, such as {{"y_true": 1, "y_pred": 0}}.'
            )
        rows_read += len(piece.records)
        yield piece


def _names_in(records: list[Record], reading: Reading) -> list[str]:
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    if paths := paths_in(records, reading):
        taken = set(map(column_key, keys))
        keys += [path for path in paths if column_key(path) not in taken]
    return keys


def _refuse_repeated_keys(piece: _Piece, used: Set[str]) -> None:
    with decoding.reading("A row"):
        repeated = decoding.repeated_keys(piece.text, piece.records)
    for name in sorted(used & set(repeated)):
        raise ClassmetricsError("ambiguous_column", f"The key {quote(name)} stands twice in a record. Remove one.")


def _column(records: list[Record], name: str) -> list[Any]:
    if "." not in name:
        return [record.get(name) for record in records]
    return [None if (value := value_at(record, name)) is ABSENT else value for record in records]

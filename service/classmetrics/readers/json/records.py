"""One JSON object a row: JSON Lines, or an array of objects."""

from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

import msgspec

from classmetrics.errors import ClassmetricsError, invalid, quote, unreadable
from classmetrics.readers.json import decoding
from classmetrics.readers.layout import Layout
from classmetrics.readers.table import Batch, Table, padded_batch_rows
from classmetrics.readers.usual_names import column_key
from classmetrics.schemas.roles import Key

Record = dict[str, Any]
_Piece = tuple[bytes, list[Any]]  # some text, and the values in it
_BOM = b"\xef\xbb\xbf"
_MOST_KEYS = 100_000
_LINES = msgspec.json.Decoder()


def read_json_array(data: bytes, layout: Layout) -> Table:
    def pieces() -> Iterator[_Piece]:
        with decoding.reading("The body"):
            for text, items in decoding.pieces_with_text(memoryview(decoding.decode(data, msgspec.Raw))):
                assert isinstance(items, list)
                yield bytes(text), items

    return _table(pieces(), layout)


def read_json_lines(stream: IO[bytes], layout: Layout) -> Table:
    def pieces() -> Iterator[_Piece]:
        lines_read = 0
        while block := stream.read(decoding.PIECE) + stream.readline():
            block = block.removeprefix(_BOM)
            try:
                values = _LINES.decode_lines(block)
            except decoding.JSON_ERRORS:  # go line by line, to name it
                lines = (line.removeprefix(_BOM) for line in block.splitlines())  # joined files have one each
                values = [_line(line, number) for number, line in enumerate(lines, lines_read + 1) if line.strip()]
            yield block, values
            lines_read += block.count(b"\n")

    return _table(pieces(), layout)


def _line(line: bytes, number: int) -> Any:
    with decoding.reading(f"Line {number:,}", "Each line needs one whole object."):
        return decoding.decode(line)


def _table(pieces: Iterator[_Piece], layout: Layout) -> Table:
    """An absent key is a missing value, so a needed column may first show itself in any row."""
    keys: dict[str, None] = {}

    def laid_out() -> Iterator[tuple[list[Record], dict[Key, str]]]:
        rows_read = 0
        names: dict[Key, str] = {}
        for text, records in pieces:
            if not records:
                continue
            _check_objects(records, rows_read)
            rows_read += len(records)
            # A key that was of no use stays so, and is not looked at again.
            header = [name for name in dict.fromkeys(names.values()) if name in keys]
            new = [key for key in dict.fromkeys(chain.from_iterable(records)) if key not in keys]
            keys.update(dict.fromkeys(new))
            if len(keys) > _MOST_KEYS:
                raise unreadable(
                    f"The objects have over {_MOST_KEYS:,} different keys. A table's rows should share theirs."
                )
            with decoding.reading("A row"):
                repeated = decoding.repeated_keys(text, records)
            names = _names([*header, *new, *repeated], layout)
            yield records, names

    rest = laid_out()
    first, names = next(rest, ([], {}))
    if not first:
        raise ClassmetricsError("no_rows", "There are no objects. Send at least one row.")

    def batches(first: list[Record]) -> Iterator[Batch]:
        for records, current in chain([(first, names)], rest):
            if late := current.keys() - names.keys():
                name = quote(min(current[key] for key in late))
                raise invalid(
                    f"The key {name} is absent from the first rows but not from later ones. "
                    "Put it in every row, or name it in its option."
                )
            size = padded_batch_rows(len(current))
            for some in (records[start : start + size] for start in range(0, len(records), size)):
                yield {key: [record.get(name) for record in some] for key, name in current.items()}
        if not keys.keys() >= set(current.values()):
            layout.find(list(keys))  # which says what is lacking

    return Table(layout.options, names, batches(first), is_json=True)


def _check_objects(records: list[Any], rows_read: int) -> None:
    if set(map(type, records)) != {dict}:
        row, item = next((row, item) for row, item in enumerate(records) if not isinstance(item, dict))
        raise invalid(
            f"Row {rows_read + row + 1:,} is {quote(item)}. "
            f'Each row should be an object, such as {{"y_true": 1, "y_pred": 0}}.'
        )


def _names(header: list[str], layout: Layout) -> dict[Key, str]:
    """The key of each column that is used. One that is needed but not yet seen goes by the name it is awaited under."""
    header = [*header, *{column_key(name): name for name in layout.lacking(header).values()}.values()]
    return {key: header[position] for key, position in layout.find(header).items()}

"""One JSON object a row: JSON Lines, or an array of objects."""

from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

import msgspec

from classmetrics.errors import ClassmetricsError, invalid, quote, unreadable
from classmetrics.inputs import json_text
from classmetrics.inputs.layout import column_key, find_columns, needed_names, not_found
from classmetrics.inputs.table import Batch, Table, padded_batch_rows
from classmetrics.schemas.options import Options

Record = dict[str, Any]
_MOST_KEYS = 100_000
_LINES = msgspec.json.Decoder()


def read_json_array(data: bytes, options: Options) -> Table:
    def pieces() -> Iterator[list[Any]]:
        with json_text.reading("The body"):
            for piece in json_text.pieces(memoryview(json_text.decode(data, msgspec.Raw))):
                assert isinstance(piece, list)
                yield piece

    return _table(pieces(), json_text.repeated_keys(data[: json_text.PIECE]), options)


def read_json_lines(stream: IO[bytes], options: Options) -> Table:
    blocks = iter(lambda: stream.read(json_text.PIECE) + stream.readline(), b"")
    first = next(blocks, b"")

    def pieces() -> Iterator[list[Any]]:
        lines_read = 0
        for block in chain([first], blocks):
            block = block.removeprefix(b"\xef\xbb\xbf")
            try:
                yield _LINES.decode_lines(block)
            except json_text.JSON_ERRORS:  # go line by line, to name it
                yield [
                    _line(line, number)
                    for number, line in enumerate(block.splitlines(), lines_read + 1)
                    if line.strip()
                ]
            lines_read += block.count(b"\n")

    return _table(pieces(), json_text.repeated_keys(first), options)


def _line(line: bytes, number: int) -> Any:
    with json_text.reading(f"Line {number:,}", "Each line needs one whole object."):
        return json_text.decode(line)


def _table(pieces: Iterator[list[Any]], repeated_keys: list[str], options: Options) -> Table:
    """An absent key is a missing value, so a needed column may first show itself in any row."""
    keys: dict[str, None] = {}

    def checked() -> Iterator[list[Record]]:
        rows_read = 0
        for records in filter(None, pieces):
            if set(map(type, records)) != {dict}:
                row, item = next((row, item) for row, item in enumerate(records) if not isinstance(item, dict))
                raise invalid(
                    f"Row {rows_read + row + 1:,} is {quote(item)}. "
                    f'Each row should be an object, such as {{"y_true": 1, "y_pred": 0}}.'
                )
            keys.update(dict.fromkeys(chain.from_iterable(records)))
            if len(keys) > _MOST_KEYS:
                raise unreadable(
                    f"The objects have over {_MOST_KEYS:,} different keys. A table's rows should share theirs."
                )
            rows_read += len(records)
            yield records

    def layout() -> dict[str, str]:
        seen = set(map(column_key, keys))
        awaited = {name: None for name in needed_names(options, list(keys)).values() if column_key(name) not in seen}
        header = [*keys, *repeated_keys, *awaited]
        return {key: header[position] for key, position in find_columns(header, options).items()}

    rest = checked()
    first = next(rest, None)
    if first is None:
        raise ClassmetricsError("no_rows", "There are no objects. Send at least one row.")
    names = layout()

    def batches(first: list[Record]) -> Iterator[Batch]:
        for records in chain([first], rest):
            current = layout()
            if late := current.keys() - names.keys():
                name = quote(current[min(late)])
                raise invalid(
                    f"The key {name} is absent from the first rows but not from later ones. "
                    "Put it in every row, or name it in its option."
                )
            size = padded_batch_rows(len(current))
            for some in (records[start : start + size] for start in range(0, len(records), size)):
                yield {key: [record.get(name) for record in some] for key, name in current.items()}
        for key, name in current.items():
            if name not in keys:
                raise not_found(key, name, list(keys))

    return Table(options, names, batches(first), is_json=True)

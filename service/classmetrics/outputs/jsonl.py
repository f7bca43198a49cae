"""The flat rows as JSON Lines."""

from collections.abc import Iterable, Sequence

import msgspec

from classmetrics.outputs.rows import FlatRow, column_names, flat_rows
from classmetrics.schemas.formats import Document


def render(report: Document) -> bytes:
    return write(column_names(report), flat_rows(report))


def write(names: Sequence[str], rows: Iterable[FlatRow]) -> bytes:
    lines, encoder = bytearray(), msgspec.json.Encoder()
    for row in rows:
        encoder.encode_into(dict(zip(names, row, strict=True)), lines, -1)
        lines += b"\n"
    return bytes(lines)

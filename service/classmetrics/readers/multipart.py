"""An upload: `multipart/form-data` with the parts `truth` and `predictions`, or `file`."""

import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from classmetrics.errors import invalid, quote, quote_some, unreadable
from classmetrics.readers.layout import Layout
from classmetrics.readers.source import FIRST_BYTES, MULTIPART, Encoding, encoding_of, read_bytes, unpacked
from classmetrics.readers.table import Table
from classmetrics.readers.truth.sides import Inputs
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import OPTION_NAMES

_PART_NAMES = "Send the parts truth and predictions, or the one part file."


@dataclass
class _Part:
    headers: list[tuple[bytearray, bytearray]] = field(default_factory=list)
    content: io.BytesIO = field(default_factory=io.BytesIO)

    def header(self, name: bytes) -> str:
        return next((value.decode("latin-1") for own, value in self.headers if own.lower() == name), "")

    def disposition(self, name: bytes) -> str:
        return parse_options_header(self.header(b"content-disposition"))[1].get(name, b"").decode(errors="replace")


def inputs_of(body: bytes, encoding: Encoding, limits: Limits) -> tuple[Inputs, Inputs | None]:
    """Any body's predictions, and its truth if that is a part of its own. Unpacked, parts share the body's limit."""
    if encoding.media_type != MULTIPART:
        return Inputs([""], partial(_tables, body, encoding)), None
    parts = _parts(unpacked(body, encoding, limits), encoding.boundary)
    names = [part.disposition(b"name") for part in parts]
    for name in OPTION_NAMES.intersection(names):
        raise invalid(f"The part {quote(name)} is an option. Options go in the query string.")
    if sorted(names) not in (["file"], ["predictions"], ["predictions", "truth"]):
        raise invalid(f"The upload holds {quote_some(names) or 'no part'}. {_PART_NAMES}")
    inputs, spent = {}, 0
    for name, part in zip(names, parts, strict=True):
        data, called = part.content.getvalue(), part.disposition(b"filename")[-100:] or name
        own = encoding_of(called, data[:FIRST_BYTES], content_type=part.header(b"content-type"))
        data = unpacked(data, own, limits, spent)
        inputs[name] = Inputs([called], partial(_tables, data, replace(own, compression=None)))
        spent += len(data)
    return inputs.get("file") or inputs["predictions"], inputs.get("truth")


def _tables(data: bytes, encoding: Encoding, layout: Layout, limits: Limits) -> Iterator[Table]:
    yield read_bytes(data, encoding, layout, limits)


def _parts(body: bytes, boundary: str | None) -> list[_Part]:
    if not boundary:
        raise unreadable("The Content-Type names no boundary. Leave it to your HTTP client to set that header.")
    parts: list[_Part] = []
    ends: list[bool] = []

    def begin_part() -> None:
        if len(parts) > 2:
            raise invalid(f"The upload has too many parts. {_PART_NAMES} Options go in the query string.")
        parts.append(_Part())

    def add_content(data: bytes, start: int, end: int) -> None:
        parts[-1].content.write(memoryview(data)[start:end])

    with suppress(FormParserError):
        MultipartParser(
            boundary.encode(errors="replace"),
            {
                "on_part_begin": begin_part,
                "on_header_begin": lambda: parts[-1].headers.append((bytearray(), bytearray())),
                "on_header_field": lambda data, start, end: parts[-1].headers[-1][0].extend(data[start:end]),
                "on_header_value": lambda data, start, end: parts[-1].headers[-1][1].extend(data[start:end]),
                "on_part_data": add_content,
                "on_end": lambda: ends.append(True),
            },
        ).write(body)
    if not ends:
        raise unreadable("The body is not whole multipart/form-data: it is cut off, or has another boundary.")
    return parts

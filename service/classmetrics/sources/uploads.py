"""A request's body: one table, or `multipart/form-data` with a part for each table."""

import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec import Struct
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from classmetrics.errors import invalid, quote, quote_some, unreadable
from classmetrics.formats.compression import compression_of
from classmetrics.formats.json.objects import JsonObject
from classmetrics.formats.kinds import FIRST_BYTES, JSON, MULTIPART, Encoding, encoding_of
from classmetrics.formats.opening import open_bytes, unpacked
from classmetrics.formats.raw import Reading
from classmetrics.schemas.limits import RUNS_OF_A_MODEL, Limits
from classmetrics.schemas.options import OPTION_NAMES
from classmetrics.sources.models import model_names
from classmetrics.sources.source import OpenFile, Rivals, Sides

_PART_NAMES = "Send the parts truth and predictions, and perhaps baseline, or the one part file."


class Upload(Struct, frozen=True):
    name: str
    data: bytes  # unpacked
    encoding: Encoding

    @property
    def names(self) -> list[str]:
        return [self.name]

    def as_object(self) -> JsonObject | None:
        """If it is a whole body that plainly is one."""
        is_json = self.encoding.media_type == JSON and not self.encoding.is_file
        return JsonObject(self.data) if is_json and self.data[:100].lstrip().startswith(b"{") else None

    def open(self, reading: Reading) -> Iterator[OpenFile]:
        yield OpenFile(self.name, open_bytes(self.data, self.encoding, reading))


@dataclass
class _Part:
    headers: list[tuple[bytearray, bytearray]] = field(default_factory=list)
    content: io.BytesIO = field(default_factory=io.BytesIO)

    def header(self, name: bytes) -> str:
        return next((value.decode("latin-1") for key, value in self.headers if key.lower() == name), "")

    def disposition(self, name: bytes) -> str:
        return parse_options_header(self.header(b"content-disposition"))[1].get(name, b"").decode(errors="replace")


def uploads_in(body: bytes, encoding: Encoding, limits: Limits) -> Sides:
    """Any body's predictions, and its truth and baseline if those are parts of their own."""
    parts = _named_parts(body, encoding, limits, len(Sides._fields), _PART_NAMES)
    names, uploads = [name for name, _ in parts], dict(parts)
    if names != ["file"] and not (len(uploads) == len(names) and {"predictions"} <= {*names} <= {*Sides._fields}):
        several = " To rank several models, post them to /v1/compare." * (names.count("predictions") > 1)
        raise invalid(f"The upload holds {quote_some(names) or 'no part'}. {_PART_NAMES}{several}")
    return Sides(uploads.get("file") or uploads["predictions"], uploads.get("truth"), uploads.get("baseline"))


def rivals_in(body: bytes, encoding: Encoding, limits: Limits) -> Rivals:
    most = RUNS_OF_A_MODEL * limits.max_models
    advice = f"Send a part predictions for each model, up to {most:,} with their runs, and perhaps one part truth."
    parts = _named_parts(body, encoding, limits, most + 1, advice)
    runs = [upload for name, upload in parts if name in ("predictions", "file")]
    truths = [upload for name, upload in parts if name == "truth"]
    if not runs or len(truths) > 1 or len(runs) + len(truths) < len(parts):
        raise invalid(f"The upload holds {quote_some([name for name, _ in parts]) or 'no part'}. {advice}")
    return Rivals(list(zip(model_names([run.name for run in runs]), runs, strict=True)), *truths)


def _named_parts(body: bytes, encoding: Encoding, limits: Limits, most: int, advice: str) -> list[tuple[str, Upload]]:
    """A body that has no parts is the one part `file`. Unpacked, parts share the body's limit."""
    body = unpacked(body, encoding.compression, limits)
    if encoding.media_type != MULTIPART:
        return [("file", Upload("", body, encoding))]
    uploads, spent = [], 0
    for part in _parts(body, encoding.boundary, most, advice):
        if (name := part.disposition(b"name")) in OPTION_NAMES:
            raise invalid(f"The part {quote(name)} is an option. Options go in the query string.")
        sent, called = part.content.getvalue(), part.disposition(b"filename")[-100:] or name
        data = unpacked(sent, compression_of(sent[:FIRST_BYTES]), limits, spent)
        kind = encoding_of(called, data[:FIRST_BYTES], content_type=part.header(b"content-type"))
        uploads.append((name, Upload(called, data, kind)))
        spent += len(data)
    return uploads


def _parts(body: bytes, boundary: str | None, most: int, advice: str) -> list[_Part]:
    if not boundary:
        raise unreadable("The Content-Type names no boundary. Leave it to your HTTP client to set that header.")
    parts: list[_Part] = []
    ends: list[bool] = []

    def begin_part() -> None:
        if len(parts) > most:
            raise invalid(f"The upload has too many parts. {advice} Options go in the query string.")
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

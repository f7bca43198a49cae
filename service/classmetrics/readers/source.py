"""Bytes, and what is known of them, become a table."""

import gzip
import io
import zlib
from dataclasses import dataclass, replace
from email.message import Message
from pathlib import PurePath
from typing import IO, Any, Literal

import pyarrow as pa

from classmetrics.errors import ClassmetricsError, invalid, quote, unreadable
from classmetrics.readers.csv.header import read_csv
from classmetrics.readers.json.decoding import decode, first_byte, reading
from classmetrics.readers.json.objects import read_json_object
from classmetrics.readers.json.records import read_json_array, read_json_lines
from classmetrics.readers.layout import Layout
from classmetrics.readers.parquet import read_parquet
from classmetrics.readers.table import Table
from classmetrics.schemas.limits import Limits

JSON, CSV, TSV = "application/json", "text/csv", "text/tab-separated-values"
JSON_LINES, PARQUET = "application/x-ndjson", "application/vnd.apache.parquet"
MEDIA_TYPES = (JSON, CSV, TSV, JSON_LINES, "application/jsonl", PARQUET)
MULTIPART = "multipart/form-data"
INPUT_FORMATS = {
    "csv": CSV,
    "tsv": TSV,
    "json": JSON,
    "jsonl": JSON_LINES,
    "ndjson": JSON_LINES,
    "parquet": PARQUET,
    "pq": PARQUET,
}
FIRST_BYTES = 16  # enough to tell a file's kind
TOO_LARGE = "Send a tally instead (y_true, y_pred and count), or score the file with the command line."


@dataclass(frozen=True)
class Encoding:
    """How to read a body."""

    media_type: str
    charset: str | None = None
    compression: Literal["gzip"] | None = None
    is_file: bool = False  # only its name says what it is, and names are loose
    boundary: str | None = None  # between the parts of an upload

    def __post_init__(self) -> None:
        if self.media_type not in (*MEDIA_TYPES, MULTIPART):
            raise ClassmetricsError(
                "unsupported_media_type",
                f"The Content-Type is {quote(self.media_type) if self.media_type else 'missing'}. "
                f"Set it to one of: {', '.join(MEDIA_TYPES)}, {MULTIPART}.",
            )


def encoding_of(name: str, start: bytes, input_format: str | None = None, content_type: str = "") -> Encoding:
    """How to read a file or an uploaded part, of which `start` holds the FIRST_BYTES.

    `input_format` decides, else a content type that is ours, else the name's extension, else the first bytes.
    """
    if start.startswith(b"PK\x03\x04"):
        raise unreadable(f"{name} is a workbook or a zip archive. Save or unpack it as CSV.")
    declared, parameters = parse_media_type(content_type)
    extension = PurePath(name.lower().removesuffix(".gz")).suffix[1:]
    if input_format or declared not in MEDIA_TYPES:
        declared = INPUT_FORMATS.get(input_format or extension, PARQUET if start.startswith(b"PAR1") else CSV)
    return Encoding(declared, parameters.get("charset"), "gzip" if start[:2] == b"\x1f\x8b" else None, is_file=True)


def parse_media_type(header: str) -> tuple[str, dict[str, str]]:
    message = Message()
    message["content-type"] = header[:200]
    (value, _), *parameters = message.get_params([("", "")])
    return value.lower(), {name: text for name, text in parameters if isinstance(text, str)}


def unpacked(data: bytes, encoding: Encoding, limits: Limits, spent: int = 0) -> bytes:
    """A body. It is inflated whole, up to the limit, so that one that is too large is refused before any work."""
    if encoding.compression:
        data = Inflater(io.BytesIO(data)).read(limits.max_body_bytes - spent + 1)
    limits.check("max_body_bytes", spent + len(data), "bytes after gunzip", TOO_LARGE)
    if data[:2] == b"\x1f\x8b":
        raise unreadable('The body is gzipped. Add the header "Content-Encoding: gzip", or unpack it.')
    return data


def read_bytes(data: bytes, encoding: Encoding, layout: Layout, limits: Limits) -> Table:
    data = unpacked(data, encoding, limits)
    stream = pa.BufferReader(data) if encoding.media_type == PARQUET else io.BytesIO(data)  # neither copies
    return read_stream(stream, replace(encoding, compression=None), layout, limits)


def read_stream(stream: IO[bytes], encoding: Encoding, layout: Layout, limits: Limits) -> Table:
    if encoding.compression:
        stream = io.BufferedReader(Inflater(stream))
    if encoding.media_type in (CSV, TSV):
        return read_csv(stream, layout.options.charset or encoding.charset or "utf-8", layout)
    if encoding.media_type == PARQUET:
        whole = stream if stream.seekable() and not encoding.compression else pa.BufferReader(stream.read())
        return read_parquet(whole, layout, limits)
    if encoding.media_type != JSON:
        return read_json_lines(stream, layout)
    data = stream.read().removeprefix(b"\xef\xbb\xbf")
    if first_byte(data) == ord("{"):
        return read_json_object(data, layout.options, limits)
    if first_byte(data) == ord("["):
        return read_json_array(data, layout)
    with reading("The body", "If it is a table, set its Content-Type, such as text/csv."):
        value = decode(data)
    raise invalid(f"The body is {quote(value)}. It should be an object of columns, or an array of objects.")


class Inflater(gzip.GzipFile):
    def __init__(self, stream: IO[bytes]) -> None:
        super().__init__(fileobj=stream, mode="rb")

    def read(self, size: int | None = -1) -> bytes:
        try:
            return super().read(size)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise unreadable("The data is said to be gzip, but is not, or is cut off or damaged.") from None

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

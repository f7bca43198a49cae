"""Opens bytes with the reader of their format."""

import io
from typing import IO

import pyarrow as pa

from classmetrics.errors import unreadable
from classmetrics.formats.compression import Compression, compression_of, unpack_within
from classmetrics.formats.conll import open_conll
from classmetrics.formats.csv.table import open_csv
from classmetrics.formats.foreign import refuse_foreign
from classmetrics.formats.ipc import open_ipc
from classmetrics.formats.json.files import open_json
from classmetrics.formats.json.objects import JsonObject
from classmetrics.formats.json.records import open_json_lines
from classmetrics.formats.kinds import (
    ARROW_FILE,
    ARROW_STREAM,
    BINARY,
    CONLL,
    CSV,
    FIRST_BYTES,
    JSON,
    NPY,
    NPZ,
    ODS,
    PARQUET,
    TOO_LARGE,
    TSV,
    XLS,
    XLSX,
    Encoding,
    binary_type,
)
from classmetrics.formats.raw import RawTable, Reading
from classmetrics.schemas.limits import Limits, exceeded

Opened = RawTable | JsonObject


def unpacked(data: bytes, compression: Compression | None, limits: Limits, spent: int = 0) -> bytes:
    """Whole, up to the limit, so that a body that is too large is refused before any work."""
    whole = unpack_within(data, compression, limits.max_body_bytes - spent) if compression else data
    if whole is None or spent + len(whole) > limits.max_body_bytes:
        raise exceeded("max_body_bytes", limits.max_body_bytes, "bytes once unpacked", TOO_LARGE)
    return whole


def open_bytes(data: bytes, encoding: Encoding, reading: Reading) -> Opened:
    """`data` has been unpacked."""
    start = data[:FIRST_BYTES]
    stream = pa.BufferReader(data) if _media_type(start, encoding) == PARQUET else io.BytesIO(data)  # neither copies
    return open_stream(stream, start, encoding, reading)


def open_stream(stream: IO[bytes], start: bytes, encoding: Encoding, reading: Reading) -> Opened:
    """`stream` is unpacked, and `start` is a copy of its first bytes."""
    media_type = _media_type(start, encoding)
    if media_type in (CSV, TSV, CONLL):
        is_conll = media_type == CONLL or (media_type == TSV and reading.has_spans and not reading.header)
        charset = reading.charset or encoding.charset or "utf-8"
        return (open_conll if is_conll else open_csv)(stream, start, charset, reading)
    if media_type == PARQUET:
        from classmetrics.formats.parquet import open_parquet  # slow to import, as are the readers below

        return open_parquet(stream if stream.seekable() else pa.BufferReader(stream.read()), reading)
    if media_type in (ARROW_FILE, ARROW_STREAM):
        return open_ipc(stream.read(), reading)
    if media_type in (XLSX, XLS, ODS):
        from classmetrics.formats.workbook.table import open_workbook

        return open_workbook(stream.read(), reading)
    if media_type in (NPY, NPZ):
        from classmetrics.formats.arrays import open_npy, open_npz

        return (open_npy if media_type == NPY else open_npz)(stream.read(), reading)
    return open_json(stream, encoding.is_file, reading) if media_type == JSON else open_json_lines(stream, reading)


def _media_type(start: bytes, encoding: Encoding) -> str:
    """A file is what its first bytes show. A body must be what it is said to be, since that chose where it is read."""
    refuse_foreign(start)
    if compression := compression_of(start):
        if encoding.is_file or encoding.compression:
            raise unreadable("The data is packed twice. Unpack it once.")
        raise unreadable(f'The body is packed. Add the header "Content-Encoding: {compression}", or unpack it.')
    shown = binary_type(start) or encoding.media_type
    if not encoding.is_file and shown in BINARY and encoding.media_type not in BINARY:
        raise unreadable(f"The body is {BINARY[shown][1]}, not {encoding.media_type}. Set its Content-Type to {shown}.")
    return shown

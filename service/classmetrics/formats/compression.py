"""Unpacks gzip and zstd as they are read."""

import gzip
import io
import zlib
from typing import IO, Any, Literal

import pyarrow as pa

from classmetrics.errors import unreadable

Compression = Literal["gzip", "zstd"]
_MAGIC_BYTES: dict[bytes, Compression] = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\x50\x2a\x4d\x18": "zstd"}


def compression_of(start: bytes) -> Compression | None:
    return next((name for magic, name in _MAGIC_BYTES.items() if start.startswith(magic)), None)


def unpacking(stream: IO[bytes], compression: Compression) -> IO[bytes]:
    return io.BufferedReader(_Unpacker(stream, compression))


class _Unpacker(io.RawIOBase):
    def __init__(self, stream: IO[bytes], compression: Compression) -> None:
        self._compression = compression
        self._unpacked = (
            gzip.GzipFile(fileobj=stream, mode="rb")
            if compression == "gzip"
            else pa.CompressedInputStream(pa.PythonFile(stream, mode="r"), compression)
        )

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return self._unpacked.readinto(memoryview(buffer)[: 1 << 20])  # capped, since gzip makes a copy
        except (OSError, EOFError, zlib.error):
            cause = f"The data is said to be {self._compression}, but is not, or is cut off or damaged."
            raise unreadable(cause) from None

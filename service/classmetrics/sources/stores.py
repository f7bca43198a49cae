"""Where files lie: on this machine, or in a bucket. Only the command line and Python come here."""

import glob
import io
import os
import re
import stat
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from classmetrics.errors import invalid, unreadable

if TYPE_CHECKING:
    from classmetrics.sources.buckets import Bucket

STDIN = "-"
_KEPT_BYTES = 10 << 20  # of a pipe: the two blocks that CSV reads before it gives a row
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9]{1,15})://")
_ADDRESS = re.compile(r"(?P<start>(?P<scheme>s3a?|gs)://(?P<anonymous>anonymous@)?)(?P<bucket>[\w.-]+)(/.*)?")
_QUERY = re.compile(r"\?[^/]*=")


class Disk:
    def matches(self, pattern: str) -> dict[str, bool]:
        """Each path that the pattern names, and whether it is a folder."""
        paths = [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern, recursive=True))
        return {path.replace(os.sep, "/"): os.path.isdir(path) for path in paths}

    def files_in(self, folder: str) -> Iterator[str]:
        """At any depth."""
        try:
            entries = list(os.scandir(folder))
            inner = {entry.name for entry in entries if entry.is_dir()}
        except OSError as error:
            raise unreadable(f"{folder} cannot be listed: {error.strerror}.") from None
        for name in (entry.name for entry in entries if not is_hidden(entry.name)):
            path = f"{folder.rstrip('/')}/{name}"
            yield from self.files_in(path) if name in inner else [path]

    def has_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def identity(self, path: str) -> str:
        return os.path.realpath(path)

    def open(self, path: str) -> io.BufferedReader:
        try:
            return open(path, "rb")
        except OSError as error:
            raise unreadable(f"{path} cannot be opened: {error.strerror}.") from None


class Pipe(Disk):
    """Standard input, or a shell's `<(...)`. Its start is kept, so that a fix can be tried on it."""

    def __init__(self) -> None:
        self._stream: io.BufferedIOBase | None = None
        self._start = b""
        self._is_past_start = False

    def open(self, path: str) -> io.BufferedReader:
        if self._stream is None:
            self._stream = cast(io.BufferedIOBase, sys.stdin.buffer) if path == STDIN else super().open(path)
            self._start = self._stream.read(_KEPT_BYTES)
        return io.BufferedReader(_Replay(self._start, self._rest(self._stream)), 1 << 16)

    def _rest(self, stream: io.BufferedIOBase) -> Iterator[bytes]:
        if self._is_past_start:
            raise unreadable("A pipe cannot be read twice. Save its content as a file.")
        while block := stream.read(1 << 20):
            self._is_past_start = True
            yield block


class _Replay(io.RawIOBase):
    def __init__(self, start: bytes, rest: Iterator[bytes]) -> None:
        self._block, self._rest = memoryview(start), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._block = self._block or memoryview(next(self._rest, b""))
        size = min(len(buffer), len(self._block))
        buffer[:size], self._block = self._block[:size], self._block[size:]
        return size


Store: TypeAlias = "Disk | Bucket"


def store_of(pattern: str) -> Store:
    """An address that is refused is not repeated: it may hold a password or a signature."""
    if not (scheme := _SCHEME.match(pattern)):
        is_pipe = pattern == STDIN or (os.path.exists(pattern) and stat.S_ISFIFO(os.stat(pattern).st_mode))
        return Pipe() if is_pipe else Disk()
    if scheme[1] not in ("s3", "s3a", "gs"):
        raise invalid(f"Addresses that start with {scheme[0]} are not read, only s3:// and gs://. Download the file.")
    if not (address := _ADDRESS.fullmatch(pattern)) or _QUERY.search(pattern):
        raise invalid(
            f"Write an address as {scheme[0]}bucket/path. Credentials and settings come from the environment."
        )
    from classmetrics.sources.buckets import Bucket  # Arrow's file systems are slow to import

    return Bucket(address["start"], address["bucket"], scheme[1][:2], bool(address["anonymous"]))


def is_hidden(name: str) -> bool:
    """As Spark and Hive have it: `_SUCCESS`, `_temporary`, `.part-0.crc`, and Hadoop's stand-ins for folders."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name) or name.endswith("_$folder$")

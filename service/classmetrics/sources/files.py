"""Files, folders, addresses and standard input, streamed."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import cast

from classmetrics.errors import invalid, naming
from classmetrics.formats.compression import compression_of, unpacking
from classmetrics.formats.kinds import FIRST_BYTES, encoding_of
from classmetrics.formats.opening import Opened, open_stream
from classmetrics.formats.raw import RawTable, Reading
from classmetrics.sources.folders import Stored, current_files, find_files, is_marker, oldest_first
from classmetrics.sources.partitions import partition_of, varying_partitions, with_partition
from classmetrics.sources.source import OpenFile
from classmetrics.sources.stores import STDIN, store_of

Paths = str | PathLike[str] | Sequence[str | PathLike[str]]


@dataclass(frozen=True)
class Files:
    """Files that are scored as one table."""

    found: list[Stored]
    input_format: str | None = None  # by default each file's extension says, else CSV

    @property
    def names(self) -> list[str]:
        return [file.path for file in self.found]

    def includes(self, file: Path) -> bool:
        return file.exists() and any(Path(path).exists() and file.samefile(path) for path in self.names)

    def open(self, reading: Reading) -> Iterator[OpenFile]:
        partitions, varying = map(partition_of, self.names), varying_partitions(self.names)
        for file, partition in zip(self.found, partitions, strict=True):
            with file.store.open(file.path) as packed:
                with naming(file.path if len(self.found) > 1 else ""):
                    content = self._open(packed, file, reading)
                if isinstance(content, RawTable) and partition and content.sample.names:
                    content = with_partition(content, partition, varying, reading)
                if content:
                    yield OpenFile(file.path, content, file.is_part)

    def _open(self, stream: io.BufferedReader, file: Stored, reading: Reading) -> Opened | None:
        if compression := compression_of(stream.peek(FIRST_BYTES)):
            stream = cast(io.BufferedReader, unpacking(stream, compression))
        start = stream.peek(FIRST_BYTES)[:FIRST_BYTES]
        encoding = encoding_of(file.path, start, self.input_format)
        return open_stream(stream, start, encoding, reading) if start or not file.is_part else None


def as_texts(patterns: Paths) -> list[str]:
    given = [patterns] if isinstance(patterns, str | PathLike) or hasattr(patterns, "columns") else list(patterns)
    if not all(isinstance(pattern, str | PathLike) for pattern in given):
        raise invalid("Files are named by their paths. To score columns that you hold, call evaluate.")
    texts = [fspath(cast(str, pattern)) for pattern in given]
    if not texts:
        raise invalid("Name at least one file.")
    return texts


def files_at(patterns: Paths) -> list[Stored]:
    texts = as_texts(patterns)
    distinct: dict[str, Stored] = {}
    for text in texts:
        files = [Stored(STDIN, store_of(text))] if text == STDIN else find_files(text, store_of(text))
        distinct |= {file.store.identity(file.path): file for file in files}  # two patterns may match one file
    found = list(distinct.values())
    if [file.path for file in found] != texts[:1]:  # a single file named outright is never filtered out
        found = oldest_first(current_files(file for file in found if not is_marker(file.path)))
    if not found:
        raise invalid(
            f"No file matches {texts[0]}, apart from any whose names start with . or _, or that a job's log leaves out."
        )
    return found

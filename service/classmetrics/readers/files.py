"""Files, folders, addresses and standard input, streamed."""

import io
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import cast

from classmetrics.errors import ClassmetricsError, invalid
from classmetrics.readers.compression import unpacking
from classmetrics.readers.folders import Stored, find_files, is_marker, refuse_stale
from classmetrics.readers.layout import Layout
from classmetrics.readers.partitions import partition_of, read_partition
from classmetrics.readers.saved_reports import Reports, may_be_report
from classmetrics.readers.source import FIRST_BYTES, INPUT_FORMATS, JSON_LINES, Encoding, encoding_of, read_stream
from classmetrics.readers.stores import Disk, store_of
from classmetrics.readers.table import Batch, Table
from classmetrics.schemas.limits import Limits

STDIN = "-"
Paths = str | PathLike[str] | Sequence[str | PathLike[str]]


@dataclass(frozen=True)
class Files:
    """Files that are scored as one table."""

    found: list[Stored]
    input_format: str | None = None  # by default each file's extension says, else CSV

    @classmethod
    def find(cls, patterns: Paths, input_format: str | None = None) -> "Files":
        if input_format not in (None, *INPUT_FORMATS):
            raise invalid(f"input_format should be one of: {', '.join(INPUT_FORMATS)}.")
        given = [patterns] if isinstance(patterns, str | PathLike) or hasattr(patterns, "columns") else list(patterns)
        if not all(isinstance(own, str | PathLike) for own in given):
            raise invalid("Files are named by their paths. To score columns that you hold, call evaluate.")
        texts = [fspath(cast(str, own)) for own in given]
        if not texts:
            raise invalid("Name at least one file.")
        distinct: dict[str, Stored] = {}
        for text in texts:
            files = [Stored(STDIN, Disk())] if text == STDIN else find_files(text, store_of(text))
            # A file that two patterns match is still counted once.
            distinct |= {file.store.identity(file.path): file for file in files}
        found = list(distinct.values())
        if [file.path for file in found] != texts[:1]:  # one file that is named is read, whatever it is
            found = [file for file in found if not is_marker(file.path)]
            refuse_stale(found)
        if not found:
            raise invalid(f"No file matches {texts[0]}, apart from any whose names start with . or _.")
        return cls(found, input_format)

    @property
    def paths(self) -> list[str]:
        return [file.path for file in self.found]

    def includes(self, file: Path) -> bool:
        return file.exists() and any(Path(path).exists() and file.samefile(path) for path in self.paths)

    def tables(self, layout: Layout, limits: Limits) -> Iterator[Table]:
        partitions = list(map(partition_of, self.paths))
        varying = {name for own in partitions for name in own if own[name] != partitions[0].get(name)}
        reports = Reports(layout, limits)
        examples: dict[bool, str] = {}  # of a report, and of a table
        for file in self.found:
            source = file.path if len(self.found) > 1 else ""
            with _opened(file) as packed, naming(source):
                stream, encoding = _unpacked(packed, file.path, self.input_format)
                table, stream = _as_report(stream, reports) if encoding.media_type != JSON_LINES else (None, stream)
                is_report = table is not None
                read = partial(read_stream, stream, encoding, limits=limits)
                try:
                    if file.is_part and not (table or stream.peek(1)):
                        continue
                    table = table or read_partition(read, layout, file.path, varying, partial(_last_blanks, file))
                except ClassmetricsError as error:
                    if file.is_part and error.code == "no_rows":
                        continue
                    raise
                examples.setdefault(is_report, file.path)
                if len(examples) > 1:
                    raise invalid(
                        f"{examples[True]} is a saved report, but {examples[False]} holds rows. Name only one kind. "
                        "To merge them, first save the rows as a report with counts."
                    )
                yield replace(table, source=source, batches=_named(table.batches, source))
        if not examples:
            raise ClassmetricsError("no_rows", "Every file is empty.")


@contextmanager
def _opened(file: Stored) -> Iterator[io.BufferedReader]:
    with ExitStack() as stack:
        stream = sys.stdin.buffer if file.path == STDIN else stack.enter_context(file.store.open(file.path))
        yield stream if isinstance(stream, io.BufferedReader) else io.BufferedReader(cast(io.RawIOBase, stream))


def _unpacked(stream: io.BufferedReader, path: str, input_format: str | None) -> tuple[io.BufferedReader, Encoding]:
    encoding = encoding_of(path, stream.peek(FIRST_BYTES), input_format)
    inner = cast(io.BufferedReader, unpacking(stream, encoding.compression)) if encoding.compression else stream
    return inner, replace(encoding, compression=None)


def _last_blanks(file: Stored) -> int:
    end = b""
    with _opened(file) as packed:
        stream, _ = _unpacked(packed, file.path, None)
        while block := stream.read(1 << 20):
            end = (end + block)[len((end + block).rstrip()) :]
    return max(end.count(b"\n") - 1, 0)


def _as_report(stream: io.BufferedReader, reports: Reports) -> tuple[Table | None, io.BufferedReader]:
    """The report's table; or None, and the same bytes to read again."""
    if not may_be_report(stream.peek(FIRST_BYTES)):
        return None, stream
    data = stream.read()
    return reports.read(data), io.BufferedReader(io.BytesIO(data))


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Among several files, an error says which one."""
    try:
        yield
    except ClassmetricsError as error:
        if not source or error.cause.startswith(f"{source} "):
            raise
        raise error.within(source) from None


def _named(batches: Iterator[Batch], source: str) -> Iterator[Batch]:
    with naming(source):
        yield from batches

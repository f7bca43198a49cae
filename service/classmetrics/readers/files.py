"""Local files and standard input, streamed."""

import glob
import io
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from os import PathLike, fspath
from pathlib import Path
from typing import IO

from classmetrics.errors import ClassmetricsError, invalid, unreadable
from classmetrics.readers.layout import Layout
from classmetrics.readers.source import FIRST_BYTES, INPUT_FORMATS, Encoding, encoding_of, read_stream
from classmetrics.readers.table import Batch, Table
from classmetrics.schemas.limits import Limits

STDIN = "-"
Paths = str | PathLike[str] | Sequence[str | PathLike[str]]


@dataclass(frozen=True)
class Files:
    """Files that are scored as one table."""

    paths: list[str]
    input_format: str | None = None  # by default each file's extension says, else CSV

    @classmethod
    def find(cls, patterns: Paths, input_format: str | None = None) -> "Files":
        paths: dict[str, str] = {}
        for pattern in [fspath(patterns)] if isinstance(patterns, str | PathLike) else [fspath(p) for p in patterns]:
            found = (
                [pattern] if pattern == STDIN or Path(pattern).exists() else sorted(glob.glob(pattern, recursive=True))
            )
            if not found:
                raise invalid(f"No file matches {pattern}.")
            # A file that two patterns match is still counted once.
            paths |= {str(Path(path).resolve()): path for path in found}
        if not paths:
            raise invalid("Name at least one file.")
        if input_format not in (None, *INPUT_FORMATS):
            raise invalid(f"input_format should be one of: {', '.join(INPUT_FORMATS)}.")
        return cls(list(paths.values()), input_format)

    def includes(self, file: Path) -> bool:
        return file.exists() and any(Path(path).exists() and file.samefile(path) for path in self.paths)

    @contextmanager
    def open(self, path: str) -> Iterator[tuple[IO[bytes], Encoding]]:
        with ExitStack() as stack:
            try:
                stream = sys.stdin.buffer if path == STDIN else stack.enter_context(open(path, "rb"))
            except IsADirectoryError:
                raise invalid(f"{path} is a folder. Name its files, such as '{Path(path, '*.parquet')}'.") from None
            except OSError as error:
                raise unreadable(f"{path} cannot be opened: {error.strerror}.") from None
            if not isinstance(stream, io.BufferedReader):
                stream = io.BufferedReader(stream)
            yield stream, encoding_of(path, stream.peek(FIRST_BYTES), self.input_format)

    def tables(self, layout: Layout, limits: Limits) -> Iterator[Table]:
        for path in self.paths:
            with self.open(path) as (stream, encoding):
                source = path if len(self.paths) > 1 else ""
                with naming(source):
                    table = read_stream(stream, encoding, layout, limits)
                yield replace(table, source=source, batches=_named(table.batches, source))


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Among several files, an error says which one."""
    try:
        yield
    except ClassmetricsError as error:
        if not source:
            raise
        raise error.within(source) from None


def _named(batches: Iterator[Batch], source: str) -> Iterator[Batch]:
    with naming(source):
        yield from batches

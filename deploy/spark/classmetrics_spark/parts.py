"""What one task reads, in the terms of the package."""

import io
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import IO, Any, NamedTuple

import pyarrow as pa

from classmetrics.errors import invalid, naming
from classmetrics.formats.ipc import open_ipc
from classmetrics.formats.opening import Opened
from classmetrics.formats.raw import Batch, RawTable, Reading, Selection
from classmetrics.sources.files import Files
from classmetrics.sources.folders import Stored
from classmetrics.sources.partitions import partition_of, with_partition
from classmetrics.sources.source import OpenFile

_BATCHES_AT_ONCE = 25  # Spark's have 10,000 rows, too few to count quickly
Open = Callable[[Reading], Iterator[OpenFile]]


class Part(NamedTuple):
    """A `Source` of some of a table's rows."""

    names: Sequence[str]  # of the table's first files. If there are several, refusals name theirs
    open: Open
    place: Any = 0  # parts sort by it

    def after(self, first: RawTable) -> "Part":
        """Behind the table's first file, without its rows. The package then holds every file to that one's columns."""
        stand_in = OpenFile(self.names[0], first, is_stand_in=True)
        return self._replace(open=lambda reading: chain([stand_in], self.open(reading)))


def stored(file: Stored, kind: str | None, varying: Collection[str], is_alone: bool) -> Open:
    """`varying` are the partitions that differ among the table's files. One file alone would take them for spare."""

    def open(reading: Reading) -> Iterator[OpenFile]:
        with naming("" if is_alone else file.path):
            for opened in Files([file], kind).open(reading):
                if isinstance(table := opened.content, RawTable):
                    spare = table.sample.spare_names
                    names = [*table.sample.names, *(name for name in spare if name in varying)]
                    sample = replace(table.sample, names=names, spare_names=[n for n in spare if n not in varying])
                    opened = opened._replace(content=replace(table, sample=sample))
                yield opened

    return open


class Lines(NamedTuple):
    """A store of one file, which Spark has read line by line."""

    batches: Iterable[pa.RecordBatch]

    def open(self, path: str) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
        file.writelines(b"\n".join([*batch[0].to_pylist(), b""]) for batch in self.batches)
        file.seek(0)
        return file


def from_spark(name: str, head: pa.RecordBatch, batches: Iterable[pa.RecordBatch], varying: Collection[str]) -> Open:
    """Every part has the table's first rows for its sample, so `batches` need only the columns that are used."""

    def open(reading: Reading) -> Iterator[OpenFile]:
        def read(selection: Selection) -> Iterator[Batch[str]]:
            rest = iter(batches)
            while some := list(islice(rest, _BATCHES_AT_ONCE)):
                yield from open_ipc(_as_stream(some), reading).read(selection)

        table = replace(open_ipc(_as_stream([head]), reading), read=read)
        yield OpenFile(name, with_partition(table, partition_of(name), varying, reading), True)

    return open


def _as_stream(batches: list[pa.RecordBatch]) -> bytes:
    with pa.ipc.new_stream(sink := io.BytesIO(), batches[0].schema) as writer:
        writer.write_table(pa.Table.from_batches(batches).combine_chunks())
    return sink.getvalue()


def without_rows(table: Opened, used: Iterable[str]) -> RawTable:
    """An open table's sample, fit to travel. Of JSON, the first records may lack a column that is `used`."""
    if not isinstance(table, RawTable) or table.arrays:
        raise invalid("The job reads tables of rows, and this file is none. Score it with the command line.")
    sample = table.sample
    late = [name for name in used if sample.may_grow and name not in map(str.strip, sample.names)]
    rows = sample.first_rows
    sample = replace(sample, names=[*sample.names, *late], read_first_rows=lambda: rows)
    return replace(table, sample=sample, read=lambda _: iter(()))

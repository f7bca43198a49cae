"""Parquet. The footer says how much the file holds, so a small file of very many values is refused unread."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from classmetrics.errors import invalid, quote, unreadable
from classmetrics.readers.layout import Layout
from classmetrics.readers.table import Batch, Table
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.roles import TIMESTAMP, Key, score_keys

_MOST_INFLATION = 16  # unpacked bytes in the used columns, in bodies of the largest size
_BATCH_ROWS = 1 << 18
_BATCH_VALUES = 1 << 21
_DELTA_BATCH_VALUES = 1 << 11  # each may unpack to a copy of one long text
_DELTA_TEXT = {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}
_WIDEST_FIXED = 32  # bytes in the widest decimal


def read_parquet(source: Any, layout: Layout, limits: Limits) -> Table:
    with _reading():
        file = pq.ParquetFile(source)
        header, footer = file.schema_arrow.names, file.metadata
        names = {key: header[position] for key, position in layout.find(header).items()}
        used = list(dict.fromkeys(names.values()))
        leaves = {leaf: path[0] for leaf, path in enumerate(file.reader.column_paths) if path[0] in used}
        _check_types(file, names, leaves)
        is_rich = layout.multilabel or bool(score_keys(names))
        values = footer.num_rows * len(used)
        limits.check_values(values, is_rich)
        groups = [footer.row_group(group) for group in range(footer.num_row_groups)]
        has_lists = any(footer.schema.column(leaf).max_repetition_level for leaf in leaves)
        is_large = sum(group.total_byte_size for group in groups) > _MOST_INFLATION * limits.max_body_bytes
        # Arrow aborts the process on some damaged column entries, so they are read only when a limit needs them.
        if is_large or (has_lists and limits.max_rich_values < sys.maxsize):
            chunks = [group.column(leaf) for group in groups for leaf in leaves]
            values = max(values, sum(chunk.num_values for chunk in chunks))
            limits.check_values(values, is_rich)
            _check_unpacked(sum(chunk.total_uncompressed_size for chunk in chunks), limits)
        # Spark writes INT96 times in UTC, and Arrow gives them no zone.
        int96 = {name for leaf, name in leaves.items() if footer.schema.column(leaf).physical_type == "INT96"}
        instants = {key for key, name in names.items() if name in int96}
        if TIMESTAMP in names and getattr(file.schema_arrow.field(names[TIMESTAMP]).type, "tz", None):
            instants.add(TIMESTAMP)  # its zone is not needed, so it need not be known

    def read(dictionaries: Iterable[int], batch_values: int) -> Iterator[pa.RecordBatch]:
        file = pq.ParquetFile(
            source,
            metadata=footer,
            read_dictionary=[footer.schema.column(leaf).path for leaf in dictionaries],
            coerce_int96_timestamp_unit="us",  # in nanoseconds, years past 2262 would wrap around
            buffer_size=1 << 20,
            pre_buffer=False,
        )
        rows = min(_BATCH_ROWS, max(batch_values * footer.num_rows // max(values, 1), 1))
        yield from file.iter_batches(rows, columns=used)

    def record_batches() -> Iterator[pa.RecordBatch]:
        rows_given = 0
        try:
            for batch in read(leaves, _BATCH_VALUES):  # as dictionaries, a long text that repeats is held once
                rows_given += len(batch)
                yield batch
        except OSError as error:
            # Arrow makes no dictionary of delta-encoded text, which may start in any page.
            if "DictAccumulator" not in str(error):
                raise
            delta = [leaf for leaf in leaves if any(_DELTA_TEXT & set(g.column(leaf).encodings) for g in groups)]
            unpacked = 0
            for batch in read(leaves.keys() - delta, _DELTA_BATCH_VALUES):
                unpacked += sum(batch[leaves[leaf]].nbytes for leaf in delta)
                _check_unpacked(unpacked, limits)
                yield batch.slice(min(rows_given, len(batch)))
                rows_given = max(rows_given - len(batch), 0)

    def batches() -> Iterator[Batch]:
        with _reading():
            for batch in record_batches():
                batch.validate(full=True)
                yield {key: _in_utc(batch[name]) if key in instants else batch[name] for key, name in names.items()}

    return Table(layout.options, names, batches())


def _check_unpacked(size: int, limits: Limits) -> None:
    limits.check("max_body_bytes", size / _MOST_INFLATION, f"x {_MOST_INFLATION} bytes in its columns once unpacked")


def _check_types(file: pq.ParquetFile, names: dict[Key, str], leaves: dict[int, str]) -> None:
    for leaf, name in leaves.items():
        column = file.schema.column(leaf)
        # The file may hold one such value for all rows, but Arrow would copy it for each.
        if column.physical_type == "FIXED_LEN_BYTE_ARRAY" and column.length > _WIDEST_FIXED:
            raise invalid(f"The column {quote(name)} holds binary values of {column.length:,} bytes. Store it as text.")
    schema = file.schema_arrow
    for key, name in names.items():
        if key != TIMESTAMP:
            _check_zones(schema.field(name).type, name)


def _check_zones(kind: pa.DataType, name: str) -> None:
    if pa.types.is_timestamp(kind):
        try:
            pa.scalar(0, kind).as_py()
        except (KeyError, OSError, ValueError):  # which one depends on Arrow's version
            raise invalid(f"The column {quote(name)} has the time zone {quote(kind.tz)}, which is not known.") from None
    for position in range(kind.num_fields):
        _check_zones(kind.field(position).type, name)


def _in_utc(column: pa.Array) -> pa.Array:
    return column.cast(pa.timestamp(column.type.unit, "UTC")) if pa.types.is_timestamp(column.type) else column


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        if isinstance(error, MemoryError):
            raise
        raise unreadable(f"This is not a whole Parquet file: {(str(error) + ' ').splitlines()[0][:200]}") from None

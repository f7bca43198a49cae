"""Parquet. The footer says how much the file holds, so a small file of very many values is refused unread."""

import sys
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from classmetrics.errors import invalid, quote
from classmetrics.formats.arrow_types import in_utc, refusing_damage, zoned_instants
from classmetrics.formats.nested import Steps, column_at, columns_of
from classmetrics.formats.raw import Batch, RawTable, Reading, Selection, TableSample
from classmetrics.formats.samples import MOST_BYTES, MOST_COLUMNS, first_rows_of_batches
from classmetrics.schemas.limits import Limits

_MOST_INFLATION = 16  # the used columns may unpack to this many times max_body_bytes
_BATCH_ROWS = 1 << 18
_BATCH_VALUES = 1 << 21
_DELTA_BATCH_VALUES = 1 << 11  # small, because each value may unpack to a copy of one long text
_DELTA_TEXT = {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}
_SAMPLE_BATCH_ROWS = 10
_SAMPLE_ITEMS = 1000  # a list column that averages more items a row is left out of the sample
_WIDEST_FIXED = 32  # bytes in the widest decimal


def open_parquet(source: Any, reading: Reading) -> RawTable:
    with refusing_damage("Parquet"):
        file = pq.ParquetFile(source, buffer_size=1 << 16, pre_buffer=False, page_checksum_verification=True)
        names, steps_of = columns_of(file.schema_arrow, reading)

    def read(selection: Selection) -> Iterator[Batch[str]]:
        used = {name: steps_of[name] for name in selection.names}
        with refusing_damage("Parquet"):
            leaves = _leaves(file, used)
            instants = zoned_instants(file.schema_arrow, used, selection.instants)
            # Spark writes INT96 times in UTC, and Arrow gives them no zone.
            instants |= {name for leaf, name in leaves.items() if file.schema.column(leaf).physical_type == "INT96"}
            for batch in _record_batches(source, file, leaves, selection, reading.limits):
                batch.validate(full=True)
                columns = {name: column_at(batch, steps) for name, steps in used.items()}
                yield Batch(columns | {name: in_utc(columns[name]) for name in instants})

    return RawTable(TableSample(names, lambda: first_rows_of_batches(_first_batches(file, reading.limits))), read)


def _leaves(file: pq.ParquetFile, used: dict[str, Steps]) -> dict[int, str]:
    """The leaf columns that store the used columns: each leaf's index, and the name of the column that it serves."""
    schema = file.schema_arrow
    name_at = {_stored_path(schema, steps): name for name, steps in used.items()}
    leaves = {
        leaf: name_at[start]
        for leaf, path in enumerate(file.reader.column_paths)
        for start in accumulate((step,) for step in path)
        if start in name_at
    }
    _check_widths(file, leaves)
    return leaves


def _checked_values(file: pq.ParquetFile, leaves: dict[int, str], is_held: bool, limits: Limits) -> int:
    """How many values the footer says that the leaves hold. Refuses the file if it is over the limits."""
    footer = file.metadata
    values: int = footer.num_rows * len(set(leaves.values()))
    limits.check_values(values, is_held)
    groups = _row_groups(file)
    has_lists = any(footer.schema.column(leaf).max_repetition_level for leaf in leaves)
    is_large = sum(group.total_byte_size for group in groups) > _MOST_INFLATION * limits.max_body_bytes
    # Arrow aborts the process on some damaged column entries, so they are read only when a limit needs them.
    if is_large or (has_lists and limits.max_rich_values < sys.maxsize):
        chunks = [group.column(leaf) for group in groups for leaf in leaves]
        values = max(values, sum(chunk.num_values for chunk in chunks))
        limits.check_values(values, is_held)
        _check_unpacked(sum(chunk.total_uncompressed_size for chunk in chunks), limits)
    return values


def _row_groups(file: pq.ParquetFile) -> list[Any]:
    return [file.metadata.row_group(number) for number in range(file.num_row_groups)]


def _record_batches(
    source: Any, file: pq.ParquetFile, leaves: dict[int, str], selection: Selection, limits: Limits
) -> Iterator[pa.RecordBatch]:
    footer, groups = file.metadata, _row_groups(file)
    values = _checked_values(file, leaves, selection.is_held, limits)
    # Ids that seldom repeat are read as plain values, because their dictionary would keep growing and each batch gets
    # a copy. Dictionary codes take under 5 bytes a row, so a larger column holds such ids. The footer's sizes are
    # trusted for this only when no limit has to be enforced.
    distinct = {
        leaf
        for leaf, name in leaves.items()
        if name in selection.distinct
        and limits.max_rich_values == sys.maxsize
        and sum(group.column(leaf).total_uncompressed_size for group in groups) >= 5 * footer.num_rows
    }

    def read(dictionaries: Iterable[int], batch_values: int) -> Iterator[pa.RecordBatch]:
        reader = pq.ParquetFile(
            source,
            metadata=footer,
            read_dictionary=[footer.schema.column(leaf).path for leaf in dictionaries],
            coerce_int96_timestamp_unit="us",  # in nanoseconds, years past 2262 would wrap around
            buffer_size=1 << 20,
            pre_buffer=False,
            page_checksum_verification=True,
        ).reader
        rows = min(_BATCH_ROWS, max(batch_values * footer.num_rows // max(values, 1), 1))
        numbers = range(footer.num_row_groups)
        # Older Arrow cannot join the dictionaries of two row groups inside a nested column.
        is_nested = any(len(reader.column_paths[leaf]) > 1 for leaf in leaves)
        for row_groups in ([number] for number in numbers) if is_nested else [numbers]:
            yield from reader.iter_batches(rows, row_groups, list(leaves))

    rows_yielded = 0
    try:
        # As dictionaries, a long text that repeats is held once.
        for batch in read(leaves.keys() - distinct, _BATCH_VALUES):
            rows_yielded += len(batch)
            yield batch
    except OSError as error:
        # Arrow cannot read delta-encoded text as a dictionary, and that encoding may start in any page. So the file is
        # read again with those columns plain, skipping the rows that were already yielded.
        if "DictAccumulator" not in str(error):
            raise
        delta = [leaf for leaf in leaves if any(_DELTA_TEXT & set(group.column(leaf).encodings) for group in groups)]
        roots, unpacked = {file.reader.column_paths[leaf][0] for leaf in delta}, 0
        for batch in read(leaves.keys() - delta, _DELTA_BATCH_VALUES):
            unpacked += sum(batch[root].nbytes for root in roots)
            _check_unpacked(unpacked, limits)
            yield batch.slice(min(rows_yielded, len(batch)))
            rows_yielded = max(rows_yielded - len(batch), 0)


def _stored_path(schema: pa.Schema, steps: Steps) -> Steps:
    """The steps down to the first list or map, below which writers name the levels as they like."""
    kind = schema.field(steps[0]).type
    for depth, step in enumerate(steps[1:], 1):
        if not pa.types.is_struct(kind):
            return steps[:depth]
        kind = kind.field(step).type
    return steps


def _first_batches(file: pq.ParquetFile, limits: Limits) -> Iterator[pa.RecordBatch]:
    """A few rows at a time, of the columns that are cheap to read."""
    footer = file.metadata
    for number in range(footer.num_row_groups):
        group = footer.row_group(number)
        if group.total_byte_size > _MOST_INFLATION * limits.max_body_bytes:
            return
        if not number:
            leaves = [
                leaf
                for leaf in range(min(footer.num_columns, MOST_COLUMNS))
                if not footer.schema.column(leaf).max_repetition_level
                or group.column(leaf).num_values <= min(_SAMPLE_ITEMS * group.num_rows, limits.max_rich_values)
            ]
        # Each row may unpack to a copy of one long text, which only the group's size bounds.
        rows = _SAMPLE_BATCH_ROWS if group.total_byte_size < 2 * MOST_BYTES else 1
        yield from file.reader.iter_batches(rows, [number], leaves)


def _check_unpacked(size: int, limits: Limits) -> None:
    limits.check("max_body_bytes", size / _MOST_INFLATION, f"x {_MOST_INFLATION} bytes in its columns once unpacked")


def _check_widths(file: pq.ParquetFile, leaves: dict[int, str]) -> None:
    for leaf, name in leaves.items():
        column = file.schema.column(leaf)
        # The file may hold one such value for all rows, but Arrow would copy it for each.
        if column.physical_type == "FIXED_LEN_BYTE_ARRAY" and column.length > _WIDEST_FIXED:
            raise invalid(f"The column {quote(name)} holds binary values of {column.length:,} bytes. Store it as text.")

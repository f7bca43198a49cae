"""Parquet. The footer says how much the file holds, so a small file of very many values is refused unread."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from classmetrics.errors import ClassmetricsError, invalid, quote, unreadable
from classmetrics.readers.arrow_types import in_utc, types_at
from classmetrics.readers.layout import Layout
from classmetrics.readers.nested import Steps, column_at, columns_of
from classmetrics.readers.preview import MOST_BYTES, MOST_COLUMNS, preview_of_batches
from classmetrics.readers.table import Batch, Table
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.roles import TIMESTAMP, score_keys

_MOST_INFLATION = 16  # unpacked bytes in the used columns, in bodies of the largest size
_BATCH_ROWS = 1 << 18
_BATCH_VALUES = 1 << 21
_DELTA_BATCH_VALUES = 1 << 11  # each may unpack to a copy of one long text
_DELTA_TEXT = {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}
_PREVIEW_BATCH_ROWS = 10
_PREVIEW_ITEMS = 1000  # in a row's lists, on average
_WIDEST_FIXED = 32  # bytes in the widest decimal


def read_parquet(source: Any, layout: Layout, limits: Limits) -> Table:
    with _reading():
        file = pq.ParquetFile(source, buffer_size=1 << 16, pre_buffer=False, page_checksum_verification=True)
        schema, footer = file.schema_arrow, file.metadata
        header, ways = columns_of(schema, layout)
        positions = layout.find(header, lambda: preview_of_batches(_first_batches(file, limits)))
        names = {key: header[position] for key, position in positions.items()}
        steps = {key: ways[position] for key, position in positions.items()}
        used = {_stored_path(schema, own): names[key] for key, own in steps.items()}
        leaves = {
            leaf: used[start]
            for leaf, path in enumerate(file.reader.column_paths)
            for start in accumulate((step,) for step in path)
            if start in used
        }
        _check_widths(file, leaves)
        types = types_at(schema, steps, names)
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
        # A dictionary of ids that seldom repeat only grows, and each batch gets a copy. With no limit to hold the
        # file to, its sizes may tell: codes for a dictionary take under 5 bytes a row.
        ids = {name for key, name in names.items() if key.role.holds == "ids" and limits.max_rich_values == sys.maxsize}
        distinct = {
            leaf
            for leaf, name in leaves.items()
            if name in ids and sum(g.column(leaf).total_uncompressed_size for g in groups) >= 5 * footer.num_rows
        }
        # Spark writes INT96 times in UTC, and Arrow gives them no zone.
        int96 = {name for leaf, name in leaves.items() if footer.schema.column(leaf).physical_type == "INT96"}
        instants = {key for key, name in names.items() if name in int96}
        if TIMESTAMP in names and getattr(types[TIMESTAMP], "tz", None):
            instants.add(TIMESTAMP)  # its zone is not needed, so it need not be known

    def read(dictionaries: Iterable[int], batch_values: int) -> Iterator[pa.RecordBatch]:
        file = pq.ParquetFile(
            source,
            metadata=footer,
            read_dictionary=[footer.schema.column(leaf).path for leaf in dictionaries],
            coerce_int96_timestamp_unit="us",  # in nanoseconds, years past 2262 would wrap around
            buffer_size=1 << 20,
            pre_buffer=False,
            page_checksum_verification=True,
        )
        rows = min(_BATCH_ROWS, max(batch_values * footer.num_rows // max(values, 1), 1))
        numbers = range(footer.num_row_groups)
        # Older Arrow cannot join the dictionaries of two row groups inside a nested column.
        is_nested = any(schema.field(own[0]).type.num_fields for own in steps.values())
        for some in ([number] for number in numbers) if is_nested else [numbers]:
            yield from file.reader.iter_batches(rows, some, list(leaves))

    def record_batches() -> Iterator[pa.RecordBatch]:
        rows_given = 0
        try:
            # As dictionaries, a long text that repeats is held once.
            for batch in read(leaves.keys() - distinct, _BATCH_VALUES):
                rows_given += len(batch)
                yield batch
        except OSError as error:
            # Arrow makes no dictionary of delta-encoded text, which may start in any page.
            if "DictAccumulator" not in str(error):
                raise
            delta = [leaf for leaf in leaves if any(_DELTA_TEXT & set(g.column(leaf).encodings) for g in groups)]
            roots, unpacked = {file.reader.column_paths[leaf][0] for leaf in delta}, 0
            for batch in read(leaves.keys() - delta, _DELTA_BATCH_VALUES):
                unpacked += sum(batch[root].nbytes for root in roots)
                _check_unpacked(unpacked, limits)
                yield batch.slice(min(rows_given, len(batch)))
                rows_given = max(rows_given - len(batch), 0)

    def batches() -> Iterator[Batch]:
        with _reading():
            for batch in record_batches():
                batch.validate(full=True)
                columns = {key: column_at(batch, own) for key, own in steps.items()}
                yield {key: in_utc(column) if key in instants else column for key, column in columns.items()}

    return Table(layout.options, names, batches())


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
                or group.column(leaf).num_values <= min(_PREVIEW_ITEMS * group.num_rows, limits.max_rich_values)
            ]
        # Each row may unpack to a copy of one long text, which only the group's size bounds.
        rows = _PREVIEW_BATCH_ROWS if group.total_byte_size < 2 * MOST_BYTES else 1
        yield from file.reader.iter_batches(rows, [number], leaves)


def _check_unpacked(size: int, limits: Limits) -> None:
    limits.check("max_body_bytes", size / _MOST_INFLATION, f"x {_MOST_INFLATION} bytes in its columns once unpacked")


def _check_widths(file: pq.ParquetFile, leaves: dict[int, str]) -> None:
    for leaf, name in leaves.items():
        column = file.schema.column(leaf)
        # The file may hold one such value for all rows, but Arrow would copy it for each.
        if column.physical_type == "FIXED_LEN_BYTE_ARRAY" and column.length > _WIDEST_FIXED:
            raise invalid(f"The column {quote(name)} holds binary values of {column.length:,} bytes. Store it as text.")


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (ClassmetricsError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        raise unreadable(f"This is not a whole Parquet file: {(str(error) + ' ').splitlines()[0][:200]}") from None

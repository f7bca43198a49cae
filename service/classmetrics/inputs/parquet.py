"""Parquet. The footer says how much the file holds, so a small file of very many values is refused unread."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from classmetrics.errors import unreadable
from classmetrics.inputs.layout import find_columns
from classmetrics.inputs.plan import check_values, has_scores_or_confidence
from classmetrics.inputs.table import Batch, Table
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import Options

_MOST_INFLATION = 16  # unpacked bytes in the used columns, in bodies of the largest size
_BATCH_ROWS = 1 << 18
_BATCH_VALUES = 1 << 21


def read_parquet(source: Any, options: Options, multilabel: bool, limits: Limits) -> Table:
    with _reading():
        file = pq.ParquetFile(source)
        header, footer = file.schema_arrow.names, file.metadata
        names = {key: header[position] for key, position in find_columns(header, options).items()}
        used = list(dict.fromkeys(names.values()))
        leaves = [leaf for leaf, path in enumerate(file.reader.column_paths) if path[0] in used]
        is_rich = multilabel or has_scores_or_confidence(names)
        values = footer.num_rows * len(used)
        check_values(values, is_rich, limits)
        groups = [footer.row_group(group) for group in range(footer.num_row_groups)]
        has_lists = any(footer.schema.column(leaf).max_repetition_level for leaf in leaves)
        is_large = sum(group.total_byte_size for group in groups) > _MOST_INFLATION * limits.max_body_bytes
        # Arrow aborts the process on some damaged column entries, so they are read only when a limit needs them.
        if is_large or (has_lists and limits.max_rich_values < sys.maxsize):
            chunks = [group.column(leaf) for group in groups for leaf in leaves]
            values = max(values, sum(chunk.num_values for chunk in chunks))
            check_values(values, is_rich, limits)
            unpacked = sum(chunk.total_uncompressed_size for chunk in chunks) / _MOST_INFLATION
            limits.check("max_body_bytes", unpacked, f"x {_MOST_INFLATION} bytes in its columns once unpacked")
        # Read as dictionaries, a long text that repeats is held once.
        texts = [footer.schema.column(leaf).path for leaf in leaves]
        file = pq.ParquetFile(source, metadata=footer, read_dictionary=texts, buffer_size=1 << 20, pre_buffer=False)
        rows = min(_BATCH_ROWS, max(_BATCH_VALUES * footer.num_rows // max(values, 1), 1))

    def batches() -> Iterator[Batch]:
        with _reading():
            for batch in file.iter_batches(rows, columns=used):
                batch.validate(full=True)
                yield {key: batch[name] for key, name in names.items()}

    return Table(options, names, batches())


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        if isinstance(error, MemoryError):
            raise
        raise unreadable(f"This is not a whole Parquet file: {(str(error) + ' ').splitlines()[0][:200]}") from None

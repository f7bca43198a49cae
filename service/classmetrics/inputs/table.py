"""What every reader gives: named columns, a batch of rows at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from classmetrics.core.arrays import Ints
from classmetrics.schemas.options import Options

LABEL_COLUMNS = ("y_true", "y_pred", "y_baseline")
# Prefixes for the columns that callers name: "group:region", "score:cat".
GROUP, SCORE = "group:", "score:"


def holds_labels(key: str) -> bool:
    """Whether a column's few values repeat, so that it is best read as codes."""
    return key in LABEL_COLUMNS or key.startswith(GROUP)


def padded_batch_rows(columns: int) -> int:
    """Rows that leave cells out stand for more than they hold, so limits must get their turn as batches go by."""
    return max((1 << 16) // columns, 500)


@dataclass(frozen=True)
class Coded:
    """A column as its distinct values, and each row's position among them. Some values may be unused."""

    values: Sequence[Any]
    codes: Ints

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice) -> "Coded":
        return Coded(self.values, self.codes[rows])

    def values_at(self, codes: Ints) -> list[Any]:
        if isinstance(self.values, pa.Array):
            taken: list[Any] = self.values.take(codes).to_pylist()
            return taken
        return [self.values[code] for code in codes.tolist()]


Column: TypeAlias = list[Any] | np.ndarray[Any, Any] | Coded | pa.Array
Batch = dict[str, Column]


class Skipped(Enum):
    """What a line was that is no row."""

    HEADER = "a repeated header"
    UNDERLINE = "an underline"
    TOTAL = "a total"
    FENCE = "a code fence"
    EMPTY = "only empty cells"


@dataclass(frozen=True)
class Table:
    options: Options
    names: dict[str, str]  # each column of a batch, and what the caller calls it
    batches: Iterator[Batch]
    has_header: bool = True  # columns were found by name, as the table options direct
    is_json: bool = False
    separator: str | None = None  # set if the cells are untyped text
    source: str = ""  # a file's name, for messages
    skipped: Counter[Skipped] = field(default_factory=Counter)  # whole once the batches have been read

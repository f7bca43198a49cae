"""What every reader gives: named columns, a batch of rows at a time."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum

import numpy as np

from classmetrics.cells.codes import Coded, Column
from classmetrics.errors import invalid, quote
from classmetrics.schemas.options import Options
from classmetrics.schemas.roles import Y_TRUE, Key

Batch = dict[Key, Column]


def padded_batch_rows(columns: int) -> int:
    """Rows that leave cells out stand for more than they hold, so limits must get their turn as batches go by."""
    return max((1 << 16) // columns, 500)


class Skipped(Enum):
    """What a line was that is no row."""

    HEADER = "a repeated header"
    UNDERLINE = "an underline"
    TOTAL = "a total"
    FENCE = "a code fence"
    EMPTY = "only empty cells"
    UNMATCHED = "no match in the table that has the times"
    NO_PREDICTION = "an id that is not among the predictions"


@dataclass(frozen=True)
class Table:
    options: Options
    names: dict[Key, str]  # each column of a batch, and what the caller calls it
    batches: Iterator[Batch]
    has_header: bool = True  # columns were found by name, as the table options direct
    is_json: bool = False
    separator: str | None = None  # set if the cells are untyped text
    source: str = ""  # a file's name, for messages
    skipped: Counter[Skipped] = field(default_factory=Counter)  # whole once the batches have been read
    other_separators: dict[Key, str | None] = field(default_factory=dict)  # of columns that were joined to it

    def separator_of(self, key: Key) -> str | None:
        return self.other_separators.get(key, self.separator)


def with_truth_column(table: Table) -> Table:
    """Drift needs no truth. A log that has no such column is read as one whose truth has yet to come."""
    if Y_TRUE in table.names or table.options.reference_until is None or not table.names:
        return table

    def filled(batch: Batch) -> Batch:
        return batch | {Y_TRUE: Coded([None], np.zeros(len(next(iter(batch.values()))), np.uint8))}

    return replace(
        table,
        options=table.options.model_copy(update={"missing_truth": "drop"} | table.options.given()),
        names={Y_TRUE: "", **table.names},
        batches=map(filled, table.batches),
        other_separators={Y_TRUE: None},
    )


def refuse_other_columns(first: Mapping[Key, str], further: Mapping[Key, str]) -> None:
    """Tables that are read as one must use the same columns."""
    if odd := first.keys() ^ further.keys():
        name = min({**further, **first}[key] for key in odd)
        raise invalid(f"Only some of the tables have the column {quote(name)}. Each needs the same ones.")

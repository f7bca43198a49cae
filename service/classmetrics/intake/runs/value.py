"""Each run is the tables of a report of its own. A row has the same number, ROW, in all of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from classmetrics.columns.table import Table
from classmetrics.core.arrays import row_numbers
from classmetrics.errors import invalid, quote
from classmetrics.formats.raw import Batch
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import Options
from classmetrics.schemas.roles import ROW, Key


class Run(NamedTuple):
    model: str
    called: str  # in a message
    tables: Iterator[Table]


class Entries(NamedTuple):
    options: Options
    runs: list[Run]


def check_names(names: Sequence[str], limits: Limits) -> None:
    """Of each run's model."""
    limits.check_models(len(set(names)), len(names))
    limits.check("max_label_length", max(map(len, names), default=0), "characters in a model's name")
    if len(set(names)) < 2:
        some = f"There is only {quote(names[0])}." if names else "There are none."
        runs = " Entries of one name are runs of one model." * (len(names) > 1)
        raise invalid(f"Two or more models are needed. {some}{runs} To score one model, use evaluate.")


def with_keys(table: Table, keys: Mapping[Key, Key]) -> Table:
    """Some of its columns. Each new key stands beside the old one."""

    def taken(batch: Batch[Key]) -> Batch[Key]:
        return replace(batch, columns={new: batch.columns[old] for new, old in keys.items() if batch.columns})

    return replace(
        table,
        names={new: table.names[old] for new, old in keys.items()},
        batches=map(taken, table.batches),
        separators={new: table.separators[old] for new, old in keys.items() if old in table.separators},
    )


def numbered(tables: Iterable[Table]) -> Iterator[Table]:
    """For rows that match by position."""
    rows = 0

    def with_numbers(batch: Batch[Key]) -> Batch[Key]:
        nonlocal rows
        numbers = row_numbers(rows, rows := rows + batch.rows)
        return replace(batch, columns=batch.columns | {ROW: numbers}) if batch.rows else batch

    for table in tables:
        yield replace(table, names=table.names | {ROW: ""}, batches=map(with_numbers, table.batches))

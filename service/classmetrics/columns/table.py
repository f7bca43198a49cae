"""A table whose columns have their roles: what the tally counts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from classmetrics.core.checks.findings import Found
from classmetrics.errors import invalid, quote
from classmetrics.formats.raw import Batch
from classmetrics.schemas.options import Options
from classmetrics.schemas.roles import Key, Role


@dataclass(frozen=True)
class Implied:
    """What Python data said of its classes by its shape or its names. It takes all rows to confirm that."""

    score_labels: Literal["positions", "names"] | None = None  # what they were taken from, if they were not given
    one_hot: tuple[tuple[Role, int], ...] = ()  # the columns whose labels are unnamed positions, and their widths
    orders: frozenset[tuple[Any, ...]] = frozenset()  # of ordered categoricals


NOTHING_IMPLIED = Implied()
JOINED = " (joined to its truth)"  # after the name of such a table's file


@dataclass(frozen=True)
class Table:
    options: Options
    names: dict[Key, str]  # each column of a batch, and what the caller calls it
    batches: Iterator[Batch[Key]]
    has_header: bool = True  # columns were found by name, as the table options direct
    is_json: bool = False
    separators: Mapping[Key, str] = field(default_factory=dict)  # of the columns whose cells are text with no types
    source: str = ""  # a file's name, for messages
    findings: Sequence[Found] = ()  # about its columns and its join
    applied: Mapping[str, Any] = field(default_factory=dict)  # the options that reading settled: its sheet, its ids
    implied: Implied = NOTHING_IMPLIED


def refuse_other_columns(first: Mapping[Key, str], further: Mapping[Key, str]) -> None:
    """Tables that are read as one must use the same columns."""
    if odd := first.keys() ^ further.keys():
        name = min({**further, **first}[key] for key in odd)
        raise invalid(f"Only some of the tables have the column {quote(name)}. Each needs the same ones.")

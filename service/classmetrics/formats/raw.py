"""What every format is told, and what it gives."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from classmetrics.schemas.limits import Limits
from classmetrics.values.codes import Column

SAMPLE_ROWS = 200
Row = list[str]
Array = np.ndarray[Any, Any]
FirstRows = list[tuple[str, Sequence[object]]]  # each column's name and first cells. A name may stand twice
ColumnKey = TypeVar("ColumnKey")
_PUNCTUATION = re.compile(r"[\s_.-]")


def column_key(name: str) -> str:
    """Names that differ only in letter case or padding are the same name."""
    return name.strip().casefold()


def plain_name(name: str) -> str:
    """What `Y True` and `y_true` have in common."""
    return _PUNCTUATION.sub("", name).casefold()


def numbered(columns: int) -> Row:
    """The names of columns that have none."""
    return [str(number + 1) for number in range(columns)]


@dataclass(frozen=True)
class Reading:
    """How to open a table."""

    limits: Limits
    header: bool | None = None
    charset: str | None = None
    sheet: str | None = None
    records_path: str | None = None
    may_lack_path: bool = False  # it was given for the other table of a join
    # The header is the line with the most of these, as `plain_name` spells them.
    asked_names: Set[str] = frozenset()
    usual_names: Set[str] = frozenset()
    paths: Sequence[str] = ()  # into nested values. Each is a column, if the table has it
    parents: Sequence[str] = ()  # paths of objects, each of whose fields is a column
    is_side: bool = False  # of a join, so that one column of labels will do
    may_be_one_column: bool = False
    is_matrix: bool = False  # so the outer keys of a map of maps are its rows, whichever are more
    has_lists: bool = False  # its cells of labels are lists
    has_spans: bool = False  # so text that is not said to be CSV is CoNLL
    label_separator: str | None = None  # it stands inside cells, and so not between them
    null_is_missing: bool = True  # as DuckDB writes it in a folder's name
    option_prefix: str = ""  # of `charset` and `sheet` in a fix
    truth_follows_charset: bool = False  # a table of truth is read in this one's charset, having none of its own

    def charset_options(self, charset: str) -> dict[str, str]:
        """For a fix. Nearly any bytes are valid cp1252, so truth in UTF-8 would be garbled without a word."""
        return {f"{self.option_prefix}charset": charset} | (
            {"truth_charset": "utf-8"} if self.truth_follows_charset else {}
        )

    def header_score(self, names: Sequence[str]) -> int:
        """One usual name alone counts for nothing, since `gold` or `true` may as well be a label."""
        plain = set(map(plain_name, names))
        score = 2 * len(plain & self.asked_names) + len((plain & self.usual_names) - self.asked_names)
        return score if score > 1 else 0


@dataclass(frozen=True)
class TableSample:
    """All that is known of a table before its columns are chosen."""

    names: Sequence[str]
    read_first_rows: Callable[[], FirstRows] = list  # most tables are settled by their names, and never call it
    separator: str | None = None  # set if the cells are text with no types
    above: Sequence[Row] = ()  # the lines above the header
    from_path: Sequence[str] = ()  # the columns that the file's folders give it
    spare_names: Sequence[str] = ()  # those of them that are not in `names`, and count only if they are needed
    may_grow: bool = False  # later records may bring further names
    ends_in_labels: bool = False  # its last column is the prediction, and the one before the truth
    is_map: bool = False  # from ids to labels. The order of a map's keys need not be that of anything

    @cached_property
    def first_rows(self) -> FirstRows:
        """A nested field stands under its path."""
        return self.read_first_rows()

    @cached_property
    def cells(self) -> dict[str, Sequence[object]]:
        return dict(self.first_rows)


@dataclass(frozen=True)
class Selection:
    """The columns to read, and what makes reading them cheaper or safer."""

    names: Sequence[str]
    repeating: Set[str] = frozenset()  # they have few values, and are best read as codes
    distinct: Set[str] = frozenset()  # they may have millions
    instants: Set[str] = frozenset()  # times whose zone does not matter
    is_held: bool = False  # the rows will stay in memory, so the lower limit on values applies
    keeps_empty_rows: bool = False  # a line of empty cells is a row
    keeps_last_blanks: bool = False  # in a table of one column, so are the blank lines at its end

    @property
    def only_repeating(self) -> Set[str]:
        """Without those that another role reads as ids or times."""
        return (set(self.names) & self.repeating) - self.distinct - self.instants


class Skipped(Enum):
    """What a line was that is no row."""

    HEADER = "a repeated header"
    UNDERLINE = "an underline"
    TOTAL = "a total"
    FENCE = "a code fence"
    EMPTY = "only empty cells"
    UNFINISHED = "an unfinished last line"
    IGNORED = "the Usage Ignored"
    UNMATCHED = "no match in the table that has the times"
    NO_PREDICTION = "an id that is not among the predictions"


@dataclass(frozen=True)
class Batch(Generic[ColumnKey]):
    """Some rows, by column, and what else was seen among them."""

    columns: dict[ColumnKey, Column]
    skipped: Mapping[Skipped, int] = field(default_factory=dict)
    joined_lines: str = ""  # the first of some lines that quotes make one row, though each could be one
    new_names: Sequence[str] = ()  # of JSON records: the keys that the sample lacked
    rows_in_other_periods: int = 0  # that a join has left out, in a batch that holds no rows

    @property
    def rows(self) -> int:
        return len(next(iter(self.columns.values()), ()))


@dataclass(frozen=True)
class RawTable:
    """An open table, whose columns have only their names. `read` may be called once."""

    sample: TableSample
    read: Callable[[Selection], Iterator[Batch[str]]]
    is_json: bool = False
    sheets: Sequence[tuple[str, Row]] = ()  # of a workbook: each one's title and names, the one that is read first
    records_path: str | None = None  # if that found it
    arrays: Mapping[str, Array] = field(default_factory=dict)  # of a NumPy file: its columns, whose shapes say more

    def applied(self, option_prefix: str = "") -> dict[str, str]:
        """The options that say which part of its file it is."""
        parts = {"sheet": self.sheets[0][0] if self.sheets else None, "records_path": self.records_path}
        return {option_prefix + name: part for name, part in parts.items() if part is not None}


def empty_table() -> RawTable:
    return RawTable(TableSample([]), lambda _: iter(()))


def rows_in_a_batch(columns: int) -> int:
    """Where a format leaves empty cells out, a small file can fill much memory. Limits are checked between batches."""
    return max((1 << 16) // columns, 500)

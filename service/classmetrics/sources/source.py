"""Something to read: files, a query, or a part of an upload."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from classmetrics.formats.opening import Opened
from classmetrics.formats.raw import Reading


class OpenFile(NamedTuple):
    name: str
    content: Opened
    is_part: bool = False  # of a job's output, where a file may hold no rows
    is_stand_in: bool = False  # it only shows the columns of a file whose rows are read elsewhere


class Source(Protocol):
    @property
    def names(self) -> Sequence[str]: ...

    def open(self, reading: Reading) -> Iterator[OpenFile]:
        """Each file stays open until the next is asked for."""


class Sides(NamedTuple):
    """What one report is made from."""

    predictions: Source
    truth: Source | None = None
    baseline: Source | None = None


class Rivals(NamedTuple):
    """What a comparison is made from."""

    runs: Sequence[tuple[str, Source]]  # each with its model's name
    truth: Source | None = None

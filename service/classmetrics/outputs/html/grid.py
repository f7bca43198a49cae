"""What a table on the page is made of."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from math import inf
from typing import Generic, Literal, TypeVar

from classmetrics.outputs.html import words
from classmetrics.outputs.tables import MAIN_RATIOS, Entry, Figure

FEW = 30  # rows that can be taken in at a glance
MOST_ROWS = 10_000  # that a browser can lay out in a few seconds

Span = tuple[float, float]  # a start and a length, in percent of a bar's track
_Item = TypeVar("_Item")


@dataclass(slots=True)
class Cell:
    text: str = ""
    value: float | None = None  # what it sorts by
    below: str = ""
    bar: Span | None = None
    whisker: Span | None = None
    tone: str = ""
    whole: str = ""  # of a text that was cut


@dataclass(frozen=True)
class Heading:
    title: str
    kind: Literal["name", "number", "bar", "change", "prose", "rule", "verdict", "model", "text"] = "number"
    meaning: str = ""
    extra: bool = False  # shown on request


@dataclass(frozen=True)
class Grid:
    columns: list[Heading]
    rows: list[list[Cell]]
    note: str = ""
    sortable: bool = False
    order: str = ""  # of the rows, until the reader sorts them

    @property
    def is_long(self) -> bool:
        return len(self.rows) > FEW


def name(value: object) -> Cell:
    return Cell(words.label(value))


def number(figure: Figure | None) -> Cell:
    return Cell(words.value(figure), figure.value, words.interval(figure)) if figure else Cell()


def bar(figure: Figure | None) -> Cell:
    return _drawn(figure, lambda value: 100 * value)


def change(figure: Figure | None, extent: float) -> Cell:
    """A bar that grows from the middle of a track that runs from -extent to +extent."""
    cell = _drawn(figure, lambda value: 50 + 50 * value / extent)
    cell.tone = "loss" if (cell.value or 0) < 0 else ""
    return cell


def metric_kind(metric: str) -> Literal["bar", "number"]:
    return "bar" if metric in (*MAIN_RATIOS, "prevalence") else "number"


def metric_cells(entry: Entry, metrics: list[str]) -> list[Cell]:
    return [(bar if metric_kind(metric) == "bar" else number)(entry[metric]) for metric in metrics]


def as_estimate(cell: Cell) -> Cell:
    """The mark is in the text, so that it stays with a number that is copied or read aloud."""
    return cell if cell.value is None else replace(cell, text=f"≈{cell.text}", tone="estimate")


def extent_of(figures: Iterable[Figure | None]) -> float:
    values = (value for figure in figures if figure for value in (figure.value, *(figure.interval or ())))
    return float(max((abs(value) for value in values if value), default=1))


@dataclass(frozen=True)
class WorstFirst(Generic[_Item]):
    """How a long table puts its worst rows first."""

    noun: str
    order: str
    score: Callable[[_Item], float | None]  # the lowest is the worst
    most: int | None = None  # rows, for a table too wide to have `MOST_ROWS`

    def grid(self, columns: list[Heading], items: list[_Item], cells: Callable[[_Item], list[Cell]]) -> Grid:
        """A few rows keep their order. A table that had to be cut cannot be sorted, as its rankings would be false."""
        if len(items) <= FEW:
            return Grid(columns, list(map(cells, items)), sortable=True)
        items = sorted(items, key=lambda item: inf if (score := self.score(item)) is None else score)
        most = self.most or MOST_ROWS
        rows, is_whole = list(map(cells, items[:most])), len(items) <= most
        return Grid(columns, rows, cut_note(most, len(items), self.noun), is_whole, f"{self.order} first.")


def cut_note(most: int, total: int, noun: str) -> str:
    """A long table needs one even if it is whole, since its filter stands beside it."""
    if total > most:
        return f"Only {most:,} of {total:,} {noun}. The JSON report has them all."
    return f"All {total:,} {noun}." if total > FEW else ""


def _drawn(figure: Figure | None, position: Callable[[float], float]) -> Cell:
    def span(*ends: float) -> Span:
        start, end = sorted(map(position, ends))
        return round(start, 1), round(end - start, 1)

    cell = number(figure)
    if figure and cell.value is not None:
        cell.bar = span(0, cell.value)
        cell.whisker = span(*figure.interval) if figure.interval else None
    return cell

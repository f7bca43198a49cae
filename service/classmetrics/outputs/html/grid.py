"""What a table on the page is made of."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, TypeVar

from classmetrics.outputs.html import words
from classmetrics.outputs.tables import Figure

FEW = 30  # rows that can be taken in at a glance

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


@dataclass(frozen=True)
class Heading:
    title: str
    kind: Literal["name", "number", "bar", "change", "prose", "verdict"] = "number"
    meaning: str = ""
    extra: bool = False  # shown on request


@dataclass(frozen=True)
class Grid:
    columns: list[Heading]
    rows: list[list[Cell]]
    note: str = ""
    sortable: bool = True

    @property
    def is_long(self) -> bool:
        return len(self.rows) > FEW


def name(value: object) -> Cell:
    return Cell(words.label(value))


def number(figure: Figure | None) -> Cell:
    if figure is None:
        return Cell()
    value, signed = figure.value, figure.is_change
    text = words.count(value) if figure.is_count and value is not None else words.ratio(value, signed)
    text += "*" * (figure.is_undefined and value is not None)
    return Cell(text, value, " to ".join(words.ratio(limit, signed) for limit in figure.interval or ()))


def bar(figure: Figure | None) -> Cell:
    return _drawn(figure, lambda value: 100 * value)


def change(figure: Figure | None, extent: float) -> Cell:
    """A bar that grows from the middle of a track that runs from -extent to +extent."""
    cell = _drawn(figure, lambda value: 50 + 50 * value / extent)
    cell.tone = "loss" if (cell.value or 0) < 0 else ""
    return cell


def extent_of(figures: Iterable[Figure | None]) -> float:
    values = (value for figure in figures if figure for value in (figure.value, *(figure.interval or ())))
    return float(max((abs(value) for value in values if value), default=1))


def worst_first(
    items: list[_Item], score: Callable[[_Item], float | None], most: int, noun: str, order: str
) -> tuple[list[_Item], str]:
    """A few items keep their order. Many are ranked and cut, with a note that says so."""
    if len(items) <= FEW:
        return items, ""
    ranked = sorted(items, key=lambda item: float("inf") if (value := score(item)) is None else value)
    if len(items) <= most:
        return ranked, f"All {len(items):,} {noun}, {order} first."
    return ranked[:most], f"{most:,} of {len(items):,} {noun}, {order} first. The JSON report has them all."


def _drawn(figure: Figure | None, position: Callable[[float], float]) -> Cell:
    def span(*ends: float) -> Span:
        start, end = sorted(map(position, ends))
        return round(start, 1), round(end - start, 1)

    cell = number(figure)
    if figure and cell.value is not None:
        cell.bar = span(0, cell.value)
        cell.whisker = span(*figure.interval) if figure.interval else None
    return cell

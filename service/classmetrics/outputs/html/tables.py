"""What a table on the page is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from classmetrics.outputs.html import words
from classmetrics.schemas.report import Document

FEW = 30  # rows that can be taken in at a glance
_COUNTS = {"rows", "count", "support", "predicted", "tp", "fp", "fn", "tn", "score_column"}

Span = tuple[float, float]  # a start and a length, in percent of a bar's track


@dataclass(slots=True)
class Cell:
    text: str = ""
    value: float | None = None  # what it sorts by
    below: str = ""
    bar: Span | None = None
    whisker: Span | None = None
    tone: str = ""


@dataclass(frozen=True)
class Column:
    title: str
    kind: Literal["name", "number", "bar", "change", "prose", "verdict"] = "number"
    meaning: str = ""
    extra: bool = False  # shown on request


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    rows: list[list[Cell]]
    note: str = ""
    sortable: bool = True

    @property
    def is_long(self) -> bool:
        return len(self.rows) > FEW


def name(value: object) -> Cell:
    return Cell(words.label(value))


def number(part: Document, metric: str, signed: bool = False) -> Cell:
    if metric not in part:
        return Cell()
    value, interval = part[metric], _interval(part, metric)
    text = words.count(value) if metric in _COUNTS else words.ratio(value, signed)
    if value is not None and metric in part.get("undefined", ()):
        text += "*"
    return Cell(text, value, " to ".join(words.ratio(limit, signed) for limit in interval))


def bar(part: Document, metric: str) -> Cell:
    return _drawn(number(part, metric), _interval(part, metric), lambda value: 100 * value)


def change(part: Document, metric: str, reach: float) -> Cell:
    """A bar that grows from the middle of a track that runs from -reach to +reach."""
    cell = number(part, metric, signed=True)
    cell.tone = "loss" if (cell.value or 0) < 0 else ""
    return _drawn(cell, _interval(part, metric), lambda value: 50 + 50 * value / reach)


def reach_of(parts: list[Document], metrics: list[str]) -> float:
    values = (value for part in parts for metric in metrics for value in (part[metric], *_interval(part, metric)))
    return float(max((abs(value) for value in values if value), default=1))


def worst_first(
    items: list[Document], score: Callable[[Document], float | None], most: int, noun: str, order: str
) -> tuple[list[Document], str]:
    """A few items keep their order. Many are ranked and cut, with a note that says so."""
    if len(items) <= FEW:
        return items, ""
    ranked = sorted(items, key=lambda item: float("inf") if (value := score(item)) is None else value)
    if len(items) <= most:
        return ranked, f"All {len(items):,} {noun}, {order} first."
    return ranked[:most], f"{most:,} of {len(items):,} {noun}, {order} first. The JSON report has them all."


def _interval(part: Document, metric: str) -> tuple[float, ...]:
    interval = part.get("intervals", {}).get(metric)
    return (interval["low"], interval["high"]) if interval else ()


def _drawn(cell: Cell, interval: tuple[float, ...], position: Callable[[float], float]) -> Cell:
    def span(*ends: float) -> Span:
        start, end = sorted(map(position, ends))
        return round(start, 1), round(end - start, 1)

    if cell.value is not None:
        cell.bar = span(0, cell.value)
        cell.whisker = span(*interval) if interval else None
    return cell

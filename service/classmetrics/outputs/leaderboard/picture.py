"""The geometry of the ranking's picture: a row for each model. Places are in percent, as in the report's charts."""

from dataclasses import replace
from math import isfinite
from typing import NamedTuple

from classmetrics.outputs.figures import figure_text, label_text
from classmetrics.outputs.html.charts import Axis, round_axis
from classmetrics.outputs.html.grid import FEW, Span
from classmetrics.outputs.leaderboard.tables import ModelEntry, model_entries
from classmetrics.schemas.formats import Document

_NARROWEST = 0.001  # an axis needs some length, also if all values are the same


class Mark(NamedTuple):
    model: ModelEntry
    name: str
    tip: str
    dot: float | None
    whisker: tuple[float, float] | None  # from and to
    ranks: Span


class Picture(NamedTuple):
    axis: Axis
    marks: list[Mark]
    left_out: list[ModelEntry]


def picture(board: Document) -> Picture | None:
    """None if no model has a value."""
    entries = model_entries(board)
    shown = entries[:FEW]
    numbers = (number for own in shown for number in (own.value.value, *(own.value.interval or ())))
    if not (finite := [number for number in numbers if number is not None and isfinite(number)]):
        return None
    axis = _axis(board["metric"], min(finite), max(finite))
    return Picture(axis, [_mark(own, axis, len(entries)) for own in shown], entries[FEW:])


def _axis(title: str, low: float, high: float) -> Axis:
    """It need not start at 0, so its ticks may differ only in a late digit."""
    if high - low < _NARROWEST:
        low, high = (high - _NARROWEST, high) if high >= _NARROWEST else (low, low + _NARROWEST)
    axis = round_axis(title, low, high)
    return replace(axis, marks=[(value, f"{value:zg}") for value, _ in axis.marks])


def _mark(model: ModelEntry, axis: Axis, models: int) -> Mark:
    def place(value: float) -> float:
        return min(max(axis.place(value), 0), 100)  # a limit at infinity runs to the edge

    value, interval = model.value.value, model.value.interval
    return Mark(
        model,
        label_text(model.name),
        figure_text(model.value),
        None if value is None else place(value),
        (place(interval[0]), place(interval[1])) if interval else None,
        (
            round(100 * (model.rank_low - 1) / models, 2),
            round(100 * (model.rank_high - model.rank_low + 1) / models, 2),
        ),
    )

"""Precision, recall and F1, as three dots for each class."""

from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from classmetrics.outputs.figures import count_text
from classmetrics.plots.selection import AS_TEXT, ShownClasses, short_names


class _Dots(NamedTuple):
    metric: str
    title: str
    marker: str  # so that nothing rests on colour
    color: str
    offset: float  # from the middle of a class's band


_DOTS = (
    _Dots("precision", "Precision", "o", "#0072b2", -0.25),
    _Dots("recall", "Recall", "s", "#d55e00", 0),
    _Dots("f1", "F1", "D", "#009e73", 0.25),
)
_DOT_SIZE = 5


class ClassesPicture:
    def __init__(self, shown: ShownClasses, confidence_level: float | None) -> None:
        self._shown, self._level = shown, confidence_level
        names = short_names(shown.labels)
        self._names = [f"{name} ({count_text(row.support)})" for name, row in zip(names, shown.rows, strict=True)]

    @property
    def inches(self) -> tuple[float, float]:
        return 4.6 + 0.08 * max(map(len, self._names)), 1.8 + 0.38 * max(len(self._names), 4)

    def draw(self, ax: Axes) -> None:
        count = len(self._names)
        for place in range(0, count, 2):
            ax.axhspan(place - 0.5, place + 0.5, color="grey", alpha=0.1, linewidth=0)
        keys = [self._draw_dots(ax, dots) for dots in _DOTS]
        if undefined := [self._draw_undefined(ax, dots) for dots in _DOTS if self._undefined(dots)]:
            keys.append(undefined[0])
        ax.set_yticks(range(count), self._names, **AS_TEXT)
        ax.set(xlim=(-0.03, 1.03), ylim=(count - 0.5, -0.5), ylabel="Class (support)")
        if self._level:
            ax.set_xlabel(f"Lines are {100 * self._level:.10g}% confidence intervals", **AS_TEXT)
        ax.grid(axis="x", alpha=0.3)
        ax.set_title(self._shown.title("Classes"), pad=24)  # the legend stands in the gap
        ax.legend(
            handles=keys,
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=len(keys),
            frameon=False,
            borderaxespad=0,
            handletextpad=0,
            columnspacing=0.8,
        )

    def _draw_dots(self, ax: Axes, dots: _Dots) -> Line2D:
        values, heights = [], []
        for place, row in enumerate(self._shown.rows):
            if dots.metric in row.undefined:
                continue
            values.append(getattr(row, dots.metric))
            heights.append(place + dots.offset)
            if interval := (row.intervals or {}).get(dots.metric):
                ax.hlines(place + dots.offset, interval.low, interval.high, color=dots.color)
        return ax.plot(values, heights, dots.marker, color=dots.color, markersize=_DOT_SIZE, label=dots.title)[0]

    def _undefined(self, dots: _Dots) -> list[float]:
        return [place + dots.offset for place, row in enumerate(self._shown.rows) if dots.metric in row.undefined]

    def _draw_undefined(self, ax: Axes, dots: _Dots) -> Line2D:
        """A 0/0 was not measured, whatever `zero_division` puts in its place."""
        heights = self._undefined(dots)
        return ax.plot([0] * len(heights), heights, "x", color="grey", markersize=_DOT_SIZE, label="Undefined")[0]

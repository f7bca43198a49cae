"""Charts of the windows: a line for each group, or where there are only windows, for each class."""

from collections.abc import Callable, Iterator
from datetime import datetime

from classmetrics.outputs.html import words
from classmetrics.outputs.html.charts import MOST_LINES, Axis, Chart, Line, Point, round_axis
from classmetrics.outputs.html.grid import number
from classmetrics.outputs.tables import Figure, accuracy_name, figure
from classmetrics.schemas.reply import Document

_MOST_WINDOWS = 1000
_MOST_TICKS = 4
_LEAST_RANGE = 0.1  # a narrower axis would make noise look like a trend

Locator = Callable[[Document], Document]  # where in a window's report a metric is


def charts(report: Document) -> Iterator[Chart]:
    groups = report.get("groups")
    if not groups or "window_start" not in groups[0]:
        return
    starts = sorted({group["window_start"] for group in groups}, key=_seconds)
    time = _time_axis(starts[-_MOST_WINDOWS:], len(starts), report["options"])
    series: dict[tuple[object, ...], list[Document]] = {}
    for group in groups:
        if _seconds(group["window_start"]) >= time.low:
            series.setdefault(tuple(group["key"].values()), []).append(group)
    drawn, note = list(series.values()), ""
    if len(drawn) > MOST_LINES:
        note = f"The {MOST_LINES} of {len(drawn):,} groups with the most rows."
        drawn = sorted(drawn, key=lambda windows: -sum(window["rows"] for window in windows))[:MOST_LINES]

    def by_group(part: Locator, metric: str) -> list[Line]:
        return [_line(words.key_name(windows[0]), windows, part, metric) for windows in drawn]

    accuracy = accuracy_name(report)
    yield _ratios("Macro F1", time, by_group(lambda window: window["macro"], "f1"), note)
    yield _ratios(words.title(accuracy), time, by_group(lambda window: window["overall"], accuracy), note)
    if not groups[0]["key"]:
        yield from _by_class(report["per_class"], drawn[0], time)
    most_rows = max(window["rows"] for windows in drawn for window in windows)
    yield Chart("Rows", time, round_axis("", 0, max(most_rows, 5)), by_group(lambda window: window, "rows"), note)


def _by_class(classes: list[Document], windows: list[Document], time: Axis) -> Iterator[Chart]:
    note = ""
    if len(classes) > MOST_LINES:
        note = f"The {MOST_LINES} of {len(classes):,} classes with the lowest F1."
        classes = sorted(classes, key=lambda row: (not row["support"], row["f1"] or 0))[:MOST_LINES]
    for metric in ("precision", "recall"):
        lines = [_line(words.label(row["label"]), windows, _class_row(row["label"]), metric) for row in classes]
        yield _ratios(f"{words.title(metric)} by class", time, lines, note)


def _class_row(label: object) -> Locator:
    return lambda window: next((row for row in window["per_class"] if row["label"] == label), {})


def _line(name: str, windows: list[Document], part_of: Locator, metric: str) -> Line:
    points = []
    for window in windows:
        own = figure(part_of(window), metric) or Figure(None)
        value = None if own.is_undefined else own.value  # 0/0 is a gap, not a fall to zero
        tip = " · ".join(filter(None, (name, words.window_name(window), number(own).text)))
        points.append(Point(_seconds(window["window_start"]), value, tip, own.interval))
    return Line(name, points)


def _ratios(title: str, time: Axis, lines: list[Line], note: str) -> Chart:
    values = [y for line in lines for point in line.points for y in (point.y, *(point.interval or ())) if y is not None]
    low = max(0, min(values, default=0) - _LEAST_RANGE / 2)
    high = min(1, max(values, default=1) + _LEAST_RANGE / 2)
    return Chart(title, time, round_axis("", low, high), lines, note)


def _time_axis(starts: list[str], of: int, options: Document) -> Axis:
    first, last = _seconds(starts[0]), _seconds(starts[-1])
    daily = all("T00:00" in start for start in starts)
    marks: list[tuple[float, str]] = []
    for start in starts:
        if not marks or _seconds(start) - marks[-1][0] > (last - first) / _MOST_TICKS:
            marks.append((_seconds(start), start[:10] if daily else start[5:16].replace("T", " ")))
    title = f"Windows of {options['window']}, {options['timezone']}"
    return Axis(title + (f": the last {len(starts):,} of {of:,}" if of > len(starts) else ""), first, last, marks)


def _seconds(start: str) -> float:
    return datetime.fromisoformat(start).timestamp()

"""Charts of the windows: a line for each group, or where there are only windows, for each class."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import inf
from typing import Any

from classmetrics.outputs.figures import window_name
from classmetrics.outputs.html import words
from classmetrics.outputs.html.charts import MOST_LINES, Axis, Chart, Line, Point, round_axis
from classmetrics.outputs.html.time_axis import instant, time_axis
from classmetrics.outputs.tables import Figure, drift_distances, estimate_of, figure, lead_metric, positive_class
from classmetrics.schemas.formats import Document

_LEAST_RANGE = 0.1  # a narrower axis would make noise look like a trend
_NEARLY_ALL, _NEAR = 0.9, 0.02  # with this share of its truth, a window's estimate is drawn only if it lies further off

FigureOf = Callable[[Document], Figure | None]  # of a window's report, or of its estimate


@dataclass(frozen=True)
class GroupHistory:
    """One group's reports, by the start of their windows. None stands for a window without rows."""

    name: str
    windows: dict[int, Document | None]

    def points(self, read: FigureOf, without_rows: float | None = None, kind: str = "") -> list[Point]:
        points = []
        for start, window in self.windows.items():
            own = read(window) if window else None
            if window is None or own is None or own.is_undefined:  # 0/0 is a gap, not a fall to zero
                points.append(Point(start, None if window else without_rows))
                continue
            said = f"{kind} {words.value(own)}".strip()
            tip = " · ".join(filter(None, (self.name, window_name(window), said, words.interval(own))))
            points.append(Point(start, own.value, tip, own.interval))
        return points

    def line(self, read: FigureOf) -> Line:
        """What was measured, and apart from that, what was estimated."""

        def measured(window: Document) -> Figure | None:
            return read(window) if window["rows"] else None

        def estimated(window: Document) -> Figure | None:
            if not (estimate := estimate_of(window)):
                return None
            own, known = read(estimate), measured(window)
            is_near = own and known and not known.is_undefined and abs((own.value or 0) - (known.value or 0)) < _NEAR
            return None if is_near and window["rows"] >= _NEARLY_ALL * estimate["rows"] else own

        return Line(self.name, self.points(measured), estimates=self.points(estimated, kind="estimated"))


def charts(report: Document) -> Iterator[Chart]:
    groups = report.get("groups")
    if not groups or "window_start" not in groups[0]:
        return
    time, starts = time_axis(groups, report["options"])
    drawn, note = _chosen_series(report, starts)
    for path in (("macro", "f1"), lead_metric(report)):
        yield from _ratios(words.full_title(*path), time, [series.line(_reading(*path)) for series in drawn], note)
    if not groups[0]["key"]:
        yield from _by_class(report, drawn[0], time)
    yield from _drift(report, drawn, time, note)
    yield from _traffic(report, drawn, time, note)


def _chosen_series(report: Document, starts: list[int]) -> tuple[list[GroupHistory], str]:
    by_key: dict[tuple[Any, ...], dict[int, Document]] = {}
    for group in report["groups"]:
        if (start := instant(group["window_start"])) >= starts[0]:
            by_key.setdefault(tuple(group["key"].values()), {})[start] = group
    keys, note = list(by_key), ""
    if len(keys) > MOST_LINES:
        named = [tuple(group["key"].values()) for group in _named_groups(report)]
        largest = sorted(keys, key=lambda key: -sum(map(_rows_sent, by_key[key].values())))
        keys = [key for key in dict.fromkeys([*named, *largest]) if key in by_key][:MOST_LINES]
        note = f"{MOST_LINES} of {len(by_key):,} groups: {'those that a finding or gate names, then ' * bool(named)}"
        note += "the largest."
    return [
        GroupHistory(words.key_name(next(iter(own.values()))), {start: own.get(start) for start in starts})
        for own in map(by_key.__getitem__, keys)
    ], note


def _named_groups(report: Document) -> list[Document]:
    """First those that the page spells out: each finding's worst, and those that keep a gate from passing."""
    listed = [finding["groups"] for finding in report["findings"] if finding.get("groups")]
    deciders = [gate["decided_by"] for gate in report.get("gates", ()) if "decided_by" in gate]
    deciding = [own["group"] for own in deciders if own["group"] and own["verdict"] != "pass"]
    return [*(groups[0] for groups in listed), *deciding, *(group for groups in listed for group in groups)]


def _by_class(report: Document, series: GroupHistory, time: Axis) -> Iterator[Chart]:
    classes, note = (estimate_of(report) or report)["per_class"], ""
    if len(classes) > MOST_LINES:
        named = [finding["labels"][0] for finding in report["findings"] if finding["labels"] and "groups" in finding]
        note = f"{MOST_LINES} of {len(classes):,} classes: {'those that a finding names, then ' * bool(named)}"
        note += "the lowest in F1."
        classes = sorted(
            classes, key=lambda row: (row["label"] not in named, (row["f1"] or 0) if row["support"] else inf)
        )
    labels = sorted((row["label"] for row in classes[:MOST_LINES]), key=lambda label: label != positive_class(report))
    for metric in ("precision", "recall"):
        lines = [replace(series, name=words.label(label)).line(_class_reading(label, metric)) for label in labels]
        yield from _ratios(f"{words.title(metric)} by class", time, lines, note)


def _drift(report: Document, drawn: list[GroupHistory], time: Axis, note: str) -> Iterator[Chart]:
    def line(series: GroupHistory, distance: str) -> Line:
        clear = {start for start, own in series.windows.items() if own and own.get("drift", {}).get("detected")}
        points = series.points(_reading("drift", distance))
        return Line(series.name, [replace(point, is_ringed=point.x in clear) for point in points])

    for distance in drift_distances(report):
        lines = [line(series, distance) for series in drawn]
        if heights := _heights(lines):
            first_later = min(instant(group["window_start"]) for group in report["groups"] if "drift" in group)
            yield Chart(
                f"Drift of the {distance}",
                time,
                round_axis("", 0, max(*heights, _LEAST_RANGE)),
                lines,
                f"The reference period is shaded. A ring is a window that has clearly drifted. {note}",
                reference_until=max(0, time.place(first_later)),
            )


def _traffic(report: Document, drawn: list[GroupHistory], time: Axis, note: str) -> Iterator[Chart]:
    def sent(window: Document) -> Figure:
        return Figure(_rows_sent(window), is_count=True)

    def scored(window: Document) -> Figure:
        return Figure(window["rows"] / rows if (rows := _rows_sent(window)) else None)

    lines = [Line(series.name, series.points(sent, without_rows=0)) for series in drawn]
    yield Chart("Rows", time, round_axis("", 0, max(*_heights(lines), 5)), lines, note)
    if report["rows_dropped"]:
        lines = [Line(series.name, series.points(scored)) for series in drawn]
        yield Chart("Share of rows that could be scored", time, round_axis(""), lines, note)


def _rows_sent(window: Document) -> int:
    return int(window["rows"] + window["rows_dropped"])


def _reading(scope: str, metric: str) -> FigureOf:
    return lambda model: figure(model.get(scope, {}), metric)


def _class_reading(label: object, metric: str) -> FigureOf:
    return lambda model: figure(next((row for row in model["per_class"] if row["label"] == label), {}), metric)


def _ratios(title: str, time: Axis, lines: list[Line], note: str) -> Iterator[Chart]:
    """No chart, if it would be empty."""
    if heights := _heights(lines):
        low, high = max(0, min(heights) - _LEAST_RANGE / 2), min(1, max(heights) + _LEAST_RANGE / 2)
        yield Chart(title, time, round_axis("", low, high), lines, note)


def _heights(lines: list[Line]) -> list[float]:
    points = (point for line in lines for point in (*line.points, *line.estimates))
    return [y for point in points for y in (point.y, *(point.interval or ())) if y is not None]

"""Refuses a report that would take too much memory, before any metric is computed.

One estimate decides, from the report's shape. Each way out is a smaller shape, so the same estimate says which help.
"""

import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from classmetrics.core.evidence import Evidence
from classmetrics.core.metrics.thresholds import CURVE_POINTS
from classmetrics.core.outcomes import Outcomes
from classmetrics.core.results import MOST_LABELS
from classmetrics.errors import ClassmetricsError, Fix
from classmetrics.request.fixes import dropping, not_including
from classmetrics.request.plan import Plan
from classmetrics.schemas.formats import Format
from classmetrics.schemas.limits import MIB, exceeded

# Bytes of peak memory, as measured.
_ROW = 2000  # one class, of one model, without scores or intervals
_HTML_ROW = 12_000  # on top of that
_CURVE_POINT = 500
_MATRIX_CELL = 50
_SERIES_NAME_BYTE = 40  # Prometheus repeats a row's names in each of its series
# These two are set above their memory. A gate takes as long as two rows, and names weigh on the reply.
_GATE_RESULT = 4000
_NAME_BYTE = 8

_ROWS_OF_AVERAGES = 4  # what a group holds beside its classes, counted in rows
_CALENDAR = {"1d": len("2025-03-01"), "1mo": len("2025-03"), "1y": len("2025")}  # how much of a time names each
_MINUTES_A_DAY = 1440
_LONG_NAME_BYTES = 50


class _Shape(NamedTuple):
    """All that a report's size depends on. Names are measured in bytes of JSON, on average."""

    format: Format
    classes: int
    label_bytes: float
    tables: int  # the model's; the baseline's and the difference; the estimate's
    has_scores: bool
    has_intervals: bool
    has_gaps: bool = False
    gates: int = 0
    gate_bytes: float = 0
    curve_points: float = 0  # the most that the whole, or all groups together, can have
    has_matrix: bool = False
    groups: int = 0  # windows included
    keys: int = 0  # the groups, if their windows are taken as one
    key_bytes: float = 0
    group_classes: float = 0  # in a group, on average
    group_label_bytes: float = 0
    group_matrix_cells: float = 0

    def size(self) -> float:
        size = self._section(self.classes, self.label_bytes, 0)
        if self.groups:
            size += self.groups * self._section(self.group_classes, self.group_label_bytes, self.key_bytes)
        if self.has_gaps:  # each class names two groups for each of four ratios
            size += self.classes * (3 * _ROW + 8 * self.key_bytes * _NAME_BYTE)
        if self.curve_points:
            for classes in (self.classes, self.groups * self.group_classes):
                size += min(classes * CURVE_POINTS, self.curve_points) * _CURVE_POINT
        if self.has_matrix:
            size += (self.classes**2 + self.group_matrix_cells) * _MATRIX_CELL
        if self.format == "html":  # it gives a group only one line
            size += (self.classes * (1 + self.has_intervals + self.has_gaps) + self.groups) * _HTML_ROW
        if self.format == "prometheus":  # it gives only the latest windows
            size += self._series(self.classes, self.label_bytes, 0)
            size += self.keys * self._series(self.group_classes, self.group_label_bytes, self.key_bytes)
        if self.format in ("csv", "jsonl"):  # a line is about as long as a series
            size += self._series(self.classes, self.label_bytes, 0)
            size += self.groups * self._series(self.group_classes, self.group_label_bytes, self.key_bytes)
        return size

    def _rows(self, classes: float) -> float:
        """Of the whole or of a group, in plain rows."""
        width = (3 if self.has_intervals else 1) * (1.7 if self.has_scores else 1)
        return (classes + _ROWS_OF_AVERAGES) * self.tables * width

    def _section(self, classes: float, label_bytes: float, key_bytes: float) -> float:
        # The findings and each gate's result name some labels again.
        labels = classes * self.tables + (1 + self.gates) * min(classes, MOST_LABELS)
        names = labels * label_bytes + key_bytes + self.gates * self.gate_bytes
        return self._rows(classes) * _ROW + self.gates * _GATE_RESULT + names * _NAME_BYTE

    def _series(self, classes: float, label_bytes: float, key_bytes: float) -> float:
        rows = self._rows(classes)
        gate_names = self.gates * (self.gate_bytes + key_bytes) / 3  # a gate has a third of a row's series
        return rows * _ROW + (rows * (label_bytes + key_bytes) + gate_names) * _SERIES_NAME_BYTE


def check_size(parts: Sequence[Outcomes], plan: Plan) -> None:
    """`parts` are the outcomes of the whole and, if there are any, of the groups."""
    if plan.limits.max_report_memory_bytes == sys.maxsize and not plan.options.include:
        return  # local data
    shape = _shape_of(parts, plan)
    if shape.has_matrix:
        side = (shape.classes**2 + shape.group_matrix_cells) ** 0.5
        way_out = "The counts hold its occupied cells."
        fix = Fix("To do without it", not_including("confusion_matrix", plan.options))
        plan.limits.check("max_matrix_classes", side, "classes in a dense matrix", way_out, fix)
    if shape.size() > plan.limits.max_report_memory_bytes:
        raise _refusal(shape, parts[-1].evidence, plan)


def check_leaderboard_size(runs: Sequence[Evidence], models: int, plan: Plan) -> None:
    """Each model has a table with intervals. So has each run, until the mean is taken, but only in arrays."""
    labels = max((run.labels[: run.listed] for run in runs), key=len)
    has_scores = any(run.scores for run in runs)
    shape = _Shape(plan.formats[0], len(labels), _mean_bytes(labels), 1, has_scores, has_intervals=True)
    size = shape._replace(format="json") if shape.format == "html" else shape  # a page gives a model one cell a class
    way_out = "Compare fewer models, or choose classes with labels."
    total = size.size() * (models + (len(runs) - models) / 10)
    plan.limits.check("max_report_memory_bytes", total, "bytes to hold for its report", way_out)


def _shape_of(parts: Sequence[Outcomes], plan: Plan) -> _Shape:
    evidence, options = parts[0].evidence, plan.options
    labels = evidence.labels[: evidence.listed]
    shape = _Shape(
        plan.formats[0],
        len(labels),
        _mean_bytes(labels),
        2 * len(evidence.predictions) - 1 + (options.missing_truth == "estimate"),
        bool(evidence.scores),
        options.confidence_level is not None,
    )
    if options.gates:
        shape = shape._replace(gates=len(options.gates), gate_bytes=_mean_bytes(options.gates))
    if options.include:
        shape = shape._replace(has_gaps=options.includes("gaps"), has_matrix=options.includes("confusion_matrix"))
    if options.includes("curves") and (scores := evidence.scores[0]).classes:
        # A point needs a score of its own. One column of them serves two classes.
        shape = shape._replace(curve_points=len(scores.values) * max(len(scores.classes), 2))
    return _with_groups(shape, parts[1]) if len(parts) > 1 else shape


def _with_groups(shape: _Shape, groups: Outcomes) -> _Shape:
    ids, classes = groups.evidence.group_ids, groups.slots.sum(groups.shown)
    key_bytes = np.array([_written_bytes(group.key) for group in ids])
    label_bytes = np.array([*map(_written_bytes, groups.evidence.labels), 0])[groups.label]
    return shape._replace(
        groups=len(ids),
        keys=_count_groups(groups.evidence, 0),
        key_bytes=float(np.average(key_bytes, weights=classes + _ROWS_OF_AVERAGES)),
        group_classes=float(classes.mean()),
        group_label_bytes=float(label_bytes.sum() / max(len(label_bytes), 1)),
        group_matrix_cells=float((classes**2).sum()),
    )


def _count_groups(evidence: Evidence, time_length: int) -> int:
    """How many would be left if windows were one where that many characters of their starts agree."""
    return len({(*group.key.values(), (group.window_start or "")[:time_length]) for group in evidence.group_ids})


def _written_bytes(name: object) -> int:
    """As JSON, where a control character takes six."""
    return len(msgspec.json.encode(name))


def _mean_bytes(names: Sequence[object]) -> float:
    return _written_bytes(names) / (len(names) or 1)


def _refusal(shape: _Shape, evidence: Evidence, plan: Plan) -> ClassmetricsError:
    size, limit = shape.size(), plan.limits.max_report_memory_bytes
    # Advice is worth giving if, taken all the way, it is enough or saves a third.
    advice = [words for words, smaller in _advice(shape) if smaller.size() <= max(limit, size * 2 / 3)]
    way_out = f"It would take about {size / MIB:,.0f} MiB."
    if advice:
        way_out += f" To make it smaller: {'; '.join(advice)}."
    if plan.options.missing_truth != "error":
        # An estimate is checked again, once its group has borrowed the classes of others.
        shape = shape._replace(group_classes=shape.classes)
    fixes = {fix.description: fix for fix, smaller in _fixes(shape, evidence, plan) if smaller.size() <= limit}
    return exceeded("max_report_memory_bytes", limit, "bytes to hold for its report", way_out, *fixes.values())


def _advice(shape: _Shape) -> Iterator[tuple[str, _Shape]]:
    """Each with the smallest shape that it can lead to."""
    if shape.keys > 1:
        yield f"use fewer groups than {shape.keys:,}", shape._replace(groups=shape.groups // shape.keys, keys=1)
    if shape.groups > shape.keys:
        yield "use a longer window or a shorter period", shape._replace(groups=shape.keys)
    if shape.gates:
        yield "use fewer gates", shape._replace(gates=0)
    if shape.classes > 2:
        yield "choose classes with labels", shape._replace(classes=1, group_classes=1, group_matrix_cells=0)
    if shape.has_intervals:
        yield "do without intervals", shape._replace(has_intervals=False)
    if shape.format in ("html", "prometheus", "csv", "jsonl"):
        yield "ask for JSON", shape._replace(format="json")
    if shape.curve_points or shape.has_gaps or shape.has_matrix:
        yield "include less", shape._replace(curve_points=0, has_gaps=False, has_matrix=False)
    if max(shape.label_bytes, shape.group_label_bytes, shape.key_bytes, shape.gate_bytes) > _LONG_NAME_BYTES:
        nameless = shape._replace(label_bytes=0, group_label_bytes=0, key_bytes=0, gate_bytes=0)
        yield "shorten the labels, the gates, or the groups' names and values", nameless


def _fixes(shape: _Shape, evidence: Evidence, plan: Plan) -> Iterator[tuple[Fix, _Shape]]:
    """Each with a shape no smaller than the one that it leads to. Those that lose the least come first."""
    options = plan.options
    if len(evidence.mass.rows):  # without any truth, only Prometheus text may have something to say
        yield Fix("To get the same report as JSON", {"format": "json"}), shape._replace(format="json")
    if options.includes("curves"):
        yield Fix("To do without curves", not_including("curves", options)), shape._replace(curve_points=0)
    if shape.has_matrix:
        fix = Fix("To do without the matrix", not_including("confusion_matrix", options))
        yield fix, shape._replace(has_matrix=False)
    if shape.has_intervals:
        fix = Fix("To do without intervals", dropping(("confidence_level", "looks"), options))
        yield fix, shape._replace(has_intervals=False)
    if _can_lengthen_window(shape, plan):
        # Of fixes with one description, the last that fits is offered: here the shortest window.
        for window, time_length in reversed(_CALENDAR.items()):
            groups = _count_groups(evidence, time_length)
            classes = min(shape.classes, shape.group_classes * shape.groups / groups)
            yield Fix("For longer windows", {"window": window}), shape._replace(groups=groups, group_classes=classes)
    if options.group_by and not (options.window or shape.has_gaps):
        fix = Fix("To do without groups", dropping(("group_by", "min_group_rows"), options))
        yield fix, shape._replace(groups=0, keys=0, group_matrix_cells=0)
    if shape.gates:
        fix = Fix("To do without gates", dropping(("gates", "looks", "min_group_rows"), options))
        yield fix, shape._replace(gates=0)


def _can_lengthen_window(shape: _Shape, plan: Plan) -> bool:
    """Days, months and years must hold whole windows. Longer ones could cut the reference, or widen the matrices."""
    windows = plan.clock.windows if plan.clock else None
    is_within_a_day = windows is not None and 0 < windows.minutes <= _MINUTES_A_DAY
    return is_within_a_day and plan.options.reference_until is None and not shape.has_matrix

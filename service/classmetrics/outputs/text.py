"""The report as aligned tables for a terminal. It uses the JSON names, so that a gate can be read off it."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from rich.cells import cell_len, set_cell_size

from classmetrics.errors import printable
from classmetrics.outputs.tables import (
    MAIN_COLUMNS,
    Figure,
    GateEntry,
    accuracy_name,
    average_entries,
    class_entries,
    columns_used,
    gate_entries,
    group_entries,
    mistake_entries,
    overall_entries,
    spelled,
    threshold_entries,
)
from classmetrics.schemas.reply import Document

_WIDEST_LABEL = 60
_WIDTH = 100
_SIZES = ("rows", "clusters", "rows_dropped", "rows_unanswered")
_CONVENTIONS = (
    "zero_division",
    "beta",
    "confidence_level",
    "score_type",
    "pos_label",
    "threshold",
    "top_k",
    "timezone",
)


def render(report: Document) -> bytes:
    blocks = (
        _heading(report),
        _gates(report),
        _metrics(report, "label"),
        _overall(report),
        _thresholds(report),
        _baseline(report),
        _confusions(report),
        _matrix(report),
        _groups(report),
        _findings(report),
    )
    return ("\n\n".join("\n".join(lines) for lines in map(list, blocks) if lines) + "\n").encode()


def _heading(report: Document) -> Iterator[str]:
    counts = [f"{name} {report[name]:,}" for name in _SIZES if report.get(name)]
    options = report["options"]
    yield "  ".join(counts + [f"{name} {_label(options[name])}" for name in _CONVENTIONS if name in options])
    if columns := columns_used(report):
        yield "columns  " + "  ".join(f"{role} {_label(name)}" for role, name in columns.items())


def _metrics(model: Document, title: str, is_change: bool = False) -> Iterator[str]:
    """The classes and the averages share one table, so that their columns line up."""
    classes, averages = class_entries(model, is_change), average_entries(model, is_change)
    names = [name for name in (classes or averages)[0].names if name in MAIN_COLUMNS]
    rows, below = (
        [[_label(own.subject), *(_cell(own[name]) for name in names)] for own in part] for part in (classes, averages)
    )
    yield from _table([title, *names], [*rows, [], *below])
    if any(cell.startswith("*") for row in rows for cell in row[1:]):
        yield "* 0/0, shown as zero_division"


def _overall(report: Document, is_change: bool = False) -> Iterator[str]:
    rows = [
        [entry.name if entry.scope == "overall" else f"{entry.scope}.{entry.name}", _cell(figure)]
        for entry in overall_entries(report)
        if (figure := entry.change if is_change else entry.model)
    ]
    yield from _table(["delta.overall" if is_change else "overall", ""], rows, left=2)


def _thresholds(report: Document) -> Iterator[str]:
    scale, names, entries = threshold_entries(report)
    rows = [[_label(entry.subject), rule, *(_cell(entry[name]) for name in names)] for rule, entry in entries]
    yield from _table(["best_threshold", scale, *names], rows, left=2)


def _baseline(report: Document) -> Iterator[str]:
    if "delta" in report:
        yield from _metrics(report["delta"], "delta", is_change=True)
        yield ""
        yield from _overall(report, is_change=True)
        comparison = report["comparison"]
        p_value = "-" if comparison["p_value"] is None else f"{comparison['p_value']:.3g}"
        fixed, broken = (_count(comparison[name]) for name in ("fixed", "broken"))
        yield f"\ncomparison  fixed {fixed}  broken {broken}  p_value {p_value}"


def _gates(report: Document) -> Iterator[str]:
    if "gates" not in report:
        return
    yield f"verdict {report['verdict']}"
    for decided, of_all in zip(gate_entries(report, as_decided=True), gate_entries(report), strict=True):
        yield from _gate(decided, f" in {_group_name(decided.group)}" if decided.group else "")
        if decided.group:
            yield f"  {'':<12}  All rows: {of_all.verdict}, value {_cell(of_all.figure._replace(is_change=False))}"


def _gate(entry: GateEntry, where: str) -> Iterator[str]:
    value = _cell(entry.figure._replace(is_change=False))
    causes = f"  labels: {', '.join(map(_label, entry.labels))}" if entry.labels else ""
    yield f"  {entry.verdict:<12}  {printable(entry.gate)}{where}  value {value}{causes}"
    yield from (f"  {'':<12}  {note}" for note in entry.notes)


def _confusions(report: Document) -> Iterator[str]:
    if rows := [[_label(true), _label(predicted), _cell(size)] for true, predicted, size in mistake_entries(report)]:
        yield "top_confusions"
        yield from _table(["y_true", "y_pred", "count"], rows, left=2)


def _matrix(report: Document) -> Iterator[str]:
    if "confusion_matrix" in report:
        labels = [_label(row["label"]) for row in report["per_class"]]
        rows = [[label, *map(_count, row)] for label, row in zip(labels, report["confusion_matrix"], strict=True)]
        yield "confusion_matrix (truth in rows)"
        yield from _table(["", *labels], rows)


def _groups(report: Document) -> Iterator[str]:
    rows = []
    for entry in group_entries(report):
        worst = entry.weakest_class
        cells = [_group_name(entry.group), *map(_cell, (entry.rows, entry.accuracy.model, entry.macro_f1.model))]
        cells.append(f"{_label(worst.subject)} {worst.value('f1'):.3f}" if worst else "-")
        cells += [_cell(entry.macro_f1.change)] if "delta" in report else []
        rows.append(cells + ([entry.verdict or "-"] if "verdict" in report else []))
    extra = [title for name, title in (("delta", "delta.macro.f1"), ("verdict", "verdict")) if name in report]
    yield from _table(["groups", "rows", accuracy_name(report), "macro.f1", "lowest f1", *extra], rows)


def _findings(report: Document) -> Iterator[str]:
    if report["findings"]:
        yield "findings"
    for finding in report["findings"]:
        text = f"{finding['code']}: {printable(finding['message'])}"
        yield textwrap.fill(text, _WIDTH, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)


def _group_name(group: Document) -> str:
    parts = [f"{_label(name)}={_label(value)}" for name, value in group["key"].items()]
    return " ".join([*parts, group["window_start"]] if "window_start" in group else parts)


def _label(value: Any) -> str:
    text = spelled(value)
    return text if cell_len(text) <= _WIDEST_LABEL else set_cell_size(text, _WIDEST_LABEL - 1) + "…"


def _cell(figure: Figure | None) -> str:
    if figure is None:
        return ""
    value, interval, sign = figure.value, figure.interval, "+" * figure.is_change
    if value is not None and (figure.is_count or isinstance(value, int)):
        return _count(value)
    text = "*" * figure.is_undefined + ("-" if value is None else f"{value:{sign}z.3f}")
    return f"{text} [{interval[0]:{sign}z.3f}, {interval[1]:{sign}z.3f}]" if interval else text


def _count(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:,.2f}" if 0.1 <= value < 1e15 else f"{value:.3g}"


def _table(header: list[str], rows: Sequence[list[str]], left: int = 1) -> Iterator[str]:
    """The first `left` columns are flush left and the rest flush right, by width on screen. An empty row is a gap."""
    if not rows:
        return
    widths = [max(map(cell_len, column)) for column in zip(header, *filter(None, rows), strict=True)]
    for row in (header, *rows):
        padded = (
            cell + " " * (width - cell_len(cell)) if position < left else " " * (width - cell_len(cell)) + cell
            for position, (cell, width) in enumerate(zip(row, widths, strict=False))
        )
        yield "  ".join(padded).rstrip()

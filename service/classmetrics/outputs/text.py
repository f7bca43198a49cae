"""The report as aligned tables for a terminal. It uses the JSON names, so that a gate can be read off it."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from rich.cells import cell_len, set_cell_size

from classmetrics.errors import printable
from classmetrics.outputs.reading import (
    AVERAGES,
    MAIN_COLUMNS,
    accuracy_name,
    score_name,
    spelled,
    thresholds,
    weakest_class,
)
from classmetrics.schemas.report import Document

_WIDEST_LABEL = 60
_WIDTH = 100
_COUNTS = {"support", "predicted", "rows", "count", "fixed", "broken"}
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


def render_text(report: Document) -> str:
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
    return "\n\n".join("\n".join(lines) for lines in map(list, blocks) if lines) + "\n"


def _heading(report: Document) -> Iterator[str]:
    counts = [f"{name} {report[name]:,}" for name in ("rows", "rows_dropped", "rows_unanswered") if report[name]]
    options = report["options"]
    yield "  ".join(counts + [f"{name} {_label(options[name])}" for name in _CONVENTIONS if name in options])


def _metrics(part: Document, title: str, sign: str = "") -> Iterator[str]:
    """The classes and the averages share one table, so that their columns line up."""
    classes, averages = part["per_class"], [name for name in AVERAGES if name in part]
    columns = [name for name in MAIN_COLUMNS if name in (classes[0] if classes else part["macro"])]
    rows = [[_label(row["label"]), *(_cell(row, name, sign) for name in columns)] for row in classes]
    below = [[name, *(_cell(part[name], column, sign) for column in columns)] for name in averages]
    yield from _table([title, *columns], [*rows, [], *below])
    if any(set(row.get("undefined", ())) & set(columns) for row in classes):
        yield "* 0/0, shown as zero_division"


def _overall(part: Document, sign: str = "") -> Iterator[str]:
    overall = part["overall"]
    rows = [[name, _cell(overall, name, sign)] for name in overall if name != "intervals"]
    rows.append(["macro.f1_of_averages", _cell(part["macro"], "f1_of_averages", sign)])
    yield from _table(["overall", ""], rows, left=2)


def _thresholds(report: Document) -> Iterator[str]:
    names: tuple[str, ...] = ("precision", "recall", "f1")
    found = thresholds(report)
    names += ("score_column",) if found and "score_column" in found[0] else ()
    rows = [[_label(best["label"]), best["rule"], *(_cell(best, name) for name in names)] for best in found]
    yield from _table(["best_threshold", score_name(report), *names], rows, left=2)


def _baseline(report: Document) -> Iterator[str]:
    if "delta" in report:
        yield from _metrics(report["delta"], "delta", sign="+")
        yield ""
        yield from _overall(report["delta"], sign="+")
        comparison = report["comparison"]
        p_value = "-" if comparison["p_value"] is None else f"{comparison['p_value']:.3g}"
        yield (
            f"\ncomparison  fixed {_cell(comparison, 'fixed')}  broken {_cell(comparison, 'broken')}  p_value {p_value}"
        )


def _gates(report: Document) -> Iterator[str]:
    if "gates" not in report:
        return
    yield f"verdict {report['verdict']}"
    for section in (report, *report.get("groups", ())):
        for gate in section["gates"]:
            if section is not report and gate["verdict"] in ("pass", None):
                continue
            value = _cell({"value": gate["value"], "intervals": {"value": gate.get("interval")}}, "value")
            where = "" if section is report else f" in {_group_name(section)}"
            causes = f"  labels: {', '.join(map(_label, gate['labels']))}" if gate["labels"] else ""
            yield f"  {gate['verdict']:<12}  {printable(gate['gate'])}{where}  value {value}{causes}"
            if gate["note"]:
                yield f"  {'':<12}  {gate['note']}"


def _confusions(report: Document) -> Iterator[str]:
    rows = [
        [_label(row["y_true"]), "(no answer)" if row["y_pred"] is None else _label(row["y_pred"]), _cell(row, "count")]
        for row in report.get("top_confusions", ())
    ]
    if rows:
        yield "top_confusions"
        yield from _table(["y_true", "y_pred", "count"], rows, left=2)


def _matrix(report: Document) -> Iterator[str]:
    if "confusion_matrix" in report:
        labels = [_label(row["label"]) for row in report["per_class"]]
        rows = [[label, *map(_count, row)] for label, row in zip(labels, report["confusion_matrix"], strict=True)]
        yield "confusion_matrix (truth in rows)"
        yield from _table(["", *labels], rows)


def _groups(report: Document) -> Iterator[str]:
    accuracy = accuracy_name(report)
    rows = []
    for group in report.get("groups", ()):
        worst = weakest_class(group)
        cells = [
            _group_name(group),
            _cell(group, "rows"),
            _cell(group["overall"], accuracy),
            _cell(group["macro"], "f1"),
        ]
        cells.append(f"{_label(worst['label'])} {worst['f1']:.3f}" if worst else "-")
        cells += [_cell(group["delta"]["macro"], "f1", "+")] if "delta" in group else []
        rows.append(cells + ([group["verdict"] or "-"] if "verdict" in group else []))
    extra = [title for name, title in (("delta", "delta.macro.f1"), ("verdict", "verdict")) if name in report]
    yield from _table(["groups", "rows", accuracy, "macro.f1", "lowest f1", *extra], rows)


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


def _cell(row: Document, name: str, sign: str = "") -> str:
    if name not in row:
        return ""
    value, interval = row[name], row.get("intervals", {}).get(name)
    if value is not None and (name in _COUNTS or isinstance(value, int)):
        return _count(value)
    text = ("*" if name in row.get("undefined", ()) else "") + ("-" if value is None else f"{value:{sign}z.3f}")
    return f"{text} [{interval['low']:{sign}z.3f}, {interval['high']:{sign}z.3f}]" if interval else text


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

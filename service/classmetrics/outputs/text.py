"""The report as aligned tables for a terminal. It uses the JSON names, so that a gate can be read off it."""

import textwrap
from collections.abc import Iterable, Iterator

from rich.cells import cell_len

from classmetrics.errors import printable
from classmetrics.outputs import sheets
from classmetrics.outputs.figures import figure_text, group_text, label_text
from classmetrics.outputs.tables import GateEntry, columns_used, gate_entries, group_entries, parts_read
from classmetrics.schemas.formats import Document

TextBlock = sheets.Sheet | Iterator[str] | list[str]  # a table, or lines
WIDTH = 100
_SIZES = ("rows", "clusters", "rows_dropped", "rows_unanswered")
_CONVENTIONS = (
    "metric",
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
    return write(_blocks(report))


def write(blocks: Iterable[TextBlock]) -> bytes:
    paragraphs = (list(_table(block) if isinstance(block, sheets.Sheet) else block) for block in blocks)
    return ("\n\n".join("\n".join(lines) for lines in paragraphs if lines) + "\n").encode()


def wrapped(prose: str) -> list[str]:
    return textwrap.wrap(printable(prose), WIDTH, break_on_hyphens=False)


def _blocks(report: Document) -> Iterator[TextBlock]:
    yield wrapped(report.get("summary", ""))
    yield heading(report)
    yield _gates(report)
    if report["rows"]:
        yield from (sheets.metrics_sheet(report), sheets.overall_sheet(report), sheets.threshold_sheet(report))
    if "delta" in report:
        yield from (sheets.metrics_sheet(report, "delta"), sheets.overall_sheet(report, "delta"))
        yield [f"comparison  {sheets.comparison_line(report)}"]
    yield from (sheets.mistake_sheet(report), sheets.matrix_sheet(report))
    if report.get("estimated") and report["rows_dropped"]:
        yield from (sheets.metrics_sheet(report, "estimated"), sheets.overall_sheet(report, "estimated"))
        yield sheets.threshold_sheet(report, "estimated")
    yield sheets.group_sheet(report, group_entries(report))
    yield from sheets.monitoring_sheets(report)
    yield sheets.gap_sheet(report)
    yield findings(report)


def heading(report: Document) -> Iterator[str]:
    counts = [f"{name} {report[name]:,}" for name in _SIZES if report.get(name) or name == "rows"]
    options = report["options"]
    yield "  ".join(counts + [f"{name} {label_text(options[name])}" for name in _CONVENTIONS if name in options])
    for title, named in (("read", parts_read(report)), ("columns", columns_used(report))):
        if named:
            yield "  ".join([title, *(f"{what} {label_text(name)}" for what, name in named.items())])


def _gates(report: Document) -> Iterator[str]:
    if "gates" not in report:
        return
    yield f"verdict {report['verdict']}" + ", on the latest windows" * (report["options"].get("gate_on") == "latest")
    for decided, of_all in zip(gate_entries(report, as_decided=True), gate_entries(report), strict=True):
        yield from _gate(decided, f" in {group_text(decided.group)}" if decided.group else "")
        if decided.group and of_all.verdict:
            value = figure_text(of_all.figure._replace(is_change=False))
            yield f"  {'':<12}  All rows: {of_all.verdict}, value {value}"


def _gate(entry: GateEntry, where: str) -> Iterator[str]:
    value = figure_text(entry.figure._replace(is_change=False))
    causes = f"  labels: {', '.join(map(label_text, entry.labels))}" if entry.labels else ""
    yield f"  {entry.verdict:<12}  {printable(entry.gate)}{where}  value {value}{causes}"
    yield from (f"  {'':<12}  {note}" for note in entry.notes)


def findings(report: Document) -> Iterator[str]:
    if report["findings"]:
        yield "findings"
    for finding in report["findings"]:
        text = f"{finding['code']}: {printable(finding['message'])}"
        yield textwrap.fill(text, WIDTH, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)


def _table(sheet: sheets.Sheet) -> Iterator[str]:
    """Columns line up by their width on screen."""
    header, rows, left, title, note = sheet
    if not rows:
        return
    widths = [max(map(cell_len, column)) for column in zip(header, *filter(None, rows), strict=True)]
    yield from filter(None, [title])
    for row in (header, *rows):
        padded = (
            cell + " " * (width - cell_len(cell)) if position < left else " " * (width - cell_len(cell)) + cell
            for position, (cell, width) in enumerate(zip(row, widths, strict=False))
        )
        yield "  ".join(padded).rstrip()
    yield from filter(None, [note])

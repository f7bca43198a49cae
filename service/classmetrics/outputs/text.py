"""The report as aligned tables for a terminal. It uses the JSON names, so that a gate can be read off it."""

import textwrap
from collections.abc import Iterable, Iterator

from rich.cells import cell_len

from classmetrics.errors import printable
from classmetrics.outputs import sheets
from classmetrics.outputs.figures import figure_text, group_text, label_text
from classmetrics.outputs.tables import GateEntry, columns_used, gate_entries, group_entries, parts_read
from classmetrics.schemas.formats import Document

TextBlock = sheets.Sheet | str | Iterator[str] | list[str]  # a table, prose, or lines
WIDTH = 100
_SIZES = ("rows", "clusters", "rows_dropped", "rows_unanswered")
_CONVENTIONS = (
    "metric",
    "zero_division",
    "scheme",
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
    paragraphs = (list(_lines(block)) for block in blocks)
    return ("\n\n".join("\n".join(lines) for lines in paragraphs if lines) + "\n").encode()


def _lines(block: TextBlock) -> Iterable[str]:
    if isinstance(block, sheets.Sheet):
        return _table(block)
    return wrapped(block) if isinstance(block, str) else block


def wrapped(prose: str, first: str = "", later: str = "") -> list[str]:
    """With an indent for the first line, and one for later ones."""
    return textwrap.wrap(printable(prose), WIDTH, initial_indent=first, subsequent_indent=later, break_on_hyphens=False)


def _blocks(report: Document) -> Iterator[TextBlock]:
    yield report.get("summary", "")
    yield heading(report)
    yield _gates(report)
    if report["rows"]:
        yield from (sheets.metrics_sheet(report), sheets.overall_sheet(report), sheets.threshold_sheet(report))
    yield sheets.accept_sheet(report)
    if "delta" in report:
        yield from (sheets.metrics_sheet(report, "delta"), sheets.overall_sheet(report, "delta"))
        yield [f"comparison  {sheets.comparison_line(report)}"]
    yield from (sheets.span_error_sheet(report), sheets.confusion_sheet(report), sheets.matrix_sheet(report))
    if report.get("estimated") and report["rows_dropped"]:
        yield from (sheets.metrics_sheet(report, "estimated"), sheets.overall_sheet(report, "estimated"))
        yield sheets.threshold_sheet(report, "estimated")
    yield sheets.group_sheet(report, group_entries(report))
    yield from sheets.monitoring_sheets(report)
    yield sheets.gap_sheet(report)
    yield from (sheets.slice_sheet(report), _mistakes(report), findings(report))


def heading(report: Document) -> Iterator[str]:
    counts = [f"{name} {report[name]:,}" for name in _SIZES if report.get(name) or name == "rows"]
    options = report["options"]
    yield "  ".join(counts + [f"{name} {label_text(options[name])}" for name in _CONVENTIONS if name in options])
    if "inputs" in report:
        yield "  ".join(f"{side} {printable(names)}" for side, names in report["inputs"].items())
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


def _mistakes(report: Document) -> TextBlock:
    """Shown cells that would make the table too wide stand below their rows."""
    sheet, shown = sheets.mistake_sheet(report), len(report["options"].get("show_columns", ()))
    if isinstance(sheet, str) or not shown or max(map(cell_len, _table(sheet))) <= WIDTH:
        return sheet
    header, *narrow = _aligned([row[:-shown] for row in (sheet.header, *sheet.rows)], sheet.left)
    lines = [sheet.title, header]
    for line, row in zip(narrow, sheet.rows, strict=True):
        lines.append(line)
        for name, cell in zip(sheet.header[-shown:], row[-shown:], strict=True):
            lines += wrapped(f"{name}: {cell}", " " * 4, " " * 6)
    return lines + wrapped(sheet.note)


def findings(report: Document) -> Iterator[str]:
    if report["findings"]:
        yield "findings"
    for finding in report["findings"]:
        yield from wrapped(f"{finding['code']}: {finding['message']}", "  ", "    ")


def _table(sheet: sheets.Sheet) -> Iterator[str]:
    header, rows, left, title, note = sheet
    if rows:
        yield from filter(None, [title])
        yield from _aligned([header, *rows], left)
        yield from wrapped(note)


def _aligned(rows: list[list[str]], left: int) -> Iterator[str]:
    """Columns line up by their width on screen."""
    widths = [max(map(cell_len, column)) for column in zip(*filter(None, rows), strict=True)]
    for row in rows:
        padded = (
            cell + " " * (width - cell_len(cell)) if position < left else " " * (width - cell_len(cell)) + cell
            for position, (cell, width) in enumerate(zip(row, widths, strict=False))
        )
        yield "  ".join(padded).rstrip()

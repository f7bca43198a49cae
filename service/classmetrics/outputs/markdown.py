"""A short report for a pull request or a job summary, in GitHub's Markdown.

A caller's text stands in code spans. Escaping would not do, since forges link @names and #numbers after they unescape.
"""

import re
from collections.abc import Iterable, Iterator
from math import inf

from classmetrics.errors import printable
from classmetrics.outputs import sheets
from classmetrics.outputs.figures import figure_text, group_text, label_text
from classmetrics.outputs.sheets import Name, Sheet
from classmetrics.outputs.tables import columns_used, gate_entries, group_entries, parts_read, positive_class
from classmetrics.schemas.formats import Document

_MOST_ROWS = 20
_QUOTED = re.compile(r'("(?:[^"\\]|\\.)*")')
_MARKUP = re.compile(r"[\\`*\[\]<>&~$|#@]|(?<![^\W_])_|_(?![^\W_])")


def render(report: Document) -> bytes:
    return write(_blocks(report))


def write(blocks: Iterable[str | Sheet]) -> bytes:
    paragraphs = (block if isinstance(block, str) else "\n".join(_table(block)) for block in blocks)
    return ("\n\n".join(filter(None, paragraphs)) + "\n").encode()


def _blocks(report: Document) -> Iterator[str | Sheet]:
    yield f"### Verdict: {report['verdict']}" if "verdict" in report else "### Classification report"
    yield prose(report.get("summary", ""))
    yield _gates(report)
    if report["rows"]:
        yield from (_metrics(report, None), sheets.overall_sheet(report), sheets.threshold_sheet(report))
    yield from (sheets.accept_sheet(report), sheets.span_error_sheet(report))
    if "delta" in report:
        yield _metrics(report, "delta")._replace(title=f"Against the baseline: {sheets.comparison_line(report)}")
    if report.get("estimated") and report["rows_dropped"]:
        yield from (_metrics(report, "estimated"), sheets.threshold_sheet(report, "estimated"))
    groups = group_entries(report)
    if len(groups) > _MOST_ROWS:
        groups.sort(key=lambda entry: entry.standing)
    yield sheets.group_sheet(report, groups)
    for sheet in sheets.monitoring_sheets(report):  # the newest windows matter most
        yield sheet._replace(rows=sheet.rows[::-1]) if len(sheet.rows) > _MOST_ROWS else sheet
    yield from (sheets.gap_sheet(report), sheets.slice_sheet(report), sheets.mistake_sheet(report))
    yield from about_the_input(report)


def about_the_input(report: Document) -> Iterator[str]:
    yield "\n".join(f"- **{own['code']}**: {prose(own['message'])}" for own in report["findings"])
    for title, named in (
        ("Read", {**report.get("inputs", {}), **parts_read(report)}),
        ("Columns", columns_used(report)),
    ):
        if named:
            yield f"{title}: " + ", ".join(f"{what} is {code(label_text(name))}" for what, name in named.items())


def _gates(report: Document) -> Sheet:
    rows = []
    for entry in gate_entries(report, as_decided=True):
        where = [group_text(entry.group)] if entry.group else []
        causes = Name(", ".join([*where, *map(label_text, entry.labels[:3])]))
        verdict, notes = entry.verdict or "-", " ".join(entry.notes)
        rows.append([Name(printable(entry.gate)), verdict, figure_text(entry.figure), causes, notes])
    return Sheet(["gate", "verdict", "value", "where", "note"], rows, left=5)


def _metrics(report: Document, part: str | None) -> Sheet:
    """Of many classes, the worst."""
    model, positive = report[part] if part else report, positive_class(report)
    classes = model["per_class"]
    if len(classes) <= _MOST_ROWS:
        return sheets.metrics_sheet(report, part)
    worst = sorted(classes, key=lambda row: (row["label"] != positive, inf if row["f1"] is None else row["f1"]))
    shorter = model | {"per_class": worst[:_MOST_ROWS]}
    sheet = sheets.metrics_sheet(report | {part: shorter} if part else shorter, part)
    return sheet._replace(note=f"The {_MOST_ROWS} lowest by F1, of {len(classes):,} classes. {sheet.note}".strip())


def _table(sheet: Sheet) -> Iterator[str]:
    header, rows, left, title, note = sheet
    if not rows:
        return
    if len(rows) > _MOST_ROWS and [] not in rows:  # a table with averages has been cut already
        rows, note = rows[:_MOST_ROWS], f"{_MOST_ROWS} of {len(rows):,} rows are shown. {note}".strip()
    yield from (f"{prose(title)}:", "") if title else ()
    yield _row(header)
    yield "|" + "|".join("---" if position < left else "--:" for position in range(len(header))) + "|"
    yield from map(_row, filter(None, rows))
    yield from ("", prose(note)) if note else ()


def _row(cells: list[str]) -> str:
    spelled = (code(cell).replace("|", "\\|") if isinstance(cell, Name) else cell.replace("*", "\\*") for cell in cells)
    return f"| {' | '.join(spelled)} |"


def code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    space = " " * bool(text.strip() and (len(fence) > 1 or text != text.strip()))
    return text and f"{fence}{space}{text}{space}{fence}"


def prose(text: str) -> str:
    """Messages hold a caller's text in quotes."""
    parts = _QUOTED.split(printable(text))
    return "".join(code(part) if position % 2 else _MARKUP.sub(r"\\\g<0>", part) for position, part in enumerate(parts))

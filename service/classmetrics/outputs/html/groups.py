"""Groups and windows, side by side in one table."""

from classmetrics.core.checks.gates import VERDICTS
from classmetrics.outputs.html import words
from classmetrics.outputs.html.grid import Cell, Grid, Heading, bar, name, number, worst_first
from classmetrics.outputs.tables import Entry, GroupEntry, accuracy_name, class_entries, group_entries
from classmetrics.schemas.reply import Document

_MOST_GROUPS = 200
_MOST_CLASS_COLUMNS = 12


def side_by_side(report: Document) -> Grid | None:
    if not report.get("groups"):
        return None
    gated, compared = "gates" in report, "delta" in report
    order = "worst verdict and lowest macro F1" if gated else "lowest macro F1"
    entries, note = worst_first(group_entries(report), _standing, _MOST_GROUPS, "groups", order)
    few_classes = len(report["per_class"]) <= _MOST_CLASS_COLUMNS
    labels = [row["label"] for row in report["per_class"]] if few_classes else []
    weak = [group for finding in report["findings"] for group in finding.get("groups", ())]

    def cells(entry: GroupEntry) -> list[Cell]:
        group = entry.group
        is_weak = {part: group[part] for part in ("key", "window_start") if part in group} in weak
        f1 = {own.subject: own["f1"] for own in class_entries(group)} if labels else {}
        return [
            Cell(words.group_name(group), below="▼ clearly worse than the rest" if is_weak else ""),
            *([Cell(entry.verdict or "")] if gated else []),
            number(entry.rows),
            bar(entry.accuracy.model),
            bar(entry.macro_f1.model),
            *([number(entry.macro_f1.change)] if compared else []),
            _weakest_class(entry.weakest_class),
            *(number(f1.get(label)) for label in labels),
        ]

    columns = [
        Heading("Group", "name"),
        *([Heading("Verdict", "verdict")] if gated else []),
        Heading("Rows"),
        Heading(words.title(accuracy_name(report)), "bar"),
        Heading("Macro F1", "bar"),
        *([Heading("Δ Macro F1")] if compared else []),
        Heading("Weakest class", "name"),
        *(Heading(f"F1 of {words.short(words.label(label))}", extra=True) for label in labels),
    ]
    return Grid(columns, list(map(cells, entries)), note)


def _standing(entry: GroupEntry) -> float | None:
    """By verdict, so that no failure is cut from a long table while a pass stays; then by F1, which is at most 1."""
    f1 = entry.macro_f1.model.value if entry.macro_f1.model else None
    return None if f1 is None else 2 * (*VERDICTS, None).index(entry.verdict) + f1


def _weakest_class(worst: Entry | None) -> Cell:
    if worst is None:
        return Cell(words.NO_VALUE)
    cell = name(worst.subject)
    cell.value, cell.below = worst.value("f1"), f"F1 {words.ratio(worst.value('f1'))}"
    return cell

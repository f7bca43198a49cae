"""Groups and windows, side by side in one table."""

from classmetrics.core.gates import VERDICTS
from classmetrics.outputs.html import words
from classmetrics.outputs.html.tables import Cell, Column, Table, bar, name, number, worst_first
from classmetrics.outputs.reading import accuracy_name, weakest_class
from classmetrics.schemas.report import Document

_MOST_GROUPS = 200
_MOST_CLASS_COLUMNS = 12


def side_by_side(report: Document) -> Table | None:
    if not report.get("groups"):
        return None
    gated, compared, accuracy = "gates" in report, "delta" in report, accuracy_name(report)
    order = "worst verdict and lowest macro F1" if gated else "lowest macro F1"
    groups, note = worst_first(report["groups"], _standing, _MOST_GROUPS, "groups", order)
    few_classes = len(report["per_class"]) <= _MOST_CLASS_COLUMNS
    labels = [row["label"] for row in report["per_class"]] if few_classes else []
    weak = [group for finding in report["findings"] for group in finding.get("groups", ())]

    def cells(group: Document) -> list[Cell]:
        is_weak = {part: group[part] for part in ("key", "window_start") if part in group} in weak
        by_label = {row["label"]: row for row in group["per_class"]}
        return [
            Cell(words.group_name(group), below="▼ clearly worse than the rest" if is_weak else ""),
            *([Cell(group["verdict"] or "")] if gated else []),
            number(group, "rows"),
            bar(group["overall"], accuracy),
            bar(group["macro"], "f1"),
            *([number(group["delta"]["macro"], "f1", signed=True)] if compared else []),
            _weakest_class(group),
            *(number(by_label.get(label, {}), "f1") for label in labels),
        ]

    columns = [
        Column("Group", "name"),
        *([Column("Verdict", "verdict")] if gated else []),
        Column("Rows"),
        Column(words.title(accuracy), "bar"),
        Column("Macro F1", "bar"),
        *([Column("Δ Macro F1")] if compared else []),
        Column("Weakest class", "name"),
        *(Column(f"F1 of {words.short(words.label(label))}", extra=True) for label in labels),
    ]
    return Table(columns, [cells(group) for group in groups], note)


def _standing(group: Document) -> float | None:
    """By verdict, so that no failure is cut from a long table while a pass stays; then by F1, which is at most 1."""
    f1, verdict = group["macro"]["f1"], group.get("verdict")
    return None if f1 is None else 2 * (*VERDICTS, None).index(verdict) + f1


def _weakest_class(group: Document) -> Cell:
    worst = weakest_class(group)
    if worst is None:
        return Cell(words.NO_VALUE)
    cell = name(worst["label"])
    cell.value, cell.below = worst["f1"], f"F1 {words.ratio(worst['f1'])}"
    return cell

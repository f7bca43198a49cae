"""Groups and windows: side by side, the gaps between them, and their drift."""

from classmetrics.outputs.html import words
from classmetrics.outputs.html.grid import Cell, Grid, Heading, WorstFirst, bar, name, number
from classmetrics.outputs.tables import (
    Entry,
    GapEntry,
    GroupEntry,
    class_entries,
    drift_distances,
    figure,
    gap_entries,
    group_entries,
    has_gates_on,
    lead_metric,
    verdict_on,
)
from classmetrics.schemas.formats import Document

_MOST_CLASS_COLUMNS = 12
_BY_GAP = WorstFirst[GapEntry]("gaps", "Largest", lambda own: -(own.highest["value"] - own.lowest["value"]))
_DRIFTED = {True: "▲ Yes", False: "No", None: "Too little reference to tell"}


def group_heading(report: Document) -> Heading:
    return Heading("Group" if report["groups"][0]["key"] else "Window", "name")


def group_cell(position: int, group: Document) -> Cell:
    """It sorts as the report does, by its values and then by time, which its name would not."""
    return Cell(words.group_name(group, "\n"), position)


def side_by_side(report: Document) -> Grid | None:
    gated, compared = has_gates_on("measured", report), "delta" in report
    if not (report.get("groups") and (report["rows"] or gated)):
        return None
    is_partial = bool(report["rows_dropped"])
    few_classes = len(report["per_class"]) <= _MOST_CLASS_COLUMNS
    labels = [row["label"] for row in report["per_class"]] if few_classes else []
    weak = [group for finding in report["findings"] if finding["code"] == "weak_group" for group in finding["groups"]]

    def cells(placed: tuple[int, GroupEntry]) -> list[Cell]:
        position, entry = placed
        group, subject = entry.group, group_cell(position, entry.group)
        if {part: group[part] for part in ("key", "window_start") if part in group} in weak:
            subject.below = "▼ clearly worse than the rest"
        f1 = {own.subject: own["f1"] for own in class_entries(group)} if labels else {}
        return [
            subject,
            *([Cell(entry.verdict or "")] if gated else []),
            number(entry.rows),
            *([number(figure(group, "rows_dropped"))] if is_partial else []),
            bar(entry.lead.model),
            bar(entry.macro_f1.model),
            *([number(entry.macro_f1.change)] if compared else []),
            _weakest_class(entry.weakest_class),
            *(number(f1.get(label)) for label in labels),
        ]

    columns = [
        group_heading(report),
        *([Heading("Verdict", "verdict")] if gated else []),
        *([Heading("Rows scored"), Heading("Left out")] if is_partial else [Heading("Rows")]),
        Heading(words.full_title(*lead_metric(report)), "bar"),
        Heading("Macro F1", "bar"),
        *([Heading("Δ Macro F1")] if compared else []),
        Heading("Weakest class", "name"),
        *(Heading(f"F1 of {words.label(label)}", extra=True) for label in labels),
    ]
    first = "Worst verdict and lowest macro F1" if gated else "Lowest macro F1"
    order = WorstFirst[tuple[int, GroupEntry]]("groups", first, lambda placed: placed[1].standing)
    return order.grid(columns, list(enumerate(group_entries(report))), cells)


def _weakest_class(worst: Entry | None) -> Cell:
    if worst is None:
        return Cell(words.NO_VALUE)
    return Cell(words.label(worst.subject), worst.value("f1"), f"F1 {words.ratio(worst.value('f1'))}")


def gaps(report: Document) -> Grid | None:
    if not (entries := gap_entries(report)):
        return None

    def cells(own: GapEntry) -> list[Cell]:
        ends = (
            Cell(words.group_name(end), end["value"], words.ratio(end["value"])) for end in (own.lowest, own.highest)
        )
        return [name(own.label), Cell(words.title(own.ratio)), bar(own.gap), *ends]

    columns = [Heading("Class", "name"), Heading("Measure", "name"), Heading("Gap", "bar")]
    return _BY_GAP.grid([*columns, Heading("Lowest in", "name"), Heading("Highest in", "name")], entries, cells)


def drift(report: Document) -> Grid | None:
    if not (distances := drift_distances(report)):
        return None
    gated = has_gates_on("drift", report)

    def cells(placed: tuple[int, Document]) -> list[Cell]:
        own = placed[1]["drift"]
        answer = Cell(_DRIFTED[own["detected"]], tone="warning" if own["detected"] else "")
        verdict = [Cell(verdict_on("drift", placed[1]) or "")] if gated else []
        return [group_cell(*placed), *verdict, answer, *(bar(figure(own, distance)) for distance in distances)]

    def standing(placed: tuple[int, Document]) -> float:
        own = placed[1]["drift"]
        return float(-2 * bool(own["detected"]) - max(own[distance] or 0 for distance in distances))

    columns = [
        group_heading(report),
        *([Heading("Verdict", "verdict")] if gated else []),
        Heading("Clearly drifted", "name"),
    ]
    columns += [Heading(words.title(distance), "bar") for distance in distances]
    later = [(position, group) for position, group in enumerate(report["groups"]) if "drift" in group]
    return WorstFirst("later windows", "Clearest and largest drift", standing).grid(columns, later, cells)

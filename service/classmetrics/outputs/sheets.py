"""The report's tables with their cells as text, for the terminal and for Markdown. They use the JSON names."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from classmetrics.outputs.figures import count_text, excerpt, figure_text, group_text, label_text
from classmetrics.outputs.gaps import about_gaps
from classmetrics.outputs.inspection import about_mistakes, about_slices, mistake_entries, slice_entries
from classmetrics.outputs.tables import (
    MAIN_COLUMNS,
    GroupEntry,
    accuracy_name,
    average_entries,
    class_entries,
    confusion_entries,
    drift_distances,
    estimated_names,
    figure,
    gap_entries,
    group_entries,
    has_finding,
    has_gates_on,
    has_spans,
    lead_metric,
    overall_entries,
    positive_class,
    span_error_entries,
    threshold_entries,
    verdict_on,
)
from classmetrics.outputs.targets import about_accepting, about_thresholds, accept_entry, accept_title
from classmetrics.schemas.formats import Document


class Name(str):
    """A cell that holds a caller's text."""

    __slots__ = ()


class Sheet(NamedTuple):
    header: list[str]
    rows: Sequence[list[str]]  # an empty one is a gap
    left: int = 1  # how many columns are flush left
    title: str = ""
    note: str = ""


def name_cell(value: object) -> Name:
    return Name(label_text(value))


def metrics_sheet(report: Document, part: str | None = None) -> Sheet:
    """Of the model, `delta` or `estimated`. The classes and the averages share it, so that their columns line up."""
    model, positive, is_change = report[part] if part else report, positive_class(report), part == "delta"
    classes, averages = class_entries(model, is_change, positive), average_entries(model, is_change, positive)
    names = [name for name in (classes or averages)[0].names if name in MAIN_COLUMNS]
    if part == "estimated":
        names = estimated_names(classes)
    rows = [[name_cell(own.subject), *(figure_text(own[name]) for name in names)] for own in classes]
    below = [[own.subject, *(figure_text(own[name]) for name in names)] for own in averages]
    note = "* 0/0, shown as zero_division" * any(cell.startswith("*") for row in rows for cell in row[1:])
    title = ""
    if part == "estimated":
        title = f"Estimated, not measured: all {model['rows']:,} rows, by {model['basis']}"
    return Sheet([part or "label", *names], [*rows, [], *below], title=title, note=note)


def overall_sheet(report: Document, part: str | None = None) -> Sheet:
    rows = [
        [entry.name if entry.scope == "overall" else f"{entry.scope}.{entry.name}", figure_text(own)]
        for entry in overall_entries(report["estimated"] if part == "estimated" else report)
        if (own := entry.change if part == "delta" else entry.model) and (part != "estimated" or own.value is not None)
    ]
    return Sheet([f"{part}.overall" if part else "overall", ""], rows, left=2)


def threshold_sheet(report: Document, part: str | None = None) -> Sheet:
    objective, names, entries = threshold_entries(report | report[part] if part else report)
    rows = [[name_cell(own.subject), rule, *(figure_text(own[name]) for name in names)] for rule, own in entries]
    title = f"Thresholds with {objective}" + ", estimated for all rows" * bool(part)
    note = "" if part else about_thresholds(report)
    return Sheet(["best_threshold", "rule", *names], rows, left=2, title=title, note=note)


def accept_sheet(report: Document) -> Sheet | str:
    if "auto_accept" not in report:
        return ""
    if not (own := accept_entry(report)):
        return f"{accept_title(report)}: none. {about_accepting(report)}"
    rows = [[str(own.rule), figure_text(own.accuracy), figure_text(own.coverage)]]
    return Sheet(["auto_accept", "accuracy", "coverage"], rows, 1, accept_title(report), about_accepting(report))


def gap_sheet(report: Document) -> Sheet:
    rows = [
        [
            name_cell(own.label),
            own.ratio,
            *(Name(f"{group_text(end)} {end['value']:.3f}") for end in (own.lowest, own.highest)),
            figure_text(own.gap),
        ]
        for own in gap_entries(report)
    ]
    return Sheet(["gaps", "", "lowest", "highest", "gap"], rows, left=4, note=about_gaps(report))


def confusion_sheet(report: Document) -> Sheet:
    rows = [
        [name_cell(true), name_cell(predicted), *([error] if error else []), figure_text(size)]
        for true, predicted, size, error in confusion_entries(report)
    ]
    names = ["y_true", "y_pred", *(["error"] if has_spans(report) else [])]
    return Sheet([*names, "count"], rows, left=len(names), title="top_confusions")


def span_error_sheet(report: Document) -> Sheet:
    rows = [
        [entry.name, *map(figure_text, filter(None, (entry.model, entry.baseline)))]
        for entry in span_error_entries(report)
    ]
    return Sheet(["span_errors", *(["model", "baseline"] if "baseline" in report else [""])], rows)


def slice_sheet(report: Document) -> Sheet | str:
    if "slices" not in report:
        return ""
    rows = [
        [Name(own.where), name_cell(own.weakest_class), *map(figure_text, (own.rows, own.accuracy, own.rest_accuracy))]
        for own in slice_entries(report)
    ]
    header = ["slices", "weakest_class", "rows", "accuracy", "rest_accuracy"]
    return Sheet(header, rows, left=2, note=about_slices(report)) if rows else about_slices(report)


def mistake_sheet(report: Document) -> Sheet | str:
    """The shown columns come last."""
    if "mistakes" not in report:
        return ""
    if not (entries := mistake_entries(report)):
        return about_mistakes(report)
    header = [*entries[0].facts, *["confidence"] * bool(entries[0].confidence), *map(name_cell, entries[0].shown)]
    rows = [
        [
            *map(name_cell, facts.values()),
            *([figure_text(confidence)] if confidence else []),
            *(Name(excerpt(cell)) for cell in shown.values()),
        ]
        for facts, confidence, shown in entries
    ]
    return Sheet(header, rows, left=len(header), title="mistakes", note=about_mistakes(report))


def matrix_sheet(report: Document) -> Sheet:
    labels = [name_cell(row["label"]) for row in report["per_class"]] if "confusion_matrix" in report else []
    rows = [
        [label, *map(count_text, row)] for label, row in zip(labels, report.get("confusion_matrix", ()), strict=True)
    ]
    return Sheet(["", *labels], rows, title="confusion_matrix (truth in rows)")


def group_sheet(report: Document, entries: list[GroupEntry]) -> Sheet:
    rows, is_gated = [], has_gates_on("measured", report)
    for entry in entries:
        worst = entry.weakest_class
        cells = [
            Name(group_text(entry.group)),
            *map(figure_text, (entry.rows, entry.lead.model, entry.macro_f1.model)),
        ]
        cells.append(Name(f"{label_text(worst.subject)} {worst.value('f1'):.3f}") if worst else "-")
        cells += [figure_text(entry.macro_f1.change)] if "delta" in report else []
        rows.append(cells + ([entry.verdict or "-"] if is_gated else []))
    extra = [*(["delta.macro.f1"] if "delta" in report else []), *(["verdict"] if is_gated else [])]
    lead = ".".join(lead_metric(report)).removeprefix("overall.")
    return Sheet(["groups", "rows", lead, "macro.f1", "lowest f1", *extra], rows)


def monitoring_sheets(report: Document) -> Iterator[Sheet]:
    """The groups' estimates and drift stand apart from what was measured in them."""
    groups, accuracy, rows = [entry.group for entry in group_entries(report)], accuracy_name(report), []
    verdict = ["verdict"] if has_gates_on("estimated", report) else []
    is_news = verdict or has_finding(report, "truth_missing_unevenly")
    for group in groups:
        if (own := group.get("estimated")) and (is_news or own["basis"] == "forecast"):  # else it repeats the rest
            numbers = figure(own, "rows"), figure(own["overall"], accuracy), figure(own["macro"], "f1")
            error = figure(own.get("backtest", {}), "mean_error")
            rows.append([Name(group_text(group)), own["basis"], *map(figure_text, (*numbers, error))])
            rows[-1] += [verdict_on("estimated", group) or "-"] if verdict else []
    yield Sheet(["estimated", "basis", "rows", accuracy, "macro.f1", "past error", *verdict], rows, left=2)
    drifts = [(group, group["drift"]) for group in groups if "drift" in group]
    names, verdict = drift_distances(report), ["verdict"] if has_gates_on("drift", report) else []
    answers = {True: "yes", False: "no", None: "-"}
    rows = [
        [Name(group_text(group)), *(figure_text(figure(own, name)) for name in names), answers[own["detected"]]]
        + ([verdict_on("drift", group) or "-"] if verdict else [])
        for group, own in drifts
    ]
    yield Sheet(["drift", *names, "detected", *verdict], rows)


def comparison_line(report: Document) -> str:
    comparison = report["comparison"]
    p_value = "-" if comparison["p_value"] is None else f"{comparison['p_value']:.3g}"
    return f"fixed {count_text(comparison['fixed'])}  broken {count_text(comparison['broken'])}  p_value {p_value}"

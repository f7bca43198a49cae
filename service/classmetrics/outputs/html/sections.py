"""The tables about all rows. They show the metrics that the report holds, so a new one needs no change here."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from classmetrics.outputs.html import words
from classmetrics.outputs.html.curves import calibration
from classmetrics.outputs.html.grid import (
    Cell,
    Grid,
    Heading,
    WorstFirst,
    bar,
    change,
    extent_of,
    metric_cells,
    metric_kind,
    name,
    number,
)
from classmetrics.outputs.tables import (
    MAIN_COLUMNS,
    Entry,
    average_entries,
    class_entries,
    confusion_entries,
    has_spans,
    overall_entries,
    positive_class,
    span_error_entries,
    threshold_entries,
)
from classmetrics.outputs.targets import about_accepting, about_thresholds, accept_entry, accept_title
from classmetrics.schemas.formats import Document

BY_F1 = WorstFirst[Entry]("classes", "Lowest F1", lambda entry: entry.value("f1"))
_BY_LOSS = WorstFirst[tuple[Entry, Entry]]("classes", "Largest loss in F1", lambda pair: pair[0].value("f1"))
_BY_BEST_F1 = WorstFirst[tuple[str, Entry]]("classes", "No threshold or lowest F1", lambda own: own[1].value("f1") or 0)


def classes(report: Document) -> Grid:
    entries = class_entries(report, positive=positive_class(report))
    metrics = entries[0].names if entries else []
    columns = [Heading("Class", "name"), *(_heading(metric, "per_class") for metric in metrics)]
    grid = BY_F1.grid(columns, entries, lambda entry: [name(entry.subject), *metric_cells(entry, metrics)])
    return with_undefined_explained(grid, report)


def with_undefined_explained(grid: Grid, report: Document) -> Grid:
    if not any(cell.text.endswith("*") for row in grid.rows for cell in row[1:]):
        return grid
    return replace(grid, note=f"* is 0/0, shown as zero_division ({report['options']['zero_division']}). {grid.note}")


def averages(report: Document) -> Grid:
    entries = average_entries(report, positive=positive_class(report))
    metrics = next(entry.names for entry in entries if entry.subject == "weighted")
    rows = [
        [Cell(words.title(entry.subject), below=_meaning(entry.subject, report)), *metric_cells(entry, metrics)]
        for entry in entries
    ]
    return Grid([Heading("Average", "name"), *(_heading(metric, "macro") for metric in metrics)], rows)


def _meaning(average: str, report: Document) -> str:
    meaning = words.AVERAGE_MEANINGS[average]
    return meaning.replace("every row", "every span") if has_spans(report) else meaning


def overall(report: Document) -> Grid:
    titles, rows = ("Model", "Baseline", "Change") if "delta" in report else ("Value",), []
    for scope, metric, *figures in overall_entries(report):
        meaning = words.meaning(scope, metric) + (f" {calibration(report)}" if metric == "ece" else "")
        rows.append([Cell(words.title(metric), below=meaning), *map(number, figures[: len(titles)])])
    return Grid([Heading("Metric", "name"), *map(Heading, titles)], rows)


def changes(report: Document) -> list[Grid]:
    """The averages and the classes against the baseline, on one scale."""
    if "delta" not in report:
        return []
    delta, baseline, positive = report["delta"], report["baseline"], positive_class(report)
    by_average, by_class = (
        list(zip(entries(delta, True, positive), entries(baseline, False, positive), strict=True))
        for entries in (average_entries, class_entries)
    )
    metrics = [metric for metric in MAIN_COLUMNS if metric in delta["macro"]]
    extent = extent_of(entry[metric] for entry, _ in (*by_average, *by_class) for metric in metrics)
    columns = [*(Heading(f"Δ {words.title(metric)}", "change") for metric in metrics), Heading("Baseline F1")]

    def cells(pair: tuple[Entry, Entry], spell: Callable[[Any], str]) -> list[Cell]:
        entry, old = pair
        return [Cell(spell(entry.subject)), *(change(entry[metric], extent) for metric in metrics), number(old["f1"])]

    return [
        Grid([Heading("Average", "name"), *columns], [cells(pair, words.title) for pair in by_average]),
        _BY_LOSS.grid([Heading("Class", "name"), *columns], by_class, lambda pair: cells(pair, words.label)),
    ]


def thresholds(report: Document) -> tuple[str, str, Grid] | None:
    """With their objective, and what they promise."""
    objective, metrics, entries = threshold_entries(report)
    if not entries:
        return None

    def cells(entry: tuple[str, Entry]) -> list[Cell]:
        rule, own = entry
        said = (
            Cell(words.typeset(rule), own.value("threshold"))
            if own.part
            else Cell("No threshold meets the aim", tone="warning")
        )
        return [name(own.subject), said, *metric_cells(own, metrics)]

    columns = [Heading("Class", "name"), Heading("Predict it when", "rule")]
    columns += [Heading(words.title(metric), metric_kind(metric)) for metric in metrics]
    return objective, about_thresholds(report), _BY_BEST_F1.grid(columns, entries, cells)


def auto_accept(report: Document) -> tuple[str, str, Grid | None] | None:
    """With its title, and what it promises."""
    if "auto_accept" not in report:
        return None
    own = accept_entry(report)
    columns = [Heading("Accept when", "rule"), Heading("Accuracy", "bar"), Heading("Coverage", "bar")]
    grid = Grid(columns, [[Cell(words.typeset(own.rule)), bar(own.accuracy), bar(own.coverage)]]) if own else None
    return accept_title(report), about_accepting(report), grid


def confusions(report: Document) -> Grid | None:
    if not (mistakes := confusion_entries(report)):
        return None
    rows, largest = [], extent_of(mistake.size for mistake in mistakes)
    for true, predicted, figure, error in mistakes:
        size = number(figure)
        size.bar, size.tone = (0, round(100 * ((figure.value or 0) / largest), 1)), "loss"
        rows.append([name(true), name(predicted), *([Cell(words.title(error))] if error else []), size])
    titles = ["True class", "Predicted as", *(["Mistake"] if has_spans(report) else [])]
    return Grid([*(Heading(title, "name") for title in titles), Heading("Count", "bar")], rows)


def span_errors(report: Document) -> Grid | None:
    titles = ("Model", "Baseline") if "baseline" in report else ("Spans",)
    rows = [
        [Cell(words.title(error), below=words.meaning(scope, error)), *map(number, figures[: len(titles)])]
        for scope, error, *figures in span_error_entries(report)
    ]
    return Grid([Heading("Mistake", "name"), *map(Heading, titles)], rows) if rows else None


def _heading(metric: str, scope: str) -> Heading:
    return Heading(words.title(metric), metric_kind(metric), words.meaning(scope, metric), metric not in MAIN_COLUMNS)

"""The tables of estimated numbers. None of them holds a measured one."""

from collections.abc import Iterator

from classmetrics.outputs.html import words
from classmetrics.outputs.html.grid import (
    Cell,
    Grid,
    Heading,
    WorstFirst,
    as_estimate,
    bar,
    metric_cells,
    metric_kind,
    number,
)
from classmetrics.outputs.html.groups import group_cell, group_heading
from classmetrics.outputs.html.sections import BY_F1, with_undefined_explained
from classmetrics.outputs.tables import (
    Entry,
    accuracy_name,
    average_entries,
    class_entries,
    estimate_of,
    estimated_names,
    figure,
    has_gates_on,
    positive_class,
    verdict_on,
)
from classmetrics.schemas.formats import Document

_BY_MACRO_F1 = WorstFirst[tuple[int, Document]](
    "groups", "Lowest estimated macro F1", lambda own: own[1]["estimated"]["macro"]["f1"]
)


def grids(report: Document) -> Iterator[Grid]:
    if estimate := estimate_of(report):
        classes, averages = (own(estimate, positive=positive_class(report)) for own in (class_entries, average_entries))
        yield with_undefined_explained(_by_class(classes), report)
        yield _by_average(averages)
    is_gated, every = has_gates_on("estimated", report), enumerate(report.get("groups", ()))
    if groups := [(place, group) for place, group in every if (group["estimated"] if is_gated else estimate_of(group))]:
        yield _by_group(report, groups)


def _by_class(entries: list[Entry]) -> Grid:
    metrics = _estimated_metrics(entries)
    return BY_F1.grid(_columns("Class", metrics), entries, lambda own: _cells(words.label(own.subject), own, metrics))


def _by_average(entries: list[Entry]) -> Grid:
    metrics = _estimated_metrics(entries)
    return Grid(_columns("Average", metrics), [_cells(words.title(own.subject), own, metrics) for own in entries])


def _estimated_metrics(entries: list[Entry]) -> list[str]:
    """The predictions are known."""
    return [name for name in estimated_names(entries) if name != "predicted"]


def _columns(subject: str, metrics: list[str]) -> list[Heading]:
    return [Heading(subject, "name"), *(Heading(f"≈ {words.title(name)}", metric_kind(name)) for name in metrics)]


def _cells(subject: str, entry: Entry, metrics: list[str]) -> list[Cell]:
    return [Cell(subject), *map(as_estimate, metric_cells(entry, metrics))]


def _by_group(report: Document, groups: list[tuple[int, Document]]) -> Grid:
    accuracy, gated = accuracy_name(report), has_gates_on("estimated", report)
    has_forecasts = any("backtest" in group["estimated"] for _, group in groups)

    def cells(entry: tuple[int, Document]) -> list[Cell]:
        own = entry[1]["estimated"]
        return [
            group_cell(*entry),
            *([Cell(verdict_on("estimated", entry[1]) or "")] if gated else []),
            Cell(own["basis"].capitalize()),
            number(figure(own, "rows")),
            as_estimate(bar(figure(own["overall"], accuracy))),
            as_estimate(bar(figure(own["macro"], "f1"))),
            *([_past_error(own.get("backtest"))] if has_forecasts else []),
        ]

    columns = [
        group_heading(report),
        *([Heading("≈ Verdict", "verdict")] if gated else []),
        Heading("Basis", "name"),
        Heading("For rows"),
        Heading(f"≈ {words.title(accuracy)}", "bar"),
        Heading("≈ Macro F1", "bar"),
        *([Heading("Past error in accuracy")] if has_forecasts else []),
    ]
    return _BY_MACRO_F1.grid(columns, groups, cells)


def _past_error(backtest: Document | None) -> Cell:
    if backtest is None:
        return Cell()
    cell, windows = number(figure(backtest, "mean_error")), backtest["windows"]
    cell.below = f"in {windows:,} {'window' if windows == 1 else 'windows'}"
    return cell

"""The tables of the comparison's page."""

from dataclasses import replace

from classmetrics.outputs.figures import label_text
from classmetrics.outputs.html import words
from classmetrics.outputs.html.grid import Cell, Grid, Heading, WorstFirst, name, number
from classmetrics.outputs.leaderboard.classes import ClassStanding, class_metric
from classmetrics.outputs.leaderboard.tables import class_figures, has_runs, has_unanswered, model_entries
from classmetrics.outputs.tables import Figure
from classmetrics.schemas.formats import Document

_MOST_MODELS = 8  # as columns; more would hardly fit a desktop's width
_BY_LEAD = WorstFirst[ClassStanding]("classes", "Largest lead", lambda own: -own.lead, 1_000)


def ranking(board: Document) -> Grid:
    """The name leads, since the first column stays in view when the rest scrolls."""
    entries = model_entries(board)
    columns = {
        Heading("Model", "name"): [name(own.name) for own in entries],
        Heading("Rank"): [_count(own.rank) for own in entries],
        Heading("Rank range"): [Cell(own.rank_range, own.rank_low) for own in entries],
        Heading("Runs"): [_count(own.runs) for own in entries] if has_runs(board) else [],
        Heading("Value"): [number(own.value) for own in entries],
        Heading("Delta to the first"): [replace(number(own.delta), value=_delta(own.delta)) for own in entries],
        Heading("Tied with the best"): [Cell((own.tie or words.NO_VALUE).capitalize()) for own in entries],
        Heading("Unanswered"): [number(own.unanswered) for own in entries] if has_unanswered(board) else [],
    }
    shown = {heading: cells for heading, cells in columns.items() if cells}
    grid = Grid(list(shown), [list(row) for row in zip(*shown.values(), strict=True)], sortable=True)
    return replace(grid, note=f"All {len(entries):,} models.") if grid.is_long else grid


def _delta(delta: Figure | None) -> float | None:
    """The first model's empty cell sorts as the 0 that it is."""
    return delta.value if delta else 0


def by_class(board: Document, standings: list[ClassStanding]) -> Grid:
    """The first few models each have a column. A class's best model is named, since it may be any."""
    names, metric = [label_text(model["name"]) for model in board["ranking"]], class_metric(board)
    models, is_ever_behind = min(len(names), _MOST_MODELS), any(own.best for own in standings)

    def cells(own: ClassStanding) -> list[Cell]:
        values = list(map(number, class_figures(own, metric)[:models]))
        if own.best:
            values[0].tone = "behind"
        for cell in values:
            if cell.value and cell.value == own.values[own.best]:
                cell.tone = "best"
        best = [Cell(names[own.best]), number(Figure(own.lead, is_change=True))] if own.best else [Cell(), Cell()]
        return [name(own.label), _count(own.support), *(best if is_ever_behind else ()), *values]

    columns = [Heading("Class", "name"), Heading("Support")]
    columns += [Heading("Best, if not the first", "name"), Heading("Lead")] if is_ever_behind else []
    columns += [Heading(own, "model") for own in names[:models]]
    grid = _BY_LEAD.grid(columns, standings, cells)
    notes = [
        f"Columns for the first {models} of {len(names):,} models." * (models < len(names)),
        "* 0/0, shown as zero_division." * any(cell.text.endswith("*") for row in grid.rows for cell in row[-models:]),
        grid.note,
    ]
    return replace(grid, note=" ".join(filter(None, notes)))


def _count(value: float) -> Cell:
    return number(Figure(value, is_count=True))

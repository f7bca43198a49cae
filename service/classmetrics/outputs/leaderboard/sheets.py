"""The comparison's tables with their cells as text, for the terminal and for Markdown. They use the JSON names."""

from itertools import accumulate

from rich.cells import cell_len

from classmetrics.outputs.figures import count_text, figure_text
from classmetrics.outputs.leaderboard.classes import ClassStanding, class_metric, class_standings
from classmetrics.outputs.leaderboard.tables import class_figures, has_runs, has_unanswered, is_loss, model_entries
from classmetrics.outputs.sheets import Name, Sheet, name_cell
from classmetrics.schemas.formats import Document

_MOST_CLASSES = 10
_ROOM_FOR_MODELS = 56  # of a line's characters; the class and its best model need the rest


def ranking_sheet(board: Document) -> Sheet:
    entries = model_entries(board)
    columns = {
        "rank": [str(own.rank) for own in entries],
        "range": [own.rank_range for own in entries],
        "name": [name_cell(own.name) for own in entries],
        "runs": [count_text(own.runs) for own in entries] if has_runs(board) else [],
        "value": [figure_text(own.value) for own in entries],
        "delta": [figure_text(own.delta) for own in entries],
        "tied_with_best": [own.tie or "-" for own in entries],
        "unanswered": [figure_text(own.unanswered) for own in entries] if has_unanswered(board) else [],
    }
    shown = {title: cells for title, cells in columns.items() if cells}
    rows = [list(row) for row in zip(*shown.values(), strict=True)]
    return Sheet(list(shown), rows, left=3, title="Lower is better" * is_loss(board))


def class_sheet(board: Document) -> Sheet:
    """The first few models each have a column. The last names a class's best model, which may be any."""
    standings, metric = class_standings(board), class_metric(board)
    names = [name_cell(model["name"]) for model in board["ranking"]]
    widths = accumulate(max(cell_len(name), len("0.000")) + 2 for name in names)
    models = max(1, sum(width <= _ROOM_FOR_MODELS for width in widths))
    classes, choice = _chosen(standings)
    rows, has_undefined = [], False
    for own in classes:
        figures = class_figures(own, metric)
        has_undefined |= any(figure.is_undefined for figure in figures[:models])
        best = Name(f"{names[own.best]} {figure_text(figures[own.best])}") if own.best else ""
        rows.append([name_cell(own.label), count_text(own.support), *map(figure_text, figures[:models]), best])
    notes = [
        choice,
        f"The first {models} of {len(names):,} models." * (models < len(names)),
        "* 0/0, shown as zero_division" * has_undefined,
    ]
    header = ["label", "support", *names[:models], "best, if not the first"]
    title = f"{metric} by class, which describes these rows and is no test"
    return Sheet(header, rows, title=title, note=" ".join(filter(None, notes)))


def _chosen(standings: list[ClassStanding]) -> tuple[list[ClassStanding], str]:
    """The classes to show, and how they were chosen."""
    if len(standings) <= _MOST_CLASSES:
        return standings, ""
    lost = sorted((own for own in standings if own.best), key=lambda own: -own.lead)[:_MOST_CLASSES]
    return lost, f"The {len(lost)} of {len(standings):,} classes where the first model is furthest behind."

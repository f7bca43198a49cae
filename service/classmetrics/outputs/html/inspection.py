"""The tables of weak slices and of wrong rows, each with the words that go above it."""

from classmetrics.errors import printable
from classmetrics.outputs.figures import excerpt
from classmetrics.outputs.html import words
from classmetrics.outputs.html.grid import MOST_ROWS, Cell, Grid, Heading, bar, cut_note, name, number
from classmetrics.outputs.inspection import MistakeEntry, about_mistakes, about_slices, mistake_entries, slice_entries
from classmetrics.schemas.formats import Document

_TITLES = {"y_true": "Truth", "y_pred": "Predicted", "y_baseline": "Baseline", "id": "ID"}


def slices(report: Document) -> tuple[str, Grid | None] | None:
    if "slices" not in report:
        return None
    columns = [
        Heading("Where", "name"),
        Heading("Rows"),
        Heading("Accuracy", "bar"),
        Heading("On the rest", "bar"),
        Heading("Weakest class", "name"),
    ]
    rows = [
        [Cell(own.where), number(own.rows), bar(own.accuracy), bar(own.rest_accuracy), name(own.weakest_class)]
        for own in slice_entries(report)
    ]
    return about_slices(report), Grid(columns, rows) if rows else None


def mistakes(report: Document) -> tuple[str, Grid | None] | None:
    if "mistakes" not in report:
        return None
    if not (entries := mistake_entries(report)):
        return about_mistakes(report), None
    first = entries[0]
    columns = [Heading(_TITLES.get(fact) or words.title(fact), "name") for fact in first.facts]
    columns += [Heading("Confidence")] if first.confidence else []
    columns += [Heading(words.label(column), "text") for column in first.shown]
    note = cut_note(MOST_ROWS, len(entries), "listed rows")
    return about_mistakes(report), Grid(columns, list(map(_cells, entries[:MOST_ROWS])), note)


def _cells(entry: MistakeEntry) -> list[Cell]:
    confidence = [number(entry.confidence)] if entry.confidence else []
    return [*map(Cell, entry.facts.values()), *confidence, *map(_shown, entry.shown.values())]


def _shown(text: str) -> Cell:
    """One that had to be cut opens to its whole text, in its own lines."""
    short = excerpt(text)
    return Cell(short, whole="" if short == printable(text) else "\n".join(map(printable, text.splitlines())))

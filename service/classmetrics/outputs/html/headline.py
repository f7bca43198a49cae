"""The numbers most often quoted. Which those are depends on the task."""

from collections.abc import Iterator
from typing import NamedTuple

from classmetrics.outputs.html import words
from classmetrics.outputs.html.grid import Cell, as_estimate, number
from classmetrics.outputs.tables import Figure, accuracy_name, estimate_of, figure, has_spans, positive_class
from classmetrics.schemas.formats import Document

_OF_POSITIVE = ("roc_auc", "average_precision", "precision", "recall")
_OF_ORDER = ("quadratic_kappa", "mean_absolute_error")


class Tile(NamedTuple):
    title: str
    cell: Cell
    change: Cell | None = None  # from the baseline


class _Quoted(NamedTuple):
    title: str
    scope: str
    name: str


def tiles(report: Document) -> list[Tile]:
    shown = []
    for quoted in _chosen(report):
        change = _figure(report, report["delta"], quoted) if "delta" in report else None
        cell = number(_figure(report, report, quoted))
        shown.append(Tile(quoted.title, cell, change and number(change._replace(is_change=True))))
    return shown


def estimated_tiles(report: Document) -> list[Tile]:
    """The same ones, so that each stands under its measured value."""
    if not (estimate := estimate_of(report)):
        return []
    return [Tile(own.title, as_estimate(number(_figure(report, estimate, own)))) for own in _chosen(report)]


def _chosen(report: Document) -> Iterator[_Quoted]:
    accuracy = _Quoted(words.title(accuracy_name(report)), "overall", accuracy_name(report))
    if "roc_auc" in _positive_row(report, report):
        label = words.class_name(positive_class(report))
        yield from (_Quoted(f"{words.title(name)} of {label}", "positive", name) for name in _OF_POSITIVE)
        yield accuracy
    elif has_spans(report):
        yield from (_Quoted(f"Micro {name}", "micro", name.lower()) for name in ("F1", "precision", "recall"))
        yield _Quoted("Macro F1", "macro", "f1")
    elif _OF_ORDER[0] in report["overall"]:
        yield from (_Quoted(words.title(name), "overall", name) for name in _OF_ORDER)
        yield from (accuracy, _Quoted("Macro F1", "macro", "f1"))
    else:
        yield accuracy
        yield from (_Quoted(f"Macro {name}", "macro", name.lower()) for name in ("precision", "recall", "F1"))


def _figure(report: Document, model: Document, quoted: _Quoted) -> Figure | None:
    return figure(_positive_row(report, model) if quoted.scope == "positive" else model[quoted.scope], quoted.name)


def _positive_row(report: Document, model: Document) -> Document:
    positive = positive_class(report)
    return next((row for row in model["per_class"] if row["label"] == positive), {})

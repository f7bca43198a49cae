"""The entries of the tables that say where to look: weak slices, and wrong rows."""

from typing import Any, NamedTuple

from classmetrics.errors import printable
from classmetrics.outputs.summary import condition_phrase
from classmetrics.outputs.tables import NO_ANSWER, Figure, has_spans, spelled
from classmetrics.schemas.formats import Document

_OF_MISTAKE = ("row", "file", "id", "y_true", "y_pred", "y_baseline")


class SliceEntry(NamedTuple):
    where: str
    rows: Figure
    accuracy: Figure
    rest_accuracy: Figure
    weakest_class: Any


def slice_entries(report: Document) -> list[SliceEntry]:
    return [
        SliceEntry(
            printable(" and ".join(map(condition_phrase, own["conditions"]))),
            Figure(own["rows"], is_count=True),
            Figure(own["accuracy"]),
            Figure(own["rest_accuracy"]),
            "-" if own["weakest_class"] is None else own["weakest_class"],
        )
        for own in report["slices"]
    ]


def about_slices(report: Document) -> str:
    if not report["slices"]:
        return "No slice is clearly worse than the rest."
    return "The model is clearly worse on these rows than on the rest. The clearest come first, and they may overlap."


class MistakeEntry(NamedTuple):
    facts: dict[str, str]  # which row it is, and its labels, by their JSON names
    confidence: Figure | None
    shown: dict[str, str]  # its cells as they came, by column


def mistake_entries(report: Document) -> list[MistakeEntry]:
    """All have the same facts and columns."""
    return [
        MistakeEntry(
            {name: _fact(name, own[name]) for name in _OF_MISTAKE if name in own},
            Figure(own["confidence"]) if "confidence" in own else None,
            {name: "(missing)" if cell is None else cell for name, cell in own.get("columns", {}).items()},
        )
        for own in report["mistakes"]
    ]


def span_text(span: Document) -> str:
    return f"{span['label']} {span['start']}-{span['end']}" + (f" ({span['error']})" if "error" in span else "")


def _fact(name: str, value: Any) -> str:
    if value is None:
        return "-" if name in ("row", "id") else NO_ANSWER
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return ", ".join(printable(span_text(span)) for span in value if "error" in span) or "(none wrong)"
    if isinstance(value, list):
        return ", ".join(map(spelled, value)) if value else "(none)"
    return spelled(value.replace("\t", ", ") if name == "id" else value)


def about_mistakes(report: Document) -> str:
    if not report["mistakes"]:
        return "No scored row is wrong."
    first = report["mistakes"][0]
    order = "the rows are spread over the commonest confusions"
    if "confidence" in first:
        order = "the surest mistakes come first, and those are often wrong labels"
    only_wrong = " Only the wrong spans are shown, each with its start and end." * has_spans(report)
    if "y_baseline" in first:
        return f"Rows that the baseline got right come first, then the others. In each part, {order}.{only_wrong}"
    return f"{order.capitalize()}.{only_wrong}"

"""The threshold from which answers can be taken unseen, and what a threshold for a target promises of new rows."""

from typing import NamedTuple

from classmetrics.outputs.tables import Cutoff, Figure, digits_apart
from classmetrics.schemas.formats import Document

_OF_CLASSES = ("target_precision", "target_recall", "target_fpr")


class AcceptEntry(NamedTuple):
    rule: Cutoff
    accuracy: Figure
    coverage: Figure


def accept_entry(report: Document) -> AcceptEntry | None:
    if not (own := report["auto_accept"]):
        return None
    accuracy = Figure(own["accuracy"], digits=digits_apart(3, report["options"]["target_accuracy"], own["accuracy"]))
    return AcceptEntry(Cutoff("confidence", ">=", own["threshold"]), accuracy, Figure(own["coverage"]))


def accept_title(report: Document) -> str:
    return f"Answers to accept unseen, for an accuracy of {report['options']['target_accuracy']:.10g}"


def about_accepting(report: Document) -> str:
    if report["auto_accept"]:
        return f"Coverage is their share of all rows. {_promise(report)}"
    return f"No threshold meets the target{_surely(report)}."


def about_thresholds(report: Document) -> str:
    """Of the classes' own. Empty if they have no target."""
    return _promise(report) if any(name in report["options"] for name in _OF_CLASSES) else ""


def _promise(report: Document) -> str:
    if surely := _surely(report):
        return f"A threshold is given only if it meets the target{surely}."
    return (
        "A threshold that just meets the target on these rows will miss it on new rows about half the time. "
        "For a promise, set confidence_level."
    )


def _surely(report: Document) -> str:
    level = report["options"].get("confidence_level")
    return f" on new rows, with {100 * level:.10g}% confidence" if level else ""

"""What the formats all need to know of a report."""

from operator import itemgetter

from classmetrics.errors import printable
from classmetrics.schemas.report import Document

AVERAGES = ("macro", "micro", "weighted", "samples")
MAIN_RATIOS = ("precision", "recall", "f1", "fbeta")
MAIN_COLUMNS = (*MAIN_RATIOS, "support", "predicted", "roc_auc", "average_precision")


def accuracy_name(report: Document) -> str:
    return "accuracy" if "accuracy" in report["overall"] else "subset_accuracy"


def weakest_class(section: Document) -> Document | None:
    """Of the classes that occur, the row with the lowest F1."""
    scored = (row for row in section["per_class"] if row["support"] and row["f1"] is not None)
    return min(scored, key=itemgetter("f1"), default=None)


def spelled(value: object) -> str:
    """A caller's value, with what would hide or reorder the text around it spelled out."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return printable(str(value))

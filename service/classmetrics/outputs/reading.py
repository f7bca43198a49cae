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


def thresholds(report: Document) -> list[Document]:
    """Each class's best threshold with its `label` and `rule`. For label sets, in the order that `threshold` takes."""
    found = []
    for row in report["per_class"]:
        if best := row.get("best_threshold"):
            # Every digit is printed, because a rounded threshold selects other rows.
            is_other_class = report["options"].get("pos_label", row["label"]) != row["label"]
            rule = f"<= {0.0 - best['threshold']!r}" if is_other_class else f">= {best['threshold']!r}"
            found.append(best | {"label": row["label"], "rule": rule})
    return sorted(found, key=lambda best: best.get("score_column", 0))


def score_name(report: Document) -> str:
    return "log-odds" if report["options"].get("score_type") == "logits" else "score"


def spelled(value: object) -> str:
    """A caller's value, with what would hide or reorder the text around it spelled out."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return printable(str(value))

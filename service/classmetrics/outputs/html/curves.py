"""Charts of the scores: ROC, precision-recall and reliability."""

from collections.abc import Callable, Iterator

from classmetrics.outputs.html import words
from classmetrics.outputs.html.charts import MOST_LINES, Chart, Line, Point, round_axis
from classmetrics.schemas.reply import Document


def charts(report: Document) -> Iterator[Chart]:
    curves = report.get("curves", {})
    rows = {row["label"]: row for row in report["per_class"]}
    classes = [rows[own["label"]] | own for own in curves.get("per_class", ()) if own["precision_recall"]]
    note = ""
    if len(classes) > MOST_LINES:
        note = f"The {MOST_LINES} of {len(classes):,} classes with the lowest average precision."
        classes = sorted(classes, key=lambda row: row["average_precision"])[:MOST_LINES]

    def lines(curve: str, points: Callable[[Document], list[Point]], area: str, title: str) -> list[Line]:
        return [
            Line(
                words.label(row["label"]), points(row[curve]) if row[curve] else [], f"{title} {words.ratio(row[area])}"
            )
            for row in classes
        ]

    if any(row["roc"] for row in classes):
        x, y = round_axis("False positive rate"), round_axis("True positive rate")
        yield Chart("ROC", x, y, lines("roc", _roc, "roc_auc", "AUC"), note, diagonal=True)
    if classes:
        x, y = round_axis("Recall"), round_axis("Precision")
        yield Chart("Precision and recall", x, y, lines("precision_recall", _steps, "average_precision", "AP"), note)
    if bins := curves.get("reliability"):
        points = [
            Point(stated, observed, f"Stated {stated:.3f}, observed {observed:.3f}, count {words.count(count)}")
            for stated, observed, count in zip(bins["confidence"], bins["observed"], bins["count"], strict=True)
        ]
        line = Line("Model", points, f"ECE {words.ratio(report['overall']['ece'])}")
        x, y = round_axis("Stated probability"), round_axis("Share that came true")
        yield Chart("Reliability", x, y, [line], "The diagonal is perfect calibration.", diagonal=True)


def _roc(curve: Document) -> list[Point]:
    return list(map(Point, curve["fpr"], curve["tpr"]))


def _steps(curve: Document) -> list[Point]:
    """Steps, as average precision sums them: a slope would promise a precision that no threshold gives."""
    recall = curve["recall"]
    steps = zip([0, *recall], recall, curve["precision"], strict=False)
    return [Point(x, precision) for start, end, precision in steps for x in (start, end)]

"""Charts of the scores: ROC, precision-recall and reliability."""

from collections.abc import Iterator
from dataclasses import replace
from math import dist, sqrt
from typing import NamedTuple

from classmetrics.core.metrics.calibration import BINS
from classmetrics.outputs.figures import count_text
from classmetrics.outputs.html import words
from classmetrics.outputs.html.charts import MOST_LINES, Chart, Line, Point, compact, round_axis
from classmetrics.outputs.tables import Cutoff, cutoff, figure, positive_class
from classmetrics.schemas.formats import Document

_TIPS_APART, _TEXTS_APART = 0.07, 0.3  # as shares of the plot's side
_GOOD_ECE = 0.05  # a rule of thumb
_RARE = 0.1


class _Plot(NamedTuple):
    title: str
    curve: str
    x: str
    y: str  # as the curve names it
    y_metric: str  # and as a best threshold does
    area: str
    area_title: str
    free_side: int  # of the curve, for text: 1 is its right and -1 its left


_ROC = _Plot("ROC", "roc", "fpr", "tpr", "recall", "roc_auc", "AUC", 1)
_STEPS = _Plot(
    "Precision and recall", "precision_recall", "recall", "precision", "precision", "average_precision", "AP", -1
)


def charts(report: Document) -> Iterator[Chart]:
    curves = report.get("curves", {})
    rows = {row["label"]: row for row in report["per_class"]}
    classes = [rows[own["label"]] | own for own in curves.get("per_class", ()) if own["precision_recall"]]
    # The other class's curves say nothing new about the one score, and flatter it.
    classes = [row for row in classes if row["label"] == positive_class(report)] or classes
    is_alone = len(classes) == 1
    note = "The numbers are rounded thresholds: point at a curve for exact ones."
    note += " A ring is the best one, which the legend gives in full." * any(row["best_threshold"] for row in classes)
    if len(classes) > MOST_LINES:
        note = f"The {MOST_LINES} of {len(classes):,} classes with the lowest average precision. {note}"
        classes = sorted(classes, key=lambda row: row["average_precision"])[:MOST_LINES]
    for plot in (_ROC, _STEPS):
        if any(row[plot.curve] for row in classes):
            x, y = round_axis(words.title(plot.x)), round_axis(words.title(plot.y_metric))
            lines = [_line(report, row, plot, is_alone) for row in classes]
            yield Chart(plot.title, x, y, lines, note, diagonal=plot is _ROC)
    if (bins := curves.get("reliability")) and bins["count"]:
        yield _reliability(report, bins)


def _line(report: Document, row: Document, plot: _Plot, has_texts: bool) -> Line:
    name, summary = words.label(row["label"]), f"{plot.area_title} {words.ratio(row[plot.area])}"
    if not (curve := row[plot.curve]):
        return Line(name, [], summary)

    def mark(x: float, y: float, threshold: float) -> Point:
        rule = cutoff(report, row["label"], threshold)
        tip = f"{name} · {words.typeset(rule)} · {words.title(plot.x)} {x:.3f} · {words.title(plot.y_metric)} {y:.3f}"
        fits = has_texts and 0 <= x + plot.free_side * _TEXTS_APART * 2 / 3 <= 1
        offset = 7 * plot.free_side, 14 if y > _TIPS_APART else -6
        return Point(x, y, tip, text=_rounded(rule) * fits, text_offset=offset)

    rings = []
    if best := row["best_threshold"]:
        rings.append(replace(mark(best[plot.x], best[plot.y_metric], best["threshold"]), is_ringed=True, text=""))
        summary += f", ring at {words.typeset(cutoff(report, row['label'], best['threshold']))}"
    points = zip(curve[plot.x], curve[plot.y], curve["threshold"], strict=True)
    tipped = _spread([mark(*point) for point in points if point[2] is not None], _TIPS_APART, rings)
    written = _spread([point for point in tipped if point.text], _TEXTS_APART, rings)
    marks = [point if point in written else replace(point, text="", radius=0) for point in tipped]
    drawn = list(map(Point, curve["fpr"], curve["tpr"])) if plot is _ROC else _steps(curve)
    return Line(name, drawn, summary, marks=[*marks, *rings])


def _spread(points: list[Point], apart: float, taken: list[Point]) -> list[Point]:
    kept = list(taken)
    for point in points:
        if all(dist((point.x, point.y or 0), (other.x, other.y or 0)) >= apart for other in kept):
            kept.append(point)
    return kept[len(taken) :]


def _rounded(rule: Cutoff) -> str:
    """It has no sign, since it is no rule to type back. Probabilities crowd near 1, and must not all read 1."""
    least = 2 if abs(rule.value) < 1 else 4
    texts = (f"{rule.value:.{digits}g}" for digits in range(least, 18))
    return f"≈ {next(text for text in texts if text != '1' or rule.value == 1)}"


def _steps(curve: Document) -> list[Point]:
    """Steps, as average precision sums them: a slope would promise a precision that no threshold gives."""
    recall = curve["recall"]
    steps = zip([0, *recall], recall, curve["precision"], strict=False)
    return [Point(x, precision) for start, end, precision in steps for x in (start, end)]


def _reliability(report: Document, bins: Document) -> Chart:
    points: list[Point] = []
    for stated, observed, count in zip(bins["confidence"], bins["observed"], bins["count"], strict=True):
        tip = f"Stated {stated:.3f}, came true {observed:.3f}, count {count_text(count)}"
        radius = round(1.5 + 5.5 * sqrt(count / max(bins["count"])), 1)
        # Up and to the left clears a rising line. Where that is taken or off the plot, it goes below or above.
        is_taken = bool(points) and points[-1].text_offset[1] < 0 and abs(observed - (points[-1].y or 0)) < 0.06
        offset = (0, radius + 11) if is_taken and observed > 0.1 else (-2 * (stated > 0.1), -radius - 3)
        points.append(Point(stated, observed, tip, text=compact(count), text_offset=offset, radius=radius))
    line = Line("Model", points, f"ECE {words.ratio(report['overall']['ece'])}")
    x, y = round_axis("Stated probability"), round_axis("Share that came true")
    counted = "pairs of row and label" if "samples" in report else "rows"
    note = f"The diagonal is perfect. A dot's size and number give its {counted}. {calibration(report)}"
    return Chart("Reliability", x, y, [line], note, diagonal=True)


def calibration(report: Document) -> str:
    """Whether the ECE is good."""
    ece = figure(report["overall"], "ece")
    if ece is None or ece.value is None:
        return ""
    low, high = ece.interval or (ece.value, ece.value)
    rule = f"and the rule of thumb is at most {100 * _GOOD_ECE:g}"
    judgement = "These rows cannot tell whether the calibration is good"
    if low > _GOOD_ECE:
        is_sure = ece.interval or low - sqrt(BINS / report["rows"]) > _GOOD_ECE  # over twice what chance adds
        judgement = "The calibration is poor" if is_sure else "The calibration is poor, or the rows are too few"
    elif (share := _share_of_positives(report)) is not None and share < _RARE:
        judgement, rule = "ECE says little here", f"which is easy when only {share:.1%} come true"
    elif high <= _GOOD_ECE:
        judgement = "The calibration is good"
    return f"{judgement}: stated probabilities are off by {100 * ece.value:.1f} percentage points on average, {rule}."


def _share_of_positives(report: Document) -> float | None:
    """None where the stated probability is that of the prediction, and not of a class."""
    rows = [row for row in report["per_class"] if "samples" in report or row["label"] == positive_class(report)]
    total = sum(row["support"] + row["fp"] + row["tn"] for row in rows)
    return sum(row["support"] for row in rows) / total if total else None

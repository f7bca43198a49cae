"""Adds what scores tell to the results, class by class and group by group."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from classmetrics.core.arrays import Floats, Ints, Segments, divide
from classmetrics.core.calibration import calibration, positives, reliability
from classmetrics.core.estimates import class_averages
from classmetrics.core.evidence import LabelSets, Scores
from classmetrics.core.ranking import Ranking, Side
from classmetrics.core.results import Conventions, Estimate, Results


def add_score_metrics(results: Results, scores: Scores, conventions: Conventions) -> None:
    overall = calibration(scores, len(results.labels))
    if conventions.top_k:
        overall["top_k_accuracy"] = _top_k_accuracy(scores, len(results.labels), conventions.top_k)
    results.model["overall"] |= {name: Estimate(value) for name, value in overall.items()}
    if not scores.classes:
        return
    values = np.full((2, len(results.label)), np.nan)
    results.best_threshold = [None] * len(results.label)
    score_column = {label: column for column, label in enumerate(scores.classes, 1)}
    for position, ranking in _rankings(results, scores):
        values[:, position] = ranking.roc_auc(), ranking.average_precision()
        best = ranking.best_threshold(conventions.target_precision, conventions.target_recall)
        if best and isinstance(scores.truth, LabelSets):
            best["score_column"] = score_column[results.label[position]]
        results.best_threshold[position] = best
    support = results.model["per_class"]["support"].value
    averages = class_averages(values, support, results.classes, zero_division=np.nan)
    for row, name in enumerate(("roc_auc", "average_precision")):
        results.model["per_class"][name] = Estimate(values[row])
        for scope, (value, low, high) in zip(("macro", "weighted"), averages, strict=True):
            results.model[scope][name] = Estimate(value[row], (low[row], high[row]))


def curves(results: Results, scores: Scores) -> list[dict[str, Any]]:
    """Each group's curves."""
    drawn = [{"reliability": curve} for curve in reliability(scores, len(results.labels))]
    if not scores.classes:
        return drawn
    names = results.names(slice(None))
    per_class = [{"label": name, "roc": None, "precision_recall": None} for name in names]
    for position, ranking in _rankings(results, scores):
        per_class[position] |= ranking.curves()
    return [
        {"per_class": per_class[classes], **rest} for classes, rest in zip(results.classes.slices, drawn, strict=True)
    ]


def _rankings(results: Results, scores: Scores) -> Iterator[tuple[int, Ranking]]:
    """The ranking of each shown class that has a score."""
    is_positive = positives(scores, len(results.labels))
    weights = None if scores.mass.is_ones else scores.mass.weight
    labels = results.label.tolist()
    for rows, classes in zip(_rows_by_group(scores.groups), results.classes.slices, strict=True):
        position = {labels[shown]: shown for shown in range(classes.start, classes.stop)}
        weight = None if weights is None else weights[rows]
        for column, label in enumerate(scores.classes):
            if label not in position and scores.other_class not in position:
                continue
            values, positive = scores.values[rows, column], is_positive[rows, column]
            yes, no = Side.of(values, weight, positive), Side.of(values, weight, ~positive)
            if label in position:
                yield position[label], Ranking(yes, no)
            if scores.other_class in position:
                yield position[scores.other_class], Ranking(no.negated(), yes.negated())


def _rows_by_group(groups: Segments) -> list[Ints | slice]:
    if groups.count == 1:
        return [slice(None)]
    order = groups.index.argsort(kind="stable")
    return [order[rows] for rows in groups.take(order).slices]


def _top_k_accuracy(scores: Scores, classes: int, k: int) -> Floats:
    """Classes that tie with the true one share the places that are left."""
    true_score = scores.values[positives(scores, classes)][:, None]
    above, tied = (scores.values > true_score).sum(axis=1), (scores.values == true_score).sum(axis=1)
    credit = ((k - above) / tied).clip(0, 1)
    return divide(scores.groups.sum(credit * scores.mass.weight), scores.groups.sum(scores.mass.weight))

"""An estimator's classes and scores, as keywords for `evaluate`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from classmetrics.core.arrays import Floats
from classmetrics.errors import invalid, quote, quote_some
from classmetrics.schemas.options import Options
from classmetrics.scoring.paths import MetricPath


def has_indicators(predictions: Any) -> bool:
    """As scikit-learn holds label sets."""
    return getattr(predictions, "ndim", 1) == 2 and predictions.shape[1] > 1


def indicator_labels(truth: Any, predictions: Any) -> list[Any]:
    """A frame's column names, or else the positions."""
    return list(getattr(truth, "columns", range(predictions.shape[1])))


def classes_of(estimator: Any) -> list[Any]:
    classes = np.asarray(getattr(estimator, "classes_", [])).tolist()
    return [int(label) if isinstance(label, float) and label.is_integer() else label for label in classes]


def label_set_scores(estimator: Any, features: Any, paths: Sequence[MetricPath]) -> dict[str, Any]:
    scores, are_raw = _ask(estimator, features, paths)
    if isinstance(scores, list):  # a forest gives a matrix for each label, with one column if it saw only one value
        pairs = zip(scores, estimator.classes_, strict=True)
        scores = np.column_stack([own[:, np.asarray(values) == 1].sum(axis=1) for own, values in pairs])
    return {"y_score": scores, "score_type": "raw" if are_raw else None}


def class_scores(
    estimator: Any, features: Any, truth: Any, paths: Sequence[MetricPath], options: Options
) -> dict[str, Any]:
    if not (classes := classes_of(estimator)):
        raise invalid(f"{type(estimator).__name__} has no classes_, so the classes of its scores cannot be told.")
    answer, are_raw = _ask(estimator, features, paths)
    scores = np.asarray(answer).reshape(len(answer), -1)
    if are_raw and len(classes) > 2 and _scores_pairs(estimator):
        raise invalid('The estimator has a score for each pair of classes. Set decision_function_shape="ovr".')
    if len(classes) == 2 and scores.shape[1] == 1:  # it is the second class's
        scores = np.hstack([-scores if are_raw else 1 - scores, scores])
    if unseen := _unseen(truth, classes, options):  # the model gives no chance to what it was not trained on
        lowest = scores.min() - 1 if are_raw else 0
        scores, classes = np.pad(scores, ((0, 0), (0, len(unseen))), constant_values=lowest), classes + unseen
    return _by_class(scores, classes, options) | {"score_type": "raw" if are_raw else None}


def _ask(estimator: Any, features: Any, paths: Sequence[MetricPath]) -> tuple[Any, bool]:
    """The scores, and whether they only rank."""
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(features), False
    name = type(estimator).__name__
    for path in paths:
        if path.needs_probabilities:
            raise invalid(f"{quote(path.text)} needs probabilities, and {name} has no predict_proba.")
    if not hasattr(estimator, "decision_function"):
        raise invalid(f"Scores are needed, and {name} has neither predict_proba nor decision_function.")
    return estimator.decision_function(features), True


def _scores_pairs(estimator: Any) -> bool:
    """Three classes have three pairs, so the scores' shape does not tell."""
    if hasattr(estimator, "best_estimator_"):
        return _scores_pairs(estimator.best_estimator_)
    if hasattr(estimator, "steps"):
        return _scores_pairs(estimator.steps[-1][1])
    return getattr(estimator, "decision_function_shape", None) == "ovo"


def _unseen(truth: Any, classes: list[Any], options: Options) -> list[Any]:
    known = {*classes, *(options.na_values or ())}
    labels = dict.fromkeys(np.asarray(truth).ravel().tolist())
    # NaN and the like are missing, and no class.
    return [label for label in labels if isinstance(label, str | int | float) and label == label and label not in known]


def _by_class(scores: Floats, classes: list[Any], options: Options) -> dict[str, Any]:
    """As in scikit-learn, two classes have one score: the second's, unless `pos_label` names the first."""
    if len(classes) != 2 or options.top_k:
        return {"y_score": scores, "score_labels": classes}
    positive = classes[1] if options.pos_label is None else options.pos_label
    if positive not in classes:
        raise invalid(f"pos_label is {quote(positive)}, but the estimator's classes are {quote_some(classes)}.")
    return {"y_score": scores[:, classes.index(positive)], "pos_label": positive}

"""Binds score columns to their classes by name, and makes predictions from them where none were sent."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from classmetrics.core.arrays import ROUNDING, Bools, Floats, Ints, Label
from classmetrics.core.evidence import LabelSets
from classmetrics.errors import invalid, quote, quote_some
from classmetrics.inputs.labels import Classes, settle
from classmetrics.inputs.plan import Plan
from classmetrics.inputs.spellings import Values
from classmetrics.inputs.table import SCORE
from classmetrics.schemas.fields import Spelling

_IMPLIED = "the pair that a score implies"  # a place for labels, like a column's or an option's name
_SUM_TOLERANCE = 0.01 + ROUNDING


@dataclass(frozen=True)
class Binding:
    classes: list[int]  # of each score column
    other_class: int | None = None


def settle_with_scores(values: Values, plan: Plan) -> Classes:
    """The label rules, with the classes that the scores name or imply."""
    options = plan.options
    prefixed = [Spelling(key.removeprefix(SCORE)) for key in plan.names if key.startswith(SCORE)]
    if named := options.score_labels or prefixed:
        if len(named) < 2 and not plan.multilabel:
            raise invalid("Only one class has a score. Send it as one number a row, in y_score, with pos_label.")
        values = values | {"score_labels": [*named]}
    if options.pos_label is not None:
        values = values | {"pos_label": [options.pos_label]}
    classes = settle(values, options, plan.limits)
    if named or "y_score" not in plan.names:
        return classes

    # A baseline never changes the main report, so the classes that only it predicts have no say.
    seen = {label for place in ("y_true", "y_pred", "labels") for label in classes.named_in(place)}
    positive = classes.named_in("pos_label")
    if pair := _usual_pair([*seen, *positive]):
        implied: Values = {"pos_label": [pair[1]], _IMPLIED: [*pair]}
        return settle(implied | values, options, plan.limits)
    if not positive:
        raise invalid(
            "y_score has one number a row, so pos_label must say which class it is for: "
            f"{quote_some(sorted(seen), 5)}. "
            "In a table, y_score_column= with an empty name ignores the scores."
        )
    if len(seen) > 1 and positive[0] not in seen:
        raise invalid(
            f"pos_label is {quote(positive[0])}, which is none of the classes. If it is rare, list it in labels."
        )
    return classes


def bind(classes: Classes, columns: dict[str, Ints | LabelSets], missing: dict[str, Bools]) -> Binding:
    if "pos_label" not in classes.ids:
        return Binding(classes.ids["score_labels"].tolist() if "score_labels" in classes.ids else [])
    named = {int(label) for place in ("labels", _IMPLIED) for label in classes.ids.get(place, ())}
    dropped = missing["y_true"] | (missing["y_pred"] & (classes.options.missing_prediction == "drop"))
    for key in columns.keys() - {"y_baseline"}:
        labels = np.asarray(columns[key][~dropped]) if dropped.any() else classes.ids[key]
        named.update(np.bincount(labels)[: classes.no_answer].nonzero()[0].tolist())
    positive = int(classes.ids["pos_label"][0])
    others = named - {positive}
    return Binding([positive], others.pop() if len(others) == 1 else None)


def rows_without_scores(scores: Floats) -> Bools:
    return np.asarray(np.isnan(scores).any(axis=1))


def _usual_pair(labels: list[Label]) -> tuple[Label, Label] | None:
    """The negative and the positive class, if the labels are 0/1, -1/1 or booleans."""
    if labels and isinstance(labels[0], bool):
        return False, True
    return next((pair for pair in ((0, 1), (-1, 1)) if set(labels) <= set(pair)), None)


def are_probabilities(scores: Floats, multilabel: bool) -> bool:
    if scores.min() < 0 or scores.max() > 1:
        return False
    return multilabel or scores.shape[1] == 1 or bool(np.abs(scores.sum(axis=1) - 1).max() <= _SUM_TOLERANCE)


def predict(scores: Floats, binding: Binding, classes: Classes, plan: Plan) -> tuple[Ints | LabelSets, Any]:
    """Each row's prediction, and the threshold that made it. What a row without scores gets is of no account."""
    labels = np.array(binding.classes, np.int32)
    if len(labels) > 1 and not plan.multilabel:
        return labels[scores.argmax(axis=1)], None
    threshold = plan.options.threshold
    if threshold is None:
        if (scores < 0).any() or (scores > 1).any():
            raise invalid("Some scores lie outside [0, 1], so 0.5 is no natural cut. Set threshold, or send y_pred.")
        threshold = 0.5
    if isinstance(threshold, list) and len(threshold) != len(labels):
        raise invalid(
            f"threshold has {len(threshold):,} numbers for {len(labels):,} score columns. Give one, or one each."
        )
    chosen = scores >= np.array(threshold)
    if plan.multilabel:
        row, column = chosen.nonzero()
        return LabelSets(row.astype(np.int32), labels[column]), threshold
    if binding.other_class is None:
        raise invalid(
            f"A score under the threshold predicts the class other than {quote(classes.labels[labels[0]])}, but there "
            "is not exactly one. Send y_pred, or name the two classes in labels."
        )
    return np.array([binding.other_class, labels[0]], np.int32).take(chosen[:, 0].view(np.uint8)), threshold

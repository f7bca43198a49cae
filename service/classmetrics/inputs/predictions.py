"""Binds score columns to their classes by name, and makes predictions from them where none were sent."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from classmetrics.core.arrays import Floats, Ints, Label
from classmetrics.core.evidence import LabelSets
from classmetrics.errors import invalid, quote, quote_some
from classmetrics.inputs.labels import Classes, Values, settle
from classmetrics.inputs.plan import Plan
from classmetrics.inputs.table import SCORE
from classmetrics.schemas.fields import Spelling

_SUM_TOLERANCE = 0.01 + 1e-12


@dataclass(frozen=True)
class Binding:
    classes: list[int]  # of each score column
    other_class: int | None = None


def settle_with_scores(values: Values, plan: Plan) -> tuple[Classes, Binding]:
    options = plan.options
    prefixed = [Spelling(key.removeprefix(SCORE)) for key in plan.names if key.startswith(SCORE)]
    if named := options.score_labels or prefixed:
        classes = settle({**values, "score_labels": list(named)}, options, plan.limits)
        if len(named) < 2 and not plan.multilabel:
            raise invalid("Only one class has a score. Send it as one number a row, in y_score, with pos_label.")
        return classes, Binding(classes.ids["score_labels"].tolist())
    if "y_score" not in plan.names:
        return settle(values, options, plan.limits), Binding([])

    given: Values = {} if options.pos_label is None else {"pos_label": [options.pos_label]}
    classes = settle(values | given, options, plan.limits)
    pair = _usual_pair(classes.labels)
    if not given:
        if pair is None:
            raise invalid(
                "y_score has one number a row, so pos_label must say which class it is for: "
                f"{quote_some(classes.labels, 5)}. "
                "In a table, y_score_column= with an empty name ignores the scores."
            )
        given = {"pos_label": [pair[1]]}
    if pair is not None:
        classes = settle(values | given | {"the usual pair": list(pair)}, options, plan.limits)
    positive = int(classes.ids["pos_label"][0])
    # A baseline never changes the main report, so a class that only it predicts is not another class.
    named_here = {
        int(label) for place, ids in classes.ids.items() if place not in ("y_baseline", "pos_label") for label in ids
    }
    others = [label for label in named_here if label < classes.no_answer and label != positive]
    if len(others) > 1 and positive not in named_here:
        raise invalid(
            f"pos_label is {quote(classes.labels[positive])}, which is none of the classes. "
            "If it is just rare, list it in labels."
        )
    return classes, Binding([positive], others[0] if len(others) == 1 else None)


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

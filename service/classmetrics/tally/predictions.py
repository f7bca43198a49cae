"""Makes predictions from scores, where none were sent."""

from typing import Any

import numpy as np

from classmetrics.core.arrays import Floats, Ints
from classmetrics.core.evidence import LabelSets
from classmetrics.errors import invalid, quote, quote_some
from classmetrics.labels.classes import Classes
from classmetrics.request.plan import Plan
from classmetrics.tally.binding import Binding


def predict(
    scores: Floats, binding: Binding, classes: Classes, plan: Plan, order_varies: bool
) -> tuple[Ints | LabelSets, Any]:
    """Each row's prediction, and the threshold that made it. What a row without scores gets is of no account."""
    labels = np.array(binding.classes, np.int32)
    if order_varies and (
        isinstance(plan.options.threshold, list)
        or (not plan.multilabel and ((scores == scores.max(axis=1, keepdims=True)).sum(axis=1) > 1).any())
    ):
        raise invalid("The order of the score columns decides some predictions, and it differs between the tables.")
    if len(labels) > 1 and not plan.multilabel:
        return labels[scores.argmax(axis=1)], None
    threshold = _threshold(scores, plan)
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
            f"is not exactly one: y_true holds {quote_some(classes.named_in('y_true'), 5) or 'no label'}. Send y_pred, "
            "or if a class is absent, name both in labels."
        )
    return np.array([binding.other_class, labels[0]], np.int32).take(chosen[:, 0].view(np.uint8)), threshold


def _threshold(scores: Floats, plan: Plan) -> float | list[float]:
    """On the scale of the scores as they were sent."""
    threshold = plan.options.threshold
    if threshold is None and plan.options.score_type == "logits":
        return 0.0
    if threshold is None and ((scores < 0).any() or (scores > 1).any()):
        raise invalid(
            "Some scores lie outside [0, 1], so 0.5 is no natural cut. If they are logits, set score_type=logits. "
            "Otherwise set threshold, or send y_pred."
        )
    if isinstance(threshold, float) and threshold < 0 and not (scores < 0).any() and (scores == -threshold).any():
        raise invalid(
            f"threshold is {threshold}, but no score is negative. The other class's best_threshold is on minus the "
            f"score: it accepts the scores up to {-threshold}. threshold is where pos_label starts."
        )
    return 0.5 if threshold is None else threshold

"""Makes predictions from scores, where none were sent."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from classmetrics.core.arrays import Floats, Ints
from classmetrics.core.evidence import LabelSets
from classmetrics.errors import Fix, invalid, quote, quote_some
from classmetrics.request.plan import Plan
from classmetrics.schemas.roles import SCORES_OF, Role
from classmetrics.tally.binding import Binding
from classmetrics.tally.classes import Classes


def predict(
    scores: Mapping[Role, Floats], binding: Binding, classes: Classes, plan: Plan, order_varies: bool
) -> tuple[dict[Role, Ints | LabelSets], Any]:
    """Each model's predictions, all made by the same rule, and the threshold if one was used.

    A row without scores gets an arbitrary prediction, since it is later dropped, refused or counted as a miss.
    `order_varies` says that the tables order their score columns differently.
    """
    by_model = {labels: scores[role] for labels, role in SCORES_OF.items() if role in scores}
    is_argmax = len(binding.classes) > 1 and not plan.task.has_sets
    if order_varies and (
        isinstance(plan.options.threshold, list) or (is_argmax and any(map(_has_ties, by_model.values())))
    ):
        raise invalid("The order of the score columns decides some predictions, and it differs between the tables.")
    labels = np.array(binding.classes, np.int32)
    if is_argmax:
        return {role: labels[values.argmax(axis=1)] for role, values in by_model.items()}, None
    threshold, *_ = (_threshold(values, plan) for values in by_model.values())
    if isinstance(threshold, list) and len(threshold) != len(labels):
        raise invalid(
            f"threshold has {len(threshold):,} numbers for {len(labels):,} score columns. Give one, or one each."
        )
    chosen = {role: values >= np.array(threshold) for role, values in by_model.items()}
    if plan.task.has_sets:
        places = {role: flags.nonzero() for role, flags in chosen.items()}
        return {
            role: LabelSets(row.astype(np.int32), labels[column]) for role, (row, column) in places.items()
        }, threshold
    if binding.other_class is None:
        raise invalid(
            f"A score under the threshold predicts the class other than {quote(classes.labels[labels[0]])}, but there "
            f"is not exactly one: y_true holds {quote_some(classes.named_in('y_true'), 5) or 'no label'}. Send y_pred, "
            "or if a class is absent, name both in labels."
        )
    pair = np.array([binding.other_class, labels[0]], np.int32)
    return {role: pair.take(flags[:, 0].view(np.uint8)) for role, flags in chosen.items()}, threshold


def are_outside_0_to_1(scores: Floats) -> bool:
    """Whether any score lies outside [0, 1]."""
    return bool((scores < 0).any() or (scores > 1).any())


def _has_ties(scores: Floats) -> bool:
    return bool(((scores == scores.max(axis=1, keepdims=True)).sum(axis=1) > 1).any())


def _threshold(scores: Floats, plan: Plan) -> float | list[float]:
    """The threshold that was set, or else the default, on the scale of the scores as they were sent."""
    threshold = plan.options.threshold
    if threshold is None and plan.options.score_type == "logits":
        return 0.0
    if threshold is None and are_outside_0_to_1(scores):
        fixes = [Fix("If they are logits", {"score_type": "logits"})]
        if not (scores > 0).any():  # as logits they would all predict the other class
            fixes = [Fix("If they are log-probabilities", {"threshold": math.log(0.5)})]
        elif not ((scores < 0).any() or (scores > 100).any()):
            fixes.insert(0, Fix("If they are percentages", {"threshold": 50}))
        raise invalid(
            "Some scores lie outside [0, 1], so 0.5 is no natural cut. Set threshold, or send y_pred.", *fixes
        )
    if isinstance(threshold, float) and threshold < 0 and not (scores < 0).any() and (scores == -threshold).any():
        raise invalid(
            f"threshold is {threshold}, but no score is negative. The other class's best_threshold is on minus the "
            f"score: it accepts the scores up to {-threshold}. threshold is where pos_label starts."
        )
    return 0.5 if threshold is None else threshold

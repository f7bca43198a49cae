"""Makes predictions from scores, where none were sent."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Ints
from classmetrics.core.evidence import LabelSets
from classmetrics.errors import ClassmetricsError, Fix, invalid, quote, quote_some
from classmetrics.labels.classes import Classes
from classmetrics.request.plan import Plan
from classmetrics.request.ways_out import leaving_out
from classmetrics.schemas.roles import SCORES_OF, Y_PRED, Role
from classmetrics.tally.binding import Binding
from classmetrics.tally.scales import ENOUGH_ROWS, rows_without_scores

_OTHER_RULE = 0.01  # of the predictions; fewer may come from rounded scores


def predict(
    scores: Mapping[Role, Floats], binding: Binding, classes: Classes, plan: Plan, order_varies: bool
) -> tuple[dict[Role, Ints | LabelSets], Any]:
    """Each model's predictions by one rule, and its threshold. What a row without scores gets is of no account."""
    own = {labels: scores[role] for labels, role in SCORES_OF.items() if role in scores}
    is_by_highest = len(binding.classes) > 1 and not plan.multilabel
    if order_varies and (
        isinstance(plan.options.threshold, list) or (is_by_highest and any(map(_has_ties, own.values())))
    ):
        raise invalid("The order of the score columns decides some predictions, and it differs between the tables.")
    labels = np.array(binding.classes, np.int32)
    if is_by_highest:
        return {role: labels[values.argmax(axis=1)] for role, values in own.items()}, None
    _refuse_two_scales(list(own.values()))
    threshold, *_ = (_threshold(values, plan) for values in own.values())
    if isinstance(threshold, list) and len(threshold) != len(labels):
        raise invalid(
            f"threshold has {len(threshold):,} numbers for {len(labels):,} score columns. Give one, or one each."
        )
    chosen = {role: values >= np.array(threshold) for role, values in own.items()}
    if plan.multilabel:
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


def refuse_other_rule(
    sent: Ints | LabelSets, made: Ints | LabelSets, scores: Floats, missing: Bools, classes: Classes, plan: Plan
) -> None:
    """A baseline that is cut at another threshold than the model would look better or worse for that alone."""
    has_both = ~(missing | rows_without_scores(scores))
    if isinstance(sent, LabelSets) and isinstance(made, LabelSets):
        ours, theirs = (
            own.row.astype(np.int64) * classes.no_answer + own.label for own in (sent[has_both], made[has_both])
        )
        differing, predictions = len(np.setxor1d(ours, theirs)), len(ours)
    else:
        ours, theirs = np.asarray(sent)[has_both], np.asarray(made)[has_both]
        # Measured against the rarer predictions, which a threshold moves most.
        differing = int(((ours != theirs) & (ours < classes.no_answer)).sum())
        predictions = len(ours) - np.bincount(ours).max(initial=0)
    if differing > _OTHER_RULE * predictions:
        raise invalid(
            "The baseline's predictions would come from y_baseline_score, by a rule that does not give y_pred from "
            "y_score. Set the threshold that y_pred was made with, send y_baseline, or leave y_pred out.",
            *leaving_out("To make both models' predictions by one rule", Y_PRED, plan),
        )


def _refuse_two_scales(scores: list[Floats]) -> None:
    if len(scores) > 1 and len(scores[0]) >= ENOUGH_ROWS and _leave_0_to_1(scores[0]) != _leave_0_to_1(scores[1]):
        raise ClassmetricsError(
            "ambiguous_scores",
            "Only one of y_score and y_baseline_score lies in [0, 1], so no threshold suits both. Put them on one "
            "scale, or send each model's predictions as y_pred and y_baseline.",
        )


def _leave_0_to_1(scores: Floats) -> bool:
    return bool((scores < 0).any() or (scores > 1).any())


def _has_ties(scores: Floats) -> bool:
    return bool(((scores == scores.max(axis=1, keepdims=True)).sum(axis=1) > 1).any())


def _threshold(scores: Floats, plan: Plan) -> float | list[float]:
    """On the scale of the scores as they were sent."""
    threshold = plan.options.threshold
    if threshold is None and plan.options.score_type == "logits":
        return 0.0
    if threshold is None and _leave_0_to_1(scores):
        fixes = [Fix("If they are logits", {"score_type": "logits"})]
        if not ((scores < 0).any() or (scores > 100).any()):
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

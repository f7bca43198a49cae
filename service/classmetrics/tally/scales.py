"""What scale the scores are on, and what that allows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from classmetrics.core.arrays import ROUNDING, Bools, Floats, Ints
from classmetrics.core.evidence import Scores
from classmetrics.core.logits import log_odds
from classmetrics.core.sample import Sample
from classmetrics.errors import ClassmetricsError, Fix, invalid, quote
from classmetrics.request.fixes import leaving_out
from classmetrics.request.plan import Plan
from classmetrics.schemas.roles import Y_CONFIDENCE, Y_SCORE, Role
from classmetrics.tally.binding import Binding
from classmetrics.tally.classes import Classes
from classmetrics.values.spellings import Value, label_key

_SUM_TOLERANCE = 0.01  # a row's sum may always miss 1 by this much, as it does for a model in half precision
_MOST_DECIMALS = 4


def to_scores(
    values: Floats,
    sample: Sample,
    truth: Any,
    prediction: Any,
    binding: Binding,
    classes: Classes,
    plan: Plan,
) -> Scores:
    are_logits = plan.options.score_type == "logits"
    probabilities = are_logits or are_probabilities(values, plan)
    if len(binding.classes) > 1 and not plan.task.has_sets:
        _refuse_unscored_truth(truth, binding, classes)
        if not (probabilities or plan.options.score_type):
            raise _needs_score_type(values)
        values = log_odds(values) if are_logits else values
    return Scores(
        sample,
        truth,
        prediction,
        values,
        len(classes.labels),
        binding.classes,
        binding.other_class,
        probabilities,
        are_logits,
    )


def merged_scores(
    scores: Mapping[Role, Floats], predicted: Sequence[Value], classes: Classes, plan: Plan
) -> Mapping[Role, Floats]:
    """Where `label_map` merges classes, their probabilities add. `predicted` are the raw values of y_pred."""
    if Y_CONFIDENCE in scores and _merges_predictions(predicted, classes):
        raise invalid(
            "label_map merges predicted classes, so y_confidence is not their probability.",
            *leaving_out("To do without it", Y_CONFIDENCE, plan),
        )
    return (
        {role: _summed_by_class(values, classes, plan) for role, values in scores.items()}
        if "score_labels" in classes.ids
        else scores
    )


def _summed_by_class(scores: Floats, classes: Classes, plan: Plan) -> Floats:
    ids = classes.ids["score_labels"]
    merged = list(dict.fromkeys(ids.tolist()))
    if len(merged) == len(ids):
        return scores
    are_logits = plan.options.score_type == "logits"
    complete = scores[~rows_without_scores(scores)]
    if plan.task.has_sets or len(merged) < 2 or not (are_logits or are_probabilities(complete, plan)):
        raise invalid(
            "label_map merges classes that each have a score. Only probabilities that sum to 1, or their logits, can "
            "be added up, into two classes or more. Merge the scores yourself, or leave them out.",
            *leaving_out("To do without scores", Y_SCORE, plan),
        )
    with np.errstate(invalid="ignore"):  # a missing score stays missing
        sums = [(np.logaddexp if are_logits else np.add).reduce(scores[:, ids == label], axis=1) for label in merged]
    return np.stack(sums, axis=1) if are_logits else np.stack(sums, axis=1).clip(max=1)


def _merges_predictions(predicted: Sequence[Value], classes: Classes) -> bool:
    pairs = zip(predicted, classes.ids["y_pred"].tolist(), strict=True)
    distinct = {(label_key(value, "loose"), label) for value, label in pairs if label < classes.no_answer}
    return len({label for _, label in distinct}) < len(distinct)


def rows_without_scores(scores: Floats) -> Bools:
    is_missing: Bools = np.isnan(scores)
    return is_missing[:, 0] if scores.shape[1] == 1 else np.asarray(is_missing.any(axis=1))


def are_probabilities(scores: Floats, plan: Plan) -> bool:
    if plan.options.score_type:
        return False
    return _are_in_unit_interval(scores) if plan.task.has_sets or scores.shape[1] == 1 else are_distributions(scores)


def _are_in_unit_interval(scores: Floats) -> bool:
    return bool(scores.min(initial=0) >= 0 and scores.max(initial=0) <= 1)


def are_distributions(scores: Floats) -> bool:
    """Whether each row is probabilities that sum to 1, allowing for scores that were rounded.

    Rounding moves each score by up to half a step. A score of 0 cannot have been rounded up, so only the others can
    explain a sum over 1.
    """
    if not _are_in_unit_interval(scores):
        return False
    excess = scores.sum(axis=1) - 1
    is_off = np.abs(excess) > _SUM_TOLERANCE + ROUNDING
    if not is_off.any():
        return True
    moved = np.where(excess[is_off] > 0, np.count_nonzero(scores[is_off], axis=1), scores.shape[1])
    return bool((np.abs(excess[is_off]) <= moved * _rounding_step(scores) / 2 + 1e-6).all())


def _rounding_step(scores: Floats) -> float:
    """The step that the scores were rounded to, such as 0.01, or 0 if there is none.

    Scores of only 0 and 1 are decisions, not rounded probabilities, so they give 0 too.
    """
    for decimals in range(_MOST_DECIMALS + 1):
        if np.abs(scores - scores.round(decimals)).max() < 1e-7:  # allows for the error of float32
            return 10.0**-decimals if decimals else 0
    return 0


def _needs_score_type(scores: Floats) -> ClassmetricsError:
    """The error for lists of scores that are not probabilities.

    The caller must say what they are: normalizing a row of logits keeps its prediction, but changes how each class
    ranks the rows.
    """
    low, high = scores.min(), scores.max()
    logits = Fix("If they are logits or log-probabilities", {"score_type": "logits"})
    raw = Fix("To rank each class by its scores as they are", {"score_type": "raw"})
    if low < 0 or high > 1:
        cause = f"they run from {low:.4g} to {high:.4g}. If they are percentages, divide them by 100."
    else:
        cause = "some rows do not sum to 1. If a class lacks its score or they were rounded, mend that."
    return ClassmetricsError(
        "ambiguous_scores",
        f"The lists of scores are not probabilities: {cause}",
        fixes=[logits, raw] if low < 0 else [raw, logits],
    )


def _refuse_unscored_truth(truth: Ints, binding: Binding, classes: Classes) -> None:
    unscored = np.setdiff1d(np.bincount(truth).nonzero()[0], binding.classes)
    if len(unscored):
        raise invalid(
            f"The true class {quote(classes.labels[unscored[0]])} has no score. Add it to score_labels, or as a "
            "column with y_score_prefix; if the model cannot predict it, give it scores of 0."
        )

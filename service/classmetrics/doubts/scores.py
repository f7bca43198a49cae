"""Scores that may be meant as something else: another class's, another scale's, or a model's confidence."""

from collections.abc import Iterator

import numpy as np

from classmetrics.core.arrays import Floats
from classmetrics.core.evidence import LabelSets, Scores
from classmetrics.doubts.agreement import against_lists, against_one_score, against_sets, agreement
from classmetrics.doubts.value import ENOUGH_ROWS, Doubt, Scored
from classmetrics.errors import Fix, quote, quote_some
from classmetrics.request.fixes import leaving_out
from classmetrics.schemas.roles import SCORES_OF, Y_BASELINE, Y_BASELINE_SCORE, Y_PRED, Y_SCORE, Role
from classmetrics.tally.binding import classes_seen, positive_choices
from classmetrics.tally.labelling import Labelled
from classmetrics.tally.predictions import are_outside_0_to_1
from classmetrics.tally.scales import are_distributions, rows_without_scores

_CODE = "ambiguous_scores"
_MOST_ROWS = 10_000  # that a correlation is taken from
_OTHER_RULE = 0.01  # of the predictions
_OF_THE_BASELINE = "This is about the baseline, so read y_score as y_baseline_score and y_pred as y_baseline. "


def probabilities_as_logits(labelled: Labelled) -> Iterator[Doubt]:
    if labelled.plan.options.score_type == "logits" and not labelled.plan.task.has_sets:
        for scores in labelled.rows.scores.values():
            complete = scores[~rows_without_scores(scores)]
            if scores.shape[1] > 1 and len(complete) >= ENOUGH_ROWS and are_distributions(complete):
                cause = "The scores lie in [0, 1] and sum to 1, so they are probabilities."
                yield Doubt(cause, _CODE, [Fix("To read them so", {"score_type": None})])


def two_scales(labelled: Labelled) -> Iterator[Doubt]:
    scores, plan = labelled.rows.scores, labelled.plan
    if Y_BASELINE_SCORE in scores and not SCORES_OF.keys() <= labelled.columns.keys():
        is_cut = scores[Y_SCORE].shape[1] == 1 or plan.task.has_sets
        if is_cut and len(labelled.rows) >= ENOUGH_ROWS and len(set(map(are_outside_0_to_1, scores.values()))) > 1:
            yield Doubt(
                "Only one of y_score and y_baseline_score lies in [0, 1], so no threshold suits both. Put them on one "
                "scale, or send each model's predictions as y_pred and y_baseline.",
                _CODE,
            )


def positive_under_other_name(scored: Scored) -> Iterator[Doubt]:
    """A `pos_label` that the rows lack is a class with no rows, unless its scores are what predicts one of two."""
    classes = scored.resolved.classes
    if "pos_label" not in classes.ids or not len((scores := scored.evidence.scores[0]).values):
        return
    seen, (positive,) = classes_seen(classes), classes.named_in("pos_label")
    if positive in seen or len(seen) < 2:
        return
    is_high = scores.values[:, 0] > (0.5 if scores.are_probabilities and not scores.are_logits else 0)
    if is_high.any():
        predicted = [set(np.unique(np.asarray(scores.prediction)[rows]).tolist()) for rows in (is_high, ~is_high)]
        is_binary = len(seen) == 2 and len(predicted[0]) == 1 and predicted[0].isdisjoint(predicted[1])
        yield Doubt(
            f"pos_label is {quote(positive)}, but the classes are {quote_some(seen, 5)}, even where its score is high. "
            "If it is a further class that these rows lack, list it in labels.",
            "invalid_request" if is_binary and (scores.are_probabilities or len(is_high) >= ENOUGH_ROWS) else None,
            positive_choices(classes),
        )


def baseline_by_other_rule(scored: Scored) -> Iterator[Doubt]:
    """A baseline that is cut at another threshold than the model would look better or worse for that alone."""
    resolved = scored.resolved
    if not resolved.by_rule or Y_PRED not in resolved.plan.names:
        return
    scores, sent, made = resolved.rows.scores[Y_SCORE], resolved.columns[Y_PRED], resolved.by_rule[Y_PRED]
    # A score that was rounded onto the threshold, or onto another, may have been on either side.
    cut = scores.max(axis=1, keepdims=True) if resolved.threshold is None else np.array(resolved.threshold)
    is_tied = (scores == cut).sum(axis=1) > (resolved.threshold is None)
    counts = ~(resolved.missing[Y_PRED] | rows_without_scores(scores) | is_tied)
    no_answer = resolved.classes.no_answer
    if isinstance(sent, LabelSets) and isinstance(made, LabelSets):
        one, other = (sets.row.astype(np.int64) * no_answer + sets.label for sets in (sent[counts], made[counts]))
        differing, predictions = len(np.setxor1d(one, other)), len(one)
    else:
        one, other = np.asarray(sent)[counts], np.asarray(made)[counts]
        # Measured against the rarer predictions, which a threshold moves most.
        differing = int(((one != other) & (one < no_answer)).sum())
        predictions = len(one) - np.bincount(one).max(initial=0)
    if differing > _OTHER_RULE * predictions:
        yield Doubt(
            "The baseline's predictions would come from y_baseline_score, by a rule that does not give y_pred from "
            "y_score. Set the threshold that y_pred was made with, send y_baseline, or leave y_pred out.",
            "invalid_request",
            leaving_out("To make both models' predictions by one rule", Y_PRED, resolved.plan),
        )


def opposite_baseline(scored: Scored) -> Iterator[Doubt]:
    """Any model would beat a baseline whose score is the other class's. A model that is so bad flatters nobody."""
    models = scored.evidence.scores
    if len(models) < 2 or models[0].values.shape[1] > 1 or SCORES_OF.keys() <= scored.resolved.plan.names.keys():
        return
    step = len(models[0].values) // _MOST_ROWS + 1
    ranks = [np.unique(scores.values[::step, 0], return_inverse=True)[1] for scores in models]
    correlation = np.corrcoef(ranks[0], ranks[1])[0, 1] if all(rank.any() for rank in ranks) else 0
    if correlation < min(-0.3, -4 / np.sqrt(len(ranks[0]) or 1)):
        baseline = models[1]
        is_positive = np.asarray(baseline.truth) == baseline.classes[0] if not scored.evidence.multilabel else None
        is_clear = is_positive is None or agreement(baseline.values[:, 0], is_positive, ~is_positive, baseline) < 0.5
        yield Doubt(
            f"y_baseline_score falls where y_score rises (a rank correlation of {correlation:.2f}), so they seem to be "
            "for different classes. Send both for the same class. If they are, send y_pred and y_baseline too.",
            _CODE if is_clear else None,
        )


def against_predictions(scored: Scored) -> Iterator[Doubt]:
    plan, labels = scored.resolved.plan, scored.evidence.labels
    for model, scores in _models(scored):
        if model not in plan.names:
            continue
        if isinstance(scores.prediction, LabelSets):
            doubt = against_sets(scores, scores.prediction, labels)
        else:
            doubt = (against_one_score if len(scores.classes) == 1 else against_lists)(scores, labels, plan)
        if doubt:
            # The options apply to both models, so one that suited the baseline would not suit the other.
            fixes = [] if model is Y_BASELINE else [*doubt.fixes]
            fixes += leaving_out("If they come from another model", SCORES_OF[model], plan)
            advice = " If they come from another model, leave one of the two out." if doubt.code and not fixes else ""
            yield Doubt(_whose(model) + doubt.cause + advice, doubt.code, fixes)


def unlike_probabilities(scored: Scored) -> Iterator[Doubt]:
    for model, scores in _models(scored):
        if cause := _unlike_probabilities(scores, model in scored.resolved.plan.names):
            yield Doubt(_whose(model) + cause)


def _lie_from(least: float, values: Floats) -> bool:
    """Up to 1. As a rule, the first rows settle it."""
    return all(least <= some.min() and some.max() <= 1 for some in (values[:100], values))


def _unlike_probabilities(scores: Scores, has_predictions: bool) -> str | None:
    values = scores.values
    if _is_hard(values[:100]) and _is_hard(values):
        return (
            "Every score is 0 or 1, so these may be predictions. AUC, average precision and log loss need the "
            "probabilities from before the threshold."
        )
    if scores.are_distributions or scores.mass.rows[:ENOUGH_ROWS].sum() < ENOUGH_ROWS:
        return None
    if scores.are_logits and _lie_from(0, values):
        return "Every logit lies in [0, 1]. If these are probabilities, remove score_type."
    if not (scores.are_logits or has_predictions) and values.shape[1] == 1 and _lie_from(0.5, values):
        return "No score is under 0.5. If each is the predicted class's probability, send y_pred and y_confidence."
    return None


def _is_hard(values: Floats) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def _models(scored: Scored) -> Iterator[tuple[Role, Scores]]:
    """Those that have scores for some class. A confidence is for none."""
    pairs = zip(SCORES_OF, scored.evidence.scores, strict=False)
    return ((model, scores) for model, scores in pairs if scores.classes and len(scores.values))


def _whose(model: Role) -> str:
    return _OF_THE_BASELINE if model is Y_BASELINE else ""

"""Whether one model's scores and its predictions can be of the same classes."""

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Label
from classmetrics.core.evidence import LabelSets, Scores
from classmetrics.core.metrics.ranking import Ranking, Side
from classmetrics.doubts.value import ENOUGH_ROWS, Doubt
from classmetrics.errors import Fix, class_phrase, quote_some
from classmetrics.request.fixes import reading_as
from classmetrics.request.plan import Plan
from classmetrics.schemas.roles import Y_CONFIDENCE, Y_SCORE

_CODE = "ambiguous_scores"
_CLEAR = 0.05  # the share of agreement under which scores and predictions plainly contradict each other


def agreement(values: Floats, chosen: Bools, passed_over: Bools, scores: Scores) -> float:
    """The AUC of the scores against the predictions. It is 1 if some threshold turns one into the other."""
    if values.min(where=chosen, initial=np.inf) >= values.max(where=passed_over, initial=-np.inf):
        return 1.0
    rows = None if scores.mass.is_ones else scores.mass.rows
    return Ranking(Side.of(values, rows, chosen), Side.of(values, rows, passed_over)).roc_auc()


def against_one_score(scores: Scores, labels: list[Label], plan: Plan) -> Doubt | None:
    assert isinstance(scores.prediction, np.ndarray)
    (positive,), values, answered = scores.classes, scores.values[:, 0], scores.prediction < len(labels)
    chosen = scores.prediction == positive
    passed_over = answered & ~chosen
    name, is_binary = class_phrase(labels[positive]), scores.other_class is not None
    share = agreement(values, chosen, passed_over, scores)
    in_range = scores.are_probabilities and not scores.are_logits
    if share == 1:
        if in_range and not chosen.any() and passed_over.any() and values[passed_over].min() > 0.5:
            return Doubt(f"Every score is over 0.5, yet {name} is never predicted. Are they its scores?")
        return None
    # The predicted class has at least its even share of the probability, and one with over half is predicted.
    is_high_too = in_range and values[passed_over].max() > 0.5
    is_confidence = is_high_too and values[answered].min() >= 1 / max(len(labels), 2)
    # Among more classes than these rows show, a class can win with a lower score than it loses with.
    is_opposite = share <= _CLEAR and (is_high_too or scores.mass.rows.sum() >= ENOUGH_ROWS)
    if not (is_confidence or is_opposite):
        return _disagreement(name, share) if share < (0.99 if is_binary else 0.9) else None
    cause = f"The scores for {name} are {'higher' if is_opposite else 'high too'} where y_pred is another class."
    fixes = []
    if is_confidence:
        when = "If each is the probability of the predicted class"
        fixes = reading_as(when, Y_SCORE, Y_CONFIDENCE, plan)
        cause += "" if fixes else f" {when}, send them as y_confidence."
    if is_opposite and scores.other_class is None:
        cause += " If they are another class's scores, pos_label must say whose."
    elif is_opposite and scores.other_class is not None:
        fixes.append(Fix("If they are the other class's scores", {"pos_label": labels[scores.other_class]}))
    return Doubt(cause, _CODE, fixes)


def against_lists(scores: Scores, labels: list[Label], plan: Plan) -> Doubt | None:
    assert isinstance(scores.prediction, np.ndarray)
    values, width = scores.values, len(scores.classes)
    column = scores.column_of(scores.prediction)
    rows, top = scores.mass.rows * (column >= 0), values.argmax(axis=1)
    every_row = np.arange(len(values))
    agrees = values[every_row, column] == values[every_row, top]
    if not (rows * ~agrees).any():
        return None
    if width == 2:  # two classes may be cut at any threshold
        share = agreement(values[:, 1] - values[:, 0], column == 1, column == 0, scores)
        if share > _CLEAR:
            return _disagreement(class_phrase(labels[scores.classes[1]]), share) if share < 0.99 else None
        swapped = np.ones(2, bool)
    else:
        # Costs and priors favour some classes. Only a mix-up makes a class often predicted, often top, and never both.
        predicted, both = (np.bincount(column.clip(0), weights, width) for weights in (rows, rows * agrees))
        least = np.minimum(predicted, np.bincount(top, rows, width))
        swapped = (least >= (ENOUGH_ROWS if (rows * agrees).any() else 1)) & (both <= _CLEAR * least)
    if swapped.sum() > 1:
        names = [labels[label] for label, flag in zip(scores.classes, swapped, strict=True) if flag]
        cause = (
            f"Where y_pred is one of {quote_some(names)}, another class has the higher score. Put score_labels in the "
            "order of the scores; if lower scores are better, negate them."
        )
        return Doubt(cause, _CODE, _swapping(swapped.nonzero()[0].tolist(), width, plan))
    share = (rows * ~agrees).sum() / rows.sum()
    return Doubt(f"In {share:.1%} of rows, y_pred is not the class with the highest score.") if share > 0.1 else None


def _swapping(columns: list[int], width: int, plan: Plan) -> list[Fix]:
    order = list(plan.options.score_labels or ())
    if len(columns) != 2 or len(order) != width or Y_SCORE not in plan.names:  # else the columns name their classes
        return []
    one, other = columns
    order[one], order[other] = order[other], order[one]
    return [Fix("If these two are swapped", {"score_labels": order})]


def against_sets(scores: Scores, prediction: LabelSets, labels: list[Label]) -> Doubt | None:
    chosen = np.zeros((len(scores.classes) + 1, len(scores.values)), bool)
    chosen[scores.column_of(prediction.label), prediction.row] = True
    shares = [agreement(values, flags, ~flags, scores) for values, flags in zip(scores.values.T, chosen, strict=False)]
    worst = int(np.argmin(shares))
    name = class_phrase(labels[scores.classes[worst]])
    if max(shares) <= _CLEAR:
        return Doubt(f"The scores for {name} are lower where it is predicted. If lower is better, negate them.", _CODE)
    return _disagreement(name, shares[worst]) if shares[worst] < 0.9 else None


def _disagreement(name: str, share: float) -> Doubt:
    return Doubt(
        f"No threshold on the scores for {name} gives y_pred: of two rows, only one of them predicted so, the other "
        f"has the higher score {1 - share:.1%} of the time. Are they this class's scores, from the same model?"
    )

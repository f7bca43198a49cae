"""Rounds scores so that they tally. Up to 20,000 different ones stay as they are.

Past that, 20,000 of them are kept, and each other one moves to the nearest of those. No fixed grid would do: scores
crowd anywhere, and a score that many rows share must stay what it is in every batch, or its ties would break.
"""

import numpy as np
from msgspec.structs import replace

from classmetrics.core.arrays import Bools, Floats, Ints
from classmetrics.core.logits import surprise
from classmetrics.errors import Fix, invalid
from classmetrics.request.fixes import not_including
from classmetrics.request.plan import Plan
from classmetrics.schemas.roles import Y_TRUE, score_keys
from classmetrics.tally.value import Tally

MOST_SCORES = 20_000
# AUC moves by at most half the share of pairs that rounding ties. The two classes and the rows without truth get 5,000
# quantiles each, so it moves by at most 0.0001. The other kept scores are evenly spaced, to hold log loss in the tails.
_QUANTILES, _EVEN_STEPS = 15_000, 4_990
_LOG_LOSS_TOLERANCE = 1e-4
_EPSILON = np.finfo(np.float64).eps  # where log loss clips


def rounds_scores(plan: Plan) -> bool:
    return not plan.has_only_labels and plan.options.includes("counts") and bool(score_keys(plan.names))


def rounded(tally: Tally, plan: Plan) -> Tally:
    rows = tally.rows
    if not (rounds_scores(plan) and rows) or len(rows) <= MOST_SCORES:
        return tally
    scores = {}
    for role, unrounded in rows.scores.items():
        scores[role], has_score = unrounded.copy(), ~np.isnan(unrounded[:, 0])
        truth, weight = rows.ids[Y_TRUE][has_score], rows.mass.weight[has_score]
        scores[role][has_score, 0] = _rounded_column(unrounded[has_score, 0], truth, weight, plan)
    return replace(tally, rows=replace(rows, scores=scores))


def _rounded_column(scores: Floats, truth: Ints, weight: Floats, plan: Plan) -> Floats:
    distinct, position = np.unique(scores, return_inverse=True)
    if len(distinct) <= MOST_SCORES:
        return scores
    score_type = plan.options.score_type
    are_probabilities = score_type is None and distinct[0] >= 0 and distinct[-1] <= 1
    scale = _log_odds(distinct) if are_probabilities else distinct.clip(-1e300, 1e300)
    # Each row counts by its share of its true class, so that a rare class gets as many quantiles as a common one.
    share = weight / np.bincount(truth, weight).clip(min=1e-300)[truth]
    is_kept = _at_steps(np.bincount(position, share), _QUANTILES)
    # Gaps are capped, so that an outlier cannot use up the steps.
    is_kept |= _at_steps(np.diff(scale, prepend=scale[0]).clip(max=1), _EVEN_STEPS)
    # The scores on either side of the threshold are kept, so that none is rounded across it. So are the lowest and the
    # highest, which tell whether the scores are probabilities.
    above = int(distinct.searchsorted(_threshold(plan)))
    is_kept[[0, max(above - 1, 0), min(above, len(distinct) - 1), -1]] = True
    moved_to = _nearest(is_kept, scale)[position]
    if are_probabilities or score_type == "logits":
        _check_log_loss(scale[position], scale[moved_to], truth, share, plan)
    return distinct[moved_to]


def _threshold(plan: Plan) -> float:
    options = plan.options
    default = 0.0 if options.score_type == "logits" else 0.5
    return options.threshold if isinstance(options.threshold, float) else default


def _log_odds(probabilities: Floats) -> Floats:
    clipped = probabilities.clip(_EPSILON, 1 - _EPSILON)
    return np.asarray(np.log(clipped) - np.log1p(-clipped))


def _at_steps(sizes: Floats, steps: int) -> Bools:
    """Marks where the running sum of `sizes` passes each of `steps` equal steps. A size over one step always does."""
    passed = np.floor(sizes.cumsum() / (sizes.sum() or 1) * steps + 0.5)
    return np.asarray(np.diff(passed, prepend=0) > 0)


def _nearest(is_kept: Bools, scale: Floats) -> Ints:
    """For each of the sorted scores, the position of the nearest one that is kept."""
    positions = np.arange(len(scale))
    below = np.maximum.accumulate(np.where(is_kept, positions, 0))
    above = np.minimum.accumulate(np.where(is_kept, positions, positions[-1])[::-1])[::-1]
    return np.where(scale - scale[below] <= scale[above] - scale, below, above)


def _check_log_loss(before: Floats, after: Floats, truth: Ints, share: Floats, plan: Plan) -> None:
    """Refuses a rounding that could move log loss by more than the tolerance.

    Each class is tried as both positive and negative, because the label rules have not yet said which it is.
    """
    changes = (np.bincount(truth, share * (surprise(sign * after) - surprise(sign * before))) for sign in (1, -1))
    if max(np.abs(change).max() for change in changes) > _LOG_LOSS_TOLERANCE:
        raise invalid(
            f"The scores are spread so widely that rounding them to {MOST_SCORES:,} values, as counts do, could move "
            f"log loss by over {_LOG_LOSS_TOLERANCE}.",
            Fix("To do without counts", not_including("counts", plan.options)),
        )

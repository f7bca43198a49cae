"""From which confidence a model's answers can be taken unseen."""

from typing import NamedTuple

import numpy as np

from classmetrics.core.arrays import Bools, divide
from classmetrics.core.evidence import Scores
from classmetrics.core.metrics.ranking import Ranking, Side
from classmetrics.core.metrics.targets import Draws, lowest_at_precision
from classmetrics.errors import Fix, invalid


class Acceptance(NamedTuple):
    threshold: float
    accuracy: float
    coverage: float


def auto_accept(scores: Scores, target: float, level: float | None) -> Acceptance | None:
    """The accuracy of the accepted answers is the precision with which confidence finds the right ones."""
    if len(scores.classes) == 1 and not scores.are_probabilities:
        raise invalid(
            "target_accuracy needs each answer's confidence, which one score a row gives only as a probability.",
            Fix("To do without", {"target_accuracy": None}),
        )
    confidence, sample = scores.confidence, scores.sample
    is_right, is_stated = np.asarray(scores.prediction == scores.truth), ~np.isnan(confidence)
    weights = None if sample.mass.is_ones else sample.mass.weight
    ranking = Ranking(*(Side.of(confidence, weights, side & is_stated) for side in (is_right, ~is_right)))
    if not ranking.positives.total:
        return None
    draws = Draws(level, *(_unit_weight(scores, side) for side in (is_right, ~is_right))) if level else None
    if draws and sample.mass.weighted:
        draws = draws.with_weights(sample.mass, is_right, ~is_right)
    for best in lowest_at_precision(ranking, target, draws).tolist():
        accepted = (ranking.tp[best] + ranking.fp[best]) / sample.total[0]
        return Acceptance(float(ranking.thresholds[best]), float(ranking.precision[best]), min(float(accepted), 1.0))
    return None


def _unit_weight(scores: Scores, rows: Bools) -> float:
    """NaN if there are no such rows."""
    sample = scores.sample
    return float(divide(sample.variance(1.0 * rows[None])[0], sample.groups.sum(sample.mass.weight * rows))[0])

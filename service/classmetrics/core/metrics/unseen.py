"""How many classes the rows have not shown yet."""

import numpy as np

from classmetrics.core.arrays import ROUNDING, Bools, Floats, Segments
from classmetrics.core.inference.influence import StateInfluence
from classmetrics.core.outcomes import Model, Outcomes, once_a_model
from classmetrics.core.sample import effective_size

# The estimate is a lower bound. Taking unseen classes as all wrong makes up for that, but they add true negatives too.
FOR_TRUE_NEGATIVES = 3


def count_unseen(outcomes: Outcomes, members: Bools) -> Floats:
    """For each group: about how many true classes a mean over the members lacks."""
    return _unseen_among_shown(outcomes.models[0]) if members is outcomes.shown else _unseen(outcomes, members)


@once_a_model
def _unseen_among_shown(model: Model) -> Floats:
    return _unseen(model.outcomes, model.outcomes.shown)


def _unseen(outcomes: Outcomes, members: Bools) -> Floats:
    slots, evidence, times = outcomes.slots, outcomes.evidence, _times_true(outcomes) * members
    classes = _chao(times, slots)
    if evidence.listed is not None and not members[outcomes.label >= evidence.listed].any():
        classes = np.minimum(classes, evidence.listed)
    return np.asarray(np.maximum(classes - slots.sum(members), 0))


def _chao(times: Floats, groups: Segments) -> Floats:
    """Chao's (1984) estimate of the number of classes, from those that were seen once and twice."""
    seen, once, twice = groups.sum(np.array([times > 0, times == 1, times == 2]))
    return np.asarray(seen + once**2 / (2 * np.maximum(twice, 1)))


def _times_true(outcomes: Outcomes) -> Floats:
    """In how many rows or clusters each slot's class is true."""
    is_true = np.arange(outcomes.states) & 1
    if not (outcomes.sample.is_clustered or outcomes.evidence.is_reweighted):
        rows = outcomes.by_state(outcomes.mass.rows) if outcomes.mass.weighted else outcomes.weights
        return np.asarray(is_true @ rows)
    square = StateInfluence(is_true[None, :, None] * np.ones(len(outcomes.label)), outcomes).variance[0]
    return np.rint(effective_size(is_true @ outcomes.weights, square) + ROUNDING)

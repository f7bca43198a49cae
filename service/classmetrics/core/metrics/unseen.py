"""How many classes the rows have not shown yet."""

import numpy as np

from classmetrics.core.arrays import Bools, Floats
from classmetrics.core.inference.influence import StateInfluence
from classmetrics.core.outcomes import Outcomes
from classmetrics.core.sample import effective_size

IN_TRUTH, IN_EITHER = 0b01, 0b11  # as bits of a state: where a class must stand to be part of a mean
# The estimate is a lower bound. Taking unseen classes as all wrong makes up for that, but they add true negatives too.
FOR_TRUE_NEGATIVES = 2


def count_unseen(outcomes: Outcomes, members: Bools, where: int = IN_EITHER) -> Floats:
    """For each group, Chao's (1984) estimate, from the classes that were seen once and twice."""
    slots, listed = outcomes.slots, outcomes.evidence.listed
    names_class = (np.arange(outcomes.states) & where > 0) * 1.0
    square = StateInfluence(names_class[None, :, None] * members, outcomes).variance[0]
    times = np.rint(effective_size(names_class @ outcomes.weights * members, square))
    once, twice = slots.sum(np.array([times == 1, times == 2]))
    unseen = once**2 / (2 * np.maximum(twice, 1))
    if listed is None:
        return np.asarray(unseen)
    is_list_whole = slots.sum(members & (outcomes.label >= listed)) == 0
    return np.asarray(np.where(is_list_whole, np.minimum(unseen, listed - slots.sum(members)), unseen))

"""The other reading of scores that have moved: each class looks as it did, but the classes' shares have changed."""

import numpy as np

from classmetrics.core.arrays import Floats, Ints, divide, fill

_MOST_ROUNDS = 200
_SETTLED = 1e-5  # the largest change of a share in one round


def shift_factors(cell: Ints, label: Ints, share: Floats, prior: Floats) -> Floats:
    """What turns each `share` into that under the likeliest class shares (Saerens and others, 2002).

    Each share is the part of a window's rows that lies in a `cell` of prediction and score, and would have that true
    `label` if nothing had changed. `prior` is each label's share where that was learnt.
    """
    of_cell, likeliest = np.bincount(cell, share), prior
    for _ in range(_MOST_ROUNDS):
        ratio = fill(divide(likeliest, prior), 1)[label]
        factors = ratio * fill(divide(of_cell, np.bincount(cell, share * ratio)), 1)[cell]
        before, likeliest = likeliest, np.bincount(label, share * factors, len(prior))
        if abs(likeliest - before).max(initial=0) < _SETTLED:
            break
    return np.asarray(factors)

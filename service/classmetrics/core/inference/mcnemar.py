"""McNemar's (1947) test of two models on the same rows."""

import math

import numpy as np

from classmetrics.core.arrays import ROUNDING
from classmetrics.core.outcomes import Outcomes
from classmetrics.core.results import Estimate, Scope


def compare_rows(outcomes: Outcomes) -> Scope:
    ours, theirs = (model.correct for model in outcomes.models)
    mass = outcomes.mass
    fixed, broken = mass.as_counts(outcomes.cells.sum(np.array([ours & ~theirs, theirs & ~ours]) * mass.weight))
    p_value = np.full(len(fixed), np.nan)
    if not mass.weighted:
        (squares,) = outcomes.sample.variance(ours[None] * 1.0 - theirs).tolist()
        for group in outcomes.cells.sum(mass.rows).nonzero()[0]:
            p_value[group] = mcnemar(*_in_units(int(fixed[group]), int(broken[group]), squares[group]))
    return Scope.of({"fixed": Estimate(fixed), "broken": Estimate(broken), "p_value": Estimate(p_value)})


def _in_units(fixed: int, broken: int, squares: float) -> tuple[int, int]:
    """Clusters whose rows disagree alike count for less, by the design effect (Eliasziw and Donner, 1991).

    `squares` is the sum over the independent units of (fixed - broken)^2.
    """
    if squares <= (fixed + broken) * (1 + ROUNDING):
        return fixed, broken
    design_effect = squares / (fixed + broken)
    return round(fixed / design_effect), round(broken / design_effect)


def mcnemar(fixed: int, broken: int) -> float:
    """The two-sided chance of a split this uneven, if each disagreement were a fair coin."""
    total, fewer = fixed + broken, min(fixed, broken)
    if total - 2 * fewer <= 1:
        return 1.0
    if total > 10**8:  # here the normal limit is right to about seven digits
        return math.erfc((total - 2 * fewer - 1) / math.sqrt(2 * total))
    # Each term of the tail follows from the one before. Past 5 sqrt(total) of them, none counts.
    counts = np.arange(fewer, max(fewer - 5 * math.isqrt(total) - 5, 0), -1.0)
    tail = 1 + np.cumprod(counts / (total - counts + 1)).sum()
    return min(1.0, 2 * _binomial_pmf(fewer, total) * float(tail))


def _binomial_pmf(heads: int, tosses: int) -> float:
    if tosses <= 2000 or heads < 100:
        return float(math.comb(tosses, heads) / 2**tosses) if tosses <= 4000 else 0.0
    # Stirling's series as in Loader (2000), arranged so that no large terms cancel as they do with log-gamma.
    tails, imbalance = tosses - heads, (tosses - 2 * heads) / tosses
    deviance = tosses / 2 * (math.log1p(-imbalance * imbalance) + 2 * imbalance * math.atanh(imbalance))
    correction = (1 / tosses - 1 / heads - 1 / tails) / 12
    return math.exp(correction - deviance) * math.sqrt(tosses / (2 * math.pi * heads * tails))

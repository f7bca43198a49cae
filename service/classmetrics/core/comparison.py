"""The model against a baseline on the same rows: deltas, their paired intervals, and McNemar's test."""

import math

import numpy as np

from classmetrics.core.arrays import Floats, Range, divide, fill
from classmetrics.core.intervals import (
    ClassMean,
    ClassRatios,
    RowRatios,
    Statistic,
    of_shown_classes,
    variance_of,
)
from classmetrics.core.metrics import RatioTable
from classmetrics.core.outcomes import Outcomes
from classmetrics.core.results import Estimate, Scope, Scopes

_DISAGREEING_STATES = [0b010, 0b011, 0b100, 0b101]


def deltas(model: Scopes, baseline: Scopes, table: RatioTable) -> Scopes:
    return {
        scope: {
            name: _minus(model[scope][name], estimates[name])
            for name in (table.names if scope == "per_class" else estimates)
        }
        for scope, estimates in baseline.items()
    }


def _minus(ours: Estimate, theirs: Estimate) -> Estimate:
    (our_low, our_high), (their_low, their_high) = ours.certain, theirs.certain
    return Estimate(ours.value - theirs.value, (our_low - their_high, our_high - their_low))


def paired_interval(ours: Statistic, theirs: Statistic, z: float | Floats) -> Range:
    """For the difference between the two models in one statistic."""
    match ours, theirs:
        case ClassRatios(), ClassRatios():
            reach = _reach(_variance_in_class(ours, theirs), _unseen_in_class(ours, theirs), z)
            delta = ours.value - theirs.value
            return of_shown_classes((delta - reach, delta + reach), ours.model, theirs.model)
        case ClassMean(), ClassMean():
            # In small classes the delta method falls short by about one part in their size.
            own = ours.weight**2 * _variance_in_class(ours.classes, theirs.classes)
            shortfall = ours.outcomes.slots.sum(own / np.minimum(ours.classes.freedom, theirs.classes.freedom))
            # Imagined rows in every class would outnumber the real ones, so they go where they matter most.
            by_class = ours.weight**2 * _unseen_in_class(ours.classes, theirs.classes)
            unseen = np.array([ours.outcomes.slots.max(row) for row in by_class])
        case RowRatios(), RowRatios():
            shortfall = np.zeros(1)
            unseen = 2 * (1 + (ours.floor - theirs.floor) ** 2) * (ours.grain / (ours.size + 1)) ** 2
        case _:
            raise TypeError("the two statistics must be of one kind")
    reach = _reach(variance_of(ours.influence() - theirs.influence(), ours.outcomes) + shortfall, unseen, z)
    delta = ours.floor - theirs.floor
    return delta - theirs.slack - reach, delta + ours.slack + reach


def _reach(variance: Floats, unseen: Floats, z: float | Floats) -> Floats:
    """Half the interval. Each way to disagree gets z^2/4 imagined rows: about one at 95%."""
    reach: Floats = z * np.sqrt(variance + z * z / 4 * unseen)
    return reach


def _variance_in_class(ours: ClassRatios, theirs: ClassRatios) -> Floats:
    effect = ours.gradient[:, ours.model.kind] - theirs.gradient[:, theirs.model.kind]
    variance: Floats = (ours.model.outcomes.squares * effect**2).sum(axis=1)
    return variance


def _unseen_in_class(ours: ClassRatios, theirs: ClassRatios) -> Floats:
    """The squared moves of each class's delta, if one more row disagreed in each possible way.

    Models that agree on every row so far have a variance of 0, and have still not been shown equal.
    """
    row_weight = divide(ours.square, ours.weight)[:, None]

    def moves(side: ClassRatios) -> Floats:
        kinds = side.model.kind[_DISAGREEING_STATES]
        hits, trials = side.table.hits[:, kinds, None], side.table.trials[:, kinds, None]
        moved = row_weight * (hits - side.value[:, None] * trials)
        return fill(divide(moved, side.denominator[:, None] + row_weight * trials), 0)

    unseen: Floats = ((moves(ours) - moves(theirs)) ** 2).sum(axis=1)
    return unseen


def compare_rows(outcomes: Outcomes) -> Scope:
    ours, theirs = (model.correct for model in outcomes.models)
    mass = outcomes.mass
    fixed, broken = mass.as_counts(outcomes.cells.sum(np.array([ours & ~theirs, theirs & ~ours]) * mass.weight))
    p_value = np.full(len(fixed), np.nan)
    if not mass.weighted:
        for group in outcomes.cells.sum(mass.rows).nonzero()[0]:
            p_value[group] = mcnemar(int(fixed[group]), int(broken[group]))
    return {"fixed": Estimate(fixed), "broken": Estimate(broken), "p_value": Estimate(p_value)}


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
    return min(1.0, 2 * _coin_chance(fewer, total) * float(tail))


def _coin_chance(heads: int, tosses: int) -> float:
    if tosses <= 2000 or heads < 100:
        return float(math.comb(tosses, heads) / 2**tosses) if tosses <= 4000 else 0.0
    # Stirling's series, arranged so that no large terms cancel as they do with log-gamma.
    tails, lean = tosses - heads, (tosses - 2 * heads) / tosses
    deviance = tosses / 2 * (math.log1p(-lean * lean) + 2 * lean * math.atanh(lean))
    correction = (1 / tosses - 1 / heads - 1 / tails) / 12
    return math.exp(correction - deviance) * math.sqrt(tosses / (2 * math.pi * heads * tails))

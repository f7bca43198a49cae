"""The model against a baseline on the same rows: deltas, their paired intervals, and McNemar's test."""

import math

import numpy as np

from classmetrics.core.arrays import Floats, Range, divide, fill
from classmetrics.core.intervals import (
    ClassMean,
    ClassRatio,
    RowRatio,
    attach,
    of_shown_classes,
    statistics,
    variance_of,
)
from classmetrics.core.metrics import RatioTable
from classmetrics.core.outcomes import Outcomes
from classmetrics.core.results import Estimate, Scope, Scopes

_DISAGREEING_STATES = (0b010, 0b011, 0b100, 0b101)


def deltas(model: Scopes, baseline: Scopes, table: RatioTable) -> Scopes:
    ratios = [ratio.name for ratio in table.ratios]
    return {
        scope: {
            name: _minus(model[scope][name], estimates[name])
            for name in (ratios if scope == "per_class" else estimates)
        }
        for scope, estimates in baseline.items()
    }


def _minus(ours: Estimate, theirs: Estimate) -> Estimate:
    (our_low, our_high), (their_low, their_high) = ours.certain, theirs.certain
    return Estimate(ours.value - theirs.value, (our_low - their_high, our_high - their_low))


def add_paired_intervals(delta: Scopes, outcomes: Outcomes, table: RatioTable, z: float) -> None:
    model, baseline = (statistics(model, table) for model in outcomes.models)
    for (scope, name, ours), (_, _, theirs) in zip(model, baseline, strict=True):
        if isinstance(ours, ClassRatio) or isinstance(theirs, ClassRatio):
            assert isinstance(ours, ClassRatio)
            assert isinstance(theirs, ClassRatio)
            interval = class_delta_interval(ours, theirs, z)
        else:
            interval = average_delta_interval(ours, theirs, z)
        attach(delta[scope][name], interval, least=-1)


def class_delta_interval(ours: ClassRatio, theirs: ClassRatio, z: float | Floats) -> Range:
    outcomes = ours.model.outcomes
    effect = ours.gradient()[ours.model.kind] - theirs.gradient()[theirs.model.kind]
    reach = _reach((outcomes.squares * effect**2).sum(axis=0), _unseen_in_class(ours, theirs), z)
    delta = ours.value - theirs.value
    return of_shown_classes((delta - reach, delta + reach), outcomes)


def average_delta_interval(ours: ClassMean | RowRatio, theirs: ClassMean | RowRatio, z: float) -> Range:
    outcomes = ours.outcomes
    delta = ours.floor - theirs.floor
    variance = variance_of(ours.influence() - theirs.influence(), outcomes)
    if isinstance(ours, ClassMean) and isinstance(theirs, ClassMean):
        # Imagined rows in every class would outnumber the real ones, so they go where they matter most.
        unseen = outcomes.slots.max(ours.weight**2 * _unseen_in_class(ours.classes, theirs.classes))
    else:
        assert isinstance(ours, RowRatio)
        unseen = ours.grain**2 * ((1 - delta) ** 2 + (1 + delta) ** 2) / (ours.size + 1) ** 2
    reach = _reach(variance, unseen, z)
    return delta - theirs.slack - reach, delta + ours.slack + reach


def _reach(variance: Floats, unseen: Floats, z: float | Floats) -> Floats:
    """Half the interval. Each way to disagree gets z^2/4 imagined rows: about one at 95%."""
    reach: Floats = z * np.sqrt(variance + z * z / 4 * unseen)
    return reach


def _unseen_in_class(ours: ClassRatio, theirs: ClassRatio) -> Floats:
    """The squared moves of each class's delta, if one more row disagreed in each possible way.

    Models that agree on every row so far have a variance of 0, and have still not been shown equal.
    """
    row_weight = fill(divide(ours.trials @ ours.squares, ours.trials @ ours.model.counts), 0)

    def move(side: ClassRatio, state: int) -> Floats:
        kind = side.model.kind[state]
        hits, trials = side.ratio.hits[kind], side.ratio.hits[kind] + side.ratio.misses[kind]
        return fill(divide(row_weight * (hits - side.value * trials), side.denominator + row_weight * trials), 0)

    moves = np.array([move(ours, state) - move(theirs, state) for state in _DISAGREEING_STATES])
    unseen: Floats = (moves**2).sum(axis=0)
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
    # Each term of the tail follows from the one before. Past 5 sqrt(total) of them, none counts.
    counts = np.arange(fewer, max(fewer - 5 * math.isqrt(total) - 5, 0), -1.0) if total <= 10**10 else None
    if counts is None:  # here the normal limit is right to about nine digits
        return math.erfc((total - 2 * fewer - 1) / math.sqrt(2 * total))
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

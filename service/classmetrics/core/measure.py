"""From outcomes to results: every metric of the registry, for each model and for their difference.

Values come first. An influence is computed only if an interval asks for it.
"""

from collections.abc import Callable
from functools import cache
from itertools import groupby, takewhile
from typing import Any

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Range, fill
from classmetrics.core.inference.distributions import z_score
from classmetrics.core.inference.mcnemar import compare_rows
from classmetrics.core.inference.statistic import Estimator, Statistic, difference, paired_interval
from classmetrics.core.metrics.formulas import Formula
from classmetrics.core.metrics.registry import METRICS, Metric, Need, needs_met
from classmetrics.core.outcomes import Outcomes
from classmetrics.core.results import SCOPES, Estimate, Results, Scope, Scopes

_ROWS = ("rows", "rows_dropped", "rows_unanswered", "clusters")
_WITHOUT_SAMPLES = tuple(scope for scope in SCOPES if scope != "samples")
_NOTHING = Scope()

Observer = Callable[[str, tuple[str, ...], Statistic], None]  # told of a scope, some metrics, and their statistic


def measure(outcomes: Outcomes, observe: Observer | None = None) -> Results:
    models, evidence, level = outcomes.models, outcomes.evidence, outcomes.conventions.confidence_level
    z, is_compared = z_score(level) if level else None, len(models) > 1
    shown = None if outcomes.shows_all else outcomes.shown.nonzero()[0]
    scopes = SCOPES if outcomes.has_label_sets else _WITHOUT_SAMPLES
    # Each model's, and then their difference's.
    found: list[Scopes] = [{scope: Scope() for scope in scopes} for _ in range(3 if is_compared else 1)]
    for of_model in found[:2] if outcomes.has_spans else ():
        of_model["span_errors"] = Scope()
    for kind, formulas, able in _runs(*map(needs_met, models)):
        z_of_kind = None if kind.is_count else z
        # The models go in step, so that each statistic serves both its own interval and the paired one.
        others = kind.measure(formulas, models[1]) if able > 1 else None
        for scope, some, ours in kind.measure(formulas, models[0]):
            names, limits = _described(scope, some)
            items = shown if scope == "per_class" else None
            stack = _estimate(ours, z_of_kind, limits) if z else Estimate(ours.value, ours.bounds)
            found[0][scope].add(names, stack, items)
            if observe:
                observe(scope, names, ours)
            if others:
                theirs = next(others)[2]
                found[1][scope].add(names, _estimate(theirs, z_of_kind, limits), items)
                if not kind.is_count:
                    found[2][scope].add(_of_models(names), _change(ours, theirs, z, difference(limits, limits)), items)

    rows = [outcomes.rows, evidence.dropped[0] + evidence.dropped[1], outcomes.unanswered(0)]
    if evidence.membership and (clusters := outcomes.sample.clusters):
        rows.append(clusters.groups.sum(clusters.copies))
    return Results(
        labels=evidence.labels,
        listed=evidence.listed,
        classes=outcomes.slots if shown is None else outcomes.slots.take(shown),
        label=outcomes.label if shown is None else outcomes.label[shown],
        rows=Scope((_ROWS[: len(rows)], Estimate(np.array(rows).astype(np.int64)))),
        models=found[:2],
        baseline_unanswered=outcomes.unanswered(1).astype(np.int64) if is_compared else None,
        delta=found[2] if is_compared else {},
        comparison=compare_rows(outcomes) if is_compared else _NOTHING,
    )


@cache
def _runs(*met: frozenset[Need]) -> list[tuple[type[Formula], tuple[Any, ...], int]]:
    """Neighbours in the registry that are measured together: their kind, and how many of the models have them."""

    def run(metric: Metric) -> tuple[type[Formula], int]:
        kind = next(base for base in type(metric.formula).__mro__ if Formula in base.__bases__)
        return kind, sum(metric.needs is None or metric.needs in own for own in met)

    possible = (metric for metric in METRICS if run(metric)[1])
    return [(kind, tuple(metric.formula for metric in same), able) for (kind, able), same in groupby(possible, run)]


@cache
def _described(scope: str, formulas: tuple[Formula, ...]) -> tuple[tuple[str, ...], tuple[float, float]]:
    """The names of a statistic's metrics that have the scope, and the range that they share."""
    metrics = [metric for metric in METRICS if metric.formula in formulas and scope in metric.formula.scopes]
    assert all(metric.formula is formula for metric, formula in zip(metrics, formulas, strict=False)), "they come first"
    (limits,) = {metric.range for metric in METRICS if metric.formula in formulas}
    return tuple(metric.name for metric in metrics), limits


@cache
def _of_models(names: tuple[str, ...]) -> tuple[str, ...]:
    """The others come last in their stack."""
    return tuple(takewhile(lambda name: not any(one.name == name and one.is_of_truth for one in METRICS), names))


def _estimate(statistic: Statistic, z: float | None, limits: tuple[float, float]) -> Estimate:
    """Of all the statistic's metrics at once."""
    estimate = Estimate(statistic.value, statistic.bounds)
    if not z:
        return estimate
    if not isinstance(statistic, Estimator):
        return _with_interval(estimate, statistic.certain, False, limits)
    return _with_interval(estimate, statistic.interval(z), statistic.has_rows, limits, statistic.degrees_of_freedom)


def _change(ours: Statistic, theirs: Statistic, z: float | None, limits: tuple[float, float]) -> Estimate:
    estimate = Estimate(ours.value - theirs.value, difference(ours.certain, theirs.certain))
    if not z:
        return estimate
    if not (isinstance(ours, Estimator) and isinstance(theirs, Estimator)):
        return _with_interval(estimate, estimate.certain, False, limits)
    interval, degrees, imagined = paired_interval(ours, theirs, z)
    return _with_interval(estimate, interval, ours.has_rows | theirs.has_rows, limits, degrees, imagined)


def _with_interval(
    estimate: Estimate,
    interval: Range,
    has_rows: Bools | bool,
    limits: tuple[float, float],
    degrees_of_freedom: Floats | None = None,
    imagined_share: Floats | None = None,
) -> Estimate:
    """It always holds its estimate, and stays within the metric's range."""
    value = estimate.value
    low, high = interval if has_rows is True else np.where(has_rows, interval, np.nan)
    held = fill(value, low)
    return Estimate(
        value,
        estimate.bounds,
        (np.maximum(np.minimum(low, held), limits[0]), np.minimum(np.maximum(high, held), limits[1])),
        None if degrees_of_freedom is None else np.broadcast_to(degrees_of_freedom, value.shape),
        None if imagined_share is None else np.broadcast_to(imagined_share, value.shape),
        limits,
    )

"""From outcomes to results: every metric of the registry, for each model and for their difference."""

from functools import cache
from itertools import groupby
from typing import Any

import numpy as np

from classmetrics.core.arrays import Bools, Range, fill
from classmetrics.core.inference.distributions import z_score
from classmetrics.core.inference.mcnemar import compare_rows
from classmetrics.core.inference.statistic import (
    Estimator,
    Statistic,
    difference,
    paired_interval,
)
from classmetrics.core.metrics.formulas import ClassCount, Formula
from classmetrics.core.metrics.registry import METRICS, Metric, Need, needs_met
from classmetrics.core.outcomes import Outcomes
from classmetrics.core.results import SCOPES, Estimate, Results, Scope, Scopes


def measure(outcomes: Outcomes) -> Results:
    models, level = outcomes.models, outcomes.conventions.confidence_level
    z = z_score(level) if level else None
    scopes = [scope for scope in SCOPES if scope != "samples" or outcomes.evidence.multilabel]
    *own, delta = [_no_estimates(scopes) for _ in range(len(models) + 1)]
    for kind, formulas, able in _runs(tuple(map(needs_met, models))):
        # The models go in step, so that each statistic serves both its own interval and the paired one.
        for in_step in zip(*(kind.measure(formulas, model) for model in models[:able]), strict=True):
            scope, some, ours = in_step[0]
            metrics, items = _metrics(scope, some), outcomes.shown if scope == "per_class" else None
            is_exact = kind is ClassCount
            for results, (_, _, statistic) in zip(own, in_step, strict=False):
                _record(results[scope], metrics, items, _estimate(statistic, None if is_exact else z))
            if able > 1 and not is_exact:
                _record(delta[scope], metrics, items, _change(ours, in_step[1].statistic, z), is_change=True)

    evidence = outcomes.evidence
    unanswered = [outcomes.cells.sum(outcomes.mass.rows * ~answered).astype(np.int64) for answered in evidence.answered]
    rows = {"rows": outcomes.rows, "rows_dropped": evidence.dropped[0] + evidence.dropped[1]}
    rows["rows_unanswered"] = unanswered[0]
    if clusters := outcomes.sample.clusters:
        rows["clusters"] = clusters.groups.sum(clusters.copies)
    is_compared = len(models) > 1
    return Results(
        labels=evidence.labels,
        listed=evidence.listed,
        classes=outcomes.slots.take(outcomes.shown),
        label=outcomes.label[outcomes.shown],
        rows={name: Estimate(value.astype(np.int64)) for name, value in rows.items()},
        models=own,
        unanswered=unanswered,
        delta=delta if is_compared else {},
        comparison=compare_rows(outcomes) if is_compared else {},
    )


def _no_estimates(scopes: list[str]) -> Scopes:
    return {scope: {} for scope in scopes}


@cache
def _runs(met: tuple[frozenset[Need], ...]) -> list[tuple[type[Formula], tuple[Any, ...], int]]:
    """Neighbours in the registry that are measured together: their kind, and how many of the models have them."""

    def run(metric: Metric) -> tuple[type[Formula], int]:
        kind = next(base for base in type(metric.formula).__mro__ if Formula in base.__bases__)
        return kind, sum(metric.needs is None or metric.needs in own for own in met)

    possible = (metric for metric in METRICS if run(metric)[1])
    return [(kind, tuple(metric.formula for metric in same), able) for (kind, able), same in groupby(possible, run)]


@cache
def _metrics(scope: str, formulas: tuple[Formula, ...]) -> list[tuple[int, Metric]]:
    """Those that have the scope, and their places along a statistic's first axis."""
    metric_of = {metric.formula: metric for metric in METRICS}
    return [(row, metric_of[formula]) for row, formula in enumerate(formulas) if scope in formula.scopes]


def _estimate(statistic: Statistic, z: float | None) -> Estimate:
    """Of all the statistic's metrics at once."""
    if z and isinstance(statistic, Estimator):
        interval = _where(statistic.has_rows, statistic.interval(z))
        return Estimate(statistic.value, statistic.bounds, interval, statistic.degrees_of_freedom)
    return Estimate(statistic.value, statistic.bounds, _where(False, statistic.certain) if z else None)


def _change(ours: Statistic, theirs: Statistic, z: float | None) -> Estimate:
    value, bounds = ours.value - theirs.value, difference(ours.certain, theirs.certain)
    if z and isinstance(ours, Estimator) and isinstance(theirs, Estimator):
        interval, degrees, imagined = paired_interval(ours, theirs, z)
        return Estimate(value, bounds, _where(ours.has_rows | theirs.has_rows, interval), degrees, imagined)
    return Estimate(value, bounds, _where(False, bounds) if z else None)


def _where(has_rows: Bools | bool, interval: Range) -> Range:
    if has_rows is True:
        return interval
    low, high = np.where(has_rows, interval, np.nan)
    return low, high


def _record(
    scope: Scope, metrics: list[tuple[int, Metric]], items: Bools | None, stacked: Estimate, is_change: bool = False
) -> None:
    values, bounds, interval, degrees, imagined, _ = stacked
    if interval:  # it always holds its estimate
        held = fill(values, interval[0])
        interval = np.minimum(interval[0], held), np.maximum(interval[1], held)
        shown = slice(None) if items is None else items
        degrees, imagined = (
            None if own is None else np.broadcast_to(own, values.shape)[:, shown] for own in (degrees, imagined)
        )
    if items is not None:
        values = values.compress(items, axis=1)
        bounds = bounds and (bounds[0].compress(items, axis=1), bounds[1].compress(items, axis=1))
        interval = interval and (interval[0].compress(items, axis=1), interval[1].compress(items, axis=1))
    for row, metric in metrics:
        own_bounds = bounds and (bounds[0][row], bounds[1][row])
        if not interval:
            scope[metric.name] = Estimate(values[row], own_bounds)
            continue
        least, most = difference(metric.range, metric.range) if is_change else metric.range
        limits = np.maximum(interval[0][row], least), np.minimum(interval[1][row], most)
        own_degrees, own_imagined = (None if own is None else own[row] for own in (degrees, imagined))
        scope[metric.name] = Estimate(values[row], own_bounds, limits, own_degrees, own_imagined, (least, most))

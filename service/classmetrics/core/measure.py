"""From outcomes to results: every metric of the registry, for each model and for their difference."""

from functools import cache
from itertools import groupby
from typing import Any

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Range, fill
from classmetrics.core.inference.intervals import z_score
from classmetrics.core.inference.mcnemar import compare_rows
from classmetrics.core.inference.statistic import difference, paired_interval
from classmetrics.core.metrics.formulas import ClassCount, Formula
from classmetrics.core.metrics.registry import METRICS, Metric, Need, needs_met
from classmetrics.core.outcomes import Outcomes
from classmetrics.core.results import SCOPES, Estimate, Results, Scope, Scopes


def measure(outcomes: Outcomes) -> Results:
    models, level = outcomes.models, outcomes.conventions.confidence_level
    z = z_score(level) if level else None
    scopes = [scope for scope in SCOPES if scope != "samples" or outcomes.evidence.multilabel]
    *own, delta = [_no_estimates(scopes) for _ in range(len(models) + 1)]
    met = tuple(map(needs_met, models))
    for kind, formulas, able in _runs(met):
        # The models go in step, so that each statistic serves both its own interval and the paired one.
        for in_step in zip(*(kind.measure(formulas, model) for model in models[:able]), strict=True):
            scope, some, _ = in_step[0]
            metrics = _metrics(scope, some)
            items = outcomes.shown if scope == "per_class" else None
            statistics = [measured.statistic for measured in in_step]
            is_wanted = z and any(metric.is_estimate and metric.has_interval for _, metric in metrics)
            for results, statistic in zip(own, statistics, strict=False):
                interval = _where(statistic.has_rows, statistic.interval(z)) if z and is_wanted else None
                _record(results[scope], metrics, items, statistic.value, statistic.bounds, interval)
            if able > 1 and kind is not ClassCount:
                ours, theirs = statistics
                has_rows = ours.has_rows | theirs.has_rows
                interval = _where(has_rows, paired_interval(ours, theirs, z)) if z and is_wanted else None
                bounds = difference(ours.certain, theirs.certain)
                _record(delta[scope], metrics, items, ours.value - theirs.value, bounds, interval, is_delta=True)

    evidence = outcomes.evidence
    unanswered = [outcomes.cells.sum(outcomes.mass.rows * ~answered).astype(np.int64) for answered in evidence.answered]
    rows = {
        "rows": outcomes.rows,
        "rows_dropped": evidence.dropped[0] + evidence.dropped[1],
        "rows_unanswered": unanswered[0],
    }
    is_compared = len(models) > 1
    return Results(
        labels=evidence.labels,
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
def _metrics(scope: str, formulas: tuple[Formula, ...]) -> list[tuple[int, Metric]]:
    """Those that have the scope, and their places along a statistic's first axis."""
    metric_of = {metric.formula: metric for metric in METRICS}
    return [(row, metric_of[formula]) for row, formula in enumerate(formulas) if scope in formula.scopes]


@cache
def _runs(met: tuple[frozenset[Need], ...]) -> list[tuple[type[Formula], tuple[Any, ...], int]]:
    """Neighbours in the registry that are measured together: their kind, and how many of the models have them."""

    def run(metric: Metric) -> tuple[type[Formula], int]:
        kind = next(base for base in type(metric.formula).__mro__ if Formula in base.__bases__)
        return kind, sum(metric.needs is None or metric.needs in own for own in met)

    possible = (metric for metric in METRICS if run(metric)[1])
    return [(kind, tuple(metric.formula for metric in same), able) for (kind, able), same in groupby(possible, run)]


def _where(has_rows: Bools | bool, interval: Range) -> Range:
    low, high = np.where(has_rows, interval, np.nan)
    return low, high


def _record(
    scope: Scope,
    metrics: list[tuple[int, Metric]],
    items: Bools | None,
    values: Floats,
    bounds: Range | None,
    interval: Range | None,
    is_delta: bool = False,
) -> None:
    if items is not None:
        values = values.compress(items, axis=1)
        bounds = bounds and (bounds[0].compress(items, axis=1), bounds[1].compress(items, axis=1))
        interval = interval and (interval[0].compress(items, axis=1), interval[1].compress(items, axis=1))
    for row, metric in metrics:
        limits = None
        if interval and metric.has_interval:  # it always holds its estimate, and stays in the metric's range
            least, most = difference(metric.range, metric.range) if is_delta else metric.range
            low, high, value = interval[0][row], interval[1][row], fill(values[row], interval[0][row])
            limits = np.maximum(np.minimum(low, value), least), np.minimum(np.maximum(high, value), most)
        scope[metric.name] = Estimate(values[row], bounds and (bounds[0][row], bounds[1][row]), limits)

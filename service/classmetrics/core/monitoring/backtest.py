"""A forecast's interval comes from how the same forecast did on past windows, at the same delay."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Ints, Segments, divide, fill
from classmetrics.core.evidence import Conventions
from classmetrics.core.measure import measure
from classmetrics.core.metrics.registry import COUNT_METRICS
from classmetrics.core.monitoring.borrowing import Forecaster, covers
from classmetrics.core.outcomes import Outcomes
from classmetrics.core.results import Results

PAST_WINDOWS = 12
LEAST_WINDOWS = 3
Path = tuple[str, str]  # a scope and a metric
Errors = dict[Path, Floats]  # [how many, their sum, the sum of their squares] for each of the results' items


class TrackRecord(NamedTuple):
    windows: Ints  # of each group
    mean_error: Floats  # of accuracy
    errors: Errors
    errors_under_label_shift: Errors  # only intervals need them


class Trial(NamedTuple):
    """For some targets, the forecast of one past window each."""

    target: Ints
    past: Ints
    is_made: Bools
    growth: Floats  # how many times as large the target is


def backtest(
    forecaster: Forecaster, results: Results, targets: Ints, delay: Ints, conventions: Conventions
) -> TrackRecord:
    """`results` hold the forecasts of the targets, and what really happened in the windows that have truth.

    Each round goes one delay further back, for all targets at once. Forecasts that were closer together would meet
    the same surprises, and so be one trial that is counted many times.
    """
    traffic, record = forecaster.traffic, (Errors(), Errors())
    scored, weight = traffic.scored.labels_only(), traffic.groups.sum(traffic.mass.weight)
    past = targets
    for _ in range(PAST_WINDOWS):
        past = forecaster.donor_before(past, delay)
        targets, past, delay = (own[past >= 0] for own in (targets, past, delay))
        loan, wanted, under_label_shift = forecaster.lend(past, delay)
        is_made = covers(Segments(loan.group, len(past)).sum(loan.sums[:2]), wanted)
        if not is_made.any():
            continue
        trial = Trial(targets, past, is_made, divide(weight[targets], weight[past]))
        loans = [loan, under_label_shift()] if conventions.confidence_level else [loan]
        for errors, reading in zip(record, loans, strict=False):
            evidence = reading.evidence(scored, [scored.group_ids[0]] * len(past))
            forecast = measure(Outcomes(evidence, conventions._replace(confidence_level=None)))
            for path, items, error in _errors(forecast, results, trial):
                sums = errors.setdefault(path, np.zeros((3, len(results.model[path[0]][path[1]].value))))
                sums[:, items] += fill(np.array([error * 0 + 1, abs(error), error**2]), 0)
    accuracy = "overall", "subset_accuracy" if scored.multilabel else "accuracy"
    count, total, _ = record[0].get(accuracy, np.zeros((3, results.classes.count)))
    return TrackRecord(count.astype(np.int64), divide(total, count), *record)


def _errors(forecast: Results, results: Results, trial: Trial) -> Iterator[tuple[Path, Ints, Floats]]:
    """With the items of `results` that they speak for. An error is NaN where there is none."""
    group = forecast.classes.index
    then, today = (results.place_of(own[group], forecast.label) for own in (trial.past, trial.target))
    is_shared = trial.is_made[group] & (then >= 0) & (today >= 0)
    for scope, estimates in forecast.model.items():
        for name, estimate in estimates.items():
            actual = results.model[scope][name]
            if scope == "per_class":  # `certain` has NaN for 0/0
                error = estimate.certain[0] - actual.certain[0][then]
                error = error * trial.growth[group] if name in COUNT_METRICS else error
                yield (scope, name), today[is_shared], error[is_shared]
            else:
                error = estimate.value - actual.value[trial.past]
                yield (scope, name), trial.target[trial.is_made], error[trial.is_made]

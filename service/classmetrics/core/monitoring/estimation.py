"""The metrics of all rows, where only some have truth."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from classmetrics.core.arrays import ROUNDING, Bools, Floats, Segments
from classmetrics.core.evidence import Conventions
from classmetrics.core.measure import measure
from classmetrics.core.metrics.ranked import best_thresholds
from classmetrics.core.metrics.registry import SCORE_METRICS
from classmetrics.core.metrics.thresholds import OperatingPoint
from classmetrics.core.monitoring.backtest import TrackRecord, backtest
from classmetrics.core.monitoring.borrowing import (
    MOST_LEFT_OUT,
    Forecaster,
    Loan,
    as_measured,
    by_stratum,
    covers,
    with_early_truth,
)
from classmetrics.core.monitoring.estimate_intervals import (
    with_count_intervals,
    with_errors_of_parts,
    with_forecast_errors,
    with_prevalence_by_prediction,
    with_rows_left_out,
)
from classmetrics.core.monitoring.strata import Strata, has_usual_truth
from classmetrics.core.monitoring.traffic import Traffic
from classmetrics.core.outcomes import Outcomes
from classmetrics.core.results import Estimate, Results, Scope


@dataclass(frozen=True)
class Estimation:
    """Of the whole, or of each group."""

    outcomes: Outcomes
    results: Results  # NaN where none is made
    thresholds: list[OperatingPoint | None] | None  # for each shown class
    is_made: Bools
    is_forecast: Bools
    record: TrackRecord | None = None  # of the windows' forecasts

    @property
    def is_sample(self) -> Bools:
        return self.is_made & ~self.is_forecast


class Guards(NamedTuple):
    """They refuse what would be too large, before the memory is spent."""

    check_cells: Callable[[int], None]
    check_report: Callable[[list[Outcomes]], None]


def estimate(traffic: Traffic, strata: Strata, conventions: Conventions, guards: Guards) -> list[Estimation]:
    """Of the whole and, if there are any, of the groups."""
    scored, count = traffic.scored, traffic.groups.count
    is_plain = not (traffic.mass.weighted or scored.membership or scored.has_spans)
    wanted = traffic.groups.sum(np.array([traffic.mass.rows, traffic.mass.weight]))
    loan, is_passed_over = by_stratum(traffic, strata.stratum)
    if strata.go_by_weight:
        is_passed_over |= traffic.is_unpicked
    is_biased, is_forecast, forecaster = traffic.groups.sum(is_passed_over) > 0, np.zeros(count, bool), None
    if traffic.timeline and (is_donor := _has_enough_truth(traffic, loan, wanted) & ~is_biased).any():
        forecaster = Forecaster.of(traffic, loan, is_donor, guards.check_cells)
        latest = forecaster.donor_before(np.arange(count), 1)
        is_forecast = ~is_donor & (latest >= 0) & (traffic.rows > 0)
        targets = is_forecast.nonzero()[0]
        delay = traffic.timeline.position[targets] - traffic.timeline.position[latest[targets]]
        forecast = forecaster.lend(targets, delay)
        loan = loan.where(~is_forecast[loan.group])  # by itself, so that the rows never stand three times in memory
        loan = Loan.join([loan, _in_windows(traffic, forecast.loan, is_forecast)])

    groups, evidence = Segments(loan.group, count), loan.evidence(scored, scored.group_ids)
    parts = [Outcomes(own, conventions) for own in (evidence.as_one_group(), *[evidence] * evidence.grouped)]
    guards.check_report(parts)
    sums = groups.sum(loan.sums[:2])
    all_sums, all_wanted = (own.sum(axis=1, keepdims=True) for own in (sums, wanted))
    is_covered = covers(all_sums, all_wanted)
    is_covered &= _spares_every_prediction(traffic, is_passed_over & ~is_forecast[traffic.groups.index])
    whole = _estimation(parts[0], all_wanted[1], is_covered, np.array([is_forecast.any()]), is_plain)
    if not evidence.grouped:
        return [whole]
    each = _estimation(parts[1], wanted[1], covers(sums, wanted) & (is_forecast | ~is_biased), is_forecast, is_plain)
    if not (forecaster and is_forecast.any()):
        return [whole, each]
    record = backtest(forecaster, each.results, targets, delay, conventions)
    each = replace(each, record=record)
    if level := conventions.confidence_level:
        shifted = _in_windows(traffic, forecast.under_label_shift(), is_forecast).evidence(scored, scored.group_ids)
        other = _results(Outcomes(shifted.labels_only(), conventions), wanted[1] * is_forecast, is_plain)
        each = replace(each, results=with_forecast_errors(each.results, other, record, is_forecast, level))
        whole = replace(whole, results=with_errors_of_parts(whole.results, each.results, is_forecast & each.is_made))
    return [whole, each]


def _in_windows(traffic: Traffic, forecast: Loan, is_forecast: Bools) -> Loan:
    """Numbered as the traffic's groups, and with the truth that those already have."""
    early = as_measured(traffic, is_forecast[traffic.scored.groups.index].nonzero()[0])
    forecast = forecast._replace(group=is_forecast.nonzero()[0][forecast.group])
    return with_early_truth(traffic, forecast, early)


def _spares_every_prediction(traffic: Traffic, is_lost: Bools) -> bool:
    lost, rows = (np.bincount(traffic.prediction_id, own) for own in (traffic.mass.rows * is_lost, traffic.mass.rows))
    return bool((lost <= MOST_LEFT_OUT * rows).all())


def _has_enough_truth(traffic: Traffic, sample: Loan, wanted: Floats) -> Bools:
    assert traffic.timeline
    known = traffic.rows_with_truth
    is_usual = np.concatenate([has_usual_truth(known[own], wanted[0, own]) for own in traffic.timeline.series.slices])
    return np.asarray(is_usual & covers(traffic.scored.groups.sum(sample.sums[:2]), wanted))


def _results(outcomes: Outcomes, wanted: Floats, has_plain_rows: bool) -> Results:
    """`wanted` is the weight that each group's rows should stand for."""
    results = measure(outcomes)
    if not (level := outcomes.conventions.confidence_level):
        return results
    weight, left_out = outcomes.mass.unit * np.array([wanted, wanted - outcomes.total])
    results = with_count_intervals(results, outcomes, level, weight.max())
    results = with_prevalence_by_prediction(results, outcomes, level) if has_plain_rows else results
    return with_rows_left_out(results, np.where(left_out > ROUNDING * weight, left_out, 0), weight)


def _estimation(
    outcomes: Outcomes, wanted: Floats, is_made: Bools, is_forecast: Bools, has_plain_rows: bool
) -> Estimation:
    """A forecast borrows the truth alone, so it knows nothing of the scores' ranking or of the baseline."""
    results, thresholds = _results(outcomes, wanted, has_plain_rows), best_thresholds(outcomes.models[0])
    is_sample = is_made & ~is_forecast

    def masked(is_of_model: bool) -> Callable[[str, str, Estimate], Estimate]:
        def mask(scope: str, name: str, own: Estimate) -> Estimate:
            kept = is_made if is_of_model and name not in SCORE_METRICS else is_sample
            return own.only(kept[results.group_of(scope)])

        return mask

    rows = {"rows": Estimate(np.rint(outcomes.rows).astype(np.int64))}
    # The rows that the baseline fixes and breaks are not estimated. The p-value is undefined, as with any weights.
    comparison = {name: own for name, own in results.comparison.items() if name == "p_value"}
    results = results.mapped(masked(True), masked(False))._replace(rows=Scope.of(rows), comparison=Scope.of(comparison))
    if thresholds:
        kept = is_sample[results.classes.index].tolist()
        thresholds = [own if is_kept else None for own, is_kept in zip(thresholds, kept, strict=True)]
    return Estimation(outcomes, results, thresholds, is_made, is_forecast)

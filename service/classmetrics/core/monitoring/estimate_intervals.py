"""The intervals of estimates. They start from those of the reweighted rows, and add what these cannot show."""

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Range, Segments, divide, fill
from classmetrics.core.inference.distributions import student, z_score
from classmetrics.core.inference.intervals import wilson
from classmetrics.core.metrics.formulas import ClassCount, kinds_in
from classmetrics.core.metrics.ratios import ClassRatios, RatioTable
from classmetrics.core.metrics.registry import COUNT_METRICS, SCORE_METRICS, metrics_in
from classmetrics.core.monitoring.backtest import LEAST_WINDOWS, TrackRecord
from classmetrics.core.outcomes import FN, FP, TN, TP, Outcomes
from classmetrics.core.results import Estimate, Results, Scope

_TRUE_SHARES = RatioTable.of(({"tp": 1}, {"fp": 1}), ({"fn": 1}, {"tn": 1}))


def with_count_intervals(results: Results, outcomes: Outcomes, level: float, most: float) -> Results:
    """It is known how many rows are predicted as a class and how many are not, but not how many of each are true."""
    models = []
    for model, scopes in zip(outcomes.models, results.models, strict=True):
        shares, per_class = ClassRatios(model, _TRUE_SHARES), dict(scopes["per_class"])
        sizes = outcomes.mass.as_counts(model.counts[[TP, FN]] + model.counts[[FP, TN]])
        more_true = np.where(sizes > 0, sizes * (np.array(shares.interval(z_score(level))) - shares.value), 0)
        for name, metric in metrics_in("per_class").items():
            if isinstance(metric.formula, ClassCount):
                by_kind, value = kinds_in((metric.formula,))[0], per_class[name].value
                moves = (by_kind[[TP, FN]] - by_kind[[FP, TN]])[:, None] * more_true[..., outcomes.shown]
                low, high = value - np.hypot(*moves.min(axis=0)), value + np.hypot(*moves.max(axis=0))
                per_class[name] = Estimate(value, None, (low.clip(0), high.clip(max=most)), range=(0, most))
        models.append(scopes | {"per_class": Scope.of(per_class)})
    return results._replace(models=models)


def with_prevalence_by_prediction(results: Results, outcomes: Outcomes, level: float) -> Results:
    """The predictions of all rows are known, so a good judge leaves less doubt than its rows with truth alone would.

    What remains is the doubt about the support, and the luck of the draw in the predictions' shares. The second is
    that of independent rows, which all weigh the same.
    """
    model, per_class, z = outcomes.models[0], dict(results.model["per_class"]), z_score(level)
    rows, support, prevalence = outcomes.rows[results.classes.index], per_class["support"], per_class["prevalence"]
    predicted = divide(per_class["predicted"].value, rows)
    if_predicted, if_not = fill(_TRUE_SHARES(model.counts)[:, outcomes.shown], 0)
    of_draw = abs(if_predicted - if_not) * abs(np.array(wilson(predicted, rows, z)) - predicted).max(axis=0)
    below, above = np.hypot(divide(np.array(support.interval) - support.value, rows), of_draw)
    limits = (prevalence.value - below).clip(0, 1), (prevalence.value + above).clip(0, 1)
    per_class["prevalence"] = prevalence._replace(interval=limits)
    return results._replace(models=[results.model | {"per_class": Scope.of(per_class)}, *results.models[1:]])


def with_rows_left_out(results: Results, left_out: Floats, total: Floats) -> Results:
    """Rows that had no truth to borrow could be all right or all wrong. Both are each group's weight."""

    def widen(scope: str, name: str, own: Estimate) -> Estimate:
        if not own.interval or np.isinf(own.range).any():
            return own
        (low, high), group = own.interval, results.group_of(scope)
        if name in COUNT_METRICS:
            return own._replace(interval=(low, np.minimum(high + left_out[group], own.range[1])))
        share = divide(left_out, total)[group]
        return own._replace(interval=(low + share * (own.range[0] - low), high + share * (own.range[1] - high)))

    return results.mapped(widen, widen) if left_out.any() else results


def with_forecast_errors(
    results: Results, shifted: Results, record: TrackRecord, is_forecast: Bools, level: float
) -> Results:
    """A forecast's interval spans both readings of its scores. `shifted` is the one under label shift."""
    z, shifted_place = z_score(level), shifted.place_of(results.classes.index, results.label)

    def widen(scope: str, name: str, own: Estimate) -> Estimate:
        if not own.interval or name in SCORE_METRICS:  # a forecast has none of those
            return own
        other, no_errors = shifted.model[scope][name], np.zeros((3, len(own.value)))
        other = other.take(shifted_place) if scope == "per_class" else other
        low, high = _with_errors(own, record.errors.get((scope, name), no_errors), z)
        other_low, other_high = _with_errors(other, record.errors_under_label_shift.get((scope, name), no_errors), z)
        limits = np.clip([np.minimum(low, fill(other_low, low)), np.maximum(high, fill(other_high, high))], *own.range)
        low, high = np.where(is_forecast[results.group_of(scope)], limits, own.interval)
        return own._replace(interval=(low, high))

    return results.mapped(widen)


def _with_errors(forecast: Estimate, errors: Floats, z: float) -> Range:
    """By the root mean square of its past errors. A window with few rows keeps its own interval, if that is wider."""
    assert forecast.interval
    trials = np.where(errors[0] >= LEAST_WINDOWS, errors[0], np.nan)
    half_width = student(z, trials) * np.sqrt(errors[2] / trials)
    (least, most), (low, high) = forecast.certain, forecast.interval
    return np.minimum(low, least - half_width), np.maximum(high, most + half_width)


def with_errors_of_parts(whole: Results, parts: Results, is_forecast: Bools) -> Results:
    """Forecasts that borrow from the same windows err together, so their errors add up: a ratio's by its share."""
    per_class, in_whole = parts.model["per_class"], whole.place_of(0 * parts.label, parts.label)

    def widen(scope: str, name: str, own: Estimate) -> Estimate:
        part = parts.model[scope][name]
        if not (own.interval and part.interval):
            return own
        places, size = Segments.one(len(part.value)), parts.rows["rows"].value
        if scope == "per_class":  # the last place takes what the whole does not show
            places = Segments(in_whole % (len(own.value) + 1), len(own.value) + 1)
            size = fill(per_class["support"].value + per_class["predicted"].value, 0)
        share = 1 if name in COUNT_METRICS else divide(size, places.spread(places.sum(size)))
        is_counted = is_forecast[parts.group_of(scope)] & (size > 0)
        added = places.sum(np.where(is_counted, np.subtract(part.interval, part.certain) * share, 0))
        below, above = np.hypot(np.subtract(own.interval, own.certain), added[:, : len(own.value)])
        low, high = np.clip([own.certain[0] - below, own.certain[1] + above], *own.range)
        return own._replace(interval=(low, high))

    return whole.mapped(widen)

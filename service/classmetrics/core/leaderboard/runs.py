"""Measures one run of a model, and takes the mean of several."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from classmetrics.core.arrays import Floats, Ints, Segments, fill
from classmetrics.core.evidence import Conventions, Evidence
from classmetrics.core.inference.distributions import student
from classmetrics.core.inference.influence import ClassInfluence
from classmetrics.core.inference.statistic import Estimator, Statistic, pseudo_count
from classmetrics.core.leaderboard.criterion import Criterion
from classmetrics.core.mass import by_row
from classmetrics.core.measure import measure
from classmetrics.core.outcomes import Outcomes
from classmetrics.core.results import Estimate, Results, Scope
from classmetrics.errors import invalid, quote

_Z = 2.0  # any will do, since the imagined units are counted anew for each level


class Marks(NamedTuple):
    """What a paired interval needs to know of an estimate, apart from its influence. `Estimator` explains each."""

    least: Floats  # that is plausible
    most: Floats
    biases: Floats
    shortfall: Floats
    of_imagined_unit: Floats  # the variance that it adds to a difference
    degrees_of_freedom: Floats  # infinite without clusters


class MeasuredRun(NamedTuple):
    results: Results
    estimate: Estimate  # of the criterion, as are the next two
    marks: Marks
    influence: Floats  # of each row


def measure_run(
    rows: Evidence, cells: Evidence, conventions: Conventions, criterion: Criterion, label: int | None
) -> MeasuredRun:
    """From its own tally, as for its own report. `cells` are the rows merged, and `label` is the criterion's class."""
    outcomes = Outcomes(cells._replace(is_paired=True), conventions)
    found: list[tuple[Statistic, int]] = []

    def keep(scope: str, names: tuple[str, ...], statistic: Statistic) -> None:
        if scope == criterion.scope and criterion.metric.name in names:
            found.append((statistic, names.index(criterion.metric.name)))

    results = measure(outcomes, keep)
    if not found:
        needs = criterion.metric.needs
        raise invalid(f"The metric {quote(criterion.text)} needs {needs.value if needs else 'multilabel input'}.")
    ((statistic, position),) = found
    if not isinstance(statistic, Estimator):
        raise invalid(f"The metric {quote(criterion.text)} needs scores that are probabilities, or score_type.")
    if criterion.label is not None and (label is None or not outcomes.shown[label]):
        raise invalid(f"The metric {quote(criterion.text)} names no class of the report.")
    influence = statistic.influence
    if isinstance(influence, ClassInfluence):
        influence = influence.of_sum(1.0 * (outcomes.label == label))
    of_rows = fill(influence.values[position], 0)
    if statistic.sample is outcomes.sample and not rows.multilabel:  # it is of cells
        keys: list[Any] = [(evidence.truth, evidence.predictions[0]) for evidence in (cells, rows)]
        of_rows = by_row(of_rows, keys[0], keys[1], len(rows.labels) + 1)
    marks = _marks(statistic, position, label or 0)
    outcomes.models.clear()  # they point back at it, so its arrays would wait for the garbage collector
    estimate = results.model[criterion.scope][criterion.metric.name].at(outcomes.shown[: label or 0].sum())
    return MeasuredRun(results, estimate, marks, of_rows)


def _marks(estimator: Estimator, position: int, item: int) -> Marks:
    def at(values: Floats | float) -> Floats:
        return np.asarray(np.broadcast_to(values, estimator.value.shape)[position, item])

    degrees = estimator.degrees_of_freedom
    return Marks(
        least=at(estimator.plausible[0]),
        most=at(estimator.plausible[1]),
        biases=np.array(list(map(at, estimator.biases))),
        shortfall=at(estimator.shortfall),
        of_imagined_unit=at(estimator.paired_pseudo_variance(estimator, _Z) / pseudo_count(_Z)),
        degrees_of_freedom=at(np.inf if degrees is None else degrees),
    )


def margin_of_runs(variance: Floats, runs: Ints | int, z: float | Floats) -> Floats:
    """Student's half-width for the mean of some runs, from the variance of their values. One run shows none."""
    return np.asarray(student(z, np.maximum(runs - 1, 1)) * np.sqrt(variance / runs))


def mean_results(runs: Sequence[Results], z: float) -> Results:
    """Of the classes and the metrics that all of them have. Intervals allow for the rows and for the runs."""
    first = runs[0]
    places = [{str(label): place for place, label in enumerate(run.names(slice(None)))} for run in runs]
    common = [label for label in places[0] if all(label in other for other in places)]
    classes = [np.array([of_run[label] for label in common], np.intp) for of_run in places]

    def mean(scopes: Sequence[Scope], items: Sequence[Ints | slice]) -> Scope:
        names = [name for name in scopes[0] if all(name in scope for scope in scopes)]
        parts = list(zip(scopes, items, strict=True))
        return Scope.of({name: mean_estimate([scope[name].at(some) for scope, some in parts], z) for name in names})

    whole = [slice(None)] * len(runs)
    model = {
        name: mean([run.model[name] for run in runs], classes if name == "per_class" else whole) for name in first.model
    }
    rows = mean([run.rows for run in runs], whole)
    return first._replace(classes=Segments.one(len(common)), label=first.label[classes[0]], rows=rows, models=[model])


def mean_estimate(estimates: Sequence[Estimate], z: float) -> Estimate:
    """The rows' part of the interval is the mean of the runs' own, which is no less than that of their mean."""
    first, values = estimates[0], np.array([estimate.value for estimate in estimates])
    value = values[0] if (values == values[0]).all() else (values / len(values)).sum(axis=0)  # supports stay whole
    if not first.interval:
        return Estimate(value)
    bounds = np.mean([estimate.certain for estimate in estimates], axis=0)
    of_rows = np.array([estimate.interval for estimate in estimates]).mean(axis=0) - value
    below, above = np.hypot(of_rows, margin_of_runs(values.var(axis=0), len(values), z))
    interval = (value - below).clip(*first.range), (value + above).clip(*first.range)
    return Estimate(value, (bounds[0], bounds[1]) if any(estimate.bounds for estimate in estimates) else None, interval)

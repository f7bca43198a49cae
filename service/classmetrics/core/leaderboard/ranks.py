"""Which models are clearly better than which, and so which ranks each could have."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from classmetrics.core.arrays import ROUNDING, Bools, Floats, Ints, Range, Segments, fill
from classmetrics.core.inference.distributions import z_score
from classmetrics.core.inference.influence import RowInfluence
from classmetrics.core.inference.statistic import Estimator, difference, paired_interval, pseudo_count
from classmetrics.core.lazy import cached_property
from classmetrics.core.leaderboard.criterion import Criterion
from classmetrics.core.leaderboard.runs import Marks, MeasuredRun, margin_of_runs, mean_estimate, mean_results
from classmetrics.core.mass import Mass
from classmetrics.core.results import Estimate, Results
from classmetrics.core.sample import Sample


class Place(NamedTuple):
    model: int  # its position, as given
    runs: int
    results: Results
    estimate: Estimate  # of the criterion
    rank: int
    rank_low: int
    rank_high: int
    delta: float  # against the first
    delta_interval: tuple[float, float]
    is_tied_with_best: bool


class _Model(NamedTuple):
    results: Results
    estimate: Estimate
    marks: Marks
    runs: int
    variance_of_runs: float


@np.errstate(invalid="ignore")  # an undefined value is NaN, and no fault
def rank(models: Sequence[Iterable[MeasuredRun]], rows: Sample, criterion: Criterion, level: float) -> list[Place]:
    """Best first. Each run is let go once its influence has been added to its model's."""
    influences = np.empty((len(models), len(rows.groups.index)))
    means = [_mean(runs, influence, z_score(level)) for runs, influence in zip(models, influences, strict=True)]
    values = np.array([model.estimate.value for model in means])
    merits = fill(criterion.sign * values, -np.inf)
    order = (-merits).argsort(kind="stable")
    low, high = _differences(means, _square_root(rows.covariance(influences)), level)
    beats: Bools = low > 0 if criterion.sign > 0 else high < 0
    limits, best = difference(criterion.metric.range, criterion.metric.range), order[0]
    return [
        Place(
            model,
            means[model].runs,
            means[model].results,
            means[model].estimate,
            rank=1 + int(np.count_nonzero(merits > merits[model] + ROUNDING)),
            rank_low=1 + int(beats[:, model].sum()),
            rank_high=len(means) - int(beats[model].sum()),
            delta=float(values[model] - values[best]),
            delta_interval=(float(low[model, best].clip(*limits)), float(high[model, best].clip(*limits))),
            is_tied_with_best=not (beats[best, model] or np.isnan(values[model])),
        )
        for model in order.tolist()
    ]


def _mean(runs: Iterable[MeasuredRun], influence: Floats, z: float) -> _Model:
    """It fills `influence` with the mean of the runs'."""
    kept: list[tuple[Results, Estimate, Marks]] = []
    for run in runs:
        influence[:] = influence + run.influence if kept else run.influence
        kept.append((run.results, run.estimate, run.marks))
    if len(kept) == 1:
        return _Model(*kept[0], runs=1, variance_of_runs=0)
    influence /= len(kept)
    results, estimates, marks = zip(*kept, strict=True)
    mean = Marks(*(np.mean(of_runs, axis=0) for of_runs in zip(*marks, strict=True)))
    variance = float(np.var([estimate.value for estimate in estimates]))
    return _Model(mean_results(results, z), mean_estimate(estimates, z), mean, len(kept), variance)


def _square_root(covariance: Floats) -> Floats:
    """[models, models]: influences on as few rows as there are models, which vary together as those of all rows do."""
    sizes, directions = np.linalg.eigh(covariance)
    return np.asarray(directions * np.sqrt(np.maximum(sizes, 0)))


class _Side(Estimator):
    """One model of each pair. The pairs stand along the first axis."""

    def __init__(self, models: Sequence[_Model], root: Floats, chosen: Ints) -> None:
        def taken(values: Iterable[Any]) -> Floats:
            return np.array(list(values))[chosen, None]

        self.sample = Sample(Segments.one(len(root)), Mass.ones(len(root)))
        self._influences = root[chosen]
        self._marks = Marks(*map(taken, zip(*(model.marks for model in models), strict=True)))
        self._runs = taken(model.runs for model in models)
        self._variance_of_runs = taken(model.variance_of_runs for model in models)

    @cached_property
    def influence(self) -> RowInfluence:
        return RowInfluence(self._influences, self.sample)

    @property
    def plausible(self) -> Range:
        return self._marks.least, self._marks.most

    @property
    def biases(self) -> Floats:
        return np.moveaxis(self._marks.biases, -1, 0)

    @property
    def degrees_of_freedom(self) -> Floats | None:
        degrees = self._marks.degrees_of_freedom
        return None if np.isinf(degrees).all() else degrees

    def paired_pseudo_variance(self, other: Self, z: float | Floats) -> Floats:
        imagined = pseudo_count(z) * np.maximum(self._marks.of_imagined_unit, other._marks.of_imagined_unit)
        return np.asarray(imagined + self._unshared_variance(z) + other._unshared_variance(z))

    def _unshared_variance(self, z: float | Floats) -> Floats:
        """The runs' margin joins that of the rows as Banerjee's (1960) does, which holds however few they are."""
        return np.asarray(self._marks.shortfall + (margin_of_runs(self._variance_of_runs, self._runs, z) / z) ** 2)


def _differences(models: Sequence[_Model], root: Floats, level: float) -> Floats:
    """[low or high, models, models]: the limits of one's value minus another's, by Holm's (1979) steps.

    The chance of error is shared among the pairs that have not been told apart, until no further one can be.
    """
    first, second = np.triu_indices(len(models), 1)
    ours, theirs = _Side(models, root, first), _Side(models, root, second)
    open_pairs, before = len(first), len(first) + 1
    while open_pairs < before:
        low, high = paired_interval(ours, theirs, z_score(1 - (1 - level) / max(open_pairs, 1))).interval
        open_pairs, before = len(first) - int(((low > 0) | (high < 0)).sum()), open_pairs
    limits = np.full((2, len(models), len(models)), np.nan)
    limits[:, first, second] = low[:, 0], high[:, 0]
    limits[:, second, first] = -high[:, 0], -low[:, 0]
    return limits

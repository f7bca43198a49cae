"""Rank ranges hold at once, and still find real differences. benchmarks/ranks.py does the same on real predictions."""

import numpy as np
import pytest

from benchmarks import ranks
from benchmarks.ranks import ACCURACY, F1, Rivals, at_random, is_too_often, made_equal, misses, trials


def models_with(*accuracies):
    """Of four classes. They tend to miss the same rows."""
    random, shape = np.random.default_rng(0), (20_000, len(accuracies))
    truth = random.integers(4, size=(shape[0], 1))
    luck = np.where(random.random(shape) < 0.7, random.random(truth.shape), random.random(shape))
    return Rivals(truth.ravel(), np.where(luck < accuracies, truth, (truth + random.integers(1, 4, shape)) % 4))


@pytest.mark.parametrize("metric", [ACCURACY, F1])
def test_all_ranges_hold_at_once(metric):
    population = models_with(0.7, 0.7, 0.7, 0.7, 0.7, 0.55)  # near ties are the easiest to put in a wrong order
    assert not is_too_often(misses(at_random(population, 200), metric, 100, ranks.true_ranks(population, metric)))


@pytest.mark.parametrize(("models", "metric", "samples"), [(2, F1, 200), (8, ACCURACY, 80)])
def test_equal_models_are_seldom_told_apart(models, metric, samples):
    equal = made_equal(at_random(models_with(*np.linspace(0.6, 0.8, models)), 300), models)
    assert not is_too_often(misses(equal, metric, samples))


def test_the_luck_of_a_run_is_not_taken_for_a_better_model():
    draw, _ = ranks.with_runs(models_with(0.7, 0.7), 2000, behind=[0, 0], runs=3, spread=0.04)
    found = list(trials(draw, ACCURACY, 80))
    assert not is_too_often(np.array([trial.misses(1) for trial in found]))
    assert is_too_often(np.array([ranks.textbook_leads(trial.sample)[0].any() for trial in found]))


def test_real_differences_are_found_about_as_often_as_by_mcnemar():
    found = list(trials(at_random(models_with(0.8, 0.75, 0.7, 0.65), 1000), ACCURACY, 40))
    ours = np.mean([np.diff(trial.ranges, axis=0) for trial in found])
    theirs = np.mean([np.diff(ranks.mcnemar_ranges(trial.sample), axis=0) for trial in found])
    assert 0 < ours <= ranks.MOST_WIDTH * theirs < 1


def test_a_real_difference_is_found_among_runs():
    draw, _ = ranks.with_runs(models_with(0.7, 0.7), 2000, behind=[0, 0.08], runs=5, spread=0.01)
    assert np.mean([trial.ranges.tolist() == [[1, 2], [1, 2]] for trial in trials(draw, F1, 20)]) >= 0.9

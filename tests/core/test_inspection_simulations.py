"""Small seeded versions of benchmarks/inspection.py, on made-up data. The bounds leave room for the few samples."""

from functools import partial

import numpy as np
import pytest

from benchmarks import inspection
from benchmarks.inspection import Target, flat, target_trial
from benchmarks.sampling import Population

ERRORS = np.arange(100) < 20
COLUMNS = inspection.made_up_columns(10_000, np.random.default_rng(0))


def means(trial, samples):
    return inspection.means(trial, samples, np.random.default_rng(0))


def scored():
    random = np.random.default_rng(0)
    scores = random.beta(0.5, 0.5, 50_000)
    return Population({"y_true": random.random(len(scores)) < scores, "y_score": scores}, {})


def judge(prevalence, error):
    random = np.random.default_rng(0)
    truth = random.random(50_000) < prevalence
    return Population({"y_true": 1 * truth, "y_pred": 1 * (truth ^ (random.random(len(truth)) < error))}, {})


@pytest.mark.parametrize("weights", ["", "log-normal weights", "right rows weigh 10"])
def test_no_slice_is_listed_where_there_is_none(weights):
    assert means(partial(inspection.no_slice, ERRORS, COLUMNS, 3, 1000, weights), 60)[0] >= 0.92


def test_clusters_give_false_slices_only_if_they_are_not_marked():
    marked, unmarked = means(partial(inspection.no_slice_in_clusters, ERRORS, COLUMNS, 3, 100, 0), 50)
    assert marked >= 0.92
    assert unmarked < 0.5


@pytest.mark.parametrize("shape", ["one value", "a pair", "top range"])
def test_a_planted_slice_comes_first(shape):
    assert means(partial(inspection.comes_first, ERRORS, COLUMNS, 5, shape), 15)[0] >= 0.85


@pytest.mark.parametrize(
    "target", [Target("accuracy", 0.9), Target("precision", 0.9), Target("recall", 0.9), Target("fpr", 0.05)], ids=str
)
def test_a_threshold_meets_its_target_on_new_rows(target):
    ours, plain, _ = means(target_trial(scored(), target, 2000), 80).reshape(3, 3)
    assert ours[0] >= 0.92 > plain[0]
    assert ours[2] > 0.75 * plain[2]  # giving no threshold would never miss either


@pytest.mark.parametrize(("design", "units"), [({}, 2000), ({"miss_weight": 5}, 2000), ({"cluster_rows": 10}, 200)])
def test_no_threshold_is_given_on_a_curve_just_under_the_target(design, units):
    assert means(target_trial(flat(0.9, **design), Target("accuracy", 0.9), units), 60)[0] >= 0.92


def test_measured_prevalence_is_covered():
    assert means(partial(inspection.measured_prevalence, judge(0.1, 0.2), 150), 150)[0] >= 0.9


@pytest.mark.parametrize(("prevalence", "by_prediction"), [(0.5, False), (0.1, True)])
def test_estimated_prevalence_is_covered_and_narrower_than_without_the_judge(prevalence, by_prediction):
    trial = partial(inspection.estimated_prevalence, judge(prevalence, 0.05), 150, by_prediction)
    (covers, _, width), (*_, wilsons_width), _ = means(trial, 100).reshape(3, 3)
    assert covers >= 0.9
    assert width < 0.8 * wilsons_width

"""Every interval of every metric in the registry holds the true value about as often as it says."""

import re
from functools import cache

import numpy as np
import pytest
from scipy import special

from benchmarks.sampling import Population, coverage_of
from classmetrics.core.metrics.registry import METRICS

ROWS = 20_000


def one_label(random):
    """The classes differ widely in recall, so that the luck of their supports moves a weighted average."""
    truth = random.choice(3, ROWS, p=[0.45, 0.35, 0.2])
    logits = random.normal(size=(ROWS, 3)) + np.diag([3, -0.7, 1.5])[truth]
    older = logits + random.normal(size=(ROWS, 3))
    columns = {
        "y_true": truth,
        "y_score": special.softmax(logits, axis=1),
        "y_baseline_score": special.softmax(older, axis=1),
    }
    return Population(columns, {"score_labels": [0, 1, 2], "labels": [0, 1, 2], "beta": 2, "top_k": 2})


def label_sets(random):
    """Some rows are hard in all their labels at once, so that the labels are not independent trials."""
    truth = random.random((ROWS, 4)) < [0.7, 0.5, 0.3, 0.3]
    truth[np.arange(ROWS), random.integers(4, size=ROWS)] = True
    logits = random.normal(size=truth.shape) + (2 * truth - 1) * random.choice([0, 2], (ROWS, 1))
    older = logits + random.normal(size=truth.shape)
    columns = {"y_true": truth, "y_score": special.expit(logits), "y_baseline_score": special.expit(older)}
    return Population(columns, {"multilabel": True, "label_format": "indicator", "labels": list("abcd"), "beta": 2})


def weighted(random):
    plain = one_label(random)
    return Population(plain.columns | {"sample_weight": random.gamma(1, size=ROWS)}, plain.options)


POPULATIONS = [one_label, label_sets, weighted]


@cache
def shares(make):
    random = np.random.default_rng(0)
    return {path: own.share for path, own in coverage_of(make(random), 400, 500, random).items()}


@pytest.mark.parametrize("make", POPULATIONS)
def test_no_interval_is_too_narrow(make):
    assert {path: share for path, share in shares(make).items() if share < 0.91} == {}


@pytest.mark.parametrize("make", POPULATIONS)
def test_most_intervals_are_no_wider_than_they_need_to_be(make):
    assert np.median(list(shares(make).values())) <= 0.975


def test_the_populations_reach_every_metric_and_scope():
    reached = {re.sub(r"\[.*\]", "", path) for make in POPULATIONS for path in shares(make)}
    declared = {f"{scope}.{metric.name}" for metric in METRICS if metric.is_estimate for scope in metric.formula.scopes}
    assert reached == declared | {f"delta.{path}" for path in declared}

"""Every interval of every metric in the registry holds the true value about as often as it says."""

import re
from functools import cache

import numpy as np
import pytest

from benchmarks.sampling import coverage_of
from classmetrics.core.metrics.registry import METRICS
from tests.populations import POPULATIONS, patients, prompts

pytestmark = pytest.mark.slow


@cache
def shares(make):
    random = np.random.default_rng(0)
    return {
        path: own.share
        for path, own in coverage_of(make(random), {prompts: 100, patients: 20}.get(make, 400), 500, random).items()
    }


@pytest.mark.parametrize("make", [*POPULATIONS, prompts, patients])
def test_no_interval_is_too_narrow(make):
    assert {path: share for path, share in shares(make).items() if share < 0.91} == {}


@pytest.mark.parametrize("make", POPULATIONS)
def test_most_intervals_are_no_wider_than_they_need_to_be(make):
    assert np.median(list(shares(make).values())) <= 0.975


def test_the_populations_reach_every_metric_and_scope():
    reached = {re.sub(r"\[.*\]", "", path) for make in POPULATIONS for path in shares(make)}
    declared = {f"{scope}.{metric.name}" for metric in METRICS if metric.is_estimate for scope in metric.formula.scopes}
    of_a_model = declared - {"per_class.prevalence"}  # that is of the truth, so it has no delta
    assert reached == declared | {f"delta.{path}" for path in of_a_model}

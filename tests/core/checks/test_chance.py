"""Verdicts, tests and findings allow for chance."""

import numpy as np
import pytest

from benchmarks import schedules, verdicts
from tests.helpers import score
from tests.populations import confused, one_label, prompts

GATE = {"gates": ["overall.accuracy >= 0.8"], "confidence_level": 0.95}


def groups_with(*rights):
    """Of 100 rows each."""
    return {
        "y_true": [1, 1] * len(rights),
        "y_pred": [1, 0] * len(rights),
        "count": [count for right in rights for count in (right, 100 - right)],
        "group_values": {"shop": [shop for shop in range(len(rights)) for _ in range(2)]},
    }


def test_what_fails_alone_may_be_chance_among_a_hundred_and_the_result_says_so():
    assert score(**groups_with(70), **GATE)["verdict"] == "fail"
    report = score(**groups_with(*[90] * 99, 70), **GATE)
    decider = report["gates"][0]["decided_by"]
    assert (report["verdict"], decider["group"], decider["value"]) == ("inconclusive", {"key": {"shop": 99}}, 0.7)
    assert decider["interval"]["high"] < 0.8
    assert "101" in decider["note"]
    assert "chance" in decider["note"]


def test_one_really_bad_group_is_found_among_hundreds():
    report = score(**groups_with(*[90] * 499, 60), **GATE)
    assert (report["verdict"], report["gates"][0]["decided_by"]["group"]) == ("fail", {"key": {"shop": 499}})


def test_a_pass_needs_no_allowance():
    assert score(**groups_with(*[88] * 500), **GATE)["verdict"] == "pass"


@pytest.mark.slow
def test_gates_that_just_hold_in_every_class_and_group_seldom_fail():
    population = confused(np.random.default_rng(0), [0.2] * 5)
    paths = [f"per_class[{label}].recall" for label in range(5)]
    assert verdicts.false_failures(population, paths, groups=10, units=200, samples=400) <= 0.06


@pytest.mark.slow
@pytest.mark.parametrize("errors", [1, -1], ids=["meets", "misses"])
@pytest.mark.parametrize("path", ["overall.accuracy", "macro.f1"])
def test_the_rows_needed_decide_about_four_times_in_five(path, errors):
    population = confused(np.random.default_rng(0), [0.6, 0.3, 0.1])
    assert 0.7 <= verdicts.decided_at_rows_needed(population, path, 400, errors, pilots=5, samples=40) <= 0.92


def test_models_that_agree_need_about_the_rows_that_they_are_told():
    def judged(rows):
        same = {"y_pred": [0, 1, 1, 0], "y_baseline": [0, 1, 1, 0], "count": [rows * own // 10 for own in (4, 1, 4, 1)]}
        return score([0, 0, 1, 1], **same, gates=["delta.overall.accuracy >= -0.01"], confidence_level=0.95)["gates"][0]

    needed = judged(100)["rows_needed"]
    assert [judged(rows)["verdict"] for rows in (needed - 40, needed + 10)] == ["inconclusive", "pass"]


def test_no_rows_would_decide_a_value_that_is_on_the_bound_or_undefined():
    gates = ["overall.accuracy >= 0.8", "per_class[0].recall >= 0.5", "overall.accuracy >= 0.1"]
    on_bound, undefined, passed = score([1, 1], [1, 0], count=[80, 20], gates=gates, confidence_level=0.95)["gates"]
    assert (on_bound["rows_needed"], undefined["rows_needed"]) == (None, None)
    assert "rows_needed" not in passed


@pytest.mark.slow
@pytest.mark.parametrize("make", [one_label, prompts])
def test_equal_models_are_seldom_told_apart(make):
    assert max(verdicts.told_apart(make(np.random.default_rng(0)), 100, samples=200)) <= 0.08


@pytest.mark.slow
@pytest.mark.parametrize(("make", "groups", "units"), [(one_label, 2, 500), (one_label, 200, 5), (prompts, 30, 10)])
def test_alike_groups_are_seldom_called_weak(make, groups, units):
    population = verdicts.labels_only(make(np.random.default_rng(0)))
    assert verdicts.weak_group_fires(population, groups, units, samples=60) <= 0.05


@pytest.mark.parametrize("window", [None, "1d"])
@pytest.mark.parametrize(("right", "verdict"), [(765, "inconclusive"), (740, "fail")])
def test_on_a_schedule_a_failure_allows_for_all_its_looks(right, verdict, window):
    rows = {"y_true": [1, 1], "y_pred": [1, 0], "count": [right, 1000 - right]}
    assert score(**rows, **GATE)["verdict"] == "fail"
    windows = {"timestamp": ["2025-03-02"] * 2, "window": window} if window else {}
    (gate,) = score(**rows, **GATE, **windows, looks=744)["gates"]
    assert (gate["verdict"], "set looks to 1" in (gate["note"] or "")) == (verdict, verdict == "inconclusive")


@pytest.mark.slow
@pytest.mark.parametrize("schedule", ["rolling", "daily", "open"])
def test_a_month_on_a_schedule_seldom_raises_a_false_alert_and_soon_a_true_one(schedule):
    alerts = [schedules.hours_to_alert(schedule, schedules.GATE, 50, seed) for seed in range(40)]
    assert sum(hour is not None for hour in alerts) <= 2
    assert schedules.hours_to_alert(schedule, 0.8, 50, 0) == 24

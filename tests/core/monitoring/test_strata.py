"""Finding out how the rows with truth were picked."""

import numpy as np
import pytest

from classmetrics import evaluate
from tests.helpers import finding, score

UNEVEN = "truth_missing_unevenly"


def binary(rows, random):
    odds = random.normal(-2, 2, rows)
    return {"y_true": (random.logistic(size=rows) < odds) * 1, "y_score": 1 / (1 + np.exp(-odds))}


def reviewed(log, has_truth, **options):
    columns = log | {"y_true": np.where(has_truth, log["y_true"], np.nan)}
    return evaluate(**columns, missing_truth="estimate", **options)


def is_uneven(report):
    return any(own.code == UNEVEN for own in report.findings)


@pytest.mark.parametrize("kind", ["rows", "groups", "clusters"])
@pytest.mark.slow
def test_truth_that_is_missing_at_random_is_seldom_called_uneven(kind):
    random, fired, patient = np.random.default_rng(0), 0, np.arange(600) // 20
    for _ in range(40):
        log, has_truth = binary(600, random), random.random(600) < 0.3
        if kind == "groups":
            log["group_values"] = {"g": patient}
        if kind == "clusters":  # a patient's rows are alike, and get their truth together
            log |= {"y_score": log["y_score"][patient], "cluster": patient}
            has_truth = has_truth[patient]
        fired += is_uneven(reviewed(log, has_truth))
    assert fired <= 2


@pytest.mark.parametrize("cut_off", [0.07, 0.23, 0.46])
def test_a_queue_is_cut_where_its_cut_off_is(cut_off):
    log = binary(20_000, np.random.default_rng(0))
    log["y_true"] = (log["y_score"] > cut_off) * 1  # so that any other cut gives another recall
    report = reviewed(log, (log["y_score"] > cut_off) | (np.arange(20_000) % 20 == 0))
    assert report.estimated.per_class[1].recall == pytest.approx(evaluate(**log)[1].recall, abs=0.005)


def test_windows_too_small_to_show_the_picking_show_it_together():
    random = np.random.default_rng(0)
    confidence, day = random.uniform(0.3, 1, 6000), np.datetime64("2025-01-01") + np.arange(6000) // 100
    prediction = random.integers(3, size=6000)
    log = {"y_true": np.where(random.random(6000) < confidence, prediction, 3), "y_pred": prediction}
    log |= {"y_confidence": confidence, "timestamp": day}
    has_truth = (confidence < 0.6) | (random.random(6000) < 0.4)
    report = reviewed(log, has_truth, window="1d")
    assert report.overall.accuracy < 0.6 < 0.63 < report.estimated.overall.accuracy < 0.67


def test_the_estimate_has_a_threshold_of_its_own():
    log = binary(40_000, np.random.default_rng(0))
    report = reviewed(log, (log["y_score"] > 0.5) | (np.arange(40_000) % 10 == 0), target_recall=0.8)
    true = evaluate(**log, target_recall=0.8)[1].best_threshold.threshold
    assert report.estimated.per_class[1].best_threshold.threshold == pytest.approx(true, abs=0.03)
    assert report[1].best_threshold.threshold > true + 0.2
    assert "AUC" not in report.summary


def test_the_whole_cannot_pass_on_the_group_that_has_most_of_the_truth():
    rows = {"y_true": [1, 1, 0, None], "y_pred": [1] * 4, "count": [5000, 50, 50, 4900]}
    gates = ["overall.accuracy >= 0.9", "gaps.per_class[1].precision <= 0.6"]
    report = score(**rows, group_values={"g": [*"abbb"]}, missing_truth="drop", gates=gates, include=["gaps"])
    assert [gate["verdict_of_all_rows"] for gate in report["gates"]] == ["inconclusive", "pass"]
    assert "g=" in finding(report, UNEVEN)["message"]


def test_groups_that_differ_only_in_how_they_are_reviewed_are_not_called_unequal():
    rows = {"y_true": [1, 1, 0, None] * 2, "y_pred": [1, 0, 0, 0] * 2, "group_values": {"g": [*"aaaabbbb"]}}
    rows["count"] = [1000, 1000, 8000, 0, 1000, 100, 800, 8100]
    report = score(**rows, missing_truth="drop", include=["gaps"], gates=["gaps.per_class[1].recall <= 0.1"])
    assert report["verdict"] == "inconclusive"
    assert [finding(report, code) for code in ("weak_group", "weak_class_in_group")] == [None, None]


def test_a_queue_that_goes_by_weight_gives_no_estimate_until_its_rule_is_a_group():
    weight = [1, 1, 10, 10, 1, 1, 1]
    log = {"y_true": [1, 0, 1, 0, 1, 0, None], "y_pred": [1, 1, 0, 0, 0, 0, 0], "sample_weight": weight}
    log |= {"count": [1000, 1000, 10, 990, 250, 4750, 95000], "missing_truth": "estimate"}
    report = score(**log, gates=["estimated.overall.accuracy >= 0.96", "overall.accuracy >= 0.9"])
    assert (report["estimated"], [own["verdict"] for own in report["gates"]]) == (None, ["inconclusive"] * 2)
    assert "went by weight" in finding(report, UNEVEN)["message"]
    grouped = score(**log, group_values={"is_large": [own > 1 for own in weight]})
    assert grouped["estimated"]["overall"]["accuracy"] == pytest.approx(1 - 6100 / 112_000)


@pytest.mark.parametrize("rows", [100, 5000])
def test_heavy_weights_that_have_truth_by_chance_are_no_queue(rows):
    random = np.random.default_rng(0)
    logs = (binary(rows, random) | {"sample_weight": random.lognormal(0, 2, rows)} for _ in range(60))
    assert sum(is_uneven(reviewed(log, random.random(rows) < 0.2)) for log in logs) <= 3

"""What the intervals of estimates allow for, beyond the luck of the rows that have truth."""

import numpy as np
import pytest
from scipy import stats

from benchmarks import late
from tests.core.monitoring.test_estimates import LEVEL, QUEUE, days, made_up_log, monitored
from tests.helpers import score

FEW_TRUTHS = {
    "y_true": ["ok", "bad", "ok", "bad", None, None],
    "y_pred": ["ok", "ok", "bad", "bad", "ok", "bad"],
    "count": [8, 2, 2, 8, 4990, 4990],
    "missing_truth": "estimate",
}


@pytest.mark.parametrize(
    ("gate", "verdict"),
    [
        ("support >= 4999", "inconclusive"),
        ("support >= 2000", "pass"),
        ("support >= 9000", "fail"),
        ("fn <= 1001", "inconclusive"),
        ("predicted >= 4999", "pass"),
        ("predicted >= 5001", "fail"),
    ],
)
@pytest.mark.parametrize("scale", [1, 10**6])
def test_an_estimated_count_is_judged_on_its_interval(gate, verdict, scale):
    path, bound = gate.rsplit(" ", 1)
    gates = [f"estimated.per_class[ok].{path} {int(bound) * scale}"]
    (result,) = score(**FEW_TRUTHS, sample_weight=[scale] * 6, **LEVEL, gates=gates)["gates"]
    assert (result["verdict"], result.get("rows_needed")) == (verdict, None)


def test_estimated_misses_have_the_interval_of_their_share_of_the_reviewed_rows():
    report = score(**QUEUE, **LEVEL, missing_truth="estimate")
    share = stats.binomtest(50, 4900).proportion_ci(method="wilson")
    intervals = report["estimated"]["per_class"][1]["intervals"]
    assert list(intervals["fn"].values()) == pytest.approx([98_000 * share.low, 98_000 * share.high])
    assert "fn" not in report["per_class"][1]["intervals"]


def test_rows_that_have_no_truth_to_borrow_could_all_be_wrong():
    rows = {"y_true": [0, 1, None], "y_pred": [0, 1, 0], "count": [48_000, 48_000, 2000]}
    report = score(**rows, group_values={"g": [*"aab"]}, missing_truth="estimate", **LEVEL)["estimated"]
    assert report["overall"]["intervals"]["accuracy"]["low"] == pytest.approx(96 / 98, abs=1e-3)
    assert report["per_class"][1]["intervals"]["fn"]["high"] > 2000


@pytest.mark.slow
@pytest.mark.parametrize("share", [0.02, 0.05, 0.15])
def test_a_forecast_holds_when_the_classes_shares_change(share):
    held, (accuracy, _) = late.label_shift(made_up_log(1, 50_000, np.random.default_rng(0)), share, 3000, 40)
    assert min(held.values()) >= 0.8
    assert np.mean(list(held.values())) >= 0.9
    assert accuracy[0] < (0.04 if share == 0.05 else 0.1)


def test_a_forecast_spans_both_readings_of_more_flags():
    """Half of the flags were right. If more rows are flagged because more are positive, then so are more of them."""
    day = {"y_true": [1, 0, 1, 0], "y_pred": [1, 1, 0, 0], "count": [90_000, 90_000, 10_000, 810_000]}
    log = {name: own * 5 for name, own in day.items()}
    log = {
        "y_true": [*log["y_true"], None, None],
        "y_pred": [*log["y_pred"], 1, 0],
        "count": [*log["count"], 500_000, 500_000],
    }
    times = [f"2025-03-0{1 + row // 4}" for row in range(22)]
    report = score(**log, timestamp=times, window="1d", missing_truth="estimate", **LEVEL)
    positive = report["groups"][-1]["estimated"]["per_class"][1]
    assert positive["precision"] == pytest.approx(0.5)
    assert list(positive["intervals"]["precision"].values()) == pytest.approx([0.5, 0.9], abs=0.005)


@pytest.mark.parametrize(("with_truth", "has_interval"), [(12, False), (13, True)])
def test_a_forecast_needs_three_trials_that_are_a_whole_delay_apart(with_truth, has_interval):
    newest = monitored(days(*[0.9] * with_truth, *[None] * 4), **LEVEL)["groups"][-1]["estimated"]
    assert (newest["overall"]["intervals"]["accuracy"] is not None) == has_interval


def test_the_past_errors_of_a_count_grow_with_the_window():
    def width(rows):
        log = days(0.7, 0.9, 0.7, 0.9, 0.7, 0.9, None)
        log["count"][-4:] = [0, rows // 2] * 2
        interval = monitored(log, **LEVEL)["groups"][-1]["estimated"]["per_class"][0]["intervals"]["fn"]
        return interval["high"] - interval["low"]

    assert width(10_000) == pytest.approx(10 * width(1000), rel=0.05)


@pytest.mark.parametrize(("newest", "verdict"), [([0.6, 0.99], "pass"), ([0.99, 0.99], "inconclusive")])
def test_a_forecast_cannot_pass_for_a_stuck_model_even_without_a_reference(newest, verdict):
    rows = [row for day in range(1, 9) for row in ((1, 0.99, 500, day), (1, 0.6, 400, day), (0, 0.6, 100, day))]
    truth, scores, count, day = zip(*rows, *((None, own, 500, 9) for own in newest), strict=True)
    log = {"y_true": truth, "y_score": scores, "count": count, "timestamp": [f"2025-03-0{own}" for own in day]}
    report = score(**log, window="1d", missing_truth="estimate", gates=["estimated.overall.accuracy >= 0.8"], **LEVEL)
    assert report["verdict"] == verdict


@pytest.mark.parametrize(("format", "phrase"), [("text", "1,000 [759, 1,316]"), ("html", "759 to 1,316")])
def test_people_read_an_estimated_count_in_whole_rows(format, phrase):
    gates = ["estimated.per_class[1].fn <= 1100"]
    report = score(**QUEUE, **LEVEL, missing_truth="estimate", gates=gates, format=format)
    assert phrase in report
    assert "1,000.000" not in report


def test_the_misses_among_picked_rows_are_not_all_the_misses():
    gates = ["per_class[1].fn <= 100", "per_class[1].fn <= 2000", "per_class[1].fn <= 10"]
    report = score(**QUEUE, **LEVEL, missing_truth="drop", gates=gates)
    assert [gate["verdict"] for gate in report["gates"]] == ["inconclusive", "pass", "fail"]


@pytest.mark.slow
@pytest.mark.parametrize("with_truth", [4, 12])
def test_a_forecast_seldom_fails_a_gate_that_its_window_just_meets(with_truth):
    random, verdicts = np.random.default_rng(0), []
    for _ in range(150):
        log = made_up_log(with_truth + 1, 1000, random, wander=0.3)
        has_truth = np.arange(len(log.columns["y_true"])) < 1000 * with_truth
        accuracy = (log.columns["y_true"] == log.columns["y_pred"])[~has_truth].mean()
        gates = [f"estimated.overall.accuracy >= {accuracy}"]
        report = log.report(late.hidden(log.columns, has_truth), missing_truth="estimate", gates=gates, **LEVEL)
        verdicts.append(report["groups"][-1]["verdict"])
    assert verdicts.count("fail") <= 0.05 * len(verdicts)
    assert verdicts.count("pass") <= 0.05 * len(verdicts)

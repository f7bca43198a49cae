"""Drift against a reference period."""

import numpy as np
import pytest
from scipy import special, stats

from benchmarks import late
from tests.helpers import answer, finding, refused, score

SCORES = special.expit(np.random.default_rng(0).normal(size=1000))
WATCH = {"window": "1d", "reference_until": "2025-03-05", "missing_truth": "drop"}


def shares(*of_ones, rows=1000, region="eu"):
    count = [round(rows * own) for share in of_ones for own in (1 - share, share)]
    times = [f"2025-03-{day:02}" for day in range(1, len(of_ones) + 1) for _ in range(2)]
    return {"y_pred": [0, 1] * len(of_ones), "count": count, "timestamp": times, "region": [region] * len(count)}


def watched(*logs, **options):
    columns = {name: [cell for log in logs for cell in log[name]] for name in logs[0]}
    return score(group_values={"region": columns.pop("region")}, **columns, **WATCH | options)


def test_each_later_window_is_compared_with_its_own_groups_reference():
    report = watched(shares(0.1, 0.11, 0.09, 0.1, 0.1, 0.5), shares(0.5, 0.51, 0.49, 0.5, 0.5, region="us"))
    drifts = [own.get("drift") for own in report["groups"]]
    steady = {"predictions": pytest.approx(0), "detected": False}
    assert drifts == [*[None] * 4, steady, {"predictions": pytest.approx(0.4), "detected": True}, *[None] * 4, steady]
    found = finding(report, "drift")
    assert (found["labels"], found["groups"]) == (
        [1],
        [{"key": {"region": "eu"}, "window_start": "2025-03-06T00:00:00+00:00"}],
    )


def test_what_the_reference_windows_do_among_themselves_is_no_drift():
    assert finding(watched(shares(0.1, 0.3, 0.2, 0.4, 0.45, rows=10**7)), "drift") is None


def test_without_three_reference_windows_nothing_is_detected_and_without_any_nothing_is_measured():
    late_comer = {name: own[8:] for name, own in shares(0, 0, 0, 0, 0.5, region="us").items()}
    groups = watched(shares(0.1, 0.1, 0.9), late_comer, reference_until="2025-03-03")["groups"]
    assert [own["drift"] for own in groups[2:]] == [
        {"predictions": pytest.approx(0.8), "detected": None},
        {"predictions": None, "detected": None},
    ]


@pytest.mark.parametrize("is_list", [False, True])
def test_the_distance_of_scores_is_kolmogorov_and_smirnovs(is_list):
    random = np.random.default_rng(0)
    scores, count = random.integers(1, 20, 300) / 20, random.integers(1, 4, 300)
    column = (
        {"y_score": np.c_[scores, 1 - scores].tolist(), "score_labels": [1, 0]}
        if is_list
        else {"y_score": scores.tolist()}
    )
    times = ["2025-03-01"] * 200 + ["2025-03-05"] * 100
    report = score([0, 1, None] * 100, **column, count=count.tolist(), timestamp=times, **WATCH)
    top = np.maximum(scores, 1 - scores) if is_list else scores
    expected = stats.ks_2samp(np.repeat(top[:200], count[:200]), np.repeat(top[200:], count[200:]), method="asymp")
    assert report["groups"][1]["drift"]["scores"] == pytest.approx(expected.statistic)


def test_a_log_that_is_younger_than_its_reference_says_so():
    assert (
        "3 of 3" in finding(watched(shares(0.1, 0.1, 0.1), reference_until="2025-03-01"), "short_reference")["message"]
    )


def test_a_forecast_cannot_pass_in_a_window_that_has_drifted():
    def verdict(share):
        log = shares(0.1, 0.11, 0.09, 0.1, share)
        log["y_true"] = [*log["y_pred"][:8], None, None]
        return watched(log, missing_truth="estimate", gates=["estimated.overall.accuracy >= 0.9"])["verdict"]

    assert (verdict(0.1), verdict(0.5)) == ("pass", "inconclusive")


def test_truth_that_is_merely_late_is_not_missing_unevenly():
    log = shares(0.1, 0.1, 0.1, 0.1, 0.5)
    assert finding(watched(log | {"y_true": [*log["y_pred"][:8], None, None]}), "truth_missing_unevenly") is None


def test_label_sets_drift_by_the_shares_of_their_labels():
    rows = {"y_pred": [["a", "b"], ["a", "a"], []], "timestamp": ["2025-03-01", "2025-03-05", "2025-03-05"]}
    assert score([None] * 3, **rows, multilabel=True, **WATCH)["groups"][1]["drift"]["predictions"] == 0.5


def test_a_log_needs_no_column_of_truth():
    log, query = "y_pred,timestamp\na,2025-03-01\nb,2025-03-05\n", "window=1d&reference_until=2025-03-05"
    with refused("column_not_found", "For drift alone"):
        answer(log, query=query)
    assert answer(log, query=f"{query}&y_true_column=")["groups"][1]["drift"]["predictions"] == 1


@pytest.mark.parametrize(("later", "rows", "wobble"), [(1, 30, 0), (20, 10**7, 0), (5, 10**5, 0.2)])
def test_a_steady_log_seldom_drifts(later, rows, wobble):
    assert late.drift_fires(SCORES, 5, later, rows, samples=40, wobble=wobble) <= 0.05


def test_scores_that_shift_are_noticed():
    assert late.drift_fires(SCORES, 14, 3, 1000, samples=10, shift=0.5) == 1


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({"reference_until": "2025-03-02T12:00"}, "reference_until=2025-03-02T00:00:00%2B00:00"),
        ({"window": None, "since": "2025-01-01"}, "window"),
    ],
)
def test_refusals(options, phrase):
    with refused("invalid_request", phrase):
        watched(shares(0.1, 0.1, 0.1), **options)


def test_a_reference_that_no_window_follows_says_so():
    report = score([0, 1], [0, 1], timestamp=["2025-03-01", "2025-03-02"], window="1d", reference_until="2025-04-01")
    assert "No window follows" in finding(report, "short_reference")["message"]


WILD = (0.4, 0.05, 0.6, 0.01)


def test_where_the_reference_varies_too_much_drift_is_neither_found_nor_ruled_out():
    report = watched(shares(*WILD, 0.95))
    assert report["groups"][-1]["drift"]["detected"] is None
    assert "1 of 1" in finding(report, "unsteady_reference")["message"]
    assert "No window" not in report["summary"]
    assert finding(report, "short_reference") is None


@pytest.mark.parametrize(
    ("reference", "rows", "detected"), [(WILD, 1000, True), ((0.4, 0.05, 1, 0.01), 1000, None), ((0.5,) * 4, 4, None)]
)
def test_a_model_stuck_on_one_answer_has_drifted_unless_the_reference_or_luck_was_too(reference, rows, detected):
    assert watched(shares(*reference, 1, rows=rows))["groups"][-1]["drift"]["detected"] is detected


def test_a_model_stuck_on_one_score_has_drifted_though_its_answers_are_as_before():
    random, day = np.random.default_rng(0), np.repeat(np.arange(5), 200)
    scores = np.where(day < 4, special.expit(random.normal(np.array([-4, 3, 0, 5, 0])[day])), 0.5)
    rows = {
        "y_pred": [0, 1] * 500,
        "y_confidence": scores.tolist(),
        "timestamp": [f"2025-03-0{own + 1}" for own in day],
    }
    assert score(**rows, **WATCH)["groups"][-1]["drift"]["detected"] is True


def test_a_few_other_answers_do_not_hide_that_a_model_is_stuck():
    assert watched(shares(*WILD, 0.99))["groups"][-1]["drift"]["detected"] is True


def test_a_forecast_cannot_pass_where_drift_could_go_unnoticed():
    log = shares(*WILD, 0.95)
    log["y_true"] = [*log["y_pred"][:8], None, None]
    report = watched(log, missing_truth="estimate", gates=["estimated.overall.accuracy >= 0.9"], reference_until=None)
    assert (report["verdict"], report["gates"][0]["decided_by"]["value"]) == ("inconclusive", 1)

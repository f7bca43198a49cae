"""Metrics of all rows, where only some have truth."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import late
from classmetrics import merge_counts
from tests.helpers import answer, assert_close, finding, refused, score, without
from tests.strategies import of_length, requests, with_mass

QUEUE = {"y_true": [1, 0, 1, 0, None], "y_pred": [1, 1, 0, 0, 0], "count": [1000, 1000, 50, 4850, 93100]}
LEVEL = {"confidence_level": 0.95}
PARTS = ("per_class", "macro", "micro", "weighted", "overall")


def days(*accuracies, rows=1000, region="eu"):
    """Two even classes a day. A day whose accuracy is None has no truth."""
    cells = []
    for day, accuracy in enumerate(accuracies, 1):
        right = 0 if accuracy is None else round(rows / 2 * accuracy)
        for label in (0, 1):
            wrong = None if accuracy is None else 1 - label
            cells += [(label, label, right, day), (wrong, label, rows // 2 - right, day)]
    truth, prediction, count, day = map(list, zip(*cells, strict=True))
    times = [f"2025-03-{own:02}" for own in day]
    return {"y_true": truth, "y_pred": prediction, "count": count, "timestamp": times, "region": [region] * len(day)}


def monitored(*logs, **options):
    columns = {name: [cell for log in logs for cell in log[name]] for name in logs[0]}
    groups = {"region": columns.pop("region")}
    return score(**columns, group_values=groups, window="1d", **{"missing_truth": "estimate"} | options)


def made_up_log(days, rows, random, wander=0.0):
    day = np.repeat(np.arange(days), rows)
    odds = random.normal(-1.5, 2, len(day))
    truth = random.logistic(size=len(day)) < odds + random.normal(0, wander, days).cumsum()[day]
    return late.log_of(truth * 1, (odds > 0) * 1, 1 / (1 + np.exp(-odds)), day)


def test_reviewed_rows_stand_for_the_others_of_their_prediction():
    report = score(**QUEUE, missing_truth="estimate")
    everything = score([1, 0, 1, 0], [1, 1, 0, 0], count=[1000, 1000, 1000, 97000])
    assert (report["estimated"]["basis"], report["estimated"]["rows"]) == ("sample", 100_000)
    assert_close([report["estimated"][part] for part in PARTS], [everything[part] for part in PARTS])


def test_the_measured_report_is_the_one_that_drop_gives():
    ours, theirs = (score(**QUEUE, **LEVEL, missing_truth=own) for own in ("estimate", "drop"))
    assert without(ours, "estimated", "options", "summary") == without(theirs, "options", "summary")
    assert "estimated" not in theirs


@given(st.booleans().flatmap(lambda multilabel: requests(multilabel=multilabel)))
def test_with_all_truth_the_estimate_is_the_measurement(request):
    report = score(**with_mass(request), missing_truth="estimate")
    assert_close([report["estimated"][part] for part in PARTS], [report[part] for part in PARTS], 1e-9)


@given(st.booleans().flatmap(lambda multilabel: requests(multilabel=multilabel)), st.data())
def test_any_log_gives_estimates_within_their_intervals(request, data):
    request = with_mass(request)
    size = len(request["y_true"])
    is_known, day, key = (data.draw(of_length(st.integers(0, most), size)) for most in (1, 6, 1))
    request |= {"y_true": [y if own else None for y, own in zip(request["y_true"], is_known, strict=True)]}
    request |= {"timestamp": [f"2025-03-0{own + 1}" for own in day], "group_values": {"key": key}, "window": "1d"}
    request |= data.draw(st.sampled_from([{}, {"y_baseline": request["y_pred"][::-1]}, {"cluster": day}]))
    gates = ["estimated.macro.f1 >= 0.5", "per_class.recall >= 0.5"]
    report = score(**request, **LEVEL, missing_truth="estimate", gates=gates)
    for section in (report, *report["groups"]):
        assert (section["estimated"] is None) == bool(finding(section, "no_estimate"))
        if own := section["estimated"]:
            assert own["rows"] <= section["rows"] + section["rows_dropped"]
            for part in (*own["per_class"], own["macro"], own["overall"]):
                limits = ((part[name], interval) for name, interval in part["intervals"].items() if interval)
                assert all(value is None or own["low"] <= value <= own["high"] for value, own in limits)


@pytest.mark.parametrize("policy", ["drop", "estimate"])
def test_a_gate_on_picked_rows_stands_only_if_the_estimate_agrees(policy):
    gates = ["per_class[1].recall >= 0.9", "per_class[1].recall >= 0.3", "per_class[1].support >= 1000"]
    report = score(**QUEUE, **LEVEL, missing_truth=policy, gates=gates)
    assert [gate["verdict"] for gate in report["gates"]] == ["inconclusive", "pass", "pass"]
    assert "0.500" in report["gates"][0]["note"]
    message = finding(report, "truth_missing_unevenly")["message"]
    assert "the recall of class 1 is about 0.500 (measured: 0.952)" in message


def test_if_only_flagged_rows_have_truth_nothing_is_estimated_and_only_their_precision_passes():
    gates = ["per_class[1].recall >= 0.9", "estimated.macro.f1 >= 0", "per_class[1].precision >= 0.8"]
    rows = {"y_true": [1, 0, None], "y_pred": [1, 1, 0], "count": [900, 100, 9000]}
    report = score(**rows, missing_truth="estimate", gates=gates)
    assert (report["estimated"], report["per_class"][1]["recall"]) == (None, 1)
    assert [gate["verdict"] for gate in report["gates"]] == ["inconclusive", "inconclusive", "pass"]


@pytest.mark.parametrize(("rows", "is_estimated"), [(3, True), (300, False)])
def test_a_rare_prediction_may_lack_truth_by_accident_but_not_by_design(rows, is_estimated):
    report = score([0, 1, None, None], [0, 0, 0, 1], count=[4900, 100, 5000, rows], missing_truth="estimate")
    assert (report["estimated"] and report["estimated"]["rows"]) == (10_000 if is_estimated else None)
    assert bool(finding(report, "rows_not_estimated")) == is_estimated


def test_a_small_group_with_no_estimate_leaves_the_whole_its_own():
    rows = {"y_true": [0, 1, 1, None], "y_pred": [0, 1, 1, 0], "count": [9000, 1000, 50, 50]}
    report = score(**rows, group_values={"g": [*"aabb"]}, missing_truth="estimate")
    assert (report["estimated"]["rows"], report["groups"][1]["estimated"]) == (10_050, None)


def test_a_miss_not_yet_seen_would_stand_for_many():
    rows = {"y_true": [1, 0, None], "y_pred": [1, 0, 0], "count": [200, 490, 9310]}
    recall = score(**rows, **LEVEL, missing_truth="estimate")["estimated"]["per_class"][1]["intervals"]["recall"]
    assert 0.65 < recall["low"] < 0.8  # none in 490 allows 3.7, and so 74 in all


@pytest.mark.parametrize("column", ["y_score", "y_baseline"])
def test_rows_picked_by_their_score_or_by_the_baseline_are_weighted_by_that(column):
    picked = {"y_score": [0.9, 0.4, 0.4, 0.1, 0.1], "y_baseline": [1, 1, 1, 0, 0]}[column]
    rows = {"y_true": [1, 1, 0, 0, None], "y_pred": [1, 0, 0, 0, 0], "count": [1000, 1000, 1000, 350, 6650]}
    report = score(**rows, **{column: picked}, missing_truth="estimate")
    assert report["estimated"]["per_class"][1]["recall"] == pytest.approx(0.5)


def test_a_sample_also_estimates_the_metrics_of_scores():
    scores = {"y_score": [0.9, 0.6, 0.2, 0.2, 0.2]}
    estimated = score(**QUEUE, **scores, missing_truth="estimate")["estimated"]
    everything = score([1, 0, 1, 0], y_score=scores["y_score"][:4], count=[1000, 1000, 1000, 97000])
    assert estimated["per_class"][1]["roc_auc"] == pytest.approx(everything["per_class"][1]["roc_auc"])


def test_label_sets_are_weighted_by_their_predicted_set():
    rows = {"y_true": [["a"], ["a"], [], None], "y_pred": [["a", "a"], [], [], []], "count": [100, 10, 90, 900]}
    estimated = score(**rows, multilabel=True, missing_truth="estimate")["estimated"]
    assert estimated["per_class"][0]["recall"] == pytest.approx(0.5)


def test_the_intervals_of_a_review_queue_cover():
    shares, of_measured = late.reviewed(made_up_log(40, 1000, np.random.default_rng(0)), rounds=4)
    assert min(shares.values()) >= 0.91 > 0.6 > of_measured


def test_a_forecast_borrows_from_its_own_groups_last_three_windows_by_their_age():
    report = monitored(days(0.2, 0.6, 0.7, 0.9, None), days(0.5, 0.5, 0.5, 0.5, 0.5, region="us"))
    estimated = report["groups"][4]["estimated"]
    assert (estimated["basis"], estimated["rows"], report["estimated"]["basis"]) == ("forecast", 1000, "forecast")
    assert estimated["overall"]["accuracy"] == pytest.approx(np.average([0.9, 0.7, 0.6], weights=[1, 1 / 2, 1 / 3]))
    assert report["groups"][4]["overall"]["accuracy"] is None


def test_a_forecast_goes_by_the_score():
    rows = {"y_true": [1, 1, 0, None], "y_score": [0.99, 0.6, 0.6, 0.6], "count": [800, 100, 100, 1000]}
    report = score(**rows, timestamp=["2025-03-01"] * 3 + ["2025-03-02"], window="1d", missing_truth="estimate")
    estimated = report["groups"][1]["estimated"]
    assert (estimated["overall"]["accuracy"], estimated["overall"]["log_loss"]) == (pytest.approx(0.5), None)


def test_the_backtest_is_at_the_same_delay_and_needs_three_windows():
    one, two = (own["estimated"] for own in monitored(days(0.9, 0.8, 0.9, 0.8, None, None), **LEVEL)["groups"][-2:])
    assert two["backtest"] == {"windows": 1, "mean_error": pytest.approx(0.04)}  # the fourth day, from the first two
    assert (one["backtest"]["windows"], two["overall"]["intervals"]["accuracy"]) == (3, None)
    assert one["overall"]["intervals"]["accuracy"]["low"] < 0.7


def test_the_errors_of_forecasts_reach_the_interval_of_the_whole():
    def width(*accuracies):
        interval = monitored(days(*accuracies, None), **LEVEL)["estimated"]["overall"]["intervals"]["accuracy"]
        return interval["high"] - interval["low"]

    assert width(0.6, 1, 0.6, 1, 0.6, 1) > 3 * width(*[0.8] * 6)


def test_the_first_few_truths_of_a_window_do_not_speak_for_it():
    log = days(0.9, 0.9, 0.9, None)
    early = {
        "y_true": [0, 1],
        "y_pred": [1, 0],
        "count": [10, 10],
        "timestamp": ["2025-03-04"] * 2,
        "region": ["eu"] * 2,
    }
    estimated = monitored(log, early)["groups"][-1]["estimated"]
    assert (estimated["basis"], estimated["overall"]["accuracy"]) == ("forecast", pytest.approx(0.9))


def test_a_forecast_has_at_least_the_mistakes_that_are_already_known_and_cannot_pass_against_them():
    def newest(wrong):
        early = {"y_true": [0], "y_pred": [1], "count": [wrong], "timestamp": ["2025-03-07"], "region": ["eu"]}
        gates = ["estimated.overall.accuracy >= 0.6", "overall.accuracy >= 0.6"]
        return monitored(days(*[0.9] * 6, None), early, gates=gates)["groups"][-1]

    assert newest(300)["estimated"]["overall"]["accuracy"] == pytest.approx((500 + 450) / 1300)
    assert [gate["verdict"] for gate in newest(40)["gates"]] == ["inconclusive"] * 2


def test_days_without_rows_count_in_the_delay():
    log = days(0.9, 0.8, 0.9, 0.8, 0.9, None)
    later = log | {"timestamp": [own.replace("03-06", "03-08") for own in log["timestamp"]]}
    assert [monitored(own)["groups"][-1]["estimated"]["backtest"]["windows"] for own in (log, later)] == [4, 1]


def test_a_gate_on_a_forecast_can_fail_before_the_truth_comes():
    rows = [(1, 0.99, 900, day) for day in range(1, 10)] + [(y, 0.6, 50, day) for day in range(1, 10) for y in (0, 1)]
    truth, scores, count, day = zip(*rows, (None, 0.6, 1000, 10), strict=True)
    log = {"y_true": truth, "y_score": scores, "count": count, "timestamp": [f"2025-03-{own:02}" for own in day]}
    report = score(**log, window="1d", missing_truth="estimate", gates=["estimated.overall.accuracy >= 0.9"], **LEVEL)
    assert (report["verdict"], report["gates"][0]["decided_by"]["value"]) == ("fail", pytest.approx(0.5))


def test_forecasts_cover_where_the_truth_wanders():
    hits, _ = late.forecasts(made_up_log(22, 400, np.random.default_rng(0), wander=0.3), delay=1)
    assert np.mean([own for metric in hits.values() for own in metric]) >= 0.85


@pytest.mark.parametrize("options", [{"missing_truth": "estimate"}, {"missing_truth": "drop", "include": ["counts"]}])
@pytest.mark.parametrize(
    "columns", [{"y_pred": [0, 1]}, {"y_score": [0.2, 0.9]}, {"y_pred": [["a"], []], "multilabel": True}]
)
def test_a_period_with_no_truth_is_a_report(options, columns):
    report = score([None, None], **columns, **options, **LEVEL, gates=["macro.f1 >= 0"])
    assert (report["rows"], report["rows_dropped"], report["verdict"]) == (0, 2, "inconclusive")
    assert finding(report, "doubtful_scores") is None


@pytest.mark.parametrize("more", [{}, {"cluster": [1, 2]}, {"y_baseline_score": [0.3, 0.4]}])
def test_so_it_is_with_scores_groups_and_intervals(more):
    rows = {"y_score": [0.2, 0.9], "group_values": {"g": ["a", "b"]}, **more}
    report = score([None, None], **rows, **LEVEL, missing_truth="estimate", include=["gaps", "curves"])
    assert [own["rows_dropped"] for own in report["groups"]] == [1, 1]


@pytest.mark.parametrize("format", ["text", "markdown", "html", "prometheus"])
def test_every_format_shows_a_period_with_no_truth_and_marks_an_estimate(format):
    assert "None of the 2 rows" in score([None, None], [0, 1], missing_truth="estimate", format=format)
    assert "estimated" in score(**QUEUE, missing_truth="estimate", format=format).lower()


def test_counts_give_the_same_estimate():
    report = monitored(days(0.9, 0.8, 0.9, 0.8, None), include=["counts"], **LEVEL)
    again = score(**merge_counts([report]), window="1d", missing_truth="estimate", **LEVEL)
    assert_close(again["groups"], report["groups"])


def test_refusals():
    with refused("no_rows"):
        score([None], [1], missing_truth="drop")
    with refused("invalid_request", "missing_truth=estimate"):
        score(**QUEUE, missing_truth="drop", gates=["estimated.macro.f1 >= 0.5"])
    with refused("missing_values", "y_pred"):  # rows without truth now count
        score([1, None], [1, None], missing_truth="estimate")
    with refused("limit_exceeded", "cells"):
        log = "".join(
            f"{row % 5 if day == 1 else ''},{row % 4},2025-03-{day:02}\n"
            for day in range(1, 9)
            for row in range(20 if day == 1 else 1)
        )
        answer(f"y_true,y_pred,timestamp\n{log}", query="window=1d&missing_truth=estimate", max_cells=100)


def test_under_a_queue_a_group_whose_sample_holds_no_miss_makes_no_other_look_weak():
    def compared(*counts):
        sites = {"group_values": {"site": [1] * 5 + [2] * 5}, "missing_truth": "estimate"}
        return score([1, 0, 1, 0, None] * 2, [1, 1, 0, 0, 0] * 2, count=list(counts), **sites)

    counts = [215, 55, 2, 10, 218, 215, 55, 0, 12, 218]
    assert not finding(compared(*counts), "weak_class_in_group")
    assert finding(compared(*(20 * own for own in counts)), "weak_class_in_group")
    assert max(late.called_weak(made_up_log(1, 20_000, np.random.default_rng(0)), 50, 200, 60)) <= 0.05


@pytest.mark.parametrize("as_lists", [False, True])
@pytest.mark.parametrize("change", ["threshold", "flip", "silence"])
def test_a_forecast_follows_a_change_in_how_scores_become_predictions(change, as_lists):
    log = made_up_log(8, 3000, np.random.default_rng(0))
    chance, usual, day = log.columns["y_score"], log.columns["y_pred"], np.repeat(np.arange(8), 3000)
    changed = {
        "threshold": chance > 0.03,
        "flip": 1 - usual,
        "silence": np.where(np.arange(len(day)) % 2, usual, np.nan),
    }
    columns = log.columns | {"y_pred": np.where(day == 7, changed[change], usual)}
    real = (columns["y_pred"] == columns["y_true"])[day == 7].mean()
    if as_lists:
        columns |= {"y_score": np.c_[1 - chance, chance], "score_labels": [0, 1]}
    report = log.report(late.hidden(columns, day < 6), missing_truth="estimate", missing_prediction="wrong")
    assert real < 0.6
    assert report["groups"][-1]["estimated"]["overall"]["accuracy"] == pytest.approx(real, abs=0.03)


def test_rows_with_no_answer_are_forecast_as_wrong_even_without_scores():
    silent = {"y_true": [None], "y_pred": [None], "count": [1000], "timestamp": ["2025-03-03"], "region": ["eu"]}
    estimated = monitored(days(0.9, 0.9, None), silent, missing_prediction="wrong")["groups"][-1]["estimated"]
    assert (estimated["rows"], estimated["overall"]["accuracy"]) == (2000, pytest.approx(0.45))

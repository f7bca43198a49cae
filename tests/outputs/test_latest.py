import json
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from benchmarks import stops
from classmetrics import Accumulator, Report, evaluate
from classmetrics.cli import main
from classmetrics.formats.kinds import JSON
from tests.helpers import answer, finding, refused, score

GATE = "overall.accuracy >= 0.9"
GOOD, BAD, LATE, NONE = (99, 1, 0), (50, 50, 0), (0, 0, 100), (0, 0, 0)  # right, wrong, and without truth


def log(**days_by_group):
    cells = [
        (truth, guess, count, f"2025-03-{day:02}", group)
        for group, days in days_by_group.items()
        for day, counts in enumerate(days, 1)
        for truth, guess, count in zip(["a", "a", None], "aba", counts, strict=True)
        if count
    ]
    truth, guess, counts, times, groups = map(list, zip(*cells, strict=True))
    columns = {"y_true": truth, "y_pred": guess, "count": counts, "timestamp": times}
    grouped = {"group_values": {"g": groups}} if len(days_by_group) > 1 else {}
    return columns | grouped | {"window": "1d", "gates": [GATE], "missing_truth": "drop"}


def exported(report, name, **labels):
    families = text_string_to_metric_families(Report.from_dict(report).render("prometheus"))
    samples = (sample for family in families for sample in family.samples if sample.name == f"classmetrics_{name}")
    return [sample.labels for sample in samples if sample.value and labels.items() <= sample.labels.items()]


@pytest.mark.parametrize(
    ("days", "verdict", "day"),
    [
        ([BAD, GOOD, GOOD], "pass", 3),
        ([GOOD, GOOD, BAD], "fail", 3),
        ([GOOD, BAD, LATE, LATE], "fail", 2),
        ([GOOD, BAD, (3, 0, 0)], "fail", 2),  # a window that has barely begun
        ([GOOD, (990, 10, 0), (990, 10, 0), (0, 3, 0)], "pass", 3),
        ([(9900, 100, 0), (0, 2000, 0)], "fail", 2),  # or that has, and plainly fails
        ([(990, 10, 0), (200, 200, 600)], "fail", 2),
    ],
)
def test_the_latest_window_with_truth_decides(days, verdict, day):
    assert score(**log(one=days))["verdict"] == "fail"
    report = score(**log(one=days), gate_on="latest")
    (gate,) = report["gates"]
    assert report["verdict"] == gate["verdict"] == verdict
    assert gate["decided_by"]["group"]["window_start"].startswith(f"2025-03-0{day}")
    assert [group["verdict"] for group in report["groups"]].count("fail") == 1


@given(
    st.dictionaries(st.sampled_from("xyz"), st.lists(st.sampled_from([GOOD, BAD, LATE, NONE, (3, 0, 0)]), max_size=8))
)
def test_the_verdict_is_the_one_that_is_exported(days):
    report = score(**log(first=[GOOD, GOOD], **days), gate_on="latest", min_group_rows=10)
    assert [labels["verdict"] for labels in exported(report, "verdict", scope="all")] == [report["verdict"]]


def test_a_stopped_group_is_named_and_neither_judged_nor_exported():
    request = log(v1=[NONE, *[GOOD] * 5], v2=[BAD])
    report = score(**request, gate_on="latest")
    assert (report["verdict"], score(**request)["verdict"]) == ("pass", "fail")
    assert finding(report, "group_stopped")["groups"] == [
        {"key": {"g": "v2"}, "window_start": "2025-03-01T00:00:00+00:00"}
    ]
    assert 'in the latest windows, but g="v2" has stopped.' in report["summary"]
    text = Report.from_dict(report).render("prometheus")
    names = {line.partition("{")[0] for line in text.splitlines() if 'group_g="v2"' in line}
    assert names == {"classmetrics_group_stopped", "classmetrics_window_start_seconds"}
    assert exported(report, "verdict", group_g="v1", verdict="pass")


def test_silence_must_outlast_earlier_gaps_and_a_window_that_is_filling():
    def is_stopped(days, others):
        return "group_stopped" in [found["code"] for found in score(**log(one=days, other=others))["findings"]]

    paused = [*[GOOD] * 10, NONE, NONE, *[GOOD] * 10]
    assert [is_stopped(paused, [GOOD] * (22 + silent)) for silent in (4, 5)] == [False, True]
    assert [is_stopped([GOOD] * 5, [*[GOOD] * 6, last]) for last in ((40, 0, 0), GOOD)] == [False, True]


def test_a_log_that_stopped_before_until_does_not_pass():
    request = log(one=[GOOD] * 5) | {"gate_on": "latest"}
    assert score(**request, until="2025-03-07")["verdict"] == "pass"
    report = score(**request, until="2025-03-09")
    assert (report["verdict"], report["gates"][0]["decided_by"]["note"]) == (
        "inconclusive",
        "No window could be judged.",
    )
    assert finding(report, "group_stopped")["message"].startswith("The log has no predictions")
    for format in ("text", "html", "markdown", "csv"):
        assert "inconclusive" in Report.from_dict(report).render(format)


def test_a_window_that_until_cuts_has_barely_begun_too():
    request = log(one=[BAD, (1, 0, 0)]) | {"gate_on": "latest"}
    assert [score(**request, until=until)["verdict"] for until in ("2025-03-02T00:05", "2025-03-03")] == [
        "fail",
        "pass",
    ]


def test_a_pass_says_how_old_it_is_and_a_group_with_no_truth_prevents_one():
    summary = score(**log(one=[GOOD, LATE, LATE]), gate_on="latest")["summary"]
    assert summary.endswith("in the latest windows that can be judged, back to the window from 2025-03-01.")
    report = score(**log(one=[GOOD, GOOD], other=[LATE, LATE]), gate_on="latest")
    assert (report["verdict"], report["gates"][0]["decided_by"]["note"]) == (
        "inconclusive",
        "The group has no truth yet.",
    )


def test_an_accumulator_takes_no_age():
    with refused("invalid_request", "until is an age"):
        Accumulator(until="0d")


def test_gates_for_all_rows_stay_and_small_windows_decide_nothing():
    request = log(one=[GOOD, GOOD]) | {"gate_on": "latest"}
    assert score(**request | {"gates": [GATE, "rows >= 500"]})["verdict"] == "fail"
    assert score(**request, min_group_rows=500)["verdict"] == "inconclusive"
    with refused("invalid_request", "gate_on cannot apply"):
        score([1], [1], gates=[GATE], gate_on="latest")


@pytest.mark.parametrize("name", ["3 rows a window", "a row in three windows", "weekdays only", "a window late"])
def test_usual_gaps_are_no_stop(name):
    assert stops.share_stopped(stops.TRAFFIC[name], 0, 200) <= 0.005


@pytest.mark.parametrize(("name", "silent"), [("500 rows a window", 2), ("3 rows a window", 7), ("weekdays only", 7)])
def test_a_stop_is_found(name, silent):
    assert stops.share_stopped(stops.TRAFFIC[name], silent, 50) == 1


def drifting(*frauds, **options):
    days = [f"2025-03-{day:02}" for day in range(1, len(frauds) + 1) for _ in range(2)]
    counts = [count for fraud in frauds for count in (1000 - fraud, fraud)]
    request = {"y_pred": ["ok", "fraud"] * len(frauds), "count": counts, "timestamp": days}
    return score(**request, window="1d", **{"reference_until": "2025-03-05"} | options)


STEADY = (100, 95, 105, 100)


@pytest.mark.parametrize(
    ("later", "gate", "options", "verdict"),
    [
        ([500], "drift.predictions <= 0.2", {}, "fail"),
        ([500], "drift.predictions <= 0.5", {}, "pass"),
        ([500], "drift.detected <= 0", {}, "fail"),
        ([102], "drift.detected <= 0", {}, "pass"),
        ([500, 100], "drift.predictions <= 0.2", {}, "fail"),
        ([500, 100], "drift.predictions <= 0.2", {"gate_on": "latest"}, "pass"),
        ([112], "drift.predictions <= 0.01", {}, "fail"),
        ([112], "drift.predictions <= 0.01", {"confidence_level": 0.95}, "inconclusive"),
        ([500], "drift.predictions <= 0.2", {"confidence_level": 0.95}, "fail"),
        ([500], "drift.predictions <= 0.2", {"min_group_rows": 2000}, "inconclusive"),
        ([], "drift.predictions <= 0.2", {}, "inconclusive"),
        ([100], "drift.detected <= 0", {"reference_until": "2025-03-02"}, "inconclusive"),
    ],
)
def test_gates_on_drift(later, gate, options, verdict):
    report = drifting(*STEADY, *later, gates=[gate], **options)
    assert report["verdict"] == verdict
    assert report["groups"][0]["verdict"] is None
    for format in ("text", "html", "markdown", "csv"):
        assert verdict in Report.from_dict(report).render(format)


def test_a_gate_on_drift_says_what_it_needs():
    for gate, phrase in (("drift.scores <= 0.1", "y_score"), ("drift.labels <= 0.1", "drift.predictions")):
        with refused("invalid_request", phrase):
            drifting(*STEADY, 100, gates=[gate])
    with refused("invalid_request", "reference_until"):
        score([1], [1], gates=["drift.predictions <= 0.1"])


def test_the_exit_status_follows_the_latest_windows(tmp_path):
    (file := tmp_path / "log.json").write_text(json.dumps(log(one=[BAD, GOOD, GOOD])))
    statuses = [
        CliRunner().invoke(main, ["evaluate", str(file), *flags]).exit_code for flags in ([], ["--gate-on=latest"])
    ]
    assert statuses == [1, 0]


def test_ages_work_everywhere_and_the_report_has_their_times():
    now = datetime.now(UTC)
    times = [(now - timedelta(days)).isoformat() for days in (8, 6)]
    rows = {"y_true": ["a", "a"], "y_pred": ["b", "a"], "timestamp": times}
    table = "y_true,y_pred,timestamp\n" + "".join(f"{','.join(row)}\n" for row in zip(*rows.values(), strict=True))
    tables = {
        "truth": [{"y_true": "a"}] * 2,
        "predictions": [{"y_pred": "b", "timestamp": times[0]}, {"y_pred": "a", "timestamp": times[1]}],
    }
    for report in (
        score(**rows, since="7d"),
        score(**rows, query="since=1w"),
        answer(table, query="since=168h"),
        answer(json.dumps(tables | {"since": "7d"}), JSON),
        evaluate(rows, since="7d").to_dict(),
    ):
        assert (report["rows"], report["overall"]["accuracy"]) == (1, 1)
        assert abs(datetime.fromisoformat(report["options"]["since"]) - now + timedelta(7)) < timedelta(minutes=5)

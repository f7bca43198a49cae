"""What a report points its reader to, and what it must not seem to say."""

import re

import numpy as np
import pytest

import classmetrics
from classmetrics.formats.kinds import CSV
from tests.helpers import answer, finding, refused, score

DAYS = [f"2025-03-0{day}" for day in range(1, 8)]


def week(misses, **options):
    """Two regions and two classes, with 200 rows each a day. `misses` gives those of class 1."""
    cells = [
        (day, region, truth, said, count)
        for number, day in enumerate(DAYS)
        for region in ("eu", "us")
        for truth, said, count in ((0, 0, 200), (1, 0, misses(region, number)), (1, 1, 200 - misses(region, number)))
    ]
    timestamp, region, y_true, y_pred, count = map(list, zip(*cells, strict=True))
    return score(
        y_true, y_pred, count=count, timestamp=timestamp, group_values={"region": region}, window="1d", **options
    )


@pytest.mark.parametrize("code", ["weak_group", "weak_class_in_group"])
def test_a_segment_that_is_weak_every_day_is_not_blamed_on_one(code):
    report = week(lambda region, day: 60 - day if region == "us" else 5)
    found = finding(report, code)
    assert found["groups"][0] == {"key": {"region": "us"}}
    assert 'region="us" over the whole period' in found["message"]
    assert report["summary"].endswith('Its recall of class 1 is clearly lower in region="us".')


@pytest.mark.parametrize("usual", [5, 30])
def test_a_windows_drop_is_in_the_summary_also_in_a_weak_segment(usual):
    report = week(lambda region, day: 5 if region == "eu" else 120 if day == 4 else usual, gates=["rows >= 1"])
    assert report["summary"].endswith('clearly lower in region="us", the window from 2025-03-05.')


def test_drift_is_in_the_summary_beside_a_verdict():
    report = week(lambda region, day: 150 if day == 6 else 5 + day % 2, gates=["rows >= 1"], reference_until=DAYS[5])
    assert re.search(r"It passes .* have drifted, most in .*2025-03-07", report["summary"])


def test_an_undefined_value_is_not_quoted():
    summary = score(["a", "b"], ["a", "a"], gates=["per_class[b].precision >= 0.5"])["summary"]
    assert summary.endswith('the value is undefined for "b".')


@pytest.mark.parametrize("format", ["html", "text"])
def test_a_pass_of_the_estimate_is_not_among_what_was_measured(format):
    rows = {"y_true": [0, 1, 1] * 6 + [None] * 3, "y_pred": [0, 1, 0] * 7, "count": [90, 90, 5] * 7}
    options = {"window": "1d", "missing_truth": "estimate", "gates": ["estimated.macro.f1 >= 0.5"], "format": format}
    shown = score(**rows, timestamp=np.repeat(DAYS, 3).tolist(), **options)
    tables = (
        r'id="(groups|estimates)"(.*?)</section>'
        if format == "html"
        else r"\n(groups|estimated) +(?:rows|basis)(.*?\n)(?=\n|$)"
    )
    passes = {
        name[:5]: len(re.findall(r"(?i)\bpass\b(?=<|\n|$)", table))
        for name, table in re.findall(tables, shown, re.DOTALL)
    }
    assert passes == {"group": 0, "estim": 7}


def test_findings_say_that_a_number_is_a_class():
    messages = " ".join(found["message"] for found in score([0, 1, 2, 2], [0, 0, 0, 0])["findings"])
    for phrase in ("0/0: classes 2, 1.", "as true: class 0. Class 0 has 4", "Always answering class 2"):
        assert phrase in messages


@pytest.mark.parametrize(
    ("size", "level", "phrase"),
    [(1, None, "confidence_level would tell"), (1, 0.95, "may be chance"), (100, 0.95, "speaks against chance")],
)
def test_the_largest_gap_is_pointed_out(size, level, phrase):
    rows = {
        "y_true": [0, 1, 1, 0, 1],
        "y_pred": [0, 1, 0, 0, 1],
        "count": [8 * size, size, 3 * size, 8 * size, 4 * size],
    }
    for format in ("text", "markdown", "html"):
        shown = score(
            **rows, group_values={"g": list("aaabb")}, include=["gaps"], confidence_level=level, format=format
        )
        assert re.search(
            rf"The largest gap is in the recall of class 1, from 0.250 .*{phrase}", " ".join(shown.split())
        )


def test_a_legends_threshold_meets_its_target_when_typed_back():
    random = np.random.default_rng(0)
    scores = random.random(500)
    truth = random.random(500) < scores
    page = score(truth.tolist(), y_score=scores.tolist(), target_recall=0.9, format="html")
    (typed,) = set(re.findall(r"ring at score ≥ ([\d.]+)", page))
    assert (
        float(typed) == classmetrics.evaluate(truth, y_score=scores, target_recall=0.9)[True].best_threshold.threshold
    )


@pytest.mark.parametrize(
    ("gate", "meant"),
    [
        ("accuracy >= 0.9", "overall.accuracy >= 0.9"),
        ("f1<=.5", "macro.f1 <= .5"),
        ("per_class[a].recal >= 1", 'per_class["a"].recall >= 1'),
    ],
)
def test_a_misnamed_gate_has_a_fix_that_keeps_the_others(gate, meant):
    with pytest.raises(classmetrics.ClassmetricsError) as caught:
        score(["a"], ["a"], gates=["rows >= 1", gate])
    assert caught.value.fixes[0].options == {"gates": ["rows >= 1", meant]}


def test_a_missing_time_column_has_a_fix(tmp_path):
    with refused("column_not_found", "leave window out and leave timezone out"):
        answer("y_true,y_pred\na,a\n", CSV, "window=1d&timezone=UTC")
    (tmp_path / "said.csv").write_text("id,y_pred\n1,a\n")
    (tmp_path / "true.csv").write_text("id,y_true,day\n1,a,2025-03-01\n")
    with refused("column_not_found", "timestamp_column=day", "leave window out"):
        classmetrics.evaluate_files(tmp_path / "said.csv", truth=tmp_path / "true.csv", window="1d")

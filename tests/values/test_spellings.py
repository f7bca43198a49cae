"""Spellings that have one meaning give what the plain one gives."""

import json

import numpy as np
import pytest

from classmetrics import evaluate
from classmetrics.formats.kinds import CSV, JSON_LINES, PARQUET
from tests.helpers import answer, column, parquet, refused, score, without


def minutes(*times):
    rows = "".join(f'a,a,"{time}"\n' for time in times)
    return [group["window_start"] for group in answer(f"y_true,y_pred,timestamp\n{rows}", CSV, "window=1m")["groups"]]


@pytest.mark.parametrize(
    ("spelled", "plain"),
    [
        ("2025/03/01", "2025-03-01"),
        ("2025/3/1 9:05", "2025-03-01T09:05"),
        ("2025/03/01 10:00:00 +0100", "2025-03-01T09:00"),
        ("1 Mar 2025", "2025-03-01"),
        ("01-MAR-2025 10:30:00", "2025-03-01T10:30"),
        ("September 2, 2025", "2025-09-02"),
        ("2025-03-01 10:00:00.000 -0800", "2025-03-01T18:00"),
    ],
)
def test_times(spelled, plain):
    assert minutes(spelled) == minutes(plain)
    assert minutes("2 Jan 2020", spelled)[1:] == minutes(plain)  # cell by cell, not in bulk


@pytest.mark.parametrize("time", ["03/04/2025", "13/04/2025", "25/03/01", "2025/13/01", "1 Mar 25", "1 Foo 2025"])
def test_day_and_month_are_never_guessed(time):
    with refused("invalid_request", "timestamp_format"):
        minutes(time)


@pytest.mark.parametrize(
    ("separator", "cells"), [(",", ['"1,200.5"', "2.5"]), ("\t", ["1,200.5", "2.5"]), (";", ["1.200,5", "2,5"])]
)
def test_both_marks_in_one_number(separator, cells):
    rows = [["y_true", "y_pred", "sample_weight"], *(["a", "a", cell] for cell in cells)]
    assert column(answer("\n".join(map(separator.join, rows))), "support") == [1203]


@pytest.mark.parametrize("cells", [["1,200.5", "1,200"], ["1.200,5", "1.200"], ["12,00.5", "1"]])
@pytest.mark.parametrize("separator", ",;\t")
def test_one_mark_alone_stays_in_doubt(separator, cells):
    rows = [["y_true", "y_pred", "sample_weight"], *(["a", "a", f'"{cell}"'] for cell in cells)]
    with refused("invalid_request", "thousands"):
        answer("\n".join(map(separator.join, rows)))


def test_a_count_as_text():
    lines = "\n".join(json.dumps({"y_true": "a", "y_pred": "a", "n": n}) for n in ("12", 3))
    assert answer(lines, JSON_LINES, "count_column=n")["rows"] == 15
    assert score(["a"] * 2, ["a"] * 2, count=["12", "12"])["rows"] == 24
    assert answer(parquet({"y_true": [1], "y_pred": [1], "n": ["12"]}), PARQUET, "count_column=n")["rows"] == 12
    with refused("invalid_request", "should be a number"):
        score(["a"], ["a"], count=["1,200"])
    with refused("limit_exceeded"):
        score(["a"], ["a"], count=[str(2**53 + 1)])


def table(**columns):
    return "\n".join(map(",".join, [columns, *zip(*map(str.split, columns.values()), strict=True)]))


@pytest.mark.parametrize("query", ["", "unknown_prediction=wrong"])
@pytest.mark.parametrize(
    ("truth", "prediction", "baseline"),
    [
        ("1 1 0", "t f f", "1 1 1"),
        ("t t f", "1 0 0", "t t t"),
        ("true true false", "t f f", "t t t"),
        ("1 1 0", "1 0 0", "t t t"),
        ("t t f", "t f f", "true true true"),
    ],
)
def test_postgresql_booleans(truth, prediction, baseline, query):
    report = answer(table(y_true=truth, y_pred=prediction, y_baseline=baseline), CSV, query)
    assert (column(report, "recall"), column(report["baseline"], "recall")) == ([1, 0.5], [0, 1])


def test_t_and_f_alone_or_beside_other_labels_are_text():
    assert column(answer(table(y_true="t f", y_pred="t t", y_baseline="1 0")), "label") == ["f", "t"]
    assert column(answer(table(y_true="t f 0 1 2", y_pred="t f 0 1 2")), "label") == list("012ft")
    assert column(answer(table(y_true="t 1", y_pred="1 t"), CSV, "labels=t&labels=1"), "recall") == [0, 0]


def test_labels_padded_with_minus_100():
    truth, prediction, options = [0, -100, 1, -100], [0, 1, 0, 0], {"missing_truth": "drop"}
    expected = without(score([0, None, 1, None], prediction, **options), "options")
    for report in (
        answer(table(y_true="0 -100 1 -100.0", y_pred="0 1 0 0"), CSV, "na_values=-100&missing_truth=drop"),
        score(truth, prediction, na_values=["-100"], **options),
        score(truth, prediction, na_values=[-100], **options),
        evaluate(np.array(truth), np.array(prediction), na_values=[-100], **options).to_dict(),
    ):
        assert without(report, "options") == expected

"""A report is refused by an estimate of its memory, before the work, with ways out that fit."""

import re
import tracemalloc
from datetime import date, timedelta
from urllib.parse import urlencode

import pytest

import classmetrics
from classmetrics import ClassmetricsError, pipeline
from classmetrics.api.work.jobs import Job, run
from classmetrics.formats.kinds import CSV, Encoding
from classmetrics.schemas.limits import MIB, Limits
from classmetrics.schemas.options import from_text
from classmetrics.schemas.tasks import SINGLE_LABELS
from tests.helpers import answer, fixed, refused

LONG = "x" * 990
INTERVALS = {"confidence_level": 0.95}


def request(classes=2, groups=0, days=0, gates=0, label="c", value="v", name="g", gate="", columns=(), **options):
    """A table in which each class of each group and day has a hit and a miss, and its options as pairs."""
    rows = []
    for group in range(groups or 1):
        for day in range(days or 1):
            for number in range(2 * classes):
                truth, prediction = f"{label}{number // 2}", f"{label}{(number + 1) // 2 % classes}"
                row = {"y_true": truth, "y_pred": prediction, name: f"{value}{group}"}
                row["timestamp"] = str(date(2025, 1, 1) + timedelta(day))
                if "baseline" in columns:
                    row["y_baseline"] = truth
                if "scores" in columns:
                    row |= {f"p_{label}{other}": str((number + other) % 97) for other in range(classes)}
                rows.append(row)
    options = {"group_by": groups and name, "window": days and "1d"} | options
    options["gates"] = [f"macro.f1 >= {gate}0.{number}" for number in range(gates)]
    if "scores" in columns:
        options |= {"y_score_prefix": "p_", "score_type": "raw", "on_doubt": "warn"}
    lists = {key: given if isinstance(given, list) else [str(given)] for key, given in options.items() if given}
    body = "".join(",".join(line) + "\n" for line in (rows[0], *(row.values() for row in rows)))
    return body, [(key, item) for key, items in lists.items() for item in items]


def served(body, pairs, **limits):
    return run(Job(Encoding(CSV), from_text(pairs), SINGLE_LABELS, "json"), body.encode(), Limits(**limits)).content


def refusal_of(body, pairs, limit):
    with pytest.raises(ClassmetricsError) as caught:
        served(body, pairs, max_report_memory_bytes=limit)
    assert caught.value.setting == "max_report_memory_bytes"
    return caught.value


def estimate_of(body, pairs):
    return int(re.search(r"about (\d+) MiB", refusal_of(body, pairs, 1).cause)[1]) * MIB


class WorkBegan(Exception):
    pass


@pytest.fixture
def no_work(monkeypatch):
    def begin(*_):
        raise WorkBegan

    monkeypatch.setattr(pipeline, "assess", begin)


@pytest.mark.parametrize(
    "shape",
    [
        {"groups": 10_000, "classes": 8, **INTERVALS},
        {"groups": 10_000, "classes": 8, "format": "prometheus"},
        {"groups": 1000, "gates": 99},
        {"classes": 30_000, "format": "html"},
    ],
)
def test_a_huge_report_is_refused_before_the_work(shape, no_work):
    with refused("limit_exceeded", "CLASSMETRICS_MAX_REPORT_MEMORY_BYTES"):
        served(*request(**shape))


@pytest.mark.parametrize(
    "shape",
    [
        {"classes": 100_000, "label": "x" * 30},
        {"groups": 1000, "classes": 10, "gates": 5, "format": "prometheus", **INTERVALS},
        {"groups": 1000, "classes": 10, "columns": ["baseline"], "format": "html", **INTERVALS},
        {"days": 365, "groups": 5, "classes": 10, "gates": 5, "format": "prometheus", **INTERVALS},
        {"classes": 2000, "include": "confusion_matrix"},
    ],
)
def test_an_ordinary_large_report_is_let_through(shape, no_work):
    with pytest.raises(WorkBegan):
        served(*request(**shape))


@pytest.mark.parametrize("format", ["json", "html", "prometheus"])
@pytest.mark.parametrize(
    "shape",
    [
        {"classes": 1500},
        {"classes": 200, "columns": ["baseline"], **INTERVALS},
        {"groups": 500},
        {"groups": 30, "classes": 10, "columns": ["scores"], **INTERVALS},
        {"days": 300, "classes": 3},
        {"groups": 30, "gates": 50, **INTERVALS},
        {"groups": 2, "classes": 300, "include": "gaps"},
    ],
)
def test_the_estimate_is_near_the_memory_that_is_taken(shape, format):
    body, pairs = request(**shape, format=format)
    served(*request(format=format))  # imports
    tracemalloc.start()
    try:
        served(body, pairs)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 0.1 < peak / estimate_of(body, pairs) < 1.5


@pytest.mark.parametrize(
    ("shape", "long"),
    [
        ({"groups": 300}, {"name": LONG, "value": LONG}),
        ({"groups": 100, "gates": 1}, {"gate": " " * 8000}),
        ({"groups": 10, "classes": 50}, {"label": LONG}),
        ({"groups": 10, "classes": 50}, {"label": "\x01" * 200}),
        ({"groups": 2, "classes": 20, "gates": 50}, {"label": LONG}),
        ({"groups": 50, "format": "prometheus"}, {"value": LONG}),
        ({"classes": 200, "format": "prometheus"}, {"label": LONG}),
    ],
)
def test_long_names_count_wherever_they_are_repeated(shape, long):
    assert served(*request(**shape), max_report_memory_bytes=4 * MIB)
    assert "shorten the labels" in refusal_of(*request(**shape, **long), 4 * MIB).cause


@pytest.mark.parametrize(
    ("shape", "advice", "fixes"),
    [
        ({"groups": 500}, ["use fewer groups than 500"], [{"group_by": None}]),
        ({"classes": 3000}, ["choose classes with labels"], []),
        ({"days": 500}, ["use a longer window or a shorter period"], [{"window": "1mo"}]),
        ({"days": 500, "reference_until": "2025-01-15"}, ["use a longer window or a shorter period"], []),
        (
            {"days": 300, "groups": 33, "classes": 3},
            ["use fewer groups than 33", "use a longer window or a shorter period"],
            [{"window": "1y"}],
        ),
        (
            {"groups": 20, "gates": 60, "min_group_rows": 2, "looks": 5, **INTERVALS},
            ["use fewer groups than 20", "use fewer gates"],
            [{"group_by": None, "min_group_rows": None}, {"gates": None, "looks": None, "min_group_rows": None}],
        ),
        (
            {"classes": 1000, "gates": 1, "looks": 5, **INTERVALS},
            ["choose classes with labels", "do without intervals"],
            [{"confidence_level": None, "looks": None}],
        ),
        ({"classes": 1000, "format": "html"}, ["choose classes with labels", "ask for JSON"], [{"format": "json"}]),
        (
            {"classes": 80, "columns": ["scores"], "include": "curves"},
            ["choose classes with labels", "include less"],
            [{"include": None}],
        ),
        (
            {"classes": 400, "include": "confusion_matrix"},
            ["choose classes with labels", "include less"],
            [{"include": None}],
        ),
    ],
)
def test_the_ways_out_fit_what_made_it_large(shape, advice, fixes):
    body, pairs = request(**shape)
    refusal = refusal_of(body, pairs, 4 * MIB)
    assert re.search(r"smaller: (.*?)\. ", refusal.cause)[1].split("; ") == advice
    assert [fix.options for fix in refusal.fixes] == fixes
    for fix in refusal.fixes:
        assert answer(**fixed(fix, body, CSV, urlencode(pairs)), max_report_memory_bytes=4 * MIB)["rows"]


def test_labels_make_a_report_small():
    assert served(*request(classes=3000, groups=2, labels=["c1", "c2"]), max_report_memory_bytes=MIB)


def test_a_fix_allows_for_the_classes_that_a_forecast_borrows():
    body, pairs = request(classes=100, days=1, missing_truth="estimate", **INTERVALS)
    for day in range(1, 29):
        body += "".join(f",c{number},v0,2025-02-{day:02}\n" for number in range(100))
    refusal = refusal_of(body, pairs, 3 * MIB)
    assert [fix.options for fix in refusal.fixes] == [{"window": "1y"}]
    assert answer(**fixed(refusal.fixes[0], body, CSV, urlencode(pairs)), max_report_memory_bytes=3 * MIB)["rows"]


def test_local_data_has_no_such_limit(no_work):
    rows = [0, 1] * 1000
    with pytest.raises(WorkBegan):
        classmetrics.evaluate(rows, rows, group_values={"g": range(2000)}, gates=["macro.f1 >= 0.5"] * 99)

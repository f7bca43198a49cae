"""Saved reports merge into the report of all their rows, or are refused."""

import gzip
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from classmetrics import ClassmetricsError, evaluate, evaluate_files
from classmetrics.cli import main
from tests.helpers import assert_close

SIZE = 120
_random = np.random.default_rng(1)
START = datetime(2025, 2, 20, tzinfo=UTC)


def drawn(*values):
    return [values[position] for position in _random.integers(0, len(values), SIZE)]


PAIRS = {"y_true": drawn("a", "b", "c"), "y_pred": drawn("a", "b", "c")}
GAPS = {"y_true": drawn("a", "b", "?", None), "y_pred": drawn("a", "b", "other", None)}
GROUPED = PAIRS | {"group_values": {"region": drawn("EU", "US", None), "app": drawn(1, 2)}}
TIMED = PAIRS | {"timestamp": [int((START + timedelta(hours=5 * row)).timestamp()) for row in range(SIZE)]}
SETS = {"y_true": drawn([0, 1], [1, 0], [1, 1]), "y_pred": drawn([0, 1], [0, 0])}
SCORED = {"y_true": drawn("a", "b"), "y_score": drawn(0.1, 0.4, 0.7, 0.9)}
SECONDS = {"timestamp_unit": "s"}
NEW_YORK = {"timezone": "America/New_York"}
ASKED = {"confidence_level": 0.9, "gates": ["macro.f1 >= 0.2"], "beta": 2}


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def half(columns, rows):
    return {name: half(own, rows) if isinstance(own, dict) else own[rows] for name, own in columns.items()}


def save(columns, first, second=None):
    for name, rows, options in (("0.json", slice(50), first), ("1.json", slice(50, None), second)):
        report = evaluate(**half(columns, rows), **(first if options is None else options), include=["counts"])
        Path(name).write_text(json.dumps(report.to_dict(), sort_keys=name == "1.json", indent=1))
    return "*.json"


def assert_same(merged, whole):
    assert_close(
        *({k: v for k, v in own.to_dict().items() if k not in ("options", "findings")} for own in (merged, whole))
    )


@pytest.mark.parametrize(
    ("columns", "then", "now"),
    [
        (PAIRS, {"labels": ["b", "z"], "zero_division": "1"}, {}),
        (PAIRS, {"labels": ["b"]}, {"labels": ["c", "a"]}),
        (PAIRS, {"label_map": {"a": "x", "b": "x"}}, {}),
        (PAIRS | {"y_baseline": drawn("a", "b"), "sample_weight": drawn(0.5, 3), "cluster": drawn(*range(9))}, {}, {}),
        (
            {"y_true": drawn("a", "A.", "b"), "y_pred": drawn("a", "B")},
            {"label_match": "loose", "labels": ["a", "b"]},
            {},
        ),
        ({"y_true": drawn("a", "a "), "y_pred": drawn("a", "a ")}, {"label_match": "exact"}, {}),
        (GAPS, {"missing_truth": "drop", "missing_prediction": "drop", "na_values": ["?"]}, {}),
        (GAPS, {"missing_truth": "drop", "missing_prediction": "drop"}, {"missing_prediction": "wrong"}),
        (GAPS, {"missing_truth": "drop", "unknown_prediction": "wrong"}, {}),
        (GAPS, {"missing_truth": "drop", "unknown_prediction": "wrong", "labels": ["a", "b"]}, {}),
        (GROUPED, {"group_by": ["region", "app"]}, {}),
        (TIMED, SECONDS | NEW_YORK | {"window": "1d", "since": "2025-02-22T12:00"}, {}),
        (TIMED, SECONDS | NEW_YORK | {"window": "1h"}, {"window": "1w"}),
        (TIMED, SECONDS | NEW_YORK | {"window": "1d"}, {"window": "1mo", "since": "2025-02-25", "until": "2025-03-10"}),
        (TIMED, SECONDS | {"window": "1mo"}, {"window": "1y"}),
        (TIMED, SECONDS | {"window": "1h"}, NEW_YORK | {"window": "1d"}),
        (SCORED, {"pos_label": "b", "threshold": 0.3}, {}),
        (SCORED, {"pos_label": "b", "score_type": "logits"}, {"threshold": 0.6}),
        (TIMED, SECONDS | {"since": "2025-02-25", "until": "2025-03-10"}, {}),
        (SETS, {"multilabel": True, "label_format": "indicator", "labels": ["x", "y"]}, {"multilabel": True}),
        (SETS, {"multilabel": True, "label_format": "sets"}, {"multilabel": True}),
    ],
)
def test_reports_merge_into_the_report_of_all_rows(columns, then, now):
    merged = evaluate_files(save(columns, then), **now, **ASKED, include=["counts"])
    assert_same(evaluate_files(save(columns, then), **now, **ASKED), evaluate(**columns, **then | now, **ASKED))
    Path("both").write_text(json.dumps(dict(reversed(merged.to_dict().items()))))
    assert_same(evaluate_files("both", **now, **ASKED, include=["counts"]), merged)


def test_group_columns_can_be_left_out():
    fewer = PAIRS | {"group_values": {"app": GROUPED["group_values"]["app"]}}
    assert_same(evaluate_files(save(GROUPED, {}), group_by=["app"]), evaluate(**fewer))


def test_each_report_may_have_its_own_period():
    paths = save(TIMED, SECONDS | {"until": "2025-03-01"}, SECONDS | {"since": "2025-03-05", "until": "2025-03-06"})
    assert (evaluate_files(paths).rows, evaluate_files(paths, since="2025-03-02").rows) == (44 + 5, 5)


@pytest.mark.parametrize(
    ("columns", "first", "second", "now", "phrase", "fixes"),
    [
        (PAIRS, {}, {"missing_truth": "drop"}, {}, '1.json: .* missing_truth "drop", but the first', 1),
        (PAIRS, {}, {"zero_division": "1"}, {}, "zero_division", 2),
        (PAIRS, {"labels": ["a"]}, {}, {}, "no labels, but the first", 1),
        (PAIRS, {}, {"label_match": "loose"}, {}, "label_match", 0),
        (PAIRS, {}, {"na_values": ["?"]}, {}, "na_values", 0),
        (PAIRS, {"unknown_prediction": "wrong"}, {}, {}, "unknown_prediction", 0),
        (
            PAIRS,
            {"unknown_prediction": "wrong", "labels": ["a", "b", "c"]},
            None,
            {"labels": ["a"]},
            "shaped its counts",
            1,
        ),
        (PAIRS, {"unknown_prediction": "wrong"}, None, {"missing_prediction": "drop"}, "shaped its counts", 1),
        (PAIRS, {}, None, {"label_map": {"a": "b"}}, "no label_map, which shaped", 1),
        (PAIRS, {"label_map": {"a": "b"}}, {}, {}, "no label_map, but the first", 0),
        (SCORED, {"pos_label": "a"}, {"pos_label": "b"}, {}, "pos_label", 0),
        (SCORED, {"pos_label": "a"}, None, {"score_type": "logits"}, "shaped its counts", 1),
        (SCORED, {"pos_label": "a"}, {"pos_label": "a", "threshold": 0.2}, {}, "threshold", 2),
        (PAIRS, {}, None, {"group_by": ["region"]}, 'not grouped by "region"', 0),
        (PAIRS, {}, None, {"window": "1d"}, "has no windows", 0),
        (PAIRS, {}, None, {"multilabel": True}, "one label a row", 1),
        (SETS, {"multilabel": True, "label_format": "sets"}, None, {}, "label sets", 1),
        *(
            (TIMED, SECONDS | first, second and SECONDS | second, *rest)
            for first, second, *rest in [
                ({"window": "1d"}, None, NEW_YORK | {"window": "1mo"}, "1mo in America/New_York would cut", 0),
                ({"window": "1d"}, NEW_YORK | {"window": "1d"}, {}, "timezone", 0),
                ({"window": "1d"}, {"window": "1h"}, {}, "window", 1),
                ({"window": "1w"}, None, {"window": "1mo"}, "1mo in UTC would cut", 0),
                ({"window": "1d"}, None, {"window": "1h"}, "1h in UTC would cut", 0),
                ({"window": "2d"}, None, {"window": "1w"}, "1w in UTC would cut", 0),
                ({"window": "2mo"}, None, {"window": "3mo"}, "3mo in UTC would cut", 0),
                ({"window": "1mo"}, None, {"window": "30d"}, "30d in UTC would cut", 0),
                ({"window": "1d"}, None, {"since": "2025-03-01T12:00"}, "since would cut", 0),
                ({"since": "2025-01-01"}, None, {"until": "2025-03-01"}, "until would cut", 0),
            ]
        ),
    ],
)
def test_what_cannot_be_right_is_refused(columns, first, second, now, phrase, fixes):
    paths = save(columns, first, second)
    with pytest.raises(ClassmetricsError, match=phrase) as caught:
        evaluate_files(paths, **now)
    assert len(caught.value.fixes) == fixes
    for fix in caught.value.fixes:
        assert evaluate_files(paths, **now | dict(fix.options) | {"multilabel": bool(fix.multilabel)}).rows == SIZE


def test_the_command_reads_what_it_wrote():
    Path("a.csv").write_text("actual,predicted\n1,1\n1,0\n")

    def run(arguments, **options):
        return CliRunner().invoke(main, ["evaluate", *arguments.split()], catch_exceptions=False, **options)

    run("a.csv -o plain.json")
    run("a.csv -o saved.json --include counts --labels 0 --labels 1 --unknown-prediction wrong --gate macro.f1>=1")
    assert run("saved.json --labels 0 --labels 1").exit_code == 0
    assert run("- --gate macro.f1>=0.9", input=gzip.compress(Path("saved.json").read_bytes())).exit_code == 1
    assert "without counts" in run("plain.json").stderr
    assert "saved.json is a saved report, but a.csv holds rows" in run("a.csv saved.json").stderr


def test_rows_that_start_like_a_report_are_rows():
    Path("a.json").write_text('{"findings": [], "y_true": 1, "y_pred": 1}\n' * 2)
    assert evaluate_files("a.json").rows == 2

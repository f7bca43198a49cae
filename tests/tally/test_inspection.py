"""Mistakes and slices: which rows they name, from every kind of input."""

import csv
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

from classmetrics import Accumulator, Client, evaluate, evaluate_files
from classmetrics.cli.program import main
from classmetrics.client.payloads import Payload
from classmetrics.library import read_columns
from tests.helpers import answer, assert_close, finding, refused, score, without

ASKED = {"include": ["mistakes"]}


@pytest.fixture(autouse=True)
def _in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows_of(report):
    return [mistake.row for mistake in report.mistakes]


def table(rows, classes=4, seed=0):
    random = np.random.default_rng(seed)
    truth = random.integers(classes, size=rows)
    said = np.where(random.random(rows) < 0.9, truth, random.zipf(2, rows) % classes)
    ids, regions = [f"k{row}" for row in range(rows)], random.choice(["eu", "us"], rows)
    return pl.DataFrame({"id": ids, "y_true": truth, "y_pred": said, "region": regions})


def spread_by_hand(frame, most):
    wrong = frame.with_row_index("row", 1).filter(pl.col("y_true") != pl.col("y_pred"))
    pair = "y_true", "y_pred"
    ranked = wrong.with_columns(turn=pl.int_range(pl.len()).over(pair), size=-pl.len().over(pair).cast(int))
    return ranked.sort("turn", "size", "row")["row"][:most].to_list()


@pytest.mark.parametrize(
    ("rows", "classes", "most"), [(300, 4, 20), (600_000, 3, 20), (40_000, 300, 5000), (30_000, 4, 20_000)]
)
@pytest.mark.parametrize("group_by", [None, "region"])
def test_without_scores_they_are_spread_over_the_commonest_confusions(rows, classes, most, group_by):
    frame = table(rows, classes)
    report = evaluate(frame, **ASKED, max_mistakes=most, id_column="id", show_columns="region", group_by=group_by)
    assert rows_of(report) == spread_by_hand(frame, most)
    shown = [(one.id, one.y_true, one.y_pred, one.columns["region"]) for one in report.mistakes]
    assert shown == frame[[row - 1 for row in rows_of(report)]].rows()
    assert_close(
        without(report.to_dict(), "mistakes", "options"),
        without(evaluate(frame, group_by=group_by).to_dict(), "options"),
    )


def test_among_many_confusions_the_commonest_still_come_first():
    frame = table(300_000, 100).with_columns(
        y_pred=pl.when(pl.col("y_true") != pl.col("y_pred"))
        .then(pl.int_range(300_000).hash(0) % 100)
        .otherwise("y_pred")
        .cast(int)
    )
    assert read_columns(frame, **ASKED).resolved.rows.spared == 1
    assert rows_of(evaluate(frame, **ASKED)) == spread_by_hand(frame, 20)


def test_only_a_few_rows_are_held():
    rows = read_columns(table(600_000), **ASKED, show_columns="id").resolved.rows
    assert len(rows) <= 16 * 21
    assert sum(len(piece.rows) for piece in rows.raw) == len(rows)


def test_batches_and_accumulators_merge_to_the_same_mistakes():
    frame, parts = table(9000), [Accumulator(**ASKED, id_column="id") for _ in range(2)]
    for start in range(0, 9000, 1500):
        parts[start >= 3000].update(frame[start : start + 1500])
    merged = parts[0].merge(pickle.loads(pickle.dumps(parts[1]))).report()
    assert merged.mistakes == evaluate(frame, **ASKED, id_column="id").mistakes
    assert [one.id for one in merged.mistakes] == [f"k{row - 1}" for row in spread_by_hand(frame, 20)]


def test_a_row_is_wrong_only_by_the_label_rules():
    body = "y_true,y_pred\n" + "cat,LABEL_0\n" * 2000 + ",dog\ndog,\ncat,dog\n"
    query = "include=mistakes&label_map=LABEL_0=cat&missing_truth=drop&missing_prediction=wrong"
    assert answer(body, query=query)["mistakes"] == [
        {"row": 2002, "y_true": "dog", "y_pred": None},
        {"row": 2003, "y_true": "cat", "y_pred": "dog"},
    ]


@pytest.mark.parametrize(
    ("columns", "rows", "confidence"),
    [
        ({"y_score": [0.6, 0.05, 0.8, 0.9]}, [2, 3, 1], 0.95),
        ({"y_score": [0.5, -4, 2, 3], "score_type": "logits"}, [2, 3, 1], 1 / (1 + np.exp(-4))),
        ({"y_score": [11, 9, 30, 12], "threshold": 10}, [2, 3, 1], None),
        (
            {"y_pred": [1, 0, None, 1], "y_confidence": [0.6, 0.7, None, 1], "missing_prediction": "wrong"},
            [2, 1, 3],
            0.7,
        ),
        # By the margin over the true class, and not by the confidence.
        (
            {"y_score": [[0, 0.55, 0.45], [0.6, 0.4, 0], [0.3, 0.4, 0.3], [0, 1, 0]], "score_labels": [0, 1, 2]},
            [1, 2, 3],
            0.55,
        ),
    ],
)
def test_with_scores_the_surest_come_first(columns, rows, confidence):
    mistakes = score([0, 1, 0, 1], **columns, **ASKED)["mistakes"]
    assert [mistake["row"] for mistake in mistakes] == rows
    assert mistakes[0]["confidence"] == pytest.approx(confidence)
    assert score([0, 1, 0, 1], **columns, **ASKED, max_mistakes=1)["mistakes"] == mistakes[:1]


def test_what_the_baseline_got_right_comes_first():
    mistakes = score([0, 0, 0, 1], [1, 1, 1, 0], y_baseline=[1, 1, 0, 1], **ASKED)["mistakes"]
    assert [(one["row"], one["y_baseline"]) for one in mistakes] == [(3, 0), (4, 1), (1, 1), (2, 1)]


def test_label_sets():
    truth, options = [["a"], ["a", "b"], [], ["b"]], {"multilabel": True, **ASKED}
    assert score(truth, [["a"], ["b"], ["a"], ["b", "b"]], **options)["mistakes"] == [
        {"row": 2, "y_true": ["a", "b"], "y_pred": ["b"]},
        {"row": 3, "y_true": [], "y_pred": ["a"]},
    ]
    scores = [[0.9, 0.1], [0.4, 0.99], [0.8, 0], [0, 1]]
    scored = score(truth, y_score=scores, score_labels=["a", "b"], **options)["mistakes"]
    assert [(one["row"], one["confidence"]) for one in scored] == [(3, 0.8), (2, 0.6)]


def test_rows_keep_the_numbers_of_their_files():
    Path("a.csv").write_text("id,y_pred,text\n1,a,x\n2,b,y\n3,b,z\n")
    Path("b.csv").write_text("id,y_pred,text\n4,a,v\n5,a,w\n")
    Path("t.csv").write_text(
        "id,y_true,Usage,note\n6,a,Public,f\n5,b,Public,e\n4,a,Public,d\n3,a,Public,c\n2,a,Ignored,b\n1,a,Public,a\n"
    )
    report = evaluate_files(
        ["a.csv", "b.csv"], truth="t.csv", **ASKED, show_columns=["text", "note"], unmatched_truth="wrong"
    )
    assert [(one.row, one.id, one.columns) for one in report.mistakes] == [
        (3, "3", {"text": "z", "note": "c"}),
        (2, "5", {"text": "w", "note": "e"}),
        (None, "6", {"text": None, "note": "f"}),
    ]
    assert [one.file for one in report.mistakes[:2]] == ["a.csv", "b.csv"]


def test_an_item_of_a_list_has_the_row_of_its_list():
    shown = {"doc": ["p", "q"], "token": [["a", "b"], ["c", "d", "e"]]}
    options = {"flatten": True, "group_values": shown, "show_columns": list(shown)}
    report = score([[0, 0], [1, 1, 1]], [[0, 0], [1, 1, 0]], **ASKED, **options)
    assert [(one["row"], one["columns"]) for one in report["mistakes"]] == [(2, {"doc": "q", "token": "e"})]


def test_a_column_that_is_shown_keeps_its_role():
    body = "label,prediction,y_confidence\na,b,0.5\nb,b,1\n"
    query = "include=mistakes&show_columns=prediction&show_columns=y_confidence&slice_by=label"
    (mistake,) = answer(body, query=query)["mistakes"]
    assert (mistake["confidence"], mistake["columns"]) == (0.5, {"prediction": "b", "y_confidence": "0.5"})


def test_options_that_would_show_nothing_are_refused():
    for options in ({"max_mistakes": 3}, {"show_columns": ["a"], "group_values": {"a": [1]}}):
        with refused("invalid_request", "mistakes in include"):
            score([0], [1], **options)
    with refused("column_not_found", "group_values"):
        score([0], [1], slice_by=["age"])
    for query in ("include=mistakes&show_columns=a", "slice_by=a"):
        with refused("invalid_request", "prometheus format cannot show"):
            answer("y_true,y_pred,a\n0,1,x\n", query=f"format=prometheus&{query}")


def test_the_command_line_writes_every_wrong_row_and_prints_none():
    frame = table(3000).with_columns(row=pl.lit('=1+1\n"x"'))
    frame.write_csv("t.csv")
    flags = [
        "evaluate",
        "t.csv",
        "--mistakes",
        "wrong.csv",
        "--id-column",
        "id",
        "--show-column",
        "row",
        "--format",
        "json",
    ]
    report = json.loads(CliRunner().invoke(main, flags).stdout)
    assert "mistakes" not in report
    assert "k1" not in json.dumps(report)
    with open("wrong.csv", newline="") as file:
        lines = list(csv.DictReader(file))
    assert [int(line["row"]) for line in lines] == spread_by_hand(frame.drop("row"), 3000)
    assert (lines[0]["id"], lines[0]["columns.row"]) == (f"k{int(lines[0]['row']) - 1}", '\'=1+1\n"x"')
    assert len(json.loads(CliRunner().invoke(main, [*flags, "--include", "mistakes"]).stdout)["mistakes"]) == 20
    assert "would overwrite" in CliRunner().invoke(main, ["evaluate", "t.csv", "--mistakes", "t.csv"]).stderr


def weak_where(is_weak, seed=0):
    random = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {
            "device": random.choice(["ios", "web", "tv"], 6000),
            "age": random.integers(18, 80, 6000),
            "spend": np.where(random.random(6000) < 0.1, np.nan, random.exponential(size=6000).round(2)),
            "new": random.random(6000) < 0.3,
            "y_true": random.choice(["a", "b"], 6000, p=[0.8, 0.2]),
        }
    ).fill_nan(None)
    errs = random.random(6000) < np.where(frame.select(is_weak.fill_null(False)).to_series(), 0.45, 0.08)
    other = pl.col("y_true").replace({"a": "b", "b": "a"})
    return frame.with_columns(y_pred=pl.when(pl.Series(errs)).then(other).otherwise("y_true"))


COLUMNS = ["device", "age", "spend", "new"]
WEB, NEW = pl.col("device") == "web", pl.col("new")


@pytest.mark.parametrize(
    ("is_weak", "expected"),
    [
        (WEB, [[{"column": "device", "value": "web"}]]),
        (WEB & NEW, [[{"column": "device", "value": "web"}, {"column": "new", "value": True}]]),
        (pl.col("spend").is_null(), [[{"column": "spend", "value": None}]]),
        (pl.col("age") >= 67, [[{"column": "age", "low": 67, "high": 79}]]),
        (
            WEB | pl.col("spend").is_null(),
            [[{"column": "device", "value": "web"}], [{"column": "spend", "value": None}]],
        ),
        (pl.col("age") < 0, []),
    ],
)
def test_a_weak_slice_is_found_once(is_weak, expected):
    assert [
        found["conditions"] for found in evaluate(weak_where(is_weak), slice_by=COLUMNS).to_dict()["slices"]
    ] == expected


def slices_at(error_rate):
    frame = weak_where(WEB)
    is_wrong = np.random.default_rng(1).random(len(frame)) < frame.select(error_rate).to_series().to_numpy()
    return evaluate(
        frame.with_columns(y_pred=pl.when(pl.Series(is_wrong)).then(pl.lit("c")).otherwise("y_true")), slice_by=COLUMNS
    ).slices


def test_a_slice_with_a_worse_core_is_not_listed_twice():
    assert len(slices_at(0.05 + 0.25 * WEB + 0.6 * (WEB & (pl.col("age") > 35)))) == 1


def test_a_second_range_shares_no_row_and_gains_no_idle_condition():
    found = slices_at(0.03 + 0.17 * (pl.col("age") >= 50) + 0.75 * (pl.col("age") >= 75))
    (worst,), (weak,) = (one.conditions for one in found)
    assert weak.high < worst.low


@pytest.mark.parametrize("other", [pl.lit("eu"), pl.lit(3), pl.lit(None), WEB | NEW])
def test_a_condition_that_leaves_out_no_row_is_not_added(other):
    frame = weak_where(WEB).with_columns(other=other)
    found = evaluate(frame, slice_by=["other", "device"]).to_dict()["slices"]
    assert [one["conditions"] for one in found] == [[{"column": "device", "value": "web"}]]


def test_its_numbers_are_those_of_its_rows():
    frame = weak_where(WEB & (pl.col("age") >= 55)).with_columns(sample_weight=1 + pl.col("age") % 3)
    report = evaluate(frame, slice_by=COLUMNS)
    (device, age), found = report.slices[0].conditions, report.slices[0]
    is_inside = (pl.col("device") == device.value) & pl.col("age").is_between(age.low, age.high)
    inside, rest = evaluate(frame.filter(is_inside)), evaluate(frame.filter(~is_inside))
    assert (found.rows, found.weakest_class) == (inside.rows, "b")
    assert (found.accuracy, found.rest_accuracy) == pytest.approx((inside.overall.accuracy, rest.overall.accuracy))
    assert f'worse where "device" is "web" and "age" is from {age.low} to 79' in report.summary


def test_every_input_has_the_same_slices(service):
    frame = weak_where((pl.col("spend") > 1.5) | (WEB & (pl.col("age") < 30)))
    options = {"slice_by": COLUMNS[:3]}
    expected = evaluate(frame, **options).to_dict()
    assert len(expected["slices"]) >= 2
    frame.write_csv("a.csv", null_value="NA")
    frame[:100].write_parquet("b1.parquet")
    frame[100:].write_parquet("b2.parquet")
    frame.write_ndjson("c.jsonl")
    for paths in ("a.csv", "b?.parquet", "c.jsonl"):
        assert evaluate_files(paths, **options).to_dict()["slices"] == expected["slices"]
    lists = frame.to_dict(as_series=False)
    values = {name: lists[name] for name in COLUMNS[:3]}
    in_json = score(lists["y_true"], lists["y_pred"], group_values=values, **options)
    assert (in_json["slices"], "groups" in in_json) == (expected["slices"], False)
    grouped = score(lists["y_true"], lists["y_pred"], group_values=values, group_by=["device"], **options)
    assert (grouped["slices"], len(grouped["groups"])) == (expected["slices"], 3)
    categorical = pd.DataFrame(lists).astype({"device": "category"})
    assert evaluate(categorical, **options).to_dict()["slices"] == expected["slices"]
    with Client(service.url) as client:
        options |= ASKED | {"show_columns": "device"}
        assert_close(client.evaluate(frame, **options).to_dict(), evaluate(frame, **options).to_dict())


def test_numbers_are_read_as_spreadsheets_save_them():
    frame = weak_where(pl.col("spend") > 1.5)
    expected = evaluate(frame, slice_by="spend").slices
    frame.write_csv("comma.csv", separator=";", decimal_comma=True)
    frame.write_csv("odd.csv", null_value="#DIV/0!")
    reports = [evaluate_files(name, slice_by="spend") for name in ("comma.csv", "odd.csv")]
    assert reports[0].slices == reports[1].slices == expected != []
    assert '"#DIV/0!" are no numbers' in finding(reports[1].to_dict(), "values_not_searched")["message"]


@pytest.mark.parametrize("truth", [None, "t.csv"])
def test_a_baselines_file_need_not_have_the_other_columns(truth):
    Path("new.csv").write_text("id,y_true,y_pred,text,w\n1,a,b,x,1\n2,b,b,y,2\n")
    Path("old.csv").write_text("id,y_true,y_pred\n2,b,a\n1,a,a\n")
    Path("t.csv").write_text("id,y_true\n1,a\n2,b\n")
    options = {"show_columns": "text", "slice_by": "text", "group_by": "text", "sample_weight_column": "w"}
    report = evaluate_files("new.csv", truth=truth, baseline="old.csv", **ASKED, **options)
    assert [(one.id, one.y_baseline, one.columns) for one in report.mistakes] == [("1", "a", {"text": "x"})]


def test_a_matrix_has_no_rows_to_name():
    with refused("invalid_request", "has no rows"):
        score(confusion_matrix=[[5, 1], [2, 6]], labels=["a", "b"], **ASKED)


def test_a_client_sends_no_row():
    frame = weak_where(WEB)
    payload = Payload.of(
        read_columns(frame, slice_by="device", **ASKED, show_columns="device", cluster_column="device")
    )
    assert b"web" not in payload.content
    assert "web" in json.dumps(payload.inspection["mistakes"])


def test_a_tally_has_the_slices_of_its_rows():
    frame = weak_where(WEB & NEW)
    cells = frame.group_by("device", "new", "y_true", "y_pred", maintain_order=True).len()
    options = {"slice_by": ["device", "new"]}
    assert evaluate(cells, count_column="len", **options).slices == evaluate(frame, **options).slices != []


def test_one_bad_cluster_is_no_slice_but_many_are():
    user = np.arange(6000) // 60
    columns = {
        "y_true": np.zeros(6000, int),
        "group_values": {"plan": user % 10},
        "slice_by": "plan",
        "on_doubt": "warn",
    }
    noise = np.random.default_rng(0).random(6000) < 0.05
    assert evaluate(y_pred=1 * (noise | (user == 0)), **columns).slices
    assert not evaluate(y_pred=1 * (noise | (user == 0)), cluster=user, **columns).slices
    assert evaluate(y_pred=1 * (noise | (user % 10 == 0)), cluster=user, **columns).slices


def test_a_column_of_ids_is_searched_in_part_and_says_so():
    report = evaluate(table(500), slice_by=["id", "region"]).to_dict()
    assert report["slices"] == []
    assert '"id", only the 100 commonest' in finding(report, "values_not_searched")["message"]

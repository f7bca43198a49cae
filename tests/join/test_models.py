"""Models in files of their own: for `compare`, and as a baseline."""

import asyncio
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from classmetrics import AsyncClient, ClassmetricsError, Client, compare, compare_files, evaluate, evaluate_files
from classmetrics.cli.program import main
from tests.helpers import assert_close, finding, refused, without

_RANDOM = np.random.default_rng(0)
_TRUTH = _RANDOM.choice(["cat", "dog"], 300)
ROWS = pl.DataFrame(
    {
        "id": [f"k{number}" for number in range(300)],
        "y_true": _TRUTH,
        "old": np.where(_RANDOM.random(300) < 0.6, _TRUTH, "dog"),
        "new": np.where(_RANDOM.random(300) < 0.8, _TRUTH, "cat"),
        "weight": _RANDOM.integers(1, 4, 300),
        "user": np.arange(300) // 3,
    }
)


@pytest.fixture(autouse=True)
def _in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(path, model, *columns, rows=ROWS, shuffled=True):
    table = rows.select(*columns, *([pl.col(model).alias("y_pred")] if model else []))
    table = table.sample(fraction=1, shuffle=True, seed=len(path) + ord(path[0])) if shuffled else table
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    {"csv": table.write_csv, "parquet": table.write_parquet, "jsonl": table.write_ndjson}[path.split(".")[-1]](path)
    return path


def ranking(rows=ROWS, **options):
    return compare(rows["y_true"], rows.select("old", "new"), **options).to_dict()["ranking"]


LAYOUTS = {
    "truth apart": lambda: (
        [save("old.csv", "old", "id"), save("new.parquet", "new", "id")],
        save("t.csv", "", "id", "y_true"),
    ),
    "in each": lambda: ([save("old.jsonl", "old", "id", "y_true"), save("new.csv", "new", "y_true", "id")], None),
    "in the first": lambda: ([save("new.csv", "new", "id", "y_true"), save("old.parquet", "old", "id")], None),
    "by position": lambda: ([save(f"{name}.csv", name, "y_true", shuffled=False) for name in ("old", "new")], None),
    "one name": lambda: ([save(f"{name}/test.csv", name, "id", "y_true") for name in ("old", "new")], None),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_files_rank_as_their_columns_do(layout):
    paths, truth = LAYOUTS[layout]()
    assert_close(compare_files(paths, truth=truth).to_dict()["ranking"], ranking(), 1e-9)


def test_weights_and_clusters_follow_their_rows():
    paths = [save(f"{name}.csv", name, "id", "y_true", "weight", "user") for name in ("old", "new")]
    board = compare_files(paths, sample_weight_column="weight", cluster_column="user").to_dict()
    assert_close(board["ranking"], ranking(sample_weight=ROWS["weight"], cluster=ROWS["user"]), 1e-9)
    assert board["clusters"] == 100


@pytest.mark.parametrize(("option", "word"), [("sample_weight_column", "weights"), ("cluster_column", "clusters")])
def test_files_must_agree_in_weights_and_clusters(option, word):
    other = ROWS.with_columns(pl.col("weight").reverse())
    paths = [save("old.csv", "old", "id", "weight"), save("new.csv", "new", "id", "weight", rows=other)]
    with refused("invalid_request", "old.csv and new.csv", word):
        compare_files(paths, truth=save("t.csv", "", "id", "y_true"), **{option: "weight"})


def test_a_table_with_a_column_for_each_model():
    ROWS.write_csv("all.csv")
    with refused("column_not_found", "model_columns=old&model_columns=new"):
        compare_files("all.csv")
    with refused("column_not_found", "model_columns=old&model_columns=new"):
        compare_files("all.csv", model_columns=["old", "neww"])
    with refused("invalid_request", "compared with itself"):
        compare_files("all.csv", model_columns=["old", "y_true"])
    assert_close(compare_files("all.csv", model_columns=["old", "new"]).to_dict()["ranking"], ranking())
    apart = compare_files(
        save("m.csv", "", "id", "old", "new"), truth=save("t.csv", "", "id", "y_true"), model_columns=["old", "new"]
    )
    assert_close(apart.to_dict()["ranking"], ranking(), 1e-9)


@pytest.mark.parametrize("has_own_truth", [True, False])
def test_rows_that_a_file_lacks(has_own_truth):
    columns = ["id", "y_true"] if has_own_truth else ["id"]
    paths = [save("old.csv", "old", *columns, rows=ROWS[10:]), save("new.csv", "new", *columns, rows=ROWS[:280])]
    truth = None if has_own_truth else save("t.csv", "", "id", "y_true")
    with refused("missing_values", "old.csv", "10 of the"):
        compare_files(paths, truth=truth)
    for option in ("missing_prediction", "unmatched_truth"):
        dropped = compare_files(paths, truth=truth, **{option: "drop"}).to_dict()
        assert_close(dropped["ranking"], ranking(ROWS[10:280]), 1e-9)
        assert dropped["rows_dropped"] == 30
    number = pl.int_range(300)
    gaps = ROWS.with_columns(pl.when(number >= 10).then("old"), pl.when(number < 280).then("new"))
    missed = compare_files(paths, truth=truth, missing_prediction="wrong").to_dict()
    assert_close(missed["ranking"], ranking(gaps, missing_prediction="wrong"), 1e-9)


def test_files_must_agree_on_the_truth():
    other = ROWS.with_columns(y_true=pl.when(id="k7").then(pl.lit("fox")).otherwise("y_true"))
    with refused("ambiguous_labels", 'truth for the id "k7"', '"fox"'):
        compare_files([save("old.csv", "old", "id", "y_true"), save("new.csv", "new", "id", "y_true", rows=other)])
    with refused("ambiguous_labels", "match by position", "id_column"):
        compare_files([save("old.csv", "old", "y_true"), save("new.csv", "new", "y_true")])


def test_a_column_of_truth_is_never_taken_for_a_later_models_predictions():
    ROWS.select("id", label="y_true", prediction="old").write_csv("old.csv")
    ROWS.select("id", label="y_true", answer="new").write_csv("new.csv")
    with refused("column_not_found", "new.csv"):
        compare_files(["old.csv", "new.csv"])


def test_ids_that_repeat_are_clusters_and_must_repeat_alike():
    twice, truth = pl.concat([ROWS, ROWS]), save("t.csv", "", "id", "y_true")
    paths = [save(f"{name}.csv", name, "id", rows=twice) for name in ("old", "new")]
    assert_close(compare_files(paths, truth=truth).to_dict()["ranking"], ranking(twice, cluster=twice["id"]), 1e-9)
    save("old.csv", "old", "id", rows=twice[:-1])
    with refused("invalid_request", "of new.csv", "more rows there than in old.csv"):
        compare_files(paths, truth=truth)


def test_the_files_of_a_folder_are_runs_but_parts_are_one():
    for path, model in (("all/a/1.csv", "old"), ("all/a/2.csv", "new"), ("all/c.csv.csv", "new")):
        save(path, model, "id", "y_true")
    for part, rows in enumerate((ROWS[:100], ROWS[100:])):
        save(f"all/b/day={part}/part-0.csv", "old", "id", "y_true", rows=rows)
    for paths in ("all", "all/*", ["all/a/", "all/b", "all/c.csv.csv"]):
        board = compare_files(paths)
        assert [(model.name, model.runs) for model in board.ranking] == [("c.csv", 1), ("a", 2), ("b", 1)]
        assert board["a"].value == pytest.approx((board["b"].value + board["c.csv"].value) / 2)


def test_files_of_one_name_are_not_averaged():
    paths = [save(f"{model}/seed{seed}.csv", model, "id", "y_true") for model in ("old", "new") for seed in (1, 2)]
    assert {model.name for model in compare_files(paths).ranking} == {path.removesuffix(".csv") for path in paths}


def test_a_folder_may_hold_its_truth_and_its_last_report():
    for model in ("old", "new"):
        save(f"all/{model}.csv", model, "id")
    flags = ["compare", "all", "--truth", save("all/t.csv", "", "id", "y_true"), "-o", "all/ranks.html"]
    assert [CliRunner().invoke(main, flags).exit_code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(("start", "others"), [("guess_", ["user"]), ("", [])])
def test_each_file_may_name_its_predictions_after_its_model(start, others):
    for model in ("old", "new"):
        ROWS.select("id", "y_true", pl.col(model).alias(start + model), *others).write_csv(f"{model}.csv")
    with pytest.raises(ClassmetricsError) as caught:
        compare_files(["old.csv", "new.csv"], y_pred_column=f"{start}old")
    board = compare_files(["old.csv", "new.csv"], **caught.value.fixes[0].options)
    assert_close(board.to_dict()["ranking"], ranking(), 1e-9)


def test_a_baseline_that_numbers_the_classes_otherwise_is_pointed_out():
    report = evaluate([0, 1] * 20, [0, 1] * 20, y_baseline=[1, 2] * 20, on_doubt="warn").to_dict()
    assert finding(report, "baseline_never_true")["labels"] == [2]
    assert not finding(evaluate([0, 1] * 20, [0, 1] * 20, y_baseline=[0] * 39 + [2]).to_dict(), "baseline_never_true")


def test_folds_are_not_models():
    paths = [
        save("a.csv", "old", "id", "y_true", rows=ROWS[:100]),
        save("b.csv", "old", "id", "y_true", rows=ROWS[100:]),
    ]
    with refused("invalid_request", "folds or parts"):
        compare_files(paths, missing_prediction="wrong")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_baseline_in_a_file_is_the_baseline_in_a_column(layout):
    paths, truth = LAYOUTS[layout]()
    new, old = sorted(paths)
    report = evaluate_files(new, truth=truth, baseline=old, confidence_level=0.95).to_dict()
    expected = evaluate(ROWS["y_true"], ROWS["new"], y_baseline=ROWS["old"], confidence_level=0.95).to_dict()
    assert_close(without(report, "options"), without(expected, "options"), 1e-9)


def test_a_baseline_keeps_its_answers_where_the_model_has_none():
    new, old = save("new.csv", "new", "id", rows=ROWS[50:]), save("old.csv", "old", "id")
    truth = save("t.csv", "", "id", "y_true")
    report = evaluate_files(new, truth=truth, baseline=old, unmatched_truth="wrong")
    assert report.baseline.overall.accuracy == (ROWS["old"] == ROWS["y_true"]).mean()
    assert report.rows_unanswered == 50
    with refused("missing_values", "y_pred in new.csv", "50 values"):
        evaluate_files(old, truth=truth, baseline=new)


def test_a_baseline_brings_its_scores():
    scores = {name: _RANDOM.random(300) / 2 + (_TRUTH == "dog") * lead for name, lead in (("new", 0.4), ("old", 0.3))}
    for name, own in scores.items():
        save(f"{name}.csv", "", "id", "y_true", "y_score", rows=ROWS.with_columns(y_score=own))
    expected = evaluate(_TRUTH, y_score=scores["new"], y_baseline_score=scores["old"], pos_label="dog")
    report = evaluate_files("new.csv", baseline="old.csv", pos_label="dog")
    assert_close(report.delta.model_dump(), expected.delta.model_dump(), 1e-9)


def test_a_baseline_must_be_of_the_same_rows():
    new = save("new.csv", "new", "id", "y_true")
    with refused("ambiguous_labels", "The baseline", "disagree on the truth"):
        evaluate_files(new, baseline=save("old.csv", "old", "id", "y_true", rows=ROWS.with_columns(y_true="old")))
    with refused("invalid_request", "more than once"):
        evaluate_files(new, baseline=save("old.csv", "old", "id", rows=pl.concat([ROWS, ROWS[:1]])))
    with refused("invalid_request", "compared with itself"):
        evaluate_files(new, baseline=new)


@pytest.mark.parametrize("layout", ["truth apart", "by position", "one name"])
def test_models_that_are_pooled_are_pointed_to_compare(layout):
    paths, truth = LAYOUTS[layout]()
    assert "compare ranks them" in json.dumps(evaluate_files(paths, truth=truth).to_dict()["findings"])


def test_days_whose_ids_start_anew_are_not():
    days = [ROWS, ROWS.with_columns(pl.col("y_true", "old").reverse())]
    paths = [save(f"{day}.csv", "old", "id", "y_true", rows=rows) for day, rows in enumerate(days)]
    assert finding(evaluate_files(paths).to_dict(), "doubtful_rows") is None


def test_uploads_the_command_line_and_the_clients_agree(service, http):
    paths = [
        save("old.csv", "old", "id", "weight", "user", rows=ROWS[5:]),
        save("new.csv", "new", "id", "weight", "user"),
    ]
    truth = save("t.csv", "", "id", "y_true", "weight", "user")
    options = {"missing_prediction": "drop", "sample_weight_column": "weight", "cluster_column": "user"}
    expected = compare_files(paths, truth=truth, **options).to_dict()
    parts = [("truth" if path == truth else "predictions", (path, Path(path).read_bytes())) for path in (*paths, truth)]
    assert_close(http.post("/v1/compare", files=parts, params=options).json(), expected)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    for where in ([], ["--url", service.url]):
        run = CliRunner().invoke(main, ["compare", *paths, "--truth", truth, "--format", "json", *flags, *where])
        assert_close(json.loads(run.stdout), expected, 1e-9)

    async def ask():
        async with AsyncClient(service.url) as client:
            return await client.compare_files(paths, truth=truth, **options)

    assert_close(asyncio.run(ask()).to_dict(), expected, 1e-9)


@pytest.mark.parametrize(
    ("truth", "models", "options"),
    [
        (
            [["a"], ["a", "b"], []],
            {"x": [["a"], None, ["b"]], "y": [[], ["b"], []]},
            {"multilabel": True, "missing_prediction": "wrong"},
        ),
        (
            [0, 1, 1],
            {"x": {"y_score": [0.1, 0.6, 0.9]}, "y": [0, 1, 0]},
            {"threshold": 0.7, "count": [3, 1, 2], "sample_weight": [1, 2, 3]},
        ),
        (["a", "b"], {"x": ["a", "no idea"], "y": ["b", "b"]}, {"unknown_prediction": "wrong"}),
        (
            ["a", "b", "b"],
            {
                "x": {"y_score": pl.DataFrame({"a": [0.9, 0.6, 0.2], "b": [0.1, 0.4, 0.8]})},
                "y": {"y_score": pl.DataFrame({"b": [0.3, 0.7, 0.9], "a": [0.7, 0.3, 0.1]})},
            },
            {"metric": "overall.log_loss"},
        ),
    ],
)
def test_a_client_gets_what_python_does(service, truth, models, options):
    with Client(service.url) as client:
        assert_close(client.compare(truth, models, **options).to_dict(), compare(truth, models, **options).to_dict())

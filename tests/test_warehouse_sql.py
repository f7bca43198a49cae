"""The SQL in deploy/spark/, on DuckDB: its tally must have the report of the raw rows."""

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from classmetrics import evaluate
from tests.helpers import assert_close, without
from tests.serving import ROOT

OPTIONS = {"confidence_level": 0.95, "missing_truth": "drop", "missing_prediction": "wrong"}
MEDIA_TYPES = {"csv": "text/csv", "json": "application/x-ndjson", "parquet": "application/vnd.apache.parquet"}
SCORED = OPTIONS | {"missing_prediction": "drop", "threshold": 0.5}
CROWDS = {"near 1e-5": -11.5, "near 1e-40": -92, "spread": 0, "near 1": 20, "margins": None}  # mean log odds
# No two of these may share a bin, so each class keeps its exact score.
EDGES = {
    "y_true": [0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, None],
    "y_score": [0.0, 1e-300, 0.49999999999999994, 0.5, 1 - 2**-53, 1.0, 0.3, 0.7, None, float("nan"), 0.3, 0.9],
}
BEYOND = {"y_true": [0, 1, 0, 1, 0, 1, 0], "y_score": [-1.0, 0.0, 1.0, 1.0001, -1e-9, 0.5, float("nan")]}


def predictions(rows=3000):
    """With nulls in every label and group column, weights of 0, and a class that only such rows have."""
    random = np.random.default_rng(0)

    def draw(*values):
        return random.choice(np.array([*values, None]), rows)

    truth, weight = (
        draw("cat", "cat", "dog", "émeu, large"),
        random.exponential(size=rows) * (random.random(rows) > 0.2),
    )
    truth[0], weight[0] = "ghost", 0
    guess, old = (np.where(random.random(rows) < skill, truth, draw("cat", "dog")) for skill in (0.7, 0.5))
    return {"y_true": truth, "y_pred": guess, "y_baseline": old, "region": draw("EU", "US"), "weight": weight}


def weighted_report(rows):
    columns = {name: list(rows[name]) for name in ("y_true", "y_pred", "y_baseline")}
    weights = np.asarray(rows["weight"], float)
    return evaluate(**columns, sample_weight=weights, group_values={"region": list(rows["region"])}, **OPTIONS)


def assert_same(actual, expected):
    assert_close(without(actual, "options"), without(expected.to_dict(), "options"))


def crowded(crowd, rows=20_000):
    random = np.random.default_rng(0)
    truth = random.integers(2, size=rows)
    margin = random.normal(1.85 * (truth - 0.5))
    return {"y_true": truth, "y_score": margin if crowd == "margins" else 1 / (1 + np.exp(-CROWDS[crowd] - margin))}


def assert_near(report, rows):
    exact = evaluate(**rows, **SCORED).to_dict()
    assert report["top_confusions"] == exact["top_confusions"]
    assert report["macro"]["roc_auc"] == pytest.approx(exact["macro"]["roc_auc"], abs=1e-5)
    assert report["overall"]["log_loss"] == pytest.approx(exact["overall"]["log_loss"], abs=1e-5)


@pytest.fixture
def post_tally(http, tmp_path):
    def post(script, rows, format="parquet", **options):
        query, file = (ROOT / "deploy/spark" / script).read_text(), tmp_path / "tally"
        with duckdb.connect() as warehouse:
            warehouse.register("predictions", pa.table(rows))
            warehouse.execute(f"COPY ({query}) TO '{file}' (FORMAT {format})")
        headers, params = {"content-type": MEDIA_TYPES[format]}, {"count_column": "n", **OPTIONS, **options}
        return http.post("/v1/evaluate", content=file.read_bytes(), headers=headers, params=params).json()

    return post


@pytest.mark.parametrize("format", MEDIA_TYPES)
def test_plain_tally(post_tally, format):
    rows = predictions()
    assert_same(post_tally("tally.sql", rows, format), evaluate(rows["y_true"], rows["y_pred"], **OPTIONS))


@pytest.mark.parametrize("format", MEDIA_TYPES)
def test_weights_baseline_and_groups(post_tally, format):
    rows = predictions()
    report = post_tally("tally_weighted.sql", rows, format, group_by="region")
    assert_same(report, weighted_report(rows))
    assert report["rows_dropped"] > 0
    assert report["delta"]["macro"]["intervals"]["f1"]["low"] > 0


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
def test_narrow_weights_neither_overflow_nor_round(post_tally, dtype):
    rows = predictions()
    rows["weight"] = (rows["weight"] * 1e6).astype(dtype)
    assert_same(post_tally("tally_weighted.sql", rows, group_by="region"), weighted_report(rows))


@pytest.mark.parametrize("bad", [None, -0.5, float("nan"), float("inf")])
def test_a_bad_weight_is_refused_not_averaged_away(post_tally, bad):
    rows = {name: ["a"] * 3 for name in ("y_true", "y_pred", "y_baseline", "region")} | {"weight": [1.0, 2.0, bad]}
    problem = post_tally("tally_weighted.sql", rows)
    assert problem["status"] == 422
    assert "sample_weight" in problem["detail"]


@pytest.mark.parametrize("crowd", CROWDS)
def test_crowded_scores(post_tally, crowd):
    rows = crowded(crowd)
    assert_near(post_tally("tally_scores.sql", rows, "csv", **SCORED), rows)


def test_scores_at_the_edges_stay_as_they_are(post_tally):
    assert_same(post_tally("tally_scores.sql", EDGES, "csv", **SCORED), evaluate(**EDGES, **SCORED))


def test_scores_that_are_no_probabilities_stay_so(post_tally):
    assert_same(post_tally("tally_scores.sql", BEYOND, **SCORED), evaluate(**BEYOND, **SCORED))


def test_an_infinite_score_is_refused(post_tally):
    assert "finite" in post_tally("tally_scores.sql", {"y_true": [0, 1], "y_score": [0.2, float("inf")]})["detail"]


def test_scores_have_a_bounded_tally():
    scores = np.random.default_rng(0).uniform(0.01, 0.99, 200_000)
    with duckdb.connect() as warehouse:
        warehouse.register("predictions", pa.table({"y_true": np.ones(len(scores)), "y_score": scores}))
        assert len(warehouse.sql((ROOT / "deploy/spark/tally_scores.sql").read_text()).fetchall()) <= 9192

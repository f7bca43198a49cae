"""The job in deploy/spark/, on real Spark in local mode. Its rules are the package's, so the package is its oracle."""

import gzip
import importlib
import json
import os
import re
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import httpx
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.orc
import pyarrow.parquet as pq
import pyspark
import pytest
from pyspark.sql import SparkSession

from classmetrics import ClassmetricsError, evaluate, evaluate_files
from classmetrics.schemas.limits import Limits
from tests.helpers import assert_close, column, damaged_parquet, finding
from tests.serving import EXAMPLES, ROOT, serving
from tests.test_warehouse_sql import (
    BEYOND,
    CROWDS,
    EDGES,
    OPTIONS,
    SCORED,
    assert_near,
    assert_same,
    crowded,
    predictions,
    weighted_report,
)

# PySpark leaves its sockets to the garbage collector. It loads pandas, which the job does not use.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore:PySpark does not yet fully support pandas")

LOCAL = {
    "spark.master": "local[2]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",  # tiny tables never repay the optimising compiler
    "spark.sql.shuffle.partitions": "3",
}
ENVIRONMENT = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_HOME": pyspark.__path__[0], "PYSPARK_PYTHON": sys.executable}


with pytest.MonkeyPatch.context() as _patch:  # under the name that the executors will know it by
    _patch.syspath_prepend(ROOT / "deploy/spark")
    job = importlib.import_module("classmetrics_spark")


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in ENVIRONMENT.items():
            patch.setenv(name, value)
        settings = LOCAL | {"spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse"))}
        with SparkSession.builder.config(map=settings).getOrCreate() as session:
            yield session


@pytest.fixture
def frame(spark, tmp_path):
    def load(columns):
        pq.write_table(pa.table(columns), tmp_path / "rows.parquet")
        return spark.read.parquet(str(tmp_path / "rows.parquet")).repartition(4)

    return load


def write(path, columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(columns, str):
        path.write_text(columns)
    elif path.suffix == ".json":
        path.write_text("".join(json.dumps(row, default=str) + "\n" for row in pa.table(columns).to_pylist()))
    else:
        writers = {".parquet": pq.write_table, ".csv": pyarrow.csv.write_csv, ".orc": pyarrow.orc.write_table}
        writers[path.suffix](pa.table(columns), path)


def outcome(report):
    try:
        return report()
    except ClassmetricsError as refusal:
        return {"code": refusal.code, "cause": refusal.cause, "fixes": [fix.to_dict() for fix in refusal.fixes]}


@pytest.fixture
def both(spark, service, tmp_path):
    """The job's report or refusal, and the command line's. Spark reads an address, `file://`, as it would `hdfs://`."""

    def of(rows, truth=None, scheme="", **options):
        for folder, files in (("rows", rows), ("truth", truth or {})):
            for name, columns in files.items():
                write(tmp_path / folder / name, columns)
        ours, theirs = tmp_path / "rows", truth and tmp_path / "truth"
        kind, truth_kind = (Path(next(iter(files))).suffix[1:] for files in (rows, truth or rows))
        given = f"{scheme}{ours}", service.url, options, None, kind, theirs and f"{scheme}{theirs}", truth_kind
        return (
            outcome(lambda: job.evaluate(spark, *given)),
            outcome(lambda: evaluate_files(ours, truth=theirs, **options).to_dict()),
        )

    return of


@pytest.fixture
def buckets(monkeypatch):
    return lambda rows: monkeypatch.setattr(job.buckets, "BUCKET_ROWS", rows)


def in_parts(columns, kind="parquet", parts=3):
    table = pa.table(columns)
    size = -(-len(table) // parts)
    return {f"{part}.{kind}": table[part * size : (part + 1) * size] for part in range(parts)}


def test_spark_submit_with_every_column_and_a_key(tmp_path):
    """From another folder, so that the executors run code that the job had to send them."""
    rows = predictions()
    names = ["truth", "guess", "old model", "region", "w"]
    pyarrow.csv.write_csv(pa.table(rows).rename_columns(names), tmp_path / "rows.csv")
    command = [Path(sys.executable).with_name("spark-submit")]
    command += [word for name, value in LOCAL.items() for word in ("--conf", f"{name}={value}")]
    command += [ROOT / "deploy/spark/evaluate.py", "rows.csv", "--input-format=csv", "--output", "report.json"]
    flags = ["--y-true-column", "--y-pred-column", "--y-baseline-column", "--group-by", "--sample-weight-column"]
    command += [f"{flag}={name}" for flag, name in zip(flags, names, strict=True)]
    with serving(api_keys="sesame") as guarded:
        command += ["--url", guarded.url, "--options", json.dumps(OPTIONS)]
        environment = os.environ | ENVIRONMENT | {"CLASSMETRICS_TOKEN": "sesame"}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)
        with pytest.raises(job.Refusal, match="unauthorized"):
            job.post(guarded.url, {"y_true": [1], "y_pred": [1]})
    assert done.returncode == 0, done.stdout + done.stderr
    assert_same(json.loads((tmp_path / "report.json").read_text()), weighted_report(rows))


def test_plain_rows_travel_as_their_tally(frame, service):
    rows = predictions()
    request = job.tally(frame(rows))
    assert len(request["count"]) == len(set(zip(rows["y_true"], rows["y_pred"], strict=True)))
    assert_same(job.post(service.url, request | OPTIONS), evaluate(rows["y_true"], rows["y_pred"], **OPTIONS))
    with pytest.raises(job.Refusal, match="missing_values"):
        job.post(service.url, request)


def test_types_that_json_lacks(frame, service):
    columns = {
        "y_true": [Decimal(1), Decimal(2), Decimal(2)],
        "y_pred": [1.0, float("nan"), 1.0],
        "count": [date(2025, 3, 1), date(2025, 3, 2), None],  # also a name that the tally uses
        "w": pa.array([2_000_000_000, 1, 5], pa.int32()),
    }
    request = job.tally(frame(columns), sample_weight="w", group_by=["count"])
    days = {"count": ["2025-03-01", "2025-03-02", None]}
    expected = evaluate([1, 2, 2], [1, None, 1], sample_weight=columns["w"], group_values=days, **OPTIONS)
    assert_same(job.post(service.url, request | OPTIONS), expected)


def test_bad_weights_are_refused_not_averaged_away(frame):
    with pytest.raises(job.Refusal, match=r'"w", row \d is -0.5'):
        job.tally(frame({"y_true": [1] * 3, "y_pred": [1] * 3, "w": [9.0, 0.0, -0.5]}), sample_weight="w")


def test_an_id_column_does_not_reach_the_driver(spark, monkeypatch):
    monkeypatch.setattr(job.steps, "local_limits", lambda: Limits(max_cells=10))
    with pytest.raises(job.Refusal, match="over 10 occupied cells"):
        job.tally(spark.range(100).selectExpr("id", "id AS guess"), "id", "guess")


def test_the_warehouse_sql_runs_on_spark_too(spark, frame, http):
    rows = predictions()
    frame(rows).createOrReplaceTempView("predictions")
    cells = [cell.asDict() for cell in spark.sql((ROOT / "deploy/spark/tally_weighted.sql").read_text()).collect()]
    reply = http.post("/v1/evaluate", json=cells, params={"count_column": "n", "group_by": "region", **OPTIONS})
    assert_same(reply.json(), weighted_report(rows))


def test_the_scores_sql_runs_on_spark_too(spark, frame, http):
    def report(rows, **options):
        frame(rows).createOrReplaceTempView("predictions")
        cells = [cell.asDict() for cell in spark.sql((ROOT / "deploy/spark/tally_scores.sql").read_text()).collect()]
        params = {"count_column": "n", **OPTIONS, **options}
        headers = {"content-type": "application/json"}
        return http.post("/v1/evaluate", content=json.dumps(cells), headers=headers, params=params).json()

    assert_same(report(EDGES, **SCORED), evaluate(**EDGES, **SCORED))
    assert_same(report(BEYOND, **SCORED), evaluate(**BEYOND, **SCORED))
    for rows in map(crowded, CROWDS):
        assert_near(report(rows, **SCORED), rows)


# Ten days around a change of New York's clocks. The truth is three days late, and one truth has no prediction.
_random = np.random.default_rng(0)
TIMES = [datetime(2025, 10, 27, tzinfo=UTC) + timedelta(minutes=12 * row) for row in range(1200)]
SCORE = _random.random(len(TIMES)).round(1).astype(np.float32)
LOG = {"id": range(len(TIMES)), "y_score": SCORE, "timestamp": TIMES}
LATE = {
    "id": [*range(840), -1],
    "label": (_random.random(841) < SCORE[:841]) * 1,
    "region": ["EU", "US", "US"] * 280 + ["EU"],
}
MONITOR = {
    "y_true_column": "label",
    "threshold": 0.7,
    "window": "1d",
    "timezone": "America/New_York",
    "since": "2025-10-27T06:30:07",
    "reference_until": "2025-11-01",
    "missing_truth": "estimate",
    "missing_prediction": "drop",
    "confidence_level": 0.9,
}


HEAD = "y_true,y_pred\n"
DROP = {"missing_truth": "drop", "missing_prediction": "wrong"}
ROWS = {"y_true": [0, 1, 1, 0], "y_pred": [0, 1, 0, 0]}
VARIED = {
    "y_true": (_random.random(len(TIMES)) < SCORE) * 1,
    "y_score": SCORE,
    "y_baseline_score": (SCORE + _random.random(len(TIMES))) / 2,
    "Sample Weight": _random.integers(0, 4, len(TIMES)),
    "user": [f"u{row % 70}" for row in range(len(TIMES))],
    "about": [{"region": region} for region in ["EU", "US", None] * 400],
    "timestamp": TIMES,
}
ALL_OF_IT = {"window": "3d", "group_by": ["about.region"], "cluster_column": "user", "confidence_level": 0.9}
# Each case is its files, and the options.
SCORED_ALIKE = {
    "scores, weights, groups, windows and clusters": (in_parts(VARIED), ALL_OF_IT | {"include": ["counts"]}),
    "007 and 7": ({"shop=007/0.parquet": ROWS, "shop=7/0.parquet": ROWS}, {"group_by": ["shop"]}),
    "weights in folders": ({f"Sample Weight={w}/0.csv": HEAD + f"a,a\nb,{p}\n" for w, p in ("1a", "5b")}, {}),
    "files that differ": (
        {
            "0.csv": "",
            "1.csv": 'y_true,note,y_pred\r\na,"x\nb,c,d\n\n",a\r\n',
            "2.csv": "\ufeffy_pred;y_true\n------;------\nb;a\nb;b",
        },
        {},
    ),
    "no header": ({"0.csv": "a;b\na;a\n"}, {"header": False, "y_true_column": "2", "y_pred_column": "1"}),
    "a score for each class": (
        {"0.json": {"label": ["a", "b", "b"], "p_a": [0.9, 0.2, 0.6], "p_b": [0.1, 0.8, 0.4]}},
        {"y_score_prefix": "p_"},
    ),
    "sets": (in_parts({"y_true": [["a"], ["a", "b"], []], "y_pred": [["a"], ["b"], ["a"]]}), {"multilabel": True}),
    "spans": (
        in_parts({"y_true": [["B-a", "I-a"], ["O"], ["B-b"]], "y_pred": [["B-a", "O"], ["B-a"], ["B-b"]]}),
        {"spans": True},
    ),
    "CoNLL": ({"0.conll": "Ada B-a B-a\nwrote O O\n\nOslo B-b B-a\n", "1.conll": "Bo B-a O\n"}, {"spans": True}),
    "a doubt that only warns": ({"0.csv": "y_true,y_pred,n\nCat,cat,5\ncat,cat,2\n"}, {"on_doubt": "warn"}),
}
REFUSED_ALIKE = {
    "LABEL_0": ({"0.parquet": {"y_true": ["0", "1"] * 20, "y_pred": ["LABEL_0", "LABEL_1"] * 20}}, {}),
    "weights in a later part": ({"0.parquet": ROWS, "1.parquet": ROWS | {"sample_weight": [1, 2, 3, 4]}}, {}),
    "a Delta table": ({"0.parquet": ROWS, "_delta_log/0.json": "{}"}, {}),
    "too many fields": ({"0.csv": HEAD + "a,a\n", "1.csv": HEAD + "a,a\na,b,c\n"}, {}),
    "perhaps a tally": ({"0.parquet": ROWS | {"n": [5, 6, 7, 8]}}, {}),
    "no rows": ({"0.parquet": pa.table(ROWS)[:0]}, {}),
    "a wrong option": ({"0.csv": ROWS}, {"truth_id_column": "id"}),
}


@pytest.mark.parametrize("scheme", ["", "file://"])
@pytest.mark.parametrize("case", SCORED_ALIKE)
def test_the_report_is_that_of_the_command_line(both, case, scheme):
    files, options = SCORED_ALIKE[case]
    ours, theirs = both(files, scheme=scheme, **options)
    assert theirs["rows"]
    if "counts" in theirs:  # Spark reads large files first, and the order of cells means nothing
        assert sum(ours.pop("counts")["count"]) == sum(theirs.pop("counts")["count"])
    assert_close(ours, theirs, 1e-9)


@pytest.mark.parametrize("case", REFUSED_ALIKE)
def test_the_refusal_is_that_of_the_command_line(both, case):
    files, options = REFUSED_ALIKE[case]
    ours, theirs = both(files, **options)
    assert theirs["cause"]
    assert ours == theirs
    ours, _ = both(files, scheme="file://", **options)
    if case == "weights in a later part":  # Spark gives the other parts nulls
        assert re.search("sample_weight.* row 1 of .*0.parquet", ours["cause"])
    else:
        assert (ours["code"], ours["fixes"]) == (theirs["code"], theirs["fixes"])


def test_a_file_that_is_no_table_of_rows_is_left_to_the_command_line(spark, service, tmp_path):
    np.savez(tmp_path / "rows.npz", **ROWS)
    write(tmp_path / "rows.json", json.dumps(ROWS))
    for kind in ("npz", "json"):
        with pytest.raises(job.Refusal, match="with the command line"):
            job.evaluate(spark, str(tmp_path / f"rows.{kind}"), service.url, {}, input_format=kind)


@pytest.mark.parametrize("is_truth_apart", [False, True])
def test_models_that_are_pooled_are_pointed_to_compare(both, buckets, is_truth_apart):
    buckets(50)
    truth = {"id": list(range(60)), "y_true": [*"abc"] * 20}
    own = {"id": truth["id"]} if is_truth_apart else truth
    files = {"new.parquet": own | {"y_pred": [*"abb"] * 20}, "old.parquet": own | {"y_pred": [*"aac"] * 20}}
    ours, theirs = both(files, {"0.parquet": truth} if is_truth_apart else None)
    assert "compare ranks them" in str(theirs["findings"])
    assert_close(ours, theirs, 1e-9)


def test_many_tasks_add_up_in_a_tree(both, monkeypatch):
    monkeypatch.setattr(job.loading, "TASK_BYTES", 1)
    monkeypatch.setattr(job.summing, "MOST_AT_ONCE", 2)
    ours, theirs = both(in_parts(VARIED, parts=5), **ALL_OF_IT)
    assert theirs["groups"]
    assert_close(ours, theirs, 1e-9)


def test_a_large_file_is_split_unless_it_is_csv(spark, service, tmp_path, monkeypatch):
    monkeypatch.setattr(job.loading, "TASK_BYTES", 1)
    pq.write_table(pa.table(VARIED), file := tmp_path / "rows.parquet", row_group_size=200)
    write(text := tmp_path / "text/0.csv", "y_true,y_pred,note\n" + ('a,b,"' + "x\n" * 999 + '"\n') * 30)
    (tmp_path / "text/1.csv.gz").write_bytes(gzip.compress(f"{HEAD}a,a\n".encode()))
    spark.conf.set("spark.sql.files.maxPartitionBytes", file.stat().st_size // 3)
    try:
        assert job.loading.load(spark, str(file), "parquet").map(list, []).getNumPartitions() >= 3
        assert_close(job.evaluate(spark, str(file), service.url, {}), evaluate_files(file).to_dict())
        assert job.evaluate_csv(spark, f"file://{text.parent}", service.url, {})["rows"] == 31
    finally:
        spark.conf.unset("spark.sql.files.maxPartitionBytes")


def test_a_format_that_only_spark_reads(spark, service, tmp_path):
    write(tmp_path / "shop=007/0.orc", ROWS)
    write(tmp_path / "shop=7/0.orc", ROWS)
    report = job.evaluate(spark, str(tmp_path), service.url, {"group_by": ["shop"]}, input_format="orc")
    twice = {name: cells * 2 for name, cells in ROWS.items()}
    assert_same(report, evaluate(**twice, group_values={"shop": ["007"] * 4 + ["7"] * 4}))


def test_a_window_takes_few_cells(frame, service):
    rows = {"y_true": [1] * len(TIMES), "y_pred": [1] * len(TIMES), "timestamp": [t.timestamp() for t in TIMES]}
    options = {"window": "1d", "timestamp_unit": "s"}
    request = job.tally(frame(rows), timestamp="timestamp", **options)
    assert request["count"] == [120] * 10
    assert_same(job.post(service.url, request), evaluate(**rows, **options))


def test_a_frames_unknown_answers_stay_apart_from_missing_ones(frame, service):
    options = {"unknown_prediction": "wrong", "missing_prediction": "drop", "label_map": {"yes": 1}}
    truth, answers = [0, 1, 0, 1], ["0", "yes", "?", None]
    request = job.tally(frame({"gold": [{"name": name} for name in truth], "y_pred": answers}), "gold.name", **options)
    report = job.post(service.url, request)
    assert (report["rows"], report["overall"]["accuracy"]) == (3, pytest.approx(2 / 3))
    assert '"(unknown)" (1)' in finding(report, "unknown_answers")["message"]


def test_a_frame_is_doubted_by_the_service(frame, service):
    request = job.tally(frame({"y_true": ["Cat", "cat"], "y_pred": ["cat", "cat"]}))
    with pytest.raises(job.Refusal, match="ambiguous_labels"):
        job.post(service.url, request)
    with pytest.raises(job.Refusal, match="both y_pred and y_baseline"):
        job.tally(frame(ROWS), y_baseline="y_pred")


def test_many_scores_are_rounded_as_for_counts(spark, service, tmp_path, capsys):
    truth = _random.integers(0, 2, 1_200_000)
    scores = 1 / (1 + np.exp(-_random.normal(truth)))
    write(tmp_path / "rows.parquet", {"label": truth, "p": scores})
    request = job.tally(spark.read.parquet(str(tmp_path)), "label", None, y_score="p", threshold=0.3)
    assert len(request["count"]) <= 40_000
    assert "scores are rounded" in capsys.readouterr().err
    ours, theirs = job.post(service.url, request), evaluate(truth, y_score=scores, threshold=0.3).to_dict()
    assert column(ours, "tp") == column(theirs, "tp")
    assert ours["macro"]["roc_auc"] == pytest.approx(theirs["macro"]["roc_auc"], abs=1e-4)
    assert ours["overall"]["log_loss"] == pytest.approx(theirs["overall"]["log_loss"], abs=1e-4)


def test_many_rows_in_few_clusters_travel_as_few_cells(spark, service, monkeypatch):
    monkeypatch.setattr(job.steps, "local_limits", lambda: Limits(max_cells=400_000))
    rows = spark.range(0, 1_200_000, 1, 2).selectExpr("id % 2 AS y_true", "id % 3 % 2 AS y_pred", "id % 35 AS user")
    request = job.tally(rows, cluster="user", confidence_level=0.9)
    ids = np.arange(1_200_000)
    assert_same(job.post(service.url, request), evaluate(ids % 2, ids % 3 % 2, cluster=ids % 35, confidence_level=0.9))


ANSWERS = {"id": ["7.0", " 8", "8", "9", "10", "11"], "y_pred": [*"abaaba"]}
TRUTHS = {"id": [7, 8, 9, 10, 11], "y_true": [*"abbba"]}
TOKENS = {"doc": [1, 1, 2, 2, 2], "word": [1, 2, 1, 2, 2], "y_pred": [*"abbab"]}
TAGS = {"text": [2, 2, 1, 1], "at": [2, 1, 2, 1], "y_true": [*"abaa"]}
APRIL, MAY = "2025-04-01", "2025-05-01"
INTERVALS = {"confidence_level": 0.9}
# Each case is the files of both sides, the options, and the rows in a bucket.
JOINED_ALIKE = {
    "late truth": (in_parts(LOG), in_parts(LATE), MONITOR | {"group_by": ["region"]}, 700),
    "late truth in text": (in_parts(LOG, "json"), in_parts(LATE, "csv"), MONITOR, 700),
    "no truth yet": (in_parts(LOG), {"0.parquet": pa.table(LATE)[:0]}, MONITOR, 700),
    "repeats, and the last truth": (
        {"0.parquet": ANSWERS},
        {"0.parquet": TRUTHS, "1.parquet": {"id": [9, 9, 10**7], "y_true": [*"cab"]}},
        INTERVALS | {"repeated_truth": "last", "missing_prediction": "wrong"},
        3,
    ),
    "repeats only in another period": (
        {"0.parquet": ANSWERS | {"timestamp": [MAY, APRIL, MAY, MAY, MAY, MAY]}},
        {"0.parquet": TRUTHS},
        INTERVALS | {"since": MAY},
        4,
    ),
    "repeats that have no truth": (
        {"0.parquet": {"id": [1, 2, 3, 3, 4, 5], "y_pred": [*"abaaba"], "timestamp": [APRIL, *[MAY] * 5]}},
        {"0.parquet": {"id": [1, 4, 5], "y_true": [*"abb"]}},
        INTERVALS | {"since": MAY, "missing_truth": "drop"},
        3,
    ),
    "buckets with no match": (
        {"0.csv": "id,y_pred\n1,a\nid,y_pred\n2,b\n3,\n"},
        {"0.csv": {"id": [1, 3, *range(10, 18)], "y_true": [*"ab"] * 5}},
        {"missing_truth": "drop", "missing_prediction": "drop", "unmatched_truth": "wrong"},
        3,
    ),
    "a key with other names": (
        {"0.csv": TOKENS},
        {"0.parquet": TAGS},
        INTERVALS | {"id_column": ["doc", "word"], "truth_id_column": ["text", "at"]},
        3,
    ),
    "Kaggle's Ignored": ({"0.csv": ANSWERS}, {"0.csv": TRUTHS | {"Usage": ["Ignored"] * 3 + ["Public"] * 2}}, {}, 4),
    "a total": ({"0.csv": "id,y_pred\n7,0\n8,1\nTotal,2\n"}, {"0.csv": "id,y_true\n7,0\n8,0\nTotal,2\n"}, {}, 2),
    "by position": (in_parts({"y_pred": [*"abbab"]}), in_parts({"y_true": [*"aabab"]}, "csv"), {}, 2),
}
BY_SPARK = "late truth", "no truth yet", "repeats, and the last truth", "a key with other names"


@pytest.mark.parametrize(("case", "scheme"), [*((c, "") for c in JOINED_ALIKE), *((c, "file://") for c in BY_SPARK)])
def test_a_join_in_buckets_has_the_report_of_the_command_line(both, buckets, case, scheme):
    rows, truth, options, bucket_rows = JOINED_ALIKE[case]
    buckets(bucket_rows)
    ours, theirs = both(rows, truth, scheme, **options)
    assert "per_class" in theirs
    assert_close(ours, theirs, 1e-9)


SHUFFLED = {"id": range(12), "uid": [*"abcdefghijkl"], "y_pred": [0, 1] * 6}


@pytest.mark.parametrize(
    ("rows", "truth", "options"),
    [
        (ANSWERS, TRUTHS | {"id": [7, 8, 9, 10, None]}, {}),
        (ANSWERS, TRUTHS | {"id": [1, 2, 3, 4, 5]}, DROP),
        (pa.table(ANSWERS)[:0], TRUTHS, DROP),
        (SHUFFLED, {"id": range(12), "uid": [*"lkjihgfedcba"], "y_true": [1, 0] * 6}, {}),
        (TOKENS, TAGS, {"id_column": ["doc", "line"]}),
    ],
)
def test_a_join_in_buckets_is_refused_for_what_only_the_whole_shows(both, buckets, rows, truth, options):
    buckets(4)
    ours, theirs = both({"0.parquet": rows}, {"0.parquet": truth}, **options)
    assert theirs["cause"]
    assert ours == theirs


def test_the_refusal_of_one_bucket_says_that_its_numbers_are_its_own(both, buckets):
    files = {"0.parquet": ANSWERS}, {"0.parquet": pa.table(TRUTHS)[:4]}
    ours, theirs = both(*files)
    assert "1 of the 6 predictions" in theirs["cause"]
    assert ours == theirs
    buckets(4)
    ours, _ = both(*files)
    assert re.match(r"In one of 3 buckets .* no truth, first the id 11 in row \d of bucket \d of", ours["cause"])
    assert ours["fixes"] == theirs["fixes"]


def test_tables_join_but_have_no_order(spark, service):
    spark.sql("SELECT id, id % 2 AS y_pred FROM range(6)").createOrReplaceTempView("answers")
    spark.sql("SELECT STRING(id) AS id, id % 3 % 2 AS y_true FROM range(6)").createOrReplaceTempView("labels")

    def report(**options):
        return job.evaluate(spark, "answers", service.url, options, input_format="table", truth="labels")

    assert_same(report(), evaluate([0, 1, 0] * 2, [0, 1] * 3))
    assert "no order" in outcome(lambda: report(repeated_truth="last"))["cause"]
    assert "no position" in outcome(lambda: report(id_column=""))["cause"]


def test_the_flags_name_a_key_in_a_truth_with_no_header(spark, service, tmp_path, capsys):
    write(rows := tmp_path / "rows.csv", TOKENS)
    (truth := tmp_path / "truth.csv").write_text("2,2,a\n2,1,b\n1,2,a\n1,1,a\n")
    options = {"truth_header": False, "y_true_column": "3"}
    flags = ["--id-column=doc", "--id-column=word", "--truth-id-column=1", "--truth-id-column=2", f"--truth={truth}"]
    job.main([str(rows), "--input-format=csv", "--url", service.url, "--options", json.dumps(options), *flags])
    expected = evaluate_files(rows, truth=truth, id_column=["doc", "word"], truth_id_column=["1", "2"], **options)
    assert_close(json.loads(capsys.readouterr().out), expected.to_dict())


def test_an_executors_refusal_is_one_line(spark, service, tmp_path, capfd):
    write(tmp_path / "0.csv", HEAD + "a,a\n")
    write(tmp_path / "1.csv", HEAD + "a,a\na,b,c\n")
    assert job.main([str(tmp_path), "--input-format=csv", "--url", service.url]) == 2
    with pytest.raises(ClassmetricsError) as refusal:
        evaluate_files(tmp_path)
    assert capfd.readouterr() == ("", f"{refusal.value}\n")


def test_damage_is_not_scored(spark, service, tmp_path, capsys):
    write(tmp_path / "rows.json", '{"y_true": 1, "y_pred": 1}\n{"y_true": 1, "y_\n')
    arguments = ["--url", service.url, "--options", json.dumps(DROP)]
    assert job.main([f"file://{tmp_path}/rows.json", "--input-format=json", *arguments]) == 2
    assert "malformed" in capsys.readouterr().err.lower()
    (tmp_path / "rows.parquet").write_bytes(damaged_parquet())
    for scheme in ("", "file://"):
        assert job.main([f"{scheme}{tmp_path}/rows.parquet", *arguments]) == 2
        assert "CRC checksum verification failed" in capsys.readouterr().err


@pytest.mark.parametrize(("least", "status"), [(0.5, 0), (0.99, 1), (0.83, 3)])
def test_gates_set_the_exit_status(spark, service, capsys, least, status):
    file, options = EXAMPLES / "digits.csv", {"gates": [f"macro.f1 >= {least}"], "confidence_level": 0.95}
    assert job.main([str(file), "--input-format=csv", "--url", service.url, "--options", json.dumps(options)]) == status
    assert_same(json.loads(capsys.readouterr().out), evaluate_files(file, **options))


def test_a_table_and_a_column_that_it_lacks(spark, service, capsys):
    spark.sql("SELECT 1 AS y_true, 1 AS guess").createOrReplaceTempView("scored")
    arguments = ["scored", "--input-format=table", "--url", service.url]
    assert job.main([*arguments, "--y-pred-column=guess"]) == 0
    assert job.main(arguments) == 2
    assert "y_pred" in capsys.readouterr().err


def test_a_busy_service_is_tried_for_a_while(monkeypatch):
    waits = []
    monkeypatch.setattr(httpx.Client, "send", lambda _, request: httpx.Response(503, request=request))
    monkeypatch.setattr("time.sleep", waits.append)
    with pytest.raises(job.Refusal, match="503"):
        job.post("http://127.0.0.1:1", {})
    assert 15 < sum(waits) < 32


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("VERSION", "0.0.1", "driver has classmetrics 0.0.1, but an executor has version"),
        ("import_module", lambda _: importlib.import_module("not_installed"), "has none that loads .*not_installed"),
    ],
)
def test_the_executors_need_the_drivers_package(spark, monkeypatch, name, value, cause):
    monkeypatch.setattr(job.executors, name, value)
    with pytest.raises(job.Refusal, match=cause):
        job.executors.prepare.__wrapped__(spark.sparkContext)


@pytest.mark.parametrize(
    ("module", "text", "cause"), [("pyspark", "raise MemoryError", "MemoryError"), ("classmetrics", "", "Install the")]
)
def test_a_job_that_cannot_start_is_no_failed_gate(tmp_path, module, text, cause):
    (tmp_path / f"{module}.py").write_text(text)
    command = [sys.executable, ROOT / "deploy/spark/evaluate.py"]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True)
    assert (done.returncode, cause in done.stderr) == (2, True)

"""The job in deploy/spark/, on real Spark in local mode."""

import ast
import gzip
import io
import json
import os
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from urllib.error import HTTPError, URLError

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pyspark
import pytest
from click.testing import CliRunner
from pyspark.sql import SparkSession

from classmetrics import ClassmetricsError, evaluate, evaluate_files
from classmetrics.cli import main
from deploy.spark import classmetrics_spark as job
from deploy.spark.classmetrics_spark import cell_counts, posting, score_rounding
from tests.helpers import assert_close, column, damaged_parquet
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

# PySpark leaves its sockets to the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")

LOCAL = {
    "spark.master": "local[2]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",  # tiny tables never repay the optimising compiler
    "spark.sql.shuffle.partitions": "3",
}
ENVIRONMENT = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_HOME": pyspark.__path__[0], "PYSPARK_PYTHON": sys.executable}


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


def test_spark_submit_with_every_column_and_a_key(tmp_path):
    """From another folder and on CSV, so that the executors run code that they cannot import."""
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
        with pytest.raises(job.Refusal, match=r"401.*unauthorized"):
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
    weights = [9.0, 0.0, None, -0.5, float("nan"), float("inf")]
    with pytest.raises(job.Refusal, match="4 of the weights"):
        job.tally(frame({"y_true": [1] * 6, "y_pred": [1] * 6, "w": weights}), sample_weight="w")


def test_an_id_column_does_not_reach_the_driver(spark, monkeypatch):
    monkeypatch.setattr(cell_counts, "MOST_CELLS", 10)
    with pytest.raises(job.Refusal, match="over 10 cells"):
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


HEAD, WEIGHTED = "y_true,y_pred\n", "y_true,y_pred,sample_weight\n"
DROP = {"missing_truth": "drop", "missing_prediction": "wrong"}
# Each case is its files' text, and the options.
READ = {
    "quoted line breaks": (['y_true,note,y_pred\na,"x\nb,c,d\n\n",a\n"b\r\nc",,"b\nc"\n'], {}),
    "numbers": ([HEAD + "1,1.0\n2,2e+0\nNA,2\n2,\\N\n"], DROP | {"labels": [2, 1]}),
    "NA as a class": ([HEAD + "NA,NA\nEU,NA\n"], {"na_values": []}),
    "quotes and backslashes": ([HEAD + '"5"" disk",5" disk\n"c:\\",c:\\\n#a,"a,b"\n'], {}),
    "BOM, CRLF, CR": (['\ufeff"y_true",y_pred\r\na,a\r\nb,a', "y_true,y_pred\ra,b\rb,b\r"], {}),
    "spaces": ([' Y_True , y_pred,\n a , "a",\n "b,c", a,\n'], {}),
    "exact spaces": ([HEAD + " a,a\na ,a\na,a\n"], {"label_match": "exact"}),
    "separators": (["sep=;\ny_true;y_pred\nx,y;a\n", "y_true\ty_pred\na\ta\n", "y_true|y_pred\n---|---\nb|a\n"], {}),
    "joined": ([HEAD + 'a,a\n\ufeff"y_true",y_pred\nb,a\n' + HEAD + "b,b\n"], {}),
    "blank and short rows": (["y_true,y_pred,id\n\na,a,1\n  \nb,\n,,3\n"], DROP),
    "empty cells": ([HEAD + "a,a\n,\nb,a\n"], {}),
    "empty cells where rows may be dropped": ([HEAD + "a,a\n,\nb,a\n"], DROP),
    "another order": (["y_true,y_pred,id\na,b,1\na,a,2\n", "y_pred,y_true\na,c\n"], {}),
    "unnamed weights and baseline": (
        ["y_true;y_pred;sample_weight;y_baseline\na;a;1;b\na;a; 1.25 ;b\nb;a;2e+0;b\nghost;a;0;a\na;a;0;b\n"],
        {"confidence_level": 0.9},
    ),
    "columns turned off": (
        ["y_true,y_pred,sample_weight,n\na,a,5,2\nb,a,1,3\n"],
        {"sample_weight_column": "", "count_column": ""},
    ),
    "groups": (
        ["y_true,y_pred,g,w\na,a,1,2\nb,a,1.0,2\nb,b,,3\n"],
        {"group_by": ["g", "w"], "sample_weight_column": "w"},
    ),
    "scores and windows": (["y_true;y_score;timestamp\n1;0,9;2025-03-01\n0;0,6;2025-03-02\n"], {"window": "1d"}),
    "clusters and baseline scores": (
        ["y_true,y_score,y_baseline_score,user\n1,.9,.4,u\n1,.9,.4,u\n0,.6,.2,v\n1,.3,.7,w\n0,.1,.2,w\n"],
        {"cluster_column": "user", "confidence_level": 0.9},
    ),
    "a class that adds up": ([HEAD + "total,total\nsales,sales\ntotal,total\nsales,sales\n"], {}),
    "other names": ([HEAD + "0,LABEL_0\n1,LABEL_0\n"], {"label_map": {"LABEL_0": 0}}),
    "a total that labels lists": ([HEAD + "a,a\nTotal,a\n"], {"labels": ["a", "Total"]}),
    "a total in a column that is not used": (["note,y_true,y_pred\nx,a,a\nTotal,b,a\n"], {}),
    "underlines": (["y_true,y_pred,note\n------,------,\na,a,\ny_true,y_pred,note\n======,======,\nb,a,\n"], {}),
    "a doubt that only warns": ([HEAD + "Cat,cat\ncat,cat\n"], {"on_doubt": "warn"}),
    "a class called total": ([HEAD + "total,total\ntax,tax\ntotal,tax\n"], {}),
}
# And a word of the refusal. The command line refuses these too.
REFUSED = {
    "NA among text": ([HEAD + "a,a\nNA,a\n"], {}, "ambiguous_labels"),
    "too many fields": ([HEAD + "a,a\na,b,c\n"], {}, "0.csv: Row 2 has more than"),
    "unclosed quote": ([HEAD + 'a,a\na,"b\nb,b\n'], {}, "quote is not closed"),
    "two stray quotes": ([HEAD + 'a,"b\nb,b\na,"b\n'], {}, "quote is not closed"),
    "joined in another order": ([HEAD + "a,b\ny_pred,y_true\na,b\n"], {}, "another order"),
    **{f"weight {text}": ([f"{WEIGHTED}a,a,9\na,a,{text}\n"], {}, "The weight") for text in ("", "1_0", "-1", "1e999")},
    "thousands": (["y_true;y_pred;sample_weight\na;a;1.500\nb;a;900\n"], {}, "thousands"),
    "perhaps a tally": (["y_true,y_pred,n\na,a,5\n"], {}, "ambiguous_column"),
    "a name twice": (["y_true,y_pred,y_pred\na,a,b\n"], {}, "ambiguous_column"),
    "no header": (["a,a\nb,a\n"], {}, "no header"),
    "weights in one file": ([HEAD + "a,a\n", WEIGHTED + "a,b,2\n"], {}, "same columns"),
    "a header like a row": (["0,1\n0,0\n0,1\n1,1\n"], {"y_true_column": "0", "y_pred_column": "1"}, "header=true"),
    "a row above the header": (["a,a\n" + HEAD + "a,b\n"], {}, "above the header"),
    "a row cut short": ([HEAD + "a,a\na\n"], DROP, "only 1 of"),
    "a short line of dashes": ([HEAD + "---,---\na,a\nb,a\n"], {}, "underline or a row"),
    "pandas' counts": (["y_true,y_pred,size\na,a,5\nb,a,2\n"], {}, "may count rows"),
    "two truths": (["Y True,label,y_pred\na,b,a\nb,a,b\n"], {}, "may hold the truth"),
    "a sheet": ([HEAD + "a,a\n"], {"sheet": "test"}, "sheet cannot apply"),
    "a join's option": ([HEAD + "a,a\n"], {"truth_id_column": ["a", "b"]}, "truth_id_column cannot apply"),
    "not UTF-8": ([HEAD + "caf\udce9,caf\udce8\n"], {}, "UTF-8"),
}
# The command line has a report for these.
LEFT_TO_THE_COMMAND_LINE = {
    "decimal comma": (["y_true;y_pred;sample_weight\na;a;1,5\n"], {}, "no comma"),
    "a tally": (["y_true,y_pred,n\na,a,5\n"], {"count_column": "n"}, "tally already"),
    "a total in the middle": ([HEAD + "a,a\nTotal,2\nb,a\n"], {"on_doubt": "warn"}, "may total"),
    "a doubt about columns": (["y_true,y_pred,n\na,a,5\n"], {"on_doubt": "warn"}, "does not settle"),
    "another charset": ([HEAD + "a,a\n"], {"charset": "cp1252"}, "charset cannot apply"),
    "a total": ([HEAD + "a,a\nb,a\nTotal,2\n"], {}, "may total"),
    "stray quotes": (['text\ty_true\ty_pred\n"Oh\ta\tb\nno"\tb\tb\n'], {}, "Quotes join lines"),
    "dashes as labels": ([HEAD + "---,---\n---,a\n"], {}, "underline or a row"),
    "a broken name": (['id,"long\nname",y_true,y_pred\n1,a,b,\n'], DROP, "header is not closed"),
    "exact space and quote": ([HEAD + 'a, "a"\n'], {"label_match": "exact"}, "space before a quote"),
}


@pytest.fixture
def run_job(spark, service, tmp_path, capsys):
    def run(texts, options):
        for number, text in enumerate(texts):
            (tmp_path / f"{number}.csv").write_bytes(text.encode(errors="surrogateescape"))
        status = job.main([str(tmp_path), "--input-format=csv", "--url", service.url, "--options", json.dumps(options)])
        return status, capsys.readouterr()

    return run


def command_line(folder, options):
    command = ["evaluate", str(folder / "*"), "--format=json"]
    for name, value in options.items():
        value = [f"{old}={new}" for old, new in value.items()] if isinstance(value, dict) else value
        command += [
            f"--{name.replace('_', '-')}={v}" for v in ((value or [""]) if isinstance(value, list) else [value])
        ]
    return CliRunner().invoke(main, command, catch_exceptions=False)


def assert_as_on_the_command_line(printed, folder, options):
    assert printed.out, printed.err
    expected = json.loads(command_line(folder, options).stdout)
    assert_close(json.loads(printed.out), expected)


@pytest.mark.parametrize("case", READ)
def test_csv_has_the_report_of_the_command_line(run_job, tmp_path, case):
    texts, options = READ[case]
    assert_as_on_the_command_line(run_job(texts, options)[1], tmp_path, options)


@pytest.mark.parametrize("case", REFUSED | LEFT_TO_THE_COMMAND_LINE)
def test_csv_is_refused_with_the_cause(run_job, tmp_path, case):
    texts, options, cause = (REFUSED | LEFT_TO_THE_COMMAND_LINE)[case]
    status, printed = run_job(texts, options)
    assert (status, printed.out) == (2, "")
    assert cause in printed.err
    assert command_line(tmp_path, options).exit_code == (2 if case in REFUSED else 0)


def test_a_large_file_is_not_split_inside_a_quote(run_job, tmp_path):
    text = "y_true,y_pred,note\n" + ('a,b,"' + ("x" * 999 + "\n") * 200 + '"\n') * 60  # Spark would split 12 MB
    (tmp_path / "packed.csv.gz").write_bytes(gzip.compress(f"{HEAD}a,a\n".encode()))
    assert_as_on_the_command_line(run_job([text], {})[1], tmp_path, {})


def test_columns_go_by_number_if_there_is_no_header(run_job):
    options = {"header": False, "y_true_column": "2", "y_pred_column": "1"}
    assert_same(json.loads(run_job(["a;b\na;a\n"], options)[1].out), evaluate(["b", "a"], ["a", "a"]))
    assert "columns' numbers" in run_job(["a;b\n"], {"header": False})[1].err
    assert "one kind of separator" in run_job(["a;b,c\n"], options)[1].err


def test_ids_in_csv_do_not_reach_the_driver(run_job, monkeypatch):
    monkeypatch.setattr(cell_counts, "MOST_CELLS", 3)
    assert "over 3 cells" in run_job([HEAD + "1,1\n2,2\n", HEAD + "3,3\n4,4\n"], {})[1].err


def test_parquet_columns_are_found_as_on_the_command_line(spark, service, tmp_path, capsys):
    columns = {"y_true": [1, 2], "y_pred": [1, 1], "Sample_Weight": [1, 9], "y_baseline": [2, 2], "count": [5, 6]}
    pq.write_table(pa.table(columns), tmp_path / "rows.parquet")
    arguments = [str(tmp_path), "--url", service.url]
    assert job.main(arguments) == 2
    assert "ambiguous_column" in capsys.readouterr().err
    job.main([*arguments, "--options", '{"count_column": ""}'])
    assert_as_on_the_command_line(capsys.readouterr(), tmp_path, {"count_column": ""})
    job.main([*arguments, "--options", '{"count_column": ""}', "--cluster-column", "count"])
    assert_as_on_the_command_line(capsys.readouterr(), tmp_path, {"count_column": "", "cluster_column": "count"})


def write(path, columns):
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".json":
        path.write_text("".join(json.dumps(row, default=str) + "\n" for row in pa.table(columns).to_pylist()))
    else:
        (pq.write_table if path.suffix == ".parquet" else pyarrow.csv.write_csv)(pa.table(columns), path)


@pytest.fixture
def reports(spark, service, tmp_path):
    """The job's report and the command line's, as functions."""

    def of(formats, rows, truth=None, **options):
        ours, theirs = tmp_path / "rows", truth and tmp_path / "truth"
        write(ours / f"0.{formats[0]}", rows)
        for number, columns in enumerate(truth or ()):
            write(theirs / f"{number}.{formats[-1]}", columns)
        given = spark, str(ours), service.url, options, None, formats[0], theirs and str(theirs), formats[-1]
        return lambda: job.evaluate(*given), lambda: evaluate_files(ours, truth=theirs, **options).to_dict()

    return of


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


@pytest.mark.parametrize(
    ("formats", "options"),
    [
        (["parquet"], {"include": ["counts"]}),
        (["csv"], {"group_by": ["region"]}),
        (["json"], {"id_column": "id"}),
        (["parquet", "csv"], {"missing_truth": "drop"}),
    ],
)
def test_a_log_with_late_truth_has_the_report_of_the_command_line(reports, formats, options):
    ours, theirs = (report() for report in reports(formats, LOG, [LATE], **MONITOR | options))
    assert theirs["groups"][-1]["drift"]
    assert_close(ours, theirs, 1e-9)


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_a_truth_with_no_rows_has_yet_to_come(reports, kind):
    ours, theirs = (report() for report in reports([kind], LOG, [pa.table(LATE)[:0]], **MONITOR))
    assert theirs["rows"] == 0
    assert_close(ours, theirs, 1e-9)


CLOCKS_GO_BACK = [datetime(2025, 11, 2) + timedelta(minutes=25 * row) for row in range(24)]


@pytest.mark.parametrize(
    ("times", "options"),
    [
        (CLOCKS_GO_BACK, {"window": "1h"}),
        ([time.replace(tzinfo=UTC) for time in CLOCKS_GO_BACK], {"window": "30m", "until": "2025-11-02T08:00Z"}),
        ([date(2025, 1, 1) + timedelta(days=17 * row) for row in range(24)], {"window": "3mo"}),
        ([1762063200_000 + 10**8 * row for row in range(24)], {"window": "1w", "timestamp_unit": "ms"}),
        (["2025-03-09 02:30", "2025-03-09T03:10:00+0530", " 2025-03-09", "9 Mar 2025"] * 6, {"window": "1h"}),
        (["2025-01-02", "2025-02-01"] * 12, {"window": "1d", "timestamp_format": "%Y-%d-%m"}),
    ],
)
def test_times_fall_in_the_windows_of_the_command_line(reports, times, options):
    rows = {"y_true": [0, 1, 1] * 8, "y_pred": [0, 1] * 12, "timestamp": times}
    ours, theirs = reports(["parquet"], rows, timezone="America/New_York", **options)
    assert_close(ours(), theirs())


def test_a_window_takes_few_cells(frame):
    rows = frame({"y_true": [1] * len(TIMES), "y_pred": [1] * len(TIMES), "at": TIMES})
    assert job.tally(rows, timestamp="at", window="1d")["count"] == [120] * 10


def test_a_score_for_each_class(reports):
    rows = {"y_true": ["a", "b", "b"], "p_a": [0.9, 0.2, 0.6], "p_b": [0.1, 0.8, 0.4]}
    ours, theirs = reports(["parquet"], rows, y_score_prefix="p_")
    assert_close(ours(), theirs())


@pytest.mark.parametrize(("kind", "shift", "options"), [("parquet", 18, {}), ("csv", 0, {"threshold": 0.3})])
def test_many_scores_are_rounded_as_for_counts(reports, monkeypatch, kind, shift, options):
    monkeypatch.setattr(score_rounding, "MOST_EXACT_ROWS", 0)
    monkeypatch.setattr(cell_counts, "MOST_CELLS", 33_000)
    truth = _random.integers(0, 2, 40_000)
    rows = {"y_true": truth, "y_score": 1 / (1 + np.exp(-_random.normal(truth + shift)))}
    ours, theirs = (report() for report in reports([kind], rows, **options))
    assert column(ours, "tp") == column(theirs, "tp")
    assert ours["macro"]["roc_auc"] == pytest.approx(theirs["macro"]["roc_auc"], abs=1e-4)
    assert ours["overall"]["log_loss"] == pytest.approx(theirs["overall"]["log_loss"], abs=1e-4)


ANSWERS = {"id": ["7.0", " 8", "8", "9"], "y_pred": ["a", "b", "a", "a"]}
TRUTHS = {"id": [7, 8, 9], "y_true": ["a", "b", "b"]}


def test_the_last_truth_counts_and_answers_that_share_an_id_are_a_cluster(reports):
    truth = [TRUTHS | {"id": [7.0, 8.0, 9.0]}, {"id": [9.0, 9.0, 1e7], "y_true": ["c", "a", "b"]}]
    options = {"repeated_truth": "last", "missing_prediction": "wrong", "confidence_level": 0.9}
    ours, theirs = reports(["parquet"], ANSWERS, truth, **options)
    assert_close(ours(), theirs())


TOKENS = {"doc": [1, 1, 2, 2, 2], "word": [1, 2, 1, 2, 2], "y_pred": [*"abbab"]}
TAGS = {"doc": [2, 2, 1, 1], "word": [2, 1, 2, 1], "y_true": [*"abaa"]}


@pytest.mark.parametrize(
    ("kind", "names", "options"),
    [
        ("parquet", ["doc", "word"], {"id_column": ["doc", "word"]}),
        ("parquet", ["Doc", "Word"], {"truth_id_column": ["doc", "word"]}),
        ("csv", ["text", "at"], {"id_column": ["doc", "word"], "truth_id_column": ["text", "at"]}),
    ],
)
def test_a_key_may_have_several_columns_and_other_names_in_the_truth(reports, kind, names, options):
    truth = pa.table(TAGS).rename_columns([*names, "y_true"])
    ours, theirs = (report() for report in reports([kind], TOKENS, [truth], confidence_level=0.9, **options))
    assert theirs["findings"][0]["code"] == "repeated_ids"
    assert_close(ours, theirs)


def test_the_flags_name_a_key_in_a_truth_with_no_header(spark, service, tmp_path, capsys):
    write(rows := tmp_path / "rows.csv", TOKENS)
    (truth := tmp_path / "truth.csv").write_text("2,2,a\n2,1,b\n1,2,a\n1,1,a\n")
    options = {"truth_header": False, "y_true_column": "3"}
    flags = ["--id-column=doc", "--id-column=word", "--truth-id-column=1", "--truth-id-column=2", f"--truth={truth}"]
    job.main([str(rows), "--input-format=csv", "--url", service.url, "--options", json.dumps(options), *flags])
    expected = evaluate_files(rows, truth=truth, id_column=["doc", "word"], truth_id_column=["1", "2"], **options)
    assert_close(json.loads(capsys.readouterr().out), expected.to_dict())


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_kaggles_ignored_rows_are_not_scored(reports, kind):
    solution = {"id": [7, 8, 9, 10], "y_true": [*"axbx"], "Usage": ["Public", "Ignored", "Private", " ignored"]}
    ours, theirs = (report() for report in reports([kind], ANSWERS, [solution]))
    assert theirs["rows"] == 2
    assert_close(ours, theirs)


def test_typed_labels_are_doubted_as_rows_are(reports, frame, service):
    rows = {"y_true": ["Cat", "cat"], "y_pred": ["cat", "cat"]}
    for report in (*reports(["parquet"], rows), lambda: job.post(service.url, job.tally(frame(rows)))):
        with pytest.raises((job.Refusal, ClassmetricsError), match="ambiguous_labels"):
            report()
    ours, theirs = reports(["parquet"], rows, on_doubt="warn")
    assert_close(ours(), theirs())


@pytest.mark.parametrize(
    ("kind", "missing", "unmatched"),
    [("parquet", "wrong", "drop"), ("parquet", "drop", "wrong"), ("csv", "drop", "wrong")],
)
def test_an_unmatched_truth_is_kept_apart_from_an_empty_prediction(reports, kind, missing, unmatched):
    answers = {"id": [1, 2, 3], "y_pred": [0, 1, None], "y_baseline": [1, 1, 0]}
    truth = {"id": [1, 2, 3, 4, 5, 6], "y_true": [0, 1, 1, 0, 0, 1], "timestamp": ["2025-03-02"] * 5 + ["2025-01-01"]}
    options = {"missing_prediction": missing, "unmatched_truth": unmatched, "since": "2025-03-01"}
    ours, theirs = reports([kind], answers, [truth], **options)
    assert_close(ours(), theirs())


@pytest.mark.parametrize(
    ("rows", "truth", "options", "cause"),
    [
        (ANSWERS, {"id": [7, 8, 9, 9], "y_true": [*"abab"]}, {}, "two different truths.*'9'"),
        (ANSWERS, TRUTHS | {"id": [7, 8, None]}, {"missing_truth": "drop"}, "an id is missing"),
        (ANSWERS, TRUTHS | {"id": [1, 2, 3]}, DROP, "No prediction has an id"),
        (ANSWERS, TRUTHS | {"id": [7, 8, 1]}, {"missing_prediction": "drop"}, "has no truth"),
        (ANSWERS | {"sample_weight": [1] * 4}, TRUTHS | {"id": [7, 8, 1]}, DROP, "a miss would need"),
        (ANSWERS | {"g": [1, 1, 1, 1]}, TRUTHS | {"g": [1, 1, 2]}, {"group_by": ["g"]}, "they differ"),
        (ANSWERS, TRUTHS | {"id": [7, 8, 1]}, DROP | {"unmatched_truth": "error"}, "Set unmatched_truth"),
        (ANSWERS, {"key": [7], "y_true": ["a"]}, {}, "Name the id"),
        (ANSWERS | {"uid": [*"cbba"]}, TRUTHS | {"uid": [*"abc"]}, {}, "Both tables have 'id' and 'uid'"),
        (TOKENS, TAGS, {"id_column": ["doc", "line"]}, "no column 'line'"),
        (TOKENS, TAGS, {"id_column": ["doc", "word"], "truth_id_column": "doc"}, "equally many"),
        (ANSWERS, TRUTHS, {"truth_sheet": "test"}, "truth_sheet cannot apply"),
    ],
)
def test_a_join_is_refused_where_the_command_line_refuses(reports, rows, truth, options, cause):
    ours, theirs = reports(["parquet"], rows, [truth], **options)
    with pytest.raises(job.Refusal, match=cause):
        ours()
    with pytest.raises(ClassmetricsError):
        theirs()


def test_a_total_among_the_ids_is_not_scored(reports):
    ids = ["7", "8", "Total"]
    ours, theirs = reports(["csv"], {"id": ids, "y_pred": [0, 1, 2]}, [{"id": ids, "y_true": [0, 0, 2]}])
    assert theirs()["rows"] == 2
    with pytest.raises(job.Refusal, match="may total"):
        ours()


def test_the_job_does_not_guess(reports):
    ours, _ = reports(["parquet"], {"y_true": [0, 1], "prediction": [1, 1], "y_score": [0.3, 0.9]})
    with pytest.raises(job.Refusal, match="may hold the predictions"):
        ours()
    ours, _ = reports(["parquet"], {"y_pred": [0, 1]}, [{"y_true": [0, 1]}])
    with pytest.raises(job.Refusal, match="no position"):
        ours()


def test_a_broken_json_line_is_no_row_of_nulls(spark, service, tmp_path, capsys):
    (tmp_path / "rows.json").write_text('{"y_true": 1, "y_pred": 1}\n{"y_true": 1, "y_\n')
    assert job.main([str(tmp_path), "--input-format=json", "--url", service.url, "--options", json.dumps(DROP)]) == 2
    assert "malformed" in capsys.readouterr().err.lower()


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


def test_a_busy_service_is_tried_a_few_times(monkeypatch):
    waits, failures = [], [URLError("refused"), *(HTTPError("", 503, "", {}, io.BytesIO(b"busy")) for _ in range(3))]

    def fail(*_, **__):
        raise failures.pop(0)

    monkeypatch.setattr(posting, "urlopen", fail)
    monkeypatch.setattr(posting.time, "sleep", waits.append)
    with pytest.raises(job.Refusal, match="503: busy"):
        job.post("http://service.test", {})
    assert waits == list(posting.WAITS)


def test_the_driver_needs_only_pyspark():
    nodes = [node for file in Path(job.__file__).parent.glob("*.py") for node in ast.walk(ast.parse(file.read_text()))]
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert {name.partition(".")[0] for name in modules} - sys.stdlib_module_names == {"pyspark"}


def test_a_model_is_not_its_own_baseline(frame, reports):
    with pytest.raises(job.Refusal, match="both y_pred and y_baseline"):
        job.tally(frame(ANSWERS), y_true="id", y_baseline="y_pred")
    ours, _ = reports(["parquet"], ANSWERS, [TRUTHS], y_baseline_column="y_pred")
    with pytest.raises(job.Refusal, match="both y_pred and y_baseline"):
        ours()


def test_a_parquet_page_that_fails_its_checksum_stops_the_job(spark, service, tmp_path):
    (tmp_path / "rows.parquet").write_bytes(damaged_parquet())
    with pytest.raises(Exception, match="CRC checksum verification failed"):
        job.evaluate(spark, str(tmp_path / "rows.parquet"), service.url, {})


def test_a_job_that_cannot_start_is_no_failed_gate(tmp_path):
    (tmp_path / "pyspark.py").write_text("raise MemoryError")
    command = [sys.executable, ROOT / "deploy/spark/evaluate.py"]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True)
    assert (done.returncode, "MemoryError" in done.stderr) == (2, True)

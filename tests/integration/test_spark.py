"""The job in deploy/spark/, on real Spark in local mode."""

import ast
import io
import json
import os
import subprocess
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path
from urllib.error import HTTPError, URLError

import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
import pytest
from pyspark.sql import SparkSession

from classmetrics import evaluate, evaluate_files
from deploy.spark import evaluate as job
from tests.serving import EXAMPLES, ROOT, serving
from tests.test_warehouse_sql import OPTIONS, assert_same, predictions, weighted_report

# PySpark leaves its sockets to the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")

LOCAL = {
    "spark.master": "local[2]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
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
    rows = predictions()
    names = ["truth", "guess", "old model", "region", "w"]
    pq.write_table(pa.table(rows).rename_columns(names), tmp_path / "rows.parquet")
    command = [Path(sys.executable).with_name("spark-submit")]
    command += [word for name, value in LOCAL.items() for word in ("--conf", f"{name}={value}")]
    command += [ROOT / "deploy/spark/evaluate.py", "rows.parquet", "--output", "report.json"]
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
    monkeypatch.setattr(job, "MOST_CELLS", 10)
    with pytest.raises(job.Refusal, match="over 10 cells"):
        job.tally(spark.range(100), "id", "id")


def test_the_warehouse_sql_runs_on_spark_too(spark, frame, http):
    rows = predictions()
    frame(rows).createOrReplaceTempView("predictions")
    cells = [cell.asDict() for cell in spark.sql((ROOT / "deploy/spark/tally_weighted.sql").read_text()).collect()]
    reply = http.post("/v1/evaluate", json=cells, params={"count_column": "n", "group_by": "region", **OPTIONS})
    assert_same(reply.json(), weighted_report(rows))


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

    monkeypatch.setattr(job, "urlopen", fail)
    monkeypatch.setattr(job.time, "sleep", waits.append)
    with pytest.raises(job.Refusal, match="503: busy"):
        job.post("http://service.test", {})
    assert waits == list(job.WAITS)


def test_the_driver_needs_only_pyspark():
    nodes = list(ast.walk(ast.parse(Path(job.__file__).read_text())))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert {name.partition(".")[0] for name in modules} - sys.stdlib_module_names == {"pyspark"}

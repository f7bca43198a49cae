"""`sql` and `truth_sql`"""

import asyncio
import json
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import psutil
import pytest
from click.testing import CliRunner
from sklearn.metrics import log_loss

from classmetrics import AsyncClient, ClassmetricsError, Client, container, evaluate_files
from classmetrics.cli import main
from classmetrics.request.value import TRIAL_ROWS
from classmetrics.sources.database import new_database
from classmetrics.sources.sql import BATCH_ROWS
from tests.helpers import refused
from tests.serving import wait_until

ROWS = "FROM (VALUES (1, 1, 1, 0.9), (2, 1, 0, 0.3), (3, 0, 0, 0.1), (4, 0, 0, 0.2)) AS _(id, t, p, s)"
LABELS = f"SELECT t AS y_true, p AS y_pred {ROWS}"
ALL_FILES = "FROM read_csv($files)"
COMMAND = [sys.executable, "-m", "classmetrics", "evaluate"]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Works in a folder with one table, and gives the folder for temporary files."""
    for name in ("work", "scratch"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    Path("a.csv").write_text("id,y_true,y_pred\n1,a,a\n2,a,b\n3,b,b\n4,b,b\n")
    return tmp_path / "scratch"


def scored(*paths, **options):
    report = evaluate_files(*paths, **options)
    return report.rows, report.overall.accuracy


def command(*words, **others):
    return CliRunner().invoke(main, ["evaluate", *words], catch_exceptions=False, **others)


def setting(name):
    with new_database() as database:
        return database.connection.execute("SELECT current_setting(?)", [name]).fetchone()[0]


def test_a_query_gives_the_report_of_its_table():
    assert evaluate_files(sql="FROM 'a.csv'").to_dict() == evaluate_files("a.csv").to_dict()
    assert command("--sql", "FROM 'a.csv';").stdout == command("a.csv").stdout.replace("a.csv", "a query")


def test_the_clients_run_it_themselves(service):
    async def later():
        async with AsyncClient(service.url) as client:
            return await client.evaluate_files(sql=LABELS)

    with Client(service.url) as client:
        assert client.evaluate_files(sql=LABELS).overall.accuracy == asyncio.run(later()).overall.accuracy == 0.75


def test_either_side_of_a_join_may_be_a_query():
    Path("truth.csv").write_text("id,y_true\n4,0\n3,0\n2,1\n1,1\n")
    Path("predictions.csv").write_text("id,y_pred\n2,0\n1,1\n3,0\n4,0\n")
    sql, truth_sql = f"SELECT id, p AS y_pred {ROWS}", f"SELECT id, t AS y_true {ROWS} ORDER BY s"
    assert scored(sql=sql, truth="truth.csv") == scored("predictions.csv", truth_sql=truth_sql) == (4, 0.75)
    assert scored("predictions.csv", sql=ALL_FILES, truth="truth.csv", truth_sql=ALL_FILES) == (4, 0.75)


def test_two_queries_may_split_one_file():
    sql, truth_sql = (f"SELECT id, {name} {ALL_FILES}" for name in ("y_pred", "y_true"))
    assert scored("a.csv", sql=sql, truth="a.csv", truth_sql=truth_sql) == (4, 0.75)
    with refused("invalid_request", "both predictions and truth"):
        evaluate_files("a.csv", sql=sql, truth="a.csv")


def test_rows_keep_their_order_over_files_and_batches():
    labels = np.random.default_rng(0).integers(0, 50, 3 * BATCH_ROWS)
    for number, part in enumerate(np.array_split(labels, 7)):
        np.savetxt(f"part{number}.csv", part, "%d", header="y_pred", comments="")
    np.savetxt("truth.csv", labels, "%d", header="y_true", comments="")
    assert scored("part*.csv", sql=f"SET threads = 4; {ALL_FILES}", truth="truth.csv") == (len(labels), 1)


def test_a_files_name_is_no_glob_to_duckdb():
    Path("[a].csv").write_text("y_true,y_pred\na,b\nb,a\nb,b\na,b\nb,a\n")
    assert scored("[a].csv", sql=ALL_FILES, on_doubt="warn") == (5, 0.2)


def test_standard_input_is_one_of_the_files(scratch):
    result = command("-", "a.csv", "--sql", ALL_FILES, "--format=json", input="id,y_true,y_pred\n5,a,b\n")
    assert json.loads(result.stdout)["overall"]["accuracy"] == 0.6
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({"paths": "a.csv", "sql": LABELS}, "sql does not use $files, so a.csv would not be read"),
        ({"paths": "a.csv", "sql": f"-- $files\n{LABELS} WHERE '$files' <> ''"}, "does not use $files"),
        ({"sql": LABELS, "truth": "a.csv", "truth_sql": LABELS}, "truth_sql does not use $files"),
        ({"sql": ALL_FILES}, "no file is named for it"),
        ({"sql": f"{LABELS}; {LABELS}"}, "no other before it"),
        ({"sql": f"COPY ({LABELS}) TO 'copy.csv'"}, "should end in a SELECT"),
        ({"sql": ""}, "should end in a SELECT"),
        ({"sql": "FROM read_csv('/dev/stdin')"}, "Name - as the file"),
        ({"sql": Path("query.sql")}, "the text of a query"),
        ({"sql": LABELS, "input_format": "csv"}, "input_format cannot apply"),
        ({"sql": "SELECT 1 AS y_true, (2 ** 100)::HUGEINT AS y_pred"}, "out of range"),
        ({"sql": "FROM connection"}, "Table with name connection does not exist"),
        ({"sql": LABELS, "truth_sql": "SELEC 1"}, "In the truth: The query failed. Parser Error"),
        ({}, "Name at least one file, or give sql"),
    ],
)
def test_what_is_refused(options, phrase):
    with refused("invalid_request", phrase):
        evaluate_files(**options)
    assert [path.name for path in Path().iterdir()] == ["a.csv"]


@pytest.mark.parametrize(
    ("query", "phrase"),
    [
        ("SELEC 1", 'Parser Error: syntax error at or near "SELEC"'),
        ("SELECT truth FROM 'a.csv'", 'Binder Error: Referenced column "truth" not found'),
        (
            "SELECT 1 AS y_true, if(range < 9e6, 1, error('a late fault')) AS y_pred FROM range(10_000_000)",
            "late fault",
        ),
    ],
)
def test_duckdbs_message_is_a_refusal(query, phrase, scratch):
    result = command("--sql", query)
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith("Error: The query failed. ")
    assert phrase in result.stderr
    assert "\\n" not in result.stderr
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize(
    "as_type",
    ["{}::DECIMAL(9, 2)", "{}::HUGEINT", "{}::UHUGEINT", "{}::BIGNUM", "{}::BOOLEAN", "{}::DOUBLE"],
)
def test_numbers_of_any_type_are_the_same_labels(as_type):
    assert scored(sql=f"SELECT t AS y_true, {as_type.format('p')} AS y_pred {ROWS}") == (4, 0.75)


@pytest.mark.parametrize(
    ("value", "path"),
    [
        ("{}::ENUM('c1', 'c0')", "r"),
        ("to_json({})", "r"),
        ("{}::VARIANT", "r"),
        ("union_value(word := {})", "r"),
        ("""{{'a "b"': [{{'c': to_json({}), 'd': (1::JSON, 2)}}]}}""", 'r.a "b".0.c'),
        ("MAP {{'k': to_json({})}}", "r.k"),
    ],
)
def test_text_of_any_type_is_the_same_labels(value, path):
    sql = f"SELECT 'c' || t AS y_true, {value.format('''('c' || p)''')} AS r {ROWS}"
    assert scored(sql=sql, y_pred_column=path) == (4, 0.75)


def test_jsons_null_is_missing():
    with refused("missing_values"):
        evaluate_files(sql=f"SELECT 'a' AS y_true, if(p = 1, 'null', '\"a\"')::JSON AS y_pred {ROWS}")


@pytest.mark.parametrize("scores", ["s", "s::JSON", "[1 - s, s]", "[1 - s, s]::DOUBLE[2]", "[1 - s, s]::JSON[]"])
def test_scores(scores):
    options = {"score_labels": [0, 1]} if "[" in scores else {}
    report = evaluate_files(sql=f"SELECT t AS y_true, {scores} AS y_score {ROWS}", **options)
    assert report.overall.log_loss == pytest.approx(log_loss([1, 1, 0, 0], [0.9, 0.3, 0.1, 0.2]))


def test_a_decimal_meets_the_threshold_that_it_equals():
    assert scored(sql=f"SELECT t AS y_true, s AS y_score {ROWS}", threshold=0.3) == (4, 1)


def test_a_sum_is_a_count():
    assert scored(sql=f"SELECT t AS y_true, p AS y_pred, sum(id) AS n {ROWS} GROUP BY ALL", count_column="n") == (
        10,
        0.8,
    )


@pytest.mark.parametrize("key", ["md5(id::TEXT)::UUID", "(id + 9007199254740992)::DECIMAL(20, 0)", "id::HUGEINT"])
def test_ids_match_their_text(key):
    truth_sql = f"SELECT {key}::TEXT AS id, t AS y_true {ROWS} ORDER BY s"
    assert scored(sql=f"SELECT {key} AS id, p AS y_pred {ROWS}", truth_sql=truth_sql) == (4, 0.75)


def test_times_do_not_follow_the_machines_zone(monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    times = "('2025-03-0' || ['1 00:30:00', '1 23:30:00', '2 01:00:00+02', '2 00:00:00Z'][id])::TIMESTAMPTZ"
    words = ["--sql", f"SELECT t AS y_true, p AS y_pred, {times} AS timestamp {ROWS}", "--window=1d", "--format=json"]
    groups = json.loads(subprocess.check_output([*COMMAND, *words]))["groups"]
    assert [(group["window_start"][:10], group["rows"]) for group in groups] == [("2025-03-01", 3), ("2025-03-02", 1)]


def test_a_name_may_stand_twice_unless_it_is_used():
    assert scored(sql=f"SELECT t AS y_true, p AS y_pred, t AS a, p::JSON AS a {ROWS}") == (4, 0.75)
    for twin in ("t", "t::JSON"):
        with refused("ambiguous_column", "stands 2 times"):
            evaluate_files(sql=f"SELECT t AS y_true, {twin} AS y_pred, p AS y_pred {ROWS}")


@pytest.mark.parametrize("rows", [4, 3 * BATCH_ROWS])
def test_fixes_are_tried_without_running_the_query_again(rows):
    assert BATCH_ROWS > TRIAL_ROWS
    sql = f"""COPY (SELECT 1 AS run) TO 'runs' (PER_THREAD_OUTPUT, APPEND);
        SELECT ['cat', 'dog'][range % 2 + 1] AS y_true, upper(y_true) AS y_pred FROM range({rows})"""
    with pytest.raises(ClassmetricsError) as refusal:
        evaluate_files(sql=sql)
    assert len(list(Path("runs").iterdir())) == 1
    assert scored(sql=sql, **refusal.value.fixes[0].options) == (rows, 1)


def test_a_fix_is_a_command_that_runs():
    Path("c.toml").write_text(f"sql = '''\nSELECT y_true, upper(y_pred) AS y_pred\n{ALL_FILES}'''")
    for words in (["a.csv", "--config=c.toml"], ["--sql", "SELECT y_true,\n upper(y_pred) AS y_pred FROM 'a.csv'"]):
        offered = next(line for line in command(*words).stderr.splitlines() if line.startswith("  classmetrics"))
        line = f"{shlex.quote(sys.executable)} -m {offered}"
        assert "75.0% of 4 rows" in subprocess.check_output(["bash", "-c", line], text=True)


def test_a_fix_does_not_repeat_a_password():
    result = command("--sql", "SELECT y_true, upper(y_pred) AS y_pred FROM 'a.csv' -- password=opensesame")
    assert "--sql ..." in result.stderr
    assert "opensesame" not in result.stderr


@pytest.mark.parametrize("words", [["a.csv", "--sql", ALL_FILES], ["--sql", "FROM 'a.csv'"]])
def test_the_output_does_not_overwrite_what_the_query_reads(words):
    assert "would overwrite a.csv" in command(*words, "--format=text", "-o", "a.csv").stderr


def test_no_extension_is_downloaded_unasked():
    assert setting("autoinstall_known_extensions") is False


def test_a_container_keeps_room_for_the_rest(monkeypatch):
    monkeypatch.setattr(container, "memory_limit", lambda: 2 << 30)
    monkeypatch.setattr("os.cpu_count", lambda: 64)
    assert (setting("memory_limit"), setting("threads")) == ("512.0 MiB", 2)


def test_it_spills_to_a_folder_of_its_own(scratch):
    sql = f"""SET memory_limit = '40MB'; SET threads = 1;
        CREATE TABLE big AS SELECT md5(range::TEXT) FROM range(2_000_000);
        {LABELS} WHERE (SELECT bool_and(starts_with(path, '{scratch}')) FROM duckdb_temporary_files())"""
    assert scored(sql=sql) == (4, 0.75)
    assert ([path.name for path in Path().iterdir()], list(scratch.iterdir())) == (["a.csv"], [])


def test_it_needs_no_folder_to_write_in(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "/dev/null/none")
    assert scored(sql=LABELS) == (4, 0.75)
    assert setting("temp_directory") == ""
    assert "Set TMPDIR" in command("-", "--sql", ALL_FILES, input="y_true,y_pred\n1,1\n").stderr


def test_memory_does_not_grow_with_the_rows():
    def peak(rows):
        sql = f"SELECT range % 5 AS y_true, (range % 7)::HUGEINT AS y_pred FROM range({rows}) WHERE len($files) = 1"
        script = f"""import classmetrics
assert classmetrics.evaluate_files("a.csv", sql={sql!r}).rows == {rows}
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])"""
        return int(subprocess.check_output([sys.executable, "-c", script])) >> 10

    assert peak(30_000_000) < peak(1_000_000) + 100  # held whole, the result would take 450 MiB


@pytest.mark.parametrize("early_rows", [0, 3_000_000])
def test_ctrl_c_stops_a_query_that_gives_nothing(early_rows, scratch):
    sql = f"""COPY (SELECT 1) TO 'started.csv';
        SELECT 1 AS y_true, 1 AS y_pred FROM range(1_000_000_000_000) WHERE range < {early_rows} OR hash(range) = 7"""
    with subprocess.Popen([*COMMAND, "--sql", sql], stderr=subprocess.PIPE) as process:
        try:
            wait_until(Path("started.csv").exists)
            used = psutil.Process(process.pid).cpu_times
            enough = used().user + 1  # to be past the early rows
            wait_until(lambda: used().user > enough)
            process.send_signal(signal.SIGINT)
            assert (process.wait(30), process.stderr.read()) == (130, b"")
        finally:
            process.kill()
    assert list(scratch.iterdir()) == []


def test_without_duckdb_only_sql_is_refused():
    script = "import sys; sys.modules['duckdb'] = None; from classmetrics.cli import main; main()"
    plain, query = (
        subprocess.run([sys.executable, "-c", script, "evaluate", *words], capture_output=True, text=True)
        for words in (["a.csv"], ["--sql", LABELS])
    )
    assert (plain.returncode, query.returncode) == (0, 2)
    assert 'pip install ".[sql]"' in query.stderr


@pytest.mark.parametrize("name", ["sql", "truth_sql"])
def test_the_service_refuses_sql_and_never_loads_duckdb(name, http, service):
    query = f"COPY (SELECT 1) TO '{Path('ran.csv').absolute()}'; {LABELS}"
    table = Path("a.csv").read_bytes()
    for reply in (
        http.post("/v1/evaluate", json={"y_true": [1], "y_pred": [1], name: query}),
        http.post("/v1/evaluate", content=table, params={name: query}, headers={"content-type": "text/csv"}),
        http.post("/v1/evaluate", files={"file": ("a.csv", table)}, params={name: query}),
    ):
        assert reply.status_code == 422
        assert "The service never runs SQL" in reply.json()["detail"]
    assert not Path("ran.csv").exists()
    server = psutil.Process(service.process.pid)
    libraries = " ".join(part.path for process in (server, *server.children(True)) for part in process.memory_maps())
    assert "numpy" in libraries
    assert "_duckdb" not in libraries


def test_a_file_of_data_cannot_bring_sql():
    Path("request.json").write_text(json.dumps({"y_true": [1], "y_pred": [1], "sql": LABELS}))
    with refused("invalid_request", '"sql" is not known'):
        evaluate_files("request.json")

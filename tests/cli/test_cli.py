"""`classmetrics evaluate`"""

import gzip
import json
import os
import pty
import select
import shlex
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from click.testing import CliRunner

from classmetrics import Client, evaluate, evaluate_files, pipeline
from classmetrics.cli import evaluate as command_module
from classmetrics.cli import main
from classmetrics.cli.flags import read_flags
from classmetrics.schemas.formats import FORMATS
from classmetrics.schemas.options import COMPARE_ONLY, Options, from_values
from tests.helpers import assert_close, parquet
from tests.serving import EXAMPLES, wait_until

DIGITS = EXAMPLES / "digits.csv"
CSV = "y_true,y_pred\na,a\na,b\nb,b\n"
COMMAND = [sys.executable, "-m", "classmetrics", "evaluate"]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text(CSV)


def run(*arguments, **options):
    return CliRunner().invoke(main, ["evaluate", *map(str, arguments)], catch_exceptions=False, **options)


def report(*arguments, **options):
    result = run(*arguments, "--format=json", **options)
    assert (result.exit_code, result.stderr) == (0, "")
    return json.loads(result.stdout)


def options_of(*words):
    return read_flags(command_module.evaluate.make_context("evaluate", ["a.csv", *words]).params)


def mock_service(monkeypatch, handler):
    mocked = partial(Client, retries=0, transport=httpx.MockTransport(handler))
    monkeypatch.setattr("classmetrics.client.Client", mocked)
    return "--url=http://service.test"


def test_it_prints_the_table():
    result = run(DIGITS)
    table = result.stdout.replace(f"input {DIGITS}\n", "")
    assert (result.exit_code, table, result.stderr) == (0, f"{evaluate_files(DIGITS)}\n", "")


@pytest.mark.parametrize(
    ("least", "status", "verdict"), [(0.5, 0, "pass"), (0.99, 1, "fail"), (0.83, 3, "inconclusive")]
)
@pytest.mark.parametrize("remote", [False, True])
def test_the_verdict_is_the_exit_status(service, least, status, verdict, remote):
    flags = ["--gate", f"macro.f1 >= {least}", "--confidence-level=0.95", "--format=json"]
    result = run(DIGITS, *flags, *["--url", service.url] * remote)
    assert (result.exit_code, json.loads(result.stdout)["verdict"]) == (status, verdict)


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ("", "FILE"),
        ("nothing*.csv", "No file matches"),
        ("a.csv --y-true-column label", "column_not_found"),
        ("a.csv --betta 2", "--beta"),
        ("a.csv --beta high", "beta"),
        ("a.csv --beta 1 --beta 2", "given 2 times"),
        ("a.csv --gate macro.f2>=1", "macro.f"),
        ("a.csv --top-k 2", "cannot apply"),
        ("a.csv --job nightly", "go together"),
        ("a.csv --output ./a.csv --format text", "would overwrite"),
        ("a.csv -o a.json -o b.html --format text", "format cannot apply"),
        ("a.csv -o a.txt -o b.html --include counts", "None of the outputs can show counts"),
        ("a.csv --reference-until 1d", "use with window"),
        ("a.csv --y-true-column label -o r.json -o r.xml", '".xml", which is no format of ours: .json'),
        # These too are found before the file's own fault, and so before the work.
        ("a.csv --y-true-column label --output nowhere/report.json", "nowhere"),
        ("a.csv --y-true-column label --url somewhere", "should look like"),
    ],
)
def test_bad_input_exits_with_2(arguments, phrase):
    result = run(*arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert phrase in result.stderr
    assert "Traceback" not in result.stderr
    assert Path("a.csv").read_text() == CSV


@pytest.mark.parametrize(("error", "status"), [(ZeroDivisionError, 2), (KeyboardInterrupt, 130)])
def test_a_crash_does_not_read_as_a_failed_gate(monkeypatch, error, status):
    def crash(_):
        raise error

    monkeypatch.setattr(pipeline, "report", crash)
    assert run("a.csv").exit_code == status


def test_a_closed_pipe_does_not_change_the_exit_status(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        done = subprocess.run([*COMMAND, "a.csv", "--gate=macro.f1>=1"], stdout=pipe, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (1, b"")


def test_files_of_several_formats_are_one_table():
    Path("deep/er").mkdir(parents=True)
    Path("deep/er/b.parquet").write_bytes(parquet({"y_pred": ["c"], "y_true": ["b"]}))
    Path("c.jsonl.gz").write_bytes(gzip.compress(b'{"y_true": "c", "y_pred": "c"}\n'))
    found = report("a.csv", "*.csv", "**/*.parquet", "c.jsonl.gz")  # a.csv is named twice, and counted once
    assert found["per_class"] == evaluate(list("aabbc"), list("abbcc")).to_dict()["per_class"]


def test_an_error_names_the_file_and_its_row():
    Path("b.csv").write_text("y_true,y_pred\na,a\n,b\n")
    assert "row 2 of b.csv" in run("*.csv").stderr


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (CSV.encode(), []),
        (gzip.compress(CSV.encode()), []),
        (CSV.encode("utf-16"), ["--charset=utf-16"]),
        (parquet({"y_true": list("aab"), "y_pred": list("abb")}), []),
        (json.dumps({"y_true": list("aab"), "y_pred": list("abb")}).encode(), ["--input-format=json"]),
    ],
    ids=["csv", "gzip", "utf-16", "parquet", "json"],
)
def test_standard_input(content, flags):
    assert report("-", *flags, input=content)["per_class"] == report("a.csv")["per_class"]


@pytest.mark.parametrize(
    ("name", "flags", "format"),
    [
        ("r.JSON", [], "json"),
        ("r.html", [], "html"),
        ("r.prom", [], "prometheus"),
        ("r", [], "text"),
        ("r.log", ["--format=text"], "text"),
        ("r.json", ["--format=text"], "text"),
    ],
)
def test_output_takes_its_format_from_the_extension(name, flags, format):
    result = run("a.csv", "--output", name, *flags)
    assert (result.exit_code, result.output) == (0, "")
    assert Path(name).read_text() == run("a.csv", "--format", format).stdout


@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.parametrize("include", [[], ["--include=curves"]])
def test_each_of_several_outputs_is_as_it_would_be_alone(service, remote, include):
    Path("s.csv").write_text("y_true,y_score,region\n0,0.1,eu\n1,0.7,eu\n0,0.6,us\n1,0.9,us\n")
    common = ["s.csv", "--group-by=region", *["--url", service.url] * remote]
    result = run(*common, *include, *(f"--output=r{format.extension}" for format in FORMATS.values()), "-o", "-")
    assert (result.exit_code, result.stdout) == (0, Path("r.txt").read_text())
    for name, format in FORMATS.items():
        alone = run(*common, *include * ("curves" in format.shows), "--format", name)
        assert Path(f"r{format.extension}").read_text() == alone.stdout, name


def test_among_several_outputs_the_format_is_for_those_whose_extension_says_nothing():
    assert run("a.csv", "--format=prometheus", "-o", "summary", "-o", "r.json").exit_code == 0
    assert Path("summary").read_text() == run("a.csv", "--format=prometheus").stdout
    assert json.loads(Path("r.json").read_text())["rows"] == 3


def test_an_output_that_may_not_be_written_is_refused_before_the_work(monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anything
    assert "may not be written" in run("a.csv", "--y-true-column=label", "-o", "r.json").stderr


def test_with_an_output_the_verdict_and_its_reason_reach_the_log():
    result = run("a.csv", "--gate=macro.f1 >= 0.9", "-o", "r.json")
    summary = json.loads(Path("r.json").read_text())["summary"]
    assert (result.exit_code, result.stdout, result.stderr) == (1, "", f"verdict fail. {summary}\n")
    assert "macro.f1 >= 0.9" in summary
    assert run("a.csv", "--gate=macro.f1 >= 0.9", "-o", "r.json", "-o", "-").stderr == ""  # the report has it


@pytest.mark.parametrize(
    "arguments",
    [
        [DIGITS, "--y-baseline-column=old_model", "--confidence-level=0.9"],
        [EXAMPLES / "tumours.csv", "--pos-label=malignant"],
        [EXAMPLES / "digit_tags.csv", "--multilabel"],
    ],
)
def test_a_service_gives_the_same_report(service, arguments):
    assert_close(report(*arguments, "--url", service.url), report(*arguments))
    for format in ("--format=text", "--format=html"):
        remote = run(*arguments, format, "--url", service.url)
        assert (remote.exit_code, remote.stdout) == (0, run(*arguments, format).stdout)


@pytest.mark.parametrize("policy", ["drop", "estimate"])
def test_a_period_with_no_truth_is_the_same_with_a_service(service, policy):
    Path("a.csv").write_text("y_true,y_pred\n,a\n,b\n")
    arguments = "a.csv", "--missing-truth", policy, "--format=prometheus"
    remote = run(*arguments, "--url", service.url)
    assert (remote.exit_code, remote.stdout) == (0, run(*arguments).stdout)


def test_a_service_gets_the_tally_and_the_key(monkeypatch):
    requests = []

    def answer(request):
        requests.append(request)
        return httpx.Response(200, json=evaluate([1], [1]).to_dict())

    report(DIGITS, mock_service(monkeypatch, answer), env={"CLASSMETRICS_TOKEN": "sesame"})
    (request,) = requests
    counts = json.loads(request.content)["count"]
    assert request.headers["authorization"] == "Bearer sesame"
    assert len(counts) <= 4 * 4 < sum(counts) == evaluate_files(DIGITS).rows


@pytest.mark.parametrize(("scheme", "phrase"), [("socks5", "socksio is missing"), ("nonsense", "should start with")])
def test_a_push_names_a_proxy_setting_that_cannot_work(monkeypatch, scheme, phrase):
    monkeypatch.setitem(sys.modules, "socksio", None)
    result = run("a.csv", "--push-gateway=http://gateway.test", "--job=m", env={"all_proxy": f"{scheme}://proxy.test"})
    assert result.exit_code == 2
    assert phrase in result.stderr


def test_no_service_exits_with_2(monkeypatch):
    def refuse(_):
        raise httpx.ConnectError("refused")

    result = run("a.csv", mock_service(monkeypatch, refuse))
    assert result.exit_code == 2
    assert "No answer from http://service.test" in result.stderr


@pytest.mark.parametrize(
    ("flags", "rows"),
    [
        ("--since=90m", 1),
        ("--since=12h", 2),
        ("--since=7d", 3),
        ("--since=2w --until=1d", 2),
        ("--since=2020-01-01", 5),
    ],
)
def test_since_and_until_take_an_age(flags, rows):
    times = [datetime.now(UTC) - timedelta(hours=hours) for hours in (0, 6, 72, 240, 1000)]
    Path("log.csv").write_text("y_true,y_pred,timestamp\n" + "".join(f"a,a,{time.isoformat()}\n" for time in times))
    assert report("log.csv", *flags.split())["rows"] == rows


@pytest.mark.parametrize(
    ("flags", "start"),
    [
        ("--reference-until=7d --window=1d", "2025-03-13T00:00:00+00:00"),
        ("--reference-until=7d --window=1d --timezone=America/New_York", "2025-03-12T00:00:00-04:00"),
        ("--reference-until=90m --window=1h", "2025-03-19T22:00:00+00:00"),
        ("--reference-until=1w --window=1mo", "2025-03-01T00:00:00+00:00"),
        ("--reference-until=2025-03-01T09:00 --window=1d", "2025-03-01T09:00"),  # a time is meant as it is
    ],
)
def test_the_age_of_the_reference_is_rounded_down_to_its_window(monkeypatch, flags, start):
    clock = SimpleNamespace(now=lambda zone: datetime(2025, 3, 20, 0, 7, tzinfo=zone))
    monkeypatch.setattr("classmetrics.request.ages.datetime", clock)
    assert options_of(*flags.split()).reference_until == start


@pytest.mark.parametrize(("flags", "time"), [(["--reference-until=1w"], "00:00"), ([], "00:07")])
def test_for_drift_the_period_is_whole_windows_too(monkeypatch, flags, time):
    clock = SimpleNamespace(now=lambda zone: datetime(2025, 3, 20, 0, 7, tzinfo=zone))
    monkeypatch.setattr("classmetrics.request.ages.datetime", clock)
    options = options_of("--window=1d", "--since=2w", "--until=0d", *flags)
    assert (options.since, options.until) == (f"2025-03-06T{time}:00+00:00", f"2025-03-20T{time}:00+00:00")


@pytest.mark.parametrize(
    ("flags", "status"), [("--since=1d", 3), ("--since=1d --looks=1", 1), ("--since=2025-01-01", 1)]
)
def test_a_period_given_as_an_age_is_judged_as_one_of_a_month_of_hourly_runs(flags, status):
    now = datetime.now(UTC).isoformat()
    Path("log.csv").write_text("y_true,y_pred,timestamp\n" + f"a,a,{now}\n" * 765 + f"a,b,{now}\n" * 235)
    assert run("log.csv", "--confidence-level=0.95", "--gate=overall.accuracy>=0.8", *flags.split()).exit_code == status


def test_prometheus_takes_a_period_with_no_truth_beside_another_output():
    result = run("-", "--missing-truth=drop", "-o", "r.json", "-o", "r.prom", input="y_true,y_pred\n,a\n")
    assert result.exit_code == 0
    assert 'classmetrics_rows{scope="all"} 0' in Path("r.prom").read_text()


@pytest.mark.parametrize("name", [name for name in Options.model_fields if name not in COMPARE_ONLY])
def test_every_option_is_a_flag_and_a_key_of_the_config_file(name):
    (example,) = Options.model_fields[name].examples
    items = list(map("=".join, example.items())) if isinstance(example, dict) else example
    words = [f"--{name.replace('_', '-')}={item}" for item in (items if isinstance(items, list) else [items])]
    expected = from_values({name: example}).given()
    assert options_of(*([f"--{name}"] if name in ("ordinal", "flatten") else words)).given() == expected

    table = isinstance(example, dict) and ", ".join(f'{old} = "{new}"' for old, new in example.items())
    Path("c.toml").write_text(f"{name} = {'{' + table + '}' if table else json.dumps(example)}")
    assert options_of("--config=c.toml").given() == expected


def test_a_label_in_a_flag_takes_the_type_of_the_columns():
    found = report("-", "--label=2", "--label=1", input="y_true,y_pred\n1,1\n2,3\n")
    assert [row["label"] for row in found["per_class"]] == [2, 1]


def test_the_examples_in_the_help_parse():
    lines = [shlex.split(line) for line in run("--help").stdout.splitlines() if "  classmetrics evaluate" in line]
    assert lines
    for words in lines:
        read_flags(command_module.evaluate.make_context("evaluate", words[2:]).params)


def test_a_terminal_sees_progress_on_long_work():
    terminal, device = pty.openpty()
    pipes, environment = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE), os.environ | {"TERM": "xterm"}
    shown, batches = bytearray(), []

    def feed():  # the work lasts until progress shows
        batches.append(process.stdin.write(b"a,b\n" * 100_000))
        while select.select([terminal], [], [], 0)[0]:
            shown.extend(os.read(terminal, 4096))
        return b"rows read" in shown

    with subprocess.Popen([*COMMAND, "-", "--format=json"], stderr=device, env=environment, **pipes) as process:
        os.close(device)
        process.stdin.write(b"y_true,y_pred\n")
        wait_until(feed, seconds=60)
        process.stdin.close()
        with open(terminal, "rb", buffering=0) as screen, suppress(OSError):  # Linux ends a terminal with an error
            screen.read()
        assert json.load(process.stdout)["rows"] == len(batches) * 100_000


def test_a_log_sees_no_progress(monkeypatch):
    monkeypatch.setattr(command_module, "_QUIET_SECONDS", -1)
    assert run("a.csv", env={"FORCE_COLOR": "1"}).stderr == ""

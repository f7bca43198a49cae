"""The instance that the manifests start with. It reads 512 MiB from a control group's files, which nothing enforces."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import polars as pl
import pytest

from benchmarks.load import SMALL, Call, large_json, ordinary_calls
from benchmarks.tools import MIB, Connection, predictions, watching
from classmetrics.formats.kinds import CSV, PARQUET
from classmetrics.settings import load_settings
from tests.serving import free_port, listening

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's figures")]

IN_CONTAINER = """
import pathlib, sys
from classmetrics import container
from classmetrics.cli import main
container.ROOT = pathlib.Path(sys.argv.pop())
main()
"""


@pytest.fixture(scope="module")
def instance(tmp_path_factory):
    root, port = tmp_path_factory.mktemp("root"), free_port()
    for name, content in {"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": f"{512 * MIB}\n"}.items():
        (root / name).parent.mkdir(parents=True)
        (root / name).write_text(content)
    with listening([sys.executable, "-c", IN_CONTAINER, "serve", f"--port={port}", root], port) as service:
        yield service


@pytest.fixture
def send(instance):
    """Gives a call's status and reply. The memory is watched for the whole test."""

    def send(call):
        connection = Connection(instance.port)
        with closing(connection._http):
            status, _, content = call.send(connection)
        return status, json.loads(content)

    with watching(instance.process.pid) as peak:
        yield send
    assert peak.mib < 512


@pytest.fixture(scope="module")
def too_large():
    random = np.random.default_rng(0)
    scored = predictions(6_000_000, 2).with_columns(y_score=random.integers(0, 1000, 6_000_000) / 1000)
    cells = pl.DataFrame({name: random.integers(0, 100_000, 1_990_000) for name in ("y_true", "y_pred")})
    return [
        Call.of("many scores", scored, PARQUET),
        Call.of("many cells", cells, CSV, "?confidence_level=0.95"),
        Call("many lists", b'{"y_true":[[' + b"[]," * 10**7 + b'[]]],"y_pred":[1]}'),
    ]


def test_the_log_starts_with_the_sizes(instance):
    line = json.loads(instance.log.splitlines()[0])
    assert (line["level"], line["workers"]) == ("info", 1)
    assert line["memory_bytes"] == line["most_memory_bytes"] == 512 * MIB


def test_ordinary_large_requests_are_answered(send):
    for call in ordinary_calls():
        assert send(call)[0] == 200, call.name


def test_what_it_cannot_hold_is_refused_with_advice(send, too_large):
    for call in too_large:
        status, problem = send(call)
        assert status == 413, call.name
        assert "send a tally" in problem["detail"]
        assert "More memory for the service" in problem["detail"]
    status, problem = send(Call("a long body", bytes(33 * MIB), CSV))
    assert (status, "Send a tally" in problem["detail"]) == (413, True)
    assert "More memory for the service" in problem["detail"]
    assert "The setting" not in problem["detail"]  # to raise it alone would shrink the worker


def test_a_report_that_is_too_large_is_refused_with_fixes_and_the_advice_to_add_memory(send):
    grouped = predictions(100_000, 2).with_columns(g=np.arange(100_000) // 10)
    status, problem = send(Call.of("groups", grouped, CSV, "?group_by=g&confidence_level=0.95"))
    assert (status, "More memory for the service" in problem["detail"]) == (413, True)
    assert {"confidence_level": None} in [fix["options"] for fix in problem["fixes"]]
    assert send(Call.of("groups", grouped, CSV, "?group_by=g"))[0] == 200


def test_requests_at_the_limits_all_at_once_fit_and_small_ones_pass(send, too_large):
    large = [*too_large, large_json(load_settings(memory_bytes=512 * MIB))]
    mid_sized = Call.of("mid-sized", predictions(100_000, 300), CSV, "?confidence_level=0.95")
    small = [SMALL, Call.of("a small file", predictions(100, 5), PARQUET)]
    for first in range(len(large)):
        with ThreadPoolExecutor(12) as threads:
            costly = threads.map(send, [*large[first:], *large, *[mid_sized] * 4])
            assert {send(call)[0] for call in small * 10} == {200}
        assert {status for status, _ in costly} <= {200, 413, 503}
    assert send(large[-1])[0] == 200

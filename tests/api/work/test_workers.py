"""When workers come and go, what they are given, and what happens at their cap."""

import asyncio
import json
import signal
import sys
from contextlib import closing

import httpx
import psutil
import pytest

from classmetrics.api.http.admission import Admission
from classmetrics.api.work import pool as pool_module
from classmetrics.api.work.jobs import Job
from classmetrics.api.work.pool import Order, Pool
from classmetrics.api.work.worker import Worker
from classmetrics.formats.kinds import Encoding
from classmetrics.schemas.limits import MIB, Limits
from classmetrics.schemas.options import Options
from classmetrics.schemas.tasks import SINGLE_LABELS
from classmetrics.settings import Settings
from tests.api.http.test_http import CSV, ROWS, own_metrics
from tests.helpers import refused
from tests.serving import serving, wait_until

MID_SIZED = b"y_true,y_pred\n" + b"a,a\n" * 10_000
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps a process's memory")


def test_a_worker_is_there_only_while_it_is_needed_and_has_no_key(monkeypatch):
    monkeypatch.setenv("classmetrics_token", "sesame")
    with (
        serving(api_keys="sesame", worker_idle_seconds=2) as service,
        httpx.Client(base_url=service.url, headers={"authorization": "Bearer sesame"}, timeout=60) as http,
    ):
        workers = psutil.Process(service.process.pid).children
        assert http.post("/v1/evaluate", json=ROWS).is_success
        for _ in range(2):
            assert workers() == []
            assert http.post("/v1/evaluate", content=MID_SIZED, headers=CSV).json()["rows"] == 10_000
            (worker,) = workers()
            assert "sesame" not in str((worker.environ(), worker.cmdline()))
            assert http.post("/v1/evaluate", content=MID_SIZED, headers=CSV).is_success
            assert workers() == [worker]
            wait_until(lambda: not workers())
        assert own_metrics(service.url)["worker_restarts_total", "mid_sized"] == 0


def test_sizes_past_the_memory_are_obeyed_with_a_warning():
    with serving(memory_bytes=512 * MIB, work_memory_bytes=1024 * MIB) as service:
        line = json.loads(service.log.splitlines()[0])
    assert (line["level"], line["work_memory_bytes"]) == ("warning", 1024 * MIB)


def with_pool(steps):
    """Gives `steps` a pool of 128 MiB, and a way to have it score a body."""

    async def run():
        with closing(Pool(1, 128 * MIB, Settings())) as pool:

            async def score(body, media_type="text/csv"):
                job = Job(Encoding(media_type), Options(), SINGLE_LABELS, "json")
                return await pool.run(Order(job, bytearray(body), Admission(Settings()).admit(), bool), Limits())

            await steps(pool, score)

    asyncio.run(run())


@on_linux
def test_a_worker_cannot_pass_its_memory_even_unwatched(monkeypatch):
    async def steps(pool, score):
        assert (await score(MID_SIZED)).rows == 10_000
        with refused("limit_exceeded", "More memory for the service"):
            await score(b'{"y_true":[[' + b"[]," * 3_000_000 + b'[]]],"y_pred":[1]}', "application/json")

    monkeypatch.setattr(pool_module, "_WATCH_SECONDS", 600)
    with_pool(steps)


@on_linux
def test_a_job_is_not_refused_for_what_earlier_ones_left_behind():
    async def steps(pool, score):
        await score(MID_SIZED)
        (worker,) = pool._idle
        worker._process.rlimit(psutil.RLIMIT_DATA, (worker._process.memory_info().data,) * 2)
        assert (await score(MID_SIZED + b"a,a\n" * 10**6)).rows == 1_010_000
        assert not worker.is_alive

    with_pool(steps)


@on_linux
@pytest.mark.parametrize(
    ("room", "code", "phrase"), [(MIB, "limit_exceeded", "bytes of memory"), (100 * MIB, "overloaded", "died")]
)
def test_a_crash_near_the_cap_is_put_down_to_memory(monkeypatch, room, code, phrase):
    async def crash(worker, head, content):
        await asyncio.sleep(0.1)  # the pool looks at it meanwhile
        worker._process.rlimit(psutil.RLIMIT_CORE, (0, 0))
        worker._process.send_signal(signal.SIGABRT)

    async def steps(pool, score):
        with refused(code, phrase):
            await score(MID_SIZED)

    monkeypatch.setattr("classmetrics.api.work.worker.room_under_cap", lambda _: room)
    monkeypatch.setattr(Worker, "send", crash)
    with_pool(steps)

"""Data, timing and memory readings that the benchmarks share."""

import asyncio
import http.client
import io
import json
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle

import numpy as np
import polars as pl
import psutil
import uvloop

from classmetrics.formats.kinds import ARROW_STREAM, CSV, JSON, PARQUET

MIB = 2**20


def predictions(rows: int, classes: int, text: bool = False, seed: int = 0) -> pl.DataFrame:
    """A model that is right on about 80% of the rows."""
    random = np.random.default_rng(seed)
    truth = random.permutation(np.arange(rows) % classes)
    predicted = np.where(random.random(rows) < 0.8, truth, random.integers(0, classes, rows))
    frame = pl.DataFrame({"y_true": truth, "y_pred": predicted})
    return frame.select(pl.format("class_{}", name).alias(name) for name in frame.columns) if text else frame


def encoded(frame: pl.DataFrame, media_type: str) -> bytes:
    if media_type == JSON:
        return json.dumps(frame.to_dict(as_series=False)).encode()
    file = io.BytesIO()
    {CSV: frame.write_csv, PARQUET: frame.write_parquet, ARROW_STREAM: frame.write_ipc_stream}[media_type](file)
    return file.getvalue()


class Connection:
    """The standard library's client, which adds less time of its own than httpx."""

    def __init__(self, port: int) -> None:
        self._http = http.client.HTTPConnection("127.0.0.1", port, timeout=300)

    def ask(self, path: str, body: bytes | None = None, media_type: str = JSON) -> tuple[int, bytes]:
        headers = {"Content-Type": media_type} | (
            {"Content-Encoding": "gzip"} if body and body[:2] == b"\x1f\x8b" else {}
        )
        try:
            self._http.request("GET" if body is None else "POST", path, body, headers)
            reply = self._http.getresponse()
            return reply.status, reply.read()
        except OSError:
            self._http.close()
            raise

    def post(self, path: str, body: bytes, media_type: str = JSON) -> bytes:
        status, content = self.ask(path, body, media_type)
        assert status == 200, content
        return content


def requests_a_second(port: int, path: str, bodies: list[bytes], connections: int = 16, seconds: float = 1) -> float:
    """Each connection sends its next request once it has its answer. Bare sockets leave the cores to the server."""
    head = f"POST {path} HTTP/1.1\r\nHost: x\r\nContent-Type: {JSON}\r\nContent-Length: %d\r\n\r\n".encode()
    requests = cycle([head % len(body) + body for body in bodies])

    async def call(end: float) -> int:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        answered = 0
        while time.perf_counter() < end:
            writer.write(next(requests))
            reply = (await reader.readuntil(b"\r\n\r\n")).lower()
            assert reply.startswith(b"http/1.1 200"), reply
            await reader.readexactly(int(reply.partition(b"content-length:")[2].split()[0]))
            answered += 1
        writer.close()
        return answered

    async def call_all() -> float:
        start = time.perf_counter()
        answered = await asyncio.gather(*(call(start + seconds) for _ in range(connections)))
        return sum(answered) / (time.perf_counter() - start)

    return uvloop.run(call_all())


def medians(tasks: dict[str, Callable[[], object]], rounds: int = 5, seconds: float = 0.3) -> dict[str, float]:
    """Milliseconds for each task. They take turns, so that a slow spell of the machine falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in tasks}
    for _ in range(rounds):
        for name, task in tasks.items():
            end = time.perf_counter() + seconds
            while (start := time.perf_counter()) < end:
                task()
                times[name].append(time.perf_counter() - start)
    return {name: 1000 * statistics.median(values) for name, values in times.items()}


def memory(pid: int) -> float:
    """MiB that a process and its children hold: their summed PSS, if they had the machine to themselves.

    PSS itself would split the libraries' pages with every other Python process, the benchmark's own too. So those
    pages count in full here, and once.
    """
    own, files = 0, 0
    with suppress(psutil.Error):
        for process in (parent := psutil.Process(pid), *parent.children()):
            with suppress(psutil.Error):
                held = process.memory_info()
                shared = getattr(held, "shared", 0)  # only Linux tells
                own, files = own + held.rss - shared, max(files, shared)
    return (own + files) / MIB


@dataclass
class Peak:
    mib: float = 0


@contextmanager
def watching(pid: int) -> Iterator[Peak]:
    peak, done = Peak(), threading.Event()

    def watch() -> None:
        while not done.wait(0.01):
            peak.mib = max(peak.mib, memory(pid))

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield peak
    finally:
        done.set()
        thread.join()


def table(*header: str) -> None:
    print(f"\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def ms(value: float) -> str:
    return f"{value:,.0f} ms" if value >= 100 else f"{value:.3g} ms"

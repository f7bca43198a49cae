"""Load on the service, on loopback and bounded in time. Every 200 is checked against the right answer.

python -m benchmarks.load [ordinary] [starvation] [soak] [worst] [--seconds 60] [--memory 512]

Memory is the summed PSS of the server and its workers. `--memory` sizes the service for so many MiB.
"""

import argparse
import gzip
import json
import random
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import msgspec
import numpy as np
import polars as pl

from benchmarks.tools import MIB, Connection, encoded, memory, ms, predictions, row, table, watching
from classmetrics.formats.kinds import CSV, JSON, JSON_LINES, PARQUET
from classmetrics.settings import Settings, load_settings
from tests.serving import Service, serving


class _Checked(msgspec.Struct):
    rows: int
    overall: dict


@dataclass(frozen=True)
class Call:
    name: str
    body: bytes | None
    media_type: str = JSON
    path: str = "/v1/evaluate"
    answer: tuple[int, float] | None = None  # rows, and the share that is right
    status: int = 200

    @classmethod
    def of(cls, name: str, frame: pl.DataFrame, media_type: str, path: str = "", body: bytes | None = None) -> "Call":
        answer = len(frame), (frame["y_true"] == frame["y_pred"]).mean()
        return cls(name, body or encoded(frame, media_type), media_type, "/v1/evaluate" + path, answer)

    def send(self, connection: Connection) -> tuple[int, float, bytes]:
        """The status, the milliseconds and the reply."""
        start = time.perf_counter()
        status, content = connection.ask(self.path, self.body, self.media_type)
        took = 1000 * (time.perf_counter() - start)
        if status == 200 and self.answer:
            report = msgspec.json.decode(content, type=_Checked)
            accuracy = report.overall.get("accuracy", report.overall.get("subset_accuracy"))
            assert np.allclose((report.rows, accuracy), self.answer, rtol=0, atol=1e-9), self.name
        return status, took, content


def keep_calling(service: Service, calls: list[Call], weights: list[float], until: float, pause: float = 0) -> list:
    connection, results = Connection(service.port), []
    while time.monotonic() < until and len(results) < 100_000:
        (call,) = random.choices(calls, weights)
        status, took, content = call.send(connection)
        assert status in (call.status, 503), (call.name, content)
        results.append((call.name, status, took))
        time.sleep(0.5 if status == 503 else pause)
    return results


def summary(results: list, seconds: float) -> None:
    table("Request", "Answered", "Per second", "Median", "p99", "503")
    for name in sorted({name for name, _, _ in results}):
        took = [took for own, status, took in results if own == name and status != 503]
        refused = sum(own == name and status == 503 for own, status, _ in results)
        row(
            name,
            f"{len(took):,}",
            f"{len(took) / seconds:.1f}",
            *map(ms, np.percentile(took or [0], [50, 99])),
            f"{refused:,}",
        )


SMALL = Call.of("100 rows, JSON", predictions(100, 5), JSON)
PROBE = Call("/healthz", None, path="/healthz")


def large_json(settings: Settings) -> Call:
    """Nearly the largest body that the service takes."""
    call = Call.of("", predictions(8_600_000 * settings.max_body_bytes // (64 * MIB), 20), JSON)
    assert 0.89 < len(call.body) / settings.max_body_bytes < 1
    return replace(call, name=f"{len(call.body) / 1e6:.0f} MB, JSON")


def ordinary_calls() -> Iterator[Call]:
    """Large requests that even the smallest instance must answer."""
    scores = np.random.default_rng(0).random(10**6)
    scored = predictions(10**6, 2).with_columns(y_score=scores, y_pred=(scores > 0.5).astype(int))
    for name, frame in (("1M text pairs", predictions(10**6, 20, text=True)), ("1M scores", scored)):
        for kind, media_type in (("JSON", JSON), ("CSV", CSV), ("Parquet", PARQUET)):
            yield Call.of(f"{name}, {kind}", frame, media_type)


def ordinary(service: Service, settings: Settings, seconds: float) -> None:
    table("One at a time", "Statuses", "Median", "Peak memory")
    for call in ordinary_calls():
        with watching(service.process.pid) as peak:
            statuses, took, _ = zip(*(call.send(Connection(service.port)) for _ in range(5)), strict=True)
        row(call.name, ", ".join(map(str, sorted(set(statuses)))), ms(np.median(took)), f"{peak.mib:,.0f} MiB")


def starvation(service: Service, settings: Settings, seconds: float) -> None:
    large = large_json(settings)
    small_file = Call.of("100 rows, Parquet", predictions(100, 5), PARQUET)
    until = time.monotonic() + seconds
    with ThreadPoolExecutor(5) as threads:
        callers = [threads.submit(keep_calling, service, [call], [1], until) for call in (large, large)]
        callers += [threads.submit(keep_calling, service, [c], [1], until, 0.02) for c in (PROBE, SMALL, small_file)]
    summary([result for caller in callers for result in caller.result()], seconds)


def soak(service: Service, settings: Settings, seconds: float) -> None:
    million = predictions(10**6, 20, text=True)
    mix = {
        SMALL: 60,
        PROBE: 10,
        Call.of("10,000 rows, CSV, intervals", predictions(10_000, 50), CSV, "?confidence_level=0.95"): 15,
        Call.of("1M rows, Parquet", million, PARQUET): 2,
        Call.of("1M rows, JSON", million, JSON): 2,
        large_json(settings): 0.3,
        Call("Cut-off JSON", SMALL.body[:-9], status=400): 4,
        Call("Mixed labels", b'{"y_true": [1], "y_pred": ["1"]}', status=422): 4,
        Call("gzip past the limit", gzip.compress(b"a,a\n" * 20 * MIB), CSV, status=413): 1,
    }
    results, settled = [], []
    with watching(service.process.pid) as peak:
        for _ in range(4):
            until = time.monotonic() + seconds / 4
            with ThreadPoolExecutor(64) as threads:
                callers = [
                    threads.submit(keep_calling, service, list(mix), list(mix.values()), until) for _ in range(64)
                ]
            results += [result for caller in callers for result in caller.result()]
            settled.append(f"{memory(service.process.pid):,.0f}")
    summary(results, seconds)
    print(f"\nPeak memory {peak.mib:,.0f} MiB. Just after each quarter: {', '.join(settled)} MiB.")


def costly_calls(settings: Settings) -> Iterator[Call]:
    """Requests at the limits, each chosen for the memory that it takes."""
    generator = np.random.default_rng(0)
    mib = settings.max_body_bytes // MIB
    digits = predictions(10**7 * mib // 64, 10)
    body = msgspec.json.encode(digits.to_dict(as_series=False))
    yield Call.of(f"{2 * len(digits) / 1e6:.0f}M values, JSON", digits, JSON, body=body)
    yield Call.of(f"{mib} MiB, CSV", predictions(250_000 * mib, 10), CSV)
    lines = predictions(42_000 * mib, 10)
    yield Call.of(f"{mib} MiB, JSON Lines", lines, JSON_LINES, body=lines.write_ndjson().encode())
    yield Call.of("100M values, Parquet", predictions(5 * 10**7, 2).cast(pl.Int8), PARQUET)
    cells = pl.DataFrame({name: generator.integers(0, 100_000, 1_990_000) for name in ("y_true", "y_pred")})
    yield Call.of("100,000 classes, 2M cells", cells, CSV)
    yield Call.of("The same with intervals and counts", cells, CSV, "?confidence_level=0.95&include=counts")
    three = (cells % 33_000).with_columns(y_baseline=generator.integers(0, 33_000, len(cells)))
    yield Call.of("33,000 classes, 2M cells, baseline, intervals", three, CSV, "?confidence_level=0.95")
    grouped = predictions(3 * 10**6, 9).with_columns(g=generator.integers(0, 10_000, 3 * 10**6))
    yield Call.of("10,000 groups, intervals", grouped, CSV, "?group_by=g&confidence_level=0.95")
    yield Call.of("A dense matrix of 2,000 classes", cells % 2000, CSV, "?include=confusion_matrix")
    scored = predictions(6_600_000, 2).with_columns(y_score=generator.random(6_600_000))
    yield Call.of("20M values with scores", scored, PARQUET)
    sets = predictions(5 * 10**6, 10).select(pl.concat_list(name) for name in ("y_true", "y_pred"))
    yield Call.of("20M values in label sets", sets, PARQUET, "/multilabel")
    yield Call.of("The same with intervals", sets, PARQUET, "/multilabel?confidence_level=0.95")
    lists = b"[]," * (settings.max_body_bytes * 3 // 10)
    yield Call("One cell of empty lists", b'{"y_true":[[' + lists + b'[]]],"y_pred":[1]}', status=413)


def worst(service: Service, settings: Settings, seconds: float) -> None:
    table("Six at once", "Outcomes", "Fastest", "Peak memory")
    for call in costly_calls(settings):
        with watching(service.process.pid) as peak, ThreadPoolExecutor(6) as threads:
            results = list(threads.map(lambda _, call=call: call.send(Connection(service.port)), range(6)))
        names = Counter(
            "200"
            if status == 200
            else f"{status} {json.loads(content)['detail'].split('CLASSMETRICS_')[-1].split()[0].rstrip('.')}"
            for status, _, content in results
        )
        outcomes = ", ".join(f"{count} x {name}" for name, count in sorted(names.items()))
        fastest = min((took for status, took, _ in results if status != 503), default=None)
        row(call.name, outcomes, ms(fastest) if fastest else "", f"{peak.mib:,.0f} MiB")


PARTS = {"ordinary": ordinary, "starvation": starvation, "soak": soak, "worst": worst}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--memory", type=int, metavar="MIB")
    arguments = parser.parse_args()
    given = {"memory_bytes": arguments.memory * MIB} if arguments.memory else {}
    for part in arguments.parts:
        with serving(**given) as running:
            print(f"\n{part}: idle memory {memory(running.process.pid):,.0f} MiB")
            PARTS[part](running, load_settings(**given), arguments.seconds)

"""classmetrics against its peers, each behind its own uvicorn server on loopback. Answers are checked first.

python -m benchmarks.speed [PART...], where the parts are the keys of PARTS
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import rapidstats.metrics
from sklearn import metrics

from benchmarks.footprint import footprint
from benchmarks.readers import readers
from benchmarks.small import OURS, accumulating, small_requests
from benchmarks.tools import Connection, encoded, medians, ms, predictions, row, table
from classmetrics import evaluate
from classmetrics.core.metrics.ranking import Ranking, Side
from classmetrics.formats.kinds import ARROW_STREAM, CSV, JSON, PARQUET
from tests.serving import free_port, listening, serving


def against_libraries(ports: dict[str, int]) -> None:
    table("JSON request", "classmetrics", "scikit-learn", "PyCM", "Reading the body")
    for name, frame, peers in (
        ("100 rows, 5 classes", predictions(100, 5), ("scikit-learn", "pycm")),
        ("1M integer pairs, 20 classes", predictions(10**6, 20), ("scikit-learn", "pycm")),
        ("1M text pairs, 20 classes", predictions(10**6, 20, text=True), ("scikit-learn", "pycm")),
        ("50,000 rows, 1,000 classes", predictions(50_000, 1000), ("scikit-learn",)),
    ):
        body = encoded(frame, JSON)
        tasks = {"ours": partial(Connection(ports["ours"]).post, OURS, body)}
        tasks |= {peer: partial(Connection(ports[peer]).post, f"/{peer}", body) for peer in (*peers, "body")}
        f1 = {str(line["label"]): line["f1"] for line in json.loads(tasks["ours"]())["per_class"]}
        for peer in peers:
            answer = json.loads(tasks[peer]())
            theirs = [answer["f1"][label] if peer == "pycm" else answer[label]["f1-score"] for label in f1]
            np.testing.assert_allclose(list(f1.values()), theirs, rtol=0, atol=1e-12)
        took = medians(tasks)
        cells = (
            f"{ms(took[p])} ({took[p] / took['ours']:.1f}x)" if p in took else "not run"
            for p in ("scikit-learn", "pycm")
        )
        row(name, ms(took["ours"]), *cells, ms(took["body"]))


def against_polars(ports: dict[str, int]) -> None:
    table("1M rows, 20 classes", "classmetrics", "Polars `group_by`", "Ratio")
    for name, media_type in (("CSV", CSV), ("Parquet", PARQUET)):
        for text in (False, True):
            body = encoded(predictions(10**6, 20, text), media_type)
            ours = partial(Connection(ports["ours"]).post, body=body, media_type=media_type)
            limit = partial(Connection(ports["polars"]).post, "/polars", body, media_type)
            tallies = json.loads(ours(f"{OURS}?include=counts"))["counts"], json.loads(limit())
            assert len({frozenset(zip(*tally.values(), strict=True)) for tally in tallies}) == 1
            took = medians({"ours": partial(ours, OURS), "limit": limit})
            row(
                f"{name}, {'text' if text else 'integers'}",
                *map(ms, took.values()),
                f"{took['ours'] / took['limit']:.1f}x",
            )
    body = encoded(predictions(10**6, 20), ARROW_STREAM)
    ours = partial(Connection(ports["ours"]).post, body=body, media_type=ARROW_STREAM)
    limit = partial(Connection(ports["polars"]).post, "/bincount", body, ARROW_STREAM)
    assert json.loads(ours(f"{OURS}?include=counts"))["counts"]["count"] == json.loads(limit())
    took = medians({"ours": partial(ours, OURS), "limit": limit})
    row("Arrow IPC, integers, against `bincount`", *map(ms, took.values()), f"{took['ours'] / took['limit']:.1f}x")


def starting(ports: dict[str, int]) -> None:
    table("464 rows on the command line, against importing", "classmetrics", "The imports", "Ratio")
    imports = {
        "NumPy, Arrow, Pydantic and Click": "numpy, pyarrow, pydantic, click",
        "the parts of those that it uses": "numpy, pyarrow.csv, pyarrow.compute, click; from pydantic import BaseModel",
    }
    commands = {name: ["-c", f"import {modules}"] for name, modules in imports.items()}
    commands["ours"] = ["-m", "classmetrics", "evaluate", "examples/digits.csv"]
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # else each run would compile the package
    run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL, env=environment)
    took = medians({name: partial(run, [sys.executable, *own]) for name, own in commands.items()}, rounds=9)
    for name in imports:
        row(name, ms(took["ours"]), ms(took[name]), f"{took['ours'] / took[name]:.1f}x")


def _scored(share: float, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    truth = (random.random(10**6) < share).astype(int)
    return truth, 1 / (1 + np.exp(0.75 - 1.5 * truth - random.normal(size=len(truth))))


def features(ports: dict[str, int]) -> None:
    table("Feature", "Without", "With", "Ratio")
    post = Connection(ports["ours"]).post
    small = predictions(100_000, 10)
    random, large, level = np.random.default_rng(1), predictions(10**6, 10), "confidence_level=0.95"
    truth, chance = _scored(0.5, random)
    ids = large.with_columns(id=random.permutation(10**6))
    for name, frame, media_type, queries in (
        ("Intervals: JSON, 100,000 rows, 10 classes", small, JSON, ("", level)),
        ("Intervals: CSV, 1M scores", pl.DataFrame({"y_true": truth, "y_score": chance}), CSV, ("", level)),
        ("1M clusters: CSV, numbers as ids", ids, CSV, (level, f"{level}&cluster_column=id")),
        (
            "1M clusters: CSV, text ids",
            ids.with_columns(id=pl.format("q-{}", "id")),
            CSV,
            (level, f"{level}&cluster_column=id"),
        ),
        (
            "1,000 groups: CSV, 1M rows, 10 classes",
            large.with_columns(region=random.integers(0, 1000, 10**6)),
            CSV,
            ("", "group_by=region"),
        ),
    ):
        body = encoded(frame, media_type)
        took = medians({query: partial(post, f"{OURS}?{query}", body, media_type) for query in queries})
        without, with_it = took.values()
        row(name, ms(without), ms(with_it), f"{with_it / without:.2f}x")
    without, with_it = medians(
        {str(level): partial(evaluate, truth, y_score=chance, confidence_level=level) for level in (None, 0.95)}
    ).values()
    row("Intervals: 1M scores, in process", ms(without), ms(with_it), f"{with_it / without:.2f}x")

    truth, predicted = small.to_numpy().T
    random, start = np.random.default_rng(0), time.perf_counter()
    resamples = (random.integers(0, len(truth), len(truth)) for _ in range(1000))
    limits = np.quantile(
        [metrics.f1_score(truth[rows], predicted[rows], average="macro") for rows in resamples], [0.025, 0.975]
    )
    seconds = time.perf_counter() - start
    ours = evaluate(truth, predicted, confidence_level=0.95).macro.intervals["f1"]
    np.testing.assert_allclose([ours.low, ours.high], limits, atol=5e-4)
    print(f"\n1,000 scikit-learn resamples of macro F1 on the 100,000 rows: {seconds:.1f} s")


def scores(ports: dict[str, int]) -> None:
    table("1M scores, in process", "classmetrics", "scikit-learn", "rapidstats", "Sorting and one `searchsorted`")
    random = np.random.default_rng(0)
    for name, share in (("half positive", 0.5), ("5% positive", 0.05)):
        truth, chance = _scored(share, random)

        def ranking(truth=truth, chance=chance):
            ranked = Ranking(Side.of(chance, None, truth == 1), Side.of(chance, None, truth == 0))
            return ranked.roc_auc(), ranked.average_precision()

        def report(truth=truth, chance=chance):
            positive = evaluate(truth, y_score=chance, labels=[1]).per_class[0]
            return positive.roc_auc, positive.average_precision

        def both(first, second, truth=truth, chance=chance):
            return first(truth, chance), second(truth, chance)

        tasks = {
            "AUC and AP": ranking,
            "The whole report": report,
            "scikit-learn": partial(both, metrics.roc_auc_score, metrics.average_precision_score),
            "rapidstats": partial(both, rapidstats.metrics.roc_auc, rapidstats.metrics.average_precision),
        }
        for task in tasks.values():
            np.testing.assert_allclose(task(), report(), atol=1e-6)

        def sorting(truth=truth, chance=chance):
            return np.sort(chance[truth == 0]).searchsorted(np.sort(chance[truth == 1]))

        *took, (_, least) = medians(tasks | {"sorting": sorting}).items()
        for work, own in took[:2]:
            row(
                f"{work}, {name}",
                ms(own),
                *(f"{ms(other)} ({other / own:.1f}x)" for _, other in took[2:]),
                f"{ms(least)} (ours is {own / least:.1f}x)",
            )


_MEMORY_OF_ONE_JOB = """
import sys, tracemalloc, pyarrow
from classmetrics.api.work.jobs import Job, run
from classmetrics.formats.kinds import Encoding
from classmetrics.schemas.tasks import SINGLE_LABELS
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import Options
tracemalloc.start()
run(Job(Encoding(sys.argv[2]), Options(), SINGLE_LABELS, "json"), open(sys.argv[1], "rb").read(), Limits())
print(tracemalloc.get_traced_memory()[1] + pyarrow.default_memory_pool().max_memory())
"""


def scaling(ports: dict[str, int]) -> None:
    table("Ten times as many", "Time", "Memory")
    post = Connection(ports["ours"]).post
    for name, media_type, sizes in (
        ("Rows: JSON, 500,000 to 5M", JSON, [(500_000, 20), (5_000_000, 20)]),
        ("Rows: CSV, 1M to 10M", CSV, [(10**6, 20), (10**7, 20)]),
        ("Classes: JSON, 1M rows, 10,000 to 100,000", JSON, [(10**6, 10_000), (10**6, 100_000)]),
    ):
        bodies = [encoded(predictions(*size), media_type) for size in sizes]
        before, after = medians(
            {str(i): partial(post, OURS, body, media_type) for i, body in enumerate(bodies)}
        ).values()
        with tempfile.TemporaryDirectory() as folder:
            peaks = []
            for body in bodies:
                (file := Path(folder, "body")).write_bytes(body)
                peaks.append(int(subprocess.check_output([sys.executable, "-c", _MEMORY_OF_ONE_JOB, file, media_type])))
        row(name, f"{after / before:.1f}x", f"{peaks[1] / peaks[0]:.1f}x")


PARTS = {
    "small": small_requests,
    "accumulator": accumulating,
    "json": against_libraries,
    "files": against_polars,
    "readers": readers,
    "start": starting,
    "footprint": footprint,
    "features": features,
    "scores": scores,
    "scaling": scaling,
}


def main(parts: list[str]) -> None:
    with ExitStack() as servers:
        ports = {"ours": servers.enter_context(serving()).port}
        for peer in ("scikit-learn", "pycm", "body", "polars"):
            ports[peer] = port = free_port()
            command = [sys.executable, "-m", "uvicorn", "benchmarks.peers:app", f"--port={port}", "--no-access-log"]
            servers.enter_context(listening([*command, "--timeout-keep-alive=600"], port))
        for part in parts or PARTS:
            PARTS[part](ports)


if __name__ == "__main__":
    main(sys.argv[1:])

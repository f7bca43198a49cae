"""What an awkward spelling of the same rows costs, through HTTP. Answers are checked first."""

import json
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple
from urllib.parse import urlencode

import numpy as np
import polars as pl

from benchmarks.tools import Connection, encoded, medians, ms, predictions, row, table
from classmetrics.formats.kinds import CSV, JSON_LINES

ROWS = 500_000


class Body(NamedTuple):
    content: bytes
    media_type: str = CSV
    query: str = ""


Case = tuple[str, Body, Body, int]  # its name, the plain body, the awkward one, and the most that their ratio should be


def readers(ports: dict[str, int]) -> None:
    table(f"{ROWS:,} rows", "Plain", "Awkward", "Ratio", "Target")
    post = Connection(ports["ours"]).post
    for name, plain, awkward, target in (*_json_lines(), *_quotes(), *_times()):
        tasks = {
            which: partial(post, f"/v1/evaluate?{body.query}", body.content, body.media_type)
            for which, body in (("plain", plain), ("awkward", awkward))
        }
        expected, answer = (json.loads(task()) for task in tasks.values())
        assert expected["rows"] == ROWS
        assert answer | {"options": None} == expected | {"options": None}, name
        before, after = medians(tasks).values()
        row(name, ms(before), ms(after), f"{after / before:.1f}x", f"{target}x")


def _json_lines() -> Iterator[Case]:
    random = np.random.default_rng(2)
    integers, text = predictions(ROWS, 20), predictions(ROWS, 20, text=True)
    unused = {"request": np.arange(ROWS), "latency": random.random(ROWS).round(3), "note": pl.lit("seen at 10:00")}
    scored = predictions(ROWS, 2).with_columns(y_score=((pl.col("y_pred") + random.random(ROWS)) / 2).round(6))
    for name, frame in (
        ("integers", integers),
        ("text", text),
        ("text and 3 unused fields", text.with_columns(**unused)),
        ("scores", scored),
    ):
        lines = Body(frame.write_ndjson().encode(), JSON_LINES)
        yield f"JSON Lines against CSV: {name}", Body(encoded(frame, CSV)), lines, 8
    lines = integers.with_columns(latency=0.5).write_ndjson().encode()
    yield "JSON Lines with an unused `NaN`", Body(lines, JSON_LINES), Body(lines.replace(b"0.5", b"NaN"), JSON_LINES), 2


def _quotes() -> Iterator[Case]:
    rows = encoded(predictions(ROWS, 20).with_columns(item=pl.lit("5in disk")), CSV)
    yield 'CSV with an unused `5"`', Body(rows), Body(rows.replace(b"5in", b'5"')), 5


def _times() -> Iterator[Case]:
    seconds = 1_735_689_600 + np.random.default_rng(3).integers(0, 365 * 86_400, ROWS)
    frame, times = predictions(ROWS, 10), pl.from_epoch(pl.Series(seconds))

    def spelled(pattern: str, is_declared: bool = False) -> Body:
        options = {"window": "1w"} | ({"timestamp_format": pattern} if is_declared else {})
        return Body(encoded(frame.with_columns(timestamp=times.dt.strftime(pattern)), CSV), CSV, urlencode(options))

    iso = spelled("%Y-%m-%dT%H:%M:%S")
    yield "Times such as `01 Mar 2025 10:00:00`, against ISO", iso, spelled("%d %b %Y %H:%M:%S"), 5
    for pattern in ("%d/%m/%Y %H:%M:%S", "%m/%d/%y %I:%M:%S %p"):
        yield f"Times with `timestamp_format={pattern}`", iso, spelled(pattern, is_declared=True), 5

"""What listing the mistakes adds to a report, and the search for slices against sliceline. Answers are checked first.

python -m benchmarks.looking. It fails if a ratio is missed.
"""

import json
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import numpy as np
import polars as pl
from sliceline.slicefinder import Slicefinder, is_numba_available

from benchmarks.tools import Connection, encoded, medians, ms, predictions, row, table
from classmetrics import evaluate, evaluate_files
from classmetrics.formats.kinds import ARROW_STREAM, CSV
from tests.serving import serving

MOST_FOR_MISTAKES = 1.5
LEAST_AGAINST_SLICELINE = 2


class Case(NamedTuple):
    name: str
    frame: pl.DataFrame
    media_type: str = ARROW_STREAM
    shown: tuple[tuple[str, str], ...] = ()  # options that only the report with mistakes has


def cases(rows: int = 10**6) -> Iterator[Case]:
    random, few = np.random.default_rng(0), predictions(rows, 10)
    yield Case("Integers, 10 classes", few)
    yield Case("Integers, 1,000 classes", predictions(rows, 1000))
    yield Case("With `y_confidence`", few.with_columns(y_confidence=random.random(rows)))
    texts = few.with_columns(id=random.permutation(rows)).with_columns(text=pl.format("The text of row {}", "id"))
    yield Case("CSV, with `id_column` and `show_columns`", texts, CSV, (("id_column", "id"), ("show_columns", "text")))


def ways_in(case: Case, file: Path, connection: Connection, options: dict[str, str]) -> dict[str, Callable[[], Any]]:
    """Arrays go to the service and the command line as Arrow, whose quick reading hides the least."""
    arguments = {name: value if name == "id_column" else [value] for name, value in options.items()}
    arrays = {column.name: column.to_numpy() for column in case.frame} if case.media_type != CSV else {}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    command = [sys.executable, "-m", "classmetrics", "evaluate", file, "--format=json", *flags]
    return {
        "Python": partial(evaluate, **arrays, **arguments) if arrays else partial(evaluate_files, file, **arguments),
        "HTTP": partial(connection.post, f"/v1/evaluate?{urlencode(options)}", file.read_bytes(), case.media_type),
        "Command line": partial(subprocess.check_output, command),
    }


def mistakes(folder: Path, port: int) -> Iterator[str]:
    """Prints its table, and gives what was missed. Likewise for the next."""
    table("1M rows, with mistakes (against without)", "Python", "HTTP", "Command line")
    for case in cases():
        file = folder / ("rows.csv" if case.media_type == CSV else "rows.arrow")
        file.write_bytes(encoded(case.frame, case.media_type))
        asked, connection, cells = {"include": "mistakes", **dict(case.shown)}, Connection(port), []
        without, with_them = (ways_in(case, file, connection, options) for options in ({}, asked))
        for way, task in with_them.items():
            listed = json.loads(task())["mistakes"] if way != "Python" else task().to_dict()["mistakes"]
            wrong = case.frame[[own["row"] - 1 for own in listed]]
            assert len(wrong) == 20
            assert (wrong["y_true"] != wrong["y_pred"]).all()
            before, after = medians({"without": without[way], "with": task}).values()
            cells.append(f"{ms(after)} ({after / before:.2f}x)")
            if after > MOST_FOR_MISTAKES * before:
                yield f"{case.name}, {way}: {after / before:.2f} times as long"
        row(case.name, *cells)


def slices(rows: int = 100_000) -> Iterator[str]:
    peer = f"sliceline, {'with' if is_numba_available() else 'without'} Numba"
    table(f"Slices of 10 columns and {rows:,} rows", "classmetrics", peer, "The same with `alpha=0.95`")
    random = np.random.default_rng(0)
    numbers = random.random((10, rows))
    bins = (numbers * np.array([4, 4, 3, 8, 20, 10, 10, 10, 10, 10])[:, None]).astype(int)
    is_wrong = random.random(rows) < np.where((bins[0] == 1) & (bins[1] == 2), 0.3, 0.1)
    truth, names = random.integers(2, size=rows), np.array([f"v{code}" for code in range(20)])

    def theirs(**options: float) -> Slicefinder:
        with warnings.catch_warnings(action="ignore"):  # the table's head says whether it has Numba
            return Slicefinder(max_l=2, k=10, verbose=False, **options).fit(bins.T, 1.0 * is_wrong)

    # Its default favours large slices so much that it finds none here, so both settings are timed.
    assert theirs(alpha=0.95).top_slices_[0].tolist() == [1, 2, *8 * [None]]
    ours = {}
    for name, own in (
        ("Ours is given the same bins", list(bins)),
        ("Ours is given 5 columns of text and 5 of raw numbers", [*names[bins[:5]], *numbers[5:]]),
    ):
        columns = {f"c{place}": column for place, column in enumerate(own)}
        ours[name] = partial(evaluate, truth, truth ^ is_wrong, group_values=columns, slice_by=list(columns))
        assert ours[name]().slices[0].rows == np.count_nonzero((bins[0] == 1) & (bins[1] == 2))
    times = medians(ours | {"default": theirs, "tuned": partial(theirs, alpha=0.95)}, rounds=3, seconds=0.1)
    others = times.pop("default"), times.pop("tuned")
    for name, took in times.items():
        row(name, ms(took), *(f"{ms(other)} ({other / took:.1f}x)" for other in others))
        if min(others) < LEAST_AGAINST_SLICELINE * took:
            yield f"{name}: {min(others) / took:.1f} times as fast as sliceline"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, serving() as service:
        missed = list(mistakes(Path(folder), service.port))
    if missed := [*missed, *slices()]:
        sys.exit("\n- ".join(["\nMissed:", *missed]))


if __name__ == "__main__":
    main()

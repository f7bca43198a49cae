"""How often valid callers are refused, or get a wrong report. It exits with 1 if the promise is broken.

python -m benchmarks.doubts [--batches N] [--only TEXT] [--show]
"""

import argparse
import csv
import json
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
from pyarrow import feather, parquet

import classmetrics
from benchmarks.callers import CALLERS, Batch, Caller, Columns
from benchmarks.tools import row, table

BOUND = 1 / 1000
SEPARATORS = {"csv": ",", "tsv": "\t", "semicolons": ";"}


def written(columns: Columns, form: str, stem: Path) -> Path:
    path = stem.with_suffix("." + {"semicolons": "csv", "records": "json"}.get(form, form))
    path.unlink(missing_ok=True)  # some file systems flush a file that is overwritten, which is slow
    rows = zip(*columns.values(), strict=True)
    records = (dict(zip(columns, cells, strict=True)) for cells in rows)
    if form in SEPARATORS:
        with path.open("w", newline="", encoding="utf-8") as file:
            joined = (["|".join(cell) if isinstance(cell, list) else cell for cell in cells] for cells in rows)
            csv.writer(file, delimiter=SEPARATORS[form]).writerows([columns, *joined])
    elif form == "xlsx":
        book = openpyxl.Workbook()
        for cells in (list(columns), *rows):
            book.active.append(cells)
        book.save(path)
    elif form in ("parquet", "arrow"):
        (parquet.write_table if form == "parquet" else feather.write_feather)(pa.table(columns), path)
    else:
        lines = {"json": [columns], "jsonl": records}.get(form) or [list(records)]
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def sent(caller: Caller, batch: Batch, folder: Path) -> classmetrics.Report:
    if caller.form == "pandas":
        return classmetrics.evaluate(pd.DataFrame(batch.columns), **caller.options)
    if make := {"lists": list, "numpy": np.array}.get(caller.form):
        return classmetrics.evaluate(**{name: make(cells) for name, cells in batch.columns.items()}, **caller.options)
    truth = batch.truth and written(batch.truth, caller.form, folder / "truth")
    path = written(batch.columns, caller.form, folder / "batch")
    return classmetrics.evaluate_files(path, truth=truth, **caller.options)


def mistake(caller: Caller, batch: Batch, report: classmetrics.Report) -> tuple[str, str] | None:
    accuracy = report.overall.subset_accuracy if caller.options.get("multilabel") else report.overall.accuracy
    if report.rows != batch.rows:
        return "rows", f"{report.rows} rows, not {batch.rows}"
    if accuracy is None or not abs(accuracy - batch.accuracy) < 1e-9:
        return "accuracy", f"An accuracy of {accuracy}, not {batch.accuracy}"
    # Only the declared type can be the same every day.
    labels = [figures.label for figures in report.per_class]
    if "labels" in caller.options and set(map(type, labels)) != set(map(type, caller.options["labels"])):
        return "label type", f"The labels are {labels}"
    return None


@dataclass
class Outcome:
    caller: Caller
    batches: int
    refused: Counter = field(default_factory=Counter)  # by check
    wrong: Counter = field(default_factory=Counter)  # by what was wrong
    doubted: int = 0
    examples: dict[str, tuple[str, Batch]] = field(default_factory=dict)

    def add(self, counts: Counter, batch: Batch, check: str, message: str) -> None:
        counts[check] += 1
        if check not in self.examples or batch.rows < self.examples[check][1].rows:  # the smallest reads best
            self.examples[check] = message, batch


def run(caller: Caller, batches: int, folder: Path) -> Outcome:
    outcome = Outcome(caller, -(-batches // 20) if caller.form == "xlsx" else batches)  # workbooks are slow
    for batch in map(caller.batch, range(outcome.batches)):
        try:
            report = sent(caller, batch, folder)
        except classmetrics.ClassmetricsError as error:
            outcome.add(outcome.refused, batch, error.doubt or error.code, error.cause)
            continue
        if found := mistake(caller, batch, report):
            outcome.add(outcome.wrong, batch, *found)
        outcome.doubted += any(found.code.startswith("doubtful_") for found in report.findings)
    return outcome


def title(caller: Caller) -> str:
    return f"`{caller.name}` ({caller.form})".replace("|", "\\|")


def counts_row(name: str, *outcomes: Outcome) -> None:
    counts = [
        (outcome.batches, outcome.refused.total(), outcome.wrong.total(), outcome.doubted) for outcome in outcomes
    ]
    batches, refused, wrong, doubted = map(sum, zip(*counts, strict=True))
    row(name, f"{batches:,}", f"{refused:,} ({refused / batches:.2%})", f"{wrong:,}", f"{doubted:,}")


def main(batches: int, only: str, show: bool) -> int:
    with tempfile.TemporaryDirectory() as folder:
        outcomes = [run(caller, batches, Path(folder)) for caller in CALLERS if only in caller.name]
    outcomes.sort(key=lambda outcome: -outcome.refused.total() / outcome.batches)
    header = "Batches", "Refused", "Wrong", "With a doubtful finding"
    if bound := [outcome for outcome in outcomes if not outcome.caller.two_meanings]:
        table("Caller", *header)
        for outcome in bound:
            if outcome.refused or outcome.wrong or outcome.doubted:
                counts_row(title(outcome.caller), outcome)
        counts_row(f"All {len(bound)} callers", *bound)
        table("Check", "Refusals", "Worst rate", "In")
        for check, refusals in sum((outcome.refused for outcome in bound), Counter()).most_common():
            rate, name = max((outcome.refused[check] / outcome.batches, title(outcome.caller)) for outcome in bound)
            row(f"`{check}`", f"{refusals:,}", f"{rate:.2%}", name)
    if apart := [outcome for outcome in outcomes if outcome.caller.two_meanings]:
        table("Caller whose data has two meanings", *header)
        for outcome in apart:
            counts_row(f"{title(outcome.caller)}: {outcome.caller.two_meanings}", outcome)
    for outcome in outcomes if show else ():
        for check, (message, batch) in outcome.examples.items():
            print(f"\n{title(outcome.caller)}, {'wrong ' * (check in outcome.wrong)}{check}: {message}\n")
            for part in filter(None, (outcome.caller.options, batch.columns, batch.truth)):
                print(f"    {part!s:.1000}")
    over, wrong = (
        sum(outcome.refused.total() / outcome.batches > BOUND for outcome in bound),
        sum(bool(o.wrong) for o in outcomes),
    )
    print(f"\nCallers refused over 1 time in 1,000: {over}. Callers with a wrong report: {wrong}.")
    return 1 if over or wrong else 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--batches", type=int, default=2000, help="for each caller. The bound needs 2,000 or more")
    parser.add_argument("--only", default="", metavar="TEXT", help="run the callers whose names hold this")
    parser.add_argument("--show", action="store_true", help="print a batch and its message for each caller and check")
    arguments = parser.parse_args()
    if arguments.batches < 1 or not any(arguments.only in caller.name for caller in CALLERS):
        parser.error("that leaves no batch to send")
    sys.exit(main(**vars(arguments)))

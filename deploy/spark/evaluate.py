"""Counts predictions on Spark, and has a classmetrics service finish the report.

Only the tally leaves the cluster. This file needs nothing but PySpark: submit it, or import `tally` and `post`.
The API key is read from CLASSMETRICS_TOKEN. The exit status is 0 if all is well or the gates pass, 1 if a gate
fails, 2 for bad input or no service, and 3 if a gate is inconclusive.
"""

from __future__ import annotations

import argparse
import gzip
import json
import os
import sys
import time
import traceback
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

EXIT_STATUS = {None: 0, "pass": 0, "fail": 1, "inconclusive": 3}
MOST_CELLS = 2_000_000  # the service's default limit; it also keeps an id column from filling the driver
RETRIED = (408, 429, 502, 503, 504)
WAITS = (1, 4, 16)  # seconds; the count was dear, so a busy service is worth waiting for


class Refusal(Exception):
    """Bad input, or no service."""


def tally(
    rows: DataFrame,
    y_true: str = "y_true",
    y_pred: str = "y_pred",
    y_baseline: str | None = None,
    sample_weight: str | None = None,
    group_by: Sequence[str] = (),
) -> dict[str, Any]:
    """The request that has the same report as the rows. The arguments name columns.

    Null labels stay in, so that the service counts or refuses them as its options say.
    """
    labels = {"y_true": y_true, "y_pred": y_pred, **({"y_baseline": y_baseline} if y_baseline else {})}
    groups = {f"group_{position}": name for position, name in enumerate(group_by)}
    keys = [F.col(name).alias(key) for key, name in {**labels, **groups}.items()]
    sums = {"count": F.count("*")}
    if sample_weight:
        weight = F.col(sample_weight).cast("double")  # the square of an integer could overflow
        rows = rows.where(~weight.eqNullSafe(0))  # such a row is as if not sent, so it must not be counted
        sums["sample_weight"] = F.avg(weight)
        sums["sample_weight_squared"] = F.avg(weight * weight)
        # A mean would skip a null and absorb a negative. Spark ranks NaN above infinity.
        sums["bad_weights"] = F.count(F.when(weight.isNull() | (weight < 0) | (weight >= float("inf")), 1))

    counted = rows.groupBy(*keys).agg(*(column.alias(name) for name, column in sums.items()))
    cells = counted.limit(MOST_CELLS + 1).collect()
    if len(cells) > MOST_CELLS:
        raise Refusal(f"The tally has over {MOST_CELLS:,} cells. Is a label or group column an id?")
    request: dict[str, Any] = {name: [_plain(cell[name]) for cell in cells] for name in counted.columns}
    if bad := sum(request.pop("bad_weights", ())):
        raise Refusal(f"In {sample_weight}, {bad:,} of the weights are missing, negative or not finite.")
    if groups:
        request["group_values"] = {name: request.pop(key) for key, name in groups.items()}
    return request


def _plain(value: Any) -> Any:
    """A cell as JSON holds it."""
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return None if value != value else value  # NaN is missing


def post(url: str, request: dict[str, Any], api_key: str | None = None) -> dict[str, Any]:
    """The report for a tally and its options."""
    headers = {"Content-Type": "application/json", "Content-Encoding": "gzip"}
    call = Request(f"{url.rstrip('/')}/v1/evaluate?format=json", gzip.compress(json.dumps(request).encode()), headers)
    if api_key:
        call.add_unredirected_header("Authorization", f"Bearer {api_key.strip()}")
    waits = list(WAITS)
    while True:
        try:
            with urlopen(call, timeout=120) as reply:
                report: dict[str, Any] = json.load(reply)
                return report
        except HTTPError as error:
            with error:
                if error.code not in RETRIED or not waits:
                    body = error.read(4096).decode(errors="replace")
                    raise Refusal(f"The service answered {error.code}: {body}") from None
        except OSError as error:
            if not waits:
                raise Refusal(f"The service gave no answer: {error}") from None
        time.sleep(waits.pop(0))


def _arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", help="a path that Spark can read, or a table's name")
    parser.add_argument("--input-format", default="parquet", help="a Spark format, or `table` (default: parquet)")
    parser.add_argument("--url", required=True, help="the service")
    parser.add_argument("--y-true-column", default="y_true")
    parser.add_argument("--y-pred-column", default="y_pred")
    parser.add_argument("--y-baseline-column")
    parser.add_argument("--sample-weight-column")
    parser.add_argument("--group-by", action="append", default=[], help="a column; repeat it for each")
    parser.add_argument("--options", type=_json_object, default={}, help="the API's options, as a JSON object")
    parser.add_argument("--output", type=Path, help="write the JSON report to this file on the driver")
    return parser.parse_args(argv)


def _json_object(text: str) -> dict[str, Any]:
    if not isinstance(value := json.loads(text), dict):
        raise argparse.ArgumentTypeError("it should be a JSON object")
    return value


def main(argv: Sequence[str] | None = None) -> int:
    given = _arguments(argv)
    try:
        spark = SparkSession.builder.appName("classmetrics").getOrCreate()
        if given.input_format == "table":
            rows = spark.table(given.source)
        else:  # the two options are for CSV; Spark's own escape is a backslash
            rows = spark.read.load(given.source, given.input_format, header=True, escape='"')
        columns = given.y_true_column, given.y_pred_column, given.y_baseline_column, given.sample_weight_column
        request = {**given.options, **tally(rows, *columns, given.group_by)}
        report = post(given.url, request, os.environ.get("CLASSMETRICS_TOKEN"))
        if given.output:
            given.output.write_text(json.dumps(report) + "\n")
        else:
            print(json.dumps(report))
    except Exception as error:  # Python's usual 1 would read as a failed gate
        print(error if isinstance(error, Refusal) else traceback.format_exc(), file=sys.stderr)
        return 2
    return EXIT_STATUS[report.get("verdict")]


if __name__ == "__main__":
    sys.exit(main())

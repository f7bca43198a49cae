"""Counts predictions on Spark, and has a classmetrics service finish the report.

Only the tally leaves the cluster. This file needs nothing but PySpark: submit it, or import its functions.
The API key is read from CLASSMETRICS_TOKEN. The exit status is 0 if all is well or the gates pass, 1 if a gate
fails, 2 for bad input or no service, and 3 if a gate is inconclusive.
"""

from __future__ import annotations

import argparse
import csv
import gzip
import io
import json
import os
import re
import sys
import time
import traceback
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from pyspark import cloudpickle
from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql import functions as F

EXIT_STATUS = {None: 0, "pass": 0, "fail": 1, "inconclusive": 3}
MOST_CELLS = 2_000_000  # the service's default limit; it also keeps an id column from filling the driver
RETRIED = (408, 429, 502, 503, 504)
WAITS = (1, 4, 16)  # seconds; the count was dear, so a busy service is worth waiting for
LIGHTEST, HEAVIEST = 1e-140, 1e140  # beyond these, a weight's square does not fit a float
FLAGGED = ("y_true", "y_pred", "y_baseline", "sample_weight")
SCORES = ("y_score", "y_baseline_score", "y_confidence")
TIMED = {"window", "since", "until"}
SEPARATORS = ",;\t|"
NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
THOUSANDS = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")
UNDERLINE = re.compile(r"(?=.*(---|===))[-=:+ ,;\t|]+")
TOTAL = re.compile(
    r"(grand |overall )?(totals?|sum|all|count|accuracy|average|mean|summe|gesamt|totale|totaal"
    r"|итого|合[计計]|总计|総計)( rows)?[\s:=\d.,%]*"
)
# Spark starts a new task when the files' sizes and opening costs pass the limit, so each file gets one, unsplit.
FILE_A_TASK = {"spark.sql.files.maxPartitionBytes": 2**42, "spark.sql.files.openCostInBytes": 2**42}

Options = dict[str, Any]
Cell = tuple[str, tuple[str, ...]]  # a kind (row, header, repeat, underline, blank or fault) and its text
Sums = tuple[int, float, float]  # rows, weights and squared weights


class Refusal(Exception):
    """Bad input, or no service."""

    code: str | None = None  # the service's, if it refused


def tally(
    rows: DataFrame,
    y_true: str = "y_true",
    y_pred: str = "y_pred",
    y_baseline: str | None = None,
    sample_weight: str | None = None,
    group_by: Sequence[str] = (),
    cluster: str | None = None,
) -> dict[str, Any]:
    """The request that has the same report as the rows. The arguments name columns.

    Null labels stay in, so that the service counts or refuses them as its options say.
    """
    optional = {"y_baseline": y_baseline, "cluster": cluster}
    labels = {"y_true": y_true, "y_pred": y_pred} | {key: name for key, name in optional.items() if name}
    groups = {f"group_{position}": name for position, name in enumerate(group_by)}
    keys = [F.col(name).alias(key) for key, name in {**labels, **groups}.items()]
    sums = {"count": F.count("*")}
    if sample_weight:
        weight = F.col(sample_weight).cast("double")  # the square of an integer could overflow
        rows = rows.where(~weight.eqNullSafe(0))  # such a row is as if not sent, so it must not be counted
        sums["sample_weight"] = F.avg(weight)
        sums["sample_weight_squared"] = F.avg(weight * weight)
        # A mean would skip a null and absorb a negative. Spark ranks NaN above infinity.
        sums["bad_weights"] = F.count(F.when(weight.isNull() | ~weight.between(LIGHTEST, HEAVIEST), 1))

    counted = rows.groupBy(*keys).agg(*(column.alias(name) for name, column in sums.items()))
    cells = counted.limit(MOST_CELLS + 1).collect()
    _check_size(len(cells))
    request: dict[str, Any] = {name: [_plain(cell[name]) for cell in cells] for name in counted.columns}
    if bad := sum(request.pop("bad_weights", ())):
        raise Refusal(f"In {sample_weight}, {bad:,} of the weights are missing, negative or out of range.")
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


def _check_size(cells: int) -> None:
    if cells > MOST_CELLS:
        raise Refusal(
            f"The tally has over {MOST_CELLS:,} cells. Is a label or group column an id? "
            """If a CSV file has scores, leave them out with --options '{"y_score_column": ""}'."""
        )


def _key(name: str) -> str:
    """A column's name as it is looked up. A byte order mark hides the quotes of a joined file's first name."""
    return (name[1:].strip('"') if name.startswith("\ufeff") else name).strip().casefold()


def _named(options: Options) -> list[str]:
    names = [name for option, name in options.items() if option.endswith("_column")]
    return [_key(name) for name in (*names, *options.get("group_by", ())) if name]


def _column(role: str, header: Sequence[str], options: Options) -> str | None:
    """The header's name for a role. As on the command line, a column named for one role is not found as another."""
    wanted = options.get(f"{role}_column", "" if role in _named(options) else role)
    found = [name for name in header if wanted and _key(name) == _key(wanted)]
    if wanted and f"{role}_column" not in options:  # such as "Sample Weight"
        free = (name for name in header if _key(name) not in _named(options))
        found += [name for name in free if re.sub(r"[\s_.-]", "", _key(name)) == role.replace("_", "")]
    return next(iter(found), None)


def _text_columns(header: Sequence[str], options: Options) -> list[str]:
    """The columns that the service reads."""
    roles = [*FLAGGED, *SCORES]
    roles += ["timestamp"] if options.keys() & TIMED else []
    wanted = {*_named(options), *(_key(_column(role, header, options) or "") for role in roles)} - {""}
    prefixes = tuple(prefix.casefold() for option, prefix in options.items() if option.endswith("_prefix") and prefix)
    return sorted(name for name in header if _key(name) in wanted or _key(name).startswith(prefixes))


def _weight_column(header: Sequence[str], options: Options) -> str | None:
    """The column to average. One that is also a group is tallied as text."""
    name = _column("sample_weight", header, options)
    return name if name and _named(options).count(_key(name)) < 2 else None


def _lines(rows: Iterable[Row]) -> Iterator[str]:
    for row in rows:
        for line in (bytes(row[1]) + b"\n").splitlines(keepends=True):  # a lone CR ends a line too
            yield line.decode()


def _number_columns(first: str) -> tuple[list[str], str]:
    """For a file with no header: one that counts from 1, the first line again, and the separator."""
    widths = {mark: len(next(csv.reader([first], delimiter=mark, skipinitialspace=True))) for mark in SEPARATORS}
    if len(marks := [mark for mark, width in widths.items() if width > 1]) != 1 or first.startswith("sep="):
        raise Refusal("With no header, the first line must be a row with one kind of separator.")
    return [marks[0].join(str(number + 1) for number in range(widths[marks[0]])), first], marks[0]


def _find_header(lines: Iterator[str], options: Options) -> tuple[list[str], str]:
    """The first line that holds the name of the true labels, and its separator."""
    if options.get("header") is False:
        return _number_columns(next(filter(str.strip, lines), ""))
    truth = options.get("y_true_column", "y_true")
    above: list[str] = []
    for line in islice(filter(str.strip, lines), 100):
        for separator in SEPARATORS:
            names = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            if len(names) > 1 and _key(truth) in map(_key, names):
                if any(title.count(separator) == len(names) - 1 for title in above if not title.startswith("sep=")):
                    raise Refusal("A line above the header has as many fields, and so may be a row. Remove it.")
                return [line], separator
        above.append(line)
        if line.count('"') % 2:
            raise Refusal("A quote in or above the header is not closed on its line.")
    raise Refusal(f"There is no header with the column {truth!r}. Name the right one with --y-true-column.")


def _records(lines: Iterator[str], separator: str, options: Options) -> Iterator[list[str]]:
    """The header and the rows. Spark's own reader cannot be used: it takes an unclosed quote without a word."""
    exact = options.get("label_match") == "exact"
    fields: list[int] = []  # of each line of the row being read

    def counted(line: str) -> str:
        fields.extend([line.count(separator) + 1] if line.strip() else [])
        return line

    reader = csv.reader(map(counted, lines), delimiter=separator, skipinitialspace=not exact, strict=True)
    try:
        for row in filter(None, reader):
            if len(fields) > 1 and set(fields) == {len(row)}:
                raise Refusal(f"Quotes join lines that each look like a row, by line {reader.line_num:,}: {row!r:.200}")
            fields.clear()
            if exact and any(cell.startswith(" ") and cell.lstrip(" ").startswith('"') for cell in row):
                raise Refusal(f"With label_match=exact, a space before a quote is not read: {row!r:.200}")
            yield row
    except csv.Error as error:
        raise Refusal(
            f"A quote is not closed where its cell ends, by line {reader.line_num:,} from the header ({error}). "
            'Write a quote inside a quoted cell as "".'
        ) from None


def _weight(text: str) -> float:
    if not NUMBER.fullmatch(text) or not (float(text) == 0 or LIGHTEST <= float(text) <= HEAVIEST):
        raise Refusal(f"The weight {text!r:.50} should be 0, or a number from {LIGHTEST} to {HEAVIEST} with no comma.")
    return float(text)


def _add(one: Sums, other: Sums) -> Sums:
    return one[0] + other[0], one[1] + other[1], one[2] + other[2]


def _count_file(lines: Iterator[str], options: Options) -> dict[Cell, Sums]:
    first, separator = _find_header(lines, options)
    records = _records(chain(first, lines), separator, options)
    header = [name.strip() for name in next(records)]
    width = max(position for position, name in enumerate(header) if name) + 1
    used, weighted_by = _text_columns(header, options), _weight_column(header, options)
    positions, names = [header.index(name) for name in used], [_key(name) for name in used]
    if not _column("y_true", header, {"y_true_column": "y_true"} | options):
        raise Refusal("With no header, give the columns' numbers: --y-true-column 1 --y-pred-column 2.")
    weight_at = used.index(weighted_by) if weighted_by else None
    counts: dict[Cell, Sums] = {("header", (separator, *header)): (1, 0, 0)}
    like_thousands: set[bool] = set()
    last_if_new: list[str] = []
    for number, row in enumerate(records, 1):
        if "".join(row[width:]).strip():
            raise Refusal(f"Row {number:,} has more than the header's {width} fields: {row!r:.200}")
        cells, weight = [row[position] for position in positions if position < len(row)], 1.0
        if not "".join(row).strip():
            if len(row) < 2:
                continue
            cell: Cell = "blank", ()
        elif number == 1 and options.get("header") is not False and UNDERLINE.fullmatch(separator.join(row)):
            if any(len(text) < min(len(name), 3) for text, name in zip(row, header, strict=False)):
                raise Refusal(f"Row 1 may be an underline or a row: {row!r:.200}")
            cell = "underline", ()
        elif len(cells) < len(positions):  # once tallied, a footer would pass for a row with missing labels
            raise Refusal(f"Row {number:,} has only {len(row)} of the header's {width} fields: {row!r:.200}")
        elif _key(cells[0]) in names and set(map(_key, cells)) == set(names) and "header" not in options:
            if list(map(_key, cells)) != names:
                raise Refusal(f"Row {number:,} is a second header, in another order. Keep each table in its own file.")
            cell = "repeat", ()
        else:
            if weight_at is not None:
                weight = _weight(text := cells.pop(weight_at).strip())
                if separator == ";" and "." in text:
                    like_thousands.add(bool(THOUSANDS.fullmatch(text)))
            cell = "row", tuple(cells)
            last_if_new = [] if cell in counts else [row[0], *cells]
        counts[cell] = _add(counts.get(cell, (0, 0, 0)), (int(weight > 0), weight, weight * weight))
        _check_size(len(counts))
    if like_thousands == {True}:
        raise Refusal('The "." in the weights may mark thousands or decimals. Remove it, or add a decimal place.')
    if ("underline", ()) in counts and any(UNDERLINE.fullmatch(text) for _, texts in counts for text in texts):
        raise Refusal("Row 1 may be an underline or a row, since other rows have dashes for labels.")
    # In a tally no row is the last, so the service could not tell.
    for word in (text for text in last_if_new if TOTAL.fullmatch(_key(text))):
        if sum(word in texts for _, texts in counts) < 2:
            raise Refusal(f"The last row, with {word!r}, may total the others. Remove it, or move it up if it is data.")
    return counts


def _count_files(rows: Iterable[Row], options: Options) -> Iterator[tuple[Cell, Sums]]:
    """Runs on the executors. A fault travels as a cell, since Spark would retry an error and bury it in a trace."""
    csv.field_size_limit(1 << 24)  # past this, a quote was surely left open
    for path, lines in groupby(rows, lambda row: row[0]):
        try:
            yield from _count_file(_lines(lines), options).items()
        except (Refusal, UnicodeError) as error:
            cause = error if isinstance(error, Refusal) else "It is not UTF-8 text."
            yield ("fault", (f"{path}: {cause}",)), (1, 0, 0)


def evaluate_csv(
    spark: SparkSession, path: str, url: str, options: Options, api_key: str | None = None
) -> dict[str, Any]:
    """The report for CSV files. Their cells reach the service as text, so its rules say what each one means."""
    cloudpickle.register_pickle_by_value(sys.modules[__name__])  # the executors do not have this file
    session = spark.newSession()
    for setting in FILE_A_TASK.items():
        session.conf.set(*setting)
    lines = session.read.text(path, lineSep="\n", recursiveFileLookup=True)
    rows = lines.select(F.input_file_name(), F.col("value").cast("binary")).rdd
    counted = rows.mapPartitions(lambda part: _count_files(part, options))
    cells = sorted(counted.reduceByKey(_add, spark.sparkContext.defaultParallelism).take(MOST_CELLS + 1))

    def of_kind(wanted: str) -> list[tuple[tuple[str, ...], Sums]]:
        return [(texts, sums) for (kind, texts), sums in cells if kind == wanted]

    if faults := of_kind("fault"):
        raise Refusal("\n".join(texts[0] for texts, _ in faults[:10]))
    _check_size(len(cells))
    # The tally has a header, whether or not the files do.
    sent = {name: value for name, value in options.items() if (name, value) != ("header", False)}
    layouts = set()
    for (_, *header), _ in of_kind("header"):
        _check_header(url, header, sent, api_key)
        layouts.add(tuple(_text_columns(header, options)))
    if len(layouts) != 1:
        raise Refusal(f"The files should have the same columns, and have {sorted(layouts) or 'none'}.")
    (used,) = layouts
    weight = _weight_column(used, options)
    added = {"count_column": "tallied rows"}
    if weight:
        added |= {"sample_weight_column": weight, "sample_weight_squared_column": "tallied squares"}
    names = [*(name for name in used if name != weight), *added.values()]
    table: list[Sequence[Any]] = [names]
    # Lines that are no rows are sent as such, for the service to skip or count.
    for kind, line in (("underline", ["---"]), ("repeat", names), ("blank", [""] * len(names))):
        for _, (times, _, _) in of_kind(kind):
            _check_size(times)
            if kind == "blank" and options.get("missing_truth") == "drop" and not (weight or options.keys() & TIMED):
                table.append([*line[:-1], times])  # the command line counts them as dropped rows
                continue
            table += [line] * times
    for texts, (count, *sums) in of_kind("row"):
        # With an exponent, a mean such as 1.125 cannot pass for thousands.
        table.append([*texts, count, *(f"{total / (count or 1):.17e}" for total in sums if weight)])
    # The last row again, as no rows, so that the service cannot take it for a total.
    table += [[*texts, *[0] * len(added)] for texts, _ in of_kind("row")[-1:]]
    separators = {texts[0] for texts, _ in of_kind("header")}  # it decides whether a score may have a decimal comma
    return _post_table(url, table, sent | added, api_key, separators.pop() if len(separators) == 1 else ",")


def _evaluate_typed(rows: DataFrame, url: str, options: Options, api_key: str | None) -> dict[str, Any]:
    naming = {name: value for name, value in options.items() if name.endswith(("_column", "group_by"))}
    _check_header(url, rows.columns, naming | {f"{role}_column": "" for role in SCORES}, api_key)
    columns = {role: options.get(f"{role}_column") or _column(role, rows.columns, options) for role in FLAGGED}
    for role in (role for role in FLAGGED[:2] if not columns[role]):
        raise Refusal(f"There is no column {role}. Name it with --{role.replace('_', '-')}-column.")
    columns["cluster"] = options.get("cluster_column")
    applied = {"group_by", *(f"{role}_column" for role in columns)}
    others = {name: value for name, value in options.items() if name not in applied and value != ""}
    return post(url, others | tally(rows, **columns, group_by=options.get("group_by", ())), api_key)


def _check_header(url: str, header: Sequence[str], options: Options, api_key: str | None) -> None:
    """Has the service refuse missing, doubled and doubtful columns, which the tally would hide from it."""
    if options.get("count_column") or _column("sample_weight_squared", header, options):
        raise Refusal("A table with counts or squared weights is a tally already. Post it, or use the command line.")
    try:
        _post_table(url, [header], options, api_key)
    except Refusal as refusal:
        if refusal.code != "no_rows":
            raise


def _post_table(
    url: str, table: Iterable[Sequence[Any]], options: Options, api_key: str | None, separator: str = ","
) -> dict[str, Any]:
    csv.writer(body := io.StringIO(), delimiter=separator, quoting=csv.QUOTE_ALL).writerows(table)
    query = []
    for name, value in options.items():
        items = [f"{_text(old)}={_text(new)}" for old, new in value.items()] if isinstance(value, dict) else value
        query += [(name, _text(item)) for item in ((items or [""]) if isinstance(items, list) else [items])]
    return _send(url, query, "text/csv", body.getvalue(), api_key)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def post(url: str, request: dict[str, Any], api_key: str | None = None) -> dict[str, Any]:
    """The report for a tally and its options."""
    return _send(url, [], "application/json", json.dumps(request), api_key)


def _send(url: str, query: list[tuple[str, str]], media_type: str, body: str, api_key: str | None) -> dict[str, Any]:
    address = f"{url.rstrip('/')}/v1/evaluate?{urlencode([('format', 'json'), *query])}"
    call = Request(address, gzip.compress(body.encode()), {"Content-Type": media_type, "Content-Encoding": "gzip"})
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
                    problem = error.read(4096).decode(errors="replace")
                    refusal = Refusal(f"The service answered {error.code}: {problem}")
                    if error.headers.get("Content-Type") == "application/problem+json":
                        refusal.code = json.loads(problem)["code"]
                    raise refusal from None
        except OSError as error:
            if not waits:
                raise Refusal(f"The service gave no answer: {error}") from None
        time.sleep(waits.pop(0))


def _arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", help="a path that Spark can read, or a table's name")
    parser.add_argument("--input-format", default="parquet", help="a Spark format, or `table` (default: parquet)")
    parser.add_argument("--url", required=True, help="the service")
    for role in FLAGGED:
        parser.add_argument(f"--{role.replace('_', '-')}-column", help=f"default: {role}")
    parser.add_argument("--cluster-column", help="marks rows that belong together")
    parser.add_argument("--group-by", action="append", help="a column; repeat it for each")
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
        flags = [(name, value) for name, value in vars(given).items() if name.endswith(("_column", "group_by"))]
        options = {name: value for name, value in (*given.options.items(), *flags) if value is not None}
        api_key, kind = os.environ.get("CLASSMETRICS_TOKEN"), given.input_format.lower()
        if "csv" in kind or kind == "tsv":  # Spark's reader has long names too
            report = evaluate_csv(spark, given.source, given.url, options, api_key)
        elif kind == "table":
            report = _evaluate_typed(spark.table(given.source), given.url, options, api_key)
        else:  # by default, Spark reads a broken JSON line as a row of nulls
            rows = spark.read.load(given.source, given.input_format, mode="FAILFAST")
            report = _evaluate_typed(rows, given.url, options, api_key)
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

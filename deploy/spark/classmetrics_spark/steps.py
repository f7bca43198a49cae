"""From tables to a report: read, join, have the service check the columns, count and post."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import combinations, product
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from .cell_counts import as_request, check_size, count_cells
from .column_names import find_column, group_names, lookup_key, unused_names
from .loading import read_table, with_types
from .posting import as_text, post, post_table
from .terms import ROLES, SCORES, SHARED, Finding, Names, Options, Refusal, SparkTable, finding
from .truth_join import join_truth, matched_by

# The rows of a join that are not sent, in the service's words.
LEFT_OUT = {
    "ignored": "the Usage Ignored",
    "untimed": "no match in the table that has the times",
    "unmatched": "an id that is not among the predictions",
}
JOIN_OPTIONS = ("id_column", "truth_id_column", "truth_header", "truth_charset", "repeated_truth", "unmatched_truth")
PERHAPS_COUNTS = re.compile(r"size|counts|0|frequency|total|proportion|count(\(.*\)| of .*)")  # as tools call them
# The service takes a JSON object with counts for a stored tally, and would only warn.
DOUBTS_REFUSE = {"on_doubt": "refuse"}


def tally(
    rows: DataFrame,
    y_true: str = "y_true",
    y_pred: str | None = "y_pred",
    y_baseline: str | None = None,
    sample_weight: str | None = None,
    group_by: Sequence[str] = (),
    cluster: str | None = None,
    *,
    y_score: str | None = None,
    y_baseline_score: str | None = None,
    y_confidence: str | None = None,
    timestamp: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """The request that has the same report as the rows. The arguments name columns, and `options` are the API's.

    Null labels stay in, so that the service counts or refuses them as its options say.
    """
    given = (y_true, y_pred, y_baseline, y_score, y_baseline_score, y_confidence, sample_weight, cluster, timestamp)
    names = {role: name for role, name in zip(ROLES, given, strict=True) if name} | group_names(group_by)
    _refuse_shared(names)
    rows = with_types(rows.select(*(F.col(name).alias(key) for key, name in names.items())), options)
    return as_request(count_cells(rows, names, options), group_by) | DOUBTS_REFUSE | options


def _refuse_shared(names: Names) -> None:
    """The service never sees these names, so it could not tell that a column is compared with itself."""
    sources = (("y_true",), ("y_pred", "y_score", "y_confidence"), ("y_baseline", "y_baseline_score"))
    for ours, theirs in combinations(sources, 2):
        for one, other in product(names.keys() & ours, names.keys() & theirs):
            if lookup_key(names[one]) == lookup_key(names[other]):
                raise Refusal(f"The column {names[one]!r} would be both {one} and {other}. Name each one's own.")


def evaluate(
    spark: SparkSession,
    source: str,
    url: str,
    options: Options,
    api_key: str | None = None,
    input_format: str = "parquet",
    truth: str | None = None,
    truth_format: str | None = None,
) -> dict[str, Any]:
    """The report for a path or a table. With `truth`, the true labels are in a second one."""
    given = options = {name: value for name, value in options.items() if value is not None}
    _refuse_unsupported(options)
    if truth is None:
        table, of_join = read_table(spark, source, input_format, "only", options), {}
        _refuse_doubtful_columns(table, options)
    else:
        if "truth_id_column" in options:
            options = {"id_column": options["truth_id_column"]} | options
        of_truth = {name: options[f"truth_{name}"] for name in ("id_column", "header") if f"truth_{name}" in options}
        predictions = read_table(spark, source, input_format, "predictions", options)
        labels = read_table(spark, truth, truth_format or input_format, "truth", options | of_truth)
        table = join_truth(predictions, labels, options)
        of_join = matched_by(predictions, labels) | {"y_true_column": labels.names["y_true"]}
        options = _without(options, *JOIN_OPTIONS) | {"y_true_column": table.names["y_true"]}
    if options.get("header") is False:  # the tally has one, whether or not the files do
        options = _without(options, "header")
    for header in table.headers:
        check_header(url, header, table.names, options, api_key)
    cells = count_cells(table.rows, table.names, options)
    if table.separators or "class_0" in table.names:
        report = post_as_text(url, cells, table, options, api_key)
    else:
        others = {name: value for name, value in options.items() if not name.endswith(("_column", "group_by"))}
        report = post(url, DOUBTS_REFUSE | others | as_request(cells, options.get("group_by", ())), api_key)
    # The service has named the tally's columns, which the caller never saw.
    applied = {name: value for name, value in report["options"].items() if not name.endswith("_column")}
    columns = {f"{role}_column": table.names[role] for role in ROLES if role in table.names}
    report["options"] = given | _without(applied, "on_doubt") | columns | of_join
    _add_findings(report["findings"], table)
    return report


def _refuse_unsupported(options: Options) -> None:
    for name in ("sheet", "truth_sheet"):
        if name in options:
            raise Refusal(f"{name} cannot apply. The job reads no workbooks.")
    for name in ("charset", "truth_charset"):
        if str(options.get(name, "utf-8")).lower() not in ("utf-8", "utf8"):
            raise Refusal(f"{name} cannot apply. The job reads only UTF-8, so convert the files.")


def _refuse_doubtful_columns(table: SparkTable, options: Options) -> None:
    """The command line judges these by their values, which the service never sees."""
    truth = table.names["y_true"]
    for header in table.headers:
        unused = list(map(lookup_key, unused_names(header, table.names)))
        if "count_column" not in options and len(unused) == 1 and PERHAPS_COUNTS.fullmatch(unused[0]):
            raise Refusal(f'The column {unused[0]!r} may count rows. If it does not, set count_column to "".')
        if "y_true_column" not in options and lookup_key(truth) != "y_true" and {"label", "labels"} & set(unused):
            raise Refusal(f"{truth!r} or another column may hold the truth. Name it with --y-true-column.")


def _add_findings(findings: list[Finding], table: SparkTable) -> None:
    """In the places that the command line gives them."""
    if lines := sum(table.skipped[kind] for kind in LEFT_OUT):
        kinds = ", ".join(
            f"{table.skipped[kind]:,} with {why}" for kind, why in LEFT_OUT.items() if table.skipped[kind]
        )
        message = f"{lines:,} {'line was' if lines == 1 else 'lines were'} skipped as no data: {kinds}."
        if findings and findings[0]["code"] == "lines_skipped":
            findings[0]["message"] += f" {message}"
        else:
            findings.insert(0, finding("lines_skipped", message))
    place = sum(found["code"] in ("lines_skipped", "unknown_answers") for found in findings)
    findings[place:place] = table.findings


def evaluate_csv(
    spark: SparkSession, path: str, url: str, options: Options, api_key: str | None = None
) -> dict[str, Any]:
    return evaluate(spark, path, url, options, api_key, "csv")


def _without(options: Options, *names: str) -> Options:
    return {name: value for name, value in options.items() if name not in names}


def check_header(url: str, header: Sequence[str], names: Names, options: Options, api_key: str | None) -> None:
    """Has the service refuse wrong options, and missing, doubled and doubtful columns, which the tally would hide."""
    if options.get("count_column") or find_column("sample_weight_squared", header, options):
        raise Refusal("A table with counts or squared weights is a tally already. Post it, or use the command line.")

    def refusal(options: Options) -> Refusal:
        try:
            post_table(url, [header], options, api_key)
        except Refusal as refusal:
            return refusal
        raise Refusal("The service has a report for a table with no rows.")

    # A table with no rows has no report, so a doubt's finding would be lost.
    if (found := refusal(_without(options, "on_doubt"))).code != "no_rows":
        if "on_doubt=warn" in str(found):
            raise Refusal(f"{found}\nOn Spark, on_doubt does not settle a doubt about columns. Take another fix.")
        raise found
    # The command line would take a column such as "prediction", where the job would predict from the scores.
    unscored = {"y_true_column": names["y_true"], "y_score_column": "", "count_column": ""}
    is_open = "y_pred" not in names and not options.keys() & {"y_pred_column", "threshold"}
    if is_open and refusal(unscored).code != "column_not_found":
        raise Refusal("A column may hold the predictions. Name it with --y-pred-column, or give an empty name.")


def post_as_text(
    url: str, cells: dict[str, list[Any]], table: SparkTable, options: Options, api_key: str | None
) -> dict[str, Any]:
    """As CSV, so that the service's rules say what each cell means."""
    # A column that the job has worked on gets a name of its own, since it may also be a group.
    worked_on = {*SCORES, "timestamp", "count", "sample_weight", "sample_weight_squared"}
    names = {key: f"tallied {table.names.get(key, key)}" if key in worked_on else table.names[key] for key in cells}
    options = options | {f"{key}_column": name for key, name in names.items() if key in {*ROLES, *worked_on}}
    for key in cells.keys() & {"sample_weight", "sample_weight_squared"}:
        cells[key] = [f"{mean:.17e}" for mean in cells[key]]  # with an exponent, 1.125 cannot pass for thousands
    columns = {name: cells[key] for key, name in names.items()}
    header, count_at = list(columns), list(columns).index(names["count"])
    lines: list[Sequence[Any]] = [header]

    def counted(row: Sequence[Any], count: int) -> list[Any]:
        return [*row[:count_at], count, *row[count_at + 1 :]]

    # Lines that are no rows are sent as such, for the service to skip or count.
    needs_a_value = table.is_joined or table.names.keys() & set(SHARED)
    for kind, line in (("underline", "---"), ("repeat", header), ("blank", [""] * len(header))):
        check_size(times := table.skipped[kind])
        is_dropped = kind == "blank" and options.get("missing_truth") in ("drop", "estimate") and not needs_a_value
        lines += [counted(line, times)] * bool(times) if is_dropped else [line] * times
    lines += [list(map(as_text, row)) for row in zip(*columns.values(), strict=True)]
    separator = min(table.separators) if len(table.separators) == 1 else ","  # is a comma in a score its point?
    return post_table(url, lines, options, api_key, separator)

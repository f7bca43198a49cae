"""From tables to a report: count on the executors, finish the tally on the driver, and post it."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import islice
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from classmetrics import pipeline
from classmetrics.client.payloads import SPENT, Payload
from classmetrics.columns.wanted import Wanted
from classmetrics.doubts.trials import with_tried_fixes
from classmetrics.errors import ClassmetricsError, invalid
from classmetrics.intake.pairs import tables_to_score
from classmetrics.intake.python.arguments import read_options
from classmetrics.intake.tables import filled_files
from classmetrics.request.value import TRIAL_ROWS, Request
from classmetrics.schemas.formats import Document
from classmetrics.schemas.roles import LABEL_COLUMNS
from classmetrics.schemas.tasks import take_task
from classmetrics.settings import local_limits
from classmetrics.sources.files import Files
from classmetrics.sources.source import Sides
from classmetrics.tally.applied import resolved_options
from classmetrics.tally.counts import counts_of
from classmetrics.tally.labelling import label
from classmetrics.tally.resolve import resolve
from classmetrics.tally.rounding import MOST_SCORES

from . import executors, summing
from .buckets import count_joined
from .loading import Spread, load, of_frame
from .parts import Part, without_rows
from .posting import connect


def evaluate(
    spark: SparkSession,
    source: str,
    url: str,
    options: Mapping[str, Any],
    api_key: str | None = None,
    input_format: str = "parquet",
    truth: str | None = None,
    truth_format: str | None = None,
) -> Document:
    """The report for a path or a table. With `truth`, the true labels are in a second one."""
    request = _request(options)
    if request.options.rows_to_spare:
        raise invalid("mistakes and slices need the rows in one place. Find them in a sample, with the command line.")
    with connect(url, api_key) as client:
        executors.prepare(spark.sparkContext)
        rows = load(spark, source, input_format)
        truths = None if truth is None else load(spark, truth, truth_format or input_format)

        def attempt(request: Request) -> pipeline.Prepared:
            if request.trial and not all(isinstance(side.head, Files) for side in (rows, truths or rows)):
                request.trial.rows_seen = TRIAL_ROWS + 1  # the driver has only the first of them
            tables = tables_to_score(Sides(rows.head, truths and truths.head), request)
            return pipeline.prepare(*pipeline.count(tables, request)).prepared

        try:
            read = pipeline.prepare(*_count(rows, truths, request))
        except ClassmetricsError as refusal:
            raise with_tried_fixes(refusal, request, attempt) from None
        return client.send(Payload.of(read))


def evaluate_csv(
    spark: SparkSession, path: str, url: str, options: Mapping[str, Any], api_key: str | None = None
) -> Document:
    return evaluate(spark, path, url, options, api_key, "csv")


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

    Null labels stay in, and doubts are left to the service, so more options may be added before it is posted.
    """
    names = {"y_true": y_true, "y_pred": y_pred, "y_baseline": y_baseline, "sample_weight": sample_weight}
    names |= {"y_score": y_score, "y_baseline_score": y_baseline_score, "y_confidence": y_confidence}
    names = {role: name for role, name in (names | {"cluster": cluster, "timestamp": timestamp}).items() if name}
    columns = {"y_pred_column": ""} | {f"{role}_column": name for role, name in names.items()}
    request = _request(options | columns | {"group_by": list(group_by) or None})
    if request.task.has_sets:
        raise invalid("post takes one label a row. For sets or spans, save the frame as a table, and call evaluate.")
    executors.prepare(rows.sparkSession.sparkContext)
    used = rows.select(*(F.col(name).alias(name) for name in dict.fromkeys([*names.values(), *group_by])))
    counted, plan, _ = _count(of_frame(used), None, request)
    resolved = resolve(label(counted, plan))
    counts = counts_of(resolved, marks_unknown=True)
    for name in counts.keys() & LABEL_COLUMNS:  # the mark is a fraction, which the report would quote as the answer
        counts[name] = ["(unknown)" if isinstance(cell, float) else cell for cell in counts[name]]
    unspent = {name: value for name, value in plan.options.given().items() if name not in SPENT}
    # The service takes an object with counts for a stored tally, and would only warn.
    return counts | {"on_doubt": "refuse"} | unspent | resolved_options(resolved)


def _request(options: Mapping[str, Any]) -> Request:
    given = {name: value for name, value in options.items() if value is not None}
    task = take_task(given)
    return Request(read_options(given), task, local_limits())


def _count(rows: Spread, truths: Spread | None, request: Request) -> summing.Counted:
    counted = count_joined(rows, truths, request) if truths else _count_one(rows, request)
    if summing.is_rounded(*counted[:2]):
        print(f"With this many rows, scores are rounded to at most {MOST_SCORES:,} values.", file=sys.stderr)
    return counted


def _count_one(rows: Spread, request: Request) -> summing.Counted:
    if request.options.matrix_truth:
        raise invalid("matrix_truth cannot apply. Score a confusion matrix with the command line.")
    tables = tables_to_score(Sides(rows.head), request)
    used = list(next(tables).names.values())
    with closing(filled_files(rows.head, Wanted(request.options, request.task), request)) as files:
        first = without_rows(next(files).content, used)

    def count(parts: Iterator[Part]) -> Iterator[summing.Counted]:
        of_parts = (tables_to_score(Sides(part.after(first)), request) for part in parts)
        return summing.summed(pipeline.count(own, request, add=summing.add) for own in of_parts)

    # Counted here, a table with no rows has wrong options refused before the work, and is the sum if no task has any.
    nothing = next(count(iter([Part(rows.head.names[:3], lambda _: iter(()))])))
    counted, plan, findings = summing.total(rows.map(count, used), nothing)
    # No task has two files side by side, so only the driver sees whether they are two models.
    return counted, plan, [*findings, *(found for second in islice(tables, 1) for found in second.findings)]

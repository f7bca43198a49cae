"""The service's work, in process."""

from typing import Any

from classmetrics import pipeline
from classmetrics.errors import invalid
from classmetrics.readers.files import Files, Paths
from classmetrics.readers.layout import Layout
from classmetrics.readers.python_data import read_arguments, read_options
from classmetrics.report import Report
from classmetrics.settings import local_limits
from classmetrics.tally.resolve import Resolved


def evaluate(y_true: Any = None, y_pred: Any = None, **options: Any) -> Report:
    """Scores predictions, as `POST /v1/evaluate` does.

    Columns are lists, NumPy arrays, or pandas or Polars series, matched by position. `options` takes every other
    column and option under its JSON name, and `multilabel=True` for a set of labels a row.

    Raises `ClassmetricsError` for input that has no right answer.
    """
    return Report.from_dict(pipeline.report(pipeline.prepare(read_columns(y_true, y_pred, **options))))


def evaluate_files(paths: Paths, **options: Any) -> Report:
    """Scores one or more tables, named by paths or globs, as one. They stream, so any size will do.

    `options` takes the options of the API, and `multilabel` and `input_format`.
    """
    return Report.from_dict(pipeline.report(pipeline.prepare(read_files(paths, **options))))


def read_columns(y_true: Any, y_pred: Any, *, multilabel: bool = False, **options: Any) -> Resolved:
    _refuse_format(options)
    limits = local_limits()
    return pipeline.read([read_arguments({"y_true": y_true, "y_pred": y_pred, **options}, limits)], multilabel, limits)


def read_files(
    paths: Paths,
    *,
    multilabel: bool = False,
    input_format: str | None = None,
    **options: Any,
) -> Resolved:
    _refuse_format(options)
    limits = local_limits()
    tables = Files.find(paths, input_format).tables(Layout(read_options(options), multilabel), limits)
    return pipeline.read(tables, multilabel, limits)


def _refuse_format(options: dict[str, Any]) -> None:
    if options.get("format") not in (None, "json"):
        raise invalid('format cannot apply, because the answer is a Report. Print it, or call report.render("html").')

"""The service's work, in process."""

from collections.abc import Iterable
from dataclasses import replace
from os.path import realpath
from typing import Any

from classmetrics import pipeline
from classmetrics.errors import invalid
from classmetrics.readers.files import STDIN, Files, Paths
from classmetrics.readers.layout import Layout
from classmetrics.readers.python_data import read_arguments, read_options
from classmetrics.readers.source import INPUT_FORMATS
from classmetrics.readers.table import Table
from classmetrics.readers.truth.join import tables_to_score
from classmetrics.readers.truth.sides import Inputs
from classmetrics.report import Report
from classmetrics.schemas.limits import Limits
from classmetrics.settings import local_limits
from classmetrics.tally.resolve import Resolved


def evaluate(y_true: Any = None, y_pred: Any = None, **options: Any) -> Report:
    """Scores predictions, as `POST /v1/evaluate` does.

    Columns are lists, NumPy arrays, or pandas or Polars series, matched by position. `options` takes every other
    column and option under its JSON name, and `multilabel=True` for a set of labels a row.

    Raises `ClassmetricsError` for input that has no right answer.
    """
    return Report.from_dict(pipeline.report(pipeline.prepare(read_columns(y_true, y_pred, **options))))


def evaluate_files(paths: Paths, *, truth: Paths | None = None, **options: Any) -> Report:
    """Scores one or more tables, named by paths or globs, as one. They stream, so any size will do.

    `truth` names the files of a table that holds the truth, matched by `id_column`. Both sides are then held in
    memory. `options` takes the options of the API, and `multilabel` and `input_format`.
    """
    return Report.from_dict(pipeline.report(pipeline.prepare(read_files(paths, truth=truth, **options))))


def read_columns(y_true: Any, y_pred: Any, *, multilabel: bool = False, **options: Any) -> Resolved:
    _refuse_format(options)
    limits = local_limits()
    return pipeline.read([read_arguments({"y_true": y_true, "y_pred": y_pred, **options}, limits)], multilabel, limits)


def read_files(
    paths: Paths,
    *,
    truth: Paths | None = None,
    multilabel: bool = False,
    input_format: str | None = None,
    **options: Any,
) -> Resolved:
    _refuse_format(options)
    limits = local_limits()
    files, truth_files = Files.find(paths, input_format), None if truth is None else find_truth(truth, input_format)
    tables = tables_in(files, truth_files, Layout(read_options(options), multilabel), limits)
    return pipeline.read(tables, multilabel, limits)


def find_truth(patterns: Paths, input_format: str | None) -> Files:
    """`input_format` is for the predictions, and for truth whose name does not tell its own."""
    files = Files.find(patterns, input_format)
    is_told = all(INPUT_FORMATS.keys() & path.lower().split(".")[1:][-2:] for path in files.paths)
    return replace(files, input_format=None) if is_told else files


def tables_in(files: Files, truth: Files | None, layout: Layout, limits: Limits) -> Iterable[Table]:
    # A glob such as *.csv takes in the truth too, which would then be scored against itself.
    both = set(map(realpath, truth.paths)).intersection(map(realpath, files.paths)) if truth else ()
    if path := next((path for path in files.paths if both and realpath(path) in both), None):
        raise invalid(f"{'Standard input' if path == STDIN else path} is named as both predictions and truth.")
    truth_inputs = Inputs(truth.paths, truth.tables) if truth else None
    return tables_to_score(Inputs(files.paths, files.tables), truth_inputs, layout, limits)


def _refuse_format(options: dict[str, Any]) -> None:
    if options.get("format") not in (None, "json"):
        raise invalid('format cannot apply, because the answer is a Report. Print it, or call report.render("html").')

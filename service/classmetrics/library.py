"""The service's work, in process."""

from functools import partial
from typing import Any, Unpack

from classmetrics import comparing, pipeline
from classmetrics.intake.pairs import tables_to_score
from classmetrics.intake.python.arguments import read_data, read_options, two_lists
from classmetrics.intake.python.models import runs_in_call
from classmetrics.intake.runs.tables import runs_to_compare
from classmetrics.keywords import (
    CompareFileKeywords,
    CompareKeywords,
    Data,
    EvaluateKeywords,
    FileKeywords,
    Models,
    spelled_out,
)
from classmetrics.leaderboard import Leaderboard
from classmetrics.mixups import Mixups
from classmetrics.report import Report, drawable
from classmetrics.request.value import Request
from classmetrics.schemas.roles import COLUMN_NAMES
from classmetrics.schemas.tasks import take_task, task_for
from classmetrics.settings import local_limits
from classmetrics.sources.files import Paths
from classmetrics.sources.sides import Named, rivals_of, sides_of


@spelled_out
def evaluate(y_true: Data | None = None, y_pred: Data | None = None, **options: Unpack[EvaluateKeywords]) -> Report:
    """Scores predictions, as `POST /v1/evaluate` does.

    Columns are lists, arrays, tensors or series, matched by position. A data frame alone is read as a file would be.
    `options` takes every other column and option under its JSON name. `multilabel=True` scores a set of labels a row,
    and `spans=True` the entities in a sentence.

    Raises `ClassmetricsError` for input that has no right answer.
    """
    plain = None if options else pipeline.read_plain(two_lists(y_true, y_pred), local_limits())
    return report_of(plain or read_columns(y_true, y_pred, **options).prepared)


@spelled_out
def evaluate_files(
    paths: Paths | None = None,
    *,
    truth: Paths | None = None,
    baseline: Paths | None = None,
    **options: Unpack[FileKeywords],
) -> Report:
    """Scores one or more tables, named by paths or globs, as one.

    Labels stream, so any number of rows will do. Scores, label sets and clusters are held in memory, unless
    `include=["counts"]` rounds one score a row. `truth` names the files of a table that holds the truth, matched by
    `id_column`; both sides are then held in memory. `baseline` names those of another model, matched likewise.
    `options` takes the options of the API, and `multilabel`, `spans` and `input_format`.

    With `sql`, the table is the result of that DuckDB query, in which `$files` stands for `paths`. `truth_sql` does
    the same for the truth.
    """
    return report_of(read_files(paths, truth, baseline, **options).prepared)


@spelled_out
def compare(y_true: Data, models: Models | None = None, **options: Unpack[CompareKeywords]) -> Leaderboard:
    """Ranks models on the same rows, and says which differences are real, as `POST /v1/compare` does.

    `models` maps each name to its predictions, or to a dict with `y_pred` or `y_score`. It may also be a list of such
    dicts, each with a `name`; those of one name are runs of one model. A data frame alone needs `model_columns`.
    """
    return Leaderboard.from_dict(comparing.leaderboard(read_models(y_true, models, **options)))


@spelled_out
def compare_files(
    paths: Paths | None = None, *, truth: Paths | None = None, **options: Unpack[CompareFileKeywords]
) -> Leaderboard:
    """As `compare`, where each file is a model, and the files of a folder are runs of one.

    With `model_columns`, the files are one table, which has a column for each model.
    """
    return Leaderboard.from_dict(comparing.leaderboard(read_model_files(paths, truth, **options)))


def report_of(prepared: pipeline.Prepared) -> Report:
    document, pairs = pipeline.report_and_pairs(prepared)
    return drawable(document, Mixups.of_pairs(pairs, prepared.evidence.labels) if pairs else None)


def read_columns(
    y_true: Any = None, y_pred: Any = None, *, multilabel: bool = False, spans: bool = False, **arguments: Any
) -> pipeline.Read:
    data = {"y_true": y_true, "y_pred": y_pred}
    if arguments:
        data |= {name: arguments.pop(name) for name in COLUMN_NAMES if name in arguments}
    request = Request(read_options(arguments), task_for(multilabel, spans), local_limits())
    return pipeline.read(lambda request: [read_data(data, request)], request)


def read_files(
    paths: Paths | None, truth: Paths | None = None, baseline: Paths | None = None, **arguments: Any
) -> pipeline.Read:
    named, request = _of_files(paths, truth, arguments)
    with sides_of(named, baseline) as sides:
        return pipeline.read(partial(tables_to_score, sides), request)


def read_models(
    y_true: Any, models: Any, *, multilabel: bool = False, spans: bool = False, **arguments: Any
) -> comparing.Contest:
    data = {"y_true": y_true} | {name: arguments.pop(name) for name in COLUMN_NAMES if name in arguments}
    request = Request(read_options(arguments), task_for(multilabel, spans), local_limits())
    return comparing.read(partial(runs_in_call, data, models), request)


def read_model_files(paths: Paths | None, truth: Paths | None = None, **arguments: Any) -> comparing.Contest:
    named, request = _of_files(paths, truth, arguments)
    with rivals_of(named, bool(request.options.model_columns), request.limits) as rivals:
        return comparing.read(partial(runs_to_compare, rivals), request)


def _of_files(paths: Paths | None, truth: Paths | None, arguments: dict[str, Any]) -> tuple[Named, Request]:
    named = Named(paths, truth, *(arguments.pop(name, None) for name in ("input_format", "sql", "truth_sql")))
    task = take_task(arguments)
    return named, Request(read_options(arguments), task, local_limits())

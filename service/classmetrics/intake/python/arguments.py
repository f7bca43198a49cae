"""The arguments of a Python call: columns under their own names, or a data frame that holds them."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from datetime import date
from enum import Enum
from typing import Any

import numpy as np

from classmetrics.columns.matrices import Axes, role_named, truth_between
from classmetrics.columns.table import NOTHING_IMPLIED, Table
from classmetrics.doubts.checks import judge
from classmetrics.errors import invalid
from classmetrics.intake.matrices.cells import matrix_table, named_matrix
from classmetrics.intake.named import table_of_columns
from classmetrics.intake.python.axes import column_names, refuse_other_order, refuse_other_row_order
from classmetrics.intake.python.columns import as_column, in_pieces, named_bin
from classmetrics.intake.python.frame import find_in_frame
from classmetrics.intake.python.shapes import read_implied
from classmetrics.request.ages import TIMES, with_times
from classmetrics.request.value import Request
from classmetrics.schemas.options import NO_OPTIONS, Options, from_values
from classmetrics.schemas.roles import COLUMN_NAMES, GROUP, MATRIX, ROLE_NAMED, Y_PRED, Y_SCORE, Y_TRUE, Key, Member
from classmetrics.tally.plain import MOST_ROWS
from classmetrics.values.codes import as_list

_ONE_WILL_DO = frozenset(
    {"gates", "group_by", "include", "na_values", "show_columns", "slice_by"}
)  # in place of a list of one


def read_options(options: Mapping[str, Any]) -> Options:
    if not options:
        return NO_OPTIONS
    if (form := options.get("format")) is not None and form != "json":
        raise invalid('format cannot apply, because the answer is a Report. Print it, or call report.render("html").')
    if hasattr(options.get("group_by"), "value_counts") and not hasattr(options["group_by"], "get_loc"):
        raise invalid("group_by takes the names of a table's columns. A series of values goes in group_values.")
    values = {name: _plain(value) for name, value in options.items()}
    for name in values.keys() & _ONE_WILL_DO:
        values[name] = [values[name]] if isinstance(values[name], str | int | float) else values[name]
    read = from_values(values, others=COLUMN_NAMES)
    return read if TIMES.isdisjoint(values) else with_times(read)


def read_data(data: Mapping[str, Any], request: Request) -> Table:
    """`data` has the same keys as the columns in a JSON object."""
    options, data = request.options, {name: value for name, value in data.items() if value is not None}
    matrix, groups = data.pop(MATRIX, None), data.pop(GROUP.name, None)
    given: dict[Key, Any] = {ROLE_NAMED[name]: column for name, column in data.items()}
    given |= {} if groups is None else _group_columns(groups)
    if matrix is not None:
        return _matrix(matrix, [key.role.name for key in given], request)
    if given.keys() == {Y_TRUE} and hasattr(given[Y_TRUE], "iloc") and _is_crosstab(given[Y_TRUE], options):
        return _matrix(given[Y_TRUE], [], request)
    choice, findings = None, []
    if _is_whole_table(given, options):
        given, choice = find_in_frame(given.pop(Y_TRUE), given, options, request.task)
        options, findings = choice.wanted.options, judge(choice, options.on_doubt)
    refuse_other_row_order(given)
    columns, options, implied = read_implied(given, options, request.task)
    # Rows with scores do not merge, so pieces of arrays would only be joined again.
    stay_whole = Y_SCORE in columns and all(
        isinstance(column, np.ndarray) and column.ndim == 1 for column in columns.values()
    )
    table = table_of_columns(
        {key: column if stay_whole else in_pieces(column) for key, column in columns.items()}, options
    )
    if choice:
        table = replace(
            table, names={key: choice.columns[key] for key in table.names}, has_header=True, findings=findings
        )
    return table if implied is NOTHING_IMPLIED else replace(table, implied=implied)


def _is_crosstab(frame: Any, options: Options) -> bool:
    return frame.ndim == 2 and bool(options.matrix_truth or role_named(str(frame.columns.name)))


def _matrix(matrix: Any, other_columns: list[str], request: Request) -> Table:
    """A pandas frame may name its classes, and its axes."""
    options, rows = request.options, as_list(as_column(MATRIX, matrix))
    is_frame = hasattr(matrix, "iloc") and matrix.ndim == 2
    truth = truth_between(*(str(axis.name) for axis in matrix.axes)) if is_frame else None
    has_classes = is_frame and all(type(axis).__name__ != "RangeIndex" for axis in matrix.axes)
    if has_classes and not other_columns and (truth or options.labels is None):
        of_rows, of_columns = (list(map(named_bin, axis.tolist())) for axis in matrix.axes)
        return named_matrix(Axes(of_rows, of_columns, truth), rows, options, request.limits)
    refuse_other_order(MATRIX, matrix, "labels", options.labels or [])
    return matrix_table(rows, other_columns, options, request.limits, truth)


def two_lists(truth: Any, predictions: Any) -> tuple[list[Any], list[Any]] | None:
    """If they are short lists of integers or text, or short arrays of integers."""
    if type(truth) is type(predictions) is np.ndarray and truth.dtype.kind + predictions.dtype.kind == "ii":
        is_short = truth.ndim == predictions.ndim == 1 and len(truth) == len(predictions) <= MOST_ROWS
        return (truth.tolist(), predictions.tolist()) if is_short else None
    if type(truth) is type(predictions) is list and 0 < len(truth) == len(predictions) <= MOST_ROWS:
        kind, types = type(truth[0]), list(map(type, truth + predictions))
        return (truth, predictions) if kind in (int, str) and types.count(kind) == len(types) else None
    return None


def _is_whole_table(given: Mapping[Key, Any], options: Options) -> bool:
    """Beside predictions or scores, a frame is the truth, a column for each class, unless it names its truth."""
    first = given.get(Y_TRUE)
    if (names := list(first) if isinstance(first, Mapping) else column_names(first)) is None:
        return False
    has_model = Y_PRED in given or Y_SCORE in given
    return not has_model or options.column(Y_TRUE) is not None or Y_TRUE.name in names


def _group_columns(groups: Any) -> dict[Key, Any]:
    if (names := column_names(groups)) is not None:
        groups = {name: groups[name] for name in names}
    elif not isinstance(groups, Mapping):  # one column
        name = getattr(groups, "name", None)
        groups = {"group" if name is None or name == "" else name: groups}
    return {Member(GROUP, str(name)): column for name, column in groups.items()}


def _plain(value: Any) -> Any:
    """An option as JSON would hold it."""
    if isinstance(value, Enum):
        return _plain(value.value)
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, np.generic):
        return _plain((value.astype("M8[us]") if isinstance(value, np.datetime64) else value).item())
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")  # the label rules refuse what is not UTF-8
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):  # JSON's keys are text
        return {str(_plain(key)): _plain(item) for key, item in value.items()}
    if hasattr(value, "detach"):  # a tensor
        return value.tolist()
    if isinstance(value, Iterable) and not isinstance(value, str | Set):
        return [_plain(item) for item in value]
    return named_bin(value)

"""What Python data says of its classes by its shape, its names and its type, so that no option need say it.

Each guess here looks only at one row, or at none. What it takes all rows to confirm is kept as `Implied`.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from classmetrics.columns.table import NOTHING_IMPLIED, Implied
from classmetrics.errors import ClassmetricsError, Fix, invalid, quote, quote_some
from classmetrics.intake.python.axes import column_names, is_named, refuse_other_names, refuse_other_order
from classmetrics.intake.python.columns import as_column, as_matrix, category_order, cell_shape, named_bin, row_width
from classmetrics.request.fixes import FLATTEN
from classmetrics.schemas.fields import Spelling
from classmetrics.schemas.options import Options
from classmetrics.schemas.roles import LABEL_ROLES, Y_SCORE, Y_TRUE, Key, Role
from classmetrics.schemas.tasks import Task
from classmetrics.values.class_names import is_negative_name
from classmetrics.values.codes import Coded, Column

_ONE_HOT_ROWS = 16  # fewer may be so by chance


def read_implied(given: Mapping[Key, Any], options: Options, task: Task) -> tuple[dict[Key, Column], Options, Implied]:
    """The columns as a JSON object would hold them, and the options that would then be needed."""
    columns = {key: as_column(key.name, data, key.role, options) for key, data in given.items()}
    implied, has_sets = NOTHING_IMPLIED, task.has_sets
    if task.has_spans or (not has_sets and all(map(_is_bare, given.values()))):
        return columns, options, implied
    if options.flatten:
        _refuse_one_hot_items(columns, options)
        return columns, *_implied_by_last_axis(columns, options)
    named = _indicator_options(given, options) if has_sets else {}
    for key, column in columns.items():
        if key.role.holds == "raw":
            continue
        if (width := row_width(column)) is None or (has_sets and (key.role.holds == "labels" or key.role.has_prefix)):
            continue
        if width == 1 and not (key.role.has_prefix and options.score_labels):
            columns[key] = _only_column(key, column, column_names(given[key]), options)
        elif key in LABEL_ROLES:
            columns[key], is_unnamed = _from_one_hot(key.role, column, column_names(given[key]), options)
            implied = replace(implied, one_hot=(*implied.one_hot, (key.role, width))) if is_unnamed else implied
    if Y_SCORE in columns and options.score_labels is None and options.label_format != "indicator" and not named:
        if (width := row_width(columns[Y_SCORE])) and is_named(names := column_names(given[Y_SCORE])):
            named["score_labels"] = _as_labels(names or [])
            implied = replace(implied, score_labels="names")
        elif width and _has_listed_positions(columns.get(Y_TRUE), options):
            named["score_labels"] = options.labels
        elif width:
            named["score_labels"] = list(range(width))
            implied = replace(implied, score_labels="positions")
    options = options.model_copy(update=named) if named else options
    if implied.score_labels and not has_sets and (for_one := options.model_fields_set & {"threshold", "pos_label"}):
        raise invalid(
            "threshold and pos_label are for one score a row, but y_score has a column for each class. Pass the "
            "positive class's column alone, such as proba[:, 1].",
            Fix("To predict the class with the highest score", dict.fromkeys(sorted(for_one))),
        )
    _check_names(given, options, has_sets, implied)
    _check_widths(implied, options)
    if not has_sets and options.labels is None:
        orders = [order for role in LABEL_ROLES if (order := category_order(given.get(role)))]
        implied = replace(implied, orders=frozenset(orders)) if orders else implied
    return columns, options, implied


def _refuse_one_hot_items(columns: Mapping[Key, Column], options: Options) -> None:
    """Flattened, their 0s and 1s would be scored as labels. A mask all but never has a single 1 in each of its rows."""
    for role in LABEL_ROLES if options.on_doubt != "warn" else ():
        if isinstance(array := columns.get(role), np.ndarray) and array.ndim > 1 and array.shape[-1] > 1:
            rows = array[:_ONE_HOT_ROWS].reshape(-1, array.shape[-1])
            if len(rows) >= _ONE_HOT_ROWS and (rows.sum(axis=1) == 1).all() and np.count_nonzero(rows) == len(rows):
                raise invalid(f"{role.name} is one-hot along its last axis. To flatten it, first take argmax(-1).")


def _implied_by_last_axis(columns: Mapping[Key, Column], options: Options) -> tuple[Options, Implied]:
    """Scores with one axis more than the truth have a position for each class."""
    truth, scores = (cell_shape(columns.get(role, [])) for role in (Y_TRUE, Y_SCORE))
    if options.score_labels or Y_TRUE not in columns or len(scores) <= len(truth):
        return options, NOTHING_IMPLIED
    return options.model_copy(update={"score_labels": list(range(scores[-1]))}), Implied("positions")


def _is_bare(data: Any) -> bool:
    """A list or an array with one value a row has no names, order or shape to read."""
    if type(data) is list:
        return bool(data) and type(data[0]) in (int, str, float, bool)
    return type(data) is np.ndarray and data.ndim == 1 and data.dtype.kind != "O"


def _has_listed_positions(truth: Column | None, options: Options) -> bool:
    """Whether the truth is one-hot, and `labels` named its positions. They are those of the scores too."""
    return isinstance(truth, Coded) and truth.values is options.labels


def _as_labels(names: list[Any]) -> list[Any]:
    """Like a file's header, a name in text may spell a number."""
    values = (getattr(name, "value", name) for name in map(named_bin, names))
    return [name if isinstance(name, int | float) else Spelling(name) for name in values]


def _indicator_options(given: Mapping[Key, Any], options: Options) -> dict[str, Any]:
    """A frame of numbers or booleans, under the names of its classes."""
    if options.labels is not None or options.label_format == "sets":
        return {}
    names = column_names(given.get(Y_TRUE))
    if names is None or not is_named(names) or not _holds_numbers(given[Y_TRUE]):
        return {}
    for key, data in given.items():
        if is_named(others := column_names(data)) and not (key.role.has_prefix and options.score_labels):
            refuse_other_names(key.name, others or [], names)
    return {"label_format": "indicator", "labels": _as_labels(names)}


def _holds_numbers(frame: Any) -> bool:
    return not len(frame) or as_matrix(as_column(Y_TRUE.name, frame[:1])) is not None


def _check_names(given: Mapping[Key, Any], options: Options, has_sets: bool, implied: Implied) -> None:
    for key, data in given.items():
        if (names := column_names(data)) is None:
            continue
        if key.role.has_prefix and options.score_labels:
            if implied.score_labels and key is not Y_SCORE and is_named(names):
                refuse_other_names(key.name, names, options.score_labels)
            refuse_other_order(key.name, data, "score_labels", options.score_labels)
        elif has_sets:
            refuse_other_order(key.name, data, "labels", options.labels or [])


def _check_widths(implied: Implied, options: Options) -> None:
    widths = dict(implied.one_hot)
    if Y_TRUE in widths and implied.score_labels == "positions":
        widths[Y_SCORE] = len(options.score_labels or ())
    if len(set(widths.values())) > 1:
        shapes = " and ".join(f"{role.name} has {width:,}" for role, width in widths.items())
        raise ClassmetricsError("length_mismatch", f"Columns with a position for each class differ: {shapes}.")


def _only_column(key: Key, column: Column, names: list[Any] | None, options: Options) -> Column:
    """Shape (n, 1), as a network with one output gives."""
    if key.role.has_prefix and names and options.pos_label is None and is_negative_name(names[0]):
        raise ClassmetricsError(
            "ambiguous_scores",
            f"The one column of {key.name} is called {quote(names[0])}, so it may be for either class.",
            fixes=[Fix(f"If it is for {label}", {"pos_label": label}) for label in (0, 1)],
        )
    matrix = as_matrix(column)
    if matrix is not None:
        return matrix[:, 0]
    cells = column if isinstance(column, list) else []
    is_regular = cells and all(cell is None or (isinstance(cell, list) and len(cell) == 1) for cell in cells)
    # Lists of one text may be sets of labels, unless they came as a frame's only column.
    return [cell and cell[0] for cell in cells] if is_regular and (names or key.role.holds != "labels") else column


def _from_one_hot(role: Role, column: Column, names: list[Any] | None, options: Options) -> tuple[Column, bool]:
    """The class of each row's 1, and whether that is a bare position. Other lists are refused as they are counted."""
    matrix = as_matrix(column)
    if role is Y_TRUE and is_named(names) and (matrix is None or not ((matrix == 0) | (matrix == 1)).all()):
        raise invalid(
            f"y_true is a data frame of {quote_some(names or [])}, but not of 0s and 1s. If it is the whole table, "
            "y_true_column must name the truth in it."
        )
    if matrix is None:
        return column, False
    if matrix.dtype.kind == "f" and np.isnan(matrix).any():
        row = np.isnan(matrix).any(axis=1).argmax()
        raise ClassmetricsError("missing_values", f"In {role.name}, row {row + 1:,} lacks some of its 0s and 1s.")
    if matrix.dtype.kind == "f" and (fractions := matrix[matrix != np.floor(matrix)]).size:
        advice = "Give each row's class." if role is Y_TRUE else "Scores go in y_score."
        cause = f"{role.name} holds rows of numbers such as {quote(float(fractions[0]))}, which is no label. {advice}"
        raise ClassmetricsError("labels_look_like_scores", cause)
    if not ((matrix == 0) | (matrix == 1)).all():
        return column, False
    if (odd := (ones := np.count_nonzero(matrix, axis=1)) != 1).any():
        is_frame = role is Y_TRUE and is_named(names)
        advice = " If it is the whole table, y_true_column must name the truth in it." if is_frame else ""
        raise invalid(
            f"{role.name} holds rows of 0s and 1s, but is not one-hot: row {odd.argmax() + 1:,} marks "
            f"{ones[odd.argmax()]:,} classes.{advice}",
            Fix("If each row has a set of labels", multilabel=True),
            FLATTEN,
        )
    labels = _as_labels(names) if names and is_named(names) else _position_labels(role, matrix.shape[1], options)
    return Coded(labels or range(matrix.shape[1]), matrix.argmax(axis=1)), labels is None


def _position_labels(role: Role, width: int, options: Options) -> list[Any] | None:
    if len(options.score_labels or ()) == width:
        return options.score_labels
    labels = options.labels or []
    if options.label_map or len(labels) != width:
        return None
    # Encoders sort the classes, and labels may only mean to order the report.
    if labels != (in_order := sorted(labels, key=lambda label: (isinstance(label, str), label))):
        as_listed = Fix("If they follow labels", {"label_map": {str(at): label for at, label in enumerate(labels)}})
        as_sorted = Fix("If they are sorted", {"labels": in_order})
        raise ClassmetricsError(
            "ambiguous_labels",
            f"The positions of the one-hot {role.name} may follow labels ({quote_some(labels)}), or be sorted. "
            "A data frame would name its columns.",
            fixes=[as_listed, as_sorted] if isinstance(labels[0], str) else [as_sorted],
        )
    return labels

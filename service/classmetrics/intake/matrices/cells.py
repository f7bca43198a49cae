"""From counts and the names of their axes to a table."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from classmetrics.columns.matrices import Axes, TruthAxis
from classmetrics.columns.table import Table
from classmetrics.core.arrays import Floats
from classmetrics.errors import ClassmetricsError, Fix, invalid
from classmetrics.formats.raw import Batch, Skipped
from classmetrics.intake.matrices.margins import without_margins
from classmetrics.request.conflicts import refuse_mistakes
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import Options, TableOptions
from classmetrics.schemas.roles import COUNT, Y_PRED, Y_TRUE, Key
from classmetrics.values.codes import LIST_TYPES, BadCell, Coded, Column
from classmetrics.values.numbers import Numbers

AS_TALLY = "Send y_true, y_pred and count instead."
_FOR_COLUMNS = {name for name in TableOptions.model_fields if name.endswith(("_column", "_prefix"))} | {"group_by"}


def matrix_table(
    rows: Iterable[Any], other_columns: list[str], options: Options, limits: Limits, truth: TruthAxis | None = None
) -> Table:
    """Of bare counts, whose positions `labels` names."""
    labels = options.labels
    if other_columns:
        raise invalid(f"confusion_matrix stands in place of the columns, so it cannot go with {other_columns[0]}.")
    if labels is None:
        raise invalid("confusion_matrix needs labels, to name its rows and columns in order.")
    shape = f"With {len(labels):,} labels, confusion_matrix needs {len(labels):,} rows of {len(labels):,} counts"
    axes = Axes(labels, labels, truth)
    return _tally(axes, _counts(rows, axes, shape, limits), options, {})


def named_matrix(axes: Axes, rows: Iterable[Any], options: Options, limits: Limits) -> Table:
    """Of a data frame."""
    counts = _counts(rows, axes, "confusion_matrix needs a count in each cell", limits)
    return matrix_of_classes(axes._replace(truth=axes.truth or options.matrix_truth or "rows"), counts, options)


def _counts(rows: Iterable[Any], axes: Axes, shape: str, limits: Limits) -> Floats:
    limits.check("max_matrix_classes", max(map(len, axes[:2])), "classes in a dense matrix", AS_TALLY)
    matrix = []
    for number, row in enumerate(rows, 1):
        if number > len(axes.rows) or not isinstance(row, LIST_TYPES) or len(row) != len(axes.columns):
            raise ClassmetricsError("length_mismatch", f"{shape}. Row {number:,} does not fit.")
        try:
            matrix.append(Numbers(None, []).counts(row if isinstance(row, np.ndarray) else list(row)))
        except BadCell as cell:
            raise cell.at(f"Row {number:,}, column {cell.row + 1:,} of confusion_matrix") from None
    if len(matrix) != len(axes.rows):
        raise ClassmetricsError("length_mismatch", f"{shape}, but has {len(matrix):,} rows.")
    return np.array(matrix).reshape(len(axes.rows), len(axes.columns))


def matrix_of_classes(axes: Axes, counts: Floats, options: Options) -> Table:
    """Of a matrix that names its own classes, and may have margins."""
    if names := sorted(name for name in options.model_fields_set & _FOR_COLUMNS if getattr(options, name)):
        raise invalid(f"{names[0]} cannot apply to a confusion matrix.", Fix("To do without", dict.fromkeys(names)))
    if not counts.size:
        raise no_counts()
    axes, inner = without_margins(axes, counts, options)
    margins = sum(counts.shape) - sum(inner.shape)
    return replace(_tally(axes, inner, options, {Skipped.TOTAL: margins}), has_header=True)


def no_counts() -> ClassmetricsError:
    return ClassmetricsError("no_rows", "The matrix holds no counts.")


def _tally(axes: Axes, counts: Floats, options: Options, skipped: dict[Skipped, int]) -> Table:
    if axes.truth and options.matrix_truth not in (None, axes.truth):
        cause = f"matrix_truth is {options.matrix_truth}, but by their names the {axes.truth} are the truth."
        raise invalid(cause, Fix("If its names are right", {"matrix_truth": None}))
    truth = options.matrix_truth or axes.truth
    rows, columns = counts.nonzero()
    sides: list[Column] = [Coded(list(axes.rows), rows), Coded(list(axes.columns), columns)]
    true, predicted = sides[::-1] if truth == "columns" else sides
    cells: dict[Key, Column] = {Y_TRUE: true, Y_PRED: predicted, COUNT: counts[rows, columns]}
    names: dict[Key, str] = {key: key.name for key in cells}
    refuse_mistakes("A confusion matrix", options)
    applied = {"matrix_truth": truth} if truth else {}
    return Table(options, names, iter([Batch(cells, skipped)]), has_header=False, applied=applied)

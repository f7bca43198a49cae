"""The JSON object that a request holds: columns beside options.

These models say which keys exist and describe them. The cells are checked in bulk as they are tallied,
because a Pydantic pass over a million of them would cost more than all the rest.
"""

from typing import Any

from pydantic import BaseModel, NonNegativeInt, create_model

from classmetrics.schemas.fields import optional, required
from classmetrics.schemas.options import CommonOptions, MultilabelOptions, SingleLabelOptions
from classmetrics.schemas.roles import (
    CLUSTER,
    COUNT,
    MATRIX,
    ROLES,
    SQUARED_WEIGHT,
    WEIGHT,
    Y_CONFIDENCE,
    Y_PRED,
    Y_SCORE,
    Y_TRUE,
    Shape,
)
from classmetrics.schemas.tasks import LABEL_SETS

# In a comparison: the columns that all models share, and those that each has.
ROW_COLUMNS = tuple(role.name for role in (Y_TRUE, COUNT, WEIGHT, SQUARED_WEIGHT, CLUSTER))
MODEL_COLUMNS = tuple(role.name for role in (Y_PRED, Y_SCORE, Y_CONFIDENCE))


def column_field(shape: Shape, is_required: bool = False) -> Any:
    if is_required:
        return shape.annotation, required(shape.description, shape.example)
    return shape.annotation | None, optional(shape.description, shape.example)


def _request(name: str, description: str, own_options: type[BaseModel], example: Any, columns: dict[str, Any]) -> Any:
    return create_model(
        name,
        __base__=(own_options, CommonOptions, create_model("Columns", **columns)),
        __doc__=description,
        __cls_kwargs__={"json_schema_extra": {"examples": [example]}},
    )


_MATRIX_SHAPE = Shape(
    list[list[NonNegativeInt]],
    "In place of the columns: counts with the truth in rows. `labels` names both axes.",
    [[40, 2], [5, 53]],
)
_TABLES = {
    name: Shape(list[dict[str, Any]], f"In place of the columns: one object a row, joined to `{other}`.", [row])
    for name, other, row in (
        ("truth", "predictions", {"id": 1, "label": "cat"}),
        ("predictions", "truth", {"id": 1, "label": "dog"}),
    )
}
EvaluateRequest = _request(
    "EvaluateRequest",
    "Columns of equal length, one label a row, and options. `y_true`, `truth` or `confusion_matrix` is needed.",
    SingleLabelOptions,
    {"y_true": [0, 0, 1, 1, 2, 2, 2], "y_pred": [0, 1, 1, 1, 0, 2, 2]},
    {role.name: column_field(role.shape) for role in ROLES}
    | {name: column_field(shape) for name, shape in ({MATRIX: _MATRIX_SHAPE} | _TABLES).items()},
)
MultilabelRequest = _request(
    "MultilabelRequest",
    "Columns of equal length, a set of labels a row, and options.",
    MultilabelOptions,
    {"y_true": [["a", "c"], ["b"]], "y_pred": [["a"], ["b", "c"]]},
    {
        role.name: column_field(role.with_sets or role.shape, role is Y_TRUE)
        for role in ROLES
        if role not in LABEL_SETS.refused_roles
    },
)

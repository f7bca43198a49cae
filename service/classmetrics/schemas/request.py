"""The JSON object that a request holds: columns beside options.

These models say which keys exist and describe them. The cells are checked in bulk as they are tallied,
because a Pydantic pass over a million of them would cost more than all the rest.
"""

from collections.abc import Collection
from types import GenericAlias
from typing import Annotated, Any

from pydantic import NonNegativeInt, create_model

from classmetrics.schemas.fields import optional, required
from classmetrics.schemas.options import EVALUATE_ONLY, CommonOptions, CompareOptions, SomeOptions
from classmetrics.schemas.roles import (
    CLUSTER,
    COUNT,
    MATRIX,
    ROLE_NAMED,
    ROLES,
    SQUARED_WEIGHT,
    WEIGHT,
    Y_CONFIDENCE,
    Y_PRED,
    Y_SCORE,
    Y_TRUE,
    Role,
    Shape,
)
from classmetrics.schemas.tasks import LABEL_SETS, SINGLE_LABELS, SPANS, Task

# In a comparison: the columns that all models share, and those that each has.
ROW_COLUMNS = tuple(role.name for role in (Y_TRUE, COUNT, WEIGHT, SQUARED_WEIGHT, CLUSTER))
MODEL_COLUMNS = tuple(role.name for role in (Y_PRED, Y_SCORE, Y_CONFIDENCE))


def column_field(shape: Shape, is_required: bool = False) -> Any:
    if is_required:
        return shape.annotation, required(shape.description, shape.example)
    return shape.annotation | None, optional(shape.description, shape.example)


def _shape(role: Role, task: Task) -> Shape:
    shape = (task.has_sets and role.with_sets) or role.shape
    if not (task.has_spans and role.holds == "labels"):
        return shape
    description = f"{shape.description} A cell is a list of tags, or of `{{start, end, label}}` with the end outside."
    return Shape(list[list[Any] | None], description, [["B-PER", "I-PER", "O"]])


def _columns(task: Task, names: Collection[str], needed: Collection[str] = ()) -> dict[str, Any]:
    return {
        role.name: column_field(_shape(role, task), role.name in needed)
        for role in ROLES
        if role.name in names and role not in task.refused_roles
    }


def _options(task: Task) -> dict[str, Any]:
    fields = CommonOptions.model_fields | task.options.model_fields
    return {name: (field.annotation, field) for name, field in fields.items() if name not in task.foreign_options}


def _object(name: str, description: str, example: Any, fields: dict[str, Any]) -> Any:
    extra = {"json_schema_extra": {"examples": [example]}}
    return create_model(name, __base__=SomeOptions, __doc__=description, __cls_kwargs__=extra, **fields)


def _comparison(prefix: str, task: Task, y_true: list[Any], y_pred: list[Any]) -> Any:
    models = [{"name": "old", "y_pred": y_pred}, {"name": "new", "y_pred": y_true}]
    name = str, required("Entries of one name are runs of one model, such as seeds.", "old", min_length=1)
    model = _object(
        f"{prefix}ComparedModel",
        "One model's columns, as long as `y_true`. `y_pred` or `y_score` is needed.",
        models[0],
        {"name": name} | _columns(task, MODEL_COLUMNS),
    )
    # `model_columns` is for tables. The metric gets an example that label sets have too.
    declared = CompareOptions.model_fields["metric"]
    metric = Annotated[declared.annotation, *declared.metadata], optional(str(declared.description), "micro.f1")
    return _object(
        f"{prefix}CompareRequest",
        f"The truth, {task.holds}, with the columns of each model, and options.",
        {"y_true": y_true, "models": models},
        _columns(task, ROW_COLUMNS, needed=[Y_TRUE.name])
        | {"models": (GenericAlias(list, model), required("Two or more models.", models, min_length=2))}
        | {"metric": metric}
        | {name: field for name, field in _options(task).items() if name not in EVALUATE_ONLY},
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
EvaluateRequest = _object(
    "EvaluateRequest",
    "Columns of equal length, one label a row, and options. `y_true`, `truth` or `confusion_matrix` is needed.",
    {"y_true": [0, 0, 1, 1, 2, 2, 2], "y_pred": [0, 1, 1, 1, 0, 2, 2]},
    _columns(SINGLE_LABELS, ROLE_NAMED)
    | {name: column_field(shape) for name, shape in ({MATRIX: _MATRIX_SHAPE} | _TABLES).items()}
    | _options(SINGLE_LABELS),
)
MultilabelRequest = _object(
    "MultilabelRequest",
    "Columns of equal length, a set of labels a row, and options.",
    {"y_true": [["a", "c"], ["b"]], "y_pred": [["a"], ["b", "c"]]},
    _columns(LABEL_SETS, ROLE_NAMED, needed=[Y_TRUE.name]) | _options(LABEL_SETS),
)
_TAGS = [["B-PER", "I-PER", "O"], ["B-LOC"]], [["B-PER", "O", "O"], ["B-LOC"]]
SpansRequest = _object(
    "SpansRequest",
    "Columns of equal length, a sentence or a document a row, and options.",
    dict(zip(("y_true", "y_pred"), _TAGS, strict=True)),
    _columns(SPANS, ROLE_NAMED, needed=[Y_TRUE.name, Y_PRED.name]) | _options(SPANS),
)
SpansCompareRequest = _comparison("Spans", SPANS, *_TAGS)
CompareRequest = _comparison("", SINGLE_LABELS, ["cat", "cat", "dog"], ["cat", "dog", "dog"])
MultilabelCompareRequest = _comparison("Multilabel", LABEL_SETS, [["a"], ["b"], []], [["a"], ["a"], []])

"""The JSON object that a request holds: columns beside options.

These models say which keys exist and describe them. The cells are checked in bulk as they are tallied
(`inputs.cells`), because a Pydantic pass over a million of them would cost more than all the rest.
"""

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, NonNegativeInt

from classmetrics.schemas.fields import Label, optional, required
from classmetrics.schemas.options import CommonOptions, MultilabelOptions, SingleLabelOptions


class RowColumns(BaseModel):
    count: list[NonNegativeInt] | None = optional("How many rows each row stands for.", [40, 2, 58])
    sample_weight: list[NonNegativeFloat] | None = optional("The importance of each such row.", [1, 0.5, 2])
    sample_weight_squared: list[NonNegativeFloat] | None = optional(
        "Only in tallies: the mean squared weight of the rows that each row stands for.", [1, 0.25, 4]
    )
    group_values: dict[str, list[Label | None]] | None = optional(
        "Columns, by name, whose values split the rows into groups. Null is a group of its own.",
        {"region": ["EU", "EU", "US"]},
    )
    timestamp: list[str | float] | None = optional(
        "When each row happened, for `window`, `since` and `until`.",
        ["2025-03-01T09:00:00Z", "2025-03-01T17:30:00Z", "2025-03-02T08:00:00Z"],
    )


class LabelColumns(BaseModel):
    y_true: list[Label | None] | None = optional("Each row's true label.", ["cat", "cat", "dog"])
    y_pred: list[Label | None] | None = optional("Each row's predicted label.", ["cat", "dog", "dog"])
    y_baseline: list[Label | None] | None = optional(
        "Another model's predictions for the same rows. Adds `baseline`, `delta` and `comparison`.",
        ["dog", "dog", "dog"],
    )


class LabelSetColumns(BaseModel):
    y_true: list[list[Label] | None] = required("Each row's true labels.", [["a", "c"], ["b"], []])
    y_pred: list[list[Label] | None] | None = optional("Each row's predicted labels.", [["a"], ["b", "c"], []])
    y_baseline: list[list[Label] | None] | None = optional(
        "Another model's predictions for the same rows.", [["a"], ["c"], ["a"]]
    )


class EvaluateRequest(SingleLabelOptions, CommonOptions, RowColumns, LabelColumns):
    """Columns of equal length, one label a row, and options. `y_true` or `confusion_matrix` is needed."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"y_true": [0, 0, 1, 1, 2, 2, 2], "y_pred": [0, 1, 1, 1, 0, 2, 2]}]}
    )

    y_score: list[float | None] | list[list[float] | None] | None = optional(
        "One score a row, for `pos_label`; or one list a row, whose positions `score_labels` names.", [0.1, 0.6, 0.9]
    )
    y_confidence: list[float | None] | None = optional(
        "The probability of each row's predicted class, which is enough for `ece`.", [0.9, 0.6, 0.9]
    )
    confusion_matrix: list[list[NonNegativeInt]] | None = optional(
        "In place of the columns: counts with the truth in rows. `labels` names both axes.", [[40, 2], [5, 53]]
    )


class MultilabelRequest(MultilabelOptions, CommonOptions, RowColumns, LabelSetColumns):
    """Columns of equal length, a set of labels a row, and options."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"y_true": [["a", "c"], ["b"]], "y_pred": [["a"], ["b", "c"]]}]}
    )

    y_score: list[list[float] | None] | None = optional(
        "One list of scores a row, whose positions `score_labels` names.", [[0.9, 0.1], [0.2, 0.8], [0.1, 0.1]]
    )


COLUMN_NAMES = tuple(
    name
    for name in EvaluateRequest.model_fields
    if name not in {**CommonOptions.model_fields, **SingleLabelOptions.model_fields}
)

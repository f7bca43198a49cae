"""Each column's role, declared once. The request's schema, the `*_column` options, the readers and `counts` follow."""

import copyreg
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from pydantic import NonNegativeFloat, NonNegativeInt

from classmetrics.schemas.fields import LabelField


class Shape(NamedTuple):
    """A column as a JSON object holds it."""

    annotation: Any
    description: str
    example: Any


@dataclass(frozen=True, eq=False)
class Role:
    name: str
    # Labels pass through the label rules together. Categories are typed alike, but each column by itself.
    # Ids only tell rows apart, and can have millions of values. Raw cells are kept as they came, and not counted.
    holds: Literal["labels", "categories", "ids", "scores", "mass", "times", "raw"]
    shape: Shape
    with_sets: Shape | None = None  # for label sets, if it differs
    is_found_unasked: bool = True  # in a table, under its own name
    has_prefix: bool = False  # `<name>_prefix` finds a column for each class
    listed_in: str = ""  # the option that names its columns, if it has any number of them

    @cached_property
    def role(self) -> "Role":
        """So that a role and a member of one can both be the key of a column."""
        return self

    @property
    def is_family(self) -> bool:
        return bool(self.listed_in)

    @property
    def option(self) -> str:
        """The one that names its column or columns."""
        return self.listed_in or f"{self.name}_column"

    @cached_property
    def is_coded(self) -> bool:
        """Whether its few values repeat, so that it is best read as codes."""
        return self.holds in ("labels", "categories")

    @property
    def is_in_key(self) -> bool:
        """Whether rows must agree in it to share a cell of the tally."""
        return self.holds != "mass"

    def __repr__(self) -> str:
        return self.name


class Member(NamedTuple):
    """One of a role's several columns: the group column `region`, or the scores of the class `cat`."""

    role: Role
    name: str


Key = Role | Member

_LABELS = list[LabelField | None]
_SETS = list[list[LabelField] | None]
_SET_SCORES = Shape(
    list[list[float] | None],
    "One list of scores a row, whose positions `score_labels` names.",
    [[0.9, 0.1], [0.2, 0.8], [0.1, 0.1]],
)
_OF_THE_BASELINE = (
    "The baseline's scores, in the shape of `y_score`. Without `y_baseline`, its predictions come from these."
)

Y_TRUE = Role(
    "y_true",
    "labels",
    Shape(_LABELS, "Each row's true label.", ["cat", "cat", "dog"]),
    Shape(_SETS, "Each row's true labels.", [["a", "c"], ["b"], []]),
)
Y_PRED = Role(
    "y_pred",
    "labels",
    Shape(_LABELS, "Each row's predicted label.", ["cat", "dog", "dog"]),
    Shape(_SETS, "Each row's predicted labels.", [["a"], ["b", "c"], []]),
)
Y_BASELINE = Role(
    "y_baseline",
    "labels",
    Shape(
        _LABELS,
        "Another model's predictions for the same rows. Adds `baseline`, `delta` and `comparison`.",
        ["dog", "dog", "dog"],
    ),
    Shape(_SETS, "Another model's predictions for the same rows.", [["a"], ["c"], ["a"]]),
)
Y_SCORE = Role(
    "y_score",
    "scores",
    Shape(
        list[float | None] | list[list[float] | None],
        "One score a row, for `pos_label`; or one list a row, whose positions `score_labels` names.",
        [0.1, 0.6, 0.9],
    ),
    _SET_SCORES,
    has_prefix=True,
)
Y_BASELINE_SCORE = Role(
    "y_baseline_score",
    "scores",
    Y_SCORE.shape._replace(description=_OF_THE_BASELINE),
    _SET_SCORES._replace(description=_OF_THE_BASELINE),
    has_prefix=True,
)
Y_CONFIDENCE = Role(
    "y_confidence",
    "scores",
    Shape(
        list[float | None], "The probability of each row's predicted class, which is enough for `ece`.", [0.9, 0.6, 0.9]
    ),
)
# A column called count may mean something else, and either guess would give wrong numbers.
COUNT = Role(
    "count",
    "mass",
    Shape(list[NonNegativeInt], "How many rows each row stands for.", [40, 2, 58]),
    is_found_unasked=False,
)
WEIGHT = Role("sample_weight", "mass", Shape(list[NonNegativeFloat], "The importance of each such row.", [1, 0.5, 2]))
SQUARED_WEIGHT = Role(
    "sample_weight_squared",
    "mass",
    Shape(
        list[NonNegativeFloat],
        "Only in tallies: the mean squared weight of the rows that each row stands for.",
        [1, 0.25, 4],
    ),
)
GROUP = Role(
    "group_values",
    "categories",
    Shape(
        dict[str, list[LabelField | float | None]],
        "Columns, by name, whose values split the rows into groups. Null is a group of its own. Those that `slice_by` "
        "or `show_columns` names make no groups, unless `group_by` names them too.",
        {"region": ["EU", "EU", "US"]},
    ),
    listed_in="group_by",
)
# A column called cluster often means something else.
CLUSTER = Role(
    "cluster",
    "ids",
    Shape(
        list[str | int],
        "Marks rows that belong together, such as one prompt's or one patient's. Intervals and tests then take the "
        "clusters as the independent units.",
        ["q1", "q1", "q2"],
    ),
    is_found_unasked=False,
)
TIMESTAMP = Role(
    "timestamp",
    "times",
    Shape(
        list[str | float],
        "When each row happened, for `window`, `since` and `until`. A cell of a tally has a span: `start/end`.",
        ["2025-03-01T09:00:00Z", "2025-03-01T17:30:00Z", "2025-03-02T08:00:00Z"],
    ),
)
# The columns that only `compare` reads. They are no part of a request or of counts.
MODEL_LABELS = Role("model_labels", "labels", Y_PRED.shape, listed_in="model_columns")
MODEL_SCORES = Role("model_scores", "scores", Y_SCORE.shape, listed_in="model_columns")
ROW = Role("row", "ids", CLUSTER.shape)  # a number that one row has in the tables of all models
# Those that only mistakes and slices read.
SLICE = Role("slice_values", "raw", GROUP.shape, listed_in="slice_by")
SHOWN = Role("shown_values", "raw", GROUP.shape, listed_in="show_columns")
SHOWN_ID = Role("shown_id", "raw", GROUP.shape, listed_in="id_column")  # its members are numbered
PLACE = Role("place", "raw", CLUSTER.shape)  # the row of its file, from 0, where a step has added or left out rows

ROLES = (
    Y_TRUE,
    Y_PRED,
    Y_BASELINE,
    Y_SCORE,
    Y_BASELINE_SCORE,
    Y_CONFIDENCE,
    COUNT,
    WEIGHT,
    SQUARED_WEIGHT,
    GROUP,
    CLUSTER,
    TIMESTAMP,
)
ROLE_NAMED = {role.name: role for role in ROLES}
MATRIX = "confusion_matrix"  # it can stand in place of the columns
COLUMN_NAMES = (*ROLE_NAMED, MATRIX)
# The prediction of a truth that had none. It is a miss whatever missing_prediction says of nulls. Counts store it.
UNMATCHED = "classmetrics:unmatched"
TABLE_ROLES = tuple(role for role in ROLES if not role.is_family)  # those that `<name>_column` names
LABEL_ROLES = tuple(role for role in ROLES if role.holds == "labels")
SCORES_OF = {Y_PRED: Y_SCORE, Y_BASELINE: Y_BASELINE_SCORE}  # each model's columns
LABEL_COLUMNS = tuple(role.name for role in LABEL_ROLES)


def _role_named(name: str) -> Role:
    return next(role for role in (*ROLES, SLICE, SHOWN, SHOWN_ID, PLACE) if role.name == name)


# Roles are told apart by identity, so a job or a tally must find the same ones when it is unpickled.
copyreg.pickle(Role, lambda role: (_role_named, (role.name,)))


def keys_of(role: Role, keys: Iterable[Key]) -> list[Key]:
    return [key for key in keys if key.role is role]


def score_keys(keys: Iterable[Key]) -> list[Key]:
    return [key for key in keys if key.role.holds == "scores"]

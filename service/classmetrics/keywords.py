"""The Python functions' keywords, spelled out for editors and type checkers. A test holds them to the options."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from enum import Enum
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, TypeVar, get_args

import numpy as np

from classmetrics.schemas.options import Include
from classmetrics.schemas.tasks import TASK_FLAGS


class _HasArray(Protocol):
    def __array__(self) -> Any: ...


Data: TypeAlias = Iterable[Any] | _HasArray  # a list, an array, a tensor, a series or a data frame
Models: TypeAlias = Mapping[Any, Data] | Iterable[Mapping[str, Any]] | _HasArray
_Class: TypeAlias = str | int | bool | Enum | np.generic
_Classes: TypeAlias = Iterable[Any]
_Time: TypeAlias = str | date | np.datetime64
_Function = TypeVar("_Function", bound=Callable[..., Any])


class _RowKeywords(TypedDict, total=False):
    count: Data | None
    sample_weight: Data | None
    sample_weight_squared: Data | None
    cluster: Data | None


class ColumnKeywords(_RowKeywords, total=False):
    y_baseline: Data | None
    y_score: Data | None
    y_baseline_score: Data | None
    y_confidence: Data | None
    group_values: Data | None
    timestamp: Data | None
    confusion_matrix: Data | None


class ScorerKeywords(TypedDict, total=False):
    multilabel: bool
    spans: bool
    labels: _Classes | None
    zero_division: Literal["0", "1", "nan"] | float | None
    beta: float | None
    missing_truth: Literal["error", "drop", "estimate"] | None
    missing_prediction: Literal["error", "wrong", "drop"] | None
    na_values: str | float | Iterable[str | float] | None
    label_match: Literal["strict", "loose", "exact"] | None
    label_map: Mapping[Any, _Class] | None
    threshold: float | Iterable[float] | None
    # One label a row
    unknown_prediction: Literal["class", "wrong"] | None
    answer_pattern: str | None
    pos_label: _Class | None
    top_k: int | None
    ordinal: bool | None
    # Spans
    scheme: Literal["iob2", "iobes", "bilou"] | None


class _CommonKeywords(ScorerKeywords, total=False):
    on_doubt: Literal["refuse", "warn"] | None
    format: Literal["json"] | None
    confidence_level: float | None
    score_labels: _Classes | None
    score_type: Literal["logits", "raw"] | None
    # Label sets
    label_format: Literal["sets", "indicator"] | None
    label_separator: str | None
    # Tables and data frames
    id_column: str | Iterable[str] | None
    y_true_column: str | None
    y_pred_column: str | None
    y_score_column: str | None
    y_confidence_column: str | None
    count_column: str | None
    sample_weight_column: str | None
    sample_weight_squared_column: str | None
    cluster_column: str | None
    y_score_prefix: str | None


class OptionKeywords(_CommonKeywords, total=False):
    include: Include | Iterable[Include] | None
    max_mistakes: int | None
    show_columns: str | Iterable[str] | None
    slice_by: str | Iterable[str] | None
    gates: str | Iterable[str] | None
    gate_on: Literal["all", "latest"] | None
    series: Literal["main", "all"] | None
    looks: int | None
    target_precision: float | None
    target_recall: float | None
    target_fpr: float | None
    target_accuracy: float | None
    cost_fp: float | None
    cost_fn: float | None
    group_by: str | Iterable[str] | None
    min_group_rows: int | None
    window: str | None
    timezone: str | None
    since: _Time | None
    until: _Time | None
    reference_until: _Time | None
    timestamp_unit: Literal["s", "ms", "us", "ns"] | None
    timestamp_format: str | None
    flatten: bool | None
    matrix_truth: Literal["rows", "columns"] | None
    y_baseline_column: str | None
    y_baseline_score_column: str | None
    timestamp_column: str | None
    y_baseline_score_prefix: str | None


class _RankingKeywords(_CommonKeywords, total=False):
    metric: str | None
    model_columns: Iterable[str] | None


class _ReadingKeywords(TypedDict, total=False):
    input_format: str | None
    sql: str | None
    truth_sql: str | None
    header: bool | None
    charset: str | None
    sheet: str | None
    records_path: str | None
    truth_id_column: str | Iterable[str] | None
    truth_header: bool | None
    truth_charset: str | None
    truth_records_path: str | None
    truth_sheet: str | None
    repeated_truth: Literal["error", "last"] | None
    unmatched_truth: Literal["error", "wrong", "drop"] | None


class EvaluateKeywords(ColumnKeywords, OptionKeywords, total=False):
    pass


class FileKeywords(OptionKeywords, _ReadingKeywords, total=False):
    pass


class CompareKeywords(_RowKeywords, _RankingKeywords, total=False):
    pass


class CompareFileKeywords(_RankingKeywords, _ReadingKeywords, total=False):
    pass


def spelled_out(function: _Function) -> _Function:
    """Puts each keyword in the signature, where `help` and a notebook's completion look for them."""
    signature = inspect.signature(function)
    *named, rest = signature.parameters.values()
    (keywords,) = get_args(rest.annotation)
    for name in keywords.__annotations__:
        named.append(inspect.Parameter(name, rest.KEYWORD_ONLY, default=False if name in TASK_FLAGS else None))
    vars(function)["__signature__"] = signature.replace(parameters=named)
    return function

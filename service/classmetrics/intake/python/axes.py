"""Data frames and series are read by position. These checks refuse names and indexes that imply another order."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from classmetrics.errors import Fix, invalid, quote_some
from classmetrics.schemas.roles import MATRIX, Key
from classmetrics.values.class_names import guessed_order, names_label


def column_names(data: Any) -> list[Any] | None:
    """The column names of a data frame or an Arrow table, and None for anything else."""
    if data is None or isinstance(data, list | np.ndarray):
        return None
    if hasattr(type(data), "column_names"):
        return list(data.column_names)
    if not hasattr(type(data), "columns"):
        return None
    if not hasattr(data, "__len__"):
        raise invalid(f"A {type(data).__name__} that is lazy holds no rows yet. Collect it first.")
    return list(data.columns)


def is_named(names: list[Any] | None) -> bool:
    """Whether a frame's column names say more than the positions that pandas and Polars fill in."""
    positions = range(len(names or ()))
    pandas_default = [repr(position) for position in positions]
    polars_default = [repr(f"column_{position}") for position in positions]
    return list(map(repr, names or ())) not in (pandas_default, polars_default)


def refuse_other_order(key: str, frame: Any, option: str, labels: list[Any]) -> None:
    """Refuses a frame whose names put the classes in another order than `labels`, the value of `option`."""
    for axis in ("columns", "index") if key == MATRIX else ("columns",):
        names = column_names(frame)
        names = getattr(frame, "index", None) if names is not None and axis == "index" else names
        if names is None or (type(getattr(frame, axis)).__name__ == "RangeIndex" and not is_named(list(names))):
            continue
        names = list(map(str, names))
        positions = {str(label): position for position, label in enumerate(labels)}
        named = [positions.get(name, position) for position, name in enumerate(names)]
        if named == sorted(named) and is_named(names):
            named = guessed_order(names, labels) or named
        if named != list(range(len(names))):
            is_permutation = axis == "columns" and sorted(named) == list(range(len(labels)))
            fixes = []
            if is_permutation:
                fixes.append(Fix("If the columns' names are right", {option: [labels[position] for position in named]}))
            raise invalid(
                f"The {axis} of {key} are {quote_some(names)}, but the labels that name its positions are "
                f"{quote_some(labels)}. Put them in the same order.",
                *fixes,
            )


def refuse_other_names(key: str, names: list[Any], labels: list[Any]) -> None:
    """For `labels` taken from another frame's columns: `names` must be the same ones, or each contain its label."""
    name_texts, label_texts = list(map(str, names)), list(map(str, labels))
    if sorted(name_texts) != sorted(label_texts) and not all(map(names_label, name_texts, label_texts)):
        raise invalid(
            f"The columns of {key} are {quote_some(names, 5)}, but those beside it are {quote_some(labels, 5)}. Give "
            "both the same names, in the same order, or pass arrays to match them by position."
        )


def refuse_other_row_order(columns: Mapping[Key, Any]) -> None:
    """Refuses indexes with the same keys in different orders, since pandas would match those rows by key."""
    indexes = {key: data.index for key, data in columns.items() if hasattr(getattr(data, "index", None), "isin")}
    for (key, index), (other_key, other) in combinations(indexes.items(), 2):
        if len(index) != len(other) or index.nlevels != other.nlevels or index.equals(other):
            continue
        if index.isin(other).all() and other.isin(index).all():
            by_key = "If the keys say which rows belong together, use .reindex() on one of them."
            by_position = "If one was made from an array in the other's order, pass .to_numpy() to match by position."
            # The keys of a RangeIndex are probably only positions, so that advice comes first.
            has_range_index = "RangeIndex" in (type(index).__name__, type(other).__name__)
            ways_out = f"{by_position} {by_key}" if has_range_index else f"{by_key} {by_position}"
            raise invalid(
                f"The indexes of {key.name} and {other_key.name} hold the same keys in different orders. {ways_out}"
            )

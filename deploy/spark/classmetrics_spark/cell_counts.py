"""Counts the rows of each cell. Only this tally reaches the driver."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from .column_names import group_names, lookup_key
from .score_rounding import with_rounded_scores
from .terms import HEAVIEST, LIGHTEST, SCORES, TOTAL, UNMATCHED, Names, Options, Refusal
from .time_windows import is_in_period, spelled_times, window_key

MOST_CELLS = 2_000_000  # the service's default limit; it also keeps an id column from filling the driver


def count_cells(rows: DataFrame, names: Names, options: Options) -> dict[str, list[Any]]:
    """The tally's columns."""
    rows = rows.where(is_in_period(names, options))
    sums = {"count": F.count("*")}
    if "sample_weight" in names:
        weight = F.col("sample_weight")
        rows = rows.where(~weight.eqNullSafe(0))  # such a row is as if not sent, so it must not be counted
        sums["sample_weight"] = F.avg(weight)
        sums["sample_weight_squared"] = F.avg(weight * weight)
        # A mean would skip a null and absorb a negative. Spark ranks NaN above infinity.
        sums["bad_weights"] = F.count(F.when(weight.isNull() | ~weight.between(LIGHTEST, HEAVIEST), 1))
    for key, kind in rows.dtypes:
        if key in SCORES and not (kind.startswith("array") or kind == "boolean" or "score_labels" in options):
            rows = with_rounded_scores(rows, key, names[key], options)
    keys = [F.col(key) for key in names if key not in ("sample_weight", "timestamp")]
    if "timestamp" in names:
        time = F.col("timestamp.time")
        keys += [F.col("timestamp.unread").alias("timestamp"), window_key(time, options).alias("window")]
        sums |= {"first": F.min(time), "last": F.max(time)}

    counted = rows.groupBy(*keys).agg(*(column.alias(name) for name, column in sums.items()))
    found = counted.limit(MOST_CELLS + 1).collect()
    check_size(len(found))
    cells = {name: [_plain(cell[position]) for cell in found] for position, name in enumerate(counted.columns)}
    if bad := sum(cells.pop("bad_weights", ())):
        raise Refusal(f"In {names['sample_weight']}, {bad:,} of the weights are missing, negative or out of range.")
    _refuse_total(cells, options)
    if "timestamp" in names:
        cells["timestamp"] = spelled_times(*(cells.pop(key) for key in ("timestamp", "window", "first", "last")))
    if unmatched := cells.pop("unmatched", None):
        for key in cells.keys() & {"y_pred", "y_baseline"}:
            cells[key] = [UNMATCHED if lacks else cell for cell, lacks in zip(cells[key], unmatched, strict=True)]
    return cells


def _refuse_total(cells: dict[str, list[Any]], options: Options) -> None:
    """The command line may skip such a row. In a tally, the service would judge it by other signs."""
    rows: Counter[str] = Counter()
    for label, count in zip(cells["y_true"], cells["count"], strict=True):
        if isinstance(label, str):
            rows[label] += count
    declared = {lookup_key(str(name)) for key in ("labels", "na_values", "label_map") for name in options.get(key, ())}
    for label, count in rows.items():
        if count == 1 < len(rows) and TOTAL.fullmatch(word := lookup_key(label)) and word not in declared:
            raise Refusal(f"The one row with {label!r} may total the others. Remove it, or list the class in labels.")


def as_request(cells: dict[str, list[Any]], group_by: Sequence[str]) -> dict[str, Any]:
    groups = {name: cells.pop(key) for key, name in group_names(group_by).items()}
    return cells | ({"group_values": groups} if groups else {})


def _plain(value: Any) -> Any:
    """A cell as JSON holds it."""
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return None if value != value else value  # NaN is missing


def check_size(cells: int) -> None:
    if cells > MOST_CELLS:
        raise Refusal(
            f"The tally has over {MOST_CELLS:,} cells. Is a label or group column an id? Each cluster takes cells of "
            "its own, and so does each score in each window: to leave those out, set their column to an empty name."
        )

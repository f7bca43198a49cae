"""Gives the group columns their types, and numbers each combination of groups and window in sorted order."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from classmetrics.core.arrays import Ints, Segments
from classmetrics.core.evidence import GroupId
from classmetrics.core.mass import pack
from classmetrics.errors import ClassmetricsError, quote
from classmetrics.request.plan import Plan
from classmetrics.schemas.roles import GROUP, TIMESTAMP, Key, keys_of
from classmetrics.tally.rows import Rows
from classmetrics.tally.value import Tally
from classmetrics.values.spellings import Value, cleaned, folded
from classmetrics.values.types import as_cells, typed

# A bin such as (5, 10], as `cut` writes it in pandas, Polars and R.
_BIN = re.compile(r"[(\[](-inf|-?[0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]+)?), ?[-+.0-9einf]+[)\]]")


class Categories(NamedTuple):
    values: list[Any]  # sorted, with None last
    ids: Ints  # each row's position among them


def find_categories(tally: Tally, rows: Rows, plan: Plan) -> dict[Key, Categories]:
    """The sorted values of each group column and of the windows, and each row's position among them."""
    found = {}
    for key, raw in tally.vocabularies.items():
        if key.role.holds != "labels":
            values = list(raw)
            if key is not TIMESTAMP:
                values = _typed_groups(_with_batch_types_undone(values, plan), plan.called(key), plan)
            distinct = sorted(set(values), key=lambda value: (value is None, _bin_start(value), value))
            rank = {value: position for position, value in enumerate(distinct)}
            found[key] = Categories(distinct, np.array([rank[value] for value in values], np.int32)[rows.ids[key]])
    return found


def _bin_start(value: object) -> float:
    """Sorts bins by their lower edge. As text, (5, 10] would follow (10, 20]."""
    match = isinstance(value, str) and _BIN.fullmatch(value)
    return float(match[1]) if match else math.inf


def find_groups(categories: Mapping[Key, Categories], rows: int, plan: Plan) -> tuple[Segments, list[GroupId]]:
    """Each row's group, and each group's id. Without groups or windows, there is one group and no id."""
    if not (keys := categories and [*keys_of(GROUP, categories), *keys_of(TIMESTAMP, categories)]):
        return Segments.one(rows), []
    index, size = pack([categories[key].ids for key in keys])
    example_row = np.full(size, -1)
    example_row[index] = np.arange(len(index))
    occupied = example_row >= 0
    count = int(occupied.sum())
    plan.limits.check("max_groups", count, "groups", "Group by fewer columns, or use longer windows.")
    named = {key: at(categories[key].values, categories[key].ids[example_row[occupied]]) for key in keys}
    starts = named.pop(TIMESTAMP, None)
    ids = [
        GroupId(
            {key.name: values[group] for key, values in named.items()},
            plan.clock.spell(starts[group]) if starts and plan.clock else None,
        )
        for group in range(count)
    ]
    return Segments((occupied.cumsum() - 1)[index], count), ids


def at(values: Sequence[Any], positions: Ints) -> list[Any]:
    return list(map(values.__getitem__, positions.tolist()))


def _with_batch_types_undone(raw: list[Value], plan: Plan) -> list[Value]:
    """Stored counts may join batches that were typed apart. Mixed types become text again, to be typed together."""
    kinds = {int if type(value) is float else type(value) for value in raw if value is not None}
    if not plan.may_be_stored_counts or len(kinds) < 2:
        return raw
    # Counts keep the groups 1.0 and 1 apart, so "1.0" must not be taken as the spelling of 1.
    return as_cells(raw, (value for value in raw if not is_point_zero(value)))


def is_point_zero(value: Value) -> bool:
    """Whether it is a whole number written as a float, such as 1.0."""
    return value is not None and bool(re.fullmatch(r"-?(0|[1-9][0-9]{0,14})\.0", str(value).strip()))


def _typed_groups(raw: list[Value], column: str, plan: Plan) -> list[Value]:
    """Types group values by the rule for labels. Look-alike values stay apart, since the report shows each group."""
    values = typed({column: cleaned(raw, plan.options, plan.limits)}, [column], plan.options)[column]
    example = {type(value): value for value in reversed(values) if value is not None}
    # Numbers with fractions, such as model versions, become the text that a CSV file would hold.
    if float in example and example.keys() <= {int, float}:
        return [None if value is None else str(original) for value, original in zip(values, raw, strict=True)]
    if len(example) > 1:
        one, other = list(example.values())[:2]
        detail = f"In {column}, {quote(one)} stands beside {quote(other)}. A group column holds one type."
        raise ClassmetricsError("mixed_label_types", detail)
    longest = max((len(value) for value in values if isinstance(value, str)), default=0)
    plan.limits.check("max_label_length", longest, "characters in a group value")
    is_loose = plan.options.label_match == "loose"
    return [folded(value) if is_loose and isinstance(value, str) else value for value in values]

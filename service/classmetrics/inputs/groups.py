"""Crosses the group columns and the window into one sorted group number a row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from classmetrics.core.arrays import Ints, Segments
from classmetrics.core.tally import pack
from classmetrics.errors import ClassmetricsError, quote
from classmetrics.inputs.collect import WINDOW, Collector
from classmetrics.inputs.label_types import doubtful_na, na_question
from classmetrics.inputs.plan import Plan
from classmetrics.inputs.rows import Rows
from classmetrics.inputs.spellings import NA_SPELLINGS, Value, cleaned, folded, spelled_value
from classmetrics.inputs.table import GROUP
from classmetrics.schemas.fields import Spelling


@dataclass(frozen=True)
class Groups:
    of_rows: Segments
    values: dict[str, list[Any]]  # each group's value in each group column
    window_starts: list[int] | None

    @property
    def asked_for(self) -> bool:
        return bool(self.values or self.window_starts)

    def names(self, plan: Plan) -> list[dict[str, Any]]:
        """What tells each group from the others in a report."""
        names: list[dict[str, Any]] = [
            {"key": {name: values[group] for name, values in self.values.items()}}
            for group in range(self.of_rows.count)
        ]
        if plan.clock and self.window_starts:
            for name, start in zip(names, self.window_starts, strict=True):
                name["window_start"] = plan.clock.spell(start)
        return names


def find_groups(rows: Rows, collector: Collector) -> Groups:
    plan = collector.plan
    ranks: dict[str, Ints] = {}
    distinct: dict[str, list[Any]] = {}
    for key in (key for key in (*plan.group_keys, WINDOW) if key in rows.keys):
        values = collector.vocabularies[key].values
        values = values if key == WINDOW else _settled(values, collector.called(key), plan)
        distinct[key] = sorted(set(values), key=lambda value: (value is None, value))
        rank = {value: position for position, value in enumerate(distinct[key])}
        ranks[key] = np.array([rank[value] for value in values], np.int32)[rows.keys[key]]
    if not ranks:
        return Groups(Segments.one(len(rows.number)), {}, None)
    index, size = pack(list(ranks.values()))
    example = np.full(size, -1)
    example[index] = np.arange(len(index))
    occupied = example >= 0
    count = int(occupied.sum())
    plan.limits.check("max_groups", count, "groups", "Group by fewer columns, or use longer windows.")
    named = {key: [distinct[key][rank] for rank in ranks[key][example[occupied]].tolist()] for key in ranks}
    starts = named.pop(WINDOW, None)
    by_name = {key.removeprefix(GROUP): values for key, values in named.items()}
    return Groups(Segments((occupied.cumsum() - 1)[index], count), by_name, starts)


def _settled(raw: list[Value], column: str, plan: Plan) -> list[Value]:
    """Like labels, but values that look alike stay apart: each shows as a group."""
    values = cleaned(raw, plan.options, plan.limits)
    loose = plan.options.label_match == "loose"
    untyped = str if loose else Spelling
    na = NA_SPELLINGS if plan.options.na_values != [] else frozenset()
    numbers = [_number_or_text(value, na) if isinstance(value, untyped) else value for value in values]
    if {type(value) for value in numbers} - {type(None)} in ({int}, {bool}):
        return numbers
    spellings = doubtful_na(values) if plan.options.na_values is None else set()
    if spellings and len(spellings) + (None in values) > 1:  # one spelling alone is one group either way
        raise na_question(column.capitalize()[:1] + column[1:], spellings, spellings)
    first = {type(value): value for value in reversed(values) if value is not None}
    # Numbers with fractions, such as model versions, become the text that a CSV file would hold.
    if float in first and first.keys() <= {int, float}:
        return [None if value is None else str(original) for value, original in zip(values, raw, strict=True)]
    if first.keys() - {str, Spelling}:
        one, other = list(first.values())[:2]
        detail = f"In {column}, {quote(one)} stands beside {quote(other)}. A group column holds one type."
        raise ClassmetricsError("mixed_label_types", detail)
    longest = max((len(value) for value in values if isinstance(value, str)), default=0)
    plan.limits.check("max_label_length", longest, "characters in a group value")
    return [None if value is None else folded(str(value)) if loose else str(value) for value in values]


def _number_or_text(text: str, na: frozenset[str]) -> Value:
    number = spelled_value(text)
    return None if text in na else text if number is None else number

"""Runs the label rules in their order, and gives each value its class. They run once, on the distinct values."""

from collections.abc import Callable, Set
from itertools import chain, count
from typing import Any, cast

import numpy as np
from msgspec import Struct

from classmetrics.core.arrays import Ints, Label
from classmetrics.errors import Fix, invalid, quote
from classmetrics.request.plan import Plan
from classmetrics.schemas.fields import Spelling
from classmetrics.schemas.limits import Limits, exceeded
from classmetrics.schemas.options import Options
from classmetrics.schemas.roles import LABEL_COLUMNS
from classmetrics.tally.label_type import common_type
from classmetrics.values.ratings import by_value, with_halves_as_text
from classmetrics.values.renaming import LabelMap
from classmetrics.values.spellings import Value, Values, cleaned, label_key, likeness, spelled_value
from classmetrics.values.types import typed

_NOTHING: frozenset[Value] = frozenset()
IDS_AS_LABELS = "Is one of the label columns an id or free text?"


class Classes(Struct, frozen=True):
    """Each value's class, as a position in `labels`. After those come no answer, missing, and the `answers`."""

    labels: list[Label]
    values: Values  # those that came in, as the rules read them
    ids: dict[str, Ints]  # for each of those
    answers: dict[Label, int]  # unknown predictions that a merged tally may yet know, and their ids
    options: Options

    @property
    def no_answer(self) -> int:
        return len(self.labels)

    @property
    def missing(self) -> int:
        return len(self.labels) + 1

    def named_in(self, place: str) -> list[Label]:
        """The classes that stand in a column or an option."""
        if place not in self.ids:
            return []
        return [self.labels[label] for label in self.ids[place].tolist() if label < len(self.labels)]

    def find(self, text: str) -> int | None:
        """The class that a label in a gate names."""
        match = self.options.label_match
        if text in self.labels:
            return self.labels.index(text)
        if self.options.ordinal and (stars := str(by_value(text.strip())[1])) in self.labels:  # 3.50 is "3.5"
            return self.labels.index(stars)
        key = label_key(text, match if self.labels and isinstance(self.labels[0], str) else "loose")
        return next((place for place, label in enumerate(self.labels) if label_key(label, match) == key), None)


def find_classes(raw: Values, plan: Plan) -> Classes:
    options = plan.options
    # Free-text answers have no say in what the classes are, and a baseline has none in their type.
    free = raw.keys() & LABEL_COLUMNS[1:] if options.unknown_prediction == "wrong" else set()
    may_change_integers = free or options.label_map or options.na_values or options.ordinal
    if may_change_integers or set(map(type, chain(*raw.values()))) != {int}:
        values, kind = _by_the_rules(raw, free, plan)
    else:
        values, kind = raw, int
    if "labels" in values:
        _refuse_repeats("labels", values["labels"])
    if "score_labels" in values and not options.label_map:  # else the scores of merged classes add up
        _refuse_repeats("score_labels", values["score_labels"])
    return _numbered(values, free, kind, plan)


def _by_the_rules(raw: Values, free: Set[str], plan: Plan) -> tuple[Values, type | None]:
    """The values as labels, and their one type."""
    options, limits = plan.options, plan.limits
    deciding = [place for place in LABEL_COLUMNS[:2] if place in raw and place not in free]
    _refuse_joined_options(raw, options)
    renamed = LabelMap(options).apply(raw) if options.label_map else raw
    values = {place: cleaned(items, options, limits) for place, items in renamed.items()}
    values = typed(with_halves_as_text(values) if options.ordinal else values, deciding, options)
    kind = common_type({place: items for place, items in values.items() if place not in free}, plan)
    values |= {place: _as_labels(values[place], values, kind) for place in free}
    for place in values.keys() - LABEL_COLUMNS:
        if None in values[place]:
            spelling = quote(renamed[place][values[place].index(None)])
            raise invalid(f"{place} holds {spelling}, which means a missing value and so names no class.")
    if kind is str:
        _refuse_long_labels(values, free, limits)
        if options.label_match == "loose":
            values = _merged_lookalikes(values, has_cells(raw))
    return values, kind


def new_names(values: list[Value], plan: Plan) -> list[Value]:
    """As `label_map` renames them and the first rules tidy them."""
    if plan.options.label_map:
        values = LabelMap(plan.options).apply({"y_pred": values})["y_pred"]
    return cleaned(values, plan.options, plan.limits)


def has_cells(raw: Values) -> bool:
    """Whether some labels came as text with no type."""
    return any(Spelling in set(map(type, raw[place])) for place in raw.keys() & LABEL_COLUMNS)


def _numbered(values: Values, free: Set[str], kind: type | None, plan: Plan) -> Classes:
    options, listed = plan.options, values.get("labels", [])
    others = _NOTHING.union(*map(values.__getitem__, values.keys() - free)).difference(listed, [None])
    labels = cast("list[Label]", listed + sorted(cast("set[Any]", others), key=by_value if options.ordinal else None))
    position = cast("dict[Value, int]", dict(zip(labels, count(), strict=False)))
    position[None] = len(labels) + 1
    classes = Classes(labels, values, {}, {}, options)
    for place, items in values.items():
        id_of = _answer_ids(classes, position, kind, plan) if place in free else position.__getitem__
        classes.ids[place] = np.fromiter(map(id_of, items), np.int32, len(items))
    return classes


def _answer_ids(classes: Classes, position: dict[Value, int], kind: type | None, plan: Plan) -> Callable[[Value], int]:
    """For free text. It notes in `classes` the unknown answers that are kept."""
    options, values, answers = plan.options, classes.values, classes.answers
    expected = {value: position[value] for value in (None, *(values.get("labels") or values["y_true"]))}
    # Without `labels`, another batch's truth may show an unknown answer to be a class, so counts keep it. One word
    # there makes all labels text. If this batch has no truth, they may be of any type.
    kept_kinds = () if options.labels or not options.includes("counts") else (kind, str) if kind else (int, bool, str)

    def answer_id(value: Value) -> int:
        if value in expected:
            return expected[value]
        if type(value) in kept_kinds and len(str(value)) <= plan.limits.max_label_length:
            return answers.setdefault(cast(Label, value), classes.missing + 1 + len(answers))
        return classes.no_answer

    return answer_id


def _as_labels(answers: list[Value], values: Values, kind: type | None) -> list[Value]:
    """Free-text answers in the labels' type, so that "1" is 1 and 1 is "1"."""

    def as_number(answer: Value) -> Value:
        number = spelled_value(answer) if isinstance(answer, str) else answer
        if not isinstance(number, int):
            return answer
        return bool(number) if kind is bool and number in (0, 1) else int(number) if kind else number

    if kind is not str:
        return list(map(as_number, answers))
    if not any(isinstance(answer, int | float) for answer in answers):
        return answers
    known = {str(label) for label in (*values["y_true"], *values.get("labels", ())) if label is not None}
    spelled = {spelled_value(label): label for label in sorted(known, reverse=True)}
    return [spelled.get(answer, answer) if isinstance(answer, int | float) else answer for answer in answers]


def _merged_lookalikes(values: Values, are_cells: bool) -> Values:
    """Each takes the spelling in `labels`, or else the folded one."""
    listed = {likeness(label, are_cells): label for label in values.get("labels", []) if isinstance(label, str)}

    def merged(value: Value) -> Value:
        return listed.get(key := likeness(value, are_cells), key) if isinstance(value, str) else value

    return {place: list(map(merged, items)) for place, items in values.items()}


def _refuse_long_labels(values: Values, free: Set[str], limits: Limits) -> None:
    longest = {place: max(map(len, map(str, values[place])), default=0) for place in values.keys() - free}
    if too_long := {place for place, length in longest.items() if length > limits.max_label_length}:
        as_answers = Fix("For a model that answers in free text", {"unknown_prediction": "wrong"})
        fixes = [as_answers] if too_long <= set(LABEL_COLUMNS[1:]) else []
        raise exceeded("max_label_length", limits.max_label_length, "characters in a label", "", *fixes)


def _refuse_joined_options(raw: Values, options: Options) -> None:
    """`--label a,b` names one label, which is nowhere."""
    labels = [label for label in options.labels or () if isinstance(label, Spelling)]
    for option, texts in (("labels", labels), ("na_values", options.na_values or [])):
        # Among several values, one that holds a comma is meant as it is.
        if len(texts) == 1 and "," in (text := texts[0]):
            present = {str(value).strip() for place in raw.keys() & LABEL_COLUMNS for value in raw[place]}
            if text.strip() not in present and present & set(map(str.strip, text.split(","))) - {""}:
                apart = Fix("To give each value alone", {option: text.split(",")})
                raise invalid(f"{option} holds {quote(text)} as one value, which is in no column.", apart)


def _refuse_repeats(place: str, labels: list[Value]) -> None:
    seen = set()
    for label in labels:
        if label in seen:
            raise invalid(f"{place} names {quote(label)} twice. Name each class once.")
        seen.add(label)

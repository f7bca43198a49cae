"""The label rules. They run once a request, on the distinct values, and are the same for every format."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from classmetrics.core.arrays import Ints, Label
from classmetrics.errors import ClassmetricsError, invalid, quote
from classmetrics.inputs.cells import NA_SPELLINGS
from classmetrics.inputs.spellings import Value, cleaned, folded, spelled_value
from classmetrics.inputs.table import LABEL_COLUMNS
from classmetrics.schemas.fields import Spelling
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import Options

Values = dict[str, list[Value]]  # by where they stand: a column, or an option that names labels
IDS_AS_LABELS = "Is one of the label columns an id or free text?"
_POINT_ZERO = re.compile(r"(?<=^[0-9])\.0+$|(?<=[0-9]{2})\.0+$")


@dataclass(frozen=True)
class Classes:
    """Each value's class, as a position in `labels`. Two more positions follow: no answer, and missing."""

    labels: list[Label]
    ids: dict[str, Ints]  # for each of the values that came in
    answers: list[Label]  # unknown predictions that a merged tally may yet know; their ids follow `missing`
    options: Options

    @property
    def no_answer(self) -> int:
        return len(self.labels)

    @property
    def missing(self) -> int:
        return len(self.labels) + 1

    def find(self, text: str) -> int | None:
        """The class that a label in a gate names."""
        (value,) = cleaned([Spelling(text)], self.options)
        if value is None or not self.labels:
            return None
        key = folded if self.options.label_match == "loose" else str
        if isinstance(self.labels[0], str):
            wanted, known = key(str(value)), (key(str(label)) for label in self.labels)
            return next((position for position, label in enumerate(known) if label == wanted), None)
        number = spelled_value(key(str(value)))
        return next((position for position, label in enumerate(self.labels) if label == number), None)


def settle(raw: Values, options: Options, limits: Limits) -> Classes:
    values = {place: cleaned(items, options) for place, items in raw.items()}
    # Free-text answers have no say in what the labels are, and a baseline has none in their type.
    free = ("y_pred", "y_baseline") if options.unknown_prediction == "wrong" else ()
    deciding: list[str] = [place for place in ("y_true", "y_pred") if place in values and place not in free]
    values = _typed(values, deciding, options)
    for place in values.keys() - LABEL_COLUMNS:
        if None in values[place]:
            spelling = quote(raw[place][values[place].index(None)])
            raise invalid(f"{place} holds {spelling}, which means a missing value and so names no class.")

    known = {place: items for place, items in values.items() if place not in free}
    kind = _kind(known, deciding, limits)
    for place, items in values.items():
        if kind is not str and kind is not None:
            values[place] = [kind(v) if isinstance(v, int) and (v in (0, 1) or kind is int) else v for v in items]
    if kind is str and options.label_match != "exact":
        values = _matched(values, free, options)
    for place in ("labels", "score_labels"):
        _refuse_repeats(place, values.get(place, []))

    listed = values.get("labels", [])
    seen = {value for place, items in values.items() if place not in free for value in items} - {None, *listed}
    labels: list[Label] = [*listed, *sorted(seen)]  # type: ignore[list-item, type-var]
    limits.check("max_classes", len(labels), "classes", IDS_AS_LABELS)
    position: dict[Value, int] = {label: number for number, label in enumerate(labels)}
    position[None] = len(labels) + 1
    ids = {
        place: np.array([position[v] for v in items], np.int32) for place, items in values.items() if place not in free
    }

    answers: dict[Label, int] = {}
    if free:
        expected = {None, *(listed or values["y_true"])}
        keeps_answers = options.includes("counts") and not listed

        def answer_id(value: Value) -> int:
            if value in expected:
                return position[value]
            if (
                keeps_answers
                and isinstance(value, str | int)
                and type(value) is kind
                and len(str(value)) <= limits.max_label_length
            ):
                return len(labels) + 2 + answers.setdefault(value, len(answers))
            return len(labels)

        ids |= {place: np.array(list(map(answer_id, values[place])), np.int32) for place in free if place in values}
    return Classes(labels, ids, list(answers), options)


def _typed(values: Values, deciding: list[str], options: Options) -> Values:
    """Untyped text becomes numbers or booleans if that is all that the columns spell; else it is text."""
    loose = options.label_match == "loose"
    untyped = str if loose else Spelling
    texts = {value for items in values.values() for value in items if isinstance(value, untyped)}
    if not texts:
        return values
    number = {text: spelled_value(folded(text) if loose else text) for text in texts}
    na = set() if options.na_values == [] else NA_SPELLINGS - set(values.get("labels", ()))

    def as_number(value: Value) -> Value:
        if not isinstance(value, untyped):
            return value
        return None if value in na else str(value) if number[value] is None else number[value]

    numbers = {place: [as_number(value) for value in items] for place, items in values.items()}
    kinds = [{type(value) for value in numbers[place]} - {type(None)} for place in deciding]
    if not any(kinds):  # there are only the options to go by
        kinds = [{type(value) for place in numbers.keys() - LABEL_COLUMNS for value in numbers[place]}]
    # A truth of 1.1 and 1.10 is version numbers, not scores.
    if any(kinds) and not any(str in kind for kind in kinds) and float not in kinds[0]:
        return numbers
    words = [place for place in deciding if not any(_is_numeral(value) for value in numbers[place])]
    for place, kind in zip(deciding, kinds, strict=False):
        example = next((value for word in words for value in numbers[word] if value is not None), None)
        if kind and str not in kind and example is not None:
            raise _mixed(words[0], example, place, next(value for value in numbers[place] if value is not None))
    if options.na_values is None:
        for place in values.keys() & ({*deciding} if options.unknown_prediction == "wrong" else {*LABEL_COLUMNS}):
            _refuse_na(place, (value for value in values[place] if type(value) is Spelling and value in na))
    return {place: [str(v) if isinstance(v, str) else v for v in items] for place, items in values.items()}


def _is_numeral(value: Value) -> bool:
    return value is not None and (not isinstance(value, str) or value.isdigit())


def _refuse_na(place: str, spellings: Iterable[Value]) -> None:
    for spelling in spellings:
        if spelling != "None":  # a fair answer to "how severe?"
            raise ClassmetricsError(
                "ambiguous_labels",
                f"{place} holds {quote(spelling)}, which may mean no value or be a class. If it means no value, set "
                f"na_values={spelling}. If it is a class, set na_values= with no value, or list it in labels.",
            )


def _kind(values: Values, deciding: list[str], limits: Limits) -> type | None:
    """The one type of all labels."""
    first: dict[type, tuple[str, Value]] = {}
    for place, items in values.items():
        for kind, value in dict(zip(map(type, reversed(items)), reversed(items), strict=True)).items():
            first.setdefault(kind, (place, value))
    if float in first:
        raise ClassmetricsError(
            "labels_look_like_scores",
            f"{first[float][0]} holds {quote(first[float][1])}, and a label cannot have a fraction. "
            "Send scores as y_score, or send such labels as text.",
        )
    if str in first:
        if number := first.get(int) or first.get(bool):
            raise _mixed(*first[str], *number)
        longest = max(len(value) for items in values.values() for value in items if isinstance(value, str))
        way_out = "For a model that answers in free text, set unknown_prediction=wrong."
        limits.check("max_label_length", longest, "characters in a label", way_out)
        return str
    if bool in first and int in first:
        for place, items in values.items():
            if beyond := [value for value in items if value not in (0, 1, None)]:
                raise _mixed(*first[bool], place, beyond[0])
        columns = {type(value) for place in deciding for value in values[place]}
        return int if int in columns else bool
    return int if int in first else bool if bool in first else None


def _mixed(place: str, value: Value, other_place: str, other: Value) -> ClassmetricsError:
    return ClassmetricsError(
        "mixed_label_types",
        f"{place} holds {quote(value)}, but {other_place} holds {quote(other)}. Labels must be all text, all integers "
        'or all booleans. label_match=loose reads "1" as 1, and unknown_prediction=wrong counts stray answers as '
        "misses.",
    )


def _matched(values: Values, free: tuple[str, ...], options: Options) -> Values:
    """Labels that look alike are refused, or under `loose` merged."""
    keys = {value: _likeness(value) for items in values.values() for value in items if isinstance(value, str)}
    listed = values.get("labels", [])
    if options.label_match == "loose":
        spelling = {key: folded(text) for text, key in sorted(keys.items(), reverse=True)}
        spelling |= {keys[label]: label for label in listed if isinstance(label, str)}
        return {
            place: [spelling[keys[v]] if isinstance(v, str) else v for v in items] for place, items in values.items()
        }
    if len(set(keys.values())) < len(keys):
        allowed, first = set(listed), dict[str, tuple[str, str]]()
        for place in sorted(values, key=free.__contains__):
            for value in values[place]:
                if isinstance(value, str):
                    mine = (place, value)
                    other_place, other = (
                        first.get(keys[value], mine) if place in free else first.setdefault(keys[value], mine)
                    )
                    if other != value and not allowed >= {value, other}:
                        raise ClassmetricsError(
                            "ambiguous_labels",
                            f"{quote(other)} in {other_place} and {quote(value)} in {place} look like one label. "
                            "If they "
                            "are, set label_match=loose. If not, list both in labels or set label_match=exact.",
                        )
    return values


def _likeness(text: str) -> str:
    # One stray word keeps a CSV column as text, and "1.0" must not then quietly differ from "1".
    text = folded(text)
    return _POINT_ZERO.sub("", text) if text.endswith("0") and spelled_value(text) is not None else text


def _refuse_repeats(place: str, labels: list[Value]) -> None:
    seen = set()
    for label in labels:
        if label in seen:
            raise invalid(f"{place} names {quote(label)} twice. Name each class once.")
        seen.add(label)

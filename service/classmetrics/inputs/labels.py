"""The label rules. They run once a request, on the distinct values, and are the same for every format."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from classmetrics.core.arrays import Ints, Label
from classmetrics.errors import invalid, quote
from classmetrics.inputs.label_types import of_one_type
from classmetrics.inputs.lookalikes import merged_lookalikes, refuse_lookalikes
from classmetrics.inputs.spellings import Value, Values, cleaned, folded, spelled_value
from classmetrics.inputs.table import LABEL_COLUMNS
from classmetrics.schemas.fields import Spelling
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import Options

IDS_AS_LABELS = "Is one of the label columns an id or free text?"


@dataclass(frozen=True)
class Classes:
    """Each value's class, as a position in `labels`. After those come no answer, missing, and the `answers`."""

    labels: list[Label]
    ids: dict[str, Ints]  # for each of the values that came in
    answers: dict[Label, int]  # unknown predictions that a merged tally may yet know, and their ids
    options: Options
    limits: Limits

    @property
    def no_answer(self) -> int:
        return len(self.labels)

    @property
    def missing(self) -> int:
        return self.no_answer + 1

    def named_in(self, place: str) -> list[Label]:
        """The classes that stand in a column or an option."""
        ids = self.ids[place].tolist() if place in self.ids else []
        return [self.labels[label] for label in ids if label < self.no_answer]

    def find(self, text: str) -> int | None:
        """The class that a label in a gate names."""
        (value,) = cleaned([Spelling(text)], self.options, self.limits)
        if value is None or not self.labels:
            return None
        key = folded if self.options.label_match == "loose" else str
        is_text = isinstance(self.labels[0], str)
        wanted = key(str(value)) if is_text else spelled_value(key(str(value)))
        known = (key(label) if isinstance(label, str) else label for label in self.labels)
        return next((position for position, label in enumerate(known) if label == wanted), None)


def settle(raw: Values, options: Options, limits: Limits) -> Classes:
    # Free-text answers have no say in what the classes are.
    free = raw.keys() & {"y_pred", "y_baseline"} if options.unknown_prediction == "wrong" else set()
    values = {place: cleaned(items, options, limits) for place, items in raw.items()}
    values, kind = of_one_type(values, free, options)
    for place in values.keys() - LABEL_COLUMNS:
        if None in values[place]:
            spelling = quote(raw[place][values[place].index(None)])
            raise invalid(f"{place} holds {spelling}, which means a missing value and so names no class.")
    if kind is str:
        longest = max(len(str(value or "")) for place in values.keys() - free for value in (None, *values[place]))
        way_out = "For a model that answers in free text, set unknown_prediction=wrong."
        limits.check("max_label_length", longest, "characters in a label", way_out)
        from_csv = any(isinstance(value, Spelling) for value in raw["y_true"][:1])
        if options.label_match == "loose":
            values = merged_lookalikes(values, from_csv)
        elif options.label_match == "strict":
            refuse_lookalikes(values, free, from_csv)
    for place in ("labels", "score_labels"):
        _refuse_repeats(place, values.get(place, []))

    listed = values.get("labels", [])
    others = {value for place in values.keys() - free for value in values[place]} - {None, *listed}
    labels = cast(list[Label], listed) + sorted(cast(set[Label], others))
    limits.check("max_classes", len(labels), "classes", IDS_AS_LABELS)
    classes = Classes(labels, {}, {}, options, limits)
    position: dict[Value, int] = {label: number for number, label in enumerate(labels)}
    position[None] = classes.missing
    expected = {value: position[value] for value in (None, *(listed or values["y_true"]))} if free else {}
    for place, items in values.items():
        if place in free:
            ids = [expected[value] if value in expected else _answer_id(value, kind, classes) for value in items]
        else:
            ids = [position[value] for value in items]
        classes.ids[place] = np.array(ids, np.int32)
    return classes


def _answer_id(value: Value, kind: type | None, classes: Classes) -> int:
    """Without `labels`, another batch's truth may show an unknown answer to be a class, so a tally keeps it."""
    options = classes.options
    could_be_a_class = type(value) is kind and len(str(value)) <= classes.limits.max_label_length
    if options.includes("counts") and not options.labels and could_be_a_class:
        return classes.answers.setdefault(cast(Label, value), classes.missing + 1 + len(classes.answers))
    return classes.no_answer


def _refuse_repeats(place: str, labels: list[Value]) -> None:
    seen = set()
    for label in labels:
        if label in seen:
            raise invalid(f"{place} names {quote(label)} twice. Name each class once.")
        seen.add(label)

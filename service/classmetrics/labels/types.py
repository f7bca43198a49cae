"""A request's labels are all text, all integers or all booleans. This decides which, from all the rows."""

import re
from collections.abc import Set

from classmetrics.cells.spellings import NA_SPELLINGS, Value, Values, folded, spelled_value
from classmetrics.errors import ClassmetricsError, Fix, quote, quote_some
from classmetrics.labels.namings import likely_namings
from classmetrics.labels.postgresql import with_letters_read
from classmetrics.schemas.fields import Spelling
from classmetrics.schemas.options import Options
from classmetrics.schemas.roles import LABEL_COLUMNS

_DECIMAL_COMMA = re.compile(r"0,[0-9]+")


class FractionAsLabel(Exception):
    """It looks like a score. Whoever knows the columns can say how to read it as one."""

    def __init__(self, place: str, value: Value) -> None:
        self.place, self.value = place, value


def of_one_type(values: Values, free: Set[str], options: Options) -> tuple[Values, type | None]:
    """The values as that type, and the type. Columns in `free` may hold anything; a baseline has no say."""
    deciding = [place for place in LABEL_COLUMNS[:2] if place in values and place not in free]
    values = _read_untyped(with_letters_read(values, deciding), deciding, free, options)
    kind = _common_type({place: items for place, items in values.items() if place not in free}, deciding, options)
    if kind is int:
        values = {place: [int(v) if isinstance(v, bool) else v for v in items] for place, items in values.items()}
    if kind is bool:
        values = {place: [bool(v) if v in (0, 1) else v for v in items] for place, items in values.items()}
    return values, kind


def _read_untyped(values: Values, deciding: list[str], free: Set[str], options: Options) -> Values:
    """Untyped text becomes numbers or booleans if that is all that the columns spell. Otherwise it is text."""
    loose = options.label_match == "loose"
    untyped = str if loose else Spelling
    if not any(issubclass(kind, untyped) for items in values.values() for kind in set(map(type, items))):
        return values
    na = set() if options.na_values == [] else NA_SPELLINGS - set(values.get("labels", ()))

    def as_number(value: Value) -> Value:
        if not isinstance(value, untyped):
            return value
        number = spelled_value(folded(value) if loose else value)
        return None if value in na else str(value) if number is None else number

    numbers = {place: [as_number(value) for value in items] for place, items in values.items()}
    columns: Values = {place: [value for value in numbers[place] if value is not None] for place in deciding}
    evidence = [value for items in columns.values() for value in items]
    evidence = evidence or [value for place in numbers.keys() - LABEL_COLUMNS for value in numbers[place]]
    has_typed_numbers = any(isinstance(value, int) for place in deciding for value in values[place])
    if has_typed_numbers or (evidence and all(isinstance(value, int) for value in evidence)):
        return numbers
    if "y_pred" in columns:
        _refuse_unlike_columns(columns, options)
    if options.na_values is None:
        places = [place for place in LABEL_COLUMNS if place in values and place not in free]
        spellings = {place: doubtful_na(values[place]) & na for place in places}
        if place := next((place for place in places if spellings[place]), None):
            raise na_question(place, spellings[place], set[str]().union(*spellings.values()))
    return {place: [str(v) if isinstance(v, str) else v for v in items] for place, items in values.items()}


def _refuse_unlike_columns(columns: Values, options: Options) -> None:
    """Before CSV cells are left as text. Fractions can be labels, such as the versions 1.1 and 1.10."""
    truth, prediction = columns["y_true"], columns["y_pred"]
    if not (truth and prediction):
        return
    fractions = [
        (place, value)
        for place, items in reversed(columns.items())
        for value in items
        if isinstance(value, float) or (isinstance(value, str) and _DECIMAL_COMMA.fullmatch(value))
    ]
    if fractions and (all(isinstance(value, int) for value in truth) or set(truth).isdisjoint(prediction)):
        raise FractionAsLabel(*fractions[0])
    for (place, items), (other_place, others) in (columns.items(), reversed(columns.items())):
        only_words = all(isinstance(value, str) and not value.isdigit() for value in items)
        if only_words and not any(isinstance(value, str) for value in others):
            raise _mixed(place, items[0], other_place, others[0], columns, options)


def doubtful_na(values: list[Value]) -> set[str]:
    """Untyped cells that may mean no value. "None" is left out: it is a fair answer to "how severe?"."""
    return {str(value) for value in values if type(value) is Spelling and value in NA_SPELLINGS} - {"None"}


def na_question(place: str, spellings: Set[str], everywhere: Set[str]) -> ClassmetricsError:
    """It names every such spelling, because `na_values` makes those that it lacks ordinary text."""
    return ClassmetricsError(
        "ambiguous_labels",
        f"{place} holds {quote_some(sorted(spellings))}, which may mean no value or be a name.",
        fixes=[Fix("For no value", {"na_values": sorted(everywhere)}), Fix("For a name", {"na_values": []})],
    )


def _common_type(values: Values, deciding: list[str], options: Options) -> type | None:
    kinds = {place: set(map(type, items)) for place, items in values.items()}
    present = set[type]().union(*kinds.values())

    def example(kind: type) -> tuple[str, Value]:
        return next((place, value) for place, items in values.items() for value in items if type(value) is kind)

    if float in present:
        raise FractionAsLabel(*example(float))
    if str in present and present & {int, bool}:
        raise _mixed(*example(str), *example(int if int in present else bool), values, options)
    if present >= {int, bool}:
        for place, items in values.items():
            if beyond := [value for value in items if value not in (0, 1, None)]:
                raise _mixed(*example(bool), place, beyond[0], values, options)
        return int if any(int in kinds[place] for place in deciding) else bool
    return next((kind for kind in (str, int, bool) if kind in present), None)


def _mixed(
    place: str, value: Value, other_place: str, other: Value, values: Values, options: Options
) -> ClassmetricsError:
    cause = (
        f"{place} holds {quote(value)}, but {other_place} holds {quote(other)}. "
        "Labels must be all text, all integers or all booleans."
    )
    fixes = []
    if isinstance(value, str) and spelled_value(value) is not None and options.label_match != "loose":
        fixes = [Fix('To read "1" as 1', {"label_match": "loose"})]
    elif not {place, other_place} <= set(LABEL_COLUMNS):
        cause += " Name each class as the columns do."
    elif value in NA_SPELLINGS:
        fixes = [Fix(f"If {quote(value)} means no value", {"na_values": [*(options.na_values or ()), str(value)]})]
    else:
        cause += " If the columns name the same classes in two ways, label_map must say which is which."
        fixes = _for_answers({place, other_place} - {"y_true"}, values, options)
    return ClassmetricsError("mixed_label_types", cause, fixes=fixes)


def _for_answers(places: Set[str], values: Values, options: Options) -> list[Fix]:
    """Answers that are all of another type than the truth are another naming. To count them wrong would hide that."""
    truth = set(values["y_true"]) - {None}
    if len(places) != 1 or len({isinstance(label, str) for label in truth}) != 1:
        return []
    answers = set(values[min(places)]) - {None}
    stray = Fix("To count a model's stray answers as misses", {"unknown_prediction": "wrong"})
    return [stray] if answers & truth else likely_namings(answers, truth, options)

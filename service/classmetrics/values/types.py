"""The typing rule. Text with no type becomes numbers or booleans if that is all that a request spells.

It runs on distinct values, for the labels together and for each column of groups.
"""

from collections.abc import Iterable, Sequence

from classmetrics.schemas.fields import Spelling
from classmetrics.schemas.options import Options
from classmetrics.values.spellings import LETTER_BITS, NA_SPELLINGS, Value, Values, folded, spelled_value

DECLARATIONS = ("labels", "score_labels")  # the places that name classes whatever a batch holds


def typed(values: Values, deciding: Sequence[str], options: Options) -> Values:
    """The `deciding` columns and the declarations have the say. Values that came with types may still be mixed."""
    untyped = str if options.label_match == "loose" else Spelling
    if any(issubclass(kind, untyped) for items in values.values() for kind in set(map(type, items))):
        values = _with_letters_read(values, deciding)
        values = _as_numbers(values, deciding, untyped, options) or _as_text(values, deciding)
    return _with_one_kind_of_bit(values, deciding)


def _as_numbers(values: Values, deciding: Sequence[str], untyped: type[str], options: Options) -> Values | None:
    """None if they are text."""
    missing = set() if options.na_values == [] else NA_SPELLINGS - set(values.get("labels", ()))

    def as_number(value: Value) -> Value:
        if not isinstance(value, untyped):
            return value
        number = spelled_value(folded(value) if untyped is str else value)
        return None if value in missing else str(value) if number is None else number

    numbers = {place: list(map(as_number, items)) for place, items in values.items()}
    if any(isinstance(value, int) for place in deciding for value in values[place]):
        return numbers
    places = [*deciding, *(place for place in DECLARATIONS if place in values)]
    present: list[Value] = [value for place in places for value in numbers[place] if value is not None]
    evidence = present or numbers.get("pos_label", [])
    kinds = set(map(type, evidence))
    if not (kinds in ({int}, {bool}) or (kinds == {int, bool} and set(evidence) <= {0, 1})):
        return None
    if options.label_match == "exact":  # as numbers, 250.0 and 250.00 would be one label
        spellings = {value for place in places for value in values[place] if isinstance(value, str)} - missing
        if len(set(map(as_number, spellings))) < len(spellings):
            return None
    return numbers


def _as_text(values: Values, deciding: Sequence[str]) -> Values:
    """In JSON and Python a table's classes may be declared as [1, 2, "3+"]."""
    is_table = any(isinstance(value, Spelling) for place in deciding for value in values[place])

    def as_text(place: str) -> list[Value]:
        items = values[place]
        kinds = (str, int) if is_table and place in DECLARATIONS and str in map(type, items) else str
        return [str(value) if isinstance(value, kinds) else value for value in items]

    return {place: as_text(place) for place in values}


def _with_one_kind_of_bit(values: Values, deciding: Sequence[str]) -> Values:
    """Booleans beside only 0 and 1 are the same two classes, of the type that the columns have."""
    numbers = [value for items in values.values() for value in items if isinstance(value, int)]
    if len(set(map(type, numbers))) < 2 or not set(numbers) <= {0, 1}:
        return values
    kind = int if any(int in map(type, values[place]) for place in deciding) else bool
    return {
        place: [kind(value) if isinstance(value, int) else value for value in items] for place, items in values.items()
    }


def _with_letters_read(values: Values, deciding: Sequence[str]) -> Values:
    """PostgreSQL writes booleans as t and f. Alone they are text; beside booleans, or 0 and 1, they are those."""

    def is_letter(value: Value) -> bool:
        return isinstance(value, Spelling) and value in LETTER_BITS

    def bit(value: Value) -> int | None:
        number = spelled_value(value) if isinstance(value, Spelling) else value
        return int(number) if isinstance(number, int) and number in (0, 1) else None

    if not any(is_letter(value) for items in values.values() for value in items):
        return values
    listed = values.get("labels", [])
    cells = [value for place in deciding for value in values[place] if value is not None and value not in NA_SPELLINGS]
    are_among_others = any(map(is_letter, listed)) and not all(map(is_letter, listed))
    if are_among_others or not cells or not all(is_letter(cell) or bit(cell) is not None for cell in cells):
        return values
    are_letters = all(map(is_letter, cells))

    def respelled(value: Value) -> Value:
        if are_letters:
            return value if (number := bit(value)) is None else Spelling("ft"[number])
        return Spelling(value == "t") if is_letter(value) else value

    return {place: list(map(respelled, items)) for place, items in values.items()}


def as_cells(values: Iterable[Value], beside: Iterable[Value]) -> list[Value]:
    """For merged counts, whose batches each took a type of their own: 1 and 2 are numbers until `other` turns up.

    A number or a boolean takes the spelling that it has `beside` them, such as TRUE, if not its plain one.
    """
    texts = sorted({text for text in beside if isinstance(text, str)})
    spellings = {str(number).lower(): text for text in texts if (number := spelled_value(text)) is not None}
    spellings |= {text: text for text in texts}

    def as_cell(value: Value) -> Value:
        plain = value if isinstance(value, str) else str(value).lower()
        return None if value is None else Spelling(spellings.get(plain, plain))

    return list(map(as_cell, values))

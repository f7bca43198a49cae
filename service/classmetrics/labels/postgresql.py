"""PostgreSQL writes booleans as t and f. Alone they are text; beside booleans, or 0 and 1, they have one meaning."""

from classmetrics.cells.spellings import LETTER_BITS, NA_SPELLINGS, Value, Values, spelled_value
from classmetrics.schemas.fields import Spelling


def with_letters_read(values: Values, deciding: list[str]) -> Values:
    """Every place comes to spell the two classes as the `deciding` columns do."""
    listed = values.get("labels", [])
    if any(map(_is_letter, listed)) and not all(map(_is_letter, listed)):  # they are classes among others
        return values
    found = set[str]()
    for value in (value for place in deciding for value in values[place]):
        if _is_letter(value) or _bit(value) is not None:
            found.add("letters" if _is_letter(value) else "bits")
        elif value is not None and value not in NA_SPELLINGS:
            return values
    respell = _as_letter if found == {"letters"} else _as_boolean
    return {place: list(map(respell, items)) for place, items in values.items()} if found else values


def _is_letter(value: Value) -> bool:
    return isinstance(value, Spelling) and value in LETTER_BITS


def _bit(value: Value) -> int | None:
    number = spelled_value(value) if isinstance(value, Spelling) else value
    return int(number) if isinstance(number, int) and number in (0, 1) else None


def _as_letter(value: Value) -> Value:
    return value if (bit := _bit(value)) is None else Spelling("ft"[bit])


def _as_boolean(value: Value) -> Value:
    return Spelling(value == "t") if _is_letter(value) else value

"""Half stars. A label has no fraction, so ratings that do become text, and are sorted by their values."""

from classmetrics.schemas.fields import Spelling
from classmetrics.values.spellings import NA_SPELLINGS, Value, Values, spelled_value


def _is_rating(value: object) -> bool:
    return type(value) is int or (type(value) is float and (2 * value).is_integer())


def has_only_halves(values: list[Value]) -> bool:
    numbers = (spelled_value(value) if isinstance(value, str) else value for value in values)
    fractions = [number for number in numbers if isinstance(number, float)]
    return bool(fractions) and all(map(_is_rating, fractions))


def with_halves_as_text(values: Values) -> Values:
    """One spelling for each number, so that 3, 3.0 and "3" are one class."""

    def number(value: Value) -> Value:
        if isinstance(value, Spelling) and value in NA_SPELLINGS:
            return None
        return spelled if isinstance(value, str) and _is_rating(spelled := spelled_value(value)) else value

    numbers = {place: list(map(number, items)) for place, items in values.items()}
    if not any(type(value) is float and _is_rating(value) for items in numbers.values() for value in items):
        return values
    return {place: [str(value) if _is_rating(value) else value for value in items] for place, items in numbers.items()}


def by_value(label: Value) -> tuple[bool, Value]:
    number = spelled_value(label) if isinstance(label, str) else label
    return (True, label) if number is None else (False, number)

"""Text labels that differ only by accident: `strict` refuses them, and `loose` merges them."""

from collections.abc import Set

from classmetrics.cells.spellings import Values, folded, spelled_value
from classmetrics.errors import ClassmetricsError, Fix, quote

LOOSE_OR_EXACT = Fix("If they are one label", {"label_match": "loose"}), Fix("If not", {"label_match": "exact"})


def merged_lookalikes(values: Values, from_csv: bool) -> Values:
    """Each takes the spelling in `labels`, or else the folded one."""
    likeness = _likenesses(values, from_csv)
    spelling = {key: key for key in likeness.values()}
    spelling |= {likeness[label]: label for label in values.get("labels", []) if isinstance(label, str)}
    return {
        place: [spelling[likeness[value]] if isinstance(value, str) else value for value in items]
        for place, items in values.items()
    }


def refuse_lookalikes(values: Values, free: Set[str], from_csv: bool) -> None:
    """Answers in the `free` columns are compared with the classes, but not with each other."""
    likeness = _likenesses(values, from_csv)
    if len(set(likeness.values())) == len(likeness):
        return
    listed = set(values.get("labels", []))
    first: dict[str, tuple[str, str]] = {}
    for place in sorted(values, key=lambda place: place in free):
        for value in (value for value in values[place] if isinstance(value, str)):
            other_place, other = first.get(likeness[value], (place, value))
            if other != value and not listed >= {value, other}:
                raise ClassmetricsError(
                    "ambiguous_labels",
                    f"{quote(other)} in {other_place} and {quote(value)} in {place} look like one label.",
                    fixes=LOOSE_OR_EXACT,
                )
            if place not in free:
                first[likeness[value]] = other_place, other


def _likenesses(values: Values, from_csv: bool) -> dict[str, str]:
    likeness = {value: folded(value) for items in values.values() for value in items if isinstance(value, str)}
    if from_csv:  # one stray word keeps a column as text, and "1.0" must not then quietly differ from "1"
        for value, key in likeness.items():
            whole, point, zeros = key.partition(".")
            if point and not zeros.strip("0") and spelled_value(key) is not None:
                likeness[value] = whole
    return likeness

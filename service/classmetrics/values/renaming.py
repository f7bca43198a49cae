"""`label_map`: renames and merges labels, before any other rule."""

from collections.abc import Mapping
from typing import Any

from classmetrics.errors import ClassmetricsError, Fix, invalid, quote
from classmetrics.schemas.fields import Spelling
from classmetrics.schemas.options import Options
from classmetrics.schemas.roles import LABEL_COLUMNS
from classmetrics.values.spellings import Value, Values, folded, label_key

LOOSE_OR_EXACT = Fix("If they are one label", {"label_match": "loose"}), Fix("If not", {"label_match": "exact"})


class LabelMap:
    def __init__(self, options: Options) -> None:
        self._match = options.label_match
        renames: Mapping[str, Any] = options.label_map or {}
        self._new: dict[Value, Value] = {}
        for old, new in renames.items():
            if self._new.setdefault(self._key(old), new) != new:
                raise invalid(f"label_map gives {quote(old)} two new names.")
        self._targets = set(map(self._key, renames.values()))
        self._moved = {old for old, new in self._new.items() if old != self._key(new)}
        self._lookalikes = {folded(old): old for old in self._moved if isinstance(old, str)}
        if options.includes("counts") and (reused := self._moved & self._targets):
            raise invalid(
                f"label_map uses {quote(min(reused, key=str))} as an old name and as a new one, so these options "
                "would rename the counts again when they are posted back. Choose new names that are not old ones."
            )

    def apply(self, values: Values) -> Values:
        renamed = {
            place: [self._renamed(place, value) for value in items]
            if place in LABEL_COLUMNS or self._are_old_names(place, items)
            else items
            for place, items in values.items()
        }
        if "labels" in values and renamed["labels"] is not values["labels"]:
            renamed["labels"] = list(dict.fromkeys(renamed["labels"]))
        return renamed

    def _key(self, value: Value) -> Value:
        """The keys of a JSON object are text, so a number or a boolean goes by what it spells."""
        return "" if value is None else label_key(value, self._match)

    def _renamed(self, place: str, value: Value) -> Value:
        key = self._key(value)
        if key in self._new:
            return self._new[key]
        if place == "y_true" and key in self._targets and self._moved & self._targets:
            raise ClassmetricsError(
                "ambiguous_labels",
                f"label_map shifts the labels, and renames the truth too, so it would merge {quote(value)} in y_true "
                "with another true class. To number the two columns alike, change one of them in the data. If the "
                f"merge is meant, add {quote(value)} to label_map as its own new name.",
            )
        is_strict_text = self._match == "strict" and isinstance(key, str)
        if is_strict_text and key not in self._targets and (old := self._lookalikes.get(folded(str(key)))):
            raise ClassmetricsError(
                "ambiguous_labels",
                f"{quote(old)} in label_map and {quote(value)} in {place} look like one label.",
                fixes=LOOSE_OR_EXACT,
            )
        return value

    def _are_old_names(self, place: str, names: list[Value]) -> bool:
        """Options use the new names, but one that names positions in the data may follow the data's old ones."""
        keys = set(map(self._key, names))
        if place == "pos_label" and keys & (self._moved - self._targets):
            fix = Fix("To give its new name", plain_map({"pos_label": self._new[self._key(names[0])]}))
            raise invalid(f"pos_label is {quote(names[0])}, which label_map renames.", fix)
        if keys & (self._moved - self._targets):
            return True
        if place == "score_labels" and keys & self._moved and keys <= self._new.keys():
            raise ClassmetricsError(
                "ambiguous_labels",
                "The score columns' classes are both old and new names in label_map. Choose new names that are not "
                "old ones.",
            )
        return False


def plain_map(renames: Mapping[str, Any]) -> dict[str, Any]:
    return {old: str(new) if isinstance(new, Spelling) else new for old, new in renames.items()}

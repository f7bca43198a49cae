"""The class that a column's name holds, as `probPositive` holds `pos`."""

import re
from typing import Any

_WORD = re.compile(r"(?<![^\W_])-?[0-9]+|[0-9]+|[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])")
_MOST_COMPARED = 200  # names; past this, only a name that is a label counts


def names_label(name: str, label: str) -> bool:
    return name == label or _label_in(_words(name), [_words(label)]) == 0


def is_negative_name(name: Any) -> bool:
    """Such as `0`, `proba_0` or `p_neg`. Polars calls any first column `column_0`."""
    words = _words(str(name))
    return name != "column_0" and bool(words) and words[-1] in ("0", "-1", "false", "neg", "negative")


def guessed_order(names: list[str], labels: list[Any]) -> list[int] | None:
    """The position of the label that each name holds, if that is clear."""
    if len(names) > _MOST_COMPARED:
        return None
    is_binary = len(labels) == 2 and all(label in (0, 1) for label in labels)
    as_signs = [["pos" if label else "neg" for label in labels]] if is_binary else []
    for spelled in (list(map(str, labels)), *as_signs):
        words = list(map(_words, spelled))
        guessed = [_label_in(_words(name), words) for name in names]
        if sorted(guessed) == list(range(len(names))):
            return guessed
        # A number may count from 1, but a word means what it says.
        if (
            all(guessed.count(label) == 1 and spelled[label].isalpha() for label in guessed if label >= 0)
            and max(guessed) >= 0
        ):
            return [position if label < 0 else label for position, label in enumerate(guessed)]
    return None


def _words(name: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(name)]


def _label_in(name: list[str], labels: list[list[str]]) -> int:
    """The position of the longest label that a name such as `p_pos` or `probPositive` holds, or -1."""

    def fits(label: list[str]) -> bool:
        runs = (name[start : start + len(label)] for start in range(len(name) - len(label) + 1))
        return bool(label) and any(all(map(_is_same_word, run, label)) for run in runs)

    found = [position for position, label in enumerate(labels) if fits(label)]
    return max(found, key=lambda position: (set(labels[position]) <= set(name), len(labels[position])), default=-1)


def _is_same_word(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    return short == long or (len(short) >= 3 and short.isalpha() and long.startswith(short))

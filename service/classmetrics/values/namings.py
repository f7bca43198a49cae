"""How one naming of the classes may stand for another. These are offered as fixes, and never applied unasked."""

import re
from collections.abc import Collection, Mapping
from itertools import permutations

from classmetrics.errors import Fix
from classmetrics.schemas.options import Options
from classmetrics.values.renaming import plain_map
from classmetrics.values.spellings import Value, folded

_NUMBERED = re.compile(r"(?:label|class|cls)[_ -]?([0-9]{1,9})|__label__(.+)")  # as in Transformers and fastText
_STOCK_PAIR = {"label_0", "label_1"}
YES_OR_NO = dict.fromkeys(("yes", "y", "t", "positive", "pos"), 1) | dict.fromkeys(
    ("no", "n", "f", "negative", "neg"), 0
)


def is_numbered(name: Value) -> bool:
    return bool(_NUMBERED.fullmatch(folded(str(name))))


def likely_namings(names: Collection[Value], classes: Collection[Value], options: Options) -> list[Fix]:
    """Judged by the names alone: the naming that agrees best with the truth would flatter the model."""
    ordered = sorted(classes, key=lambda label: (type(label).__name__, label))
    meanings = {name: _meaning(name) for name in sorted(names, key=str)}
    by_meaning = {_meaning(label): label for label in ordered}
    by_position = {str(position): label for position, label in enumerate(ordered)}
    # LABEL_0 is whichever class came first in training, which may well be the positive one.
    is_coin_toss = len(names) == 2 and set(ordered) != {0, 1} and {folded(str(name)) for name in names} == _STOCK_PAIR
    if not is_coin_toss and len(by_meaning) == len(ordered) and set(meanings.values()) <= by_meaning.keys():
        return [renaming("If they name the same classes", {n: by_meaning[m] for n, m in meanings.items()}, options)]
    if len(ordered) == len(names) == 2:
        return [
            renaming(description, dict(zip(meanings, order, strict=True)), options)
            for description, order in zip(
                ("If they pair up in this way", "If the other way"), permutations(ordered), strict=True
            )
        ]
    if set(meanings.values()) <= by_position.keys() and all(isinstance(label, str) for label in ordered):
        renames = {name: by_position[meaning] for name, meaning in meanings.items()}
        return [renaming("If they number the sorted classes from 0", renames, options)]
    return []


def renaming(description: str, renames: Mapping[Value, Value], options: Options) -> Fix:
    """The `label_map` that was given, followed by these renames."""
    given = {old: renames.get(new, new) for old, new in plain_map(options.label_map or {}).items()}
    return Fix(description, {"label_map": given | plain_map({str(old): new for old, new in renames.items()})})


def _meaning(name: Value) -> str:
    text = folded(str(int(name) if isinstance(name, bool) else name))
    if match := _NUMBERED.fullmatch(text):
        return match[2] or str(int(match[1]))
    return str(YES_OR_NO.get(text, text))

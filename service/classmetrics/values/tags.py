"""Tags such as B-PER, one for each token, become spans. Only the distinct tags are parsed."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from classmetrics.core.arrays import Bools, Ints
from classmetrics.errors import Fix, quote
from classmetrics.schemas.options import Options
from classmetrics.values.codes import BadCell, Coded, row_of
from classmetrics.values.spellings import Value, label_key

TAG = re.compile(r"O|(?P<prefix>[BIMESUL])(?:-(?P<label>.+))?", re.DOTALL)
PADDING = -100  # PyTorch's ignore_index, which token classifiers give to the pieces of a word too
_UNNAMED = "_"  # the class of a bare B or I, as seqeval calls it

# What a tag says of its token. `_OPENS | _CLOSES` is a span of one token.
_INSIDE, _OPENS, _CLOSES, _PADDING, _UNFIT = 1, 2, 4, 8, 16
_BITS = {"B": _OPENS, "I": 0, "M": 0, "E": _CLOSES, "L": _CLOSES, "S": _OPENS | _CLOSES, "U": _OPENS | _CLOSES}
_PREFIXES = {None: "BIMESUL", "iob2": "BI", "iobes": "BIMES", "bilou": "BILU"}


class Tags(NamedTuple):
    """The tokens of all rows, end to end."""

    lengths: Ints  # of each row; -1 if it is missing
    tags: Coded
    bits: Ints  # of each token
    label: Ints  # of each distinct tag, as a position in `labels`
    labels: list[str]

    @property
    def is_padding(self) -> Bools:
        return np.asarray(self.bits == _PADDING)


def are_tags(labels: Sequence[Value]) -> bool:
    """Whether classes are the tags of entities, perhaps beside padding. Blood groups and grades are not."""
    marks = {match.groups() for label in labels if isinstance(label, str) and (match := TAG.fullmatch(label))}
    begun = {label for prefix, label in marks if prefix == "B"} & {label for prefix, label in marks if prefix == "I"}
    is_named = any(label and prefix in "BI" for prefix, label in marks)
    return ("O" in labels and (is_named or bool(begun))) or bool(begun - {None})


def renames_a_tag(new: Value) -> bool:
    """Whether an entry of `label_map` with this new name is for tags. Any other renames a class."""
    return label_key(new) == PADDING or (isinstance(new, str) and TAG.fullmatch(new) is not None)


def parse_tags(lengths: Ints, tags: Coded, options: Options) -> Tags:
    renames = {label_key(old): new for old, new in (options.label_map or {}).items() if renames_a_tag(new)}
    padding = {PADDING, *map(label_key, options.na_values or ())}
    used = np.bincount(tags.codes, minlength=len(tags.values)).nonzero()[0]
    bits, label = np.zeros(len(tags.values), np.uint8), np.zeros(len(tags.values), np.int32)
    labels: dict[str, int] = {}
    for position, value in zip(used.tolist(), tags.values_at(used), strict=True):
        tag = _renamed(value, renames)
        match = TAG.fullmatch(tag) if isinstance(tag, str) else None
        if tag in padding:
            bits[position] = _PADDING
        elif not match or (match["prefix"] or "B") not in _PREFIXES[options.scheme]:
            bits[position] = _UNFIT
        elif match["prefix"]:
            bits[position] = _INSIDE | _BITS[match["prefix"]]
            label[position] = labels.setdefault(match["label"] or _UNNAMED, len(labels))
    return Tags(lengths, tags, bits.take(tags.codes), label, list(labels))


def _renamed(value: Any, renames: Mapping[Value, Value]) -> Value:
    value = value.item() if isinstance(value, np.generic) else value
    key = label_key(value) if isinstance(value, str | int | float) else "" if value is None else None
    return label_key(renames[key]) if key in renames else key


def spans_in(tags: Tags, is_padding: Bools, options: Options) -> tuple[Ints, Coded, Ints, int]:
    """Each span's row, its class, and its first token and the one after its last: [spans, 2].

    They are conlleval's chunks. A scheme keeps only those that open and close as it demands, and the number of the
    others comes last.
    """
    sizes = np.maximum(tags.lengths, 0)
    row_starts, bits = sizes.cumsum() - sizes, tags.bits
    kept = (~is_padding).nonzero()[0] if is_padding.any() else None
    bits = bits if kept is None else bits[kept]
    if bits.max(initial=0) >= _PADDING:
        first = int((bits >= _PADDING).argmax())
        raise _unfit(tags, first if kept is None else int(kept[first]), options)
    inside = (bits > 0).nonzero()[0]
    bits, token = bits[inside], inside if kept is None else kept[inside]
    label, row = tags.label.take(tags.tags.codes[token]), row_starts.searchsorted(token, "right") - 1
    is_first = np.ones(len(token) + 1, bool)
    goes_on = (np.diff(inside) == 1) & (np.diff(label) == 0) & (np.diff(row) == 0)
    is_first[1:-1] = ~goes_on | (bits[:-1] & _CLOSES > 0) | (bits[1:] & _OPENS > 0)
    edges = is_first.nonzero()[0]
    firsts, lasts = edges[:-1], edges[1:] - 1
    if options.scheme:
        is_whole = (bits[firsts] & _OPENS > 0) & ((bits[lasts] & _CLOSES > 0) | (options.scheme == "iob2"))
        firsts, lasts = firsts[is_whole], lasts[is_whole]
    places = np.stack([token[firsts], token[lasts] + 1], axis=1) - row_starts[row[firsts], None]
    return row[firsts], Coded(tags.labels, label[firsts]), places, len(edges) - 1 - len(firsts)


def _unfit(tags: Tags, token: int, options: Options) -> BadCell:
    row, (value,) = row_of(token, tags.lengths), tags.tags.values_at(tags.tags.codes[token : token + 1])
    value = value.item() if isinstance(value, np.generic) else value
    held = f"holds {quote(value)} as item {token - np.maximum(tags.lengths[:row], 0).sum() + 1:,}"
    if tags.bits[token] == _PADDING:
        return BadCell(row, f"{held}. That is padding, but the truth has a tag there.")
    if options.scheme:
        without = parse_tags(tags.lengths[:0], tags.tags[token : token + 1], options.without({"scheme"}))
        if without.bits[0] != _UNFIT:
            others = [Fix(f"If they are {name}", {"scheme": name}) for name in _PREFIXES if name]
            others = [fix for fix in others if fix.options["scheme"] != options.scheme]
            lenient = Fix("To read them as conlleval does", {"scheme": None})
            return BadCell(row, f"{held}, which is no tag of {options.scheme}.", fixes=[*others, lenient])
    if isinstance(_renamed(value, {}), int):
        return BadCell(row, f"{held}. label_map must turn each number into a tag, such as 0=O and 1=B-PER.")
    return BadCell(
        row,
        f"{held}. A tag is O, or a class after B-, I-, E-, S-, L- or U-. If that is the right column, label_map can "
        "rename other tags, and na_values can name padding. For a class on each token, use flatten in place of spans.",
        fixes=[] if token else [Fix("If the first line names the columns", {"header": True})],
    )

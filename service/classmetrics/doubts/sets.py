"""Label sets that may be meant as something else, and single labels that may be meant as sets."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from classmetrics.doubts.value import ENOUGH_ROWS, Counted, Doubt
from classmetrics.errors import Fix, quote
from classmetrics.schemas.options import Options
from classmetrics.schemas.roles import Y_PRED, Y_TRUE
from classmetrics.tally.classes import Classes
from classmetrics.tally.labelling import Labelled
from classmetrics.values.spellings import label_key, spelled_value
from classmetrics.values.tags import are_tags

_CODE = "ambiguous_labels"
_MARKS = re.compile(r"[|,;\[{]")
_QUOTED_LIST = re.compile(r"""[\[{](?:np\.str_\()?['"].*['"]\)?[\]}]""", re.DOTALL)
_BRACKETED = re.compile(r"\[.*\]|\{.*\}", re.DOTALL)


def as_indicators(options: Options, width: int) -> Fix:
    positions: dict[str, Any] = {} if options.labels else {"labels": list(range(width))}
    return Fix("If each position is a class, which labels names", {"label_format": "indicator"} | positions)


def indicators_beside_names(counted: Counted) -> Iterator[Doubt]:
    """Rows of 0s and 1s that are as long as `labels`, which holds words."""
    tally, options = counted.tally, counted.plan.options
    if not (tally.rows and tally.rows.set_sizes and options.labels) or options.label_format or options.label_map:
        return
    words = [label for label in options.labels if isinstance(label, str) and spelled_value(label) is None]
    are_bits = set(map(label_key, tally.vocabularies[Y_TRUE])) <= {0, 1, None}
    if words and are_bits and (tally.rows.set_sizes[Y_TRUE] == len(options.labels)).all():
        cause = f"labels holds {quote(words[0])}, but y_true holds only 0s and 1s."
        yield Doubt(cause, "mixed_label_types", [as_indicators(options, len(options.labels))])


def indicators_as_sets(labelled: Labelled) -> Iterator[Doubt]:
    """Cells of 0s and 1s of one length: in all columns, or in one where they are too long to be sets."""
    options, rows = labelled.plan.options, labelled.rows
    if not rows.set_sizes or options.label_format:
        return
    lengths = {}
    for role in (role for role in labelled.columns if set(labelled.classes.named_in(role.name)) <= {0, 1}):
        sizes = rows.set_sizes[role]
        lengths[role] = set(np.unique(sizes[~labelled.missing[role] | (sizes > 1)]).tolist())  # null alone is no row
    every_length = set[int]().union(*lengths.values())
    width = max(every_length, default=0)
    is_too_long = any(len(some - {0}) == 1 and max(some) > 2 for some in lengths.values())
    is_regular = len(lengths) == len(labelled.columns) and len(every_length) == 1 and width > 0
    if is_too_long or (is_regular and len(options.labels or range(width)) == width):
        # One row of both tags, or a few of one tag each, can be sets by chance.
        has_repeats = is_too_long or _has_repeats(labelled)
        is_clear = has_repeats or rows.mass.rows.sum() >= (2 if width > 1 else 2 * ENOUGH_ROWS)
        as_sets = [] if is_too_long else [Fix("If 0 and 1 are the labels", {"label_format": "sets"})]
        cause = "The cells look like rows of 0s and 1s, so label_format must say what they are."
        if width > 1 or (is_clear and len(labelled.classes.named_in(Y_TRUE.name)) > 1):
            yield Doubt(cause, _CODE if is_clear else None, [as_indicators(options, width), *as_sets])


def sequences_as_sets(labelled: Labelled) -> Iterator[Doubt]:
    """A tagger's output has a label for each token, so labels repeat and the two lists are equally long."""
    sizes = labelled.rows.set_sizes
    if Y_PRED not in sizes or labelled.plan.options.label_format:
        return
    if np.array_equal(sizes[Y_TRUE], sizes[Y_PRED]) and _has_repeats(labelled):
        as_spans = (
            [Fix("If the tags mark entities", multilabel=False, spans=True)]
            if are_tags(labelled.classes.labels)
            else []
        )
        yield Doubt(
            "The lists repeat labels, and are as long in y_pred as in y_true, so they may hold a label for each "
            "token. If so, join them end to end and score them as one label a row.",
            _CODE,
            [*as_spans, Fix("If they are sets, whose order and repeats mean nothing", {"label_format": "sets"})],
        )


def _has_repeats(labelled: Labelled) -> bool:
    for role, sizes in labelled.rows.set_sizes.items():
        pairs = np.sort(np.repeat(np.arange(len(sizes), dtype=np.int64) << 32, sizes) | labelled.rows.ids[role])
        if (pairs[1:] == pairs[:-1]).any():
            return True
    return False


def other_separator(labelled: Labelled) -> Iterator[Doubt]:
    """Labels such as "a,b" beside "a" or "a,c"; or "a b" beside "a" and "b"."""
    if not (labelled.rows.set_sizes and labelled.origin.has_text) or labelled.plan.options.label_separator:
        return
    texts = {label for label in labelled.classes.labels if isinstance(label, str)}
    for mark in ",; ":
        pieces = _pieces(labelled.classes, mark)
        uses = Counter([*texts, *(piece for parts in pieces.values() for piece in parts)])
        for text, parts in pieces.items():
            if parts <= texts if mark == " " else any(uses[piece] > 1 for piece in parts):
                fixes = [Fix("If so", {"label_separator": mark}), Fix("If it is one", {"label_separator": "|"})]
                yield Doubt(f"The cell {quote(text)} may be several labels.", _CODE, fixes)
                return


def sets_as_labels(labelled: Labelled) -> Iterator[Doubt]:
    """With one label a row: "a|b" beside "a" and "b" or beside "b|a", or a list as Python prints it."""
    classes = labelled.classes
    if labelled.rows.set_sizes or not classes.labels or not isinstance(classes.labels[0], str):
        return
    texts = set(map(str, classes.labels))
    if not _MARKS.search("".join(texts)):
        return
    suspects = [text for text in _unlisted(classes) if _QUOTED_LIST.fullmatch(text)]
    if all(map(_BRACKETED.fullmatch, texts)) and any(text.count(",") != 1 for text in texts):  # "[0, 10]" is a range
        suspects += [text for text in _unlisted(classes) if "," in text]
    for mark in "|,;":
        pieces = _pieces(classes, mark)
        orders = Counter(pieces.values())
        suspects += [text for text, parts in pieces.items() if len(parts) > 1 and (parts <= texts or orders[parts] > 1)]
    if suspects:
        yield Doubt(
            f"The label {quote(min(suspects))} looks like a set of labels. If it is one class, list it in labels, "
            "with the other classes.",
            _CODE,
            [Fix("If a row can have several", multilabel=True)],
        )


def only_empty_sets(labelled: Labelled) -> Iterator[Doubt]:
    for role in (role for role in (Y_TRUE, Y_PRED) if role in labelled.rows.set_sizes):
        if not labelled.vocabularies[role] and labelled.rows.mass.rows.sum() > 1:
            yield Doubt(f"In {labelled.plan.called(role)}, every set is empty. Is it the right column?")


def _unlisted(classes: Classes) -> list[str]:
    listed = set(classes.named_in("labels"))
    return [label for label in classes.labels if isinstance(label, str) and label not in listed]


def _pieces(classes: Classes, mark: str) -> dict[str, frozenset[str]]:
    return {text: frozenset(map(str.strip, text.split(mark))) for text in _unlisted(classes) if mark in text}

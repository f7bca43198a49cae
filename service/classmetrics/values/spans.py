"""A column whose cells hold spans, as tags or as offsets. Either way a row becomes a set of labels that have places."""

import ast
import json
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from classmetrics.core.arrays import Bools, Ints
from classmetrics.errors import Fix, quote
from classmetrics.schemas.options import NO_OPTIONS, Options
from classmetrics.schemas.roles import UNMATCHED
from classmetrics.values.codes import BadCell, Coded, Column, as_list, cells_at, code, flatten, holds_lists
from classmetrics.values.lists import parse_items
from classmetrics.values.offsets import are_offsets, read_offsets
from classmetrics.values.tags import parse_tags, spans_in


class SpanColumn(NamedTuple):
    """As label sets are held. A missing cell has the one label None."""

    sizes: Ints
    labels: Coded
    places: Ints  # [spans, 2]
    broken: int  # spans that are left out, because their tags break the scheme
    # What the truth tells the predictions, which must match it.
    form: str  # "tags", "offsets", or "" if it has no items to show that
    lengths: Ints  # of each cell as it came; -1 if it is missing
    is_padding: Bools  # of each tag


def read_spans(
    column: Column, truth: SpanColumn | None, options: Options, is_text: bool, count: Callable[[int], None]
) -> SpanColumn:
    """`truth` is None for the truth itself. `count` is told of the items, and may refuse so many."""
    lengths, items = _lists(column, is_text)
    count(len(items))
    is_unmatched, lengths, items = _without_unmatched(lengths, items)
    form = "offsets" if are_offsets(items) else "tags" if len(items) else ""
    if truth:
        _refuse_unlike(form, lengths, truth)
    if form == "offsets":
        is_padding, broken = np.zeros(0, bool), 0
        row, labels, places = read_offsets(lengths, items)
    else:
        tags = parse_tags(lengths, code(items), options)
        is_padding = _padding_of(truth, lengths) if truth else tags.is_padding
        row, labels, places, broken = spans_in(tags, is_padding, options)
    sizes = np.bincount(row, minlength=len(lengths))
    are_blanks_empty = (options.label_map or {}).get("") == "O"
    if len(missing := (is_unmatched if are_blanks_empty else lengths < 0).nonzero()[0]):
        values, before = [*labels.values_at(np.arange(len(labels.values))), UNMATCHED, None], row.searchsorted(missing)
        labels = Coded(values, np.insert(labels.codes.astype(int), before, len(values) - 1 - is_unmatched[missing]))
        places, sizes[missing] = np.insert(places, before, 0, axis=0), 1
    return SpanColumn(sizes.astype(np.int32), labels, places.astype(np.int32), broken, form, lengths, is_padding)


def holds_spans(column: Column) -> bool:
    """Whether its first rows can be read so, and hold some. It is for a fix on another route."""
    try:
        return len(read_spans(column[:1000], None, NO_OPTIONS, False, lambda _: None).labels) > 0
    except BadCell:
        return False


def _lists(column: Column, is_text: bool) -> tuple[Ints, Column]:
    if is_text and not holds_lists(column):
        texts = as_list(column)
        if (
            len(texts) > 1
            and all(len(text.split()) < 2 and "[" not in text for text in filter(None, texts))
            and any(texts)
        ):
            cause = "holds one tag, as all rows do, but a row is a sentence. A line for each token is CoNLL, which has "
            raise BadCell(0, f"{cause}no header and no commas, and a blank line after each sentence.")
        column = [_in_text(cell, row) for row, cell in enumerate(texts)]
    try:
        return flatten(column)
    except BadCell as cell:
        cell.complaint += " A row is a sentence, with a tag for each token, or its spans."
        cell.fixes = [Fix("If each row has one label", spans=False)]
        raise


def _in_text(cell: str | None, row: int) -> Any:
    """A cell of CSV: tags with spaces between them, or a list as JSON or Python writes it. An empty one is missing."""
    if not (text := (cell or "").strip()):
        return None
    if text[0] != "[" or text[1:].lstrip()[:1] not in ("{", "[", "("):
        return parse_items(text, " ")
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):
                return parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    raise BadCell(row, f"is {quote(text)}, which is not a whole list of spans. Write it as JSON.")


def _without_unmatched(lengths: Ints, items: Column) -> tuple[Bools, Ints, Column]:
    """A join, and then counts, mark a truth that had no prediction by a list of this one item."""
    lone = (lengths == 1).nonzero()[0]
    item = np.maximum(lengths, 0).cumsum()[lone] - 1
    is_mark = np.array([isinstance(one, str) and one == UNMATCHED for one in as_list(cells_at(items, item))], bool)
    is_unmatched = np.zeros(len(lengths), bool)
    if not is_mark.any():
        return is_unmatched, lengths, items
    is_unmatched[lone[is_mark]] = True
    others = np.delete(np.arange(len(items)), item[is_mark])
    return is_unmatched, np.where(is_unmatched, -1, lengths), cells_at(items, others)


def _refuse_unlike(form: str, lengths: Ints, truth: SpanColumn) -> None:
    if {form, truth.form} == {"tags", "offsets"}:
        cause = f"holds {form}, but the truth holds {truth.form}. Offsets may count characters, so give both one form."
        scores = " If these are scores for each tag, first take argmax(-1)." * (form == "offsets")
        raise BadCell((lengths > 0).argmax(), cause + scores)
    differs = (lengths != truth.lengths) & (lengths >= 0) & (truth.lengths >= 0)
    if "tags" in (form, truth.form) and differs.any():
        row = differs.argmax()
        tags = f"{lengths[row]:,} {'tag' if lengths[row] == 1 else 'tags'}"
        cause = f"has {tags}, but the truth has {truth.lengths[row]:,}. Each token needs one in both."
        raise BadCell(row, cause, "length_mismatch")


def _padding_of(truth: SpanColumn, lengths: Ints) -> Bools:
    """Whatever a model says where the truth is padding is no prediction."""
    if truth.form == "tags" and np.array_equal(lengths, truth.lengths):
        return truth.is_padding
    is_padding, in_both = np.zeros(np.maximum(lengths, 0).sum(), bool), (lengths >= 0) & (truth.lengths >= 0)
    if truth.is_padding.any():
        ours, theirs = (in_both.repeat(np.maximum(sizes, 0)) for sizes in (lengths, truth.lengths))
        is_padding[ours] = truth.is_padding[theirs]
    return is_padding

"""Lines that were read as rows and may be none, or the reverse."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from classmetrics.core.mass import pack
from classmetrics.doubts.value import ENOUGH_ROWS, Counted, Doubt
from classmetrics.errors import Fix, quote
from classmetrics.formats.raw import Skipped, column_key
from classmetrics.request.plan import Plan
from classmetrics.schemas.roles import COUNT, Y_PRED, Y_TRUE, Role
from classmetrics.tally.totals import find_totals
from classmetrics.tally.value import Tally
from classmetrics.values.spellings import RULE, label_key

_CODE = "unreadable_body"
_ENOUGH_PAIRS = 5  # the four of two classes are the usual first example


def quotes_that_join_rows(counted: Counted) -> Iterator[Doubt]:
    if line := counted.tally.origin.joined_lines:
        yield Doubt(
            f"The line {quote(line)} opens a quote that runs over lines like rows, and makes them one. If they are "
            "rows, remove the quote.",
            _CODE,
        )


def second_header(counted: Counted) -> Iterator[Doubt]:
    """Of a file that was joined to this one, and has its columns in another order."""
    tally, plan = counted
    if not (tally.origin.has_text and plan.options.header is None and tally.rows and Y_PRED in plan.names):
        return
    true, predicted = column_key(plan.names[Y_TRUE]), column_key(plan.names[Y_PRED])
    holds_other = [
        [isinstance(value, str) and column_key(value) == name for value in tally.vocabularies[role]]
        for role, name in ((Y_TRUE, predicted), (Y_PRED, true))
    ]
    if true != predicted and all(map(any, holds_other)):
        is_header = tally.rows.holding(Y_TRUE, holds_other[0]) & tally.rows.holding(Y_PRED, holds_other[1])
        if is_header.any():
            place = tally.origin.place(int(tally.rows.number[is_header].min()))
            yield Doubt(
                f"The header's names stand in another order in {place}. If that is a second header, score each table "
                "alone.",
                "ambiguous_column",
                [Fix("If only the first such line is names", {"header": True})],
            )


def underline(counted: Counted) -> Iterator[Doubt]:
    """One that is shorter than the names, and so could be a label such as `---`, as it is beside `+` or `-`."""
    tally, plan = counted
    rows, options = tally.rows, plan.options
    if not (tally.origin.has_text and options.header is not False and rows and Y_PRED in rows.ids):
        return
    truths, declared = tally.vocabularies[Y_TRUE], (*(options.labels or ()), *(options.na_values or ()))
    signs = [value for value in truths if isinstance(value, str) and value and not value.strip("-=+: ")]
    if len(signs) == 1 < len(truths) and RULE.fullmatch(line := signs[0]) and line not in declared:
        in_truth, in_predictions = (
            rows.holding(role, [value == line for value in tally.vocabularies[role]]) for role in (Y_TRUE, Y_PRED)
        )
        headers = 1 + dict(tally.origin.skipped).get(Skipped.HEADER, 0)
        is_first = rows.number[in_truth].min() == 0
        is_under_headers = (is_first or headers > 1) and rows.mass.rows[in_truth].sum() <= headers
        if is_under_headers and (in_truth == in_predictions).all():
            cause = f"The row with {quote(line)} may underline a header. If it is a class, list it in labels."
            yield Doubt(cause, _CODE, [_leaving_out([line], plan)])


def total(counted: Counted) -> Iterator[Doubt]:
    tally, plan = counted
    totals = list(find_totals(tally, plan))
    for found in totals:
        assert tally.rows
        is_answer = plan.options.unknown_prediction == "wrong"
        is_blank = found.is_alone and found.prediction == ""
        is_clear = (
            found.adds_up
            or found.is_stale
            or (found.has_figure and not is_answer)
            or (is_blank and COUNT in plan.names)
        )
        if is_clear or is_blank:
            place = tally.origin.place(int(tally.rows.number[found.cells].min()))
            has_margin = not found.is_alone and found.word in tally.vocabularies.get(Y_PRED, ())
            yield Doubt(
                f"{quote(found.word)} in {place} looks like a total of the other rows. Remove it and any subtotals, or "
                "if it is a class, list it in labels.",
                _CODE if is_clear else None,
                [_leaving_out([one.word for one in totals if one is found or one.prediction == ""], plan, has_margin)],
            )


def each_pair_once(counted: Counted) -> Iterator[Doubt]:
    """Rows repeat where classes do. A table of counts, under whatever name, has each pair of labels once."""
    tally, plan = counted
    has_only_labels = plan.has_header and plan.names.keys() == {Y_TRUE, Y_PRED} and not plan.task.has_sets
    if not (has_only_labels and tally.rows) or plan.options.column(COUNT) is not None:
        return
    pairs = max(len(tally.vocabularies[role]) for role in (Y_TRUE, Y_PRED)) ** 2
    if max(_ENOUGH_PAIRS, 0.75 * pairs) <= tally.origin.rows <= pairs:
        seen = np.unique(pack([tally.rows.ids[Y_TRUE], tally.rows.ids[Y_PRED]])[0])
        if len(seen) == tally.origin.rows:
            yield Doubt("Each pair of labels stands once. If a column counts their rows, name it with count_column.")


def figure_as_class(counted: Counted) -> Iterator[Doubt]:
    """A total whose word stands in an unused column."""
    tally, plan = counted
    if not plan.has_header or plan.task.has_sets or not tally.rows or tally.rows.mass.rows.sum() <= ENOUGH_ROWS:
        return
    figure = _lone_figure(tally, Y_TRUE)
    if figure and figure.value not in map(label_key, (*(plan.options.labels or ()), *(plan.options.na_values or ()))):
        # Among numbers, a rare code such as 99 is the number of the other rows in every batch of 100.
        predicted = _lone_figure(tally, Y_PRED)
        is_clear = figure.is_among_words or (figure.is_sum and predicted is not None and predicted.is_sum)
        yield Doubt(
            f"The class {figure.value} is true once, and looks like a total of the other rows. Remove that row, or if "
            "it is a class, list it in labels.",
            _CODE if is_clear else None,
            [_leaving_out([str(figure.value)], plan)],
        )


class _Figure(NamedTuple):
    value: int
    is_sum: bool  # of the other labels. If not, it is their number
    is_among_words: bool


def _lone_figure(tally: Tally, role: Role) -> _Figure | None:
    """A whole number that stands once in the column, far above any other, and sums them up or counts them."""
    if not tally.rows or role not in tally.rows.ids:
        return None
    keys = map(label_key, tally.vocabularies[role])
    counts = np.bincount(tally.rows.ids[role], tally.rows.mass.rows).tolist()
    numbers = sorted((key, count) for key, count in zip(keys, counts, strict=False) if type(key) is int)
    *others, (value, count) = numbers or [(0, 0)]
    is_sum = value == sum(number * times for number, times in others)
    stands_apart = count == 1 and value > 2 * max([1, *(number for number, _ in others)])
    return _Figure(value, is_sum, not others) if stands_apart and (is_sum or value == sum(counts) - 1) else None


def _leaving_out(words: list[str], plan: Plan, as_prediction_too: bool = False) -> Fix:
    options = {"na_values": [*(plan.options.na_values or ()), *map(str.strip, words)], "missing_truth": "drop"}
    return Fix("To leave it out", options | ({"missing_prediction": "drop"} if as_prediction_too else {}))

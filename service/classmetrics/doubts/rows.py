"""Lines that were read as rows and may be none, or the reverse."""

from collections.abc import Iterator

import numpy as np

from classmetrics.doubts.value import ENOUGH_ROWS, Counted, Doubt
from classmetrics.errors import Fix, quote
from classmetrics.formats.raw import Skipped, column_key
from classmetrics.request.plan import Plan
from classmetrics.schemas.roles import COUNT, Y_PRED, Y_TRUE
from classmetrics.tally.totals import find_totals
from classmetrics.values.spellings import RULE, label_key

_CODE = "unreadable_body"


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
        is_under_headers = rows.number[in_truth].min() == 0 and rows.mass.rows[in_truth].sum() <= headers
        if is_under_headers and (in_truth == in_predictions).all():
            cause = f"The first row, with {quote(line)}, may underline the header. If it is a class, list it in labels."
            yield Doubt(cause, _CODE, [_leaving_out(line, plan)])


def total(counted: Counted) -> Iterator[Doubt]:
    tally, plan = counted
    for found in find_totals(tally, plan):
        assert tally.rows
        is_answer = plan.options.unknown_prediction == "wrong"
        is_clear = found.adds_up or (found.has_figure and not is_answer)
        mass = tally.rows.mass.weight
        outweighs = COUNT in plan.names and mass[found.cells].sum() > mass[~found.cells].sum()
        if is_clear or (found.is_alone and (outweighs or found.prediction == "")):
            place = tally.origin.place(int(tally.rows.number[found.cells].min()))
            has_margin = not found.is_alone and found.word in tally.vocabularies.get(Y_PRED, ())
            yield Doubt(
                f"{quote(found.word)} in {place} looks like a total of the other rows. Remove it and any subtotals, or "
                "if it is a class, list it in labels.",
                _CODE if is_clear else None,
                [_leaving_out(found.word, plan, has_margin)],
            )


def figure_as_class(counted: Counted) -> Iterator[Doubt]:
    """A total whose word stands in an unused column. A rare code such as 99 can look the same, so it never refuses."""
    tally, plan = counted
    rows = tally.rows
    if not (plan.has_header and rows and tally.origin.rows > ENOUGH_ROWS) or plan.task.has_sets:
        return
    keys = map(label_key, tally.vocabularies[Y_TRUE])
    counts = np.bincount(rows.ids[Y_TRUE], rows.mass.rows).tolist()
    numbers = sorted((key, count) for key, count in zip(keys, counts, strict=False) if type(key) is int)
    if not numbers:
        return
    *others, (figure, count) = numbers
    adds_up = figure in (tally.origin.rows - 1, sum(number * times for number, times in others))
    stands_apart = all(figure > 2 * number for number, _ in others[-1:]) and figure > 1
    if count == 1 and adds_up and stands_apart and figure not in map(label_key, plan.options.labels or ()):
        yield Doubt(f"The class {figure} is true once, and adds up the other rows. If that row is a total, remove it.")


def _leaving_out(word: str, plan: Plan, as_prediction_too: bool = False) -> Fix:
    options = {"na_values": [*(plan.options.na_values or ()), word.strip()], "missing_truth": "drop"}
    return Fix("To leave it out", options | ({"missing_prediction": "drop"} if as_prediction_too else {}))

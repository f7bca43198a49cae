"""A row that sums up the others. It is looked for in the tally, and so alike in every format and position."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from classmetrics.core.arrays import Bools
from classmetrics.formats.raw import Skipped
from classmetrics.request.plan import Plan
from classmetrics.schemas.roles import COUNT, WEIGHT, Y_PRED, Y_TRUE
from classmetrics.tally.rows import Rows
from classmetrics.tally.value import Origin, Tally
from classmetrics.values.spellings import TOTAL, Value, label_key

_MEAN = re.compile("accuracy|average|mean", re.IGNORECASE)  # these never add up
TOTAL_OR_SUBTOTAL = re.compile(f"{TOTAL.pattern}|.+ total", re.IGNORECASE)  # "cat Total", as in a pivot table
_FIGURE = re.compile(r"\d[\d.,]* ?%?")


@dataclass(frozen=True)
class Total:
    """The rows whose truth is a word such as Total, or stands in for one, and which `labels` does not list."""

    word: str
    cells: Bools
    is_alone: bool  # they are one row of the table
    adds_up: bool  # to the others' counts or weights, or without those, to their number
    is_stale: bool  # its count is about that of all the others or more, as if it had not been updated
    prediction: Value  # of the first

    @property
    def has_figure(self) -> bool:
        return self.is_alone and bool(_FIGURE.fullmatch(str(self.prediction).strip()))


def find_totals(tally: Tally, plan: Plan) -> Iterator[Total]:
    truths = tally.vocabularies.get(Y_TRUE, ())
    words = [value for value in truths if isinstance(value, str) and TOTAL_OR_SUBTOTAL.fullmatch(value.strip())]
    options, rows = plan.options, tally.rows
    unnamed = _half_of_all(tally) if COUNT in plan.names else []
    for word in dict.fromkeys([*words, *unnamed]):
        declared = (*(options.labels or ()), *(options.na_values or ()), *(options.label_map or ()))
        if not rows or label_key(word, "loose") in (label_key(name, "loose") for name in declared):
            continue
        cells = rows.holding(Y_TRUE, [value == word for value in truths])
        if cells.all():
            continue
        is_alone = cells.sum() == 1 and (COUNT in plan.names or rows.mass.rows[cells].sum() == 1)
        prediction = _first_prediction(tally, rows, cells)
        if prediction != "" and not TOTAL.fullmatch(word.strip()) and any(map(str.isalnum, word)):
            continue
        if COUNT in plan.names or WEIGHT in plan.names:
            # With subtotals beside the total, they come to twice the rest.
            times = (1,) if is_alone else (1, 2) if COUNT in plan.names else ()
            sums = ((mass[cells].sum(), mass[~cells].sum()) for mass in (rows.mass.rows, rows.mass.weight))
            is_sum = any(math.isclose(total, n * rest) for total, rest in sums for n in times)
            adds_up = is_sum and (~cells).sum() > 1 and not _MEAN.search(word)
        else:
            adds_up = is_alone and label_key(prediction) == tally.origin.rows - 1
        outweighs = rows.mass.rows[cells].sum() > 0.9 * rows.mass.rows[~cells].sum()
        is_stale = COUNT in plan.names and is_alone and outweighs and (~cells).sum() > 1 and not _MEAN.search(word)
        yield Total(word, cells, bool(is_alone), bool(adds_up), bool(is_stale), prediction)


def _half_of_all(tally: Tally) -> list[str]:
    """The truth of a row whose count is that of three or more others, whatever the language calls a total."""
    rows = tally.rows
    if not rows or len(rows) < 4 or rows.set_sizes or 2 * rows.mass.rows.max() != rows.mass.rows.sum():
        return []
    truths = rows.ids[Y_TRUE]
    truth = truths[rows.mass.rows.argmax()]
    word = tally.vocabularies[Y_TRUE][truth]
    return [word] if isinstance(word, str) and word.strip() and (truths == truth).sum() == 1 else []


def _first_prediction(tally: Tally, rows: Rows, cells: Bools) -> Value:
    if Y_PRED not in rows.ids:
        return None
    ids = rows.ids[Y_PRED][np.repeat(cells, rows.set_sizes.get(Y_PRED, 1))]
    return tally.vocabularies[Y_PRED][ids[0]] if len(ids) else ""


def without_totals(tally: Tally, plan: Plan) -> Tally:
    """Skips a total that adds up, and could be no row: where a prediction belongs, it has its sum or nothing."""
    options, has_mass = plan.options, COUNT in plan.names or WEIGHT in plan.names
    if not plan.has_header:
        return tally
    for total in find_totals(tally, plan):
        is_blank = total.prediction in ("", None) and Y_PRED in plan.names and options.missing_prediction == "error"
        could_be_row = not is_blank if has_mass else options.unknown_prediction == "wrong"
        is_certain = total.is_alone and total.adds_up and TOTAL.fullmatch(total.word.strip()) and not could_be_row
        if tally.rows and is_certain:
            origin = Origin.merge([tally.origin, Origin(skipped=((Skipped.TOTAL, 1),))])
            return _with_rows(origin, tally, tally.rows.take(~total.cells))
    return tally


def _with_rows(origin: Origin, tally: Tally, rows: Rows) -> Tally:
    """Values that no row holds any longer must have no say in the labels' type."""
    vocabularies, ids = {}, {}
    for key, values in tally.vocabularies.items():
        used, ids[key] = np.unique(rows.ids[key], return_inverse=True)
        vocabularies[key] = tuple(values[position] for position in used.tolist())
    return Tally(origin, replace(rows, ids=ids), vocabularies)

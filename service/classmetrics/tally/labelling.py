"""Gives each raw value its class or its category, once all rows are in."""

from collections.abc import Mapping

import numpy as np
from msgspec import Struct

from classmetrics.core.arrays import Bools, Ints
from classmetrics.core.evidence import LabelSets
from classmetrics.errors import ClassmetricsError
from classmetrics.request.plan import Plan
from classmetrics.schemas.roles import LABEL_ROLES, UNMATCHED, Y_TRUE, Key, Role
from classmetrics.tally.answers import Answers, answers_of
from classmetrics.tally.binding import classes_with_scores, declared_classes
from classmetrics.tally.classes import Classes
from classmetrics.tally.grouping import Categories, find_categories
from classmetrics.tally.rounding import rounded
from classmetrics.tally.rows import Rows
from classmetrics.tally.value import Origin, Tally
from classmetrics.values.spellings import Values
from classmetrics.values.types import as_cells
from classmetrics.values.vocabulary import Vocabulary

LabelColumn = Ints | LabelSets


class Labelled(Struct, frozen=True):
    """Every row that was sent, with the classes that it names. Rows that will be dropped are still here."""

    plan: Plan
    origin: Origin
    rows: Rows
    vocabularies: Mapping[Key, Vocabulary]  # the raw values, for `rows.ids`
    classes: Classes
    columns: Mapping[Role, LabelColumn]
    missing: Mapping[Role, Bools]
    answers: Mapping[Role, Answers]  # of each model that has some which match no class
    categories: Mapping[Key, Categories]


def label(tally: Tally, plan: Plan) -> Labelled:
    rows = _rows_to_score(rounded(tally, plan))
    roles = [role for role in LABEL_ROLES if role in plan.names]
    values: Values = {
        role.name: [None if value == UNMATCHED else value for value in tally.vocabularies[role]] for role in roles
    }
    values |= declared_classes(plan)
    if plan.may_be_stored_counts and _has_batches_of_two_types(values, rows, plan):
        every_value = [value for items in values.values() for value in items]
        values = {place: as_cells(items, every_value) for place, items in values.items()}
    classes = classes_with_scores(values, plan)
    columns: dict[Role, LabelColumn] = {}
    missing: dict[Role, Bools] = {}
    answers: dict[Role, Answers] = {}
    for role in roles:
        labels = classes.ids[role.name].take(rows.ids[role])
        if role in rows.set_sizes:
            places = rows.places.get(role)
            columns[role], missing[role] = _label_sets(rows.set_sizes[role], labels, places, classes.missing)
        else:
            columns[role], missing[role] = labels, labels == classes.missing
        if role is not Y_TRUE and (found := answers_of(role, rows, classes, missing[Y_TRUE])):
            answers[role] = found
    categories = {} if plan.has_only_labels else find_categories(tally, rows, plan)
    return Labelled(plan, tally.origin, rows, tally.vocabularies, classes, columns, missing, answers, categories)


def _rows_to_score(tally: Tally) -> Rows:
    if not tally.rows:
        origin = tally.origin
        cause = "Every row has a count or weight of 0." if origin.rows else "There are no rows."
        if origin.rows_in_other_periods:
            cause = f"None of the {origin.rows:,} rows lies between since and until."
        raise ClassmetricsError("no_rows", f"{cause} At least one is needed.")
    return tally.rows


def _has_batches_of_two_types(values: Values, rows: Rows, plan: Plan) -> bool:
    """Some rows are text and some are not. One row with both is no batch's: its columns name classes differently."""
    text, number = np.zeros((2, len(rows)), bool)
    for role in LABEL_ROLES[: 1 if plan.options.unknown_prediction == "wrong" else None]:
        for has_kind, kind in ((text, str), (number, int)):
            if any(is_kind := [isinstance(value, kind) for value in values.get(role.name, ())]):
                has_kind |= rows.holding(role, is_kind)
    return bool(text.any() and number.any() and not (text & number).any())


def _label_sets(sizes: Ints, label: Ints, places: Ints | None, missing_id: int) -> tuple[LabelSets, Bools]:
    """A set that holds a missing label is missing as a whole."""
    row = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    missing = np.zeros(len(sizes), bool)
    missing[row[label == missing_id]] = True
    sets = LabelSets(row, label, places)
    return sets.of_pairs(kept := ~missing[row], row[kept]) if missing.any() else sets, missing

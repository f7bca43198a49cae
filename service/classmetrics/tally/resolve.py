"""Gives each raw value its class and each row its group, once all rows are in."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from classmetrics.cells.codes import Coded
from classmetrics.cells.ids import code_ids
from classmetrics.cells.spellings import Value, Values
from classmetrics.cells.vocabulary import Vocabulary
from classmetrics.core.arrays import Bools, Ints, Segments
from classmetrics.core.evidence import GroupId, LabelSets
from classmetrics.errors import ClassmetricsError, Fix, invalid
from classmetrics.labels.answers import Answers
from classmetrics.labels.batches import as_cells
from classmetrics.labels.classes import Classes
from classmetrics.labels.misread_sets import (
    refuse_indicator_rows,
    refuse_named_indicators,
    refuse_other_separator,
    refuse_sequences,
    refuse_sets_as_labels,
)
from classmetrics.request.plan import Plan
from classmetrics.schemas.roles import LABEL_ROLES, SCORES_OF, UNMATCHED, Y_PRED, Y_SCORE, Y_TRUE, Key, Role
from classmetrics.tally.binding import Binding, bind, classes_with_scores
from classmetrics.tally.grouping import Categories, find_categories, find_groups
from classmetrics.tally.predictions import predict, refuse_other_rule
from classmetrics.tally.rounding import rounded
from classmetrics.tally.rows import Rows
from classmetrics.tally.scales import merged_scores, rows_without_scores
from classmetrics.tally.value import Origin, Tally

LabelColumn = Ints | LabelSets


@dataclass(frozen=True)
class Resolved:
    """Every row that was sent, with its labels and groups known. Rows that will be dropped are still here."""

    plan: Plan
    origin: Origin
    rows: Rows
    classes: Classes
    columns: Mapping[Role, LabelColumn]
    missing: Mapping[Role, Bools]
    unmatched: Bools  # the rows whose predictions are missing because the truth's id had none, and that are misses
    categories: Mapping[Key, Categories]
    tags: Mapping[Role, Coded]
    groups: Segments
    group_ids: list[GroupId]
    binding: Binding
    threshold: float | list[float] | None  # that made the predictions
    answers: Answers | None  # the model's, if some match no class
    vocabularies: Mapping[Key, Vocabulary]  # the raw values, for `rows.ids`

    def gaps(self, role: Role) -> Bools:
        """The rows that missing_truth or missing_prediction decides about."""
        return self.missing[role] if role is Y_TRUE else self.missing[role] & ~self.unmatched


def resolve(tally: Tally, plan: Plan) -> Resolved:
    rows, options = _rows_to_score(rounded(tally, plan), plan), plan.options
    roles = [role for role in LABEL_ROLES if role in plan.names]
    values: Values = {
        role.name: [None if value == UNMATCHED else value for value in tally.vocabularies[role]] for role in roles
    }
    listed: Values = {"labels": [*options.labels]} if options.labels else {}
    if plan.multilabel:
        refuse_named_indicators(values[Y_TRUE.name], rows.set_sizes[Y_TRUE], options)
    if plan.may_be_stored_counts and _has_batches_of_two_types(values, rows, plan):
        classes = _classes_of_batches(values | listed, plan)
    else:
        classes = classes_with_scores(values | listed, plan)
    columns: dict[Role, LabelColumn] = {}
    missing: dict[Role, Bools] = {}
    for role in roles:
        labels = classes.ids[role.name].take(rows.ids[role])
        if plan.multilabel:
            columns[role], missing[role] = _label_sets(rows.set_sizes[role], labels, classes.missing)
        else:
            columns[role], missing[role] = labels, labels == classes.missing
    answers = {role: _answers(role, rows, classes, missing[Y_TRUE]) for role in roles[1:]}
    if plan.multilabel:
        _refuse_misread_sets(rows, columns, missing, classes, tally.origin)
    if not plan.may_be_stored_counts:
        if not plan.multilabel:
            refuse_sets_as_labels(classes)
        for role, own in answers.items():
            if own:
                own.refuse_other_naming(plan.called(role), options)
    if options.label_map and rows.scores:
        rows = replace(rows, scores=merged_scores(rows.scores, values.get("y_pred", []), classes, plan))

    if Y_PRED not in columns:
        may_lack_scores = options.missing_prediction in (("drop",) if plan.multilabel else ("drop", "wrong"))
        missing[Y_PRED] = rows_without_scores(rows.scores[Y_SCORE]) & may_lack_scores
    binding, threshold = bind(classes, columns, missing), None
    if lacking := [labels for labels, scores in SCORES_OF.items() if labels not in columns and scores in rows.scores]:
        order_varies = len(tally.origin.score_orders) > 1
        # Until some truth names the other class, a low score predicts none.
        is_open = binding.other_class is None and missing[Y_TRUE].all()
        named = replace(binding, other_class=classes.no_answer) if is_open else binding
        predicted, threshold = predict(rows.scores, named, classes, plan, order_varies)
        if Y_PRED in columns:
            refuse_other_rule(columns[Y_PRED], predicted[Y_PRED], rows.scores[Y_SCORE], missing[Y_PRED], classes, plan)
        elif options.missing_prediction == "wrong" and not plan.multilabel:
            predicted[Y_PRED] = np.where(missing[Y_PRED], classes.missing, np.asarray(predicted[Y_PRED]))
        columns |= {role: predicted[role] for role in lacking}
    categories = find_categories(tally, rows, plan)
    groups, group_ids = find_groups(categories, len(rows), plan)
    return Resolved(
        plan,
        tally.origin,
        rows,
        classes,
        columns,
        missing,
        _unmatched_rows(rows, tally.vocabularies.get(Y_PRED, ())),
        categories,
        {role: code_ids(pieces) for role, pieces in rows.tags.items()},
        groups,
        group_ids,
        binding,
        threshold,
        answers.get(Y_PRED),
        tally.vocabularies,
    )


def _rows_to_score(tally: Tally, plan: Plan) -> Rows:
    origin = tally.origin
    if plan.options.header is not None and not origin.has_text:
        raise invalid("header cannot apply. It is for CSV.", Fix("To do without", {"header": None}))
    if not tally.rows:
        cause = "Every row has a count or weight of 0." if origin.rows else "There are no rows."
        if origin.rows_in_other_periods:
            cause = f"None of the {origin.rows:,} rows lies between since and until."
        raise ClassmetricsError("no_rows", f"{cause} At least one is needed.")
    return tally.rows


def _unmatched_rows(rows: Rows, predictions: Vocabulary) -> Bools:
    unmatched = np.zeros(len(rows), bool)
    if UNMATCHED in predictions:
        is_mark = np.array([value == UNMATCHED for value in predictions])
        row = np.arange(len(rows)).repeat(rows.set_sizes.get(Y_PRED, 1))
        unmatched[row[is_mark[rows.ids[Y_PRED]]]] = True
    return unmatched


def _has_batches_of_two_types(values: Values, rows: Rows, plan: Plan) -> bool:
    """Some rows are text and some are not. One row with both is no batch's: its columns name classes differently."""
    text, number = np.zeros((2, len(rows)), bool)
    for role in LABEL_ROLES[: 1 if plan.options.unknown_prediction == "wrong" else None]:
        for has_kind, kind in ((text, str), (number, int)):
            if any(is_kind := [isinstance(value, kind) for value in values.get(role.name, ())]):
                row = np.arange(len(rows)).repeat(rows.set_sizes.get(role, 1))
                has_kind[row[np.array(is_kind)[rows.ids[role]]]] = True
    return bool(text.any() and number.any() and not (text & number).any())


def _classes_of_batches(values: Values, plan: Plan) -> Classes:
    texts = [value for own in values.values() for value in own]
    (pos_label,) = as_cells([plan.options.pos_label], texts)
    plan = replace(plan, options=plan.options.model_copy(update={"pos_label": pos_label}))
    return classes_with_scores({place: as_cells(own, texts) for place, own in values.items()}, plan)


def _label_sets(sizes: Ints, label: Ints, missing_id: int) -> tuple[LabelSets, Bools]:
    """A set that holds a missing label is missing as a whole."""
    row = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    missing = np.zeros(len(sizes), bool)
    missing[row[label == missing_id]] = True
    return LabelSets(row[~missing[row]], label[~missing[row]]) if missing.any() else LabelSets(row, label), missing


def _refuse_misread_sets(
    rows: Rows, columns: Mapping[Role, LabelColumn], missing: Mapping[Role, Bools], classes: Classes, origin: Origin
) -> None:
    if classes.options.label_format is None:
        refuse_indicator_rows(columns, missing, classes)
        if Y_PRED in columns:
            refuse_sequences(*((rows.set_sizes[role], rows.ids[role]) for role in (Y_TRUE, Y_PRED)))
    if classes.options.label_separator is None and origin.has_text:
        refuse_other_separator(classes)


def _answers(role: Role, rows: Rows, classes: Classes, lacks_truth: Bools) -> Answers | None:
    """None if every prediction is a true or a listed class."""
    listed = classes.named_in("labels")
    is_known = np.zeros(classes.missing + 1 + len(classes.answers), bool)
    is_known[: len(listed)] = is_known[classes.missing] = is_known[classes.ids["y_true"]] = True
    if (known := is_known[classes.ids[role.name]]).all():
        return None

    def rows_by_value(role: Role, members: Bools | bool) -> Counter[Value]:
        values, found = classes.values[role.name], Counter[Value]()
        mass = rows.mass.rows * ~lacks_truth
        mass = np.repeat(mass, rows.set_sizes[role]) if role in rows.set_sizes else mass
        counts = np.bincount(rows.ids[role], mass, len(values)) * members
        for position in counts.nonzero()[0].tolist():
            found[values[position]] += int(counts[position])
        del found[None]
        return found

    truth = rows_by_value(Y_TRUE, True)
    truth.update(dict.fromkeys(listed, 0))
    return Answers(truth, rows_by_value(role, known), rows_by_value(role, ~known))

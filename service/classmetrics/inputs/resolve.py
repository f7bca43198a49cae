"""Gives each raw value its class and each row its group, once all rows are in."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Ints
from classmetrics.core.evidence import LabelSets
from classmetrics.inputs.answers import Answers
from classmetrics.inputs.collect import Collector
from classmetrics.inputs.groups import Groups, find_groups
from classmetrics.inputs.labels import Classes
from classmetrics.inputs.misread_sets import (
    refuse_indicator_rows,
    refuse_other_separator,
    refuse_sequences,
    refuse_sets_as_labels,
)
from classmetrics.inputs.predictions import (
    Binding,
    bind,
    merged_scores,
    predict,
    rows_without_scores,
    settle_with_scores,
)
from classmetrics.inputs.rows import Rows
from classmetrics.inputs.spellings import Value, Values
from classmetrics.inputs.table import LABEL_COLUMNS


@dataclass(frozen=True)
class Resolved:
    """Every row that was sent, with its labels and groups settled. Rows that will be dropped are still here."""

    rows: Rows
    classes: Classes
    groups: Groups
    columns: dict[str, Ints | LabelSets]
    missing: dict[str, Bools]
    binding: Binding
    settled_options: dict[str, Any]
    answers: Answers | None  # of the model, if some match no class


def resolve(collector: Collector) -> Resolved:
    plan, rows, options = collector.plan, collector.take_rows(), collector.plan.options
    keys = [key for key in LABEL_COLUMNS if key in plan.names]
    values: Values = {key: collector.vocabularies[key].values for key in keys}
    classes = settle_with_scores(values | ({"labels": [*options.labels]} if options.labels else {}), plan)
    columns: dict[str, Ints | LabelSets] = {}
    missing: dict[str, Bools] = {}
    for key in keys:
        if plan.multilabel:
            columns[key], missing[key] = _label_sets(*rows.sets[key], classes.ids[key], classes.missing)
        else:
            columns[key] = labels = classes.ids[key].take(rows.keys[key])
            missing[key] = labels == classes.missing
    if plan.multilabel and options.label_format is None:
        refuse_indicator_rows(columns, missing, classes)
        refuse_sequences(rows)
    if plan.multilabel and options.label_separator is None and collector.reads_text:
        refuse_other_separator(classes)
    answers = {} if plan.multilabel else {key: _answers(key, rows, classes, missing["y_true"]) for key in keys[1:]}
    if not plan.multilabel and not plan.may_be_stored_counts:
        refuse_sets_as_labels(classes)
        for key, own in answers.items():
            if own:
                own.refuse_other_naming(collector.called(key), options)
    if options.label_map and rows.scores is not None:
        rows = replace(rows, scores=merged_scores(rows.scores, classes, collector))

    if "y_pred" not in columns and rows.scores is not None:
        missing["y_pred"] = rows_without_scores(rows.scores) & (options.missing_prediction == "drop")
    binding = bind(classes, columns, missing)
    settled: dict[str, Any] = {
        name: list(dict.fromkeys(classes.named_in(name))) for name in ("labels", "score_labels") if name in classes.ids
    }
    if "pos_label" in classes.ids:
        (settled["pos_label"],) = classes.named_in("pos_label")
    if "y_pred" not in columns and rows.scores is not None:
        columns["y_pred"], threshold = predict(rows.scores, binding, classes, collector)
        settled |= {} if threshold is None else {"threshold": threshold}
    groups = find_groups(rows, collector)
    return Resolved(rows, classes, groups, columns, missing, binding, settled, answers.get("y_pred"))


def _answers(key: str, rows: Rows, classes: Classes, lacks_truth: Bools) -> Answers | None:
    """None if every prediction is a true or a listed class."""
    listed, ids = classes.named_in("labels"), classes.ids[key]
    is_known = np.zeros(classes.missing + 1 + len(classes.answers), bool)
    is_known[: len(listed)] = is_known[classes.missing] = is_known[classes.ids["y_true"]] = True
    if (known := is_known[ids]).all():
        return None

    def tally(key: str, members: Bools | bool) -> Counter[Value]:
        counts: Floats = np.bincount(rows.keys[key], rows.mass.rows * ~lacks_truth, len(classes.ids[key])) * members
        found = Counter[Value]()
        for position in counts.nonzero()[0].tolist():
            found[classes.values[key][position]] += int(counts[position])
        del found[None]
        return found

    truth = tally("y_true", True)
    truth.update(dict.fromkeys(listed, 0))
    return Answers(truth, tally(key, known), tally(key, ~known))


def _label_sets(lengths: Ints, items: Ints, ids: Ints, missing_id: int) -> tuple[LabelSets, Bools]:
    """A set that holds a missing label is missing as a whole."""
    row, label = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths), ids.take(items)
    missing = np.zeros(len(lengths), bool)
    missing[row[label == missing_id]] = True
    return LabelSets(row[~missing[row]], label[~missing[row]]) if missing.any() else LabelSets(row, label), missing

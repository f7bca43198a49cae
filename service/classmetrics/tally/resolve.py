"""Binds the scores to their classes, makes the predictions that were not sent, and gives each row its group."""

from collections.abc import Mapping

import numpy as np
from msgspec.structs import astuple, replace

from classmetrics.core.arrays import Bools, Segments
from classmetrics.core.evidence import GroupId
from classmetrics.schemas.roles import ROW, SCORES_OF, UNMATCHED, Y_PRED, Y_SCORE, Y_TRUE, Role
from classmetrics.tally.binding import Binding, bind
from classmetrics.tally.classes import IDS_AS_LABELS
from classmetrics.tally.grouping import find_groups
from classmetrics.tally.labelling import LabelColumn, Labelled
from classmetrics.tally.predictions import predict
from classmetrics.tally.scales import merged_scores, rows_without_scores
from classmetrics.values.codes import Coded
from classmetrics.values.ids import code_ids


class Resolved(Labelled, frozen=True):
    unmatched: Bools  # the rows whose predictions are missing because the truth's id had none, and that are misses
    tags: Mapping[Role, Coded]
    groups: Segments
    group_ids: list[GroupId]
    binding: Binding
    threshold: float | list[float] | None  # that made the predictions
    by_rule: Mapping[Role, LabelColumn]  # what each model's scores predict, if some model sent no predictions

    def gaps(self, role: Role) -> Bools:
        """The rows that missing_truth or missing_prediction decides about."""
        return self.missing[role] if role is Y_TRUE else self.missing[role] & ~self.unmatched


def resolve(labelled: Labelled) -> Resolved:
    plan, rows, classes = labelled.plan, labelled.rows, labelled.classes
    options, columns, missing = plan.options, dict(labelled.columns), dict(labelled.missing)
    plan.limits.check("max_classes", len(classes.labels), "classes", IDS_AS_LABELS)
    predictions = labelled.vocabularies.get(Y_PRED, ())
    if options.label_map and rows.scores:
        rows = replace(rows, scores=merged_scores(rows.scores, predictions, classes, plan))
    can_miss = options.missing_prediction == "wrong" and not plan.task.has_sets
    if Y_PRED not in columns:
        may_lack_scores = can_miss or options.missing_prediction == "drop"
        missing[Y_PRED] = rows_without_scores(rows.scores[Y_SCORE]) if may_lack_scores else np.zeros(len(rows), bool)
    binding, threshold = bind(classes, columns, missing, plan), None
    by_rule: dict[Role, LabelColumn] = {}
    if rows.scores and any(labels not in columns and scores in rows.scores for labels, scores in SCORES_OF.items()):
        # Until some truth names the other class, a low score predicts none.
        is_open = binding.other_class is None and missing[Y_TRUE].all()
        named = replace(binding, other_class=classes.no_answer) if is_open else binding
        by_rule, threshold = predict(rows.scores, named, classes, plan, len(labelled.origin.score_orders) > 1)
        if Y_PRED not in columns and can_miss:
            columns[Y_PRED] = np.where(missing[Y_PRED], classes.missing, np.asarray(by_rule[Y_PRED]))
        columns |= {role: made for role, made in by_rule.items() if role not in columns}
    unmatched = np.zeros(len(rows), bool)
    if UNMATCHED in predictions:
        unmatched = rows.holding(Y_PRED, [value == UNMATCHED for value in predictions])
    tags = {role: code_ids(pieces) for role, pieces in rows.tags.items() if role is not ROW} if rows.tags else {}
    groups, group_ids = find_groups(labelled.categories, len(rows), plan)
    so_far = astuple(replace(labelled, rows=rows, columns=columns, missing=missing))
    return Resolved(*so_far, unmatched, tags, groups, group_ids, binding, threshold, by_rule)  # type: ignore[call-arg]

"""Binds score columns to their classes, by name."""

from collections.abc import Mapping

import numpy as np
from msgspec import Struct

from classmetrics.core.arrays import Bools, Ints, Label
from classmetrics.core.evidence import LabelSets
from classmetrics.errors import Fix, invalid, quote, quote_some
from classmetrics.request.fixes import dropping, leaving_out, reading_as
from classmetrics.request.plan import Plan
from classmetrics.schemas.fields import Spelling
from classmetrics.schemas.roles import Y_CONFIDENCE, Y_PRED, Y_SCORE, Y_TRUE, Role, keys_of
from classmetrics.tally.classes import Classes, find_classes
from classmetrics.values.spellings import Values

_MOST_CHOICES = 3
_IMPLIED = "the pair that a score implies"  # a key in `Values`, beside the names of columns and options


class Binding(Struct, frozen=True):
    classes: list[int]  # the class of each score column
    other_class: int | None = None  # with one score a row, the class that a low score stands for, if only one can be


def declared_classes(plan: Plan) -> Values:
    """The classes that the options and the names of the score columns declare."""
    options = plan.options
    in_names = [Spelling(key.name) for key in keys_of(Y_SCORE, plan.names) if key is not Y_SCORE]
    scored = options.score_labels or in_names
    if len(scored) == 1 and not plan.task.has_sets:
        cause = "Only one class has a score. Send it as one number a row, in y_score, with pos_label."
        raise invalid(cause, *_one_score_fixes(plan))
    positive = [] if options.pos_label is None else [options.pos_label]
    declared = {"labels": options.labels, "score_labels": scored, "pos_label": positive}
    return {place: [*labels] for place, labels in declared.items() if labels}


def classes_with_scores(values: Values, plan: Plan) -> Classes:
    """Finds the classes. With one score a row, labels of 0/1, -1/1 or booleans imply both, even if one is absent."""
    classes = find_classes(values, plan)
    has_one_score = Y_SCORE in plan.names and "score_labels" not in values
    if has_one_score and (pair := _usual_pair([*classes_seen(classes), *classes.named_in("pos_label")])):
        implied: Values = {"pos_label": [pair[1]], _IMPLIED: [*pair]}
        return find_classes(implied | values, plan)
    return classes


def classes_seen(classes: Classes) -> list[Label]:
    """The classes, without those that only the baseline predicts, since it must not change the main report."""
    return sorted({label for place in ("y_true", "y_pred", "labels", _IMPLIED) for label in classes.named_in(place)})


def positive_choices(classes: Classes) -> list[Fix]:
    return [
        Fix(f"If it is for {quote(label)}", {"pos_label": label}) for label in classes_seen(classes)[:_MOST_CHOICES]
    ]


def _refuse_unnamed_positive(classes: Classes, plan: Plan) -> None:
    seen, positive, choices = classes_seen(classes), classes.named_in("pos_label"), positive_choices(classes)
    if not positive:
        confidence = reading_as("If it is the predicted class's probability", Y_SCORE, Y_CONFIDENCE, plan)
        cause = f"y_score has one number a row, so pos_label must say which class it is for: {quote_some(seen, 5)}."
        raise invalid(
            cause if confidence else f"{cause} The predicted class's probability goes in y_confidence.",
            *(choices + confidence if len(seen) <= 2 else confidence + choices),
            *leaving_out("To do without scores", Y_SCORE, plan),
        )
    if len(seen) > 1 and positive[0] not in seen and Y_PRED not in plan.names:
        raise invalid(
            f"pos_label is {quote(positive[0])}, but the classes are {quote_some(seen, 5)}. If it is a further class "
            "that these rows lack, send y_pred too.",
            *choices,
        )


def _one_score_fixes(plan: Plan) -> list[Fix]:
    (key,) = keys_of(Y_SCORE, plan.names)
    if key is Y_SCORE:
        return []
    options = {"y_score_column": plan.names[key], "pos_label": key.name}
    return [Fix("To do so", options | dropping(("y_score_prefix", "score_labels"), plan.options))]


def bind(
    classes: Classes, columns: Mapping[Role, Ints | LabelSets], missing: Mapping[Role, Bools], plan: Plan
) -> Binding:
    if Y_SCORE in plan.names and "score_labels" not in classes.ids:
        _refuse_unnamed_positive(classes, plan)
    if "pos_label" not in classes.ids:
        return Binding(
            list(dict.fromkeys(classes.ids["score_labels"].tolist())) if "score_labels" in classes.ids else []
        )
    named = {int(label) for place in ("labels", _IMPLIED) for label in classes.ids.get(place, ())}
    dropped = missing[Y_TRUE] | missing[Y_PRED] if classes.options.missing_prediction == "drop" else missing[Y_TRUE]
    for key in columns.keys() & {Y_TRUE, Y_PRED}:
        labels = np.asarray(columns[key][~dropped]) if dropped.any() else classes.ids[key.name]
        named.update(np.bincount(labels)[: classes.no_answer].nonzero()[0].tolist())
    positive = int(classes.ids["pos_label"][0])
    others = named - {positive}
    return Binding([positive], others.pop() if len(others) == 1 else None)


def _usual_pair(labels: list[Label]) -> tuple[Label, Label] | None:
    """The negative and the positive class, if the labels are 0/1, -1/1 or booleans."""
    if labels and isinstance(labels[0], bool):
        return False, True
    return next((pair for pair in ((0, 1), (-1, 1)) if set(labels) <= set(pair)), None)

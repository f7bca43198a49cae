"""Binds score columns to their classes by name, and makes predictions from them where none were sent."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from classmetrics.core.arrays import ROUNDING, Bools, Floats, Ints, Label
from classmetrics.core.evidence import LabelSets
from classmetrics.errors import ClassmetricsError, invalid, quote, quote_some
from classmetrics.inputs.collect import Collector
from classmetrics.inputs.labels import Classes, settle
from classmetrics.inputs.plan import Plan
from classmetrics.inputs.spellings import Values, folded
from classmetrics.inputs.table import SCORE
from classmetrics.schemas.fields import Spelling

_IMPLIED = "the pair that a score implies"  # a place for labels, like a column's or an option's name
_SUM_TOLERANCE = 0.01 + ROUNDING


@dataclass(frozen=True)
class Binding:
    classes: list[int]  # of each score column
    other_class: int | None = None


def settle_with_scores(values: Values, plan: Plan) -> Classes:
    """The label rules, with the classes that the scores name or imply."""
    options = plan.options
    prefixed = [Spelling(key.removeprefix(SCORE)) for key in plan.names if key.startswith(SCORE)]
    if named := options.score_labels or prefixed:
        if len(named) < 2 and not plan.multilabel:
            raise invalid("Only one class has a score. Send it as one number a row, in y_score, with pos_label.")
        values = values | {"score_labels": [*named]}
    if options.pos_label is not None:
        values = values | {"pos_label": [options.pos_label]}
    classes = settle(values, options, plan.limits)
    if named or "y_score" not in plan.names:
        return classes

    # A baseline never changes the main report, so the classes that only it predicts have no say.
    seen = {label for place in ("y_true", "y_pred", "labels") for label in classes.named_in(place)}
    positive = classes.named_in("pos_label")
    if pair := _usual_pair([*seen, *positive]):
        implied: Values = {"pos_label": [pair[1]], _IMPLIED: [*pair]}
        return settle(implied | values, options, plan.limits)
    if not positive:
        raise invalid(
            "y_score has one number a row, so pos_label must say which class it is for: "
            f"{quote_some(sorted(seen), 5)}. "
            "If it is the probability of whichever class is predicted, send it as y_confidence. "
            "In a table, y_score_column= with an empty name ignores the scores."
        )
    if len(seen) > 1 and positive[0] not in seen:
        raise invalid(
            f"pos_label is {quote(positive[0])}, but the classes are {quote_some(sorted(seen), 5)}. Name one of "
            "them. If it is a further class that these rows lack, list it in labels."
        )
    return classes


def bind(classes: Classes, columns: dict[str, Ints | LabelSets], missing: dict[str, Bools]) -> Binding:
    if "pos_label" not in classes.ids:
        return Binding(
            list(dict.fromkeys(classes.ids["score_labels"].tolist())) if "score_labels" in classes.ids else []
        )
    named = {int(label) for place in ("labels", _IMPLIED) for label in classes.ids.get(place, ())}
    dropped = missing["y_true"] | (missing["y_pred"] & (classes.options.missing_prediction == "drop"))
    for key in columns.keys() - {"y_baseline"}:
        labels = np.asarray(columns[key][~dropped]) if dropped.any() else classes.ids[key]
        named.update(np.bincount(labels)[: classes.no_answer].nonzero()[0].tolist())
    positive = int(classes.ids["pos_label"][0])
    others = named - {positive}
    return Binding([positive], others.pop() if len(others) == 1 else None)


def merged_scores(scores: Floats, classes: Classes, collector: Collector) -> Floats:
    """Where `label_map` merges classes, their probabilities add."""
    plan = collector.plan
    if "score_labels" not in classes.ids:
        if "y_confidence" in plan.names and _merges_predictions(classes, collector):
            raise invalid("label_map merges predicted classes, so y_confidence is not their probability. Leave it out.")
        return scores
    ids = classes.ids["score_labels"]
    merged = list(dict.fromkeys(ids.tolist()))
    if len(merged) == len(ids):
        return scores
    are_logits = plan.options.score_type == "logits"
    complete = scores[~rows_without_scores(scores)]
    if plan.multilabel or len(merged) < 2 or not (are_logits or are_probabilities(complete, plan)):
        raise invalid(
            "label_map merges classes that each have a score. Only probabilities that sum to 1, or their logits, can "
            "be added up, into two classes or more. Merge the scores yourself, or leave them out."
        )
    with np.errstate(invalid="ignore"):  # a missing score stays missing
        sums = [(np.logaddexp if are_logits else np.add).reduce(scores[:, ids == label], axis=1) for label in merged]
    return np.stack(sums, axis=1) if are_logits else np.stack(sums, axis=1).clip(max=1)


def _merges_predictions(classes: Classes, collector: Collector) -> bool:
    pairs = zip(collector.vocabularies["y_pred"].values, classes.ids["y_pred"].tolist(), strict=True)
    distinct = {(folded(str(value).strip()), label) for value, label in pairs if label < classes.no_answer}
    return len({label for _, label in distinct}) < len(distinct)


def rows_without_scores(scores: Floats) -> Bools:
    return np.asarray(np.isnan(scores).any(axis=1))


def _usual_pair(labels: list[Label]) -> tuple[Label, Label] | None:
    """The negative and the positive class, if the labels are 0/1, -1/1 or booleans."""
    if labels and isinstance(labels[0], bool):
        return False, True
    return next((pair for pair in ((0, 1), (-1, 1)) if set(labels) <= set(pair)), None)


def are_probabilities(scores: Floats, plan: Plan) -> bool:
    if plan.options.score_type or scores.min(initial=0) < 0 or scores.max(initial=0) > 1:
        return False
    return plan.multilabel or scores.shape[1] == 1 or bool((np.abs(scores.sum(axis=1) - 1) <= _SUM_TOLERANCE).all())


def needs_score_type(scores: Floats) -> ClassmetricsError:
    """Adding a number to a row's scores leaves its prediction as it is, but changes how each class ranks the rows."""
    low, high = scores.min(), scores.max()
    if low < 0 or high > 1:
        cause, other = f"they run from {low:.4g} to {high:.4g}", "If they are percentages, divide them by 100."
    else:
        cause, other = "some rows do not sum to 1", "If a class lacks its score or they were rounded, mend that."
    return ClassmetricsError(
        "ambiguous_scores",
        f"The lists of scores are not probabilities: {cause}. {other} If they are logits or log-probabilities, set "
        "score_type=logits. To rank each class by its scores as they are, set score_type=raw.",
    )


def predict(scores: Floats, binding: Binding, classes: Classes, collector: Collector) -> tuple[Ints | LabelSets, Any]:
    """Each row's prediction, and the threshold that made it. What a row without scores gets is of no account."""
    plan, labels = collector.plan, np.array(binding.classes, np.int32)
    if collector.score_order_varies and (
        isinstance(plan.options.threshold, list)
        or (not plan.multilabel and ((scores == scores.max(axis=1, keepdims=True)).sum(axis=1) > 1).any())
    ):
        raise invalid("The order of the score columns decides some predictions, and it differs between the tables.")
    if len(labels) > 1 and not plan.multilabel:
        return labels[scores.argmax(axis=1)], None
    threshold = _threshold(scores, plan)
    if isinstance(threshold, list) and len(threshold) != len(labels):
        raise invalid(
            f"threshold has {len(threshold):,} numbers for {len(labels):,} score columns. Give one, or one each."
        )
    chosen = scores >= np.array(threshold)
    if plan.multilabel:
        row, column = chosen.nonzero()
        return LabelSets(row.astype(np.int32), labels[column]), threshold
    if binding.other_class is None:
        raise invalid(
            f"A score under the threshold predicts the class other than {quote(classes.labels[labels[0]])}, but there "
            f"is not exactly one: y_true holds {quote_some(classes.named_in('y_true'), 5) or 'no label'}. Send y_pred, "
            "or if a class is absent, name both in labels."
        )
    return np.array([binding.other_class, labels[0]], np.int32).take(chosen[:, 0].view(np.uint8)), threshold


def _threshold(scores: Floats, plan: Plan) -> float | list[float]:
    """On the scale of the scores as they were sent."""
    threshold = plan.options.threshold
    if threshold is None and plan.options.score_type == "logits":
        return 0.0
    if threshold is None and ((scores < 0).any() or (scores > 1).any()):
        raise invalid(
            "Some scores lie outside [0, 1], so 0.5 is no natural cut. If they are logits, set score_type=logits. "
            "Otherwise set threshold, or send y_pred."
        )
    if isinstance(threshold, float) and threshold < 0 and not (scores < 0).any() and (scores == -threshold).any():
        raise invalid(
            f"threshold is {threshold}, but no score is negative. The other class's best_threshold is on minus the "
            f"score: it accepts the scores up to {-threshold}. threshold is where pos_label starts."
        )
    return 0.5 if threshold is None else threshold

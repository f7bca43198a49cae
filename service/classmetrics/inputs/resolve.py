"""From a tally of raw values to evidence: settles the labels, then deals with what is missing."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Ints
from classmetrics.core.evidence import Evidence, LabelSets, Scores
from classmetrics.errors import ClassmetricsError, invalid, quote
from classmetrics.inputs.collect import Collector, Rows
from classmetrics.inputs.groups import Groups, find_groups
from classmetrics.inputs.labels import Classes, Values
from classmetrics.inputs.plan import check_cells
from classmetrics.inputs.predictions import Binding, are_probabilities, predict, settle_with_scores
from classmetrics.inputs.table import LABEL_COLUMNS

_WAYS_OUT = {
    "y_true": "Set missing_truth=drop to leave such rows out.",
    "y_pred": "Set missing_prediction=wrong to count them as misses, or drop to leave them out.",
    "y_baseline": "Set missing_prediction=wrong to count them as misses. Dropping them would change the main report.",
}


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


def resolve(collector: Collector) -> Resolved:
    plan, rows = collector.plan, collector.finish()
    values: Values = {key: collector.vocabularies[key].values for key in LABEL_COLUMNS if key in plan.names}
    classes, binding = settle_with_scores(
        values | ({"labels": [*plan.options.labels]} if plan.options.labels else {}), plan
    )
    columns: dict[str, Ints | LabelSets] = {}
    missing: dict[str, Bools] = {}
    for key in values:
        if plan.multilabel:
            columns[key], missing[key] = _label_sets(*rows.sets[key], classes.ids[key], classes.missing)
        else:
            columns[key] = labels = classes.ids[key].take(rows.keys[key])
            missing[key] = labels == classes.missing
    if plan.multilabel:
        _refuse_misread_sets(rows, classes, collector)

    options: dict[str, Any] = {
        name: [classes.labels[label] for label in classes.ids[name].tolist()]
        for name in ("labels", "score_labels")
        if name in classes.ids
    }
    if "pos_label" in classes.ids:
        options["pos_label"] = classes.labels[binding.classes[0]]
    if "y_pred" not in columns and rows.scores is not None:
        columns["y_pred"], threshold = predict(rows.scores, binding, classes, plan)
        missing["y_pred"] = _in_any_column(np.isnan(rows.scores)) & (plan.options.missing_prediction == "drop")
        options |= {} if threshold is None else {"threshold": threshold}
    return Resolved(rows, classes, find_groups(rows, collector), columns, missing, binding, options)


def _label_sets(lengths: Ints, items: Ints, ids: Ints, missing_id: int) -> tuple[LabelSets, Bools]:
    """A set that holds a missing label is missing as a whole."""
    row, label = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths), ids.take(items)
    missing = np.zeros(len(lengths), bool)
    missing[row[label == missing_id]] = True
    return LabelSets(row[~missing[row]], label[~missing[row]]) if missing.any() else LabelSets(row, label), missing


def _refuse_misread_sets(rows: Rows, classes: Classes, collector: Collector) -> None:
    options = collector.plan.options
    if options.label_format is None:
        seen = {classes.labels[label] for key in rows.sets for label in classes.ids[key] if label != classes.missing}
        sizes = {
            int(size)
            for key, (lengths, items) in rows.sets.items()
            for size in np.unique(np.repeat(lengths, lengths)[classes.ids[key][items] != classes.missing])
        }
        if seen and seen <= {0, 1} and len(sizes) == 1 and all(lengths.all() for lengths, _ in rows.sets.values()):
            raise ClassmetricsError(
                "ambiguous_labels",
                "Every cell is a list of 0s and 1s of one length. "
                "If each position is a class, set label_format=indicator "
                "and name them in labels. If 0 and 1 are the labels, set label_format=sets.",
            )
    if options.label_separator is None and collector.reads_text:
        known = set(classes.labels)
        for label in (
            label for label in classes.labels if isinstance(label, str) and label not in (options.labels or ())
        ):
            for mark in ",;":
                if mark in label and any(piece.strip() in known for piece in label.split(mark)):
                    raise ClassmetricsError(
                        "ambiguous_labels",
                        f"The cell {quote(label)} may be several labels. If so, set label_separator={mark} "
                        "and if it is one, set label_separator=|",
                    )


def to_evidence(resolved: Resolved, collector: Collector) -> Evidence:
    plan, rows, classes, groups = collector.plan, resolved.rows, resolved.classes, resolved.groups.of_rows
    options, missing = plan.options, resolved.missing
    dropped = np.zeros((2, groups.count))
    kept: Bools | None = None
    for reason, (key, policy) in enumerate(
        (
            ("y_true", options.missing_truth),
            ("y_pred", options.missing_prediction),
            ("y_baseline", options.missing_prediction),
        )
    ):
        if (
            key not in missing
            or policy == "wrong"
            or not (gaps := missing[key] if kept is None else missing[key] & kept).any()
        ):
            continue
        if policy == "error" or key == "y_baseline":
            raise _missing(collector.called(key), gaps, rows, collector, _WAYS_OUT[key])
        dropped[reason] = groups.sum(rows.mass.rows * gaps)
        kept = ~gaps if kept is None else kept & ~gaps
    if kept is not None and not kept.any():
        raise ClassmetricsError(
            "no_rows", f"All {dropped.sum():,.0f} rows were dropped for a missing value, so none is left to score."
        )

    def keep(column: Any) -> Any:
        return column if kept is None else column[kept]

    models = [key for key in LABEL_COLUMNS[1:] if key in resolved.columns]
    truth, predictions = keep(resolved.columns["y_true"]), [keep(resolved.columns[key]) for key in models]
    answered = [~keep(missing[key]) for key in models]
    if not plan.multilabel:
        predictions = [np.minimum(column, classes.no_answer) for column in predictions]
        answered = [column < classes.no_answer for column in predictions]
    mass, groups = (rows.mass, groups) if kept is None else (rows.mass.take(kept), groups.take(kept))
    if mass.weighted and float(mass.weight.sum()) * mass.unit == np.inf:
        raise invalid("The weights sum to more than a float can hold. Scale them down: only their ratios matter.")

    scores = None
    if rows.scores is not None:
        values = _complete_scores(resolved, collector, kept)
        probabilities = are_probabilities(values, plan.multilabel)
        binding = resolved.binding
        scores = Scores(
            groups, mass, truth, predictions[0], values, binding.classes, binding.other_class, probabilities
        )
        if len(binding.classes) > 1 and not plan.multilabel:
            _refuse_unscored_truth(truth, binding, classes)
    listed = len(options.labels) if options.labels else None
    evidence = Evidence(
        classes.labels, listed, groups, mass, truth, predictions, answered, dropped, scores, resolved.groups.asked_for
    )
    evidence = evidence.merged()
    if not plan.multilabel:
        check_cells(len(evidence.mass.rows), plan.limits)
    return evidence


def _missing(column: str, gaps: Bools, rows: Rows, collector: Collector, way_out: str) -> ClassmetricsError:
    count, first = int(rows.mass.rows[gaps].sum()), collector.place(int(rows.number[gaps].min()))
    return ClassmetricsError(
        "missing_values",
        f"In {column}, {count:,} {'value is' if count == 1 else 'values are'} missing, first in {first}. {way_out}",
    )


def _complete_scores(resolved: Resolved, collector: Collector, kept: Bools | None) -> Floats:
    scores = resolved.rows.scores
    assert scores is not None
    if collector.score_keys == ["y_confidence"]:  # a row with no answer has no confidence either
        prediction = resolved.columns["y_pred"]
        assert isinstance(prediction, np.ndarray)
        scores = np.where(prediction[:, None] < resolved.classes.no_answer, scores, 0)
    gaps = np.isnan(scores)
    if kept is not None:
        gaps &= kept[:, None]
    if gaps.any():
        key = collector.score_keys[min(int(gaps.any(axis=0).argmax()), len(collector.score_keys) - 1)]
        way_out = "Every row that is scored needs its scores."
        if "y_pred" not in collector.plan.names:
            way_out = "Set missing_prediction=drop to leave such rows out."
        raise _missing(collector.called(key), _in_any_column(gaps), resolved.rows, collector, way_out)
    return scores if kept is None else scores[kept]


def _in_any_column(flags: Bools) -> Bools:
    return np.asarray(flags.any(axis=1))


def _refuse_unscored_truth(truth: Ints, binding: Binding, classes: Classes) -> None:
    unscored = np.setdiff1d(np.bincount(truth).nonzero()[0], binding.classes)
    if len(unscored):
        raise invalid(
            f"The true class {quote(classes.labels[unscored[0]])} has no score. Add it to score_labels, or as a "
            "column with y_score_prefix; if the model cannot predict it, give it scores of 0."
        )

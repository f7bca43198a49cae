"""Plain sentences, with numbers, on what the averages hide."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Literal, NamedTuple

import numpy as np

from classmetrics.core.arrays import ROUNDING, Bools, Floats, Label, divide
from classmetrics.core.checks.significance import regressed_classes
from classmetrics.core.evidence import GroupId
from classmetrics.core.metrics.thresholds import OperatingPoint
from classmetrics.core.metrics.unseen import count_unseen
from classmetrics.core.outcomes import FN, FP, TP, Outcomes
from classmetrics.core.results import MOST_LABELS, Results
from classmetrics.errors import class_phrase, classes_phrase, quote, short_time

SMALL_SUPPORT = 10

Hits = Iterator[tuple[int, list[Label], str]]  # of a rule: the group, its labels (worst first), the message
Thresholded = Sequence[OperatingPoint | None] | None  # each shown class's best threshold
_STRAY_SHARE = 0.2


class Found(NamedTuple):
    code: str
    message: str
    labels: Sequence[Label] = ()
    groups: Sequence[GroupId] = ()
    answers: Sequence[tuple[str, int]] = ()


class Facts:
    """What the rules look at."""

    def __init__(self, outcomes: Outcomes, results: Results, thresholds: Thresholded) -> None:
        self.outcomes, self.results, self.thresholds = outcomes, results, thresholds
        self.per_class, self.macro = results.model["per_class"], results.model["macro"]
        self.support, self.predicted = self.per_class.value("support"), self.per_class.value("predicted")
        self.unit, self.has_undefined = "span" if outcomes.has_spans else "row", False
        for _, stack in self.per_class.stacks:
            self.has_undefined |= stack.bounds is not None
        self.micro_f1 = results.model["micro"].value("f1")

    def ratio(self, name: str) -> Floats:
        """Of each class. It is NaN where it is 0/0."""
        return self.per_class[name].certain[0] if self.has_undefined else self.per_class.value(name)

    @property
    def occurs(self) -> Bools:
        return self.support > 0

    @property
    def is_predicted(self) -> Bools:
        return self.predicted > 0

    @property
    def rows(self) -> Floats:
        return self.results.rows.value("rows")

    def flagged(self, flags: Bools, rank: Floats) -> list[tuple[int, list[Label], int]]:
        """For each group with flagged classes: their labels, lowest rank first, and the first one's position."""
        classes = flags.nonzero()[0]
        if not len(classes):
            return []
        ordered = classes[np.lexsort((rank[classes], self.results.classes.index[classes]))]
        positions, names = ordered.tolist(), self.results.names(ordered)
        return [
            (group, names[members], positions[members.start])
            for group, members in enumerate(self.results.classes.take(ordered).slices)
            if members.start < members.stop
        ]


def never_predicted(facts: Facts) -> Hits:
    low, high = facts.macro["precision"].certain
    for group, labels, _ in facts.flagged(facts.occurs & ~facts.is_predicted, -facts.support):
        known = 1 - (high[group] - low[group])
        without = f"{low[group] / known:.3f}" if known > ROUNDING else "undefined"
        message = (
            f"Never predicted, so precision is 0/0: {classes_phrase(labels)}. Macro precision is {low[group]:.3f} "
            f"with zero_division=0, {high[group]:.3f} with 1 and {without} with nan."
        )
        yield group, labels, message


def never_true(facts: Facts) -> Hits:
    flags = facts.is_predicted & ~facts.occurs
    if not (flagged := facts.flagged(flags, -facts.predicted)):
        return
    f1, classes = facts.per_class.value("f1"), facts.results.classes
    kept = ~flags & ~np.isnan(f1)
    without = divide(classes.sum(np.where(kept, f1, 0)), classes.sum(kept))
    for group, labels, _ in flagged:
        message = (
            f"Predicted but never true: {classes_phrase(labels)}. Macro F1 is "
            f"{facts.macro.value('f1')[group]:.3f}, and {_ratio(without[group])} without such classes."
        )
        yield group, labels, message


def absent_class(facts: Facts) -> Hits:
    low, high = facts.macro["f1"].certain
    for group, labels, _ in facts.flagged(~(facts.occurs | facts.is_predicted), facts.support):
        message = (
            f"In labels but in neither column: {classes_phrase(labels)}. Such a class enters the macro average as "
            f"zero_division: macro F1 is {low[group]:.3f} with 0 and {high[group]:.3f} with 1; nan leaves it out."
        )
        yield group, labels, message


def unlisted_class(facts: Facts) -> Hits:
    """A new class would otherwise slip past every gate on the classes."""
    outcomes, model = facts.outcomes, facts.outcomes.models[0]
    slots = (~outcomes.shown & (model.support > 0)).nonzero()[0]
    recalls = model.counts[TP, slots] / model.support[slots]
    classes = sorted(zip(outcomes.slots.index[slots].tolist(), recalls, outcomes.label[slots], strict=True))
    for group, members in groupby(classes, key=itemgetter(0)):
        _, recall, positions = zip(*members, strict=True)
        labels = [outcomes.evidence.labels[position] for position in positions]
        message = (
            f"True but not in labels, so not in per_class, the averages or their gates: {classes_phrase(labels)}. "
            f"{class_phrase(labels[0], starts_sentence=True)} has recall {recall[0]:.3f}."
        )
        yield group, labels, message


def unseen_classes(facts: Facts) -> Hits:
    outcomes = facts.outcomes
    unseen, unit = count_unseen(outcomes, outcomes.shown), "cluster" if outcomes.sample.membership else "row"
    for group in (unseen >= 1).nonzero()[0].tolist():
        message = (
            f"So many classes are true in only one {unit} that about {unseen[group]:,.0f} more may not have occurred "
            "yet. The intervals of macro averages allow for them. If you know all the classes, list them in labels."
        )
        yield group, [], message


def weak_class(facts: Facts) -> Hits:
    micro, precision, recall = facts.micro_f1, facts.ratio("precision"), facts.ratio("recall")
    lowest = np.fmin(precision, recall)
    for group, labels, worst in facts.flagged(lowest < facts.results.classes.spread(micro * 0.5 - ROUNDING), lowest):
        message = (
            f"Precision or recall is under half of micro F1 ({micro[group]:.3f}) for {classes_phrase(labels)}. "
            f"{class_phrase(labels[0], starts_sentence=True)} has precision {_ratio(precision[worst])}, "
            f"recall {_ratio(recall[worst])}, F1 {_ratio(facts.ratio('f1')[worst])}."
        )
        yield group, labels, message


def over_predicted(facts: Facts) -> Hits:
    ceiling = facts.per_class.value("precision_ceiling")
    for group, labels, worst in facts.flagged(np.logical_and(ceiling < 0.5 - ROUNDING, facts.support), ceiling):
        message = (
            f"Predicted over twice as often as true: {classes_phrase(labels)}. "
            f"{class_phrase(labels[0], starts_sentence=True)} has {_count(facts.predicted[worst])} predictions for a "
            f"support of {_count(facts.support[worst])}, so its precision cannot pass {ceiling[worst]:.3f}."
        )
        yield group, labels, message


def averages_disagree(facts: Facts) -> Hits:
    macros = facts.macro.value("f1").tolist()
    for group, micro in enumerate(facts.micro_f1.tolist()):
        if abs(micro - macros[group]) > 0.1 + ROUNDING:
            message = (
                f"Micro F1 is {micro:.3f} and macro F1 is {macros[group]:.3f}. "
                f"Report micro if every {facts.unit} matters equally, and macro if every class does."
            )
            yield group, [], message


def no_better_than_majority(facts: Facts) -> Hits:
    outcomes = facts.outcomes
    supports, totals = outcomes.models[0].support.tolist(), outcomes.total.tolist()
    for group, accuracy in enumerate(facts.results.model["overall"].value("accuracy").tolist()):
        support = supports[slots := outcomes.slots.slices[group]]
        if support and (largest := max(support)) >= (accuracy - ROUNDING) * totals[group]:
            if len(support) - support.count(0) < 2:
                continue
            label = facts.results.labels[outcomes.label[slots][support.index(largest)]]
            message = (
                f"Always answering {class_phrase(label)} would have an accuracy of {largest / totals[group]:.3f}. "
                f"The model's is {accuracy:.3f}."
            )
            yield group, [label], message


def small_support(facts: Facts) -> Hits:
    outcomes, rows = facts.outcomes, facts.support
    if outcomes.mass.weighted:  # weights do not make a sample larger
        rows = outcomes.by_state(outcomes.mass.rows)[1::2].sum(axis=0)[outcomes.shown]
    for group, labels, worst in facts.flagged(rows < SMALL_SUPPORT, rows):
        message = (
            f"Under {SMALL_SUPPORT} true {facts.unit}s, so one {facts.unit} moves their scores far: "
            f"{classes_phrase(labels)}. {class_phrase(labels[0], starts_sentence=True)} has {rows[worst]:.0f}."
        )
        yield group, labels, message


def rows_left_out(facts: Facts) -> Hits:
    dropped = facts.results.rows.value("rows_dropped")
    for group in dropped.nonzero()[0].tolist():
        counts = zip(facts.outcomes.evidence.dropped[:, group], ("true label", "prediction"), strict=True)
        reasons = " and ".join(f"{count:,.0f} had no {what}" for count, what in counts if count)
        sent = dropped[group] + facts.rows[group]
        message = (
            f"{dropped[group]:,} of {sent:,} rows ({dropped[group] / sent:.1%}) were left out: {reasons}. "
            "The scores describe the other rows only."
        )
        yield group, [], message


def rows_without_labels(facts: Facts) -> Hits:
    outcomes = facts.outcomes
    counts = outcomes.models[0].cell_counts(outcomes.shown)
    empty = outcomes.cells.sum(outcomes.mass.rows * (counts[TP] + counts[FP] + counts[FN] == 0))
    low, high = facts.results.model["samples"]["f1"].certain
    for group in empty.nonzero()[0].tolist():
        message = (
            f"{empty[group]:,.0f} of {facts.rows[group]:,} rows have no true and no predicted label. They are "
            f"right, but their F1 is 0/0: samples F1 is {low[group]:.3f} with zero_division=0 and "
            f"{high[group]:.3f} with 1. Micro F1, {_ratio(facts.micro_f1[group])}, ignores them."
        )
        yield group, [], message


def not_probabilities(facts: Facts) -> Hits:
    for position, scores in enumerate(facts.outcomes.evidence.scores):
        if not scores.are_probabilities:
            whose = "The baseline's" if position else "The"
            low, high = scores.values.min(), scores.values.max()
            cause = f"they run from {low:.4g} to {high:.4g}" if low < 0 or high > 1 else "score_type says so"
            for group in facts.rows.nonzero()[0].tolist():
                yield group, [], f"{whose} scores are not probabilities: {cause}. Metrics that need those are null."
            return


def target_not_met(facts: Facts) -> Hits:
    if facts.thresholds is None or all(facts.thresholds):
        return
    conventions = facts.outcomes.conventions
    flags = np.array([best is None for best in facts.thresholds]) & ~np.isnan(
        facts.per_class.value("average_precision")
    )
    for group, labels, _ in facts.flagged(flags, -facts.support):
        if conventions.costs:
            aim = "costs less than never predicting the class"
        elif conventions.target_recall:
            aim = f"reaches a recall of {conventions.target_recall:g}"
        elif conventions.target_fpr is None:
            aim = f"reaches a precision of {conventions.target_precision:g}"
        else:
            aim = f"finds a true row within a false-positive rate of {conventions.target_fpr:g}"
        surely = "" if conventions.costs else with_confidence(conventions.confidence_level)
        yield group, labels, f"No threshold {aim}{surely}, for {classes_phrase(labels)}."


def with_confidence(level: float | None) -> str:
    return f" on new rows with {100 * level:.10g}% confidence" if level else ""


def class_regressed(facts: Facts) -> Hits:
    results = facts.results
    before, delta = results.models[1]["per_class"]["f1"].value, results.delta["per_class"]["f1"].value
    for group, labels, worst in facts.flagged(regressed_classes(facts.outcomes), delta):
        message = (
            f"Clearly worse than the baseline: {classes_phrase(labels)}. The F1 of {class_phrase(labels[0])} "
            f"fell from {before[worst]:.3f} to {facts.ratio('f1')[worst]:.3f}, while macro F1 moved by "
            f"{results.delta['macro']['f1'].value[group]:+.3f}."
        )
        yield group, labels, message


def baseline_never_true(facts: Facts) -> Hits:
    """The report shows no class of the baseline's alone, so its other names for the classes would pass for mistakes."""
    outcomes, labels = facts.outcomes, facts.outcomes.evidence.labels
    (ours, theirs), group_of = outcomes.models, outcomes.slots.index
    total = outcomes.slots.sum(theirs.counts[FP] + theirs.counts[TP]) if outcomes.has_spans else outcomes.total
    share = theirs.counts[FP] / total[group_of]
    is_stray = (share >= _STRAY_SHARE) & (outcomes.label < len(labels)) & ~ours.counts[FN:].any(axis=0)
    for group, slot in dict(zip(group_of[is_stray].tolist(), is_stray.nonzero()[0].tolist(), strict=True)).items():
        label = labels[outcomes.label[slot]]
        where = f"{share[slot]:.1%} of the {facts.unit}s"
        message = f"The baseline answers {class_phrase(label)}, which is never true, in {where}."
        yield group, [label], f"{message} Does it name the classes otherwise?"


# What most reports lack, and some rules need.
When = Literal[
    "always", "baseline", "scores", "undefined ratios", "labels", "intervals", "rows dropped", "one label", "sets"
]
RULES: dict[Callable[[Facts], Hits], When] = {
    class_regressed: "baseline",
    baseline_never_true: "baseline",
    target_not_met: "scores",
    never_predicted: "undefined ratios",
    never_true: "undefined ratios",
    absent_class: "undefined ratios",
    unlisted_class: "labels",
    unseen_classes: "intervals",
    weak_class: "always",
    over_predicted: "always",
    averages_disagree: "always",
    no_better_than_majority: "one label",
    small_support: "always",
    rows_left_out: "rows dropped",
    rows_without_labels: "sets",
    not_probabilities: "scores",
}


def find(outcomes: Outcomes, results: Results, thresholds: Thresholded) -> list[list[Found]]:
    """Each group's findings. A rule's name is its code."""
    facts, evidence = Facts(outcomes, results, thresholds), outcomes.evidence
    holds: dict[When, object] = {
        "always": True,
        "baseline": results.delta,
        "scores": evidence.scores,
        "undefined ratios": facts.has_undefined,
        "labels": evidence.listed is not None and not outcomes.shows_all,
        "intervals": outcomes.conventions.confidence_level,
        "rows dropped": np.count_nonzero(evidence.dropped),
        "one label": not evidence.multilabel,
        "sets": outcomes.has_label_sets,
    }
    findings: list[list[Found]] = [[] for _ in range(outcomes.cells.count)]
    for rule, when in RULES.items():
        for group, labels, message in rule(facts) if holds[when] else ():
            findings[group].append(Found(rule.__name__, message, labels[:MOST_LABELS]))
    return findings


def group_phrase(group: GroupId) -> str:
    parts = [f"{name}={quote(value)}" for name, value in group.key.items()]
    return ", ".join([*parts, f"the window from {short_time(group.window_start)}"] if group.window_start else parts)


def _ratio(value: float) -> str:
    return "undefined" if np.isnan(value) else f"{value:.3f}"


def _count(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= value < 1e18 else f"{value:.4g}"

"""One model of the report's tables. A format for people chooses their rows and columns, and spells the figures."""

import math
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter
from typing import Any, Literal, NamedTuple, get_args

from classmetrics.core.arrays import ROUNDING
from classmetrics.core.checks.gates import VERDICTS, Gate, worst_verdict
from classmetrics.core.metrics.registry import COUNT_METRICS, GAP_RATIOS, SCORE_METRICS
from classmetrics.core.results import AVERAGES
from classmetrics.errors import printable
from classmetrics.schemas.formats import Document
from classmetrics.schemas.roles import ROLE_NAMED

Basis = Literal["measured", "estimated", "drift"]
MAIN_RATIOS = ("precision", "recall", "f1", "fbeta")
MAIN_COLUMNS = (*MAIN_RATIOS, "support", "predicted", "roc_auc", "average_precision")
NO_ANSWER, NO_SPAN = "(no answer)", "(no span)"
_COUNTS = {
    "rows",
    "count",
    "fixed",
    "broken",
    "score_column",
    "cost",
    "rows_dropped",
    "rows_unanswered",
    "clusters",
} | COUNT_METRICS
_NOT_FIGURES = {"label", "intervals", "undefined", "best_threshold", "objective"}


class Figure(NamedTuple):
    value: float | None
    interval: tuple[float, float] | None = None
    is_count: bool = False
    is_undefined: bool = False  # a 0/0, so that the value is only `zero_division`
    is_change: bool = False
    digits: int = 3


def figure(part: Document, name: str, is_change: bool = False) -> Figure | None:
    """None if the part has no such number."""
    if name not in part:
        return None
    interval = limits_of(part.get("intervals", {}).get(name))
    is_count, is_undefined = name in _COUNTS and not interval, name in part.get("undefined", ())
    return Figure(part[name], interval, is_count, is_undefined, is_change, _digits(name, interval))


def _digits(name: str, interval: tuple[float, float] | None) -> int:
    """An estimated count is written as other estimates are, but with no more decimals than its size calls for."""
    if name in _COUNTS and interval:
        return max(2 - math.floor(math.log10(interval[1] or 100)), 0)
    return 3


def columns_used(report: Document) -> dict[str, str]:
    """Each role that a table's column of another name has."""
    named = {role: report["options"].get(f"{role}_column") for role in (*ROLE_NAMED, "id")}
    return {role: name for role, name in named.items() if name and name != role}


def parts_read(report: Document) -> dict[str, str]:
    """The options that say which part of a file was read, and which way round."""
    names = ("sheet", "truth_sheet", "records_path", "truth_records_path", "matrix_truth")
    return {name: report["options"][name] for name in names if report["options"].get(name)}


def limits_of(interval: Document | None) -> tuple[float, float] | None:
    return (interval["low"], interval["high"]) if interval else None


@dataclass(frozen=True, slots=True)
class Entry:
    """A row of a table: a class or an average, with its figures by name."""

    subject: Any
    part: Document
    is_change: bool = False

    def __getitem__(self, name: str) -> Figure | None:
        return figure(self.part, name, self.is_change)

    def value(self, name: str) -> float | None:
        return self.part.get(name)

    @property
    def names(self) -> list[str]:
        """The main ones first."""
        others = (name for name in self.part if name not in MAIN_COLUMNS and name not in _NOT_FIGURES)
        return [*(name for name in MAIN_COLUMNS if name in self.part), *others]


def positive_class(report: Document) -> Any:
    """The class that one score a row is for; else None."""
    return report["options"].get("pos_label")


def class_entries(model: Document, is_change: bool = False, positive: Any = None) -> list[Entry]:
    """The positive class leads."""
    entries = [Entry(row["label"], row, is_change) for row in model["per_class"]]
    return entries if positive is None else sorted(entries, key=lambda entry: entry.subject != positive)


def average_entries(model: Document, is_change: bool = False, positive: Any = None) -> list[Entry]:
    """With a positive class, the means of the scores' metrics stay out: the other class would flatter them."""
    hidden = () if positive is None else SCORE_METRICS
    return [
        Entry(scope, {name: value for name, value in model[scope].items() if name not in hidden}, is_change)
        for scope in AVERAGES
        if scope in model
    ]


def estimated_names(entries: list[Entry]) -> list[str]:
    """Prevalence leads, as it is a judge's corrected pass rate. A forecast has no metrics of the scores."""
    return [name for name in ("prevalence", *MAIN_COLUMNS) if any(own.value(name) is not None for own in entries)]


def has_finding(report: Document, code: str) -> bool:
    return any(finding["code"] == code for finding in report["findings"])


def drift_distances(report: Document) -> list[str]:
    """Which of them the report has."""
    drift: Document = next((group["drift"] for group in report.get("groups", ()) if "drift" in group), {})
    return [own for own in ("predictions", "scores") if own in drift]


def estimate_of(section: Document) -> Document | None:
    """None if it would only repeat what was measured."""
    estimated: Document | None = section.get("estimated")
    return estimated if estimated and estimated["rows"] > section["rows"] else None


class OverallEntry(NamedTuple):
    scope: str
    name: str
    model: Figure | None
    baseline: Figure | None
    change: Figure | None


def overall_entries(report: Document) -> list[OverallEntry]:
    """The metrics that no class has."""
    paths = [("overall", name) for name in report["overall"] if name not in _NOT_FIGURES]
    paths += [("macro", name) for name in report["macro"] if name not in report["weighted"]]
    return [overall_entry(report, *path) for path in paths]


def overall_entry(section: Document, scope: str, name: str) -> OverallEntry:
    baseline, delta = (section.get(part, {}).get(scope, {}) for part in ("baseline", "delta"))
    return OverallEntry(scope, name, figure(section[scope], name), figure(baseline, name), figure(delta, name, True))


def has_spans(report: Document) -> bool:
    return "span_errors" in report


def accuracy_name(report: Document) -> str:
    return "accuracy" if "accuracy" in report["overall"] else "subset_accuracy"


def lead_metric(report: Document) -> tuple[str, str]:
    """The scope and the name of what is quoted first. Most sentences have no span, and would flatter an accuracy."""
    return ("micro", "f1") if has_spans(report) else ("overall", accuracy_name(report))


def span_error_entries(report: Document) -> list[OverallEntry]:
    return [overall_entry(report, "span_errors", name) for name in report.get("span_errors", ())]


class Cutoff(NamedTuple):
    """A threshold as people read it."""

    scale: str
    sign: str
    value: float

    def __str__(self) -> str:
        """Every digit is printed, because a rounded threshold selects other rows."""
        return f"{self.scale} {self.sign} {self.value!r}"


def cutoff(report: Document, label: Any, threshold: float) -> Cutoff:
    """With one score a row, the other class is ranked by the negated score."""
    scale = "log-odds" if report["options"].get("score_type") == "logits" else "score"
    is_other_class = positive_class(report) not in (None, label)
    return Cutoff(scale, "<=", 0.0 - threshold) if is_other_class else Cutoff(scale, ">=", threshold)


class Thresholds(NamedTuple):
    objective: str  # to follow "Thresholds with"
    names: list[str]
    entries: list[tuple[str, Entry]]  # each class's rule. For label sets, in the order that `threshold` takes


def threshold_entries(report: Document) -> Thresholds:
    options, positive, entries = report["options"], positive_class(report), []
    for own in class_entries(report, positive=positive):
        if best := own.part.get("best_threshold"):
            entries.append((str(cutoff(report, own.subject, best["threshold"])), Entry(own.subject, best)))
        elif own.value("average_precision") is not None:
            entries.append(("none meets the aim", Entry(own.subject, {})))
    entries.sort(key=lambda entry: entry[1].value("score_column") or 0)
    names = max((entry.names for _, entry in entries), key=len, default=[])
    objective = next(phrase for name, phrase in _OBJECTIVES.items() if name in options)
    return Thresholds(objective.format_map(options), [name for name in names if name != "threshold"], entries)


_OBJECTIVES = {  # by the option that asks for it
    "target_precision": "the most recall at a precision of {target_precision:g}",
    "target_recall": "the most precision at a recall of {target_recall:g}",
    "target_fpr": "the most recall within a false-positive rate of {target_fpr:g}",
    "cost_fp": "the least cost, at {cost_fp:g} for a false positive and {cost_fn:g} for a false negative",
    "beta": "the best F-beta, at a beta of {beta:g}",
    "zero_division": "the best F1",  # every report has this one
}


class GapEntry(NamedTuple):
    label: Any
    ratio: str
    gap: Figure | None
    lowest: Document  # a group's name, and its value
    highest: Document


def gap_entries(report: Document) -> list[GapEntry]:
    classes = class_entries(report["gaps"], positive=positive_class(report)) if "gaps" in report else []
    return [
        GapEntry(own.subject, ratio, own[ratio], ends["lowest"], ends["highest"])
        for own in classes
        for ratio in GAP_RATIOS
        if (ends := own.part["groups"].get(ratio))
    ]


class ConfusionEntry(NamedTuple):
    truth: Any
    prediction: Any
    size: Figure
    error: str | None  # for spans


def confusion_entries(report: Document) -> list[ConfusionEntry]:
    nothing = NO_SPAN if has_spans(report) else NO_ANSWER
    return [
        ConfusionEntry(
            nothing if row["y_true"] is None else row["y_true"],
            nothing if row["y_pred"] is None else row["y_pred"],
            Figure(row["count"], is_count=True),
            row.get("error"),
        )
        for row in report.get("top_confusions", ())
    ]


class GateEntry(NamedTuple):
    gate: str
    bound: float
    verdict: str | None
    figure: Figure
    labels: list[Any]
    notes: list[str]
    group: Document | None = None  # that decided it, if one did

    @property
    def is_estimated(self) -> bool:
        return Gate.parse(self.gate).source == "estimated"


def gate_entries(section: Document, as_decided: bool = False) -> list[GateEntry]:
    """Of the section's own rows; or with `as_decided`, of the rows that gave each gate its worst result."""
    entries = []
    for gate in section.get("gates", ()):
        own = gate.get("decided_by", gate) if as_decided else gate
        parsed, interval = Gate.parse(gate["gate"]), limits_of(own.get("interval"))
        figure = Figure(
            own["value"],
            interval,
            is_count=parsed.metric in _COUNTS and not interval,
            is_change=parsed.path.startswith("delta"),
            digits=digits_apart(_digits(parsed.metric, interval), parsed.bound, own["value"], *(interval or ())),
        )
        notes = [own["note"]] if own["note"] else []
        if needed := own.get("rows_needed"):
            notes.append(f"About {needed:,} rows in {'this group' if own.get('group') else 'all'} would decide it.")
        entries.append(
            GateEntry(
                gate["gate"],
                parsed.bound,
                own.get("verdict_of_all_rows", own["verdict"]),
                figure,
                own["labels"],
                notes,
                own.get("group"),
            )
        )
    return entries


def digits_apart(least: int, bound: float, *numbers: float | None) -> int:
    """Enough for each number to show on which side of the bound it lies, or that it is the bound."""

    def side(number: float) -> int:
        return (number > bound + ROUNDING) - (number < bound - ROUNDING)

    known = [own for own in numbers if own is not None]
    return next(
        (digits for digits in range(least, 13) if all(side(round(own, digits)) == side(own) for own in known)), 13
    )


class GroupEntry(NamedTuple):
    group: Document
    verdict: str | None
    rows: Figure
    lead: OverallEntry
    macro_f1: OverallEntry
    weakest_class: Entry | None  # of those that occur, the one with the lowest F1

    @property
    def standing(self) -> float:
        """By verdict, and then by F1, which is at most 1. A group without one comes last of its verdict."""
        f1 = self.macro_f1.model and self.macro_f1.model.value
        return 3 * (*VERDICTS, None).index(self.verdict) + (2 if f1 is None else f1)


def verdict_on(kind: Basis, group: Document) -> str | None:
    """Of a group's gates on numbers of this kind. A pass of its estimate must not read as if it had been measured."""
    return worst_verdict(gate["verdict"] for gate in group.get("gates", ()) if _basis(gate["gate"]) == kind)


def has_gates_on(kind: Basis, report: Document) -> bool:
    return any(verdict_on(kind, group) for group in report.get("groups", ()))


@lru_cache(maxsize=128)
def _basis(gate: str) -> str:
    source = Gate.parse(gate).source
    return source if source in get_args(Basis) else "measured"


def group_entries(report: Document) -> list[GroupEntry]:
    entries = []
    for group in report.get("groups", ()):
        scored = (row for row in group["per_class"] if row["support"] and row["f1"] is not None)
        weakest = min(scored, key=itemgetter("f1"), default=None)
        entries.append(
            GroupEntry(
                group,
                verdict_on("measured", group),
                Figure(group["rows"], is_count=True),
                overall_entry(group, *lead_metric(report)),
                overall_entry(group, "macro", "f1"),
                Entry(weakest["label"], weakest) if weakest else None,
            )
        )
    return entries


def spelled(value: object) -> str:
    """A caller's value, with what would hide or reorder the text around it spelled out."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return printable(str(value))

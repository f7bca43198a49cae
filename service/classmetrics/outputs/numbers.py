"""The one walk of a report's numbers. Flat rows, series and `to_metrics` each name what it gives."""

from collections.abc import Iterator, Set
from typing import Any, NamedTuple

from classmetrics.core.metrics.acceptance import Acceptance
from classmetrics.core.metrics.registry import metrics_in
from classmetrics.core.results import AVERAGES
from classmetrics.schemas.formats import Document

SIZES = ("rows", "rows_dropped", "rows_unanswered", "clusters")
_NO_NUMBERS = frozenset({"label", "intervals", "undefined", "best_threshold", "objective", "score_column", "groups"})
_Undefined = dict[int | str, set[str]]  # names of ratios, by a class's position or an average's name


class Reported(NamedTuple):
    kind: str  # measured, estimated, baseline, delta, drift or gap
    scope: str  # per_class, an average, overall, or another part of the report. Sizes and drift have none
    label: Any  # None unless it is of a class
    metric: str
    value: float | None
    interval: Document | None  # empty if one was asked for and there is none
    is_undefined: bool = False  # it is 0/0, and holds `zero_division`


def numbers_in(section: Document) -> Iterator[Reported]:
    """Of the whole or of a group."""
    yield from measured(section)
    yield from unmeasured(section)
    yield from of_whole(section)


def measured(section: Document) -> Iterator[Reported]:
    ours = _undefined(section)
    yield from _model("measured", section, ours)
    if "baseline" in section:
        theirs = _undefined(section["baseline"])
        yield from _model("baseline", section["baseline"], theirs)
        yield from _model("delta", section["delta"], {scope: ours[scope] | theirs[scope] for scope in ours})
        yield from _part("delta", "comparison", section["comparison"])


def unmeasured(section: Document) -> Iterator[Reported]:
    """What is said of all rows, with truth or without."""
    if estimated := section.get("estimated"):
        yield from _model("estimated", estimated, _undefined(estimated))
        yield from _part("estimated", "backtest", estimated.get("backtest", {}))
    yield from _part("drift", "", section.get("drift", {}))


def of_whole(report: Document) -> Iterator[Reported]:
    """What no group has. Slices and mistakes stay out, since they would tell of rows."""
    if "auto_accept" in report:
        yield from _part("measured", "auto_accept", report["auto_accept"] or dict.fromkeys(Acceptance._fields))
    for row in report.get("gaps", {}).get("per_class", ()):
        yield from _part("gap", "per_class", row, row["label"])


def _model(kind: str, model: Document, undefined: _Undefined) -> Iterator[Reported]:
    yield from _part(kind, "", {name: model[name] for name in SIZES if name in model})
    for position, row in enumerate(model["per_class"]):
        yield from _part(kind, "per_class", row, row["label"], undefined[position])
        if best := row.get("best_threshold"):
            yield from _part(kind, "per_class", best, row["label"], prefix="best_threshold.")
    for average in AVERAGES:
        yield from _part(kind, average, model.get(average, {}), None, undefined[average])
    yield from _part(kind, "overall", model["overall"])
    yield from _part(kind, "span_errors", model.get("span_errors", {}))


def _part(
    kind: str, scope: str, part: Document, label: Any = None, undefined: Set[str] = frozenset(), prefix: str = ""
) -> Iterator[Reported]:
    intervals = part.get("intervals") or {}
    for name, value in part.items():
        if name not in _NO_NUMBERS:
            interval = (intervals[name] or {}) if name in intervals else None
            number = int(value) if isinstance(value, bool) else value
            yield Reported(kind, scope, label, prefix + name, number, interval, name in undefined)


def _undefined(model: Document) -> _Undefined:
    """The ratios that only stand for 0/0: in a class, and in an average if they do in every class that it weighs."""
    rows = model["per_class"]
    undefined: _Undefined = {position: set(row["undefined"]) for position, row in enumerate(rows)}
    occurring = [row for row in rows if row["support"]]
    for average in AVERAGES:
        weighed = occurring if average == "weighted" and occurring else rows
        in_all = set(metrics_in("micro")).intersection(*(row["undefined"] for row in weighed))
        undefined[average] = in_all | {"f1_of_averages"} if in_all & {"precision", "recall"} else in_all
    return undefined


def as_text(value: object) -> str:
    """A label or a group's value, where all must be text."""
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)

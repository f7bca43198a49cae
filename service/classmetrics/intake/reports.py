"""Reports that hold `counts`, read as the rows that they stand for."""

from typing import Any

import msgspec

from classmetrics.columns.table import Table, refuse_other_columns
from classmetrics.errors import Fix, invalid, quote
from classmetrics.formats.json.decoding import decode, reading
from classmetrics.formats.json.objects import JsonObject
from classmetrics.intake.objects import read_object
from classmetrics.request.conflicts import refuse_mistakes
from classmetrics.request.value import Request
from classmetrics.schemas.options import Options, from_values
from classmetrics.schemas.roles import GROUP, ROLES, TIMESTAMP, Key
from classmetrics.schemas.tasks import task_for
from classmetrics.values.spellings import label_key
from classmetrics.values.time_spellings import iso_time
from classmetrics.values.times import Clock

# Those that say what the counts mean. The others either did their work when the rows were read, such as since,
# or ask a question, such as gates.
_KEPT = (
    "unknown_prediction",
    "label_format",
    "scheme",
    "label_match",
    "label_map",  # with counts, it is only allowed where renaming twice changes nothing
    "na_values",
    "labels",
    "missing_truth",
    "missing_prediction",
    "zero_division",
    "group_by",
    "window",
    "timezone",
    "pos_label",
    "score_type",
    "threshold",
)
_AGAIN = "Make the report again from its rows."


class _Saved(msgspec.Struct):
    macro: dict[str, Any]
    per_class: msgspec.Raw
    overall: dict[str, Any]
    options: dict[str, Any]
    counts: dict[str, Any] | None = None
    span_errors: dict[str, Any] | None = None


class Reports:
    """Reads one report after another, and holds each to the options of the first."""

    def __init__(self, request: Request) -> None:
        self._request, self._asked = request, request.options
        self._first: dict[str, Any] | None = None
        self._scores: dict[Key, str] | None = None

    def read(self, data: bytes) -> Table:
        refuse_mistakes("A saved report", self._asked)
        with reading("The report"):
            report = decode(data, _Saved)
        if (counts := report.counts) is None:
            raise invalid("This is a report without counts, so it cannot be read back. Make it with include=counts.")
        has_sets = "hamming_loss" in report.overall
        if (task := task_for(has_sets, report.span_errors is not None)) != self._request.task:
            cause = f"This is a report of {'label sets' if has_sets else task.holds}."
            raise invalid(cause, *([] if self._first else [Fix("To read it so", **self._request.task.flags_for(task))]))
        groups = counts.pop(GROUP.name, None) or {}
        made_with = {"group_by": list(groups) or None, "label_format": "sets" if has_sets else None} | report.options
        saved = from_values({name: made_with.get(name) for name in (*_KEPT, "since", "until")})
        scores: dict[Key, str] = {role: role.name for role in ROLES if role.holds == "scores" and role.name in counts}
        self._scores = scores if self._scores is None else self._scores
        refuse_other_columns(self._scores, scores)  # before the options that go with them are found to differ
        options = self._options(saved)
        if lacking := [name for name in options.group_by or () if name not in groups]:
            raise invalid(f"This report was not grouped by {quote(lacking[0])}. {_AGAIN}")
        if options.group_by:
            counts[GROUP.name] = {name: groups[name] for name in options.group_by}
        times = counts.pop(TIMESTAMP.name, None)
        if options.uses_time:
            if not (times and saved.uses_time):
                raise invalid(f"This report has no windows and no period, so its rows have no times. {_AGAIN}")
            counts[TIMESTAMP.name] = _spans(times, Clock(saved))
        return read_object(JsonObject(msgspec.json.encode(counts)).members(), options, self._request)

    def _options(self, saved: Options) -> Options:
        asked = self._asked.given()
        for name in _fixed(saved):
            if name in asked and _spelled(asked[name]) != _spelled(getattr(saved, name)):
                raise invalid(
                    f"This report was made with {_setting(name, getattr(saved, name))}, which shaped its counts.",
                    Fix("To read them as they were made", {name: None}),
                )
        has_time = saved.window or self._asked.uses_time
        kept = {name: getattr(saved, name) for name in _KEPT if name not in asked and (has_time or name != "timezone")}
        first = self._first = self._first or kept
        for name in (name for name in _KEPT if _spelled(kept.get(name)) != _spelled(first.get(name))):
            ours, theirs = kept.get(name), first.get(name)
            cause = f"This report was made with {_setting(name, ours)}, but the first with {_setting(name, theirs)}."
            if name in _fixed(saved) or not (choices := _choices(name, theirs, ours)):
                raise invalid(f"{cause} Make each one with the same options.")
            raise invalid(cause, *(Fix("To read all of them in one way", {name: choice}) for choice in choices))
        if self._request.task.has_sets:
            first = {name: value for name, value in first.items() if name != "unknown_prediction"}
        return self._asked.model_copy(update={name: value for name, value in first.items() if value is not None})


def _fixed(saved: Options) -> list[str]:
    """The options that cannot change, because the counts no longer hold what they would act on."""
    names = ["unknown_prediction", "label_match", "label_map", "na_values", "pos_label", "score_type", "scheme"]
    if saved.unknown_prediction == "wrong":  # unknown answers became missing ones
        names += ["labels", "missing_prediction"]
    return [*names, "label_format", *(["labels"] if saved.label_format == "indicator" else [])]


def _choices(name: str, one: Any, other: Any) -> list[Any]:
    """Values of an option under which both reports can be read."""
    if name == "group_by":
        return [shared] if (shared := [column for column in one or () if column in (other or ())]) else []
    if name == "window":
        return [long for long, short in ((one, other), (other, one)) if long and short and _holds(long, short)]
    if name == "timezone":
        return []
    return [value for value in (one, other) if value not in (None, "error")]


def _spans(times: list[Any], then: Clock) -> list[Any]:
    """Version 1 has a plain time for each span. The report's options say what it stood for."""
    if not (plain := [time for time in set(map(str, times)) if iso_time(time)]):
        return times
    instants = then.read_spans(plain)[0].tolist()
    spans = {
        text: then.span(time) if then.windows else then.period() for text, time in zip(plain, instants, strict=True)
    }
    return [spans.get(str(time), time) for time in times]


def _holds(long: str, short: str) -> bool:
    """Whether each of the short windows lies within one of the long ones."""
    outer, inner = (Clock(from_values({"window": window})).windows for window in (long, short))
    assert outer
    assert inner
    if inner.months:
        return outer.months > 0 and outer.months % inner.months == 0
    return (outer.minutes or 1440) % inner.minutes == 0  # months are whole days


def _spelled(value: object) -> object:
    """On the command line every label is text, and each batch has given its labels a type of their own."""
    if isinstance(value, dict):
        return {old: _spelled(new) for old, new in value.items()}
    if isinstance(value, list):
        return list(map(_spelled, value))
    return label_key(value) if isinstance(value, str) else value


def _setting(name: str, value: Any) -> str:
    if value is None:
        return f"no {name}"
    return f"{name} {msgspec.json.encode(value).decode()[:100]}"

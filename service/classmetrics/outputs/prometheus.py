"""The report as Prometheus gauges, ready for a Pushgateway. docs/monitoring.md lists the series."""

import re
from collections.abc import Iterator
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import Metric as Family

from classmetrics.core.checks.gates import VERDICTS
from classmetrics.core.metrics.registry import metrics_in
from classmetrics.core.results import AVERAGES
from classmetrics.outputs.tables import columns_used
from classmetrics.schemas import reply as schema
from classmetrics.schemas.limits import check_repeated_names, written_size
from classmetrics.schemas.reply import Document

Labels = dict[str, str]
Series = tuple[str, str, Labels, float | None]  # name, help, labels, value
Undefined = dict[int | str, set[str]]  # names of ratios, by a class's position or an average's name

_INVALID = re.compile(r"[^a-zA-Z0-9_]")
_FIELDS = {
    name: field.description or name
    for model in (schema.Comparison, schema.Section)
    for name, field in model.model_fields.items()
} | {name: metric.description for scope in ("macro", "overall") for name, metric in metrics_in(scope).items()}
_CLASS_FIELDS = {name: metric.description for name, metric in metrics_in("per_class").items()}


class _Gauges:
    def __init__(self) -> None:
        self._families: dict[str, Family] = {}

    def add(self, name: str, help: str, labels: Labels, value: float) -> None:
        name = f"classmetrics_{name}"
        if name not in self._families:
            self._families[name] = Family(name, help.replace("`", ""), "gauge")
        self._families[name].add_sample(name, labels, value)

    def collect(self) -> list[Family]:
        return list(self._families.values())


def render(report: Document) -> bytes:
    groups = report.get("groups", [])
    names = _label_names(list(groups[0]["key"]) if groups else [])
    gauges = _Gauges()
    series = label_bytes = 0
    for section in (report, *groups):
        # Prometheus reads an empty value as no value, which suits the group of missing ones.
        where = {names[name]: _text(value) for name, value in section.get("key", {}).items()}
        where["scope"] = "all" if section is report else "group"
        where_bytes = written_size(where)
        for name, help, labels, value in _samples(section):
            if value is not None:
                gauges.add(name, help, labels | where, value)
                series += 1
                label_bytes += where_bytes + written_size(labels)
    check_repeated_names(label_bytes, series)  # so far, the series share one copy of each text
    return generate_latest(gauges)


def _label_names(columns: list[str]) -> dict[str, str]:
    """Valid and distinct, whatever the columns are called."""
    names: dict[str, str] = {}
    # Columns with valid names choose first, and the request's order never decides which label means what.
    for column in sorted(columns, key=lambda column: (bool(_INVALID.search(column)), column)):
        name = stem = "group_" + _INVALID.sub("_", column)
        number = 1
        while name in names.values():
            number += 1
            name = f"{stem}_{number}"
        names[column] = name
    return names


def _text(value: Any) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _samples(section: Document) -> Iterator[Series]:
    for name in ("rows", "rows_dropped", "clusters"):
        yield name, _FIELDS[name], {}, section.get(name)
    for role, name in columns_used(section).items() if "options" in section else ():
        yield "column_info", "The table's column that has this role.", {"role": role, "column": name[:100]}, 1
    ours = _undefined(section)
    yield from _model(section, ours)
    if "baseline" in section:
        theirs = _undefined(section["baseline"])
        either = {scope: ours[scope] | theirs[scope] for scope in ours}
        yield from _prefixed("baseline", "Of the baseline.", _model(section["baseline"], theirs))
        yield from _prefixed("delta", "The model minus the baseline.", _model(section["delta"], either))
        for name, value in section["comparison"].items():
            yield f"comparison_{name}", _FIELDS[name], {}, value
    for gate in {gate["gate"]: gate for gate in section.get("gates", ())}.values():
        yield "gate_value", "The value that a gate judged.", {"gate": gate["gate"]}, gate["value"]
        yield (
            "gate_rows_needed",
            "About how many rows would decide it.",
            {"gate": gate["gate"]},
            gate.get("rows_needed"),
        )
        yield from _verdict("gate_verdict", {"gate": gate["gate"]}, gate["verdict"])
    yield from _verdict("verdict", {}, section.get("verdict"))
    for finding in section["findings"]:
        yield "finding", "1 for each finding in the report.", {"code": finding["code"]}, 1


def _verdict(name: str, labels: Labels, verdict: str | None) -> Iterator[Series]:
    for option in VERDICTS if verdict else ():
        yield (
            name,
            "1 for the verdict that was reached, and 0 for the others.",
            labels | {"verdict": option},
            option == verdict,
        )


def _prefixed(prefix: str, note: str, samples: Iterator[Series]) -> Iterator[Series]:
    return ((f"{prefix}_{name}", f"{note} {help}", labels, value) for name, help, labels, value in samples)


def _undefined(model: Document) -> Undefined:
    """The ratios that only stand for 0/0: in a class, and in an average if they do in every class that it weighs."""
    rows = model["per_class"]
    undefined: Undefined = {position: set(row["undefined"]) for position, row in enumerate(rows)}
    occurring = [row for row in rows if row["support"]]
    for average in AVERAGES:
        weighed = occurring if average == "weighted" and occurring else rows
        in_all = set(metrics_in("micro")).intersection(*(row["undefined"] for row in weighed))
        undefined[average] = in_all | {"f1_of_averages"} if in_all & {"precision", "recall"} else in_all
    return undefined


def _model(model: Document, undefined: Undefined) -> Iterator[Series]:
    yield "rows_unanswered", _FIELDS["rows_unanswered"], {}, model.get("rows_unanswered")
    for position, row in enumerate(model["per_class"]):
        labels = {"class": _text(row["label"])}
        yield from _numbers(row, "class_", _CLASS_FIELDS, labels, undefined[position])
        if row.get("best_threshold"):
            yield "class_best_threshold", "With scores: where to cut them.", labels, row["best_threshold"]["threshold"]
    for average in AVERAGES:
        yield from _numbers(model.get(average, {}), "", _FIELDS, {"average": average}, undefined[average])
    yield from _numbers(model["overall"], "", _FIELDS, {}, set())


def _numbers(
    part: Document, prefix: str, helps: dict[str, str], labels: Labels, undefined: set[str]
) -> Iterator[Series]:
    for name, value in part.items():
        if name != "label" and isinstance(value, int | float) and name not in undefined:
            yield prefix + name, helps.get(name, name), labels, value
            for side, limit in (part.get("intervals", {}).get(name) or {}).items():
                yield (f"{prefix}{name}_{side}", f"The {side} end of the confidence interval of {name}.", labels, limit)

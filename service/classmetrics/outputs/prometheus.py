"""The report as Prometheus gauges, ready for a Pushgateway. docs/monitoring.md lists the series."""

import re
from collections.abc import Iterator
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import Metric

from classmetrics.core.gates import VERDICTS
from classmetrics.schemas import report as schema
from classmetrics.schemas.report import Document

Labels = dict[str, str]
Sample = tuple[str, str, Labels, float | None]  # name, help, labels, value

_AVERAGES = ("macro", "micro", "weighted", "samples")
_FIELDS = {
    name: field.description or name
    for model in (schema.Comparison, schema.Section, schema.MacroAverage, schema.ClassMetrics, schema.Overall)
    for name, field in model.model_fields.items()
}
_CLASS_FIELDS = {name: field.description or name for name, field in schema.ClassMetrics.model_fields.items()}


class _Gauges:
    def __init__(self) -> None:
        self._families: dict[str, Metric] = {}

    def add(self, name: str, help: str, labels: Labels, value: float) -> None:
        name = f"classmetrics_{name}"
        if name not in self._families:
            self._families[name] = Metric(name, help.replace("`", ""), "gauge")
        self._families[name].add_sample(name, labels, value)

    def collect(self) -> list[Metric]:
        return list(self._families.values())


def render_prometheus(report: Document) -> str:
    groups = report.get("groups", [])
    names = _label_names(list(groups[0]["key"]) if groups else [])
    gauges = _Gauges()
    for section in (report, *groups):
        # Prometheus reads an empty value as no value, which suits the group of missing ones.
        where = {names[name]: _text(value) for name, value in section.get("key", {}).items()}
        where["scope"] = "all" if section is report else "group"
        for name, help, labels, value in _samples(section):
            if value is not None:
                gauges.add(name, help, labels | where, value)
    return generate_latest(gauges).decode()


def _label_names(columns: list[str]) -> dict[str, str]:
    """Valid and distinct, whatever the columns are called."""
    names: dict[str, str] = {}
    for column in columns:
        name = stem = "group_" + re.sub(r"[^a-zA-Z0-9_]", "_", column)
        number = 1
        while name in names.values():
            number += 1
            name = f"{stem}_{number}"
        names[column] = name
    return names


def _text(value: Any) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _samples(section: Document) -> Iterator[Sample]:
    for name in ("rows", "rows_dropped", "rows_unanswered"):
        yield name, _FIELDS[name], {}, section[name]
    yield from _model(section, "", _undefined(section))
    if "baseline" in section:
        ours, theirs = _undefined(section), _undefined(section["baseline"])
        yield from _model(section["baseline"], "baseline_", theirs)
        yield from _model(section["delta"], "delta_", {scope: ours[scope] | theirs[scope] for scope in ours})
        for name, value in section["comparison"].items():
            yield f"comparison_{name}", _FIELDS[name], {}, value
    for gate in {gate["gate"]: gate for gate in section.get("gates", ())}.values():
        yield "gate_value", "The value that a gate judged.", {"gate": gate["gate"]}, gate["value"]
        yield from _verdict("gate_verdict", {"gate": gate["gate"]}, gate["verdict"])
    yield from _verdict("verdict", {}, section.get("verdict"))
    for finding in section["findings"]:
        yield "finding", "1 for each finding in the report.", {"code": finding["code"]}, 1


def _verdict(name: str, labels: Labels, verdict: str | None) -> Iterator[Sample]:
    for option in VERDICTS if verdict else ():
        yield (
            name,
            "1 for the verdict that was reached, and 0 for the others.",
            labels | {"verdict": option},
            option == verdict,
        )


def _undefined(model: Document) -> dict[int | str, set[str]]:
    """The ratios that only stand for 0/0: in each class, by position; and in the averages, if they do in all."""
    by_class = [set(row["undefined"]) for row in model["per_class"]]
    in_all = set.intersection(*by_class) if by_class else set(schema.Ratios.model_fields)
    if in_all & {"precision", "recall"}:
        in_all.add("f1_of_averages")
    return {**dict(enumerate(by_class)), "averages": in_all}


def _model(model: Document, prefix: str, undefined: dict[int | str, set[str]]) -> Iterator[Sample]:
    for position, row in enumerate(model["per_class"]):
        labels = {"class": _text(row["label"])}
        yield from _numbers(row, f"{prefix}class_", _CLASS_FIELDS, labels, undefined[position])
        if row.get("best_threshold"):
            yield ("class_best_threshold", _CLASS_FIELDS["best_threshold"], labels, row["best_threshold"]["threshold"])
    for average in _AVERAGES:
        yield from _numbers(model.get(average, {}), prefix, _FIELDS, {"average": average}, undefined["averages"])
    yield from _numbers(model["overall"], prefix, _FIELDS, {}, set())


def _numbers(
    part: Document, prefix: str, helps: dict[str, str], labels: Labels, undefined: set[str]
) -> Iterator[Sample]:
    for name, value in part.items():
        if name != "label" and isinstance(value, int | float) and name not in undefined:
            yield prefix + name, helps[name], labels, value
            for side, limit in (part.get("intervals", {}).get(name) or {}).items():
                yield (f"{prefix}{name}_{side}", f"The {side} end of the confidence interval of {name}.", labels, limit)

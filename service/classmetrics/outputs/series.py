"""The report as labelled gauges, for Prometheus and OpenTelemetry. docs/monitoring.md lists them."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain

from classmetrics.core.checks.gates import INCONCLUSIVE, VERDICTS, WHOLE_SOURCES, Gate, worst_verdict
from classmetrics.core.metrics.registry import metrics_in
from classmetrics.core.results import AVERAGES
from classmetrics.outputs import numbers
from classmetrics.outputs.latest import History, histories, start_of
from classmetrics.outputs.numbers import Reported, as_text
from classmetrics.outputs.tables import columns_used, parts_read
from classmetrics.schemas import reply as schema
from classmetrics.schemas.formats import Document

Labels = dict[str, str]
Series = tuple[str, str, Labels, float | None]  # name, help, labels, value. One with no value is not exported
_ByKey = Iterator[tuple[Document, Iterable[Series]]]

_INVALID = re.compile(r"[^a-zA-Z0-9_]")
_NOTES = {
    "estimated": "An estimate for all rows.",
    "baseline": "Of the baseline.",
    "delta": "The model minus the baseline.",
}
_PARTS: dict[str, type[schema.Part]] = {
    "comparison": schema.Comparison,
    "backtest": schema.Backtest,
    "auto_accept": schema.AutoAccept,
}
_PREFIXES = {"per_class": "class_", "span_errors": "span_errors_"}
# What is exported unless `series` is `all`, in the scopes that have many metrics.
_MAIN = {
    **dict.fromkeys(AVERAGES, frozenset({"f1"})),
    "per_class": {"precision", "recall", "f1", "fbeta", "support"},
    "macro": {"precision", "recall", "f1", "fbeta", "roc_auc", "average_precision"},
    "overall": {"accuracy", "subset_accuracy", "quadratic_kappa", "top_k_accuracy", "log_loss", "ece"},
}


def series_of(report: Document) -> Iterator[tuple[Labels, Iterable[Series]]]:
    """Some series at a time, with the labels that they share. A name may come again."""
    groups = report.get("groups", [])
    names = _label_names(list(groups[0]["key"]) if groups else [])
    for key, series in _latest(report) if "window" in report["options"] else _every_section(report):
        # Prometheus reads an empty value as no value, which suits the group of missing ones.
        where = {names[name]: as_text(value) for name, value in key.items()}
        yield where | {"scope": "group" if key else "all"}, series


def _every_section(report: Document) -> _ByKey:
    yield {}, _sources(report)
    for section in (report, *report.get("groups", ())):
        gates = _gates(section.get("gates", ()), section.get("verdict"))
        figures = _figures(section, section, report)
        yield section.get("key", {}), chain(figures, gates, _findings(section), _truth_share([section]))
    yield {}, _gauges(numbers.of_whole(report), report, report)


def _latest(report: Document) -> _ByKey:
    """A monitoring system keeps its own time, so each group gives only its latest values of each kind."""
    is_of_all = [Gate.parse(gate["gate"]).source in WHOLE_SOURCES for gate in report.get("gates", ())]
    of_all = [gate for gate, is_whole in zip(report.get("gates", ()), is_of_all, strict=True) if is_whole]
    by_group: list[list[str | None]] = []
    for history in histories(report["groups"], report["options"]):
        if history.is_stopped:
            stopped: Series = "group_stopped", "1 for a group whose predictions have stopped coming.", {}, 1
            yield (
                history.key,
                [stopped, *_starts(None, history.windows[-1]), *([] if history.key else _findings(report))],
            )
            continue
        places = [place for place, is_whole in enumerate(is_of_all) if not is_whole]
        gates = [history.judged(place)["gates"][place] for place in places]
        awaited = (VERDICTS[INCONCLUSIVE] if history.awaits_truth(place) else None for place in places)
        by_group.append([verdict or gate["verdict"] for verdict, gate in zip(awaited, gates, strict=True)])
        yield history.key, _current(history, gates, report)
    by_gate = (worst_verdict(group[place] for group in by_group) for place in range(is_of_all.count(False)))
    verdicts = [*(gate["verdict"] for gate in of_all), *(verdict or VERDICTS[INCONCLUSIVE] for verdict in by_gate)]
    is_split = bool(report["groups"][0]["key"])
    sizes = (number for number in numbers.measured(report) if number.kind == "measured" and not number.scope)
    of_period = [_gauges(sizes, report, report), _truth_share([report]), _findings(report)] if is_split else []
    of_whole = _gauges(numbers.of_whole(report), report, report)
    yield {}, chain(_sources(report), *of_period, of_whole, _gates(of_all, worst_verdict(verdicts)))


def _current(history: History, gates: list[Document], report: Document) -> Iterator[Series]:
    measured, newest = history.with_truth[-1], history.begun[-1]
    yield from _figures(measured, newest, report)
    yield from _truth_share(history.windows)
    yield from _findings(measured) if history.key else _findings(measured, report)
    yield from _gates(gates, worst_verdict(gate["verdict"] for gate in gates) if history.key else None)
    yield from _starts(measured if measured["rows"] else None, newest)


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


def _figures(measured: Document, newest: Document, report: Document) -> Iterator[Series]:
    yield from _gauges(numbers.measured(measured), measured, report)
    if estimated := newest.get("estimated"):
        yield "estimated_basis", "1 for how the estimate was made.", {"basis": estimated["basis"]}, 1
    yield from _gauges(numbers.unmeasured(newest), estimated or {}, report)


def _gauges(reported: Iterable[Reported], model: Document, report: Document) -> Iterator[Series]:
    """`model` has the classes' thresholds, if any are among these."""
    wants_all = report["options"].get("series") == "all"
    bests = (row["best_threshold"] for row in model.get("per_class", ()) if row.get("best_threshold"))
    objective = next((best["objective"] for best in bests), "")
    for kind, scope, label, metric, value, interval, is_undefined in reported:
        is_main = kind == "gap" or metric in _MAIN.get(scope, (metric,))
        if is_undefined or not (wants_all or is_main) or not (named := _named(kind, scope, metric)):
            continue
        labels = {"class": as_text(label)} if scope == "per_class" else {"average": scope} if scope in AVERAGES else {}
        if metric.startswith("best_threshold"):
            labels["objective"] = objective
        name, help = named
        yield name, help, labels, value
        if interval and (wants_all or kind == "gap" or scope in ("macro", "overall") or metric == "recall"):
            for side, limit in interval.items():
                yield f"{name}_{side}", f"The {side} end of the confidence interval of {metric}.", labels, limit


@cache
def _named(kind: str, scope: str, metric: str) -> tuple[str, str] | None:
    """The gauge's name and help. Of a best threshold, only the threshold itself is one."""
    if kind == "gap":
        return f"gap_{metric}", f"The largest difference in {metric} between two groups."
    if kind == "drift":
        return f"drift_{metric}", _described(schema.Drift, metric)
    if scope in _PARTS:
        return f"{'estimated_' * (kind == 'estimated')}{scope}_{metric}", _described(_PARTS[scope], metric)
    if metric == "best_threshold.threshold":
        name, help = "class_best_threshold", "With scores: where to cut them."
    elif "." in metric:
        return None
    elif scope:
        name, help = _PREFIXES.get(scope, "") + metric, metrics_in(scope)[metric].description
    else:
        name, help = metric, _described(schema.Section, metric)
    return (f"{kind}_{name}", f"{_NOTES[kind]} {help}") if kind in _NOTES else (name, help)


def _described(model: type[schema.Part], name: str) -> str:
    return model.model_fields[name].description or name


def _sources(report: Document) -> Iterator[Series]:
    for role, name in columns_used(report).items():
        yield "column_info", "The table's column that has this role.", {"role": role, "column": name[:100]}, 1
    for option, name in parts_read(report).items():
        yield "source_info", "The part of a file that was read.", {"option": option, "value": name[:100]}, 1


def _truth_share(sections: list[Document]) -> Iterator[Series]:
    rows, dropped = (sum(section[name] for section in sections) for name in ("rows", "rows_dropped"))
    share = rows / (rows + dropped) if rows + dropped else None
    yield "truth_share", "The share of the period's rows that could be scored.", {}, share


def _starts(measured: Document | None, newest: Document) -> Iterator[Series]:
    for kind, window in (("measured", measured), ("newest", newest)):
        start = start_of(window) if window else None
        yield "window_start_seconds", "When the window of these values starts.", {"kind": kind}, start


def _gates(gates: Iterable[Document], verdict: str | None) -> Iterator[Series]:
    for gate in {gate["gate"]: gate for gate in gates}.values():
        labels = {"gate": gate["gate"]}
        yield "gate_value", "The value that a gate judged.", labels, gate["value"]
        yield "gate_rows_needed", "About how many rows would decide it.", labels, gate.get("rows_needed")
        verdict_of_rows = gate.get("verdict_of_all_rows", gate["verdict"])  # a group's failure has its own series
        yield from _verdict("gate_verdict", labels, verdict_of_rows)
    yield from _verdict("verdict", {}, verdict)


def _findings(*sections: Document) -> Iterator[Series]:
    for code in dict.fromkeys(finding["code"] for section in sections for finding in section["findings"]):
        yield "finding", "1 for each finding in the report.", {"code": code}, 1


def _verdict(name: str, labels: Labels, verdict: str | None) -> Iterator[Series]:
    help = "1 for the verdict that was reached, and 0 for the others."
    for option in VERDICTS if verdict else ():
        yield name, help, labels | {"verdict": option}, int(option == verdict)

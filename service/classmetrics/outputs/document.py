"""Turns the typed results into the reply's plain data. This is the last step before a format."""

import math
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
from msgspec import Struct, defstruct
from msgspec.structs import asdict

from classmetrics.core.assess import Assessed, Assessment
from classmetrics.core.checks.findings import Found
from classmetrics.core.checks.gates import INCONCLUSIVE, VERDICTS, WHOLE_SOURCES, worst_verdict
from classmetrics.core.checks.judge import Judgement, Reason, deciding
from classmetrics.core.evidence import GroupId
from classmetrics.core.metrics.calibration import Reliability
from classmetrics.core.metrics.confusions import TOP_CONFUSIONS
from classmetrics.core.metrics.gaps import GroupGaps
from classmetrics.core.metrics.thresholds import OperatingPoint, Traces
from classmetrics.core.monitoring.drift import Shift
from classmetrics.core.monitoring.estimation import Estimation
from classmetrics.core.results import Results, Scope, Scopes
from classmetrics.outputs.gate_notes import NOTES
from classmetrics.outputs.latest import History, histories, stopped_groups
from classmetrics.outputs.summary import summary_of, weakest_slice
from classmetrics.schemas.formats import Document


def to_document(
    assessed: Assessed, input_findings: list[Found], counts: Document | None, options: Document
) -> Document:
    has_intervals, has_estimates = "confidence_level" in options, options["missing_truth"] == "estimate"
    (document,) = _sections(assessed.whole, has_intervals, has_estimates)
    document["findings"][:0] = map(finding_data, (*input_findings, *assessed.across_groups))
    if assessed.groups:
        sections = _sections(assessed.groups, has_intervals, has_estimates)
        for position, shift in assessed.shifts.items():
            sections[position]["drift"] = _drift_data(shift)
        if assessed.gaps:
            document["gaps"] = _gaps_data(assessed.gaps)
        document["groups"] = [
            _group_data(own) | section for own, section in zip(assessed.group_ids, sections, strict=True)
        ]
        has_use = "window" in options and (assessed.group_ids[0].key or "gate_on" in options)
        every = list(histories(document["groups"], options)) if has_use else []
        document["findings"] += map(finding_data, stopped_groups(every))
        if assessed.whole.judgements:
            _decide(document, assessed, every if options.get("gate_on") == "latest" else None, has_intervals)
    if "target_accuracy" in options:
        document["auto_accept"] = assessed.acceptance and assessed.acceptance._asdict()
    if counts:
        document["counts"] = counts
    document["options"] = options
    return {"summary": summary_of(document, assessed.weakness), **document}


def with_inspection(report: Document, parts: Document) -> Document:
    """Mistakes and slices come from the rows themselves, which a client does not send."""
    summary = " ".join(filter(None, (report["summary"], weakest_slice(parts.get("slices", [])))))
    rest = {name: part for name, part in report.items() if name != "options"}
    return rest | {"summary": summary} | parts | {"options": report["options"]}


def _decide(document: Document, assessed: Assessed, latest: list[History] | None, has_intervals: bool) -> None:
    """Each gate gets the worst verdict of the whole and the groups, or else of the latest windows."""
    assert assessed.whole.judgements
    assert assessed.groups
    assert assessed.groups.judgements
    ids, groups = assessed.group_ids, assessed.groups.judgements
    number_of = {id(group): number for number, group in enumerate(document["groups"])}
    for position, (data, of_all) in enumerate(zip(document["gates"], assessed.whole.judgements[0], strict=True)):
        results: list[tuple[GroupId | None, Judgement]]
        if latest is None or of_all.gate.source in WHOLE_SOURCES:
            results = [(None, of_all), *((group, own[position]) for group, own in zip(ids, groups, strict=True))]
        else:
            results, no_truth = [], Judgement(of_all.gate, VERDICTS[INCONCLUSIVE], Reason.NO_TRUTH, [])
            for history in (history for history in latest if not history.is_stopped):
                number = number_of[id(history.judged(position))]
                results.append((ids[number], no_truth if history.awaits_truth(position) else groups[number][position]))
        results = [result for result in results if result[1].verdict]
        results = results or [(None, Judgement(of_all.gate, VERDICTS[INCONCLUSIVE], Reason.NO_WINDOW, []))]
        group, decided = results[deciding([judged for _, judged in results])]
        data["decided_by"] = {"group": group and _group_data(group)} | _judgement_data(decided, has_intervals)
        data["verdict_of_all_rows"], data["verdict"] = data["verdict"], decided.verdict
    document["verdict"] = worst_verdict(gate["verdict"] for gate in document["gates"])


def finding_data(found: Found) -> Document:
    data: Document = {"code": found.code, "labels": list(found.labels)}
    if found.groups:
        data["groups"] = list(map(_group_data, found.groups))
    if found.answers:
        data["answers"] = [{"answer": answer, "count": count} for answer, count in found.answers]
    data["message"] = found.message
    return data


def _group_data(group: GroupId) -> Document:
    return {"key": group.key} | ({"window_start": group.window_start} if group.window_start else {})


def _sections(assessment: Assessment, has_intervals: bool, has_estimates: bool) -> list[Document]:
    """One for each group."""
    results = assessment.results
    sections = _items(results.rows)
    _add_model(sections, results.model, results, assessment.best_thresholds)
    if has_estimates:
        _attach(
            sections,
            "estimated",
            _estimates(assessment.estimation) if assessment.estimation else [None] * len(sections),
        )
    if results.delta:
        assert results.baseline_unanswered is not None
        baseline = [{"rows_unanswered": rows} for rows in results.baseline_unanswered.tolist()]
        _attach(sections, "baseline", _add_model(baseline, results.models[1], results))
        _attach(sections, "delta", _add_model([{} for _ in sections], results.delta, results))
        _attach(sections, "comparison", _items(results.comparison))
    mistakes = assessment.mistakes
    for group, section in enumerate(sections):
        if mistakes:
            largest = mistakes.largest(group)
            section["top_confusions"] = [
                {"y_true": true, "y_pred": said, "count": rows} for true, said, rows in largest
            ]
            if mistakes.errors:
                errors = mistakes.errors[mistakes.groups.slices[group]]
                _attach(section["top_confusions"], "error", errors[:TOP_CONFUSIONS])
        section["findings"] = list(map(finding_data, assessment.findings[group]))
    if judgements := assessment.judgements:
        _attach(sections, "verdict", (worst_verdict(judged.verdict for judged in own) for own in judgements))
        _attach(
            sections,
            "gates",
            (
                [{"gate": judged.gate.text} | _judgement_data(judged, has_intervals) for judged in own]
                for own in judgements
            ),
        )
    if assessment.matrices is not None:
        _attach(sections, "confusion_matrix", assessment.matrices)
    if assessment.reliability is not None:
        _attach(sections, "curves", _curves(assessment.reliability, assessment.class_curves, results))
    return sections


def metrics_data(results: Results) -> Document:
    """Of one model, in all rows."""
    return _add_model([{}], results.model, results)[0]


def _estimates(estimation: Estimation) -> list[Document | None]:
    results, record = estimation.results, estimation.record
    sections = _items(results.rows, basis=np.where(estimation.is_forecast, "forecast", "sample").tolist())
    if record:
        backtests = _rows(
            {"windows": record.windows.tolist(), "mean_error": list(map(_number, record.mean_error.tolist()))}
        )
        for group in estimation.is_forecast.nonzero()[0].tolist():
            sections[group]["backtest"] = backtests[group]
    _add_model(sections, results.model, results, estimation.thresholds)
    return [section if is_made else None for section, is_made in zip(sections, estimation.is_made, strict=True)]


def _drift_data(shift: Shift) -> Document:
    scores = {} if shift.scores is None else {"scores": _number(shift.scores)}
    return {"predictions": _number(shift.predictions), **scores, "detected": shift.is_clear}


def _gaps_data(gaps: GroupGaps) -> Document:
    def ends(groups: list[int], values: list[float]) -> Document | None:
        both = (
            _group_data(gaps.group_ids[group]) | {"value": value} for group, value in zip(groups, values, strict=True)
        )
        return None if _number(values[0]) is None else dict(zip(("lowest", "highest"), both, strict=True))

    rows = _items(gaps.results.model["per_class"], label=gaps.results.names(slice(None)))
    by_ratio = {name: list(map(ends, own.group.T.tolist(), own.value.T.tolist())) for name, own in gaps.ends.items()}
    _attach(rows, "groups", _rows(by_ratio))
    return {"per_class": rows}


def _judgement_data(judged: Judgement, has_intervals: bool) -> Document:
    data: Document = {"value": judged.value, "verdict": judged.verdict}
    if has_intervals:
        data["interval"] = judged.interval and {"low": judged.interval[0], "high": judged.interval[1]}
        if judged.verdict == VERDICTS[INCONCLUSIVE]:
            data["rows_needed"] = judged.rows_needed
    note = judged.reason and NOTES[judged.reason].format(judged, classes="class" if judged.classes == 1 else "classes")
    return data | {"labels": judged.labels, "note": note}


def _curves(reliability: list[Reliability | None], classes: list[Traces] | None, results: Results) -> list[Document]:
    curves: list[Document] = [{} for _ in reliability]
    if classes is not None:
        rows = [
            {
                "label": label,
                "roc": roc and {"fpr": [0.0, *roc.x], "tpr": [0.0, *roc.y], "threshold": [None, *roc.threshold]},
                "precision_recall": steps and {"recall": steps.x, "precision": steps.y, "threshold": steps.threshold},
            }
            for label, (roc, steps) in zip(results.names(slice(None)), classes, strict=True)
        ]
        _attach(curves, "per_class", (rows[own] for own in results.classes.slices))
    bins = (own and {"confidence": own.confidence, "observed": own.observed, "count": own.size} for own in reliability)
    _attach(curves, "reliability", bins)
    return curves


def _attach(sections: list[Document], name: str, parts: Iterable[Any]) -> None:
    for section, part in zip(sections, parts, strict=True):
        section[name] = part


def _add_model(
    sections: list[Document], scopes: Scopes, results: Results, best: list[OperatingPoint | None] | None = None
) -> list[Document]:
    rows = _items(scopes["per_class"], label=results.names(slice(None)))
    if scopes is not results.delta:
        _mark_undefined(rows, scopes["per_class"])
    if best is not None:
        _attach(rows, "best_threshold", (point and _threshold_data(point) for point in best))
    for name, scope in scopes.items():
        parts: list[Any] = list(map(rows.__getitem__, results.classes.slices)) if name == "per_class" else _items(scope)
        for group, section in enumerate(sections):  # not `_attach`, whose calls would show in the simplest request
            section[name] = parts[group]
    return sections


def _threshold_data(point: OperatingPoint) -> Document:
    data: Document = {"threshold": point.threshold, "objective": point.objective}
    data |= {name: _number(value) for name, value in point.values.items()}
    if point.intervals:
        data["intervals"] = {name: _intervals([low], [high])[0] for name, (low, high) in point.intervals.items()}
    return data | ({"score_column": point.score_column} if point.score_column else {})


def _items(scope: Scope, **first: list[Any]) -> list[Document]:
    """A dictionary for each item. Each array is listed once, however many metrics it holds."""
    names: tuple[str, ...] = ()
    columns: list[list[Any]] = []
    intervals: dict[str, list[Any]] = {}
    for metrics, stack in scope.stacks:
        names += metrics
        columns += stack.value.tolist()[: len(metrics)]
        if stack.interval:
            intervals.update(zip(metrics, map(_intervals, *map(np.ndarray.tolist, stack.interval)), strict=False))
    if math.isnan(sum(map(sum, columns))):
        columns = [list(map(_number, column)) if math.isnan(sum(column)) else column for column in columns]
    if intervals:
        names, columns = (*names, "intervals"), [*columns, _rows(intervals)]
    return list(map(asdict, map(_record(*first, *names), *first.values(), *columns)))


@cache
def _record(*names: str) -> type[Struct]:
    """To go through one is the fastest way from columns to dictionaries."""
    return defstruct("Record", names, gc=False)


def _rows(columns: dict[str, list[Any]]) -> list[Document]:
    return list(map(asdict, map(_record(*columns), *columns.values())))


def _number(value: float) -> float | None:
    return value if value == value else None


def _intervals(lows: list[float], highs: list[float]) -> list[Document | None]:
    return [{"low": low, "high": high} if low <= high else None for low, high in zip(lows, highs, strict=True)]


def _mark_undefined(rows: list[Document], per_class: Scope) -> None:
    for row in rows:
        row["undefined"] = []
    for names, stack in per_class.stacks:
        if stack.bounds:
            ratios, classes = np.isnan(stack.bounds[0]).nonzero()
            for ratio, position in zip(ratios.tolist(), classes.tolist(), strict=True):
                rows[position]["undefined"].append(names[ratio])

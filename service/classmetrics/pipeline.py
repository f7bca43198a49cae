"""Tables in, a report out. HTTP, the command line and the Python function all come through here."""

from collections.abc import Callable, Iterable

import numpy as np

from classmetrics.core.confusions import confusion_matrices, top_confusions
from classmetrics.core.findings import MOST_LABELS, find, find_weak_groups
from classmetrics.core.gates import Judge, worst_verdict
from classmetrics.core.measure import measure
from classmetrics.core.outcomes import Outcomes
from classmetrics.core.results import Conventions
from classmetrics.core.scoring import curves
from classmetrics.inputs.applied import applied_options, included_parts
from classmetrics.inputs.collect import Collector
from classmetrics.inputs.counts import counts_of
from classmetrics.inputs.doubts import input_findings
from classmetrics.inputs.evidence import to_evidence
from classmetrics.inputs.plan import Plan, make_plan
from classmetrics.inputs.resolve import resolve
from classmetrics.inputs.table import Table
from classmetrics.outputs.document import attach, nest
from classmetrics.schemas.limits import Limits, check_repeated_names, written_size
from classmetrics.schemas.report import Document

Progress = Callable[[int], None]  # told of each batch's rows


def collect(tables: Iterable[Table], multilabel: bool, limits: Limits, progress: Progress | None = None) -> Collector:
    """The tables are read one after another, as one."""
    collector = None
    for table in tables:
        plan = make_plan(table, multilabel, limits)  # of each, so that their order cannot decide a refusal
        collector = collector or Collector(plan)
        collector.add(table, progress)
    assert collector, "there is always at least one table"
    return collector


def report(collector: Collector) -> Document:
    plan, resolved = collector.plan, resolve(collector)
    evidence = to_evidence(resolved, collector)
    doubts = input_findings(collector, resolved, evidence)
    counts = counts_of(resolved, plan) if plan.options.includes("counts") else None
    find_class, names = resolved.classes.find, resolved.groups.names(plan)
    options = applied_options(plan, resolved)
    del resolved  # it holds every row, and the formulas need the room

    whole = Outcomes(evidence.as_one_group())
    groups = Outcomes(evidence) if evidence.grouped else None
    _check_size([whole, groups] if groups else [whole], plan)
    (document,) = _sections(whole, plan, find_class)
    if groups:
        sections = _sections(groups, plan, find_class)
        document["findings"] = find_weak_groups(groups, names) + document["findings"]
        if plan.gates:
            document["verdict"] = worst_verdict(section["verdict"] for section in (document, *sections))
        document["groups"] = [name | section for name, section in zip(names, sections, strict=True)]
    document["findings"] = doubts + document["findings"]
    if counts:
        document["counts"] = counts
    document["options"] = options
    return document


def _sections(outcomes: Outcomes, plan: Plan, find_class: Callable[[str], int | None]) -> list[Document]:
    options, evidence = plan.options, outcomes.evidence
    conventions = Conventions(
        float(options.zero_division),
        options.beta,
        options.confidence_level,
        options.top_k,
        options.target_precision,
        options.target_recall,
    )
    results = measure(outcomes, conventions)
    sections = nest(results)
    if not evidence.multilabel:
        attach(sections, "top_confusions", top_confusions(evidence))
    attach(sections, "findings", find(outcomes, results))
    if plan.gates:
        judge = Judge(results, find_class, with_intervals=options.confidence_level is not None)
        least_rows = (options.min_group_rows or 1) if evidence.grouped else None
        gates = [list(judged) for judged in zip(*(judge.judge(gate, least_rows) for gate in plan.gates), strict=True)]
        attach(sections, "verdict", [worst_verdict(gate["verdict"] for gate in judged) for judged in gates])
        attach(sections, "gates", gates)
    include = included_parts(plan, evidence)
    if "confusion_matrix" in include:
        attach(sections, "confusion_matrix", confusion_matrices(evidence, results))
    if "curves" in include and evidence.scores:
        attach(sections, "curves", curves(results, evidence.scores))
    return sections


def _check_size(parts: list[Outcomes], plan: Plan) -> None:
    options, limits = plan.options, plan.limits
    classes = sum(int(outcomes.shown.sum()) for outcomes in parts)
    tables = 3 if "y_baseline" in plan.names else 1
    gate_results = len(plan.gates) * sum(outcomes.cells.count for outcomes in parts)
    limits.check(
        "max_report_rows",
        max(classes * tables, gate_results),
        "rows in its report",
        "Choose classes with labels, or use fewer groups.",
    )
    # Groups repeat their columns' names and their labels. A gate result repeats its gate, its group and some labels.
    group_names = written_size([key.partition(":")[2] for key in plan.group_keys])
    repeated = 0.0
    if plan.gates or len(parts) > 1:
        sizes = np.array([*map(written_size, parts[0].evidence.labels), 0])
        for outcomes in parts:
            labels = outcomes.slots.sum(sizes[outcomes.label] * outcomes.shown)  # in each group
            repeated += outcomes.cells.count * written_size(options.gates or ())
            repeated += len(plan.gates) * np.minimum(labels, MOST_LABELS * sizes.max()).sum()
            if outcomes.evidence.grouped:
                repeated += tables * labels.sum() + outcomes.cells.count * (1 + len(plan.gates)) * group_names
    check_repeated_names(repeated, classes * tables + gate_results)
    if options.includes("confusion_matrix"):
        cells = sum((outcomes.slots.sum(outcomes.shown) ** 2).sum() for outcomes in parts)
        limits.check(
            "max_matrix_classes", cells**0.5, "classes in a dense matrix", "include=counts gives its occupied cells."
        )
    if options.includes("curves") and "y_confidence" not in plan.names:
        limits.check("max_matrix_classes", classes, "classes with curves", "Choose classes with labels.")

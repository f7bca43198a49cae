"""Tables in, a report out. HTTP, the command line, the Python functions and the clients all take these steps.

Each takes the last one's result, so that the rows can be let go before the formulas need the room.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

from classmetrics.core.assess import Questions, assess
from classmetrics.core.checks.findings import Found
from classmetrics.core.evidence import Evidence
from classmetrics.core.monitoring.estimation import Guards
from classmetrics.core.monitoring.traffic import Traffic
from classmetrics.core.outcomes import Outcomes
from classmetrics.outputs.document import to_document
from classmetrics.readers.table import Table, with_truth_column
from classmetrics.request.plan import Plan, make_plan
from classmetrics.request.size import check_size
from classmetrics.schemas.formats import Document
from classmetrics.schemas.limits import Limits
from classmetrics.tally.all_rows import traffic_of
from classmetrics.tally.applied import applied_options, included_parts
from classmetrics.tally.counting import count_table
from classmetrics.tally.counts import counts_of
from classmetrics.tally.doubts import input_findings
from classmetrics.tally.missing import to_evidence
from classmetrics.tally.resolve import Resolved, resolve
from classmetrics.tally.summing import add_up
from classmetrics.tally.value import Tally

Progress = Callable[[int], None]  # told of each batch's rows


def read(tables: Iterable[Table], multilabel: bool, limits: Limits, progress: Progress | None = None) -> Resolved:
    """The tables are read one after another, as one."""
    rest = map(with_truth_column, tables)
    first = next(rest)
    plan = make_plan(first, multilabel, limits)

    def tallies() -> Iterator[Tally]:
        for table in chain([first], rest):
            if table is not first:
                plan.check_further(table)
            for tally in count_table(table, plan):
                if progress:
                    progress(tally.origin.rows)
                yield tally

    return resolve(add_up(tallies(), plan), plan)


@dataclass(frozen=True)
class Prepared:
    """All that a report needs to know of its input."""

    plan: Plan
    evidence: Evidence
    traffic: Traffic | None
    find_class: Callable[[str], int | None]
    findings: list[Found]
    options: dict[str, Any]
    counts: dict[str, Any] | None
    rows_read: int


def prepare(resolved: Resolved) -> Prepared:
    plan, scored = resolved.plan, to_evidence(resolved)
    evidence, traffic = scored.merged(), traffic_of(resolved, scored)
    if not plan.multilabel:
        plan.limits.check_cells(len(evidence.mass.rows))
    findings = list(input_findings(resolved, evidence))
    counts = counts_of(resolved) if plan.options.includes("counts") else None
    options = applied_options(resolved)
    return Prepared(plan, evidence, traffic, resolved.classes.find, findings, options, counts, resolved.origin.rows)


def _looks(plan: Plan, evidence: Evidence) -> float:
    """Each run of a schedule is a new look at one window, so a report of many windows has counted that many."""
    if plan.options.looks is None:
        return 1
    windows = {group.window_start for group in evidence.group_ids}
    return max(plan.options.looks / max(len(windows), 1), 1)


def report(prepared: Prepared) -> Document:
    plan, evidence = prepared.plan, prepared.evidence
    whole = Outcomes(evidence.as_one_group(), plan.conventions)
    groups = Outcomes(evidence, plan.conventions) if evidence.grouped else None
    check_size([whole, groups] if groups else [whole], plan)
    questions = Questions(
        plan.gates,
        prepared.find_class,
        plan.options.min_group_rows or 1,
        included_parts(plan, evidence),
        set(plan.options.include or ()),
        plan.options.missing_truth == "estimate",
        Guards(plan.limits.check_cells, partial(check_size, plan=plan)),
        _looks(plan, evidence),
    )
    assessed = assess(whole, groups, prepared.traffic, questions)
    return to_document(assessed, prepared.findings, prepared.counts, prepared.options)

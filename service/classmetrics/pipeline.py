"""Tables in, a report out. HTTP, the command line, the Python functions and the clients all take these steps.

Each takes the last one's result, so that the rows can be let go before the formulas need the room.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from classmetrics.columns.table import Table
from classmetrics.core.assess import Questions, assess
from classmetrics.core.checks.findings import Found
from classmetrics.core.evidence import Evidence
from classmetrics.core.metrics.confusions import Pairs
from classmetrics.core.monitoring.estimation import Guards
from classmetrics.core.monitoring.traffic import Traffic
from classmetrics.core.outcomes import Outcomes
from classmetrics.doubts.checks import judge, one_of_each
from classmetrics.doubts.trials import with_tried_fixes
from classmetrics.doubts.value import Counted, Scored
from classmetrics.errors import ClassmetricsError, Fix, invalid
from classmetrics.intake.named import table_of_columns
from classmetrics.outputs.document import to_document, with_inspection
from classmetrics.request.plan import Plan, make_plan, with_truth_column
from classmetrics.request.size import check_size
from classmetrics.request.value import Request
from classmetrics.schemas.formats import Document, Format
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import NO_OPTIONS
from classmetrics.schemas.roles import Y_PRED, Y_TRUE
from classmetrics.schemas.tasks import SINGLE_LABELS
from classmetrics.tally.applied import applied_options, conventions_of, included_parts
from classmetrics.tally.category_order import with_category_order
from classmetrics.tally.counting import count_table
from classmetrics.tally.counts import counts_of
from classmetrics.tally.findings import input_findings
from classmetrics.tally.flattening import flattened
from classmetrics.tally.inspection import inspect
from classmetrics.tally.labelling import label
from classmetrics.tally.missing import to_evidence
from classmetrics.tally.plain import plain_evidence
from classmetrics.tally.resolve import Resolved, resolve
from classmetrics.tally.summing import add_up
from classmetrics.tally.totals import without_totals
from classmetrics.tally.traffic import traffic_of
from classmetrics.tally.value import Tally

Tables = Callable[[Request], Iterable[Table]]  # it is called again for each fix that is tried
Progress = Callable[[int], None]  # told of each batch's rows


class Prepared(Struct, frozen=True):
    """All that a report needs to know of its input."""

    plan: Plan
    evidence: Evidence
    traffic: Traffic | None
    find_class: Callable[[str], int | None]
    findings: list[Found]
    options: dict[str, Any]
    counts: dict[str, Any] | None
    rows_read: int
    inspection: Document = {}  # the parts that need the rows themselves


_PLAIN_PLAN = make_plan(
    table_of_columns({Y_TRUE: [], Y_PRED: []}, NO_OPTIONS), Request(NO_OPTIONS, SINGLE_LABELS, Limits())
)
_PLAIN_OPTIONS = conventions_of(_PLAIN_PLAN)


class Read(NamedTuple):
    resolved: Resolved  # only a client and a comparison still need the rows
    scored: Evidence  # with a cell for each row of those that is kept
    prepared: Prepared


def read(tables: Tables, request: Request, progress: Progress | None = None) -> Read:
    def attempt(request: Request, progress: Progress | None = None) -> Read:
        return prepare(*count(tables(request), request, progress))

    try:
        return attempt(request, progress)
    except ClassmetricsError as refusal:
        raise with_tried_fixes(refusal, request, lambda trial: attempt(trial).prepared) from None


def read_plain(lists: tuple[list[Any], list[Any]] | None, limits: Limits, format: Format = "json") -> Prepared | None:
    """In place of `read`, for the truth and the predictions alone. None unless they are plain."""
    if not (lists and (evidence := plain_evidence(*lists, limits))):
        return None
    plan, rows = replace(_PLAIN_PLAN, limits=limits, formats=(format,)), len(lists[0])
    return Prepared(plan, evidence, None, _no_class, [], _PLAIN_OPTIONS.copy(), None, rows)


def _no_class(text: str) -> None:
    """Only gates look for one."""


def count(
    tables: Iterable[Table],
    request: Request,
    progress: Progress | None = None,
    add: Callable[[Iterable[Tally], Plan], Tally] = add_up,  # the Spark job's keeps the sum small enough to travel
) -> tuple[Tally, Plan, list[Found]]:
    """The tables are read one after another, as one. The findings are those about their columns."""

    def in_rows(table: Table) -> Table:
        table = table if Y_TRUE in table.names else with_truth_column(table)
        return flattened(table, request.limits) if table.options.flatten and not request.task.has_sets else table

    rest = map(in_rows, request.rows_of(tables))
    first = next(rest)
    plan = make_plan(first, request)
    findings: list[Found] = []

    def tallies() -> Iterator[Tally]:
        for table in chain([first], rest):
            if table is not first:
                plan.check_further(table)
            findings.extend(table.findings)
            for tally in count_table(table, plan):
                if progress:
                    progress(tally.origin.rows)
                yield tally

    tally = add(tallies(), plan)
    for option in ("header", "truth_header") if plan.has_header and not tally.origin.has_text else ():
        if getattr(plan.options, option) is not None:
            raise invalid(f"{option} cannot apply. It is for CSV.", Fix("To do without", {option: None}))
    return tally, plan, findings


def prepare(tally: Tally, plan: Plan, of_columns: Sequence[Found] = ()) -> Read:
    tally = without_totals(tally, plan)
    doubts = judge(Counted(tally, plan), plan.on_doubt)
    labelled = label(tally, plan)
    doubts += judge(labelled, plan.on_doubt)
    if plan.implied.orders:
        labelled = label(tally, plan := with_category_order(tally, plan))
    resolved = resolve(labelled)
    scored = to_evidence(resolved)
    evidence, traffic = scored.merged(), traffic_of(resolved, scored)
    if not plan.task.has_sets:
        plan.limits.check_cells(len(evidence.mass.rows))
    if evidence.scores:
        doubts += judge(Scored(resolved, evidence), plan.on_doubt)
    findings = [*input_findings(resolved), *of_columns, *doubts]
    inspection: Document = {}
    if resolved.rows.spared:
        inspection, of_slices = inspect(resolved, scored)
        findings += of_slices
    findings = findings and list(one_of_each(findings))
    counts = counts_of(resolved) if plan.options.includes("counts") else None
    options, rows = applied_options(resolved), resolved.origin.rows
    prepared = Prepared(plan, evidence, traffic, resolved.classes.find, findings, options, counts, rows, inspection)
    return Read(resolved, scored, prepared)


def _looks(plan: Plan, evidence: Evidence) -> float:
    """Each run of a schedule is a new look at one window, so a report of many windows has counted that many."""
    if plan.options.looks is None:
        return 1
    windows = {group.window_start for group in evidence.group_ids}
    return max(plan.options.looks / max(len(windows), 1), 1)


def report(prepared: Prepared) -> Document:
    return report_and_pairs(prepared)[0]


def report_and_pairs(prepared: Prepared) -> tuple[Document, Pairs | None]:
    """A Python report keeps the pairs of all rows, to draw its matrix from."""
    plan, evidence = prepared.plan, prepared.evidence
    whole = Outcomes(evidence.as_one_group(), plan.conventions)
    groups = Outcomes(evidence, whole.conventions) if evidence.group_ids else None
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
    whole.models.clear()  # they point back at it, so its arrays would wait for the garbage collector
    document = to_document(assessed, prepared.findings, prepared.counts, prepared.options)
    if prepared.inspection:
        document = with_inspection(document, prepared.inspection)
    return document, assessed.whole.pairs

"""Runs in, a leaderboard out. Each run takes the steps of `pipeline.py`, and is then set beside the others."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from msgspec import structs

from classmetrics import pipeline
from classmetrics.columns.table import Table
from classmetrics.core.checks.findings import Found
from classmetrics.core.evidence import Evidence
from classmetrics.core.leaderboard.criterion import Criterion
from classmetrics.core.leaderboard.ranks import rank
from classmetrics.core.leaderboard.runs import MeasuredRun, measure_run
from classmetrics.core.sample import Sample
from classmetrics.doubts.checks import one_of_each
from classmetrics.doubts.trials import with_tried_fixes
from classmetrics.errors import ClassmetricsError, naming, quote_some
from classmetrics.intake.runs.value import Entries, Run, with_keys
from classmetrics.outputs.leaderboard.document import to_document
from classmetrics.request.comparisons import for_run
from classmetrics.request.size import check_leaderboard_size
from classmetrics.request.value import Request
from classmetrics.schemas.formats import LEADERBOARD_FORMATS, Document, Format
from classmetrics.schemas.options import COMPARE_ONLY, Options
from classmetrics.schemas.roles import Y_BASELINE, Y_BASELINE_SCORE, Y_SCORE, keys_of
from classmetrics.tally.alignment import Aligned, align


class Contest(NamedTuple):
    """All that a leaderboard needs to know of its input."""

    names: list[str]  # of each run's model
    runs: Sequence[Aligned]
    findings: list[Found]
    options: dict[str, Any]
    format: Format

    @property
    def evidence(self) -> Evidence:
        return self.runs[0].evidence

    @property
    def rows_read(self) -> int:
        return sum(run.origin.rows for run in self.runs)


def read(entries: Callable[[Request], Entries], request: Request) -> Contest:
    def attempt(request: Request) -> Contest:
        return _contest(*entries(request), request)

    try:
        return attempt(request)
    except ClassmetricsError as refusal:
        fixes = with_tried_fixes(refusal, request, attempt).fixes
        raise refusal.with_fixes([replace(fix, verb="compare") for fix in fixes]) from None


def _contest(options: Options, runs: list[Run], request: Request) -> Contest:
    if request.accepted not in LEADERBOARD_FORMATS:
        request = structs.replace(request, accepted="json")
    firsts = []
    for run in runs:
        with naming(run.called):
            firsts.append(next(run.tables))
    has_scores = [bool(keys_of(Y_SCORE, table.names)) for table in firsts]
    aligned, applied, values = list[Aligned](), [], 0
    found: dict[tuple[str, str], list[str]] = {}  # the models, by each finding's code and message
    for run, first, is_scored in zip(runs, firsts, has_scores, strict=True):
        with naming(run.called):
            tables = (_of_run(table, any(has_scores) and not is_scored) for table in chain([first], run.tables))
            resolved, scored, prepared = pipeline.prepare(*pipeline.count(tables, request))
        values += prepared.rows_read + sum(scores.size for scores in resolved.rows.scores.values())
        request.limits.check_values(values, is_rich=True)
        latest = Aligned.of(run.called or run.model, resolved, scored, prepared.evidence)
        aligned.append(latest.beside(aligned[-1]) if aligned else latest)
        applied.append(prepared.options)
        for finding in prepared.findings:
            found.setdefault((finding.code, finding.message), []).append(run.model)
    plan, names = aligned[0].plan, [run.model for run in runs]
    check_leaderboard_size([run.evidence for run in aligned], len(set(names)), plan)
    stated = _agreed(applied) | {name: value for name, value in options.given().items() if name in COMPARE_ONLY}
    return Contest(names, align(aligned), _findings(found, len(runs)), stated, plan.formats[0])


def _of_run(table: Table, lacks_scores: bool) -> Table:
    keys = {key: key for key in table.names if key.role not in (Y_BASELINE, Y_BASELINE_SCORE)}
    return replace(with_keys(table, keys), options=for_run(table.options, lacks_scores))


def _agreed(applied: list[dict[str, Any]]) -> dict[str, Any]:
    """The options that every run has alike, if it has them at all."""
    every = {name: value for options in applied for name, value in options.items()}
    return {name: value for name, value in every.items() if all(other.get(name, value) == value for other in applied)}


def _findings(found: dict[tuple[str, str], list[str]], runs: int) -> list[Found]:
    """Each names its model, unless all runs have it."""
    return list(
        one_of_each(
            Found(code, message if len(models) == runs else f"{quote_some(list(dict.fromkeys(models)))}: {message}")
            for (code, message), models in found.items()
        )
    )


def leaderboard(contest: Contest) -> Document:
    criterion, evidence = Criterion.parse(contest.options["metric"]), contest.evidence

    def runs_of(model: str) -> Iterator[MeasuredRun]:
        for name, run in zip(contest.names, contest.runs, strict=True):
            if name == model:
                label = None if criterion.label is None else run.classes.find(criterion.label)
                with naming(run.called):
                    measured = measure_run(run.evidence, run.cells, run.plan.conventions, criterion, label)
                yield measured

    names, rows = list(dict.fromkeys(contest.names)), Sample(evidence.groups, evidence.mass, evidence.membership)
    places = rank(list(map(runs_of, names)), rows, criterion, contest.options["confidence_level"])
    return to_document(names, places, contest.findings, contest.options)

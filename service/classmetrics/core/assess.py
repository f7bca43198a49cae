"""All that a report says, as typed values: for the whole, and for each group."""

from collections.abc import Callable, Mapping, Set
from typing import NamedTuple

import numpy as np

from classmetrics.core.checks.findings import Found, find, with_confidence
from classmetrics.core.checks.gates import Gate
from classmetrics.core.checks.group_findings import across_groups
from classmetrics.core.checks.judge import Judgement
from classmetrics.core.checks.panel import Doubts, Panel, judge_all
from classmetrics.core.checks.truth_findings import drift, of_estimates
from classmetrics.core.evidence import Conventions, GroupId
from classmetrics.core.measure import measure
from classmetrics.core.metrics.acceptance import Acceptance, auto_accept
from classmetrics.core.metrics.calibration import Reliability, reliability
from classmetrics.core.metrics.confusions import Mistakes, Pairs, Weakness, confusion_matrices, pairs_of, weakest_class
from classmetrics.core.metrics.gaps import GroupGaps, find_gaps
from classmetrics.core.metrics.ranked import best_thresholds, class_curves
from classmetrics.core.metrics.thresholds import OperatingPoint, Traces
from classmetrics.core.monitoring.drift import Shift, find_drift
from classmetrics.core.monitoring.estimation import Estimation, Guards, estimate
from classmetrics.core.monitoring.strata import find_strata
from classmetrics.core.monitoring.traffic import Traffic
from classmetrics.core.outcomes import Outcomes
from classmetrics.core.results import Results


class Questions(NamedTuple):
    gates: list[Gate]
    find_class: Callable[[str], int | None]  # from a label in a gate
    min_group_rows: int
    whole_parts: Set[str]  # of confusion_matrix, curves and gaps
    group_parts: Set[str]
    wants_estimate: bool
    guards: Guards
    looks: float  # how many times over the gates are judged, if the report is made on a schedule


class Assessment(NamedTuple):
    """Lists have an item for each group, unless they say otherwise. None is what does not apply or was not asked."""

    results: Results
    findings: list[list[Found]]
    pairs: Pairs | None
    mistakes: Mistakes | None
    best_thresholds: list[OperatingPoint | None] | None  # for each shown class
    matrices: list[list[list[float]]] | None
    class_curves: list[Traces] | None  # for each shown class
    reliability: list[Reliability | None] | None
    estimation: Estimation | None = None  # also made unasked, where truth is missing unevenly
    doubts: Doubts = Doubts()
    judgements: list[list[Judgement]] | None = None


class Assessed(NamedTuple):
    whole: Assessment
    weakness: Weakness | None
    groups: Assessment | None
    group_ids: list[GroupId]
    across_groups: list[Found]
    gaps: GroupGaps | None = None
    shifts: Mapping[int, Shift] = {}  # by group
    acceptance: Acceptance | None = None


@np.errstate(invalid="ignore")  # a ratio that is 0/0 is NaN, and no fault
def assess(whole: Outcomes, groups: Outcomes | None, traffic: Traffic | None, questions: Questions) -> Assessed:
    parts, gaps = [_assessment(whole, questions.whole_parts)], None
    if groups:
        parts.append(_assessment(groups, questions.group_parts))
    if groups and "gaps" in questions.whole_parts:
        by_key = Outcomes(groups.evidence.without_windows(), groups.conventions)
        questions.guards.check_cells(by_key.cells.count * len(parts[0].results.label))
        gaps = find_gaps(by_key, parts[0].results, questions.min_group_rows)
    if traffic:
        parts = _with_estimates(parts, whole.conventions, traffic, questions)
    corrected = parts[-1].estimation if parts[0].doubts.are_rows_picked else None
    found, shifts = list(across_groups(groups, corrected)) if groups else [], {}
    if traffic and traffic.timeline and traffic.timeline.is_reference is not None:
        shifts = find_drift(traffic, traffic.timeline.is_reference, questions.guards.check_cells)
        found[:0] = drift(traffic, shifts, parts[1].estimation if questions.wants_estimate else None)
    estimation, is_estimate_gated = parts[-1].estimation, any(gate.source == "estimated" for gate in questions.gates)
    if traffic and estimation and is_estimate_gated and estimation.is_forecast.any():
        # A forecast rests on the windows that have truth, so those are a reference whether or not one was named.
        unnamed = find_drift(traffic, estimation.is_sample, questions.guards.check_cells)
        drifted = {group for group, own in shifts.items() if own.is_clear}
        drifted |= {group for group, own in unnamed.items() if own.is_clear or own.is_blind}
        parts[1] = parts[1]._replace(doubts=parts[1].doubts._replace(drifted_groups=drifted))
    if questions.gates:
        has_reference = traffic and traffic.timeline and traffic.timeline.is_reference is not None
        parts = _with_judgements(
            parts, gaps, shifts if has_reference else None, questions, whole.conventions.confidence_level
        )
    weakness = weakest_class(parts[0].results, parts[0].mistakes)
    acceptance = None
    if whole.conventions.target_accuracy:
        parts[0], acceptance = _with_acceptance(parts[0], whole)
    if not groups:
        return Assessed(parts[0], weakness, None, [], [], acceptance=acceptance)
    return Assessed(parts[0], weakness, parts[1], groups.evidence.group_ids, found, gaps, shifts, acceptance)


def _with_acceptance(part: Assessment, whole: Outcomes) -> tuple[Assessment, Acceptance | None]:
    """Where only some rows have truth, they stand for the others as they do in the estimate."""
    conventions, estimation = whole.conventions, part.estimation
    outcomes = estimation.outcomes if estimation and estimation.is_sample[0] else whole
    assert conventions.target_accuracy
    if acceptance := auto_accept(
        outcomes.evidence.scores[0], conventions.target_accuracy, conventions.confidence_level
    ):
        return part, acceptance
    surely = with_confidence(conventions.confidence_level)
    found = Found(
        "target_not_met", f"From no confidence are answers {100 * conventions.target_accuracy:.10g}% right{surely}."
    )
    findings = [found, *part.findings[0]]
    for same in [other for other in findings[1:] if other.code == found.code]:  # a code stands once
        findings.remove(same)
        findings[0] = same._replace(message=f"{found.message} {same.message}")
    return part._replace(findings=[findings]), None


def _assessment(outcomes: Outcomes, parts: Set[str]) -> Assessment:
    evidence, model, results = outcomes.evidence, outcomes.models[0], measure(outcomes)
    scores, thresholds, pairs = model.scores, best_thresholds(model), pairs_of(model)
    assessment = Assessment(
        results,
        find(outcomes, results, thresholds),
        pairs,
        Mistakes.of(pairs, evidence.labels) if pairs else None,
        thresholds,
        confusion_matrices(pairs, results) if pairs and "confusion_matrix" in parts else None,
        class_curves(model) if thresholds is not None and "curves" in parts else None,
        reliability(scores) if scores and "curves" in parts else None,
    )
    for own in outcomes.models:
        own.memo.clear()  # it can be as large as the scores
    return assessment


def _with_estimates(
    parts: list[Assessment], conventions: Conventions, traffic: Traffic, questions: Questions
) -> list[Assessment]:
    strata = find_strata(traffic)
    is_uneven = bool(strata.of_whole or strata.of_groups)
    if not (questions.wants_estimate or is_uneven):
        return parts
    estimations = estimate(traffic, strata, conventions, questions.guards)
    # A group may be too small to show by itself what the whole shows, so all that have only some truth are doubted.
    is_partial = (traffic.rows_with_truth > 0) & (traffic.rows_with_truth < traffic.rows)
    is_atypical = is_partial & (strata.are_picked | estimations[-1].is_forecast)
    atypical = [0] * is_uneven, is_atypical.nonzero()[0].tolist()
    findings = of_estimates(traffic, strata, [own.results for own in parts], estimations, questions.wants_estimate)
    return [
        part._replace(
            findings=[ours + theirs for ours, theirs in zip(found, part.findings, strict=True)],
            estimation=estimation,
            doubts=Doubts(groups, strata.are_picked, traffic.fully_known_predictions),
        )
        for part, estimation, found, groups in zip(parts, estimations, findings, atypical, strict=False)
    ]


def _with_judgements(
    parts: list[Assessment],
    gaps: GroupGaps | None,
    shifts: Mapping[int, Shift] | None,
    questions: Questions,
    level: float | None,
) -> list[Assessment]:
    panels = [
        Panel(
            own.results,
            questions.find_class,
            least_rows,
            own.estimation,
            questions.wants_estimate,
            own.doubts,
            gaps.results if gaps else None,
            shifts,
        )
        for own, least_rows in zip(parts, (None, questions.min_group_rows), strict=False)
    ]
    judged = judge_all(panels, questions.gates, level, questions.looks)
    return [own._replace(judgements=judgements) for own, judgements in zip(parts, judged, strict=True)]

"""All that a report says, as typed values: for the whole, and for each group."""

from collections.abc import Callable, Set
from dataclasses import dataclass

from classmetrics.core.checks.findings import Found, find, find_weak_groups
from classmetrics.core.checks.gates import Gate
from classmetrics.core.checks.judge import Judge, Judgement
from classmetrics.core.evidence import GroupId
from classmetrics.core.measure import measure
from classmetrics.core.metrics.calibration import Reliability, reliability
from classmetrics.core.metrics.confusions import Mistake, confusion_matrices, top_confusions
from classmetrics.core.metrics.ranked import best_thresholds, class_curves
from classmetrics.core.metrics.thresholds import OperatingPoint, Traces
from classmetrics.core.outcomes import Outcomes
from classmetrics.core.results import Results


@dataclass(frozen=True)
class Questions:
    gates: list[Gate]
    find_class: Callable[[str], int | None]  # from a label in a gate
    min_group_rows: int
    whole_parts: Set[str]  # of confusion_matrix and curves
    group_parts: Set[str]


@dataclass(frozen=True)
class Assessment:
    """Lists have an item for each group, unless they say otherwise. None is what does not apply or was not asked."""

    results: Results
    findings: list[list[Found]]
    judgements: list[list[Judgement]] | None
    mistakes: list[list[Mistake]] | None
    best_thresholds: list[OperatingPoint | None] | None  # for each shown class
    matrices: list[list[list[float]]] | None
    class_curves: list[Traces] | None  # for each shown class
    reliability: list[Reliability | None] | None


@dataclass(frozen=True)
class Assessed:
    whole: Assessment
    groups: Assessment | None
    group_ids: list[GroupId]
    across_groups: list[Found]


def assess(whole: Outcomes, groups: Outcomes | None, questions: Questions) -> Assessed:
    of_whole = _assessment(whole, questions, questions.whole_parts)
    if not groups:
        return Assessed(of_whole, None, [], [])
    of_groups = _assessment(groups, questions, questions.group_parts)
    return Assessed(of_whole, of_groups, groups.evidence.group_ids, find_weak_groups(groups))


def _assessment(outcomes: Outcomes, questions: Questions, parts: Set[str]) -> Assessment:
    evidence, model, results = outcomes.evidence, outcomes.models[0], measure(outcomes)
    scores, judgements = model.scores, None
    if questions.gates:
        judge = Judge(results, questions.find_class, outcomes.conventions.confidence_level is not None)
        least_rows = questions.min_group_rows if evidence.grouped else None
        judgements = list(map(list, zip(*(judge.judge(gate, least_rows) for gate in questions.gates), strict=True)))
    is_ranked = bool(scores and scores.classes)
    assessment = Assessment(
        results,
        find(outcomes, results),
        judgements,
        None if evidence.multilabel else top_confusions(evidence),
        best_thresholds(model) if is_ranked else None,
        confusion_matrices(evidence, results) if "confusion_matrix" in parts else None,
        class_curves(model) if is_ranked and "curves" in parts else None,
        reliability(scores) if scores and "curves" in parts else None,
    )
    for own in outcomes.models:
        own.memo.clear()  # it can be as large as the scores
    return assessment

"""All that a report says, as typed values: for the whole, and for each group."""

from collections.abc import Callable, Set
from dataclasses import dataclass, replace

from classmetrics.core.checks.findings import Found, find, find_weak_groups
from classmetrics.core.checks.gates import Gate
from classmetrics.core.checks.judge import Judge, Judgement, judge_all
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
    mistakes: list[list[Mistake]] | None
    best_thresholds: list[OperatingPoint | None] | None  # for each shown class
    matrices: list[list[list[float]]] | None
    class_curves: list[Traces] | None  # for each shown class
    reliability: list[Reliability | None] | None
    judgements: list[list[Judgement]] | None = None


@dataclass(frozen=True)
class Assessed:
    whole: Assessment
    groups: Assessment | None
    group_ids: list[GroupId]
    across_groups: list[Found]


def assess(whole: Outcomes, groups: Outcomes | None, questions: Questions) -> Assessed:
    parts = [
        _assessment(whole, questions.whole_parts),
        *([_assessment(groups, questions.group_parts)] if groups else []),
    ]
    if questions.gates:
        least_rows = None, questions.min_group_rows
        judges = [Judge(own.results, questions.find_class, rows) for own, rows in zip(parts, least_rows, strict=False)]
        judged = judge_all(judges, questions.gates, whole.conventions.confidence_level)
        parts = [replace(own, judgements=judgements) for own, judgements in zip(parts, judged, strict=True)]
    if not groups:
        return Assessed(parts[0], None, [], [])
    return Assessed(parts[0], parts[1], groups.evidence.group_ids, find_weak_groups(groups))


def _assessment(outcomes: Outcomes, parts: Set[str]) -> Assessment:
    evidence, model, results = outcomes.evidence, outcomes.models[0], measure(outcomes)
    scores = model.scores
    is_ranked = bool(scores and scores.classes)
    assessment = Assessment(
        results,
        find(outcomes, results),
        None if evidence.multilabel else top_confusions(evidence),
        best_thresholds(model) if is_ranked else None,
        confusion_matrices(evidence, results) if "confusion_matrix" in parts else None,
        class_curves(model) if is_ranked and "curves" in parts else None,
        reliability(scores) if scores and "curves" in parts else None,
    )
    for own in outcomes.models:
        own.memo.clear()  # it can be as large as the scores
    return assessment

"""Findings about the input itself. They stand before the report's own, and describe all rows."""

from collections import Counter

from classmetrics.core.evidence import Evidence
from classmetrics.core.findings import MOST_LABELS, Finding
from classmetrics.errors import quote
from classmetrics.inputs.answers import Answers
from classmetrics.inputs.collect import Collector
from classmetrics.inputs.misread_scores import check_scores
from classmetrics.inputs.resolve import Resolved
from classmetrics.inputs.table import Skipped

_LONGEST_ANSWER = 100


def input_findings(collector: Collector, resolved: Resolved, evidence: Evidence) -> list[Finding]:
    plan = collector.plan
    doubt = evidence.scores and check_scores(evidence.scores, evidence.labels, "y_pred" in plan.names)
    return [
        *_lines_skipped(collector.skipped),
        *_unknown_answers(resolved.answers if plan.options.unknown_prediction == "wrong" else None),
        *([{"code": "doubtful_scores", "labels": [], "message": doubt}] if doubt else []),
    ]


def _lines_skipped(skipped: Counter[Skipped]) -> list[Finding]:
    if not (lines := skipped.total()):
        return []
    kinds = ", ".join(f"{skipped[kind]:,} with {kind.value}" for kind in Skipped if skipped[kind])
    message = f"{lines:,} {'line was' if lines == 1 else 'lines were'} skipped as no data: {kinds}."
    return [{"code": "lines_skipped", "labels": [], "message": message}]


def _unknown_answers(answers: Answers | None) -> list[Finding]:
    if not answers or not answers.unmatched:
        return []
    commonest, rows = answers.commonest(MOST_LABELS), answers.unmatched.total()
    examples = ", ".join(f"{quote(answer)} ({answers.unmatched[answer]:,})" for answer in commonest[:5])
    message = (
        f"{rows:,} {'answer' if rows == 1 else 'answers'} matched no class, and counted as wrong. The commonest: "
        f"{examples}. If one of them means a class, say so with label_map."
    )
    listed = [{"answer": str(answer)[:_LONGEST_ANSWER], "count": answers.unmatched[answer]} for answer in commonest]
    return [{"code": "unknown_answers", "labels": [], "answers": listed, "message": message}]

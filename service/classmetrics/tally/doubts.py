"""Findings about the input itself. They stand before the report's own, and describe all rows."""

from collections.abc import Iterator

from classmetrics.core.checks.findings import Found
from classmetrics.core.evidence import Evidence
from classmetrics.core.results import MOST_LABELS
from classmetrics.errors import quote
from classmetrics.labels.answers import Answers
from classmetrics.schemas.roles import SCORES_OF
from classmetrics.tally.misread_scores import check_scores, refuse_opposite_scores
from classmetrics.tally.resolve import Resolved

_LONGEST_ANSWER = 100


def input_findings(resolved: Resolved, evidence: Evidence) -> Iterator[Found]:
    if skipped := resolved.origin.skipped:
        lines = sum(count for _, count in skipped)
        kinds = ", ".join(f"{count:,} with {kind.value}" for kind, count in skipped)
        yield Found(
            "lines_skipped", f"{lines:,} {'line was' if lines == 1 else 'lines were'} skipped as no data: {kinds}."
        )
    if resolved.plan.options.unknown_prediction == "wrong" and resolved.answers and resolved.answers.unmatched:
        yield _unknown_answers(resolved.answers)
    if len(evidence.scores) > 1 and not SCORES_OF.keys() <= resolved.plan.names.keys():
        refuse_opposite_scores(*evidence.scores)
    doubts = [
        check_scores(scores, evidence.labels, role, resolved.plan)
        for role, scores in zip(SCORES_OF, evidence.scores, strict=False)
    ]
    if any(doubts):
        yield Found("doubtful_scores", " ".join(filter(None, doubts)))


def _unknown_answers(answers: Answers) -> Found:
    commonest, rows = answers.commonest(MOST_LABELS), answers.unmatched.total()
    examples = ", ".join(f"{quote(answer)} ({answers.unmatched[answer]:,})" for answer in commonest[:5])
    message = (
        f"{rows:,} {'answer' if rows == 1 else 'answers'} matched no class, and counted as wrong. The commonest: "
        f"{examples}. If one of them means a class, say so with label_map."
    )
    listed = [(str(answer)[:_LONGEST_ANSWER], answers.unmatched[answer]) for answer in commonest]
    return Found("unknown_answers", message, answers=listed)

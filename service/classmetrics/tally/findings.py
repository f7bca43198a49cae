"""Findings about the input that are no doubts. They stand before the report's own, and describe all rows."""

from collections.abc import Iterator

from classmetrics.core.checks.findings import Found
from classmetrics.core.results import MOST_LABELS
from classmetrics.errors import quote
from classmetrics.schemas.roles import Y_PRED
from classmetrics.tally.answers import Answers
from classmetrics.tally.labelling import Labelled
from classmetrics.values.tags import are_tags

_LONGEST_ANSWER = 100


def input_findings(labelled: Labelled) -> Iterator[Found]:
    if skipped := labelled.origin.skipped:
        lines = sum(count for _, count in skipped)
        kinds = ", ".join(f"{count:,} with {kind.value}" for kind, count in skipped)
        yield Found(
            "lines_skipped", f"{lines:,} {'line was' if lines == 1 else 'lines were'} skipped as no data: {kinds}."
        )
    if broken := labelled.origin.broken_spans:
        spans = f"{broken:,} {'span' if broken == 1 else 'spans'}"
        message = f"The truth's tags break {labelled.plan.options.scheme} in {spans}, and those do not count."
        yield Found("truth_breaks_scheme", f"{message} Is it in another scheme? Without scheme, they would.")
    labels = labelled.classes.labels
    if labels and type(labels[0]) is str and not labelled.plan.task.has_spans and are_tags(labels):
        yield Found(
            "tags_scored_as_tokens",
            "The labels are tags, and each token was scored by itself. That counts half a name as half right, and "
            "every O as a success, so it is not the entity F1 that others report. For that, score each sentence's "
            "tags as spans: /v1/evaluate/spans, --spans or spans=True.",
        )
    answers = labelled.answers.get(Y_PRED)
    if labelled.plan.options.unknown_prediction == "wrong" and answers and answers.unmatched:
        yield _unknown_answers(answers)


def _unknown_answers(answers: Answers) -> Found:
    commonest, rows = answers.commonest(MOST_LABELS), answers.unmatched.total()
    examples = ", ".join(f"{quote(answer)} ({answers.unmatched[answer]:,})" for answer in commonest[:5])
    message = (
        f"{rows:,} {'answer' if rows == 1 else 'answers'} matched no class, and counted as wrong. The commonest: "
        f"{examples}. If one of them means a class, say so with label_map."
    )
    listed = [(str(answer)[:_LONGEST_ANSWER], answers.unmatched[answer]) for answer in commonest]
    return Found("unknown_answers", message, answers=listed)

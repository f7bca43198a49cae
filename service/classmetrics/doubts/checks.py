"""The one list of checks, and the one place that makes a refusal or a finding of what they suspect.

A check is a pure function from one step's result to its doubts. It may refuse only on evidence that valid input shows
in under 1 batch of 1,000, which `benchmarks/doubts.py` measures.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, NamedTuple

from classmetrics.columns.choice import Choice
from classmetrics.columns.pairs import Pair
from classmetrics.core.checks.findings import Found
from classmetrics.doubts import columns, joins, labels, namings, positions, rows, scores, sets, tags
from classmetrics.doubts.value import Counted, Doubt, Scored, Stacked
from classmetrics.errors import AS_SENT, ClassmetricsError
from classmetrics.join.matching import Matched
from classmetrics.schemas.roles import Y_SCORE
from classmetrics.tally.labelling import Labelled

COLUMNS, ROWS, LABELS, SCORES = FINDINGS = "doubtful_columns", "doubtful_rows", "doubtful_labels", "doubtful_scores"


# What only some requests have: columns that were found by name, cells without types, label sets, scores, and
# predictions that are no true class.
Input = Literal["table", "text", "sets", "scores", "answers"]


class Check(NamedTuple):
    subject: type
    suspect: Callable[[Any], Iterable[Doubt]]
    finding: str
    needs: Input | None = None  # without it the check is not run


# In the order of the steps. Within one, a check whose doubt would explain another's comes first.
CHECKS = (
    Check(Pair, joins.swapped_tables, COLUMNS),
    Check(Pair, joins.first_lines_like_rows, COLUMNS),
    Check(Pair, joins.ids_inside_labels, COLUMNS),
    Check(Pair, joins.indexes_that_differ, COLUMNS),
    Check(Pair, joins.map_in_another_order, COLUMNS),
    Check(Choice, columns.row_above_header, COLUMNS),
    Check(Choice, columns.header_like_row, COLUMNS),
    Check(Choice, columns.misleading_name, COLUMNS),
    Check(Choice, columns.second_truth, COLUMNS),
    Check(Choice, tags.second_column_of_tags, COLUMNS),
    Check(Choice, columns.copied_truth, COLUMNS),
    Check(Choice, columns.unnamed_count, COLUMNS),
    Check(Stacked, joins.models_end_to_end, ROWS),
    Check(Matched, joins.mismatched_rows, COLUMNS),
    Check(Matched, joins.first_column_no_id, COLUMNS),
    Check(Counted, rows.quotes_that_join_rows, ROWS, "text"),
    Check(Counted, rows.second_header, ROWS, "text"),
    Check(Counted, rows.underline, ROWS, "text"),
    Check(Counted, rows.total, ROWS),
    Check(Counted, rows.figure_as_class, ROWS, "table"),
    Check(Counted, rows.each_pair_once, ROWS, "table"),
    Check(Counted, sets.indicators_beside_names, LABELS, "sets"),
    Check(Counted, positions.one_hot_positions, LABELS),
    Check(Counted, positions.score_positions, SCORES, "scores"),
    Check(Counted, positions.score_names, SCORES, "scores"),
    Check(Labelled, labels.two_charsets, LABELS, "text"),
    Check(Labelled, labels.scores_as_labels, LABELS, "answers"),
    Check(Labelled, labels.spellings_of_no_value, LABELS),
    Check(Labelled, labels.lookalikes, LABELS),
    Check(Labelled, sets.indicators_as_sets, LABELS, "sets"),
    Check(Labelled, sets.sequences_as_sets, LABELS, "sets"),
    Check(Labelled, sets.other_separator, LABELS, "sets"),
    Check(Labelled, sets.sets_as_labels, LABELS),
    Check(Labelled, sets.only_empty_sets, LABELS, "sets"),
    Check(Labelled, namings.numbers_beside_names, LABELS, "text"),
    Check(Labelled, namings.other_naming, LABELS),
    Check(Labelled, scores.probabilities_as_logits, SCORES, "scores"),
    Check(Labelled, scores.two_scales, SCORES, "scores"),
    Check(Scored, scores.positive_under_other_name, SCORES),
    Check(Scored, scores.baseline_by_other_rule, SCORES),
    Check(Scored, scores.opposite_baseline, SCORES),
    Check(Scored, scores.against_predictions, SCORES),
    Check(Scored, scores.unlike_probabilities, SCORES),
)
_BY_SUBJECT = {check.subject: [other for other in CHECKS if other.subject is check.subject] for check in CHECKS}


def judge(
    subject: Pair | Choice | Stacked | Matched | Counted | Labelled | Scored, on_doubt: str | None
) -> list[Found]:
    """The findings, unless a doubt refuses."""
    findings = []
    has: dict[Input, bool] = {}
    if isinstance(subject, (Counted, Labelled)):
        plan, has_text = subject.plan, subject.origin.has_text
        has_sets = plan.task.has_sets and not plan.task.has_spans
        has = {"table": plan.has_header, "text": has_text, "sets": has_sets, "scores": Y_SCORE in plan.names}
        has["answers"] = isinstance(subject, Labelled) and bool(subject.answers)
    for check in _BY_SUBJECT[type(subject)]:
        if check.needs and not has[check.needs]:
            continue
        for doubt in check.suspect(subject):
            if doubt.code and on_doubt != "warn":
                fixes = [*doubt.fixes, AS_SENT]
                raise ClassmetricsError(doubt.code, doubt.cause, fixes=fixes, doubt=check.suspect.__name__)
            findings.append(Found(check.finding, doubt.cause))
    return findings


def one_of_each(findings: Iterable[Found]) -> Iterator[Found]:
    """A code stands once in a report."""
    by_code: dict[str, list[Found]] = {}
    for found in findings:
        by_code.setdefault(found.code, []).append(found)
    for first, *others in by_code.values():
        messages = list(dict.fromkeys(found.message for found in (first, *others)))
        yield first._replace(message=" ".join(messages[:3]))

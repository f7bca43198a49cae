"""From outcomes to results: the order in which the formulas run."""

import numpy as np

from classmetrics.core.comparison import compare_rows, deltas, paired_interval
from classmetrics.core.estimates import estimate
from classmetrics.core.intervals import own_interval, set_intervals, statistics, z_score
from classmetrics.core.metrics import RatioTable, ratio_table
from classmetrics.core.outcomes import Outcomes
from classmetrics.core.results import Conventions, Estimate, Results
from classmetrics.core.scoring import add_score_metrics


def measure(outcomes: Outcomes, conventions: Conventions) -> Results:
    evidence, table = outcomes.evidence, ratio_table(conventions.beta)
    rows = outcomes.cells.sum(outcomes.mass.rows)
    estimates = [estimate(model, table, conventions.zero_division) for model in outcomes.models]
    if not rows.all():  # zero_division is for a ratio of a report; a group with no rows has no report
        for scopes in estimates:
            for metric in scopes["micro"].values():
                metric.value = np.where(rows, metric.value, np.nan)

    unanswered = [outcomes.cells.sum(outcomes.mass.rows * ~answered) for answered in evidence.answered]
    counted = {
        "rows": rows,
        "rows_dropped": evidence.dropped[0] + evidence.dropped[1],
        "rows_unanswered": unanswered[0],
    }
    results = Results(
        labels=evidence.labels,
        classes=outcomes.slots.take(outcomes.shown),
        label=outcomes.label[outcomes.shown],
        rows={name: Estimate(value.astype(np.int64)) for name, value in counted.items()},
        model=estimates[0],
    )
    if len(estimates) > 1:
        results.baseline = estimates[1]
        results.baseline_unanswered = unanswered[1].astype(np.int64)
        results.delta = deltas(results.model, results.baseline, table)
        results.comparison = compare_rows(outcomes)
    if conventions.confidence_level:
        _add_intervals(results, outcomes, table, z_score(conventions.confidence_level))
    if evidence.scores:
        add_score_metrics(results, evidence.scores, conventions)
    return results


def _add_intervals(results: Results, outcomes: Outcomes, table: RatioTable, z: float) -> None:
    """The models go in step, so that each statistic serves both its own interval and the paired one."""
    for in_step in zip(*(statistics(model, table, z) for model in outcomes.models), strict=True):
        scope, names, ours = in_step[0]
        set_intervals(results.model[scope], names, own_interval(ours, z), least=0)
        for _, _, theirs in in_step[1:]:
            set_intervals(results.baseline[scope], names, own_interval(theirs, z), least=0)
            set_intervals(results.delta[scope], names, paired_interval(ours, theirs, z), least=-1)

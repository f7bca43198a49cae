"""From outcomes to results: the order in which the formulas run."""

import numpy as np

from classmetrics.core.comparison import add_paired_intervals, compare_rows, deltas
from classmetrics.core.estimates import estimate
from classmetrics.core.intervals import add_intervals, z_score
from classmetrics.core.metrics import ratio_table
from classmetrics.core.outcomes import Outcomes
from classmetrics.core.results import Conventions, Estimate, Results
from classmetrics.core.scoring import add_score_metrics


def measure(outcomes: Outcomes, conventions: Conventions) -> Results:
    evidence, table = outcomes.evidence, ratio_table(conventions.beta)
    z = z_score(conventions.confidence_level) if conventions.confidence_level else None
    rows = outcomes.cells.sum(outcomes.mass.rows)
    estimates = [estimate(model, table, conventions.zero_division) for model in outcomes.models]
    for model, scopes in zip(outcomes.models, estimates, strict=True):
        if not rows.all():  # zero_division is for a ratio of a report; a group with no rows has no report
            for name in ("micro", "overall"):
                for metric in scopes[name].values():
                    metric.value = np.where(rows, metric.value, np.nan)
        if z:
            add_intervals(scopes, model, table, z)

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
        if z:
            add_paired_intervals(results.delta, outcomes, table, z)
    if evidence.scores:
        add_score_metrics(results, evidence.scores, conventions)
    return results

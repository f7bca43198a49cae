"""Findings about the rows that lack truth."""

from collections.abc import Iterator, Mapping

import numpy as np

from classmetrics.core.arrays import Segments, fill
from classmetrics.core.checks.findings import Found, group_phrase
from classmetrics.core.monitoring.drift import GROSS_SHIFT, LEAST_REFERENCE_WINDOWS, Shift
from classmetrics.core.monitoring.estimation import Estimation
from classmetrics.core.monitoring.strata import Imbalance, Strata
from classmetrics.core.monitoring.traffic import Traffic
from classmetrics.core.results import MOST_LABELS, Results
from classmetrics.errors import class_phrase, classes_phrase

_NO_ESTIMATE = Found(
    "no_estimate",
    "Nothing is estimated: too many rows have no truth to borrow, from rows of the same group and prediction.",
)


def of_estimates(
    traffic: Traffic, strata: Strata, measured: list[Results], estimations: list[Estimation], are_shown: bool
) -> Iterator[list[list[Found]]]:
    """For the whole, and then for each group."""
    causes = [_cause(traffic, own) for own in strata.of_whole]
    of_groups = {group: [_cause(traffic, own)] for group, own in strata.of_groups.items()}
    if of_groups and not any(own.cause == "prediction" for own in strata.of_whole):
        group, own = next(iter(strata.of_groups.items()))
        causes.insert(0, _cause(traffic, own, f" in {group_phrase(traffic.scored.group_ids[group])}"))
    every = zip(({0: causes} if causes else {}, of_groups), measured, estimations, strict=False)
    for (uneven, results, estimation), groups in zip(every, (traffic.groups.as_one(), traffic.groups), strict=False):
        findings = _left_out(traffic, groups, estimation) if are_shown else [[] for _ in range(groups.count)]
        for group, found in uneven.items():
            message = f"{' '.join(own.message for own in found)} {_correction(group, results, estimation)}"
            findings[group].insert(0, found[0]._replace(message=message))
        yield findings


def _left_out(traffic: Traffic, groups: Segments, estimation: Estimation) -> list[list[Found]]:
    findings = [[_NO_ESTIMATE] * (not is_made) for is_made in estimation.is_made.tolist()]
    rows, estimated = groups.sum(traffic.mass.rows), estimation.results.rows["rows"].value
    for group in (estimation.is_made & (estimated < rows)).nonzero()[0].tolist():
        message = (
            f"The estimate leaves out {rows[group] - estimated[group]:,.0f} of {rows[group]:,.0f} rows: no row of "
            "their kind has truth. A class that is seldom predicted may be missing from it, or too good in it."
        )
        findings[group].append(Found("rows_not_estimated", message))
    return findings


def _cause(traffic: Traffic, imbalance: Imbalance, where: str = "") -> Found:
    cause, row, share, others = imbalance
    labels = traffic.labels_predicted(row)[:MOST_LABELS] if cause == "prediction" else []
    if cause == "weight":
        message = (
            f"The rows with truth hold {share:.1%} of the weight, where rows picked at random would hold {others:.1%}. "
            "If a queue went by weight, group by whether a row met its rule."
        )
        return Found("truth_missing_unevenly", message)
    if cause in ("score", "baseline"):
        what = "the score" if cause == "score" else "whether the baseline agrees"
        message = f"Within a prediction, the share with truth depends on {what}: {share:.1%} against {others:.1%}."
        return Found("truth_missing_unevenly", message)
    which = f"predicted {classes_phrase(labels)}" if labels else "with no prediction"
    if cause == "group":
        which = f"with {group_phrase(traffic.scored.group_ids[traffic.groups.index[row]]._replace(window_start=None))}"
    message = f"Truth is there for {share:.1%} of the rows {which}{where}, and for {others:.1%} of the others."
    return Found("truth_missing_unevenly", message, labels)


def _correction(group: int, measured: Results, estimation: Estimation) -> str:
    if not estimation.is_made[group]:
        return "The measured numbers do not hold for all rows."
    ours, corrected = measured.classes.slices[group], estimation.results
    there = corrected.place_of(measured.classes.index[ours], measured.label[ours])
    changes = []
    for name in ("precision", "recall"):
        before, after = (own.model["per_class"][name].certain[0] for own in (measured, corrected))
        before, after = before[ours], np.append(after, np.nan)[there]
        if len(before) and (size := fill(abs(after - before), 0)).any():
            most = size.argmax()
            label = class_phrase(measured.names(ours)[most])
            changes.append(
                (size[most], f"the {name} of {label} is about {after[most]:.3f} (measured: {before[most]:.3f})")
            )
    before, after = (own.model["macro"]["f1"].value[group] for own in (measured, corrected))
    numbers = [*([max(changes)[1]] if changes else []), f"macro F1 is about {after:.3f} (measured: {before:.3f})"]
    thresholds = " For a threshold, take the estimate's." * (estimation.thresholds is not None)
    return f"For all rows, {', and '.join(numbers)}.{thresholds}"


def drift(traffic: Traffic, shifts: Mapping[int, Shift], estimation: Estimation | None) -> Iterator[Found]:
    ids = traffic.scored.group_ids
    if not shifts:
        yield Found("short_reference", "No window follows reference_until, so none was tested for drift.")
    if untested := [group for group, shift in shifts.items() if shift.is_clear is None and not shift.is_tested]:
        message = (
            f"Drift cannot be detected in {len(untested):,} of {len(shifts):,} later windows: that takes "
            f"{LEAST_REFERENCE_WINDOWS} windows of the same group before reference_until."
        )
        yield Found("short_reference", message, groups=[ids[group] for group in untested[:MOST_LABELS]])
    if blind := [group for group, shift in shifts.items() if shift.is_blind]:
        message = (
            f"Drift cannot be ruled out in {len(blind):,} of {len(shifts):,} later windows: the reference varies so "
            f"much, or they have so few rows, that a change in {GROSS_SHIFT:.0%} of the predictions or scores could go "
            "unnoticed. Read the distances, or choose a steadier reference or another window."
        )
        yield Found("unsteady_reference", message, groups=[ids[group] for group in blind[:MOST_LABELS]])
    clear = [group for group, shift in shifts.items() if shift.is_clear]
    if not clear:
        return
    clear.sort(key=lambda group: -max(shifts[group].predictions, shifts[group].scores or 0))
    worst = shifts[clear[0]]
    labels = traffic.scored.labels[worst.label : worst.label + 1]
    message = (
        f"{len(clear):,} of {len(shifts):,} later windows {'lies' if len(clear) == 1 else 'lie'} clearly beyond the "
        f"spread of the reference. In the furthest, {group_phrase(ids[clear[0]])}, "
        f"{class_phrase(labels[0]) if labels else 'no answer'} is {worst.share:.1%} of the predictions, against "
        f"{worst.share_before:.1%} before."
    )
    if worst.scores is not None:
        message += f" The scores lie {worst.scores:.3f} apart."
    if estimation and estimation.is_forecast[clear].any():
        message += " Under drift, a forecast can be off by more than its interval says."
    yield Found("drift", message, labels, [ids[group] for group in clear[:MOST_LABELS]])

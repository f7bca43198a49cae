"""Findings that compare the groups with each other."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from classmetrics.core.arrays import Bools, Ints
from classmetrics.core.checks.findings import Found, group_phrase
from classmetrics.core.checks.significance import Contrast, weak_classes_in_groups, weak_groups
from classmetrics.core.evidence import GroupId, series_of
from classmetrics.core.monitoring.estimation import Estimation
from classmetrics.core.outcomes import Outcomes
from classmetrics.core.results import MOST_LABELS
from classmetrics.errors import class_phrase


def across_groups(measured: Outcomes, estimation: Estimation | None) -> Iterator[Found]:
    """Where the rows with truth were picked, a group may only seem weak. Then the estimate is compared instead."""
    outcomes, counted = (estimation.outcomes, estimation.is_sample) if estimation else (measured, measured.rows > 0)
    for found in chain(_weak_group(outcomes, counted), _weak_class_in_group(outcomes, counted)):
        yield found._replace(message=found.message + " These are estimates for all rows." * bool(estimation))


def _weak_group(outcomes: Outcomes, counted: Bools) -> Iterator[Found]:
    ids, contrast = outcomes.evidence.group_ids, weak_groups(outcomes, counted)
    if weak := sorted(contrast.is_weak.nonzero()[0].tolist(), key=contrast.share.__getitem__):
        group, share, rest = _worst(contrast, weak[0], ids, np.arange(len(ids)), counted)
        message = (
            f"{len(weak):,} of {len(ids):,} groups clearly get fewer rows right than the rest. The worst, "
            f"{_place(group, ids)}, gets {share:.1%} right against {rest:.1%} elsewhere."
        )
        yield Found("weak_group", message, groups=_led_by(group, [ids[other] for other in weak]))


def _weak_class_in_group(outcomes: Outcomes, counted: Bools) -> Iterator[Found]:
    ids, contrast = outcomes.evidence.group_ids, weak_classes_in_groups(outcomes, counted)
    weak = contrast.is_weak.nonzero()[0]
    if len(weak):
        weak = weak[np.argsort((contrast.share - contrast.rest)[weak].round(12), kind="stable")]
        labels = [outcomes.evidence.labels[label] for label in dict.fromkeys(outcomes.label[weak].tolist())]
        groups = [ids[group] for group in dict.fromkeys(outcomes.slots.index[weak].tolist())]
        peers = outcomes.label == outcomes.label[weak[0]]
        group, recall, rest = _worst(contrast, weak[0], ids, outcomes.slots.index, peers)
        message = (
            f"The recall of {class_phrase(labels[0])} is clearly lower in {_place(group, ids)}: {recall:.3f} "
            f"against {rest:.3f} elsewhere."
        )
        message += f" In all, {len(weak):,} pairs of class and group stand out so." * (len(weak) > 1)
        yield Found("weak_class_in_group", message, labels[:MOST_LABELS], _led_by(group, groups))


def _worst(
    contrast: Contrast, item: int, ids: list[GroupId], group_of: Ints, peers: Bools
) -> tuple[GroupId, float, float]:
    """With its share and the rest's. A segment that is weak throughout is named itself, and not its worst window."""
    group, series = ids[group_of[item]], series_of(ids).index[group_of]
    if shares := contrast.of_series(item, peers & (series == series[item]), peers):
        return group._replace(window_start=None), *shares
    return group, contrast.share[item], contrast.rest[item]


def _place(group: GroupId, ids: list[GroupId]) -> str:
    return group_phrase(group) + " over the whole period" * (group not in ids)


def _led_by(first: GroupId, groups: list[GroupId]) -> list[GroupId]:
    return [first, *(group for group in groups[:MOST_LABELS] if group != first)][:MOST_LABELS]

"""The largest difference between two groups, for each class."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from classmetrics.core.arrays import Floats, Ints, Range, fill
from classmetrics.core.evidence import GroupId
from classmetrics.core.inference.distributions import student, z_score
from classmetrics.core.inference.intervals import binomial_size, wilson
from classmetrics.core.metrics.formulas import table_of
from classmetrics.core.metrics.ratios import ClassRatios
from classmetrics.core.metrics.registry import GAP_RATIOS
from classmetrics.core.outcomes import Outcomes
from classmetrics.core.results import Estimate, Results, Scope


class Ends(NamedTuple):
    """Of one ratio: [lowest or highest, classes]."""

    group: Ints
    value: Floats


@dataclass(frozen=True)
class GroupGaps:
    results: Results  # with only the scope `per_class`
    ends: dict[str, Ends]
    group_ids: list[GroupId]


def find_gaps(groups: Outcomes, whole: Results, min_group_rows: int) -> GroupGaps:
    """For the classes that the whole shows."""
    level, estimates, ends = groups.conventions.confidence_level, {}, {}
    column = whole.place_of(0 * groups.label, groups.label)
    slots = groups.slots.index[column >= 0], column[column >= 0]

    def by_group(of_slots: Floats, of_absent_classes: Floats) -> Floats:
        """[groups, classes]"""
        dense = np.repeat(of_absent_classes[:, None], len(whole.label), axis=1)
        dense[slots] = of_slots[0, column >= 0]
        dense[groups.rows < max(min_group_rows, 1)] = np.nan
        return dense

    for name, ratio in GAP_RATIOS.items():
        if groups.has_spans and "tn" in ratio.misses:
            continue
        table, units = table_of((ratio,)), groups.sample.units
        own = ClassRatios(groups.models[0], table)
        values = by_group(own.certain[0], table(np.array([groups.total, *[0 * units] * 3]))[0])
        count = (~np.isnan(values)).sum(axis=0)
        group = np.array([fill(values, np.inf).argmin(axis=0), fill(values, -np.inf).argmax(axis=0)])
        is_tied = (group[0] == group[1]) & (count > 1)
        group[1, is_tied] = len(values) - 1 - (~np.isnan(values))[::-1].argmax(axis=0)[is_tied]
        ends[name] = Ends(group, np.where(count > 1, np.take_along_axis(values, group, axis=0), np.nan))
        estimates[name] = Estimate(gap := ends[name].value[1] - ends[name].value[0])
        if level:
            size = by_group(binomial_size(own.certain[0], own.variance, own.surprise), units)
            degrees = groups.sample.degrees_of_freedom(by_group(own.units, units))
            low, high = _interval(values, size, degrees, level)
            estimates[name] = Estimate(gap, None, (np.minimum(low, gap), np.maximum(high, gap)))
    results = whole._replace(models=[{"per_class": Scope.of(estimates)}], delta={}, comparison=Scope())
    return GroupGaps(results, ends, groups.evidence.group_ids)


def _interval(values: Floats, size: Floats, degrees: Floats | None, level: float) -> Range:
    """From Newcombe's (1998) limits for each pair of groups.

    Some pair differs by chance, so the lower limit allows for every pair, in both orders (Bonferroni). The true gap
    is one pair's, so the highest of their upper limits needs no such allowance.
    """
    count = (~np.isnan(values)).sum(axis=0)
    strict = np.array([z_score(1 - (1 - level) / max(own * (own - 1), 1)) for own in count.tolist()])
    low, high = _limits(values, size, student(strict, degrees))
    least = _furthest_pair(values, values - low, high - values, -1)
    low, high = _limits(values, size, student(z_score(level), degrees))
    return least.clip(0, 1), _furthest_pair(values, high - values, values - low, 1).clip(0, 1)


def _limits(values: Floats, size: Floats, z: Floats) -> Range:
    """A group of one cluster could have any value."""
    low, high = wilson(values, size, z)
    return fill(low, 0), fill(high, 1)


def _furthest_pair(values: Floats, of_higher: Floats, of_lower: Floats, sign: int) -> Floats:
    """The largest limit of a difference. Each end is improved in turn, which spares a look at every pair."""
    classes = np.arange(values.shape[1])
    is_other = np.arange(len(values))[:, None]

    def best(limits: Floats, partner: Ints) -> tuple[Ints, Floats]:
        limits = np.where(is_other != partner, fill(limits, -np.inf), -np.inf)
        return limits.argmax(axis=0), limits.max(axis=0)

    lower = fill(values - sign * of_lower, np.inf).argmin(axis=0)
    for _ in range(2):
        higher, _ = best(values - values[lower, classes] + sign * np.hypot(of_higher, of_lower[lower, classes]), lower)
        margin = sign * np.hypot(of_higher[higher, classes], of_lower)
        lower, limit = best(values[higher, classes] - values + margin, higher)
    return limit

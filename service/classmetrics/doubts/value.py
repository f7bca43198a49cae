"""A doubt, and the subjects of checks that are no step's result."""

from collections.abc import Sequence
from typing import NamedTuple

from classmetrics.columns.choice import Choice
from classmetrics.core.evidence import Evidence
from classmetrics.errors import Fix
from classmetrics.request.plan import Plan
from classmetrics.tally.resolve import Resolved
from classmetrics.tally.value import Origin, Tally

ENOUGH_ROWS = 10  # for a pattern to be no accident


class Doubt(NamedTuple):
    cause: str
    # The refusal's, where valid input all but never shows such evidence. On weaker evidence it is only a finding.
    code: str | None = None
    fixes: Sequence[Fix] = ()


class Counted(NamedTuple):
    tally: Tally
    plan: Plan

    @property
    def origin(self) -> Origin:
        return self.tally.origin


class Stacked(NamedTuple):
    """The first two of several tables that are read as one."""

    first: Choice
    second: Choice


class Scored(NamedTuple):
    resolved: Resolved
    evidence: Evidence

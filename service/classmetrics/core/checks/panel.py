"""Sends each gate to the numbers that it names: the measured ones, the estimated ones, the gaps, or drift."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import NamedTuple

from classmetrics.core.checks.drift_gates import check_drift_gate, judge_drift
from classmetrics.core.checks.gates import FAIL, INCONCLUSIVE, PASS, VERDICTS, WHOLE_SOURCES, Gate
from classmetrics.core.checks.judge import Judge, Judgement, MisnamedGate, Reason, Strictness
from classmetrics.core.inference.distributions import z_score
from classmetrics.core.lazy import cached_property
from classmetrics.core.metrics.registry import COUNT_METRICS, METRICS
from classmetrics.core.monitoring.drift import Shift
from classmetrics.core.monitoring.estimation import Estimation
from classmetrics.core.results import Results
from classmetrics.errors import Fix, invalid, quote

_ESTIMATES = {"p_value", *(metric.name for metric in METRICS if metric.is_estimate)}


class Doubts(NamedTuple):
    """Where a verdict cannot be taken as it comes."""

    atypical_groups: Sequence[int] = ()  # their rows with truth may be unlike the rest
    are_rows_picked: bool = False  # within groups, so that even a comparison of groups is doubtful
    exact_precisions: Set[int] = frozenset()  # the classes whose every prediction has its truth
    drifted_groups: Set[int] = frozenset()


@dataclass(frozen=True)
class Panel:
    """For the whole, or for the groups."""

    measured: Results
    find_class: Callable[[str], int | None]
    min_group_rows: int | None  # None for the whole
    estimation: Estimation | None
    is_estimate_shown: bool
    doubts: Doubts
    gaps: Results | None
    shifts: Mapping[int, Shift] | None  # by group, if there is a reference

    def comparisons(self, gate: Gate) -> int:
        judge = None if gate.source == "drift" else self._judge_of(gate)
        return judge.comparisons(gate) if judge else 0

    def judge(self, gate: Gate, strictness: Strictness | None) -> list[Judgement]:
        if gate.source == "drift":
            return self._of_drift(gate, strictness)
        if not (judge := self._judge_of(gate)):
            return [Judgement(gate, None, Reason.FOR_THE_WHOLE, [])] * self.measured.classes.count
        judged = judge.judge(gate, strictness)
        if judge is self._estimated:
            early = self._measured.judge(replace(gate, path=gate.path.removeprefix("estimated.")), strictness)
            return list(map(self._as_estimated, judged, early, range(len(judged))))
        if judge is not self._measured:  # gaps have no estimate
            return [_checked_against(own, None) for own in judged] if self.doubts.are_rows_picked else judged
        if self._estimated and self.doubts.atypical_groups and not self._is_exact(gate):
            corrected = self._estimated.judge(replace(gate, path=f"estimated.{gate.path}"), strictness)
            for group in self.doubts.atypical_groups:
                judged[group] = _checked_against(judged[group], corrected[group])
        return judged

    def _of_drift(self, gate: Gate, strictness: Strictness | None) -> list[Judgement]:
        check_drift_gate(gate, self.shifts)
        rows = self.measured.rows.value("rows") + self.measured.rows.value("rows_dropped")
        shifts = self.shifts if self.shifts and self.min_group_rows is not None else {}
        return judge_drift(gate, shifts, rows, self.min_group_rows or 0, strictness is not None)

    def _is_exact(self, gate: Gate) -> bool:
        """Whether its pass stands whichever other rows have truth."""
        if gate.path == "per_class.precision" and gate.label is not None:
            return self.find_class(gate.label) in self.doubts.exact_precisions
        if gate.metric in COUNT_METRICS:  # the other rows can only add to it
            return gate.sign > 0
        return gate.metric not in _ESTIMATES

    def _judge_of(self, gate: Gate) -> Judge | None:
        """None if the gate is not for groups."""
        source, refusal = gate.source, f"The gate {quote(gate.text)} names nothing in this report."
        if source in WHOLE_SOURCES and self.min_group_rows is not None:
            return None
        if source == "estimated" and not self.is_estimate_shown:
            raise invalid(refusal, Fix("To estimate the metrics of all rows", {"missing_truth": "estimate"}))
        if source != "gaps":
            return self._estimated if source == "estimated" else self._measured
        if not self.gaps:
            raise invalid(f"{refusal} It needs groups, and gaps in include.")
        return Judge(self.gaps, self.find_class, None, "gaps.")

    @cached_property
    def _measured(self) -> Judge:
        return Judge(self.measured, self.find_class, self.min_group_rows)

    @cached_property
    def _estimated(self) -> Judge | None:
        own = self.estimation
        return Judge(own.results, self.find_class, self.min_group_rows, "estimated.") if own else None

    def _as_estimated(self, judged: Judgement, early: Judgement, group: int) -> Judgement:
        assert self.estimation
        if not self.estimation.is_made[group]:
            return Judgement(judged.gate, VERDICTS[INCONCLUSIVE], Reason.NO_ESTIMATE, [])
        if not self.estimation.is_forecast[group]:  # more rows would change a count, not decide it
            return judged._replace(rows_needed=None) if judged.gate.metric in COUNT_METRICS else judged
        if group in self.doubts.drifted_groups and judged.verdict == VERDICTS[PASS]:
            return judged._replace(verdict=VERDICTS[INCONCLUSIVE], reason=Reason.DRIFTED)
        has_early_truth = group in self.doubts.atypical_groups and not self._is_exact(early.gate)
        if has_early_truth and (judged.verdict, early.verdict) == (VERDICTS[PASS], VERDICTS[FAIL]):
            return judged._replace(
                verdict=VERDICTS[INCONCLUSIVE], reason=Reason.EARLY_TRUTH_FAILS, other_value=early.value
            )
        reason = Reason.NO_TRACK_RECORD if judged.reason is Reason.NO_INTERVAL else judged.reason
        return judged._replace(rows_needed=None, reason=reason)  # more rows do not make a forecast surer


def _checked_against(measured: Judgement, estimated: Judgement | None) -> Judgement:
    """Where the rows with truth were picked, their verdict stands only if the estimate for all rows shares it."""
    if measured.verdict is None or (estimated and estimated.verdict == measured.verdict):
        return measured
    value = estimated.value if estimated else None
    return measured._replace(
        verdict=VERDICTS[INCONCLUSIVE],
        reason=Reason.UNEVEN_TRUTH if value is None else Reason.ESTIMATE_DISAGREES,
        labels=measured.labels or (estimated.labels if estimated and value is not None else []),
        rows_needed=None,
        other_value=value,
    )


def judge_all(
    panels: Sequence[Panel], gates: list[Gate], level: float | None, looks: float
) -> list[list[list[Judgement]]]:
    """[panels][groups][gates]"""
    try:
        return _judge_all(panels, gates, level, looks)
    except MisnamedGate as misnamed:
        raise misnamed.among(gates) from None


def _judge_all(
    panels: Sequence[Panel], gates: list[Gate], level: float | None, looks: float
) -> list[list[list[Judgement]]]:
    """One failure raises the alarm, so each must be rare enough for all gates and looks."""
    comparisons = round(looks * sum(panel.comparisons(gate) for panel in panels for gate in gates))
    strictness = None
    if level:  # Bonferroni's, and one-sided
        strict_z = z_score(1 - 2 * min((1 - level) / max(comparisons, 1), 0.49))
        strictness = Strictness(z_score(level), strict_z, comparisons, is_repeated=looks > 1)
    return [list(map(list, zip(*(panel.judge(gate, strictness) for gate in gates), strict=True))) for panel in panels]

"""Judges each gate in each group."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from classmetrics.core.arrays import ROUNDING, Ints, Label, Segments
from classmetrics.core.checks.gates import FAIL, INCONCLUSIVE, PASS, VERDICTS, Gate
from classmetrics.core.inference.power import Shortfall
from classmetrics.core.metrics.registry import METRICS, SCORE_METRICS, Need
from classmetrics.core.results import AVERAGES, MOST_LABELS, Estimate, Results, Scope
from classmetrics.errors import ClassmetricsError, Fix, invalid, nearest, quote

_AVERAGE = re.compile(rf"\b({'|'.join(AVERAGES)})\.")


class Reason(Enum):
    """Why a gate came out as it did, where the numbers do not say."""

    SMALL_GROUP = auto()
    NO_SUCH_CLASS = auto()
    ABSENT_CLASS = auto()
    UNDEFINED = auto()
    NO_INTERVAL = auto()
    UNDEFINED_PARTS = auto()
    TOO_FEW_ROWS = auto()
    PERHAPS_CHANCE = auto()
    PERHAPS_CHANCE_ON_A_SCHEDULE = auto()
    FOR_THE_WHOLE = auto()
    NO_ESTIMATE = auto()
    NO_TRACK_RECORD = auto()
    DRIFTED = auto()
    EARLY_TRUTH_FAILS = auto()
    UNEVEN_TRUTH = auto()
    ESTIMATE_DISAGREES = auto()
    BASELINE_IS_BETTER = auto()
    CLASSES_SEEN = auto()
    FOR_LATER_WINDOWS = auto()
    DRIFT_UNTESTED = auto()
    DRIFT_UNCLEAR = auto()
    NO_WINDOW = auto()
    NO_TRUTH = auto()


class Judgement(NamedTuple):
    gate: Gate
    verdict: str | None  # None where the gate does not apply
    reason: Reason | None
    labels: list[Label]
    value: float | None = None
    bounds: tuple[float, float] | None = None
    interval: tuple[float, float] | None = None
    rows_needed: int | None = None
    comparisons: int = 0  # in the whole report, at every look
    other_value: float | None = None  # the estimated or the measured one, where that disagrees
    classes: int = 0  # that a gate on every class has judged


def deciding(judgements: Sequence[Judgement]) -> int:
    """Of one gate's results, the position of the one with the worst verdict, and of those the worst value."""

    def standing(position: int) -> tuple[int, float]:
        own = judgements[position]
        return (*VERDICTS, None).index(own.verdict), math.inf if own.value is None else own.gate.sign * own.value

    return min(range(len(judgements)), key=standing)


class MisnamedGate(Exception):
    """A fix replaces all the gates, so it is made where all are known."""

    def __init__(self, cause: str, gate: Gate, paths: list[str]) -> None:
        self.cause, self.gate, self.paths = cause, gate, paths

    def among(self, gates: list[Gate]) -> ClassmetricsError:
        fixes = []
        for path in self.paths:
            texts = [gate.with_path(path) if gate.text == self.gate.text else gate.text for gate in gates]
            fixes.append(Fix(f"To gate on {path}", {"gates": texts}))
        return invalid(self.cause, *fixes)


class Strictness(NamedTuple):
    z: float  # of the intervals
    strict_z: float  # that a failure must reach
    comparisons: int
    is_repeated: bool  # they count the runs of a schedule


class _Paths(Mapping[str, Estimate]):
    """Estimates by a gate's path, from the scopes by how their paths start."""

    def __init__(self, scopes: Mapping[str, Scope]) -> None:
        self._scopes = scopes

    def __getitem__(self, path: str) -> Estimate:
        name = path.rpartition(".")[2]
        return self._scopes[path.removesuffix(name)][name]

    def __iter__(self) -> Iterator[str]:
        return (start + name for start, scope in self._scopes.items() for name in scope)

    def __len__(self) -> int:
        return sum(map(len, self._scopes.values()))


class Judge:
    def __init__(
        self, results: Results, find_class: Callable[[str], int | None], min_group_rows: int | None, prefix: str = ""
    ) -> None:
        """`min_group_rows` is at least 1, or None for the whole request. Every path starts with `prefix`."""
        self.results, self.find_class, self.is_grouped = results, find_class, min_group_rows is not None
        self.rows = results.rows.value("rows")
        self.is_gated = self.rows >= (min_group_rows or 0)
        scopes: dict[str, Scope] = {"": results.rows, "comparison.": results.comparison}
        for whose, model in (*zip(("", "baseline."), results.models, strict=False), ("delta.", results.delta)):
            scopes |= {f"{whose}{name}.": scope for name, scope in model.items()}
        self.paths = _Paths({prefix + start: scope for start, scope in scopes.items()})
        self.absent = np.zeros(len(results.label), bool)
        if "support" in (per_class := results.model["per_class"]):
            self.absent = per_class.value("support") + per_class.value("predicted") == 0

    def comparisons(self, gate: Gate) -> int:
        """How many values could fail it by chance."""
        interval, (items, groups) = self._look_up(gate).interval, self._items(gate)
        return int((self.is_gated[groups.index] & ~np.isnan(interval[0][items])).sum()) if interval else 0

    def judge(self, gate: Gate, strictness: Strictness | None) -> list[Judgement]:
        """The gate's result in each group."""
        estimate, (items, groups) = self._look_up(gate), self._items(gate)
        verdicts = gate.verdicts(*(estimate.interval or estimate.certain))[items]
        is_known = ~np.isnan(estimate.certain[0] + estimate.value)[items]
        is_known &= ~self.absent[items] if gate.is_of_classes else True
        verdicts[~is_known] = INCONCLUSIVE
        is_beyond, growth = verdicts == FAIL, np.full(groups.count, np.nan)
        has_doubts = np.count_nonzero(verdicts != PASS)
        if strictness and estimate.interval and has_doubts:
            z, strict_z = strictness.z, strictness.strict_z
            shortfall = Shortfall.of(estimate, items, gate.sign, gate.bound, z)
            if is_beyond.any():
                verdicts[is_beyond & ~shortfall.is_beyond(strict_z, z)] = INCONCLUSIVE
            low, high = (own[items] for own in estimate.certain)
            is_off_bound = is_known & ((low > gate.bound + ROUNDING) | (high < gate.bound - ROUNDING))
            if (verdicts == INCONCLUSIVE).any():
                growth = shortfall._replace(size=np.where(is_off_bound, shortfall.size, np.nan)).growth(
                    groups, strict_z, z
                )

        order = np.lexsort((gate.sign * estimate.value[items], verdicts, groups.index))  # the worst first
        blamed = self._blamed(gate) if has_doubts and not gate.is_of_classes else None
        judged = []
        for group, own in enumerate(groups.slices):
            if own.start == own.stop:
                verdict = None if self.is_grouped else VERDICTS[INCONCLUSIVE]
                judgement = Judgement(gate, verdict, Reason.NO_SUCH_CLASS, [])
            else:
                worst = order[own.start]
                causes = blamed[group] if blamed else items[order[own][verdicts[order[own]] == verdicts[worst]]]
                judgement = self._judgement(gate, estimate, items[worst], verdicts[worst], causes, is_beyond[worst])
                if verdicts[worst] == INCONCLUSIVE and strictness:
                    needed = _round_up(max(growth[group] * self.rows[group], self.rows[group] + 1))
                    judgement = judgement._replace(rows_needed=needed, comparisons=strictness.comparisons)
                    if strictness.is_repeated and judgement.reason is Reason.PERHAPS_CHANCE:
                        judgement = judgement._replace(reason=Reason.PERHAPS_CHANCE_ON_A_SCHEDULE)
                elif verdicts[worst] == PASS:
                    judgement = self._qualified(judgement, group, own.stop - own.start)
            if not self.is_gated[group]:
                judgement = judgement._replace(verdict=None, labels=[], reason=Reason.SMALL_GROUP, rows_needed=None)
            judged.append(judgement)
        return judged

    def _qualified(self, passed: Judgement, group: int, classes: int) -> Judgement:
        """For bounds that say less than they seem to."""
        gate, comparison = passed.gate, self.results.comparison
        # The test is two-sided, but whoever asks for a small p-value wants a better model.
        if (
            gate.metric == "p_value"
            and gate.sign < 0
            and comparison["broken"].value[group] > comparison["fixed"].value[group]
        ):
            return passed._replace(verdict=VERDICTS[FAIL], reason=Reason.BASELINE_IS_BETTER)
        if gate.is_of_classes and gate.label is None and classes != self.results.listed:
            return passed._replace(reason=Reason.CLASSES_SEEN, classes=classes)
        return passed

    def _look_up(self, gate: Gate) -> Estimate:
        if estimate := self.paths.get(gate.path):
            return estimate
        parts = gate.path.split(".")
        lacking = set(parts) - {part for path in self.paths for part in path.split(".")}
        needs = {metric.name: metric.needs.value for metric in METRICS if metric.needs}
        needs |= {
            "samples": Need.LABEL_SETS.value,
            "clusters": "the column cluster, which cluster_column names in a table",
        }
        need = next((need for name, need in needs.items() if name in lacking), None)
        if not need and parts[0] in ("baseline", "delta", "comparison"):
            if parts[-1] in SCORE_METRICS:
                need = "the columns y_score and y_baseline_score" if ".".join(parts[1:]) in self.paths else None
            elif parts[0] in lacking:
                need = "a baseline: the column y_baseline, or with files, the option baseline"
        cause = f"The gate {quote(gate.text)} names nothing in this report."
        if need:
            raise invalid(f"{cause} It needs {need}.")
        if not (meant := self._near(gate.path)):
            raise invalid(f"{cause} Paths look like macro.f1, overall.accuracy or per_class[rare].recall.")
        raise MisnamedGate(f"{cause} Did you mean {meant[0]}?", gate, meant)

    def _near(self, path: str) -> list[str]:
        """A metric without its scope, or a slip."""
        for scopes in (("overall",), ("macro", "micro", "per_class")):
            if scoped := [f"{scope}.{path}" for scope in scopes if f"{scope}.{path}" in self.paths]:
                return scoped
        return list(filter(None, [nearest(path, self.paths)]))

    def _items(self, gate: Gate) -> tuple[Ints, Segments]:
        """Which of the estimate's values the gate is about, and the group of each."""
        if not gate.is_of_classes:
            return np.arange(len(self.rows)), Segments(np.arange(len(self.rows)), len(self.rows))
        items = np.arange(len(self.results.label))
        items = items if gate.label is None else items[self.results.label == self.find_class(gate.label)]
        return items, self.results.classes.take(items)

    def _blamed(self, gate: Gate) -> list[Ints]:
        """An average is blamed on the classes that are undefined or on the wrong side of the bound."""
        causes = np.zeros(0, int)
        path, is_average = _AVERAGE.subn("per_class.", gate.path, count=1)
        if is_average and (by_class := self.paths.get(path)):
            causes = (gate.verdicts(*by_class.certain) != PASS).nonzero()[0]
            causes = causes[np.lexsort((gate.sign * by_class.value[causes], self.results.classes.index[causes]))]
        return [causes[own] for own in self.results.classes.take(causes).slices]

    def _judgement(
        self, gate: Gate, estimate: Estimate, item: int, verdict: int, causes: Ints, is_beyond: bool
    ) -> Judgement:
        value, (low, high) = estimate.value[item].item(), (bound[item].item() for bound in estimate.certain)
        interval = None
        if estimate.interval and not np.isnan(estimate.interval[0][item]):
            interval = estimate.interval[0][item].item(), estimate.interval[1][item].item()
        reason = None
        if gate.is_of_classes and self.absent[item]:
            reason = Reason.ABSENT_CLASS
        elif math.isnan(low) or math.isnan(value):
            reason = Reason.UNDEFINED
        elif estimate.interval and not interval:
            reason = Reason.NO_INTERVAL
        elif verdict == INCONCLUSIVE:
            is_straddled = gate.verdicts(np.array(low), np.array(high)) == INCONCLUSIVE
            reason = (
                Reason.PERHAPS_CHANCE if is_beyond else Reason.UNDEFINED_PARTS if is_straddled else Reason.TOO_FEW_ROWS
            )
        labels = [] if verdict == PASS else self.results.names(causes[:MOST_LABELS])
        return Judgement(
            gate, VERDICTS[verdict], reason, labels, None if math.isnan(value) else value, (low, high), interval
        )


def _round_up(rows: float) -> int | None:
    """To two digits, which is as much as the estimate is worth."""
    if math.isnan(rows):
        return None
    unit = 10 ** max(int(math.log10(rows)) - 1, 0)
    return int(math.ceil(rows / unit) * unit)

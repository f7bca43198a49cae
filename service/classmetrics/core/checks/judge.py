"""Judges each gate in each group."""

import math
import re
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from classmetrics.core.arrays import Ints, Label
from classmetrics.core.checks.gates import INCONCLUSIVE, PASS, VERDICTS, Gate
from classmetrics.core.metrics.registry import METRICS, Need
from classmetrics.core.results import AVERAGES, MOST_LABELS, Estimate, Results, Scope
from classmetrics.errors import invalid, quote, suggest


class Reason(Enum):
    """Why a gate came out as it did, where the numbers do not say."""

    SMALL_GROUP = auto()
    NO_SUCH_CLASS = auto()
    ABSENT_CLASS = auto()
    UNDEFINED = auto()
    NO_INTERVAL = auto()
    UNDEFINED_PARTS = auto()
    TOO_FEW_ROWS = auto()


class Judgement(NamedTuple):
    gate: Gate
    verdict: str | None  # None where the gate does not apply
    reason: Reason | None
    labels: list[Label]
    value: float | None = None
    bounds: tuple[float, float] | None = None
    interval: tuple[float, float] | None = None


class Judge:
    def __init__(self, results: Results, find_class: Callable[[str], int | None], with_intervals: bool) -> None:
        self.results, self.find_class, self.with_intervals = results, find_class, with_intervals
        scopes: dict[str, Scope] = {"": results.rows, "comparison.": results.comparison}
        for prefix, model in (*zip(("", "baseline."), results.models, strict=False), ("delta.", results.delta)):
            scopes |= {f"{prefix}{name}.": scope for name, scope in model.items()}
        self.paths = {prefix + name: estimate for prefix, scope in scopes.items() for name, estimate in scope.items()}
        per_class = results.model["per_class"]
        self.absent = (per_class["support"].value == 0) & (per_class["predicted"].value == 0)

    def judge(self, gate: Gate, min_group_rows: int | None) -> list[Judgement]:
        """The gate's result in each group. `min_group_rows` is at least 1, or None for the whole request."""
        estimate = self._look_up(gate)
        verdicts = gate.verdicts(*(estimate.interval or estimate.certain))
        verdicts[np.isnan(estimate.certain[0]) | np.isnan(estimate.value)] = INCONCLUSIVE
        judged = (self._judge_classes if "per_class." in gate.path else self._judge_groups)(gate, estimate, verdicts)
        if min_group_rows is not None:
            for group, rows in enumerate(self.results.rows["rows"].value.tolist()):
                if rows < min_group_rows:
                    judged[group] = judged[group]._replace(verdict=None, labels=[], reason=Reason.SMALL_GROUP)
                elif judged[group].reason is Reason.NO_SUCH_CLASS:
                    judged[group] = judged[group]._replace(verdict=None)
        return judged

    def _look_up(self, gate: Gate) -> Estimate:
        if gate.path in self.paths:
            return self.paths[gate.path]
        needs = dict.fromkeys(("baseline", "delta", "comparison"), "the column y_baseline")
        needs |= {metric.name: metric.needs.value for metric in METRICS if metric.needs}
        needs["samples"] = Need.LABEL_SETS.value
        lacking = set(gate.path.split(".")) - {part for path in self.paths for part in path.split(".")}
        need = next((need for name, need in needs.items() if name in lacking), None)
        way_out = f" It needs {need}." if need else suggest(gate.path, self.paths)
        way_out = way_out or " Paths look like macro.f1, overall.accuracy or per_class[rare].recall."
        raise invalid(f"The gate {quote(gate.text)} names nothing in this report.{way_out}")

    def _judge_classes(self, gate: Gate, estimate: Estimate, verdicts: Ints) -> list[Judgement]:
        results = self.results
        verdicts[self.absent] = INCONCLUSIVE
        gated = np.arange(len(verdicts))
        if gate.label is not None:
            gated = gated[results.label == self.find_class(gate.label)]
        gated = gated[np.lexsort((gate.sign * estimate.value[gated], verdicts[gated], results.classes.index[gated]))]
        judged = []
        for own in results.classes.take(gated).slices:
            classes = gated[own]
            if not len(classes):
                judged.append(Judgement(gate, VERDICTS[INCONCLUSIVE], Reason.NO_SUCH_CLASS, []))
                continue
            verdict = verdicts[classes[0]]
            causes = classes[:0] if verdict == PASS else classes[verdicts[classes] == verdict]
            worst = self._judgement(gate, estimate, classes[0], verdict, causes)
            judged.append(worst._replace(reason=Reason.ABSENT_CLASS) if self.absent[classes[0]] else worst)
        return judged

    def _judge_groups(self, gate: Gate, estimate: Estimate, verdicts: Ints) -> list[Judgement]:
        """An average is blamed on the classes that are undefined or on the wrong side of the bound."""
        causes = np.zeros(0, int)
        by_class = self.paths.get(re.sub(rf"\b({'|'.join(AVERAGES)})\.", "per_class.", gate.path, count=1))
        if by_class is not None and by_class is not estimate:
            causes = (gate.verdicts(*by_class.certain) != PASS).nonzero()[0]
            causes = causes[np.lexsort((gate.sign * by_class.value[causes], self.results.classes.index[causes]))]
        return [
            self._judgement(gate, estimate, group, verdict, causes[:0] if verdict == PASS else causes[own])
            for group, (verdict, own) in enumerate(zip(verdicts, self.results.classes.take(causes).slices, strict=True))
        ]

    def _judgement(self, gate: Gate, estimate: Estimate, item: int, verdict: int, causes: Ints) -> Judgement:
        value, (low, high) = estimate.value[item].item(), (bound[item].item() for bound in estimate.certain)
        interval = None
        if estimate.interval and not np.isnan(estimate.interval[0][item]):
            interval = estimate.interval[0][item].item(), estimate.interval[1][item].item()
        reason = None
        if math.isnan(low) or math.isnan(value):
            reason = Reason.UNDEFINED
        elif self.with_intervals and not estimate.interval:
            reason = Reason.NO_INTERVAL
        elif verdict == INCONCLUSIVE:
            reason = Reason.UNDEFINED_PARTS if low < high else Reason.TOO_FEW_ROWS
        labels = self.results.names(causes[:MOST_LABELS])
        return Judgement(
            gate, VERDICTS[verdict], reason, labels, None if math.isnan(value) else value, (low, high), interval
        )

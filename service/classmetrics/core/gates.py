"""Gates: conditions on the results, each with one of three verdicts."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from classmetrics.core.arrays import ROUNDING, Floats, Ints
from classmetrics.core.findings import MOST_LABELS
from classmetrics.core.results import Estimate, Results, Scope
from classmetrics.errors import invalid, quote, suggest

VERDICTS = ("fail", "inconclusive", "pass")  # worst first
FAIL, INCONCLUSIVE, PASS = range(3)
_SYNTAX = re.compile(
    r"(?P<head>[\w.]+)(?:\[(?P<label>.*)\](?P<tail>[\w.]*))?\s*(?P<sign>[<>])=\s*"
    r"(?P<bound>[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?)",
    re.DOTALL,
)
_NEEDS = {
    "baseline|delta|comparison": "the column y_baseline",
    "fbeta": "beta",
    "top_k_accuracy": "top_k",
    "roc_auc|average_precision|log_loss|brier|ece": "the column y_score",
    "samples|subset_accuracy|hamming_loss": "multilabel input",
}


@dataclass(frozen=True)
class Gate:
    text: str
    path: str  # without the label
    label: str | None
    sign: int  # 1 for >=, -1 for <=
    bound: float

    @classmethod
    def parse(cls, text: str) -> "Gate":
        match = _SYNTAX.fullmatch(text.strip())
        if not match or (match["label"] is not None and not match["head"].endswith("per_class")):
            raise invalid(
                f"The gate {quote(text)} is not <path> >= <number> or <path> <= <number>. "
                'Write it like "macro.f1 >= 0.8" or "per_class[rare].recall >= 0.3".'
            )
        label = match["label"] and match["label"].strip()
        if label and label.startswith('"'):
            try:
                label = json.loads(label)
            except ValueError:
                raise invalid(f"The label in the gate {quote(text)} is not a JSON string.") from None
        sign = 1 if match["sign"] == ">" else -1
        return cls(text, match["head"] + (match["tail"] or ""), label, sign, float(match["bound"]))

    def verdicts(self, low: Floats, high: Floats) -> Ints:
        """Pass or fail only if the whole range does. NaN does neither."""
        worst, best = (low, high) if self.sign > 0 else (high, low)
        passes, fails = (
            (self.sign * (worst - self.bound) >= -ROUNDING),
            (self.sign * (best - self.bound) < -ROUNDING),
        )
        return np.where(passes, PASS, np.where(fails, FAIL, INCONCLUSIVE))


def worst_verdict(verdicts: Iterable[str | None]) -> str | None:
    return min((verdict for verdict in verdicts if verdict), key=VERDICTS.index, default=None)


class Judge:
    def __init__(self, results: Results, find_class: Callable[[str], int | None], with_intervals: bool) -> None:
        self.results, self.find_class, self.with_intervals = results, find_class, with_intervals
        scopes: dict[str, Scope] = {"": results.rows, "comparison.": results.comparison}
        for prefix, model in (("", results.model), ("baseline.", results.baseline), ("delta.", results.delta)):
            scopes |= {f"{prefix}{name}.": scope for name, scope in model.items()}
        self.paths = {prefix + name: estimate for prefix, scope in scopes.items() for name, estimate in scope.items()}
        per_class = results.model["per_class"]
        self.absent = (per_class["support"].value == 0) & (per_class["predicted"].value == 0)

    def judge(self, gate: Gate, min_group_rows: int | None) -> list[dict[str, Any]]:
        """The gate's result in each group. `min_group_rows` is at least 1, or None for the whole request."""
        estimate = self._look_up(gate)
        verdicts = gate.verdicts(*(estimate.interval or estimate.certain))
        verdicts[np.isnan(estimate.certain[0]) | np.isnan(estimate.value)] = INCONCLUSIVE
        judged = self._judge_classes if "per_class." in gate.path else self._judge_groups
        results = judged(gate, estimate, verdicts)
        if min_group_rows is not None:
            for result, rows in zip(results, self.results.rows["rows"].value.tolist(), strict=True):
                if rows < min_group_rows:
                    result |= {"verdict": None, "labels": [], "note": "The group is too small to gate."}
                elif result["note"] == _NO_SUCH_CLASS:
                    result["verdict"] = None
        return results

    def _look_up(self, gate: Gate) -> Estimate:
        if gate.path in self.paths:
            return self.paths[gate.path]
        parts = set(gate.path.split("."))
        present = {part for path in self.paths for part in path.split(".")}
        needs = [need for names, need in _NEEDS.items() if (parts - present) & set(names.split("|"))]
        way_out = f" It needs {needs[0]}." if needs else suggest(gate.path, self.paths)
        way_out = way_out or " Paths look like macro.f1, overall.accuracy or per_class[rare].recall."
        raise invalid(f"The gate {quote(gate.text)} names nothing in this report.{way_out}")

    def _judge_classes(self, gate: Gate, estimate: Estimate, verdicts: Ints) -> list[dict[str, Any]]:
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
                judged.append(self._result(gate, estimate, None, INCONCLUSIVE, classes))
                continue
            verdict = verdicts[classes[0]]
            causes = classes[:0] if verdict == PASS else classes[verdicts[classes] == verdict]
            judged.append(self._result(gate, estimate, classes[0], verdict, causes))
            if self.absent[classes[0]]:
                judged[-1]["note"] = "The class is in neither column."
        return judged

    def _judge_groups(self, gate: Gate, estimate: Estimate, verdicts: Ints) -> list[dict[str, Any]]:
        """An average is blamed on the classes that are undefined or on the wrong side of the bound."""
        causes = np.zeros(0, int)
        by_class = self.paths.get(re.sub(r"\b(macro|micro|weighted|samples)\.", "per_class.", gate.path, count=1))
        if by_class is not None and by_class is not estimate:
            causes = (gate.verdicts(*by_class.certain) != PASS).nonzero()[0]
            causes = causes[np.lexsort((gate.sign * by_class.value[causes], self.results.classes.index[causes]))]
        return [
            self._result(gate, estimate, group, verdict, causes[:0] if verdict == PASS else causes[own])
            for group, (verdict, own) in enumerate(zip(verdicts, self.results.classes.take(causes).slices, strict=True))
        ]

    def _result(self, gate: Gate, estimate: Estimate, item: int | None, verdict: int, causes: Ints) -> dict[str, Any]:
        value = None if item is None else estimate.value[item].item()
        result = {"gate": gate.text, "value": None if value != value else value, "verdict": VERDICTS[verdict]}
        if self.with_intervals:
            result["interval"] = None
            if item is not None and estimate.interval and not np.isnan(estimate.interval[0][item]):
                result["interval"] = {
                    "low": estimate.interval[0][item].item(),
                    "high": estimate.interval[1][item].item(),
                }
        result["labels"] = self.results.names(causes[:MOST_LABELS])
        result["note"] = _NO_SUCH_CLASS if item is None else self._note(estimate, item, verdict)
        return result

    def _note(self, estimate: Estimate, item: int, verdict: int) -> str | None:
        low, high = (bound[item] for bound in estimate.certain)
        if np.isnan(low) or np.isnan(estimate.value[item]):
            return "The value is undefined."
        if self.with_intervals and not estimate.interval:
            return "This metric has no interval, so it was judged on its value."
        if verdict == INCONCLUSIVE and low < high:
            return f"Undefined ratios leave the value anywhere from {low:.3f} to {high:.3f}."
        return "The interval holds the bound: more rows would decide it." if verdict == INCONCLUSIVE else None


_NO_SUCH_CLASS = "The report has no such class."

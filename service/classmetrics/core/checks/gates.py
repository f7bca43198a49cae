"""Gates: conditions on the results, each with one of three verdicts."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from classmetrics.core.arrays import ROUNDING, Floats, Ints
from classmetrics.errors import invalid, quote

VERDICTS = ("fail", "inconclusive", "pass")  # worst first
FAIL, INCONCLUSIVE, PASS = range(3)
WHOLE_SOURCES = ("rows", "gaps")  # gates on these are not for each group
_PATH = r"(?P<head>[\w.]+)(?:(?<=per_class)\[(?P<label>.*)\](?P<tail>[\w.]*))?"
_BOUND = r"\s*(?P<sign>[<>])=\s*(?P<bound>[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?)"
_SYNTAX = re.compile(_PATH + _BOUND, re.DOTALL)


def parse_path(text: str) -> tuple[str, str | None]:
    """A path without its label, and the label. What is no path at all is given back as it is."""
    match = re.fullmatch(_PATH, text.strip(), re.DOTALL)
    return _path_in(match, "metric") if match else (text, None)


def _path_in(match: re.Match[str], called: str) -> tuple[str, str | None]:
    label = match["label"] and match["label"].strip()
    if label and label.startswith('"'):
        try:
            label = json.loads(label)
        except ValueError:
            raise invalid(f"The label in the {called} {quote(match.string)} is not a JSON string.") from None
    return match["head"] + (match["tail"] or ""), label


@dataclass(frozen=True)
class Gate:
    text: str
    path: str  # without the label
    label: str | None
    sign: int  # 1 for >=, -1 for <=
    bound: float

    @classmethod
    def parse(cls, text: str) -> "Gate":
        if not (match := _SYNTAX.fullmatch(text.strip())):
            raise invalid(
                f"The gate {quote(text)} is not <path> >= <number> or <path> <= <number>. "
                'Write it like "macro.f1 >= 0.8" or "per_class[rare].recall >= 0.3".'
            )
        return cls(text, *_path_in(match, "gate"), 1 if match["sign"] == ">" else -1, float(match["bound"]))

    @property
    def is_of_classes(self) -> bool:
        return "per_class." in self.path

    @property
    def source(self) -> str:
        """The path's first part."""
        return self.path.partition(".")[0]

    @property
    def metric(self) -> str:
        """Its last part."""
        return self.path.rpartition(".")[2]

    def with_path(self, path: str) -> str:
        """The text of the same condition on another number."""
        if self.label is not None:
            path = path.replace("per_class.", f"per_class[{json.dumps(self.label, ensure_ascii=False)}].")
        return f"{path} {'>' if self.sign > 0 else '<'}= {self.text.rpartition('=')[2].strip()}"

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

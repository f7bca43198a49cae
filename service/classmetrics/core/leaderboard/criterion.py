"""The metric that models are ranked by."""

from typing import NamedTuple

from classmetrics.core.checks.gates import parse_path
from classmetrics.core.metrics.registry import Metric, metrics_in
from classmetrics.core.results import SCOPES
from classmetrics.errors import Fix, invalid, nearest, quote

_PATHS = {f"{scope}.{name}": metric for scope in SCOPES for name, metric in metrics_in(scope).items()}
_EXAMPLES = '"macro.f1", "overall.accuracy" or "per_class[cat].recall"'


class Criterion(NamedTuple):
    text: str
    scope: str
    metric: Metric
    label: str | None  # in the scope `per_class`

    @classmethod
    def parse(cls, text: str) -> "Criterion":
        path, label = parse_path(text)
        if path not in _PATHS:
            meant = [f"{scope}.{path}" for scope in ("overall", "macro")] + [nearest(path, _PATHS) or ""]
            known = [other for other in dict.fromkeys(meant) if other in _PATHS and not other.startswith("per_class")]
            fixes = [Fix(f"To rank by {other}", {"metric": other}) for other in known[:1]]
            raise invalid(f"The metric {quote(text)} is not known. Write it like {_EXAMPLES}.", *fixes)
        scope, metric = path.partition(".")[0], _PATHS[path]
        if not metric.is_estimate:
            raise invalid(f"{quote(text)} is a count of these rows, and cannot rank. Take a ratio, such as recall.")
        if metric.is_of_truth:
            raise invalid(f"{quote(text)} is the same for all models, and cannot rank.")
        if scope == "per_class" and label is None:
            raise invalid(
                f"The metric {quote(text)} has a value for each class. Name one, as in per_class[cat].{metric.name}."
            )
        return cls(text, scope, metric, label)

    @property
    def sign(self) -> int:
        """1 if more is better."""
        return -1 if self.metric.is_loss else 1

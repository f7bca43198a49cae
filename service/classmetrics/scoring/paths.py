"""The numbers that a scorer can give. They are checked when it is made, since a fold's error only becomes a warning."""

from collections.abc import Sequence
from typing import NamedTuple

from classmetrics.core.checks.gates import parse_path
from classmetrics.core.metrics.registry import SCORE_NEEDS, Metric, Need, metrics_in
from classmetrics.core.results import SCOPES
from classmetrics.errors import invalid, quote, suggest
from classmetrics.schemas.options import Options
from classmetrics.schemas.tasks import LABEL_SETS, SINGLE_LABELS, SPANS, Task

_METRICS = {
    f"{scope}.{name}": metric for scope in (*SCOPES, "span_errors") for name, metric in metrics_in(scope).items()
}
_OPTION_FOR = {Need.BETA: "beta", Need.TOP_K: "top_k", Need.ORDER: "ordinal"}
_TASKS_WITH = {
    Need.ONE_LABEL: [SINGLE_LABELS],
    Need.LABEL_SETS: [LABEL_SETS],
    Need.SPANS: [SPANS],
    Need.SEVERAL_LABELS: [LABEL_SETS, SPANS],
    **dict.fromkeys((Need.NEGATIVES, *SCORE_NEEDS), (SINGLE_LABELS, LABEL_SETS)),
}
NEGATED = "neg_"


class MetricPath(NamedTuple):
    text: str
    scope: str
    name: str
    label: str | None

    @classmethod
    def parse(cls, text: object, options: Options) -> "MetricPath":
        if not isinstance(text, str):
            raise invalid(f'A metric is a path such as "macro.f1", not {quote(text)}.')
        bare = text.strip().removeprefix(NEGATED)
        path, label = parse_path(bare)
        if path not in _METRICS:
            hint = suggest(path, _METRICS) or " Paths look like macro.f1, overall.accuracy or per_class[rare].recall."
            raise invalid(f"{quote(text)} is no metric that a scorer can give.{hint}")
        scope, _, name = path.partition(".")
        own = cls(bare, scope, name, label)
        if scope == "per_class" and label is None:
            raise invalid(f"{quote(text)} needs a class, as in per_class[rare].{name}.")
        if bare != text.strip() and not own.is_loss:
            raise invalid(f"{quote(text)} is no loss, so it is not negated. Ask for {bare}.")
        if own.metric.needs in _OPTION_FOR and not getattr(options, option := _OPTION_FOR[own.metric.needs]):
            raise invalid(f"{quote(text)} needs the option {option}.")
        return own

    @property
    def metric(self) -> Metric:
        return _METRICS[f"{self.scope}.{self.name}"]

    @property
    def is_loss(self) -> bool:
        """Counts of mistakes are losses too."""
        return self.metric.is_loss or self.name in ("fp", "fn") or self.scope == "span_errors"

    @property
    def key(self) -> str:
        """As in scikit-learn, the name says that a loss is negated."""
        return NEGATED * self.is_loss + self.text

    @property
    def needs_scores(self) -> bool:
        return self.metric.needs in SCORE_NEEDS

    @property
    def needs_probabilities(self) -> bool:
        return self.name in ("log_loss", "brier", "ece")

    def lack_in(self, task: Task) -> Need | None:
        """What it needs, and such rows do not have."""
        for need in (self.metric.needs, Need.SEVERAL_LABELS if self.scope == "samples" else None):
            if need in _TASKS_WITH and task not in _TASKS_WITH[need]:
                return need
        return None


def check_task(paths: Sequence[MetricPath], options: Options, tasks: Sequence[Task]) -> None:
    """One of the tasks must have all the metrics, and take all the options."""
    causes = [_unfit(paths, options, task) for task in tasks]
    if all(causes):
        raise invalid(causes[0])


def _unfit(paths: Sequence[MetricPath], options: Options, task: Task) -> str:
    for path in paths:
        if need := path.lack_in(task):
            return f"{quote(path.text)} cannot be given for {task.holds}. It needs {need.value}."
    if foreign := options.model_fields_set & task.foreign_options:
        return f"{min(foreign)} cannot apply to {task.holds}."
    return ""

"""What a row holds, and so which route scores it. Each task is declared once, and passed on as a value."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from classmetrics.errors import invalid
from classmetrics.schemas.options import NEED_SCORES, MultilabelOptions, SingleLabelOptions, SpanOptions
from classmetrics.schemas.roles import Y_BASELINE_SCORE, Y_CONFIDENCE, Y_SCORE, Role


@dataclass(frozen=True)
class Task:
    holds: str  # in a message: "one label a row"
    route: tuple[str, ...]  # its steps after /v1/evaluate or /v1/compare. Python and the command line have it as a flag
    options: type[BaseModel]  # those that no other task takes
    refused_roles: tuple[Role, ...] = ()
    has_sets: bool = False  # whether a row has any number of labels
    has_spans: bool = False  # whether each of those has a place in the row
    main_metric: str = "macro.f1"

    @cached_property
    def foreign_options(self) -> set[str]:
        """Those that it does not take."""
        names = {name for task in TASKS if task.options is not self.options for name in task.options.model_fields}
        names |= {f"{role.name}_column" for role in self.refused_roles}
        names |= {f"{role.name}_prefix" for role in self.refused_roles if role.has_prefix}
        return names | NEED_SCORES if Y_SCORE in self.refused_roles else names

    def flags_for(self, other: "Task") -> dict[str, Any]:
        """Those that turn this one into the other, as a `Fix` takes them."""
        return dict.fromkeys(self.route, False) | dict.fromkeys(other.route, True)


SINGLE_LABELS = Task("one label a row", (), SingleLabelOptions)
LABEL_SETS = Task("a set of labels a row", ("multilabel",), MultilabelOptions, (Y_CONFIDENCE,), has_sets=True)
SPANS = Task(
    "spans",
    ("spans",),
    SpanOptions,
    (Y_SCORE, Y_BASELINE_SCORE, Y_CONFIDENCE),
    has_sets=True,
    has_spans=True,
    main_metric="micro.f1",
)
TASKS = SINGLE_LABELS, LABEL_SETS, SPANS
TASK_FLAGS = ("multilabel", "spans")


def task_for(multilabel: bool = False, spans: bool = False) -> Task:
    """Python, the command line and fixes name the task by these flags."""
    if multilabel and spans:
        raise invalid("Set multilabel or spans, not both. A row of spans can have any number of classes.")
    return SPANS if spans else LABEL_SETS if multilabel else SINGLE_LABELS


def take_task(keywords: dict[str, Any]) -> Task:
    """The flags are taken out of them."""
    return task_for(keywords.pop("multilabel", False), keywords.pop("spans", False))

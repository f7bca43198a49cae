"""What a row holds, and so which route scores it. Each task is declared once, and passed on as a value."""

from dataclasses import dataclass
from functools import cached_property

from pydantic import BaseModel

from classmetrics.schemas.options import MultilabelOptions, SingleLabelOptions
from classmetrics.schemas.roles import Y_CONFIDENCE, Role


@dataclass(frozen=True)
class Task:
    holds: str  # in a message: "one label a row"
    route: tuple[str, ...]  # its steps after /v1/evaluate or /v1/compare
    options: type[BaseModel]  # those that no other task takes
    refused_roles: tuple[Role, ...] = ()
    has_sets: bool = False  # whether a cell of labels is a list of them

    @cached_property
    def foreign_options(self) -> set[str]:
        """Those that it does not take."""
        names = {name for task in TASKS if task.options is not self.options for name in task.options.model_fields}
        return names | {f"{role.name}_column" for role in self.refused_roles}


SINGLE_LABELS = Task("one label a row", (), SingleLabelOptions)
LABEL_SETS = Task("a set of labels a row", ("multilabel",), MultilabelOptions, (Y_CONFIDENCE,), has_sets=True)
TASKS = SINGLE_LABELS, LABEL_SETS


def task_for(multilabel: bool) -> Task:
    """Python, the command line and fixes name the task by this flag."""
    return LABEL_SETS if multilabel else SINGLE_LABELS

"""The routes that score. Each takes any body, but names one kind, for which a generated client gets a typed call."""

from dataclasses import dataclass
from typing import Literal, get_args

from classmetrics.schemas.options import COMPARE_ONLY, EVALUATE_ONLY, JOIN_OPTIONS
from classmetrics.schemas.tasks import LABEL_SETS, SINGLE_LABELS, SPANS, TASKS, Task

BodyKind = Literal["object", "table", "upload", "join"]


@dataclass(frozen=True)
class ScoringRoute:
    task: Task
    body: BodyKind  # what the spec says that it takes
    verb: Literal["evaluate", "compare"] = "evaluate"

    @property
    def steps(self) -> list[str]:
        return [self.verb, *self.task.route, *([] if self.body == "object" else [self.body])]

    @property
    def path(self) -> str:
        return "/v1/" + "/".join(self.steps)

    @property
    def needless_options(self) -> set[str]:
        """Those that cannot apply to its kind of body."""
        of_others = self.task.foreign_options | (EVALUATE_ONLY if self.verb == "compare" else COMPARE_ONLY)
        is_one_table = self.verb == "evaluate" and self.body != "join"
        return of_others | {*JOIN_OPTIONS} - {"id_column"} if is_one_table else of_others


SCORING_ROUTES = [
    *(ScoringRoute(task, body) for task in (SINGLE_LABELS, LABEL_SETS) for body in get_args(BodyKind)),
    # Each route lengthens the spec, so the rest are only those that a typed client needs. A table can go as an upload.
    *(ScoringRoute(SPANS, body) for body in get_args(BodyKind) if body != "table"),
    *(ScoringRoute(task, "object", "compare") for task in TASKS),
    ScoringRoute(SINGLE_LABELS, "upload", "compare"),
    ScoringRoute(SINGLE_LABELS, "join", "compare"),
]

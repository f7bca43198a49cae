"""The routes that score. Each takes any body, but names one kind, for which a generated client gets a typed call."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

from classmetrics.schemas.tasks import TASKS, Task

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


SCORING_ROUTES = [ScoringRoute(task, body) for task in TASKS for body in get_args(BodyKind)]
SCORING_ROUTES += [replace(route, verb="compare") for route in SCORING_ROUTES]

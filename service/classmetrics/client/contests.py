"""What a client sends for a comparison: the rows as they were read, side by side."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from classmetrics.client.payloads import SPENT, Payload, packed
from classmetrics.comparing import Contest
from classmetrics.core.arrays import Label
from classmetrics.errors import invalid
from classmetrics.outputs.document import finding_data
from classmetrics.outputs.leaderboard.summary import summary_of
from classmetrics.schemas.formats import Document
from classmetrics.schemas.roles import CLUSTER, COUNT, SQUARED_WEIGHT, WEIGHT, Y_SCORE
from classmetrics.schemas.tasks import LABEL_SETS
from classmetrics.tally.alignment import Aligned
from classmetrics.tally.grouping import at


@dataclass(frozen=True)
class ContestPayload(Payload):
    rows_dropped: int = 0
    verb: ClassVar[str] = "compare"

    @classmethod
    def of_contest(cls, contest: Contest) -> "ContestPayload":
        task, dropped = contest.runs[0].plan.task, int(contest.evidence.dropped.sum())
        return cls(task, *packed(_request(contest)), contest.options, contest.findings, rows_dropped=dropped)

    def completed(self, board: Document) -> Document:
        findings = [
            *map(finding_data, self.findings),
            *(one for one in board["findings"] if one["code"] == "never_true"),
        ]
        board = board | {"rows_dropped": self.rows_dropped, "findings": findings, "options": self.options}
        return board | {"summary": summary_of(board)}


def _request(contest: Contest) -> dict[str, Any]:
    """The labels have been read and the predictions made, so the service must do neither again."""
    evidence, mass = contest.evidence, contest.evidence.mass
    spent = SPENT | {"model_columns", "threshold", "unknown_prediction"}
    request = {name: value for name, value in contest.options.items() if name not in spent}
    request |= {"na_values": [], "on_doubt": "warn", "missing_prediction": "wrong"}
    request |= {"label_format": "sets"} if contest.runs[0].plan.task == LABEL_SETS else {}
    request["y_true"] = evidence.named(evidence.truth, np.ones(len(mass.rows), bool))
    if (mass.rows != 1).any():
        request[COUNT.name] = mass.rows.astype(np.int64).tolist()
    if mass.weighted:
        request[WEIGHT.name] = (mass.weight / mass.rows * mass.unit).tolist()
    if mass.weighted and COUNT.name in request:
        request[SQUARED_WEIGHT.name] = (mass.square / mass.rows * mass.unit**2).tolist()
    if evidence.membership:
        request[CLUSTER.name] = evidence.membership.cluster.tolist()
    order = next(filter(None, (run.classes.named_in("score_labels") for run in contest.runs)), [])
    request |= {"score_labels": (order := list(dict.fromkeys(order)))} if order else {}
    return request | {"models": [_model(*pair, order) for pair in zip(contest.names, contest.runs, strict=True)]}


def _model(name: str, run: Aligned, score_labels: list[Label]) -> dict[str, Any]:
    evidence = run.evidence
    model = {"name": name, "y_pred": evidence.named(evidence.predictions[0], evidence.answered[0])}
    for role, scores in run.scores.items():
        scored = at(run.classes.labels, np.array(run.binding.classes, int))
        if role is Y_SCORE and score_labels and set(scored) != set(score_labels):
            raise invalid(f"{run.called} has scores for other classes than the first model. Compare them in process.")
        columns = list(map(scored.index, score_labels)) if role is Y_SCORE and score_labels else 0
        model[role.name] = scores[:, columns].tolist()
    return model

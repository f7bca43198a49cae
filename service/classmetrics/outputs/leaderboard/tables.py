"""What the formats for people share: the ranking's figures, and the sentences that say how to read them."""

from typing import NamedTuple

from classmetrics.core.leaderboard.criterion import Criterion
from classmetrics.outputs.leaderboard.classes import ClassStanding
from classmetrics.outputs.tables import Figure, digits_apart, figure, limits_of
from classmetrics.schemas.formats import Document

RANK_RANGE = "A rank range is the best and the worst place that a model could truly have. All hold at once."
_MOST_DIGITS = 6


class ModelEntry(NamedTuple):
    name: str
    rank: int
    rank_low: int
    rank_high: int
    runs: int
    value: Figure
    delta: Figure | None  # the first model has none
    is_tied: bool | None  # None for a model without a value, of which nothing can be said
    unanswered: Figure

    @property
    def rank_range(self) -> str:
        return f"{self.rank_low}" + f"-{self.rank_high}" * (self.rank_high > self.rank_low)

    @property
    def tie(self) -> str | None:
        return None if self.is_tied is None else "best" if self.delta is None else "yes" if self.is_tied else "no"


def model_entries(board: Document) -> list[ModelEntry]:
    # A tie turns on whether an interval holds 0, so no limit may be rounded to it.
    ends = [end for model in board["ranking"] for end in limits_of(model["delta_interval"]) or ()]
    digits = min(digits_apart(3, 0, *ends), _MOST_DIGITS)
    return [
        ModelEntry(
            model["name"],
            model["rank"],
            model["rank_low"],
            model["rank_high"],
            model["runs"],
            Figure(model["value"], limits_of(model["interval"])),
            Figure(model["delta"], limits_of(model["delta_interval"]), is_change=True, digits=digits)
            if place
            else None,
            None if model["value"] is None else model["tied_with_best"],
            Figure(model["rows_unanswered"], is_count=True),
        )
        for place, model in enumerate(board["ranking"])
    ]


def has_runs(board: Document) -> bool:
    return any(model["runs"] > 1 for model in board["ranking"])


def has_unanswered(board: Document) -> bool:
    return any(model["rows_unanswered"] for model in board["ranking"])


def is_loss(board: Document) -> bool:
    return Criterion.parse(board["metric"]).metric.is_loss


def class_figures(standing: ClassStanding, metric: str) -> list[Figure]:
    """Of each model. Their intervals stay out, since they would be read as a test."""
    figures = (figure(row or {}, metric) or Figure(None) for row in standing.rows)
    return [own._replace(interval=None) for own in figures]

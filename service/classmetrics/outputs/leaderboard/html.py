"""The comparison as one self-contained page."""

from classmetrics.outputs.html import template
from classmetrics.outputs.leaderboard import grids
from classmetrics.outputs.leaderboard.classes import class_metric, class_standings
from classmetrics.outputs.leaderboard.picture import picture
from classmetrics.outputs.leaderboard.tables import RANK_RANGE, is_loss
from classmetrics.schemas.formats import Document

_PAGE = template("leaderboard.html")


def render(board: Document) -> bytes:
    standings = class_standings(board)
    return _PAGE.render(
        report=board,
        is_loss=is_loss(board),
        rank_range=RANK_RANGE,
        picture=picture(board),
        ranking=grids.ranking(board),
        standings=standings,
        class_metric=class_metric(board),
        by_class=grids.by_class(board, standings),
    ).encode()

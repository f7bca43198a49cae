"""The comparison as aligned tables for a terminal."""

from classmetrics.outputs import text
from classmetrics.outputs.leaderboard.sheets import class_sheet, ranking_sheet
from classmetrics.outputs.leaderboard.tables import RANK_RANGE
from classmetrics.schemas.formats import Document


def render(board: Document) -> bytes:
    ranking = ranking_sheet(board)._replace(note=RANK_RANGE)
    return text.write(
        [text.wrapped(board["summary"]), text.heading(board), ranking, class_sheet(board), text.findings(board)]
    )

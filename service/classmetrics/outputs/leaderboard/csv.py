"""The comparison's flat rows as CSV."""

from classmetrics.outputs.csv import write
from classmetrics.outputs.leaderboard.rows import COLUMNS, flat_rows
from classmetrics.schemas.formats import Document


def render(board: Document) -> bytes:
    return write(COLUMNS, flat_rows(board))

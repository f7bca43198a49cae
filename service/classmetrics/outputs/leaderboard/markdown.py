"""A short comparison for a pull request or a job summary, in GitHub's Markdown."""

from collections.abc import Iterator

from classmetrics.outputs import markdown
from classmetrics.outputs.figures import label_text
from classmetrics.outputs.leaderboard.sheets import class_sheet, ranking_sheet
from classmetrics.outputs.leaderboard.tables import RANK_RANGE
from classmetrics.outputs.numbers import SIZES
from classmetrics.outputs.sheets import Sheet
from classmetrics.schemas.formats import Document


def render(board: Document) -> bytes:
    return markdown.write(_blocks(board))


def _blocks(board: Document) -> Iterator[str | Sheet]:
    yield from ("### Model comparison", markdown.prose(board["summary"]), _heading(board))
    yield from (ranking_sheet(board), RANK_RANGE, class_sheet(board))
    yield from markdown.about_the_input(board)


def _heading(board: Document) -> str:
    sizes = [f"{name} {board[name]:,}" for name in SIZES if board.get(name) or name == "rows"]
    metric, level = markdown.code(label_text(board["metric"])), board["options"]["confidence_level"]
    return ", ".join([*sizes, f"metric {metric}", f"confidence_level {level}"])

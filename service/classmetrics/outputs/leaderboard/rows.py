"""The comparison as one flat table, with a row for each number of each model."""

from collections.abc import Iterator

from classmetrics.outputs.numbers import SIZES, Reported, measured
from classmetrics.outputs.rows import NUMBER_COLUMNS, FlatRow, number_cells
from classmetrics.schemas.formats import Document

COLUMNS = ("model", *NUMBER_COLUMNS)


def flat_rows(board: Document) -> Iterator[FlatRow]:
    """The whole ranking leads, so that a spreadsheet opens on it."""
    sizes = {name: board[name] for name in SIZES if name in board}
    for model in board["ranking"]:
        yield from ((model["name"], *number_cells(own)) for own in _standing(model, board["metric"]))
    for model in board["ranking"]:
        yield from ((model["name"], *number_cells(own)) for own in measured(sizes | model))


def _standing(model: Document, ranked_by: str) -> Iterator[Reported]:
    for name, value, interval in (
        ("rank", model["rank"], {"low": model["rank_low"], "high": model["rank_high"]}),
        ("value", model["value"], model["interval"]),
        ("delta", model["delta"], model["delta_interval"]),
        ("tied_with_best", int(model["tied_with_best"]), None),
        ("runs", model["runs"], None),
    ):
        yield Reported("ranking", ranked_by, None, name, value, interval)

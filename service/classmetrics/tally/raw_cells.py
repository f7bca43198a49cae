"""The columns that mistakes show and slices search. They are held as they came, a piece for each batch."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from classmetrics.core.arrays import Ints
from classmetrics.schemas.roles import Key
from classmetrics.values.codes import Column, cells_at


class RawPiece(NamedTuple):
    start: int  # the input row at which its batch starts
    rows: Ints  # those of the batch that it holds, in order
    columns: Mapping[Key, Column]
    separators: Mapping[Key, str]  # as in Table


def shifted(pieces: Sequence[RawPiece], rows: int) -> tuple[RawPiece, ...]:
    return tuple(piece._replace(start=piece.start + rows) for piece in pieces)


def with_only(pieces: Sequence[RawPiece], numbers: Ints) -> tuple[RawPiece, ...]:
    """`numbers` are input rows, in order."""
    return tuple(_taken(pieces, numbers))


def _taken(pieces: Sequence[RawPiece], numbers: Ints) -> Iterator[RawPiece]:
    edges = numbers.searchsorted([piece.start for piece in pieces[1:]])
    for piece, wanted in zip(pieces, np.split(numbers, edges), strict=False):
        if len(wanted) == len(piece.rows):
            yield piece
        elif len(rows := wanted - piece.start):
            places = piece.rows.searchsorted(rows)
            columns = {key: cells_at(cells, places) for key, cells in piece.columns.items()}
            yield piece._replace(rows=rows, columns=columns)

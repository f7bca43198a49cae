"""The package's join asks two things of all rows: whether any id matches, and whether any prediction repeats one.

So that each bucket answers as the whole would, it borrows the rows of an id that does. They are joined, and left out.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import RDD

from classmetrics.core.checks.findings import Found
from classmetrics.join.sides import read_times
from classmetrics.join.tables import repeated_ids
from classmetrics.schemas.options import Options
from classmetrics.values.times import Clock

from .pieces import PREDICTIONS, TRUTH, Piece

ANCHOR = "the anchor"  # the borrowed rows' file


class Survey(NamedTuple):
    anchors: list[tuple[int, list[Piece]]]  # each with its own bucket
    predictions: int  # between `since` and `until`
    repeats: int

    def lent_to(self, bucket: int) -> list[Piece]:
        return [piece for home, pieces in self.anchors if home != bucket for piece in pieces]

    def recounted(self, found: Found, files: int) -> Found:
        """Each bucket has counted only its own repeats."""
        return repeated_ids(self.repeats, self.predictions, files) if found.code == "repeated_ids" else found


def survey(buckets: "RDD[Any]", has_truth: bool, options: Options, times: str | None) -> Survey:
    """`times` is the predictions' column of them."""
    seen = buckets.mapPartitions(partial(_look, has_truth, options, times)).collect()
    matches, repeated, predictions, repeats = zip(*seen, strict=True)
    match, repeat = ([(home, rows) for home, rows in enumerate(kind) if rows][:1] for kind in (matches, repeated))
    is_both = any(piece.side == TRUTH for _, rows in repeat for piece in rows)
    return Survey(repeat if is_both else match and match + repeat, sum(predictions), sum(repeats))


def _look(has_truth: bool, options: Options, times: str | None, own: Iterator[Piece]) -> Iterator[Any]:
    pieces = sorted((piece for piece in own if piece.batch.rows), key=attrgetter("place"))
    true, predicted = ([piece for piece in pieces if piece.side == side] for side in (TRUTH, PREDICTIONS))
    timely = [_in_period(piece, options, times) for piece in predicted]
    matched = _ids(predicted).filter(pc.is_in(_ids(predicted), _ids(true))) if has_truth else _ids(predicted)
    counts = _ids(timely).value_counts()
    repeated = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
    match = _last_row(true, matched) + _last_row(predicted, matched)
    repeat = _last_row(true, repeated) + _last_row(timely, repeated) * 2
    yield match, repeat, len(_ids(timely)), len(_ids(timely)) - len(counts)


def _ids(pieces: Sequence[Piece]) -> pa.ChunkedArray:
    return pa.chunked_array([piece.ids for piece in pieces], pa.large_string())


def _last_row(pieces: Sequence[Piece], ids: Any) -> list[Piece]:
    """The last that has the first of `ids`, if there is one."""
    for piece in reversed(pieces) if len(ids) else ():
        if len(rows := np.flatnonzero(pc.equal(piece.ids, ids[0]))):
            return [piece.take(rows[-1:])._replace(file=ANCHOR)]
    return []


def _in_period(piece: Piece, options: Options, times: str | None) -> Piece:
    if times and (options.since or options.until):
        return piece.take(np.flatnonzero(read_times(piece.batch.columns[times], Clock(options))[1]))
    return piece

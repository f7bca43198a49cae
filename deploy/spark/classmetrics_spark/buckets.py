"""Joins predictions to their truth. Spark only brings equal ids together, and each bucket runs the package's join."""

import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from pyspark import RDD, StorageLevel

from classmetrics import pipeline
from classmetrics.columns.pairs import WITNESS, JoinSide, Pair, choose_pair
from classmetrics.columns.wanted import Wanted
from classmetrics.doubts.checks import judge
from classmetrics.errors import ClassmetricsError, invalid, naming
from classmetrics.formats.raw import RawTable
from classmetrics.intake.open_side import OpenSide
from classmetrics.intake.pairs import tables_to_score
from classmetrics.request.value import Request
from classmetrics.schemas.roles import TIMESTAMP, Y_PRED, Y_TRUE, keys_of
from classmetrics.sources.source import OpenFile, Sides
from classmetrics.values.spellings import TOTAL

from .anchors import ANCHOR, survey
from .executors import refusing, unless_refused
from .loading import Spread
from .parts import Part, without_rows
from .pieces import PREDICTIONS, SIDES, TRUTH, Piece, dealt, pieces_of
from .summing import Counted, add, total

BUCKET_ROWS = 2_000_000  # of both sides


class _Side(NamedTuple):
    names: Sequence[str]
    first: RawTable  # without its rows
    wanted: Wanted


def count_joined(predictions: Spread, truth: Spread, request: Request) -> Counted:
    if twice := set(predictions.head.names) & set(truth.head.names):
        raise invalid(f"{min(twice)} is named as both predictions and truth.")
    opened = OpenSide(truth.head, Y_TRUE, request), OpenSide(predictions.head, Y_PRED, request)
    pair = choose_pair(*(one.side for one in opened))
    judge(pair, request.options.on_doubt)
    if not pair.ids[TRUTH] and not (truth.is_ordered and predictions.is_ordered):
        raise invalid("The rows of a table have no position to match by. Name their ids with id_column.")
    if request.options.repeated_truth == "last" and not truth.is_ordered:
        raise invalid("repeated_truth needs files, because the rows of a table have no order.")
    spreads, used = (truth, predictions), [list(choice.names.values()) for choice in (pair.truth, pair.predictions)]
    sides = [
        _Side(spread.head.names[:3], without_rows(one.first, names), one.side.wanted)
        for spread, one, names in zip(spreads, opened, used, strict=True)
    ]
    true, predicted = (spreads[side].map(partial(_read, side, sides, request), used[side]) for side in SIDES)
    pieces = predicted.union(true).persist(StorageLevel.DISK_ONLY)
    try:
        return _count_buckets(pieces, sides, request, pair)
    finally:
        pieces.unpersist()


def _read(side: int, sides: Sequence[_Side], request: Request, parts: Iterator[Part]) -> Iterator[Piece]:
    pair = choose_pair(*(JoinSide(one.first.sample, one.wanted) for one in sides))  # a choice cannot be pickled
    chosen = pair.truth if side == TRUTH else pair.predictions
    with naming(f"In {chosen.wanted.called}"):
        for part in parts:
            yield from pieces_of(part, side, sides[side].first, chosen, request)


def _count_buckets(pieces: "RDD[Any]", sides: Sequence[_Side], request: Request, pair: Pair) -> Counted:
    # Matching by position needs all rows in one place. So do doubts about a guessed id, and a total.
    is_whole = not pair.ids[TRUTH] or bool(keys_of(WITNESS, pair.truth.columns))
    rows, findings = [0, 0], []
    for side, size, found, ends_in_total in unless_refused(pieces.map(_outline).collect()):
        rows[side] += size
        findings += [one for one in found if one not in findings]
        is_whole |= ends_in_total
    if (count := math.ceil(sum(rows) / BUCKET_ROWS)) > 1 and is_whole:
        print("One task joins all rows. To spread them, name id_column, and remove any total.", file=sys.stderr)
    count = 1 if is_whole else max(count, 1)
    buckets = pieces.flatMap(partial(dealt, buckets=count)).partitionBy(count, int).values()
    if count == 1:
        tally, plan, found = total(buckets.mapPartitions(refusing(lambda own: [_join(own, sides, request)])))
        return tally, plan, [*findings, *found]
    whole = survey(buckets, rows[TRUTH] > 0, request.options, pair.predictions.columns.get(TIMESTAMP))
    if not whole.anchors:  # no id matches, or there is no prediction. The package sees that in any rows of each side
        some = pieces.filter(lambda piece: piece.batch.rows)
        _join([one for side in SIDES for one in some.filter(lambda p, s=side: p.side == s).take(1)], sides, request)

    def task(bucket: int, own: Iterator[Piece]) -> Iterable[Any]:
        return refusing(lambda own: [_join([*own, *whole.lent_to(bucket)], sides, request)])(own)

    try:
        tally, plan, found = total(buckets.mapPartitionsWithIndex(task))
    except ClassmetricsError as refusal:
        raise refusal.within(f"In one of {count:,} buckets of ids") from None
    return tally, plan, [*findings, *(whole.recounted(one, len(sides[PREDICTIONS].names)) for one in found)]


def _outline(piece: Piece | ClassmetricsError) -> Any:
    if isinstance(piece, ClassmetricsError):
        return piece
    last_id = "".join(piece.ids[-1:].to_pylist())  # the package knows a total by its file's number of rows
    return piece.side, piece.batch.rows, piece.findings, bool(TOTAL.fullmatch(last_id))


def _join(own: Iterable[Piece], sides: Sequence[_Side], request: Request) -> Counted:
    pieces = sorted(own, key=lambda piece: (piece.file == ANCHOR, piece.place))

    def source(side: int) -> Part:
        names, first, _ = sides[side]
        files = []
        for (name, separator), same in groupby((p for p in pieces if p.side == side), attrgetter("file", "separator")):
            batches, sample = [piece.batch for piece in same], replace(first.sample, separator=separator)
            files.append(OpenFile(name, replace(first, sample=sample, read=lambda _, own=batches: iter(own))))
        return Part(names, lambda _: iter(files or [OpenFile(names[0], first)]))

    tables = tables_to_score(Sides(source(PREDICTIONS), source(TRUTH)), request)
    return pipeline.count((table for table in tables if not table.source.startswith(ANCHOR)), request, add=add)

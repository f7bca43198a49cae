"""The tally: what was read, before any rule has judged it. Merging two gives what reading both would."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, groupby
from operator import itemgetter

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from classmetrics.core.mass import Mass
from classmetrics.formats.raw import Skipped
from classmetrics.schemas.roles import Key
from classmetrics.tally.raw_cells import shifted
from classmetrics.tally.rows import Rows
from classmetrics.values.vocabulary import Vocabulary, unite


class Origin(Struct, frozen=True):
    """Where the rows came from, and what became of the other lines."""

    sources: tuple[tuple[str, int], ...] = ()  # each file's name, and its rows
    rows_counted: int = 0  # the sum of the `count` column
    rows_in_other_periods: int = 0
    skipped: tuple[tuple[Skipped, int], ...] = ()
    joined_lines: str = ""  # as in Batch
    has_text: bool = False  # whether some cells came without types
    score_orders: frozenset[tuple[Key, ...]] = frozenset()  # how the tables order their score columns
    times: tuple[int, ...] = ()  # the first and the last of the rows' times, if they have any
    broken_spans: int = 0  # of the truth, which `scheme` has left out

    @property
    def rows(self) -> int:
        return sum(rows for _, rows in self.sources)

    def place(self, row: int) -> str:
        for source, rows in self.sources:
            if row < rows:
                return row_in(source, row)
            row -= rows
        raise IndexError(row)

    @staticmethod
    def merge(parts: Sequence["Origin"]) -> "Origin":
        sources = groupby((source for part in parts for source in part.sources), itemgetter(0))
        skipped: dict[Skipped, int] = {}
        for kind, lines in (pair for part in parts for pair in part.skipped):
            skipped[kind] = skipped.get(kind, 0) + lines
        times = [time for part in parts for time in part.times]
        return Origin(
            tuple((name, sum(rows for _, rows in same)) for name, same in sources),
            sum(part.rows_counted for part in parts),
            sum(part.rows_in_other_periods for part in parts),
            in_order(skipped),
            next((part.joined_lines for part in parts if part.joined_lines), ""),
            any(part.has_text for part in parts),
            frozenset(order for part in parts for order in part.score_orders),
            (min(times), max(times)) if times else (),
            sum(part.broken_spans for part in parts),
        )


def in_order(skipped: Mapping[Skipped, int]) -> tuple[tuple[Skipped, int], ...]:
    return tuple((kind, skipped[kind]) for kind in Skipped if skipped.get(kind)) if skipped else ()


def row_in(source: str, row: int) -> str:
    return f"row {row + 1:,}" + (f" of {source}" if source else "")


class Tally(Struct, frozen=True):
    origin: Origin
    rows: Rows | None = None  # None if no row is left to score
    vocabularies: Mapping[Key, Vocabulary] = {}

    @property
    def size(self) -> int:
        """How much of it a merge can make smaller: its cells, or where rows do not merge, its distinct values."""
        return len(self.rows) if self.rows and self.rows.can_merge else sum(map(len, self.vocabularies.values()))

    @staticmethod
    def merge(parts: Sequence["Tally"]) -> "Tally":
        """The sum of tallies that have the same columns."""
        origin = Origin.merge([part.origin for part in parts])
        starts = accumulate((part.origin.rows for part in parts), initial=0)
        filled = [
            (part.rows, part.vocabularies, start) for part, start in zip(parts, starts, strict=False) if part.rows
        ]
        if not filled:
            return Tally(origin)
        first, vocabularies, start = filled[0]
        if len(filled) == 1:
            moved = replace(first, number=first.number + start, raw=shifted(first.raw, start)) if start else first
            return Tally(origin, moved, vocabularies)
        all_rows = [rows for rows, _, _ in filled]
        united, ids = {}, {}
        for key in vocabularies:
            united[key], new_ids = unite([values[key] for _, values, _ in filled])
            ids[key] = np.concatenate([new.take(rows.ids[key]) for rows, new in zip(all_rows, new_ids, strict=True)])
        joined = Rows(
            ids,
            {key: np.concatenate([rows.set_sizes[key] for rows in all_rows]) for key in first.set_sizes},
            {role: np.concatenate([rows.scores[role] for rows in all_rows]) for role in first.scores},
            {role: tuple(piece for rows in all_rows for piece in rows.tags[role]) for role in first.tags},
            Mass.join([rows.mass for rows in all_rows]),
            np.concatenate([rows.number + start for rows, _, start in filled]),
            min(rows.spared for rows in all_rows),
            tuple(piece for rows, _, start in filled for piece in shifted(rows.raw, start)),
            {key: np.concatenate([rows.places[key] for rows in all_rows]) for key in first.places},
        )
        return Tally(origin, joined.merged(), united)

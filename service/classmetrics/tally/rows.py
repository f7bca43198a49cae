"""Rows as arrays, between a table's raw columns and the evidence."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

import numpy as np
import pyarrow as pa
from msgspec import Struct
from msgspec.structs import replace

from classmetrics.core.arrays import Bools, Floats, Ints
from classmetrics.core.mass import Mass, first_of_each, merge, pack
from classmetrics.schemas.roles import Key, Role
from classmetrics.tally.raw_cells import RawPiece, with_only
from classmetrics.values.ids import code_ids

MOST_SPARED = 10_000  # past this, all rows are held


class Rows(Struct, frozen=True):
    """Rows, or cells of merged rows. Labels, categories and windows are positions in their column's vocabulary."""

    ids: Mapping[Key, Ints]  # one a row; for label sets, one for each label of each row, end to end
    set_sizes: Mapping[Key, Ints]  # for the columns that hold label sets
    scores: Mapping[Role, Floats]  # [rows, columns]
    tags: Mapping[Role, tuple[pa.Array, ...]]  # id columns such as the cluster, with an array for each batch
    mass: Mass
    number: Ints  # the first input row that each cell stands for, counting from 0
    spared: int = 0  # so many of the first rows with each truth and prediction stay cells of their own
    raw: tuple[RawPiece, ...] = ()  # it has at least the rows in `number`
    places: Mapping[Key, Ints] = {}  # for spans: the start and the end of each label in `ids`

    def __len__(self) -> int:
        return len(self.number)

    @property
    def can_merge(self) -> bool:
        """Scores, ids and label sets seldom repeat, so their rows stay as they are."""
        return not (self.scores or self.tags or self.set_sizes or self.spared > MOST_SPARED)

    def take(self, rows: Ints | Bools, mass: Mass | None = None) -> "Rows":
        """The chosen rows. With label sets or id columns, `rows` must be a mask, not positions."""
        sizes = self.set_sizes

        def filtered(pieces: tuple[pa.Array, ...]) -> tuple[pa.Array, ...]:
            flags = np.split(rows, list(accumulate(map(len, pieces)))[:-1])
            return tuple(piece.filter(kept) for piece, kept in zip(pieces, flags, strict=True) if kept.any())

        return Rows(
            {key: ids[np.repeat(rows, sizes[key]) if key in sizes else rows] for key, ids in self.ids.items()},
            {key: lengths[rows] for key, lengths in sizes.items()},
            {role: scores[rows] for role, scores in self.scores.items()},
            {role: filtered(pieces) for role, pieces in self.tags.items()},
            mass or self.mass.take(rows),
            self.number[rows],
            self.spared,
            self.raw,
            {key: places[np.repeat(rows, sizes[key])] for key, places in self.places.items()} if self.places else {},
        )

    def holding(self, key: Key, is_wanted: Sequence[bool]) -> Bools:
        """The rows whose column `key` holds a wanted value. `is_wanted` has a flag for each value of its vocabulary."""
        found = np.zeros(len(self), bool)
        row = np.arange(len(self)).repeat(self.set_sizes.get(key, 1))
        found[row[np.array(is_wanted, bool)[self.ids[key]]]] = True
        return found

    def merged(self) -> "Rows":
        if not self.can_merge:
            return self
        return self._merged_but_first() if self.spared else self.take(*merge(list(self.ids.values()), self.mass))

    def _merged_but_first(self) -> "Rows":
        """Which rows are wrong is known only once the label rules have run, so some of every kind are spared."""
        labels = [ids for key, ids in self.ids.items() if key.role.holds == "labels"]
        index, size = pack(list(self.ids.values()))
        if self.spared > 1:
            spared = first_of_each(*((index, size) if len(labels) == len(self.ids) else pack(labels)), self.spared)
            index = index.astype(np.int64, copy=any(index is ids for ids in self.ids.values()))
            index[spared] = size + np.arange(len(spared))
        first, mass = merge([index], self.mass)
        order = first.argsort()  # so that the next merge spares the same rows
        rows = self.take(first[order], mass.take(order))
        return replace(rows, raw=with_only(self.raw, rows.number))

    def merged_by_score(self) -> "Rows":
        """Merges rows that also agree in their scores and id columns. Cells keep the order of their first rows."""
        tags = [code_ids(pieces).codes for pieces in self.tags.values()]
        first, mass = merge([*self.ids.values(), *self.score_ids(), *tags], self.mass)
        is_first = np.zeros(len(self), bool)
        is_first[first] = True
        return self.take(is_first, mass.take(first.argsort()))

    def score_ids(self) -> list[Ints]:
        return [np.unique(column, return_inverse=True)[1] for scores in self.scores.values() for column in scores.T]

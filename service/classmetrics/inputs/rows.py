"""Rows as arrays, between a table's raw columns and the evidence."""

from dataclasses import dataclass, field

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Ints
from classmetrics.core.tally import Mass, merge


@dataclass
class Rows:
    """Rows, or cells of merged rows. Labels and group values are ids in their column's vocabulary."""

    keys: dict[str, Ints]
    mass: Mass
    number: Ints  # of the first row that each stands for, counting from 0 across all tables
    scores: Floats | None = None  # [rows, columns]
    sets: dict[str, tuple[Ints, Ints]] = field(default_factory=dict)  # each row's number of labels; the labels

    def take(self, rows: Ints | Bools, mass: Mass | None = None) -> "Rows":
        return Rows(
            {key: ids[rows] for key, ids in self.keys.items()},
            mass or self.mass.take(rows),
            self.number[rows],
            None if self.scores is None else self.scores[rows],
            {key: (lengths[rows], items[np.repeat(rows, lengths)]) for key, (lengths, items) in self.sets.items()},
        )

    def merged(self) -> "Rows":
        return self.take(*merge(list(self.keys.values()), self.mass))

    @staticmethod
    def join(parts: list["Rows"]) -> "Rows":
        first = parts[0]
        return Rows(
            {key: np.concatenate([part.keys[key] for part in parts]) for key in first.keys},
            Mass.join([part.mass for part in parts]),
            np.concatenate([part.number for part in parts]),
            None if first.scores is None else np.concatenate([part.scores for part in parts]),
            {
                key: (np.concatenate([p.sets[key][0] for p in parts]), np.concatenate([p.sets[key][1] for p in parts]))
                for key in first.sets
            },
        )

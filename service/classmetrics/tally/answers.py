"""Predictions that match no class."""

import heapq
from collections import Counter
from dataclasses import dataclass

import numpy as np

from classmetrics.core.arrays import Bools
from classmetrics.schemas.roles import Y_TRUE, Role
from classmetrics.tally.classes import Classes
from classmetrics.tally.rows import Rows
from classmetrics.values.spellings import Value


@dataclass(frozen=True)
class Answers:
    """The rows of each value, among rows that have a true label."""

    truth: Counter[Value]  # a listed class is here too
    matched: Counter[Value]
    unmatched: Counter[Value]

    @property
    def rows(self) -> int:
        return self.matched.total() + self.unmatched.total()

    def commonest(self, most: int) -> list[Value]:
        """Ties go by the text, so that the order of the rows has no say."""
        return heapq.nsmallest(most, self.unmatched, key=lambda answer: (-self.unmatched[answer], repr(answer)))

    def rows_of(self, answers: list[Value]) -> int:
        return sum(map(self.unmatched.__getitem__, answers))


def answers_of(model: Role, rows: Rows, classes: Classes, lacks_truth: Bools) -> Answers | None:
    """None if every prediction is a true or a listed class."""
    listed, predicted = classes.named_in("labels"), classes.ids[model.name].tolist()
    known_ids = {*classes.ids["y_true"].tolist(), *range(len(listed)), classes.missing}
    if known_ids.issuperset(predicted):
        return None
    known = np.array(list(map(known_ids.__contains__, predicted)))

    def rows_by_value(role: Role, members: Bools | bool) -> Counter[Value]:
        values, found = classes.values[role.name], Counter[Value]()
        mass = rows.mass.rows * ~lacks_truth
        mass = np.repeat(mass, rows.set_sizes[role]) if role in rows.set_sizes else mass
        counts = np.bincount(rows.ids[role], mass, len(values)) * members
        for position in counts.nonzero()[0].tolist():
            found[values[position]] += int(counts[position])
        del found[None]
        return found

    truth = rows_by_value(Y_TRUE, True)
    truth.update(dict.fromkeys(listed, 0))
    return Answers(truth, rows_by_value(model, known), rows_by_value(model, ~known))

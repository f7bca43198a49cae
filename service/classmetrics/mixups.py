"""What a Python report keeps beside its reply, so that a confusion matrix can be drawn unasked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from classmetrics.core.arrays import Floats, Ints, Label
from classmetrics.core.evidence import Conventions, Evidence
from classmetrics.core.metrics.confusions import Pairs, pairs_of
from classmetrics.core.outcomes import Outcomes


@dataclass(eq=False, slots=True)  # reports are compared, and arrays have no one answer to that
class Mixups:
    """The occupied cells of the matrix of all rows. A class is its position in `labels`; one past the last is none."""

    labels: list[Label]
    truth: Ints
    prediction: Ints
    size: Floats

    @classmethod
    def of(cls, evidence: Evidence) -> "Mixups | None":
        """For a client, which makes no report. None for label sets, which do not say what was taken for what."""
        if evidence.multilabel and not evidence.has_spans:
            return None
        outcomes = Outcomes(evidence.labels_only().as_one_group().merged(), Conventions())
        pairs = pairs_of(outcomes.models.pop())  # a model points back, which would keep the rows for the collector
        return cls.of_pairs(pairs, evidence.labels) if pairs else None

    @classmethod
    def of_pairs(cls, pairs: Pairs, labels: list[Label]) -> "Mixups":
        return cls(labels, pairs.truth, pairs.prediction, pairs.mass.as_counts(pairs.matrix_weight))

    @classmethod
    def of_matrix(cls, labels: list[Label], matrix: list[list[float]]) -> "Mixups":
        dense = np.array(matrix).reshape(len(labels), len(labels))
        truth, prediction = dense.nonzero()
        return cls(labels, truth, prediction, dense[truth, prediction])

    def matrix(self, rows: Sequence[Label], columns: Sequence[Label]) -> Floats:
        """Of these true and these predicted classes."""
        matrix = np.zeros((len(rows) + 1, len(columns) + 1), self.size.dtype)  # the last of each takes the rest
        np.add.at(matrix, (self._places(rows)[self.truth], self._places(columns)[self.prediction]), self.size)
        return matrix[:-1, :-1]

    def taken_for(self, classes: Sequence[Label], others: Sequence[Label]) -> list[Label]:
        """Those of `others` that rows of `classes` were predicted as, the commonest first."""
        cells = self._places(classes)[self.truth] < len(classes)
        sizes = np.bincount(self._places(others)[self.prediction[cells]], self.size[cells], len(others) + 1)[:-1]
        return [others[place] for place in (-sizes).argsort(kind="stable") if sizes[place]]

    def _places(self, shown: Sequence[Label]) -> Ints:
        """Of each class among those shown. The rest stand one past the last."""
        places = {label: place for place, label in enumerate(shown)}
        return np.array([*(places.get(label, len(shown)) for label in self.labels), len(shown)])

"""Which class is taken for which."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from classmetrics.core.arrays import Floats, Ints, Label, Segments
from classmetrics.core.evidence import Evidence
from classmetrics.core.mass import merge
from classmetrics.core.results import Results

TOP_CONFUSIONS = 10


class Mistakes(NamedTuple):
    """The wrong cells of one label a row: in group order, and within that the largest first."""

    groups: Segments
    truth: Ints
    prediction: Ints
    size: Floats
    names: list[Label | None]  # the last is "no answer"

    @classmethod
    def of(cls, evidence: Evidence) -> "Mistakes":
        groups, truth, prediction, mass = evidence.groups, evidence.truth, evidence.predictions[0], evidence.mass
        assert isinstance(truth, np.ndarray)
        assert isinstance(prediction, np.ndarray)
        if len(evidence.predictions) > 1:  # a second model splits cells
            first, mass = merge([groups.index, truth, prediction], mass)
            groups, truth, prediction = groups.take(first), truth[first], prediction[first]
        wrong = (truth != prediction).nonzero()[0]
        wrong = wrong[(-mass.weight[wrong]).argsort(kind="stable")]
        if groups.count > 1:
            wrong = wrong[groups.index[wrong].argsort(kind="stable")]
        size = mass.as_counts(mass.weight[wrong])
        return cls(groups.take(wrong), truth[wrong], prediction[wrong], size, [*evidence.labels, None])

    def largest(self, group: int) -> Iterator[tuple[Label | None, Label | None, float]]:
        """The truth, the prediction and the size of each."""
        cells, name = self.groups.slices[group], self.names.__getitem__
        top = slice(cells.start, min(cells.start + TOP_CONFUSIONS, cells.stop))
        truth, prediction = map(name, self.truth[top].tolist()), map(name, self.prediction[top].tolist())
        return zip(truth, prediction, self.size[top].tolist(), strict=True)


class Weakness(NamedTuple):
    position: int  # among the shown classes
    taken_for: Label | None = None  # what its true rows most often are. None is no answer
    size: float = 0  # of that mistake, if there is one


def weakest_class(results: Results, mistakes: Mistakes | None) -> Weakness | None:
    """Of all rows as one: the class with the lowest F1, among those that occur. None if all are perfect."""
    per_class = results.model["per_class"]
    f1 = np.where(per_class.value("support"), per_class.value("f1"), 1.0)
    if not len(f1) or f1[position := int(f1.argmin())] >= 1:
        return None
    if not (mistakes and per_class.value("fn")[position]):
        return Weakness(position)
    largest = (mistakes.truth == results.label[position]).argmax()
    return Weakness(position, mistakes.names[mistakes.prediction[largest]], mistakes.size.item(largest))


def confusion_matrices(evidence: Evidence, results: Results) -> list[list[list[float]]]:
    """Each group's dense matrix over its shown classes, truth in rows. Cells must be in group order."""
    truth, prediction = evidence.truth, evidence.predictions[0]
    assert isinstance(truth, np.ndarray)
    assert isinstance(prediction, np.ndarray)
    position = np.full(len(evidence.labels) + 1, -1)
    matrices = []
    for cells, classes in zip(evidence.groups.slices, results.classes.slices, strict=True):
        shown = results.label[classes]
        position[shown] = np.arange(len(shown))
        matrix = np.zeros((len(shown) + 1, len(shown) + 1))  # the last row and column take what is not shown
        np.add.at(matrix, (position[truth[cells]], position[prediction[cells]]), evidence.mass.weight[cells])
        matrices.append(evidence.mass.as_counts(matrix[:-1, :-1]).tolist())
        position[shown] = -1
    return matrices

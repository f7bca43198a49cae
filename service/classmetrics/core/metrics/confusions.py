"""Which class is taken for which."""

from typing import NamedTuple

import numpy as np

from classmetrics.core.arrays import Label
from classmetrics.core.evidence import Evidence
from classmetrics.core.mass import merge
from classmetrics.core.results import Results

TOP_CONFUSIONS = 10


class Mistake(NamedTuple):
    truth: Label | None
    prediction: Label | None  # None for no answer
    size: float


class Weakness(NamedTuple):
    position: int  # among the shown classes
    mistake: Mistake | None  # what its true rows are most often taken for


def weakest_class(evidence: Evidence, results: Results) -> Weakness | None:
    """Of all rows as one: the class with the lowest F1, among those that occur. None if all are perfect."""
    per_class = results.model["per_class"]
    f1 = np.where(per_class.value("support"), per_class.value("f1"), 1.0)
    if not len(f1) or f1[position := int(f1.argmin())] >= 1:
        return None
    truth, prediction = evidence.truth, evidence.predictions[0]
    if not (isinstance(truth, np.ndarray) and isinstance(prediction, np.ndarray) and per_class.value("fn")[position]):
        return Weakness(position, None)
    label, names = results.label[position], [*evidence.labels, None]
    cells = (truth == label).nonzero()[0]
    sizes = np.bincount(prediction[cells], evidence.mass.weight[cells], len(names))
    sizes[label] = 0
    taken_for = sizes.argmax()
    return Weakness(position, Mistake(names[label], names[taken_for], sizes.item(taken_for) * evidence.mass.unit))


def top_confusions(evidence: Evidence) -> list[list[tuple[Label | None, Label | None, float]]]:
    """Each group's largest mistakes, over all its rows: the truth, the prediction and the size."""
    groups, truth, prediction, mass = evidence.groups, evidence.truth, evidence.predictions[0], evidence.mass
    assert isinstance(truth, np.ndarray)
    assert isinstance(prediction, np.ndarray)
    if len(evidence.predictions) > 1:  # a second model splits cells
        first, mass = merge([groups.index, truth, prediction], mass)
        groups, truth, prediction = groups.take(first), truth[first], prediction[first]
    wrong = (truth != prediction).nonzero()[0]
    top = wrong[groups.take(wrong).largest(mass.weight[wrong], TOP_CONFUSIONS)]
    name = [*evidence.labels, None].__getitem__
    sizes = mass.as_counts(mass.weight[top]).tolist()
    mistakes = list(zip(map(name, truth[top].tolist()), map(name, prediction[top].tolist()), sizes, strict=True))
    return list(map(mistakes.__getitem__, groups.take(top).slices))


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

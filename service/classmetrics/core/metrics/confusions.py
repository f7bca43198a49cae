"""Which class is taken for which."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from classmetrics.core.arrays import Floats, Ints, Label, Segments
from classmetrics.core.evidence import LabelSets
from classmetrics.core.mass import Mass, merge
from classmetrics.core.metrics.span_errors import RIGHT, SPAN_ERRORS, WRONG_BOUNDARY, judge_spans
from classmetrics.core.outcomes import Model
from classmetrics.core.results import Results

TOP_CONFUSIONS = 10


class Pairs(NamedTuple):
    """How often each class was taken for each, in group order. One past the last class is none."""

    groups: Segments
    truth: Ints
    prediction: Ints
    mass: Mass
    error: Ints | None = None  # for spans: which kind

    @property
    def matrix_weight(self) -> Floats:
        """A matrix of spans has only those whose ends are right."""
        return self.mass.weight if self.error is None else self.mass.weight * (self.error != WRONG_BOUNDARY)


def pairs_of(model: Model) -> Pairs | None:
    """None for label sets, which do not say what was taken for what."""
    outcomes, evidence = model.outcomes, model.outcomes.evidence
    groups, mass = evidence.groups, evidence.mass
    keys: list[Any] = [evidence.truth, evidence.predictions[0]]
    if outcomes.has_spans:
        spans = judge_spans(model)
        groups, mass = groups.take(cell := spans.cell[spans.counted]), mass.take(cell)
        sides = np.where(spans.is_true, [spans.label, spans.other_label], [spans.other_label, spans.label])
        keys = [key[spans.counted] for key in (*sides, spans.error)]
    elif type(evidence.truth) is LabelSets:
        return None
    if outcomes.has_spans or outcomes.states > 4:  # a second model splits cells
        first, mass = merge([groups.index, *keys], mass)
        groups, keys = groups.take(first), [key[first] for key in keys]
    return Pairs(groups, keys[0], keys[1], mass, *keys[2:])


class Mistakes(NamedTuple):
    """The wrong pairs: in group order, and within that the largest first."""

    groups: Segments
    truth: Ints
    prediction: Ints
    size: Floats
    names: list[Label | None]  # the last is "no answer"
    errors: list[str] | None  # for spans: the kind of each

    @classmethod
    def of(cls, pairs: Pairs, labels: list[Label]) -> "Mistakes":
        groups, truth, prediction, mass, error = pairs
        wrong = (truth != prediction if error is None else error != RIGHT).nonzero()[0]
        wrong = wrong[(-mass.weight[wrong]).argsort(kind="stable")]
        if groups.count > 1:
            wrong = wrong[groups.index[wrong].argsort(kind="stable")]
        size = mass.as_counts(mass.weight[wrong])
        errors = None if error is None else [SPAN_ERRORS[kind] for kind in error[wrong].tolist()]
        return cls(groups.take(wrong), truth[wrong], prediction[wrong], size, [*labels, None], errors)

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
    error: str | None = None  # and for spans, its kind


def weakest_class(results: Results, mistakes: Mistakes | None) -> Weakness | None:
    """Of all rows as one: the class with the lowest F1, among those that occur. None if all are perfect."""
    per_class = results.model["per_class"]
    f1 = np.where(per_class.value("support"), per_class.value("f1"), 1.0)
    if not len(f1) or f1[position := int(f1.argmin())] >= 1:
        return None
    if not (mistakes and per_class.value("fn")[position]):
        return Weakness(position)
    largest = (mistakes.truth == results.label[position]).argmax()
    taken_for, error = (
        mistakes.names[mistakes.prediction[largest]],
        mistakes.errors[largest] if mistakes.errors else None,
    )
    return Weakness(position, taken_for, mistakes.size.item(largest), error)


def confusion_matrices(pairs: Pairs, results: Results) -> list[list[list[float]]]:
    """Each group's dense matrix over its shown classes, truth in rows."""
    groups, truth, prediction, mass, _ = pairs
    weight = pairs.matrix_weight
    position = np.full(len(results.labels) + 1, -1)
    matrices = []
    for cells, classes in zip(groups.slices, results.classes.slices, strict=True):
        shown = results.label[classes]
        position[shown] = np.arange(len(shown))
        matrix = np.zeros((len(shown) + 1, len(shown) + 1))  # the last row and column take what is not shown
        np.add.at(matrix, (position[truth[cells]], position[prediction[cells]]), weight[cells])
        matrices.append(mass.as_counts(matrix[:-1, :-1]).tolist())
        position[shown] = -1
    return matrices

"""One model's point estimates: the per-class table, its averages, and the overall metrics."""

import numpy as np

from classmetrics.core.arrays import Floats, Segments, divide, fill
from classmetrics.core.metrics import FN, FP, TP, RatioTable, agreement, harmonic_mean
from classmetrics.core.outcomes import Model
from classmetrics.core.results import Estimate, Scope, Scopes
from classmetrics.core.tally import merge


def estimate(model: Model, table: RatioTable, zero_division: float) -> Scopes:
    outcomes = model.outcomes
    counts = model.counts[:, outcomes.shown]
    classes = outcomes.slots.take(outcomes.shown)
    ratios = table(counts)
    pooled = table(classes.sum(counts))
    macro, weighted = class_averages(ratios, model.support[outcomes.shown], classes, zero_division)
    scopes = {
        "per_class": _per_class(model, table, counts, ratios, zero_division),
        "macro": _averaged(table, macro),
        "micro": _averaged(table, (fill(pooled, zero_division), pooled, pooled)),
        "weighted": _averaged(table, weighted),
    }
    precision, recall = scopes["macro"]["precision"], scopes["macro"]["recall"]
    value, low, high = harmonic_mean(
        np.array([precision.value, *precision.certain]), np.array([recall.value, *recall.certain])
    )
    scopes["macro"]["f1_of_averages"] = Estimate(value, (low, high))
    if outcomes.evidence.multilabel:
        scopes["samples"] = _averaged(table, _samples(model, table, zero_division))
    scopes["overall"] = _overall(model)
    return scopes


Average = tuple[Floats, Floats, Floats]  # the value, and its bounds: each [metrics, groups]


def average(values: Floats, weights: Floats, items: Segments, zero_division: float) -> Average:
    """[metrics, items] by [averages, items] -> [averages, metrics, groups]"""
    undefined = np.isnan(values)
    parts = np.array([np.fmax(values, 0), ~undefined, undefined])
    total, known, unknown = items.sum(parts[:, None] * weights[:, None])
    low, high = divide(np.array([total, total + unknown]), known + unknown)
    return low if zero_division == 0 else high if zero_division == 1 else divide(total, known), low, high


def class_averages(values: Floats, support: Floats, classes: Segments, zero_division: float) -> tuple[Average, Average]:
    """Macro and weighted."""
    value, low, high = average(values, np.array([np.ones(len(support)), support]), classes, zero_division)
    # Where no class has any weight, scikit-learn takes the plain mean.
    return (value[0], low[0], high[0]), (fill(value[1], value[0]), low[1], high[1])


def _averaged(table: RatioTable, average: Average) -> Scope:
    return {
        ratio.name: Estimate(value, (low, high))
        for ratio, value, low, high in zip(table.ratios, *average, strict=True)
        if ratio.averaged
    }


def _per_class(model: Model, table: RatioTable, counts: Floats, ratios: Floats, zero_division: float) -> Scope:
    scope = {
        ratio.name: Estimate(value, (raw, raw))
        for ratio, value, raw in zip(table.ratios, fill(ratios, zero_division), ratios, strict=True)
    }
    tn, fn, fp, tp = model.outcomes.mass.as_counts(counts)
    support, predicted = tp + fn, tp + fp
    beside = {"support": support, "predicted": predicted, "tp": tp, "fp": fp, "fn": fn, "tn": tn}
    beside["precision_ceiling"] = divide(np.minimum(support, predicted), predicted)
    return scope | {name: Estimate(value) for name, value in beside.items()}


def _samples(model: Model, table: RatioTable, zero_division: float) -> Average:
    """The same ratios, on each row's own counts. Rows with equal counts merge first."""
    outcomes = model.outcomes
    counts = model.cell_counts(outcomes.shown)
    first, mass = merge([outcomes.cells.index, counts[TP], counts[FP], counts[FN]], outcomes.mass)
    value, low, high = average(table(counts[:, first]), mass.weight[None], outcomes.cells.take(first), zero_division)
    return value[0], low[0], high[0]


def _overall(model: Model) -> Scope:
    outcomes = model.outcomes
    weight, slots, counts = outcomes.mass.weight, outcomes.slots, model.counts
    total = outcomes.cells.sum(weight)
    accuracy = divide(outcomes.cells.sum(weight * model.correct), total)
    if outcomes.evidence.multilabel:
        wrong = slots.sum((counts[FP] + counts[FN]) * outcomes.exists)
        values = {"subset_accuracy": accuracy, "hamming_loss": divide(wrong, total * slots.sum(outcomes.exists))}
    else:
        support = model.support
        balanced = divide(*slots.sum(np.array([counts[TP] / np.where(support, support, 1), support > 0])))
        values = {"accuracy": accuracy, "balanced_accuracy": balanced, **agreement(counts, slots, total)}
    return {name: Estimate(value) for name, value in values.items()}

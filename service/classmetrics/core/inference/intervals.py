"""Confidence intervals in closed form. docs/intervals.md explains the methods."""

from typing import Any

import numpy as np

from classmetrics.core.arrays import Floats, Range, Segments, divide

_FEW = 9.999  # hits or misses. From ten on, Wilson's limit is the safer one


def wilson(proportion: Floats, size: Floats, z: float | Floats) -> Range:
    """Wilson's (1927) score interval, but no shorter than the exact one-sided limits (Brown, Cai and DasGupta, 2001).

    Without those, a single miss would rule out a true rate of misses that gives one in every sixth sample.
    """
    pseudo_count = divide(z * z, size)  # for each real row
    centre, rest, total = proportion + pseudo_count / 2, 1 - proportion, 1 + pseudo_count
    half_width = np.sqrt(pseudo_count * (proportion * rest + pseudo_count / 4))
    low, high = (centre - half_width) / total, (centre + half_width) / total
    events = np.array([proportion * size, rest * size])
    if np.count_nonzero(few := (events > 0) & (events < _FEW)):
        least_hits, least_misses = np.where(few, _exact_limit(events, events[::-1], z), 1)
        low, high = np.minimum(low, least_hits), np.maximum(high, 1 - least_misses)
    return low, high


def _exact_limit(events: Floats, others: Floats, z: float | Floats) -> Floats:
    """Clopper and Pearson's lower limit, in Paulson's (1942) closed form. One-sided, 1.96 becomes 1.645."""
    events, others, z = np.maximum(events, 0.01), np.maximum(others, 0) + 1, z - 0.315
    a, b = 1 / (9 * events), 1 / (9 * others)
    root = np.sqrt(np.maximum(a * (1 - b) ** 2 + b * (1 - a) ** 2 - a * b * z * z, 0))
    shrunk = (
        np.maximum(1 - a - z * np.sqrt(a), 0)
        * (1 - a + z * np.sqrt(a))
        / np.maximum((1 - a) * (1 - b) + z * root, 1e-9)
    )
    return np.asarray(events * shrunk**3 / (others + events * shrunk**3))


def binomial_size(proportion: Floats, variance: Floats, step: Floats) -> Floats:
    """The size at which a proportion would have this variance (Korn and Graubard, 1998). For a proportion, its own.

    One imagined unit that moves it by `step` keeps a variance of 0 from meaning certainty.
    """
    return divide(proportion * (1 - proportion) + step, variance + step**2)


def mover(
    distances: Floats, own: Floats, covariance: Floats, terms: Segments, z: Any, are_linked: Any, reach: Any
) -> Floats:
    """The squared distances from a sum to its limits, from its terms' own (Zou and Donner's MOVER, 2008).

    A term's limit lies further out than its variance says, to allow for misses not yet seen. Where one such miss would
    hit two terms, the two largest of these allowances are taken to move together. One bad cluster can hit them all.
    """
    squares = distances**2
    allowances = np.maximum(squares - terms.spread(z) ** 2 * own, 0)
    largest, total = terms.max(allowances), terms.sum(allowances)
    second = np.minimum(largest, np.maximum(total - largest, 0))
    together = are_linked * 2 * np.sqrt(largest * second)
    if np.count_nonzero(reach):
        together = np.maximum(together, of_one_unit(allowances, reach, terms) - total)
    return np.asarray(terms.sum(squares) + z * z * covariance + together)


def of_one_unit(squares: Floats, reach: Any, terms: Segments) -> Floats:
    """The squared move of a sum by a typical unit, which moves each term with the chance `reach`."""
    return terms.sum(np.sqrt(squares) * reach) ** 2

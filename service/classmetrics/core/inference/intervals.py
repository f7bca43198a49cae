"""Confidence intervals in closed form. docs/intervals.md explains the methods."""

from typing import Any

import numpy as np

from classmetrics.core.arrays import Floats, Range, Segments, divide


def wilson(proportion: Floats, size: Floats, z: float | Floats) -> Range:
    """Wilson's (1927) score interval, with the Poisson limits of Brown, Cai and DasGupta (2001) near 0 and 1.

    Without those, a single miss would rule out a true rate of misses that gives one in every sixth sample.
    """
    pseudo_count = divide(z * z, size)  # for each real row
    centre = proportion + pseudo_count / 2
    half_width = np.sqrt(pseudo_count * (proportion * (1 - proportion) + pseudo_count / 4))
    low, high = (centre - half_width) / (1 + pseudo_count), (centre + half_width) / (1 + pseudo_count)
    events = np.array([proportion * size, (1 - proportion) * size])
    if (few := (events > 0) & (events < np.where(size < 50, 2.001, 3.001))).any():
        least_hits, least_misses = np.where(few, divide(_poisson_limit(np.where(few, events, 1), z), size), 1)
        low, high = np.minimum(low, least_hits), np.maximum(high, 1 - least_misses)
    return low, high


def _poisson_limit(events: Floats, z: float | Floats) -> Floats:
    """The lower limit of their mean (Wilson and Hilferty, 1931). It is one-sided, where 1.96 becomes 1.645."""
    events = np.maximum(events, 0.01)
    return np.asarray(events * np.maximum(1 - 1 / (9 * events) - (z - 0.315) / (3 * np.sqrt(events)), 0) ** 3)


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
    largest = terms.max(allowances)
    second = np.minimum(largest, np.maximum(terms.sum(allowances) - largest, 0))
    together = np.maximum(
        are_linked * 2 * np.sqrt(largest * second), of_one_unit(allowances, reach, terms) - terms.sum(allowances)
    )
    return np.asarray(terms.sum(squares) + z * z * covariance + together)


def of_one_unit(squares: Floats, reach: Any, terms: Segments) -> Floats:
    """The squared move of a sum by a typical unit, which moves each term with the chance `reach`."""
    return terms.sum(np.sqrt(squares) * reach) ** 2

"""Confidence intervals in closed form. docs/intervals.md explains the methods."""

from statistics import NormalDist

import numpy as np

from classmetrics.core.arrays import Floats, Range, divide


def z_score(confidence_level: float) -> float:
    return -NormalDist().inv_cdf((1 - confidence_level) / 2)


def wilson(proportion: Floats, size: Floats, z: float) -> Range:
    """Wilson's (1927) score interval."""
    pseudo_count = divide(z * z, size)  # for each real row
    centre = proportion + pseudo_count / 2
    half_width = np.sqrt(pseudo_count * (proportion * (1 - proportion) + pseudo_count / 4))
    return (centre - half_width) / (1 + pseudo_count), (centre + half_width) / (1 + pseudo_count)


def mover(squared_distances: Floats, covariance: Floats, least_variance: Floats, z: float) -> Floats:
    """How far a sum's limits lie below and above it, from its terms' own (Zou and Donner's MOVER, 2008).

    Wilson limits lean toward 1/2. Over many small classes that would starve the other side, so each side is at
    least as long as the normal interval's.
    """
    return np.asarray(np.sqrt(np.maximum(squared_distances + z * z * covariance, z * z * least_variance)))

"""The normal, Student's and the binomial distribution, in closed forms that work on arrays."""

from functools import lru_cache
from statistics import NormalDist
from typing import Any

import numpy as np

from classmetrics.core.arrays import Floats


@lru_cache(maxsize=256)
def z_score(confidence_level: float) -> float:
    """For a two-sided interval."""
    return -NormalDist().inv_cdf((1 - confidence_level) / 2)


def normal_cdf(z: Floats) -> Floats:
    """To 0.0002 (Bowling and others, 2009)."""
    z = np.minimum(np.maximum(z, -8.0), 8.0)
    return np.asarray(1 / (1 + np.exp(-1.5976 * z - 0.070566 * z * z * z)))


def student(z: float | Floats, degrees_of_freedom: Floats | None) -> Any:
    """What stands in for z when the variance comes from a few units.

    It is the t quantile of the same level (Wallace, 1959), with Bessel's correction of the variance.
    """
    if degrees_of_freedom is None:
        return z
    adjusted = z * (8 * degrees_of_freedom + 3) / (8 * degrees_of_freedom + 1)
    return np.sqrt((degrees_of_freedom + 1) * np.expm1(np.minimum(adjusted**2 / degrees_of_freedom, 100)))


def binomial_z(hits: Floats, size: Floats, chance: Floats | float) -> Floats:
    """The z whose normal tail is the chance of at most this many hits (Peizer and Pratt, 1968).

    Unlike the normal approximation, it holds far out in the tail of a small sample. Counts may have fractions.
    """
    above, below, other = hits + 0.5, size - hits - 0.5, 1 - chance
    with np.errstate(divide="ignore", invalid="ignore"):
        gap = above - size * chance
        deviance = above * np.log1p(gap / (size * chance)) + below * np.log1p(-gap / (size * other))
        refinement = 0.02 * (other / (hits + 1) - chance / (size - hits) + (other - 0.5) / (size + 1))
        scale = np.where(abs(gap) > 1e-3, np.sqrt(2 * deviance) / abs(gap), 1 / np.sqrt(size * chance * other))
        z = (gap + 1 / 6 - chance / 3 + refinement) * scale / np.sqrt(1 + 1 / (6 * size))
    return np.where(below > 0, z, np.inf)

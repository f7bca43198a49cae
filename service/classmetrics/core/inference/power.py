"""What an interval says beyond its own level: how surely a bound is missed, and how many rows would settle it.

Any estimate is read as the proportion that has its interval. So both stand once, for every metric.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Ints, Segments, divide, fill
from classmetrics.core.inference.distributions import binomial_z, normal_cdf, student
from classmetrics.core.results import Estimate

POWER = 0.8
_MOST_DOUBLINGS = 48.0
_FEW_ITEMS = 20
_UNBOUNDED = 1e6  # so far above any loss that the proportion behaves as a Poisson rate


class Shortfall(NamedTuple):
    """Estimates against a bound, all as proportions in which more is better."""

    proportion: Floats
    size: Floats
    bound: float
    degrees_of_freedom: Floats | None
    imagined_share: Floats | float

    @classmethod
    def of(cls, estimate: Estimate, items: Ints, sign: int, bound: float, z: float) -> "Shortfall":
        """Each is taken from the side that faces the bound."""
        assert estimate.interval
        least, most = (math.copysign(_UNBOUNDED, end) if math.isinf(end) else end for end in estimate.range)

        def share(values: Any) -> Any:
            return (values - least if sign > 0 else most - values) / (most - least)

        worst, best = (share(own[items]) for own in estimate.certain[::sign])
        low, high = (share(own[items]) for own in estimate.interval[::sign])
        target = share(bound)
        proportion, limit = np.where(best < target, (best, high), (worst, low))
        # Wilson's limit solves (limit - proportion)^2 = z^2 limit (1 - limit) / size.
        size = divide(z * z * limit * (1 - limit), (limit - proportion) ** 2)
        degrees, imagined = estimate.degrees_of_freedom, estimate.imagined_share
        return cls(
            proportion,
            size,
            target,
            None if degrees is None else degrees[items],
            0.0 if imagined is None else imagined[items],
        )

    def _sizes_at(self, strict_z: float, z: float) -> Floats:
        """Student's distribution grows heavier further out, which the size at z does not yet allow for."""
        own = self.degrees_of_freedom
        return np.asarray(self.size * (student(z, own) / z / (student(strict_z, own) / strict_z)) ** 2)

    def is_beyond(self, strict_z: float, z: float) -> Bools:
        """Whether so few hits have a chance under that of `strict_z`, if the true value is on the bound."""
        if self.bound >= 1:
            return np.ones(len(self.size), bool)
        size = self._sizes_at(strict_z, z)
        is_exact = np.isnan(size)  # its interval has no width
        return np.asarray(is_exact | (binomial_z(self.proportion * size, size, self.bound) < -strict_z))

    def growth(self, items: Segments, strict_z: float, z: float) -> Floats:
        """How many times the rows would decide each group with the chance POWER, if the values stay as they are.

        To pass, all its items must. To fail, one is enough. It is NaN where no number of rows would do.
        """
        gap, fails = abs(self.proportion - self.bound), self.proportion < self.bound
        imagined = self.imagined_share
        deviation = np.sqrt(np.maximum(self.proportion * (1 - self.proportion) * (1 - imagined), 1e-30))
        bar = np.where(fails, max(strict_z, z), z) * math.sqrt(max(self.bound * (1 - self.bound), 0))
        has_failing = items.sum(fails) > 0

        def power(growth: Floats) -> Floats:
            """[tries, groups]"""
            times = growth[:, items.index]
            margin = gap * np.sqrt(self.size * times) - bar * np.sqrt(1 - imagined + imagined / times)
            own = fill(normal_cdf(margin / deviation), 0)
            none_fails, all_pass = np.exp(items.sum(np.log(np.maximum([1 - own * fails, own], 1e-30))))
            return np.asarray(np.where(has_failing, 1 - none_fails, all_pass))

        # The power of two is narrowed down. For a few items, many tries at once take no longer than one.
        bits = 7 if items.count == 1 and len(items.index) <= _FEW_ITEMS else 1
        low, step, tries = np.zeros(items.count), _MOST_DOUBLINGS, np.arange(1, 2**bits)[:, None]
        for _ in range(14 // bits):
            step /= 2**bits
            low = low + step * np.count_nonzero(power(2 ** (low + step * tries)) < POWER, axis=0)
        high = 2 ** (low + step)
        if np.count_nonzero(is_untried := low + step >= _MOST_DOUBLINGS):
            high[is_untried & (power(high[None])[0] < POWER)] = np.nan
        return high

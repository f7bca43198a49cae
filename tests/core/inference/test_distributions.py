import numpy as np
import pytest
from scipy import stats

from classmetrics.core.inference.distributions import binomial_z, normal_cdf, student


def test_the_normal_distribution():
    z = np.linspace(-10, 10, 201)
    assert normal_cdf(z) == pytest.approx(stats.norm.cdf(z), abs=2e-4)


@pytest.mark.parametrize("z", [1.645, 1.96, 3.5])
def test_students_quantile_with_bessels_correction(z):
    degrees = np.array([3.0, 5, 19, 199, 10**6])
    expected = stats.t.isf(stats.norm.sf(z), degrees) * np.sqrt((degrees + 1) / degrees)
    assert all(student(z, degrees) > 0.99 * expected)
    assert student(z, degrees) == pytest.approx(expected, rel=0.12)
    assert student(z, degrees)[2:] == pytest.approx(expected[2:], rel=1e-3)


@pytest.mark.parametrize(("size", "chance"), [(5, 0.9), (20, 0.5), (40, 0.81), (1000, 0.999), (10**6, 0.01)])
def test_the_binomial_tail_holds_far_out(size, chance):
    hits = np.unique(stats.binom.ppf([1e-7, 1e-5, 1e-3, 0.025, 0.2], size, chance)).clip(0, size - 1)
    assert stats.norm.cdf(binomial_z(hits, size, chance)) == pytest.approx(stats.binom.cdf(hits, size, chance), rel=0.2)

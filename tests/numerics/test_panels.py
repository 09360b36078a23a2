import numpy as np
import pytest
from scipy import special

from oneprior.numerics.panels import Tabulated, log_integral


def normal(x, mean=0.0, sd=1.0):
    return -(((x - mean) / sd) ** 2) / 2 - np.log(sd * np.sqrt(2 * np.pi))


def test_far_tails_are_exact_and_within_their_errors():
    low = np.array([[-np.inf, -3, 0], [2, 40, 3000]])
    log, error = log_integral(normal, [(0, 1)], low, np.inf)
    assert np.all(abs(log - special.log_ndtr(-low)) <= error)
    assert error.max() < 1e-6


def test_a_narrow_mode_between_the_peaks_is_found():
    means = np.linspace(1, 90, 700)

    def product(x, mean):
        return normal(x, 0, 0.01) + normal(x, mean, 0.02)

    log, _ = log_integral(product, [(0, 0.01), (means, 0.02)], -np.inf, np.inf, means)
    assert log == pytest.approx(normal(means, 0, np.hypot(0.01, 0.02)), rel=1e-11)


def test_a_tabulated_law_with_a_gap():
    law = Tabulated(normal, [(0.3, 2)], [(-np.inf, -1), (1, np.inf)])
    tails = 2 * special.ndtr(-1)
    assert law.log_total == pytest.approx(np.log(tails))
    assert law.cdf(np.array([-np.inf, -2, 0, np.inf])) == pytest.approx(
        [0, special.ndtr(-2) / tails, 0.5, 1], abs=1e-9
    )
    assert law.ppf(np.array([0.1, 0.9])) == pytest.approx(special.ndtri(0.1 * tails) * np.r_[1, -1])
    assert law.expect(abs) == pytest.approx(2 * np.exp(normal(1)) / tails)

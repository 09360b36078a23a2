import mpmath
import numpy as np
import pytest
from scipy import special

from oneprior.numerics.student import log_t_cdf
from oneprior.numerics.trapezoid import log_line_integral


def test_t_tails():
    t = np.array([-1e4, -50, -3, 0, 2])
    assert log_t_cdf(1e14, t[1:]) == pytest.approx(special.log_ndtr(t[1:]), rel=1e-5)
    with mpmath.workdps(40):
        exact = [
            mpmath.log(mpmath.betainc(2500, 0.5, 0, 5000 / (5000 + x * x), regularized=True) / 2)
            for x in t[:3]
        ]
    assert log_t_cdf(5000, t[:3]) == pytest.approx(np.array(exact, dtype=float), rel=1e-11)


def test_the_line_rule_gives_way_where_it_would_miss_a_peak():
    means, sds = np.meshgrid([0, 0.125, 3, 20, 500], [1e-4, 0.1, 1, 50])

    def product(x, mean, sd):
        return -(x**2) / 2 - ((x - mean) / sd) ** 2 / 2 - np.log(2 * np.pi * sd)

    log, error = log_line_integral(product, [(0, 1), (means, sds)], means, sds)
    exact = -(means**2) / (2 + 2 * sds**2) - np.log(2 * np.pi * (1 + sds**2)) / 2
    assert np.all(abs(log - exact) <= error)
    assert error.max() < 1e-8

import numpy as np
import pytest
from scipy import special, stats

from oneprior.numerics.gammas import log_gamma_ratio, log_sum_moment


@pytest.mark.parametrize("count", [0, 1, 7, 300, 20_000])
@pytest.mark.parametrize("shape", [0.01, 1.8, 500])
@pytest.mark.parametrize("exposure", [1e-3, 40])
def test_gammas_of_one_rate_add_up_to_a_gamma(count, shape, exposure):
    found = log_sum_moment([shape, 2 * shape, 1.5], 3.0, count, exposure)
    expected = log_gamma_ratio(3 * shape + 1.5, 3.0, count, exposure)
    assert found == pytest.approx(expected, abs=1e-9, rel=1e-13)


@pytest.mark.parametrize("count", [2, 75, 900])
def test_unequal_rates_give_a_convolution_of_negative_binomials(count):
    shape, rate, exposure = np.array([0.05, 30, 1.8]), np.array([0.2, 50, 4]), 12.0
    first, second, third = (
        stats.nbinom(shape, rate / (rate + exposure)).logpmf(np.arange(count + 1)[:, None]).T
    )
    two = [special.logsumexp(first[: k + 1] + second[k::-1]) for k in range(count + 1)]
    chance = special.logsumexp(two + third[::-1])
    expected = chance + special.gammaln(count + 1) - count * np.log(exposure)
    assert log_sum_moment(shape, rate, count, exposure) == pytest.approx(expected, abs=1e-9)

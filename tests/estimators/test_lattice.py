import numpy as np
import pytest
from scipy import special

from oneprior.effort import Effort
from oneprior.estimators.lattice import integrate_hills


def log_gammas(shapes, mixing):
    """Skewed, dependent, far from the origin, and with an integral of 1."""

    def log_density(points):
        x = points @ mixing - 6
        logs = shapes * x - np.exp(x) - special.gammaln(shapes)
        return logs.sum(axis=1) + np.linalg.slogdet(mixing)[1]

    return log_density


@pytest.mark.parametrize("shapes", [[0.5], [4000], [0.5, 3], [1, 1, 2, 500, 0.5, 8]])
def test_skewed_hills(shapes):
    mixing = np.eye(len(shapes)) + 0.1 * np.eye(len(shapes), k=1)
    found = integrate_hills(log_gammas(np.array(shapes), mixing), len(shapes), Effort(seed=0))
    assert found.estimate.reliable
    assert abs(found.estimate.log) < 4 * found.estimate.error + 1e-11 < 2.1e-3
    expected = special.digamma(shapes) + 6
    assert found.weights @ found.points @ mixing == pytest.approx(expected, abs=0.03)


def test_a_tolerance_out_of_reach_is_not_reliable():
    density = log_gammas(np.ones(3), np.eye(3))
    assert not integrate_hills(density, 3, Effort(tolerance=1e-12, seed=0)).estimate.reliable

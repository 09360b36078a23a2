import math

import numpy as np
import pytest
from scipy import stats

import oneprior as op
from oneprior import priors
from oneprior.priors.foreign import as_law


@pytest.mark.parametrize(("low", "high"), [(0, math.inf), (-1, 2), (-math.inf, -50), (3, 3.00001)])
def test_a_truncated_normal_agrees_with_scipy(low, high):
    law, peer = priors.Truncated(priors.Normal(), low, high), stats.truncnorm(low, high)
    q = np.array([0.01, 0.4, 0.9])
    assert law.ppf(q) == pytest.approx(peer.ppf(q), rel=1e-7)
    assert law.cdf(peer.ppf(q)) == pytest.approx(q, rel=1e-7)
    assert law.logpdf(peer.ppf(q)) == pytest.approx(peer.logpdf(peer.ppf(q)))
    assert law.mean() == pytest.approx(peer.mean())


def test_truncation_keeps_far_tails_singular_ends_and_infinite_moments():
    far = priors.Truncated(priors.Beta(1e6, 1), 0, 0.4)
    assert far.log_mass == pytest.approx(1e6 * math.log(0.4), abs=1e-7)
    assert far.mean() == pytest.approx(0.4 * 1e6 / (1e6 + 1), rel=1e-10)
    spiked = priors.Truncated(priors.Beta(1, 0.05), 0.5, 1)
    assert spiked.mean() == pytest.approx(1 - 0.5 * 0.05 / 1.05, rel=1e-8)
    assert priors.Truncated(priors.Cauchy(), 1).mean() == math.inf
    outside = priors.Truncated(priors.StudentT(2.5), -1e-9, 1e-9, complement=True)
    assert outside.var() == pytest.approx(5)


def test_a_mixture_has_atoms_and_a_density():
    law = priors.Mixture([priors.Point(0), stats.norm(0, 2)])
    assert (law.pmf(0), law.median(), law.var()) == (0.5, 0, 2)
    assert law.pdf(1) == pytest.approx(stats.norm.pdf(1, 0, 2) / 2)
    assert law.interval(0.9) == pytest.approx(stats.norm(0, 2).interval(0.8))
    assert np.mean(law.rvs(4000, rng=0) == 0) == pytest.approx(0.5, abs=0.03)


def test_scipy_laws_keep_their_meaning():
    assert as_law(stats.gamma(2, scale=4)) == priors.Gamma(2, 0.25)
    assert as_law(stats.beta(b=3, a=2)) == priors.Beta(2, 3)
    assert as_law(stats.gamma(2, 1)).support() == (1, math.inf)
    with pytest.raises(op.OnePriorError, match=r"beta\(-1, 2\)"):
        as_law(stats.beta(-1, 2))

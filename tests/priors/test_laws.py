import pickle

import numpy as np
import pytest

import oneprior as op
from oneprior import priors

LAWS = [
    priors.Normal(1, 2),
    priors.StudentT(5, -1, 3),
    priors.Cauchy(2, 0.5),
    priors.HalfNormal(2),
    priors.HalfCauchy(3),
    priors.LogNormal(0.3, 0.6),
    priors.Uniform(-1, 4),
    priors.Beta(0.5, 3),
    priors.Gamma(1.802, 0.1),
    priors.Exponential(3),
    priors.InverseGamma(4.5, 2),
]
PHI = np.array([[2, 0.5, 0.2], [0.5, 2, 0.4], [0.2, 0.4, 3]])


@pytest.mark.parametrize("law", LAWS, ids=repr)
def test_a_named_law_agrees_with_scipy(law):
    peer, q = law.scipy(), np.array([0, 1e-4, 0.3, 0.5, 0.99, 1])
    x = np.append(peer.ppf(q[1:-1]), [-50, 1e3])
    for method in ("logpdf", "cdf", "sf"):
        np.testing.assert_allclose(getattr(law, method)(x), getattr(peer, method)(x), rtol=1e-9)
    for method in ("ppf", "isf"):
        np.testing.assert_allclose(getattr(law, method)(q), getattr(peer, method)(q), 1e-8, 1e-15)
    np.testing.assert_allclose([law.mean(), law.var()], [peer.mean(), peer.var()])
    assert law.support() == peer.support()
    assert np.mean(law.rvs(4000, rng=0) < peer.ppf(0.3)) == pytest.approx(0.3, abs=0.025)
    assert pickle.loads(pickle.dumps(law)) == law


def test_joint_laws_agree_with_scipy():
    for law in priors.Dirichlet(2, 3, 1.5), priors.InverseWishart(12, PHI):
        peer, draws = law.scipy(), law.rvs(20000, rng=0)
        assert law.logpdf(draws[:3]) == pytest.approx([peer.logpdf(x) for x in draws[:3]])
        assert law.mean() == pytest.approx(peer.mean())
        assert law.var() == pytest.approx(peer.var())
        assert (np.abs(draws.mean(0) - law.mean()) < 4 * law.std() / 20000**0.5).all()


def test_priors_print_as_in_a_textbook():
    assert repr(priors.Gamma(shape=6.802, rate=94.4)) == "Gamma(6.802, 94.4)"
    pair = priors.Product(priors.Dirichlet([4.5, 5]), priors.Dirichlet(4, 5.5))
    assert repr(pair) == "Dirichlet(4.5, 5) x Dirichlet(4, 5.5)"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: priors.Beta(0, 1), "Beta's a must be a finite number above 0, not 0"),
        (lambda: priors.Gamma([1, -2.5], 1), "shape .* not -2.5"),
        (lambda: priors.Gamma([1, 2], [1, 2, 3]), "differ in length"),
        (lambda: priors.Normal("0", 1), "not '0'"),
        (lambda: priors.Normal(0, np.nan), "not nan"),
        (lambda: priors.Uniform(2, 1), "low, 2, must be below"),
        (lambda: priors.Dirichlet([[1, 1], [1]]), "alpha must be"),
        (lambda: priors.InverseWishart(4, [[1, 2], [2, 1]]), r"\[\[1, 2\], \[2, 1\]\].* is -1"),
        (lambda: priors.InverseWishart(4, [[1, 0.5], [0, 1]]), "not symmetric"),
        (lambda: priors.InverseWishart(1.5, PHI), "df must be a finite number above 2, not 1.5"),
    ],
)
def test_an_invalid_hyperparameter_is_named(make, message):
    with pytest.raises(op.OnePriorError, match=message):
        make()

"""Rules on many rows, against quadrature over every row."""

import numpy as np
import pytest
from numpyro import distributions as dist
from scipy import special, stats

import oneprior as op
from oneprior.priors import Normal

RNG = np.random.default_rng(5)
SKEWED = RNG.lognormal(0, 0.5, 3000) - 1
RARE = 1.0 * (np.arange(3000) % 750 == 7)  # four rows hold all the information on the slope
Y = 1 * (RNG.random(3000) < 0.35)
A = np.linspace(-9, 9, 1801)


def logistic(x):
    family = op.families.Custom(lambda p: dist.Bernoulli(logits=p["a"] + p["b"] * x))
    return op.Model(family, {"a": Normal(0, 1), "b": Normal(0.3, 1)})


def agrees(found, truth):
    return found.reliable and abs(found.log - truth) < 3 * found.error < 0.01


@pytest.mark.parametrize("x", [SKEWED, RARE], ids=["skewed", "rare"])
def test_jeffreys_conditioning(x):
    def spread(a):  # the information about the slope, given the intercept
        weights = special.expit(a + x) * special.expit(-a - x)
        return weights @ (x - weights @ x / weights.sum()) ** 2

    prior = stats.norm.logpdf(A) - np.log([spread(a) for a in A]) / 2
    eta = A[:, None] + x
    likelihood = special.log_expit((2 * Y - 1) * eta).sum(axis=1)
    small = logistic(x).restrict("b = 1", "jeffreys")
    assert small.prior.thinned
    truth = special.logsumexp(prior + likelihood) - special.logsumexp(prior)
    assert agrees(small.evidence(Y, rng=0), truth)


@pytest.mark.parametrize("alike", [0.1, 0.0], ids=["corrected", "done again with every row"])
def test_kl_projection(alike, monkeypatch):
    monkeypatch.setattr("oneprior.smooth.evidence.ALIKE", alike)
    x, terms = SKEWED[:700], []
    y, a = Y[:700], np.linspace(-4, 3, 401)
    slopes, weights = np.polynomial.hermite_e.hermegauss(40)
    for b in 0.3 + slopes:  # the image has the mean chance of the rows
        chance = special.expit(a[:, None] + b * x).mean(axis=1)
        logs = y.sum() * np.log(chance) + (1 - y).sum() * np.log1p(-chance) + stats.norm.logpdf(a)
        terms.append(special.logsumexp(logs) + np.log(a[1] - a[0]))
    truth = special.logsumexp(terms, b=weights / weights.sum())
    assert agrees(logistic(x).restrict("b = 0", "kl").evidence(y, rng=0), truth)


def test_kl_projection_where_the_prior_overflows():
    """An exponential law takes a Weibull's mean, which is beyond floats for a small shape."""
    y = np.random.default_rng(6).exponential(2, 5000)
    family = op.families.Custom(lambda p: dist.Weibull(p["scale"], p["shape"]))
    full = op.Model(family, dict.fromkeys(["scale", "shape"], op.priors.LogNormal()))
    (t, across), (u, along) = (np.linspace(*r, 801, retstep=True) for r in [(-6, 8), (0.5, 0.9)])
    offsets = special.gammaln(1 + np.exp(-t))[:, None]
    logs = stats.norm.logpdf(t)[:, None] + stats.norm.logpdf(u - offsets)
    truth = special.logsumexp(logs - len(y) * u - y.sum() * np.exp(-u)) + np.log(across * along)
    assert agrees(full.restrict("shape = 1", "kl").evidence(y, rng=0), truth)

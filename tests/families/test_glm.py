import numpy as np
import pytest
from samples import dataset, reference
from scipy import optimize, special, stats

import oneprior as op
from oneprior.families.glm.family import GLM
from oneprior.families.glm.likelihoods import Log, Logit, Probit
from oneprior.families.glm.newton import project
from oneprior.priors import Normal

LAWS = {
    Logit: lambda trials, eta: stats.binom(trials, special.expit(eta)),
    Probit: lambda trials, eta: stats.binom(trials, special.ndtr(eta)),
    Log: lambda trials, eta: stats.poisson(np.exp(eta)),
}


def rows(kind, n=12):
    rng = np.random.default_rng(0)
    trials = np.ones(n) if kind is Log else rng.integers(1, 6, n).astype(float)
    likelihood, eta = kind(trials, rng.normal(size=n) / 2), rng.normal(size=n)
    law = LAWS[kind](trials.astype(int), eta + likelihood.offset)
    return likelihood, eta, law, law.rvs(random_state=1).astype(float)


@pytest.mark.parametrize("kind", LAWS)
def test_likelihood_agrees_with_scipy_and_with_its_own_differences(kind):
    likelihood, eta, law, y = rows(kind)
    assert likelihood.log_density(y, eta) == pytest.approx(law.logpmf(y))
    assert likelihood.cdf(y, eta) == pytest.approx(law.cdf(y))
    assert likelihood.mean(eta) == pytest.approx(law.mean())
    assert likelihood.variance(eta) == pytest.approx(law.var())
    total, scores, curvatures = likelihood.expand(y, eta)
    assert total + likelihood.constant(y).sum() == pytest.approx(law.logpmf(y).sum())
    assert likelihood.total(y, eta) == pytest.approx(total)
    low, middle, high = (likelihood.log_density(y, eta + h) for h in (-1e-4, 0, 1e-4))
    assert scores == pytest.approx((high - low) / 2e-4, abs=1e-6)
    assert curvatures == pytest.approx((2 * middle - high - low) / 1e-8, abs=1e-5)
    assert likelihood.information(eta) == pytest.approx(likelihood.expand(law.mean(), eta)[2])


@pytest.mark.parametrize("kind", LAWS)
def test_projection_minimises_the_divergence(kind):
    likelihood, eta, law, _ = rows(kind)
    x = np.column_stack([np.ones(12), np.linspace(-1, 1, 12)])
    counts = np.arange(60)[:, None]

    def divergence(b):
        other = LAWS[kind](likelihood.trials, x @ b + likelihood.offset)
        return special.rel_entr(law.pmf(counts), other.pmf(counts)).sum()

    best = optimize.minimize(divergence, [0, 0]).x
    assert project(likelihood, x, likelihood.mean(eta)[None])[0] == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize("case", reference("glm"), ids=lambda case: case["family"])
def test_reference_bayes_factors(case):
    frame = dataset(case["data"])
    x = frame[case["predictors"]]
    family = GLM((x - x.mean()) / x.std(), case["family"])
    full = op.Model(family, Normal(0, case["prior_sd"]), data=frame[case["response"]])
    null = full.restrict(op.Keep([]), op.Condition()).evidence(rng=0)
    for model in case["models"]:
        found = full.restrict(op.Keep(model["terms"]), op.Condition()).evidence(rng=1) / null
        assert found.log == pytest.approx(model["log_bf"], abs=0.003)
        assert found.reliable


def test_draws_follow_the_posterior():
    x, y = np.array([-1.0, 0, 2, 3]), np.array([0, 1, 1, 6])
    grid = np.stack(np.meshgrid(*[np.linspace(-7, 5, 300)] * 2), axis=-1).reshape(-1, 2)
    weights = stats.poisson.pmf(y, np.exp(grid[:, :1] + grid[:, 1:] * x)).prod(axis=1)
    weights *= stats.norm.pdf(grid, 0, 2).prod(axis=1)
    draws = GLM({"x": x}, "poisson").draws(Normal(0, 2), y, 8000, rng=0)
    assert draws.mean(axis=0) == pytest.approx(np.average(grid, 0, weights), abs=0.03)
    assert np.cov(draws.T) == pytest.approx(np.cov(grid.T, aweights=weights), rel=0.06)

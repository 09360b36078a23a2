import numpy as np
import pytest
from samples import dataset, reference
from scipy import optimize, special, stats

import oneprior as op
from oneprior.families.glm.family import GLM
from oneprior.families.glm.likelihoods import Log, Logit, Probit
from oneprior.families.glm.newton import project
from oneprior.families.glm.problem import Problem
from oneprior.families.glm.thinned import Thinned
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


@pytest.mark.parametrize("kind", LAWS)
def test_a_sample_of_the_rows_gives_the_log_likelihood_within_its_stated_variance(kind):
    rng, n = np.random.default_rng(0), 20_000
    x = np.array([rng.normal(size=n), rng.standard_t(3, n) / 4, np.arange(n) < 12])
    likelihood = kind(np.ones(n), rng.normal(size=n) / 4)
    y = LAWS[kind](1, x[0] / 2 - 1 + likelihood.offset).rvs(random_state=1).astype(float)
    problem = Problem(likelihood, y, x, op.priors.ZellnerSiow())
    modes = problem.modes(np.arange(4)[None])
    points = modes.points[:, None] + rng.normal(size=(40, 1, 4)) @ np.linalg.inv(modes.factors)
    thinned, models = Thinned(problem, modes, np.array([1e-4])), np.zeros(40, dtype=int)
    misses = thinned(models, points, rng) - problem.log_likelihood(modes.columns[models], points)
    assert thinned.rows[0] < n / 5
    assert 0 < np.mean(misses**2) < 1e-4
    far = 1e6 * points[:1]
    assert thinned(models[:1], far, rng) == problem.log_likelihood(modes.columns, far)


DOSES = {"u": np.linspace(-1, 1, 8), "v": np.array([1, -1, 0.5, 0, -0.3, 1.2, -1, 0.4])}
COUNTS = np.array([0, 1, 0, 2, 1, 3, 2, 3.0])
KINDS = [("binomial", "logit"), ("binomial", "probit"), ("poisson", "log")]


def doses(family, link):
    return GLM(DOSES, family, link, trials=3 if family == "binomial" else None)


@pytest.mark.parametrize("mixed", [False, True])
@pytest.mark.parametrize(("family", "link"), KINDS)
def test_kl_evidence_is_the_mean_likelihood_of_projected_draws(family, link, mixed):
    glm, rng, size = doses(family, link), np.random.default_rng(0), 40_000
    likelihood, x = glm.likelihood, glm.x
    if mixed:
        prior, x = op.priors.ZellnerSiow(0.3), x - x.mean(axis=1, keepdims=True)
        weights = likelihood.information(
            np.full(8, project(likelihood, np.ones((8, 1)), COUNTS[None])[0, 0])
        )
        shape = 0.09 * likelihood.trials.sum() * np.linalg.inv(x * weights @ x.T)
        slopes = stats.multivariate_t([0, 0], shape, 1).rvs(size, rng)
        eta = rng.normal(0, likelihood.intercept_sd, (size, 1)) + slopes @ x
    else:
        prior = Normal([0.2, 0.5, -0.3], [1, 0.8, 0.6])
        eta = rng.normal(prior.loc, prior.scale, (size, 3)) @ np.vstack([np.ones(8), x])
    kept, means = np.column_stack([np.ones(8), x[1]]), likelihood.mean(eta)
    images = project(likelihood, kept, means[means.sum(axis=1) < 1e3], tolerance=1e-5)
    values = np.exp(likelihood.log_density(COUNTS, images @ kept.T).sum(axis=1))
    error = np.sqrt(values @ values / values.sum() ** 2 - 1 / size)
    found = (
        op.Model(glm, prior).restrict(op.Keep("v"), "kl").evidence(COUNTS, tolerance=0.01, rng=0)
    )
    assert found.log == pytest.approx(np.log(values.sum() / size), abs=4 * np.hypot(error, 0.01))
    assert found.reliable


def test_jeffreys_evidence_under_a_mixture_is_normalised_at_each_g():
    glm, x = doses("binomial", "logit"), np.array([v - v.mean() for v in DOSES.values()])
    a, z = (v.ravel() for v in np.meshgrid(np.linspace(-16, 16, 129), np.linspace(-9, 9, 361)))
    log_g, ratios = np.arange(-1, 7.5, 0.4), []
    for g in np.exp(log_g):
        eta = a[:, None] + np.outer(z * (g / (0.75 * x[0] @ x[0])) ** 0.5, x[0])
        rows = np.vstack([np.ones(8), x]).T * np.sqrt(glm.likelihood.variance(eta))[..., None]
        prior = (
            stats.norm.pdf(a, 0, 2.5) * stats.norm.pdf(z) / abs(np.linalg.qr(rows, "r")[:, 2, 2])
        )
        ratios.append(
            prior @ stats.binom.pmf(COUNTS, 3, special.expit(eta)).prod(axis=1) / prior.sum()
        )
    expected = 0.4 * np.exp(op.priors.ZellnerSiow().log_density(log_g, 24)) @ ratios
    model = op.Model(glm, op.priors.ZellnerSiow()).restrict(op.Keep("u"), "jeffreys")
    assert model.evidence(COUNTS, rng=0).log == pytest.approx(np.log(expected), abs=0.005)


def test_the_general_route_agrees_and_takes_any_constraint():
    full = op.Model(doses("poisson", "log"), Normal(0, 1), data=COUNTS)
    own = full.restrict(op.Keep("u"), "jeffreys").evidence(rng=0)
    assert full.restrict("v = 0", "jeffreys").evidence(rng=0).log == pytest.approx(
        own.log, abs=0.005
    )

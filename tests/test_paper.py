"""Dawid and Lauritzen's examples, with hyperparameters that have no symmetry to hide a slip."""

import numpy as np
import pytest
from scipy import optimize, stats

import oneprior as op
from oneprior.priors import Dirichlet, InverseGamma, InverseWishart, Product

DELTA, PHI = 5.0, np.array([[2, 1.2], [1.2, 1.5]])
ALPHA = np.array([[3, 2], [1.5, 4]])
ROWS, COLUMNS = ALPHA.sum(1), ALPHA.sum(0)
PAIR = op.Model(op.families.MultivariateNormal(mean=0), InverseWishart(DELTA + 1, PHI))
TABLE = op.Model(op.families.Table(), Dirichlet(ALPHA))


def derived(model, rule):
    return model.restrict(op.Independent(0, 1), rule).prior


def over_chi_squared(scale, df):
    return InverseGamma(df / 2, scale / 2)


def test_example_1_the_concentration_is_wishart():
    concentration = np.array([[3, -1], [-1, 2.0]])
    expected = stats.wishart(DELTA + 1, np.linalg.inv(PHI)).logpdf(concentration)
    found = PAIR.prior.logpdf(np.linalg.inv(concentration)) - 3 * np.log(
        np.linalg.det(concentration)
    )
    assert found == pytest.approx(expected)


def test_example_2_the_table_is_dirichlet():
    theta = np.array([[0.1, 0.2], [0.3, 0.4]])
    expected = stats.dirichlet(ALPHA.ravel()).logpdf(theta.ravel())
    assert TABLE.prior.logpdf(theta) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("by", "scales", "df"),
    [
        ("variances", np.diag(PHI), DELTA),
        ("concentrations", 1 / np.diag(np.linalg.inv(PHI)), DELTA + 1),
    ],
)
def test_example_3_projections_keep_the_variances_dependent(by, scales, df):
    prior = derived(PAIR, op.Project(by))
    draws = prior.rvs(5000, rng=0)
    for law, scale, variances in zip(prior, scales, draws, strict=True):
        assert law.arguments == pytest.approx(over_chi_squared(scale, df).arguments)
        assert stats.kstest(scale / variances, stats.chi2(df).cdf).pvalue > 0.001
    assert stats.spearmanr(*draws).statistic > 0.2


def test_example_3_the_hyper_markov_law_has_the_same_margins_but_independent():
    expected = Product(*(over_chi_squared(scale, DELTA) for scale in np.diag(PHI)))
    assert derived(PAIR, "hyper-markov") == expected


def test_example_4_kl_projection_identifies_the_variances():
    sigma = PAIR.family.derived(PAIR.prior).parameters(1, np.random.default_rng(0))["covariance"][0]
    nearest = optimize.minimize(lambda t: np.diag(sigma) @ np.exp(-t) + t.sum(), [0, 0], tol=1e-10)
    assert derived(PAIR, "kl").rvs(rng=0) == pytest.approx(np.exp(nearest.x), rel=1e-5)


def test_example_5_kl_projection_keeps_the_margins_dependent():
    prior = derived(TABLE, "kl")
    assert list(prior) == [Dirichlet(ROWS), Dirichlet(COLUMNS)]
    phi, psi = (margin[:, 0] for margin in prior.rvs(40_000, rng=0))
    covariance = np.array([1, 1, 0, 0]) @ TABLE.prior.cov() @ [1, 0, 1, 0]
    assert np.cov(phi, psi)[0, 1] == pytest.approx(covariance, rel=0.05)
    assert derived(TABLE, "hyper-markov") == Product(*prior)


@pytest.mark.parametrize(
    ("on", "extra"),
    [("concentration", (0, 0)), ("covariance", (2, 2)), ("slope", (0, 2)), ("correlation", (1, 1))],
)
def test_example_6_four_ways_to_condition_a_gaussian_pair(on, extra):
    laws = map(over_chi_squared, np.diag(PHI), DELTA + np.array(extra))
    assert derived(PAIR, op.Condition(on)) == Product(*laws)


@pytest.mark.parametrize(
    ("on", "lost"), [("excess risk", [1, 1]), ("risk ratio", [0, 1]), ("odds ratio", [0, 0])]
)
def test_example_7_three_ways_to_condition_a_table(on, lost):
    assert derived(TABLE, op.Condition(on)) == Product(Dirichlet(ROWS - lost), Dirichlet(COLUMNS))


def test_example_8_jeffreys_conditioning_of_a_gaussian_pair():
    assert derived(PAIR, "jeffreys") == derived(PAIR, op.Condition("correlation"))
    gaps = [
        PAIR.log_invariantised(sigma)
        + ((DELTA + 1) * np.log(np.linalg.det(sigma)) + np.trace(PHI @ np.linalg.inv(sigma))) / 2
        for sigma in ([[1, 0.3], [0.3, 2]], [[5, -1], [-1, 0.4]], np.eye(2))
    ]
    assert np.ptp(gaps) < 1e-10


def test_example_9_jeffreys_conditioning_of_a_table():
    assert derived(TABLE, "jeffreys") == Product(Dirichlet(ROWS - 0.5), Dirichlet(COLUMNS - 0.5))
    gaps = []
    for psi, kappa, lam in np.random.default_rng(0).random((3, 3)):
        given = np.array([[kappa, lam], [1 - kappa, 1 - lam]])
        stated = (COLUMNS - 1) @ np.log([psi, 1 - psi]) + ((ALPHA - 0.5) * np.log(given)).sum()
        gaps.append(TABLE.log_invariantised(given * [psi, 1 - psi]) - stated)
    assert np.ptp(gaps) < 1e-10

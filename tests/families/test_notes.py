"""Examples 2.1 to 2.10 of the chapter on priors, predictions and model choice."""

import math

import numpy as np
import pytest
from scipy import stats

import oneprior as op
from oneprior.families import Bernoulli, Binomial, Geometric, Normal, Poisson
from oneprior.priors import Beta, Flat, Gamma, InverseGamma, Jeffreys, StudentT

HOURS = [94.3, 15.7, 62.9, 126, 5.24, 31.4, 1.05, 1.05, 2.1, 10.5]
FAILURES = [5, 1, 5, 14, 3, 19, 1, 1, 4, 22]
TASTES = [1, 1, 1, 1, 1, 0]


def test_1_the_binomial_jeffreys_prior():
    assert op.Model(Binomial(10), Jeffreys()).prior == Beta(0.5, 0.5)
    flat = Binomial(10).flat_scale(Beta(0.5, 0.5).ppf([0.1, 0.2, 0.3]))
    assert np.diff(flat) == pytest.approx(math.pi / 20)


def test_2_the_jeffreys_prior_of_a_variance():
    assert Normal(mean=0).jeffreys().pdf(np.array([2.0, 5.0])) == pytest.approx([1 / 2, 1 / 5])


@pytest.mark.parametrize("days", [0, 1, 10, 10**6])
def test_3_the_sun_will_rise(days):
    tomorrow = op.Model(Bernoulli(), stats.uniform()).update(np.ones(days)).predictive()
    assert tomorrow.pmf(1) == pytest.approx((days + 1) / (days + 2), rel=1e-8)


def test_4_the_normal_posterior_predictive():
    law = op.Model(Normal(sd=2), op.priors.Normal(1, 3)).update([2.0, 4.0, 3.0]).predictive()
    precision = 3 / 4 + 1 / 9
    assert (law.mean(), law.var()) == pytest.approx(
        ((9 / 4 + 1 / 9) / precision, 4 + 1 / precision)
    )


def test_5_the_joint_prior_predictive():
    law = op.Model(Normal(sd=2), op.priors.Normal(1, 3)).predictive(size=3)
    assert law.mean() == pytest.approx([1, 1, 1])
    assert law.cov() == pytest.approx(4 * np.eye(3) + 9)
    assert law.logpdf([0, 1, 5]) == pytest.approx(
        stats.multivariate_normal([1] * 3, law.cov()).logpdf([0, 1, 5])
    )
    assert np.cov(law.rvs(40_000, rng=0).T) == pytest.approx(law.cov(), abs=0.4)


def test_6_geometric_against_poisson():
    models = {"geometric": op.Model(Geometric(), 1 / 3), "poisson": op.Model(Poisson(), 2)}
    assert float(op.compare(models, [0, 0]).bayes_factor()) == pytest.approx(6.0665, abs=5e-5)
    result = op.compare(models, [2, 2], model_prior={"geometric": 3, "poisson": 1})
    assert float(result.bayes_factor()) == pytest.approx(0.29958, abs=5e-6)
    share = result.table.posterior["geometric"]
    assert share / (1 - share) == pytest.approx(3 * 0.29958, abs=2e-5)
    assert result.predictive().pmf(0) == pytest.approx(share / 3 + (1 - share) * math.exp(-2))


@pytest.mark.parametrize(
    ("family", "data", "p_value"),
    [(Bernoulli(), TASTES, 7 / 64), (Binomial(6), 5, 7 / 64), (Geometric("successes"), 5, 1 / 32)],
)
def test_7_and_8_the_design_changes_the_p_value_but_not_the_bayes_factor(family, data, p_value):
    coin = op.Model(family, Beta(1, 1))
    result = op.compare(
        {"able": coin.restrict("theta > 1/2"), "guess": coin.restrict("theta = 1/2")}, data
    )
    assert float(result.bayes_factor()) == pytest.approx(20 / 7, rel=1e-12)
    assert result.p_value() == pytest.approx(p_value)
    assert f"{p_value:.4g}" in repr(result)
    able = stats.beta(6, 2).expect(lb=0.5, conditional=True)
    assert result.posterior().mean() == pytest.approx((20 * able + 7 / 2) / 27)


def test_9_a_normal_sample_under_the_reference_prior():
    y = np.array([1.0, 2.0, 3.0, 6.0, 8.0])
    posterior = op.Model(Normal(), {"mu": Flat(), "variance": Jeffreys()}).update(y).prior
    assert posterior["mu"].arguments == pytest.approx(StudentT(4, 4, stats.sem(y)).arguments)
    assert posterior["variance"] == InverseGamma(2, 17)
    assert posterior.corr().loc["mu", "variance"] == 0


def test_10_pump_failures():
    pumps = op.Model(Poisson(exposure=HOURS), Gamma(shape=[1.802] * 10, rate=0.1))
    assert repr(pumps.update(FAILURES).prior[0]) == "Gamma(6.802, 94.4)"

"""Models in: Custom, NumPyro and PyMC."""

import math

import jax
import jax.numpy as jnp
import models
import numpy as np
import numpyro
import pytest
from numpyro import distributions as dist
from problems import KNOWN
from scipy import integrate, stats

import oneprior as op
from oneprior.priors import Flat, HalfNormal, Jeffreys, Normal

Custom = op.families.Custom
Y = np.array([0.3, 1.9, 1.1, 0.8, 2.4, -0.2])
NORMAL = stats.multivariate_normal(cov=np.eye(6) + 4).logpdf(Y)  # mean ~ Normal(0, 2), sd 1
LOCATION = Custom(lambda p: dist.Normal(p["mu"], 1))


def agrees(found, truth, within=0.005):
    return found.reliable and abs(found.log - truth) < min(4 * found.error + 1e-6, within)


@pytest.mark.parametrize("name", KNOWN)
def test_the_reference_problems(name):
    if name.startswith("radiata") and not models.RADIATA.exists():
        pytest.skip("the radiata data may not be shipped")
    within = 0.002 if name[:4] in ("radi", "pima") else 0.01
    assert agrees(op.from_numpyro(*models.problem(name)).evidence(rng=0), KNOWN[name], within)


def test_centred_eight_schools():
    model = op.from_numpyro(*models.problem("eight_schools"), centred=True)
    assert agrees(model.evidence(rng=0), KNOWN["eight_schools"], 0.01)


@pytest.mark.parametrize(
    "law", [Normal(0, 2), dist.Normal(0, 2), stats.norm(0, 2), stats.gennorm(2, scale=8**0.5)]
)
def test_kinds_of_prior(law):
    assert agrees(op.Model(LOCATION, {"mu": law}).evidence(Y, rng=0), NORMAL)


@pytest.mark.parametrize("centred", [False, True])
def test_crossed_random_effects(centred):
    rng = np.random.default_rng(0)
    y = 0.6 * rng.normal(size=(8, 1)) + 0.3 * rng.normal(size=6) + rng.normal(size=(8, 6))

    def model():
        s = numpyro.sample("s", dist.HalfNormal(1).expand([3]))
        inner, outer = (s, np.ones(2)) if centred else (np.ones(2), s)
        rows = outer[0] * numpyro.sample("rows", dist.Normal(0, inner[0]).expand([8, 1]))
        columns = outer[1] * numpyro.sample("columns", dist.Normal(0, inner[1]).expand([6]))
        numpyro.sample("y", dist.Normal(rows + columns, s[2]), obs=y)

    def marginal(s):  # by the strata of the analysis of variance
        a, b, e = (s**2 * [6, 8, 1]).T
        rows, columns = y.mean(1, keepdims=True) - y.mean(), y.mean(0) - y.mean()
        strata = [
            (1, y.mean(), a + b),
            (7, rows, a),
            (5, columns, b),
            (35, y - y.mean() - rows - columns, 0),
        ]
        logs = [k * np.log(math.tau * (e + v)) + 48 * np.mean(x**2) / (e + v) for k, x, v in strata]
        return stats.halfnorm.logpdf(s).sum(1) - sum(logs) / 2

    truth = op.evidence(marginal, bounds=[(0, None)] * 3, vectorized=True, tolerance=0.002, rng=0)
    assert agrees(op.from_numpyro(model).evidence(tolerance=0.01, rng=0), truth.log, 0.03)


def test_posterior_and_predictive():
    posterior = op.Model(LOCATION, {"mu": Normal(0, 2)}).update(Y, rng=0)
    mean, variance = Y.sum() / 6.25, 1 / 6.25
    assert posterior.prior["mu"].mean() == pytest.approx(mean, abs=1e-3)
    assert posterior.prior["mu"].interval(0.9) == pytest.approx(
        stats.norm(mean, 0.4).interval(0.9), abs=0.01
    )
    exact, predictive = stats.norm(mean, (1 + variance) ** 0.5), posterior.predictive()
    assert predictive.pdf([0.0, 2.0]) == pytest.approx(exact.pdf([0, 2]), rel=0.005)
    assert predictive.var() == pytest.approx(exact.var(), rel=0.005)
    assert predictive.ppf(0.9) == pytest.approx(exact.ppf(0.9), abs=0.05)
    assert agrees(posterior.evidence([1.5], rng=0), exact.logpdf(1.5))
    assert posterior.prior.to_arviz()["posterior"]["mu"].shape == (1, 4000)


def test_predictions_at_new_covariates():
    line = Custom(lambda p, x: dist.Normal(p["b"] * x, 1), x=[1.0, 2.0, 3.0])
    predictive = (
        op.Model(line, {"b": Normal(0, 1)}).update([1, 2, 3], rng=0).predictive(x=[0.0, 15.0])
    )
    assert predictive.mean() == pytest.approx([0, 14], abs=0.02)


def test_the_jeffreys_prior_of_any_family():
    coin = op.Model(Custom(lambda p: dist.Binomial(20, p["t"])), {"t": Jeffreys(0, 1)})
    assert agrees(coin.evidence(7, rng=0), stats.betabinom(20, 0.5, 0.5).logpmf(7))


def test_an_improper_prior_has_a_posterior_but_no_evidence():
    model = op.Model(LOCATION, {"mu": Flat()})
    assert model.update(Y, rng=0).prior["mu"].mean() == pytest.approx(Y.mean(), abs=1e-3)
    with pytest.raises(op.OnePriorError, match=r"mu ~ Flat.*improper"):
        model.evidence(Y)


def test_new_data_compile_nothing(caplog):
    function, x, y, sd = models.problem("pima1_prec1")
    op.from_numpyro(function, x[:50], y[:50], sd).evidence(rng=0)
    with jax.log_compiles():
        op.from_numpyro(function, x[50:100], y[50:100], sd).evidence(rng=0)
    assert "XLA compilation" not in caplog.text
    assert not jax.config.jax_enable_x64


def test_programs_that_differ_only_in_a_constant_are_kept_apart():
    def family(sd):
        inner = jax.jit(lambda mu: mu + 0 * jnp.sum(sd) + sd - sd.mean())
        return Custom(lambda p: dist.Normal(inner(p["mu"]), 1))

    for shift in (np.arange(6.0), np.arange(6.0)[::-1] * 2):
        truth = stats.multivariate_normal(shift - shift.mean(), np.eye(6) + 4).logpdf(Y)
        assert agrees(op.Model(family(shift), {"mu": Normal(0, 2)}).evidence(Y, rng=0), truth)


SINGLE = jnp.full(6, 1.1)


@pytest.mark.parametrize(
    ("function", "data", "message"),
    [
        (lambda p: dist.Normal(p["mu"], SINGLE), Y, "float32"),
        (lambda p: dist.Normal(0, p["mu"]), Y, "NaN at mu = -"),
        (lambda p: dist.Bernoulli(p["mu"]), [0, 1], "NaN at mu"),
        (lambda p: dist.Normal(np.exp(p["mu"])), Y, "jax.numpy"),
        (lambda p: dist.Normal(p["m"]), Y, "'m'.*'mu'"),
        (lambda p: p["mu"], Y, "NumPyro distribution"),
        (lambda p: dist.Normal(p["mu"] + np.zeros((6, 1))), Y, "shape"),
        (lambda p: dist.Poisson(jnp.exp(p["mu"])), [1, 2.5], "2.5"),
        (lambda p: dist.Normal(p["mu"]), [1, np.nan], "missing"),
    ],
)
def test_faults_are_named(function, data, message):
    with pytest.raises(op.OnePriorError, match=message):
        op.Model(Custom(function), {"mu": Normal(0, 2)}).evidence(data, rng=0)


def test_a_numpyro_factor_in_the_prior_is_refused():
    def model():
        mu = numpyro.sample("mu", dist.Normal(0, 2))
        numpyro.factor("penalty", -(mu**2))
        numpyro.sample("y", dist.Normal(mu, 1), obs=Y)

    with pytest.raises(op.OnePriorError, match=r"penalty.*unnormalised"):
        op.from_numpyro(model)


@pytest.mark.filterwarnings("ignore")
class TestPyMC:
    @pytest.fixture
    def pm(self):
        return pytest.importorskip("pymc")

    def test_evidence_and_rules_agree_with_custom(self, pm):
        with pm.Model() as written:
            pm.Normal("y", pm.Normal("mu", 0, 2), pm.HalfNormal("sd", 2), observed=Y)
        family = Custom(lambda p: dist.Normal(p["mu"], p["sd"]))
        ours = op.Model(family, {"mu": Normal(0, 2), "sd": HalfNormal(2)}, data=Y)
        pair = [op.from_pymc(written), ours]
        for models_ in (pair, [model.restrict("mu = 0", "jeffreys") for model in pair]):
            first, second = (model.evidence(rng=0).log for model in models_)
            assert first == pytest.approx(second, abs=1e-3)
        assert not jax.config.jax_enable_x64

    def test_laws_that_only_pymc_knows(self, pm):
        with pm.Model() as written:
            mu = pm.TruncatedNormal("mu", 0, 2, lower=0.5)
            pm.Gumbel("y", mu, 1, observed=Y)

        def joint(mu):
            return stats.truncnorm(0.25, np.inf, scale=2).pdf(mu) * stats.gumbel_r(mu).pdf(Y).prod()

        truth = math.log(integrate.quad(joint, 0.5, 9, epsabs=0)[0])
        assert agrees(op.from_pymc(written).evidence(rng=0), truth)

    def test_an_ordered_prior_is_normalised(self, pm):
        with pm.Model() as written:
            ordered = pm.distributions.transforms.ordered
            mu = pm.Normal("mu", 0, 1, shape=2, transform=ordered, initval=[-1, 1])
            pm.Normal("y", mu.sum(), 1, observed=0.5)
        assert agrees(op.from_pymc(written).evidence(rng=0), stats.norm(0, 3**0.5).logpdf(0.5))

    def test_unnormalised_priors_are_named(self, pm):
        with pm.Model() as flat:
            pm.Normal("y", pm.Flat("mu"), 1, observed=Y)
        with pytest.raises(op.OnePriorError, match="Flat"):
            op.from_pymc(flat).evidence(rng=0)
        with pm.Model() as correlated:
            pm.Normal("y", pm.LKJCorr("r", n=3, eta=2).sum(), 1, observed=Y)
        with pytest.raises(op.OnePriorError, match="LKJCorr"):
            op.from_pymc(correlated)


@pytest.mark.parametrize("name", models.HIERARCHIES)
def test_random_effects_are_reliable_in_either_form(name):
    model, truth = models.HIERARCHIES[name]()
    found = op.from_numpyro(*model).evidence(rng=0)
    assert found.reliable
    assert abs(found.log - truth) < 3 * found.error < 0.015

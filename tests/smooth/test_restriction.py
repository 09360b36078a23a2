"""Submodels and rules for any model, against values worked out by other means."""

import math

import jax.numpy as jnp
import models
import numpy as np
import pytest
from numpyro import distributions as dist
from scipy import integrate, special, stats

import oneprior as op
from oneprior.priors import Dirichlet, HalfCauchy, HalfNormal, InverseGamma, LogNormal, Normal

Custom = op.families.Custom
Y = np.array([0.9, 0.4, -0.5])
MEANS = op.Model(
    Custom(lambda p: dist.Normal(jnp.stack([p["a"], p["b"], p["c"]]), 1)),
    dict.fromkeys("abc", Normal(0, 1)),
    data=Y,
)
FULL = stats.norm(0, 2**0.5).logpdf(Y).sum()
SPREAD = Custom(lambda p: dist.Normal(p["mu"], p["sigma"]))


def agrees(model, truth, data=None):
    found = model.evidence(data, rng=0)
    return found.reliable and abs(found.log - truth) < min(4 * found.error + 1e-6, 0.005)


def log_quad(function, low=-30, high=30):
    return math.log(integrate.quad(function, low, high, epsabs=0, limit=200)[0])


def test_an_order_with_a_tie():
    tied = stats.multivariate_normal(cov=np.eye(2) + 0.5).logpdf(Y[:2]) + stats.norm(
        0, 2**0.5
    ).logpdf(Y[2])
    above = special.log_ndtr((Y[:2].sum() / 4 - Y[2] / 2) / 0.75**0.5)
    assert agrees(MEANS.restrict("a = b > c", op.Condition()), tied + above + math.log(2))


@pytest.mark.parametrize(
    ("text", "region"),
    [
        ("a > 9", lambda law: law.sf(9)),
        ("-2 < a < 2", lambda law: law.cdf(2) - law.cdf(-2)),
        ("a^2 < 4", lambda law: law.cdf(2) - law.cdf(-2)),
        ("not -1 < a < 2", lambda law: law.cdf(-1) + law.sf(2)),
    ],
)
def test_truncation(text, region):
    odds = region(stats.norm(Y[0] / 2, 0.5**0.5)) / region(stats.norm())
    assert agrees(MEANS.restrict(text), FULL + math.log(odds))


def test_a_point_needs_no_rule_and_a_line_does():
    assert agrees(MEANS.restrict("a = b = c = 0"), stats.norm().logpdf(Y).sum())
    with pytest.raises(op.OnePriorError, match="compare_rules"):
        MEANS.restrict("a = 0")


def test_a_curve_as_an_equation_and_as_an_embedding():
    def prior(a):
        return stats.norm.pdf(a) * stats.norm.pdf(a**2) * math.hypot(1, 2 * a)

    truth = log_quad(lambda a: prior(a) * stats.norm.pdf(Y[:2], [a, a**2]).prod(), -6, 6)
    truth += stats.norm(0, 2**0.5).logpdf(Y[2]) - log_quad(prior, -6, 6)
    curve = op.Embedding(lambda t: {"a": t, "b": t**2}, t=(None, None))
    assert agrees(MEANS.restrict("b = a^2", "jeffreys"), truth)
    assert agrees(MEANS.restrict(curve, "jeffreys"), truth)


def test_density_restriction_and_a_discrepancy():
    rest = stats.norm(0, 2**0.5).logpdf(Y[2])
    rule = op.Density(lambda p: -(p["a"] ** 2) / 2, lambda p: 0.0)  # leaves a ~ Normal(0, 1)
    wide = stats.multivariate_normal(cov=np.eye(2) + 1).logpdf(Y[:2]) + rest
    assert agrees(MEANS.restrict("a = b", rule), wide)
    keep_a = op.Project(discrepancy=lambda p, q: (p["a"] - q["a"]) ** 2 + (p["c"] - q["c"]) ** 2)
    assert agrees(MEANS.restrict("a = b", keep_a), wide)
    assert agrees(MEANS.restrict("a = b", op.Project(lambda p: {"b": p["a"]})), wide)


def test_kl_puts_a_lump_on_a_boundary():
    inside = stats.norm(0, 2**0.5).pdf(Y[0]) * special.ndtr(Y[0] / 2**0.5)
    truth = math.log(inside + stats.norm.pdf(Y[0]) / 2) + stats.norm(0, 2**0.5).logpdf(Y[1:]).sum()
    assert agrees(MEANS.restrict("a > 0", "kl"), truth)


@pytest.mark.parametrize("rule", ["jeffreys", "kl"])
def test_the_parametrisation_does_not_matter(rule):
    first = op.Model(SPREAD, {"mu": Normal(0, 1), "sigma": LogNormal(0, 0.5)})
    family = Custom(lambda p: dist.Normal(p["effect"] * jnp.exp(p["log"]), jnp.exp(p["log"])))
    second = op.Model(
        family, {"log": Normal(0, 0.5), "effect": lambda p: dist.Normal(0, jnp.exp(-p["log"]))}
    )
    assert agrees(
        second.restrict("effect = 0", rule),
        first.restrict("mu = 0", rule).evidence(Y, rng=1, tolerance=2e-5).log,
        Y,
    )


def test_jeffreys_conditioning_multiplies_the_prior_of_sigma_by_sigma():
    derived = op.Model(SPREAD, {"mu": Normal(0, 1), "sigma": HalfNormal(2)}).restrict(
        "mu = 0", "jeffreys"
    )
    table = derived.prior.summary()
    assert table.loc["sigma", "median"] == pytest.approx(stats.rayleigh(scale=2).median(), rel=0.01)
    assert table.loc["sigma", "stated median"] == pytest.approx(
        stats.halfnorm(scale=2).median(), rel=0.01
    )


def test_jeffreys_conditioning_can_run_to_two_far_modes():
    x, y = np.linspace(-1, 1, 10), np.arange(10) % 2
    family = Custom(lambda p, x: dist.Bernoulli(logits=p["a"] + p["b"] * x), x=x)
    derived = op.Model(family, dict.fromkeys("ab", Normal(0, 10))).restrict("b = 0", "jeffreys")

    def prior(a):
        return stats.norm.pdf(a, 0, 10) * math.cosh(a / 2)

    truth = log_quad(lambda a: prior(a) / (2 * math.cosh(a / 2)) ** 10) - log_quad(prior, -150, 150)
    assert agrees(derived, truth, y)


@pytest.mark.parametrize(
    ("law", "information"),
    [
        (lambda p: dist.NegativeBinomial2(p["m"], 2.0), lambda m: 2 / (m * (m + 2))),
        (lambda p: dist.Gamma(p["m"], 1), lambda m: special.polygamma(1, m)),
        (lambda p: dist.StudentT(3, 0, p["m"]), lambda m: m**-2),
        (lambda p: dist.Poisson(p["m"]), lambda m: 1 / m),
    ],
)
def test_numerical_information(law, information):
    prior = op.Model(Custom(law), {"m": op.priors.Jeffreys(0.5, 80)}).prior
    totals = [log_quad(lambda m, k=k: m**k * information(m) ** 0.5, 0.5, 80) for k in (1, 0)]
    assert prior.sample.weights @ prior.sample.values["m"] == pytest.approx(
        math.exp(np.subtract(*totals)), rel=1e-3
    )


@pytest.mark.parametrize("centred", [False, True])
def test_eight_schools_against_no_variation(centred):
    function, sigma, y = models.problem("eight_schools")
    full = op.from_numpyro(function, sigma, y, centred=centred)
    truth = stats.multivariate_normal(cov=np.diag(sigma**2) + 25).logpdf(y)
    assert agrees(full.restrict("tau = 0", op.Condition()), truth)
    if centred:
        assert full.restrict("tau = 0", "jeffreys").rule == op.Condition()
    else:
        for text in ("tau = 0", "mu = 0"):
            with pytest.raises(op.OnePriorError, match=r"singular.*op\.Condition"):
                full.restrict(text, "jeffreys")


@pytest.mark.parametrize("rule", ["jeffreys", op.Condition()])
def test_a_rule_is_applied_at_each_value_of_a_hyperparameter(rule):
    prior = {"g": InverseGamma(2, 2), "b": lambda p: dist.Normal(jnp.ones(3), p["g"] ** 0.5)}
    full = op.Model(Custom(lambda p: dist.Normal(p["b"], 1)), prior, data=Y)
    truth = log_quad(
        lambda g: (
            stats.invgamma(2, scale=2).pdf(g) * stats.norm(1, (1 + g) ** 0.5).pdf(Y[1:]).prod()
        ),
        0,
        np.inf,
    )
    assert agrees(full.restrict("b[0] = 0", rule), truth + stats.norm.logpdf(Y[0]))


def test_projection_leaves_a_hyperparameter_alone():
    prior = {"g": InverseGamma(3, 2), "b": lambda p: dist.Normal(jnp.zeros(2), p["g"] ** 0.5)}
    full = op.Model(Custom(lambda p: dist.Normal(p["b"], 1)), prior)
    law = stats.invgamma(3, scale=2)
    truth = log_quad(lambda g: law.pdf(g) * stats.norm.pdf(Y[1], 0, (1 + g) ** 0.5), 0, np.inf)
    projected = full.restrict("b[0] = 0", "kl")
    assert projected.prior.straight() is None
    assert agrees(projected, truth + stats.norm.logpdf(Y[0]), Y[:2])


def test_kl_with_a_million_observations():
    counts = np.array([360_400, 479_300, 160_300])
    family = Custom(lambda p: dist.Multinomial(10**6, p["t"]))
    curve = op.Embedding(lambda p: [p**2, 2 * p * (1 - p), (1 - p) ** 2], p=(0, 1))

    def joint(p):  # under a uniform prior, p has a triangular law
        return (
            4
            * (1 - p)
            * stats.multinomial.pmf(counts, 10**6, [p**2, 2 * p * (1 - p), (1 - p) ** 2])
        )

    projected = op.Model(family, {"t": Dirichlet(1, 1, 1)}).restrict(curve, "kl")
    assert agrees(projected, log_quad(joint, 0.596, 0.604), counts)


@pytest.mark.parametrize(
    ("model", "submodel", "rule", "message"),
    [
        (
            op.Model(SPREAD, {"mu": Normal(), "sigma": HalfCauchy()}),
            "mu = 0",
            "jeffreys",
            "improper.*sigma",
        ),
        (
            op.Model(SPREAD, {"mu": Normal(), "sigma": op.priors.Jeffreys(0)}),
            "mu = 0",
            "jeffreys",
            "improper",
        ),
        (op.Model(SPREAD, {"mu": Normal(), "sigma": HalfNormal()}), "sigma = -1", "kl", "No value"),
        (MEANS, "a > 1, a < 0", None, "No value"),
        (MEANS, "a > b > c > a", None, "No value"),
        (MEANS, "a^2 + b^2 = 1", "jeffreys", "Embedding"),
        (MEANS, "d = 0", "kl", "no parameter 'd'"),
        (MEANS, "a = 0", "hyper-markov", "does not apply"),
        (MEANS, "a = 0", op.Condition(lambda p: p["b"]), "not constant"),
        (MEANS, "a = 0", op.Project(lambda p: {"b": 0}), "do not satisfy"),
    ],
)
def test_refusals(model, submodel, rule, message):
    with pytest.raises(op.OnePriorError, match=message):
        model.restrict(submodel, rule).evidence(Y, rng=0)

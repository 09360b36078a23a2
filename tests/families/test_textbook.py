"""One suite of identities for all the families with one parameter, and their edges."""

import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import reference
from scipy import integrate, optimize, stats

import oneprior as op
from oneprior import families, priors
from oneprior.priors import Beta, Flat, Gamma, InverseGamma, Jeffreys, Mixture, NormalInverseGamma

# Each family, its conjugate prior, a prior that is not, and a value of the parameter.
KINDS = {
    "Bernoulli": (families.Bernoulli(), Beta, stats.triang(0.3), 0.4),
    "Binomial": (families.Binomial(7), Beta, stats.triang(0.3), 0.4),
    "Geometric": (families.Geometric(), Beta, stats.uniform(0.1, 0.8), 0.4),
    "NegativeBinomial": (
        families.NegativeBinomial(3, "successes"),
        Beta,
        stats.uniform(0.1, 0.6),
        0.4,
    ),
    "Poisson": (families.Poisson(2.5), Gamma, priors.LogNormal(0, 1), 1.2),
    "Exponential": (families.Exponential(), Gamma, priors.HalfCauchy(2), 1.2),
    "mean": (families.Normal(sd=1.5), priors.Normal, priors.Cauchy(0, 2), 0.7),
    "variance": (families.Normal(mean=1), InverseGamma, priors.LogNormal(0, 1), 1.2),
}
every_kind = pytest.mark.parametrize("kind", KINDS)
quick = settings(max_examples=12, derandomize=True, deadline=None, database=None)
weights, seeds = st.floats(1.5, 20), st.integers(0, 10**6)


def simulate(kind, seed, size=6):
    family, *_, theta = KINDS[kind]
    return family.scipy(stats, theta).rvs(size, random_state=seed)


def log_mass(law, x):
    return np.maximum(law.logpdf(x), law.logpmf(x))


def log_likelihood(family, theta, y):
    law = family.scipy(stats, theta)
    return (law.logpmf if hasattr(law, "pmf") else law.logpdf)(y).sum()


@every_kind
@quick
@given(weights, weights, seeds)
def test_evidence_is_the_product_of_the_successive_predictives(kind, a, b, seed):
    family, conjugate, *_ = KINDS[kind]
    y = simulate(kind, seed, 3)
    model = op.Model(family, Mixture([conjugate(a, b), conjugate(b, a)], [1, 2]))
    steps = [log_mass(model.update(y[:k]).predictive(), y[k]) for k in range(len(y))]
    assert model.evidence(y).log == pytest.approx(sum(steps), abs=1e-9)


@every_kind
@quick
@given(weights, weights, seeds)
def test_one_sided_bayes_factors_average_to_the_two_sided(kind, a, b, seed):
    family, conjugate, _, theta = KINDS[kind]
    model, y = op.Model(family, conjugate(a, b)), simulate(kind, seed)
    sides = [model.restrict(f"theta {sign} {theta}").evidence(y).log for sign in "<>"]
    mean = np.logaddexp(sides[0] + model.prior.logcdf(theta), sides[1] + model.prior.logsf(theta))
    assert mean == pytest.approx(model.evidence(y).log, abs=1e-8)


@every_kind
@quick
@given(weights, weights, seeds)
def test_jeffreys_conditioning_commutes_with_updating(kind, a, b, seed):
    family, conjugate, *_ = KINDS[kind]
    model, y = op.Model(family, conjugate([a, b, 3], [b, a, 2])), simulate(kind, seed, (2, 3))
    first = model.restrict(op.Equal(), "jeffreys").update(y).prior
    assert first.arguments == pytest.approx(
        model.update(y).restrict(op.Equal(), "jeffreys").prior.arguments
    )


@every_kind
@quick
@given(weights, weights)
def test_conditioning_in_two_steps_equals_one(kind, a, b):
    family, conjugate, _, theta = KINDS[kind]
    model = op.Model(family, conjugate(a, b))
    twice = model.restrict(f"theta > {theta / 2}").restrict(f"theta < {theta}")
    assert twice.prior == model.restrict(f"{theta / 2} < theta < {theta}").prior


@every_kind
def test_a_prior_that_is_not_conjugate(kind):
    family, _, prior, _ = KINDS[kind]
    model, y = op.Model(family, prior), simulate(kind, 0)
    low, high = np.clip(model.prior.support(), -40, 60)
    total = integrate.quad(
        lambda t: prior.pdf(t) * math.exp(log_likelihood(family, t, y)),
        low,
        high,
        epsabs=0,
        points=[0.3],
    )[0]
    assert model.evidence(y).log == pytest.approx(math.log(total), abs=1e-7)
    law = model.update(y).predictive()
    assert log_mass(law, y[0]) == pytest.approx(
        model.evidence([*y, y[0]]).log - math.log(total), abs=1e-6
    )
    assert law.cdf(law.ppf(0.7)) >= 0.7 - 1e-9
    assert np.mean(law.rvs(4000, rng=0) <= y[0]) == pytest.approx(law.cdf(y[0]), abs=0.03)


@pytest.mark.parametrize(
    ("kind", "rule"),
    [
        ("Binomial", "kl"),
        ("NegativeBinomial", "jeffreys"),
        ("Geometric", "kl"),
        ("Exponential", "kl"),
        ("variance", "kl"),
        ("mean", "kl"),
        ("Poisson", op.Condition()),
    ],
)
def test_a_closed_form_equals_the_general_route(kind, rule):
    family, conjugate, *_ = KINDS[kind]
    model, y = (
        op.Model(family, conjugate([3, 4], [5, 2])),
        [simulate(kind, 0, 2), simulate(kind, 1, 7)],
    )
    gap = model.restrict(op.Equal(), rule).evidence(y, rng=0) / model.smooth().restrict(
        op.Equal(), rule
    ).evidence(y, rng=0)
    assert abs(gap.log) < min(4 * gap.error + 1e-6, 0.003)


def test_the_reference_equal_rates():
    (case,) = (case for case in reference("rules") if case["kind"] == "equal rates")
    full = op.Model(
        families.Poisson(case["exposure"]),
        Gamma([case["shape"]] * 4, case["rate"]),
        data=case["counts"],
    )
    for rule, expected in case["log_bf"].items():
        found = full.evidence() / full.restrict(op.Equal(), rule).evidence(rng=0)
        assert abs(found.log - expected) < min(3 * found.error + 1e-9, 0.005)


@pytest.mark.parametrize("scale", [10, 10**6])
def test_kl_is_as_accurate_with_many_observations(scale):
    """With equal exposures and rates, the mean of gammas is a gamma."""
    y = np.array([1, 1.001, 0.999]) * scale // 1
    full = op.Model(families.Poisson(scale), Gamma([1, 2, 0.5], 2))
    found = full.restrict(op.Equal(), "kl").evidence(y, rng=0)
    assert found.error < 1e-3
    assert (
        abs(found.log - op.Model(families.Poisson(scale), Gamma(3.5, 6)).evidence(y).log)
        < 4 * found.error
    )
    assert full.restrict(op.Equal(), "kl").prior.mean() == pytest.approx(3.5 / 6, rel=0.01)


class TestNormal:
    y = np.array([0.3, 1.9, 1.1, 0.8, 2.4, -0.2])
    model = op.Model(families.Normal(), NormalInverseGamma(0.5, 2, 3, 4))

    def test_evidence_and_predictives(self):
        truth = stats.multivariate_t([0.5] * 6, (np.eye(6) + 2) * 4 / 3, 6).logpdf(self.y)
        steps = [self.model.update(self.y[:k]).predictive().logpdf(self.y[k]) for k in range(6)]
        found = [
            self.model.evidence(self.y).log,
            sum(steps),
            self.model.predictive(size=6).logpdf(self.y),
        ]
        assert found == pytest.approx([truth] * 3)

    @pytest.mark.parametrize("rule", ["jeffreys", op.Condition()])
    def test_closed_forms_equal_the_general_route(self, rule):
        groups = op.Model(families.Normal(), NormalInverseGamma([0, 1], [2, 1], 3, 4))
        for model, submodel, data in (
            (self.model, "mu = 0", self.y),
            (groups, op.Equal(), [self.y[:2], self.y[2:]]),
        ):
            closed, general = (
                m.restrict(submodel, rule).evidence(data, rng=0) for m in (model, model.smooth())
            )
            assert closed.method == "closed form"
            assert closed.log == pytest.approx(general.log, abs=5e-4)

    def test_jeffreys_conditioning_can_mislead(self):
        """Setting the mean to zero multiplies the prior of sigma by sigma."""
        full = op.Model(
            families.Normal(), {"mu": priors.Normal(), "sigma": priors.HalfNormal(100)}, data=self.y
        )
        rules = [
            full.restrict("mu = 0", rule).evidence(rng=0) for rule in (op.Condition(), "jeffreys")
        ]
        assert 40 < float(rules[0] / rules[1]) < 80
        assert full.evidence(rng=0).method == "quadrature"

    def test_nuisance_likelihoods(self):
        table = op.likelihood(self.model, self.y, "mu", [0, 1], rng=0)
        for mu, row in table.iterrows():
            assert row.profile == pytest.approx(
                stats.norm(mu, np.mean((self.y - mu) ** 2) ** 0.5).logpdf(self.y).sum(), abs=1e-4
            )
            assert row.integrated == pytest.approx(
                self.model.restrict(f"mu = {mu}", op.Condition()).evidence(self.y).log, abs=1e-4
            )


@pytest.mark.parametrize("name", ["sigma", "mu * sigma"])
def test_likelihoods_of_a_function_of_the_parameters(name):
    y, value = np.array([0.4, 1.9, 2.2, 0.7]), 1.5
    prior = {"mu": priors.Normal(1, 2), "variance": priors.InverseGamma(3, 2)}
    row = op.likelihood(op.Model(families.Normal(), prior), y, name, value, rng=0).iloc[0]
    if name == "sigma":
        truth = stats.multivariate_normal(np.ones(4), value**2 * np.eye(4) + 4).logpdf(y)
    else:
        sd = np.linspace(0.02, 12, 4000)  # the density in sd, over the slope in mu, is flat here
        weights = prior["mu"].pdf(value / sd) * prior["variance"].pdf(sd**2)
        truth = np.log(stats.norm.pdf(y[:, None], value / sd, sd).prod(0) @ weights / weights.sum())
    assert row.integrated == pytest.approx(truth, abs=3 * row.error + 1e-6)


def test_likelihoods_of_an_odds_ratio():
    model = op.Model(families.Binomial([12, 10]), Beta([1, 2], [3, 1]))
    row = op.likelihood(model, [9, 2], "odds ratio", [4.0]).iloc[0]

    def chances(p):
        return np.array([4 * p / (1 + 3 * p), p])

    def fit(p):
        return stats.binom([12, 10], chances(p)).pmf([9, 2]).prod()

    def prior(p):
        return model.prior.pdf(chances(p)).prod() * chances(p)[0] * (1 - chances(p)[0])

    assert row.conditional == pytest.approx(stats.nchypergeom_fisher(22, 12, 11, 4).logpmf(9))
    assert row.profile == pytest.approx(
        math.log(-optimize.minimize_scalar(lambda p: -fit(p), bounds=(0, 1)).fun)
    )
    averaged = integrate.quad(lambda p: fit(p) * prior(p), 0, 1)[0] / integrate.quad(prior, 0, 1)[0]
    assert row.integrated == pytest.approx(math.log(averaged))


def test_constants_and_far_tails():
    assert op.Model(families.Binomial(20), Flat()).evidence(7).log == pytest.approx(-math.log(21))
    full = op.Model(families.Normal(sd=1), priors.Normal(0, 1), data=np.full(100, 0.6))
    assert (full.evidence() / full.restrict("mu = 0").evidence()).log == pytest.approx(15.514222)


def test_an_improper_prior_may_be_cut_down_or_updated():
    flat = op.Model(families.Normal(sd=1), Flat())
    assert flat.update([1, 3]).prior.mean() == 2
    assert flat.restrict("mu > 0").update([-1, 1]).prior.mean() == pytest.approx(math.pi**-0.5)
    assert flat.restrict("-10 < mu < 10").evidence([0]).log == pytest.approx(-math.log(20))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: op.Model(families.Poisson(), Jeffreys()).evidence([1]), "arbitrary constant"),
        (
            lambda: op.Model(families.Normal(sd=1), Flat()).restrict("mu > 0").evidence([1]),
            "arbitrary",
        ),
        (lambda: op.Model(families.Normal(mean=0), Flat()).update([1.0]), "posterior.*improper"),
        (lambda: op.Model(families.Normal(), Jeffreys()).update([1.0, 1.0]), "improper"),
        (
            lambda: op.Model(families.Poisson(), Gamma([0.2] * 4, 1)).restrict(
                op.Equal(), "jeffreys"
            ),
            "improper",
        ),
        (
            lambda: op.Model(families.Poisson(), Gamma([1, 1], 1)).restrict(op.Equal()),
            "compare_rules",
        ),
        (lambda: op.Model(families.Poisson(), Gamma([1, 1], 1)).evidence([1, 2, 3]), "2 groups"),
        (lambda: op.Model(families.Bernoulli(), Beta(1, 1)).evidence([0, 2]), "2 at position 1"),
        (lambda: op.Model(families.Poisson(), Gamma(1, 1)).evidence([1.5]), "1.5"),
        (lambda: op.Model(families.Poisson(), Gamma(1, 1)).evidence([1, np.nan]), "missing"),
        (lambda: op.Model(families.Poisson([1, 2]), Gamma(1, 1)).evidence([1, 2, 3]), "shape"),
        (lambda: op.Model(families.Bernoulli(), priors.Normal()), "between 0 and 1"),
        (lambda: op.Model(families.Bernoulli(), Beta(1, 1)).restrict("theta = 2"), "outside"),
        (lambda: op.Model(families.Bernoulli(), Beta(1, 1)).restrict("thta = 0.5"), "'theta'"),
        (lambda: families.Binomial(2.5), "2.5"),
        (lambda: families.Normal(sd=-1), "-1"),
    ],
)
def test_errors_name_their_cause(call, message):
    with pytest.raises(op.OnePriorError, match=message):
        call()


def test_closed_forms_import_neither_jax_nor_numba():
    code = """import sys, oneprior as op
coin = op.Model(op.families.Bernoulli(), op.priors.Beta(1, 1))
op.compare({"a": coin.restrict("theta > 1/2"), "b": coin.restrict("theta = 1/2")}, [1, 0]).table
assert not {"jax", "numba", "scipy.stats"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("law", [stats.halfcauchy(scale=2), stats.uniform(0.5, 3)])
def test_a_known_mean_takes_a_prior_on_sigma(law):
    y = np.array([0.4, -1.9, 2.2, 0.7])
    truth = integrate.quad(
        lambda sd: law.pdf(sd) * stats.norm.pdf(y, 0, sd).prod(), *law.support(), epsrel=1e-11
    )[0]
    found = op.Model(op.families.Normal(mean=0), {"sigma": law}).evidence(y)
    assert found.log == pytest.approx(np.log(truth), abs=1e-7)

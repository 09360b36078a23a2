"""Tables and Gaussians against brute force, SciPy, and the identities that rules must obey."""

import subprocess
import sys

import numpy as np
import pytest
from samples import reference
from scipy import stats
from scipy.special import logsumexp

import oneprior as op
from oneprior.effort import Effort
from oneprior.families import MultivariateNormal, Table
from oneprior.families.table.cells import Counts
from oneprior.priors import (
    Dirichlet,
    Flat,
    InverseWishart,
    Jeffreys,
    Mixture,
    NormalInverseWishart,
    Point,
)

RNG = np.random.default_rng(0)
ALPHA = RNG.uniform(0.8, 3, (2, 3, 2, 2))
SCALE = np.cov(RNG.normal(size=(4, 9))) * 3 + 2 * np.eye(4)
ROWS = RNG.normal([0, 1, 0, 0], 0.7, size=(8, 4))
COUNTS = RNG.multinomial(6, np.full(24, 1 / 24)).reshape(ALPHA.shape)
CHAIN = op.Graph([(0, 2), (2, 1), (1, 3)])
SUBMODELS = {
    "mutual": op.Independent(),
    "joint": op.Independent([3, 0], [1, 2]),
    "marginal": op.Independent(3, 1),
    "conditional": op.Independent(0, [2, 3], given=1),
    "chain": CHAIN,
}
MODELS = {
    "table": (op.Model(Table(), Dirichlet(ALPHA)), COUNTS),
    "known mean": (op.Model(MultivariateNormal([0, 1, 0, 0]), InverseWishart(8, SCALE)), ROWS[:2]),
    "free mean": (
        op.Model(MultivariateNormal(), NormalInverseWishart([0, 1, 0, 0], 2, 8, SCALE)),
        ROWS[:2],
    ),
}
each_model = pytest.mark.parametrize(("full", "data"), MODELS.values(), ids=MODELS)
each_submodel = pytest.mark.parametrize("submodel", SUBMODELS.values(), ids=SUBMODELS)


def averaged(model, data, size=20_000):
    """The likelihood's mean over draws from the prior, and the standard error of its log."""
    values = model.family.derived(model.prior).parameters(size, np.random.default_rng(1))
    if "theta" in values:
        logs = stats.multinomial.logpmf(data.ravel(), data.sum(), values["theta"].reshape(size, -1))
    else:
        gaps, covariance = data - values["mean"][:, None], values["covariance"]
        distances = np.einsum("nij,njk,nik->n", gaps, np.linalg.inv(covariance), gaps)
        logs = -(distances + len(data) * np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2
    log = logsumexp(logs) - np.log(size)
    return log, np.exp(logs - log).std() / size**0.5


CASES = [case for case in reference("rules") if case["kind"].startswith(("table", "gaussian"))]


@pytest.mark.parametrize("case", CASES, ids=[case["kind"] for case in CASES])
def test_the_reference_values(case):
    if case["kind"] == "table":
        full, data = op.Model(Table(), Dirichlet(case["alpha"])), case["counts"]
    else:
        full = op.Model(MultivariateNormal(mean=0), InverseWishart(case["df"], case["scale"]))
        data = case["data"]
    submodel = op.Independent(0, 2, given=1) if "chain" in case["kind"] else op.Independent(0, 1)
    result = op.compare_rules(full, submodel, data, rng=0)
    for name, expected in case["log_bf"].items():
        found = result.bayes_factor(name.removesuffix(" of X1 on X0"))
        assert found.reliable
        assert abs(found.log - expected) <= max(min(3 * found.error, 0.005), 1e-9), name


@each_model
@each_submodel
@pytest.mark.parametrize("rule", ["kl", "jeffreys"])
def test_evidence_is_the_likelihood_averaged_over_the_derived_prior(full, data, submodel, rule):
    small = full.restrict(submodel, rule)
    found, (expected, error) = small.evidence(data, rng=0, tolerance=0.01), averaged(small, data)
    assert found.reliable
    assert error < 0.04
    assert abs(found.log - expected) < 4 * np.hypot(error, found.error)


@pytest.mark.parametrize("name", ["known mean", "free mean"])
def test_projection_on_the_concentrations_of_blocks(name):
    full, data = MODELS[name]
    small = full.restrict(SUBMODELS["joint"], op.Project("concentrations"))
    found, (expected, error) = small.evidence(data, rng=0, tolerance=0.01), averaged(small, data)
    assert abs(found.log - expected) < 4 * np.hypot(error, found.error) < 0.2


@each_model
@each_submodel
def test_jeffreys_conditioning_keeps_the_invariantised_density(full, data, submodel):
    small = full.restrict(submodel, "jeffreys")
    values = small.prior.parameters(3, np.random.default_rng(0))
    points = [{name: values[name][k] for name in full.family.parameters} for k in range(3)]
    gaps = [small.log_invariantised(point) - full.log_invariantised(point) for point in points]
    assert np.ptp(gaps) < 1e-8


def test_the_invariantised_density_uses_the_fisher_information():
    coin = op.Model(Table(), Dirichlet(3, 2))
    expected = stats.beta(3, 2).logpdf(0.3) + np.log(0.3 * 0.7) / 2
    assert coin.log_invariantised([0.3, 0.7]) == pytest.approx(expected)
    spread = op.Model(MultivariateNormal(0), InverseWishart(4, [[3]]))
    expected = stats.invgamma(2, scale=1.5).logpdf(2) + np.log(2 * 2**2) / 2
    assert spread.log_invariantised([[2]]) == pytest.approx(expected)


@each_model
@pytest.mark.parametrize("rule", ["jeffreys", "hyper-markov"])
def test_restricting_commutes_with_updating_and_with_restricting(full, data, rule):
    middle, small = SUBMODELS["conditional"], SUBMODELS["mutual"]
    expected = full.update(data).restrict(small, rule).evidence(data).log
    for model in (
        full.restrict(small, rule).update(data),
        full.restrict(middle, rule).update(data).restrict(small, rule),
        full.restrict(CHAIN, rule).restrict(op.Graph([(0, 1)]), rule).update(data),
    ):
        assert model.evidence(data).log == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("rule", ["jeffreys", "kl"])
def test_evidence_is_the_product_of_successive_predictives(name, rule):
    full, data = MODELS[name]
    if name == "table":
        full, data = op.Model(Table(sequence=True), full.prior), np.argwhere(data)[:3]
    model, data, total = full.restrict(SUBMODELS["conditional"], rule), data[:3], 0
    expected = model.evidence(data, rng=0, tolerance=0.01).log
    for row in data:
        law = model.predictive()
        total += law.logpmf(tuple(row)) if name == "table" else law.logpdf(row)
        model = model.update([row])
    assert total == pytest.approx(expected, abs=1e-9 if rule == "jeffreys" else 0.05)


def test_the_full_models_agree_with_scipy():
    table, counts = MODELS["table"]
    law = stats.dirichlet_multinomial(ALPHA.ravel(), counts.sum())
    assert table.evidence(counts).log == pytest.approx(law.logpmf(counts.ravel()))
    ahead = table.predictive(n=6)
    assert ahead.logpmf(counts) == pytest.approx(law.logpmf(counts.ravel()))
    assert ahead.var().ravel() == pytest.approx(law.var())
    assert ahead.pmf(2 * counts) == 0
    ahead = MODELS["free mean"][0].predictive()
    student = stats.multivariate_t([0, 1, 0, 0], SCALE * 1.5 / 5, df=5)
    assert ahead.logpdf(ROWS) == pytest.approx(student.logpdf(ROWS))
    assert ahead[1].std() ** 2 == pytest.approx(ahead.cov()[1, 1])


@each_model
def test_a_predictive_has_the_moments_of_its_draws(full, data):
    law = full.update(data).restrict(SUBMODELS["marginal"], "hyper-markov").predictive(n=2)
    draws = law.rvs(40_000, rng=0)
    assert draws.mean(0) == pytest.approx(law.mean(), abs=0.03)
    assert draws.var(0) == pytest.approx(law.var(), rel=0.1)


@each_model
def test_a_projected_prior_has_exact_marginals_and_dependent_draws(full, data):
    prior = full.restrict(SUBMODELS["conditional"], "kl").prior
    assert list(prior) == list(full.restrict(SUBMODELS["conditional"], "hyper-markov").prior)
    for draws, mean in zip(prior.rvs(20_000, rng=0), prior.mean(), strict=True):
        for key in mean if isinstance(mean, dict) else [...]:
            assert draws[key].mean(0) == pytest.approx(
                np.asarray(mean)[key] if key is ... else mean[key], rel=0.05, abs=0.03
            )


def pair_by_quadrature(df, scale, rows):
    """The KL evidence of a Gaussian pair, on a grid in the log variances and the correlation."""
    n, squares = len(rows), (rows**2).sum(0)
    steps = np.linspace(-9, 9, 61) * np.sqrt(2 / n)
    a, b = (np.log((squares[k] + scale[k][k]) / n) + steps for k in (0, 1))
    t = np.linspace(-6, 6, 601)
    a, b, z = np.meshgrid(a, b, 0.36 + 0.06 * np.sinh(t), sparse=True)
    trace = scale[0][0] / np.exp(a) + scale[1][1] / np.exp(b)
    trace = (trace - 2 * scale[0][1] * np.tanh(z) / np.exp((a + b) / 2)) * np.cosh(z) ** 2
    logs = -(df + n) / 2 * (a + b) + (df + 1) * np.log(np.cosh(z)) - trace / 2
    logs = logs - (squares[0] / np.exp(a) + squares[1] / np.exp(b)) / 2 - n * np.log(2 * np.pi)
    constant = stats.invwishart(df, scale).logpdf(np.eye(2)) + np.trace(scale) / 2
    return (
        logsumexp(logs, b=0.06 * np.cosh(t)) + constant + np.log(0.02 * (steps[1] - steps[0]) ** 2)
    )


@pytest.mark.parametrize(
    ("counts", "alpha"),
    [
        ([[300, 100, 20], [10, 150, 70], [100, 200, 30]], 0.02),
        ([[9e3, 4e4], [2e4, 5e3], [7, 0]], 0.1),
    ],
)
def test_annealing_small_alphas_agrees_with_the_finite_sum(counts, alpha):
    small = op.Model(Table(), Dirichlet(np.full(np.shape(counts), alpha))).restrict(
        op.Independent(), "kl"
    )
    posterior, exact = small.update(counts).prior, small.evidence(counts)
    found = posterior._integrand().integral(Effort(tolerance=0.05, seed=0))
    assert found.reliable
    assert not exact.error
    expected = exact.log - Counts.unordered(np.array(counts, float)).log_orders
    assert abs(found.log - expected) < 4 * found.error


@pytest.mark.parametrize("submodel", [op.Independent(), op.Independent(0, 1)])
def test_annealing_in_three_ways_agrees_with_the_priors_own_coordinates(submodel):
    counts = np.array([[[7, 0], [1, 4]], [[0, 2], [9, 3]]])
    small = op.Model(Table(), Dirichlet(np.full((2, 2, 2), 0.15))).restrict(submodel, "kl")
    found = small.update(counts).prior._integrand().integral(Effort(tolerance=0.05, seed=0))
    expected = small.evidence(counts, tolerance=0.01, rng=0)
    gap = found.log + Counts.unordered(counts).log_orders - expected.log
    assert abs(gap) < 4 * np.hypot(found.error, expected.error) < 0.2


def test_an_integral_that_is_too_large_is_refused():
    full = op.Model(Table(), Dirichlet(np.ones((60, 60))))
    with pytest.raises(op.OnePriorError, match="the limit is 2,500"):
        full.restrict(op.Independent(), "kl").evidence(np.ones((60, 60)))


@pytest.mark.parametrize("n", [50, 10**6])
@pytest.mark.parametrize("unit", [0.05, 1, 100])
def test_kl_evidence_holds_at_any_sample_size_and_far_from_the_priors_scale(n, unit):
    # Variances far above the prior's push the correlation to +1 or -1: two modes.
    rows, scale = unit * np.random.default_rng(0).normal(size=(n, 2)), [[2, 0.6], [0.6, 1.5]]
    full = op.Model(MultivariateNormal(0), InverseWishart(4, scale))
    found = full.restrict(op.Independent(0, 1), "kl").evidence(rows, rng=0)
    assert found.error < 1e-3
    assert abs(found.log - pair_by_quadrature(4, scale, rows)) < 4 * found.error


def two_by_two_by_summation(alpha, counts):
    """As if the rows and the columns came from two samples, summed over the first's columns."""
    rows, columns = counts.sum(1), counts.sum(0)
    hidden = np.convolve(
        *(stats.betabinom(n, *a).pmf(range(n + 1)) for n, a in zip(rows, alpha, strict=True))
    )
    k, n, (a, b) = np.arange(len(hidden)), counts.sum(), alpha.sum(0)
    margins = hidden @ stats.betabinom(n, a + k, b + n - k).pmf(columns[0])
    margins *= stats.betabinom(n, *alpha.sum(1)).pmf(rows[0])
    return np.log(margins) + stats.hypergeom(n, rows[0], columns[0]).logpmf(counts[0, 0])


@pytest.mark.parametrize("times", [1, 100])
@pytest.mark.parametrize("alpha", [[[0.1, 0.1], [0.1, 0.1]], [[1, 1], [1, 1]], [[90, 4], [6, 70]]])
def test_a_tables_kl_evidence_under_weak_and_strong_priors(alpha, times):
    alpha, counts = np.array(alpha), times * np.array([[12, 25], [6, 7]])
    found = (
        op.Model(Table(), Dirichlet(alpha)).restrict(op.Independent(), "kl").evidence(counts, rng=0)
    )
    assert found.reliable
    assert abs(found.log - two_by_two_by_summation(alpha, counts)) < 1e-7


@pytest.mark.parametrize("rule", ["jeffreys", op.Condition("risk ratio")])
def test_conditioning_a_mixture_reweights_its_laws(rule):
    # θ₀₀ + (1 − θ₀₀) = 1, so a Dirichlet law is a mixture of those that have seen one more count.
    alpha, counts = np.array([[3, 2], [1.5, 4]]), [[5, 1], [2, 6]]
    parts = [Dirichlet(alpha + one.reshape(2, 2)) for one in np.eye(4)]
    models = [
        op.Model(Table(), prior) for prior in (Dirichlet(alpha), Mixture(parts, alpha.ravel()))
    ]
    plain, mixed = (model.restrict(op.Independent(), rule).update(counts) for model in models)
    assert mixed.evidence(counts).log == pytest.approx(plain.evidence(counts).log, abs=1e-9)
    assert mixed.predictive().pmf((0, 1)) == pytest.approx(plain.predictive().pmf((0, 1)))


def test_a_gaussian_mixture_is_conditioned_through_its_invariantised_density():
    laws = [InverseWishart(8, SCALE), InverseWishart(5, np.eye(4))]
    full = op.Model(MultivariateNormal(0), Mixture(laws, [1, 2]))
    small = full.restrict(SUBMODELS["conditional"], "jeffreys")
    points = [unit * np.eye(4) for unit in (0.2, 0.6, 2)]
    assert np.ptp([small.log_invariantised(x) - full.log_invariantised(x) for x in points]) < 1e-9


def test_reference_priors_and_points():
    counts = np.array([[9, 2, 4], [3, 8, 1]])
    for prior, alpha in ((Jeffreys(), 0.5), (Flat(), 1)):
        models = [op.Model(Table(), law) for law in (prior, Dirichlet(np.full((2, 3), alpha)))]
        first, second = (model.restrict(op.Independent(), "jeffreys") for model in models)
        assert first.evidence(counts) == second.evidence(counts)
        assert first.update(counts).prior == second.update(counts).prior
    fair = op.Model(Table(), Point([0.25, 0.75]))
    assert fair.evidence([2, 5]).log == pytest.approx(stats.binom(7, 0.25).logpmf(2))
    known = op.Model(MultivariateNormal(0), Point(SCALE))
    expected = stats.multivariate_normal(cov=SCALE).logpdf(ROWS)
    assert known.evidence(ROWS).log == pytest.approx(expected.sum())
    assert known.predictive().logpdf(ROWS) == pytest.approx(expected)


@pytest.mark.parametrize("mean", [0, None])
def test_improper_priors_on_a_covariance_update_but_have_no_evidence(mean):
    vague = op.Model(MultivariateNormal(mean), Jeffreys())
    assert vague.update(ROWS).prior.df == 8
    assert op.Model(vague.family, Flat()).update([*ROWS, *ROWS**2]).prior.df == 11 - (mean is None)
    assert len(vague.restrict(op.Independent(), "jeffreys").update(ROWS).prior) == 4
    for refused in (vague.evidence, vague.restrict(op.Independent(), "jeffreys").evidence):
        with pytest.raises(op.OnePriorError, match="arbitrary constant"):
            refused(ROWS)
    with pytest.raises(op.OnePriorError, match="at least"):
        vague.update(ROWS[:3])


def test_variables_by_name():
    import pandas as pd

    full, rows = MODELS["known mean"]
    named = op.Model(MultivariateNormal([0, 1, 0, 0], names=list("abcd")), full.prior)
    frame = pd.DataFrame(rows, columns=list("abcd"))[list("dcab")]
    found = named.restrict(op.Independent("d", "b"), "jeffreys").evidence(frame)
    expected = full.restrict(op.Independent(3, 1), "jeffreys").evidence(rows)
    assert found.log == pytest.approx(expected.log)


TABLE, GAUSSIAN = MODELS["table"][0], MODELS["known mean"][0]
SQUARE = op.Graph([(0, 1), (1, 2), (2, 3), (3, 0)])
WEAK = op.Model(Table(), Dirichlet(np.full((2, 2), 0.25)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: WEAK.restrict(op.Independent(0, 1), "jeffreys"), "improper.*alpha of 0"),
        (lambda: WEAK.restrict(op.Independent(0, 1)), "compare_rules"),
        (lambda: WEAK.restrict(op.Independent(0, 2), "kl"), "no variable 2"),
        (lambda: WEAK.restrict(op.Independent(0, 1), op.Condition("slope")), "'odds ratio'"),
        (lambda: WEAK.evidence([[1, -2], [3, 4]]), r"-2 at \[0, 1\] is negative"),
        (lambda: WEAK.evidence([[1, 2.5], [3, 4]]), "2.5 .* fractional"),
        (lambda: WEAK.evidence([[1, 2], [3]]), "rectangular"),
        (lambda: WEAK.evidence([1, 2, 3, 4]), r"shape \(4,\)"),
        (lambda: WEAK.log_invariantised([0.5, 0.5]), "does not contain"),
        (lambda: TABLE.restrict(SQUARE, "kl"), "not decomposable"),
        (lambda: TABLE.restrict(op.Independent(), op.Condition("risk ratio")), "two groups"),
        (lambda: GAUSSIAN.restrict(CHAIN, "gunel-dickey"), "no prior by"),
        (lambda: GAUSSIAN.evidence(ROWS[:, :3]), "4 variables"),
        (lambda: GAUSSIAN.evidence([[0, 1, np.nan, 2]]), "row 0, column 2"),
        (lambda: GAUSSIAN.predictive(n=0), "whole number"),
        (lambda: op.Model(MultivariateNormal(), GAUSSIAN.prior), "NormalInverseWishart"),
        (lambda: op.Model(MultivariateNormal([0, 0]), GAUSSIAN.prior), "vector of 4"),
        (lambda: op.Model(Table(), GAUSSIAN.prior), "Dirichlet"),
        (lambda: op.Model(Table(), Point([0.5, 0.6])), "add up to 1"),
    ],
)
def test_what_is_refused(call, message):
    with pytest.raises(op.OnePriorError, match=message):
        call()


def test_closed_forms_load_no_heavy_library():
    code = """
import sys, oneprior as op
scale = [[1, 0], [0, 1]]
for full, data in (
    (op.Model(op.families.Table(), op.priors.Dirichlet([[1, 1], [1, 1]])), [[1, 2], [3, 4]]),
    (op.Model(op.families.MultivariateNormal(0), op.priors.InverseWishart(3, scale)), [[1, 2]]),
):
    str(op.compare({"full": full, "small": full.restrict(op.Independent(), "jeffreys")}, data))
str(op.contingency([[1, 2], [3, 4]]))
assert not {"jax", "numba", "scipy.stats", "pandas"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_rule_given_as_a_function_takes_the_general_route():
    full, counts = op.Model(Table(), Dirichlet([[3, 2], [1.5, 4]])), [[30, 18], [22, 41]]

    def risk_ratio(theta):
        return theta[0, 0] / theta[:, 0].sum() / (theta[0, 1] / theta[:, 1].sum())

    rules = op.Condition(risk_ratio), op.Condition("risk ratio")
    general, exact = (full.restrict(op.Independent(), rule) for rule in rules)
    assert general.evidence(counts, rng=0).log == pytest.approx(
        exact.evidence(counts).log, abs=2e-3
    )


def test_a_gaussian_on_the_general_route():
    full = op.Model(MultivariateNormal(), NormalInverseWishart([0, 1], 2, 5, SCALE[:2, :2]))
    found = full.smooth().evidence(ROWS[:, :2], rng=0, tolerance=0.005)
    assert abs(found.log - full.evidence(ROWS[:, :2]).log) < 4 * found.error


def test_a_derived_product_can_be_stated_outright():
    for full, data in (MODELS["table"], MODELS["known mean"]):
        small = full.restrict(op.Independent(0, [1, 2], 3), "jeffreys")
        stated = op.Model(full.family, op.priors.Product(*small.prior))
        assert stated.evidence(data).log == pytest.approx(small.evidence(data).log)


def test_marginals_by_name():
    assert TABLE.marginal("theta[0, 2, 1, 1]") == TABLE.prior[0, 2, 1, 1]
    assert MODELS["free mean"][0].marginal("mean[1]").mean() == 1
    apart = GAUSSIAN.restrict(op.Independent(), "kl")
    assert apart.marginal("covariance[0, 1]").std() == 0
    assert apart.marginal("covariance[2, 2]").median() == pytest.approx(
        apart.prior[2].median(), rel=0.03
    )

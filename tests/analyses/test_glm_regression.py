"""Logistic, probit and Poisson regression, against quadrature and against each other."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from samples import TESTS, dataset, reference, simulated
from scipy import special, stats

import oneprior as op
from oneprior.cli import main
from oneprior.priors import GPrior, Normal
from oneprior.search.glm import linearised, walkers

SEPARATED = {"x": np.arange(1.0, 9), "y": [0, 0, 0, 0, 1, 1, 1, 1]}


def fit(formula, data, **options):
    return op.regression(formula, data, **{"family": "binomial", "rng": 0, "n_jobs": 1} | options)


def outcomes(n, p, seed=0, correlation=0.3):
    frame = simulated(n, p, seed, correlation=correlation)
    return frame.assign(y=1 * (frame["y"] > frame["y"].median()))


def grid(x, y, law, information, intercept_sd):
    """The default prior's Bayes factor for one column, its nodes, and their posterior weights."""
    centred = x - np.average(x, weights=information)
    scale = (len(x) / (information @ centred**2)) ** 0.5
    a, u = np.linspace(-14, 14, 561), np.linspace(-15, 15, 1501)
    b = 0.1 * scale * np.sinh(u)
    prior_a = stats.norm.pdf(a, 0, intercept_sd)
    prior_b = stats.cauchy.pdf(b, 0, scale) * 0.1 * scale * np.cosh(u) * (u[1] - u[0])
    logs = sum(law(a[:, None] + b * centred[i], i) for i in range(len(y)))
    weights = np.exp(logs - logs.max()) * prior_a[:, None] * prior_b
    null = np.exp(logs[:, len(u) // 2] - logs.max()) @ prior_a
    return np.log(weights.sum() / null), a, b, weights / weights.sum()


@pytest.mark.parametrize("case", reference("glm"), ids=lambda case: case["family"])
def test_reference_bayes_factors(case):
    frame = dataset(case["data"])
    x = frame[case["predictors"]]
    data = ((x - x.mean()) / x.std()).assign(y=frame[case["response"]])
    found = fit("y ~ .", data, family=case["family"], prior=Normal(0, case["prior_sd"]))
    for model in case["models"]:
        log = found.bayes_factor(model["terms"], []).log
        assert log == pytest.approx(model["log_bf"], abs=0.003)
        assert found.table.loc[" + ".join(model["terms"]), "log_bayes_factor"] == pytest.approx(log)
    assert found.reliable


def test_separation_has_a_finite_bayes_factor_and_a_median():
    x, y = SEPARATED["x"], SEPARATED["y"]
    log, _, b, weights = grid(
        x, y, lambda eta, i: special.log_expit((2 * y[i] - 1) * eta), np.full(8, 0.25), 2.5
    )
    found = fit("y ~ x", SEPARATED)
    assert found.bayes_factor().log == pytest.approx(log, abs=0.003)
    shares = weights.sum(axis=0)
    below = special.expit(log) * (shares.cumsum() - shares / 2) + special.expit(-log) * (b > 0)
    slope = found.coefficients.join(found.intervals(0.9)).loc["x"]
    assert np.isnan(slope["mean"])
    assert slope["sd"] == np.inf
    expected = np.interp([0.05, 0.5, 0.95], below, b)
    assert slope[["lower", "median", "upper"]].tolist() == pytest.approx(expected, rel=0.05)
    assert "no posterior mean" in found.notes[0]
    assert "median" in repr(found)
    assert json.loads(found.to_json())["coefficients"]["x"]["mean"] is None


@pytest.mark.parametrize(
    ("y", "prior"), [(SEPARATED["y"], GPrior()), ([0, 0, 1, 1, 1, 1, 1, 1], op.priors.HyperG())]
)
def test_light_tails_keep_the_mean_of_a_separating_slope(y, prior):
    """Those of the slope's prior, or of the intercept's when the divide is off the centre."""
    assert np.isfinite(fit("y ~ x", SEPARATED | {"y": y}, prior=prior).coefficients).all(axis=None)


def test_poisson_rates_with_an_exposure():
    x, t, y = np.arange(6.0), np.array([1, 3, 2, 5, 1, 4.0]), np.array([1, 5, 2, 16, 4, 13])
    law = lambda eta, i: stats.poisson.logpmf(y[i], t[i] / t.mean() * np.exp(eta.clip(-99, 99)))  # noqa: E731
    log, a, b, weights = grid(x, y, law, t * y.sum() / t.sum(), 10)
    data = pd.DataFrame({"x": x, "t": t, "y": y})
    found = fit("y ~ x + offset(log(t))", data, family="poisson")
    assert found.bayes_factor().log == pytest.approx(log, abs=0.003)
    expected = special.expit(log) * weights.sum(axis=0) @ b
    slope = found.coefficients.loc["x"]
    assert slope["mean"] == pytest.approx(expected, abs=4 * slope["mean_error"])

    kept = fit("y ~ x", data, family="poisson", offset=np.log(t), keep="x")
    rates = 20 / t.mean() * np.exp((a[:, None] + b * (5 - x @ t / t.sum())).clip(max=20))
    rates, weights = rates[weights > 1e-9], weights[weights > 1e-9]
    new = kept.predict({"x": [5.0, 1], "offset": [np.log(20), np.nan]}, level=0.9)
    mean = weights @ rates
    assert new["mean"][0] == pytest.approx(mean, rel=0.01)
    assert new["sd"][0] ** 2 == pytest.approx(mean + weights @ (rates - mean) ** 2, rel=0.05)
    below = stats.poisson.cdf(np.arange(200)[:, None], rates) @ weights
    assert [new["lower"][0], new["upper"][0]] == pytest.approx(
        below.searchsorted([0.05, 0.95]), abs=1
    )
    assert new.iloc[1].isna().all()


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_trials_labels_and_units_are_the_same_data(link):
    grouped = pd.DataFrame({"x": [0.0, 1, 2], "k": [2, 3, 9], "n": [10, 8, 11]})
    rows = [(x, "yes" if i < k else "no") for x, k, n in grouped.values for i in range(int(n))]
    single = pd.DataFrame(rows, columns=["x", "y"])
    fits = [
        fit("k ~ x", grouped, trials="n", link=link),
        fit("cbind(k, n - k) ~ x", grouped, link=link, rng=1),
        fit("y ~ x", single.assign(x=1e-8 * single["x"] + 1e-5), link=link),
    ]
    logs = [each.bayes_factor().log for each in fits]
    assert logs == pytest.approx([logs[0]] * 3, abs=0.003)
    assert fits[2].success == "yes"
    chance, count = fits[0].predict({"x": [2]}).iloc[0], fits[0].predict({"x": [2], "n": [50]})
    assert 0 < chance["lower"] < chance["mean"] < chance["upper"] < 1
    assert count["mean"][0] == pytest.approx(50 * chance["mean"])
    assert count["lower"][0] <= 50 * chance["lower"]


@pytest.fixture(scope="module")
def nine():
    """A space too large for every model to get its true evidence, and every true evidence."""
    found = fit("y ~ .", data := outcomes(60, 9, correlation=0.7))
    search = found._search
    tight = np.full(search.models, 0.002)
    logs = search._scorer.weigh(search.inside, tight, 0 * tight, np.random.default_rng(9), 1)[0]
    return data, found, logs, special.softmax(logs + search.log_priors) @ search.inside


def test_corrected_approximations_have_honest_errors(nine):
    _, found, logs, inclusion = nine
    search = found._search
    rough = np.flatnonzero(~search.found.true)
    scores = [(search.found[row].log - logs[row]) / search.found[row].error for row in rough]
    assert len(rough) > 100
    assert 0.4 < np.sqrt(np.mean(np.square(scores))) < 1.3
    assert search.found.true[search.probabilities > 1e-3].all()
    assert (abs(found.inclusion - inclusion) < 4 * found.inclusion_error + 1e-3).all()
    rare = found.table["terms"].iloc[-1]
    assert found.evidence(rare).error < 1e-3


@pytest.fixture(params=["quadratic", "walkers"])
def route(request, monkeypatch):
    monkeypatch.setattr(linearised, "FAR", 9.0 if request.param == "quadratic" else 0.0)
    monkeypatch.setattr(walkers, "CHARTED", 24)  # so that the atlas leaves the chains some work
    monkeypatch.setattr(walkers, "ROUNDS", 3)
    return request.param


def test_chains_agree_with_enumeration(nine, route):
    data, listed, _, inclusion = nine
    found = fit("y ~ .", data, method="sample", tolerance=0.015)
    assert route in found.to_dict()["search"]
    assert (found.method, found.reliable) == ("sample", True)
    assert (abs(found.inclusion - inclusion) < 4 * found.inclusion_error + 1e-3).all()
    top = found.table["posterior"].head(3)
    assert top.tolist() == pytest.approx(listed.table["posterior"][top.index].tolist(), rel=0.05)
    gaps = found.coefficients["mean"] - listed.coefficients["mean"]
    assert (abs(gaps) < 0.08 * listed.coefficients["sd"]).all()
    assert found.draws(50_000, rng=0).mean()["x1"] == pytest.approx(
        listed.coefficients["mean"]["x1"], rel=0.05
    )


def test_chains_respect_margins_kept_terms_and_rank(route):
    data = outcomes(50, 4).eval("x5 = x3 + x4")
    options = {"keep": "x2", "model_prior": 0.3}
    listed = fit("y ~ x1 * x2 + x1:x3 + x3 + x4 + x5", data, **options)
    found = fit(listed.call.args[0], data, method="sample", tolerance=0.02, **options)
    assert (abs(found.inclusion - listed.inclusion) <= 4 * found.inclusion_error + 1e-3).all()
    assert found.terms["prior"].tolist() == pytest.approx(listed.terms["prior"].tolist(), abs=0.02)
    assert found.bayes_factor().log == pytest.approx(listed.bayes_factor().log, abs=0.01)
    assert "collinear" in found.notes[0]


def test_many_rows_are_sampled_to_the_same_answer():
    data = outcomes(6000, 4)
    listed, found = (fit("y ~ .", data, method=method) for method in ("enumerate", "sample"))
    assert (abs(found.inclusion - listed.inclusion) <= 4 * found.inclusion_error + 1e-5).all()
    assert found.terms.log_bayes_factor.x2 == pytest.approx(listed.terms.log_bayes_factor.x2, abs=1)


def test_separation_is_told_from_a_steep_slope_in_many_rows():
    x = np.linspace(-1, 1, 600)
    flipped = (x > 0) ^ np.isin(np.arange(600), [297, 302])
    means = [fit("y ~ x", {"x": x, "y": y}).coefficients["mean"].x for y in (x > 0, flipped)]
    assert np.isfinite(means).tolist() == [False, True]


def test_a_wide_skewed_posterior_is_not_trusted_or_drawn_from():
    data = outcomes(200, 140)
    family = op.families.GLM(data.drop(columns="y"))
    assert not op.Model(family, GPrior()).evidence(data.y, rng=0).reliable
    with pytest.raises(op.OnePriorError, match="127 columns"):
        op.select("y ~ .", data, family="binomial", reference="full", rng=0)


def test_collinear_missing_and_forced():
    data = outcomes(40, 2).eval("x3 = x1 + x2")
    data.loc[3, "x2"] = np.nan
    found = fit("y ~ .", data)
    assert (len(found.table), found.n, found.left_out) == (7, 39, 1)
    assert "collinear" in found.notes[1]
    assert np.isfinite(found.coefficients).all(axis=None)
    forced = fit("y ~ x1 + x2", data, keep="x1", model_prior=0.3)
    assert forced.terms["prior"].tolist() == pytest.approx([1, 0.3])


def test_more_predictors_than_rows():
    data = outcomes(5, 6)
    found = fit("y ~ .", data)
    assert found.table["terms"].map(len).max() == 3
    assert found.predict(data)["mean"].between(0, 1).all()


def test_the_answer_is_the_same_on_any_number_of_threads_and_pickles(nine):
    data, one, *_ = nine
    two = pickle.loads(pickle.dumps(fit("y ~ .", data, n_jobs=2)))
    assert two.inclusion.tolist() == one.inclusion.tolist()
    assert two.bayes_factor().log == one.bayes_factor().log


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"y": [0] * 8}, {}, "no event"),
        ({"y": [0, 1, 2, 0, 1, 0, 1, 0]}, {}, "0 or 1"),
        ({"y": [0.5] * 8}, {"family": "poisson"}, "whole number"),
        ({"x": [0.1] * 8}, {}, "'x' is constant"),
        ({}, {"rule": "hyper-markov"}, "takes the rule"),
        ({}, {"rule": "kl", "method": "sample"}, "enumerating up to"),
        ({}, {"rule": "jeffreys", "link": "probit"}, "improper"),
        ({}, {"prior": op.priors.Beta(1, 1)}, "takes ZellnerSiow"),
    ],
)
def test_refusals(change, options, message):
    with pytest.raises(op.OnePriorError, match=message):
        fit("y ~ x", SEPARATED | change, **options)


@pytest.mark.parametrize("rule", ["jeffreys", "kl"])
def test_other_rules_change_only_the_submodels(rule):
    data = outcomes(30, 1)
    found, usual = fit("y ~ x1", data, rule=rule), fit("y ~ x1", data)
    assert found.evidence("x1").log == pytest.approx(usual.evidence("x1").log, abs=0.003)
    assert found.evidence([]).log == pytest.approx(found.model([]).evidence(rng=1).log, abs=0.03)
    assert abs(found.evidence([]).log - usual.evidence([]).log) > 0.1
    slopes = [each.coefficients["median"]["x1"] for each in (found, usual)]
    assert slopes[0] == pytest.approx(slopes[1], rel=0.1)


def test_command(capsys):
    cars = str(TESTS / "datasets" / "mtcars.csv")
    words = ["regression", cars, "vs ~ mpg + am", "--family", "binomial", "--link", "probit"]
    assert main([*words, "--intervals", "--predict", cars, "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert (record["link"], record["rule"], len(record["predictions"])) == (
        "probit",
        "condition",
        32,
    )
    assert record["inclusion"]["mpg"] > 0.99

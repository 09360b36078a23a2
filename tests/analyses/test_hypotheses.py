import itertools
import json
import math

import factorial_oracle as oracle
import numpy as np
import pytest
from factorial_oracle import crossed, shifts
from samples import TESTS, dataset, simulated
from scipy import integrate, special, stats

import oneprior as op
from oneprior.cli import main

TEETH = dataset("toothgrowth.csv")
ROWS = simulated(30, 3, slopes=(0.5, 0.3))


@pytest.fixture(scope="module")
def groups():
    frame = crossed({"g": 3}, 14, keep=0.6)
    frame["g"] = frame.g.map({"g0": "a", "g1": "b", "g2": "c"})
    frame["y"] += 0.6 * (frame.g == "c")
    return frame


@pytest.fixture(scope="module")
def fit(groups):
    return op.anova("y ~ g", groups, rng=0)


def assert_near(found, expected, slack=1e-7):
    assert found.reliable
    assert found.error < 0.003
    assert abs(found.log - expected) < 4 * found.error + slack


def test_each_order_of_three_groups_has_a_sixth(fit):
    orders = [" < ".join(order) for order in itertools.permutations("abc")]
    table = op.hypotheses(fit, orders, rng=0).table
    assert "complement" not in table.index
    assert table.prior_mass[orders].tolist() == pytest.approx([1 / 6] * 6, rel=1e-6)
    assert np.exp(table.log_bayes_factor[orders]).mean() == pytest.approx(1, abs=0.002)


def test_six_groups_in_order_have_one_in_720():
    fit = op.anova("y ~ g", crossed({"g": 6}, 5, keep=0.8))
    table = op.hypotheses(fit, {"h": "g0 < g1 < g2 < g3 < g4 < g5"}, rng=0).table
    assert table.prior_mass[["h", "complement"]].tolist() == pytest.approx(
        [1 / 720, 719 / 720], rel=0.002
    )


def test_equal_means_are_the_null(fit):
    result = op.hypotheses(fit, "a = b = c")
    assert_near(result.bayes_factor(), -fit.bayes_factor().log)


def test_an_equation_with_an_order_matches_direct_integration(fit, groups):
    # Given a = b, one contrast is left, and it has a Cauchy prior of the same scale.
    x = groups.g.map({"a": 1, "b": 1, "c": -2}).to_numpy() / 6**0.5
    x, y, df = x - x.mean(), (groups.y - groups.y.mean()).to_numpy(), len(groups) - 2
    t = x @ y / np.sqrt((x @ x * (y @ y) - (x @ y) ** 2) / df)

    def weight(effect):
        return stats.nct.pdf(t, df, effect * np.sqrt(x @ x)) * 2 * stats.cauchy.pdf(effect, 0, 0.5)

    result = op.hypotheses(fit, ["a = b > c", "a = b < c", "a = b = c"], rng=0)
    for text, ends in [("a = b > c", (0, 3)), ("a = b < c", (-3, 0))]:
        expected = np.log(integrate.quad(weight, *ends)[0] / stats.t.pdf(t, df))
        assert_near(result.bayes_factor(text, "a = b = c"), expected)


@pytest.mark.parametrize("shift", [0.3, 3, 30])
def test_one_sided_matches_the_t_test_in_any_tail(shift):
    frame = crossed({"g": 2}, 200, keep=0.9)
    frame["y"] += shift * (frame.g == "g0")
    result = op.hypotheses(op.anova("y ~ g", frame), ["g0 < g1", "g0 = g1"], rng=0)
    samples = [rows.y for _, rows in frame.groupby("g")]
    for name, side in [("g0 < g1", "less"), ("complement", "greater")]:
        expected = op.ttest(*samples, alternative=side).bayes_factor().log
        assert_near(result.bayes_factor(name, "g0 = g1"), expected)


def test_an_order_that_the_data_contradict():
    frame = crossed({"g": 4}, 200)
    frame["y"] += 3 * frame.g.str[1:].astype(int)
    fit, texts = op.anova("y ~ g", frame), ["g0 > g1 > g2 > g3", "g0 = g1 = g2 = g3"]
    found = op.hypotheses(fit, texts, rng=0).bayes_factor(*texts)
    # Against the null, it is the likelihood ratio averaged over the ordered prior. That has fallen
    # to nothing within a few hundredths of the origin, so a narrower law can stand in for it.
    rng, y = np.random.default_rng(0), stats.zscore(frame.y.to_numpy())
    gaps = rng.exponential(1 / 200, size=(10**6, 3))
    means = -np.pad(gaps.cumsum(axis=1), ((0, 0), (1, 0)))
    means -= means.mean(axis=1, keepdims=True)
    precision = np.sqrt(rng.chisquare(len(y) - 1, len(gaps)) / len(y))
    logs = precision * (means @ np.bincount(frame.g.str[1:].astype(int), y))
    logs -= 100 * np.square(means).sum(axis=1) + stats.expon.logpdf(gaps, scale=1 / 200).sum(axis=1)
    cauchy = stats.multivariate_t(np.zeros(3), 0.25 * np.eye(3), df=1)
    logs += cauchy.logpdf(means @ oracle.linalg.helmert(4).T) + np.log(24 / 2)  # 2 is the Jacobian
    assert_near(found, np.log(np.exp(logs).mean()), slack=0.003)


def test_effects_of_thousands_of_error_sds():
    frame = crossed({"a": 3, "b": 2}, 1000, keep=0.8)
    frame["y"] += 4000 * frame.a.str[1:].astype(int)
    result = op.hypotheses(op.anova("y ~ a * b", frame, rng=0), "a0 > a1 > a2", rng=0)
    assert result.table.reliable.all()
    assert_near(result.bayes_factor("complement"), np.log(6 / 5))


def test_cell_means_with_a_random_factor_match_a_gibbs_sampler():
    frame = crossed({"a": 2, "b": 3, "s": 4}, 2, keep=0.8)
    frame["y"] += shifts(frame, ["s"]) + 0.4 * shifts(frame, ["a", "b"])
    terms, cells = ["a", "b", "a:b"], crossed({"a": 2, "b": 3}).sort_values(["a", "b"])
    blocks = [oracle.columns(frame, term, ["s"]) for term in (*terms, "s")]
    after = oracle.gibbs(blocks, frame.y.to_numpy(), [0.5, 0.5, 0.5, 1])[0][:, 1:6]
    rng = np.random.default_rng(0)
    spreads = 0.5 / abs(rng.normal(size=(10**6, 3)))
    before = rng.normal(size=(10**6, 5)) * spreads[:, [0, 1, 1, 2, 2]]
    coding = np.hstack([oracle.columns(cells, term) for term in terms])

    def share(beta):
        m = beta @ coding.T
        return np.mean((m[:, 0] > m[:, 3]) & (m[:, 1] + m[:, 4] > m[:, 2] + m[:, 5]))

    fit = op.anova("y ~ a * b", frame, random="s", rng=0)
    result = op.hypotheses(fit, "a0:b0 > b[b0]:a[a1], b1 > b2", rng=0)
    assert_near(result.bayes_factor(), np.log(share(after) / share(before)), slack=0.02)
    odds = (1 - share(after)) / (1 - share(before))
    assert_near(result.bayes_factor("complement"), np.log(odds), slack=0.02)


@pytest.mark.parametrize(
    ("prior", "rule"),
    [
        (op.priors.ZellnerSiow(), None),
        (op.priors.GPrior(), None),
        (op.priors.HyperG(), None),
        (op.priors.NormalInverseGamma(0.3, 2, 3, 2), None),
        (op.priors.NormalInverseGamma(0.3, 2, 3, 2), op.Condition()),
    ],
)
def test_a_zero_coefficient_is_a_dropped_term(prior, rule):
    fit = op.regression("y ~ .", ROWS, prior=prior, rule=rule)
    result = op.hypotheses(fit, ["x2 = 0", "x2 = x3 = 0", "x1 > x2 > 0"], rng=0)
    for text, terms in [("x2 = 0", ["x1", "x3"]), ("x2 = x3 = 0", ["x1"])]:
        assert_near(result.bayes_factor(text), fit.bayes_factor(terms, ["x1", "x2", "x3"]).log)
    both = result.table.loc[["x1 > x2 > 0", "complement"]]
    assert both.prior_mass.sum() == pytest.approx(1, abs=0.002)
    assert both.prior_mass @ np.exp(both.log_bayes_factor) == pytest.approx(1, abs=0.003)


def test_a_bound_in_the_units_of_the_response():
    x, y = (ROWS[name].to_numpy() - ROWS[name].mean() for name in ("x1", "y"))
    n, sigma = len(y), np.geomspace(0.3, 5, 2001)
    shrink, spread = n / (n + 1), sigma / np.sqrt(x @ x)
    weights = sigma ** (1.0 - n) * np.exp(-(y @ y - shrink * (x @ y) ** 2 / (x @ x)) / 2 / sigma**2)
    after = stats.norm(shrink * (x @ y) / (x @ x), spread * shrink**0.5)
    before = stats.norm(0, spread * n**0.5)
    fit = op.regression("y ~ x1", ROWS, prior=op.priors.GPrior())
    result = op.hypotheses(fit, ["-0.2 < x1 < 0.2", "x1 = 0.5"], rng=0)
    inside = (after.cdf(0.2) - after.cdf(-0.2)) / (before.cdf(0.2) - before.cdf(-0.2))
    assert_near(result.bayes_factor(), np.log(np.average(inside, weights=weights)))
    point = np.average(after.pdf(0.5) / before.pdf(0.5), weights=weights)
    assert_near(result.bayes_factor("x1 = 0.5"), np.log(point))


def test_units_do_not_matter():
    def factor(frame, text):
        return op.hypotheses(op.regression("y ~ .", frame), text, rng=0).bayes_factor()

    expected = factor(ROWS, "x1 > x2 > 0")
    scaled = ROWS.assign(y=1000 * ROWS.y + 1e6, x1=ROWS.x1 * 1e-8)
    assert_near(factor(scaled, "x1 * 1e-8 > x2 > 0"), expected.log, 4 * expected.error)


def test_restricting_a_model_by_text():
    full = op.anova("len ~ supp + C(dose)", TEETH).full
    steps = full.restrict("dose[0.5] < dose[1]").restrict("OJ = VC", rule="jeffreys")
    once = full.restrict("OJ = VC and `0.5` < `1`", rule="jeffreys")
    assert_near(steps.evidence(rng=0) / once.evidence(rng=1), 0)


@pytest.mark.parametrize(("family", "rows"), [("binomial", 8), ("poisson", 40)])
def test_a_glm_matches_a_grid(family, rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, rows))
    eta, counts = 0.9 * x[0] + 0.2 * x[1], family == "poisson"
    y = rng.poisson(np.exp(eta)) if counts else rng.binomial(1, special.expit(eta))

    def log_likelihood(eta):
        totals = np.exp(eta) if counts else np.log1p(np.exp(eta))
        return eta @ y - totals.sum(axis=-1) - special.gammaln(y + 1).sum()

    prior, frame = op.priors.Normal([0, 0.5, 0], [1, 2, 1]), {"u": x[0], "v": x[1], "y": y}
    fit = op.regression("y ~ u + v", frame, family=family, prior=prior, rng=0)
    point = "Intercept = 0, u = 1, v = 0"
    result = op.hypotheses(fit, ["u < 0", "v > 0, u = 0.3", "u = 2 * v", point], rng=0)
    nodes, steps = np.polynomial.legendre.leggauss(90)
    reach = 7 if rows < 10 else 2.2

    def integral(ends, place):
        """Of the posterior, with the prior renormalised on a box of coordinates."""
        sums = []
        for scale, data in ((reach, 1), (12, 0)):
            axes = [scale * ((high - low) * nodes + high + low) / 2 for low, high in ends]
            cells = [scale * (high - low) / 2 * steps for low, high in ends]
            beta = np.reshape(np.broadcast_arrays(*place(*np.ix_(*axes))), (3, -1)).T
            logs = stats.norm.logpdf(beta, [0, 0.5, 0], [1, 2, 1]).sum(axis=1)
            if data:
                logs += log_likelihood(beta[:, :1] + beta[:, 1:] @ x)
            sums.append(special.logsumexp(logs, b=math.prod(np.ix_(*cells)).ravel()))
        return sums[0] - sums[1]

    line = (-0.7, 0.7)
    for name, expected in {
        "u < 0": integral([line, (-1, 0), line], lambda *beta: beta),
        "v > 0, u = 0.3": integral([line, (0, 0.7)], lambda a, v: (a, 0.3, v)),
        "u = 2 * v": integral([line, line], lambda a, v: (a, 2 * v, v)),
        point: log_likelihood(x[0]),
    }.items():
        assert_near(result.evidence(name), expected, slack=1e-4)
    both = result.table.loc[["u < 0", "complement"]]
    assert both.prior_mass["u < 0"] == pytest.approx(stats.norm.cdf(-0.25))
    assert both.prior_mass @ np.exp(both.log_bayes_factor) == pytest.approx(1, abs=0.003)


def test_any_model_that_carries_data():
    coin = op.Model(op.families.Bernoulli(), op.priors.Beta(1, 1), data=[1] * 7 + [0] * 3)
    result = op.hypotheses(coin, ["theta > 1/2", "theta = 1/2"])
    odds = stats.beta.sf(0.5, 8, 4) / stats.beta.cdf(0.5, 8, 4)
    assert_near(result.bayes_factor("theta > 1/2", "complement"), np.log(odds))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a < b < a", "No values"),
        ("a = b, a > b", "No values"),
        ("a - b = 1, a - b = 2", "contradict"),
        ("a > 0", "overall level"),
        ("a * b > c", "not linear"),
        ("a < d", "no parameter 'd'"),
        ("a < a", "equal in this model"),
        ("a <", "Cannot read"),
        (3, "A hypothesis is text"),
        ([], "at least one"),
        ({"full": "a < b"}, "another name"),
    ],
)
def test_bad_hypotheses_name_their_fault(fit, text, message):
    with pytest.raises(op.OnePriorError, match=message):
        op.hypotheses(fit, text)


def test_a_level_of_two_factors_must_be_spelt_out():
    frame = crossed({"a": 2, "b": 2}, 4).replace({"a0": "no", "b0": "no", "a1": "yes"})
    fit = op.anova("y ~ a + b", frame)
    with pytest.raises(op.OnePriorError, match=r"could mean 'a\[no\]', 'b\[no\]'"):
        op.hypotheses(fit, "no < yes")
    assert op.hypotheses(fit, "a[no] < yes").table.prior_mass["complement"] == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("command", "formula", "text"),
    [("anova", "len ~ supp + C(dose)", "OJ > VC"), ("regression", "len ~ supp + dose", "dose > 0")],
)
def test_from_the_command_line(capsys, command, formula, text):
    arguments = [command, str(TESTS / "datasets" / "toothgrowth.csv"), formula]
    assert main([*arguments, "--hypothesis", text, "--json"]) == 0
    rows = {row["model"]: row for row in json.loads(capsys.readouterr().out)["hypotheses"]}
    assert rows[text]["log_bayes_factor"] == pytest.approx(np.log(2), abs=0.003)
    assert main([*arguments, "--hypothesis", text]) == 0
    assert "Hypotheses, with Bayes factors against the full model" in capsys.readouterr().out

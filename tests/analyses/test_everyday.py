"""What holds for every one of the everyday tests."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import integrate

import oneprior as op

# Each analysis, with the statistics of an ordinary, an extreme and a tiny study.
TESTS = {
    "t": (op.ttest_from_stats, {"t": [2.1, -40, 0.3], "n1": [20, 3000, 2]}),
    "welch": (
        op.ttest_from_stats,
        {"t": [2.1, -20, 1], "n1": [8, 300, 3], "n2": [30, 90, 4], "sd_ratio": [2, 0.1, 1]},
    ),
    "correlation": (op.correlation_from_stats, {"r": [0.3, -0.99, 0.5], "n": [40, 10**5, 3]}),
    "proportion": (op.proportion, {"k": [15, 500_030_000, 0], "n": [25, 10**9, 1]}),
    "two proportions": (
        op.two_proportions,
        {"k1": [9, 10**8, 0], "n1": [11, 10**9, 1], "k2": [3, 100_030_000, 4], "n2": [11, 1e9, 4]},
    ),
    "two rates": (
        op.two_rates,
        {"k1": [9, 10**9, 0], "exposure1": [2, 1, 3], "k2": [3, 1.0001e9, 0], "exposure2": [1] * 3},
    ),
}


@pytest.fixture(params=TESTS)
def run(request):
    analysis, statistics = TESTS[request.param]

    def run(index=slice(None), **options):
        return analysis(**{k: np.array(v)[index] for k, v in statistics.items()}, **options)

    return run


def test_the_sides_average_to_the_whole(run):
    whole, *sides = (run(alternative=s).bayes_factor() for s in ("two-sided", "less", "greater"))
    mean = np.logaddexp(*(side.log for side in sides)) - np.log(2)
    assert np.all(abs(mean - whole.log) <= whole.error + np.minimum(*(s.error for s in sides)))
    assert whole.error.max() < 1e-7
    assert whole.reliable


def test_an_interval_is_weighed_by_its_posterior_over_its_prior(run):
    whole, parts = run(0), run(0, interval=(0.1, 0.6))
    before, after = (law.cdf(0.6) - law.cdf(0.1) for law in (whole.prior, whole.posterior))
    odds = after / (1 - after) / (before / (1 - before))
    assert float(parts.bayes_factor("inside", "outside")) == pytest.approx(odds, rel=1e-7)
    inside = float(whole.bayes_factor()) * after / before
    assert float(parts.bayes_factor()) == pytest.approx(inside, rel=1e-7)


def test_the_posterior_gives_the_bayes_factor_at_the_null(run):
    result = run(0)
    null, law = result.question.null, result.posterior
    ratio = result.prior.logpdf(null) - law.logpdf(null)
    assert ratio == pytest.approx(result.bayes_factor().log, abs=1e-7)
    x = np.linspace(*law.ppf([1e-9, 1 - 1e-9]), 301)
    assert integrate.trapezoid(x * law.pdf(x), x) == pytest.approx(law.mean(), abs=1e-6)


@pytest.mark.parametrize("options", [{}, {"alternative": "less"}, {"interval": (0.2, 0.7)}])
def test_an_array_is_its_tests_one_by_one(run, options):
    together = run(**options)
    for index in range(3):
        alone = run(index, **options)
        expected = pytest.approx(alone.bayes_factor().log, rel=1e-8, abs=1e-8)
        assert together.table["log_bayes_factor"][index] == expected
        assert together[index].bayes_factor().log == expected
        assert together[index].statistics == alone.statistics
    assert len(json.loads(together.to_json())["tests"]) == 3
    assert "3 tests" in repr(together)


def test_the_result_is_a_comparison_of_a_model_and_its_restrictions(run):
    result = run(0, alternative="greater", model_prior={"alternative": 1, "null": 3})
    models = {name: result.model(name) for name in ("alternative", "null")}
    assert models["alternative"].origin[0] is models["null"].origin[0]
    again = op.compare(models, model_prior={"alternative": 1, "null": 3})
    assert isinstance(result, op.Comparison)
    pd.testing.assert_frame_equal(again.table, result.table, atol=1e-8)


def test_a_result_prints_pickles_and_runs_again(run):
    result = run(0)
    record = json.loads(result.to_json())
    assert record["log_bayes_factor"] == result.bayes_factor().log
    assert record["posterior"]["lower"] < record["posterior"]["median"]
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    assert result.call.again(scale=0.1).bayes_factor().log == run(0, scale=0.1).bayes_factor().log


def test_labels_and_grids_of_tests():
    genes = op.ttest_from_stats(pd.Series({"a": 1.0, "b": 4.0}), 20)
    assert genes.table["log_bayes_factor"].idxmax() == "b"
    assert genes["b"].statistics["t"] == 4
    grid = op.ttest_from_stats(pd.Series({"a": 1.0, "b": 4.0}), [[10], [20]])
    assert grid.shape == (2, 2)
    assert grid.table["log_bayes_factor"].iloc[3] == pytest.approx(genes["b"].bayes_factor().log)
    with pytest.raises(op.OnePriorError, match="Pick one first"):
        genes.posterior  # noqa: B018


X, Y = [1.0, 2, 4, 3], [2.0, 5, 1, 7]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: op.ttest([1]), "Too few observations: 1 in x"),
        (lambda: op.ttest(X, [np.nan, 1]), "Too few observations: 1 in y"),
        (lambda: op.ttest(X, [0.1] * 7), "no variance in y: .* constant"),
        (lambda: op.ttest(pd.DataFrame({"a": X, "b": 4})), "no variance in column 'b'"),
        (lambda: op.ttest(np.add(X, 0.1), X, paired=True), "no variance in the differences"),
        (lambda: op.ttest(X, Y[:3], paired=True), "equal lengths, but x has 4 and y has 3"),
        (lambda: op.ttest(X, paired=True), "needs y"),
        (lambda: op.ttest(X, Y, 0.5), "paired must be True or False"),
        (lambda: op.ttest(X, 3), "write mu=3"),
        (lambda: op.ttest(X, mu=np.nan), "mu must be a finite number, not nan"),
        (lambda: op.ttest([1, 2, np.inf]), "infinite value in x"),
        (lambda: op.ttest(["a", "b"]), "array of numbers"),
        (lambda: op.ttest(X, scale=0), "scale must be"),
        (lambda: op.ttest(X, alternative="grater"), "Did you mean 'greater'"),
        (lambda: op.ttest(X, interval=(1, 0)), "smaller first"),
        (lambda: op.ttest(X, interval=(0, 1), alternative="less"), "not both"),
        (lambda: op.ttest(X, scale=1, prior=op.priors.Normal()), "not both"),
        (lambda: op.ttest(X, prior=op.priors.Beta(1, 1)), "Cauchy"),
        (lambda: op.ttest(X, prior=0.5), "no range to test"),
        (lambda: op.ttest(X).bayes_factor("inside"), "no model 'inside'"),
        (
            lambda: op.ttest(pd.DataFrame({"a": X, "b": Y}), pd.DataFrame({"b": X, "c": Y})),
            "'b' is in different places",
        ),
        (lambda: op.ttest_from_stats(2, 1), "too few observations"),
        (lambda: op.ttest_from_stats([2, np.nan], 10), r"not nan \(at index 1\)"),
        (lambda: op.meta_ttest([1, 2], [10, 20, 30]), "unequal lengths"),
        (lambda: op.correlation([1, 2], [2, 1]), "Too few observations"),
        (lambda: op.correlation(X, Y[:3]), "equal lengths"),
        (lambda: op.correlation(X, [3] * 4), "no variance in y"),
        (lambda: op.correlation(X, np.multiply(X, -2)), "perfectly correlated"),
        (lambda: op.correlation(X, Y, given=X), "determine x exactly"),
        (lambda: op.correlation_from_stats(1.2, 10), "between -1 and 1"),
        (lambda: op.correlation_from_stats(0.2, 5, given=3), "too few observations"),
        (lambda: op.proportion(-1, 10), "cannot be negative"),
        (lambda: op.proportion(0.3, 10), "not the fraction 0.3"),
        (lambda: op.proportion(11, 10), "more successes than the 10 trials"),
        (lambda: op.proportion(1, 10, p0=1), "p0 must be"),
        (lambda: op.proportion(1, 10, interval=(40, 60)), "between 0 and 1"),
        (lambda: op.two_proportions(1, 10, 0, 0), "n2 must be at least 1"),
        (lambda: op.two_proportions(1, 10, 12, 11), "k2 is 12, more successes"),
        (lambda: op.two_proportions([1, 2], 9, [1, 2, 3], 9), "unequal lengths"),
        (lambda: op.two_proportions(1, 9, 2, 9, rule="kl"), "op.priors.Beta"),
        (lambda: op.two_proportions(1, 9, 12, 9, prior=op.priors.Beta(1, 1)), "k2 is 12"),
        (lambda: op.two_proportions(1, 9, 2, 9, prior=op.priors.Beta(0.25, 1)), "improper"),
        (lambda: op.two_rates(1, 9, 2, 9, prior=op.priors.Beta(1, 1)), "or a Gamma for each"),
        (lambda: op.two_rates(1, 9, 2, 9, prior=op.priors.Gamma([1] * 3, 1)), "one each"),
        (lambda: op.two_rates(1.5, 10, 2, 10), "k1 must be a whole number"),
        (lambda: op.two_rates(1, 10, -2, 10), "k2 .* cannot be negative"),
        (lambda: op.two_rates(1, 0, 2, 10), "exposure1 must be a finite number above 0"),
        (lambda: op.sequential(X, Y, order=[0, 1]), "order must hold a 0 for each"),
        (lambda: op.design_analysis(0.5, 1), "too few observations"),
        (lambda: op.design_analysis(0.5, 10, n_min=20), "at least n_min"),
        (lambda: op.design_analysis(0.5, 10, threshold=1), "threshold must be"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(op.OnePriorError, match=message):
        call()

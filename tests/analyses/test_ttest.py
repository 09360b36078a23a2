import numpy as np
import pandas as pd
import pytest
from samples import dataset
from scipy import integrate, special, stats

import oneprior as op

TEETH = dataset("toothgrowth.csv")
X, Y = TEETH["len"][30:42].to_numpy(), TEETH["len"][:20].to_numpy()


def log_factor(result):
    return result.bayes_factor().log


def test_the_statistics_are_scipys():
    for ours, theirs in [
        (op.ttest(X, mu=12), stats.ttest_1samp(X, 12)),
        (op.ttest(X, Y[:12], paired=True), stats.ttest_rel(X, Y[:12])),
        (op.ttest(X, Y, mu=1), stats.ttest_ind(X - 1, Y)),
        (op.ttest(X, Y, equal_var=False), stats.ttest_ind(X, Y, equal_var=False)),
    ]:
        assert ours.statistics["t"] == pytest.approx(theirs.statistic)
        assert log_factor(op.ttest_from_stats(**ours.statistics)) == log_factor(ours)


@pytest.mark.parametrize(
    "law", [stats.norm(0.5, 0.2), stats.t(3, 0.35, 0.1), stats.cauchy(-1, 0.3), stats.t(5, 0, 2)]
)
@pytest.mark.parametrize(("alternative", "low"), [("two-sided", -4), ("greater", 0)])
def test_informed_priors(law, alternative, low):
    delta = np.linspace(low, 5, 2001)
    joint = stats.nct.pdf(2.2, 19, delta * 20**0.5) * law.pdf(delta) / stats.t.pdf(2.2, 19)
    exact = integrate.simpson(joint, x=delta) / (1 if low else law.sf(0))
    result = op.ttest_from_stats(2.2, 20, prior=law, alternative=alternative)
    assert float(result.bayes_factor()) == pytest.approx(exact, rel=1e-7)


def test_unequal_variances_against_the_likelihood_of_the_observations():
    def log_evidence(delta):
        log_sd = np.linspace(0.5, 4.5, 90)[:, None]
        share = special.expit(np.linspace(-7, 7, 90))
        variances = 2 * np.exp(2 * log_sd) * share, 2 * np.exp(2 * log_sd) * (1 - share)
        log = np.log(share * (1 - share))
        for group, variance in zip((X, Y), variances, strict=True):
            log = log - (len(group) - 1) / 2 * (np.log(variance) + group.var(ddof=1) / variance)
        spread = np.sqrt(variances[0] / len(X) + variances[1] / len(Y))
        log += stats.norm.logpdf(X.mean() - Y.mean(), delta * np.exp(log_sd), spread)
        return special.logsumexp(log)

    deltas = np.arange(-4, 5, 0.1)
    logs = np.array([log_evidence(delta) for delta in deltas]) + stats.cauchy.logpdf(deltas, 0, 1)
    exact = special.logsumexp(logs) + np.log(0.1) - log_evidence(0)
    assert log_factor(op.ttest(X, Y, scale=1, equal_var=False)) == pytest.approx(exact, abs=1e-7)


@pytest.mark.parametrize("options", [{}, {"equal_var": False}, {"paired": True}])
def test_units_and_the_order_of_the_groups_do_not_matter(options):
    x, y = X, Y[:12]
    expected = pytest.approx(log_factor(op.ttest(x, y, alternative="less", **options)), abs=1e-8)
    for a, b in [(1000, 1e6), (1e-8, 0)]:
        assert log_factor(op.ttest(a * x + b, a * y + b, alternative="less", **options)) == expected
    assert log_factor(op.ttest(y, x, alternative="greater", **options)) == expected


def test_a_result_says_when_pooling_the_variances_matters():
    assert "use equal_var=False" in " ".join(repr(op.ttest(5 * X[:4], Y)).split())
    for result in (
        op.ttest(X, Y),
        op.ttest(5 * X, Y[:12]),
        op.ttest(5 * X[:4], Y, equal_var=False),
    ):
        assert "Variances" not in repr(result)


def test_missing_values_are_left_out_and_counted():
    gappy = op.ttest([*X, None], pd.Series([*Y[:11], pd.NA, 3], dtype="Float64"), paired=True)
    assert log_factor(gappy) == pytest.approx(log_factor(op.ttest(X[:11], Y[:11], paired=True)))
    assert "2 left out as missing" in repr(gappy)


def test_tables_of_observations_are_matched_by_label():
    rng = np.random.default_rng(0)
    x, y = (pd.DataFrame(rng.normal(size=(n, 3)), columns=list("abc")) for n in (9, 7))
    x.iloc[2, 1] = np.nan
    alone = [log_factor(op.ttest(x[name], y[name])) for name in x]
    assert log_factor(op.ttest(x, y[["c", "a", "b"]])) == pytest.approx(alone)
    assert log_factor(op.ttest(x.T, y.T, axis=1)) == pytest.approx(alone)


def test_a_meta_analysis_is_one_study_after_another():
    first = op.ttest_from_stats(1.9, 20, 25)
    second = op.Model(op.families.TStatistic(40, 30), first.posterior).evidence(2.4)
    both = op.meta_ttest([[1.9, 2.4], [0, 0]], [20, 40], [25, 30])
    assert log_factor(both)[0] == pytest.approx(log_factor(first) + second.log, abs=1e-8)
    assert both[1].posterior.mean() == pytest.approx(0, abs=1e-9)


def test_a_sequence_starts_where_it_is_defined():
    values = [4, 4, 4, 5, 7]
    path = op.sequential(values).path["log_bayes_factor"]
    assert path.to_dict() == pytest.approx({n: log_factor(op.ttest(values[:n])) for n in (4, 5)})


@pytest.mark.parametrize("options", [{}, {"equal_var": False, "alternative": "less", "mu": 1}])
def test_a_sequence_of_two_samples(options):
    order = np.random.default_rng(1).permutation([0] * 12 + [1] * 20)
    result = op.sequential(X + 1e6, Y + 1e6, order=order, **options)
    assert result.path.index[-1] == 32
    for n, log in result.path["log_bayes_factor"].items():
        so_far = X[: n - order[:n].sum()], Y[: order[:n].sum()]
        assert log == pytest.approx(log_factor(op.ttest(*so_far, **options)), abs=1e-7)

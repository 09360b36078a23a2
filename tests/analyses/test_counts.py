import numpy as np
import pytest
from scipy import special, stats

import oneprior as op

STEP = 0.04
RATIO, LEVEL = np.arange(-14, 14, STEP)[:, None], np.arange(-36, 30, 2 * STEP)


def over_grid(log_density):
    return special.logsumexp(log_density) + np.log(2 * STEP) + (log_density.ndim - 1) * np.log(STEP)


@pytest.mark.parametrize(
    "counts", [(9, 11, 3, 11), (0, 1, 0, 1), (0, 40, 40, 40), (2, 5000, 0, 30), (50, 200, 80, 220)]
)
@pytest.mark.parametrize("prior", [(0, 1), (-1, 0.3)])
def test_two_proportions_against_a_grid(counts, prior):
    k1, n1, k2, n2 = counts

    def joint(ratio):
        log = stats.logistic.logpdf(LEVEL)
        for k, n, x in [(k1, n1, LEVEL + ratio / 2), (k2, n2, LEVEL - ratio / 2)]:
            log = log + np.log(special.comb(n, k)) + k * x - n * np.logaddexp(0, x)
        return log

    result = op.two_proportions(*counts, prior=op.priors.Normal(*prior))
    exact = over_grid(joint(RATIO) + stats.norm.logpdf(RATIO, *prior)), over_grid(joint(0))
    for name, log in zip(["alternative", "null"], exact, strict=True):
        assert abs(result.evidence(name).log - log) < result.evidence(name).error + 1e-10 < 1e-7


@pytest.mark.parametrize("counts", [(9, 2.5, 3, 4), (0, 1, 12, 7), (40, 100, 30, 50)])
def test_two_rates_against_poisson_likelihoods(counts):
    k1, exposure1, k2, exposure2 = counts

    def joint(ratio):
        first = stats.poisson.logpmf(k1, exposure1 * np.exp(LEVEL + ratio / 2))
        return first + stats.poisson.logpmf(k2, exposure2 * np.exp(LEVEL - ratio / 2))

    exact = over_grid(joint(RATIO) + stats.norm.logpdf(RATIO)) - over_grid(joint(0))
    assert op.two_rates(*counts).bayes_factor().log == pytest.approx(exact, abs=1e-8)


@pytest.mark.parametrize("side", ["two-sided", "greater", "less"])
@pytest.mark.parametrize("prior", [(0, 1), (3, 1e-4), (-0.2, 0.01), (0, 50)])
def test_the_quick_rules_agree_with_adaptive_panels(side, prior):
    n1, n2 = np.array([[1, 7, 300, 10**9, 10**6, 40], [2, 7, 20, 10**9, 10**6, 10**5]])
    k1, k2 = np.array([[0, 7, 150, 10**8, 0, 1], [2, 7, 1, 10**8, 10**6, 900]])
    law = op.priors.Normal(*prior)
    quick = op.two_proportions(k1, n1, k2, n2, prior=law, alternative=side).evidence("alternative")
    ends = {"greater": (0, np.inf), "less": (-np.inf, 0)}.get(side, ())
    slow = op.Model(op.families.TwoProportions(n1, n2), op.priors.Truncated(law, *ends))
    other = slow.evidence((k1, k2))
    assert np.all(abs(quick.log - other.log) <= quick.error + other.error)
    assert quick.reliable


def test_labels_and_units_do_not_matter():
    expected = op.two_proportions(9, 30, 3, 21, alternative="greater").bayes_factor().log
    for counts in [(3, 21, 9, 30), (21, 30, 18, 21)]:
        swapped = op.two_proportions(*counts, alternative="less")
        assert swapped.bayes_factor().log == pytest.approx(expected, abs=1e-8)
    hours, seconds = (op.two_rates(9, 2 * unit, 3, 5 * unit).bayes_factor() for unit in (1, 3600))
    assert hours.log == pytest.approx(seconds.log, abs=1e-8)


def test_no_events_are_no_evidence():
    assert op.two_rates(0, 1, 0, 50).bayes_factor().log == pytest.approx(0, abs=1e-8)
    assert abs(op.two_proportions(0, 10**6, 0, 10**6).bayes_factor().log) < 0.15


def test_huge_counts_keep_their_digits():
    n, gap = 10**12, 10**6
    z, error = 2 * gap / n**0.5, 2 / n**0.5  # of the log odds
    limit = z * z / 2 + np.log(np.sqrt(2 * np.pi) * error * stats.logistic.pdf(0, 0, 0.5))
    assert op.proportion(n // 2 + gap, n).bayes_factor().log == pytest.approx(limit, abs=1e-8)
    rates = op.two_rates(n // 2 + gap, 1, n // 2 - gap, 1).bayes_factor()
    assert rates.log == pytest.approx(z * z / 2 + np.log(error), abs=1e-8)


@pytest.mark.parametrize(("rule", "factor"), [(None, 1.5), ("condition", 1)])
def test_a_beta_for_each_group(rule, factor):
    result = op.two_proportions([9, 0], 11, 3, [11, 5], prior=op.priors.Beta(1, 1), rule=rule)
    assert result[0].model("null").prior == op.priors.Beta(factor, factor)
    for log, (k1, n2) in zip(result.bayes_factor().log, [(9, 11), (0, 5)], strict=True):
        shares = stats.hypergeom.logpmf(k1, 11 + n2, 11, k1 + 3)
        null = stats.betabinom.logpmf(k1 + 3, 11 + n2, factor, factor) + shares
        assert log == pytest.approx(-np.log(12 * (n2 + 1)) - null)


def test_kl_projection_pools_the_groups_by_their_exposure():
    # With rate parameters in proportion to the exposures, the pooled rate has a gamma law.
    result = op.two_rates(9, 2, 3, 6, prior=op.priors.Gamma([2, 3], [1, 3]), rule="kl", rng=0)
    exact = stats.nbinom.logpmf(12, 5, 4 / 12) + stats.binom.logpmf(9, 12, 1 / 4)
    null = result.evidence("null")
    assert abs(null.log - exact) < 4 * null.error < 0.02
    assert "KL projection" in repr(result)


@pytest.mark.parametrize(
    ("analysis", "prior", "first", "second"),
    [
        (op.two_proportions, stats.beta(0.5, 0.5), stats.beta(9.5, 2.5), stats.beta(3.5, 17.5)),
        (
            op.two_rates,
            op.priors.Gamma(2, 4),
            stats.gamma(11, 0, 1 / 15),
            stats.gamma(5, 0, 1 / 24),
        ),
    ],
)
def test_one_side_under_conjugate_priors(analysis, prior, first, second):
    whole, less = (
        analysis(9, 11, 3, 20, prior=prior, alternative=s) for s in ("two-sided", "less")
    )
    chance = second.expect(first.cdf, epsabs=1e-14)
    assert float(less.bayes_factor() / whole.bayes_factor()) == pytest.approx(2 * chance, rel=1e-7)
    assert whole.posterior.cdf(0) == pytest.approx(chance, abs=1e-9)
    assert less.posterior.support()[1] == 0
    parts = analysis(9, 11, 3, 20, prior=prior, interval=(-0.5, 0.5))
    before, after = (law.cdf(0.5) - law.cdf(-0.5) for law in (whole.prior, whole.posterior))
    gain = parts.bayes_factor() / whole.bayes_factor()
    assert float(gain) == pytest.approx(after / before, rel=1e-5)

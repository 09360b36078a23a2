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
        assert abs(result.evidence(name).log - log) < result.evidence(name).error < 1e-7


@pytest.mark.parametrize("counts", [(9, 2.5, 3, 4), (0, 1, 12, 7), (40, 100, 30, 50)])
def test_two_rates_against_poisson_likelihoods(counts):
    k1, exposure1, k2, exposure2 = counts

    def joint(ratio):
        first = stats.poisson.logpmf(k1, exposure1 * np.exp(LEVEL + ratio / 2))
        return first + stats.poisson.logpmf(k2, exposure2 * np.exp(LEVEL - ratio / 2))

    exact = over_grid(joint(RATIO) + stats.norm.logpdf(RATIO)) - over_grid(joint(0))
    assert op.two_rates(*counts).bayes_factor().log == pytest.approx(exact, abs=1e-8)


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

"""Equal groups under KL projection, against sums over the ways that the counts can fall."""

import itertools

import numpy as np
import pytest
from scipy import special, stats

import oneprior as op


@pytest.mark.parametrize("groups", [2, 10, 150])
@pytest.mark.parametrize("shape", [0.4, 1.802, 60])
def test_poisson_counts_add_up_as_negative_binomials(groups, shape):
    rng = np.random.default_rng(groups)
    hours, rate = rng.lognormal(0, 1, groups), shape / 2
    y = rng.poisson(1.5 * hours)
    totals, law = np.arange(y.sum() + 1), np.ones(1)
    for own in hours:
        law = np.convolve(law, stats.nbinom.pmf(totals, shape, rate / (rate + own)))[: len(totals)]
    truth = np.log(law[-1]) + stats.multinomial.logpmf(y, y.sum(), hours / hours.sum())
    model = op.Model(op.families.Poisson(hours), op.priors.Gamma([shape] * groups, rate))
    found = model.restrict(op.Equal(), "kl").evidence(y, rng=0)
    assert found.method == "quadrature"
    assert abs(found.log - truth) < found.error + 1e-9 < 1e-3


@pytest.mark.parametrize("a", [0.2, 1, 7])
def test_binomial_trials_each_come_from_some_group(a):
    trials, y, b = np.array([4, 7, 2]), np.array([1, 3, 0]), np.array([1, 0.5, 3])

    def ways(count):
        parts = [k for k in itertools.product(range(count + 1), repeat=3) if sum(k) == count]
        return np.array(parts), stats.multinomial.pmf(parts, count, trials / trials.sum())

    (hits, first), (misses, second) = ways(y.sum()), ways((trials - y).sum())
    logs = special.betaln(a + hits[:, None], b + misses) - special.betaln(a, b)
    truth = np.log(first @ np.exp(logs.sum(axis=2)) @ second * special.comb(trials, y).prod())
    model = op.Model(op.families.Binomial(trials), op.priors.Beta(a, b))
    found = model.restrict(op.Equal(), "kl").evidence(y, rng=0)
    assert found.method == "quadrature"
    assert abs(found.log - truth) < found.error + 1e-9 < 1e-3

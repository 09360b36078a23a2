"""The driver, on chains whose law is known."""

import numpy as np
import pytest

from oneprior.search.base import share
from oneprior.search.chains import Batch, Visit, run_chains
from oneprior.search.plan import Plan
from oneprior.search.sampled import PriorMass, Sampled

TRUTH = np.array([0.5, 0.2, 0.97, 0.0])


class Sticky:
    """Independent terms, each redrawn at a step with the stated probability."""

    def __init__(self, redraw):
        self.redraw = redraw

    def start(self, chain, rng):
        return (TRUTH > 0) & (chain % 2 == 0)

    def advance(self, state, steps, rng):
        fresh = np.vstack([state, rng.random((steps, 4)) < TRUTH])
        times = np.arange(1, steps + 1)[:, None] * (rng.random((steps, 4)) < self.redraw)
        path = np.take_along_axis(fresh, np.maximum.accumulate(times), axis=0)
        visits = [
            Visit(tuple(np.flatnonzero(row)), 7 + np.log(np.where(row, TRUTH, 1 - TRUTH)).sum(), 0)
            for row in path[:: steps // 4]
        ]
        with np.errstate(divide="ignore"):
            masses = np.log([path.sum(axis=0), (~path).sum(axis=0)]).T
        return path[-1], Batch(masses, visits, path.sum(axis=1).mean(keepdims=True))


def run(redraw, most=10**6, **options):
    plan = Plan(model_prior="uniform", **{"n_jobs": 1, "tolerance": 0.02, **options})
    return run_chains(Sticky(redraw), plan, first=200, most=most)


def test_errors_cover_the_truth():
    runs = [run(0.1, rng=seed) for seed in range(100)]
    assert all(r.converged and r.worst <= 0.02 for r in runs)
    odds = np.log(TRUTH[:2] / (1 - TRUTH[:2]))
    scores = [(-np.diff(r.masses[:2])[:, 0] - odds) / r.errors[:2] for r in runs]
    assert 0.92 <= np.mean(np.abs(scores) < 2) <= 0.99
    sizes = [(r.extras[0] - TRUTH.sum()) / r.extras[1] for r in runs]
    assert np.mean(np.abs(sizes) < 2) >= 0.9


def test_chains_that_are_stuck_have_not_converged():
    stuck = run(0.0, most=3000, tolerance=0.4, rng=0)
    assert stuck.r_hat > 2
    assert not stuck.converged
    assert "NOT CONVERGED" in stuck.describe()


def test_threads_do_not_change_the_answer():
    assert np.array_equal(run(0.1, rng=1).masses, run(0.1, rng=1, n_jobs=3).masses)


def test_models_are_normalised_over_the_space():
    prior = PriorMass(np.zeros((4, 2)), np.zeros(4), np.log(8))
    search = Sampled("abcd", run(0.5, rng=0), null=[], prior=lambda: prior)
    best = search.ranking(1)[0]
    assert "c" in best.terms
    assert np.exp(best.log_posterior) == pytest.approx(0.5 * 0.8 * 0.97, abs=0.02)
    assert np.exp(best.log_prior) == pytest.approx(1 / 8)
    assert share(search.masses)[3] == search.errors[3] == 0

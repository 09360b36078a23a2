"""Markov chains against enumeration, and where enumeration cannot go."""

from math import comb

import numpy as np
import pytest
from samples import dataset, simulated

import oneprior as op
from oneprior.priors import GPrior, HyperG, HyperGN, NormalInverseGamma
from oneprior.search.chains import Visit
from oneprior.search.linear import sampling, tempered
from oneprior.search.saturation import Leap, Saturation

CARS, CRIME = dataset("mtcars.csv"), dataset("uscrime_log.csv")
DENSE = NormalInverseGamma(0.1, 5 * np.eye(16) + 1, 2, 0.1)
CASES = {
    "correlated": ("y ~ .", simulated(100, 24, slopes=(2, -1, 1), correlation=0.98), {}),
    "projected": ("y ~ .", CRIME, {"rule": "kl", "keep": "Ed", "prior": HyperG()}),
    "conjugate": ("y ~ .", CRIME, {"prior": DENSE, "rule": "condition"}),
    "margins": ("mpg ~ (wt + hp + qsec + C(cyl))^2 + C(gear)", CARS, {}),
    "diagonal": ("mpg ~ wt * C(cyl) + am + qsec", CARS, {"prior": NormalInverseGamma(1, 9, 2, 5)}),
    "collinear": ("y ~ .", simulated(40, 9).eval("z = x1 + x2\nw = x5"), {"prior": GPrior()}),
    "wide": ("y ~ .", simulated(12, 16), {"prior": HyperGN(), "model_prior": 0.2}),
}


def both(case, **options):
    formula, frame, own = CASES[case]
    return (
        op.regression(formula, frame, method=method, tolerance=0.01, rng=0, **own | options)
        for method in ("enumerate", "sample")
    )


def agree(found, expected, errors, slack=1e-4):
    assert (abs(found - expected) <= 4.5 * errors + slack).all()


@pytest.mark.parametrize("case", CASES)
def test_chains_agree_with_enumeration(case):
    exact, fit = both(case)
    assert (fit.method, fit.reliable) == ("sample", True)
    assert fit.inclusion_error.max() <= 0.01
    agree(fit.inclusion, exact.inclusion, fit.inclusion_error)
    agree(fit.terms.prior, exact.terms.prior, 0.003)
    best, table = exact.table.iloc[0], fit.table
    assert table.log_evidence[best.name] == pytest.approx(best.log_evidence, abs=1e-7)
    assert table.posterior[best.name] == pytest.approx(best.posterior, rel=0.05)
    assert table.prior[best.name] == pytest.approx(best.prior, rel=0.05)
    ours, theirs = fit.coefficients, exact.coefficients
    agree(ours["mean"], theirs["mean"], ours.mean_error, 0.01 * theirs.sd)
    common = np.append(True, theirs.sd[1:] < 10 * theirs["mean"][1:].abs())
    assert ours.sd[common].to_numpy() == pytest.approx(theirs.sd[common], rel=0.15)


@pytest.mark.parametrize("case", ["correlated", "projected", "conjugate", "diagonal"])
def test_so_do_chains_that_see_a_block_at_a_time(case, monkeypatch):
    for name, value in {"WHOLE": 0, "GUESTS": 2, "STRETCH": 128}.items():
        monkeypatch.setattr(tempered, name, value)
    exact, fit = both(case)
    agree(fit.inclusion, exact.inclusion, fit.inclusion_error)


def test_intervals_predictions_and_draws():
    exact, fit = both("projected")
    for ours, theirs in [
        (fit.intervals(), exact.intervals()),
        (fit.predict(CRIME[:5]), exact.predict(CRIME[:5])),
    ]:
        for column in ours.columns.drop("error"):
            agree(ours[column], theirs[column], np.hypot(ours.error, theirs.error))
    for search in (exact, fit):
        draws = search.draws(4000, rng=0).drop(columns="sigma")
        agree(draws.mean(), exact.coefficients["mean"], exact.coefficients.sd / 50)
        assert draws.std().to_numpy() == pytest.approx(exact.coefficients.sd, rel=0.12)


def test_errors_cover_the_truth():
    frame = simulated(60, 12, slopes=(1, -0.5, 0.5), correlation=0.9)
    exact = op.regression("y ~ .", frame).inclusion
    fits = (op.regression("y ~ .", frame, method="sample", tolerance=0.1, rng=i) for i in range(25))
    scores = np.array([(fit.inclusion - exact) / fit.inclusion_error for fit in fits])
    assert 0.9 <= np.mean(abs(scores) < 2) < 1


def test_overwhelming_evidence_stays_in_log_space():
    frame = simulated(3000, 8, slopes=(1e4, -3))
    exact, fit = (op.regression("y ~ .", frame, method=m, rng=0) for m in ("enumerate", "sample"))
    agree(fit.inclusion, exact.inclusion, fit.inclusion_error)
    ours, theirs = (f.inclusion_bayes_factor("x2") for f in (fit, exact))
    assert theirs.log > 1000
    assert ours.log == pytest.approx(theirs.log, rel=0.05)
    assert not ours.reliable  # the chains never dwell among the models without x2


def test_odds_too_long_for_a_sum_keep_their_digits():
    frame = simulated(300, 6)
    exact, fit = (op.regression("y ~ .", frame, method=m, rng=0) for m in ("enumerate", "sample"))
    assert 50 < exact.terms.log_bayes_factor.x1 < 250
    assert fit.terms.log_bayes_factor.x1 == pytest.approx(exact.terms.log_bayes_factor.x1, abs=2)


@pytest.mark.parametrize("prior", [GPrior(), NormalInverseGamma(0, 9, 3, 3)])
def test_far_more_columns_than_rows(prior):
    frame = simulated(80, 400, slopes=(2, -2, 1.5))
    fit = op.regression("y ~ .", frame.assign(twin=frame.x1), prior=prior, tolerance=0.02, rng=0)
    assert (fit.method, fit.reliable) == ("sample", True)
    agree(fit.inclusion.x1, fit.inclusion.twin, 2 * fit.inclusion_error.x1)
    assert fit.inclusion[["x2", "x3"]].min() > 0.99
    assert fit.coefficients["mean"].x2 == pytest.approx(-2, abs=0.4)
    assert (fit.predict(frame[:20].assign(twin=frame.x1))["mean"] - frame.y[:20]).std() < 1.5
    assert np.isfinite(fit.bayes_factor().log)
    assert "Markov chains" in repr(fit)
    assert len(repr(fit).splitlines()) < 120


def test_leaps_alone_give_the_fullest_models_their_weight():
    """With every other move switched off, the two sides of the valley are met in proportion."""
    search = op.regression("y ~ .", simulated(10, 12, slopes=()), top=4096)._search
    sampler = tempered.Tempered(search.space, search.subsets, search.model_prior)
    models = {tuple(map(search.terms.index, m.terms)): m for m in search.ranking()}
    small = [Visit(k, m.evidence.log, -np.log(13 * comb(12, len(k)))) for k, m in models.items()]
    saturation = Saturation(search.space, search.model_prior.log_probabilities(12))
    leap, rng = Leap(saturation, [v for v in small if len(v.terms) < 2]), np.random.default_rng(0)
    inside, counts = np.arange(13) == 0, []
    for _ in range(6000):
        counts.append((inside := leap(inside, sampler._log_evidence, rng)).sum() - 1)
    masses = np.bincount([*map(len, models)], np.exp([m.log_posterior for m in models.values()]))
    masses[2:6] = 0
    assert np.bincount(counts) / 6000 == pytest.approx(masses / masses.sum(), abs=0.035)


@pytest.mark.parametrize("leaping", [True, False])
def test_noise_gives_the_weight_to_saturating_models_and_errors_allow_for_it(leaping, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_STEPS", 2**18)
    monkeypatch.setattr(sampling, "LEAPING", 128 * leaping)
    fit = op.regression("y ~ .", simulated(50, 2000, slopes=(), correlation=0), rng=0)
    assert not fit.reliable
    assert "model_prior=0.002" in fit.notes[1]
    # With so many columns to choose from, the sizes from 15 to 48 are about equally probable.
    assert abs(fit.inclusion.mean() - 31 / 2000) < 2 * fit.inclusion_error.mean()
    assert fit.inclusion.sum() > 15 * leaping


def test_a_wide_conjugate_evidence_is_the_dense_one():
    frame = simulated(6, 20)
    family = op.families.Linear(frame.drop(columns="y"))
    priors = (NormalInverseGamma(0.3, covariance, 2, 3) for covariance in (2, 2 * np.eye(21)))
    diagonal, dense = (op.Model(family, prior).evidence(frame.y).log for prior in priors)
    assert diagonal == pytest.approx(dense, abs=1e-9)


def test_threads_do_not_change_the_answer():
    frame = simulated(80, 35)
    one, two = (op.regression("y ~ .", frame, tolerance=0.05, n_jobs=n, rng=1) for n in (1, 2))
    assert one.method == "sample"
    assert one.terms.equals(two.terms)


def test_chains_that_stop_early_say_so(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_STEPS", 1)
    fit = op.regression("y ~ .", dataset("datafls.csv"), tolerance=0.0025, rng=0)
    assert not fit.reliable
    assert not fit.inclusion_bayes_factor("YrsOpen").reliable
    assert "NOT CONVERGED" in repr(fit)


def test_an_exact_fit_is_refused():
    with pytest.raises(op.OnePriorError, match="exact linear function"):
        op.regression("y ~ .", simulated(80, 40).eval("y = x1 + x2"))

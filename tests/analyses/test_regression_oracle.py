"""Awkward problems against a brute-force computation, through both forms of the kernel."""

import numpy as np
import oracle
import pandas as pd
import pytest
from samples import simulated
from scipy import special

import oneprior as op
from oneprior.priors import GPrior, HyperG, HyperGN, ZellnerSiow

pytestmark = pytest.mark.usefixtures("kernel")


def plain(frame):
    return {name: frame[name].to_numpy() for name in frame if name != "y"}


def agree(fit, truth, frame, tolerance=1e-8):
    close = {"rel": tolerance, "abs": tolerance}
    table = fit.table
    assert sorted(map(sorted, table["terms"])) == sorted(map(sorted, truth.models))
    order = [truth.models.index(frozenset(terms)) for terms in table["terms"]]
    factors = np.array(truth.log_factors)[order]
    assert table["log_evidence"].to_numpy() == pytest.approx(factors, **close)
    assert table["prior"].to_numpy() == pytest.approx(np.exp(truth.log_priors[order]), **close)
    posterior = np.exp(truth.log_posteriors[order])
    assert table["posterior"].to_numpy() == pytest.approx(posterior, **close)
    assert fit.evidence(fit.best).log == pytest.approx(factors[0], **close)
    for term, row in fit.terms.dropna().iterrows():
        before, after = (
            truth.log_odds(term, logs) for logs in (truth.log_priors, truth.log_posteriors)
        )
        expected = [special.expit(before), special.expit(after), after - before]
        assert row.tolist() == pytest.approx(expected, **close)

    means, sds = truth.coefficients().T
    assert fit.coefficients["sd"].to_numpy() == pytest.approx(sds, rel=10 * tolerance, abs=1e-40)
    assert (abs(fit.coefficients["mean"] - means) <= tolerance * (sds + abs(means)) + 1e-40).all()
    expected = np.array([truth.moments(1, row, noise=1) for row in truth.x[:2]])
    predicted = fit.predict(frame[:2], level=None)[["mean", "sd"]].to_numpy()
    assert predicted == pytest.approx(expected, rel=10 * tolerance)


@pytest.mark.parametrize("rule", ["jeffreys", "kl"])
@pytest.mark.parametrize(
    ("prior", "law"),
    [
        (GPrior(), oracle.fixed(25)),
        (GPrior(0.01), oracle.fixed(0.01)),
        (GPrior(1e8), oracle.fixed(1e8)),
        (ZellnerSiow(), oracle.zellner_siow(25)),
        (ZellnerSiow(0.01), oracle.zellner_siow(25, 0.01)),
        (ZellnerSiow(50), oracle.zellner_siow(25, 50)),
        (HyperG(), oracle.hyper_g()),
        (HyperG(2.6), oracle.hyper_g(2.6)),
        (HyperG(20), oracle.hyper_g(20)),
        (HyperGN(4), oracle.hyper_g(4, 25)),
    ],
    ids=lambda value: repr(value) if isinstance(value, op.priors.Prior) else "",
)
def test_priors_and_rules(prior, law, rule):
    frame = simulated(25, 3)
    fit = op.regression("y ~ .", frame, prior=prior, rule=rule)
    agree(fit, oracle.Averaged(plain(frame), frame.y, law, kl=rule == "kl"), frame)


@pytest.mark.parametrize("gap", [1e-4, 1e-7])
def test_nearly_collinear_columns(gap):
    frame = simulated(40, 6)
    frame["x3"] = frame.x1 + frame.x2 + gap * frame.x3
    frame["x6"] = frame.x5 + gap * frame.x6
    truth = oracle.Averaged(plain(frame), frame.y, oracle.zellner_siow(40))
    agree(op.regression("y ~ .", frame), truth, frame, 1e-7)


@pytest.mark.parametrize(
    ("prior", "law"), [(ZellnerSiow(), oracle.zellner_siow(60)), (GPrior(), oracle.fixed(60))]
)
def test_a_nearly_perfect_fit(prior, law):
    frame = simulated(60, 5)
    frame["y"] = frame.x1 - frame.x4 + 1e-5 * np.random.default_rng(1).normal(size=60)
    truth = oracle.Averaged(plain(frame), frame.y, law)
    agree(op.regression("y ~ .", frame, prior=prior), truth, frame)


def test_inclusion_bayes_factors_beyond_floats():
    frame = simulated(600, 5, slopes=(30, 20, 0, -40, 1))
    fit = op.regression("y ~ .", frame)
    agree(fit, oracle.Averaged(plain(frame), frame.y, oracle.zellner_siow(600)), frame)
    assert fit.inclusion_bayes_factor("x4").log > 1500


@pytest.mark.parametrize("rule", ["jeffreys", "kl"])
def test_collinear_columns(rule):
    frame = simulated(30, 6)
    frame["x3"] = frame.x1 + frame.x2
    frame["x6"] = -2 * frame.x4
    fit = op.regression("y ~ .", frame, prior=GPrior(), rule=rule)
    agree(fit, oracle.Averaged(plain(frame), frame.y, oracle.fixed(30), kl=rule == "kl"), frame)
    assert "collinear (earlier ones determine 'x3', 'x6')" in fit.notes[0]
    assert fit.bayes_factor().log == pytest.approx(fit.evidence(["x1", "x2", "x4", "x5"]).log)
    assert fit.bayes_factor(["x1", "x2", "x3"], ["x1", "x3"]).log == pytest.approx(0, abs=1e-10)


@pytest.mark.parametrize(
    ("prior", "law", "rule"),
    [(ZellnerSiow(), oracle.zellner_siow(6), "jeffreys"), (GPrior(), oracle.fixed(6), "kl")],
)
def test_more_predictors_than_rows(prior, law, rule):
    frame = simulated(6, 8)
    fit = op.regression("y ~ .", frame, prior=prior, rule=rule)
    agree(fit, oracle.Averaged(plain(frame), frame.y, law, kl=rule == "kl"), frame)
    assert "more than 4 columns leave no residual" in fit.notes[0]
    largest = fit.table[fit.table["terms"].map(len) == 4]
    assert fit.bayes_factor().log == pytest.approx(largest["log_evidence"].max())
    assert np.isfinite(fit.predict(frame).to_numpy()).all()


@pytest.mark.parametrize(("keep", "inclusion"), [((), None), (("x2",), 0.3), (("a",), None)])
def test_factors_interactions_and_kept_terms(keep, inclusion):
    frame = simulated(50, 3)
    rng = np.random.default_rng(2)
    frame["a"], frame["b"] = rng.choice(list("pqr"), 50), rng.choice(list("uv"), 50)
    frame["y"] += (frame.a == "q") * frame.x1
    a, b = (pd.get_dummies(frame[name], drop_first=True).to_numpy(float) for name in "ab")
    x1, x2, x3 = (frame[[name]].to_numpy() for name in ("x1", "x2", "x3"))
    terms = {"x1": x1, "a": a, "b": b, "x2": x2, "I(x3 ** 2)": x3**2}
    terms |= {"x1:a": x1 * a, "x1:b": x1 * b, "a:b": a * b, "x1:a:b": x1 * a * b}
    margins = {"x1:a": ["x1", "a"], "x1:b": ["x1", "b"], "a:b": ["a", "b"]}
    margins["x1:a:b"] = list(margins)
    truth = oracle.Averaged(
        terms, frame.y, oracle.fixed(50), keep=keep, inclusion=inclusion, margins=margins
    )
    fit = op.regression(
        "y ~ x1 * a * b + x2 + I(x3^2)",
        frame,
        prior=GPrior(),
        keep=keep,
        model_prior=inclusion or "beta-binomial",
    )
    agree(fit, truth, frame)


def test_every_term_kept():
    frame = simulated(20, 2)
    truth = oracle.Averaged(plain(frame), frame.y, oracle.zellner_siow(20), keep=("x1", "x2"))
    agree(op.regression("y ~ .", frame, keep=["x1", "x2"]), truth, frame)


@pytest.mark.parametrize(("n", "level"), [(7, 0.95), (30, 0.95), (30, 0.5), (30, 0.995)])
def test_intervals(n, level):
    frame = simulated(n, 4, slopes=(1, 0.4), correlation=0.7)
    fit = op.regression("y ~ .", frame, rng=0)
    truth = oracle.Averaged(plain(frame), frame.y, oracle.zellner_siow(n))
    new = pd.concat([frame[:1], 6 * frame[1:2]])
    found = pd.concat([fit.intervals(level), fit.predict(new, level)])
    expected = np.array(
        [truth.interval(row[0], row[1:], 0, level) for row in np.eye(5)]
        + [truth.interval(1, row, 1, level) for row in new.drop(columns="y").to_numpy()]
    )
    misses, widths = abs(found[["lower", "upper"]].to_numpy() - expected), np.diff(expected)
    assert (misses <= 0.012 * widths + 1e-9).all()
    assert (misses <= 3 * found[["error"]].to_numpy() + 2e-4 * widths + 1e-9).all()

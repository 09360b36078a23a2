import mpmath as mp
import numpy as np
import pytest
from samples import simulated
from scipy import special

import oneprior as op
from oneprior.priors import GPrior, HyperG, NormalInverseGamma, ZellnerSiow

FRAME = simulated(15, 4, slopes=(0.5, -0.5))
FAMILY = op.families.Linear(FRAME.drop(columns="y"))
INFORMATIVE = NormalInverseGamma([2, 1, 0, -1, 0.5], np.eye(5) + 0.4, 3, 2)


@pytest.mark.parametrize(
    ("prior", "rule"),
    [
        (ZellnerSiow(), "jeffreys"),
        (HyperG(), "kl"),
        (INFORMATIVE, "jeffreys"),
        (INFORMATIVE, op.Condition()),
    ],
)
def test_restricting_in_two_steps_equals_one(prior, rule):
    full, last = op.Model(FAMILY, prior), op.Keep(["x2"])
    two = full.restrict(op.Keep(["x4", "x2"]), rule).restrict(last, rule)
    assert two.evidence(FRAME.y).log == pytest.approx(
        full.restrict(last, rule).evidence(FRAME.y).log
    )


def test_kl_evidence_against_projecting_draws_from_the_stated_prior():
    """Straight from the definition: least-squares slopes, and the lost mean square added to σ²."""
    rng, n, g = np.random.default_rng(0), 15, 2.0
    x, y = (FRAME.drop(columns="y") - FRAME.mean().drop("y")).to_numpy(), FRAME.y - FRAME.y.mean()
    means = np.sqrt(g) * rng.normal(size=(400_000, 4)) @ np.linalg.qr(x)[0].T  # in units of σ
    fitted = means @ np.linalg.pinv(x[:, :1].T) @ x[:, :1].T
    fitted /= np.sqrt(1 + np.square(means - fitted).mean(axis=1, keepdims=True))
    # Integrate over the flat log σ; the same integral with no slope is the baseline.
    precisions = np.exp(np.linspace(-3, 2, 60))
    products, squares = fitted @ y.to_numpy(), np.square(fitted).sum(axis=1)
    base = (n - 1) * np.log(precisions) - precisions**2 * (y @ y) / 2
    factors = np.exp(np.outer(products, precisions) - squares[:, None] / 2) @ special.softmax(base)
    model = op.Model(FAMILY, GPrior(g)).restrict(op.Keep("x1"), "kl")
    assert abs(float(model.evidence(FRAME.y)) - factors.mean()) < 3 * factors.std() / 400_000**0.5


@pytest.mark.parametrize(("n", "a"), [(8, 3), (50, 2.001), (50, 40), (5000, 4)])
def test_hyper_g_against_its_hypergeometric_form(n, a):
    frame = simulated(n, 2, slopes=(0.1,))
    x = np.column_stack([np.ones(n), frame.x1, frame.x2])
    explained = 1 - np.linalg.lstsq(x, frame.y)[1][0] / (n * frame.y.var(ddof=0))
    expected = mp.log((a - 2) / a * mp.hyp2f1((n - 1) / 2, 1, (2 + a) / 2, explained))
    evidence = op.Model(op.families.Linear(frame[["x1", "x2"]]), HyperG(a)).evidence(frame.y)
    assert abs(evidence.log - float(expected)) <= evidence.error < 1e-10


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.restrict(op.Keep("x1")), '(?s)name one.*"jeffreys".*"kl"'),
        (lambda m: m.restrict(op.Equal(), "kl"), "op.Keep"),
        (lambda m: m.restrict(op.Keep("x5"), "kl"), "no term 'x5'"),
        (lambda m: m.evidence(), "carries no data"),
        (lambda m: m.evidence([1, 2, 3]), "'y' has 3 values, but 'x1' has 15"),
        (lambda m: m.evidence(FRAME.y.shift()), "missing or infinite values in 'y'"),
        (lambda m: m.evidence(["a"] * 15), "must hold numbers"),
        (lambda m: m.evidence(np.ones(15)), "response is constant"),
    ],
)
def test_misuse(call, message):
    with pytest.raises(op.OnePriorError, match=message):
        call(op.Model(FAMILY, GPrior()))

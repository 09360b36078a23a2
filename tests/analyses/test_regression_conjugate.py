"""An informative prior, against the multivariate t that it implies for y."""

from itertools import combinations

import numpy as np
import pytest
from samples import simulated
from scipy import special, stats

import oneprior as op
from oneprior.effort import Effort

MEAN = np.array([1.0, 0.5, -1.0, 0.2, 0.0])
COVARIANCE = 0.5 * np.eye(5) + 0.3 + np.diag([4, 0, 1, 0, 0])
PRIOR = op.priors.NormalInverseGamma(MEAN, COVARIANCE, shape=3, scale=2)
RULES = pytest.mark.parametrize(("rule", "gain"), [("jeffreys", 0), (op.Condition(), 0.5)])


def conditioned(kept, gain):
    """The textbook conditional of a normal vector."""
    out = [j for j in range(5) if j not in kept]
    inverse = np.linalg.inv(COVARIANCE[np.ix_(out, out)])
    slope = COVARIANCE[np.ix_(kept, out)] @ inverse
    covariance = COVARIANCE[np.ix_(kept, kept)] - slope @ COVARIANCE[np.ix_(out, kept)]
    scale = 2 + MEAN[out] @ inverse @ MEAN[out] / 2
    return MEAN[kept] - slope @ MEAN[out], covariance, 3 + gain * len(out), scale


@RULES
def test_derived_prior(rule, gain):
    prior = (
        op.regression("y ~ .", simulated(12, 4), prior=PRIOR, rule=rule).model(["x3", "x1"]).prior
    )
    derived = (prior.loc, prior.covariance, prior.shape, prior.scale)
    for found, expected in zip(derived, conditioned([0, 1, 3], gain), strict=True):
        assert found == pytest.approx(expected, rel=1e-12)


@RULES
@pytest.mark.parametrize(("n", "keep"), [(12, []), (12, ["x3"]), (3, [])])
def test_evidence_and_averages(rule, gain, n, keep, kernel):
    frame = simulated(n, 4)
    fit = op.regression("y ~ .", frame, prior=PRIOR, rule=rule, model_prior="uniform", keep=keep)
    x, y = np.column_stack([np.ones(n), frame.drop(columns="y")]), frame.y.to_numpy()
    logs, means, seconds, laws = [], [], [], []
    for chosen in (c for k in range(5) for c in combinations(range(1, 5), k)):
        terms, kept = [f"x{j}" for j in chosen], [0, *chosen]
        if not set(keep) <= set(terms):
            continue
        b, v, a, d = conditioned(kept, gain)
        spread = np.eye(n) + x[:, kept] @ v @ x[:, kept].T
        logs.append(stats.multivariate_t(x[:, kept] @ b, d / a * spread, 2 * a).logpdf(y))
        assert fit.evidence(terms).log == pytest.approx(logs[-1], abs=1e-10)
        assert fit.evidence(terms).baseline is None

        gain_matrix, residual = v @ x[:, kept].T @ np.linalg.inv(spread), y - x[:, kept] @ b
        a, d = a + n / 2, d + residual @ np.linalg.solve(spread, residual) / 2
        mean, unscaled = np.zeros(5), np.zeros((5, 5))
        mean[kept] = b + gain_matrix @ residual
        unscaled[np.ix_(kept, kept)] = v - gain_matrix @ x[:, kept] @ v
        means.append(mean)
        seconds.append(mean**2 + d / (a - 1) * np.diag(unscaled))
        laws.append(stats.t(2 * a, x[0] @ mean, np.sqrt(d / a * (1 + x[0] @ unscaled @ x[0]))))

    weights = special.softmax(logs)
    assert fit.table["log_evidence"].tolist() == pytest.approx(sorted(logs)[::-1], abs=1e-9)
    mean = weights @ means
    expected = np.column_stack([mean, np.sqrt(weights @ seconds - mean**2)])
    assert fit.coefficients.to_numpy() == pytest.approx(expected, abs=1e-9)
    predicted = fit.predict(frame[:1]).iloc[0]
    variance = weights @ [law.moment(2) for law in laws] - (x[0] @ mean) ** 2
    assert predicted["sd"] == pytest.approx(np.sqrt(variance), rel=1e-8)
    tails = [weights @ [law.cdf(predicted[end]) for law in laws] for end in ("lower", "upper")]
    assert tails == pytest.approx([0.025, 0.975], abs=0.004)


def test_a_prior_of_the_wrong_length_lists_the_coefficients():
    with pytest.raises(op.OnePriorError, match=r"5 coefficients.*3: 'Intercept', 'x1', 'x2'"):
        op.regression("y ~ .", simulated(12, 2), prior=PRIOR)


def test_kl_projection_is_the_mean_likelihood_of_projected_draws():
    data, size = simulated(7, 4, seed=3), 400_000
    x, y = np.column_stack([np.ones(7), data.drop(columns="y")]), data["y"].to_numpy()
    drawn = PRIOR.draw((size,), np.random.default_rng(0))
    images = drawn["mu"] @ (np.linalg.pinv(x[:, [0, 2, 4]]) @ x).T
    fitted = images @ x[:, [0, 2, 4]].T
    variances = drawn["variance"] + np.square(drawn["mu"] @ x.T - fitted).mean(axis=1)
    values = stats.norm.pdf(y, fitted, np.sqrt(variances)[:, None]).prod(axis=1)
    weights = values / values.sum()
    error = np.sqrt(weights @ weights)

    fit = op.regression("y ~ .", data, prior=PRIOR, rule="kl", keep=["x2", "x4"], rng=0)
    assert fit.evidence(["x2", "x4"]).log == pytest.approx(np.log(values.mean()), abs=4 * error)
    assert fit.reliable
    model = fit.model(["x2", "x4"])
    _, points, _ = model.family.integral(model.prior, y, Effort(seed=0))
    expected = weights @ np.column_stack([images, np.sqrt(variances)])
    assert (abs(points.mean(axis=0) - expected) < 5 * error * points.std(axis=0)).all()
    twice = fit.model(["x1", "x2", "x4"]).restrict(op.Keep(["x2", "x4"]), "kl")
    assert twice.evidence(rng=1).log == pytest.approx(model.evidence(rng=0).log, abs=0.005)


def test_drawn_coefficients_and_predictions_match_the_exact_ones_of_the_full_model():
    data, everything = simulated(12, 4), ["x1", "x2", "x3", "x4"]
    drawn, exact = (
        op.regression("y ~ .", data, prior=PRIOR, rule=rule, keep=everything, rng=0)
        for rule in ("kl", "jeffreys")
    )
    for part in (lambda fit: fit.coefficients, lambda fit: fit.predict(data.head(3))):
        columns = part(exact).columns.drop("error", errors="ignore")
        assert np.allclose(part(drawn)[columns], part(exact)[columns], atol=0.06)
    assert list(drawn.draws(5).columns) == ["Intercept", *everything, "sigma"]

"""Published data against independently computed values."""

import numpy as np
import pytest
from samples import dataset, reference

import oneprior as op

CLOSE = {"rel": 1e-9, "abs": 1e-9}


@pytest.mark.parametrize(
    "case", reference("regression"), ids=lambda c: f"{c['data']}-{c['prior']}-{c['model_prior']}"
)
def test_all_subsets(case):
    frame = dataset(case["data"])
    prior = getattr(op.priors, case["prior"])()
    fit = op.regression(
        f"{case['response']} ~ .", frame, prior=prior, model_prior=case["model_prior"]
    )
    assert fit.inclusion.to_dict() == pytest.approx(case["inclusion"], **CLOSE)
    slopes = fit.coefficients.drop("Intercept")
    assert slopes["mean"].to_dict() == pytest.approx(case["coef_mean"], **CLOSE)
    assert slopes["sd"].to_dict() == pytest.approx(case["coef_sd"], **CLOSE)
    predictions = fit.predict(frame[:3], level=None)["mean"].tolist()
    assert predictions == pytest.approx(case["predictions_first3"], **CLOSE)
    assert fit.best == case["top"][0]["predictors"]
    for expected, row in zip(case["top"], fit.table.itertuples(), strict=False):
        assert row.terms == expected["predictors"]
        assert row.posterior == pytest.approx(expected["posterior"], **CLOSE)
        assert row.log_bayes_factor == pytest.approx(expected["log_bf"], **CLOSE)
        factor = fit.bayes_factor(row.terms, [])
        assert abs(factor.log - expected["log_bf"]) < 3 * factor.error + 1e-12


@pytest.mark.parametrize("rule", ["jeffreys", "kl"])
def test_rules(rule, kernel):
    (case,) = (case for case in reference("rules") if case["kind"] == "regression")
    fit = op.regression(
        "rating ~ .",
        dataset(case["data"]),
        prior=op.priors.GPrior(case["g"]),
        rule=rule,
        model_prior=case["model_prior"],
    )
    assert fit.inclusion.to_dict() == pytest.approx(case["rules"][rule]["inclusion"], **CLOSE)
    for expected, row in zip(case["rules"][rule]["top"], fit.table.itertuples(), strict=False):
        assert row.terms == expected["terms"]
        assert row.posterior == pytest.approx(expected["probability"], **CLOSE)
        logs = [row.log_bayes_factor, fit.bayes_factor(row.terms, []).log]
        assert logs == pytest.approx([expected["log_bf_against_null"]] * 2, **CLOSE)


def test_a_bayes_factor_far_beyond_floats():
    columns = np.random.default_rng(0).normal(size=(20_000, 2))
    basis = np.linalg.qr(np.column_stack([np.ones(20_000), columns]))[0]
    data = {"x": basis[:, 1], "y": basis[:, 1:] @ np.sqrt([0.99, 0.01])}
    fit = op.regression("y ~ x", data, prior=op.priors.ZellnerSiow(2**0.5 / 4))
    assert fit.bayes_factor().log == pytest.approx(46038.585788, abs=1e-6)
    assert fit.inclusion_bayes_factor("x").log == pytest.approx(46038.585788, abs=1e-6)
    assert fit.table["posterior"].sum() == pytest.approx(1, abs=1e-14)
    assert "e+19994" in str(fit)

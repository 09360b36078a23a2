"""Each row of a sensitivity analysis is the analysis that a user would run by hand."""

import json

import numpy as np
import pytest
from results import COUNTS, GAIN, MAKERS, result
from samples import dataset, simulated
from scipy import special, stats

import oneprior as op
from oneprior import priors
from oneprior.analyses.sensitivity.widening import widened


@pytest.mark.parametrize("name", MAKERS)
def test_every_analysis_has_a_scale_that_matters(name):
    found = op.sensitivity(result(name), factors=[0.5])
    assert found.table.index[:2].tolist() == [("stated", ""), ("scale", 0.5)]
    assert name == "select" or (found.table.iloc[0] != found.table.iloc[1]).any()
    record = json.loads(found.to_json())
    assert record["verdict"].startswith(f"The conclusion {'holds' if found.holds else 'depends'}")
    assert "Verdict" in repr(found)
    assert name != "glm" or "seconds for each" in found.skipped["rule kl"]


def test_a_t_test():
    found = op.sensitivity(result("ttest"))
    by_hand = op.ttest(GAIN, scale=4 * 0.5**0.5).bayes_factor()
    assert found.table.loc["scale"].loc[4].item() == pytest.approx(by_hand.log)
    assert found.holds
    informed = op.sensitivity(op.ttest(GAIN, prior=priors.StudentT(3, 0.35, 0.1)), factors=[2])
    by_hand = op.ttest(GAIN, prior=priors.StudentT(3, 0.35, 0.2)).bayes_factor()
    assert informed.table.iloc[1].item() == pytest.approx(by_hand.log)


def test_a_conclusion_that_does_not_hold():
    found = op.sensitivity(op.ttest_from_stats(2.6, 60))
    assert not found.holds
    assert "on the prior's scale" in found.verdict
    assert "3.047 as stated but 0.9281 with scale x 4" in found.verdict


@pytest.mark.parametrize(
    ("prior", "doubled"),
    [(priors.ZellnerSiow(), priors.ZellnerSiow(2)), (priors.GPrior(), priors.GPrior(120))],
)
def test_a_regression(prior, doubled):
    def fit(**options):
        frame = dataset("attitude.csv")
        return op.regression("rating ~ .", frame, **{"prior": prior, "keep": "raises"} | options)

    table = op.sensitivity(fit(), factors=[2]).table
    changes = {
        ("scale", 2): {"prior": doubled},
        ("rule", "kl"): {"rule": "kl"},
        ("model prior", "uniform"): {"model_prior": "uniform"},
    }
    for setting, options in changes.items():
        by_hand = fit(**options).inclusion.drop("raises")
        assert table.loc[setting].to_dict() == pytest.approx(by_hand.to_dict())


def test_more_terms_than_rows_take_sparse_model_priors():
    found = op.sensitivity(op.regression("y ~ .", simulated(5, 21)), factors=[])
    assert found.table.loc["model prior"].index.tolist() == ["0.05", "0.2"]


def test_restrictions_are_derived_afresh_from_the_wider_prior():
    found = op.sensitivity(result("coin"), factors=[4])
    a, b = 0.25 + 17, 0.25 + 3
    able = special.betaln(a, b) - special.betaln(0.25, 0.25) + np.log(2 * stats.beta.sf(0.5, a, b))
    assert found.table.iloc[1].item() == pytest.approx(able + 20 * np.log(2))


def test_the_rule_matters_and_an_improper_prior_is_skipped():
    full = op.Model(op.families.Table(), priors.Dirichlet(np.ones((2, 2))))
    models = {"any": full, "apart": full.restrict(op.Independent(0, 1), "jeffreys")}
    found = op.sensitivity(op.compare(models, COUNTS, rng=0), factors=[4])
    factors = np.exp(found.table.loc["rule"].iloc[:, 0])
    assert factors[["hyper-markov", "gunel-dickey"]].tolist() == pytest.approx(
        [7.959, 16.389], 1e-4
    )
    assert "improper" in found.skipped["scale x 4"]
    assert "No answer" in repr(found)


def test_a_custom_model_with_numpyro_and_scipy_priors():
    from numpyro import distributions as dist

    family = op.families.Custom(lambda p: dist.Normal(p["a"] + p["b"], 1))
    full = op.Model(family, {"a": dist.Normal(0.0, 3.0), "b": stats.norm(0, 4)})
    found = op.Model(family, widened(full.prior, 2)).evidence([1.5], rng=0)
    assert found.log == pytest.approx(stats.norm.logpdf(1.5, 0, 101**0.5), abs=0.01)


@pytest.mark.parametrize(
    "law",
    [
        priors.Gamma(3, 2),
        priors.Dirichlet(2, 3, 5),
        priors.Mixture([priors.Point(0), priors.Normal(1, 1)]),
        priors.Truncated(priors.Normal(0, 1), -3, 3),
    ],
)
def test_widening_keeps_the_mean_and_adds_spread(law):
    wider = widened(law, 2)
    assert wider.mean() == pytest.approx(law.mean(), abs=1e-9)
    assert np.all(wider.std() > law.std())


def test_nothing_to_vary():
    points = {k: op.Model(op.families.Bernoulli(), priors.Point(k / 3)) for k in (1, 2)}
    found = op.sensitivity(op.compare({str(k): m for k, m in points.items()}, [1, 1, 0]))
    assert "no scale, rule or model prior" in found.verdict


def test_bad_input():
    with pytest.raises(op.OnePriorError, match="not DataFrame"):
        op.sensitivity(simulated(5, 2))
    with pytest.raises(op.OnePriorError, match="whole one"):
        op.sensitivity(result("tests")[0])
    for factors in (2, [0], ["2"]):
        with pytest.raises(op.OnePriorError, match="factor"):
            op.sensitivity(result("ttest"), factors=factors)

import json
import math

import pytest
from samples import simulated

import oneprior as op

FRAME = simulated(20, 3)
FIT = op.regression("y ~ .", FRAME)


def test_posterior_odds_are_prior_odds_times_the_bayes_factor():
    models = {"one": FIT.model("x1"), "two": FIT.model(["x1", "x2"]), "none": FIT.model([])}
    result = op.compare(models, model_prior={"one": 3, "two": 1, "none": 4})
    table, factor = result.table, FIT.bayes_factor("x1", ["x1", "x2"])
    assert result.bayes_factor("one", "two") == factor
    assert result.bayes_factor() == FIT.bayes_factor("x1", [])
    assert table.loc["one", "posterior"] / table.loc["two", "posterior"] == pytest.approx(
        3 * float(factor)
    )
    assert table[["prior", "posterior"]].sum().tolist() == pytest.approx([1, 1])
    assert table["posterior"].is_monotonic_decreasing
    assert json.loads(result.to_json())["null"] == "none"
    assert "by Jeffreys conditioning" in str(result)


def test_different_data_are_refused():
    other = op.regression("y ~ .", FRAME.assign(y=2 * FRAME.y))
    with pytest.raises(op.OnePriorError, match="'a' and 'b' carry different data"):
        op.compare({"a": FIT.model("x1"), "b": other.model([])})


def test_an_improper_prior_is_not_compared_with_a_proper_one():
    proper = op.Model(FIT.full.family, op.priors.NormalInverseGamma(0, 1, 2, 2))
    with pytest.raises(op.OnePriorError, match="arbitrary constant"):
        op.compare({"a": FIT.full, "b": proper}, FRAME.y)


@pytest.mark.parametrize(
    ("estimate", "text"),
    [
        (op.Estimate(math.log(0.29958)), "0.2996"),
        (op.Estimate(-2000), "2.577e-869"),
        (op.Estimate(1000 * math.log(10) - 1e-9), "1e+1000"),
        (op.Estimate(0, 0.02) / op.Estimate(0, reliable=False), "1 +/- 2% (not reliable)"),
    ],
)
def test_estimates_print_without_overflow(estimate, text):
    assert str(estimate) == text

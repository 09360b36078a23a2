import numpy as np
import pytest
from samples import reference

import oneprior as op


def check(analysis, case):
    arguments = {k: v for k, v in case.items() if k not in ("hypothesis", "log_bf", "peer")}
    if case["interval"]:
        arguments["interval"] = [float(end) for end in case["interval"]]
    result = analysis(**arguments)
    factor = result.bayes_factor(case["hypothesis"], "null")
    assert factor.log == pytest.approx(case["log_bf"], rel=1e-8, abs=1e-8), case
    assert abs(factor.log - case["log_bf"]) <= factor.error < 1e-7 * max(1, abs(factor.log)), case
    assert factor.reliable
    # The models that the result hands out are the ones that it weighed.
    by_models = result.model(case["hypothesis"]).evidence() / result.model("null").evidence()
    assert by_models.log == pytest.approx(factor.log, rel=1e-10, abs=1e-10), case


def test_t_tests():
    for case in reference("ttest"):
        check(op.meta_ttest if np.ndim(case["t"]) else op.ttest_from_stats, case)


def test_correlations():
    for case in reference("correlation"):
        check(op.correlation_from_stats, case)


def test_proportions():
    for case in reference("proportion"):
        check(op.proportion, case)


@pytest.mark.parametrize(
    ("analysis", "arguments", "options", "factor"),
    [
        (op.ttest_from_stats, (2.5, 60_000, 60_000), {}, 0.148194),
        (op.ttest_from_stats, (0.6, 40), {}, 0.201951),
        (op.ttest_from_stats, (0.6, 40), {"alternative": "greater"}, 0.290018),
        (op.ttest_from_stats, (0.6, 40), {"alternative": "less"}, 0.113885),
        (op.ttest_from_stats, (8, 30), {"alternative": "less"}, 0.0351919),
        (op.correlation_from_stats, (-0.9, 80, 1), {"alternative": "greater"}, 0.0141061),
    ],
)
def test_large_samples_sides_and_far_tails(analysis, arguments, options, factor):
    assert float(analysis(*arguments, **options).bayes_factor()) == pytest.approx(factor, abs=5e-7)


def test_nothing_overflows_or_is_cut_short():
    huge = op.ttest_from_stats(60, 5000)
    assert huge.bayes_factor().log == pytest.approx(1350.990494, abs=1e-6)
    assert "5.342e+586" in repr(huge)
    assert huge.table["posterior"].tolist() == [1, 0]
    long = op.correlation_from_stats(0.95, 900)
    assert long.bayes_factor().log == pytest.approx(1035.720004, abs=1e-6)


def test_a_count_keeps_its_binomial_coefficient():
    assert op.proportion(7, 20, scale=1).evidence("alternative").log == pytest.approx(-np.log(21))


def test_symmetric_intervals_are_no_special_case():
    exact, near = (op.ttest_from_stats(2, 30, interval=(low, 2)) for low in (-2, -2.001))
    assert exact.bayes_factor().log == pytest.approx(near.bayes_factor().log, abs=1e-3)

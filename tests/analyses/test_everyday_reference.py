import json
from pathlib import Path

import numpy as np
import pytest

import oneprior as op

REFERENCE = Path(__file__).parents[1] / "reference"


def cases(name):
    return json.loads((REFERENCE / f"{name}.json").read_text())["cases"]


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
    for case in cases("ttest"):
        check(op.meta_ttest if np.ndim(case["t"]) else op.ttest_from_stats, case)


def test_correlations():
    for case in cases("correlation"):
        check(op.correlation_from_stats, case)


def test_proportions():
    for case in cases("proportion"):
        check(op.proportion, case)

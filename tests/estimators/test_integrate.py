import math

import numpy as np
import pandas as pd
import problems
import pytest
from scipy import stats

import oneprior as op
from oneprior.estimators import nuts
from oneprior.estimators.charts import Affine
from oneprior.estimators.warp import Warp

CURVED = {"banana", "ring"}


def evidence(problem, **options):
    return op.evidence(problem.log_density, bounds=problem.bounds, vectorized=True, **options)


def agrees(found, truth, within):
    return found.reliable and abs(found.log - truth) < min(4 * found.error, within)


@pytest.mark.parametrize("name", [*sorted(set(problems.QUICK) - CURVED), *problems.SLOW])
def test_known_integrals(name):
    problem = (problems.QUICK | problems.SLOW)[name]()
    assert agrees(evidence(problem, rng=0), problem.truth, 0.01)


@pytest.mark.parametrize("name", sorted(CURVED))
@pytest.mark.parametrize("seed", range(3))
def test_curved_ridges(name, seed):
    problem = problems.QUICK[name]()
    assert agrees(evidence(problem, rng=seed, tolerance=0.02), problem.truth, 0.06)


@pytest.mark.parametrize("method", ["quadrature", "importance", "bridge", "smc"])
def test_every_method(method):
    problem = problems.boundary(3)
    assert agrees(evidence(problem, method=method, tolerance=0.01, rng=0), problem.truth, 0.03)


def test_errors_are_honest():
    problem = problems.boundary(3)
    found = [evidence(problem, tolerance=0.004, rng=seed) for seed in range(60)]
    z = np.array([(each.log - problem.truth) / each.error for each in found])
    assert (abs(z) < 2).mean() >= 0.88
    assert 0.5 < np.sqrt((z**2).mean()) < 1.5


def test_an_unmet_tolerance_is_not_reliable_nor_is_its_ratio(monkeypatch):
    monkeypatch.setattr("oneprior.estimators.target.WORK", 1e6)
    found = evidence(problems.boundary(), method="importance", tolerance=1e-9, rng=0)
    assert not found.reliable
    assert "not reliable" in repr(op.Estimate(0.0) / found)


def test_draws_that_missed_a_mode():
    problem = problems.mixture5()
    draws = np.random.default_rng(0).normal(-2.97, 0.5, (4, 500, 5))
    found = op.evidence(lambda x: problem.log_density(x[None])[0], draws=draws, rng=0)
    assert agrees(found, problem.truth, 0.01)


@pytest.mark.parametrize(
    ("form", "method"),
    [("array", "auto"), ("frame", "bridge"), ("dict", "auto"), ("xarray", "bridge")],
)
def test_forms_of_draws(form, method):
    rng = np.random.default_rng(1)
    table = np.column_stack([rng.gamma(3, 1, 2000), rng.normal(50, 2, (2000, 2))])
    named = {"rate": table[:, 0], "mean": table[:, 1:]}
    draws, bounds = named, {"rate": (0, None)}
    if form == "array":
        draws, bounds = table, [(0, np.inf), (None, None), (None, None)]
    elif form == "frame":
        draws = pd.DataFrame(table, columns=["rate", "a", "b"])
    elif form == "xarray":
        xarray = pytest.importorskip("xarray")
        arrays = {k: (["chain", "draw", "k"][: v.ndim + 1], v[None]) for k, v in named.items()}
        draws = xarray.DataTree.from_dict({"posterior": xarray.Dataset(arrays)})

    def log_density(x):
        return 2 * math.log(x[0]) - x[0] - ((x[1] - 50) ** 2 + (x[2] - 50) ** 2) / 8

    found = op.evidence(log_density, draws=draws, bounds=bounds, method=method, rng=0)
    assert agrees(found, math.log(2 * 8 * math.pi), 0.02)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lambda x: 0.0, {}, "dimension"),
        (lambda x: -np.log1p(x[0]), {"bounds": [(0, None)]}, "improper.*upper"),
        (lambda x: -(x[0] ** 2), {"start": [0, 0]}, "improper.*parameter 1"),
        (lambda x: np.float32(-(x[0] ** 2)), {"start": [0]}, "float32"),
        (lambda x: x, {"start": [0, 0]}, "one number"),
        (lambda x: -np.inf, {"start": [0]}, "zero at every point"),
        (lambda x: 0.0, {"bounds": [(1, 0)]}, "lower bound"),
        (lambda x: 0.0, {"bounds": [(0, 1)], "draws": np.arange(200.0)}, "outside"),
        (lambda x: 0.0, {"draws": np.eye(3)}, "too few"),
        (lambda x: 0.0, {"bounds": [(0, 1)], "method": "bridj"}, "bridge"),
        (lambda x: -(x[0] ** 2) if x[0] < 0.5 else np.nan, {"start": [0]}, "NaN"),
    ],
)
def test_bad_input(function, options, message):
    with pytest.raises(op.OnePriorError, match=message):
        op.evidence(function, rng=0, **options)


def test_nuts_keeps_its_target():
    def log_gamma(x):
        return (2 * x - np.exp(x)).sum(1), 2 - np.exp(x)

    rng = np.random.default_rng(0)
    x, chart = np.log(rng.gamma(2, size=(4000, 2))), Affine(np.zeros(2), np.eye(2))
    for _ in range(10):
        x, _ = nuts.transition(log_gamma, chart, x, np.full(len(x), 0.5), rng)
    assert stats.kstest(np.exp(x).ravel(), stats.gamma(2).cdf).pvalue > 0.01


def test_a_warp_is_invertible_and_knows_its_volume():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4000, 3))
    x[:, 1:] = x[:, :1] ** 2 + np.exp(x[:, :1]) * x[:, 1:]
    warp, z = Warp(x, np.ones(len(x)), len(x)), rng.normal(size=(1, 3))
    point, volume = warp.place(z)
    assert warp.standardise(point)[0] == pytest.approx(z)
    slopes = (warp.place(z + 1e-6 * np.eye(3))[0] - point) / 1e-6
    assert np.linalg.slogdet(slopes)[1] == pytest.approx(volume[0], abs=1e-4)

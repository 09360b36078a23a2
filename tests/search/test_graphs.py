import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from samples import dataset
from scipy import signal

import oneprior as op
from oneprior.search.graphs import sampled
from oneprior.search.graphs.chordal import Catalogue, square
from oneprior.search.graphs.margins import Discrete, Gaussian
from oneprior.search.graphs.modes import learn_jumps
from oneprior.search.graphs.sampler import split_graph
from oneprior.search.graphs.walker import Walker

CARS = dataset("mtcars.csv").select_dtypes("number")


def ring(n, p, seed=0):
    """A cycle of strong edges, which every triangulation fits equally well."""
    concentration = np.eye(p) + 0.45 * nx.to_numpy_array(nx.cycle_graph(p))
    rng = np.random.default_rng(seed)
    return rng.multivariate_normal(np.zeros(p), np.linalg.inv(concentration), n)


def test_the_number_of_decomposable_graphs():
    assert [len(Catalogue(p).masks) for p in range(2, 8)] == [2, 8, 61, 822, 18154, 617675]


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (CARS.iloc[:, :7], {}),
        (CARS.iloc[:5, :6], {"model_prior": "beta-binomial"}),
        (CARS.iloc[:, 4:7], {"prior": op.priors.InverseWishart(4, np.eye(3) + 1)}),
        (ring(100_000, 7), {"tolerance": 0.002}),
        (dataset("reinis.csv"), {"count": "count", "model_prior": 0.3}),
        (
            dataset("haireyecolor.csv"),
            {"count": "count", "prior": op.priors.Dirichlet(np.arange(1, 33).reshape(4, 4, 2) / 2)},
        ),
    ],
    ids=["seven", "few rows", "wishart", "modes", "table", "dirichlet"],
)
def test_sampling_agrees_with_enumeration(data, options):
    exact = op.graph(data, **options)
    fit = op.graph(data, method="sample", rng=1, **{"tolerance": 0.005} | options)
    assert fit.reliable
    assert (abs(fit.edges - exact.edges) <= 4 * fit.edges_error + 1e-5).all(axis=None)
    assert fit.best == exact.best
    columns = ["log_evidence", "prior", "posterior"]
    assert fit.table[columns].iloc[0].tolist() == pytest.approx(
        exact.table[columns].iloc[0].tolist(), rel=0.02
    )
    assert fit.terms["prior"].tolist() == pytest.approx(exact.terms["prior"].tolist())
    if fit.kind == "numeric":
        gap = abs(fit.partial_correlations - exact.partial_correlations)
        assert (gap <= 4 * fit.partial_correlations_error + 1e-4).all(axis=None)


def test_errors_are_honest():
    data = dataset("attitude.csv").iloc[:, :6]
    exact = op.graph(data).inclusion
    fits = [op.graph(data, method="sample", tolerance=0.05, n_jobs=1, rng=k) for k in range(12)]
    scores = np.array([(fit.inclusion - exact) / fit.inclusion_error for fit in fits])
    assert 0.6 < np.sqrt(np.mean(scores**2)) < 1.2


def test_swaps_and_any_jumps_leave_the_posterior_as_it_is():
    rng, flat = np.random.default_rng(0), np.zeros(11)
    margins = Discrete(rng.integers(2, size=(9, 5)), np.full(5, 2), np.ones(9), 8.0)
    jumps = learn_jumps(rng.random((8, 10)) ** 2, 5, 40, rng)
    catalogue, walker = Catalogue(5), Walker(margins)
    weights = np.exp(catalogue.totals(margins.log_evidence(catalogue.sets)))
    walker.place(np.zeros(10, dtype=bool), margins.score(np.zeros(10, dtype=bool)))
    masses = walker.sweep(margins, flat, np.ones(200_000), rng, jumps=jumps).masses
    expected = np.average(catalogue.graphs, 0, weights)
    assert masses[:, 0] / masses.sum(axis=1) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("kind", ["wide", "sparse table"])
def test_a_chain_stays_decomposable_and_knows_its_score(kind):
    rng = np.random.default_rng(0)
    if kind == "wide":  # its sets take two words
        margins = Gaussian(ring(40, 70), 3, np.eye(70))
    else:
        margins = Discrete(rng.integers(9, size=(30, 30)), np.full(30, 9), np.full(30, 2.0), 1.0)
    walker, graph = Walker(margins), split_graph(margins.p, 13, rng)
    walker.place(graph, margins.score(graph))
    seen = walker.sweep(margins, np.zeros(len(graph) + 1), np.ones(30), rng, stored=3)
    assert len(np.unique(seen.graphs, axis=0)) == 3
    for graph, score in zip(seen.graphs, seen.scores, strict=True):
        assert nx.is_chordal(nx.from_numpy_array(square(graph)))
        assert score == pytest.approx(margins.score(graph), abs=1e-7)


@pytest.mark.parametrize("model_prior", ["uniform", "beta-binomial", 0.2])
def test_the_sampled_prior_of_an_edge(model_prior, monkeypatch):
    exact = op.graph(CARS.iloc[:, :6], model_prior=model_prior).terms["prior"].iloc[0]
    monkeypatch.setattr(sampled.exact, "MOST", 5)
    fit = op.graph(CARS.iloc[:, :6], model_prior=model_prior, tolerance=0.1, rng=0)
    assert fit.terms["prior"].iloc[0] == pytest.approx(exact, abs=0.02)


def test_many_variables():
    data = signal.lfilter([1], [1, -0.6], np.random.default_rng(0).normal(size=(1000, 14)))
    fit = op.graph(data, tolerance=0.02, rng=0)
    assert (fit.method, fit.reliable) == ("sample", True)
    assert nx.utils.edges_equal(fit.to_networkx().edges, nx.path_graph(14).edges)
    assert fit.evidence(fit.best).log == pytest.approx(fit.table["log_evidence"].iloc[0])
    assert fit.evidence(fit.best).log >= fit.evidence(nx.path_graph(14)).log - 1e-6
    assert "nan" not in repr(fit)
    assert fit.to_dict()["edges_error"]["3"]["9"] == fit.edges_error.loc[3, 9] > 0


def test_the_answer_does_not_depend_on_the_workers():
    options = {"data": CARS.iloc[:, :8], "tolerance": 0.05, "rng": 3}
    alone = op.graph(**options, n_jobs=1).edges
    pd.testing.assert_frame_equal(op.graph(**options, n_jobs=2).edges, alone, check_exact=True)
    with joblib.parallel_config(backend="loky", n_jobs=2):
        pd.testing.assert_frame_equal(op.graph(**options).edges, alone, check_exact=True)


def test_chains_that_are_stopped_early_say_so(monkeypatch):
    monkeypatch.setattr(sampled, "PATIENCE", 1)
    fit = op.graph(ring(200, 16), rng=0)
    assert not fit.reliable
    assert not fit.inclusion_bayes_factor((0, 2)).reliable
    assert "NOT CONVERGED" in repr(fit)


def test_chains_are_not_lost_in_tables_with_a_row_to_a_cell():
    rng = np.random.default_rng(0)
    steps = rng.choice(3, size=(1000, 16), p=[0.6, 0.2, 0.2])
    fit = op.graph(steps.cumsum(axis=1) % 3, kind="categorical", rng=0)
    assert fit.reliable
    assert nx.utils.edges_equal(fit.to_networkx().edges, nx.path_graph(16).edges)


def test_swaps_cross_where_no_single_edge_can():
    rng = np.random.default_rng(0)
    hidden, noise = rng.integers(3, size=(3000, 1)), rng.integers(3, size=(3000, 7))
    data = np.where(rng.random(noise.shape) < 0.55, hidden, noise)
    exact = op.graph(data, kind="categorical")
    fit = op.graph(data, kind="categorical", method="sample", tolerance=0.01, rng=0)
    assert fit.reliable
    assert fit.edges.to_numpy() == pytest.approx(exact.edges.to_numpy(), abs=0.04)

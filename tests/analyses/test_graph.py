import itertools
import json
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from samples import TESTS, dataset, reference
from scipy import special, stats

import oneprior as op
from oneprior.cli import main

MARKS = TESTS.parent.parent / "shared" / "data" / "marks.csv"
ADMISSIONS = TESTS / "datasets" / "ucbadmissions.csv"
FOUR = dataset("attitude.csv").iloc[:, :4]


def every_graph(names):
    pairs = list(itertools.combinations(names, 2))
    for flags in itertools.product([0, 1], repeat=len(pairs)):
        graph = nx.empty_graph(names)
        graph.add_edges_from(itertools.compress(pairs, flags))
        if nx.is_chordal(graph):
            yield graph


def over_junction_tree(graph, value):
    tree = nx.junction_tree(graph)
    powers = {n: 1 if kind == "clique" else 1 - tree.degree(n) for n, kind in tree.nodes("type")}
    return sum(power * value(list(names)) for names, power in powers.items() if names)


@pytest.mark.parametrize("case", reference("graphs"), ids=lambda case: case["data"])
def test_reference(case):
    if case["kind"] == "discrete":
        fit = op.graph(dataset(case["data"]), count="count")
    elif MARKS.exists():
        fit = op.graph(MARKS)
    else:
        pytest.skip("The examination marks may not be shipped.")
    assert fit.to_dict()["models_weighed"] == case["graphs"]
    assert fit.best == [" -- ".join(edge) for edge in case["best"]]
    assert fit.table["posterior"].iloc[0] == pytest.approx(case["best_probability"], abs=1e-10)
    for a, b, chance in case["edges"]:
        assert fit.edges.loc[a, b] == fit.edges.loc[b, a] == pytest.approx(chance, abs=1e-10)


@pytest.mark.parametrize("model_prior", ["uniform", "beta-binomial", 0.2])
def test_a_stated_wishart_against_successive_predictives(model_prior):
    scale = pd.DataFrame(60 * np.eye(4) + 25 + np.diag([0, 9, 30, 4]), FOUR.columns, FOUR.columns)
    fit = op.graph(FOUR, prior=op.priors.InverseWishart(7.5, scale), model_prior=model_prior)

    def margin(names):
        x, phi, total = FOUR[names].to_numpy(float), scale.loc[names, names].to_numpy(), 0
        for n in range(1, len(x)):
            centred, df = x[:n] - x[:n].mean(0), 4.5 + n - 1
            shape = (phi + centred.T @ centred) * (1 + 1 / n) / df
            total += stats.multivariate_t(x[:n].mean(0), shape, df).logpdf(x[n])
        return total + len(names) / 2 * np.log(len(x))  # as the density of the contrasts

    def concentration(names):
        posterior = (scale + 29 * FOUR.cov()).loc[names, names]
        mean = 0 * scale
        mean.loc[names, names] = (4.5 + 29 + len(names) - 1) * np.linalg.inv(posterior)
        return mean

    subsets = [s for k in range(1, 5) for s in itertools.combinations(sorted(FOUR), k)]
    margins, means = ({s: f(list(s)) for s in subsets} for f in (margin, concentration))
    graphs = list(every_graph(list(FOUR)))
    logs = np.array([over_junction_tree(g, lambda s: margins[tuple(s)]) for g in graphs])
    assert [fit.evidence(g).log for g in graphs] == pytest.approx(logs, abs=1e-8)
    k = np.array([len(g.edges) for g in graphs])
    priors = {"uniform": k * 0 + 1, "beta-binomial": 1 / special.comb(6, k), 0.2: 0.25**k}
    prior = priors[model_prior] / priors[model_prior].sum()
    weights = special.softmax(logs + np.log(prior))
    edges = np.average([nx.to_numpy_array(g) for g in graphs], 0, weights)
    assert fit.edges.to_numpy() == pytest.approx(edges, abs=1e-9)
    assert fit.terms["prior"].to_numpy() == pytest.approx(prior @ k / 6)
    each = [over_junction_tree(g, lambda s: means[tuple(s)]) for g in graphs]
    mean = np.average(each, 0, weights)
    expected = 2 * np.eye(4) - mean / np.sqrt(np.outer(np.diag(mean), np.diag(mean)))
    assert fit.partial_correlations.to_numpy() == pytest.approx(expected, abs=1e-9)


def test_two_variables_give_the_hyper_markov_test_of_a_table():
    cells = {"a": list("xxyyzz"), "b": list("uvuvuv"), "n": [9, 2, 3, 8, 0, 0]}
    fit = op.graph(cells, count="n", prior=4)
    assert float(fit.bayes_factor()) == pytest.approx(7.959, abs=5e-4)
    assert fit.levels["a"] == ["x", "y"]
    assert "'z'" in fit.notes[0]


def test_a_stated_dirichlet_has_an_axis_for_each_variable():
    frame, alpha = dataset("ucbadmissions.csv"), np.arange(1, 25).reshape(2, 2, 6) / 7
    fit = op.graph(frame, count="count", prior=op.priors.Dirichlet(alpha))
    table = frame.groupby(["Admit", "Gender", "Dept"])["count"].sum().to_numpy()
    expected = stats.dirichlet_multinomial.logpmf(table, alpha.ravel(), table.sum())
    assert fit.evidence(fit.inclusion.index).log == pytest.approx(expected)


def test_rows_are_the_same_as_their_counts():
    cells = dataset("reinis.csv")[["smoke", "mental", "phys", "count"]]
    rows = cells.loc[cells.index.repeat(cells["count"])].drop(columns="count")
    pd.testing.assert_frame_equal(op.graph(rows).edges, op.graph(cells, count="count").edges)


def test_units_order_and_missing_rows_change_nothing():
    changed = (FOUR * [1e-200, 1e200, -3, 1] + [0, 0, 0, 1e9]).iloc[::-1, ::-1]
    changed.loc[99] = [1, np.nan, 2, 3]
    fit = op.graph(changed)
    pd.testing.assert_frame_equal(fit.edges.iloc[::-1, ::-1], op.graph(FOUR).edges, atol=1e-6)
    assert (fit.n, fit.left_out) == (30, 1)
    assert "privileges" in fit.notes[0]


def test_collinear_columns_are_weighed_and_noted():
    fit = op.graph(FOUR.assign(total=FOUR["rating"] + FOUR["learning"]))
    assert np.isfinite(fit.table["log_evidence"]).all()
    assert "'total'" in fit.notes[0]


def test_every_way_to_name_a_graph():
    fit = op.graph(FOUR.to_numpy())
    ways = [[(0, 1)], [(1, 0), (0, 1)], "1 -- 0", ["0 -- 1"], op.Graph([(0, 1)]), nx.path_graph(2)]
    assert len({fit.evidence(way).log for way in ways}) == 1
    for name, row in fit.table.iterrows():
        assert fit.bayes_factor(name).log == pytest.approx(row["log_bayes_factor"], abs=1e-9)
    with pytest.raises(op.OnePriorError, match="not decomposable"):
        fit.evidence(nx.cycle_graph(4))
    with pytest.raises(op.OnePriorError, match="no variable 7"):
        fit.evidence([(0, 7)])


def test_networkx_has_every_variable_and_the_median_edges():
    fit = op.graph(FOUR)
    network = fit.to_networkx()
    assert list(network) == list(FOUR)
    assert (nx.to_pandas_adjacency(network) == (fit.edges > 0.5)).all(axis=None)
    edge = network.edges["rating", "complaints"]
    assert edge["probability"] == fit.edges.loc["rating", "complaints"]
    assert edge["partial_correlation"] == fit.partial_correlations.loc["rating", "complaints"]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (FOUR[["rating"]], {}, "at least two variables"),
        (FOUR[:1], {}, "at least 2 observations"),
        (FOUR.assign(same=1), {}, "'same' is constant"),
        (FOUR.assign(big=np.inf), {}, "infinite"),
        (FOUR.assign(group=["a", "b"] * 15), {}, "--exclude group"),
        (FOUR.assign(who=[f"p{'q' * k}" for k in range(30)]), {}, "labels.*--exclude who"),
        (FOUR, {"columns": ["rating", "lerning"]}, "Did you mean 'learning'"),
        (FOUR, {"prior": -1}, "above 0"),
        (FOUR, {"prior": op.priors.InverseWishart(3, np.eye(2))}, "2 variables, not 4"),
        (FOUR, {"prior": op.priors.GPrior()}, "InverseWishart"),
        (FOUR, {"count": "rating"}, "measurements"),
        (dataset("mtcars.csv").select_dtypes("number"), {"method": "enumerate"}, "up to 7"),
        (dataset("reinis.csv"), {}, "--count count"),
        (ADMISSIONS, {}, "--count count"),
        (ADMISSIONS, {"count": "count", "prior": op.priors.Dirichlet([1, 1])}, "shape"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises(op.OnePriorError, match=message):
        op.graph(data, **options)


def test_the_command(capsys):
    assert main(["graph", str(ADMISSIONS), "--count", "count", "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert record["edges"] == op.graph(ADMISSIONS, count="count").edges.to_dict()
    assert main(["graph", str(ADMISSIONS), "--count", "count", "--exclude", "Dept"]) == 0
    assert "Admit -- Gender *" in capsys.readouterr().out


def test_seven_variables_need_no_compiler():
    code = (
        f"import sys, oneprior as op; print(op.graph({str(TESTS / 'datasets/attitude.csv')!r}))\n"
        "assert 'numba' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "all 617,675 decomposable graphs" in done.stdout


@pytest.mark.parametrize(("data", "count"), [(FOUR, None), (ADMISSIONS, "count")])
def test_a_graph_is_a_model_with_the_same_evidence(data, count):
    fit = op.graph(data, count)
    for name, log in fit.table["log_evidence"].items():
        assert fit.model(name).evidence().log == pytest.approx(log, abs=1e-8)
    shares = fit.table["posterior"][:3] / fit.table["posterior"][:3].sum()
    again = fit.rescore("hyper-markov", models=3).table["posterior"]
    assert again.to_dict() == pytest.approx(shares.to_dict())


def test_an_empty_column_is_named():
    with pytest.raises(op.OnePriorError, match="'notes' is empty"):
        op.graph(FOUR.assign(notes=np.nan))


def test_long_graphs_are_printed_by_how_they_differ():
    fit = op.graph(dataset("attitude.csv").iloc[:, :6])
    for result in (fit, fit.rescore("hyper-markov")):
        assert max(map(len, repr(result).splitlines())) <= 100
        assert f"the best, with {len(fit.best)} edges" in repr(result)
        assert "the best + (" in repr(result)


def test_rescoring_under_other_rules():
    fit = op.graph(FOUR.iloc[:12, :2])
    for rule in ("kl", "jeffreys"):
        again = fit.rescore(rule, models=2, rng=0)
        for name in fit.table.index[:2]:
            alone, found = fit.model(name, rule).evidence(rng=1), again.evidence(name)
            assert found.log == pytest.approx(alone.log, abs=1e-9 + 5 * (found / alone).error)
        assert abs(again.evidence("no edges").log - fit.evidence([]).log) > 0.01
    with pytest.raises(op.OnePriorError, match="improper"):
        op.graph(ADMISSIONS, "count").rescore("jeffreys")

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from samples import TESTS, dataset, reference
from scipy import stats
from scipy.special import logsumexp

import oneprior as op
from oneprior.cli import main
from oneprior.effort import Effort
from oneprior.families.table import margins

PLANS = ["joint", "rows", "columns", "poisson", "hypergeometric"]
RULES = ["jeffreys", "hyper-markov", "gunel-dickey", "kl"]
TABLE = np.array([[7, 2, 1, 4], [3, 6, 2, 0], [0, 3, 5, 2]])


def log_factor(*args, **options):
    return op.contingency(*args, **options).bayes_factor().log


def test_the_reference_values():
    for case in reference("contingency"):
        found = log_factor(case["counts"], case["prior"], case["sampling"], "gunel-dickey")
        assert found == pytest.approx(case["log_bf"], rel=1e-9, abs=1e-9), case


def test_the_rule_matters_and_the_others_print_beside_it():
    result = op.contingency([[9, 2], [3, 8]])
    expected = {"jeffreys": 10.578, "hyper-markov": 7.959, "gunel-dickey": 16.389}
    assert {k: float(v) for k, v in result.rules.items()} == pytest.approx(expected, abs=5e-4)
    assert all(word in str(result) for word in ("10.58", "7.959", "16.39", "Dirichlet(1.5, 1.5)"))
    assert list(op.contingency(TABLE, prior=0.5).rules) == ["jeffreys", "hyper-markov"]


@pytest.mark.parametrize("sampling", PLANS)
@pytest.mark.parametrize("rule", RULES)
def test_each_model_has_the_evidence_that_the_test_used(sampling, rule):
    result = op.contingency(TABLE, 1.5, sampling, rule, tolerance=0.01, rng=0)
    for name in ("alternative", "null"):
        again = result.model(name).evidence(tolerance=0.01, rng=1) / result.evidence(name)
        assert abs(again.log) <= 1e-9 + 4 * again.error
    assert json.loads(result.to_json())["counts"] == TABLE.tolist()


@pytest.mark.parametrize("sampling", ["joint", "rows", "hypergeometric"])
@pytest.mark.parametrize("name", ["alternative", "null"])
def test_evidence_adds_up_to_one_over_the_tables_that_a_plan_allows(sampling, name):
    seen = np.array([[1, 0, 1], [1, 1, 0]])
    model, total = op.contingency(seen, 0.8, sampling).model(name), 0
    for cells in itertools.combinations_with_replacement(range(6), 4):
        table = np.bincount(cells, minlength=6).reshape(2, 3)
        axes = {"joint": [], "rows": [1], "hypergeometric": [0, 1]}[sampling]
        if all((table.sum(axis) == seen.sum(axis)).all() for axis in axes):
            total += float(model.evidence(table))
    assert total == pytest.approx(1)


def test_derived_priors_under_fixed_rows_and_poisson_sampling():
    assert op.contingency(TABLE, sampling="rows").model("null").prior == op.priors.Dirichlet(
        [2] * 4
    )
    assert op.contingency(TABLE, sampling="poisson").model("null").prior["total"].shape == 12 - 3


@pytest.mark.parametrize("prior", [0.15, 1])
def test_kl_projection_weighs_fixed_rows_by_their_totals(prior):
    theta = np.random.default_rng(0).dirichlet([prior] * 3, (400_000, 2))
    table = np.array([[7, 2, 1], [1, 2, 2]])
    image = np.tensordot(theta, [2 / 3, 1 / 3], (1, 0))
    logs = sum(stats.multinomial.logpmf(row, row.sum(), image) for row in table)
    found = op.contingency(table, prior, "rows", "kl", tolerance=0.004, rng=0).evidence("null")
    assert found.reliable
    assert found.log == pytest.approx(logsumexp(logs) - np.log(len(logs)), abs=0.02)


def test_the_kl_sum_and_the_kl_integral_agree():
    null = op.contingency(TABLE, rule="kl").model("null")
    exact, sampled = null.evidence(), null.evidence(method="importance", tolerance=0.005, rng=0)
    assert exact.error == 0
    assert abs(exact.log - sampled.log) < 4 * sampled.error


@pytest.mark.parametrize("alpha", [0.3, 1, 50])
@pytest.mark.parametrize("table", [TABLE, [[60, 1, 0], [9, 2, 1], [30, 0, 2]]])
def test_fixed_margins_by_summation_and_by_sampling(alpha, table):
    table = np.array(table, dtype=float)
    exact = margins.columns_given_rows(alpha, table, Effort())
    integrand = margins._by_sampling(alpha, np.sort(table.sum(1)), np.sort(table.sum(0)))
    sampled = integrand.integral(Effort(tolerance=0.01, seed=0))
    assert exact.error == 0
    assert abs(exact.log - sampled.log) < 4 * sampled.error < 0.06


def test_an_empty_row_is_left_out_with_a_note_but_a_stated_prior_keeps_it():
    table, padded = [[12, 0], [3, 9]], [[12, 0], [0, 0], [3, 9]]
    for sampling, rule in itertools.product(PLANS, RULES[:3]):
        assert log_factor(padded, 1, sampling, rule) == pytest.approx(
            log_factor(table, 1, sampling, rule)
        )
    assert "empty row '1'" in str(op.contingency(padded))
    full = op.Model(op.families.Table(), op.priors.Dirichlet(np.ones((3, 2))))
    kept = full.evidence(padded) / full.restrict(op.Independent(0, 1), "jeffreys").evidence(padded)
    assert abs(kept.log - log_factor(table)) > 0.1


@pytest.mark.parametrize("sampling", PLANS)
def test_an_array_of_tables(sampling):
    tables = np.random.default_rng(0).poisson(4, (2, 3, 3, 2)) + np.array([[1], [1], [0]])
    tables[0, 1, 2] = 0
    result = op.contingency(tables, sampling=sampling)
    expected = [[log_factor(table, sampling=sampling) for table in row] for row in tables]
    assert result.bayes_factor().log == pytest.approx(np.array(expected))
    assert result[0, 1].model("null").data.shape == (2, 2)
    assert result[1].rules["gunel-dickey"].log.shape == (3,)
    assert len(result.table) == len(json.loads(result.to_json())["tests"]) == 6
    assert "1 tables" in str(result)


def test_huge_counts_stay_in_log_space():
    result = op.contingency([[4e8, 1e8], [1e8, 4e8]])
    assert result.bayes_factor().log == pytest.approx(1e9 * stats.entropy([0.8, 0.2], [0.5, 0.5]))
    assert result.table["posterior"].sum() == 1


def test_every_layout_gives_the_same_table():
    tallied = dataset("racedolls.csv")
    raw = tallied.loc[tallied.index.repeat(tallied["count"]), ["doll", "child"]].reset_index(
        drop=True
    )
    wide = pd.crosstab(raw["doll"], raw["child"], margins=True)
    unused = raw.assign(doll=pd.Categorical(raw["doll"], ["none", *raw["doll"].unique()]))
    gappy = pd.concat([raw, pd.DataFrame({"doll": [None], "child": ["White child"]})])
    found = [log_factor(x) for x in (tallied, raw, wide, wide.reset_index(), unused, gappy)]
    found += [log_factor(tallied.assign(x=1), rows="child", columns="doll", count="count")]
    assert found == pytest.approx([log_factor([[41, 21], [48, 50]])] * 7)
    assert "1 left out as missing" in str(op.contingency(gappy))


def test_the_command(capsys):
    file = str(TESTS / "datasets" / "ucbadmissions.csv")
    main(["contingency", file, "Gender", "Admit", "--count", "count", "--by", "Dept", "--json"])
    first = json.loads(capsys.readouterr().out)["tests"][0]
    assert first["test"] == "A"
    assert first["log_bayes_factor"] == pytest.approx(log_factor([[512, 313], [89, 19]]))
    main(["contingency", str(TESTS / "datasets" / "racedolls.csv"), "--rule", "gunel-dickey"])
    assert "2.672 for 'alternative'" in capsys.readouterr().out


CODED = pd.DataFrame({"a": [0, 1] * 10, "b": [0, 0, 1, 1] * 5})


@pytest.mark.parametrize(
    ("counts", "options", "message"),
    [
        ([[1, -2], [3, 4]], {}, "-2 .* negative"),
        ([[1, 0.5], [3, 4]], {}, "0.5 .* fractional"),
        ([[1, np.nan], [3, 4]], {}, "missing"),
        ([1, 2, 3], {}, "rows and columns"),
        ([[1, 2], [0, 0]], {}, "Too few observations"),
        ([[[1, 2], [3, 4]], [[1, 0], [2, 0]]], {}, r"table at \[1\]"),
        (TABLE, {"prior": 0}, "prior must be"),
        (TABLE, {"prior": 0.25}, "improper.*above 0.375"),
        (TABLE, {"sampling": "row"}, "Did you mean 'rows'"),
        (TABLE, {"rule": "condition"}, "no rule"),
        (CODED, {}, "coded observations"),
        (CODED, {"rows": "a", "columns": "a"}, "of their own"),
        (CODED, {"rows": "a", "columns": "c"}, "no column 'c'"),
        ({"dose": [1, 2, 4], "yes": [3, 9, 1], "no": [7, 2, 4]}, {}, "labels"),
        ({"x": ["a", "b", "Total"], "yes": [3, 9, 12], "no": [7, 2, 4]}, {}, "not the sum"),
    ],
)
def test_what_is_refused(counts, options, message):
    with pytest.raises(op.OnePriorError, match=message):
        op.contingency(counts, **options)

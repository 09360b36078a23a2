"""What a user of op.regression can rely on."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import dataset, simulated

import oneprior as op
from oneprior.priors import GPrior, ProjectedGPrior, ZellnerSiow


@pytest.fixture
def frame():
    rng = np.random.default_rng(3)
    levels = {"a": rng.choice(["low", "mid", "high"], 40), "b": rng.choice(["u", "v"], 40)}
    return simulated(40, 3).assign(**levels)


def same(first, second):
    assert first.inclusion.to_numpy() == pytest.approx(second.inclusion.to_numpy(), abs=1e-8)
    logs = (np.sort(fit.table["log_evidence"]) for fit in (first, second))
    assert next(logs) == pytest.approx(next(logs), abs=1e-7)


@pytest.mark.parametrize(
    "change",
    [
        lambda f: f.assign(y=1000 * f.y + 1e6),
        lambda f: f.assign(x1=1e-8 * f.x1),
        lambda f: f.assign(x3=1e-170 * f.x3, x2=1e170 * f.x2),
        lambda f: f.assign(x1=f.x1 + 1e5),
        lambda f: f.assign(a=f.a.map({"low": "z", "mid": "None", "high": "1st"})),
        lambda f: f.assign(a=pd.Categorical(f.a, ["mid", "never", "low", "high"], ordered=True)),
        lambda f: f.assign(b=f.b == "u"),
        lambda f: f.assign(x2=f.x2.astype(object), x3=f.x3.astype("Float64")),
        lambda f: f.sample(frac=1, random_state=0).set_axis([7] * len(f)),
        lambda f: pl.from_pandas(f),
        lambda f: pl.from_pandas(f).lazy().with_columns(pl.col("a").cast(pl.Categorical)),
        lambda f: f.to_dict("list"),
    ],
)
def test_units_labels_and_containers_do_not_matter(frame, change):
    formula = "y ~ x1 * a + b + x2 + x3"
    same(op.regression(formula, frame), op.regression(formula, change(frame)))


def test_an_interaction_has_one_meaning_in_either_order(frame):
    fit = op.regression("y ~ a + b + a:b", frame)
    same(fit, op.regression("y ~ a + b + b:a", frame))
    assert fit.model(["b : a", "b", "a"]).family.terms.keys() == {"a", "b", "a:b"}
    with pytest.raises(op.OnePriorError, match="only with its margins: add 'b'"):
        fit.bayes_factor(["a", "a:b"], [])


def test_keeping_an_interaction_keeps_its_margins(frame):
    fit = op.regression("y ~ a * b + x1", frame, keep="b:a")
    assert sorted(fit.table.index) == ["a + b + a:b", "a + b + x1 + a:b"]
    assert fit.bayes_factor().log == pytest.approx(fit.inclusion_bayes_factor("x1").log)
    with pytest.raises(op.OnePriorError, match="in every model"):
        fit.inclusion_bayes_factor("a")


def test_a_kept_term_leaves_the_others_their_prior_inclusion(frame):
    fit = op.regression("y ~ .", frame, model_prior=0.3, keep=["x2"])
    assert fit.terms["prior"].tolist() == pytest.approx([0.3, 1, 0.3, 0.3, 0.3])
    with_x1 = fit.table["terms"].map(lambda terms: "x1" in terms)
    assert fit.table["prior"][with_x1].sum() == pytest.approx(0.3)


def test_every_model_uses_the_same_rows(frame):
    gappy = frame.assign(x2=frame.x2.mask(frame.index < 3), unused=np.nan)
    fit = op.regression("y ~ x1 + x2 + a", gappy)
    same(fit, op.regression("y ~ x1 + x2 + a", frame[3:]))
    assert (fit.n, fit.left_out) == (37, 3)
    assert "leaves out 3 rows with missing values in 'x2'" in str(fit)


def test_a_level_whose_rows_are_all_incomplete_is_dropped(frame):
    fit = op.regression("y ~ x1 + a", frame.assign(x1=frame.x1.mask(frame.a == "high")))
    same(fit, op.regression("y ~ x1 + a", frame[frame.a != "high"]))


def test_an_empty_cell_is_reported_whichever_cell_it_is(frame):
    for a, b in [("high", "u"), ("mid", "v")]:
        fit = op.regression("y ~ a * b", frame[(frame.a != a) | (frame.b != b)])
        assert fit.inclusion["a:b"] == 0
        assert "No model can hold 'a:b'" in fit.notes[-1]
        assert np.isfinite(fit.coefficients.to_numpy()).all()


def test_predictions_for_one_row_and_for_gaps(frame):
    fit = op.regression("y ~ poly(x1, 2) + scale(x2) + a * b", frame, rng=0)
    everything = fit.predict(frame.drop(columns="y"))
    for one in (frame[5:6], frame.iloc[5], frame.iloc[5].to_dict(), pl.from_pandas(frame[5:6])):
        assert fit.predict(one).iloc[0].tolist() == pytest.approx(everything.iloc[5].tolist())
    gappy = fit.predict(frame[:3].assign(a=["low", None, "mid"]))
    assert gappy["mean"].isna().tolist() == [False, True, False]
    assert fit.predict(frame[:0]).empty


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ({"a": "huge"}, "level 'huge' in column 'a', row 0 was not in the fitted data"),
        ({"k": 7}, "level '7' in column 'k'"),
        ({"x1": "tall"}, "column 'x1', row 0 holds the text 'tall'"),
    ],
)
def test_new_rows_that_cannot_be_predicted(frame, new, message):
    frame["k"] = np.arange(40) % 3
    fit = op.regression("y ~ x1 + a + C(k)", frame)
    with pytest.raises(op.OnePriorError, match=message):
        fit.predict(frame[:1].assign(**new))


def test_derived_priors():
    frame = dataset("attitude.csv")
    assert op.regression("rating ~ .", frame).model(["raises"]).prior == ZellnerSiow()
    fit = op.regression("rating ~ .", frame, prior=GPrior(), rule="kl")
    assert fit.model(["raises"]).prior == ProjectedGPrior(GPrior(30), dropped=5)
    assert fit.model(fit.inclusion.index).prior == GPrior(30)


def test_best_median_and_names():
    fit = op.regression("mpg ~ .", dataset("mtcars.csv"), top=5)
    assert (fit.best, fit.median, len(fit.table)) == (["cyl", "wt"], ["wt"], 5)
    assert fit.evidence(fit.table.index[0]) is fit.evidence(["wt", "cyl"])
    assert fit.bayes_factor("wt", ["wt"]) == op.Estimate(0.0)


def test_a_later_change_to_the_frame_changes_nothing(frame):
    fit, expected = op.regression("y ~ .", frame), op.regression("y ~ .", frame.copy())
    frame.loc[:, ["x1", "y"]] = 0.0
    assert fit.coefficients.equals(expected.coefficients)
    assert fit.bayes_factor() == expected.bayes_factor()


def test_three_rows_give_means_but_no_sds():
    fit = op.regression("y ~ x", {"x": [1, 2, 4], "y": [1, 3, 4]})
    assert np.isfinite(fit.coefficients["mean"]).all()
    assert np.isinf(fit.coefficients["sd"]).all()
    assert np.isfinite(fit.predict({"x": [3]})[["lower", "upper"]].to_numpy()).all()
    assert json.loads(fit.to_json())["coefficients"]["x"]["sd"] is None


def test_an_exact_fit_is_finite_only_with_g_fixed(frame):
    frame["y"] = frame.x1 - 2 * frame.x3
    fit = op.regression("y ~ .", frame, prior=GPrior())
    assert fit.table["log_evidence"].iloc[0] == pytest.approx(37 / 2 * np.log(41))
    with pytest.raises(op.OnePriorError, match="exact linear function of 'x1', 'x3'"):
        op.regression("y ~ .", frame)


def test_names_stay_text_in_a_notebook_and_a_terminal(frame):
    fit = op.regression("y ~ .", frame.rename(columns={"x1": "<b>\x1b[31m"}))
    assert "<b>" not in fit._repr_html_()
    assert "&lt;b&gt;" in fit._repr_html_()
    assert "\x1b" not in str(fit)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "jefreys"}, "Did you mean 'jeffreys'"),
        ({"rule": op.Condition()}, "arbitrary constant"),
        ({"prior": "GPrior"}, "takes GPrior"),
        ({"prior": GPrior}, "takes GPrior"),
        ({"model_prior": 1}, "between 0 and 1"),
        ({"model_prior": "flat"}, "'beta-binomial', 'uniform'"),
        ({"keep": ["x11"]}, "Did you mean 'x1'"),
        ({"keep": 3}, "list of their names"),
        ({"family": "gamma"}, "no family 'gamma'"),
        ({"method": "guess"}, "no method 'guess'"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"top": 0}, "top"),
        ({"rng": "seed"}, "rng"),
    ],
)
def test_bad_options(frame, options, message):
    with pytest.raises(op.OnePriorError, match=message):
        op.regression("y ~ .", frame, **options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.assign(x2=0.1), "'x2' is constant"),
        (lambda f: f.assign(x2=0), "'x2' is constant"),
        (lambda f: f.assign(b="u"), "'b' is constant"),
        (lambda f: f.assign(y=1e9 + 0.1), "response 'y' is constant"),
        (lambda f: f.assign(y=f.a), "response 'y' must be one column of numbers"),
        (lambda f: f.assign(x2=np.nan), "has 0; values are missing in 'x2'"),
        (lambda f: f.assign(x2=f.x2.mask(f.index == 4, np.inf)), "'x2', row 4 is infinite"),
        (lambda f: f.assign(x2=pd.date_range("2020", periods=40)), "'x2' holds datetime"),
        (lambda f: f.rename(columns={"x2": "x1"}), "More than one column .* 'x1'"),
        (lambda f: f.rename(columns={"x2": "Intercept"}), "'Intercept' is taken"),
        (lambda f: f[["x1", "y"]][:2], "needs 3 complete rows but has 2"),
        (lambda f: f.to_numpy(), "must be a data frame"),
        (lambda f: {"y": [1, 2, 3], "x": [1]}, "do not make a table"),
    ],
)
def test_bad_data(frame, change, message):
    with pytest.raises(op.OnePriorError, match=message):
        op.regression("y ~ .", change(frame))


def test_kept_terms_that_no_model_can_hold(frame):
    with pytest.raises(op.OnePriorError, match=r"kept terms are collinear.*'x3'"):
        op.regression("y ~ .", frame.assign(x3=frame.x1 + frame.x2), keep=["x1", "x2", "x3"])
    with pytest.raises(op.OnePriorError, match="room for at most 2"):
        op.regression("y ~ x1 + x2 + x3", frame[:4], keep=["x1", "x2", "x3"])


@pytest.mark.parametrize("p", [37, 60, 500])
def test_an_impossible_enumeration_is_refused_with_the_limit(p):
    with pytest.raises(op.OnePriorError, match=rf"2\^{p} .*limit for enumeration is 2\^36"):
        op.regression("y ~ .", simulated(100, p), method="enumerate")


def test_many_terms_are_fine_when_few_subsets_are_models():
    assert op.regression("y ~ .", simulated(5, 60)).to_dict()["models_weighed"] == 36051
    fit = op.regression("y ~ x1 * x2 * x3 * x4 * x5", simulated(80, 5))
    assert fit.to_dict()["models_weighed"] == 7580  # the Dedekind number, less the empty family
    controls = [f"x{j}" for j in range(3, 121)]
    assert len(op.regression("y ~ .", simulated(150, 120), keep=controls).table) == 4

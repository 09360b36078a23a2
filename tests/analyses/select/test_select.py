"""op.select with its own reference: what it suggests, and what it does with awkward data."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from samples import dataset, simulated
from scipy import special, stats

import oneprior as op
from oneprior.analyses.select import validation
from oneprior.priors import GPrior, NormalInverseGamma, ZellnerSiow

FRAME = simulated(80, 5)


def select(frame=FRAME, formula="y ~ .", **options):
    return op.select(formula, frame, **{"rng": 0} | options)


def with_response(family, n, p, slopes, seed=0):
    frame, rng = simulated(n, p, seed), np.random.default_rng(seed + 100)
    eta = (frame - frame.mean()).to_numpy()[:, : len(slopes)] @ slopes
    if family == "gaussian":
        return frame.assign(y=rng.normal(eta))
    counts = (
        rng.poisson(np.exp(eta)) if family == "poisson" else rng.binomial(1, special.expit(eta))
    )
    return frame.assign(y=counts)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_noise_gives_the_empty_model_and_sparse_data_the_true_terms(family):
    assert select(with_response(family, 150, 6, [0.0]), family=family).terms == []
    slopes = [1.6, -1.3] if family == "binomial" else [0.6, -0.5]
    found = select(with_response(family, 150, 6, slopes), family=family)
    assert sorted(found.terms) == ["x1", "x2"]
    assert found.reliable
    assert found.coefficients.loc[["x1", "x2"], "mean"].tolist() == pytest.approx(slopes, rel=0.4)


def test_leaving_the_search_outside_flatters_it():
    noise = with_response("gaussian", 60, 20, [0.0])
    inside, outside = (select(noise, prior=GPrior(), validate_search=v) for v in (True, False))
    assert outside.table.loc[4, "elpd"] > outside.table.loc[0, "elpd"]
    assert inside.table.loc[4, "elpd"] < inside.table.loc[0, "elpd"]
    assert "flatters" in repr(outside)
    with pytest.raises(op.OnePriorError, match="did not search"):
        _ = outside.frequencies


@pytest.mark.parametrize("prior", [ZellnerSiow(), GPrior(2), NormalInverseGamma(0, 0.05, 2, 1)])
def test_the_reference_is_the_full_posterior(prior):
    terms = list(FRAME)[:-1]
    exact = op.regression("y ~ .", FRAME, prior=prior, keep=terms).coefficients
    found = select(prior=prior).project(terms).coefficients
    assert (abs(found["mean"] - exact["mean"]) < 4 * exact["sd"] / 2000**0.5).all()
    assert found["sd"].to_numpy() == pytest.approx(exact["sd"].to_numpy(), rel=0.06)


def test_few_rows_make_the_reference_a_model_average():
    frame = simulated(16, 9, slopes=(3.0, -2.5))
    found, exact = select(frame), op.regression("y ~ .", frame).coefficients
    assert "averaged over" in repr(found)
    assert found.terms[:2] == ["x1", "x2"]
    means = found.project(list(frame)[:-1]).coefficients["mean"]
    assert (abs(means - exact["mean"]) < 4 * exact["sd"] / 2000**0.5).all()


def test_a_model_average_of_counts():
    frame = with_response("poisson", 60, 4, [0.8]).assign(t=np.tile([0.0, 0.3], 30))
    options = {"family": "poisson", "offset": "t", "rng": 0}
    found = select(frame, reference="average", **options)
    exact = op.regression("y ~ .", frame, **options).coefficients
    means = found.project(["x1", "x2", "x3", "x4"]).coefficients["mean"]
    assert (abs(means - exact["mean"]) < 0.15 * exact["sd"]).all()


def flat_draws(frame, size=2000):
    """The posterior under flat priors, whose predictive laws are the classical ones."""
    rng, x = np.random.default_rng(len(frame)), np.column_stack([frame.y**0, frame.iloc[:, :-1]])
    fit, rss = np.linalg.lstsq(x, frame.y)[:2]
    sigma = np.sqrt(rss / rng.chisquare(len(x) - len(fit), (size, 1)))
    noise = rng.multivariate_normal(0 * fit, np.linalg.inv(x.T @ x), size)
    return np.hstack([fit + sigma * noise, sigma])


def exact_loo(frame):
    x, y = np.column_stack([frame.y**0, frame.iloc[:, :-1]]), frame.y.to_numpy()
    hat = x @ np.linalg.pinv(x)
    residuals, rest, df = y - hat @ y, 1 - np.diag(hat), len(x) - x.shape[1] - 1
    variances = (residuals @ residuals - residuals**2 / rest) / df / rest
    return stats.t.logpdf(residuals / rest, df, scale=np.sqrt(variances)).sum()


def test_importance_sampling_gives_exact_leave_one_out():
    found = select(draws=flat_draws(FRAME))
    assert found.to_dict()["reference_elpd"] == pytest.approx(exact_loo(FRAME), abs=0.3)
    assert found.pareto_k.max() < 0.7


def test_a_row_that_importance_sampling_cannot_leave_out_is_refitted_or_flagged():
    frame, sizes = FRAME.copy(), []
    frame.loc[7, ["x3", "y"]] = 30, 12
    flagged = select(frame, draws=flat_draws(frame))
    assert flagged.pareto_k.idxmax() == 7
    assert not flagged.reliable
    assert "Not reliable: Pareto k is above" in repr(flagged)

    def refit(rows):
        sizes.append(len(rows))
        return flat_draws(rows)

    mended = select(frame, draws=flat_draws(frame), refit=refit)
    assert mended.reliable
    assert set(sizes) == {79}
    assert mended.to_dict()["reference_elpd"] == pytest.approx(exact_loo(frame), abs=0.5)
    assert select(frame).to_dict()["validation"]["refits"] >= 1


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_all_the_ways_to_validate_agree(family, monkeypatch):
    frame = with_response(family, 200, 4, [0.6, -0.5])
    loo = select(frame, family=family)
    kfold = select(frame, family=family, method="kfold")
    monkeypatch.setattr(validation, "SINGLY", 100)
    grouped = select(frame, family=family)
    assert "10-fold, refitting" in repr(kfold)
    assert "50-fold by Pareto" in repr(grouped)
    assert json.loads(kfold.to_json())["validation"]["largest_pareto_k"] is None
    for other in (kfold, grouped):
        assert other.terms == loo.terms
        assert other.table["elpd"].to_numpy() == pytest.approx(loo.table["elpd"].to_numpy(), abs=3)


def test_units_do_not_matter():
    moved = select(FRAME.assign(y=1000 * FRAME.y + 1e6, x1=FRAME.x1 * 1e-8, x2=FRAME.x2 + 1e6))
    shown = ["term", "kl", "difference", "error"]
    pd.testing.assert_frame_equal(moved.table[shown], select().table[shown], atol=1e-5)


def test_factors_enter_whole_and_interactions_after_their_margins():
    rng, g = np.random.default_rng(1), np.tile([0, 1, 2], 40)
    frame = simulated(120, 3).assign(g=pd.Categorical.from_codes(g, [*"uvw", "unused"]))
    frame["x3"] -= frame.x3.mean()
    frame["y"] = 2 * frame.x3 * (g - 1) + rng.normal(size=120)
    found = select(frame, "y ~ x1 + x2 + x3 * g")
    assert found.path.index("x3:g") > max(map(found.path.index, ["x3", "g"]))
    assert "x3:g" in found.terms
    assert list(found.project("g").draws) == ["Intercept", "g[T.v]", "g[T.w]", "sigma"]
    assert found.project(["g", "x3", "g : x3"]).terms == ["g", "x3", "x3:g"]
    with pytest.raises(op.OnePriorError, match="add 'x3'"):
        found.project(["g", "x3:g"])
    with pytest.raises(op.OnePriorError, match="level 'z'"):
        found.predict({"g": "z"}, size="g")


def test_kept_terms_start_every_path():
    found = select(formula="y ~ . + x4:x5", keep="x5:x4")
    assert found.path[:3] == ["x4", "x5", "x4:x5"]
    assert list(found.table.index) == [3, 4, 5, 6]
    assert set(found.terms) == {"x4", "x5", "x4:x5", "x1", "x2"}
    assert select(keep=list(FRAME)[:-1]).size == 5


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_collinear_columns_and_a_level_of_one_row(family):
    frame = with_response(family, 90, 3, [2.0, -2.0])
    frame = frame.assign(total=frame.x1 + frame.x2, g=["rare", *["usual"] * 89])
    found = select(frame, family=family)
    assert np.isfinite(found.table[["kl", "elpd", "error"]]).all(axis=None)
    assert found.table["kl"].iloc[-2] == pytest.approx(0, abs=1e-6)
    assert found.size == 2


def test_separation():
    frame = pd.DataFrame({"x": np.arange(20.0), "z": np.arange(20) % 3, "y": np.arange(20) > 9})
    found = select(frame, family="binomial")
    assert found.terms == ["x"]
    assert found.predict({"x": [0, 19]})["mean"].tolist() == pytest.approx([0, 1], abs=0.05)


def test_missing_values_and_new_rows():
    frame = FRAME.assign(x2=FRAME.x2.mask(FRAME.index < 3)).set_axis([0] * 80)
    found = select(frame)
    pd.testing.assert_frame_equal(found.table, select(FRAME[3:]).table)
    assert "3 rows left out, with missing values in 'x2'" in " ".join(repr(found).split())
    predicted = found.predict(frame.assign(x5=np.nan)[2:4])
    assert predicted["mean"].isna().tolist() == [True, False]
    one = found.predict({"x1": FRAME.x1[3], "x2": FRAME.x2[3]})
    assert one.iloc[0].tolist() == pytest.approx(predicted.iloc[1].tolist())
    assert found.predict(FRAME[:0]).empty
    assert found.predict(FRAME, size=0)["mean"].nunique() == 1
    with pytest.raises(op.OnePriorError, match="lack 'x2'"):
        found.predict({"x1": 0})


def test_a_short_path_says_so_and_any_size_can_be_projected():
    found = select(max_size=1)
    assert (found.path, found.reliable) == (["x1"], False)
    assert "Raise max_size" in found.warnings[0]
    assert found.project(3).terms == select().path[:3]


def test_the_record():
    found = select(dataset("mtcars.csv"), "mpg ~ .")
    record = json.loads(found.to_json())
    assert record["terms"] == found.terms == record["table"][found.size]["terms"]
    assert record["projection"]["coefficients"]["wt"]["mean"] == found.coefficients["mean"]["wt"]
    assert record["frequencies"]["wt"] == found.frequencies.loc["wt"].tolist()
    assert found.call.again().to_json() == found.to_json()
    assert pickle.loads(pickle.dumps(found)).to_json() == found.to_json()
    assert found.suggest("reference", 0) <= found.suggest("best", 0) >= found.size


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"family": "gamma"}, "no family 'gamma'"),
        ({"family": "poisson"}, "whole number"),
        ({"offset": "x1"}, "takes no offset"),
        ({"method": "boot"}, "no method"),
        ({"folds": 1}, "folds must be"),
        ({"max_size": 1.5}, "max_size must be"),
        ({"max_size": 0, "keep": "x1"}, "at least 1"),
        ({"keep": "x9"}, "no term 'x9'"),
        ({"reference": "fuller"}, "Did you mean 'full'"),
        ({"reference": np.ones((30, 7))}, "as draws="),
        ({"prior": op.priors.Beta(1, 1)}, "takes GPrior"),
        ({"refit": print}, "Give draws too"),
        ({"draws": flat_draws(FRAME), "prior": GPrior()}, "leave out prior"),
        ({"draws": flat_draws(FRAME), "method": "kfold"}, "give refit"),
        ({"frame": FRAME.assign(x3=1.0)}, "'x3' is constant"),
        ({"frame": FRAME.assign(y=1.0)}, "'y' is constant"),
        ({"frame": FRAME.assign(y=FRAME.x1)}, "exact linear function"),
    ],
)
def test_bad_input(options, words):
    with pytest.raises(op.OnePriorError, match=words):
        select(**options)

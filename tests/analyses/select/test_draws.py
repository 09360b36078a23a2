"""The caller's draws, in every shape that samplers give them."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import oneprior as op

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"x": RNG.normal(size=12), "g": [*"uvw"] * 4, "y": RNG.normal(size=12)})
NAMES = ["Intercept", "x", "g[T.v]", "g[T.w]", "sigma"]
CHAINS = RNG.uniform(0.9, 1.1, size=(2, 20, 5)) * [0.1, 0.2, 0.3, 0.4, 1]
TABLE = CHAINS.reshape(40, 5)
NAMED = dict(zip(NAMES, TABLE.T, strict=True))
BY_CHAIN = ("chain", "draw")


def select(draws, formula="y ~ x + g", **options):
    return op.select(formula, FRAME, draws=draws, **options)


def dataset(labels, **variables):
    dims = {name: (*BY_CHAIN, "k")[: values.ndim] for name, values in variables.items()}
    return xr.Dataset({name: (dims[name], v) for name, v in variables.items()}, {"k": labels})


def renamed(*names, **more):
    return pd.DataFrame(TABLE, columns=names).assign(**more).sort_index(axis=1)


FIRST, SLOPES, LAST = CHAINS[..., 0], CHAINS[..., 1:4], CHAINS[..., 4]
PYMC = dataset(NAMES[3:0:-1], alpha=FIRST, beta=SLOPES[..., ::-1], sigma=LAST, tau=LAST)
FORMS = {
    "array": TABLE,
    "chains": CHAINS,
    "dict": NAMED,
    "pymc": SimpleNamespace(posterior=PYMC),
    "tree": xr.DataTree.from_dict({"posterior": PYMC}),
    "stacked": PYMC.stack(sample=BY_CHAIN),
    "bambi": dataset([*"vw"], Intercept=FIRST, x=SLOPES[..., 0], g=SLOPES[..., 1:], sigma=LAST),
    "numpyro": SimpleNamespace(get_samples=lambda: {"a": FIRST, "b": SLOPES, "sigma": LAST}),
    "stan": renamed("alpha", "beta.1", "beta.2", "beta.3", "sigma", lp__=0.0),
    "rstanarm": renamed("(Intercept)", "x", "gv", "gw", "sigma"),
    "brms": renamed("b_Intercept", "b_x", "b_gv", "b_gw", "sigma", Intercept=9.0, lprior=0.0),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_draws(form):
    draws = select(FORMS[form]).project(["x", "g"]).draws
    assert list(draws) == NAMES
    assert draws.to_numpy() == pytest.approx(TABLE)


def test_files(tmp_path):
    PYMC.to_netcdf(tmp_path / "fit.nc", group="posterior")
    table = FORMS["stan"].to_csv(index=False).replace("\n", "\n# Adaptation terminated\n", 1)
    (tmp_path / "fit.csv").write_text(f"# stan_version_major = 2\n# model = m\n{table}# Elapsed\n")
    FORMS["rstanarm"].to_csv(tmp_path / "r.csv", index=False)
    for name in ("fit.nc", "fit.csv", "r.csv"):
        assert select(tmp_path / name).project(["x", "g"]).draws.to_numpy() == pytest.approx(TABLE)


@pytest.mark.parametrize(
    ("draws", "formula", "words"),
    [
        (NAMED, "y ~ g", "have 'Intercept', 'x', .*needs 'Intercept', 'g.T.v.*formula: 'x'"),
        (renamed(*NAMES[:1], "z", *NAMES[2:]), "y ~ x + g", "'z'.*needs .*Missing: 'x'"),
        (TABLE[:, :4], "y ~ x + g", r"shape \(40, 4\).*needs 'Intercept', 'x', .*'sigma'"),
        (FORMS["numpyro"], "y ~ g", r"b \(a vector of 3\).*needs 'Intercept', 'g"),
        (FORMS["pymc"], "y ~ g", "Not in the formula: 'x'"),
        (NAMED | {"x": TABLE[:30, 1]}, "y ~ x + g", "has 40 draws, and others have 30"),
        (NAMED | {"x": TABLE[:, 1] * np.nan}, "y ~ x + g", "'x' are not finite"),
        (NAMED | {"sigma": -TABLE[:, 4]}, "y ~ x + g", "not its log"),
        (NAMED | {"x": ["a"] * 40}, "y ~ x + g", "'x' must be an array of numbers"),
        (TABLE[:5], "y ~ x + g", "5 draws"),
        (np.ones((40, 5)), "y ~ x + g", "all the same"),
        ({}, "y ~ x + g", "do not match"),
        (3, "y ~ x + g", "not int"),
        ("absent.nc", "y ~ x + g", "absent.nc"),
    ],
)
def test_draws_that_will_not_do(draws, formula, words):
    with pytest.raises(op.OnePriorError, match=words):
        select(draws, formula)


def test_gaussian_draws_are_not_taken_for_another_family():
    with pytest.raises(op.OnePriorError, match="Not in the formula: 'sigma'"):
        select(NAMED, "I(y > 0) ~ x + g", family="binomial")

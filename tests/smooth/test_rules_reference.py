"""The reference Bayes factors of every rule, by the general route."""

import jax.numpy as jnp
import numpy as np
import pytest
from numpyro import distributions as dist
from samples import reference

import oneprior as op
from oneprior.priors import Dirichlet, Gamma, InverseWishart, LogNormal, Normal

Custom = op.families.Custom


def table(case):
    counts = np.array(case["counts"])
    rows, columns = counts.shape
    family = Custom(lambda p: dist.Multinomial(int(counts.sum()), p["t"].ravel()))
    text = ", ".join(
        f"t[0, 0] * t[{i}, {j}] = t[0, {j}] * t[{i}, 0]"
        for i in range(1, rows)
        for j in range(1, columns)
    )

    def risks(t):
        return t[0] / t.sum(0)

    rules = {
        "condition on excess risk": op.Condition(lambda t: risks(t)[0] - risks(t)[1]),
        "condition on risk ratio": op.Condition(lambda t: risks(t)[0] / risks(t)[1]),
        "condition on odds ratio": op.Condition(lambda t: t[0, 0] * t[1, 1] / (t[0, 1] * t[1, 0])),
    }
    return op.Model(family, {"t": Dirichlet(case["alpha"])}), text, counts.ravel(), rules


def outer(a, b, c, d):
    return jnp.outer(*(jnp.array([x, (1 - x) * y, (1 - x) * (1 - y)]) for x, y in ((a, b), (c, d))))


def gaussian(case):
    size = len(case["scale"])
    family = Custom(lambda p: dist.MultivariateNormal(np.zeros(size), p["S"]))
    text = "S[0, 1] = 0" if size == 2 else "S[0, 2] * S[1, 1] = S[0, 1] * S[1, 2]"
    rules = {
        "project on concentrations": op.Project(
            lambda S: jnp.diag(1 / jnp.diag(jnp.linalg.inv(S)))
        ),
        "condition on concentration": op.Condition(lambda S: jnp.linalg.inv(S)[0, 1]),
        "condition on covariance": op.Condition(),
        "condition on slope of X1 on X0": op.Condition(lambda p: p["S"][0, 1] / p["S"][0, 0]),
        "condition on correlation": op.Condition(lambda S: S[0, 1] / jnp.sqrt(S[0, 0] * S[1, 1])),
    }
    prior = {"S": InverseWishart(case["df"], case["scale"])}
    return op.Model(family, prior), text, case["data"], rules


def rates(case):
    family = Custom(lambda p, hours: dist.Poisson(p["rate"] * hours), hours=case["exposure"])
    prior = {"rate": Gamma([case["shape"]] * 4, case["rate"])}
    return op.Model(family, prior), op.Equal(), case["counts"], {}


def genotypes(case):
    family = Custom(lambda p: dist.Multinomial(sum(case["counts"]), p["t"]))
    curve = op.Embedding(lambda p: [p**2, 2 * p * (1 - p), (1 - p) ** 2], p=(0, 1))
    return op.Model(family, {"t": Dirichlet(case["alpha"])}), curve, case["counts"], {}


def logistic(case):
    family = Custom(lambda p, x: dist.Bernoulli(logits=p["a"] + p["b"] * x), x=case["x"])
    prior = dict.fromkeys("ab", Normal(0, case["prior_sd"]))
    return op.Model(family, prior), "b = 0", case["y"], {"condition on slope": op.Condition()}


def weibull(case):
    family = Custom(lambda p: dist.Weibull(p["scale"], p["shape"]))
    prior = {"shape": LogNormal(0, 0.5), "scale": LogNormal(0, 1)}
    return op.Model(family, prior), "shape = 1", case["data"], {}


MAKERS = {
    "table": table,
    "gaussian pair": gaussian,
    "gaussian chain": gaussian,
    "equal rates": rates,
    "hardy-weinberg": genotypes,
    "logistic": logistic,
    "weibull": weibull,
}
CASES = [case for case in reference("rules")[1:] if case["kind"] in MAKERS]


@pytest.mark.parametrize("case", CASES, ids=[case["kind"] for case in CASES])
def test_the_reference_values(case):
    full, submodel, data, rules = MAKERS[case["kind"]](case)
    evidence = full.evidence(data, rng=1)
    for name, expected in case["log_bf"].items():
        # The larger table also tries an embedding, in place of its four equations.
        if name == "kl" and case["kind"] == "table" and len(case["counts"]) == 3:
            submodel = op.Embedding(outer, a=(0, 1), b=(0, 1), c=(0, 1), d=(0, 1))
        if name not in ("hyper-markov", "gunel-dickey"):
            found = evidence / full.restrict(submodel, rules.get(name, name)).evidence(data, rng=2)
            assert found.reliable, name
            assert abs(found.log - expected) < min(3.5 * found.error, 0.005), name

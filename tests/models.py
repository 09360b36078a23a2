"""The reference problems as NumPyro models: a function and its arguments."""

from pathlib import Path

import jax.numpy as jnp
import numpy as np
import numpyro
import pandas as pd
from numpyro import distributions as dist
from numpyro import sample
from problems import pima_columns
from samples import dataset
from scipy import special, stats

RADIATA = Path(__file__).parents[2] / "shared" / "data" / "radiata.csv"  # not ours to ship


def radiata(x, y):
    tau = sample("tau", dist.Gamma(3, 180000))
    alpha = sample("alpha", dist.Normal(3000, (0.06 * tau) ** -0.5))
    beta = sample("beta", dist.Normal(185, (6 * tau) ** -0.5))
    sample("y", dist.Normal(alpha + beta * x, tau**-0.5), obs=y)


def han_carlin(x, y):
    variance = sample("variance", dist.InverseGamma(3, 180000))
    alpha, beta = sample("alpha", dist.Normal(3000, 1000)), sample("beta", dist.Normal(185, 100))
    sample("y", dist.Normal(alpha + beta * x, variance**0.5), obs=y)


def logistic(x, y, sd):
    b = sample("b", dist.Normal(0, sd).expand([x.shape[1]]))
    sample("y", dist.Bernoulli(logits=x @ b), obs=y)


def linear(x, y):
    tau = sample("tau", dist.Gamma(3, 2))
    b = sample("b", dist.Normal(0, tau**-0.5).expand([x.shape[1]]))
    sample("y", dist.Normal(x @ b, tau**-0.5), obs=y)


def schools(sigma, y, centred=False):
    mu, tau = sample("mu", dist.Normal(0, 5)), sample("tau", dist.HalfCauchy(5))
    with numpyro.plate("school", len(sigma)):
        if centred:
            theta = sample("theta", dist.Normal(mu, tau))
        else:
            theta = mu + tau * sample("eta", dist.Normal(0, 1))
        sample("y", dist.Normal(theta, sigma), obs=y)


def crossed(rows, columns, y, centred):
    """Normal data with two crossed random effects."""
    mean = sample("a", dist.Normal(0, 2))
    for name, levels in (("row", rows), ("column", columns)):
        sd, size = sample(f"{name}_sd", dist.HalfNormal(1)), [levels.max() + 1]
        own = sample(name, dist.Normal(0, sd if centred else 1).expand(size))
        mean = mean + (own if centred else sd * own)[levels]
    sample("y", dist.Normal(mean, sample("sd", dist.HalfNormal(1))), obs=y)


def crossed_problem(centred, height=15, width=6):
    """In a full layout the strata of the analysis of variance give the exact evidence."""
    rng = np.random.default_rng(3)
    table = rng.normal(size=(height, width)) + 0.6 * rng.normal(size=(height, 1)) + 0.3
    rows, columns = np.indices(table.shape).reshape(2, -1)
    grand = table.mean()
    across, down = table.mean(1, keepdims=True) - grand, table.mean(0) - grand
    t, step = np.linspace(-18, 2.5, 165, retstep=True)
    u, v = np.exp(2 * t)[:, None, None] * width, np.exp(2 * t)[:, None] * height
    fine, inner = np.linspace(-1, 1, 81, retstep=True)
    s = np.exp(2 * fine)
    strata = [
        (1, table.size * grand**2, s + u + v + 4 * table.size),
        (height - 1, width * (across**2).sum(), s + u),
        (width - 1, height * (down**2).sum(), s + v),
        ((height - 1) * (width - 1), ((table - grand - across - down) ** 2).sum(), s),
    ]
    logs = sum(-(df * np.log(2 * np.pi * var) + squares / var) / 2 for df, squares, var in strata)
    for log_sd in (t[:, None, None], t[:, None], fine):
        logs = logs + log_sd + stats.halfnorm.logpdf(np.exp(log_sd))
    truth = special.logsumexp(logs) + np.log(step**2 * inner)
    return (crossed, rows, columns, table.ravel(), centred), truth


def counts(groups, y):
    """Poisson counts with a centred random intercept, whose density has no mode."""
    own = sample("own", dist.Normal(0, sample("sd", dist.HalfNormal(1))).expand([groups.max() + 1]))
    sample("y", dist.Poisson(jnp.exp(own[groups])), obs=y)


def counts_problem(size=12, each=15):
    groups = np.arange(size * each) % size
    y = np.random.default_rng(4).poisson(1.1, len(groups))
    t, step = np.linspace(-18, 2, 201, retstep=True)
    z, inner = np.linspace(-8, 8, 1601, retstep=True)
    own = np.exp(t)[:, None, None] * z
    logs = np.bincount(groups, y)[:, None] * own - each * np.exp(own) + stats.norm.logpdf(z)
    logs = (special.logsumexp(logs, axis=2) + np.log(inner)).sum(axis=1)
    truth = special.logsumexp(logs + t + stats.halfnorm.logpdf(np.exp(t))) + np.log(step)
    return (counts, groups, y), truth - special.gammaln(y + 1).sum()


def slopes(groups, x, y):
    """Correlated random intercepts and slopes, not centred."""
    sds, root = (
        sample("sds", dist.HalfNormal(1).expand([2])),
        sample("root", dist.LKJCholesky(2, 2.0)),
    )
    own = sample("z", dist.Normal().expand([groups.max() + 1, 2])) @ root.T * sds
    sample("y", dist.Normal(own[groups, 0] + own[groups, 1] * x, 1), obs=y)


def slopes_problem(size=10):
    """With one design in every group, each group's two coefficients are sufficient."""
    rng, x = np.random.default_rng(5), np.tile([-1.0, 1.0], 4)
    table = rng.normal(size=(size, 1)) * 0.6 + rng.normal(size=(size, 1)) * 0.3 * x
    table += rng.normal(size=table.shape)
    fits = np.array([table.mean(1), table @ x / 8])
    nodes, weights = np.polynomial.legendre.leggauss(70)
    a, b, r = np.meshgrid(1.5 * nodes + 1.5, 1.5 * nodes + 1.5, nodes, indexing="ij")
    first, second, shared, products = a**2 + 1 / 8, b**2 + 1 / 8, r * a * b, fits @ fits.T
    det = first * second - shared**2
    squares = (second * products[0, 0] + first * products[1, 1] - 2 * shared * products[0, 1]) / det
    logs = -(size * np.log(64 * det) + squares) / 2 + np.log(0.75 * (1 - r**2) * 1.5**2)
    logs += stats.halfnorm.logpdf(a) + stats.halfnorm.logpdf(b)
    rest = stats.norm.logpdf(table - fits[0][:, None] - fits[1][:, None] * x).sum()
    truth = special.logsumexp(logs, b=np.einsum("i,j,k", weights, weights, weights)) + rest
    return (slopes, np.arange(size).repeat(8), np.tile(x, size), table.ravel()), truth


HIERARCHIES = {
    "crossed": lambda: crossed_problem(centred=False),
    "crossed_centred": lambda: crossed_problem(centred=True),
    "counts_centred": counts_problem,
    "slopes": slopes_problem,
}


def mixture(table):
    theta = sample("theta", dist.Normal(0, 5).expand([5]))
    logs = dist.Normal(theta, table[:, 1:2]).log_prob(table[:, 2:]).sum(1) + jnp.log(table[:, 0])
    numpyro.factor("likelihood", jnp.logaddexp(*logs))


def problem(name):
    if name.startswith("radiata"):
        table = pd.read_csv(RADIATA)
        x = table["x" if name[7] == "1" else "z"].to_numpy()
        return han_carlin if "han" in name else radiata, x - x.mean(), table.y.to_numpy(float)
    if name.startswith("pima"):
        columns = ["npreg", "glu", "bmi", "ped", "age"][: 3 + int(name[4])]
        return logistic, *pima_columns(columns), float(name.partition("prec")[2]) ** -0.5
    table = dataset(f"{name}.csv")
    if name == "linreg30":
        return linear, table.drop(columns="y").to_numpy(), table.y.to_numpy()
    if name == "mixture5":
        return mixture, np.asarray(table)
    return schools, table.sigma.to_numpy(float), table.y.to_numpy()

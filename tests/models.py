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

"""Integrals with known values: the reference problems and harder ones, in plain NumPy."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from samples import dataset, reference
from scipy import integrate, special, stats

KNOWN = {case["name"]: case["log_evidence"] for case in reference("evidence")}


class Problem(NamedTuple):
    log_density: object  # of points in rows
    bounds: list
    truth: float


FREE, POSITIVE = (None, None), (0, None)


def normal(x, mean, sd):
    return -(((x - mean) / sd) ** 2) / 2 - np.log(sd) - math.log(math.tau) / 2


def schools(name, centred=False):
    table = dataset(f"{name}.csv")
    y, sigma = table.y.to_numpy(), table.sigma.to_numpy()

    def log_density(x):
        mu, tau, rest = x[:, :1], x[:, 1:2], x[:, 2:]
        prior = normal(mu, 0, 5) + np.log(2 / (5 * math.pi * (1 + (tau / 5) ** 2)))
        if centred:
            return prior[:, 0] + (normal(rest, mu, tau) + normal(y, rest, sigma)).sum(1)
        return prior[:, 0] + (normal(rest, 0, 1) + normal(y, mu + tau * rest, sigma)).sum(1)

    return Problem(log_density, [FREE, POSITIVE, *[FREE] * len(y)], KNOWN[name])


def pima_columns(names=("npreg", "glu", "bmi", "ped")):
    table = dataset("pima.csv")
    x = table[list(names)]
    return np.column_stack([np.ones(len(x)), (x - x.mean()) / x.std()]), table.diabetes.to_numpy()


def pima():
    x, y = pima_columns()

    def log_density(b):
        return special.log_expit((b @ x.T) * (2 * y - 1)).sum(1) + normal(b, 0, 10).sum(1)

    return Problem(log_density, [FREE] * 5, KNOWN["pima1_prec0.01"])


def linreg30():
    table = dataset("linreg30.csv")
    x, y = table.drop(columns="y").to_numpy(), table.y.to_numpy()

    def log_density(p):
        b, tau = p[:, :-1], p[:, -1:]
        parts = normal(y, b @ x.T, tau**-0.5).sum(1) + normal(b, 0, tau**-0.5).sum(1)
        return parts + (math.log(4) + 2 * np.log(tau) - 2 * tau)[:, 0]

    return Problem(log_density, [*[FREE] * 30, POSITIVE], KNOWN["linreg30"])


def mixture5():
    table = dataset("mixture5.csv").to_numpy()

    def log_density(x):
        parts = [math.log(w) + normal(x, np.array(m), sd).sum(1) for w, sd, *m in table]
        return np.logaddexp(*parts) + normal(x, 0, 5).sum(1)

    return Problem(log_density, [FREE] * 5, KNOWN["mixture5"])


def cauchies(dim=6):
    return Problem(lambda x: -np.log1p((x - 3) ** 2).sum(1), [FREE] * dim, dim * math.log(math.pi))


def funnel(dim=10):
    def log_density(x):
        return normal(x[:, 0], 0, 3) + normal(x[:, 1:], 0, np.exp(x[:, :1] / 2)).sum(1)

    return Problem(log_density, [FREE] * dim, 0.0)


def banana():
    def log_density(x):
        return normal(x[:, ::2], 1, 1).sum(1) + normal(x[:, 1::2], x[:, ::2] ** 2, 0.2).sum(1)

    return Problem(log_density, [FREE] * 4, 0.0)


def ring():
    radial = integrate.quad(lambda r: 4 * math.pi * r**2 * stats.norm.pdf(r, 3, 0.2), 0, 9)[0]
    return Problem(
        lambda x: normal(np.linalg.norm(x, axis=1), 3, 0.2), [FREE] * 3, math.log(radial)
    )


def boundary(dim=4):
    """The likelihood lies ten standard deviations outside the bounds."""
    truth = dim * special.log_ndtr(-10)
    return Problem(lambda x: normal(x, -1, 0.1).sum(1), [POSITIVE] * dim, truth)


def switching():
    """Three normal components of equal weight. The truth sums over every allocation."""
    y = np.array([-4.2, -3.6, -4.0, 0.3, -0.2, 0.4, 4.4, 3.9, 3.5])

    def group(values):
        cov = 0.25 * np.eye(len(values)) + 16
        return stats.multivariate_normal(cov=cov).logpdf(values) if len(values) else 0.0

    groups = {
        bits: group(y[list(bits)]) for bits in itertools.product([False, True], repeat=len(y))
    }
    logs = [
        sum(groups[tuple(label == k for label in labels)] for k in range(3))
        for labels in itertools.product(range(3), repeat=len(y))
    ]

    def log_density(mu):
        rows = special.logsumexp(normal(y[:, None], mu[:, None], 0.5), axis=2) - math.log(3)
        return rows.sum(1) + normal(mu, 0, 4).sum(1)

    return Problem(log_density, [FREE] * 3, special.logsumexp(logs) - len(y) * math.log(3))


def badly_scaled():
    centres, scales = np.array([3e3, -2e-6, 1e5]), np.array([50, 1e-7, 0.01])
    return Problem(lambda x: normal(x, centres, scales).sum(1), [FREE] * 3, 0.0)


QUICK = {
    "pima": pima,
    "linreg30": linreg30,
    "mixture5": mixture5,
    "eight_schools": lambda: schools("eight_schools"),
    "centred": lambda: schools("eight_schools", centred=True),
    "cauchies": cauchies,
    "one_cauchy": lambda: cauchies(1),
    "funnel": funnel,
    "flat_funnel": lambda: funnel(2),
    "banana": banana,
    "ring": ring,
    "boundary": boundary,
    "switching": switching,
    "badly_scaled": badly_scaled,
}
SLOW = {
    "hier20": lambda: schools("hier20"),
    "hier20_centred": lambda: schools("hier20", centred=True),
    "hier100": lambda: schools("hier100"),
}

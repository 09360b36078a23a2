"""Logistic regression beside BAS, in one run: python benchmarks/glm.py [section ...]"""

import sys
import time

from regression import saved
from timing import best, has_r, header, r, report

# isort: split
import numpy as np
import pandas as pd

import oneprior as op


def simulated(p, n=500):
    rng = np.random.default_rng(p)
    x = rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))
    chances = 1 / (1 + np.exp(-x[:, :4] @ [0.5, -0.5, 0.3, 0.2]))
    frame = pd.DataFrame(x, columns=[f"x{j}" for j in range(p)])
    return frame.assign(y=1 * (rng.random(n) < chances))


def tumours():
    """Thirty highly correlated columns that nearly separate the outcomes."""
    from sklearn.datasets import load_breast_cancer

    x, y = load_breast_cancer(return_X_y=True)
    return pd.DataFrame(x, columns=[f"x{j}" for j in range(30)]).assign(y=y)


def fit(frame, **options):
    return op.regression("y ~ .", frame, family="binomial", n_jobs=1, rng=0, **options)


def peer():
    frame = simulated(12)
    jobs = [
        ("Zellner-Siow beside robust()", {}, "robust()"),
        ("g = n in both", {"prior": op.priors.GPrior()}, "g.prior(500)"),
    ]
    for job, options, theirs in jobs:
        ours = best(lambda options=options: fit(frame, **options).inclusion, repeats=9)
        if not has_r("BAS"):
            print(f"| p = 12, {job} | {ours:.3f} s; BAS is not installed | 5 times BAS | |")
            continue
        call = (
            f'f <- bas.glm(y ~ ., binomial(), d, betaprior = {theirs}, method = "deterministic", '
            "modelprior = beta.binomial(1, 1), n.models = 4096)"
        )
        seconds, *inclusion = r(
            f'library(BAS); d <- read.csv("{saved(frame)}"); '
            f"cat(min(replicate(3, system.time({call.replace('<-', '<<-')})[3])), f$probne0[-1])"
        )
        found = fit(frame, **options)
        text = (
            f"{ours:.3f} s, error {found.inclusion_error.max():.1g}; BAS {seconds:.2f} s, "
            f"inclusion within {abs(found.inclusion - inclusion).max():.2g}: "
            f"{seconds / ours:.1f} times"
        )
        report(f"p = 12, {job}", text, "5 times BAS", seconds > 5 * ours)


def sizes():
    fit(simulated(5), method="sample")  # loads the kernel
    shapes = [(8, 3000), (8, 30_000), (12, 500), (17, 500), (30, 500), (200, 500), (30, 30_000)]
    for frame in [*(simulated(*shape) for shape in shapes), tumours()]:
        start, (n, p) = time.perf_counter(), frame.drop(columns="y").shape
        found = fit(frame)
        searched = time.perf_counter()
        error = (found.coefficients.eval("mean_error / sd")[:4]).max()
        print(
            f"| {n} by {p}, {found.method} | {searched - start:.2g} s, error "
            f"{found.inclusion_error.max():.1g}, reliable {found.reliable}; coefficients "
            f"{time.perf_counter() - searched:.1g} s, to {error:.1g} sd | | |",
            flush=True,
        )


if __name__ == "__main__":
    header()
    for section in (peer, sizes):
        if section.__name__ in sys.argv or len(sys.argv) == 1:
            section()

"""Sampled subsets beside BAS: python benchmarks/sampling.py [growth] [wide] [noise]"""

import resource
import sys
import time
from pathlib import Path

from timing import has_r, header, r, report

# isort: split
import numpy as np
import pandas as pd

import oneprior as op

GROWTH = Path(__file__).parents[1] / "tests" / "datasets" / "datafls.csv"
GOAL, BAS_STEPS = 0.01, 200_000  # its steps get dearer in longer runs, so short ones favour BAS


def timed(call, *arguments, **options):
    start = time.process_time()
    result = call(*arguments, **options)
    return result, time.process_time() - start


def growth():
    """The time to a largest inclusion error of 0.01, which falls as the root of the time."""
    frame = pd.read_csv(GROWTH)

    def fit(tolerance, rng):
        options = {"prior": op.priors.GPrior(41**2), "model_prior": "uniform", "n_jobs": 1}
        return op.regression("y ~ .", frame, tolerance=tolerance, rng=rng, **options).inclusion

    def needed(runs):
        """Seconds to the goal, and the runs in words."""
        error = np.sqrt(np.mean([abs(found - truth).max() ** 2 for found, _ in runs]))
        seconds = np.mean([seconds for _, seconds in runs])
        return seconds * (error / GOAL) ** 2, f"error {error:.4f} in {seconds:.2f} s"

    truth = fit(0.0015, rng=100).to_numpy()
    ours, text = needed([timed(fit, 0.007, seed) for seed in range(8)])
    if not has_r("BAS"):
        print(f"| datafls.csv | {text}; BAS is not installed | 30 times BAS | |")
        return
    runs = [
        r(
            f'library(BAS); set.seed({seed}); d <- read.csv("{GROWTH.as_posix()}"); '
            'cat(system.time(f <- bas.lm(y ~ ., d, prior = "g-prior", alpha = 41^2, '
            f'modelprior = uniform(), method = "MCMC", MCMC.iterations = {BAS_STEPS // 2}, '
            f"burnin.iterations = {BAS_STEPS // 2}, "
            f"n.models = {BAS_STEPS // 4}))[1], f$probne0[-1])"
        )
        for seed in range(5)
    ]
    theirs, their_text = needed([(np.array(found), seconds) for seconds, *found in runs])
    measured = f"{text}; BAS {their_text}; to {GOAL}: {ours:.2f} s and {theirs:.0f} s"
    report("datafls.csv", f"{measured}, {theirs / ours:.0f} times", "30 times", theirs > 30 * ours)


def wide():
    """Neighbouring columns correlate at 0.9, and ten have slopes from 0.2 to 1."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(10_000, 500))
    for j in range(1, len(x)):
        x[j] = 0.9 * x[j - 1] + 0.19**0.5 * x[j]
    y = np.linspace(0.2, 1, 10) @ x[::1000] + rng.normal(size=500)
    frame = pd.DataFrame(x.T, columns=[f"x{j}" for j in range(len(x))]).assign(y=y)
    fit, seconds = timed(op.regression, "y ~ .", frame, n_jobs=1, rng=0)
    _, printing = timed(repr, fit)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 1024)
    measured = (
        f"{seconds:.0f} s to an error of {fit.inclusion_error.max():.4f}, {printing:.0f} s more to "
        f"print with coefficients, {megabytes:.0f} MB"
    )
    met = fit.reliable and seconds < 60 and megabytes < 1000
    report("n = 500, p = 10,000", measured, "a minute and 1 GB", met)


def noise():
    """More columns than rows and no signal: the stated errors beside those found."""
    for n, p, seeds in [(16, 26, 4), (60, 300, 4), (100, 1000, 2), (200, 2000, 2)]:
        values = np.random.default_rng(p).normal(size=(n, p + 1))
        frame = pd.DataFrame(values, columns=["y", *(f"x{j}" for j in range(p))])
        options = {"method": "sample", "n_jobs": 1}
        runs = [timed(op.regression, "y ~ .", frame, rng=seed, **options) for seed in range(seeds)]
        found, errors = np.swapaxes([(f.inclusion, f.inclusion_error) for f, _ in runs], 0, 1)
        if p < 30:
            scores = (found - op.regression("y ~ .", frame).inclusion.to_numpy()) / errors
        else:
            scores = np.diff(found, axis=0) / np.hypot(errors[1:], errors[:-1])
        print(
            f"| {n} by {p} | {np.mean([seconds for _, seconds in runs]):.1f} s, largest error "
            f"{errors.max(axis=1).mean():.2g}, {np.mean(abs(scores) < 2):.0%} within two errors, "
            f"reliable {runs[0][0].reliable} | | |",
            flush=True,
        )


if __name__ == "__main__":
    header()
    for section in sys.argv[1:] or ["growth", "wide", "noise"]:
        globals()[section]()

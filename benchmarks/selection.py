"""op.select beside projpred, and how often it suggests the right model.

python benchmarks/selection.py [gaussian | binomial | rates]
"""

import sys
import tempfile
from pathlib import Path

import timing  # isort: skip

import numpy as np
import pandas as pd
from scipy import special

import oneprior as op

SLOPES = {"gaussian": [0.6, -0.5, 0.4], "binomial": [1.3, -1.1, 0.9], "poisson": [0.5, -0.4, 0.3]}
TRUE = {"x1", "x2", "x3"}

# Both sides get the same draws and search as far. Everything else is projpred's default.
PROJPRED = """
suppressMessages({{library(rstanarm); library(projpred)}})
data <- read.csv("{folder}/data.csv")
fit <- stan_glm({formula}, "{family}", data, chains = 2, seed = 1, refresh = 0)
write.csv(as.data.frame(fit), "{folder}/draws.csv", row.names = FALSE)
reference <- get_refmodel(fit)
time <- system.time(found <- varsel(reference, method = "forward", nterms_max = 20,
                                    verbose = FALSE, seed = 1))
cat(time[["elapsed"]], sub("x", "", solution_terms(found)))
"""


def simulate(family, slopes, seed, n=200, p=20):
    rng = np.random.default_rng(seed)
    x = 0.7**0.5 * rng.normal(size=(n, p)) + 0.3**0.5 * rng.normal(size=(n, 1))
    eta = x[:, : len(slopes)] @ slopes
    if family == "gaussian":
        y = rng.normal(eta)
    else:
        y = rng.poisson(np.exp(eta)) if family == "poisson" else rng.binomial(1, special.expit(eta))
    return pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(p)]).assign(y=y)


def speed(family):
    if not timing.has_r("projpred"):
        print("projpred is not installed.")
        return
    frame = simulate(family, SLOPES[family], 0)
    formula = "y ~ " + " + ".join(frame.columns[:-1])
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(Path(folder, "data.csv"), index=False)
        code = PROJPRED.format(folder=Path(folder).as_posix(), formula=formula, family=family)
        theirs, *path = timing.r(code)
        draws = pd.read_csv(Path(folder, "draws.csv"))

    def searched():
        found = op.select(formula, frame, family=family, draws=draws, validate_search=False)
        assert len(found.table) == 21
        return found.path

    def report(job, call, target):
        ours = timing.best(call, 3)
        measured = f"{ours:.3f} s; projpred {theirs:.1f} s; ratio {theirs / ours:,.0f}"
        timing.report(f"{family}: {job}", measured, target, theirs / ours >= target)

    assert searched()[:3] == [f"x{j:.0f}" for j in path[:3]]
    report("the path and its table", searched, 100 if family == "gaussian" else 20)
    report(
        "reference, and a search in every fold",
        lambda: op.select(formula, frame, family=family, rng=0).table,
        10 if family == "gaussian" else 1,
    )


def rates():
    print("\n| Family | Rows, terms | Runs | Noise: empty | Sparse: exact | Sparse: all found |")
    print("|---|---|---|---|---|---|")
    cases = [("gaussian", 200, 20, 100), ("binomial", 200, 20, 20), ("poisson", 200, 20, 20)]
    for family, n, p, runs in cases:
        noise, sparse = (
            [
                {*op.select("y ~ .", simulate(family, b, s, n, p), family=family, rng=s).terms}
                for s in range(runs)
            ]
            for b in ([0.0], SLOPES[family])
        )
        hits = [[not t for t in noise], [t == TRUE for t in sparse], [t >= TRUE for t in sparse]]
        shares = " | ".join(f"{np.mean(hit):.0%}" for hit in hits)
        print(f"| {family} | {n}, {p} | {runs} | {shares} |", flush=True)


if __name__ == "__main__":
    timing.header()
    for job in sys.argv[1:] or ["gaussian", "binomial", "rates"]:
        rates() if job == "rates" else speed(job)

"""Every analysis on a usual input and on ones 10 and 100 times its size, and each from the shell.

python benchmarks/product.py [name ...]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import oneprior as op

ROWS = 300


def frame(n):
    rng = np.random.default_rng(n)
    table = pd.DataFrame(rng.normal(size=(n, 8)), columns=[f"x{k}" for k in range(8)])
    arm, site = rng.integers(2, size=n), rng.integers(3, size=n)
    signal = 0.5 * table.x0 - 0.3 * table.x1 + 0.2 * arm
    return table.assign(
        y=signal + rng.normal(size=n),
        ok=(signal + rng.logistic(size=n) > 0) * 1,
        events=rng.poisson(np.exp(signal)),
        arm=np.array(["old", "new"])[arm],
        site=np.array(["a", "b", "c"])[site],
    )


def custom(d):
    from numpyro import distributions as dist

    family = op.families.Custom(lambda p, x: dist.Bernoulli(logits=p["a"] + p["b"] * x), x=d.x0)
    return op.Model(family, dict.fromkeys("ab", op.priors.Normal(0, 2)), data=d.ok)


def conjugate(d):
    model = op.Model(op.families.Poisson(), op.priors.Gamma(2, 2))
    return op.compare({text: model.restrict(text) for text in ("theta > 1", "theta = 1")}, d.events)


X = " + ".join(f"x{k}" for k in range(8))
SIX = ["y", "x0", "x1", "x2", "x3", "x4"]
# From Python, and the same from the shell.
JOBS = {
    "compare": (conjugate, None),
    "ttest": (lambda d: op.ttest(d.y), ["ttest", "y"]),
    "sequential": (lambda d: op.sequential(d.y), ["sequential", "y"]),
    "correlation": (lambda d: op.correlation(d.y, d.x0), ["correlation", "y", "x0"]),
    "proportion": (lambda d: op.proportion(d.ok.sum(), len(d)), ["proportion", "ok"]),
    "contingency": (
        lambda d: op.contingency(pd.crosstab(d.arm, d.site)),
        ["contingency", "arm", "site"],
    ),
    "anova": (lambda d: op.anova("y ~ arm * site", d, rng=0), ["anova", "y ~ arm * site"]),
    "regression": (lambda d: op.regression(f"y ~ {X}", d, rng=0), ["regression", f"y ~ {X}"]),
    "logistic": (
        lambda d: op.regression(f"ok ~ {X}", d, family="binomial", rng=0),
        ["regression", f"ok ~ {X}", "--family", "binomial"],
    ),
    "select": (lambda d: op.select(f"y ~ {X}", d, rng=0), ["select", f"y ~ {X}"]),
    "graph": (lambda d: op.graph(d[SIX], rng=0), ["graph", "--columns", *SIX]),
    "sensitivity": (
        lambda d: op.sensitivity(op.regression(f"y ~ {X}", d, rng=0)),
        ["regression", f"y ~ {X}", "--sensitivity"],
    ),
    "report": (
        lambda d: op.report(op.regression(f"y ~ {X}", d, rng=0), FOLDER / "a.html"),
        ["regression", f"y ~ {X}", "--report", "b.html"],
    ),
    "Custom evidence": (lambda d: custom(d).evidence(rng=0), None),
    "Custom, Jeffreys": (lambda d: custom(d).restrict("b = 0", "jeffreys").evidence(rng=0), None),
    "Custom, KL": (lambda d: custom(d).restrict("b = 0", "kl").evidence(rng=0), None),
}


def seconds(call):
    start = time.perf_counter()
    call()
    return f"{time.perf_counter() - start:.2g} s"


def main(names):
    frames = [frame(ROWS * times) for times in (1, 10, 100)]
    frames[0].to_csv(FOLDER / "data.csv", index=False)
    print("| Job | Shell, 300 rows | Python, 300 | 3,000 | 30,000 |\n|---|---|---|---|---|")
    for name in names:
        job, words = JOBS[name]
        repr(job(frames[0]))
        command = words and [sys.executable, "-m", "oneprior", words[0], "data.csv", *words[1:]]
        cold = command and seconds(
            lambda c=command: subprocess.run(c, cwd=FOLDER, check=True, stdout=subprocess.DEVNULL)
        )
        warm = [seconds(lambda d=d, job=job: repr(job(d))) for d in frames]
        print(f"| {name} | {cold or ''} | {' | '.join(warm)} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        FOLDER = Path(folder)
        main(sys.argv[1:] or JOBS)

"""Evidence beside NumPyro's NUTS with R's bridgesampling, dynesty and PyMC's SMC.

python benchmarks/evidence.py [problem ...]. Each tool runs in a process of its own: cold, from
the start of that process, and then warm.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import timing  # isort: skip

import numpy as np

TESTS = Path(__file__).parents[1] / "tests"
sys.path.insert(0, str(TESTS))
QUICK, HARD = ["radiata1", "pima1_prec0.01", "linreg30"], ["eight_schools", "hier100", "mixture5"]

# Log posteriors of the parameters p, in the order of the NumPyro model, given x and y.
IN_R = {
    "radiata": """dgamma(p[1], 3, 180000, log=T) + dnorm(p[2], 3000, (.06 * p[1])^-.5, log=T) +
        dnorm(p[3], 185, (6 * p[1])^-.5, log=T) +
        sum(dnorm(y, p[2] + p[3] * x, p[1]^-.5, log=T))""",
    "logistic": "sum(dnorm(p, 0, 10, log=T)) + sum(plogis((2 * y - 1) * x %*% p, log.p=T))",
    "linear": """dgamma(p[1], 3, 2, log=T) + sum(dnorm(p[-1], 0, p[1]^-.5, log=T)) +
        sum(dnorm(y, x %*% p[-1], p[1]^-.5, log=T))""",
    "schools": """dnorm(p[1], 0, 5, log=T) + log(2) + dcauchy(p[2], 0, 5, log=T) +
        sum(dnorm(p[-(1:2)], log=T)) + sum(dnorm(y, p[1] + p[2] * p[-(1:2)], x, log=T))""",
    "mixture": """sum(dnorm(p, 0, 5, log=T)) + log(1e-300 + sum(sapply(1:2, function(k)
        x[k, 1] * prod(dnorm(p, x[k, 3:7], x[k, 2])))))""",
}


def ours(function, *arguments, tolerance=None):
    import oneprior as op

    model = op.from_numpyro(function, *arguments)
    for seed in range(4):
        found = model.evidence(rng=seed, tolerance=tolerance)
        yield found.log, found.error, 0.0


def nuts_and_bridge(function, *arguments):
    """Four chains of 1,000 draws after as many of warm-up. R's start-up counts only when cold."""
    import jax
    import numpyro
    from numpyro.infer import MCMC, NUTS

    numpyro.enable_x64()
    sampler = MCMC(
        NUTS(function),
        num_warmup=1000,
        num_samples=1000,
        num_chains=4,
        chain_method="vectorized",
        progress_bar=False,
    )
    order = ["mu", "tau", "alpha", "beta", "b", "eta", "theta"]

    @jax.jit
    def draw(key):
        sampler.run(key, *arguments)
        return sampler.get_samples()

    for seed in range(4):
        draws = draw(jax.random.key(seed))
        columns = {name: np.reshape(draws[name], (4000, -1)) for name in order if name in draws}
        lows = [("0" if name == "tau" else "-Inf") for name, c in columns.items() for _ in c.T]
        before = time.perf_counter()
        with tempfile.TemporaryDirectory() as folder:
            for name, table in zip(
                "dxy", [np.hstack([*columns.values()]), *arguments[:2], [0]], strict=False
            ):
                np.savetxt(f"{folder}/{name}", table)
            log, error, seconds = timing.r(f"""
                read <- function(name) as.matrix(read.table(file.path("{folder}", name)))
                d <- read("d"); x <- drop(read("x")); y <- drop(read("y"))
                lb <- setNames(c({",".join(lows)}), colnames(d))
                z <- loadNamespace("bridgesampling")
                took <- system.time(b <- bridgesampling::bridge_sampler(d, lb=lb, ub=abs(lb) + Inf,
                    log_posterior=function(p, data) {{ {IN_R[function.__name__]} }},
                    data=NULL, silent=T))
                cat(sprintf("%.8f", c(b$logml, bridgesampling::error_measures(b)$cv, took[3])))""")
        yield log, error, bool(seed) * (time.perf_counter() - before - seconds)


def nested(function, x, y=None, sd=None):
    import dynesty
    from scipy import special

    def place(u):
        z = special.ndtri(u)
        if function.__name__ != "radiata":
            return z * sd
        tau = special.gammaincinv(3, u[0]) / 180000
        return np.array([tau, 3000 + z[1] / (0.06 * tau) ** 0.5, 185 + z[2] / (6 * tau) ** 0.5])

    def normal(gaps, sd):
        return (-((gaps / sd) ** 2) / 2 - np.log(sd * (2 * np.pi) ** 0.5)).sum(axis=-1)

    fits = {
        "radiata": lambda p: normal(y - p[1] - p[2] * x, p[0] ** -0.5),
        "logistic": lambda p: special.log_expit((2 * y - 1) * (x @ p)).sum(),
    }
    for seed in range(2 * (function.__name__ in fits)):
        dim = 3 if function.__name__ == "radiata" else 5
        sampler = dynesty.NestedSampler(
            fits[function.__name__], place, dim, rstate=np.random.default_rng(seed)
        )
        sampler.run_nested(print_progress=False)
        yield sampler.results.logz[-1], sampler.results.logzerr[-1], 0.0


def smc(function, x, y=None, sd=None):
    if function.__name__ not in ("radiata", "logistic", "linear"):
        return
    import pymc as pm

    with pm.Model():
        if function.__name__ == "logistic":
            pm.Bernoulli("y", logit_p=x @ pm.Normal("b", 0, sd, shape=x.shape[1]), observed=y)
        else:
            spread = pm.Gamma("tau", 3, 2 if x.ndim > 1 else 180000) ** -0.5
            if x.ndim > 1:
                mean = x @ pm.Normal("b", 0, spread, shape=x.shape[1])
            else:
                mean = (
                    pm.Normal("a", 3000, spread / 0.06**0.5)
                    + pm.Normal("b", 185, spread / 6**0.5) * x
                )
            pm.Normal("y", mean, spread, observed=y)
        for seed in range(2):
            found = pm.sample_smc(
                chains=2,
                cores=1,
                random_seed=seed,
                progressbar=False,
                compute_convergence_checks=False,
                return_inferencedata=False,
            )
            logs = [float(np.ravel(chain)[-1]) for chain in found.report.log_marginal_likelihood]
            yield np.mean(logs), np.std(logs), 0.0


TOOLS = {
    "oneprior": ours,
    "NUTS and bridgesampling": nuts_and_bridge,
    "dynesty": nested,
    "PyMC SMC": smc,
}


def run(tool, name, launched, tolerance):
    import models
    from problems import KNOWN

    options = {"tolerance": float(tolerance)} if float(tolerance) else {}
    start, rows = time.perf_counter() - (time.time() - float(launched)), []
    for log, error, spared in TOOLS[tool](*models.problem(name), **options):
        rows.append([time.perf_counter() - start - spared, float(log - KNOWN[name]), float(error)])
        start = time.perf_counter()
    print(json.dumps(rows))


def row(name, tool, tolerance=0):
    """Prints one tool's figures, and gives its stated error."""
    command = [sys.executable, __file__, "--run", tool, name, str(time.time()), str(tolerance)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        print(f"| {name} | {tool} | did not run: {done.stderr.strip().splitlines()[-1]} |")
    elif rows := json.loads(done.stdout.splitlines()[-1]):
        cold, warm, (_, miss, error) = rows[0][0], min(row[0] for row in rows[1:]), rows[-1]
        tool += f", tolerance {tolerance:.2g}" if tolerance else ""
        print(
            f"| {name} | {tool} | {cold:.1f} s | {warm:.2g} s | {miss:.2g} | {error:.2g} |",
            flush=True,
        )
        return error
    return None


def main(names):
    print("| Problem | Tool | Cold | Warm | Miss | Stated error |\n|---|---|---|---|---|---|")
    for name in names:
        errors = [row(name, tool) for tool in TOOLS]
        if name in QUICK and any(errors[1:]):
            row(name, "oneprior", min(filter(None, errors[1:])))


if __name__ == "__main__":
    run(*sys.argv[2:]) if sys.argv[1:2] == ["--run"] else main(sys.argv[1:] or QUICK + HARD)

"""Regression beside its peers, in one run: python benchmarks/regression.py [section ...]"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import best, has_r, header, r, report

# isort: split
import numpy as np
import pandas as pd

import oneprior as op
from oneprior.priors import GPrior, HyperG, HyperGN, ZellnerSiow

COMMAND = [sys.executable, "-m", "oneprior"]
SCRATCH = tempfile.TemporaryDirectory()


def simulated(p, n=200):
    rng = np.random.default_rng(p)
    x = rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))
    frame = pd.DataFrame(x, columns=[f"x{j}" for j in range(p)])
    return frame.assign(y=x[:, ::5].sum(axis=1) / 3 + rng.normal(size=n))


def saved(frame):
    path = Path(SCRATCH.name) / "data.csv"
    frame.to_csv(path, index=False)
    return path.as_posix()


def fit(frame, n_jobs=1, **options):
    return op.regression("y ~ .", frame, n_jobs=n_jobs, model_prior="uniform", **options)


def peers():
    bas = (
        'bas.lm(y ~ ., d, prior = "{}", alpha = {}, modelprior = uniform(), n.models = 2^{}, '
        'method = "deterministic")'
    )
    bms = 'bms(d[c(21, 1:20)], g = "UIP", mprior = "uniform", mcmc = "enumerate", user.int = FALSE)'
    jobs = [
        ("BAS", 20, GPrior(), bas.format("g-prior", 200, 20), "f$probne0[-1]", 200),
        ("BMS", 20, GPrior(), bms, "coef(f, order.by.pip = FALSE)[, 1]", 900),
        ("BAS", 18, ZellnerSiow(), bas.format("JZS", 1, 18), "f$probne0[-1]", 500),
    ]
    for peer, p, prior, call, inclusion, target in jobs:
        job = f"p = {p}, {prior!r}, with coefficients"
        if not has_r(peer):
            print(f"| {job} | {peer} is not installed | {target} times {peer} | |")
            continue
        frame = simulated(p)
        search, averages, *theirs = r(
            f'library({peer}); d <- read.csv("{saved(frame)}"); '
            f"cat(system.time(f <- {call})[3], system.time(coef(f))[3], {inclusion})"
        )
        ours = best(lambda: fit(frame, prior=prior).coefficients, 9)  # noqa: B023
        assert abs(fit(frame, prior=prior).inclusion - theirs).max() < 1e-5
        ratio = (search + averages) / ours
        measured = (
            f"{1e3 * ours:.0f} ms; {peer} {search + averages:.1f} s: {ratio:.0f} times "
            f"({search / ours:.0f} times its search alone)"
        )
        report(job, measured, f"{target} times {peer}", ratio >= target)


def kernel():
    values, out = np.linspace(0.5, 2, 2**14), np.empty(2**14)
    floor = best(lambda: np.exp(np.log(values, out=out), out=out), 2000) / len(values)
    frame = simulated(26)
    plain = best(lambda: fit(frame, prior=GPrior()).inclusion)
    each = plain / 2**26
    measured = (
        f"{1e9 * each:.1f} ns a subset; log and exp {1e9 * floor:.1f} ns: {each / floor:.1f} times"
    )
    report("p = 26, GPrior(), inclusion", measured, "at most 5 times", each <= 5 * floor)
    slowest = max(
        best(lambda: fit(frame, prior=prior, rule=rule).inclusion, 2)  # noqa: B023
        for prior in (GPrior(), ZellnerSiow(), HyperG(), HyperGN())
        for rule in ("jeffreys", "kl")
    )
    ratio = slowest / plain
    report("p = 26, the slowest prior and rule", f"{ratio:.2f} times that", "at most 2", ratio <= 2)
    gain = plain / best(lambda: fit(frame, 2, prior=GPrior()).inclusion)
    same = fit(frame, 2).terms.equals(fit(frame).terms)
    measured = f"{gain:.2f} times one core, {'identical' if same else 'different'} answer"
    report("p = 26, two cores", measured, "1.7 times", gain >= 1.7 and same)


def billion():
    command = [*COMMAND, "regression", saved(simulated(30)), "y ~ ."]
    # A small process starts it, since a child's peak memory counts from its parent's.
    watcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=-3, check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    start = time.perf_counter()
    peak = int(subprocess.check_output([sys.executable, "-c", watcher, *command]))
    seconds, megabytes = (
        time.perf_counter() - start,
        peak / (2**20 if sys.platform == "darwin" else 1024),
    )
    measured = f"{megabytes:.0f} MB, {seconds:.0f} s on {os.cpu_count()} cores"
    report("p = 30, the command, with coefficients", measured, "500 MB", megabytes <= 500)

    default = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, preexec_fn=default) as running:
        time.sleep(4)
        running.send_signal(signal.SIGINT)
        start = time.perf_counter()
    delay = time.perf_counter() - start
    report("p = 30, Ctrl-C", f"stops in {delay:.2f} s", "at once", delay < 0.3)


def rows():
    frame = simulated(20, 10**6)
    matrix = frame.to_numpy()

    def cross_products():
        centred = matrix - matrix.mean(axis=0)
        return centred.T @ centred

    raw, centred = best(lambda: matrix.T @ matrix), best(cross_products)
    ours, few = best(lambda: fit(frame).inclusion), best(lambda: fit(frame[:200]).inclusion)
    measured = (
        f"{1e3 * ours:.0f} ms, of which {1e3 * few:.0f} ms as for 200 rows; NumPy's cross-products "
        f"{1e3 * centred:.0f} ms centred, {1e3 * raw:.0f} ms uncentred"
    )
    report("10^6 rows, p = 20, inclusion", measured, "little more", ours < 1.5 * centred)


def start_up():
    crime = Path(__file__).parents[1] / "examples" / "uscrime_log.csv"
    for job, command, target in [
        ("`import oneprior`", [sys.executable, "-c", "import oneprior"], 0.3),
        ("`oneprior --help`", [*COMMAND, "--help"], 0.3),
        ("The command on the crime data", [*COMMAND, "regression", crime, "y ~ ."], 3),
    ]:
        seconds = best(lambda: subprocess.check_output(command))  # noqa: B023
        report(job, f"{seconds:.2f} s", f"{target} s", seconds < target)


if __name__ == "__main__":
    header()
    for section in sys.argv[1:] or ["peers", "kernel", "billion", "rows", "start_up"]:
        globals()[section]()

"""How well edge probabilities agree between seeds, and how soon, beside BDgraph.

    python benchmarks/graphs.py [CASE ...]

Every case has 200 rows and runs on one core with the defaults, except that chains which have not
converged are stopped at about the time allowed.
"""

import sys
import tempfile
import time
from pathlib import Path

import timing  # isort: skip

import networkx as nx
import numpy as np

import oneprior as op
from oneprior.search.graphs import sampled

CASES = {
    "path-30": nx.path_graph(30),
    "tree-30": nx.barabasi_albert_graph(30, 1, seed=0),
    "cycle-30": nx.cycle_graph(30),
    "sparse-30": nx.gnm_random_graph(30, 30, seed=0),
    "medium-30": nx.gnm_random_graph(30, 45, seed=0),
    "dense-30": nx.gnm_random_graph(30, 87, seed=0),
    "path-100": nx.path_graph(100),
    "sparse-100": nx.gnm_random_graph(100, 100, seed=0),
}
BDGRAPH = """
suppressMessages(library(BDgraph)); x <- as.matrix(read.table("{file}"))
run <- function(seed) {{
    set.seed(seed)
    capture.output(fit <- bdgraph(x, cores = 1, verbose = FALSE))
    plinks(fit, round = 6)
}}
seconds <- system.time({{ a <- run(1); b <- run(2) }})[["elapsed"]] / 2
cat(seconds, max(abs(a - b)))
"""


def simulate(graph, n=200):
    """Concentrations of ±0.3 on the edges, and a diagonal of 1 or enough to be definite."""
    rng = np.random.default_rng(0)
    upper = np.triu(nx.to_numpy_array(graph)) * rng.choice([-0.3, 0.3], (len(graph),) * 2)
    off = upper + upper.T
    concentration = off + max(1, 0.2 - np.linalg.eigvalsh(off)[0]) * np.eye(len(graph))
    return rng.multivariate_normal(np.zeros(len(graph)), np.linalg.inv(concentration), n)


def bdgraph(rows):
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(file := Path(folder, "rows.txt"), rows)
        return timing.r(BDGRAPH.format(file=file.as_posix()))


def seeds(name):
    rows, start = simulate(CASES[name]), time.perf_counter()
    sampled.PATIENCE = 1.2e7 if rows.shape[1] <= 30 else 1e8
    first, second = (op.graph(rows, n_jobs=1, rng=seed) for seed in (1, 2))
    seconds = (time.perf_counter() - start) / 2
    gap = (first.edges - second.edges).abs().max(axis=None)
    measured = f"{gap:.3f} in {seconds:.1f} s"
    if not (first.reliable and second.reliable):
        measured += ", stopped"
    if rows.shape[1] > 30:
        timing.report(name, measured, "0.1 in 60 s", gap <= 0.1 and seconds <= 60)
    elif timing.has_r("BDgraph"):
        theirs, their_gap = bdgraph(rows)
        measured += f"; BDgraph {their_gap:.2f} in {theirs:.1f} s"
        timing.report(name, measured, "0.03 in BDgraph's time", gap <= 0.03 and seconds <= theirs)
    else:
        print(f"| {name} | {measured} | BDgraph is not installed | |")


def seven():
    rows = simulate(nx.cycle_graph(7))
    seconds = timing.best(lambda: op.graph(rows).edges, repeats=2)
    exact, fit = op.graph(rows), op.graph(rows, method="sample", n_jobs=1, rng=0)
    gaps = (fit.inclusion - exact.inclusion).abs()
    worst = (gaps / fit.inclusion_error).max()
    measured = f"within {gaps.max():.4f}, or {worst:.1f} errors; enumeration takes {seconds:.2f} s"
    timing.report("7 variables, sampled and enumerated", measured, "within 4 errors", worst <= 4)


if __name__ == "__main__":
    timing.header()
    seven()  # which also compiles the kernel
    op.graph(simulate(nx.path_graph(65)), tolerance=0.5, rng=0)  # and this, for wider sets
    for case in sys.argv[1:] or CASES:
        seeds(case)

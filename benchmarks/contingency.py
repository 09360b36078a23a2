"""Tables and Gaussians: speed against BayesFactor, KL projection at any n, misleading evidence."""

import math
import sys

import timing

# isort: split
import numpy as np

import oneprior as op

TABLES = {
    "2 x 2": [[41, 21], [48, 50]],
    "4 x 4": [[20, 68, 5, 15], [94, 7, 16, 10], [84, 119, 29, 54], [17, 26, 14, 14]],
}
PLANS = {
    "joint": '"jointMulti"',
    "rows": '"indepMulti", fixedMargin="rows"',
    "poisson": '"poisson"',
    "hypergeometric": '"hypergeom"',
}


def each(call, times=200):
    return timing.best(lambda: [call() for _ in range(times)]) / times


def peer(table, plan):
    cells = ",".join(map(str, np.ravel(table)))
    return timing.r(f"""
        suppressMessages(library(BayesFactor)); x <- matrix(c({cells}), {len(table)}, byrow=TRUE)
        f <- function() system.time(for (i in 1:100) contingencyTableBF(x, {PLANS[plan]}))[3]
        cat(min(replicate(4, f())) / 100)
    """)[0]


def speed():
    timing.header()
    compared = timing.has_r("BayesFactor")
    for name, plan in [*(("2 x 2", plan) for plan in PLANS), ("4 x 4", "joint")]:
        table = np.array(TABLES[name])
        ours = each(lambda t=table, p=plan: op.contingency(t, sampling=p).bayes_factor())
        ratio = peer(table, plan) / ours if compared else math.nan
        measured = f"{ours * 1e6:.0f} µs, {ratio:.0f} times BayesFactor"
        timing.report(f"{name}, {plan}", measured, "10 times", ratio >= 10)
    stack = np.random.default_rng(0).poisson(20, (100_000, 2, 2))
    seconds = timing.best(lambda: op.contingency(stack).bayes_factor())
    timing.report("100,000 tables of 2 x 2", f"{seconds * 10:.2f} µs a table", "", True)
    rows = np.random.default_rng(0).normal(size=(50, 3))
    for name, full, data in (
        ("4 x 4 table", table_model((4, 4)), np.array(TABLES["4 x 4"])),
        ("3 Gaussian variables", gaussian_model(3), rows),
    ):

        def compare(full=full, data=data):
            return op.compare({"a": full, "b": full.restrict(op.Independent(), "jeffreys")}, data)

        seconds = each(compare)
        timing.report(
            f"Restrict and compare, {name}", f"{seconds * 1e3:.2f} ms", "1 ms", seconds < 1e-3
        )


def table_model(shape):
    return op.Model(op.families.Table(), op.priors.Dirichlet(np.ones(shape)))


def gaussian_model(p):
    return op.Model(op.families.MultivariateNormal(0), op.priors.InverseWishart(p + 2, np.eye(p)))


def projection():
    print("| Mutual independence in | Error at n = 50 | Seconds | At n = 10^6 | Seconds |")
    print("|---|---|---|---|---|")
    rng = np.random.default_rng(0)
    for size in [(2, 2), (3, 3), (5, 5), (10, 10), (2, 2, 2, 2), 2, 3, 5, 10]:
        cells = []
        for n in (50, 10**6):
            if isinstance(size, int):
                name, full = f"{size} Gaussian variables", gaussian_model(size)
                data = rng.normal(size=(n, size))
            else:
                name, full = " x ".join(map(str, size)), table_model(size)
                data = rng.multinomial(n, rng.dirichlet(np.ones(math.prod(size)))).reshape(size)
            found, small = [], full.restrict(op.Independent(), "kl")
            seconds = timing.best(
                lambda s=small, d=data, f=found: f.append(s.evidence(d, rng=0)), 1
            )
            flag = "" if found[0].reliable else " (not reliable)"
            cells += [
                f"{found[0].error:.4f}{flag}" if found[0].error else "exact",
                f"{seconds:.2g}",
            ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def simulate(rng, rows, columns, n, spread, size=4000):
    """Tables with about these margins, whose log cells gain normal noise of this spread."""
    cells = np.outer(rows, columns) * np.exp(
        spread * rng.normal(size=(size, len(rows), len(columns)))
    )
    flat = cells.reshape(size, -1)
    tables = rng.multinomial(n, flat / flat.sum(1, keepdims=True)).reshape(cells.shape)
    return tables[(tables.any(1).sum(1) > 1) & (tables.any(2).sum(1) > 1)]


def misleading():
    rules, rng = ["jeffreys", "hyper-markov", "gunel-dickey"], np.random.default_rng(0)
    print(f"| Table | n | {' | '.join(rules)} |\n|---|---|---|---|---|")
    for name, rows, columns, sizes in (
        ("2 x 2, even", [1, 1], [1, 1], (20, 200, 5000)),
        ("2 x 2, groups 1 : 9", [1, 9], [1, 1], (50, 1000)),
        ("2 x 2, outcome 2%", [1, 1], [1, 49], (200, 2000)),
        ("2 x 2, both 5%", [1, 19], [1, 19], (200, 2000)),
        ("4 x 4, even", [1] * 4, [1] * 4, (50, 500)),
        ("4 x 4, halving", 0.5 ** np.arange(4), 0.5 ** np.arange(4), (50, 500)),
        ("10 x 10, even", [1] * 10, [1] * 10, (200, 5000)),
        ("10 x 10, 1 / rank", 1 / np.arange(1, 11), 1 / np.arange(1, 11), (200, 5000)),
        ("10 x 10, halving", 0.5 ** np.arange(10), 0.5 ** np.arange(10), (200, 5000)),
        ("30 x 30, 1 / rank", 1 / np.arange(1, 31), 1 / np.arange(1, 31), (1000, 50_000)),
    ):
        for n in sizes:
            null, real = (
                op.contingency(simulate(rng, rows, columns, n, s)).rules for s in (0, 0.7)
            )
            shares = (
                f"{np.mean(null[rule].log > math.log(10)):.1%} / "
                f"{np.mean(real[rule].log < -math.log(10)):.1%}"
                for rule in rules
            )
            print(f"| {name} | {n:,} | {' | '.join(shares)} |", flush=True)


if __name__ == "__main__":
    for part in (speed, projection, misleading):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
            print()

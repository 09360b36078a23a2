"""The everyday tests beside pingouin and BayesFactor, in one run: python benchmarks/tests.py"""

import time
import timeit

from timing import has_r, header, r, report

# isort: split
import numpy as np
import pingouin

import oneprior as op

RNG = np.random.default_rng(0)
X, Y = RNG.normal(0.3, 1, 50), RNG.normal(size=50)
T, N = [-0.15, 2.39, 2.42, 2.43], [100, 150, 97, 99]
GENES = 100_000

# Our call, and BayesFactor's. With an interval, both weigh its inside and its outside.
SCALAR = {
    "t test from t and n": (lambda: op.ttest_from_stats(2.5, 50), "ttest.tstat(2.5, 50)"),
    "The same, one-sided": (
        lambda: op.ttest_from_stats(2.5, 50, alternative="greater"),
        "ttest.tstat(2.5, 50, nullInterval = c(0, Inf))",
    ),
    "The same, interval": (
        lambda: op.ttest_from_stats(2.5, 50, interval=(-0.2, 0.2)),
        "for (out in c(F, T)) ttest.tstat(2.5, 50, nullInterval = c(-.2, .2), complement = out)",
    ),
    "Paired t test": (lambda: op.ttest(X, Y, paired=True), "ttestBF(x, y, paired = TRUE)"),
    "Two-sample t test": (lambda: op.ttest(X, Y), "ttestBF(x, y)"),
    "Two-sample, interval": (
        lambda: op.ttest(X, Y, interval=(-0.2, 0.2)),
        "ttestBF(x, y, nullInterval = c(-.2, .2))",
    ),
    "Meta-analysis of 4": (lambda: op.meta_ttest(T, N), "meta.ttestBF(t, n)"),
    "Correlation": (lambda: op.correlation(X, Y), "correlationBF(x, y)"),
    "Correlation, one-sided": (
        lambda: op.correlation(X, Y, alternative="greater"),
        "correlationBF(x, y, nullInterval = c(0, 1))",
    ),
    "Proportion": (lambda: op.proportion(15, 25), "proportionBF(15, 25, .5)"),
    "Proportion, interval": (
        lambda: op.proportion(15, 25, interval=(0.4, 0.6)),
        "proportionBF(15, 25, .5, nullInterval = c(.4, .6))",
    ),
    # BayesFactor's nearest tests to these two have other priors.
    "Two proportions": (
        lambda: op.two_proportions(100, 1000, 130, 1000),
        'contingencyTableBF(matrix(c(100, 130, 900, 870), 2), "indepMulti", "rows")',
    ),
    "Two rates": (lambda: op.two_rates(30, 2, 45, 2), "proportionBF(30, 75, .5)"),
}


def each(call, number, repeat=7):
    """Processor time, as R's is, so that other work on the machine matters less."""
    return min(timeit.repeat(call, timer=time.process_time, number=number, repeat=repeat)) / number


def ours(test, number):
    return each(lambda: test().bayes_factor(), number)


def beside_pingouin():
    calls = (
        lambda: pingouin.bayesfactor_ttest(2.5, 50),
        lambda: op.ttest_from_stats(2.5, 50).bayes_factor(),
    )
    peer, one = np.min([[each(call, 50) for call in calls] for _ in range(20)], axis=0)
    measured = f"{one * 1e6:.0f} µs; pingouin {peer * 1e6:.0f} µs"
    report("One two-sided t test", measured, "no slower", one <= peer)
    x, y = RNG.normal(size=(2, 10, GENES))
    x[:, ::10] += 2
    t = op.ttest(x, y).statistics["t"]
    sample = t[:500].tolist()
    theirs = [pingouin.bayesfactor_ttest(value, 10, 10, r=0.5**0.5) for value in sample]
    np.testing.assert_allclose(op.ttest_from_stats(sample, 10, 10).bayes_factor(), theirs, 1e-5)
    peer = each(lambda: [pingouin.bayesfactor_ttest(value, 10, 10) for value in sample], 1) / 500
    jobs = {"t": lambda: op.ttest_from_stats(t, 10, 10), "2 × 10 values": lambda: op.ttest(x, y)}
    for source, test in jobs.items():
        one = ours(test, 1) / GENES
        measured = f"{one * 1e6:.2f} µs a test; pingouin {peer * 1e6:.0f} µs: {peer / one:.0f}×"
        report(f"{GENES:,} t tests from {source}", measured, "50×", peer >= 50 * one)


def beside_bayes_factor():
    if not has_r("BayesFactor"):
        print("BayesFactor is not installed.")
        return
    vectors = {"x": X.tolist(), "y": Y.tolist(), "t": T, "n": N}
    code = ["suppressMessages(library(BayesFactor))"]
    code += [f"{name} <- c({str(values)[1:-1]})" for name, values in vectors.items()]
    code += ["cpu <- function(f) sum(system.time(for (i in 1:20) f())[1:2]) / 20"]
    code += ["time <- function(f) min(replicate(5, cpu(f)))"]
    code += [f'cat(time(function() {call}), "")' for _, call in SCALAR.values()]
    rounds = [[ours(test, 10) for test, _ in SCALAR.values()] for _ in range(10)]
    for job, one, peer in zip(SCALAR, np.min(rounds, axis=0), r("; ".join(code)), strict=True):
        measured = f"{one * 1e6:.0f} µs; BayesFactor {peer * 1e6:.0f} µs: {peer / one:.0f}×"
        report(job, measured, "10×", peer >= 10 * one)


def without_peers(size=1000):
    t, k = RNG.normal(size=size), RNG.binomial(1000, 0.1, (2, size))
    informed = op.priors.StudentT(3, 0.35, 0.1)
    jobs = {
        "t, one-sided": lambda i: op.ttest_from_stats(t[i], 50, alternative="less"),
        "t, interval": lambda i: op.ttest_from_stats(t[i], 50, interval=(-0.2, 0.2)),
        "t, informed prior": lambda i: op.ttest_from_stats(t[i], 50, prior=informed),
        "t, unequal variances": lambda i: op.ttest_from_stats(t[i], 50, 30, sd_ratio=2),
        "Correlation": lambda i: op.correlation_from_stats(t[i] / 7, 50),
        "Proportion": lambda i: op.proportion(k[0, i], 1000, 0.1),
        "Two proportions": lambda i: op.two_proportions(k[0, i], 1000, k[1, i], 1000),
        "Two proportions, one-sided": lambda i: op.two_proportions(
            k[0, i], 1000, k[1, i], 1000, alternative="less"
        ),
        "Two proportions, Beta prior": lambda i: op.two_proportions(
            k[0, i], 1000, k[1, i], 1000, prior=op.priors.Beta(1, 1)
        ),
        "Two rates": lambda i: op.two_rates(k[0, i], 1, k[1, i], 1),
    }
    print(f"\n| Test | Alone | Each of {size:,} |\n|---|---|---|")
    for job, test in jobs.items():
        alone, many = (each(lambda i=i, test=test: test(i), 1, 4) for i in (0, slice(None)))
        print(f"| {job} | {alone * 1e6:.0f} µs | {many / size * 1e6:.1f} µs |", flush=True)


if __name__ == "__main__":
    header()
    beside_pingouin()
    beside_bayes_factor()
    without_peers()

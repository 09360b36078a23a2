"""One result of each kind, made on first use."""

from functools import cache

import numpy as np
from samples import dataset, simulated

import oneprior as op

GAIN = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4]
COUNTS = [[9, 2], [3, 8]]


def coin():
    full = op.Model(op.families.Bernoulli(), op.priors.Beta(1, 1))
    models = {"able": full.restrict("theta > 1/2"), "guess": full.restrict("theta = 1/2")}
    return op.compare(models, [1] * 17 + [0] * 3)


def table():
    return op.Model(op.families.Table(), op.priors.Dirichlet([[3, 2], [1.5, 4]]))


MAKERS = {
    "ttest": lambda: op.ttest(GAIN),
    "interval": lambda: op.ttest(GAIN, interval=(-0.2, 0.2)),
    "tests": lambda: op.ttest_from_stats(np.array([0.1, 2.6, 9.0]), 60),
    "meta": lambda: op.meta_ttest([-0.15, 2.39, 2.42], [100, 150, 97], alternative="greater"),
    "sequential": lambda: op.sequential(GAIN),
    "correlation": lambda: op.correlation_from_stats(0.95, 900),
    "proportion": lambda: op.proportion(682, 925, p0=0.75),
    "two_proportions": lambda: op.two_proportions(30, 100, 48, 100),
    "two_rates": lambda: op.two_rates(30, 100, 33, 90),
    "design": lambda: op.design_analysis(0.5, [50, 200], rng=0),
    "contingency": lambda: op.contingency(COUNTS, rng=0),
    "coin": coin,
    "table": lambda: op.compare(
        {"any": (full := table()), "apart": full.restrict(op.Independent(0, 1), "jeffreys")}, COUNTS
    ),
    "rules": lambda: op.compare_rules(
        table(), op.Independent(0, 1), COUNTS, rules=["jeffreys", "hyper-markov", "gunel-dickey"]
    ),
    "regression": lambda: op.regression("rating ~ .", dataset("attitude.csv"), rng=0),
    "glm": lambda: op.regression(
        "carb ~ hp + wt + am", dataset("mtcars.csv"), family="poisson", rng=0
    ),
    "select": lambda: op.select("y ~ .", simulated(80, 5), rng=0),
    "anova": lambda: op.anova("len ~ supp * C(dose)", dataset("toothgrowth.csv"), rng=0),
    "graph": lambda: op.graph(simulated(60, 3)),
    "hypotheses": lambda: op.hypotheses(result("anova"), ["dose[0.5] < dose[1] < dose[2]"], rng=0),
}


@cache
def result(name):
    return MAKERS[name]()

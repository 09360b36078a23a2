"""How often a Bayes factor over 10 points the wrong way: python benchmarks/misleading.py

Each design is simulated under the null, under a small effect and under a medium one.
"""

import numpy as np
from scipy import special

import oneprior as op

STUDIES = 4000
RNG = np.random.default_rng(0)
# Small and medium, by convention.
DELTAS, RHOS, RATIOS = (0.2, 0.5), (0.1, 0.3), (1.5, 2.0)


def normal(n):
    return RNG.normal(size=(n, STUDIES))


def skewed(n):
    return RNG.exponential(size=(n, STUDIES)) - 1


def one_sample(n, noise=normal):
    return lambda delta: op.ttest(delta + noise(n)), DELTAS


def two_sample(n1, n2, sd_ratio=1, noise=normal, **options):
    sd = (2 / (1 + sd_ratio**2)) ** 0.5
    return lambda d: op.ttest(d + sd * sd_ratio * noise(n1), sd * noise(n2), **options), DELTAS


def meta(*sizes):
    def test(delta):
        t = np.transpose([op.ttest(delta + normal(n)).statistics["t"] for n in sizes])
        return op.meta_ttest(t, sizes)

    return test, DELTAS


def correlation(n, given=0):
    def test(rho):
        fixed = RNG.normal(size=(n, given))
        x, shared = normal(n), fixed.sum(axis=1, keepdims=True)
        y = rho * x + (1 - rho**2) ** 0.5 * normal(n)
        return op.correlation(x + shared, y + shared, given=fixed if given else None)

    return test, RHOS


def successes(n, chance, log_ratio=0.0):
    return RNG.binomial(n, special.expit(special.logit(chance) + log_ratio), STUDIES)


def proportion(n, p0):
    return lambda effect: op.proportion(successes(n, p0, effect), n, p0), np.log(RATIOS)


def two_proportions(n1, n2, chance, **options):
    def test(effect):
        k1, k2 = successes(n1, chance, effect), successes(n2, chance)
        return op.two_proportions(k1, n1, k2, n2, **options)

    return test, np.log(RATIOS)


def two_rates(expected1, expected2):
    def test(effect):
        k1, k2 = (RNG.poisson(mean, STUDIES) for mean in (expected1 * np.exp(effect), expected2))
        return op.two_rates(k1, expected1, k2, expected2)

    return test, np.log(RATIOS)


UNIFORM = op.priors.Beta(1, 1)
DESIGNS = {
    "One sample of 10": one_sample(10),
    "One sample of 100": one_sample(100),
    "One sample of 200": one_sample(200),
    "One sample of 2,000": one_sample(2000),
    "One sample of 20, skewed": one_sample(20, skewed),
    "Groups of 20 and 20": two_sample(20, 20),
    "Groups of 10 and 200": two_sample(10, 200),
    "Groups of 10 and 200, skewed": two_sample(10, 200, noise=skewed),
    "Groups of 400 and 400": two_sample(400, 400),
    "Groups of 50 and 50, one-sided": two_sample(50, 50, alternative="greater"),
    "Groups of 10 and 200, sds 3:1": two_sample(10, 200, 3),
    "The same, `equal_var=False`": two_sample(10, 200, 3, equal_var=False),
    "Groups of 10 and 200, sds 1:3, `equal_var=False`": two_sample(10, 200, 1 / 3, equal_var=False),
    "Studies of 10, 30 and 160": meta(10, 30, 160),
    "Correlation of 20": correlation(20),
    "Correlation of 800": correlation(800),
    "Partial correlation of 30, given 10": correlation(30, 10),
    "Proportion of 20 at 50%": proportion(20, 0.5),
    "Proportion of 1,000 at 50%": proportion(1000, 0.5),
    "Proportion of 1,000 at 1%": proportion(1000, 0.01),
    "Proportions of 30 and 30 at 50%": two_proportions(30, 30, 0.5),
    "Proportions of 20 and 2,000 at 10%": two_proportions(20, 2000, 0.1),
    "Proportions of 1,000 and 1,000 at 50%": two_proportions(1000, 1000, 0.5),
    "Proportions of 1,000 and 1,000 at 1%": two_proportions(1000, 1000, 0.01),
    "The same, `prior=Beta(1, 1)`": two_proportions(1000, 1000, 0.01, prior=UNIFORM),
    "The same with `rule='condition'`, as in R": two_proportions(
        1000, 1000, 0.01, prior=UNIFORM, rule="condition"
    ),
    "Proportions of 2,000 and 10⁶ at 0.1%": two_proportions(2000, 10**6, 0.001),
    "Rates with 5 and 5 events expected": two_rates(5, 5),
    "Rates with 3 and 300": two_rates(3, 300),
    "Rates with 300 and 300": two_rates(300, 300),
}

if __name__ == "__main__":
    print("| Design | Null: misleading | Small: misleading | Medium: misleading | Medium: found |")
    print("|---|---|---|---|---|")
    for design, (test, effects) in DESIGNS.items():
        null, small, medium = (test(size).bayes_factor().log / np.log(10) for size in (0, *effects))
        shares = (null > 1, small < -1, medium < -1, medium > 1)
        print(f"| {design} | {' | '.join(f'{share.mean():.1%}' for share in shares)} |", flush=True)

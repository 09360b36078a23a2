"""Whether the estimators' errors are honest: python benchmarks/errors.py [seeds] [problem ...]"""

import sys
from pathlib import Path

import timing  # isort: skip

import numpy as np

import oneprior as op

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import models
import problems

MODELS = [
    "radiata1",
    "pima1_prec0.01",
    "pima2_prec1",
    "linreg30",
    "eight_schools",
    "mixture5",
    "hier20",
    *models.HIERARCHIES,
]
FUNCTIONS = [
    "centred",
    "cauchies",
    "funnel",
    "flat_funnel",
    "banana",
    "boundary",
    "switching",
    "badly_scaled",
]


def estimator(name):
    if name in problems.KNOWN:
        return op.from_numpyro(*models.problem(name)).evidence, problems.KNOWN[name]
    if name in models.HIERARCHIES:
        model, truth = models.HIERARCHIES[name]()
        return op.from_numpyro(*model).evidence, truth
    problem = (problems.QUICK | problems.SLOW)[name]()

    def evidence(rng):
        return op.evidence(problem.log_density, bounds=problem.bounds, vectorized=True, rng=rng)

    return evidence, problem.truth


def main(seeds=100, *names):
    timing.header()
    for name in names or MODELS[not models.RADIATA.exists() :] + FUNCTIONS:
        evidence, truth = estimator(name)
        found = [evidence(rng=seed) for seed in range(int(seeds))]
        gaps, errors = np.transpose([(each.log - truth, each.error) for each in found])
        covered, rms = np.mean(abs(gaps) < 2 * errors), np.sqrt(np.mean((gaps / errors) ** 2))
        measured = (
            f"covers {covered:.0%}, rms z {rms:.2f}, worst z {abs(gaps / errors).max():.1f}, worst "
            f"miss {abs(gaps).max():.4f}, {sum(not each.reliable for each in found)} not reliable"
        )
        timing.report(name, measured, "90%; 0.5 to 1.5", covered >= 0.9 and 0.5 < rms < 1.5)


if __name__ == "__main__":
    main(*sys.argv[1:])

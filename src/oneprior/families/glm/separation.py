"""Where a binomial likelihood stays high for ever, which leaves the posterior its prior's tails."""

import numpy as np

from oneprior.families.glm.likelihoods import Binomial
from oneprior.families.glm.problem import Problem
from oneprior.numerics import Floats, Ints

NARROWEST = 1e-6  # the gap between the outcomes, as a share of a column's range, that is no tie


def escapes(problem: Problem, columns: Ints) -> Floats:
    """A basis [direction, slope] for the cone of slopes along which no row is ever fitted worse.

    The intercept stays put, as its normal prior would outweigh any fit. That also rules out
    Poisson counts: a centred column cannot lower some means without raising others.
    """
    likelihood, k = problem.likelihood, len(columns) - 1
    if not k or not isinstance(likelihood, Binomial):
        return np.empty((0, k))
    from scipy import linalg, optimize, sparse

    x = problem.pool.x[columns[1:]].T
    reach = abs(x).max(axis=0)
    rows = np.unique(np.vstack([x[problem.y > 0], -x[problem.y < likelihood.trials]]), axis=0)
    rows /= reach
    # Push as many rows as possible to a margin of 1. The others are on every separating plane.
    found = optimize.linprog(
        np.append(np.zeros(k), -np.ones(len(rows))),
        sparse.hstack([-rows, sparse.eye_array(len(rows))]),
        np.zeros(len(rows)),
        bounds=[(-1 / NARROWEST, 1 / NARROWEST)] * k + [(0, 1)] * len(rows),
    )
    ties = np.vstack([rows[found.x[k:] < 0.5], np.zeros((k, k))])
    return linalg.null_space(np.linalg.qr(ties, mode="r"), NARROWEST).T / reach


def orders(problem: Problem, columns: Ints) -> Floats:
    """For each coefficient as it was given, the order from which it has no posterior moments.

    The prior's t tails are spread over k dimensions, and the likelihood spares those of the cone.
    """
    directions, places = escapes(problem, columns), columns[1:] - 1
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    intercepts = directions @ (problem.units * problem.centres)[places]
    unbounded = (abs(np.column_stack([intercepts, directions])) > 1e-9).any(axis=0)
    return np.where(unbounded, problem.spread.degrees + len(places) - len(directions), np.inf)

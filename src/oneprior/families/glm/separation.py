"""Where a binomial likelihood stays high for ever, which leaves the posterior its prior's tails."""

import numpy as np

from oneprior.families.glm.designs import Stacked
from oneprior.families.glm.likelihoods import Binomial, Logit
from oneprior.families.glm.newton import maximise, ridge
from oneprior.families.glm.problem import Problem
from oneprior.numerics import Floats, Ints
from oneprior.numerics.triangles import triangle

NARROWEST = 1e-6  # the gap between the outcomes, as a share of a column's range, that is no tie


def escapes(problem: Problem, columns: Ints) -> Floats:
    """A basis [direction, slope] for the cone of slopes along which no row is ever fitted worse.

    The intercept stays put, as its normal prior would outweigh any fit. That also rules out
    Poisson counts: a centred column cannot lower some means without raising others.
    """
    likelihood, k = problem.likelihood, len(columns) - 1
    if not k or not isinstance(likelihood, Binomial):
        return np.empty((0, k))
    x = problem.pool.x[columns[1:]].T
    reach = abs(x).max(axis=0)
    rows = np.vstack([x[problem.y > 0], -x[problem.y < likelihood.trials]]) / reach
    # A row that even the best fit leaves in doubt is on every separating plane.
    ones, start = np.ones(len(rows)), np.zeros((1, k))
    fit = maximise(
        Logit(ones), ones, Stacked(rows.T[None]), ridge(start + 1e-16), start, tolerance=1e-6
    )
    doubtful = rows @ fit.point[0] < 8
    if not len(free := _null_space(rows[doubtful])):
        return free
    from scipy import optimize, sparse

    # Push as many others as possible to a margin of 1. The rest are on those planes too.
    rows = np.unique((rows[~doubtful] @ free.T).round(12), axis=0)
    found = optimize.linprog(
        np.append(np.zeros(len(free)), -np.ones(len(rows))),
        sparse.hstack([-rows, sparse.eye_array(len(rows))]),
        np.zeros(len(rows)),
        bounds=[(-1 / NARROWEST, 1 / NARROWEST)] * len(free) + [(0, 1)] * len(rows),
    )
    return _null_space(rows[found.x[len(free) :] < 0.5]) @ free / reach


def _null_space(rows: Floats) -> Floats:
    _, sizes, directions = np.linalg.svd(triangle(rows))
    return directions[sizes <= NARROWEST * max(sizes[0], 1)]


def orders(problem: Problem, columns: Ints) -> Floats:
    """For each coefficient as it was given, the order from which it has no posterior moments.

    The prior's t tails are spread over k dimensions, and the likelihood spares those of the cone.
    """
    directions, places = escapes(problem, columns), columns[1:] - 1
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    intercepts = directions @ (problem.units * problem.centres)[places]
    unbounded = (abs(np.column_stack([intercepts, directions])) > 1e-9).any(axis=0)
    return np.where(unbounded, problem.spread.degrees + len(places) - len(directions), np.inf)

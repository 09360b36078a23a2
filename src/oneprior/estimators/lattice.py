"""A quick estimator for smooth functions with a few hills, however skewed their sides.

The proposal is a Gaussian copula whose margins are the function's own profiles, and the points are
randomly shifted lattices. It takes milliseconds, so it suits an analysis of many small models.
Whatever it cannot settle goes to `integrate`.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import special

from oneprior.effort import Effort
from oneprior.estimate import Estimate, sum_of
from oneprior.estimators.copula import Copula, Profiles
from oneprior.estimators.hills import Hill, Scouts, parts, survey
from oneprior.estimators.importance import BLOCK, REPLICATES, STUDENT, Weighted
from oneprior.estimators.integrate import IMPORTANCE, ROUGH, Integral, integrate
from oneprior.estimators.target import Target
from oneprior.numerics import Floats
from oneprior.numerics.logspace import log_sum
from oneprior.numerics.weights import effective

TOLERANCE = 5e-4  # so that the ratio of two integrals is good to 0.1%
MULTIPLIER = 1651  # of a Korobov lattice that is good at each size from 2^5 to 2^14
FEWEST, MOST = 2**6, 2**14  # points in each replicate
NARROWER = 0.8  # gives a plain standard error: `_estimate` guards against rare weights itself
HEAVY = 6.0  # times the mean weight


def integrate_hills(
    log_density: Callable[[Floats], Floats],
    dim: int,
    effort: Effort,
    scouts: Scouts | None = None,
    start: Floats | None = None,
) -> Integral:
    """The integral over R^dim of a function that is positive at `start`, or else at the origin.

    If it may have several hills, `scouts` must say where to look from each for the others.

    >>> skewed = lambda x: (x - np.exp(x)).sum(axis=1)
    >>> round(float(integrate_hills(skewed, 4, Effort(seed=0)).estimate), 2)
    1.0
    """
    target = Target(dim, log_density, scatter=lambda noise: 2 * noise, unimodal=not scouts)
    if not dim or effort.method != "auto":
        return integrate(target, effort)
    tolerance = effort.tolerance or default_tolerance(dim)
    with np.errstate(all="ignore"):
        hills = survey(target, np.zeros(dim) if start is None else start, scouts)
        if len(hills) == 1:
            found = _integrate_hill(target, hills[0], tolerance, -np.inf, effort)
        else:
            first, *others = parts(target, hills)
            found = _integrate_hill(*first, tolerance / math.sqrt(2), -np.inf, effort)
            for other in others:
                allowed = tolerance / math.sqrt(2 * len(others))
                found = _add(found, _integrate_hill(*other, allowed, found.estimate.log, effort))
    sound = not effort.tolerance or found.estimate.error <= 1.5 * effort.tolerance
    return found if sound else found._replace(estimate=replace(found.estimate, reliable=False))


def default_tolerance(dim: int) -> float:
    return TOLERANCE * max(1, dim / 8) ** 2


def posterior_means(
    found: Integral, log_functions: Callable[[Floats], Floats], cells: int
) -> list[Estimate]:
    """The means of some positive functions, over the points that `integrate_hills` gave.

    `log_functions` gives a row for each, and fills about so many `cells` for each point.
    """
    # The lattices' points take turns, as do those of the two rules within a trapezoid's.
    turns = 2 if found.points.shape[1] == 1 else REPLICATES
    step = turns * max(BLOCK // (turns * cells), 1)
    sums = squares = np.array(-np.inf)
    weights = np.pad(found.weights, (0, -len(found.weights) % turns)) + 1e-300
    for start in range(0, len(weights), step):
        places = np.arange(len(weights))[start : start + step]
        logs = log_functions(found.points.take(places, 0, mode="clip")) + np.log(weights[places])
        sums = np.logaddexp(sums, log_sum(logs.reshape(len(logs), -1, turns).mT))
        squares = np.logaddexp(squares, log_sum(2 * logs))
    totals = log_sum(sums)
    gaps = np.exp(sums - totals[:, None]) - weights.reshape(-1, turns).sum(axis=0)
    errors = STUDENT * math.sqrt(turns) * gaps.std(axis=1, ddof=1) + 1e-13 * (1 + abs(totals))
    covered = (2 * totals - squares > math.log(effective(weights) / 4)) & found.estimate.reliable
    return [
        Estimate(log, error, found.estimate.method, sound)
        for log, error, sound in zip(totals, errors, covered.tolist(), strict=True)
    ]


def _add(*both: Integral) -> Integral:
    estimate = sum_of([found.estimate for found in both])
    weights = [found.weights * math.exp(found.estimate.log - estimate.log) for found in both]
    return Integral(estimate, np.vstack([found.points for found in both]), np.hstack(weights))


def _integrate_hill(
    target: Target, hill: Hill, tolerance: float, known: float, effort: Effort
) -> Integral:
    """The tolerance is relative to this integral and the `known` log of others together."""
    found = _trapezoid(target, hill.point, abs(hill.axes[0, 0])) if target.dim == 1 else None
    if found is None or not found.estimate.error < tolerance / 100:
        copula = Copula(Profiles(target, hill.point, hill.axes))
        found = _sample(target, copula, tolerance, known, effort.rng)
    if found.estimate.reliable:
        return found
    target = replace(target, scatter=lambda z: hill.point + 2 * z @ hill.axes.T)
    found = integrate(target, effort)
    if not effort.tolerance and tolerance < found.estimate.error < 3 * tolerance:  # within reach
        longer = integrate(target, Effort(tolerance=tolerance, seed=effort.rng))
        return longer if longer.estimate.reliable else found
    return found


def _trapezoid(target: Target, mode: Floats, sd: float) -> Integral:
    """On a line. Every other node gives a second answer, and so an error."""
    u, step = np.linspace(-6, 6, 385, retstep=True)
    points = mode + sd * np.sinh(u)[:, None]
    logs = target.logs(points) + np.log(step * sd * np.cosh(u))
    log = float(log_sum(logs))
    weights = np.exp(logs - log)
    error = abs(2 * weights[::2].sum() - 1) + weights[0] + weights[-1] + 1e-13 * (1 + abs(log))
    return Integral(Estimate(log, error, "quadrature"), points, weights)


def _estimate(found: Weighted) -> Estimate:
    """A weight far above the rest shows a thinly covered region, which replicates understate."""
    estimate = found.estimate(IMPORTANCE)
    excess = np.exp(found.logs.max() - estimate.log) - HEAVY
    return replace(estimate, error=np.fmax(NARROWER * estimate.error, 2 * excess / found.logs.size))


def _sample(
    target: Target, copula: Copula, tolerance: float, known: float, rng: np.random.Generator
) -> Integral:
    dim = target.dim
    generator = np.array([pow(MULTIPLIER, j, MOST) for j in range(dim)])

    def weigh(places: Floats, shifts: Floats) -> tuple[Weighted, Floats]:
        uniforms = (np.outer(places, generator) + shifts) % 1
        noise = special.ndtri(uniforms.reshape(-1, dim).clip(1e-15))
        points, scores, logs = copula.place(noise)
        logs = (target.logs(points) - logs).reshape(REPLICATES, -1)
        return Weighted(logs, points.reshape(REPLICATES, -1, dim)), scores

    efficiency = 0.0
    for turn in reversed(range(5)):
        shifts = rng.random((REPLICATES, 1, dim))
        found, scores = weigh(np.arange(FEWEST) / FEWEST, shifts)
        before, efficiency = efficiency, found.efficiency
        enough = efficiency > 0.5 and _estimate(found).error < tolerance
        if enough or not turn or not 1.1 * before < efficiency < 0.95 ** math.sqrt(dim):
            break
        copula.refit(scores, found.weights)
    tolerance *= 1 + np.exp(known - found.estimate(IMPORTANCE).log)
    while (estimate := _estimate(found)).error > tolerance:
        if (size := found.logs.shape[1]) == MOST or estimate.error == np.inf:
            break
        more, _ = weigh((np.arange(size) + 0.5) / size, shifts)  # a lattice holds the one before
        found = Weighted(*map(np.hstack, zip(found, more, strict=True)))
    slight = tolerance > ROUGH and estimate.log < known
    reliable = bool(
        slight or (found.efficiency > 0.05 and estimate.error < max(4 * tolerance, 0.002))
    )
    points = found.points.swapaxes(0, 1).reshape(-1, dim)
    weights = found.weights.reshape(REPLICATES, -1).T.ravel()
    return Integral(replace(estimate, reliable=reliable), points, weights / weights.sum())

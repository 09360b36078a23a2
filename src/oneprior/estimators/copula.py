"""A quick estimator for smooth functions with one hill, however skewed its sides.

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
from oneprior.estimate import Estimate
from oneprior.estimators.charts import effective
from oneprior.estimators.importance import REPLICATES, Weighted
from oneprior.estimators.integrate import IMPORTANCE, ROUGH, Integral, integrate
from oneprior.estimators.target import Target
from oneprior.numerics import Floats
from oneprior.numerics.logspace import log_sum

TOLERANCE = 5e-4  # so that the ratio of two integrals is good to 0.1%
MULTIPLIER = 1651  # of a Korobov lattice that is good at each size from 2^5 to 2^14
FEWEST, MOST = 2**6, 2**14  # points in each replicate
SPAN = 4.0  # of a profile in u, which stands for 2 sinh(u) standard deviations
EDGE, KNOTS = 8.0, 1024  # of the table from normal scores to each coordinate
STEPS = 2.0 ** np.arange(-9, 7)  # the multiples of Newton's step that are tried at once


def integrate_smooth(log_density: Callable[[Floats], Floats], dim: int, effort: Effort) -> Integral:
    """The integral over R^dim of a function that is positive at the origin.

    >>> skewed = lambda x: (x - np.exp(x)).sum(axis=1)
    >>> round(float(integrate_smooth(skewed, 4, Effort(seed=0)).estimate), 2)
    1.0
    """
    target = Target(dim, log_density, scatter=lambda noise: 2 * noise, unimodal=True)
    if not dim or effort.method != "auto":
        return integrate(target, effort)
    tolerance = effort.tolerance or TOLERANCE * max(1, dim / 8) ** 2
    with np.errstate(all="ignore"):
        mode, covariance = _summit(target)
        found = _trapezoid(target, mode, math.sqrt(covariance[0, 0])) if dim == 1 else None
        if found is None or not found.estimate.error < tolerance / 100:
            found = _sample(target, Copula(target, mode, covariance), tolerance, effort.rng)
    if not found.estimate.reliable:
        root = np.linalg.cholesky(covariance)
        return integrate(replace(target, scatter=lambda noise: mode + 2 * noise @ root.T), effort)
    sound = not effort.tolerance or found.estimate.error <= 1.5 * effort.tolerance
    return found._replace(estimate=replace(found.estimate, reliable=sound))


class Copula:
    """Each coordinate is a tabulated function of a score, and the scores are nearly normal."""

    def __init__(self, target: Target, mode: Floats, covariance: Floats) -> None:
        dim, sds = target.dim, np.sqrt(np.diag(covariance))
        self.mean, self.root = np.zeros(dim), np.linalg.cholesky(covariance / np.outer(sds, sds))
        # The ridge through the mode may run into a wall, so its axis is tried too.
        coarse, fine = (2 * np.sinh(np.linspace(-SPAN, SPAN, size)) for size in (41, 641))
        lines = np.stack([covariance / sds[:, None], np.diag(sds)])[:, :, None] * coarse[:, None]
        profiles = target.logs(mode + lines.reshape(-1, dim)).reshape(2, dim, -1).max(axis=0)
        drops = np.minimum(profiles.max(axis=1, keepdims=True) - profiles, 1e4)
        scores = np.linspace(-EDGE, EDGE, KNOTS + 1)
        table = [_quantiles(fine, np.interp(fine, coarse, np.sqrt(d)) ** 2, scores) for d in drops]
        self._table = mode[:, None] + sds[:, None] * np.array(table)
        self._rises = np.maximum(np.diff(self._table), 1e-9 * sds[:, None])
        self._log_slopes = np.log(self._rises * KNOTS / (2 * EDGE))

    def place(self, noise: Floats) -> tuple[Floats, Floats, Floats]:
        """The points of some standard normal noise, their scores, and their log density."""
        dim, squares = len(self.mean), noise**2
        stretch = 0.04 / math.sqrt(dim) * squares  # weights then fade towards the lattice's faces
        scores = self.mean + (noise * (1 + stretch)) @ self.root.T
        places = (scores + EDGE) * (KNOTS / (2 * EDGE))
        cells = places.clip(0, KNOTS - 1).astype(np.intp)
        flat = cells + KNOTS * np.arange(dim)
        points = self._table.take(flat + np.arange(dim)) + self._rises.take(flat) * (places - cells)
        logs = (squares / 2 + np.log1p(3 * stretch) + self._log_slopes.take(flat)) @ np.ones(dim)
        constant = np.log(np.diag(self.root)).sum() + dim / 2 * math.log(2 * math.pi)
        return points, scores, -logs - constant

    def refit(self, scores: Floats, weights: Floats) -> None:
        """Match the scores' weighted moments, as far as the sample can tell them."""
        weights = np.minimum(weights, weights.sum() / math.sqrt(len(weights)))
        trust = 1 / (1 + 4 * len(self.mean) / effective(weights))
        self.mean = weights @ scores / weights.sum()
        covariance = (scores - self.mean).T * (weights / weights.sum()) @ (scores - self.mean)
        self.root = np.linalg.cholesky(trust * covariance + (1 - trust) * self.root @ self.root.T)


def _summit(target: Target) -> tuple[Floats, Floats]:
    """The mode and the covariance that its curvature suggests, by Newton's method."""
    point, axes = np.zeros(target.dim), np.eye(target.dim)
    for _ in range(100):
        value, slope, curvature = target.expand(point, axes)
        if not np.isfinite(curvature).all():
            break
        sizes, turn = np.linalg.eigh(curvature)
        turn /= np.sqrt(np.maximum(abs(sizes), 1 / 16))  # the axes at most quadruple
        axes, slope = axes @ turn, slope @ turn
        if slope @ slope < 0.01 and 1 / 4 < sizes[0] <= sizes[-1] < 16:
            point = point + axes @ slope
            break
        trials = point + np.outer(STEPS, axes @ slope)
        values = target.logs(trials)
        point = trials[values.argmax()] if values.max() > value else point
        if not values.max() > value + 1e-6 and sizes[-1] < 16:
            break
    return point, axes @ axes.T


def _quantiles(x: Floats, drops: Floats, scores: Floats) -> Floats:
    """Where a density exp(−drops) on the grid x has these normal scores."""
    heights = np.exp(-np.minimum(drops, 200))
    masses = (heights[1:] + heights[:-1]) * np.diff(x)
    below, above = masses.cumsum()[:-1], masses[::-1].cumsum()[-2::-1]
    known = np.sign(above - below) * special.ndtri(np.minimum(below, above) / masses.sum())
    return np.interp(scores, known, x[1:-1])


def _trapezoid(target: Target, mode: Floats, sd: float) -> Integral:
    """On a line. Every other node gives a second answer, and so an error."""
    u, step = np.linspace(-6, 6, 385, retstep=True)
    points = mode + sd * np.sinh(u)[:, None]
    logs = target.logs(points) + np.log(step * sd * np.cosh(u))
    total = float(log_sum(logs))
    weights = np.exp(logs - total)
    error = abs(2 * weights[::2].sum() - 1) + weights[0] + weights[-1] + 1e-13 * (1 + abs(total))
    return Integral(Estimate(total, error, "quadrature"), points, weights)


def _sample(target: Target, copula: Copula, tolerance: float, rng: np.random.Generator) -> Integral:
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
        if not turn or not 1.1 * before < efficiency < 0.95 ** math.sqrt(dim):
            break
        copula.refit(scores, found.weights)
    while (estimate := found.estimate(IMPORTANCE)).error > tolerance:
        if (size := found.logs.shape[1]) == MOST or estimate.error == np.inf:
            break
        more, _ = weigh((np.arange(size) + 0.5) / size, shifts)  # a lattice holds the one before
        found = Weighted(*map(np.hstack, zip(found, more, strict=True)))
    reliable = found.efficiency > 0.05 and estimate.error < min(ROUGH, max(20 * tolerance, 0.01))
    points, weights = found.draws
    return Integral(replace(estimate, reliable=reliable), points, weights / weights.sum())

"""A proposal for one hill, however skewed: a Gaussian copula whose margins are its profiles."""

import math

import numpy as np
from scipy import special

from oneprior.estimators.target import Target
from oneprior.numerics import Floats
from oneprior.numerics.weights import effective

SLANT = 0.1  # correlations that together are smaller leave a ridge on its axis


MARKS = 2 * np.sinh(np.linspace(-4, 4, 41))  # where a profile is measured, in standard deviations
GRID = np.interp(np.arange(0, len(MARKS) - 1, 1 / 16), np.arange(len(MARKS)), MARKS)
EDGE, KNOTS = 8.0, 1024  # of the table from normal scores to each coordinate


class Profiles:
    """How far the log density falls below its top as each coordinate leaves a hill's point."""

    def __init__(self, target: Target, point: Floats, axes: Floats) -> None:
        self.point, self.covariance = point, axes @ axes.T
        self.sds = sds = np.sqrt(np.diag(self.covariance))
        # A ridge through the point may run into a wall, so the axis is tried too where they differ.
        ridges = self.covariance / sds[:, None]
        slanted = np.square(ridges / sds).sum(axis=1) > 1 + SLANT**2
        lines = np.vstack([np.diag(sds), ridges[slanted]])[:, None] * MARKS[:, None]
        both = target.logs(point + lines.reshape(-1, target.dim)).reshape(len(lines), -1)
        logs = both[: target.dim]
        logs[slanted] = np.maximum(logs[slanted], both[target.dim :])
        # The root of a normal hill's fall is linear, so it is the thing to interpolate.
        self._roots = np.sqrt(np.minimum(logs.max(axis=1, keepdims=True) - logs, 1e4))

    def fall(self, coordinate: int, distances: Floats) -> Floats:
        """At these distances, in standard deviations."""
        return np.interp(distances, MARKS, self._roots[coordinate]) ** 2

    def total(self, points: Floats) -> Floats:
        """The fall if the coordinates were independent."""
        distances = ((points - self.point) / self.sds).T
        return sum(map(self.fall, range(len(distances)), distances), np.zeros(len(points)))


class Copula:
    """Each coordinate is a tabulated function of a score, and the scores are nearly normal."""

    def __init__(self, profiles: Profiles) -> None:
        sds, dim = profiles.sds, len(profiles.sds)
        self.mean = np.zeros(dim)
        self.root = np.linalg.cholesky(profiles.covariance / np.outer(sds, sds))
        scores = np.linspace(-EDGE, EDGE, KNOTS + 1)
        table = [_quantiles(GRID, profiles.fall(j, GRID), scores) for j in range(dim)]
        self._table = profiles.point[:, None] + sds[:, None] * np.array(table)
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


def _quantiles(x: Floats, drops: Floats, scores: Floats) -> Floats:
    """Where a density exp(−drops) on the grid x has these normal scores."""
    heights = np.exp(-np.minimum(drops, 200))
    masses = (heights[1:] + heights[:-1]) * np.diff(x)
    below, above = masses.cumsum()[:-1], masses[::-1].cumsum()[-2::-1]
    known = np.sign(above - below) * special.ndtri(np.minimum(below, above) / masses.sum())
    return np.interp(scores, known, x[1:-1])

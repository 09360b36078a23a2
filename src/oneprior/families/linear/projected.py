"""KL projection of a normal-inverse-gamma prior.

The submodel gets the least-squares image φ of the coefficients, and the variance
σ₀² = σ² (1 + uᵀMu / n), where u is the dropped slopes over σ and M their residual cross-products.
Given σ₀ and u, φ is normal and integrates out. The data pin σ₀ and say little of u, so those are
the coordinates of what is left.
"""

import math

import numpy as np

from oneprior.effort import Effort
from oneprior.estimators import Integral, Target, integrate
from oneprior.numerics import Floats
from oneprior.priors import NormalInverseGamma

DRAWS = 2**15


def integral(
    prior: NormalInverseGamma, rows: Floats, n: int, size: int, effort: Effort
) -> Integral:
    """The evidence of the first `size` columns, and draws of their coefficients and σ₀.

    `rows` have the cross-products of the n rows of [1 X y].
    """
    image = _Image(prior, rows, n, size)
    target = Target(rows.shape[1] - size, image.log_density, image.scatter, cost=20 * rows.size)
    found = integrate(target, effort)
    draws = image.draw(found.equal(DRAWS, effort.rng), effort.rng)
    return Integral(found.estimate, draws, np.full(DRAWS, 1 / DRAWS))


class _Image:
    """A point is log σ₀², and then u in units of its prior's root."""

    def __init__(self, prior: NormalInverseGamma, rows: Floats, n: int, size: int) -> None:
        kept, dropped, y = rows[:, :size], rows[:, size:-1], rows[:, -1]
        mean, covariance = prior.spelt_out(rows.shape[1] - 1)
        # An upper triangular root, so that the dropped slopes have noise of their own.
        root = np.linalg.cholesky(covariance[::-1, ::-1])[::-1, ::-1]
        lengths = np.linalg.norm(kept, axis=0) + 1e-300
        regression = np.linalg.lstsq(kept / lengths, dropped, rcond=1e-10)[0] / lengths[:, None]
        self._lost = (dropped - kept @ regression) @ root[size:, size:] / math.sqrt(n)
        self._aim = np.linalg.solve(root[size:, size:], mean[size:])
        # Given the dropped slopes, φ has the mean base + shift σ u.
        self._base = mean[:size] - root[:size, size:] @ self._aim
        self._shift = root[:size, size:] + regression @ root[size:, size:]
        axes, singular, turns = np.linalg.svd(kept @ root[:size, :size])
        self._axes, self._root = axes[:, :size].T @ kept, root[:size, :size] @ turns.T
        self._gains, along = singular, axes.T @ y
        self._fitted, self._residual = along[:size], along[size:] @ along[size:]
        self._law, self._n = prior["variance"], n
        self._typical, self._width = math.log(prior.scale / prior.shape), min(prior.shape**-0.5, 2)

    def log_density(self, points: Floats) -> Floats:
        variances, inflations, _, misses = self._parts(points)
        widths = inflations[:, None] + self._gains**2
        z = points[:, 1:] - self._aim / np.sqrt(variances)[:, None]
        squares = (self._residual / inflations + np.vecdot(misses, misses / widths)) / variances
        volumes = np.log(widths).sum(axis=1) + (self._n - len(self._gains)) * np.log(inflations)
        volumes += self._n * np.log(variances) + (self._n + z.shape[1]) * math.log(math.tau)
        priors = self._law.logpdf(variances) + np.log(variances)
        return priors - (volumes + squares + np.vecdot(z, z)) / 2

    def scatter(self, noise: Floats) -> Floats:
        """Around the prior, with every other point at the variance that the data suggest."""
        logs = self._typical + self._width * noise[:, 0]
        u = self._aim * np.exp(-logs / 2)[:, None] + noise[:, 1:]
        logs += np.log(self._inflations(u))
        logs[::2] = math.log(self._residual / self._n + 1e-9 * math.exp(self._typical))
        return np.column_stack([logs + 0.1 * noise[:, 0], u])

    def draw(self, points: Floats, rng: np.random.Generator) -> Floats:
        variances, inflations, centres, misses = self._parts(points)
        widths, count = inflations[:, None] + self._gains**2, len(self._gains)
        steps = np.sqrt(variances)[:, None] * rng.standard_normal(centres.shape)
        steps[:, :count] *= np.sqrt(inflations[:, None] / widths)
        steps[:, :count] += misses * self._gains / widths
        return np.column_stack([centres + steps @ self._root.T, np.exp(points[:, 0] / 2)])

    def _inflations(self, u: Floats) -> Floats:
        return 1 + np.square(u @ self._lost.T).sum(axis=1)

    def _parts(self, points: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """σ², σ₀² / σ², the prior mean of φ, and how far that leaves the data along each axis."""
        inflations = self._inflations(points[:, 1:])
        variances = np.exp(points[:, 0]) / inflations
        centres = self._base + np.sqrt(variances)[:, None] * points[:, 1:] @ self._shift.T
        return variances, inflations, centres, self._fitted - centres @ self._axes.T

"""Counts, columns and a prior, in the coordinates in which every submodel is worked on."""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oneprior.errors import OnePriorError
from oneprior.families.glm.designs import CACHED, Pool, blocks
from oneprior.families.glm.likelihoods import LOG_ROOT_TAU, Binomial, Likelihood
from oneprior.families.glm.newton import Fits, maximise, project
from oneprior.families.glm.spread import Mixed, Spread
from oneprior.families.linear.scatter import ROUNDING
from oneprior.numerics import Floats, Ints
from oneprior.numerics.logspace import log_sum
from oneprior.numerics.triangles import independent, triangle
from oneprior.priors import GPrior, Normal, Prior
from oneprior.priors.zellner import ZellnerMixture

COLLINEAR = 1e-10  # the share of a column's variance that must be its own
JITTER = 1e-13  # lets Cholesky's method reach the end of a singular matrix
ANCHORED = 100  # up to so many columns, fits start from what the full model's fit predicts


class Modes(NamedTuple):
    """Models of one size, each with its posterior's mode at one value of g."""

    columns: Ints  # the intercept's first
    means: Floats  # of the prior
    roots: Floats  # lower triangles L, where the slopes' prior precision is L Lᵀ / g
    g: Floats
    fits: Fits
    factors: Floats  # lower triangles for the posterior's precision
    logs: Floats  # Laplace's approximation to the evidence, at that g

    @property
    def points(self) -> Floats:
        return self.fits.point + self.fits.step

    def take(self, which: Ints) -> "Modes":
        fits = Fits(*(part[which] for part in self.fits))
        return Modes(*(fits if part is self.fits else part[which] for part in self))  # type: ignore[arg-type]


class Problem:
    """A submodel is a row of `columns`: 0 for the intercept, then its columns counted from 1.

    Its prior is the full one given that the other slopes are zero, at each value of g. The
    intercept is then Normal(means[0], intercept_sd²), and apart from it the slopes are
    Normal(means, g Q⁻¹), where Q is their block of the full model's.
    """

    def __init__(self, likelihood: Likelihood, y: Floats, x: Floats, prior: Prior) -> None:
        """`x` is [column, row], without the intercept."""
        self.y, self.width = y, len(x) + 1
        self.constant = float(likelihood.constant(y).sum())
        self.spread = Spread(1.0)
        self.information: Floats | None = None  # each row's, where that scales the prior
        if isinstance(prior, Normal):
            means, sds = (np.broadcast_to(v, self.width) for v in (prior.loc, prior.scale))
            self.shift, self.centres, self.units = 0.0, np.zeros(len(x)), sds[1:]
            self.means, self.intercept_sd = means / np.append(1, self.units), float(sds[0])
            self.level, x = float(likelihood.level(y)), x * self.units[:, None]
        else:
            self.shift = likelihood.centre()
            if likelihood.offset is not None:
                likelihood = replace(likelihood, offset=likelihood.offset - self.shift)
            self.means, self.intercept_sd = np.zeros(self.width), likelihood.intercept_sd
            x, n = self._standardise(likelihood, x), round(likelihood.trials.sum())
            assert isinstance(prior, GPrior | ZellnerMixture)
            self.spread = Spread(prior.g or n) if isinstance(prior, GPrior) else Mixed(prior, n)
        self.likelihood, self.pool = likelihood, Pool(np.vstack([np.ones(len(y)), x]))
        self._null = float(likelihood.total(y, np.full(len(y), self.level)))

    def _standardise(self, likelihood: Likelihood, x: Floats) -> Floats:
        """The columns centred, and scaled to unit information, under the intercept-only fit."""
        y, ones = self.y, np.ones((len(self.y), 1))
        if not y.any() or (isinstance(likelihood, Binomial) and (y == likelihood.trials).all()):
            raise OnePriorError(
                f"The response has no {'failure' if y.any() else 'event'} in any row, so there is "
                "no information by which to scale a g-prior. Use op.priors.Normal(0, sd)."
            )
        self.level = float(project(likelihood, ones, y[None])[0, 0])
        self.information = weights = likelihood.information(np.full(len(y), self.level))
        self.centres = x @ (weights / weights.sum())
        x = x - self.centres[:, None]
        reach = abs(x).max(axis=1, where=weights > 0, initial=0)
        reach[reach <= ROUNDING * math.sqrt(len(y)) * abs(self.centres)] = np.inf  # a constant
        x /= reach[:, None]
        lengths = np.sqrt(x**2 @ weights) + np.isinf(reach)
        self.units = 1 / (reach * lengths)
        return x / lengths[:, None]

    def coefficients(self, columns: Ints, points: Floats) -> Floats:
        """Points of one model, as the coefficients of its columns as they were given."""
        slopes = points[:, 1:] * self.units[columns[1:] - 1]
        intercepts = points[:, 0] - self.shift - slopes @ self.centres[columns[1:] - 1]
        return np.column_stack([intercepts, slopes])

    def log_likelihood(self, columns: Ints, points: Floats) -> Floats:
        """At points [model, draw, coefficient], less the constant."""
        (count, draws, _), rows = points.shape, len(self.y)
        totals = np.empty((count, draws))
        for models in blocks(count, draws * rows):
            x = self.pool.x[columns[models]]
            for some in blocks(draws, rows, max(CACHED, 4 * rows)):
                totals[models, some] = self.likelihood.total(self.y, points[models, some] @ x)
        return totals

    def log_intercept(self, values: Floats) -> Floats:
        """The log prior density of the intercept."""
        z = (values - self.means[0]) / self.intercept_sd
        return -(z**2) / 2 - math.log(self.intercept_sd) - LOG_ROOT_TAU

    def roots(self, columns: Ints) -> Floats:
        count, size = columns.shape
        identity = np.eye(size - 1)
        if self.information is None:
            return np.tile(identity, (count, 1, 1))
        grams = self.pool.designs(columns).grams(np.arange(count), self.information[None])
        return np.linalg.cholesky(grams[:, 1:, 1:] + JITTER * size * identity)

    def basis(self) -> Ints:
        """The full model, less any columns that a g-prior finds determined by earlier ones."""
        if self.information is None:
            return np.arange(self.width)
        rows, floors = (self.pool.x[1:] * np.sqrt(self.information)).T, np.ones(self.width - 1)
        factor = triangle(rows) if len(rows) > len(floors) else rows
        return 1 + np.array([-1, *independent(factor, COLLINEAR**0.5 * floors, len(rows) - 1)])

    def screen(self, columns: Ints, tolerance: float = 0.05) -> Floats:
        """Laplace's approximation to each log evidence, and -inf where columns are collinear."""
        roots, logs = self.roots(columns), np.full(len(columns), -np.inf)
        sound = (np.diagonal(roots, axis1=1, axis2=2) ** 2 > COLLINEAR).all(axis=1)
        if sound.any():
            logs[sound] = self._over_g(self.modes(columns[sound], roots[sound], tolerance))
        return logs

    def modes(self, columns: Ints, roots: Floats | None = None, tolerance: float = 1e-4) -> Modes:
        (count, size), means = columns.shape, self.means[columns]
        roots = self.roots(columns) if roots is None else roots
        shapes, everyone = np.zeros((count, size, size)), np.arange(count)
        shapes[:, 1:, 1:] = roots @ roots.mT

        def given_g(which: Ints, points: Floats) -> tuple[Floats, Floats, Floats, Floats, Floats]:
            gaps, precisions = points - means[which], shapes[which]
            pulls = (precisions @ gaps[..., None])[..., 0]
            q = np.maximum(np.vecdot(pulls, gaps), 0)
            costs, g = self.spread.penalty(size - 1, q)
            precisions /= g[:, None, None]
            pulls /= g[:, None]
            precisions[:, 0, 0] = self.intercept_sd**-2
            pulls[:, 0] = gaps[:, 0] / self.intercept_sd**2
            return costs - self.log_intercept(points[:, 0]), pulls, precisions, q, g

        designs, level = self.pool.designs(columns), np.zeros((count, size))
        level[:, 0] = self.level
        costs, _, precisions, *_ = given_g(everyone, level)
        scores, weights = self._anchor if size < self.width else self._flat
        pulls = designs.sums(everyone, scores)[..., None] + precisions @ means[..., None]
        start = np.linalg.solve(designs.grams(everyone, weights) + precisions, pulls)[..., 0]
        fits = maximise(
            self.likelihood,
            self.y,
            designs,
            lambda which, points: given_g(which, points)[:3],
            start,
            tolerance=tolerance,
            fallback=(level, self._null - costs),
        )
        _, pulls, precisions, q, g = given_g(everyone, fits.point)
        factors = cholesky(fits.curvature + precisions)
        logs = fits.total + self.constant + np.vecdot(fits.gradient - pulls, fits.step) / 2
        logs += self.log_intercept(fits.point[:, 0]) + LOG_ROOT_TAU - q / (2 * g)
        logs += log_determinant(roots) - log_determinant(factors) - (size - 1) / 2 * np.log(g)
        return Modes(columns, means, roots, g, fits, factors, logs)

    def _over_g(self, modes: Modes) -> Floats:
        """The evidence averaged over g, as if each posterior had the shape of its prior."""
        k, g = modes.columns.shape[1] - 1, modes.g[:, None]
        if not k or not isinstance(self.spread, Mixed):
            return modes.logs
        q = np.square(modes.points[:, None, 1:] @ modes.roots).sum(axis=2)
        ratios = log_determinant(modes.roots) - log_determinant(modes.factors[:, 1:, 1:])
        variances = np.exp(2 * ratios / k)[:, None]
        # Near separation the curvature would have the likelihood fall far too slowly towards 0.
        gains = np.maximum(modes.fits.total[:, None] - self._null - q / (2 * g), 1e-9)
        reaches = np.minimum(variances, (q + 1e-9) / (2 * gains))
        log_g, weights = self.spread.grid(k, q.max())
        steps = np.exp(np.minimum(-log_g, 300)) - 1 / g
        widths, falls = (np.maximum(1 + steps * v, 1e-12) for v in (variances, reaches))
        changes = k * (np.log(g / widths) - log_g) - steps * q / falls
        return modes.logs + log_sum(weights + changes / 2)

    def expect(self, eta: Floats) -> None:
        """Start the fits of submodels from near this predictor."""
        self._anchor = self._working(eta[None])

    @cached_property
    def _flat(self) -> tuple[Floats, Floats]:
        return self._working(np.full((1, len(self.y)), self.level))

    @cached_property
    def _anchor(self) -> tuple[Floats, Floats]:
        full = np.arange(self.width)[None]
        if self.width > min(ANCHORED, len(self.y) / 4):
            return self._flat
        roots = self.roots(full)
        if (np.diagonal(roots[0]) ** 2 <= COLLINEAR).any():
            return self._flat
        return self._working(self.modes(full, roots, 0.1).points @ self.pool.x)

    def _working(self, eta: Floats) -> tuple[Floats, Floats]:
        """The weighted least squares problem that matches the likelihood at this predictor."""
        _, scores, weights = self.likelihood.expand(self.y, eta)
        return scores + weights * eta, weights


def cholesky(matrices: Floats) -> Floats:
    return np.asarray(np.linalg.cholesky(matrices * (1 + JITTER * np.eye(matrices.shape[-1]))))


def log_determinant(triangles: Floats) -> Floats:
    return np.log(np.diagonal(triangles, axis1=-2, axis2=-1)).sum(axis=-1)

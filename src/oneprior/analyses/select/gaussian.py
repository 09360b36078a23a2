"""Projection of a normal linear model: least squares, with σ² gaining the lost mean square."""

import math

import numpy as np

from oneprior.analyses.select.forward import Terms, extended, orthonormal, remove
from oneprior.analyses.select.projector import GHOST, Draws, Folds, Projector, batches
from oneprior.numerics import Floats, Ints
from oneprior.numerics.logspace import log_sum


class Gaussian(Projector):
    """After one QR decomposition, every column is a vector of at most p + 2 numbers."""

    def __init__(self, columns: Floats, y: Floats, terms: Terms) -> None:
        super().__init__(columns, terms, 1.0)
        self._y = y
        self._rows, triangle = np.linalg.qr(self.x)
        self._columns = np.ascontiguousarray(triangle.T)

    def log_likelihood(self, draws: Draws, rows: Ints) -> Floats:
        residuals = self._y[rows, None] - self.x[rows] @ draws.coefficients.T
        return _log_normal(residuals, draws.sigma**2)

    def project(self, draws: Draws, columns: Ints) -> tuple[Draws, Floats]:
        means, basis = draws.coefficients @ self._columns, orthonormal(self._columns[columns])
        slopes = np.linalg.solve(_triangle(basis, self._columns[columns]), basis @ means.T)
        remove(means, basis)
        gained = np.vecdot(means, means) / self.n
        return Draws(slopes.T, np.sqrt(draws.sigma**2 + gained)), self._kl(draws, gained)

    def losses(self, draws: Draws, path: Ints) -> Floats:
        means = draws.coefficients @ self._columns
        basis = orthonormal(self._columns[self.terms.columns(path[None])[0]])
        squares = np.square(basis @ means.T)
        remove(means, basis)
        lost = np.vstack([squares, np.vecdot(means, means)])[::-1].cumsum(axis=0)[::-1]
        return self._kl(draws, lost[self.terms.counts(path[None])[0]] / self.n)

    def search(self, folds: Folds, size: int) -> Ints:
        parts = batches(len(folds.held), self._columns.size)
        return np.vstack([self._search(folds.part(part), size) for part in parts])

    def _search(self, folds: Folds, size: int) -> Ints:
        means = np.exp(folds.log_weights) @ folds.draws.coefficients @ self._columns
        left = _without(self._columns, self._directions(folds.held))
        targets = _without(means[:, None], self._directions(folds.held))
        paths = entering = np.tile(self.terms.kept, (len(left), 1))
        every, first = np.arange(len(left))[:, None], 0
        while paths.shape[1] < size:
            basis = orthonormal(left[every, self.terms.columns(entering)[:, first:]])
            remove(left, basis)
            remove(targets, basis)
            paths = extended(paths, self.terms.gains(left, targets[:, 0]), self.terms.shut(paths))
            entering, first = paths[:, -1:], 1  # the intercept has gone
        return paths

    def score(self, folds: Folds, paths: Ints) -> Floats:
        # Every submodel has the intercept, and so the level of y would only cost digits.
        level, coefficients = self._y.mean(), folds.draws.coefficients.copy()
        coefficients[:, 0] -= level * math.sqrt(self.n)
        means = (coefficients @ self._columns).T
        totals, noise = np.square(means).sum(axis=0), folds.draws.sigma**2

        columns, counts = self.terms.columns(paths), self.terms.counts(paths)
        scores = np.empty((*folds.held.shape, counts.shape[1]))
        for part in batches(len(paths), columns.shape[1] * len(means)):
            directions = self._directions(folds.held[part])
            vectors = _without(self._columns[columns[part]], directions)
            bases = orthonormal(vectors.copy())
            new = self.x[folds.held[part, None, :], columns[part, :, None]]
            loadings = np.linalg.solve(_triangle(bases, vectors).mT, new).mT
            readers = _without(bases, directions)
            for fold, reader, loading in zip(
                range(len(paths))[part], readers, loadings, strict=True
            ):
                held, parts = folds.held[fold], reader @ means
                used = (np.arange(len(parts)) < counts[fold, :, None]).astype(float)
                lost = totals - (1 - GHOST) * np.square(self._rows[held] @ means).sum(axis=0)
                lost = np.maximum(lost - used @ np.square(parts), 0)
                variances = noise + lost / (self.n - len(held))
                for rows in batches(len(held), variances.size):
                    residuals = (loading[rows, None] * used) @ parts
                    residuals -= (self._y[held[rows]] - level)[:, None, None]
                    logs = _log_normal(residuals, variances)
                    logs += folds.log_weights[fold]
                    scores[fold, rows] = log_sum(logs)
        return scores

    def _directions(self, held: Ints) -> Floats:
        """V, for which x − xVᵀV has the products that x has once the held rows are ghosts."""
        _, cosines, directions = np.linalg.svd(self._rows[held], full_matrices=False)
        return directions * np.sqrt(1 - np.sqrt(1 - (1 - GHOST) * cosines**2))[..., None]

    def _kl(self, draws: Draws, gained: Floats) -> Floats:
        return self.n / 2 * np.log1p(gained / draws.sigma**2)


def _without(vectors: Floats, directions: Floats) -> Floats:
    return vectors - (vectors @ directions.mT) @ directions


def _triangle(basis: Floats, vectors: Floats) -> Floats:
    """The vectors in their own basis. A dependent one gets a 1, and so a coefficient of zero."""
    return np.triu(basis @ vectors.mT) + np.eye(basis.shape[-2]) * ~basis.any(
        axis=-1, keepdims=True
    )


def _log_normal(residuals: Floats, variances: Floats) -> Floats:
    """Overwrites the residuals."""
    residuals *= residuals
    residuals *= -0.5 / variances
    residuals -= np.log(2 * np.pi * variances) / 2
    return residuals

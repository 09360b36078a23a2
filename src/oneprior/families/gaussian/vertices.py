"""A covariance matrix built one variable at a time, from its regression on the earlier ones.

Variables are numbered so that parents come first. A state holds roots, which are lower triangular
and grow by a row at each step. Arrays have a leading axis of points.
"""

import math
from typing import Any

import numpy as np
from scipy.special import gammaln

from oneprior.families.markov.integrand import Values
from oneprior.numerics import Floats
from oneprior.numerics.scores import log_gamma_at
from oneprior.priors.wishart import block

EMPTY = np.empty((0, 0))


class Vertex:
    """The law of a variable's regression on its parents, under an inverse Wishart scale.

    Its residual variance has `df` degrees of freedom. The `others` are the other earlier variables.
    """

    def __init__(self, scale: Floats, parents: list[int], others: list[int], df: float) -> None:
        self.parents, self.others, self.shape = parents, others, df / 2
        self.place, self.dim = len(parents) + len(others), len(parents) + 1
        self.factor = np.linalg.cholesky(block(scale, [*parents, self.place]))
        self.whitening = np.linalg.inv(self.factor[:-1, :-1])
        self.log_rate = math.log(self.factor[-1, -1] ** 2 / 2)
        volume = np.log(np.diag(self.factor)[:-1] / math.sqrt(math.tau)).sum()
        self.constant = self.shape * self.log_rate - gammaln(self.shape) + volume

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The coefficients, and the log residual variance."""
        log_variance = self.log_rate - np.log(rng.gamma(self.shape, size=size) + 1e-300)
        return self._slopes(rng.standard_normal((size, self.dim - 1)), log_variance), log_variance

    def at(self, scores: Floats) -> tuple[Floats, Floats, Floats]:
        """The same from coordinates that this law makes nearly standard; and the log Jacobian."""
        log_gamma, slope = log_gamma_at(scores[:, 0], self.shape)
        log_variance = self.log_rate - log_gamma
        volume = slope + (self.dim + 1) / 2 * log_variance + np.log(np.diag(self.whitening)).sum()
        return self._slopes(scores[:, 1 : self.dim], log_variance), log_variance, volume

    def log_density(self, slopes: Floats, log_variance: Floats) -> Floats:
        gaps = slopes @ self.factor[:-1, :-1] - self.factor[-1, :-1]
        squares = (gaps**2).sum(1) + self.factor[-1, -1] ** 2
        power = self.shape + (self.dim + 1) / 2
        return self.constant - power * log_variance - squares * np.exp(-log_variance) / 2

    def grow(self, root: Floats, slopes: Floats, log_variance: Floats) -> Floats:
        return grown(root, times(slopes, root[:, self.parents]), np.exp(log_variance / 2))

    def _slopes(self, normals: Floats, log_variance: Floats) -> Floats:
        return (self.factor[-1, :-1] + np.exp(log_variance / 2)[:, None] * normals) @ self.whitening


def grown(root: Floats, row: Floats, corner: Any) -> Floats:
    """The triangle with one more row."""
    larger = np.zeros((len(row), row.shape[1] + 1, row.shape[1] + 1))
    larger[:, :-1, :-1], larger[:, -1, :-1], larger[:, -1, -1] = root, row, corner
    return larger


def grown_inverse(inverse: Floats, row: Floats, corner: Floats) -> Floats:
    """The inverse of a triangle that has gained this row."""
    return grown(inverse, -times(row, inverse) / corner[:, None], 1 / corner)


def inverse(roots: Floats) -> Floats:
    """By substitution, which gives infinity where LAPACK would refuse the whole stack."""
    found = np.empty((len(roots), 0, 0))
    for v in range(roots.shape[1]):
        found = grown_inverse(found, roots[:, v, :v], roots[:, v, v])
    return found


def log_diagonal(roots: Floats) -> Floats:
    return np.log(np.einsum("nii->ni", roots))


def times(vectors: Floats, matrices: Floats) -> Floats:
    return np.einsum("ni,nij->nj", vectors, matrices)


def orthogonal(rows: Floats) -> tuple[Floats, Floats]:
    """Gram and Schmidt's basis for the rows, and the log of the volume that they span."""
    basis, volume = np.array(rows), np.zeros(len(rows))
    for k in range(rows.shape[1]):
        length = np.linalg.norm(basis[:, k], axis=1)
        basis[:, k] /= length[:, None]
        shares = np.einsum("nij,nj->ni", basis[:, k + 1 :], basis[:, k])
        basis[:, k + 1 :] -= shares[..., None] * basis[:, k, None]
        volume += np.log(length)
    return basis, volume


def unordered(order: list[int], mean: Floats, root: Floats) -> Values:
    """The parameters, with the variables back in the caller's order."""
    back = np.argsort(order)
    return {"mean": mean[:, back], "covariance": root[:, back] @ root[:, back].swapaxes(1, 2)}

"""Coordinates for covariance matrices: a submodel's regressions, then the correlations it lacks.

With many data the regressions are pinned down and the rest is not. In these coordinates that is a
straight ridge. Variables are numbered so that parents come first, and every root is lower
triangular with a positive diagonal. Arrays have a leading axis of points.
"""

import math
from typing import NamedTuple

import numpy as np

from oneprior.numerics import Floats
from oneprior.numerics.scores import logit_beta_at
from oneprior.priors.wishart import block


class Vertex(NamedTuple):
    """A variable's parents, the other earlier ones, and its residual variance's df."""

    parents: list[int]
    others: list[int]
    df: float


class Regressions(NamedTuple):
    """Each variable's coefficients on the earlier ones, and its log residual variance."""

    coefficients: Floats
    log_variances: Floats

    @property
    def whitening(self) -> Floats:
        """The inverse of the covariance's root."""
        identity = np.eye(self.log_variances.shape[1])
        return (identity - self.coefficients) * np.exp(-self.log_variances / 2)[..., None]

    @property
    def root(self) -> Floats:
        return inverse(self.whitening)


def regressions(
    vertices: list[Vertex], scale: Floats, normals: Floats, log_gammas: Floats
) -> tuple[Regressions, Floats]:
    """Those of an inverse Wishart law, from standard noise; and the log Jacobian."""
    coefficients = np.zeros((len(normals), *scale.shape))
    logs, volume, start = np.empty_like(log_gammas), np.zeros(len(normals)), 0
    for v, (parents, _, _) in enumerate(vertices):
        root, count = np.linalg.cholesky(block(scale, [*parents, v])), len(parents)
        logs[:, v] = math.log(root[-1, -1] ** 2 / 2) - log_gammas[:, v]
        noise = np.exp(logs[:, v, None] / 2) * normals[:, start : start + count]
        coefficients[:, v, parents] = (root[-1, :-1] + noise) @ np.linalg.inv(root[:-1, :-1])
        volume += (1 + count / 2) * logs[:, v] - np.log(np.diag(root)[:-1]).sum()
        start += count
    return Regressions(coefficients, logs), volume


def complete(
    vertices: list[Vertex], given: Regressions, scores: Floats, typical: Floats, shapes: Floats
) -> tuple[Floats, Floats]:
    """The root of a covariance that has these regressions on the parents, and the log Jacobian.

    Each score sets a missing partial correlation. It centres on that of the `typical` matrix, and
    spreads as a symmetric beta law with the shape for the number of variables that are given.
    """
    root, volume, start = np.zeros_like(given.coefficients), np.zeros(len(scores)), 0
    for v, (parents, others, _) in enumerate(vertices):
        count, spread = len(parents), np.exp(given.log_variances[:, v] / 2)
        root[:, v] = np.einsum("nj,njk->nk", given.coefficients[:, v], root)
        earlier = log_diagonal(root[:, :v, :v]).sum(1)
        if not others:
            root[:, v, v], volume = spread, volume + 2 * earlier
            continue
        axes, sides = np.linalg.qr(root[:, parents + others, :v].swapaxes(1, 2))
        lengths = np.einsum("nii->ni", sides)
        last = np.linalg.cholesky(block(typical, [*parents, *others, v]))[-1, count:]
        centres = np.arcsinh(last[:-1] / np.hypot.accumulate(last[:0:-1])[::-1])
        shape = shapes[count:v]
        logits, slopes = logit_beta_at(scores[:, start : start + len(others)], shape, shape)
        angles = centres + logits / 2
        shrinks = math.log(2) - np.logaddexp(angles, -angles)  # log √(1 − ρ²)
        left = shrinks.cumsum(1)
        shares = np.tanh(angles) * np.exp(left - shrinks) * np.sign(lengths[:, count:])
        root[:, v, :v] += spread[:, None] * np.einsum("njk,nk->nj", axes[..., count:], shares)
        root[:, v, v] = spread * np.exp(left[:, -1])
        volume += (
            earlier + np.log(abs(lengths[:, :count])).sum(1) + len(others) * np.log(spread / 2)
        )
        volume += (slopes + shrinks + left).sum(1)
        start += len(others)
    return root, volume


def inverse(lower: Floats) -> Floats:
    """By substitution, which gives infinity where LAPACK would refuse the whole stack."""
    found = np.zeros_like(lower)
    for v in range(lower.shape[-1]):
        found[:, v, :v] = -np.einsum("nj,njk->nk", lower[:, v, :v], found[:, :v, :v])
        found[:, v, v] = 1
        found[:, v] /= lower[:, v, v, None]
    return found


def log_diagonal(matrices: Floats) -> Floats:
    return np.log(abs(np.einsum("...ii->...i", matrices)))


def trace(whitening: Floats, products: Floats) -> Floats:
    """tr(products Σ⁻¹)."""
    return np.einsum("nij,nij->n", whitening @ products, whitening)

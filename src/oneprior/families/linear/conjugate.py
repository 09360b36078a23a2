"""Regression under a normal-inverse-gamma prior.

The prior is the likelihood of imaginary rows, so it is a least-squares problem of its own.
Setting coefficients to zero drops their columns from it, and the data add rows to it.
"""

import math
from collections.abc import Sequence

import numpy as np

from oneprior.errors import OnePriorError
from oneprior.families.linear.scatter import Scatter
from oneprior.families.linear.subsets import Coordinates, Subsets
from oneprior.numerics import Floats, Ints
from oneprior.numerics.triangles import norms, triangle
from oneprior.priors import NormalInverseGamma
from oneprior.rules import JEFFREYS, Condition, Rule


def restrict(
    prior: NormalInverseGamma, size: int, kept: Sequence[int], rule: Rule
) -> NormalInverseGamma:
    """The prior of the submodel that keeps these of `size` coefficients."""
    shape = prior.shape + _shape_gain(rule) * (size - len(kept))
    rows = triangle(imaginary(prior, size)[:, [*kept, size]])
    root = np.linalg.inv(rows[:-1, :-1])
    return NormalInverseGamma(root @ rows[:-1, -1], root @ root.T, shape, rows[-1, -1] ** 2 / 2)


def _shape_gain(rule: Rule) -> float:
    """What each dropped coefficient adds to the shape of the prior on σ².

    A coefficient's density at zero has a factor 1/σ. Ordinary conditioning keeps that, while in
    Jeffreys conditioning the information about the coefficient cancels it.
    """
    if rule == Condition():
        return 0.5
    if rule == JEFFREYS:
        return 0.0
    raise OnePriorError(
        f"{rule} of a NormalInverseGamma prior has no closed form, and oneprior does not "
        'estimate it. Use rule="jeffreys" or "condition", or a g-prior.'
    )


def imaginary(prior: NormalInverseGamma, size: int) -> Floats:
    """Rows [X y] whose sum of squares is (β − mean)ᵀ covariance⁻¹ (β − mean) + 2 scale."""
    mean, covariance = prior.spelt_out(size)
    whiten = np.linalg.inv(np.linalg.cholesky(covariance))
    last = np.append(np.zeros(size), math.sqrt(2 * prior.scale))
    return np.vstack([np.column_stack([whiten, whiten @ mean]), last])


class ConjugateSubsets(Subsets):
    """The evidence is a ratio of two normalising constants, each Γ(a) (RSS/2)^(−a) / √det."""

    fixed = 1  # the intercept
    constant_shrinkage = 0.0  # the imaginary rows have done all the shrinking

    def __init__(self, prior: NormalInverseGamma, scatter: Scatter, rule: Rule) -> None:
        size = self.largest = len(scatter.means)
        self.n = scatter.n
        self._shapes = prior.shape + _shape_gain(rule) * (size - np.arange(size + 1))
        before = triangle(imaginary(prior, size))
        after = triangle(np.vstack([before, scatter.uncentred()]))
        lengths = np.tile(norms(after), (2, 1))
        lengths[1, -1] = norms(before)[-1]
        self._log_half_totals = 2 * np.log(lengths[:, -1]) - math.log(2)
        self.sheets = np.array([after, before]) / lengths[:, None]
        self.floors = np.zeros(size + 1)  # a proper prior identifies every subset
        self.coordinates = Coordinates(
            np.zeros(size), np.diag(1 / lengths[0, :-1]), lengths[0, -1], intercept_variance=0.0
        )

    def log_evidence(self, sizes: Ints, signals: Floats) -> Floats:
        def log_constant(shapes: Floats, log_half_total: float) -> Floats:
            log_gammas = np.array([[math.lgamma(shape)] for shape in shapes])
            return log_gammas - np.outer(shapes, log_half_total - np.log1p(signals))

        after, before = self._log_half_totals
        posterior = log_constant(self._shapes[sizes] + self.n / 2, after)
        prior = log_constant(self._shapes[sizes], before)
        return np.array([posterior - self.n / 2 * math.log(2 * math.pi), -prior])

    def degrees(self, sizes: Ints) -> Floats:
        return 2 * self._shapes[sizes] + self.n

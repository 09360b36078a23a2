"""Regression under a normal-inverse-gamma prior.

The prior is the likelihood of imaginary rows, so it is a least-squares problem of its own.
Setting coefficients to zero drops their columns from it, and the data add rows to it.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from oneprior.errors import OnePriorError
from oneprior.estimate import Estimate
from oneprior.families.linear.scatter import Scatter
from oneprior.families.linear.sheet import Sheet
from oneprior.families.linear.subsets import Coordinates, Subsets
from oneprior.numerics import Floats, Ints
from oneprior.numerics.triangles import triangle
from oneprior.priors import NormalInverseGamma
from oneprior.rules import JEFFREYS, Condition, Rule


def restrict(
    prior: NormalInverseGamma, size: int, kept: Sequence[int], rule: Rule
) -> NormalInverseGamma:
    """The prior of the submodel that keeps these of `size` coefficients."""
    shape = prior.shape + _shape_gain(rule) * (size - len(kept))
    if prior.covariance.ndim < 2:  # the coefficients that stay are independent of those that go
        means, variances = (np.broadcast_to(part, size) for part in (prior.loc, prior.covariance))
        scale = prior.scale + np.delete(means**2 / variances, kept).sum() / 2
        return NormalInverseGamma(means[list(kept)], variances[list(kept)], shape, scale)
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
        f'A NormalInverseGamma prior takes the rule "jeffreys", "kl" or "condition", not {rule}.'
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
        if prior.covariance.ndim == 2:
            before = Sheet.of(imaginary(prior, size))
        else:
            ridge = np.broadcast_to(prior.covariance**-0.5, size)
            last = np.append(np.zeros(size), math.sqrt(2 * prior.scale))
            before = Sheet(last[:, None], ridge, ridge * prior.loc)
        after = before._replace(shared=np.hstack([before.shared, scatter.uncentred().T]))
        lengths = np.tile(after.lengths, (2, 1))
        lengths[1, -1] = before.lengths[-1]
        self._log_half_totals = 2 * np.log(lengths[:, -1]) - math.log(2)
        self.problems = [after.scaled(lengths[0]), before.scaled(lengths[1])]
        self.floors = np.zeros(size + 1)  # a proper prior identifies every subset
        matrix = sparse.diags_array(1 / lengths[0, :-1], format="csr")
        self.coordinates = Coordinates(
            np.zeros(size), matrix, lengths[0, -1], intercept_variance=0.0
        )

    def evidence(self) -> Estimate:
        after, before = self.problems
        if not after.ridge.any() or self.largest <= 2 * self.n:
            return super().evidence()
        # With far more columns than rows, solve for the rows' own noise instead of for θ.
        whitened = after.shared[:-1] / after.ridge[:, None]
        root = triangle(np.vstack([whitened, np.eye(whitened.shape[1])]))
        left = np.linalg.solve(root.T, after.shared[-1] - after.aims @ whitened)
        signals = 1 / np.array([left @ left, before.shared[-1, 0] ** 2]) - 1
        log = np.trace(self.log_evidence(np.array([self.largest]), signals)[:, 0])
        return Estimate(log - np.log(abs(np.diag(root))).sum())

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

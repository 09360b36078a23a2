"""The conjugate prior for a covariance matrix."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from oneprior.errors import OnePriorError
from oneprior.numerics import Floats
from oneprior.priors.base import numbers, positive_definite
from oneprior.priors.joint import Joint
from oneprior.priors.law import Law
from oneprior.priors.positive import InverseGamma


class InverseWishart(Joint):
    """The density in proportion to det(Σ)^(−(df + p + 1)/2) exp(−tr(scale Σ⁻¹)/2).

    `df` is SciPy's. Dawid's δ, which every margin shares, is df − p + 1.

    >>> InverseWishart(df=4, scale=[[2, 0.6], [0.6, 1.5]])[0, 0]
    InverseGamma(1.5, 1)
    """

    df: float
    scale: Floats

    def __init__(self, df: float, scale: ArrayLike) -> None:
        matrix = positive_definite("InverseWishart's scale", scale)
        name = f"With {len(matrix)} variables, InverseWishart's df"
        self._set(df=numbers(name, df, above=len(matrix) - 1, dimensions=0), scale=matrix)

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.df, self.scale

    @property
    def event(self) -> tuple[int, ...]:
        return self.scale.shape

    @property
    def delta(self) -> float:
        return self.df - len(self.scale) + 1

    def margin(self, *variables: int) -> "InverseWishart":
        """The law of the covariance of these variables."""
        if not variables or not set(variables) <= set(range(len(self.scale))):
            last = len(self.scale) - 1
            raise OnePriorError(f"The variables run from 0 to {last}, unlike {variables}.")
        return InverseWishart(self.delta + len(variables) - 1, block(self.scale, variables))

    def logpdf(self, x: Any) -> Any:
        x, p = np.asarray(x, dtype=float), len(self.scale)
        if x.shape[-2:] != self.event:
            raise OnePriorError(f"The matrix has the shape {x.shape}, not {self.event}.")
        inside = np.linalg.eigvalsh(x)[..., 0] > 0
        x = np.where(inside[..., None, None], x, np.eye(p))
        trace = np.einsum("...ij,ji", np.linalg.inv(x), self.scale)
        kernel = -((self.df + p + 1) * np.linalg.slogdet(x)[1] + trace) / 2
        return np.where(inside, kernel - log_normaliser(self.df, self.scale), -math.inf)[()]

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> Any:
        p = len(self.scale)
        bartlett = np.triu(rng.standard_normal((*size, p, p)), 1)
        bartlett[..., range(p), range(p)] = np.sqrt(
            rng.chisquare(self.df - np.arange(p), (*size, p))
        )
        root = np.linalg.cholesky(self.scale) @ np.linalg.inv(bartlett)
        return root @ np.swapaxes(root, -1, -2)

    def mean(self) -> Floats:
        if self.delta <= 2:
            return np.where(np.eye(len(self.scale)), math.inf, math.nan)
        return self.scale / (self.delta - 2)

    def var(self) -> Floats:
        delta, variances = self.delta, np.diag(self.scale)
        if delta <= 4:
            return np.full(self.event, math.inf)
        top = delta * self.scale**2 + (delta - 2) * np.outer(variances, variances)
        return top / ((delta - 1) * (delta - 2) ** 2 * (delta - 4))

    def _element(self, index: tuple[int, ...]) -> Law:
        if index[0] != index[1]:
            raise OnePriorError("A covariance has no named law: take draws with rvs.")
        return InverseGamma(self.delta / 2, self.scale[index] / 2)

    def scipy(self) -> Any:
        """The same law as a frozen SciPy distribution."""
        import scipy.stats

        return scipy.stats.invwishart(self.df, self.scale)


def block(matrix: Floats, variables: Sequence[int]) -> Floats:
    """The rows and columns of these variables, in one matrix or a stack of them."""
    places = np.array(variables, dtype=int)
    return matrix.take(places, -1).take(places, -2)


def log_normaliser(df: float, scale: Floats) -> float:
    """The log integral of the inverse Wishart kernel."""
    p = len(scale)
    gammas = special.gammaln((df - np.arange(p)) / 2).sum() + p * (p - 1) / 4 * math.log(math.pi)
    return float(gammas - df / 2 * np.linalg.slogdet(scale / 2)[1])

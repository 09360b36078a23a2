"""The conjugate prior for a normal mean or regression with unknown variance."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oneprior.errors import OnePriorError
from oneprior.numerics import Floats
from oneprior.priors.base import numbers, positive_definite, text
from oneprior.priors.joint import Keyed
from oneprior.priors.law import plain
from oneprior.priors.located import StudentT
from oneprior.priors.positive import InverseGamma


class NormalInverseGamma(Keyed):
    """mu ~ Normal(mean, variance × covariance) and variance ~ InverseGamma(shape, scale).

    In a regression, mu holds the coefficients of the columns as given, not centred, with the
    intercept first. `mean`, kept as `loc`, is a vector or one number for all. `covariance` is a
    matrix, its diagonal, or one number for the whole diagonal.

    >>> law = NormalInverseGamma(mean=[10, 0], covariance=[100, 1], shape=2, scale=2)
    >>> law
    NormalInverseGamma(mean=[10, 0], covariance=[100, 1], shape=2, scale=2)
    >>> law["mu"][0], law["variance"]
    (StudentT(4, 10, 10), InverseGamma(2, 2))
    """

    names = ("mu", "variance")
    loc: Floats
    covariance: Floats
    shape: float
    scale: float

    def __init__(self, mean: ArrayLike, covariance: ArrayLike, shape: float, scale: float) -> None:
        loc = np.asarray(numbers("mean", mean, dimensions=1))
        spread = np.asarray(numbers("covariance", covariance, dimensions=2))
        if spread.ndim == 2:
            spread = positive_definite("covariance", spread)
        elif spread.min() <= 0:
            raise OnePriorError(f"covariance must be positive definite, not {text(spread)}.")
        if loc.ndim and spread.ndim and len(loc) != len(spread):
            raise OnePriorError(
                f"mean is for {len(loc)} numbers, but covariance for {len(spread)}."
            )
        self._set(
            loc=loc,
            covariance=spread,
            shape=numbers("shape", shape, above=0, dimensions=0),
            scale=numbers("scale", scale, above=0, dimensions=0),
        )

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.loc, self.covariance, self.shape, self.scale

    def __repr__(self) -> str:
        written = zip(("mean", "covariance", "shape", "scale"), self.arguments, strict=True)
        return (
            f"NormalInverseGamma({', '.join(f'{name}={text(value)}' for name, value in written)})"
        )

    def describe(self) -> str:
        return (
            f"the intercept and slopes ~ Normal({text(self.loc)}, sigma^2 V) with "
            f"V = {text(self.covariance)}{' I' if self.covariance.ndim == 0 else ''}"
            f"{' on the diagonal' if self.covariance.ndim == 1 else ''}; "
            f"sigma^2 ~ InverseGamma({self.shape:g}, {self.scale:g})"
        )

    def spelt_out(self, size: int) -> tuple[Floats, Floats]:
        """The mean as a vector and the covariance as a matrix, for this many coefficients."""
        covariance = self.covariance
        matrix = covariance if covariance.ndim == 2 else np.eye(size) * covariance
        return np.broadcast_to(self.loc, size), matrix

    def _part(self, name: str) -> Any:
        if name == "variance":
            return InverseGamma(self.shape, self.scale)
        own = np.diag(self.covariance) if self.covariance.ndim == 2 else self.covariance
        return StudentT(2 * self.shape, self.loc, np.sqrt(own * self.scale / self.shape))

    def logpdf(self, x: Any) -> Any:
        """At a dict of "mu" and "variance", or at those two in a pair."""
        mu, variance = map(
            np.asarray, (x[name] for name in self.names) if isinstance(x, dict) else x
        )
        loc, covariance = self._whole
        gaps = (mu if self["mu"].batch else mu[..., None]) - loc
        squares = np.vecdot(gaps, gaps @ np.linalg.inv(covariance))
        size = np.where(variance > 0, variance, 1)
        normal = (
            squares / size + len(loc) * np.log(math.tau * size) + np.linalg.slogdet(covariance)[1]
        )
        return plain(self["variance"].logpdf(variance) - normal / 2)

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> Any:
        (loc, covariance), variance = self._whole, self["variance"].draw(size, rng)
        noise = rng.standard_normal((*size, len(loc))) @ np.linalg.cholesky(covariance).T
        mu = loc + np.sqrt(variance)[..., None] * noise
        return {"mu": mu.reshape(size + self["mu"].batch)[()], "variance": variance}

    def corr(self) -> Any:
        """The correlations, as a DataFrame. By symmetry, mu has none with the variance."""
        import pandas as pd

        covariance = self._whole[1]
        matrix = np.eye(len(covariance) + 1)
        matrix[:-1, :-1] = covariance / np.sqrt(np.outer(*[np.diag(covariance)] * 2))
        means = [f"mu[{k}]" for k in range(len(covariance))] if self["mu"].batch else ["mu"]
        return pd.DataFrame(matrix, *[[*means, "variance"]] * 2)

    @property
    def _whole(self) -> tuple[Floats, Floats]:
        return self.spelt_out(math.prod(self["mu"].batch))

"""The conjugate priors for a covariance matrix together with a mean, or with a regression."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oneprior.errors import OnePriorError
from oneprior.numerics import Floats
from oneprior.priors.base import numbers, positive_definite, text
from oneprior.priors.joint import Keyed
from oneprior.priors.located import StudentT
from oneprior.priors.wishart import InverseWishart


class MatrixNormalInverseWishart(Keyed):
    """Σ ~ InverseWishart(df, scale), and coefficients that are normal given Σ.

    They have a row for each predictor, the mean `centre`, and the covariance weight⁻¹ ⊗ Σ. Values
    go in and out as dicts. Indexing by "coefficients" or "covariance" gives a marginal law.

    >>> MatrixNormalInverseWishart([[0.3]], weight=[[2]], df=4, scale=[[1.5]])["covariance"]
    InverseWishart(4, [[1.5]])
    """

    first = "coefficients"
    centre: Floats
    weight: Any
    covariance: InverseWishart

    def __init__(self, centre: ArrayLike, weight: ArrayLike, df: float, scale: ArrayLike) -> None:
        self._set(
            centre=numbers("The coefficients' centre", centre, dimensions=2),
            weight=positive_definite("The coefficients' weight", weight),
            covariance=InverseWishart(df, scale),
        )
        if np.shape(self.centre) != (shape := (len(self.weight), len(self.scale))):
            raise OnePriorError(f"The centre must have the shape {shape}, not {text(self.centre)}.")

    @property
    def df(self) -> float:
        return self.covariance.df

    @property
    def scale(self) -> Floats:
        return self.covariance.scale

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.centre, self.weight, self.df, self.scale

    @property
    def names(self) -> tuple[str, str]:
        return self.first, "covariance"

    def _part(self, name: str) -> Any:
        if name == "covariance":
            return self.covariance
        delta, spreads = self.covariance.delta, np.diag(np.linalg.inv(np.atleast_2d(self.weight)))
        scales = np.sqrt(np.outer(spreads, np.diag(self.scale)) / delta)
        return StudentT(delta, self.centre, scales.reshape(self.centre.shape))

    def logpdf(self, x: Any) -> Any:
        weight, size = np.atleast_2d(self.weight), len(self.scale)
        covariance = np.asarray(x["covariance"], dtype=float)
        log = self.covariance.logpdf(covariance)
        covariance = np.where(np.isfinite(log)[..., None, None], covariance, np.eye(size))
        gap = np.asarray(x[self.first]) - self.centre
        gap = gap if self.centre.ndim == 2 else gap[..., None, :]
        distance = np.einsum("...ij,...ij->...", weight @ gap, gap @ np.linalg.inv(covariance))
        volume = len(weight) * np.linalg.slogdet(math.tau * covariance)[1]
        return log - (distance + volume - size * np.linalg.slogdet(weight)[1]) / 2

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> Any:
        covariance = self.covariance.draw(size, rng)
        left = np.linalg.inv(np.linalg.cholesky(np.atleast_2d(self.weight))).T
        noise = rng.standard_normal((*size, len(left), len(self.scale)))
        gap = left @ noise @ np.swapaxes(np.linalg.cholesky(covariance), -1, -2)
        first = self.centre + gap.reshape(size + self.centre.shape)
        return {self.first: first, "covariance": covariance}

    def interval(self, confidence: float = 0.95) -> dict[str, Any]:
        """Central intervals for the coefficients, or the mean, and for the variances."""
        variances = (self.covariance[i, i].interval(confidence) for i in range(len(self.scale)))
        low, high = np.transpose(list(variances))
        return {self.first: self[self.first].interval(confidence), "variances": (low, high)}


class NormalInverseWishart(MatrixNormalInverseWishart):
    """Σ ~ InverseWishart(df, scale), and the mean ~ Normal(mean, Σ / weight).

    `weight` is the number of observations that the prior mean is worth. Values go in and out as
    dicts. Indexing by "mean" or "covariance" gives a marginal law.

    >>> NormalInverseWishart(mean=0, weight=1, df=4, scale=[[3, 1], [1, 12]])["mean"]
    StudentT(3, [0, 0], [1, 2])
    """

    first = "mean"

    def __init__(self, mean: ArrayLike, weight: float, df: float, scale: ArrayLike) -> None:
        covariance = InverseWishart(df, scale)
        self._set(
            centre=mean_vector("NormalInverseWishart's mean", mean, len(covariance.scale)),
            weight=numbers("NormalInverseWishart's weight", weight, above=0, dimensions=0),
            covariance=covariance,
        )


def mean_vector(name: str, mean: Any, size: int) -> Floats:
    """One mean for each variable, from a vector or from one number for all."""
    values = numbers(name, mean, dimensions=1)
    if np.shape(values) not in ((), (size,)):
        raise OnePriorError(f"{name}, {text(values)}, must be one number or a vector of {size}.")
    return np.broadcast_to(values, size)

"""The conjugate prior for a normal mean or regression with unknown variance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oneprior.errors import OnePriorError, number
from oneprior.numerics import Floats
from oneprior.priors.base import Prior, text


@dataclass(frozen=True, init=False, repr=False, eq=False)
class NormalInverseGamma(Prior):
    """coefficients ~ Normal(mean, σ² covariance) and σ² ~ InverseGamma(shape, scale).

    The coefficients are those of the columns as given, not centred, with the intercept first.
    `mean` is a vector, or one number for all. `covariance` is a matrix, its diagonal, or one
    number for the whole diagonal.

    >>> NormalInverseGamma(mean=[10, 0], covariance=[100, 1], shape=2, scale=3)
    NormalInverseGamma(mean=[10, 0], covariance=[100, 1], shape=2, scale=3)
    """

    mean: Floats
    covariance: Floats
    shape: float
    scale: float

    def __init__(self, mean: ArrayLike, covariance: ArrayLike, shape: float, scale: float) -> None:
        vars(self).update(
            mean=_numbers("mean", mean, dimensions=1),
            covariance=_numbers("covariance", covariance, dimensions=2),
            shape=number("shape", shape, above=0),
            scale=number("scale", scale, above=0),
        )
        if not _positive_definite(self.covariance):
            raise OnePriorError(
                f"covariance must be symmetric and positive definite, not {text(self.covariance)}."
            )

    def describe(self) -> str:
        return (
            f"the intercept and slopes ~ Normal({text(self.mean)}, sigma^2 V) with "
            f"V = {text(self.covariance)}{' I' if self.covariance.ndim == 0 else ''}"
            f"{' on the diagonal' if self.covariance.ndim == 1 else ''}; "
            f"sigma^2 ~ InverseGamma({self.shape:g}, {self.scale:g})"
        )

    def spelt_out(self, size: int) -> tuple[Floats, Floats]:
        """The mean as a vector and the covariance as a matrix, for this many coefficients."""
        covariance = self.covariance
        matrix = covariance if covariance.ndim == 2 else np.eye(size) * covariance
        return np.broadcast_to(self.mean, size), matrix


def _numbers(name: str, value: Any, dimensions: int) -> Floats:
    try:
        array = np.array(value, dtype=float)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if array.ndim > dimensions or not array.size or not np.isfinite(array).all():
        kinds = ", a vector or a matrix" if dimensions == 2 else " or a vector"
        raise OnePriorError(f"{name} must be a finite number{kinds}, not {value!r}.")
    array.flags.writeable = False
    return array


def _positive_definite(covariance: Floats) -> bool:
    if covariance.ndim < 2:
        return bool((covariance > 0).all())
    variances = np.diag(covariance)
    if covariance.shape != covariance.T.shape or (variances <= 0).any():
        return False
    correlations = covariance / np.sqrt(np.outer(variances, variances))
    return np.allclose(correlations, correlations.T) and np.linalg.eigvalsh(correlations)[0] > 0

"""The gamma law and its relatives."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from oneprior.priors.base import numbers
from oneprior.priors.law import Textbook, within


class Gamma(Textbook):
    """The density in proportion to x^(shape − 1) exp(−rate x).

    >>> Gamma(shape=[1.802, 3], rate=0.1)[0]
    Gamma(1.802, 0.1)
    """

    fields: tuple[str, ...] = ("shape", "rate")
    shape: Any
    rate: Any

    def __init__(self, shape: ArrayLike, rate: ArrayLike) -> None:
        name = type(self).__name__
        self._set(
            shape=numbers(f"{name}'s shape", shape, above=0),
            rate=numbers(f"{name}'s rate", rate, above=0),
        )

    def support(self) -> tuple[Any, Any]:
        return 0.0, math.inf

    def logpdf(self, x: Any) -> Any:
        constant = self.shape * np.log(self.rate) - special.gammaln(self.shape)
        return constant + within(
            x, 0, math.inf, lambda x: special.xlogy(self.shape - 1, x) - self.rate * x
        )

    def cdf(self, x: Any) -> Any:
        return special.gammainc(self.shape, self.rate * np.maximum(x, 0))

    def sf(self, x: Any) -> Any:
        return special.gammaincc(self.shape, self.rate * np.maximum(x, 0))

    def ppf(self, q: Any) -> Any:
        return special.gammaincinv(self.shape, q) / self.rate

    def isf(self, q: Any) -> Any:
        return special.gammainccinv(self.shape, q) / self.rate

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> Any:
        return rng.standard_gamma(self.shape, size + self.batch) / self.rate

    def mean(self) -> Any:
        return self.shape / self.rate

    def var(self) -> Any:
        return self.shape / self.rate**2

    def scipy(self) -> Any:
        return self._scipy("gamma", self.shape, scale=1 / self.rate)


class Exponential(Gamma):
    """Gamma(1, rate).

    >>> Exponential(rate=4).mean()
    0.25
    """

    fields = ("rate",)

    def __init__(self, rate: ArrayLike = 1) -> None:
        super().__init__(1, rate)

    def scipy(self) -> Any:
        return self._scipy("expon", scale=1 / self.rate)


class InverseGamma(Textbook):
    """The density in proportion to x^(−shape − 1) exp(−scale / x).

    φ over a chi-squared variable with δ degrees of freedom is InverseGamma(δ/2, φ/2).

    >>> InverseGamma(shape=3, scale=4).mean()
    2.0
    """

    fields = ("shape", "scale")
    shape: Any
    scale: Any

    def __init__(self, shape: ArrayLike, scale: ArrayLike) -> None:
        self._set(
            shape=numbers("InverseGamma's shape", shape, above=0),
            scale=numbers("InverseGamma's scale", scale, above=0),
        )

    def _over(self, x: Any) -> Any:
        with np.errstate(divide="ignore", over="ignore"):
            return self.scale / np.maximum(x, 0)

    def support(self) -> tuple[Any, Any]:
        return 0.0, math.inf

    def logpdf(self, x: Any) -> Any:
        constant = self.shape * np.log(self.scale) - special.gammaln(self.shape)
        return constant + within(
            x, math.ulp(0), math.inf, lambda x: -(self.shape + 1) * np.log(x) - self.scale / x
        )

    def cdf(self, x: Any) -> Any:
        return special.gammaincc(self.shape, self._over(x))

    def sf(self, x: Any) -> Any:
        return special.gammainc(self.shape, self._over(x))

    def ppf(self, q: Any) -> Any:
        return self._over(special.gammainccinv(self.shape, q))

    def isf(self, q: Any) -> Any:
        return self._over(special.gammaincinv(self.shape, q))

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> Any:
        return self._over(rng.standard_gamma(self.shape, size + self.batch))

    def mean(self) -> Any:
        return self._each(self._over(self.shape - 1))

    def var(self) -> Any:
        return self._each(self.mean() ** 2 * self._over(self.shape - 2) / self.scale)

    def scipy(self) -> Any:
        return self._scipy("invgamma", self.shape, scale=self.scale)

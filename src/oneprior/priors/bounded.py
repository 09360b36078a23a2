"""Laws on an interval, or at a point."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from oneprior.errors import OnePriorError
from oneprior.priors.base import numbers, text
from oneprior.priors.law import Textbook, within


class Beta(Textbook):
    """The density in proportion to x^(a − 1) (1 − x)^(b − 1).

    >>> Beta(6, 2).mean()
    0.75
    """

    fields = ("a", "b")
    a: Any
    b: Any

    def __init__(self, a: ArrayLike, b: ArrayLike) -> None:
        self._set(a=numbers("Beta's a", a, above=0), b=numbers("Beta's b", b, above=0))

    def support(self) -> tuple[Any, Any]:
        return 0.0, 1.0

    def logpdf(self, x: Any) -> Any:
        return within(
            x, 0, 1, lambda x: special.xlogy(self.a - 1, x) + special.xlog1py(self.b - 1, -x)
        ) - special.betaln(self.a, self.b)

    def cdf(self, x: Any) -> Any:
        return special.betainc(self.a, self.b, np.minimum(np.maximum(x, 0), 1))

    def sf(self, x: Any) -> Any:
        return special.betaincc(self.a, self.b, np.minimum(np.maximum(x, 0), 1))

    def ppf(self, q: Any) -> Any:
        return special.betaincinv(self.a, self.b, q)

    def isf(self, q: Any) -> Any:
        return special.betainccinv(self.a, self.b, q)

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> Any:
        return rng.beta(self.a, self.b, size + self.batch)[()]

    def mean(self) -> Any:
        return self.a / (self.a + self.b)

    def var(self) -> Any:
        return self.mean() * self.b / (self.a + self.b) / (self.a + self.b + 1)

    def scipy(self) -> Any:
        return self._scipy("beta", self.a, self.b)


class Uniform(Textbook):
    """A constant density between two bounds: the proper, locally uniform, form of a flat prior.

    >>> Uniform(-10, 10).interval(0.5)
    (-5.0, 5.0)
    """

    fields = ("low", "high")
    low: Any
    high: Any

    def __init__(self, low: ArrayLike = 0, high: ArrayLike = 1) -> None:
        self._set(low=numbers("Uniform's low", low), high=numbers("Uniform's high", high))
        if np.any(self.low >= self.high):
            raise OnePriorError(
                f"Uniform's low, {text(self.low)}, must be below its high, {text(self.high)}."
            )

    def support(self) -> tuple[Any, Any]:
        return self.low, self.high

    def logpdf(self, x: Any) -> Any:
        return within(x, self.low, self.high, lambda x: 0 * x - np.log(self.high - self.low))

    def cdf(self, x: Any) -> Any:
        return np.clip((np.asarray(x) - self.low) / (self.high - self.low), 0, 1)

    def ppf(self, q: Any) -> Any:
        return self.low + (self.high - self.low) * np.asarray(q)

    def mean(self) -> Any:
        return (self.low + self.high) / 2

    def var(self) -> Any:
        return (self.high - self.low) ** 2 / 12

    def scipy(self) -> Any:
        return self._scipy("uniform", loc=self.low, scale=self.high - self.low)


class Point(Textbook):
    """All the probability at one value: the prior of a model with no free parameter.

    >>> Point(1 / 3)
    Point(0.333333)
    """

    fields = ("value",)
    value: Any

    def __init__(self, value: ArrayLike) -> None:
        self._set(value=numbers("Point's value", value))

    def support(self) -> tuple[Any, Any]:
        return self.value, self.value

    def logpdf(self, x: Any) -> Any:
        return np.full(np.broadcast(x, self.value).shape, -math.inf)[()]

    def logpmf(self, x: Any) -> Any:
        return np.where(np.equal(x, self.value), 0.0, -math.inf)[()]

    def cdf(self, x: Any) -> Any:
        return np.greater_equal(x, self.value) * 1.0

    def ppf(self, q: Any) -> Any:
        return self.value + np.zeros(np.shape(q))

    def mean(self) -> Any:
        return self.value

    def var(self) -> Any:
        return self._each(0.0)

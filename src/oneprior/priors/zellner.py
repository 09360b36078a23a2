"""Zellner's g-prior for a regression, and its mixtures over g.

Given g, the slopes are Normal(0, g σ² (XᵀX)⁻¹) with X centred; the intercept and log σ are flat.
The priors here differ only in their law for g.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from oneprior.errors import number
from oneprior.numerics import Floats
from oneprior.priors.base import Prior


class Zellner(Prior):
    """A g-prior with some law for g."""

    @abstractmethod
    def law(self) -> str:
        """The law of g, in symbols."""

    def describe(self) -> str:
        return (
            f"slopes ~ Normal(0, g sigma^2 (X'X)^-1) with X centred and {self.law()}; "
            "the intercept and log sigma are flat"
        )


class ZellnerMixture(Zellner):
    """A g-prior whose g has a density."""

    @abstractmethod
    def log_density(self, log_g: Floats, n: int) -> Floats:
        """The log density of log g, for n rows."""

    @abstractmethod
    def typical(self, n: int) -> float:
        """A value of g in the bulk of its law."""

    @property
    @abstractmethod
    def tail(self) -> float:
        """P(g > x) falls like x to the minus this power."""


@dataclass(frozen=True, repr=False)
class GPrior(Zellner):
    """A fixed g: by default the number of rows, so that the prior is worth one row.

    >>> GPrior(g=100).law()
    'g = 100'
    """

    g: float | None = None

    def __post_init__(self) -> None:
        if self.g is not None:
            object.__setattr__(self, "g", number("g", self.g, above=0))

    def law(self) -> str:
        return "g = n" if self.g is None else f"g = {self.g:g}"


@dataclass(frozen=True, repr=False)
class ZellnerSiow(ZellnerMixture):
    """g ~ InverseGamma(1/2, scale² n / 2): a Cauchy prior on the standardised slopes.

    >>> ZellnerSiow(scale=0.5).law()
    'g ~ InverseGamma(1/2, 0.25 n/2)'
    """

    scale: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "scale", number("scale", self.scale, above=0))

    def law(self) -> str:
        factor = "" if self.scale == 1 else f"{self.scale**2:g} "
        return f"g ~ InverseGamma(1/2, {factor}n/2)"

    def log_density(self, log_g: Floats, n: int) -> Floats:
        log_rate = math.log(self.typical(n) / 2) - log_g
        return log_rate / 2 - np.exp(np.minimum(log_rate, 600)) - math.lgamma(0.5)

    def typical(self, n: int) -> float:
        return self.scale**2 * n

    @property
    def tail(self) -> float:
        return 0.5


@dataclass(frozen=True, repr=False)
class _Lomax(ZellnerMixture):
    """g / unit has the density (a - 2)/2 (1 + x)^(-a/2)."""

    a: float = 3.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "a", number("a", self.a, above=2))

    @abstractmethod
    def _unit(self, n: int) -> int: ...

    def log_density(self, log_g: Floats, n: int) -> Floats:
        log_x = log_g - math.log(self._unit(n))
        return math.log(self.tail) + log_x - self.a / 2 * np.logaddexp(0, log_x)

    def typical(self, n: int) -> float:
        return self._unit(n) / self.a

    @property
    def tail(self) -> float:
        return self.a / 2 - 1


class HyperG(_Lomax):
    """g has a density in proportion to (1 + g)^(-a/2), for a > 2.

    >>> HyperG()
    HyperG(a=3)
    """

    def law(self) -> str:
        return f"p(g) proportional to (1 + g)^-{self.a / 2:g}"

    def _unit(self, n: int) -> int:
        return 1


class HyperGN(_Lomax):
    """g has a density in proportion to (1 + g/n)^(-a/2), for a > 2.

    Unlike HyperG, it finds the intercept-only model in large samples when that is true.

    >>> HyperGN(a=4).law()
    'p(g) proportional to (1 + g/n)^-2'
    """

    def law(self) -> str:
        return f"p(g) proportional to (1 + g/n)^-{self.a / 2:g}"

    def _unit(self, n: int) -> int:
        return n


@dataclass(frozen=True, repr=False)
class ProjectedGPrior(Zellner):
    """What KL projection makes of a g-prior when it drops some dimensions.

    The error variance takes up the dropped signal, so g becomes g / (1 + g u / n), where u is
    chi-squared with `dropped` degrees of freedom and g follows the `stated` prior.
    """

    stated: GPrior | ZellnerMixture
    dropped: int

    def law(self) -> str:
        return (
            f"g replaced by g / (1 + g u/n), where u ~ ChiSquared({self.dropped}) "
            f"and {self.stated.law()}"
        )

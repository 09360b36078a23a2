"""The shapes that the likelihoods of one parameter take.

Each has two numbers, u and v, and is flat when both are zero. Conjugate priors have the same
shapes, and so do Jeffreys priors: a kernel that does not integrate is an improper prior.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from oneprior.numerics.gammas import log_gamma_ratio, log_rising
from oneprior.numerics.line import Bulk
from oneprior.priors.base import Prior, text
from oneprior.priors.bounded import Beta
from oneprior.priors.law import plain
from oneprior.priors.located import Normal
from oneprior.priors.positive import Gamma, InverseGamma


@dataclass(frozen=True, repr=False)
class Kernel(Prior, ABC):
    """A function of one parameter, or one for each group, that need not integrate to one."""

    u: Any = 0.0
    v: Any = 0.0
    conjugate: ClassVar[Any]
    bounds: ClassVar[tuple[float, float]]
    formula: ClassVar[tuple[str, str]]

    @abstractmethod
    def logpdf(self, x: Any) -> Any:
        """The log of the function."""

    @classmethod
    @abstractmethod
    def of(cls, law: Any) -> Self:
        """The shape of a conjugate law."""

    @abstractmethod
    def hyperparameters(self) -> tuple[Any, Any]:
        """Those of the conjugate law with this shape, even if they are not valid."""

    @abstractmethod
    def log_total(self) -> Any:
        """The log of the integral, if that is finite."""

    @abstractmethod
    def update(self, law: Any) -> tuple[Any, Any]:
        """The conjugate law times this and renormalised; and the log of this one's mean."""

    @property
    @abstractmethod
    def bulks(self) -> list[Bulk]: ...

    @property
    def proper(self) -> bool:
        return all(np.all(part > 0) for part in self.hyperparameters())

    def law(self) -> Any:
        """The normalised law, or this kernel if it is improper."""
        return self.conjugate(*self.hyperparameters()) if self.proper else self

    def times(self, other: Self) -> tuple[Self, Any]:
        """The product's shape, and the log of the constant that is left over."""
        return type(self)(self.u + other.u, self.v + other.v), 0.0

    def pooled(self) -> Self:
        """The shape of the product over groups that share one value."""
        u, v = np.broadcast_arrays(self.u, self.v)
        return type(self)(float(u.sum()), float(v.sum()))

    def power(self, exponent: float) -> Self:
        return type(self)(self.u * exponent, self.v * exponent)

    def __getitem__(self, group: int) -> Self:
        u, v = np.broadcast_arrays(self.u, self.v)
        return type(self)(plain(u[group]), plain(v[group]))

    def support(self) -> tuple[float, float]:
        return self.bounds

    def pdf(self, x: Any) -> Any:
        return np.exp(self.logpdf(x))

    def __repr__(self) -> str:
        return f"Improper({self.symbols()})"

    def symbols(self) -> str:
        values = {"u": self.u, "v": self.v, "minus_u": -self.u}
        texts = {name: text(plain(value)) for name, value in values.items()}
        parts = zip(self.formula, (self.u, self.v), strict=True)
        return " ".join(part.format(**texts) for part, value in parts if np.any(value)) or "1"


class BetaKernel(Kernel):
    conjugate, bounds, formula = Beta, (0.0, 1.0), ("x^{u}", "(1 - x)^{v}")

    def logpdf(self, x: Any) -> Any:
        return special.xlogy(self.u, x) + special.xlog1py(self.v, np.negative(x))

    @classmethod
    def of(cls, law: Beta) -> Self:
        return cls(law.a - 1, law.b - 1)

    def hyperparameters(self) -> tuple[Any, Any]:
        return self.u + 1, self.v + 1

    def log_total(self) -> Any:
        return special.betaln(self.u + 1, self.v + 1)

    def update(self, law: Beta) -> tuple[Beta, Any]:
        cells = log_rising(law.a, self.u) + log_rising(law.b, self.v)
        total = log_rising(law.a + law.b, self.u + self.v)
        return Beta(law.a + self.u, law.b + self.v), cells - total

    @property
    def bulks(self) -> list[Bulk]:
        a, b = max(self.u, 0) + 1, max(self.v, 0) + 1
        centre, width = math.log(a / b), math.sqrt(1 / a + 1 / b)
        return [(special.expit(centre - width), special.expit(centre + width))]


class GammaKernel(Kernel):
    conjugate, bounds, formula = Gamma, (0.0, math.inf), ("x^{u}", "exp(-{v} x)")

    def logpdf(self, x: Any) -> Any:
        return special.xlogy(self.u, x) - self.v * np.asarray(x)

    @classmethod
    def of(cls, law: Gamma) -> Self:
        return cls(law.shape - 1, law.rate)

    def hyperparameters(self) -> tuple[Any, Any]:
        return self.u + 1, self.v

    def log_total(self) -> Any:
        return special.gammaln(self.u + 1) - (self.u + 1) * np.log(self.v)

    def update(self, law: Gamma) -> tuple[Gamma, Any]:
        log_mean = log_gamma_ratio(law.shape, law.rate, self.u, self.v)
        return Gamma(law.shape + self.u, law.rate + self.v), log_mean

    @property
    def bulks(self) -> list[Bulk]:
        shape = max(self.u, 0) + 1
        return _around(shape / (self.v or 1), shape)


class InverseGammaKernel(Kernel):
    conjugate, bounds, formula = InverseGamma, (0.0, math.inf), ("x^{minus_u}", "exp(-{v} / x)")

    def logpdf(self, x: Any) -> Any:
        return -special.xlogy(self.u, x) - self.v / np.asarray(x)

    @classmethod
    def of(cls, law: InverseGamma) -> Self:
        return cls(law.shape + 1, law.scale)

    def hyperparameters(self) -> tuple[Any, Any]:
        return self.u - 1, self.v

    def log_total(self) -> Any:
        return special.gammaln(self.u - 1) - (self.u - 1) * np.log(self.v)

    def update(self, law: InverseGamma) -> tuple[InverseGamma, Any]:
        log_mean = log_gamma_ratio(law.shape, law.scale, self.u, self.v)
        return InverseGamma(law.shape + self.u, law.scale + self.v), log_mean

    @property
    def bulks(self) -> list[Bulk]:
        shape = max(self.u, 1)
        return _around((self.v or 1) / shape, shape)


class NormalKernel(Kernel):
    """u is a precision, and v the centre."""

    conjugate, bounds = Normal, (-math.inf, math.inf)

    def logpdf(self, x: Any) -> Any:
        return -self.u / 2 * (np.asarray(x) - self.v) ** 2

    @classmethod
    def of(cls, law: Normal) -> Self:
        return cls(law.scale**-2, law.loc)

    def hyperparameters(self) -> tuple[Any, Any]:
        return self.v, self.u**-0.5

    @property
    def proper(self) -> bool:
        return bool(np.all(self.u > 0))

    def log_total(self) -> Any:
        return np.log(2 * math.pi / self.u) / 2

    def times(self, other: Self) -> tuple[Self, Any]:
        precision, gap = self.u + other.u, other.v - self.v
        share = other.u / np.maximum(precision, 1e-300)
        return type(self)(precision, self.v + share * gap), -self.u * share * gap**2 / 2

    def pooled(self) -> Self:
        u, v = np.broadcast_arrays(self.u, self.v)
        return type(self)(float(u.sum()), float(u @ v / u.sum()) if u.any() else 0.0)

    def power(self, exponent: float) -> Self:
        return type(self)(self.u * exponent, self.v)

    def update(self, law: Normal) -> tuple[Normal, Any]:
        product, constant = self.of(law).times(self)
        return product.law(), constant - np.log1p(self.u * law.scale**2) / 2

    @property
    def bulks(self) -> list[Bulk]:
        width = (self.u or 1) ** -0.5
        return [(self.v - width, self.v + width)]

    def symbols(self) -> str:
        return f"exp(-{text(self.u / 2)} (x - {text(self.v)})^2)" if np.any(self.u) else "1"


def _around(centre: float, shape: float) -> list[Bulk]:
    return [(centre * math.exp(-(shape**-0.5)), centre * math.exp(shape**-0.5))]

"""Laws on the whole line, and those made from them on its positive half."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from oneprior.priors.base import numbers
from oneprior.priors.law import Textbook, within

LOG_ROOT_TAU = math.log(2 * math.pi) / 2


class Symmetric(Textbook):
    """loc + scale z, where z is symmetric about zero."""

    loc: Any
    scale: Any

    @abstractmethod
    def _logpdf(self, z: Any) -> Any: ...

    @abstractmethod
    def _cdf(self, z: Any) -> Any: ...

    @abstractmethod
    def _ppf(self, q: Any) -> Any: ...

    def _standard(self, x: Any) -> Any:
        return (np.asarray(x, dtype=float) - self.loc) / self.scale

    def support(self) -> tuple[Any, Any]:
        return -math.inf, math.inf

    def logpdf(self, x: Any) -> Any:
        with np.errstate(over="ignore"):
            return self._logpdf(self._standard(x)) - np.log(self.scale)

    def cdf(self, x: Any) -> Any:
        return self._cdf(self._standard(x))

    def sf(self, x: Any) -> Any:
        return self._cdf(-self._standard(x))

    def ppf(self, q: Any) -> Any:
        return self.loc + self.scale * self._ppf(q)

    def isf(self, q: Any) -> Any:
        return self.loc - self.scale * self._ppf(q)


class Normal(Symmetric):
    """The normal law with this mean and standard deviation, kept as `loc` and `scale`.

    >>> Normal(0, 2).interval(0.95)
    (-3.9199..., 3.9199...)
    """

    fields = ("loc", "scale")

    def __init__(self, mean: ArrayLike = 0, sd: ArrayLike = 1) -> None:
        self._set(loc=numbers("Normal's mean", mean), scale=numbers("Normal's sd", sd, above=0))

    def _logpdf(self, z: Any) -> Any:
        return -z * z / 2 - LOG_ROOT_TAU

    def _cdf(self, z: Any) -> Any:
        return special.ndtr(z)

    def _ppf(self, q: Any) -> Any:
        return special.ndtri(q)

    def logcdf(self, x: Any) -> Any:
        return special.log_ndtr(self._standard(x))

    def logsf(self, x: Any) -> Any:
        return special.log_ndtr(-self._standard(x))

    def mean(self) -> Any:
        return self._each(self.loc)

    def var(self) -> Any:
        return self._each(self.scale**2)

    def scipy(self) -> Any:
        return self._scipy("norm", loc=self.loc, scale=self.scale)


class StudentT(Symmetric):
    """loc + scale t, where t has Student's law with `df` degrees of freedom.

    >>> StudentT(4, loc=1, scale=2).var()
    8.0
    """

    fields: tuple[str, ...] = ("df", "loc", "scale")
    df: Any

    def __init__(self, df: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1) -> None:
        name = type(self).__name__
        self._set(
            df=numbers(f"{name}'s df", df, above=0),
            loc=numbers(f"{name}'s loc", loc),
            scale=numbers(f"{name}'s scale", scale, above=0),
        )

    def _logpdf(self, z: Any) -> Any:
        with np.errstate(divide="ignore"):  # z squared would overflow long before its log does
            spread = np.logaddexp(0, 2 * np.log(np.abs(z)) - np.log(self.df))
        return -(self.df + 1) / 2 * spread - special.betaln(self.df / 2, 0.5) - np.log(self.df) / 2

    def _cdf(self, z: Any) -> Any:
        return special.stdtr(self.df, z)

    def _ppf(self, q: Any) -> Any:
        inside = special.stdtrit(self.df, q)
        return np.select([np.equal(q, 0), np.equal(q, 1)], [-math.inf, math.inf], inside)[()]

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> Any:
        return self.loc + self.scale * rng.standard_t(self.df, size + self.batch)

    def mean(self) -> Any:
        return self._each(np.where(self.df > 1, self.loc, math.nan))

    def var(self) -> Any:
        with np.errstate(divide="ignore"):
            variance = self.scale**2 * self.df / np.maximum(self.df - 2, 0)
        return self._each(np.where(self.df > 1, variance, math.nan))

    def scipy(self) -> Any:
        return self._scipy("t", self.df, loc=self.loc, scale=self.scale)


class Cauchy(StudentT):
    """Student's law with one degree of freedom: half of it lies within `scale` of `loc`.

    >>> Cauchy(0, 2).interval(0.5)
    (-2.0..., 2.0...)
    """

    fields = ("loc", "scale")

    def __init__(self, loc: ArrayLike = 0, scale: ArrayLike = 1) -> None:
        super().__init__(1, loc, scale)

    def _cdf(self, z: Any) -> Any:
        return np.arctan2(1, -z) / math.pi

    def scipy(self) -> Any:
        return self._scipy("cauchy", loc=self.loc, scale=self.scale)


class _Half(Textbook):
    """The absolute value of a symmetric law that is centred on zero."""

    fields = ("scale",)
    scale: Any
    whole: Symmetric

    def support(self) -> tuple[Any, Any]:
        return 0.0, math.inf

    def logpdf(self, x: Any) -> Any:
        return within(x, 0, math.inf, self.whole.logpdf) + math.log(2)

    def cdf(self, x: Any) -> Any:
        return 1 - self.sf(x)

    def sf(self, x: Any) -> Any:
        return 2 * self.whole.sf(np.maximum(x, 0))

    def ppf(self, q: Any) -> Any:
        return self.isf(1 - np.asarray(q))

    def isf(self, q: Any) -> Any:
        return self.whole.isf(np.asarray(q) / 2)

    def scipy(self) -> Any:
        return self._scipy(f"half{self.whole.scipy().dist.name}", scale=self.scale)


class HalfNormal(_Half):
    """The absolute value of Normal(0, scale).

    >>> HalfNormal(2).mean()
    1.5957...
    """

    def __init__(self, scale: ArrayLike = 1) -> None:
        self._set(scale=numbers("HalfNormal's scale", scale, above=0), whole=Normal(0, scale))

    def mean(self) -> Any:
        return self.scale * math.sqrt(2 / math.pi)

    def var(self) -> Any:
        return self.scale**2 * (1 - 2 / math.pi)


class HalfCauchy(_Half):
    """The absolute value of Cauchy(0, scale).

    >>> round(HalfCauchy(5).median(), 6)
    5.0
    """

    def __init__(self, scale: ArrayLike = 1) -> None:
        self._set(scale=numbers("HalfCauchy's scale", scale, above=0), whole=Cauchy(0, scale))

    def mean(self) -> Any:
        return self._each(math.inf)

    def var(self) -> Any:
        return self._each(math.inf)


class LogNormal(Textbook):
    """The law whose logarithm is Normal(loc, scale).

    >>> LogNormal(0, 0.5).median()
    1.0
    """

    fields = ("loc", "scale")
    loc: Any
    scale: Any
    log: Normal

    def __init__(self, loc: ArrayLike = 0, scale: ArrayLike = 1) -> None:
        self._set(
            loc=numbers("LogNormal's loc", loc),
            scale=numbers("LogNormal's scale", scale, above=0),
            log=Normal(loc, scale),
        )

    def support(self) -> tuple[Any, Any]:
        return 0.0, math.inf

    def logpdf(self, x: Any) -> Any:
        return within(x, math.ulp(0), math.inf, lambda x: self.log.logpdf(np.log(x)) - np.log(x))

    def cdf(self, x: Any) -> Any:
        return self.log.cdf(special.xlogy(1, np.maximum(x, 0)))

    def sf(self, x: Any) -> Any:
        return self.log.sf(special.xlogy(1, np.maximum(x, 0)))

    def ppf(self, q: Any) -> Any:
        return np.exp(self.log.ppf(q))

    def isf(self, q: Any) -> Any:
        return np.exp(self.log.isf(q))

    def mean(self) -> Any:
        return self._each(np.exp(self.loc + self.scale**2 / 2))

    def var(self) -> Any:
        return self._each(self.mean() ** 2 * np.expm1(self.scale**2))

    def scipy(self) -> Any:
        return self._scipy("lognorm", self.scale, scale=np.exp(self.loc))

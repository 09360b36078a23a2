"""Laws of one effect that are known by their density on an unbounded scale."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from oneprior.errors import number
from oneprior.numerics import Floats
from oneprior.numerics.links import (
    FISHER,
    IDENTITY,
    LINE,
    LOGIT,
    Link,
    Region,
    log_cosh,
    log_logistic,
)
from oneprior.numerics.panels import LogDensity, Peak, Tabulated, log_integral
from oneprior.priors.law import Law, plain


class Curve(Law):
    """The law whose density on the link's scale is in proportion to exp(kernel), on a region.

    `peaks` say where the kernel's modes lie. Its tails must fall at least exponentially.
    """

    title: str
    link: Link
    kernel: LogDensity
    peaks: Sequence[Peak]
    region: Region

    def __init__(
        self,
        title: str,
        link: Link,
        kernel: LogDensity,
        peaks: Sequence[Peak],
        region: Region = (LINE,),
    ) -> None:
        self._set(title=title, link=link, kernel=kernel, peaks=peaks, region=region)

    def __repr__(self) -> str:
        return self.title if type(self) is Curve else super().__repr__()

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.kernel, self.region

    def log_masses(self, intervals: Region) -> tuple[Floats, Floats]:
        """The log of the kernel's integral over each interval of the line, and its error."""
        low, high = np.array(intervals).T
        return log_integral(self.kernel, self.peaks, low, high)

    def support(self) -> tuple[Any, Any]:
        low, high = self.link.inverse(np.array([self.region[0][0], self.region[-1][1]]))
        return float(low), float(high)

    def logpdf(self, x: Any) -> Any:
        places = self.link.places(x)
        inside = np.isfinite(places) & np.any(
            [(low <= places) & (places <= high) for low, high in self.region], axis=0
        )
        logs = np.where(np.isnan(places), math.nan, -math.inf)
        if inside.any():
            at = np.asarray(places)[inside]
            logs[inside] = self.kernel(at) - self.link.log_slope(at) - self._table.log_total
        return plain(logs)

    def cdf(self, x: Any) -> Any:
        return plain(self._table.cdf(self.link.places(x)))

    def ppf(self, q: Any) -> Any:
        q = np.asarray(q, dtype=float)
        cases = [(q > 0) & (q < 1), q == 0, q == 1]
        values = [self.link.inverse(self._table.ppf(q)), *self.support()]
        return plain(np.select(cases, values, math.nan))

    def mean(self) -> Any:
        return self._table.expect(self.link.inverse)

    def var(self) -> Any:
        mean = self.mean()
        return self._table.expect(lambda x: (self.link.inverse(x) - mean) ** 2)

    @cached_property
    def _table(self) -> Tabulated:
        bend = [] if self.link is IDENTITY else [(0.0, 1.0)]  # the moments must follow the link
        return Tabulated(self.kernel, [*self.peaks, *bend], self.region)


class StretchedBeta(Curve):
    """A correlation's law: (rho + 1) / 2 ~ Beta(1 / scale, 1 / scale). Scale 1 is uniform.

    >>> round(StretchedBeta(1).cdf(0.5), 8)
    0.75
    """

    scale: float
    link, region = FISHER, (LINE,)

    def __init__(self, scale: float = 1 / 3) -> None:
        scale = number("scale", scale, above=0)
        self._set(scale=scale, peaks=[(0.0, math.sqrt(scale / 2))])

    @property
    def arguments(self) -> tuple[Any, ...]:
        return (self.scale,)

    def kernel(self, z: Floats) -> Floats:
        return -2 / self.scale * log_cosh(z) - special.betaln(0.5, 1 / self.scale)

    def describe(self) -> str:
        return f"(rho + 1) / 2 ~ Beta({1 / self.scale:g}, {1 / self.scale:g})"


class LogitLogistic(Curve):
    """A proportion's law: logit theta ~ Logistic(logit median, scale).

    >>> round(LogitLogistic(0.5, 1).cdf(0.2), 8)  # uniform
    0.2
    """

    centre: float
    scale: float
    link, region = LOGIT, (LINE,)

    def __init__(self, median: float = 0.5, scale: float = 0.5) -> None:
        centre, scale = number("median", median, above=0, below=1), number("scale", scale, above=0)
        self._set(centre=centre, scale=scale, peaks=[(special.logit(centre), scale)])

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.centre, self.scale

    def kernel(self, x: Floats) -> Floats:
        return log_logistic((x - self.peaks[0][0]) / self.scale) - math.log(self.scale)

    def describe(self) -> str:
        return f"logit theta ~ Logistic(logit {self.centre:g}, {self.scale:g})"

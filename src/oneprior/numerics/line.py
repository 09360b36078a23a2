"""An interval stretched over the whole line, where power-law ends become exponential tails."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from oneprior.numerics import Floats
from oneprior.numerics.panels import Peak, Tabulated, log_integral

Bulk = tuple[float, float]  # where a factor of the integrand has most of its mass
REACH = 300.0


class Line:
    """Integrals over one interval of x, taken in t: a logit, a log or an inverse sinh of it.

    Floats cannot follow x all the way to an end. The integrand is continued there as the power
    law that it has settled into, which also tells whether the integral is finite.
    """

    def __init__(self, low: float, high: float, bulks: Sequence[Bulk]) -> None:
        self.low, self.high = low, high
        start, stop = min(bulks, key=lambda bulk: bulk[1] - bulk[0])
        self._centre, self._scale = (start + stop) / 2, max(stop - start, 1e-100)
        span = min(high - low, math.exp(REACH))
        gaps = [min(max(abs(end) * 1e-13, math.exp(-REACH)), span / 8) for end in (low, high)]
        self._inner = (
            low + gaps[0] if low > -math.inf else min(high, 0) - span * self._scale,
            high - gaps[1] if high < math.inf else max(low, 0) + span * self._scale,
        )
        self.ends = float(self.t(low)), float(self.t(high))
        self._peaks = [(0.0, 1.0), *map(self._peak, bulks)]

    def t(self, x: Any) -> Any:
        x = np.clip(x, *self._inner)
        if self.low == -math.inf and self.high == math.inf:
            return np.arcsinh((x - self._centre) / self._scale)
        above = np.log(x - self.low) if self.low > -math.inf else 0
        return above - (np.log(self.high - x) if self.high < math.inf else 0)

    def x(self, t: Any) -> Any:
        match self.low > -math.inf, self.high < math.inf:
            case True, True:
                gap = (self.high - self.low) * expit(-np.abs(t))
                return np.where(t < 0, self.low + gap, self.high - gap)
            case True, False:
                return self.low + np.exp(t)
            case False, True:
                return self.high - np.exp(-t)
        return self._centre + self._scale * np.sinh(t)

    def log_slope(self, t: Any) -> Any:
        """log dx/dt."""
        match self.low > -math.inf, self.high < math.inf:
            case True, True:
                return math.log(self.high - self.low) - np.logaddexp(0, t) - np.logaddexp(0, -t)
            case False, False:
                return math.log(self._scale / 2) + np.logaddexp(t, -t)
        return t if self.low > -math.inf else -t

    def integral(self, log_f: Callable[[Floats], Floats]) -> tuple[float, float]:
        """The log of the integral, which may be infinite, and the error of that log."""
        rests = self.rests(log_f)
        if math.inf in rests:
            return math.inf, 0.0
        inside, error = log_integral(self._in_t(log_f), self._peaks, *self.ends)
        total = float(np.logaddexp.reduce([float(inside), *rests]))
        if total < -1e250:
            return -math.inf, 0.0
        return total, float(error) + 1e-3 * math.exp(max(rests) - total)

    def table(self, log_f: Callable[[Floats], Floats]) -> Tabulated:
        """The law of t, between the ends."""
        return Tabulated(self._in_t(log_f), self._peaks, [self.ends])

    def rests(self, log_f: Callable[[Floats], Floats]) -> list[float]:
        """The log of the integral beyond each of the ends."""
        first, last = self.ends
        step = min(1.0, (last - first) / 4)
        # Through x and back, so that each t stands for its float exactly.
        t = self.t(self.x(np.array([[first, first + step], [last, last - step]])))
        rests = []
        for (end, before), (at, near) in zip(self._in_t(log_f)(t), t, strict=True):
            fall = (before - end) / abs(at - near)
            rests.append(
                -math.inf if end < -1e250 else end - math.log(fall) if fall > 1e-6 else math.inf
            )
        return rests

    def _in_t(self, log_f: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
        def stretched(t: Floats) -> Floats:
            with np.errstate(all="ignore"):
                return np.fmax(log_f(self.x(t)) + self.log_slope(t), -1e299)

        return stretched

    def _peak(self, bulk: Bulk) -> Peak:
        start, stop = self.t(np.array(bulk))
        if bulk[0] <= self.low or bulk[1] >= self.high:  # its width in t is no longer telling
            near = np.clip((bulk[0] + bulk[1]) / 2, self.low, self.high)
            inward = min(bulk[1] - bulk[0], self.high - self.low) / 4
            return self.t(np.clip(near, self.low + inward, self.high - inward)), 1.0
        return (start + stop) / 2, max((stop - start) / 2, 1e-14)

"""Maps from an effect's range to the whole line."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from oneprior.numerics import Floats

Interval = tuple[float, float]


Region = Sequence[Interval]


LINE: Interval = (-math.inf, math.inf)


class Link(NamedTuple):
    """A map from an effect's range to the line, where tails keep their precision."""

    bounds: Interval
    forward: Callable[[Any], Any]
    inverse: Callable[[Any], Any]
    log_slope: Callable[[Any], Any]  # of the inverse, at a place on the line

    def place(self, value: float) -> float:
        low, high = self.bounds
        return self.forward(value) if low < value < high else LINE[value >= high]

    def places(self, values: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return self.forward(np.clip(np.asarray(values, dtype=float), *self.bounds))

    def region(self, intervals: Region) -> Region:
        return [(self.place(low), self.place(high)) for low, high in intervals]


def log_cosh(x: Any) -> Any:
    size = abs(x)
    return size + np.log1p(np.expm1(-2 * size) / 2)


def log_logistic(x: Any) -> Any:
    """The log density of the standard logistic law."""
    fall = -abs(x)
    return fall - 2 * np.log1p(np.exp(fall))


IDENTITY = Link(LINE, np.positive, np.positive, np.zeros_like)


FISHER = Link((-1.0, 1.0), np.arctanh, np.tanh, lambda z: -2 * log_cosh(z))


LOGIT = Link((0.0, 1.0), special.logit, special.expit, log_logistic)

"""The noncentral t density over the central one, exact in the far tails.

With k = df + 1 and R a chi variable on k degrees of freedom, the ratio at t for the
noncentrality m is exp(-m² / 2) E exp(m R t / sqrt(df + t²)).
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from oneprior.numerics import Floats
from oneprior.numerics.batches import log_range, log_rule_sum
from oneprior.numerics.quadrature import line_rule
from oneprior.numerics.student import log_t_cdf


def log_ratio(shift: Floats, t: Any, df: Any) -> Floats:
    """At each noncentrality. `df` must be constant along the last axis of `shift`."""
    k, spread = df + 1, df + t * t
    # In log R the integrand peaks at sqrt(k) exp(h). A last column, at h = 0, normalises it.
    h = np.arcsinh(shift * (t / np.sqrt(4 * k * spread)))
    squares = k * np.exp(2 * np.concatenate([h, np.zeros_like(h[..., :1])], axis=-1))
    widths = (k + squares) ** -0.5
    nodes, weights = _chi_rule(int(math.log2(np.min(k))))
    y = np.multiply.outer(nodes, widths)
    rise = np.expm1(y)
    y -= rise
    y *= k
    rise *= rise
    rise *= squares / 2
    y -= rise
    sums = weights @ np.exp(y, out=y).reshape(len(nodes), -1)
    areas = sums.reshape(widths.shape) * widths
    peak = k * (h - np.expm1(-2 * h) / 2) - shift * shift * (df / spread / 2)
    return peak + np.log(areas[..., :-1] / areas[..., -1:])


@lru_cache
def _chi_rule(octave: int) -> tuple[Floats, Floats]:
    """A trapezoid rule in widths from the peak, stretched over the long tail on the left."""
    skew = 2 ** (-octave / 2)
    step = 1 / (1.15 + 2.4 * skew)
    x = np.arange(-7.2 - 2 * skew, 7.2 + step, step)
    stretch = skew * np.exp(-x / 2)
    return x - stretch, 1 + stretch / 2


def log_ratio_under_t(t: Any, df: Any, variance: Any, prior_df: float, side: int = 0) -> Floats:
    """Averaged over noncentralities that are sqrt(variance) times a t variable on `prior_df`.

    That law is normal given its variance u, which is inverse gamma, and the ratio given u has
    a closed form. `prior_df` is infinite for a normal law. A `side` of 1 or -1 keeps the
    noncentralities of that sign.
    """
    square = t * t
    if prior_df == math.inf:
        gain = np.log1p(square / df) - np.log1p(square / df / (1 + variance))
        log = (df + 1) / 2 * gain - np.log1p(variance) / 2
        return log + _log_side(side * t, df, variance) if side else log
    shape = prior_df / 2
    rate = shape * variance
    # The posterior of log u lies between the prior's mode and the larger of it and log t².
    span = log_range(rate / (shape + 0.5), 1 + variance + square)
    precision, shrinkage, fixed = _mixing_rule(*span, shape)

    def terms(ratio: Any, power: Any, rate: Any, *sided: Any) -> Floats:
        logs = np.log1p(ratio * shrinkage)
        logs *= power
        logs += fixed - rate * precision
        return logs + _log_side(sided[0], sided[1], 1 / precision) if side else logs

    power = -(df + 1) / 2
    total = log_rule_sum(terms, square / df, power, rate, *((side * t, df) if side else ()))
    return total - power * np.log1p(square / df) + shape * np.log(rate)


def _log_side(t: Any, df: Any, u: Any) -> Floats:
    """The posterior probability of a positive noncentrality over the prior's, given u."""
    return math.log(2) + log_t_cdf(df + 1, t * np.sqrt(u * (df + 1) / (df * (1 + u) + t * t)))


@lru_cache(maxsize=256)
def _mixing_rule(low: int, high: int, shape: float) -> tuple[Floats, ...]:
    log_u, log_weights = line_rule(low - 4, high + 1, 0.85 / (1.5 + math.sqrt(shape + 0.5)), 0.5)
    kept = log_u > low - 4
    log_u, u = log_u[kept], np.exp(log_u[kept])
    fixed = log_weights[kept] - shape * log_u - np.log1p(u) / 2 - math.lgamma(shape)
    return 1 / u, 1 / (1 + u), fixed

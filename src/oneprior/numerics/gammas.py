"""Ratios of gamma functions: the evidence of conjugate priors for counts."""

from typing import Any

import numpy as np
from scipy.special import expit, gammaln, log_expit


def log_rising(a: Any, s: Any) -> Any:
    """log Γ(a + s) / Γ(a), which keeps its digits when a is huge."""
    if a < 1e5 if isinstance(a, float) else np.all(a < 1e5):
        return gammaln(a + s) - gammaln(a)
    stirling = (a - 0.5) * np.log1p(s / a) + s * (np.log(a + s) - 1) - s / (12 * a * (a + s))
    return np.where(a < 1e5, gammaln(a + s) - gammaln(a), stirling)[()]


def log_dirichlet_ratio(alpha: Any, counts: Any) -> Any:
    """log E ∏ θ^counts for θ ~ Dirichlet(alpha), over the last axis."""
    return log_rising(alpha, counts).sum(-1) - log_rising(alpha.sum(-1), counts.sum(-1))


def log_multinomial(counts: Any) -> Any:
    """The log of the number of sequences with these counts, over the last axis."""
    return gammaln(counts.sum(-1) + 1) - gammaln(counts + 1).sum(-1)


def log_gamma_ratio(shape: Any, rate: Any, count: Any, exposure: Any) -> Any:
    """log E θ^count exp(−exposure θ) for θ ~ Gamma(shape, rate)."""
    spent = shape * np.log1p(exposure / rate) + count * np.log(rate + exposure)
    return log_rising(shape, count) - spent


def log_sum_moment(shape: Any, rate: Any, count: float, exposure: float) -> float | None:
    """The same for a sum θ of independent gamma variables, or None if it would take long.

    But for a constant, it is the chance that negative binomial counts add up to `count`. That is a
    coefficient of their generating function, taken on the circle through its saddle point.
    """
    shape, rate = np.broadcast_arrays(shape, rate)
    log = -shape @ np.log1p(exposure / rate)
    if not count:
        return float(log)
    nearest = rate.min() + exposure
    shares, low, high = nearest / (rate + exposure), -750.0, 40.0
    for _ in range(60):  # the logit of the radius, at which the counts have this mean
        middle = (low + high) / 2
        rests = 1 - shares + shares * expit(-middle)
        odds = shares * expit(middle) / rests
        low, high = (middle, high) if shape @ odds < count else (low, middle)
    # The rule also picks up the coefficients so many nodes away, which must be negligible.
    nodes = 2 * int(6 * np.sqrt(shape @ (odds * (1 + odds))) + 20 * (1 + odds.max()))
    if nodes * len(shape) > 2**24:
        return None
    turns = 2j * np.pi * np.arange(0.5, nodes // 2) / nodes
    steps = np.expm1(turns)
    logs = -sum(a * np.log1p(-x * steps) for a, x in zip(shape, odds, strict=True))
    chance = np.exp(logs - count * turns).real.mean()
    log += (
        gammaln(count + 1) - count * (np.log(nearest) + log_expit(middle)) - shape @ np.log(rests)
    )
    return float(log + np.log(chance))

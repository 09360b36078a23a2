"""Ratios of gamma functions: the evidence of conjugate priors for counts."""

from typing import Any

import numpy as np
from scipy.special import gammaln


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

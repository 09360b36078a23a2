"""The law of g in a submodel, as weights on a grid."""

import math

import numpy as np

from oneprior.numerics import Floats, Ints
from oneprior.numerics.logspace import log_dot
from oneprior.numerics.quadrature import gamma_step, line_rule
from oneprior.priors.zellner import GPrior, ZellnerMixture

MARGIN = 4.0  # in log g, between the outermost feature of an integrand and the grid's sparse ends


def g_law(
    prior: GPrior | ZellnerMixture,
    n: int,
    dropped: Ints,
    *,
    rank: int,
    signal: float,
    fineness: float = 1.0,
) -> tuple[Floats, Floats]:
    """Nodes in log g, and a row of log weights for each number of dimensions `dropped` by KL.

    The grid serves for any likelihood with at most this rank, dropped dimensions included,
    and at most this signal.
    """
    if isinstance(prior, GPrior):
        step = gamma_step(rank / 2) / fineness
        return _fixed(prior.g or n, n, dropped, signal, step)
    shape = rank / 2 + prior.tail + 1
    step = gamma_step(shape) / fineness
    low = math.log(min(1, prior.typical(n)) / shape) - MARGIN
    high = math.log(max(n * (1 + signal), prior.typical(n))) + MARGIN
    log_g, log_steps = line_rule(low, high, step)
    log_densities = np.tile(prior.log_density(log_g, n), (len(dropped), 1))
    if dropped.any():
        log_densities[dropped > 0] = _projected(prior, n, dropped[dropped > 0], log_g, step)
    return log_g, log_densities + log_steps


def _fixed(g: float, n: int, dropped: Ints, signal: float, step: float) -> tuple[Floats, Floats]:
    """A point, or for a projected prior a grid in the chi-squared u, whose first node is u = 0."""
    at_zero = np.where(dropped == 0, 0.0, -np.inf)[:, None]
    if not dropped.any():
        return np.log([g]), at_zero
    low, high = -math.log1p(signal) - MARGIN, math.log(dropped.max()) + MARGIN
    log_u, log_steps = line_rule(low, high, step)
    half = np.maximum(dropped, 1)[:, None] / 2
    log_half_u = log_u - math.log(2)
    weights = half * log_half_u - np.exp(log_half_u) - _log_gamma(half) + log_steps
    weights[dropped == 0] = -np.inf
    return -np.log(1 / g + np.append(0, np.exp(log_u)) / n), np.hstack([at_zero, weights])


def _projected(prior: ZellnerMixture, n: int, dropped: Ints, log_h: Floats, step: float) -> Floats:
    """The log density of log h, where 1/h = 1/g + u/n.

    It is a convolution, taken over the log odds of the share of 1/h that comes from 1/g.
    """
    reach = abs(math.log(prior.typical(n) / n)) + math.log(n * dropped.max()) + 3 * MARGIN
    odds, log_steps = line_rule(-reach, reach, step, decay=min(prior.tail, 0.5))
    log_share, log_rest = -np.logaddexp(0, -odds), -np.logaddexp(0, odds)
    log_half_u = math.log(n / 2) - log_h  # when u has the whole of 1/h
    common = prior.log_density(log_h[:, None] - log_share, n) + log_steps
    common -= np.exp(log_half_u[:, None] + log_rest)
    half = dropped[:, None] / 2
    return log_dot(half * log_rest, common) + half * log_half_u - _log_gamma(half)


_log_gamma = np.vectorize(math.lgamma, otypes=[float])

"""The law of g, when k whitened slopes are Normal(0, g I). `q` is their sum of squares."""

import math

import numpy as np

from oneprior.families.glm.likelihoods import LOG_ROOT_TAU
from oneprior.numerics import Floats
from oneprior.numerics.logspace import log_sum
from oneprior.numerics.quadrature import line_rule
from oneprior.priors.zellner import ZellnerMixture


class Spread:
    """A fixed g."""

    degrees = math.inf  # the slopes have the tails of Student's t with these

    def __init__(self, g: float) -> None:
        self.typical = g

    def penalty(self, k: int, q: Floats) -> tuple[Floats, Floats]:
        """A stand-in for minus the log prior, with one mode, and the g that has its gradient."""
        return q / (2 * self.typical), np.full(len(q), self.typical)

    def grid(self, k: int, q: float) -> tuple[Floats, Floats]:
        """Nodes in log g and their log weights, which serve up to this q."""
        return np.log([self.typical]), np.zeros(1)

    def log_density(self, k: int, q: Floats) -> Floats:
        """That of the slopes, with g averaged out."""
        return _log_normal(k, q, math.log(self.typical))


class Mixed(Spread):
    """A g that has a density. The stand-in is a t law, no narrower than one row allows."""

    def __init__(self, prior: ZellnerMixture, n: int) -> None:
        self._prior, self._n = prior, n
        self.typical, self.degrees = max(prior.typical(n), n), 2 * prior.tail
        self._tables: dict[int, tuple[Floats, Floats]] = {}

    def penalty(self, k: int, q: Floats) -> tuple[Floats, Floats]:
        power = k + min(self.degrees, 2)
        return power / 2 * np.log1p(q / self.typical), (self.typical + q) / power

    def grid(self, k: int, q: float) -> tuple[Floats, Floats]:
        shape, typical = (k + self.degrees) / 2 + 1, math.log(self._prior.typical(self._n))
        low, high = min(0, typical) - math.log(shape) - 2, math.log(max(q, self.typical)) + 2
        step = math.tau / (12 + 5 * math.sqrt(shape))
        log_g, log_steps = line_rule(low, high, step, decay=min(self.degrees / 2, 0.5))
        weights = self._prior.log_density(log_g, self._n) + log_steps
        # A small g spares the slopes at most this much of their penalty.
        needed = weights + k / 2 * np.maximum(typical - log_g, 0) > -30
        needed |= log_g > typical
        return log_g[needed], weights[needed]

    def log_density(self, k: int, q: Floats) -> Floats:
        # Tabulated against a t law, from which it differs by a constant in the tail.
        power, scale = (k + self.degrees) / 2, self._prior.typical(self._n)
        if k not in self._tables:
            log_q = np.arange(-12, 14, 0.04) + math.log(scale)
            log_g, weights = self.grid(k, math.exp(log_q[-1]))
            logs = log_sum(weights + _log_normal(k, np.exp(log_q)[:, None], log_g))
            self._tables[k] = log_q, logs + power * np.log(scale + np.exp(log_q))
        return np.interp(np.log(q + 1e-300), *self._tables[k]) - power * np.log(scale + q)


def _log_normal(k: int, q: Floats, log_g: Floats | float) -> Floats:
    return -k * (LOG_ROOT_TAU + log_g / 2) - q * np.exp(np.minimum(-log_g, 500)) / 2

"""Weighted points from a proposal: shifted grids in one or two dimensions, Sobol points beyond.

Either way there are independent replicates, each unbiased, so that their spread is the error.
"""

import functools
import math
import warnings
from typing import NamedTuple

import numpy as np
from scipy import special

from oneprior.estimate import Estimate
from oneprior.estimators.proposal import Proposal
from oneprior.estimators.target import Target
from oneprior.numerics import Floats, Ints
from oneprior.numerics.logspace import log_sum
from oneprior.numerics.weights import effective

REPLICATES = 16
STUDENT = 1.35  # so that three errors, estimated from the replicates, make a 99.9% interval
BLOCK = 2**21  # coordinates in memory at a time
KEPT = 2**16  # points that are kept as draws
SPAN = 4.0  # of a grid, before it is stretched to 10^13 standard deviations


class Weighted(NamedTuple):
    """Log weights as [replicate, point], whose mean is the integral; and the first points."""

    logs: Floats
    points: Floats

    @property
    def weights(self) -> Floats:
        """Those of the points that were kept."""
        logs = self.logs[:, : self.points.shape[1]].ravel()
        return np.exp(logs - max(logs.max(), -1e300))

    @property
    def draws(self) -> tuple[Floats, Floats]:
        weights = self.weights
        useful = weights > 1e-12
        return self.points.reshape(len(weights), -1)[useful], weights[useful]

    @property
    def efficiency(self) -> float:
        return effective(np.exp(self.logs - max(self.logs.max(), -1e300)).ravel()) / self.logs.size

    def estimate(self, method: str) -> Estimate:
        if self.logs.max() == -np.inf:
            return Estimate(-np.inf, np.inf, method, reliable=False)
        return average(
            log_sum(np.maximum(self.logs, -1e300)) - math.log(self.logs.shape[1]), method
        )

    @property
    def excess(self) -> float:
        """The share by which the largest weight exceeds the mean: what a rare one may be worth."""
        weights = np.exp(self.logs - max(self.logs.max(), -1e300))
        return float(1 / max(weights.sum(), 1) - 1 / weights.size)

    def settled(self, tolerance: float) -> bool:
        """Whether the largest weights are harmless: slight, or with a light Pareto tail."""
        weights = np.exp(self.logs - self.logs.max()).ravel()
        if self.excess < tolerance:
            return True
        from arviz_stats.base import array_stats  # slow to import, and seldom needed

        try:
            with warnings.catch_warnings(action="ignore"):
                shape = array_stats.pareto_khat(weights[None], r_eff=1, tail="right")
        except ValueError:  # the largest are all equal
            return effective(weights) > 100
        return bool(shape < 0.6)


def average(logs: Floats, method: str) -> Estimate:
    """The mean of independent unbiased replicates."""
    log = float(log_sum(logs)) - math.log(len(logs))
    error = STUDENT * np.exp(logs - log).std(ddof=1) / math.sqrt(len(logs))
    return Estimate(log, error + 1e-8 + 1e-15 * abs(log), method)


class Sampler:
    """Randomly shifted Sobol points, in pairs that mirror each other, drawn as they are needed."""

    def __init__(
        self, target: Target, proposal: Proposal, rng: np.random.Generator, at_modes: bool = False
    ) -> None:
        """`at_modes` says that the target must be defined near the proposal's centres."""
        self._target, self._proposal, self._at_modes = target, proposal, at_modes
        self._shifts = rng.integers(2**52, size=(REPLICATES, 1, target.dim + 1))
        self._found = Weighted(np.empty((REPLICATES, 0)), np.empty((REPLICATES, 0, target.dim)))

    def upto(self, size: int) -> Weighted:
        """At least so many points in all."""
        dim, (logs, points) = self._target.dim, self._found
        pairs = 2 ** math.ceil(math.log2(max(size / (2 * REPLICATES), 1)))
        step, all_logs = max(BLOCK // (2 * REPLICATES * dim), 1), [logs]
        for start in range(logs.shape[1] // 2, pairs, step):
            cells = sobol(dim + 1, pairs)[start : start + step] ^ self._shifts
            x, new = self._weigh((cells.reshape(-1, dim + 1) + 0.5) / 2**52)
            all_logs.append(new.reshape(REPLICATES, -1))
            if points.shape[1] * REPLICATES < min(KEPT, 2 * BLOCK // dim):
                points = np.hstack([points, x.reshape(REPLICATES, -1, dim)])
        self._found = Weighted(np.hstack(all_logs), points)
        return self._found

    def _weigh(self, uniforms: Floats) -> tuple[Floats, Floats]:
        proposal, first = self._proposal, uniforms[:, 0]
        edges = np.append(0, proposal.shares.cumsum())
        which = np.minimum(edges.searchsorted(first) - 1, len(proposal.parts) - 1)
        z, radii = special.ndtri(uniforms[:, 1:]), np.empty(len(first))
        for place in np.unique(which):
            within = (first[which == place] - edges[place]) / proposal.shares[place]
            radii[which == place] = proposal.parts[place].radii(within, z.shape[1])
        # Weights vary most with the distance, so that has the best-spread coordinate to itself.
        z *= (radii / np.linalg.norm(z, axis=1))[:, None]
        x, logs = proposal.place(which.repeat(2), np.stack([z, -z], axis=1).reshape(-1, z.shape[1]))
        usual = self._at_modes & (np.vecdot(z, z) < z.shape[1] + 3).repeat(2)
        return x, np.fmax(self._target.logs(x, usual & _central(self._target, x)) - logs, -np.inf)


def grid(target: Target, proposal: Proposal, nodes: int, rng: np.random.Generator) -> Weighted:
    """The trapezoid rule around each part, which answers for its share of the mixture."""
    dim, step, count = target.dim, 2 * SPAN / nodes, len(proposal.parts)
    cells = np.indices((nodes,) * dim).reshape(dim, -1).T
    t = (step * (cells + rng.random((REPLICATES, 1, dim))) - SPAN).reshape(-1, dim)
    inner = t + (t / 2) ** 5 * 0.8
    z = 1.5 * np.sinh(inner)
    log_cells = np.log(1.5 * step * np.cosh(inner) * (1 + 2 * (t / 2) ** 4)).sum(axis=1)
    points, logs = [], []
    for place, part in enumerate(proposal.parts):
        x, log_volumes = part.chart.place(z)
        values = target.logs(x, (abs(z) < 2).all(axis=1) & _central(target, x))
        if count > 1:
            each = proposal.each(x)
            values = values + each[:, place] - log_sum(each)
        points.append(x.reshape(REPLICATES, -1, dim))
        logs.append((values + log_volumes + log_cells).reshape(REPLICATES, -1))
    return Weighted(np.hstack(logs) + math.log(count * len(cells)), np.hstack(points))


def _central(target: Target, x: Floats) -> np.ndarray:
    return (abs(x) < np.asarray(target.reach) / 2).all(axis=1)


@functools.lru_cache(maxsize=8)
def sobol(dim: int, count: int) -> Ints:
    """As 52-bit integers. A scramble that is the same for every replicate leaves them unbiased."""
    from scipy.stats import qmc

    return (qmc.Sobol(dim, seed=0).random(count) * 2**52).astype(np.int64)

"""The evidence of each set of variables on its own, under the margin of the one prior.

The hyper Markov rule gives every clique that margin, so these numbers score every graph.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from oneprior.estimate import Estimate
from oneprior.numerics import Floats, Ints
from oneprior.numerics.gammas import log_multinomial, log_rising
from oneprior.numerics.groups import combinations
from oneprior.search.base import Flags
from oneprior.search.graphs.chordal import factors


class Statistics(NamedTuple):
    """Either kind of margins as the kernel reads them, which spares a compile for each."""

    by_size: Floats  # the part of a set's log evidence that depends only on its size
    matrices: Floats = np.zeros((0, 0, 0))  # the posterior's scale, and the prior's unless I
    deltas: Floats = np.zeros(0)  # Dawid's δ of each
    codes: Ints = np.zeros((0, 0), dtype=np.int64)  # [variable, cell]
    levels: Ints = np.zeros(0, dtype=np.int64)
    counts: Floats = np.zeros(0)
    alpha: Floats = np.zeros(0)  # each cell's, or empty if a weight is spread evenly
    log_weight: float = 0.0


class Margins(ABC):
    """`constant` is the part of the log evidence that all graphs share."""

    n: int
    p: int
    constant: float
    widest: float = math.inf  # the most variables in a clique that the data can inform
    statistics: Statistics

    @abstractmethod
    def log_evidence(self, sets: Flags) -> Floats:
        """That of each row's variables, short of their share of the constant."""

    def score(self, graph: Flags) -> float:
        """A decomposable graph's log evidence, short of the constant."""
        sets, powers = factors(graph[None])
        return float(powers @ self.log_evidence(sets))

    def estimate(self, score: float | Floats) -> Estimate:
        return Estimate(score + self.constant)


class Gaussian(Margins):
    """Normal rows of mean zero, and an inverse Wishart prior with Dawid's δ."""

    def __init__(self, rows: Floats, delta: float, scale: Floats) -> None:
        self.n, self.p = n, _ = rows.shape
        units = np.sqrt(np.diag(scale))
        rows, prior = rows / units, scale / np.outer(units, units)
        self.posterior, self._delta = prior + rows.T @ rows, delta + n
        self.constant = -n * np.log(math.sqrt(math.pi) * units).sum()
        gammas = log_rising((delta + np.arange(self.p)) / 2, n / 2)
        matrices = [self.posterior, prior] if np.triu(prior, 1).any() else [self.posterior]
        self.statistics = Statistics(
            np.append(0, gammas.cumsum()), np.array(matrices), np.array([self._delta, delta], float)
        )

    def log_evidence(self, sets: Flags) -> Floats:
        by_size, matrices, deltas, *_ = self.statistics
        logs = by_size[sets.sum(axis=1)]
        for size, rows, block in _blocks(sets):
            for sign, matrix, delta in zip((-1, 1), matrices, deltas, strict=False):
                logs[rows] += sign * (delta + size - 1) / 2 * np.linalg.slogdet(matrix[block])[1]
        return logs

    def concentration(self, sets: Flags, powers: Floats) -> Floats:
        """The posterior mean of Σ⁻¹, in the prior's units, from the mean powers of the sets."""
        mean = np.zeros((self.p, self.p))
        for size, rows, block in _blocks(sets):
            weights = (self._delta + size - 1) * powers[rows, None, None]
            np.add.at(mean, block, weights * np.linalg.inv(self.posterior[block]))
        return mean


def partial_correlations(concentration: Floats) -> Floats:
    """Those of each pair, from one matrix or a stack of them."""
    spread = np.sqrt(np.diagonal(concentration, axis1=-2, axis2=-1))
    first, second = np.triu_indices(spread.shape[-1], 1)
    return 0 - concentration[..., first, second] / (spread[..., first] * spread[..., second])


class Discrete(Margins):
    """The counts of some cells, and a Dirichlet prior.

    `alpha` has a value for each of those cells, which must then be all of them, or is a total
    weight to spread evenly over a table that may be too large to write down.
    """

    def __init__(self, cells: Ints, levels: Ints, counts: Floats, alpha: float | Floats) -> None:
        self.p, self.constant = len(levels), float(log_multinomial(counts))
        self.n, weight = int(counts.sum()), float(np.sum(alpha))
        self.widest = math.log(self.n / 5) / np.log(levels).mean()  # five to a cell
        self.statistics = Statistics(
            by_size=np.full(self.p + 1, -log_rising(weight, counts.sum())),
            codes=np.ascontiguousarray(cells.T, dtype=np.int64),
            levels=levels,
            counts=counts,
            alpha=alpha if isinstance(alpha, np.ndarray) else np.zeros(0),
            log_weight=math.log(weight),
        )

    def log_evidence(self, sets: Flags) -> Floats:
        return np.array([self._one(np.flatnonzero(members)) for members in sets])

    def _one(self, members: Ints) -> float:
        by_size, _, _, codes, levels, counts, alpha, log_weight = self.statistics
        cells = combinations(codes[members], len(counts))
        counts = np.bincount(cells, counts).astype(float)
        seen = counts > 0
        if len(alpha):
            logs = np.log(np.bincount(cells, alpha)[seen])
        else:
            logs = log_weight - np.log(levels[members]).sum()
        # With its first factor apart, a rising factorial survives a weight that underflows.
        rising = logs + log_rising(np.exp(logs) + 1, counts[seen] - 1)
        return float(rising.sum() + by_size[len(members)])


def _blocks(sets: Flags) -> Iterator[tuple[int, Ints, tuple[Ints, Ints]]]:
    """For each size, the sets that have it, and the index of their blocks in a matrix."""
    sizes = sets.sum(axis=1)
    for size in np.unique(sizes[sizes > 0]):
        rows = np.flatnonzero(sizes == size)
        members = np.nonzero(sets[rows])[1].reshape(-1, size)
        yield size, rows, (members[:, :, None], members[:, None, :])

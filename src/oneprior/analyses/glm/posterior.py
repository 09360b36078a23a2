"""Coefficients and predictions, from weighted draws over all the models."""

from functools import cached_property

import numpy as np

from oneprior.estimators.population import resample
from oneprior.families.glm.designs import blocks
from oneprior.families.glm.likelihoods import Likelihood
from oneprior.numerics import Floats, Ints
from oneprior.search.glm.draws import GROUPS, Pooled

THINNED = 2**14  # draws of equal weight, for predictions
NODES = 96  # that stand for the law of a row's linear predictor


class Posterior:
    """`presence` is each coefficient's probability of being in the model, with its error.

    That is better known than the draws would have it, so they give only the law of a coefficient
    that is present.
    """

    def __init__(self, pooled: Pooled, presence: Floats, errors: Floats, seed: int) -> None:
        self.pooled, self._presence, self._errors, self._seed = pooled, presence, errors, seed

    def moments(self) -> Floats:
        """Columns of means, sds and the errors of the means. A missing mean is NaN."""
        found = np.zeros((len(self._presence), 3))
        for place, (values, weights, groups) in self._present.items():
            presence, mean = self._presence[place], weights @ values
            variance = presence * (weights @ (values - mean) ** 2 + (1 - presence) * mean**2)
            error = presence * _error(values, weights, groups)
            found[place] = (
                presence * mean,
                variance**0.5,
                np.hypot(error, mean * self._errors[place]),
            )
        found[self.pooled.orders <= 2, 1:] = np.inf
        found[self.pooled.orders <= 1, ::2] = np.nan
        return found

    def quantiles(self, level: float) -> Floats:
        """Each coefficient's quantile, and its error."""
        found = np.zeros((len(self._presence), 2))
        for place, (values, weights, groups) in self._present.items():
            presence, zero = self._presence[place], values.searchsorted(0)
            points = np.insert(values, zero, 0)
            ladder = np.insert(presence * weights, zero, 1 - presence).cumsum()[:-1]
            below = values <= (point := points[ladder.searchsorted(level)])
            doubt = self._errors[place] * (weights @ below - (point >= 0))
            error = np.hypot(presence * _error(1.0 * below, weights, groups), doubt)
            low, high = points[ladder.searchsorted([level - error, level + error])]
            found[place] = point, (high - low) / 2
        return found

    def draws(self, size: int, rng: np.random.Generator) -> Floats:
        return self.pooled.values[resample(self.pooled.weights, size, rng)].toarray()

    def predict(
        self, functions: Floats, likelihood: Likelihood, level: float | None, counts: bool
    ) -> Floats:
        """Means, sds, intervals and the errors of the means: of the counts, or of their mean."""
        picked = np.sort(resample(self.pooled.weights, THINNED, np.random.default_rng(self._seed)))
        values, found = self.pooled.values[picked], np.full((len(functions), 5), np.nan)
        members = np.eye(GROUPS)[self.pooled.groups[picked]] / THINNED
        for rows in blocks(len(functions), THINNED, 2**18):
            own, eta = likelihood.rows((rows, None)), (values @ functions[rows].T).T.copy()
            means = own.mean(eta)
            mean, variance = means.mean(axis=1), means.var(axis=1)
            error = _spread((means - mean[:, None]) @ members)
            if counts or level is not None:
                eta.sort(axis=1)
                nodes, weights = _nodes(eta)
                variance += own.variance(nodes) @ weights if counts else 0
            found[rows, 0], found[rows, 1], found[rows, 4] = mean, np.sqrt(variance), error
            for column, tail in enumerate([(1 - level) / 2, (1 + level) / 2] if level else []):
                if counts:
                    ends = _count_quantiles(own, nodes, weights, tail, mean, np.sqrt(variance))
                else:
                    ends = own.mean(eta[:, [int(tail * THINNED)]])[:, 0]
                found[rows, 2 + column] = ends
        return found

    @cached_property
    def _present(self) -> dict[int, tuple[Floats, Floats, Ints]]:
        """Each coefficient's draws in rising order, with their weights and groups."""
        columns, found = self.pooled.values.tocsc(), {}
        for place in np.flatnonzero(np.diff(columns.indptr)).tolist():
            own = slice(*columns.indptr[place : place + 2])
            order = columns.data[own].argsort()
            rows = columns.indices[own][order]
            if (weights := self.pooled.weights[rows]).any():
                values, groups = columns.data[own][order], self.pooled.groups[rows]
                found[place] = values, weights / weights.sum(), groups
        return found


def _error(values: Floats, weights: Floats, groups: Ints) -> float:
    """That of a weighted mean."""
    parts = np.bincount(groups, weights * (values - weights @ values), GROUPS)
    return float(_spread(parts.astype(float)))


def _spread(parts: Floats) -> Floats:
    """The error of a sum, from each group's share of its deviation."""
    return np.linalg.norm(parts, axis=-1) * (GROUPS / (GROUPS - 1)) ** 0.5


def _nodes(ordered: Floats) -> tuple[Floats, Floats]:
    """The means of runs of ordered draws, which are shortest in the tails, and their weights."""
    edges = np.unique(np.rint(THINNED * np.sin(np.linspace(0, np.pi / 2, NODES)) ** 2).astype(int))
    sizes = np.diff(edges)
    return np.add.reduceat(ordered, edges[:-1], axis=1) / sizes, sizes / THINNED


def _count_quantiles(
    likelihood: Likelihood, nodes: Floats, weights: Floats, level: float, mean: Floats, sd: Floats
) -> Floats:
    """By bisection within Cantelli's bounds, until whole numbers or floats run out."""
    odds = (level / (1 - level)) ** 0.5
    low, high = np.maximum(np.floor(mean - sd / odds), 0) - 1, np.ceil(mean + sd * odds)
    while (open_ := (low < (middle := np.floor((low + high) / 2))) & (middle < high)).any():
        reached = likelihood.cdf(np.maximum(middle, 0)[:, None], nodes) @ weights >= level
        low, high = np.where(open_ & ~reached, middle, low), np.where(open_ & reached, middle, high)
    return high

"""Each coefficient's law, from weighted draws over all the models."""

from functools import cached_property
from typing import Any

import numpy as np

from oneprior.numerics import Floats, Ints
from oneprior.numerics.weights import resample
from oneprior.search.pooled import GROUPS, Pooled

THINNED = 2**14  # draws of equal weight, for predicting up to some thousands of rows


class Marginals:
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
        orders = self.pooled.orders[: len(found)]
        found[orders <= 2, 1:] = np.inf
        found[orders <= 1, ::2] = np.nan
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

    def thinned(self, rows: int) -> tuple[Any, Floats]:
        """Draws of equal weight to predict so many rows, and each one's share of each group."""
        count = min(max(2**26 // max(rows, 1), THINNED // 8), THINNED)
        picked = resample(self.pooled.weights, count, np.random.default_rng(self._seed))
        values, members = self.pooled.values[picked], np.eye(GROUPS)[self.pooled.groups[picked]]
        return values.toarray() if values.shape[1] < 100 else values, members / count

    @cached_property
    def _present(self) -> dict[int, tuple[Floats, Floats, Ints]]:
        """Each coefficient's draws in rising order, with their weights and groups."""
        columns, found = self.pooled.values[:, : len(self._presence)].tocsc(), {}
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
    return float(spread(parts.astype(float)))


def spread(parts: Floats) -> Floats:
    """The error of a sum, from each group's share of its deviation."""
    return np.linalg.norm(parts, axis=-1) * (GROUPS / (GROUPS - 1)) ** 0.5

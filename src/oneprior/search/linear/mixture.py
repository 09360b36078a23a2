"""The mean and covariance of the coefficients, averaged over the models that chains visited."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from oneprior.families.linear.subsets import Subsets
from oneprior.numerics import Floats, Ints
from oneprior.search.sampled import Visited

CELLS = 2**20  # in the arrays of one batch


class Mixture:
    """What `Average` finds by enumeration. `columns` gives those of the models with some numbers.

    Second moments are sparse: they are taken about zero for a coefficient that is ever left out,
    and about the best model's value for one that is not, which may be known to many digits.
    """

    def __init__(self, subsets: Subsets, visited: Visited, columns: Callable[[Ints], Ints]) -> None:
        weights = np.bincount(visited.which, visited.weights).astype(float)
        table, order = columns(np.arange(len(weights))), len(subsets.floors) - 1
        sizes = (table >= 0).sum(axis=1)
        self.finite = bool(subsets.degrees(sizes).min() > 2)
        self._centre, best = np.zeros(order), table[[weights.argmax()]]
        self._centre[best[best >= 0]] = subsets.solve(best)[1][best >= 0]
        self._centre[np.bincount(table[table >= 0], minlength=order) < len(table)] = 0
        self._second, self.variance = sparse.csr_array((order, order)), 0.0
        means = np.zeros(table.shape)
        for size in np.unique(sizes):
            models = np.flatnonzero(sizes == size)
            cells = len(models) * (size + 1) * (size + subsets.problems[0].shared.shape[1])
            for part in np.array_split(models, min(cells // CELLS + 1, len(models))):
                means[part, :size] = self._add(subsets, table[part, :size], weights[part])
        places = np.nonzero(table >= 0)[0], table[table >= 0]
        by_model = sparse.csr_array((means[table >= 0], places), shape=(len(table), order))
        self._visited, self._batches = visited, (visited.shares @ by_model).toarray()
        self.mean: Floats = weights @ by_model

    def spread(self, rows: Any) -> Floats:
        """The variance of each row's product with θ."""
        second = ((rows @ self._second) * rows).sum(axis=1)
        return np.maximum(second - (rows @ (self.mean - self._centre)) ** 2, 0)

    def error(self, rows: Any) -> Floats:
        """The Monte Carlo error of the mean of that product."""
        return self._visited.average((rows @ self._batches.T).T)[1]

    def _add(self, subsets: Subsets, columns: Ints, weights: Floats) -> Floats:
        """Take in some models of one size, and return their posterior means."""
        residuals, thetas, roots = subsets.solve(columns)
        size = np.array(columns.shape[1:])
        t, t2 = subsets.shrinkage(size, np.maximum(1 / residuals - 1, 0))[:, 0]
        shares = weights / (subsets.degrees(size) - 2 if self.finite else 1)
        self.variance += shares @ (residuals + t * (1 - residuals))
        within = shares * ((1 - t) * residuals + (t - t2) * (1 - residuals))
        means = (1 - t)[:, None] * thetas
        vectors = [
            np.sqrt(within)[:, None, None] * roots,
            (np.sqrt(weights * np.maximum(t2 - t**2, 0))[:, None] * thetas)[..., None],
            (np.sqrt(weights)[:, None] * (means - self._centre[columns]))[..., None],
        ]
        root = np.concatenate(vectors, axis=2)
        products = root @ root.swapaxes(1, 2)
        i, j = np.broadcast_arrays(columns[:, :, None], columns[:, None])
        self._second += sparse.csr_array(
            (products.ravel(), (i.ravel(), j.ravel())), self._second.shape
        )
        return means

"""A pass for the mean and covariance of the coefficients, averaged over every subset."""

from typing import Any

import numpy as np

from oneprior.numerics import Floats, Ints
from oneprior.search.linear.kernel import TINY, Nodes, Table
from oneprior.search.linear.walk import Visitor, Walk


class Average(Visitor):
    """Walks at once, for the posterior mean, a root of the covariance, and the mean of σ².

    The covariance is rootᵀ root. Keeping it so means that the variance of a prediction is a sum
    of squares, which stays accurate when collinear coefficients have huge opposing errors.
    """

    label = "Averaging coefficients"

    def __init__(
        self,
        walk: Walk,
        scores: Table,
        log_priors: Floats,
        log_total: float,
        shrinkage: Table | float,
        degrees: Floats,
    ) -> None:
        # With 2 degrees of freedom or fewer, σ² has no mean; the coefficients still have theirs.
        self.finite = bool(degrees[walk.space.sizes].min() > 2)
        inverse_degrees = 1 / np.where(degrees > 2, degrees - 2, 1)
        self._walk = walk
        empty = scores._replace(coefficients=np.empty((0, 0, 0)))
        shrinking = (0.0, shrinkage) if isinstance(shrinkage, Table) else (shrinkage, empty)
        self._posterior = (scores, log_priors, log_total, *shrinking, inverse_degrees)
        sums, *rows = walk.visit(self)
        pivots = np.diag(np.array(rows))
        unit = np.triu(rows, 1) + np.eye(len(rows))
        self.mean = unit[0, :1:-1]
        self.root = (np.sqrt(pivots / pivots[0])[:, None] * unit)[1:, :1:-1]
        self.variance = float(sums[1] / pivots[0])

    def spread(self, rows: Any) -> Floats:
        """The variance of each row's product with θ."""
        return np.square(rows @ self.root.T).sum(axis=1)

    def error(self, rows: Any) -> Floats:
        """The Monte Carlo error of the mean of that product."""
        return np.zeros(rows.shape[0])

    def leaves(self, parents: Nodes, index: Ints) -> Floats:
        walk = self._walk
        nodes, averages = walk.tail_nodes(), self.blank(walk.tail, len(index))
        moments = walk.scratch("moments", (*averages.shape[:2], len(nodes.masks)))
        place = (parents, index, nodes, walk.tree, walk.tail, walk.group)
        walk.kernel.average_leaves(*place, *self._posterior, moments, averages)
        return averages

    def blank(self, level: int, count: int) -> Floats:
        order = self._walk.order(level) + 1
        moments = np.zeros((order + 1, order, count))
        moments[np.arange(order) + 1, np.arange(order)] = TINY
        return moments

    def merge(self, children: Nodes, count: int, level: int, alive: Ints, values: Floats) -> Floats:
        moments = self.blank(level, 2 * count)
        lanes = slice(0, 2 * count) if len(alive) == 2 * count else alive
        moments[: values.shape[0], : values.shape[1], lanes] = values
        self._walk.kernel.fold(children, count, self._walk.tree, level, level + 1, moments)
        return moments[..., :count]

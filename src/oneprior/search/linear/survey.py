"""The first pass: the total weight, each term's share of it, and the best subsets."""

import copy
from typing import Self

import numpy as np

from oneprior.numerics import Floats, Ints
from oneprior.search.linear.kernel import DEAD, Nodes, Table
from oneprior.search.linear.walk import Visitor, Walk


class Weigher(Visitor):
    """A node's value is the log of its leaves' total weight."""

    def __init__(self, walk: Walk, scores: Table, log_priors: Floats) -> None:
        self._walk, self._scores, self._log_priors = walk, scores, log_priors
        self._start()

    def _start(self) -> None:
        self.masses = np.full((self._walk.space.levels, 2), DEAD)  # with each level, and without
        self.models = 0

    def _see(self, masks: Ints, sums: Floats, leaves: Floats) -> None:
        """Look over the log weights of the leaves below the nodes with these masks."""

    def leaves(self, parents: Nodes, index: Ints) -> Floats:
        walk = self._walk
        leaves, sums = walk.scratch("leaves", (len(index) << walk.depth,)), np.empty(len(index))
        place = (parents, index, walk.tail_nodes(), walk.tree, walk.tail, walk.group)
        weights = (self._scores, self._log_priors)
        self.models += int(walk.kernel.weigh_leaves(*place, *weights, self.masses, leaves, sums))
        self._see(parents.masks[index], sums, leaves)
        return sums

    def blank(self, level: int, count: int) -> Floats:
        return np.full(count, DEAD)

    def merge(self, children: Nodes, count: int, level: int, alive: Ints, values: Floats) -> Floats:
        children.offsets[alive] = values
        self._walk.kernel.tally(children, count, level, level + 1, self.masses)
        return children.offsets[:count].copy()

    def fork(self) -> Self:
        fork = copy.copy(self)
        fork._start()
        return fork

    def join(self, fork: Self) -> None:
        np.logaddexp(self.masses, fork.masses, out=self.masses)
        self.models += fork.models


class Survey(Weigher):
    """Walks at once, and keeps the `top` heaviest subsets, heaviest first."""

    label = "Weighing models"

    def __init__(self, walk: Walk, scores: Table, log_priors: Floats, top: int) -> None:
        self._top, self._threshold = top, DEAD / 2
        super().__init__(walk, scores, log_priors)
        self.log_total = float(walk.visit(self))
        self.masses[self.masses < DEAD / 2] = -np.inf

    def _start(self) -> None:
        super()._start()
        self.masks, self.log_weights = np.zeros(0, dtype=np.int64), np.zeros(0)

    def _see(self, masks: Ints, sums: Floats, leaves: Floats) -> None:
        if not self._top or sums.max() < self._threshold - 1:
            return
        if len(self.masks) < self._top <= len(leaves) // 16:  # a bound from a sample is quicker
            bound = np.partition(leaves[::13], -self._top)[-self._top]
            self._threshold = max(self._threshold, bound)
        places = np.flatnonzero(leaves >= self._threshold)
        if len(places) > self._top:
            heavy = leaves[places]
            places = places[heavy >= np.partition(heavy, -self._top)[-self._top]]
        self._rank(self._walk.leaf_masks(masks, places), leaves[places])

    def join(self, fork: Self) -> None:
        super().join(fork)
        self._rank(fork.masks, fork.log_weights)

    def _rank(self, masks: Ints, log_weights: Floats) -> None:
        if not len(masks):
            return
        masks, log_weights = np.append(self.masks, masks), np.append(self.log_weights, log_weights)
        best = np.lexsort((masks, -log_weights))[: self._top]
        self.masks, self.log_weights = masks[best], log_weights[best]
        if len(best) == self._top:
            self._threshold = self.log_weights[-1]

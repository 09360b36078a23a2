"""A pass that draws subsets in proportion to their weight."""

from typing import Self

import numpy as np

from oneprior.numerics import Floats, Ints
from oneprior.numerics.logspace import log_sum
from oneprior.search.linear.kernel import Table
from oneprior.search.linear.survey import Weigher
from oneprior.search.linear.walk import Walk


class Draws(Weigher):
    """Walks at once. `masks` then holds about `size` draws, in random order."""

    label = "Drawing models"

    def __init__(
        self,
        walk: Walk,
        scores: Table,
        log_priors: Floats,
        log_total: float,
        size: int,
        rng: np.random.Generator,
    ) -> None:
        self._log_step, self._seed = log_total - np.log(size), int(rng.integers(2**63))
        super().__init__(walk, scores, log_priors)
        walk.visit(self)
        self.masks = rng.permutation(np.concatenate(self._draws))

    def _start(self) -> None:
        super()._start()
        self._draws: list[Ints] = []

    def _see(self, masks: Ints, sums: Floats, leaves: Floats) -> None:
        # Seeding by the place in the tree makes the draws the same on any number of threads.
        first = np.random.default_rng([self._seed, masks[0]]).random()
        if np.exp(log_sum(sums) - self._log_step) > first:
            expected = np.exp(np.maximum(leaves - self._log_step, -100)).cumsum()
            places = np.searchsorted(expected, np.arange(first, expected[-1]))
            self._draws.append(self._walk.leaf_masks(masks, places))

    def join(self, fork: Self) -> None:
        self._draws += fork._draws

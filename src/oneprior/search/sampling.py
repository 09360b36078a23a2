"""The subsets of a regression, weighed by Markov chains."""

from functools import cached_property, partial
from itertools import chain

import numpy as np

from oneprior.estimate import Estimate
from oneprior.families.linear.subsets import Subsets
from oneprior.numerics import Ints
from oneprior.search.base import chosen
from oneprior.search.census import prior_mass
from oneprior.search.chains import TOLERANCE, run_chains
from oneprior.search.mixture import Mixture
from oneprior.search.plan import Plan
from oneprior.search.sampled import Sampled
from oneprior.search.space import Space
from oneprior.search.tempered import LEARNING, Tempered

MOST_STEPS = 2**24  # of a chain among a few dozen terms, at the default tolerance
SCORE_ERROR = 1e-8  # of a tabulated log evidence


class Sampling(Sampled):
    """The counterpart of `Enumeration`. Its models are numbered as in `visited`."""

    collinear = 0  # the chains pass over such subsets without counting them

    def __init__(self, space: Space, subsets: Subsets, plan: Plan) -> None:
        self.space, self.subsets, self.model_prior = space, subsets, plan.model_prior
        self._sampler = sampler = Tempered(space, subsets, plan.model_prior)
        most = int(MOST_STEPS * max(1, TOLERANCE / (plan.tolerance or TOLERANCE)) ** 2)
        # With more columns than rows, a few large models fit by luck, and take long to come upon.
        crowded = space.edges[-1] > subsets.n - 2
        cycles = (64 if crowded else 8) if sampler.whole else LEARNING
        run = run_chains(sampler, plan, first=cycles * sampler.cycle, most=most)
        seed = int(plan.rng.integers(2**63))
        super().__init__(
            space.terms,
            run,
            null=space.kept,
            prior=partial(prior_mass, space, plan.model_prior, seed, subsets),
            evidence=partial(
                Estimate, error=SCORE_ERROR, method="table", baseline=subsets.baseline
            ),
            top=plan.top,
        )

    @cached_property
    def largest(self) -> list[str]:
        """All the terms, or else as many as fit when the most probable are taken first."""
        space = self.space
        if space.edges[-1] <= space.largest:
            return list(self.terms)
        order = space.term_levels[np.argsort(np.diff(self.masses)[:, 0], kind="stable")]
        return chosen(self.terms, self._sampler.fill(order, space.largest)[space.term_levels])

    @cached_property
    def average(self) -> Mixture:
        return Mixture(self.subsets, self.visited, self.columns)

    @cached_property
    def effective(self) -> float:
        """How many independent draws the visits are worth."""
        return self.visited.effective(np.flatnonzero(abs(np.diff(self.masses)[:, 0]) < 3))

    def sample(self, size: int, rng: np.random.Generator) -> Ints:
        """`size` of the visits, in random order."""
        visited = self.visited
        places = np.searchsorted(
            visited.weights.cumsum()[:-1], (np.arange(size) + rng.random()) / size
        )
        return rng.permutation(visited.which[places])

    def columns(self, models: Ints) -> Ints:
        """A row of columns for each of these models, padded with −1."""
        table = self._columns[models]
        return table[:, : (table >= 0).sum(axis=1).max()]

    @cached_property
    def _columns(self) -> Ints:
        space = self.space
        spans = [range(*space.edges[i : i + 2]) if i else () for i in space.term_levels.tolist()]
        rows = [
            [*range(space.widths[0]), *chain.from_iterable(spans[term] for term in model)]
            for model in self.visited.models
        ]
        table = np.full((len(rows), max(map(len, rows))), -1)
        for padded, row in zip(table, rows, strict=True):
            padded[: len(row)] = row
        return table

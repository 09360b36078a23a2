"""The subsets of a regression, weighed by Markov chains."""

from functools import cached_property, partial
from itertools import chain

import numpy as np

from oneprior.estimate import Estimate
from oneprior.families.linear.subsets import Subsets
from oneprior.numerics import Ints
from oneprior.search.base import chosen, share, widened
from oneprior.search.census import prior_mass
from oneprior.search.chains import TOLERANCE, WARM_UP, run_chains
from oneprior.search.linear.mixture import Mixture
from oneprior.search.linear.tempered import STRETCH, Tempered
from oneprior.search.plan import Plan
from oneprior.search.sampled import Sampled
from oneprior.search.saturation import NEGLIGIBLE, Leap, Saturation
from oneprior.search.space import Space

MOST_STEPS = 2**23  # of a chain among a few dozen terms, at the default tolerance
LEAPING = 128  # rows; with more, chains would hardly move among the models that saturate them
SCORE_ERROR = 1e-8  # of a tabulated log evidence


class Sampling(Sampled):
    """The counterpart of `Enumeration`. Its models are numbered as in `visited`."""

    collinear = 0  # the chains pass over such subsets without counting them

    def __init__(self, space: Space, subsets: Subsets, plan: Plan) -> None:
        self.space, self.subsets, self.model_prior = space, subsets, plan.model_prior
        self._sampler = sampler = Tempered(space, subsets, plan.model_prior)
        first, saturation = sampler.warm_up, None
        if subsets.baseline and space.largest == subsets.n - 2:
            saturation = Saturation(space, plan.model_prior.log_probabilities(len(space.free)))
            first = self._scout(saturation, first, plan.rng)
        most = int(MOST_STEPS * max(1 / 2, TOLERANCE / (plan.tolerance or TOLERANCE)) ** 2)
        # Errors often fall quickly after a slow start, but not among saturating models.
        warm_up, patience = (1 / 4, 1 / 12) if sampler.leap else (WARM_UP, 1 / 3)
        run = run_chains(sampler, plan, first=first, most=most, warm_up=warm_up, patience=patience)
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
        if saturation:
            self._allow_for(saturation)
        run.settle(plan)
        self.reliable = run.converged

    def _scout(self, saturation: Saturation, first: int, rng: np.random.Generator) -> int:
        """Prepare the chains for a weak signal, if it is one, and say how long to warm them up."""
        sampler, n = self._sampler, self.subsets.n
        seen = sampler.scout(rng)
        leap, first = Leap(saturation, seen.visits), max(first, 2**15)
        if leap.share > NEGLIGIBLE and n <= LEAPING:
            sampler.leap, first = leap, int(min(2**16, 2**26 / n**2 / leap.share**0.25))
        elif leap.share > NEGLIGIBLE:
            sampler.fullest //= 8  # or some would start beyond the valley, and stay there
        return min(first, max(int(MOST_STEPS / 16 / seen.cost), 2 * STRETCH))

    def _allow_for(self, saturation: Saturation) -> None:
        """Widen the errors by what the chains may have missed of the saturating models.

        That is all of them, or with leaps one more stay among them, of about 2 n² steps.
        """
        seen, guess = saturation.seen(self.visited), saturation.share(self.visited.log_least)
        missed, self.notes = guess - seen, saturation.notes(max(seen, guess))
        if self._sampler.leap:
            missed = min(guess, 2 * self.subsets.n**2 / self.models)
            self.notes = saturation.notes(seen)
        errors = saturation.errors(missed, share(self.masses))
        self.run.errors = widened(self.masses, self.errors, errors)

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

"""The posterior over models, as Markov chains found it."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from oneprior.estimate import Estimate
from oneprior.numerics import Floats, Ints
from oneprior.numerics.logspace import log_sum
from oneprior.search.base import Search, Weighed
from oneprior.search.chains import Run

KNOWN = 0.5  # the largest relative error at which a normalising constant is worth stating


class PriorMass(NamedTuple):
    """The prior over the admissible models, in the terms of `Search`."""

    masses: Floats
    errors: Floats
    log_total: float  # of the visits' prior weights over all the models, or NaN if unknown


class Visited:
    """The distinct models among a run's visits, and the visits as a weighted sample of them."""

    def __init__(self, run: Run) -> None:
        batches = [list(batch.visits) for chain in run.batches for batch in chain]
        visits = [visit for batch in batches for visit in batch]
        places: dict[tuple[int, ...], int] = {}
        self.which: Ints = np.array([places.setdefault(v.terms, len(places)) for v in visits])
        self.models = list(places)
        first = np.unique(self.which, return_index=True)[1]
        *scores, weights = np.array([visit[1:] for visit in visits]).T
        self.log_evidence, self.log_priors = (score[first] for score in scores)
        self.batch = np.repeat(np.arange(len(batches)), [len(batch) for batch in batches])
        self._run, self._shape = run, (len(run.batches), len(run.lengths))
        self._within = weights / np.bincount(self.batch, weights)[self.batch]
        shares = np.tile(run.lengths, len(run.batches))
        self.weights: Floats = self._within * shares[self.batch] / shares.sum()  # of each visit

    @cached_property
    def shares(self) -> Any:
        """[batch, model], sparse: each model's share of each batch."""
        shape = math.prod(self._shape), len(self.models)
        return sparse.csr_array((self._within, (self.batch, self.which)), shape)

    def average(self, values: Floats) -> tuple[Floats, Floats]:
        """The mean of values indexed [batch, ...], and its standard error."""
        return self._run.average(values.reshape(*self._shape, *values.shape[1:]))

    def effective(self, terms: Ints) -> float:
        """The fewest independent draws that the visits are worth for one of these terms."""
        wanted = terms.tolist()
        flags = np.array([[term in held for term in wanted] for held in map(set, self.models)])
        mean, error = self.average(self.shares @ flags.astype(float))
        draws = (mean * (1 - mean))[error > 0] / error[error > 0] ** 2
        return float(draws.min(initial=len(self.which)))

    @property
    def log_least(self) -> float:
        """The log of `total`, or if that is unknown, of its part in the models that were met."""
        return float(np.fmax(self.total.log, log_sum(self.log_evidence + self.log_priors)))

    @cached_property
    def total(self) -> Estimate:
        """The sum of prior weight times evidence over the whole space.

        It is that sum over some known models, divided by the share of time spent in them. Each
        half of the chains is timed in the models that the other found, as its own would flatter.
        """
        logs = self.log_evidence + self.log_priors
        weights, chains = np.exp(logs - logs.max()), self._shape[0]
        side = self.batch // self._shape[1] * 2 // chains
        ratios = np.zeros(len(side))
        for half in (0, 1):
            known = np.bincount(self.which[side != half], minlength=len(logs)) > 0
            with np.errstate(all="ignore"):
                ratios[side == half] = known[self.which[side == half]] / weights[known].sum()
        with np.errstate(all="ignore"):
            by_batch = np.bincount(self.batch, ratios * self._within, math.prod(self._shape))
            mean, error = self.average(by_batch.astype(float))
        if not error < KNOWN * mean:
            return Estimate(math.nan, math.nan, "Markov chains", reliable=False)
        log = logs.max() - math.log(min(mean, 1 / weights.sum()))
        return Estimate(log, error / mean, "Markov chains")


class Sampled(Search):
    """`prior` is called on first need. `evidence` dresses a log evidence as an Estimate.

    Where the chains seldom meet in one model, the probabilities of single models are NaN.
    """

    method = "sample"

    def __init__(
        self,
        terms: Sequence[str],
        run: Run,
        *,
        null: Sequence[str],
        prior: Callable[[], PriorMass],
        evidence: Callable[[float], Estimate] = Estimate,
        top: int = 1024,
    ) -> None:
        self.terms, self.run, self.reliable = list(terms), run, run.converged
        self._null, self._find_prior, self._estimate, self._top = list(null), prior, evidence, top
        self.models = len(run.batches) * run.steps  # one for each step, repeats included

    @cached_property
    def visited(self) -> Visited:
        return Visited(self.run)

    @property
    def masses(self) -> Floats:
        return self.run.masses

    @property
    def errors(self) -> Floats:
        return self.run.errors

    @property
    def prior_masses(self) -> Floats:
        return self._prior.masses

    @property
    def prior_errors(self) -> Floats:
        return self._prior.errors

    @property
    def null(self) -> list[str]:
        return list(self._null)

    @property
    def largest(self) -> list[str]:
        """All the terms. A space in which they are not a model overrides this."""
        return list(self.terms)

    def ranking(self, most: int | None = None) -> Sequence[Weighed]:
        visited = self.visited
        logs = visited.log_evidence + visited.log_priors
        return [
            Weighed(
                [self.terms[place] for place in visited.models[row]],
                self._estimate(visited.log_evidence[row]),
                float(visited.log_priors[row] - self._log_prior_total),
                float(logs[row] - visited.total.log),
            )
            for row in np.argsort(-logs, kind="stable")[: self._top][:most]
        ]

    def describe(self) -> str:
        total = self.visited.total
        single = (
            f"the probabilities of single models are known to {100 * total.error:.2g}%"
            if total.reliable
            else "no single model is probable enough for its probability to be estimated"
        )
        return f"{self.run.describe()}; {single}"

    @property
    def _log_prior_total(self) -> float:
        return self._prior.log_total

    @cached_property
    def _prior(self) -> PriorMass:
        return self._find_prior()

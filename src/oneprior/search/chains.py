"""Independent Markov chains, run until they agree to a tolerance.

The chains advance in rounds of a few batches. Each batch has its own seed, and the length of a
round depends only on the rounds before, so the answer does not depend on where or when they run.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from threading import Event
from typing import Any, NamedTuple, Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from oneprior.numerics import Floats
from oneprior.search import parallel
from oneprior.search.base import worst
from oneprior.search.controls import corrections
from oneprior.search.plan import Plan
from oneprior.search.progress import progress

TOLERANCE = 0.0025  # of every inclusion probability, unless the caller states another
FAIR = 0.01  # the error that will do, if the caller has stated none and the usual is out of reach
R_HAT = 1.01  # the most that chains which have converged may show
BATCHES = 4  # in a round
WARM_UP = 1 / 8  # the share of each chain that is discarded, at least


class Visit(NamedTuple):
    """A model that a chain was in, as the places of its terms in rising order."""

    terms: tuple[int, ...]
    log_evidence: float
    log_prior: float  # up to a constant
    weight: float = 1.0  # against the other visits of its batch


class Batch(NamedTuple):
    """What some steps of one chain saw."""

    masses: Floats  # [term, 2]: the log of the summed weight, or probability, with it and without
    visits: Iterable[Visit] = ()  # a few hundred
    extras: Floats = np.zeros(0)  # the means of anything else to be averaged
    cost: float = 1.0  # how many steps each of these counts as, towards the limit
    stretches: Any = None  # `Stretches`, if the sampler offers control variates


class Sampler(Protocol):
    """A kind of chain. It and its states must pickle, and it is shared among threads."""

    def start(self, chain: int, rng: np.random.Generator, /) -> Any:
        """The first state of a chain. Starts should lie far apart."""

    def advance(self, state: Any, steps: int, rng: np.random.Generator, /) -> tuple[Any, Batch]:
        """The state after some steps, which may be the old one changed, and what they saw."""


class Run:
    """The batches that follow the warm-up, indexed [chain][batch], and what they estimate.

    `steps` is the length of each chain, warm-up included, and `lengths` that of each batch.
    """

    def __init__(
        self,
        batches: Sequence[Sequence[Batch]],
        lengths: Sequence[int],
        steps: int,
        tolerance: float,
    ) -> None:
        self.batches, self.lengths = batches, np.array(lengths)
        self.steps, self.tolerance = steps, tolerance
        logs = np.array([[batch.masses for batch in chain] for chain in batches])
        # Each side has its own scale, so odds of 10⁵⁰⁰ have an error too.
        tops = np.nan_to_num(logs.max(axis=(0, 1)), neginf=0)
        scaled = np.exp(logs - tops)
        self._seen = np.exp(logs - logs.max(axis=(0, 1, 3))[:, None])
        self._seen /= self._seen.sum(axis=(0, 1, 3))[:, None]
        if batches[0][0].stretches is not None:
            _correct(scaled, self._seen, [[batch.stretches for batch in c] for c in batches])
        totals = scaled.sum(axis=(0, 1))
        with np.errstate(divide="ignore"):
            self.masses: Floats = np.log(totals) + tops
        shares = scaled / np.where(totals > 0, totals, 1)
        self.errors = standard_error(shares[..., 0] - shares[..., 1])  # of log odds
        self.errors[(totals == 0).any(axis=1)] = 0

    @property
    def worst(self) -> float:
        """The largest error of a probability."""
        return worst(self.masses, self.errors)

    def settle(self, plan: Plan) -> None:
        """Accept a fair error, unless the caller asked for another."""
        if plan.tolerance is None and self.tolerance < self.worst <= FAIR:
            self.tolerance = FAIR

    @cached_property
    def r_hat(self) -> float:
        """The largest potential scale reduction of a term's indicator, over half chains."""
        halves = np.array_split(self._seen, 2, axis=1)
        inside, outside = np.moveaxis(np.concatenate([h.sum(axis=1) for h in halves]), -1, 0)
        within = (inside * outside / np.maximum(inside + outside, 1e-300)).sum(axis=0)
        floor = 1e-9  # a term that never varies has converged
        total = self._seen.sum(axis=(0, 1)).prod(axis=1)
        return math.sqrt(((total + floor) / (within + floor)).max(initial=1))

    @property
    def converged(self) -> bool:
        return self.worst <= self.tolerance and self.r_hat <= R_HAT

    @property
    def extras(self) -> tuple[Floats, Floats]:
        """The means of the batches' extras, and their standard errors."""
        return self.average(np.array([[b.extras for b in chain] for chain in self.batches]))

    def average(self, values: Floats) -> tuple[Floats, Floats]:
        """The mean of values indexed [chain, batch, ...], and its standard error."""
        shares = self.lengths / (self.lengths.sum() * len(values))
        shares = shares.reshape(-1, *[1] * (values.ndim - 2))
        mean = (shares * values).sum(axis=(0, 1))
        return mean, standard_error(shares * (values - mean))

    def describe(self) -> str:
        verdict = "converged" if self.converged else "NOT CONVERGED"
        return (
            f"{len(self.batches)} Markov chains of {self.steps:,} steps, {verdict}: the largest "
            f"Monte Carlo error of a probability is {self.worst:.2g} (tolerance "
            f"{self.tolerance:g}), and the largest R-hat {self.r_hat:.3f}"
        )


def _correct(scaled: Floats, seen: Floats, stretches: Sequence[Sequence[Any]]) -> None:
    """Apply the control variates to `scaled`. `seen` is the same, summing to 1 for each term."""
    weights = seen.sum(axis=-1)
    terms, changes = corrections(stretches, seen[..., 0] / weights)
    changes = (changes * weights[..., terms])[..., None] * [1, -1]
    totals = seen[:, :, terms].sum(axis=(0, 1))
    sound = (changes.sum(axis=(0, 1)) > -totals / 2).all(axis=1)
    scaled[:, :, terms] += changes * sound[:, None] / totals * scaled[:, :, terms].sum(axis=(0, 1))


def standard_error(parts: Floats) -> Floats:
    """That of a sum whose deviation from its estimate is split into parts[chain, batch, ...].

    The spread of the chains is right however slowly they mix, but rests on few of them. That of
    the batches is steadier, but too small if they are correlated. The larger is taken.
    """
    groupings = parts.sum(axis=1), parts.reshape(parts.shape[0] * parts.shape[1], *parts.shape[2:])
    variances = [np.square(g).sum(axis=0) * len(g) / (len(g) - 1) for g in groupings]
    return np.sqrt(np.maximum(*variances))


def run_chains(
    sampler: Sampler,
    plan: Plan,
    *,
    first: int,
    most: int,
    chains: int = 8,
    warm_up: float = WARM_UP,
    patience: float = 1.0,
) -> Run:
    """Warm each chain up for `first` steps, and go on until they converge or have made `most`.

    After the share `patience` of those, they stop as soon as the rest would plainly not do.
    """
    tolerance, seed = plan.tolerance or TOLERANCE, int(plan.rng.integers(2**63))
    states: list[Any] = [None] * chains
    batches: list[list[Batch]] = [[] for _ in states]
    lengths: list[int] = []
    steps, length, number, done = 0, max(1, first // BATCHES), 0, 0.0
    spent = 0.0
    with progress("Sampling models") as advance:
        while True:
            results: list[tuple[Any, list[Batch]]] = []
            work = partial(_round, sampler, (seed, number), length)
            # BLAS rounds otherwise with more threads, and a chain would then take another path.
            with threadpool_limits(1, "blas"):
                parallel.run(work, list(enumerate(states)), results.append, plan.threads)
            states, steps, number = [s for s, _ in results], steps + BATCHES * length, number + 1
            cost = float(np.mean([batch.cost for _, new in results for batch in new]))
            spent += BATCHES * length * cost
            if number == 1:
                continue
            lengths += [length] * BATCHES
            while steps - sum(lengths) < warm_up * steps:
                del lengths[0]
            for kept, (_, new) in zip(batches, results, strict=True):
                kept[:] = [*kept, *new][-len(lengths) :]
            run = Run(batches, lengths, steps, tolerance)
            # Aim a little past the length at which the error should meet the tolerance.
            wanted = steps * 1.15 * max((run.worst / tolerance) ** 2, 1.5 * (run.r_hat > R_HAT))
            allowed = most * (patience if spent * wanted / steps > most else 1)
            if run.converged or spent >= allowed:
                return run
            limit = steps + (allowed - spent) / cost
            more = np.clip(min(wanted, limit) - steps, steps / 4, 2 * steps)
            length = math.ceil(more / BATCHES)
            advance(max(steps / min(wanted, limit) - done, 0))
            done = max(done, steps / min(wanted, limit))


def _round(
    sampler: Sampler, key: tuple[int, int], length: int, task: tuple[int, Any], stopped: Event
) -> tuple[Any, list[Batch]]:
    chain, state = task
    batches: list[Batch] = []
    rng = np.random.default_rng([*key, chain])
    if key[1] == 0:
        state = sampler.start(chain, rng)
    while len(batches) < BATCHES and not stopped.is_set():
        state, batch = sampler.advance(state, length, rng)
        batches.append(batch)
    return state, batches

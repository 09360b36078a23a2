"""Chains over the subsets of a linear regression, with any number of terms.

Among a few dozen terms, `flips` does it all. Among more, it is given a block at a time: the terms
of the model, and each other term with some chance. Dividing a term's odds by that chance makes
this a Gibbs step on the model and the block together, so the posterior is left as it was. Every
few blocks a scan scores all the terms, and those that might matter get a higher chance.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from oneprior.families.linear.subsets import Scores
from oneprior.numerics import Floats, Ints
from oneprior.numerics.triangles import beyond, triangle
from oneprior.search.base import Flags, share
from oneprior.search.chains import Batch, Visit
from oneprior.search.controls import Stretches
from oneprior.search.linear.flips import LANES, TEMPER, Block, Clock, Record, hop
from oneprior.search.linear.kernel import Table
from oneprior.search.linear.scan import Scan
from oneprior.search.linear.tables import look_up, tabulate
from oneprior.search.model_priors import ModelPrior
from oneprior.search.saturation import Leap
from oneprior.search.space import Space

WHOLE = 96  # columns that are best taken as one block
GUESTS = 40  # columns in a block beside the model's own, on average and at least
BLOCKS = 8  # between scans
STRETCH = 1024  # steps in one block
LEARNING = 12  # cycles after each of which a chain adapts; later it waits for the end of a batch
VISITS = 512  # noted in a batch, on average
FULLEST = 256  # columns in the largest start


class State(NamedTuple):
    inside: Flags  # by level
    inclusion: Floats  # a running estimate
    interest: Floats  # the same, or the probability of replacing a term if that is higher
    cycles: int
    work: float  # so far, in flips among a few dozen terms
    reach: tuple[int, float]  # the size and the signal up to which scores are tabulated


class Tempered:
    """A `Sampler`."""

    def __init__(self, space: Space, subsets: Scores, model_prior: ModelPrior) -> None:
        self.space, self.subsets = space, subsets
        self.whole = space.edges[-1] - space.widths[0] <= WHOLE
        self.cycle = STRETCH * (1 if self.whole else BLOCKS)
        learning = min(max(math.isqrt(space.levels) // 6, 2), LEARNING)
        self.warm_up = self.cycle * (8 if self.whole else learning)  # steps
        self._log_priors = model_prior.log_probabilities(len(space.free))
        self._widths, self._scan = np.array(space.widths), Scan(space, subsets)
        self._tables: dict[tuple[int, float], Table] = {}
        self.leap: Leap | None = None
        self.visits = VISITS
        self.fullest = min(space.edges[-1] - space.widths[0], subsets.n // 3, FULLEST)
        if space.edges[-1] <= min(subsets.n - 2, FULLEST):
            self.fullest = space.edges[-1]

    def scout(self, rng: np.random.Generator) -> Batch:
        """A short chain from the smallest model, once it has had time to climb."""
        steps = max(self.warm_up // 4, 2 * self.cycle)
        return self.advance(self.advance(self.start(0, rng), steps, rng)[0], steps, rng)[1]

    def start(self, chain: int, rng: np.random.Generator, /) -> State:
        """Chains start from nothing, from as much as the rows can bear, and from between."""
        space, order = self.space, 1 + rng.permutation(self.space.levels - 1)
        inside = self.fill(order, space.widths[0] + math.ceil(self.fullest * (chain % 4 / 3) ** 2))
        guess = np.full(space.levels, inside.sum() / space.levels)
        return State(inside, guess, guess, 0, 0.0, self._cover((0, 1.0), 0, 1.0))

    def fill(self, order: Iterable[int], most: int) -> Flags:
        """The model that takes each level in turn, with its margins, if there is room and rank."""
        space, floors, shared = self.space, self.subsets.floors, self.subsets.problems[0].shared
        inside, most = np.zeros(space.levels, dtype=bool), min(most, space.largest)
        span, size = np.zeros((shared.shape[1], 0)), 0
        for level in (0, *order):
            if inside[0] and size >= most:
                break
            family = [level, *space.pairs[space.pairs[:, 0] == level, 1]]
            new = [member for member in family if not inside[member]]
            columns = np.flatnonzero(np.isin(space.column_levels, new))
            if size + len(columns) > most:
                continue
            if floors.any() and len(columns):
                left = beyond(span, shared[columns].T)
                if (abs(np.diag(triangle(left))) <= floors[columns]).any():
                    continue
                span = np.hstack([span, np.linalg.qr(left)[0]])
            inside[new], size = True, size + len(columns)
        return inside

    def advance(self, state: State, steps: int, rng: np.random.Generator, /) -> tuple[State, Batch]:
        space, cycles = self.space, math.ceil(steps / self.cycle)
        masses, rivalry = np.full((space.levels, 2), -np.inf), np.zeros(space.levels)
        chances, pace = self._tune(state)
        visits, stretches = _Visits(space, self._log_priors), []
        terms = np.flatnonzero(chances[space.term_levels] * BLOCKS >= 1)
        watched, before = space.term_levels[terms], state.work
        for _ in range(cycles):
            clock = Clock(steps / cycles / pace, pace, self.visits / steps)
            state, seen, drifts, rivals = self._cycle(state, chances, clock, visits, rng)
            masses, rivalry = np.logaddexp(masses, seen + math.log(pace)), rivalry + rivals / cycles
            stretches.append((share(seen[watched]), drifts[watched] / clock.duration))
            if state.cycles <= LEARNING and not self.whole:
                state = _learn(state, share(seen), rivals, 1 / 2)
                chances, pace = self._tune(state)
        state = _learn(state, share(masses), rivalry, min(1, 2 * cycles / (1 + state.cycles)))
        controls, cost = (
            Stretches(terms, *np.swapaxes(stretches, 0, 1)),
            (state.work - before) / steps,
        )
        return state, Batch(masses[space.term_levels], visits, cost=cost, stretches=controls)

    def _tune(self, state: State) -> tuple[Floats, float]:
        """Each level's chance of joining a block, and the flips to expect in a unit of time."""
        chances = np.ones(self.space.levels)
        outside = (1 - state.inclusion) * self._widths
        guests = max(GUESTS, state.inclusion[1:] @ self._widths[1:], 6 * state.inclusion @ outside)
        if not self.whole and guests < 0.7 * outside.sum():
            wish = state.interest.copy()
            # An interaction is of no use in a block without its margins.
            terms, margins = self.space.pairs.T
            np.add.at(wish, margins, wish[terms] + 0.1 / max(len(terms), 1))
            wish += 0.1 * (wish @ outside + 0.01) / outside.sum()
            scale = guests / (wish @ outside)
            for _ in range(12):
                scale *= guests / (np.minimum(scale * wish, 1) @ outside)
            chances[1:] = np.minimum(scale * wish, 1)[1:]
        if self.leap:  # a pace that followed the chain's size would favour large models
            return chances, 5 + self.leap.share**0.25 * 1.5 * self.space.largest
        return chances, 1 + 2 * (state.inclusion[1:].sum() + TEMPER * chances[1:].sum())

    def _cycle(
        self,
        state: State,
        chances: Floats,
        clock: Clock,
        visits: "_Visits",
        rng: np.random.Generator,
    ) -> tuple[State, Floats, Floats, Floats]:
        """The next state, and by level: log masses, drifts, and chances of replacing a term."""
        space, inside, reach, work = self.space, state.inside.copy(), state.reach, state.work
        whole = bool((chances == 1).all())
        blocks, drifts = self.cycle // STRETCH, np.zeros(space.levels)
        stretch = clock._replace(duration=clock.duration / blocks)
        sums, faint = np.zeros((space.levels, 2)), np.full((space.levels, 2), -np.inf)
        for _ in range(blocks):
            if self.leap:
                inside = self.leap(inside, self._log_evidence, rng)
            if whole:
                joined, levels, block = chances == 1, np.arange(space.levels), self._whole
            else:
                joined = inside | (rng.random(space.levels) < chances)
                joined[space.pairs[~joined[space.pairs[:, 1]], 0]] = False
                levels = np.flatnonzero(joined)
                block = self._block(joined, -np.log(chances[levels]))
            inside[levels], record, reach = self._hop(block, inside[levels], reach, stretch, rng)
            sums[~joined, 1] += record.sums[0, 0]
            sums[levels] += record.sums
            faint[levels] = np.logaddexp(faint[levels], record.faint)
            drifts[levels] += record.drifts
            visits.add(levels, record)
            work += _work(block, record)
        with np.errstate(divide="ignore"):
            masses = np.logaddexp(np.log(sums), faint)
        rivals = np.zeros(space.levels)
        if not whole:
            odds, rivalry, reach = self._odds(inside, reach)
            odds[inside] = -(record.gains + block.bonuses)[inside[levels]]
            # The scan is the steadier estimate for a term that is seldom in a block.
            seldom = chances * BLOCKS < 1
            masses[seldom] = math.log(clock.duration) - np.logaddexp(
                0, np.outer(odds[seldom], [-1, 1])
            )
            rivals = np.clip(rivalry, np.exp(-np.logaddexp(0, -odds)) * ~inside, 1)
        return (
            state._replace(inside=inside, cycles=state.cycles + 1, work=work, reach=reach),
            masses,
            drifts,
            rivals,
        )

    def _hop(
        self,
        block: Block,
        start: Flags,
        reach: tuple[int, float],
        clock: Clock,
        rng: np.random.Generator,
    ) -> tuple[Flags, Record, tuple[int, float]]:
        """A run that goes beyond its table or its notes is made again with larger ones."""
        seed, size = int(rng.integers(2**63)), int(np.diff(block.edges) @ start)
        reach, room = self._cover(reach, size, 0), int(16 + 2 * math.prod(clock))
        while True:
            inside = start.copy()
            record = hop(block, inside, self._table(reach), clock, room, seed)
            needed = self._cover(reach, int(record.reach[0]), 1 / record.reach[1] - 1)
            if needed == reach and record.noted[0] <= room:
                return inside, record, reach
            reach, room = needed, max(room, record.noted[0])

    def _odds(
        self, inside: Flags, reach: tuple[int, float]
    ) -> tuple[Floats, Floats, tuple[int, float]]:
        """The log odds of adding each level, and its chance of taking the place of another."""
        outlook, count = self._scan(inside), int(inside.sum()) - 1
        for more in outlook.additions:
            reach = self._cover(reach, more.size, more.signals.max(initial=0))
        table = self._table(reach)

        def score(size: int, signals: Floats) -> Any:
            return sum(look_up(table, sheet, size, own) for sheet, own in enumerate(signals))

        odds = np.full(self.space.levels, -np.inf)
        here = score(outlook.size, outlook.signals[:, None]) + self._log_priors[count]
        for levels, size, signals, volumes in outlook.additions:
            if len(levels):
                odds[levels] = score(size, signals) + volumes + self._log_priors[count + 1] - here
        return odds, outlook.rivalry, reach

    def _log_evidence(self, inside: Flags) -> float:
        """That of one subset under a g-prior, or -inf if it is not a model."""
        space, floors = self.space, self.subsets.floors
        columns = np.flatnonzero(inside[space.column_levels])
        if len(columns) > space.largest or (np.diff(1 * inside[space.pairs]) < 0).any():
            return -np.inf
        pivots = abs(np.diag(self.subsets.part(columns)[0]))
        if (pivots[:-1] <= floors[columns]).any():
            return -np.inf
        signal = np.maximum(pivots[-1:], floors[-1]) ** -2 - 1
        table = self._table(self._cover((0, 1.0), len(columns), signal[0]))
        return float(look_up(table, 0, len(columns), signal)[0])

    @cached_property
    def _whole(self) -> Block:
        return self._block(np.ones(self.space.levels, dtype=bool), np.zeros(self.space.levels))

    def _block(self, joined: Flags, bonuses: Floats) -> Block:
        space, subsets = self.space, self.subsets
        columns = np.flatnonzero(joined[space.column_levels])
        sheets = subsets.part(columns)
        if not subsets.problems[0].ridge.any():
            sheets = sheets[:, : subsets.problems[0].shared.shape[1]]  # the rest are zero
        return Block(
            sheets=np.pad(sheets, ((0, 0), (0, 0), (0, -sheets.shape[2] % LANES))),
            edges=np.append(0, self._widths[joined].cumsum()),
            floors=subsets.floors[np.append(columns, -1)] ** 2,
            pairs=(joined.cumsum() - 1)[space.pairs[joined[space.pairs[:, 0]]]],
            bonuses=bonuses,
            log_priors=self._log_priors,
            largest=int(space.largest),
        )

    def _cover(self, reach: tuple[int, float], size: int, signal: float) -> tuple[int, float]:
        """A reach that takes in this size and signal, rounded up so that chains share tables."""
        size = (
            self.space.largest if self.whole or self.leap else 1 << max(size - 1, 31).bit_length()
        )
        base = 2.0**24 if self.leap else 64.0  # near saturation some residuals are minute
        signal = base ** math.ceil(math.log(max(signal, 2), base))
        return max(reach[0], min(size, self.space.largest)), max(reach[1], signal)

    def _table(self, reach: tuple[int, float]) -> Table:
        """Of the scores. All that a wide design allows would take far longer than the search."""
        if reach not in self._tables:
            subsets, sizes = self.subsets, np.arange(self.space.widths[0], reach[0] + 1)
            self._tables[reach], _ = tabulate(
                subsets.log_evidence, sizes, self.space.largest, reach[1], subsets.n
            )
        return self._tables[reach]


def _work(block: Block, record: Record) -> float:
    """A flip scores each term and passes over each cell, and a block takes some setting up."""
    each = 0.3 + len(block.bonuses) / 70 + block.sheets.size / 4000
    return float((record.flips[0] + 2 * block.sheets.shape[1]) * each + 300)


def _learn(state: State, inclusion: Floats, rivalry: Floats, weight: float) -> State:
    return state._replace(
        inclusion=state.inclusion + weight * (inclusion - state.inclusion),
        interest=state.interest + weight * (np.maximum(inclusion, rivalry) - state.interest),
    )


class _Visits:
    """A batch's visits, spelt out only if they are asked for."""

    def __init__(self, space: Space, log_priors: Floats) -> None:
        self._parts: list[tuple[Ints, Flags, Floats, Floats]] = []
        self._levels, self._log_priors = space.term_levels, log_priors

    def add(self, levels: Ints, record: Record) -> None:
        if noted := record.noted[0]:
            path, scores, weights = record.path, record.scores, record.weights
            self._parts.append((levels, path[:noted].copy(), scores[:noted], weights[:noted]))

    def __iter__(self) -> Iterator[Visit]:
        for levels, path, scores, weights in self._parts:
            places = np.flatnonzero(np.isin(self._levels, levels))
            flags = path[:, np.searchsorted(levels, self._levels[places])]
            numbers = np.column_stack([scores, self._log_priors[path.sum(axis=1) - 1], weights])
            for row, values in zip(flags, numbers.tolist(), strict=True):
                yield Visit(tuple(places[row].tolist()), *values)

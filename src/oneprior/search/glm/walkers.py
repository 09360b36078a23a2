"""A Markov chain over the submodels of a GLM, on Laplace's approximation to their evidence.

Fitting many models at once is far cheaper than one at a time, so a chain is a crowd of walkers
that step together. Each step of a walker is one of four moves, all of which leave the posterior
unchanged: a Gibbs update of one term, which also gives its conditional probability; a jump that
redraws several terms from the crowd's inclusion rates; a leap to near a model of the atlas; or a
swap for a correlated term. Before it, a walker that is in the atlas is drawn afresh from that.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from oneprior.numerics import Floats, Ints
from oneprior.search.base import Flags
from oneprior.search.chains import Batch, Visit
from oneprior.search.glm.atlas import Atlas, Surroundings
from oneprior.search.glm.scorer import Scorer
from oneprior.search.plan import Plan
from oneprior.search.space import Space

WALKERS = 128
GIBBS, JUMPS, LEAPS = 32, 16, 64  # of them at each step; the rest swap
IN_TURN = 16  # of the Gibbs updates go through all the terms in order
CLIMBS = 8  # from which the atlas starts
CHARTED, ROUNDS = 4096, 48  # proposals in a round of adding to it, and the most rounds
COMPLETE = 0.005  # the share of its weight that a round must add for there to be another


class Crowd(NamedTuple):
    inside: Flags  # [walker, free term]
    logs: Floats  # of the prior weight times the evidence
    rates: Floats  # of each term's inclusion, lately
    turn: int  # the next term to be updated in order


class Walkers:
    """A `Sampler`. It is `charted` if the atlas seems to hold most of the posterior."""

    def __init__(self, space: Space, scorer: Scorer, plan: Plan) -> None:
        self._space, self._scorer = space, scorer
        places = {term: place for place, term in enumerate(space.terms)}
        self._free = np.array([places[term] for term in space.free])
        self._log_priors = plan.model_prior.log_probabilities(len(space.free))
        self._margins = space.pairs.T - 1
        # A term's last column stands for it in the choice of swaps.
        columns = scorer.problem.pool.x[scorer.widths.cumsum()[self._free]]
        columns = columns - columns.mean(axis=1, keepdims=True)
        self._directions = columns / (np.linalg.norm(columns, axis=1, keepdims=True) + 1e-300)
        self._tilt, self._reach = np.zeros(3), (0.0, 0.0)
        self._atlas = Atlas(len(self._free))
        self.charted = self._chart(plan.rng)
        self._calibrate(plan.rng, plan.threads)
        self._ladder, self._around = self._atlas.ladder(), Surroundings(self._atlas, plan.rng)
        self._inclusion = self._atlas.inclusion()

    def _chart(self, rng: np.random.Generator) -> bool:
        """Fill the atlas with the neighbours of its better models, until few more matter."""
        atlas, p = self._atlas, len(self._free)
        modes = np.array([self._climb(2 * start, rng) for start in range(CLIMBS)])
        best = modes[[self._score(modes).argmax()]]
        self._scorer.problem.expect(self._scorer.predictor(self._whole(best), np.ones(1)))
        atlas.add(modes, self._score)
        count = min(CHARTED, 2**21 // len(self._scorer.problem.y) + 256, 2**22 // p)
        for number in range(ROUNDS):
            inside = atlas.draw(count, 0.8, rng)
            flips, swaps, jumps = np.split(inside, [count // 3, 5 * count // 6])
            jumps[:] = _jump(jumps, inside.mean(axis=0), rng)[0]
            flips[np.arange(len(flips)), rng.integers(p, size=len(flips))] ^= True
            self._swap(swaps, rng)
            if atlas.add(inside, self._score) < COMPLETE and number > p / 256:
                return True
        return False

    def _climb(self, terms: int, rng: np.random.Generator) -> Flags:
        """The mode that is reached from a random model of about so many terms."""
        here = np.zeros(len(self._free), dtype=bool)
        height = self._score(here[None])[0]
        for term in rng.permutation(len(here))[: min(terms, len(self._scorer.problem.y) // 10)]:
            here[term] = True
            if (log := self._score(here[None])[0]) > -np.inf:
                height = log
            here[term] = log > -np.inf
        while (gains := self._neighbours(here) - height).max() > 1e-6:
            # Early steps take any good move, so that climbs can reach different modes.
            term = rng.choice(np.flatnonzero(gains >= gains.max() / 2))
            here[term], height = not here[term], height + gains[term]
        return here

    def _calibrate(self, rng: np.random.Generator, threads: int) -> None:
        """Learn how the approximation errs with a model's size and fit, and allow for that.

        The closer the chains are to the truth, the less their reweighting costs in accuracy.
        """
        atlas, loose = self._atlas, np.full(64, 0.05)
        inside = atlas.draw(len(loose), 0.8, rng)
        rough = self._scorer.screen(whole := self._whole(inside))
        gaps = self._scorer.weigh(whole, loose, 0 * loose, rng, threads)[0] - rough
        x = np.column_stack([inside.sum(axis=1), rough])
        centre = x.mean(axis=0)
        slopes = np.linalg.solve((x - centre).T @ (x - centre) + np.eye(2), (x - centre).T @ gaps)
        self._tilt = np.append(gaps.mean() - centre @ slopes, slopes)
        self._reach = gaps.min(), gaps.max()
        atlas.logs = self._corrected(atlas.counts, atlas.logs)

    def start(self, chain: int, rng: np.random.Generator, /) -> Crowd:
        rows = self._ladder.searchsorted(1 - rng.random(WALKERS))
        inside = self._atlas[rows]
        return Crowd(
            inside, self._atlas.logs[rows], inside.mean(axis=0), chain * len(inside.T) // 8
        )

    def advance(self, crowd: Crowd, steps: int, rng: np.random.Generator, /) -> tuple[Crowd, Batch]:
        inside, logs, p = crowd.inside.copy(), crowd.logs.copy(), len(self._free)
        variances = crowd.rates * (1 - crowd.rates)
        chances = (variances + 0.1 / p) / (variances.sum() + 0.1)
        conditionals, counts = np.full((p, 2), -np.inf), np.zeros(p)
        gap, visits = max(8, steps // (1 + 4 * (p < 1000))), []
        for step in range(steps):
            known = self._atlas.find(inside) >= 0
            rows = self._ladder.searchsorted(1 - rng.random(known.sum()))
            inside[known], logs[known] = self._atlas[rows], self._atlas.logs[rows]
            counts += inside[~known].sum(axis=0) + known.sum() * self._inclusion
            gibbs, jumps, leaps, swaps = np.split(
                rng.permutation(WALKERS), np.cumsum([GIBBS, JUMPS, LEAPS])
            )
            in_turn = (crowd.turn + step * IN_TURN + np.arange(IN_TURN)) % p
            terms = np.append(in_turn, rng.choice(p, GIBBS - IN_TURN, p=chances))
            proposed, hastings = inside.copy(), np.zeros(WALKERS)
            proposed[gibbs, terms] ^= True
            proposed[jumps], hastings[jumps] = _jump(inside[jumps], crowd.rates, rng)
            proposed[leaps], hastings[leaps] = self._around.propose(inside[leaps], rng)
            proposed[swaps], hastings[swaps] = self._swap(inside[swaps], rng)
            changed, offered = (proposed != inside).any(axis=1), logs.copy()
            offered[changed] = self._recall(proposed[changed])
            gains = offered - logs
            log_odds = np.where(inside[gibbs, terms], -gains[gibbs], gains[gibbs])
            np.logaddexp.at(conditionals, terms, special.log_expit(np.outer(log_odds, [1, -1])))
            taken = gains + hastings > -rng.exponential(size=WALKERS)
            inside[taken], logs[taken] = proposed[taken], offered[taken]
            if (steps - 1 - step) % gap == 0:
                visits += self._visits(inside, logs)
        seen = counts / (steps * WALKERS)
        # Counting is as good as conditioning for a term in doubt, and useless for any other.
        weights = steps * WALKERS * 4 * variances * (variances > 0.01)
        masses = np.tile([0, -np.inf], (len(self._space.terms), 1))
        with np.errstate(divide="ignore"):
            counted = np.log(weights[:, None] * np.column_stack([seen, 1 - seen]).clip(0))
        sums = np.logaddexp(conditionals, counted)
        # How often a term is updated depends on where the crowd has been, so it must not count.
        masses[self._free] = sums - np.nan_to_num(np.logaddexp(*sums.T), neginf=0)[:, None]
        turn = (crowd.turn + steps * IN_TURN) % p
        crowd = Crowd(inside, logs, (crowd.rates + seen) / 2, turn)
        return crowd, Batch(masses + np.log(steps), visits)

    def _visits(self, inside: Flags, logs: Floats) -> list[Visit]:
        priors = self._log_priors[inside.sum(axis=1)]
        return [
            Visit(tuple(np.flatnonzero(flags).tolist()), log - prior, prior)
            for flags, log, prior in zip(self._whole(inside), logs, priors, strict=True)
        ]

    def _swap(self, inside: Flags, rng: np.random.Generator) -> tuple[Flags, Floats]:
        walkers = np.arange(len(inside))
        leaving = (rng.random(inside.shape) * inside).argmax(axis=1)
        ladders = self._affinities(leaving).cumsum(axis=1)
        entering = (ladders < rng.random((len(inside), 1)) * ladders[:, -1:]).sum(axis=1)
        able = inside[walkers, leaving] & ~inside[walkers, entering]
        inside[walkers[able], leaving[able]], inside[walkers[able], entering[able]] = False, True
        return inside, np.log(ladders[:, -1] / self._affinities(entering).sum(axis=1))

    def _affinities(self, terms: Ints) -> Floats:
        affinities = np.square(np.square(self._directions[terms] @ self._directions.T))
        affinities[np.arange(len(terms)), terms] = 0
        return affinities + 1e-12

    def _neighbours(self, here: Flags) -> Floats:
        """The score with each term flipped."""
        terms = np.arange(len(here))
        parts = np.array_split(terms, len(here) // 1024 + 1)
        return np.concatenate([self._score(here ^ (part[:, None] == terms)) for part in parts])

    def _recall(self, inside: Flags) -> Floats:
        """The scores, fitting only the models that the atlas lacks."""
        rows = self._atlas.find(inside)
        logs = self._atlas.logs[rows]
        logs[rows < 0] = self._score(inside[rows < 0])
        return logs

    def _score(self, inside: Flags) -> Floats:
        whole, (upper, lower) = self._whole(inside), self._margins
        admitted = ~(inside[:, upper] & ~inside[:, lower]).any(axis=1)
        admitted &= np.einsum("mt,t->m", whole, self._scorer.widths) <= self._space.largest
        logs = np.full(len(inside), -np.inf)
        logs[admitted] = self._scorer.screen(whole[admitted])
        return self._corrected(inside.sum(axis=1), logs + self._log_priors[inside.sum(axis=1)])

    def _corrected(self, counts: Ints, logs: Floats) -> Floats:
        """The log weights, with what `_calibrate` has learnt."""
        rough = np.maximum(logs - self._log_priors[counts], -1e100)
        return logs + np.clip(self._tilt @ [np.ones(len(logs)), counts, rough], *self._reach)

    def _whole(self, inside: Flags) -> Flags:
        whole = np.ones((len(inside), len(self._space.terms)), dtype=bool)
        whole[:, self._free] = inside
        return whole


def _jump(inside: Flags, rates: Floats, rng: np.random.Generator) -> tuple[Flags, Floats]:
    """Each walker redraws a share of the terms: from enough to change about one, up to all.

    Each also doubts the rates to its own degree, so that the crowd can leave a lesser mode.
    """
    count, p = inside.shape
    doubts = 0.1 * 40 ** rng.random((count, 1))
    rates = np.clip(rates, doubts / (p + 8), 1 - doubts / (rates.sum() + 8))
    log_odds = special.logit(rates) + 0.5 * rng.standard_normal((count, 1))
    rates = special.expit(log_odds)
    shares = (1 + 2 * np.vecdot(rates, 1 - rates))[:, None] ** -(rng.random((count, 1)) ** 2)
    draws = rng.random(inside.shape)
    proposed = np.where(draws < shares, draws < shares * rates, inside)
    return proposed, np.vecdot(1.0 * inside - proposed, log_odds)

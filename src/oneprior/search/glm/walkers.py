"""A Markov chain over the submodels of a GLM, on Laplace's approximation to their evidence.

Fitting many models at once is far cheaper than one at a time, so a chain is a crowd of walkers
that step together. Each step of a walker is one of three moves, all of which leave the posterior
unchanged: a Gibbs update of one term, which also gives its conditional probability; a jump that
redraws several terms from the crowd's inclusion rates; or a swap for a correlated term.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy import special

from oneprior.numerics import Floats, Ints
from oneprior.search.base import Flags
from oneprior.search.chains import Batch, Visit
from oneprior.search.glm.scorer import Scorer
from oneprior.search.model_priors import ModelPrior
from oneprior.search.space import Space

WALKERS = 128
GIBBS, JUMPS = 48, 56  # of them at each step; the rest swap
IN_TURN = 16  # of the Gibbs updates go through all the terms in order
REMEMBERED = 2**18  # bytes of models, for each chain


@dataclass
class Crowd:
    inside: Flags  # [walker, free term]
    logs: Floats  # of the prior weight times the evidence
    rates: Floats  # of each term's inclusion, lately
    turn: int  # the next term to be updated in order
    known: dict[bytes, float] = field(default_factory=dict)  # scores of models met lately


class Walkers:
    def __init__(self, space: Space, scorer: Scorer, model_prior: ModelPrior) -> None:
        self._space, self._scorer = space, scorer
        places = {term: place for place, term in enumerate(space.terms)}
        self._free = np.array([places[term] for term in space.free])
        self._log_priors = model_prior.log_probabilities(len(space.free))
        self._margins = space.pairs.T - 1
        # A term's last column stands for it in the choice of swaps.
        columns = scorer.problem.pool.x[scorer.widths.cumsum()[self._free]]
        columns = columns - columns.mean(axis=1, keepdims=True)
        self._directions = columns / (np.linalg.norm(columns, axis=1, keepdims=True) + 1e-300)
        self._tilt, self._reach = np.zeros(3), (0.0, 0.0)

    def calibrate(self, steps: int, rng: np.random.Generator, threads: int) -> None:
        """Learn how the approximation errs with a model's size and fit, and allow for that.

        The closer the chains are to the truth, the less their reweighting costs in accuracy.
        """
        whole = self._whole(self.advance(self.start(2, rng), steps, rng)[0].inside[::2])
        rough, loose = self._scorer.screen(whole), np.full(len(whole), 0.05)
        gaps = self._scorer.weigh(whole, loose, 0 * loose, rng, threads)[0] - rough
        x = np.column_stack([whole.sum(axis=1), rough])
        centre = x.mean(axis=0)
        slopes = np.linalg.solve((x - centre).T @ (x - centre) + np.eye(2), (x - centre).T @ gaps)
        self._tilt = np.append(gaps.mean() - centre @ slopes, slopes)
        self._reach = gaps.min(), gaps.max()

    def start(self, chain: int, rng: np.random.Generator, /) -> Crowd:
        """Around the mode that is reached by climbing from a random model."""
        p = len(self._free)
        here = np.zeros(p, dtype=bool)
        height = self._score(here[None])[0]
        for term in rng.permutation(p)[: min(2 * chain, len(self._scorer.problem.y) // 10)]:
            here[term] = True
            if (log := self._score(here[None])[0]) > -np.inf:
                height = log
            here[term] = log > -np.inf
        while (gains := self._neighbours(here) - height).max() > 1e-6:
            # Early steps take any good move, so that chains can reach different modes.
            term = rng.choice(np.flatnonzero(gains >= gains.max() / 2))
            here[term], height = not here[term], height + gains[term]
        rates = special.expit(np.where(here, -gains, gains))
        inside = rng.random((WALKERS, p)) < rates
        logs = self._score(inside)
        lost = logs < height - 5 - 3 * np.sum(special.entr(rates) + special.entr(1 - rates))
        inside[lost], logs[lost] = here, height
        return Crowd(inside, logs, rates, chain * p // 8)

    def advance(self, crowd: Crowd, steps: int, rng: np.random.Generator, /) -> tuple[Crowd, Batch]:
        inside, logs, p = crowd.inside.copy(), crowd.logs.copy(), len(self._free)
        variances = crowd.rates * (1 - crowd.rates)
        chances = (variances + 0.1 / p) / (variances.sum() + 0.1)
        conditionals, counts = np.full((p, 2), -np.inf), np.zeros(p)
        known, visits = crowd.known.copy(), []
        gap = max(8, steps // (1 + 4 * (p < 1000)))
        for step in range(steps):
            gibbs, jumps, swaps = np.split(rng.permutation(WALKERS), [GIBBS, GIBBS + JUMPS])
            in_turn = (crowd.turn + step * IN_TURN + np.arange(IN_TURN)) % p
            terms = np.append(in_turn, rng.choice(p, GIBBS - IN_TURN, p=chances))
            proposed, hastings = inside.copy(), np.zeros(WALKERS)
            proposed[gibbs, terms] ^= True
            proposed[jumps], hastings[jumps] = _jump(inside[jumps], crowd.rates, rng)
            proposed[swaps], hastings[swaps] = self._swap(inside[swaps], rng)
            changed, offered = (proposed != inside).any(axis=1), logs.copy()
            offered[changed] = self._recall(proposed[changed], known)
            gains = offered - logs
            log_odds = np.where(inside[gibbs, terms], -gains[gibbs], gains[gibbs])
            np.logaddexp.at(conditionals, terms, special.log_expit(np.outer(log_odds, [1, -1])))
            taken = gains + hastings > -rng.exponential(size=WALKERS)
            inside[taken], logs[taken] = proposed[taken], offered[taken]
            counts += inside.sum(axis=0)
            if (steps - 1 - step) % gap == 0:
                visits += self._visits(inside, logs)
        seen = counts / (steps * WALKERS)
        # Counting is as good as conditioning for a term in doubt, and useless for any other.
        weights = steps * GIBBS * chances * 4 * variances * (variances > 0.02)
        masses = np.tile([0, -np.inf], (len(self._space.terms), 1))
        with np.errstate(divide="ignore"):
            counted = np.log(weights[:, None] * np.column_stack([seen, 1 - seen]))
        sums = np.logaddexp(conditionals, counted)
        # How often a term is updated depends on where the crowd has been, so it must not count.
        masses[self._free] = sums - np.nan_to_num(np.logaddexp(*sums.T), neginf=0)[:, None]
        turn = (crowd.turn + steps * IN_TURN) % p
        return Crowd(inside, logs, (crowd.rates + seen) / 2, turn, known), Batch(
            masses + np.log(steps), visits
        )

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

    def _recall(self, inside: Flags, known: dict[bytes, float]) -> Floats:
        """The scores, fitting only the models that are new."""
        if len(known) * (1 + len(self._free) // 8) > REMEMBERED:
            known.clear()
        keys = [row.tobytes() for row in np.packbits(inside, axis=1)]
        new = {key: row for row, key in enumerate(keys) if key not in known}
        known.update(zip(new, self._score(inside[list(new.values())]).tolist(), strict=True))
        return np.array([known[key] for key in keys])

    def _score(self, inside: Flags) -> Floats:
        whole, (upper, lower) = self._whole(inside), self._margins
        admitted = ~(inside[:, upper] & ~inside[:, lower]).any(axis=1)
        admitted &= np.einsum("mt,t->m", whole, self._scorer.widths) <= self._space.largest
        logs = np.full(len(inside), -np.inf)
        logs[admitted] = self._scorer.screen(whole[admitted])
        measures = [np.ones(len(logs)), whole.sum(axis=1), np.maximum(logs, -1e100)]
        logs += np.clip(self._tilt @ measures, *self._reach)
        return logs + self._log_priors[inside.sum(axis=1)]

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

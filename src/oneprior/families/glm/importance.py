"""The true evidence and the posterior of a batch of models, by importance sampling."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import NDArray

from oneprior.effort import Effort
from oneprior.estimate import Estimate
from oneprior.families.glm.designs import blocks
from oneprior.families.glm.problem import Problem
from oneprior.families.glm.proposals import Adapted, Draws, Proposal, Quadratic
from oneprior.families.glm.thinned import Thinned
from oneprior.numerics import Floats, Ints

Flags = NDArray[np.bool_]

METHOD = "importance sampling"
TOLERANCE = 4e-4  # the standard error of a log evidence to aim for
BUDGET = 2**26  # rows times pairs of draws, to spend at most on that
PATIENT = 64  # times that, for a tolerance that the caller has stated
SKEWED = 0.6  # the spread of the departures from a quadratic beyond which it will not serve
WIDEST = 128  # coefficients, to which another proposal can be fitted in good time
ENOUGH = 24  # effective pairs of draws, below which an error cannot be trusted


class Importance:
    """Models of one size, each with the proposal that suits it.

    `targets` are the errors of their log evidences to aim for.
    """

    def __init__(
        self, problem: Problem, columns: Ints, targets: Floats, rng: np.random.Generator
    ) -> None:
        self._rng, self._size, self._targets = rng, columns.shape[1], targets
        modes = problem.modes(columns)
        self._likelihood = likelihood = Thinned(problem, modes, targets / 2)
        self._quadratic = Quadratic(problem, modes, likelihood)
        self.pairs = int(np.clip(2**14 // likelihood.rows.max(), 32, 128))  # drawn at a time
        self._budget = BUDGET // (likelihood.rows + 20 * self._size + 50)
        self._units = self._quadratic.logs.copy()  # of the weights, in logs
        self._sums, spreads = np.zeros((6, len(columns))), np.empty(len(columns))
        for which, draws in self._draws(self._quadratic, np.arange(len(columns))):
            logs = draws.log_weights - self._units[which, None]
            logs = np.clip(logs - np.log(draws.controls + 1e-300), -50, 50)
            spreads[which] = np.sqrt(np.mean(draws.controls * logs**2, axis=1))
            self._add(which, draws)
        rough = ~(spreads < SKEWED)
        self.skewed = np.flatnonzero(rough & (self._size <= WIDEST))
        self._stranded = rough & (self._size > WIDEST)  # with a proposal that does not serve
        if len(self.skewed):
            modes = modes.take(self.skewed)
            likelihood = Thinned(problem, modes, targets[self.skewed] / 2)
            self._adapted = Adapted(problem, modes, likelihood, rng)
            for which, draws in self._draws(self._adapted, np.arange(len(self.skewed))):
                self._units[self.skewed[which]] = draws.log_weights.max(axis=1)
            self._sums[:, self.skewed] = 0

    def evidence(self, budgets: Floats | float = 1) -> tuple[Floats, Floats, Flags]:
        """Log evidences, their errors, and whether those can be trusted.

        A model's target is given up once it has cost so many times the usual budget.
        """
        targets, most = self._targets, np.maximum(self._budget * budgets, 1024)
        self.improve((targets < 0.01) & (most > 2**10 * self._size))
        wanted = np.zeros(len(targets))
        wanted[self.skewed] = 2 * self.pairs
        while True:
            for which, draws in self._each(np.ceil(wanted / self.pairs).astype(int)):
                self._add(which, draws)
            pairs, w, c, ww, wc, cc = self._sums
            ratios = w / c
            errors = np.sqrt(np.maximum(ww - 2 * ratios * wc + ratios**2 * cc, 0)) / w
            shortfalls = np.maximum((errors / targets) ** 2, ENOUGH * ww / w**2)
            # The weights are skewed, so a small error is believed only after many draws.
            shortfalls = np.maximum(shortfalls, 0.7 / (targets * pairs))
            limits = np.where(w**2 < 2 * ENOUGH * ww, np.maximum(most, self._budget / 4), most)
            wanted = np.minimum(pairs * np.minimum(1.2 * shortfalls, 16), limits) - pairs
            wanted[(shortfalls <= 1) | (wanted < 0)] = 0
            if not wanted.any():
                errors = np.hypot(errors, self._likelihood.errors(pairs / self.pairs))
                sound = w**2 >= ENOUGH * ww
                errors[self._stranded & ~sound] += (
                    self._size / 8
                )  # the weights that count are unseen
                return self._units + np.log(ratios), errors, sound

    def improve(self, exacting: Flags) -> None:
        """Fit these models' proposals more closely, where they were fitted at all."""
        if len(which := np.flatnonzero(exacting[self.skewed])):
            self._adapted.refit(which, 2**9 * self._size, self._rng)

    def sample(self, sizes: Ints) -> Iterator[tuple[Floats, Floats]]:
        """For each model in turn, at least so many draws, and weights that add up to 1."""
        chunks = -(-sizes // (2 * self.pairs))
        parts = list(self._each(chunks))
        order = np.argsort(np.concatenate([which for which, _ in parts]), kind="stable")
        points, logs = (np.concatenate([draws[i] for _, draws in parts]) for i in (0, 1))
        for own in np.split(order, chunks.cumsum()[:-1]):
            weights = np.exp(logs[own] - logs[own].max()).ravel()
            yield points[own].reshape(-1, self._size), weights / weights.sum()

    @classmethod
    def alone(cls, problem: Problem, columns: Ints, effort: Effort) -> tuple[Self, Estimate]:
        """The sampler of a lone model, and its evidence."""
        sampler = cls(problem, columns[None], np.array([effort.tolerance or TOLERANCE]), effort.rng)
        logs, errors, sound = sampler.evidence(
            PATIENT if effort.tolerance and not effort.draws else 1
        )
        return sampler, Estimate(logs[0], errors[0], METHOD, bool(sound[0]))

    def worth(self, size: int) -> tuple[Floats, Floats]:
        """Weighted draws from a lone model, once estimated, that are worth about so many."""
        pairs, w, _, ww, *_ = self._sums[:, 0]
        wanted = min(size * pairs * ww / w**2, max(size, self._budget[0]))
        return next(self.sample(np.array([int(wanted)])))

    def _each(self, chunks: Ints) -> Iterator[tuple[Ints, Draws]]:
        """So many chunks of draws for each model, from its own proposal."""
        plain = chunks.copy()
        plain[self.skewed] = 0
        yield from self._draws(self._quadratic, np.repeat(np.arange(len(plain)), plain))
        if len(skewed := self.skewed):
            repeated = np.repeat(np.arange(len(skewed)), chunks[skewed])
            for which, draws in self._draws(self._adapted, repeated):
                yield skewed[which], draws

    def _draws(self, proposal: Proposal, which: Ints) -> Iterator[tuple[Ints, Draws]]:
        for block in blocks(len(which), 2 * self.pairs * self._size, 2**16):
            yield which[block], proposal.draw(which[block], self.pairs, self._rng)

    def _add(self, which: Ints, draws: Draws) -> None:
        weights = np.exp(np.minimum(draws.log_weights - self._units[which, None], 300))
        w, c = (np.add(*np.hsplit(values, 2)) for values in (weights, draws.controls))
        terms = [np.ones_like(w), w, c, w * w, w * c, c * c]
        np.add.at(self._sums.T, which, np.sum(terms, axis=2).T)

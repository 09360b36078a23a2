"""Choosing an estimator, and escalating when its diagnostics fail."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oneprior.effort import Effort
from oneprior.errors import OnePriorError, unknown
from oneprior.estimate import Estimate
from oneprior.estimators import bridge
from oneprior.estimators.fitting import Fitting
from oneprior.estimators.importance import REPLICATES, grid
from oneprior.estimators.nested import Nested
from oneprior.estimators.population import Population
from oneprior.estimators.target import Target
from oneprior.numerics import Floats
from oneprior.numerics.logspace import log_sum
from oneprior.numerics.weights import resample

METHODS = ["auto", "quadrature", "importance", "bridge", "smc"]
IMPORTANCE = "quasi-Monte Carlo importance sampling"
MOST_DIMENSIONS = 1000
STUBBORN = 2**18  # points, beyond which more do not cure rare weights
ROUGH = 0.1  # an error beyond which the error itself means little


class Integral(NamedTuple):
    """The estimate, and weighted draws from the normalised function."""

    estimate: Estimate
    points: Floats
    weights: Floats

    def equal(self, size: int, rng: np.random.Generator) -> Floats:
        """Draws of equal weight."""
        return self.points[resample(self.weights, size, rng)]

    def thinned(self, most: int) -> "Integral":
        if len(self.points) <= most:
            return self
        return Integral(self.estimate, self.equal(most, np.random.default_rng(0)), np.ones(most))


def integrate(target: Target, effort: Effort, draws: Floats | None = None) -> Integral:
    """The integral of a target. `draws` are any that the caller has from it, in order.

    >>> bell = Target(3, lambda x: -(x**2).sum(axis=1) / 2, scatter=lambda noise: 3 * noise)
    >>> round(float(integrate(bell, Effort(seed=0)).estimate) ** (2 / 3) / 2, 2)
    3.14
    """
    if not isinstance(effort.method, str) or effort.method not in METHODS:
        raise unknown("method", effort.method, METHODS)
    most = 3 if effort.method == "quadrature" else MOST_DIMENSIONS
    if target.dim > most:
        raise OnePriorError(
            f"There are {target.dim} parameters, and method={effort.method!r} takes up to {most}."
        )
    with np.errstate(all="ignore"):
        if not target.dim:
            nowhere = np.empty((1, 0))
            return Integral(Estimate(target.logs(nowhere, usual=True)[0]), nowhere, np.ones(1))
        attempt = Attempt(target, effort, draws)
        found = attempt.run()
    estimate = found.estimate
    reliable = estimate.reliable and attempt.complete
    reliable &= estimate.error <= (1.5 * effort.tolerance if effort.tolerance else ROUGH)
    estimate = replace(estimate, reliable=reliable)
    return Integral(estimate, found.points, found.weights / found.weights.sum())


class Attempt(Fitting):
    """The estimators, each using the best proposal so far."""

    def __init__(self, target: Target, effort: Effort, draws: Floats | None) -> None:
        super().__init__(target, effort, draws)
        self.method, self._stated = effort.method, effort.tolerance
        self._draws = min(effort.draws, self.budget // 4)

    def run(self) -> Integral:
        method, auto, several = self.method, self.method == "auto", len(self.ellipsoids.parts) > 1
        gridded = auto and self.target.dim <= 2 and self.budget > 2**16 and not self._draws
        if (gridded or method == "quadrature") and self.found_mode:
            first = self._quadrature()
            if not auto or first.estimate.error < self.tolerance:
                return first
        self.adapt(flexible=False)
        found: list[Integral] = []
        hubs: list[int] = []
        poor = self.efficiency < (0.85 if self.tolerance < 0.005 else 0.5)
        poor |= self.given is not None and len(self.proposal.parts) > 1  # no ellipsoid fitted them
        if poor and not several:
            hubs, point, scales = self.funnel()
            found += self._through_funnel(hubs, point, scales)
        if any(map(self._good, found)):
            return self._best(found)
        self.adapt(flexible=True)
        if method in ("quadrature", "importance"):
            return self._quadrature() if method == "quadrature" else self._importance()
        if auto and self.efficiency > 0.25:
            found.append(self._importance())
            if found[-1].estimate.reliable:
                return self._best(found)
        population = self.settle() if self.given is None else None
        if auto and self.efficiency > 0.02:
            found.append(self._importance())
            if self._good(found[-1]) and self._covers(population, found[-1].estimate):
                return self._best(found)
        last = self._smc() if method == "smc" or (auto and several) else self._bridge(population)
        if len(hubs) > 1 and not self.found_mode:  # necks without end, which no chain goes down
            last = last._replace(estimate=replace(last.estimate, reliable=False))
        weighed = self.sampler.upto(self.pilot).estimate(IMPORTANCE)
        doubt = min(weighed.log - last.estimate.log, weighed.error) / 2  # chains err low if at all
        doubt = max(doubt, self._unvisited(last))
        last = last._replace(estimate=replace(last.estimate, error=max(last.estimate.error, doubt)))
        return self._best(
            [each for each in found if self._covers(population, each.estimate)] + [last]
        )

    def _through_funnel(self, hubs: list[int], point: Floats, scales: Floats) -> list[Integral]:
        """A spine serves for one hub, and often for more unless they are known to be scales."""
        auto, several = self.method == "auto", len(self.target.hubs) > 1
        found = self._nested(hubs, point, scales) if auto and several else []
        if any(map(self._good, found)):
            return found
        if self.follow_spine(hubs, point, scales) and auto and self.efficiency > 0.25:
            found.append(self._importance())
        if auto and len(hubs) > 1 and not several and not any(map(self._good, found)):
            found += self._nested(hubs, point, scales)
        return found

    def _good(self, found: Integral) -> bool:
        enough = 1.5 * self.tolerance if self._stated else max(4 * self.tolerance, 0.01)
        return found.estimate.reliable and found.estimate.error < enough

    def _covers(self, population: Population | None, estimate: Estimate) -> bool:
        """Whether the proposal goes often enough to wherever the chains have gone."""
        if population is None:
            return True
        logs = self.target.logs(population.points) - self.proposal.logpdf(population.points)
        return bool(logs.max() < estimate.log + np.log(self.sampler.upto(0).logs.size / 20))

    def _unvisited(self, found: Integral) -> float:
        """The share of the weight that lies where the proposal is thinner than chains found it."""
        points = found.points[-4096:]
        heaviest = np.max(self.target.logs(points) - self.proposal.logpdf(points))
        logs = self.sampler.upto(0).logs.ravel()
        return float(np.exp(logs[logs > heaviest + 1] - log_sum(np.maximum(logs, -1e300))).sum())

    def _best(self, found: list[Integral]) -> Integral:
        """The most precise. One that misses a region errs low, so a higher one widens its error."""
        best = min(found, key=lambda each: (not each.estimate.reliable, each.estimate.error))
        others = [each.estimate for each in found] + [self.sampler.upto(self.pilot).estimate("")]
        ceiling = best.estimate.log + 2 * best.estimate.error
        # One that rests on a single weight is that many times too high once in so many runs.
        floors = [(o.log - (2 * o.error if o.error < 0.7 else np.log(1e4)), o.log) for o in others]
        if not (higher := [log for floor, log in floors if floor > ceiling]):
            return best
        gap = max(higher) - best.estimate.log
        reliable = best.estimate.reliable and gap < ROUGH / 3
        return best._replace(estimate=replace(best.estimate, error=gap, reliable=reliable))

    def _nested(self, hubs: list[int], origin: Floats, scales: Floats) -> list[Integral]:
        """Nothing, if the approximation is too costly or does not exist everywhere."""
        target, rng = self.target, self.rng
        if target.dim <= 2 * len(hubs) or 100 * target.curvature_cost > target.budget:
            return []
        starts = self.wide.place(rng.standard_normal((8, target.dim)))[0]
        tolerance = self._stated or max(self.tolerance, 0.004)
        found = Nested(target, hubs, origin, scales).integrate(tolerance, self.budget, starts, rng)
        return [Integral(found[0], *found[1].draws)] if found else []

    def _quadrature(self) -> Integral:
        nodes = (96, 32, 20)[self.target.dim - 1]
        while True:
            found = grid(self.target, self.ellipsoids, nodes, self.rng)
            estimate, nodes = found.estimate("quadrature"), 2 * nodes
            room = found.logs.size * 2**self.target.dim <= min(self.budget, 2**18)
            hopeless = self.method == "auto" and estimate.error > 50 * self.tolerance
            if estimate.error < self.tolerance / 4 or hopeless or not room:
                return Integral(estimate, *found.draws)

    def _importance(self) -> Integral:
        size = max(self.pilot * (1 if self.efficiency > 0.5 else 2), self._draws)
        extra = min(len(self.proposal.parts) - 1, 5) * 1500 / (1500 + self.target.cost)
        most = self.budget // (1 + extra)  # each part of the proposal takes time too
        while True:
            found = self.sampler.upto(size)
            estimate, size = found.estimate(IMPORTANCE), found.logs.size
            estimate = replace(estimate, error=np.hypot(estimate.error, found.excess / 3))
            shortfall = estimate.error / self.tolerance
            hopeless = shortfall**2 * size > 400 * self.budget
            hopeless |= size >= STUBBORN and found.excess > estimate.error / 2  # one weight rules
            spent = 2 * size > most or hopeless
            if (shortfall <= 1 or spent) and ((settled := found.settled(self.slight)) or spent):
                return Integral(replace(estimate, reliable=settled), *found.draws)
            size *= 4 if shortfall > 2 and 4 * size <= most else 2

    def _bridge(self, population: Population | None) -> Integral:
        target, proposal, rng = self.target, self.proposal, self.rng
        if population is None:
            assert self.given is not None
            x = self.given[: len(self.given) // 20 * 20]
            chains = bridge.ratios(target, proposal, x, rng).reshape(20, -1).T
            proposed = self.sampler.upto(min(16 * len(x), self.budget))
            return Integral(bridge.bridge(chains, proposed), x, np.ones(len(x)))
        visited: list[Floats] = []
        ratios: list[Floats] = []
        while True:
            for _ in range(max(len(ratios), 16)):
                population.move(proposal, self.ellipsoids)
                visited = [*visited[-63:], population.points.copy()]
                ratios.append(bridge.ratios(target, proposal, population.points, rng))
            chains = np.array(ratios)
            estimate = bridge.bridge(chains, self.sampler.upto(4 * chains.size))
            if not estimate.reliable:  # the first half may have been warm-up
                estimate = bridge.bridge(chains[len(chains) // 2 :], self.sampler.upto(0))
            met = estimate.reliable and estimate.error < self.tolerance
            if met or (100 if self.target.gradient else 24) * chains.size > self.budget:
                x = np.vstack(visited)
                return Integral(estimate, x, np.ones(len(x)))

    def _smc(self) -> Integral:
        size = REPLICATES * 128
        while True:
            population = Population(self.target, self.proposal, size, self.rng)
            estimate = population.anneal()
            if (
                estimate.error < self.tolerance
                or 32 * len(self.proposal.parts) * size > self.budget
            ):
                reliable = population.heat == 1
                return Integral(
                    replace(estimate, reliable=reliable), population.points, np.ones(size)
                )
            size *= 4

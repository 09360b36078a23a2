"""Choosing an estimator, and escalating when its diagnostics fail."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oneprior.effort import Effort
from oneprior.errors import OnePriorError, unknown
from oneprior.estimate import Estimate, product_of
from oneprior.estimators import bridge
from oneprior.estimators.charts import Affine, effective
from oneprior.estimators.importance import REPLICATES, Sampler, Weighted, grid
from oneprior.estimators.modes import find_modes
from oneprior.estimators.nested import Nested
from oneprior.estimators.population import DIFFERENCED, Population, resample
from oneprior.estimators.proposal import Part, Proposal
from oneprior.estimators.spine import find_hubs, follow
from oneprior.estimators.tails import refuse_heavy_tails
from oneprior.estimators.target import Target
from oneprior.estimators.warp import Warp
from oneprior.numerics import Floats

METHODS = ["auto", "quadrature", "importance", "bridge", "smc"]
IMPORTANCE = "quasi-Monte Carlo importance sampling"
MOST_DIMENSIONS = 2000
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


class Attempt:
    """`ellipsoids` has a part for each mode, and `proposal` is the best law found so far."""

    def __init__(self, target: Target, effort: Effort, draws: Floats | None) -> None:
        self.target, self.method, self.rng, dim = target, effort.method, effort.rng, target.dim
        self.tolerance = effort.tolerance or 6e-4 * max(1, dim / 6)
        self.hubs: list[int] = []
        self.stated = effort.tolerance
        self.budget = target.budget * (8 if effort.tolerance and target.funnels else 1)
        self.pilot = int(min(max(2048, 64 * dim), max(target.budget // 8, 512)))
        starts = self._starts(draws)
        self.wide = Affine.around(starts)
        tried = (
            4 if target.unimodal else target.budget // (20_000 if target.gradient else 2000 * dim)
        )
        count = int(np.clip(min(tried, 2**22 // dim**2), 4, 128))
        modes, self.complete = find_modes(target, starts[:count], self.wide, self.rng)
        parts = [Part(Affine(mode.point, mode.root), 8.0 + 2 * dim) for mode in modes]
        shares = [np.exp(mode.log_mass - modes[0].log_mass) + 0.05 for mode in modes]
        self.found_mode, self.origin = bool(modes), modes[0].point if modes else starts[0]
        self.proposal = self.ellipsoids = Proposal(parts or [Part(self.wide, 3.0)], shares or [1])
        self.sampler, self.efficiency = Sampler(target, self.proposal, self.rng, bool(modes)), 0.0
        self.given: Floats | None = None
        if draws is not None:
            self._learn_from(draws)

    def run(self) -> Integral:
        method, dim, several = self.method, self.target.dim, len(self.ellipsoids.parts) > 1
        gridded = method == "quadrature" or (method == "auto" and dim <= 2 and self.budget > 2**16)
        if gridded and self.found_mode:
            found = self._quadrature()
            if method != "auto" or found.estimate.error < self.tolerance:
                return found
        self.efficiency = self.sampler.upto(self.pilot).efficiency
        self._adapt(flexible=False)
        found = []
        if (
            self.efficiency < (0.7 if self.tolerance < 0.005 else 0.5)
            and not several
            and self.target.funnels
        ):
            found = self._follow_funnel()
        if any(map(self._good, found)):
            return self._best(found)
        self._adapt(flexible=True)
        if method == "quadrature":
            return self._quadrature()
        if method == "importance":
            return self._importance()
        if method == "auto" and self.efficiency > 0.25:
            found.append(self._importance())
            if found[-1].estimate.reliable:
                return self._best(found)
        population = self._settle() if self.given is None else None
        if method == "auto" and self.efficiency > 0.02:
            found.append(self._importance())
            if self._good(found[-1]):
                return self._best(found)
        smc = method == "smc" or (method == "auto" and several)
        last = self._smc() if smc else self._bridge(population)
        if self.hubs and not self.found_mode:  # a neck without end, which no chain goes down
            last = last._replace(estimate=replace(last.estimate, reliable=False))
        return self._best([*found, last])

    def _good(self, found: Integral) -> bool:
        enough = 1.5 * self.tolerance if self.stated else max(4 * self.tolerance, 0.01)
        return found.estimate.reliable and found.estimate.error < enough

    def _best(self, found: list[Integral]) -> Integral:
        """The most precise. A method that misses a region errs low, so a higher one overrules it."""
        best = min(found, key=lambda each: (not each.estimate.reliable, each.estimate.error))
        others = [each.estimate for each in found] + [self.sampler.upto(self.pilot).estimate("")]
        higher = [
            o.log
            for o in others
            if o.log - 1.5 * o.error > best.estimate.log + 2 * best.estimate.error
        ]
        if not higher:
            return best
        gap = max(higher) - best.estimate.log
        reliable = best.estimate.reliable and gap < ROUGH / 3
        return best._replace(estimate=replace(best.estimate, error=gap, reliable=reliable))

    # Looking around

    def _starts(self, draws: Floats | None) -> Floats:
        """Dispersed points where the function is positive, with high ones among the first."""
        target, rng = self.target, self.rng
        size = int(np.clip(target.budget // 64, 16, 256))
        for attempt in range(6):
            noise = rng.standard_normal((size * 2**attempt, target.dim))
            noise[3::4] *= 0.2 ** (1 + attempt)  # a vague prior may overflow everywhere else
            points = target.scatter(noise)
            usual = (abs(points) < np.minimum(target.reach, 1e30) / 8).all(axis=1)
            logs = target.logs(points, usual & (draws is None) & target.strict)
            if np.isfinite(logs).sum() >= 8:
                break
        points, logs = points[np.isfinite(logs)], logs[np.isfinite(logs)]
        if draws is not None:
            points = np.vstack([draws[rng.integers(len(draws), size=2)], points])
        elif not len(points):
            raise OnePriorError(
                f"{target.title} has density zero at every point tried. The data may be "
                "impossible under the model, or the constraints may leave no room."
            )
        else:
            points = np.vstack([points[np.argsort(-logs)[: len(points) // 16 + 1]], points])
        refuse_heavy_tails(target, points[0])
        return points

    def _learn_from(self, draws: Floats) -> None:
        """Fit to half of the caller's draws, and keep any mode that they never visited."""
        first, second = np.array_split(draws, 2)
        ones = np.ones(len(first))
        chart = Affine.around(first).refitted(first, ones, len(first) / 2)
        own = Proposal([Part(chart, 10.0)], [1]).refitted(first, ones, 0.5)
        if len(self.ellipsoids.parts) > 1:
            self.ellipsoids = self.ellipsoids.refitted(first, ones, 0.5)
            self._consider(self.ellipsoids)
        elif self.found_mode:
            self._consider(self.ellipsoids)
            self._consider(Proposal([*own.parts, *self.ellipsoids.parts], [4, 1]))
        if len(self.ellipsoids.parts) == 1:
            self.ellipsoids, self.given = own, second
            self._consider(own)
            if self.efficiency < 0.6:
                self._consider(own.flexible(first, ones, 0.5, self.rng))

    # Improving the proposal

    def _consider(self, proposal: Proposal, slack: float = 1.0) -> bool:
        """Take the proposal if it is better, and say whether it is much better."""
        sampler = Sampler(self.target, proposal, self.rng)
        new, old = sampler.upto(self.pilot), self.sampler.upto(self.pilot)
        # A proposal that misses part of the target can look the more efficient for it.
        gain = new.estimate("") / old.estimate("")
        surplus = np.nan_to_num(gain.log / gain.error) if new.efficiency > 0.02 else 0
        better = surplus > 2.5 or new.efficiency > 1.15 * self.efficiency
        if surplus > 2.5 or (surplus > -2.5 and new.efficiency > slack * self.efficiency):
            self.proposal, self.sampler, self.efficiency = proposal, sampler, new.efficiency
        return bool(better and self.proposal is proposal)

    def _follow_funnel(self) -> list[Integral]:
        """Take a spine if one hub explains enough. Several may give an integral of their own."""
        target, rng, chart = self.target, self.rng, self.ellipsoids.parts[0].chart
        assert isinstance(chart, Affine)
        origin = chart.centre if self.efficiency > 0.05 else self.origin
        scales = 1 / np.linalg.norm(chart.inverse, axis=0)
        self.hubs = hubs = find_hubs(target, origin, scales)
        if not hubs:
            return []
        if spine := follow(target, origin, scales, hubs[0]):
            # The ellipsoid would show up a second branch, which the spine knows nothing of.
            proposal = Proposal([Part(spine, 30.0 + 10 * target.dim), Part(chart, 3.0)], [15, 1])
            self._consider(proposal, slack=0.5 if len(hubs) == 1 else 1)
            origin = spine.place(np.zeros((1, target.dim)))[0][0]
        few = target.dim <= 2 * len(hubs) or 300 * target.curvature_cost > target.budget
        if self.efficiency > 0.6 or len(hubs) == 1 or few or self.method != "auto":
            return []
        nested = Nested(target, hubs, origin, scales)
        try:
            margin = integrate(nested.margin, Effort("importance", self.stated or 0.004, rng))
        except OnePriorError:  # the approximation does not exist everywhere
            return []
        if not nested.single_peaked(
            margin.equal(8, rng), self.wide.place(rng.standard_normal((8, target.dim)))[0]
        ):
            return []
        ratio, x, weights = nested.correction(
            margin.equal(min(1024, nested.margin.budget // 4), rng), rng
        )
        return [
            Integral(replace(product_of(margin.estimate, ratio), method=ratio.method), x, weights)
        ]

    def _adapt(self, flexible: bool) -> None:
        """Refit to the proposal's own weighted draws, for as long as that helps."""
        size = min(8 * self.pilot, 2**15, self.budget // 4) if flexible else self.pilot
        for turn in range(8):
            # A warp must be refitted to what its scouts find before it can be trusted.
            young = self.target.funnels and any(
                isinstance(p.chart, Warp) for p in self.proposal.parts
            )
            young = young and (turn < 2 or not self.sampler.upto(size).settled(self.tolerance))
            enough = (
                (0.5 if self.target.funnels else 0.85) if flexible else 0.85 if not turn else 0.6
            )
            if self.efficiency > enough and not young:
                break
            x, weights = self.sampler.upto(size).draws
            if effective(weights) < (10 * self.target.dim + 200 if flexible else 15):
                break
            weights = np.minimum(weights, weights.sum() / np.sqrt(len(weights)))
            ellipsoids = self.ellipsoids.refitted(x, weights)
            proposal = ellipsoids.flexible(x, weights, 1, self.rng) if flexible else ellipsoids
            much_better = self._consider(proposal, 0.7 if flexible else 1)
            if self.proposal is proposal:
                self.ellipsoids = ellipsoids
            if not (much_better or young):
                break

    def _settle(self) -> Population:
        """Bring chains to the target, and fit the proposal to where they go."""
        target, rng = self.target, self.rng
        size = int(
            np.clip(
                target.budget // 400,
                64,
                256 if target.gradient or target.dim <= DIFFERENCED else 1024,
            )
        )
        parts, start = self.ellipsoids.parts, Proposal([Part(self.wide, 5.0)], [1])
        if len(parts) > 1:
            start = Proposal([Part(part.chart, 2.0) for part in parts], self.ellipsoids.shares)
        population = Population(target, start, size * min(len(parts), 4), rng)
        self.ellipsoids = population.warm(start)
        latest, stalled = self.ellipsoids, 0
        sweeps = int(np.clip(60 * target.dim // size, 6, 40))
        for _ in range(8):
            visited = []
            for _ in range(sweeps):
                population.move(latest, self.ellipsoids)
                visited.append(population.points.copy())
            x = np.vstack(visited[sweeps // 6 :])
            self.ellipsoids = self.ellipsoids.refitted(x, np.ones(len(x)), 0.5)
            latest = self.ellipsoids.flexible(x, np.ones(len(x)), 0.5, rng)
            stalled = 0 if self._consider(latest) else stalled + 1
            if self.efficiency > 0.25 or stalled == 2:
                break
        if self.efficiency < 0.05:  # too rough a measure to choose by
            self.proposal, self.sampler = latest, Sampler(target, latest, rng)
        self._adapt(flexible=True)
        return population

    # Estimating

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
        size, most = (
            self.pilot * (1 if self.efficiency > 0.5 else 2),
            self.budget // min(len(self.proposal.parts), 6),
        )
        while True:
            found: Weighted = self.sampler.upto(size)
            estimate, size = found.estimate(IMPORTANCE), found.logs.size
            estimate = replace(estimate, error=np.hypot(estimate.error, found.excess / 3))
            shortfall = estimate.error / self.tolerance
            hopeless = shortfall**2 * size > 400 * self.budget
            spent = 2 * size > most or hopeless
            if (shortfall <= 1 or spent) and ((settled := found.settled(self.tolerance)) or spent):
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
            if estimate.error < self.tolerance or 64 * size > self.budget:
                reliable = population.heat == 1
                return Integral(
                    replace(estimate, reliable=reliable), population.points, np.ones(size)
                )
            size *= 4

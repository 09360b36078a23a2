"""Finding a proposal that is close to the target, by means of growing cost."""

import numpy as np

from oneprior.effort import Effort
from oneprior.errors import OnePriorError
from oneprior.estimators.charts import Affine
from oneprior.estimators.importance import Sampler
from oneprior.estimators.modes import find_modes
from oneprior.estimators.population import DIFFERENCED, Population
from oneprior.estimators.proposal import Part, Proposal
from oneprior.estimators.spine import Spine, find_hubs, follow
from oneprior.estimators.summits import summit
from oneprior.estimators.tails import refuse_heavy_tails
from oneprior.estimators.target import Target
from oneprior.estimators.warp import Warp
from oneprior.numerics import Floats
from oneprior.numerics.weights import effective

MOST_SPINES = 4


class Fitting:
    """`ellipsoids` has a part for each mode, and `proposal` is the best law found so far."""

    def __init__(self, target: Target, effort: Effort, draws: Floats | None) -> None:
        self.target, self.rng, dim = target, effort.rng, target.dim
        self.tolerance = effort.tolerance or 6e-4 * max(1, dim / 6)
        self.slight = min(self.tolerance, 1e-3 * max(1, dim / 6))  # a share for one weight
        self.budget = target.budget * (8 if effort.tolerance else 1)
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
        self._spines: dict[int, Spine | None] = {}
        if draws is not None:
            self._learn_from(draws)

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
                self._consider(self._flexible(own, first, ones, 0.5))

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

    def funnel(self) -> tuple[list[int], Floats, Floats]:
        """The hubs, a typical point, and its scales."""
        target, chart = self.target, self.ellipsoids.parts[0].chart
        assert isinstance(chart, Affine)
        point = chart.centre if self.efficiency > 0.05 else self.origin
        scales = 1 / np.linalg.norm(chart.inverse, axis=0)
        rest = np.delete(np.diag(scales), list(target.hubs), axis=1)
        if target.hubs and (top := summit(target, point, rest)):  # there may be no mode to be near
            precisions = np.linalg.norm(np.linalg.pinv(top.root), axis=0)
            point, scales = top.point, 1 / np.where(rest.any(axis=1), precisions, 1 / scales)
        return find_hubs(target, point, scales), point, scales

    def follow_spine(self, hubs: list[int], point: Floats, scales: Floats) -> bool:
        """Consider a spine along the chief hub, and say whether it is taken."""
        target, chart = self.target, self.ellipsoids.parts[0].chart
        if not hubs or (spine := follow(target, point, scales, hubs[0])) is None:
            return False
        # The ellipsoid would show up a second branch, which the spine knows nothing of.
        proposal = Proposal([Part(spine, 30.0 + 10 * target.dim), Part(chart, 3.0)], [15, 1])
        self._consider(proposal, slack=0.5 if len(hubs) == 1 else 1)
        return self.proposal is proposal

    def _flexible(self, ellipsoids: Proposal, x: Floats, weights: Floats, worth: float) -> Proposal:
        """A warp knows a ridge only as far as the draws went, so spines trace it to its ends."""
        proposal, target = ellipsoids.flexible(x, weights, worth, self.rng), self.target
        warps = [part.chart for part in proposal.parts if isinstance(part.chart, Warp)]
        hubs = list(dict.fromkeys(hub for warp in warps for hub in warp.curved))[:MOST_SPINES]
        if len(ellipsoids.parts) > 1 or 400 * target.curvature_cost > max(target.budget, 2**15):
            return proposal
        around = Affine.around(x, weights)
        for hub in set(hubs) - set(self._spines):
            self._spines[hub] = follow(target, around.centre, np.diag(around.root), hub)
        spines = [Part(spine, 8.0) for hub in hubs if (spine := self._spines[hub])]
        return Proposal([*proposal.parts, *spines], [*proposal.shares, *[0.1] * len(spines)])

    def adapt(self, flexible: bool) -> None:
        """Refit to the proposal's own weighted draws, for as long as that helps."""
        size = min(8 * self.pilot, 2**15, self.budget // 4) if flexible else self.pilot
        self.efficiency = self.sampler.upto(self.pilot).efficiency
        for turn in range(8):
            # A warp must be refitted to what its scouts find before it can be trusted.
            young = any(isinstance(part.chart, Warp) for part in self.proposal.parts)
            young = young and (turn < 2 or not self.sampler.upto(size).settled(self.slight))
            enough = 0.5 if flexible else 0.6 if turn else 0.85
            if self.efficiency > enough and not young:
                break
            x, weights = self.sampler.upto(size).draws
            if effective(weights) < (10 * self.target.dim + 200 if flexible else 15):
                break
            weights = np.minimum(weights, weights.sum() / np.sqrt(len(weights)))
            ellipsoids = self.ellipsoids.refitted(x, weights)
            proposal = self._flexible(ellipsoids, x, weights, 1) if flexible else ellipsoids
            much_better = self._consider(proposal, 0.7 if flexible else 1)
            if self.proposal is proposal:
                self.ellipsoids = ellipsoids
            if not (much_better or young):
                break

    def settle(self) -> Population:
        """Bring chains to the target, and fit the proposal to where they go."""
        target, rng = self.target, self.rng
        most = 256 if target.gradient or target.dim <= DIFFERENCED else 1024
        size = int(np.clip(target.budget // 400, 64, most))
        parts, start = self.ellipsoids.parts, Proposal([Part(self.wide, 5.0)], [1])
        if len(parts) > 1:
            start = Proposal([Part(part.chart, 2.0) for part in parts], self.ellipsoids.shares)
        population = Population(target, start, size * min(len(parts), 4), rng)
        self.ellipsoids = population.warm(start)
        latest, stalled = self.ellipsoids, 0
        sweeps = int(np.clip(60 * target.dim // size, 18, 40))
        for _ in range(8):
            visited = []
            for _ in range(sweeps):
                population.move(latest, self.ellipsoids)
                visited.append(population.points.copy())
            x = np.vstack(visited[sweeps // 6 :])
            self.ellipsoids = self.ellipsoids.refitted(x, np.ones(len(x)), 0.5)
            latest = self._flexible(self.ellipsoids, x, np.ones(len(x)), 0.5)
            stalled = 0 if self._consider(latest) else stalled + 1
            if self.efficiency > 0.25 or stalled == 2:
                break
        if self.efficiency < 0.05:  # too rough a measure to choose by
            self.proposal, self.sampler = latest, Sampler(target, latest, rng)
        self.adapt(flexible=True)
        return population

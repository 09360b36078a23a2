"""Many Markov chains that move together, and are tempered from a proposal to the target."""

import math

import numpy as np

from oneprior.estimate import Estimate
from oneprior.estimators import nuts
from oneprior.estimators.charts import Affine
from oneprior.estimators.importance import REPLICATES, average
from oneprior.estimators.proposal import Proposal
from oneprior.estimators.target import Target, differences
from oneprior.numerics import Floats, Ints
from oneprior.numerics.logspace import log_sum
from oneprior.numerics.weights import effective, resample

MOST_STAGES = 300
DIFFERENCED = 12  # up to so many dimensions, differences can stand in for a gradient


class Population:
    """Points whose law is start^(1 − heat) target^heat."""

    def __init__(
        self, target: Target, start: Proposal, size: int, rng: np.random.Generator
    ) -> None:
        self.points, self.heat = start.draw(size, target.dim, rng)[0], 0.0
        self._target, self._start, self._rng = target, start, rng
        self._logs = target.logs(self.points)
        self._stride, self._step = 0.5, 0.8 * target.dim**-0.25

    def warm(self, ellipsoids: Proposal) -> Proposal:
        """Temper up to the target, with ellipsoids that follow the points. Gives the last."""
        for _ in range(MOST_STAGES):
            weights = self._raise(0.5)
            weights = np.exp(weights - weights.max())
            ellipsoids = ellipsoids.refitted(self.points, weights)
            self._keep(resample(weights, len(weights), self._rng))
            self.move(ellipsoids, ellipsoids)
            if self.heat == 1:
                break
        return ellipsoids

    def move(self, proposal: Proposal, ellipsoids: Proposal) -> None:
        """Far enough that the points are worth a good part of a new sample."""
        chart = ellipsoids.parts[0].chart
        smooth = (self._target.gradient or self._target.dim <= DIFFERENCED) and len(
            ellipsoids.parts
        ) == len(self._start.parts) == 1
        if smooth and isinstance(chart, Affine):
            self._glide(chart)
        for _ in range(2 if smooth else min(3 + int(1 / self._stride**2), 30)):
            self._jump(proposal)

    def anneal(self) -> Estimate:
        """Sequential Monte Carlo in islands that never exchange points."""
        size, totals = len(self.points) // REPLICATES, np.zeros(REPLICATES)
        for _ in range(MOST_STAGES):
            logs = self._raise(0.9).reshape(REPLICATES, size)
            totals += log_sum(logs) - math.log(size)
            if self.heat == 1:
                break
            weights = np.exp(logs - logs.max(axis=1, keepdims=True))
            picks = [resample(row, size, self._rng) + size * k for k, row in enumerate(weights)]
            self._keep(np.concatenate(picks))
            for _ in range(4):
                self._jump(self._start)
        self._keep(resample(np.exp(logs - logs.max()).ravel(), len(self.points), self._rng))
        return average(totals, "tempered SMC")

    def _raise(self, kept: float) -> Floats:
        """Add as much heat as keeps this share of the sample's worth. Gives the log weights."""
        ratios = np.fmax(self._logs - self._start.logpdf(self.points), -1e300)
        gaps, room = ratios - ratios.max(), 1 - self.heat
        wanted, low, high = kept * (ratios > -1e299).sum(), -600.0, 0.0
        if effective(np.exp(room * gaps)) >= wanted:
            self.heat = 1.0
            return room * ratios
        for _ in range(20):
            middle = (low + high) / 2
            enough = effective(np.exp(room * math.exp(middle) * gaps)) >= wanted
            low, high = (middle, high) if enough else (low, middle)
        self.heat += room * math.exp(low)
        return room * math.exp(low) * ratios

    def _keep(self, which: Ints) -> None:
        self.points, self._logs = self.points[which], self._logs[which]

    def _tempered(self, x: Floats, logs: Floats) -> Floats:
        if self.heat == 1:
            return logs
        return self.heat * logs + (1 - self.heat) * self._start.logpdf(x)

    def _jump(self, proposal: Proposal) -> None:
        """A Metropolis step that would leave the proposal unchanged: a fresh draw or a near one."""
        rng, (size, dim) = self._rng, self.points.shape
        which, z = proposal.standardise(self.points, rng)
        degrees = np.empty(size)
        for place in np.unique(which):
            part = proposal.parts[place]
            odds = np.subtract(*part.standard(z[which == place]))
            wild = odds < rng.logistic(size=odds.shape)
            degrees[which == place] = np.where(wild, 1, part.degrees)
        stretches = np.sqrt((degrees + np.vecdot(z, z)) / rng.chisquare(degrees + dim))
        strides = np.minimum(self._stride * np.exp(rng.uniform(-1, 1, size)), 1)[:, None]
        noise = stretches[:, None] * rng.standard_normal((size, dim))
        z = np.sqrt(1 - strides**2) * z + strides * noise
        x, densities = proposal.place(which, z)
        fresh = np.flatnonzero(rng.random(size) < 0.25)
        x[fresh], densities[fresh] = proposal.draw(len(fresh), dim, rng)
        logs = self._target.logs(x)
        before = self._tempered(self.points, self._logs) - proposal.logpdf(self.points)
        taken = -rng.exponential(size=size) < self._tempered(x, logs) - densities - before
        self.points[taken], self._logs[taken] = x[taken], logs[taken]
        self._stride = float(
            np.clip(self._stride * np.exp(np.delete(taken, fresh).mean() - 0.35), 1e-3, 3)
        )

    def _glide(self, chart: Affine) -> None:
        target, (start, degrees) = self._target, self._start.parts[0]
        scales = 1 / np.linalg.norm(chart.inverse, axis=0)

        def tempered(x: Floats) -> tuple[Floats, Floats]:
            values, slopes = (
                target.gradient(x) if target.gradient else differences(target.logs, x, scales)
            )
            if self.heat == 1 or not isinstance(start, Affine):
                return values, slopes
            z = start.standardise(x)[0]
            pulls = (
                -((degrees + len(z.T)) / (degrees + np.vecdot(z, z)))[:, None] * z @ start.inverse
            )
            return self._tempered(x, values), self.heat * slopes + (1 - self.heat) * pulls

        steps = self._step * np.exp(self._rng.uniform(-0.7, 0.4, len(self.points)))
        self.points, accepted = nuts.transition(tempered, chart, self.points, steps, self._rng)
        self._logs = self._target.logs(self.points)
        self._step = min(self._step * math.exp(1.5 * (accepted - 0.8)), 1.5)

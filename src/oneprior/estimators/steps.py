"""Sequential importance sampling, for an integrand that is built up a few coordinates at a time.

Each step has a proposal of its own, matched to the moments of what it has to cover. That takes in
every mode that a change of sign gives, and with resampling the steps' variances add, where those
of one joint proposal would multiply.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from oneprior.effort import Effort
from oneprior.estimate import Estimate
from oneprior.estimators.importance import average, sobol
from oneprior.numerics import Floats
from oneprior.numerics.logspace import log_sum
from oneprior.numerics.weights import effective, resample

State = dict[str, Floats]  # each array has a row for each particle
METHOD = "sequential importance sampling"
REPLICATES = 32
WORK = 3e9  # about so many nanoseconds are spent before giving up on the default tolerance
TRUSTED = 40  # the least effective number of particles at any step


class Step(NamedTuple):
    """`advance` takes a state and `dim` nearly standard scores to a new state and a log factor."""

    dim: int
    advance: Callable[[State, Floats], tuple[State, Floats]]


class Bell(NamedTuple):
    """A proposal with tails a little heavier than a normal law's."""

    centre: Floats
    root: Floats

    def place(self, normals: Floats) -> tuple[Floats, Floats]:
        """Points, and the log of their density."""
        bend = 0.45 / max(len(self.centre), 1) ** 0.25
        width = math.exp(-0.4 * bend**2)
        logs = -(normals**2) / 2 - np.log(np.cosh(bend * normals) * width * math.sqrt(math.tau))
        points = self.centre + (width / bend * np.sinh(bend * normals)) @ self.root.T
        return points, logs.sum(1) - np.log(np.diag(self.root)).sum()

    def refitted(self, points: Floats, logs: Floats) -> "Bell":
        """With the weighted moments, the weights being tempered until enough points count."""
        while (count := effective(weights := np.exp(logs - logs.max()))) < len(logs) / 10:
            logs = np.maximum(logs - logs.max(), -1e12) / 1.5
        weights, dim = weights / weights.sum(), len(self.centre)
        gaps = points - (centre := weights @ points)
        covariance, trust = (gaps.T * weights) @ gaps, count / (count + 4 * dim)
        covariance *= trust + (1 - trust) * np.eye(dim)
        return Bell(centre, np.linalg.cholesky(0.9 * covariance + 0.1 * self.root @ self.root.T))


class Stepwise:
    """`cost` is roughly the nanoseconds that one particle takes over all the steps."""

    def __init__(self, start: State, steps: Sequence[Step], cost: float, effort: Effort) -> None:
        self.start, self.steps, self.cost, self.effort = start, steps, cost, effort
        self.dim = sum(dim for dim, _ in steps)
        self.bells: list[Bell] = []
        with np.errstate(all="ignore"):
            self._rehearse()

    def estimate(self) -> Estimate:
        asked = self.effort.tolerance
        tolerance = asked or 5e-4 * max(1, self.dim / 6)
        most = min(WORK * (16 if asked else 1) / (REPLICATES * self.cost), 2**20 / self.dim)
        size = 512
        while True:
            runs = [self._run(size) for _ in range(REPLICATES)]
            found = average(np.array([log for log, *_ in runs]), METHOD)
            thinnest = np.median([least for _, least, *_ in runs])
            hopeless = thinnest * most / size < TRUSTED or found.error**2 * size > 0.1 * most
            if (found.error <= tolerance and thinnest >= TRUSTED) or 2 * size > most or hopeless:
                sound = thinnest >= TRUSTED and found.error <= (1.5 * asked if asked else 0.1)
                return replace(found, reliable=bool(sound))
            wanted = size * max((found.error / tolerance) ** 1.5, 2)
            size = min(2 ** math.ceil(math.log2(wanted)), 2 ** int(math.log2(most)))

    def draws(self, size: int) -> tuple[State, bool]:
        """Final states of equal weight, and whether enough particles stood behind them."""
        _, least, state, logs = self._run(2 ** math.ceil(math.log2(size)))
        return self._resampled(state, logs), least >= 10 * TRUSTED

    def _rehearse(self) -> None:
        rng = self.effort.rng
        size = max(2048, 64 * max(dim for dim, _ in self.steps))
        state = copies(self.start, size)
        for step in self.steps:
            dim = step.dim
            bell = Bell(np.zeros(dim), (1 + 0.5 / (dim + 1) ** 0.5) * np.eye(dim))
            best = 0.0
            for turn in range(12):
                points, density = bell.place(rng.standard_normal((size, dim)))
                after, logs = _advance(step, state, points, density)
                efficiency = effective(np.exp(logs - logs.max())) / size
                bell = bell.refitted(points, logs)
                if efficiency > 0.5 or (0.05 < efficiency < 1.15 * best) or not dim:
                    break
                best = efficiency if turn else 0.0
            self.bells.append(bell)
            state = self._resampled(after, logs)

    def _run(self, size: int) -> tuple[float, float, State, Floats]:
        """The log estimate, the least effective size, and the final particles and log weights."""
        cells = sobol(self.dim, size) ^ self.effort.rng.integers(2**52, size=self.dim)
        normals = special.ndtri((cells + 0.5) / 2**52)
        parts = np.split(normals, np.cumsum([dim for dim, _ in self.steps])[:-1], axis=1)
        state, logs, least = copies(self.start, size), np.zeros(size), float(size)
        worth = least
        with np.errstate(all="ignore"):
            for step, bell, noise in zip(self.steps, self.bells, parts, strict=True):
                if worth < size * (
                    0.35 if step.dim else 0.8
                ):  # a step with no scores spreads copies
                    state, logs = self._resampled(state, logs), np.full(size, _log_mean(logs))
                state, gains = _advance(step, state, *bell.place(noise))
                logs = logs + gains
                least = min(least, worth := effective(np.exp(logs - logs.max())))
        return _log_mean(logs), least, state, logs

    def _resampled(self, state: State, logs: Floats) -> State:
        chosen = resample(np.exp(logs - logs.max()), len(logs), self.effort.rng)
        return {name: values[chosen] for name, values in state.items()}


def copies(state: State, size: int) -> State:
    """So many copies of one particle."""
    return {name: np.broadcast_to(x, (size, *x.shape)) for name, x in state.items()}


def _advance(step: Step, state: State, points: Floats, density: Floats) -> tuple[State, Floats]:
    """A factor that is not finite has overflowed, far out in a tail."""
    state, logs = step.advance(state, points)
    return state, np.where(np.isfinite(logs), logs - density, -1e300)


def _log_mean(logs: Floats) -> float:
    return float(log_sum(logs)) - math.log(len(logs))

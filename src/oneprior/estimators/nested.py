"""A hierarchy with several scale parameters, the hubs, given which the rest are nearly normal.

Laplace's approximation integrates the rest at each value of the hubs. That leaves an easy target
in a few dimensions, and importance sampling then corrects the approximation.
"""

import math
from dataclasses import replace

import numpy as np

from oneprior.estimate import Estimate
from oneprior.estimators.importance import average
from oneprior.estimators.proposal import log_student
from oneprior.estimators.summits import Summit, log_volumes, summits
from oneprior.estimators.target import Target
from oneprior.numerics import Floats
from oneprior.numerics.logspace import log_sum
from oneprior.numerics.weights import effective

METHOD = "nested Laplace approximation with importance sampling"


class Nested:
    def __init__(self, target: Target, hubs: list[int], point: Floats, scales: Floats) -> None:
        self._target, self._hubs, self._point = target, hubs, point
        self._axes = np.delete(np.diag(scales), hubs, axis=1)
        self.margin = Target(
            len(hubs),
            lambda values: self._given(values).log_mass,
            lambda noise: point[hubs] + np.minimum(scales[hubs], 1) * noise,
            reach=np.minimum(
                np.broadcast_to(target.reach, target.dim)[hubs], abs(point[hubs]) + 16
            ),
            cost=target.curvature_cost * (target.cost + 30 * target.dim) / 2,
            unimodal=True,
            funnels=False,
        )

    def single_peaked(self, values: Floats, starts: Floats) -> bool:
        """Whether Newton's method finds the same summits from other starts."""
        usual, other = self._given(values), self._given(values, starts)
        gaps = np.linalg.pinv(np.nan_to_num(usual.root)) @ (usual.point - other.point)[..., None]
        return bool((np.square(gaps).sum(axis=(1, 2)) < 0.1).all())

    def correction(
        self, values: Floats, rng: np.random.Generator
    ) -> tuple[Estimate, Floats, Floats]:
        """The truth over the approximation, at draws of the hubs; and weighted draws."""
        given, (dim, size) = self._given(values), self._axes.shape
        pairs = int(
            np.clip(self._target.budget // (8 * len(values)), 2, 2**21 // (len(values) * dim) + 2)
        )
        degrees = 20.0 + 10 * size
        z = rng.standard_normal((len(values), pairs, size))
        z *= np.sqrt(degrees / rng.chisquare(degrees, (len(values), pairs, 1)))
        z = np.hstack([z, -z])
        x = (given.point[:, None] + z @ given.root.mT).reshape(-1, dim)
        logs = self._target.logs(x).reshape(len(values), -1) - log_student(
            np.vecdot(z, z), degrees, size
        )
        logs = np.fmax(logs + (log_volumes(given.root) - given.log_mass)[:, None], -1e300)
        weights = np.exp(logs - logs.max()).ravel()
        ratio = average(log_sum(logs) - math.log(2 * pairs), METHOD)
        return replace(ratio, reliable=effective(weights) > 0.1 * len(weights)), x, weights

    def _given(self, values: Floats, starts: Floats | None = None) -> Summit:
        points = np.tile(self._point, (len(values), 1)) if starts is None else starts.copy()
        points[:, self._hubs] = values
        axes = np.broadcast_to(self._axes, (len(values), *self._axes.shape))
        step = max(2**20 // (self._target.curvature_cost * self._target.dim), 1)
        parts = [
            summits(self._target, points[k : k + step], axes[k : k + step])
            for k in range(0, len(values), step)
        ]
        found = Summit(*map(np.concatenate, zip(*parts, strict=True)))
        # So far down a neck, rounding has more to say than the density.
        widths = np.linalg.norm(found.root / (abs(found.point)[..., None] + 1e-300), axis=1)
        found.log_mass[
            (widths.min(axis=1) < 1e-6) | (abs(values) > self.margin.reach).any(axis=1)
        ] = np.nan
        return found

"""A hierarchy with several scale parameters, the hubs, given which the rest are nearly normal.

Laplace's approximation integrates the rest at each value of the hubs. That leaves a smooth margin
in a few dimensions, from which the hubs are drawn, and importance sampling corrects both.
"""

from dataclasses import replace

import numpy as np
from scipy import special

from oneprior.estimate import Estimate
from oneprior.estimators.copula import Copula, Profiles
from oneprior.estimators.hills import survey
from oneprior.estimators.importance import REPLICATES, Weighted, sobol
from oneprior.estimators.proposal import log_student
from oneprior.estimators.summits import Summit, log_volumes, summits
from oneprior.estimators.target import Target
from oneprior.numerics import Floats, Ints
from oneprior.numerics.weights import effective

FEWEST = 16  # values of the hubs in each replicate
CLOSE = 0.2  # the least efficiency: a lower one may mean a hub or a branch that is not known
NECK = 16.0  # how far a hub is followed
SMOOTH = 1e-6  # how near each summit must be, for the margin to have slopes
METHOD = "nested Laplace approximation with importance sampling"


class Nested:
    def __init__(self, target: Target, hubs: list[int], point: Floats, scales: Floats) -> None:
        self._target, self._hubs, self._point = target, hubs, point
        self._axes = np.delete(np.diag(scales), hubs, axis=1)
        self._reach = np.minimum(np.broadcast_to(target.reach, target.dim), abs(point) + NECK)[hubs]

    def integrate(
        self, tolerance: float, budget: int, starts: Floats, rng: np.random.Generator
    ) -> tuple[Estimate, Weighted] | None:
        """None if the approximation is poor, or the `starts` lead to other summits."""
        margin = Target(len(self._hubs), lambda hubs: self._given(hubs).log_mass, lambda z: z)
        hill = survey(margin, self._point[self._hubs], None)[0]
        if not np.isfinite(hill.height):
            return None
        self._point, self._axes, _ = (part[0] for part in self._given(hill.point[None]))
        copula = Copula(Profiles(margin, hill.point, hill.axes))
        if not self._single_peaked(
            copula.place(rng.normal(size=(len(starts), margin.dim)))[0], starts
        ):
            return None
        before = 0.0
        for turn in reversed(range(4)):
            shifts = rng.integers(2**52, size=(REPLICATES, 1, margin.dim))
            found, scores, weights = self._weigh(copula, sobol(margin.dim, FEWEST) ^ shifts, rng)
            if not turn or not 1.1 * before < (before := effective(weights) / len(weights)) < 0.8:
                break
            copula.refit(scores, weights)
        if found.efficiency < CLOSE / 2:
            return None
        while True:
            estimate, size = found.estimate(METHOD), found.logs.shape[1] // self._draws
            estimate = replace(estimate, error=np.hypot(estimate.error, found.excess / 3))
            spent = REPLICATES * size * self._target.curvature_cost > budget
            if estimate.error < tolerance or spent:
                sound = found.efficiency > CLOSE and found.settled(tolerance)
                if sound or spent or found.efficiency < CLOSE:
                    return replace(estimate, reliable=sound), found
            more = self._weigh(copula, sobol(margin.dim, 2 * size)[size:] ^ shifts, rng)[0]
            kept = (
                found.points
                if found.points.size > 2**21
                else np.hstack([found.points, more.points])
            )
            found = Weighted(np.hstack([found.logs, more.logs]), kept)

    @property
    def _draws(self) -> int:
        """Of the rest, at each value of the hubs: they cost less than finding its summit."""
        return 2 * min(self._target.dim // 2, 16)

    def _weigh(
        self, copula: Copula, cells: Ints, rng: np.random.Generator
    ) -> tuple[Weighted, Floats, Floats]:
        """Weighted points; and the hubs' scores in the copula, with their weights in the margin."""
        noise = special.ndtri((cells.reshape(-1, len(self._hubs)) + 0.5) / 2**52)
        hubs, scores, densities = copula.place(noise)
        given, (dim, size) = self._given(hubs), self._axes.shape
        degrees, shape = 20.0 + 10 * size, (len(hubs), self._draws // 2)
        z = rng.standard_normal((*shape, size)) * np.sqrt(
            degrees / rng.chisquare(degrees, (*shape, 1))
        )
        z = np.hstack([z, -z])
        x = given.point[:, None] + z @ given.root.mT
        logs = self._target.logs(x.reshape(-1, dim)).reshape(len(hubs), -1)
        logs += (log_volumes(given.root) - densities)[:, None]
        logs -= log_student(np.vecdot(z, z), degrees, size)
        logs[np.isnan(given.log_mass)] = -np.inf
        marginal = np.fmax(given.log_mass - densities, -1e300)
        found = Weighted(logs.reshape(REPLICATES, -1), x.reshape(REPLICATES, -1, dim))
        return found, scores, np.exp(marginal - marginal.max())

    def _single_peaked(self, values: Floats, starts: Floats) -> bool:
        """Whether Newton's method finds the same summits from other starts."""
        usual, other = self._given(values), self._given(values, starts)
        gaps = np.linalg.pinv(np.nan_to_num(usual.root)) @ (usual.point - other.point)[..., None]
        return bool((np.square(gaps).sum(axis=(1, 2)) < 0.1).all())

    def _given(self, values: Floats, starts: Floats | None = None) -> Summit:
        points = np.tile(self._point, (len(values), 1)) if starts is None else starts.copy()
        points[:, self._hubs] = values
        axes = np.broadcast_to(self._axes, (len(values), *self._axes.shape))
        step = max(2**20 // (self._target.curvature_cost * self._target.dim), 1)
        parts = [
            summits(self._target, points[k : k + step], axes[k : k + step], within=SMOOTH)
            for k in range(0, len(values), step)
        ]
        found = Summit(*map(np.concatenate, zip(*parts, strict=True)))
        # So far down a neck, rounding has more to say than the density.
        widths = np.linalg.norm(found.root / (abs(found.point)[..., None] + 1e-300), axis=1)
        found.log_mass[(widths.min(axis=1) < 1e-6) | (abs(values) > self._reach).any(axis=1)] = (
            np.nan
        )
        return found

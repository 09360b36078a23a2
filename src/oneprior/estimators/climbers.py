"""BFGS from many starts at once."""

import numpy as np

from oneprior.estimators.target import Target
from oneprior.numerics import Floats


class Climbers:
    """`active` lists those still of interest, and `resting` flags any that have stopped."""

    def __init__(self, target: Target, starts: Floats, scales: Floats) -> None:
        self._target, self._scales, count = target, scales, len(starts)
        self.points, self._inverses = starts.copy(), np.tile(np.diag(scales**2), (count, 1, 1))
        self.values, self._gradients = target.slopes(starts, np.broadcast_to(scales, starts.shape))
        self._lengths = 0.3 / np.maximum(np.linalg.norm(self._gradients * scales, axis=1), 1e-3)
        self._updates, self.resting = np.zeros(count), np.zeros(count, dtype=bool)
        self.active = np.flatnonzero(np.isfinite(self.values))

    def axes(self, place: int) -> Floats:
        """A root of one climber's guess at the inverse curvature."""
        bends, turns = np.linalg.eigh(self._inverses[place] / np.outer(self._scales, self._scales))
        return self._scales[:, None] * turns * np.sqrt(np.maximum(bends, 1e-16 * bends[-1]))

    def advance(self, steps: int) -> None:
        for _ in range(steps):
            if len(moving := self.active[~self.resting[self.active]]):
                self._step(moving)

    def _step(self, which: np.ndarray) -> None:
        target, inverses, gradients = self._target, self._inverses[which], self._gradients[which]
        lengths, updates = self._lengths[which], self._updates[which]
        steps = lengths[:, None] * (inverses @ gradients[..., None])[..., 0]
        widths = np.sqrt(abs(np.diagonal(inverses, axis1=1, axis2=2)))
        values, new_gradients = target.slopes(self.points[which] + steps, widths)
        promised, rises = np.vecdot(steps, gradients), values - self.values[which]
        risen, changes = rises > 1e-4 * promised, gradients - new_gradients
        curved = risen & (np.vecdot(changes, steps) > 1e-3 * promised)
        self._inverses[which[curved]] = _update(inverses[curved], steps[curved], changes[curved])
        self._updates[which] += curved
        # Back to the top of a parabola after a fall, and further on after a straight rise.
        back = np.fmin(np.fmax(promised / (promised - rises) / 2, 0.1), 0.5)
        ahead = np.where(updates >= target.dim, 1, np.minimum(8 * lengths, 1))
        self._lengths[which] = np.where(risen, np.where(curved, ahead, 4 * lengths), back * lengths)
        moved = which[risen]
        self.points[moved] += steps[risen]
        self.values[moved], self._gradients[moved] = values[risen], new_gradients[risen]
        arrived = (promised < 1e-4 * lengths) & (updates >= min(target.dim, 3)) | ~(
            promised > 1e-13
        )
        self.resting[which] = arrived | (abs(self.points[which]) > target.reach).any(axis=1)


def _update(inverses: Floats, steps: Floats, changes: Floats) -> Floats:
    bends = np.vecdot(changes, steps)[:, None]
    images = (inverses @ changes[..., None])[..., 0]
    half = (steps * (1 + np.vecdot(images, changes)[:, None] / bends) / 2 - images) / bends
    outer = half[:, :, None] * steps[:, None]
    return inverses + outer + outer.mT

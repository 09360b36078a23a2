"""Finding the modes, by climbing from many starts at once."""

import math

import numpy as np

from oneprior.estimators.charts import Affine
from oneprior.estimators.climbers import Climbers
from oneprior.estimators.summits import Summit, summit
from oneprior.estimators.target import Target
from oneprior.numerics import Floats

STAGES = 6  # of climbing, each twice as long as the last
WAY = np.array([0, 0.03, 0.15, 0.35, 0.6, 0.8, 0.93])  # to a mode, at which to look for a valley
MOST_STARTS = 4096
SLIGHT = 12.0  # a mode this far below the best in log mass is left out


def find_modes(
    target: Target, starts: Floats, wide: Affine, rng: np.random.Generator
) -> tuple[list[Summit], bool]:
    """The modes that matter, best first, and whether the search seems to have found them all.

    It goes on while any of several modes has been reached only once or twice.
    """
    atlas, tried = _Atlas(target, np.diag(wide.root)), len(starts)
    atlas.explore(starts)
    if atlas.modes and not target.unimodal:
        atlas.explore(_images(atlas.best(0)[0].point, wide, max(tried // 4, 2), rng))
        while atlas.rarest < 3 and tried < min(MOST_STARTS, target.budget // 200):
            atlas.explore(target.scatter(rng.standard_normal((tried, target.dim))))
            tried *= 2
    return atlas.best(SLIGHT), atlas.rarest > 1


class _Atlas:
    """The modes found so far, and how many climbs led to each."""

    def __init__(self, target: Target, scales: Floats) -> None:
        self._target, self._scales = target, scales
        self.modes: list[Summit] = []
        self._charts: list[Affine] = []
        self._visits: list[int] = []

    def best(self, depth: float) -> list[Summit]:
        ranked = sorted(self.modes, key=lambda mode: -mode.log_mass)
        return [mode for mode in ranked if mode.log_mass >= ranked[0].log_mass - depth]

    @property
    def rarest(self) -> float:
        """The fewest climbs that led to one of several weighty modes."""
        top = max((mode.log_mass for mode in self.modes), default=0.0)
        counts = [n for m, n in zip(self.modes, self._visits, strict=True) if m.log_mass > top - 4]
        return min(counts) if len(counts) > 1 else math.inf

    def explore(self, starts: Floats) -> None:
        """Climb a little; let Newton's method finish for the highest; drop those that follow it."""
        target, failures = self._target, 0
        climbers = Climbers(target, starts, self._scales)
        hasty = target.curvature_cost < 20 * target.dim
        for stage in range(STAGES):
            climbers.advance(8 * 2**stage if hasty else (8 + target.dim // 2) * 2**stage)
            while self._drop_followers(climbers) and failures <= stage:
                highest = climbers.active[climbers.values[climbers.active].argmax()]
                mode = summit(target, climbers.points[highest], climbers.axes(highest), hasty=False)
                if mode and not self._peaked(mode):
                    mode = None
                if mode is None:
                    failures += 1
                else:
                    self._record(mode)
                if mode or climbers.resting[highest]:
                    climbers.active = climbers.active[climbers.active != highest]
            if not len(climbers.active) or (self.modes and target.unimodal):
                return

    def _peaked(self, mode: Summit) -> bool:
        """On a level ridge, what passes for curvature is only the ridge's bending away."""
        steps = 0.5 * mode.root.T
        logs = self._target.logs(mode.point + np.vstack([0 * steps[:1], steps, -steps]))
        falls = logs[0] - np.maximum(*np.split(logs[1:], 2))
        return not (falls[np.isfinite(falls)] > 8).any()

    def _record(self, mode: Summit) -> None:
        if self.modes and (gaps := self._gaps(mode.point[None])[0]).min() < 1:
            self._visits[gaps.argmin()] += 1
        else:
            self.modes.append(mode)
            self._charts.append(Affine(mode.point, mode.root))
            self._visits.append(1)

    def _gaps(self, points: Floats) -> Floats:
        return np.transpose([np.square(c.standardise(points)[0]).sum(axis=1) for c in self._charts])

    def _drop_followers(self, climbers: Climbers) -> bool:
        """Those from which it is uphill all the way to a known mode. Says if any are left."""
        if self.modes and len(active := climbers.active):
            points = climbers.points[active]
            gaps = self._gaps(points)
            ends = np.array([self.modes[place].point for place in gaps.argmin(axis=1)])
            path = points + WAY[:, None, None] * (ends - points)
            heights = self._target.logs(path.reshape(-1, path.shape[2])).reshape(len(WAY), -1)
            follows = (np.diff(heights, axis=0) > 0).all(axis=0) | (gaps.min(axis=1) < 2)
            for place in gaps.argmin(axis=1)[follows]:
                self._visits[place] += 1
            climbers.active = active[~follows]
        return len(climbers.active) > 0


def _images(point: Floats, wide: Affine, count: int, rng: np.random.Generator) -> Floats:
    """Where symmetry would put other modes: the point with signs changed or labels swapped."""
    images = np.tile(point, (count, 1))
    images[0] = -point
    images[1::2] = rng.permuted(images[1::2], axis=1)
    images[2::2] += 2 * (wide.centre - point) * (rng.random(images[2::2].shape) < 0.7)
    return images

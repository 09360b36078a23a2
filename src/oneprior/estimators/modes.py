"""Finding the modes, by climbing from many starts at once."""

import math
from typing import NamedTuple

import numpy as np

from oneprior.estimators.charts import Affine
from oneprior.estimators.target import Target
from oneprior.numerics import Floats

MOST_STEPS = 400
MOST_STARTS = 4096
SLIGHT = 12.0  # a mode this far below the best in log mass is left out


class Summit(NamedTuple):
    """A peak's normal approximation, and the log mass that this gives it."""

    point: Floats
    root: Floats
    log_mass: float


def find_modes(
    target: Target, starts: Floats, wide: Affine, rng: np.random.Generator
) -> tuple[list[Summit], bool]:
    """The modes that matter, best first, and whether the search seems to have found them all.

    It goes on while any of several modes has been reached only once or twice.
    """
    modes: list[Summit] = []
    charts: list[Affine] = []
    visits: list[int] = []
    tried, failures = 0, 0
    while True:
        points, values, inverses = climb(target, starts, np.diag(wide.root), modes)
        for place in np.argsort(-values)[: np.isfinite(values).sum()]:
            if (known := _among(charts, points[place])) is None and failures < 4:
                bends, turns = np.linalg.eigh(inverses[place] / np.outer(*[np.diag(wide.root)] * 2))
                axes = wide.root @ turns * np.sqrt(np.maximum(bends, 1e-16 * bends[-1]))
                if (mode := summit(target, points[place], axes)) is None:
                    failures += 1
                elif (known := _among(charts, mode.point)) is None:
                    modes.append(mode)
                    charts.append(Affine(mode.point, mode.root))
                    visits.append(1)
            if known is not None:
                visits[known] += 1
        first_round, tried = not tried, tried + len(starts)
        modes_by_mass = sorted(modes, key=lambda mode: -mode.log_mass)
        top = modes_by_mass[0].log_mass if modes else 0.0
        counts = [n for mode, n in zip(modes, visits, strict=True) if mode.log_mass > top - 4]
        complete = len(counts) < 2 or min(counts) > 2
        spent = tried >= min(MOST_STARTS, target.budget // 200) or target.unimodal
        if modes and first_round and not target.unimodal:
            starts = _images(modes_by_mass[0].point, wide, max(len(starts) // 4, 2), rng)
        elif complete or spent:
            kept = [mode for mode in modes_by_mass if mode.log_mass > top - SLIGHT]
            return kept, complete or min(counts) > 1
        else:
            starts = target.scatter(rng.standard_normal((tried, target.dim)))


def _among(charts: list[Affine], point: Floats) -> int | None:
    gaps = [np.square(chart.standardise(point)[0]).sum() for chart in charts]
    return int(np.argmin(gaps)) if min(gaps, default=1) < 1 else None


def _images(point: Floats, wide: Affine, count: int, rng: np.random.Generator) -> Floats:
    """Where symmetry would put other modes: the point with signs changed or labels swapped."""
    images = np.tile(point, (count, 1))
    images[0] = -point
    images[1::2] = rng.permuted(images[1::2], axis=1)
    images[2::2] += 2 * (wide.centre - point) * (rng.random(images[2::2].shape) < 0.7)
    return images


def climb(
    target: Target, starts: Floats, scales: Floats, known: list[Summit]
) -> tuple[Floats, Floats, Floats]:
    """BFGS from each start: the ends, their values and their inverse curvatures.

    A climb that comes near a known summit ends there. One that finds none has the value -inf,
    unless it is the highest.
    """
    count, dim = starts.shape
    points, inverses = starts.copy(), np.tile(np.diag(scales**2), (count, 1, 1))
    values, gradients = target.slopes(points, np.broadcast_to(scales, points.shape))
    lengths = 0.3 / np.maximum(np.linalg.norm(gradients * scales, axis=1), 1e-3)
    active, done = np.flatnonzero(np.isfinite(values)), np.zeros(count, dtype=bool)
    updates, units, beacon = np.zeros(count), np.outer(scales, scales), None
    if known:
        inverse = Affine(known[0].point, known[0].root).inverse
        beacon = known[0].point, inverse.T @ inverse
    for _ in range(MOST_STEPS + 2 * dim):
        inverse, gradient = inverses[active], gradients[active]
        directions = (inverse @ gradient[..., None])[..., 0]
        gains = np.vecdot(directions, gradient)
        arrived = (gains < 1e-4) & (updates[active] >= min(dim, 3)) | (gains < 1e-14)
        done[active[arrived]] = True
        stop = arrived | (lengths[active] * gains < 1e-13)
        stop |= (abs(points[active]) > target.reach).any(axis=1)
        if beacon is None and arrived.any():
            first = active[arrived][0]
            beacon = points[first].copy(), np.linalg.pinv(inverses[first] / units) / units
        if beacon:
            gaps = points[active] - beacon[0]
            near = ~stop & (np.vecdot(gaps, gaps @ beacon[1]) < 4)
            points[active[near]], done[active[near]] = beacon[0], True
            stop |= near
        if stop.any():
            parts = active, inverse, gradient, directions, gains
            active, inverse, gradient, directions, gains = (part[~stop] for part in parts)
        if not len(active):
            break
        steps = lengths[active, None] * directions
        widths = np.sqrt(abs(np.diagonal(inverse, axis1=1, axis2=2)))
        new_values, new_gradients = target.slopes(points[active] + steps, widths)
        promised, rises = lengths[active] * gains, new_values - values[active]
        risen = rises > 1e-4 * promised
        changes = gradient - new_gradients
        bends = np.vecdot(changes, steps)
        curved = risen & (bends > 1e-3 * promised)
        if curved.any():
            which = active[curved]
            inverses[which] = _update(inverse[curved], steps[curved], changes[curved])
            updates[which] += 1
        # Back to the top of a parabola after a fall, and further on after a straight rise.
        back = np.clip(np.nan_to_num(promised / (promised - rises) / 2), 0.1, 0.5)
        ahead = np.where(curved, np.minimum(8 * lengths[active], 1), 4 * lengths[active])
        ahead = np.where(curved & (updates[active] > dim), 1, ahead)
        lengths[active] = np.where(risen, ahead, back * lengths[active])
        moved = active[risen]
        points[moved] += steps[risen]
        values[moved], gradients[moved] = new_values[risen], new_gradients[risen]
    done[values.argmax()] = True
    return points, np.where(done, values, -np.inf), inverses


def _update(inverses: Floats, steps: Floats, changes: Floats) -> Floats:
    bends = np.vecdot(changes, steps)[:, None]
    images = (inverses @ changes[..., None])[..., 0]
    half = (steps * (1 + np.vecdot(images, changes)[:, None] / bends) / 2 - images) / bends
    outer = half[:, :, None] * steps[:, None]
    return inverses + outer + outer.mT


def summit(target: Target, point: Floats, axes: Floats) -> Summit | None:
    """Newton's method within the span of some axes, which are a guess at the root."""
    for _ in range(20):
        value, slopes, curvature = target.expand(point, axes)
        if not np.isfinite(curvature).all():
            axes = axes / 30  # a wall is near
            continue
        bends, turns = np.linalg.eigh(curvature)
        shrink = turns / np.sqrt(np.maximum(abs(bends), 1e-4))
        axes, slopes = axes @ shrink, slopes @ shrink
        steps = 0.25 ** np.arange(6)[:, None] * (axes @ slopes)
        heights = (
            target.slopes(point + steps, axes)[0] if target.guide else target.logs(point + steps)
        )
        gain = max(heights.max() - value, 0)
        point = point + (gain > 0) * steps[heights.argmax()]
        # A step that gains just what it promised was taken on a parabola.
        if bends[0] > 0.02 and bends[-1] < 50 and abs(gain - slopes @ slopes / 2) < 1e-3:
            volume = np.log(abs(np.diag(np.linalg.qr(axes, mode="r")))).sum()
            return Summit(point, axes, value + gain + volume + len(bends) * math.log(math.tau) / 2)
    return None

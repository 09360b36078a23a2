"""A chart that follows a funnel all the way down its neck, where no sampler would go.

One coordinate, the hub, sets the scale of the others. At a row of its values they get their
normal approximation, which is exact for a normal hierarchy, and the chart interpolates those.
"""

import numpy as np
from scipy import special

from oneprior.estimators.charts import Affine
from oneprior.estimators.summits import Summit, summit
from oneprior.estimators.target import Target
from oneprior.numerics import Floats, Ints

DEPTH = 13.0  # the fall in log mass at which the row ends
MOST_NODES = 70  # on each side
MOST_HUBS = 6
FURTHER = 0.6  # the change in log curvature, over all the others, that makes a second hub
CUTS = 8  # of each gap between nodes, for the law of the hub


class Spine:
    def __init__(self, hub: int, nodes: list[Summit]) -> None:
        self._hub, self._rest = hub, np.arange(len(nodes[0].point)) != hub
        self._places = np.array([node.point[hub] for node in nodes])
        self._centres = np.array([node.point[self._rest] for node in nodes])
        # Between two nodes the root grows along fixed axes, each at its own rate.
        self._gaps: list[tuple[Affine, Floats, Floats]] = []
        root = nodes[0].root[self._rest]
        for node in nodes[1:]:
            chart = Affine(np.zeros(len(root)), root)
            axes, growths, _ = np.linalg.svd(chart.inverse @ node.root[self._rest])
            self._gaps.append((chart, axes, np.log(growths)))
            root = root @ (axes * growths) @ axes.T
        from scipy.interpolate import CubicSpline

        self._centre = CubicSpline(self._places, self._centres)
        steps = np.linspace(0, len(nodes) - 1, CUTS * (len(nodes) - 1) + 1)
        self._cuts = np.interp(steps, np.arange(len(nodes)), self._places)
        logs = CubicSpline(self._places, [node.log_mass for node in nodes])(self._cuts)
        heights = np.exp(0.9 * (logs - logs.max()))  # flattened, so that the tails are seen
        masses = np.diff(self._cuts) * (heights[1:] + heights[:-1] + 1e-7)
        below = (np.append(0, masses.cumsum()) / masses.sum() + 1e-7) / (1 + 2e-7)
        self._scores = special.ndtri(below)

    def place(self, z: Floats) -> tuple[Floats, Floats]:
        x = np.empty_like(z)
        x[:, self._hub], slopes = _broken_line(z[:, 0], self._scores, self._cuts)
        x[:, self._rest], logs = self._across(x[:, self._hub], z[:, 1:], 1)
        return x, logs + np.log(slopes)

    def standardise(self, x: Floats) -> tuple[Floats, Floats]:
        scores, slopes = _broken_line(x[:, self._hub], self._cuts, self._scores)
        rest, logs = self._across(x[:, self._hub], x[:, self._rest], -1)
        return np.column_stack([scores, rest]), logs - np.log(slopes)

    def _across(self, hubs: Floats, rest: Floats, way: int) -> tuple[Floats, Floats]:
        """The other coordinates, from standard space or (if `way` is -1) to it."""
        hubs = np.clip(np.nan_to_num(hubs), self._places[0], self._places[-1])
        gaps, centres = _segments(hubs, self._places), self._centre(hubs)
        shares = (hubs - self._places[gaps]) / np.diff(self._places)[gaps]
        result, logs = np.empty_like(rest), np.empty(len(rest))
        for gap in np.unique(gaps):
            (chart, axes, rates), rows = self._gaps[gap], np.flatnonzero(gaps == gap)
            growths = np.exp(way * shares[rows, None] * rates)
            if way > 0:
                result[rows] = centres[rows] + (rest[rows] @ axes * growths) @ (chart.root @ axes).T
            else:
                turned = (rest[rows] - centres[rows]) @ (chart.inverse.T @ axes)
                result[rows] = (turned * growths) @ axes.T
            logs[rows] = chart.log_volume + shares[rows] * rates.sum()
        return result, logs


def follow(target: Target, point: Floats, scales: Floats, hub: int) -> Spine | None:
    """The spine through the neighbourhood of a point, if it can be traced."""
    if 4 * target.curvature_cost > target.budget:
        return None
    first = summit(target, point, np.delete(np.diag(scales), hub, axis=1))
    if first is None:
        return None
    along = np.arange(target.dim) == hub
    step = 0.5 * min(scales[hub], 1.0)
    for _ in range(MOST_NODES):  # the joint mode may be far from where the mass is
        node = summit(target, first.point + step * along, first.root)
        rise = node.log_mass - first.log_mass if node else -np.inf
        if node and rise > 0:
            first, step = node, np.clip(2 * step, -2 * max(scales[hub], 1), 2 * max(scales[hub], 1))
        elif (
            rise > -0.5
            and (other := summit(target, first.point - step * along, first.root))
            and other.log_mass < first.log_mass + 0.5
        ):
            break
        else:
            step /= -2
    sides = [_trace(target, first, way * abs(step) * along) for way in (-1, 1)]
    return Spine(hub, [*sides[0][::-1], first, *sides[1]]) if all(sides) else None


def _trace(target: Target, start: Summit, step: Floats) -> list[Summit]:
    """Nodes that are close enough to interpolate, until the mass runs out: none if it does not."""
    nodes, top = [start], start.log_mass
    for _ in range(MOST_NODES):
        last = nodes[-1]
        if last.log_mass < top - DEPTH:
            return nodes[1:]
        if (node := summit(target, last.point + step, last.root)) is None:
            step = step / 4
            continue
        change = abs(np.log(np.linalg.svdvals(np.linalg.lstsq(last.root, node.root)[0]))).max()
        top, rise = max(top, node.log_mass), abs(node.log_mass - last.log_mass)
        haste = max(change / 0.4, rise / (1.5 + 0.3 * (top - node.log_mass)))
        if haste < 3:
            nodes.append(node)
        step = step / np.clip(haste, 0.5, 4)
    return nodes[1:] if nodes[-1].log_mass < top - DEPTH + 4 else []


def find_hubs(target: Target, point: Floats, scales: Floats) -> list[int]:
    """The known hubs; then others that change the curvature along the rest, most first."""
    dim, step = target.dim, np.minimum(scales, 1.0)
    probed = np.unique(
        np.linspace(0, dim - 1, min(target.budget // (40 * dim), 2**20 // dim**2, dim)).astype(int)
    )
    centres = point + np.array([-0.5, 0.5])[:, None, None, None] * np.diag(step)[:, None]
    around = (
        centres + np.array([-1, 0, 1])[:, None, None, None, None] * 0.05 * np.diag(scales)[probed]
    )
    below, middle, above = target.logs(around.reshape(-1, dim)).reshape(around.shape[:-1])
    before, after = abs(2 * middle - below - above) + 1e-6
    changes = np.nan_to_num(abs(np.log(after / before)), posinf=0) / np.maximum(step, 0.3)[:, None]
    changes = np.clip(changes - 0.04, 0, 2) * (np.arange(dim)[:, None] != probed)
    known = sorted(target.hubs, key=lambda hub: -changes[hub].sum())
    hubs, least = list[int](), max(FURTHER, changes[known[0]].sum()) if known else 0.05
    while len(hubs) < min(dim - 1, MOST_HUBS) and (known or changes.sum(axis=1).max() > least):
        hubs.append(hub := known.pop(0) if known else int(changes.sum(axis=1).argmax()))
        changes[hub] = changes[:, probed == hub] = 0
        least = max(least, FURTHER)
    return hubs


def _segments(x: Floats, knots: Floats) -> Ints:
    return np.clip(knots.searchsorted(x) - 1, 0, len(knots) - 2)


def _broken_line(x: Floats, knots: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Linear interpolation that carries on beyond the ends, and its slope."""
    which = _segments(x, knots)
    slopes = (np.diff(values) / np.diff(knots))[which]
    return values[which] + slopes * (x - knots[which]), slopes

"""A chart for funnels, bananas and skew, fitted to draws by regression.

A few coordinates, the hubs, set the location and the scale of those after them. What is left of
each coordinate is bent to normality by itself, and then all are decorrelated.
"""

import copy
from collections.abc import Sequence

import numpy as np
from scipy import special

from oneprior.estimators.charts import Affine
from oneprior.numerics import Floats
from oneprior.numerics.weights import quantiles

MOST_HUBS = 6
ROBUST = 6.0  # the regressions take residuals to be Student's t with these degrees of freedom
SPLINE_LEVELS = np.array([0.01, 0.15, 0.3, 0.5, 0.7, 0.85, 0.99])
EXTRA = 0.05
KNOTS = np.linspace(-3, 3, 5)
SCORES = np.linspace(-2.8, 2.8, 23)


class Warp:
    def __init__(self, x: Floats, weights: Floats, size: float, hubs: int = MOST_HUBS) -> None:
        """`size` is the effective number of draws."""
        weights, dim = weights / weights.sum(), x.shape[1]
        self._frame = Affine.around(x, weights)
        x = self._frame.standardise(x)[0]
        self._knots: dict[int, Floats] = {}  # of the hubs whose effects are curved
        self._hubs: list[int] = []
        self._steps: list[tuple[Sequence[int], Floats, Floats]] = []
        residuals, rest, boosts = x.copy(), list(range(dim)), np.zeros(len(x))
        fit = _regress(x, weights, size, *self._features(x, 0))
        while len(self._hubs) < hubs and len(rest) > 1:
            hub, curved = self._next_hub(x[:, rest], fit[2], weights, size)
            if hub is None:
                break
            self._steps.append(([rest[hub]], fit[0][:, [hub]], fit[1][:, [hub]]))
            residuals[:, rest[hub]] = fit[2][:, hub]
            if curved:
                boosts += (boost := _boost(x[:, rest[hub]], weights))
                self._knots[rest[hub]] = quantiles(
                    x[:, [rest[hub]]], weights * boost, SPLINE_LEVELS
                )[:, 0]
            self._hubs.append(rest.pop(hub))
            evened = weights * boosts / (weights @ boosts)
            fit = _regress(x[:, rest], evened, size, *self._features(x, len(self._hubs)))
        self._steps.append((rest, *fit[:2]))
        residuals[:, rest] = fit[2]
        self._margins = Margins(residuals, weights, list(self._knots))
        scores = self._margins.standardise(residuals)[0]
        centre, root, block = np.zeros(dim), np.eye(dim), np.ix_(rest, rest)
        whitened = Affine(centre[rest], root[block]).refitted(scores[:, rest], weights, size)
        centre[rest], root[block] = whitened.centre, whitened.root
        self._last = Affine(centre, root)

    @property
    def curved(self) -> list[int]:
        """The hubs whose effects are not linear."""
        return list(self._knots)

    @property
    def scouts(self) -> list["Warp"]:
        """For each curved hub, a copy that goes further along it, to find what lies there."""
        copies = [copy.copy(self) for _ in self._knots]
        for scout, hub in zip(copies, self._knots, strict=True):
            stretches = 1 + 1.3 * (np.arange(len(self._last.root)) == hub)
            scout._last = Affine(self._last.centre, self._last.root * stretches)
        return copies

    def place(self, z: Floats) -> tuple[Floats, Floats]:
        x, logs = self._margins.place(self._last.place(z)[0])
        for known, (columns, _, _) in enumerate(self._steps):
            means, log_scales = self._given(x, known)
            x[:, columns] = means + np.exp(log_scales) * x[:, columns]
            logs += log_scales.sum(axis=1)
        return self._frame.place(x)[0], logs + self._frame.log_volume + self._last.log_volume

    def standardise(self, x: Floats) -> tuple[Floats, Floats]:
        x, logs = self._frame.standardise(x)[0], np.zeros(len(x))
        residuals = np.empty_like(x)
        for known, (columns, _, _) in enumerate(self._steps):
            means, log_scales = self._given(x, known)
            residuals[:, columns] = (x[:, columns] - means) * np.exp(-log_scales)
            logs += log_scales.sum(axis=1)
        scores, bent = self._margins.standardise(residuals)
        logs += bent + self._frame.log_volume + self._last.log_volume
        return self._last.standardise(scores)[0], logs

    def _given(self, x: Floats, known: int) -> tuple[Floats, Floats]:
        """The next step's means and log scales, given so many hubs."""
        (_, means, scales), (for_means, for_scales) = self._steps[known], self._features(x, known)
        return for_means @ means, np.clip(for_scales @ scales, -25, 25)

    def _features(self, x: Floats, known: int) -> tuple[Floats, Floats]:
        """For the means and for the log scales."""
        hubs = self._hubs[:known]
        curved = [hub for hub in hubs if hub in self._knots]
        splines = [_spline(x[:, hub], self._knots[hub]) for hub in curved]
        products = [
            np.tanh(x[:, [first]] / 2) * x[:, [second]]
            for first in curved
            for second in hubs
            if second != first
        ]
        ones = np.ones((len(x), 1))
        # Made small, so that the ridge leaves them out wherever a parabola will do.
        extras = [EXTRA * columns for columns in (*splines, *products)]
        for_means = np.hstack([ones, x[:, hubs], x[:, curved] ** 2, *extras])
        return for_means, np.hstack([ones, x[:, curved], *splines])

    def _next_hub(
        self, x: Floats, residuals: Floats, weights: Floats, size: float
    ) -> tuple[int | None, bool]:
        """The coordinate that best explains what is wrong with the others, and if it is curved."""
        dim = x.shape[1]
        tame = _unit(np.clip(residuals, -6, 6), weights)
        precision = np.linalg.inv((tame.T * weights) @ tame + (1e-9 + dim / size) * np.eye(dim))
        own = _unit(np.tanh(_unit(tame @ precision, weights) / 3), weights)
        spread, line = _unit(abs(own), weights), _unit(np.tanh(x / 2), weights)
        bowl = _unit(line**2, weights)
        pairs = [(spread, line), (spread, bowl), (own, bowl)]
        gains = sum(np.maximum(((a.T * weights) @ b) ** 2 - 10 / size, 0) for a, b in pairs)
        gains = (gains * (1 - np.eye(dim))).sum(axis=0)
        roots = np.sqrt(np.diag(precision))
        ties = ((precision / np.outer(roots, roots)) ** 2).sum(axis=0) - 1
        # Under a funnel, a shared location must go first or it would pass for a second scale.
        if self._knots and ties.max() > max(0.05 + 2 * dim / size, gains.max()):
            return int(ties.argmax()), bool(gains[ties.argmax()] > 0.02)
        return (int(gains.argmax()), True) if gains.max() > 0.01 + 3 * dim / size else (None, False)


class Margins:
    """For each column, an increasing map whose slope is linear between knots.

    A column with very heavy tails goes through a hyperbolic sine too.
    """

    def __init__(self, x: Floats, weights: Floats, hubs: list[int]) -> None:
        points = quantiles(x, weights, special.ndtr(SCORES))
        self._heavy = points[-2] - points[1] > 8 * (points[14] - points[8])
        points[:, self._heavy] = np.arcsinh(points[:, self._heavy])
        units = np.eye(len(KNOTS))
        basis = _rise(SCORES[:, None], units)[0] - _rise(np.zeros((1, 1)), units)[0]
        trust = np.exp(-(SCORES**2) / 8)[:, None]
        slopes = np.linalg.lstsq(basis * trust, (points - points[11]) * trust)[0]
        # A hub's draws may stop short only because no proposal has yet gone further.
        floors = np.where(np.isin(np.arange(x.shape[1]), hubs), 0.9, 0.2)
        self._slopes = np.maximum(slopes, floors * abs(slopes[1:-1]).mean(axis=0) + 1e-9)
        self._offsets = points[11] - _rise(np.zeros((1, 1)), self._slopes)[0]

    def place(self, z: Floats) -> tuple[Floats, Floats]:
        x, slopes = _rise(z, self._slopes)
        x += self._offsets
        x[:, self._heavy] = np.sinh(np.clip(x[:, self._heavy], -300, 300))
        return x, self._log_volume(x, slopes)

    def standardise(self, x: Floats) -> tuple[Floats, Floats]:
        y = x.copy()
        y[:, self._heavy] = np.arcsinh(x[:, self._heavy])
        y -= self._offsets
        starts, heights, slopes, bends = _pieces(self._slopes)
        piece = sum(y > height for height in heights[1:]) * y.shape[1] + np.arange(y.shape[1])
        y -= heights.take(piece)
        first = slopes.take(piece)
        last = np.sqrt(first**2 + 2 * bends.take(piece) * y)
        return starts.take(piece) + 2 * y / (first + last), self._log_volume(x, last)

    def _log_volume(self, x: Floats, slopes: Floats) -> Floats:
        return np.log(slopes).sum(axis=1) + np.log(np.hypot(1, x[:, self._heavy])).sum(axis=1)


def _pieces(slopes: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Each piece's start, and the map's height, slope and bend there: [piece, column]."""
    gap, zero = KNOTS[1] - KNOTS[0], np.zeros_like(slopes[:1])
    heights = np.vstack([zero, zero, gap * (slopes[1:] + slopes[:-1]).cumsum(axis=0) / 2])
    bends = np.vstack([zero, np.diff(slopes, axis=0) / gap, zero])
    return (
        np.append(KNOTS[0], KNOTS)[:, None] + zero,
        heights,
        np.vstack([slopes[:1], slopes]),
        bends,
    )


def _rise(z: Floats, slopes: Floats) -> tuple[Floats, Floats]:
    """The map from the first knot, and its slope."""
    starts, heights, firsts, bends = _pieces(slopes)
    piece = sum(z > knot for knot in KNOTS) * slopes.shape[1] + np.arange(slopes.shape[1])
    run, first = z - starts.take(piece), firsts.take(piece)
    last = first + bends.take(piece) * run
    return heights.take(piece) + run * (first + last) / 2, last


def _spline(x: Floats, knots: Floats) -> Floats:
    """The curved columns of a natural cubic spline, which is straight beyond its knots."""
    knots = knots + 1e-6 * np.arange(len(knots))
    inside = np.minimum(x, knots[-1])[:, None]
    gaps = np.maximum(inside - knots[:-1], 0)
    cubes = gaps**2 * (gaps + 3 * (x[:, None] - inside)) / (knots[-1] - knots[:-1])
    return (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[0])


def _regress(
    y: Floats, weights: Floats, size: float, for_means: Floats, for_scales: Floats
) -> tuple[Floats, Floats, Floats]:
    """Coefficients for each column's mean and log scale, and the standardised residuals."""
    width = for_means.shape[1]
    squares = (for_means[:, :, None] * for_means[:, None]).reshape(len(y), -1)
    gram = (for_scales.T * weights) @ for_scales
    solver = np.linalg.solve(
        gram + np.diag(0.01 / size + 1e-12 * np.diag(gram)), for_scales.T * weights
    )
    precisions, scales = weights[:, None] / (1 + y**2 / ROBUST), None
    for _ in range(3 if width == 1 else 7):
        ridges = (0.01 + 0.2 * np.median(precisions / (weights[:, None] + 1e-300), axis=0)) / size
        grams = (precisions.T @ squares).reshape(-1, width, width) + ridges[:, None, None] * np.eye(
            width
        )
        grams *= 1 + 1e-12 * np.eye(width)  # a draw far out can make the ridge vanish in rounding
        means = np.linalg.solve(grams, ((precisions * y).T @ for_means)[..., None])[..., 0].T
        gaps = y - for_means @ means
        if scales is None:
            scales = solver @ (np.log(abs(gaps) + 1e-12) + 0.6)
        else:
            squared = gaps**2 * np.exp(-2 * np.clip(for_scales @ scales, -25, 25))
            scores = (ROBUST + 1) * squared / (ROBUST + squared) - 1
            scales += solver @ scores * (ROBUST + 3) / (2 * ROBUST)
        inverse_scales = np.exp(-np.clip(for_scales @ scales, -25, 25))
        residuals = gaps * inverse_scales
        precisions = weights[:, None] * inverse_scales**2 / (1 + residuals**2 / ROBUST)
    return np.asarray(means), np.asarray(scales), residuals


def _boost(hub: Floats, weights: Floats) -> Floats:
    """Extra weight for a hub's tails. A law given the hub is no less right for that."""
    order = hub.argsort()
    below = np.empty(len(hub))
    below[order] = weights[order].cumsum() - weights[order] / 2
    return (np.minimum(below, 1 - below) + 2e-5) ** -0.9


def _unit(x: Floats, weights: Floats) -> Floats:
    x = x - weights @ x
    return x / np.sqrt(weights @ x**2 + 1e-300)

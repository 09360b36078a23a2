"""Quantiles of many equal mixtures of Student t laws at once."""

from functools import lru_cache

import numpy as np
from scipy import special

from oneprior.numerics import Floats

KNOTS = 4096  # of a distribution function, evenly spaced in x / (1 + |x|)


class TMixtures:
    """One mixture in each row of `centres` and `scales`; the columns have their own `degrees`.

    A component whose scale is 0 is left out.
    """

    def __init__(self, centres: Floats, scales: Floats, degrees: Floats) -> None:
        self._present = scales > 0
        self._counts = np.maximum(self._present.sum(axis=1), 1)
        self._centres, self._scales, self._degrees = centres, scales, degrees
        self._precisions = self._present / np.where(self._present, scales, 1)
        distinct, which = np.unique(degrees, return_inverse=True)
        self._table = np.concatenate([_distribution(float(df)) for df in distinct])
        self._offsets = which * (KNOTS + 1) + KNOTS / 2

    def cdf(self, points: Floats) -> Floats:
        return self._evaluate(points, slice(None))[0].sum(axis=1) / self._counts

    def quantile(self, levels: Floats) -> tuple[Floats, Floats]:
        """Each row's quantile, and its standard error if the components are a random sample."""
        reach = -special.stdtrit(self._degrees.min(), np.minimum(levels, 1 - levels))[:, None]
        low = (self._centres - reach * self._scales).min(axis=1)
        high = (self._centres + reach * self._scales).max(axis=1)
        points, spreads = self._first_guess(levels)
        points, errors = np.clip(points, low, high), np.full(len(levels), np.inf)
        rows = np.flatnonzero(self._present.any(axis=1))
        for _ in range(100):  # Newton's method, falling back on bisection
            if not len(rows):
                break
            cdfs, pdfs = self._evaluate(points[rows], rows)
            counts, here = self._counts[rows], points[rows]
            cdf, pdf = cdfs.sum(axis=1) / counts, pdfs.sum(axis=1) / counts + 1e-300
            variance = np.maximum(np.square(cdfs).sum(axis=1) / counts - cdf**2, 0)
            errors[rows] = np.sqrt(variance / counts) / pdf
            gap = cdf - levels[rows]
            low[rows], high[rows] = np.where(gap < 0, (here, high[rows]), (low[rows], here))
            target = here - gap / pdf
            inside = (low[rows] <= target) & (target <= high[rows])
            points[rows] = np.where(inside, target, (low[rows] + high[rows]) / 2)
            tail = np.minimum(levels[rows], 1 - levels[rows])
            rows = rows[
                ~inside | (abs(gap) > 0.01 * tail) | (abs(gap / pdf) > 0.01 * spreads[rows])
            ]
        return points, errors

    def interval(self, tail: float, presence: Floats) -> Floats:
        """Central intervals and the larger standard error of their ends, in three columns.

        Each mixture has only the mass `presence`, and the rest is at zero.
        """
        negative = presence * self.cdf(np.zeros(len(presence))) if (presence < 1).any() else 0
        ends = []
        for level in (tail, 1 - tail):
            within = np.where(level <= negative, level, level - (1 - presence)) / presence
            at_zero = (negative < level) & (level < negative + 1 - presence)
            found = self.quantile(np.where(at_zero, 0.5, np.clip(within, 1e-12, 1 - 1e-12)))
            ends.append(np.where(at_zero, 0.0, found))
        (lower, below), (upper, above) = ends
        return np.column_stack([lower, upper, np.maximum(below, above)])

    def _first_guess(self, levels: Floats) -> tuple[Floats, Floats]:
        means = (self._centres * self._present).sum(axis=1) / self._counts
        squares = np.square(self._centres - means[:, None]) * self._present + self._scales**2
        spreads = np.sqrt(squares.sum(axis=1) / self._counts)
        return means + spreads * special.stdtrit(self._degrees.mean(), levels), spreads

    def _evaluate(self, points: Floats, rows: slice | np.ndarray) -> tuple[Floats, Floats]:
        """Each component's distribution function and density, by linear interpolation."""
        precisions = self._precisions[rows]
        x = (points[:, None] - self._centres[rows]) * precisions
        squeeze = 1 / (1 + abs(x))
        places = x * squeeze * (KNOTS / 2 - 1e-9) + self._offsets
        knots = places.astype(np.intp)
        below = self._table.take(knots)
        rise = self._table.take(knots + 1) - below
        cdfs = (below + rise * (places - knots)) * self._present[rows]
        return cdfs, rise * (KNOTS / 2) * squeeze**2 * precisions


@lru_cache(maxsize=64)
def _distribution(degrees: float) -> Floats:
    u = np.linspace(-1, 1, KNOTS + 1)[1:-1]
    return np.concatenate([[0], special.stdtr(degrees, u / (1 - abs(u))), [1]])

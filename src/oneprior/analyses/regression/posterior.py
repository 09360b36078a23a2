"""The model-averaged posterior of linear functions of the coefficients."""

from functools import cached_property

import numpy as np

from oneprior.numerics import Floats, Ints
from oneprior.numerics.t_mixtures import TMixtures
from oneprior.numerics.triangles import triangle
from oneprior.search.enumeration import Enumeration

TOLERANCE = 0.004  # of an interval's width, for the standard error of either end
DRAWS = (2**8, 2**10, 2**12, 2**14, 2**16, 2**18)  # tried in turn
CELLS = 2**20  # in the arrays of one batch


class Posterior:
    """Functions are the rows of a matrix, with a column for the intercept and each slope.

    `noise` is 1 for a new observation, which adds its own σ², and otherwise 0. Means and standard
    deviations are exact. Intervals come from the exact Student t laws of drawn models and values
    of g, with more draws for the functions that need them.
    """

    def __init__(self, search: Enumeration, order: list[int], rng: np.random.Generator) -> None:
        self._search, self._seed = search, int(rng.integers(2**63))
        origin, matrix, self._unit, self._intercept_variance = search.subsets.coordinates
        self._origin, self._matrix = origin[order], matrix[order]

    def moments(self, functions: Floats, noise: float) -> tuple[Floats, Floats]:
        """Means and standard deviations."""
        average, rows = self._search.average, functions @ self._matrix
        variances = np.square(rows @ average.root.T).sum(axis=1)
        variances += average.variance * self._noise(functions, noise)
        sds = self._unit * np.sqrt(variances) if average.finite else variances + np.inf
        return functions @ self._origin + self._unit * (rows @ average.mean), sds

    def intervals(self, functions: Floats, noise: float, level: float, presence: Floats) -> Floats:
        """Central intervals and the larger standard error of their ends, in three columns.

        `presence` is each function's exact probability of not being zero.
        """
        tail = (1 - level) / 2
        result = np.zeros((len(functions), 3))
        pending = np.flatnonzero(presence > tail)  # the others are zero at both ends
        for draws in DRAWS[0 if noise else 2 :]:
            batches = -(-len(pending) * draws // (4 * CELLS))
            for rows in np.array_split(pending, batches) if batches else ():
                result[rows] = self._interval(functions[rows], noise, tail, presence[rows], draws)
            lower, upper, error = result[pending].T
            pending = pending[error > TOLERANCE * (upper - lower)]
        return result

    def draws(self, size: int, rng: np.random.Generator) -> Floats:
        """Rows of the intercept, the slopes and σ."""
        subsets, masks = self._search.subsets, np.resize(self._search.sample(size + 1, rng), size)
        parts = []
        for part in np.array_split(masks, size * subsets.sheets[0].size // CELLS + 1):
            rows = np.eye(self._matrix.shape[1])
            sizes, residuals, fitted, roots = self._least_squares(part, rows)
            signals = np.maximum(1 / residuals - 1, 0)
            t = subsets.draw_shrinkage(sizes, signals, rng.random(len(part)))
            sigmas = np.sqrt(
                (residuals + t * (1 - residuals)) / rng.chisquare(subsets.degrees(sizes))
            )
            noise = np.einsum("srk,sk->rs", roots, rng.normal(size=roots.shape[:2]))
            values = self._matrix @ ((1 - t) * fitted + np.sqrt(1 - t) * sigmas * noise)
            values[0] += self._intercept_variance**0.5 * sigmas * rng.normal(size=len(part))
            parts.append(np.vstack([values, sigmas]).T)
        return np.append(self._origin, 0) + self._unit * np.vstack(parts)

    def _interval(
        self, functions: Floats, noise: float, tail: float, presence: Floats, draws: int
    ) -> Floats:
        centres, scales, degrees = self._components(functions, noise, draws)
        ends = np.empty((len(functions), 3))
        for rows in np.array_split(np.arange(len(ends)), min(len(ends), centres.size // 2**16 + 1)):
            mixtures = TMixtures(centres[rows], scales[rows], degrees)
            ends[rows] = mixtures.interval(tail, presence[rows])
        if noise and self._search.average.finite:
            # Few draws may miss a rare model that predicts far off; the exact sd gives that away.
            within = (scales**2 * degrees / (degrees - 2)).mean(axis=1)
            drawn = np.sqrt(within + centres.var(axis=1))
            ends[:, 2] = np.maximum(ends[:, 2], abs(drawn - self.moments(functions, noise)[1]))
        return ends

    def _noise(self, functions: Floats, noise: float) -> Floats:
        """The multiple of σ² in each function's variance that does not come through θ."""
        return noise + self._intercept_variance * functions[:, 0] ** 2

    @cached_property
    def _draws(self) -> tuple[Ints, Floats]:
        """Subsets, and for each a uniform number that picks its g."""
        rng = np.random.default_rng(self._seed)
        masks = self._search.sample(DRAWS[-1], rng)
        return masks, rng.random(len(masks))

    def _components(
        self, functions: Floats, noise: float, draws: int
    ) -> tuple[Floats, Floats, Floats]:
        """The centres, scales and degrees of freedom of each function's t law in each draw."""
        subsets, rows = self._search.subsets, functions @ self._matrix
        order = np.argsort(self._draws[0][:draws])
        masks, uniforms = self._draws[0][order], self._draws[1][order]
        step = max(1, CELLS // max(4 * subsets.sheets[0].size, rows.size, 512))
        parts = []
        for start in range(0, len(masks), step):
            distinct, which = np.unique(masks[start : start + step], return_inverse=True)
            sizes, residuals, fitted, roots = self._least_squares(distinct, rows)
            leverages = np.einsum("srk,srk->rs", roots, roots)
            sizes, residuals = sizes[which], residuals[which]
            signals = np.maximum(1 / residuals - 1, 0)
            t = subsets.draw_shrinkage(sizes, signals, uniforms[start : start + step])
            degrees = subsets.degrees(sizes)
            spread = (1 - t) * leverages[:, which] + self._noise(functions, noise)[:, None]
            scales = np.sqrt(spread * (residuals + t * (1 - residuals)) / degrees)
            parts.append(((1 - t) * fitted[:, which], scales, degrees))
        centres, scales, degrees = (np.hstack(part) for part in zip(*parts, strict=True))
        origins = (functions @ self._origin)[:, None]
        return origins + self._unit * centres, self._unit * scales, degrees

    def _least_squares(self, masks: Ints, rows: Floats) -> tuple[Ints, Floats, Floats, Floats]:
        """Each subset's size and RSS, and the rows' fitted values and leverages [row, subset]."""
        space, subsets = self._search.space, self._search.subsets
        levels = np.repeat(np.arange(space.levels), space.widths)
        inside = masks[:, None] >> levels & 1
        # An excluded column gets a row of its own, so that every subset has the same shape.
        used = np.pad(inside, ((0, 0), (0, 1)), constant_values=1)[:, None]
        stacked = [subsets.sheets[0] * used, np.eye(len(levels) + 1) * (1 - used)]
        factors = triangle(np.concatenate(stacked, axis=1))
        roots = np.linalg.inv(factors[:, :-1, :-1]) * inside[:, :, None]
        whitened = rows @ roots
        fitted = np.einsum("srk,sk->rs", whitened, factors[:, :-1, -1])
        residuals = np.maximum(abs(factors[:, -1, -1]), subsets.floors[-1]) ** 2
        return inside.sum(axis=1), residuals, fitted, whitened

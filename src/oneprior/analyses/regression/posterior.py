"""The model-averaged posterior of linear functions of the coefficients."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse

from oneprior.numerics import Floats, Ints
from oneprior.numerics.t_mixtures import TMixtures
from oneprior.search.linear.enumeration import Enumeration

if TYPE_CHECKING:
    from oneprior.search.linear.sampling import Sampling

TOLERANCE = 0.004  # of an interval's width, for the standard error of either end
DRAWS = (2**8, 2**10, 2**12, 2**14, 2**16, 2**18)  # tried in turn
CELLS = 2**20  # in the arrays of one batch


class Posterior:
    """Functions are the rows of a matrix, dense or sparse, over the intercept and the slopes.

    `noise` is 1 for a new observation, which adds its own σ², and otherwise 0. Means and standard
    deviations are exact over the models that were weighed. Intervals come from the exact Student t
    laws of drawn models and values of g, with more draws for the functions that need them.
    """

    def __init__(
        self, search: "Enumeration | Sampling", order: list[int], rng: np.random.Generator
    ) -> None:
        self._search, self._seed = search, int(rng.integers(2**63))
        origin, matrix, self._unit, self._intercept_variance = search.subsets.coordinates
        self._origin, self._matrix = origin[order], matrix[order]
        self.coefficients = sparse.eye_array(len(order), format="csr")  # as functions

    def moments(self, functions: Any, noise: float) -> tuple[Floats, Floats, Floats]:
        """Means, standard deviations, and the Monte Carlo errors of the means."""
        average, rows = self._search.average, functions @ self._matrix
        variances = average.spread(rows) + average.variance * self._noise(functions, noise)
        sds = self._unit * np.sqrt(variances) if average.finite else variances + np.inf
        means = functions @ self._origin + self._unit * (rows @ average.mean)
        return means, sds, self._unit * average.error(rows)

    def intervals(self, functions: Any, noise: float, level: float, presence: Floats) -> Floats:
        """Central intervals and the larger standard error of their ends, in three columns.

        `presence` is each function's probability of not being zero.
        """
        tail, effective = (1 - level) / 2, self._search.effective
        result = np.zeros((len(presence), 3))
        pending = np.flatnonzero(presence > tail)  # the others are zero at both ends
        for draws in DRAWS[0 if noise else 2 :]:
            batches = -(-len(pending) * draws // (4 * CELLS))
            for rows in np.array_split(pending, batches) if batches else ():
                result[rows] = self._interval(functions[rows], noise, tail, presence[rows], draws)
            # Draws from the chains' visits are worth no more than the visits are.
            result[pending, 2] *= np.sqrt(1 + draws / effective)
            lower, upper, error = result[pending].T
            pending = pending[(error > TOLERANCE * (upper - lower)) & (draws < effective)]
        return result

    def draws(self, size: int, rng: np.random.Generator) -> Floats:
        """Rows of the intercept, the slopes and σ."""
        models = np.resize(self._search.sample(size + 1, rng), size)
        values = np.empty((size, len(self._origin) + 1))
        for laws in self._laws(models, rng.random(size), 0):
            part, t, squares, degrees, which, columns, thetas, roots = laws
            sigmas = np.sqrt(squares / rng.chisquare(degrees))
            noise = np.einsum("sjk,sk->sj", roots[which], rng.normal(size=columns[which].shape))
            own = (1 - t)[:, None] * thetas[which] + (np.sqrt(1 - t) * sigmas)[:, None] * noise
            spread = np.zeros((len(t), self._matrix.shape[1] + 1))  # the last takes the padding
            np.put_along_axis(spread, columns[which], own, axis=1)
            values[part] = np.column_stack([spread[:, :-1] @ self._matrix.T, sigmas])
            values[part, 0] += self._intercept_variance**0.5 * sigmas * rng.normal(size=len(t))
        values *= self._unit
        values[:, :-1] += self._origin
        return values

    def _interval(
        self, functions: Any, noise: float, tail: float, presence: Floats, draws: int
    ) -> Floats:
        centres, scales, degrees = self._components(functions, noise, draws)
        ends = np.empty((len(presence), 3))
        for rows in np.array_split(np.arange(len(ends)), min(len(ends), centres.size // 2**16 + 1)):
            mixtures = TMixtures(centres[rows], scales[rows], degrees)
            ends[rows] = mixtures.interval(tail, presence[rows])
        if noise and self._search.average.finite:
            # Few draws may miss a rare model that predicts far off; the exact sd gives that away.
            within = (scales**2 * degrees / (degrees - 2)).mean(axis=1)
            drawn = np.sqrt(within + centres.var(axis=1))
            ends[:, 2] = np.maximum(ends[:, 2], abs(drawn - self.moments(functions, noise)[1]))
        return ends

    def _noise(self, functions: Any, noise: float) -> Floats:
        """The multiple of σ² in each function's variance that does not come through θ."""
        intercepts = functions @ np.eye(1, functions.shape[1])[0]
        return noise + self._intercept_variance * intercepts**2

    @cached_property
    def _draws(self) -> tuple[Ints, Floats]:
        """Subsets, and for each a uniform number that picks its g."""
        rng = np.random.default_rng(self._seed)
        models = self._search.sample(DRAWS[-1], rng)
        return models, rng.random(len(models))

    def _components(
        self, functions: Any, noise: float, draws: int
    ) -> tuple[Floats, Floats, Floats]:
        """The centres, scales and degrees of freedom of each function's t law in each draw."""
        rows, own = functions @ self._matrix, self._noise(functions, noise)[:, None]
        by_column = np.ascontiguousarray((rows.toarray() if sparse.issparse(rows) else rows).T)
        models, uniforms = self._draws[0][:draws], self._draws[1][:draws]
        parts = []
        for laws in self._laws(models, uniforms, len(own)):
            _, t, squares, degrees, which, columns, thetas, roots = laws
            entries = by_column[columns]
            fitted = (thetas[:, None] @ entries)[which, 0].T
            whitened = roots.swapaxes(1, 2) @ entries
            leverages = np.einsum("skr,skr->sr", whitened, whitened)[which].T
            scales = np.sqrt(((1 - t) * leverages + own) * squares / degrees)
            parts.append(((1 - t) * fitted, scales, degrees))
        centres, scales, degrees = (np.hstack(part) for part in zip(*parts, strict=True))
        origins = (functions @ self._origin)[:, None]
        return origins + self._unit * centres, self._unit * scales, degrees

    def _laws(self, models: Ints, uniforms: Floats, functions: int) -> Iterator["_Laws"]:
        """The posteriors in these draws, a batch at a time."""
        subsets, order = self._search.subsets, np.argsort(models)
        width = self._search.columns(models[:256]).shape[1] + 1
        height = max(subsets.problems[0].shared.shape[1] + width, functions)
        step = max(1, CELLS // max(width * height, self._matrix.shape[1], 512))
        for part in np.array_split(order, -(-len(order) // step)):
            distinct, which = np.unique(models[part], return_inverse=True)
            columns = self._search.columns(distinct)
            residuals, thetas, roots = subsets.solve(columns)
            sizes, residuals = (columns >= 0).sum(axis=1)[which], residuals[which]
            t = subsets.draw_shrinkage(sizes, np.maximum(1 / residuals - 1, 0), uniforms[part])
            squares = residuals + t * (1 - residuals)
            yield _Laws(part, t, squares, subsets.degrees(sizes), which, columns, thetas, roots)


class _Laws(NamedTuple):
    """Some draws of a model and of g. The last three arrays have a row for each distinct model."""

    places: Ints  # among all the draws
    t: Floats  # 1 − the shrinkage
    squares: Floats  # σ² is this over a chi-squared variable
    degrees: Floats
    which: Ints  # each draw's model
    columns: Ints
    thetas: Floats
    roots: Floats

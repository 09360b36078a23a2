"""A log likelihood near its mode, as its quadratic and a correction from a sample of the rows.

With many rows the departure from the quadratic is mostly a sum of tiny cubic terms. A fresh sample
of them for each few draws, in proportion to their likely size, adds less noise than the draws do.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oneprior.families.glm.problem import Modes, Problem
from oneprior.numerics import Floats, Ints

FEWEST = 128  # rows that are sampled
SIXTH = 15 / 36  # the mean square of z³ / 6, for a standard normal z
UNSURE = 0.3  # the posterior sd of a row's predictor, from which the row is always taken


class _Design(NamedTuple):
    always: Ints
    ladder: Floats  # the running sum of the other rows' chances of being one draw's
    draws: int
    variance: float  # that sampling adds to a log likelihood
    shared: float  # that of the quartic terms, which all the draws on one sample have in common


class Thinned:
    """For models of one size. `slack` is the variance that sampling may add to each one's."""

    def __init__(self, problem: Problem, modes: Modes, slack: Floats) -> None:
        self._problem, self._modes, n = problem, modes, len(problem.y)
        self.rows, self._variances = np.full(len(slack), n), np.zeros((len(slack), 2))
        self._designs: dict[int, _Design] = {}
        for model in range(len(slack) if n > 8 * FEWEST else 0):
            design = self._design(model, slack[model])
            if (rows := len(design.always) + design.draws) < n / 2:
                self._designs[model], self.rows[model] = design, rows
                self._variances[model] = design[-2:]

    def __call__(self, which: Ints, points: Floats, rng: np.random.Generator) -> Floats:
        """At points [model, draw, coefficient], less the constant."""
        totals, sampled = np.empty(points.shape[:2]), self.rows[which] < len(self._problem.y)
        columns = self._modes.columns[which]
        totals[~sampled] = self._problem.log_likelihood(columns[~sampled], points[~sampled])
        for place in np.flatnonzero(sampled):
            totals[place] = self._sampled(which[place], points[place], rng)
        return totals

    def errors(self, samples: Floats) -> Floats:
        """What so many samples leave in each log evidence, beyond what its draws show."""
        variances, shared = self._variances.T
        return np.sqrt((variances / 2) ** 2 + shared / samples)  # exp(noise) is above 1 on average

    def _design(self, model: int, slack: float) -> _Design:
        problem, modes = self._problem, self._modes
        x = problem.pool.x[modes.columns[model]]
        whitened = np.linalg.inv(modes.factors[model]) @ x
        sds = np.sqrt(np.einsum("cr,cr->r", whitened, whitened))
        # A row's third derivative is about its second, which may grow as fast as exp.
        curvatures = problem.likelihood.expand(problem.y, modes.fits.point[model] @ x)[2]
        sizes = np.where(sds < UNSURE, curvatures * sds * sds * sds * (1 + 5 * sds), 0)
        sizes[sds < UNSURE] += sizes.mean() / 8 + 1e-100
        # A row is also taken always if its size is above that for which one draw stands.
        ordered = np.sort(sizes)
        sums = ordered.cumsum() + 1e-100
        units = np.minimum(slack / (SIXTH * sums), sums / FEWEST)
        unit = np.minimum(units, np.append(ordered[1:], np.inf)).max()
        sizes[always := (sizes > unit) | (sds >= UNSURE)] = 0
        ladder = sizes.cumsum() + 1e-100
        draws = int(np.ceil(ladder[-1] / unit))
        variance = SIXTH * ladder[-1] ** 2 / draws
        shared = variance * (sizes @ sds**2) / ladder[-1] / 16
        return _Design(np.flatnonzero(always), ladder / ladder[-1], draws, variance, shared)

    def _sampled(self, model: int, points: Floats, rng: np.random.Generator) -> Floats:
        problem, columns = self._problem, self._modes.columns[model]
        always, ladder, draws, *_ = self._designs[model]
        rows = ladder.searchsorted((np.arange(draws) + 1 - rng.random(draws)) / draws)
        weights = 1 / (draws * (ladder[rows] - ladder[rows - 1] * (rows > 0)))
        rows, weights = np.append(rows, always), np.append(weights, np.ones(len(always)))
        likelihood = problem.likelihood.rows(rows)
        likelihood = replace(likelihood, trials=weights * likelihood.trials)
        x, y = problem.pool.x[columns[:, None], rows], weights * problem.y[rows]
        point, total, gradient, curvature, _ = (part[model] for part in self._modes.fits)
        centre, gaps = point @ x, points - point
        moves, (own, scores, curvatures) = gaps @ x, likelihood.expand(y, centre)
        slopes = gradient - x @ scores - gaps @ (curvature - x * curvatures @ x.T) / 2
        totals = likelihood.total(y, centre + moves) + (total - own) + np.vecdot(slopes, gaps)
        # Far out the terms are not tiny, and a sample of them could be anything.
        far = np.vecdot(moves[:, :draws], moves[:, :draws]) > draws
        if far.any():
            totals[far] = problem.log_likelihood(columns[None], points[None, far])[0]
        return totals

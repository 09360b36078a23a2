"""How far a log likelihood departs from its quadratic, from a sample of the rows.

With many rows the departure is a sum of many tiny cubic terms. A fresh sample of them for each
few draws, taken in proportion to their likely size, adds less noise than the draws themselves do.
"""

import math
from dataclasses import replace

import numpy as np

from oneprior.families.glm.problem import Modes, Problem
from oneprior.numerics import Floats, Ints

FEWEST = 128  # rows in a sample


class Departures:
    """For models of one size. `slack` is the variance that sampling may add to each one's."""

    def __init__(self, problem: Problem, modes: Modes, slack: Floats) -> None:
        self._problem, self._modes, n = problem, modes, len(problem.y)
        self.rows, self.noise = np.full(len(slack), n), np.zeros(len(slack))
        self._ladders: dict[int, Floats] = {}
        for model in range(len(slack) if n > 8 * FEWEST else 0):
            x = problem.pool.x[modes.columns[model]]
            whitened = np.linalg.inv(modes.factors[model]) @ x
            sds = np.sqrt(np.einsum("cr,cr->r", whitened, whitened))  # of each row's predictor
            # A row's third derivative is about its second, which may grow as fast as exp.
            curvatures = problem.likelihood.expand(problem.y, modes.fits.point[model] @ x)[2]
            sizes = (curvatures + 1e-200) * sds * sds * sds * np.exp(np.minimum(3 * sds, 300))
            ladder = (sizes + sizes.mean() / 8).cumsum()
            variance = 15 / 36 * min(ladder[-1], 1e6) ** 2  # of a sample of one row
            if (rows := max(FEWEST, math.ceil(variance / slack[model]))) < n / 2:
                self._ladders[model] = ladder / ladder[-1]
                self.rows[model], self.noise[model] = rows, variance / rows

    def __call__(self, which: Ints, gaps: Floats, rng: np.random.Generator) -> Floats:
        """At gaps [model, draw, coefficient] from the points about which these were expanded."""
        problem, fits = self._problem, self._modes.fits
        found, sampled = np.empty(gaps.shape[:2]), self.noise[which] > 0
        for place in np.flatnonzero(sampled):
            found[place] = self._sampled(which[place], gaps[place], rng)
        which, gaps = which[~sampled], gaps[~sampled]
        totals = problem.log_likelihood(self._modes.columns[which], fits.point[which, None] + gaps)
        slopes = fits.gradient[which, None] - gaps @ fits.curvature[which] / 2
        found[~sampled] = totals - fits.total[which, None] - np.einsum("mdc,mdc->md", slopes, gaps)
        return found

    def _sampled(self, model: int, gaps: Floats, rng: np.random.Generator) -> Floats:
        problem, ladder, count = self._problem, self._ladders[model], self.rows[model]
        rows = ladder.searchsorted((np.arange(count) + rng.random(count)) / count)
        weights = 1 / (count * (ladder[rows] - ladder[rows - 1] * (rows > 0)))
        likelihood = problem.likelihood.rows(rows)
        likelihood = replace(likelihood, trials=weights * likelihood.trials)
        x, y = problem.pool.x[self._modes.columns[model, :, None], rows], weights * problem.y[rows]
        point = self._modes.fits.point[model]
        total, scores, curvatures = likelihood.expand(y, point @ x)
        slopes = x @ scores - gaps @ (x * curvatures @ x.T) / 2
        return likelihood.total(y, (point + gaps) @ x) - total - np.vecdot(slopes, gaps)

"""A GLM as a weighted linear regression of known variance: its likelihood to second order."""

import numpy as np

from oneprior.families.glm.problem import COLLINEAR, Problem
from oneprior.families.linear.scatter import ROUNDING
from oneprior.families.linear.sheet import Sheet
from oneprior.families.linear.subsets import Scores
from oneprior.numerics import Floats, Ints
from oneprior.numerics.logspace import log_dot
from oneprior.numerics.triangles import triangle


class Working(Scores):
    """Scores that are near the log evidence, up to a constant, of the models that predict `eta`.

    `columns` orders the problem's, the intercept aside. In averaging over g, the information is
    taken to be a multiple of the prior's precision.
    """

    def __init__(self, problem: Problem, columns: Ints, eta: Floats) -> None:
        self.n, self._spread, size = len(eta), problem.spread, len(columns)
        _, scores, weights = problem.likelihood.expand(problem.y, eta)
        roots = np.sqrt(np.maximum(weights, 1e-12))
        x = np.vstack([problem.pool.x[[0, *columns]] * roots, scores / roots + roots * eta])
        # The intercept has one more row, its prior's, and is then taken out of the others.
        own = np.zeros(size + 2)
        own[[0, -1]] = np.array([1, problem.means[0]]) / problem.intercept_sd
        x = np.column_stack([x, own])
        rows = _short(x[1:] - np.outer(x[1:] @ x[0] / (x[0] @ x[0]), x[0]))
        zeros, last = np.zeros(size), np.eye(size + 1, 1, -size)
        self._fixed_g = problem.information is None
        if problem.information is None:  # a Normal prior, which is a row for each slope
            after = Sheet(np.hstack([rows, last]), zeros + 1, problem.means[columns])
            before, self.floors = Sheet(last, zeros + 1, zeros), np.zeros(size + 1)
        else:
            # The multiple that holds along the fit itself, which is what settles g.
            now, then = (w @ (eta - w @ eta / w.sum()) ** 2 for w in (weights, problem.information))
            self._ratio = float((now + 1) / (then + 1))
            prior = problem.pool.x[columns] * np.sqrt(self._ratio * problem.information)
            after = Sheet.of(np.hstack([rows, last]).T)
            before = Sheet.of(np.hstack([np.pad(_short(prior), ((0, 1), (0, 0))), last]).T)
            self.floors = np.append(zeros + COLLINEAR**0.5, ROUNDING)
        lengths = np.maximum(after.lengths, 1e-100)
        self._total = lengths[-1] ** 2
        self.problems = [after.scaled(lengths), before.scaled(np.append(lengths[:-1], 1))]

    def log_evidence(self, sizes: Ints, signals: Floats) -> Floats:
        explained, logs = (
            self._total * signals / (1 + signals),
            np.zeros((2, len(sizes), len(signals))),
        )
        if self._fixed_g:
            logs[0] = explained / 2
            return logs
        log_g, log_weights = self._spread.grid(int(sizes.max()), self._total / self._ratio)
        log_widths = np.logaddexp(0, log_g + np.log(self._ratio))
        by_size = log_weights - np.outer(sizes / 2, log_widths)
        logs[0] = log_dot(by_size, -np.outer(explained / 2, np.exp(-log_widths))) + explained / 2
        return logs


def _short(columns: Floats) -> Floats:
    """Columns with the same products, and no more rows than that takes."""
    return triangle(columns.T).T if len(columns) < columns.shape[1] else columns

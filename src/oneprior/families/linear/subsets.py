"""What one prior and one rule say of every subset of a regression's columns."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from oneprior.estimate import Estimate
from oneprior.families.linear.scatter import ROUNDING
from oneprior.families.linear.sheet import Sheet
from oneprior.numerics import Floats, Ints


class Coordinates(NamedTuple):
    """From the scaled coefficients θ that the subsets share to the intercept and the slopes.

    Those are `origin + unit * matrix @ θ`. An intercept that is not among the θ also has
    independent noise, whose variance is `intercept_variance` times σ².
    """

    origin: Floats
    matrix: Any  # sparse
    unit: float
    intercept_variance: float


class Scores(ABC):
    """The evidence of all subsets, through two numbers for each.

    Those are its `size` in columns and its `signal`, the explained sum of squares over the
    residual one, in a least-squares problem called a sheet. Its last column
    is the response, of length 1. The first sheet gives the posterior. If there is a
    second, it is the prior, and the evidence also has the factor √(det second / det first)
    over the subset's columns.
    """

    n: int
    problems: list[Sheet]
    floors: Floats  # as in Scatter, for the columns of the first sheet

    @abstractmethod
    def log_evidence(self, sizes: Ints, signals: Floats) -> Floats:
        """Each sheet's share of the log evidence, indexed [sheet, size, signal]."""

    def part(self, columns: Ints) -> Floats:
        """Each sheet's triangle for these columns and the response."""
        return np.array([problem.triangles(columns) for problem in self.problems])


class Subsets(Scores):
    """The posteriors too.

    Given σ² and a shrinkage s, a subset's θ is normal around s times the least-squares solution,
    with s σ² times the least-squares covariance. Given s, σ² is 1 − s (1 − RSS) over a
    chi-squared variable.
    """

    fixed: int  # leading columns that are in every subset
    largest: int  # the most columns that a subset may have
    coordinates: Coordinates
    baseline: str | None = None
    constant_shrinkage: float  # 1 − s, or NaN where that is uncertain
    perfect = False  # whether all the columns together leave no residual
    unbounded = False  # whether all the columns together have infinite evidence

    def error(self, sizes: Ints, signals: Floats) -> float:
        """The largest numerical error of `log_evidence` at these points."""
        return 0.0

    @abstractmethod
    def degrees(self, sizes: Ints) -> Floats:
        """The degrees of freedom of that chi-squared variable."""

    def shrinkage(self, sizes: Ints, signals: Floats) -> Floats:
        """Posterior means of 1 − s and of its square, indexed [which, size, signal]."""
        ones = np.ones((len(sizes), len(signals)))
        return np.array([ones * self.constant_shrinkage, ones * self.constant_shrinkage**2])

    def draw_shrinkage(self, sizes: Ints, signals: Floats, uniforms: Floats) -> Floats:
        """For each of some subsets, 1 − s at one quantile of its posterior."""
        return np.full(len(sizes), self.constant_shrinkage)

    def solve(self, columns: Ints) -> tuple[Floats, Floats, Floats]:
        """For each row of columns, padded with −1: the RSS, θ, and a root of θ's covariance."""
        factors = self.problems[0].triangles(columns)
        roots = np.linalg.inv(factors[:, :-1, :-1]) * (columns >= 0)[:, :, None]
        residuals = np.maximum(abs(factors[:, -1, -1]), self.floors[-1]) ** 2
        return residuals, np.einsum("sjk,sk->sj", roots, factors[:, :-1, -1]), roots

    @cached_property
    def sheets(self) -> Floats:
        """The triangles of all the columns, which a search of thousands must do without."""
        return self.part(np.arange(len(self.floors) - 1))

    @property
    def signals(self) -> Floats:
        """The signal of all the columns in each sheet, which no subset exceeds."""
        residuals = np.maximum(abs(self.sheets[:, -1, -1]), self.floors[-1])
        return np.square(self.sheets[:, :-1, -1]).sum(axis=1) / residuals**2

    def rounding(self, signals: Floats) -> float:
        """What floating point may add to a log evidence, a multiple of n log(1 + signal)."""
        return ROUNDING * float(self.n * (1 + np.log1p(signals.max())) + 16)

    def evidence(self) -> Estimate:
        """The evidence of all the columns together."""
        size = np.array([self.sheets.shape[1] - 1])
        log = np.trace(self.log_evidence(size, self.signals)[:, 0])
        if len(self.sheets) == 2:
            posterior, prior = (abs(np.diag(sheet)[:-1]) for sheet in self.sheets)
            log += np.log(prior / posterior).sum()
        error = self.error(size, self.signals)
        method = "quadrature" if error else "closed form"
        return Estimate(float(log), error, method, baseline=self.baseline)

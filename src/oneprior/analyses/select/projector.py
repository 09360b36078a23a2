"""What a selection needs of a family."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from oneprior.analyses.select.forward import Terms
from oneprior.families.glm.designs import blocks
from oneprior.numerics import Floats, Ints
from oneprior.numerics.triangles import norms

CELLS = 2**18  # in the largest array of one batch

# The weight of a held-out row in a projection. It settles only what the other rows leave open,
# such as the level of a factor that this row alone has.
GHOST = 1e-8


class Draws(NamedTuple):
    """A row of coefficients for each draw, the intercept first. σ is 1 in a family without it."""

    coefficients: Floats
    sigma: Floats

    def thinned(self, most: int) -> "Draws":
        count = len(self.sigma)
        chosen = np.arange(min(most, count)) * count // min(most, count)
        return Draws(self.coefficients[chosen], self.sigma[chosen])


class Folds(NamedTuple):
    """Posteriors that reweight the same draws, each without as many rows: [fold, ...]."""

    draws: Draws
    log_weights: Floats
    held: Ints

    @classmethod
    def single(cls, draws: Draws, held: Ints | None = None) -> "Folds":
        """One fold of equal weights, which by default holds out nothing."""
        count, held = len(draws.sigma), np.arange(0) if held is None else held
        return cls(draws, np.full((1, count), -np.log(count)), held[None])

    def part(self, which: slice | Ints) -> "Folds":
        return Folds(self.draws, self.log_weights[which], self.held[which])


class Projector(ABC):
    """KL projection for one family on fixed rows.

    It works on `x`: the intercept and the centred columns, all of one `length`, and a column of
    zeros. Its draws are the coefficients of those, which `inward` and `outward` convert.
    """

    def __init__(self, columns: Floats, terms: Terms, length: float) -> None:
        self.terms, self.n = terms, len(columns)
        self._means = np.append(0.0, columns.mean(axis=0))
        centred = np.column_stack([np.ones(self.n), columns]) - self._means
        centred[:, 1:][:, np.ptp(columns, axis=0) == 0] = 0  # not the rounding of their means
        self._lengths = np.where(centred.any(axis=0), norms(centred) / length, 1.0)
        self.x = np.pad(centred / self._lengths, ((0, 0), (0, 1)))

    def inward(self, draws: Draws) -> Draws:
        """From the coefficients of the formula's columns."""
        coefficients = draws.coefficients.copy()
        coefficients[:, 0] += coefficients @ self._means
        return Draws(np.pad(coefficients * self._lengths, ((0, 0), (0, 1))), draws.sigma)

    def outward(self, draws: Draws, columns: Ints) -> Draws:
        """To the coefficients of these of the formula's columns."""
        coefficients = draws.coefficients / self._lengths[columns]
        coefficients[:, 0] -= coefficients @ self._means[columns]
        return Draws(coefficients, draws.sigma)

    @abstractmethod
    def log_likelihood(self, draws: Draws, rows: Ints) -> Floats:
        """[row, draw]"""

    @abstractmethod
    def project(self, draws: Draws, columns: Ints) -> tuple[Draws, Floats]:
        """Each draw's projection on these columns, and the KL that it loses over all the rows."""

    @abstractmethod
    def losses(self, draws: Draws, path: Ints) -> Floats:
        """The KL lost at each size along a path: [size, draw], perhaps for fewer draws."""

    @abstractmethod
    def search(self, folds: Folds, size: int) -> Ints:
        """Each fold's path: at each step, the term that comes nearest to the reference's means."""

    @abstractmethod
    def score(self, folds: Folds, paths: Ints) -> Floats:
        """Log predictive densities of the held rows along each fold's path: [fold, row, size]."""


def batches(count: int, cells_each: int, cells: int = CELLS) -> list[slice]:
    return blocks(count, max(cells_each, 1), cells)

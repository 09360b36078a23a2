"""The design matrices of a batch of models that have the same number of columns."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from oneprior.numerics import Floats, Ints

CACHED = 2**15  # cells of the arrays over models and rows that are worked on at a time
PAIRED = 2**25  # cells that the products of every two columns may take


class Designs(ABC):
    """Each method works on the models that `which` lists, one for each row of its argument."""

    @abstractmethod
    def predictors(self, which: Ints, coefficients: Floats) -> Floats:
        """X β."""

    @abstractmethod
    def sums(self, which: Ints, values: Floats) -> Floats:
        """Xᵀ values. One row of values may serve all the models."""

    @abstractmethod
    def grams(self, which: Ints, weights: Floats) -> Floats:
        """Xᵀ diag(weights) X, likewise."""


class Stacked(Designs):
    """A matrix for each model, as [model, column, row]."""

    def __init__(self, x: Floats) -> None:
        self._x = x

    def matrices(self, which: Ints) -> Floats:
        return self._x[which]

    def predictors(self, which: Ints, coefficients: Floats) -> Floats:
        return (coefficients[:, None] @ self.matrices(which))[:, 0]

    def sums(self, which: Ints, values: Floats) -> Floats:
        return (self.matrices(which) @ values[..., None])[..., 0]

    def grams(self, which: Ints, weights: Floats) -> Floats:
        x = self.matrices(which)
        return (x * weights[:, None]) @ x.mT


class Gathered(Stacked):
    """A few of very many columns for each model."""

    def __init__(self, x: Floats, columns: Ints) -> None:
        self._x, self._columns = x, columns

    def matrices(self, which: Ints) -> Floats:
        return self._x[self._columns[which]]


class Pool:
    """The columns, as [column, row], from which many models take theirs."""

    def __init__(self, x: Floats) -> None:
        self.x = x

    def designs(self, columns: Ints) -> Designs:
        (models, size), (width, rows) = columns.shape, self.x.shape
        few = width < 16 + 3 * size and models > width and width**2 * rows < 2 * PAIRED
        return Picked(self, columns) if few else Gathered(self.x, columns)

    @cached_property
    def pairs(self) -> tuple[Floats, Ints]:
        """The product of every two columns, and where each stands among those."""
        first, second = np.triu_indices(len(self.x))
        places = np.empty((len(self.x),) * 2, dtype=np.int64)
        places[first, second] = places[second, first] = np.arange(len(first))
        return self.x[first] * self.x[second], places


class Picked(Designs):
    """Models that share most of a pool, so that one large matrix product serves them all."""

    def __init__(self, pool: Pool, columns: Ints) -> None:
        self._x, self._columns = pool.x, columns
        self._products, places = pool.pairs
        self._places = places[columns[:, :, None], columns[:, None, :]]

    def predictors(self, which: Ints, coefficients: Floats) -> Floats:
        spread = np.zeros((len(which), len(self._x)))
        spread[np.arange(len(which))[:, None], self._columns[which]] = coefficients
        return spread @ self._x

    def sums(self, which: Ints, values: Floats) -> Floats:
        return (values @ self._x.T)[np.arange(len(values))[:, None], self._columns[which]]

    def grams(self, which: Ints, weights: Floats) -> Floats:
        starts = len(self._products) * np.arange(len(weights))[:, None, None]
        return (weights @ self._products.T).take(starts + self._places[which])


def blocks(count: int, cells_each: int, cells: int = CACHED) -> list[slice]:
    """Consecutive parts of a batch, each of about so many cells."""
    step = max(1, cells // cells_each)
    return [slice(start, start + step) for start in range(0, count, step)]

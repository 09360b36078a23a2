"""Factors and covariates, and the columns of their products."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oneprior.numerics import Floats, Ints
from oneprior.numerics.groups import combinations
from oneprior.numerics.triangles import norms


@dataclass(frozen=True, eq=False)
class Factor:
    """The names of the levels, and each row's place among them."""

    name: str
    levels: Sequence[str]
    codes: Ints

    @cached_property
    def basis(self) -> Floats:
        """A row for each level, in orthonormal columns that sum to zero."""
        steps = np.arange(1, len(self.levels))
        levels = np.arange(len(self.levels))[:, None]
        return ((levels < steps) - steps * (levels == steps)) / np.sqrt(steps * (steps + 1.0))

    @property
    def values(self) -> Floats:
        return self.basis[self.codes]


class Covariate:
    """One numeric column, or the several that a transform makes, in standard units."""

    def __init__(self, name: str, levels: Sequence[str], columns: Floats) -> None:
        self.name, self.levels = name, levels
        centred = columns - columns.mean(axis=0)
        spreads = norms(centred) / np.sqrt(len(columns))
        self.values: Floats = centred / spreads
        self.basis = np.diag(1 / spreads)  # from slopes in standard units to the columns' own


Variable = Factor | Covariate


@dataclass(frozen=True, eq=False)
class Term:
    """A product of variables. With `groups`, it is random: each of their cells has its own."""

    name: str
    variables: tuple[Variable, ...]
    groups: tuple[Factor, ...] = ()

    @property
    def factors(self) -> list[Factor]:
        return [variable for variable in self.variables if isinstance(variable, Factor)]

    @property
    def is_slope(self) -> bool:
        return len(self.factors) < len(self.variables)

    @cached_property
    def values(self) -> Floats:
        """The row-wise Kronecker product of the variables' columns."""
        product = np.ones((len(self.cells), 1))
        for variable in self.variables:
            product = (product[:, :, None] * variable.values[:, None]).reshape(len(product), -1)
        return product

    @cached_property
    def cells(self) -> Ints:
        """Each row's cell of the groups."""
        first = (*self.groups, *self.variables)[0]
        rows = len(first.codes if isinstance(first, Factor) else first.values)
        return combinations([group.codes for group in self.groups], rows)

    @cached_property
    def width(self) -> int:
        each = math.prod(len(v.levels) - isinstance(v, Factor) for v in self.variables)
        return each * (int(self.cells.max()) + 1)

    def columns(self, places: Ints | None = None) -> Floats:
        """The values, with a set of columns for each cell, or for each of these places."""
        places = self.cells if places is None else places
        spread = np.zeros((len(places), places.max() + 1, self.values.shape[1]))
        spread[np.arange(len(places)), places] = self.values
        return spread.reshape(len(places), -1)

    def spelt(self, levels: Sequence[str]) -> str:
        """The full name of a cell's mean or slope, such as dose[2]:supp[OJ]."""
        pairs = zip(self.variables, levels, strict=True)
        return ":".join(f"{v.name}[{k}]" if isinstance(v, Factor) else k for v, k in pairs)

    def effects(self) -> dict[tuple[str, ...], Floats]:
        """For each combination of levels, its effect as a function of the term's coefficients."""
        basis = np.ones((1, 1))
        for variable in self.variables:
            basis = np.kron(basis, variable.basis)
        levels = itertools.product(*(variable.levels for variable in self.variables))
        return dict(zip(levels, basis, strict=True))

"""The sufficient statistics of a regression."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from oneprior.numerics import Floats
from oneprior.numerics.triangles import centred_triangle, independent, norms, triangle

COLLINEAR = 1e-10  # a column this close to the span of others, for its length, lies in it
ROUNDING = 4 * float(np.finfo(float).eps)


@dataclass(frozen=True, eq=False)
class Scatter:
    """The number of rows, the columns' means, and the triangle of their deviations.

    With more columns than rows, `factor` is the deviations themselves.
    """

    n: int
    means: Floats
    factor: Floats

    @classmethod
    def of(cls, columns: Sequence[Floats]) -> "Scatter":
        return cls(len(columns[0]), *centred_triangle(columns))

    def select(self, columns: Sequence[int]) -> "Scatter":
        """The statistics of these columns, in this order."""
        columns = list(columns)
        factor = self.factor[:, columns]
        wide = len(columns) > self.n
        return Scatter(self.n, self.means[columns], factor if wide else triangle(factor))

    @cached_property
    def lengths(self) -> Floats:
        return norms(self.factor)

    @cached_property
    def floors(self) -> Floats:
        """For each column, the length below which what is left of it is only rounding."""
        return np.maximum(COLLINEAR * self.lengths, ROUNDING * math.sqrt(self.n) * abs(self.means))

    @property
    def constant(self) -> NDArray[np.bool_]:
        return self.lengths <= self.floors

    def basis(self, columns: Sequence[int]) -> list[int]:
        """Those of the columns that the earlier ones and the intercept do not determine."""
        columns = list(columns)
        chosen = independent(self.factor[:, columns], self.floors[columns], self.n - 1)
        return [columns[i] for i in chosen]

    def uncentred(self) -> Floats:
        """A triangle for a column of ones followed by the columns as they were given."""
        top = math.sqrt(self.n) * np.append(1.0, self.means)
        return np.vstack([top, np.pad(self.factor, ((0, 0), (1, 0)))])

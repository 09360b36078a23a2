"""A least-squares problem from which any columns can be taken."""

from typing import NamedTuple

import numpy as np

from oneprior.numerics import Floats, Ints
from oneprior.numerics.triangles import norms, triangle


class Sheet(NamedTuple):
    """Rows that all the columns share, and one more for each column alone.

    In its own row a column has `ridge` and the response has `aims`. That is how a diagonal prior
    on thousands of coefficients enters without a square matrix.
    """

    shared: Floats  # [column, row], the response last
    ridge: Floats
    aims: Floats

    @classmethod
    def of(cls, rows: Floats) -> "Sheet":
        zeros = np.zeros(rows.shape[1] - 1)
        return cls(np.ascontiguousarray(rows.T), zeros, zeros)

    @property
    def lengths(self) -> Floats:
        return np.hypot(norms(self.shared.T), np.append(self.ridge, norms(self.aims)))

    def scaled(self, lengths: Floats) -> "Sheet":
        """With each column, and last the response, divided by its length."""
        shared = self.shared / lengths[:, None]
        return Sheet(shared, self.ridge / lengths[:-1], self.aims / lengths[-1])

    def triangles(self, columns: Ints) -> Floats:
        """The triangle of these columns and the response, or one for each row of a table of them.

        A column of −1 pads a row of that table: it has length 1 and is orthogonal to the rest.
        """
        *stack, size = columns.shape
        used = columns >= 0
        rows = self.shared[np.concatenate([columns, np.full((*stack, 1), -1)], axis=-1)]
        if not used.all() or self.ridge.any():
            rows[..., :-1, :] *= used[..., None]
            own, places = np.zeros((*stack, size + 1, size + 1)), np.arange(size)
            own[..., places, places] = np.where(used, self.ridge[columns], 1)
            if self.aims.any():
                others = np.ones((*stack, len(self.shared)))
                np.put_along_axis(others, columns, 0, axis=-1)
                own[..., -1, :-1] = self.aims[columns] * used
                own[..., -1, -1] = np.sqrt(others[..., :-1] @ self.aims**2)
            rows = np.concatenate([rows, own], axis=-1)
        return triangle(rows.swapaxes(-1, -2))

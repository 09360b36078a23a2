"""Rows of numbers, reduced to all that a Gaussian likelihood takes from them."""

import math
from typing import Any, NamedTuple

import numpy as np

from oneprior.errors import OnePriorError
from oneprior.numerics import Floats


class Moments(NamedTuple):
    """The number of rows, their mean, and the cross-products about it. It may be a stack."""

    n: int
    mean: Floats
    products: Floats
    log_orders: float = 0.0  # the rows come in an order

    @staticmethod
    def of(rows: Floats) -> "Moments":
        n = rows.shape[-2]
        mean = np.ones(n) @ rows / max(n, 1)
        gaps = rows - mean[..., None, :]
        return Moments(n, mean, np.swapaxes(gaps, -1, -2) @ gaps)

    def about(self, centre: Floats, weight: float = math.inf) -> Floats:
        """The cross-products about a centre that is worth so many observations."""
        gap = self.mean - centre
        return self.products + self.n / (1 + self.n / weight) * gap[..., None] * gap[..., None, :]

    def pooled(self, other: "Moments") -> "Moments":
        n = self.n + other.n
        products = self.products + other.about(self.mean, self.n)
        return Moments(n, self.mean + other.n / n * (other.mean - self.mean), products)

    def condensed(self) -> tuple[Floats, Floats]:
        """Two rows for each variable and their weights, which have the same statistics."""
        size, units = len(self.mean), np.sqrt(np.diag(self.products)) + 1e-150
        spreads, axes = np.linalg.eigh(self.products / np.outer(units, units))
        steps = (axes * np.sqrt(np.maximum(spreads, 0) * size / max(self.n, 1))).T * units
        return self.mean + np.vstack([steps, -steps]), np.full(2 * size, self.n / (2 * size))


def read_rows(data: Any, size: int | None) -> Floats:
    """The data as a matrix with a column for each variable. A vector is one row."""
    try:
        rows = np.asarray(data)
        rows = rows.astype(float if rows.dtype.kind in "iufbO" else "not numbers", copy=False)
    except (TypeError, ValueError):
        raise OnePriorError(
            "The data must be a matrix of numbers, with a row for each observation."
        ) from None
    if rows.ndim == 1 and size:
        rows = rows.reshape(-1, size) if size == 1 or not rows.size else rows[None]
    if rows.ndim != 2 or rows.shape[1] != (size or rows.shape[1] or 1):
        raise OnePriorError(
            f"The data have the shape {np.shape(data)}. They need a row for each observation, "
            f"and a column for each of the {size or 'several'} variables."
        )
    if not np.isfinite(rows.sum()) or abs(rows).max(initial=0) > 1e150:
        row, column = np.argwhere(~(abs(rows) <= 1e150))[0]
        raise OnePriorError(
            f"The value {rows[row, column]:g} in row {row}, column {column} is missing or too "
            "large. Leave that row out, or rescale the column."
        )
    return rows

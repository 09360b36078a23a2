"""Smooth functions of size and signal, tabulated for the kernel.

Cells divide each octave of v = 1 + stretch · signal evenly, so a float's leading bits name its
cell and no logarithm is needed. With a stretch of n, the functions of a regression are smooth in
log v, and a polynomial on each cell follows them to rounding error.
"""

from collections.abc import Callable

import numpy as np

from oneprior.numerics import Floats, Ints
from oneprior.search.linear.kernel import ONE_BITS, Table
from oneprior.search.linear.lanes import DEGREE

NODES = np.cos(np.pi * (np.arange(DEGREE + 1) + 0.5) / (DEGREE + 1)) / 2  # Chebyshev's
EDGE = -0.5  # where interpolation at those nodes is at its worst
FIT = np.linalg.inv(np.vander(NODES)).T
TOLERANCE = 1e-9
ROUNDING = 32 * np.finfo(float).eps


def tabulate(
    functions: Callable[[Ints, Floats], Floats],
    sizes: Ints,
    columns: int,
    signal: float,
    stretch: float,
    *,
    relative: bool = False,
) -> tuple[Table, float]:
    """The table of functions(sizes, signals)[function, size, signal], and its largest error.

    It covers signals up to `signal`. Other sizes up to `columns` borrow the first size's values.
    """
    limit = (1 + stretch * signal) * (1 + 1e-6)
    for shift in range(49, 44, -1):
        cells = (int(np.float64(limit).view(np.int64)) - ONE_BITS >> shift) + 1
        bounds = ((np.arange(cells + 1) << shift) + ONE_BITS).view(np.float64)[:, None]
        v = bounds[:-1] + (np.append(NODES, EDGE) + 0.5) * np.diff(bounds, axis=0)
        values = functions(sizes, (v.ravel() - 1) / stretch).reshape(-1, len(sizes), *v.shape)
        edges = values[..., -1:]
        # Fitting departures from one value keeps that value's rounding out of the high powers.
        coefficients = (values[..., :-1] - edges) @ FIT
        errors = abs(coefficients @ EDGE ** np.arange(DEGREE, -1, -1))
        coefficients[..., -1:] += edges
        scale = abs(edges[..., 0])
        if (errors <= (TOLERANCE * scale if relative else TOLERANCE + ROUNDING * scale)).all():
            break
    starts = np.zeros(columns + 1, dtype=np.int64)
    starts[sizes] = np.arange(len(sizes)) * cells
    flat = coefficients.reshape(len(values), -1, DEGREE + 1)
    return Table(flat, starts, float(stretch), shift, float(limit)), float(errors.max())


def look_up(table: Table, function: int, size: int, signals: Floats) -> Floats:
    """One of the table's functions at one size."""
    bits = np.clip(1 + table.stretch * signals, 1, table.limit).view(np.int64) - ONE_BITS
    cells, within = np.divmod(bits, 1 << table.shift)
    coefficients = table.coefficients[function, table.starts[size] + cells]
    return np.polyval(coefficients.T, within / (1 << table.shift) - 0.5)

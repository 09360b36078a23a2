"""Eliminating local columns block by block, in machine code. Importing this module loads Numba."""

import numpy as np

from oneprior.numerics import Floats
from oneprior.numerics.jit import jit


@jit
def eliminate(
    roots: Floats, rows: Floats, g: Floats, sheet: Floats, sums: Floats, pivots: Floats
) -> None:
    """Add each block's Cᵀ (I + R G Rᵀ)⁻¹ C to `sums`, an upper triangle laid out row by row.

    `roots` has each block's R and `rows` its C. `g` has a row for each local column, and `sheet`
    is room for the Cholesky factor of [I + R G Rᵀ, C]. The squares of its diagonal go to `pivots`.
    Points run along the last axis, in the innermost loops, which become vector instructions.
    """
    blocks, local, size = rows.shape
    points = g.shape[1]
    for block in range(blocks):
        root = roots[block]
        for j in range(local):
            for i in range(j, local + size):
                cell, start = (
                    sheet[j, i],
                    1.0 * (i == j) if i < local else rows[block, j, i - local],
                )
                for p in range(points):
                    cell[p] = start
                for k in range(i, local):
                    weight, spread = root[j, k] * root[i, k], g[k]
                    for p in range(points):
                        cell[p] += weight * spread[p]
                for k in range(0, j - 1, 2):
                    a, b, c, d = sheet[k, j], sheet[k, i], sheet[k + 1, j], sheet[k + 1, i]
                    for p in range(points):
                        cell[p] -= a[p] * b[p] + c[p] * d[p]
                if j % 2:
                    a, b = sheet[j - 1, j], sheet[j - 1, i]
                    for p in range(points):
                        cell[p] -= a[p] * b[p]
                scale, pivot = sheet[j, j], pivots[block, j]
                if i == j:  # no later row reads the diagonal, so it holds its own inverse
                    for p in range(points):
                        pivot[p] = max(cell[p], 1.0)
                        cell[p] = 1 / np.sqrt(pivot[p])
                else:
                    for p in range(points):
                        cell[p] *= scale[p]
        place = 0
        for j in range(local, local + size):
            for i in range(j, local + size):
                cell, place = sums[place], place + 1
                for k in range(0, local, 2):  # an odd number of rows is followed by zeros
                    a, b, c, d = sheet[k, j], sheet[k, i], sheet[k + 1, j], sheet[k + 1, i]
                    for p in range(points):
                        cell[p] += a[p] * b[p] + c[p] * d[p]

"""Eliminating local columns block by block, in machine code. Importing this module loads Numba."""

from typing import Any

import numpy as np

from oneprior.numerics import Floats
from oneprior.numerics.jit import jit
from oneprior.numerics.registers import filled, get, put, sqrt

LANES = 16  # points that are worked on together
RUN = 8  # pivots whose product cannot overflow


def eliminate(roots: Floats, rows: Floats, g: Floats) -> tuple[Floats, Floats]:
    """`Local.eliminate`, given each block's R and C, and each local column's g."""
    (blocks, local, size), points = rows.shape, g.shape[1]
    spreads, sheet = _lanes(local), _lanes(local * (local + size))
    sums, pivots = _lanes(size * (size + 1) // 2), _lanes(-(-blocks * local // RUN))
    found = np.empty((len(sums) + 1, points + -points % LANES))
    for start in range(0, points, LANES):
        spreads["lanes"] = g.take(range(start, start + LANES), axis=1, mode="clip")
        sums["lanes"], pivots["lanes"] = 0, 1
        _add_blocks(roots, rows, spreads, sheet, sums, pivots)
        found[:-1, start : start + LANES] = sums["lanes"]
        found[-1, start : start + LANES] = np.ones(len(pivots)) @ np.log(pivots["lanes"])
    return found[:-1, :points], found[-1, :points]


def _lanes(count: int) -> Any:
    """An array of vectors that each start a line of the cache."""
    room = np.empty(count * LANES + 8)
    return room[-room.ctypes.data % 64 // 8 :][: count * LANES].view([("lanes", float, LANES)])


@jit
def _add_blocks(roots: Floats, rows: Floats, g: Any, sheet: Any, sums: Any, pivots: Any) -> None:
    """`sheet` is room for the Cholesky factor of [I + R G Rᵀ, C], column by column."""
    blocks, local, size = rows.shape
    one = filled(get(g, 0), 1.0)
    for block in range(blocks):
        for j in range(local):
            scale = one
            for i in range(j, local + size):
                cell = filled(one, 1.0 * (i == j) if i < local else rows[block, j, i - local])
                for k in range(i, local):
                    cell += filled(one, roots[block, j, k] * roots[block, i, k]) * get(g, k)
                for k in range(j):
                    cell -= get(sheet, j * local + k) * get(sheet, i * local + k)
                if i == j:
                    pivot, run = max(cell, one), (block * local + j) // RUN
                    put(pivots, run, get(pivots, run) * pivot)
                    scale = one / sqrt(pivot)
                put(sheet, i * local + j, cell * scale)
        place = 0
        for j in range(local, local + size):
            for i in range(j, local + size):
                cell = get(sums, place)
                for k in range(local):
                    cell += get(sheet, j * local + k) * get(sheet, i * local + k)
                put(sums, place, cell)
                place += 1

"""Upper triangles R that stand for a tall matrix X, in that RᵀR = XᵀX."""

from collections.abc import Iterator, Sequence

import numpy as np

from oneprior.numerics import Floats

BLOCK_CELLS = 2**17  # of the data, held in cache at a time
WELL_CONDITIONED = 1e-4  # the least eigenvalue of correlations at which squaring keeps 12 digits


def triangle(matrix: Floats) -> Floats:
    """The square triangle of a matrix, or of each in a stack, however few its rows."""
    rows, columns = matrix.shape[-2:]
    square = np.zeros((*matrix.shape[:-2], columns, columns))
    square[..., : min(rows, columns), :] = np.linalg.qr(matrix, mode="r")
    return square


def norms(matrix: Floats) -> Floats:
    """The length of each column, without overflow."""
    return np.hypot.reduce(matrix, axis=0)


def centred_triangle(columns: Sequence[Floats]) -> tuple[Floats, Floats]:
    """The means of the columns, and the triangle of their deviations from those.

    Cross-products are several times quicker than QR but square the condition number, so they
    serve only where they lose nothing that matters.
    """
    count = len(columns[0])
    stride = max(1, count // 256)
    guess = np.array([column[::stride].mean() for column in columns])
    with np.errstate(all="ignore"):
        products = sum(block @ block.T for block in _blocks(columns, guess))
        factor = _cholesky(np.asarray(products))
    if factor is None:
        factor = np.zeros((0, len(columns) + 1))
        for block in _blocks(columns, guess):
            factor = triangle(np.vstack([factor, triangle(block.T)]))
    # The leading column of ones takes out what the guess missed.
    return guess + factor[0, 1:] / factor[0, 0], factor[1:, 1:]


def independent(factor: Floats, floors: Floats) -> list[int]:
    """The columns that lie further than their floor from the span of those chosen before."""
    chosen = list(range(factor.shape[1]))
    while True:
        distances = np.abs(np.diag(triangle(factor[:, chosen])))
        dependent = np.flatnonzero(distances <= floors[chosen])
        if not len(dependent):
            return chosen
        del chosen[dependent[0]]


def _blocks(columns: Sequence[Floats], shift: Floats) -> Iterator[Floats]:
    """Ones and the shifted columns, as the rows of a buffer that is filled again and again."""
    count, height = len(columns[0]), len(columns) + 1
    width = min(count, max(BLOCK_CELLS // height, 8 * height))
    buffer = np.ones((height, width))
    for start in range(0, count, width):
        block = buffer[:, : count - start]
        for row, column, centre in zip(block[1:], columns, shift, strict=True):
            np.subtract(column[start : start + width], centre, out=row)
        yield block


def _cholesky(products: Floats) -> Floats | None:
    scale = np.sqrt(np.diag(products))
    if not ((scale > 1e-140) & (scale < 1e140)).all():
        return None
    correlations = products / np.outer(scale, scale)
    if np.linalg.eigvalsh(correlations)[0] < WELL_CONDITIONED:
        return None
    return np.linalg.cholesky(correlations).T * scale

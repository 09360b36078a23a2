"""Upper triangles R that stand for a tall matrix X, in that RᵀR = XᵀX."""

from collections.abc import Iterator, Sequence

import numpy as np

from oneprior.numerics import Floats

BLOCK_CELLS = 2**17  # of the data, held in cache at a time
PANEL = 32  # columns of a wide matrix, tested for rank at a time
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

    With more columns than rows, the deviations are smaller than a triangle and serve in its place.

    Cross-products are several times quicker than QR but square the condition number, so they
    serve only where they lose nothing that matters.
    """
    count = len(columns[0])
    if len(columns) > count:
        with np.errstate(all="ignore"):
            deviations = np.array(columns).T
            deviations -= (guess := deviations.mean(axis=0))
            deviations -= (missed := deviations.mean(axis=0))
            return guess + missed, deviations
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


def independent(factor: Floats, floors: Floats, most: int | None = None) -> list[int]:
    """The first columns that lie further than their floor from the span of those chosen before."""
    rows, count = factor.shape
    if count <= rows:
        return _independent(factor, floors)[:most]
    chosen: list[int] = []
    span = np.zeros((rows, 0))
    for start in range(0, count, PANEL):
        left = beyond(span, factor[:, start : start + PANEL])
        limits = floors[start : start + PANEL]
        alive = np.flatnonzero(norms(left) > limits)
        new = alive[_independent(left[:, alive], limits[alive])]
        chosen += (start + new).tolist()
        if len(chosen) >= (most or rows):
            break
        span = np.hstack([span, np.linalg.qr(left[:, new])[0]])
    return chosen[:most]


def beyond(span: Floats, columns: Floats) -> Floats:
    """What orthonormal vectors leave of the columns. A second pass removes the first's rounding."""
    for _ in range(2):
        columns = columns - span @ (span.T @ columns)
    return columns


def _independent(factor: Floats, floors: Floats) -> list[int]:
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

"""Many small positive definite matrices at once, stacked along the last axis.

NumPy calls LAPACK once for each matrix of a stack. Eliminating all of them in step is several
times quicker for small ones, and lets a known bound on the pivots hold rounding in check.
"""

import contextlib

import numpy as np

from oneprior.numerics import Floats

SMALL = 32  # columns, beyond which LAPACK is quicker
LOST = 1e-15  # a pivot below this share of its diagonal element is rounding


def cholesky(matrices: Floats) -> Floats:
    """The upper triangles R with RᵀR = matrices, of which only the upper triangles are read."""
    if len(matrices) > SMALL:
        with contextlib.suppress(np.linalg.LinAlgError):
            return np.asarray(np.linalg.cholesky(matrices.T).T, dtype=float)
    roots = np.zeros_like(matrices)
    for j in range(len(matrices)):
        row = matrices[j, j:] - np.einsum("kn,kin->in", roots[:j, j], roots[:j, j:])
        np.maximum(row[0], LOST * matrices[j, j], out=row[0])
        np.multiply(row, 1 / np.sqrt(row[0]), out=roots[j, j:])
    return roots


def invert(matrices: Floats) -> Floats:
    """Invert in place matrices that exceed the identity, and return their log determinants.

    By way of a Cholesky factor, so that each result is the inverse of some such matrix however
    many digits are lost.
    """
    size = len(matrices)
    sheet = np.zeros((size, 2 * size, matrices.shape[2]))  # becomes [R, R⁻ᵀ]
    sheet[:, :size], sheet[range(size), range(size, 2 * size)] = matrices, 1
    for j in range(size):
        row = sheet[j, j : size + j + 1]
        row -= np.einsum("kn,kin->in", sheet[:j, j], sheet[:j, j : size + j + 1])
        np.maximum(row[0], 1, out=row[0])
        row *= 1 / np.sqrt(row[0])
    np.einsum("kin,kjn->ijn", sheet[:, size:], sheet[:, size:], out=matrices)
    return 2 * np.log(sheet[range(size), range(size)]).sum(axis=0)


def solve_transposed(roots: Floats, right: Floats) -> Floats:
    """R⁻ᵀ right, for the leading block of each upper triangle R. `right` may be a stack of one."""
    size, solved = len(right), np.empty((*right.shape[:2], roots.shape[-1]))
    if size > SMALL:
        from scipy.linalg.blas import dtrsm

        pairs = zip(roots[:size, :size].T, np.broadcast_to(right, solved.shape).T, strict=True)
        return np.array([dtrsm(1.0, root.T, side.T, trans_a=True).T for root, side in pairs]).T
    for j, row in enumerate(right):
        known = np.einsum("kn,kin->in", roots[:j, j], solved[:j])
        solved[j] = (row - known) / roots[j, j]
    return solved

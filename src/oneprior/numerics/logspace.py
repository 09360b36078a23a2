"""Sums of numbers that are held as logarithms."""

import numpy as np

from oneprior.numerics import Floats


def log_sum(terms: Floats) -> Floats:
    """log Σ exp(terms) over the last axis."""
    top = terms.max(axis=-1, keepdims=True)
    return np.log(np.exp(terms - top).sum(axis=-1)) + top[..., 0]


def log_add(a: Floats, b: Floats) -> Floats:
    """np.logaddexp, by functions that NumPy runs on vectors: several times as fast."""
    top = np.maximum(a, b)
    return top + np.log1p(np.exp(np.fmax(np.minimum(a, b) - top, -700.0)))


def log_dot(left: Floats, right: Floats) -> Floats:
    """log(exp(left) @ exp(right).T), at nearly the speed of the matrix product."""
    left_top, right_top = left.max(axis=1, keepdims=True), right.max(axis=1, keepdims=True)
    product = _exp(left - left_top) @ _exp(right - right_top).T
    result = np.log(product) + left_top + right_top.T
    # Two rows that peak far apart have a product too small to trust: sum those one at a time.
    lost = product < 1e-125
    for row in np.flatnonzero(lost.any(axis=1)):
        result[row, lost[row]] = log_sum(left[row] + right[lost[row]])
    return result


def _exp(values: Floats) -> Floats:
    """exp, held high enough that no product of two is subnormal, which is very slow."""
    return np.exp(np.maximum(values, -340.0))

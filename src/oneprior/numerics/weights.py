"""Weighted samples."""

import numpy as np

from oneprior.numerics import Floats, Ints


def effective(weights: Floats) -> float:
    """The size of an unweighted sample that is worth as much."""
    total = weights.sum()
    return float(total**2 / (weights @ weights)) if total > 0 else 0.0


def quantiles(x: Floats, weights: Floats | None, levels: Floats) -> Floats:
    """Of each column, as [level, column]."""
    order = np.ascontiguousarray(x.T).argsort(axis=1)
    below = (np.ones(len(x)) if weights is None else weights)[order].cumsum(axis=1)
    places = np.array([row.searchsorted(levels * row[-1]) for row in below])
    return np.take_along_axis(x.T, np.take_along_axis(order, places, 1), 1).T


def resample(weights: Floats, size: int, rng: np.random.Generator) -> Ints:
    """Systematic resampling, in a random order."""
    below = weights.cumsum()
    places = (rng.random() + rng.permutation(size)) / size * below[-1]
    return np.minimum(below.searchsorted(places), len(weights) - 1)

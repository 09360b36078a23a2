"""Rows that are grouped by whole-number codes."""

from collections.abc import Iterable

import numpy as np

from oneprior.numerics import Floats, Ints


def combinations(codes: Iterable[Ints], rows: int) -> Ints:
    """Numbers from 0 for the combinations of these codes that occur, in sorted order."""
    combined, span = np.zeros(rows, dtype=np.int64), 1
    for column in codes:
        if span * (levels := int(column.max()) + 1) > 2**62:
            combined, span = np.unique(combined, return_inverse=True)[1], rows
        combined, span = combined * levels + column, span * levels
    if span > 4 * rows:
        return np.unique(combined, return_inverse=True)[1]
    return (np.bincount(combined) > 0).cumsum()[combined] - 1


def constant_within(values: Floats | Ints, groups: Ints) -> bool:
    """Whether the rows of each group are all alike."""
    sample = np.empty((groups.max() + 1, *values.shape[1:]), values.dtype)
    sample[groups] = values
    return bool((sample[groups] == values).all())

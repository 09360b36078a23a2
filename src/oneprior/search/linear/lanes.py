"""The few operations that let the kernel run both as NumPy code and as compiled loops.

The kernel treats many subsets alike, one in each lane of its arrays. Here a loop over lanes makes
a single turn with a slice, so its body is an array expression and nothing need be compiled.
`compiled` gives the same names their scalar meanings, and the body becomes a SIMD loop.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

DEGREE = 7  # of a `polynomial`, whose coefficients then fill a cache line


def span(start: int, stop: int) -> Iterable[Any]:
    """Indices that may be treated in any order, or all at once."""
    return (slice(start, stop),) if start < stop else ()


def shifted(lane: Any, by: int) -> Any:
    return slice(lane.start + by, lane.stop + by)


def pick(condition: Any, yes: Any, no: Any) -> Any:
    return np.where(condition, yes, no)


def as_index(value: Any) -> Any:
    """An integer that is known not to be negative."""
    return value


def as_bits(value: Any) -> Any:
    return value.view(np.int64)


def as_float(bits: Any) -> Any:
    return bits.view(np.float64)


def ones_in(bits: Any) -> Any:
    return np.bitwise_count(bits)


def polynomial(coefficients: Any, row: Any, x: Any) -> Any:
    """The value at x of one row of a C-ordered table, whose highest power comes first."""
    return np.polyval(coefficients[row].T, x)


def highest(so_far: Any, value: Any) -> Any:
    """A running maximum over the lanes."""
    return max(so_far, value.max())


def total(so_far: Any, value: Any) -> Any:
    """A running sum over the lanes."""
    return so_far + value.sum()

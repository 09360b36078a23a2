"""How the kernel's parts are compiled, and its random numbers."""

from functools import partial
from typing import Any

import numba
import numpy as np

from oneprior.numerics.jit import OPTIONS

# Python never calls these, and they are cached as a part of `walk`.
inner: Any = partial(numba.njit, no_cpython_wrapper=True, **OPTIONS)


@inner
def uniform(seed: Any) -> float:
    """SplitMix64, whose state is an array of one word."""
    seed[0] = bits = seed[0] + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(11)) * 2.0**-53

"""How every kernel is compiled. Importing this module loads Numba."""

from collections.abc import Callable
from typing import Any

import numba

# Without reference counts, a view of an array costs nothing; a kernel allocates none.
OPTIONS = {
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
}


def jit(function: Callable[..., Any]) -> Any:
    """The function as machine code that lets other threads run, cached on disk."""
    try:
        return numba.njit(function, nogil=True, cache=True, **OPTIONS)
    except RuntimeError:  # nowhere to write the cache
        return numba.njit(function, nogil=True, **OPTIONS)

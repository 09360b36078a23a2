"""The caller's data as an array of finite numbers."""

from typing import Any

import numpy as np

from oneprior.errors import OnePriorError
from oneprior.numerics import Floats


def finite(name: str, data: Any) -> Floats:
    """`name` begins the message, as in "The data"."""
    try:
        values = np.asarray(data)
        values = np.asarray(values if values.dtype.kind in "biufO" else "text", dtype=float)
    except (TypeError, ValueError):
        raise OnePriorError(f"{name} must be an array of numbers, not {str(data)[:60]}.") from None
    if not (sound := np.isfinite(values)).all():
        place = ", ".join(map(str, np.argwhere(~np.atleast_1d(sound))[0]))
        raise OnePriorError(
            f"{name} must be finite, but there is a missing or infinite value, "
            f"{values[~sound][0]}, at position {place}."
        )
    return values

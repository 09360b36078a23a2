"""Observations, each with its group and its trials or exposure."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from oneprior.errors import OnePriorError
from oneprior.numerics import Floats, Ints
from oneprior.numerics.arrays import finite


class Rows(NamedTuple):
    """`groups` is None where all the rows share one parameter, and `width` counts them."""

    values: Floats
    design: Any
    groups: Ints | None = None
    width: int = 0

    def sum(self, each: Any) -> Any:
        """Over each group."""
        if self.groups is not None:
            return np.bincount(self.groups, np.broadcast_to(each, self.values.shape), self.width)
        return float(each.sum() if np.ndim(each) else each * len(self.values))

    def require(self, holds: Any, rule: str) -> None:
        if not np.all(holds):
            at = int(np.argmin(holds))
            raise OnePriorError(f"The data have {self.values[at]:g} at position {at}, but {rule}.")


def read(data: Any, design: Any, count: int) -> Rows:
    """With `count` groups, the data have a value, a column, a list or a dict entry for each."""
    parts = list(data.values()) if isinstance(data, Mapping) else None
    if count and isinstance(data, list | tuple) and len(data) == count and any(map(np.ndim, data)):
        if all(np.shape(part) == (count,) and isinstance(part, list | tuple) for part in data):
            raise OnePriorError(
                f"A list of {count} lists of {count} could be groups or rows. Give a dict with an "
                "entry for each group, or an array with a column for each."
            )
        parts = list(data)
    if parts is not None:
        if len(parts) != count:
            raise OnePriorError(
                f"The data have {len(parts)} groups, but the prior has {count or 1}."
            )
        arrays = [finite("The data", part).ravel() for part in parts]
        groups = np.repeat(np.arange(count), [len(array) for array in arrays])
        return Rows(np.concatenate(arrays), _spread(design, (count,))[groups], groups, count)
    values = finite("The data", data)
    if count and values.shape[-1:] != (count,):
        raise OnePriorError(
            f"The prior has {count} groups, but the data have the shape {values.shape}. Give a "
            "value, a column or a list for each group."
        )
    design = _spread(design, values.shape).ravel() if np.ndim(design) else design
    if not count:
        return Rows(values.ravel(), design)
    return Rows(values.ravel(), design, np.arange(values.size) % count, count)


def _spread(design: Any, shape: tuple[int, ...]) -> Floats:
    try:
        return np.broadcast_to(design, shape)
    except ValueError:
        raise OnePriorError(
            f"The data have the shape {shape}, but the family's trials, exposures or known values "
            f"have {np.shape(design)}. For new rows, make a Model of a new family and this prior."
        ) from None

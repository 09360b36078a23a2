"""Checks on a statistic, which is one number or an array with one for each test."""

import math
from typing import Any

import numpy as np

from oneprior.errors import OnePriorError

LARGEST = 1e100  # so that squares and products stay finite


def statistic(name: str, value: Any, *, above: float = -LARGEST, below: float = LARGEST) -> Any:
    """A float or an array of them, strictly between the bounds."""
    values = _floats(name, value)
    rule = "a finite number"
    if above > -LARGEST:
        rule += f" above {above:g}" if below == LARGEST else f" between {above:g} and {below:g}"
    require((above < values) & (values < below), f"{name} must be {rule}, not {{:g}}", values)
    return values


def count(name: str, value: Any, *, least: int = 0, why: str = "") -> Any:
    """A whole number or an array of them, held as floats."""
    values = _floats(name, value)
    require(abs(values) < 2**53, f"{name} must be a finite count, not {{:g}}", values)
    fault = f"{name} must be at least {least}, not {{:g}}"
    require(values >= least, f"{fault}: {why or 'a count cannot be negative'}", values)
    fault = f"{name} must be a whole number, not the fraction {{}}"
    require(values % 1 == 0, f"{fault}: give counts, not proportions or weights", values)
    return values


def matched(**values: Any) -> None:
    """Refuse arrays that do not broadcast together."""
    shapes = {name: value.shape for name, value in values.items() if isinstance(value, np.ndarray)}
    try:
        if len(shapes) > 1:
            np.broadcast_shapes(*shapes.values())
    except ValueError:
        sizes = ", ".join(f"{name} has the shape {shape}" for name, shape in shapes.items())
        raise OnePriorError(
            f"The arrays have unequal lengths: {sizes}. Give each one value per test, or a "
            "single number."
        ) from None


def require(holds: Any, message: str, *values: Any) -> None:
    """Raise the message, filled with the values at the first place where the condition fails."""
    if holds is True or np.all(holds):
        return
    shape = np.shape(holds)
    place = tuple(map(int, np.unravel_index(np.argmin(holds), shape)))
    where = f" (at index {', '.join(map(str, place))})" if place else ""
    culprits = (np.broadcast_to(value, shape)[place] for value in values)
    raise OnePriorError(f"{message.format(*culprits)}{where}.")


def _floats(name: str, value: Any) -> Any:
    if isinstance(value, float | int) and not isinstance(value, bool):
        return float(value) if abs(value) < 1e308 or value != value else math.inf
    try:
        values = np.asarray(value)
        if values.dtype.kind not in "iufO" or value is None or not values.size:
            raise TypeError
        values = values.astype(float, copy=False)
    except (TypeError, ValueError):
        raise OnePriorError(
            f"{name} must be a number or an array of numbers, not {value!r:.60}."
        ) from None
    return values if values.ndim else float(values)

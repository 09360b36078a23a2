"""Priors that need not integrate to one. A family gives each its meaning."""

import math
from numbers import Real

from oneprior.errors import OnePriorError
from oneprior.priors.base import Prior


class Reference(Prior):
    """A built-in family knows its parameter's range. For a Custom one, `low` and `high` give it."""

    def __init__(self, low: float | None = None, high: float | None = None) -> None:
        self.low = -math.inf if low is None else low
        self.high = math.inf if high is None else high
        if not (
            isinstance(self.low, Real) and isinstance(self.high, Real) and self.low < self.high
        ):
            raise OnePriorError(f"A range needs a low, {low!r}, below its high, {high!r}.")

    @property
    def bounded(self) -> bool:
        return (self.low, self.high) != (-math.inf, math.inf)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({f'{self.low:g}, {self.high:g}' if self.bounded else ''})"


class Flat(Reference):
    """A constant density, which is improper unless the range is bounded.

    >>> Flat(low=0)
    Flat(0, inf)
    """


class Jeffreys(Reference):
    """The density in proportion to the root of the determinant of the Fisher information.

    Parameters that each have this prior share one: that of their block of the information.

    >>> Jeffreys()
    Jeffreys()
    """

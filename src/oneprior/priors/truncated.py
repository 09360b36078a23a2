"""A law given that its value lies in an interval, or outside one."""

import math
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from oneprior.errors import OnePriorError
from oneprior.estimate import Estimate
from oneprior.numerics.line import Bulk
from oneprior.priors.bounded import Point, Uniform
from oneprior.priors.foreign import as_law
from oneprior.priors.kernels import Kernel
from oneprior.priors.law import Law
from oneprior.priors.mixture import Mixture
from oneprior.priors.numerical import Numerical, Piece, bulks_of, integral, overlap, pieces_of


class Truncated(Numerical):
    """The law given that low < x < high or, with `complement`, that x lies outside.

    `log_mass` is the log probability of that region before truncation, however far in a tail.

    >>> from oneprior.priors import Normal
    >>> round(Truncated(Normal(0, 1), low=0).mean(), 6)
    0.797885
    """

    law: Any
    low: float
    high: float
    complement: bool

    def __init__(
        self, law: Any, low: float = -math.inf, high: float = math.inf, complement: bool = False
    ) -> None:
        law = law if isinstance(law, Kernel) else as_law(law)
        if isinstance(law, Mixture | Point) or getattr(law, "batch", None):
            raise OnePriorError(
                f"Truncated takes the continuous law of one number, not {law!r}. Truncate each "
                "part, or restrict the model by an inequality."
            )
        if not (isinstance(low, Real) and isinstance(high, Real) and low < high):
            raise OnePriorError(f"Truncated's low, {low!r}, must be below its high, {high!r}.")
        self._set(law=law, low=float(low), high=float(high), complement=bool(complement))
        if not self.pieces:
            raise OnePriorError(f"{self!r} is empty: the law has no probability there.")

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.law, self.low, self.high, self.complement

    def __repr__(self) -> str:
        outside = ", complement=True" if self.complement else ""
        return f"Truncated({self.law!r}, {self.low:g}, {self.high:g}{outside})"

    @cached_property
    def pieces(self) -> list[Piece]:
        return overlap(pieces_of(self.law), region(self.low, self.high, self.complement))

    @property
    def bulks(self) -> list[Bulk]:
        return bulks_of(self.law)

    def log_kernel(self, x: Any) -> Any:
        return self.law.logpdf(x)

    @property
    def log_mass(self) -> float:
        return self.total.log

    @cached_property
    def total(self) -> Estimate:
        if isinstance(self.law, Law) and not isinstance(self.law, Numerical):
            logs = [_log_between(self.law, *piece) for piece in self.pieces]
            if not any(map(math.isnan, logs)):
                return Estimate(np.logaddexp.reduce(logs))
        return integral(self.log_kernel, self.pieces, self.bulks)


def truncate(law: Any, low: float, high: float, complement: bool = False) -> tuple[Any, Estimate]:
    """The truncated law in its simplest form, or None if it is empty, and the region's mass."""
    if isinstance(law, Mixture):
        return law.reweighted([truncate(part, low, high, complement) for part in law.laws])
    if isinstance(law, Point):
        inside = (low < law.value < high) != complement
        return (law, Estimate(0.0)) if inside else (None, Estimate(-math.inf))
    whole = pieces_of(law)
    kept = overlap(whole, region(low, high, complement))
    if not kept:
        return None, Estimate(-math.inf)
    if kept == whole and not isinstance(law, Kernel):
        return law, Estimate(0.0)
    if len(kept) == 1 and isinstance(law, Uniform):
        return Uniform(*kept[0]), Estimate(
            math.log((kept[0][1] - kept[0][0]) / (law.high - law.low))
        )
    if len(kept) == 1 and isinstance(law, Truncated):
        narrower = Truncated(law.law, *kept[0])
        return narrower, narrower.total / law.total
    cut = Truncated(law, *kept[0]) if len(kept) == 1 else Truncated(law, low, high, complement)
    return cut, cut.total


def region(low: float, high: float, complement: bool) -> list[Piece]:
    return [(-math.inf, low), (high, math.inf)] if complement else [(low, high)]


def _log_between(law: Law, low: float, high: float) -> float:
    """From the nearer tail's probabilities; NaN if they underflow or cancel."""
    outer, inner = law.logcdf(high), law.logcdf(low)
    if inner > -0.7:
        outer, inner = law.logsf(low), law.logsf(high)
    if not outer > -600 or inner - outer > -1e-4:
        return math.nan
    return outer + math.log(-math.expm1(inner - outer))

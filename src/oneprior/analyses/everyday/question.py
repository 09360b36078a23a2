"""The hypotheses about one effect that `alternative=` and `interval=` stand for."""

import math
from typing import Any, NamedTuple

from oneprior.errors import OnePriorError, unknown
from oneprior.numerics.links import LINE, Interval, Link, Region
from oneprior.priors.numerical import overlap
from oneprior.priors.truncated import region

SIDES = ("two-sided", "greater", "less")


class Question(NamedTuple):
    """A point null, and an alternative or the inside and outside of an interval.

    Each of those has its `regions` on the link's scale, and its bounds on the effect's own.
    """

    parameter: str
    null: float
    side: str
    bounds: Interval
    regions: dict[str, Region]

    def text(self, name: str) -> str | None:
        """The hypothesis as a constraint, or None for the full model."""
        if name == "null":
            return f"{self.parameter} = {_written(self.null)}"
        low, high = map(_written, self.bounds)
        if self.bounds == LINE:
            return None
        if math.inf in self.bounds:
            return f"{self.parameter} {'<' if name == 'outside' else '>'} {low}"
        if -math.inf in self.bounds:
            return f"{self.parameter} {'>' if name == 'outside' else '<'} {high}"
        return f"{'not ' if name == 'outside' else ''}{low} < {self.parameter} < {high}"

    def describe(self) -> str:
        texts = {name: self.text(name) for name in ("null", *self.regions)}
        return "; ".join(f"{name}: {text or 'any value'}" for name, text in texts.items())


def ask(parameter: str, link: Link, null: float, side: str, interval: Any) -> Question:
    if not isinstance(side, str) or side not in SIDES:
        raise unknown("alternative", side, SIDES)
    if interval is None:
        if side == "two-sided":
            return Question(parameter, null, side, LINE, {"alternative": [LINE]})
        bounds = (null, math.inf) if side == "greater" else (-math.inf, null)
        return Question(parameter, null, side, bounds, {"alternative": link.region([bounds])})
    if side != "two-sided":
        raise OnePriorError(
            f"Give alternative={side!r} or an interval, not both: an interval may be one-sided."
        )
    bounds = _bounds(parameter, link, interval)
    (inside,) = link.region([bounds])
    outside = overlap(region(*inside, complement=True), [LINE])
    return Question(parameter, null, side, bounds, {"inside": [inside], "outside": outside})


def _bounds(parameter: str, link: Link, interval: Any) -> Interval:
    """The ends, which are infinite where they are those of the effect's range or None."""
    try:
        ends = zip(() if isinstance(interval, str) else interval, LINE, strict=True)
        low, high = (float(limit if end is None else end) for end, limit in ends)
    except (TypeError, ValueError):
        low = high = math.nan
    if not low < high:
        raise OnePriorError(
            f"interval must be two numbers with the smaller first, not {interval!r}."
        )
    least, most = link.bounds
    if any(math.isfinite(end) and not least <= end <= most for end in (low, high)) or not (
        low < most and least < high
    ):
        raise OnePriorError(
            f"{parameter} lies between {least:g} and {most:g}, so the interval must too, unlike "
            f"{interval!r}."
        )
    bounds = -math.inf if low <= least else low, math.inf if high >= most else high
    if bounds == LINE:
        raise OnePriorError(
            f"The interval {interval!r} holds every value of {parameter}, so nothing is outside "
            "it. Leave it out, for the two-sided test."
        )
    return bounds


def _written(value: float) -> str:
    """As short as it can be and still read back exactly."""
    return repr(float(value)).removesuffix(".0")

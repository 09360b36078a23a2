"""The one exception, and the checks that many public edges share."""

import difflib
import math
from collections.abc import Iterable
from numbers import Integral, Real


class OnePriorError(ValueError):
    """Every error that oneprior raises on purpose."""


def listing(names: Iterable[object], most: int = 20) -> str:
    """Names in quotes, cut short when there are many."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def unknown(kind: str, name: object, known: Iterable[str]) -> OnePriorError:
    """The error for a name that is not among the known ones, with the nearest that is."""
    known = list(known)
    folded = {candidate.casefold(): candidate for candidate in known}
    near = difflib.get_close_matches(str(name).casefold(), folded, n=1)
    hint = f"Did you mean {folded[near[0]]!r}?" if near else f"Choose from {listing(known)}."
    return OnePriorError(f"There is no {kind} {name!r}. {hint if known else ''}".strip())


def whole(name: str, value: object, least: int) -> int:
    """The value as an int, if it is a whole number that is large enough."""
    if isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least:
        return int(value)
    raise OnePriorError(f"{name} must be a whole number, at least {least}, not {value!r}.")


def number(name: str, value: object, *, above: float, below: float = math.inf) -> float:
    """The value as a float, if it lies strictly between the bounds."""
    if isinstance(value, Real) and not isinstance(value, bool) and above < float(value) < below:
        return float(value)
    bounds = f"between {above:g} and {below:g}" if below < math.inf else f"above {above:g}"
    bounds = f" {bounds}" if above > -math.inf or below < math.inf else ""
    raise OnePriorError(f"{name} must be a finite number{bounds}, not {value!r}.")

"""Priors with the methods of a frozen SciPy distribution."""

import functools
import math
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from oneprior.effort import Seed, generator
from oneprior.errors import OnePriorError, number
from oneprior.priors.base import Prior, text

Size = int | tuple[int, ...] | None


class Distribution(Prior, ABC):
    """A frozen law that can be drawn from. Two are equal if they are written alike."""

    @property
    @abstractmethod
    def arguments(self) -> tuple[Any, ...]:
        """The arguments that make it, in order."""

    @abstractmethod
    def logpdf(self, x: Any) -> Any:
        """The log density, leaving out any atoms."""

    @abstractmethod
    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> Any:
        """Draws, with `size` as their leading axes."""

    def pdf(self, x: Any) -> Any:
        return np.exp(self.logpdf(x))

    def rvs(self, size: Size = None, rng: Seed = None, *, random_state: Seed = None) -> Any:
        """Draws, along new leading axes. `random_state` is SciPy's name for `rng`."""
        sizes = () if size is None else size if isinstance(size, tuple) else (size,)
        if not all(isinstance(n, int | np.integer) and n >= 0 for n in sizes):
            raise OnePriorError(f"size must be a whole number, or a tuple of them, not {size!r}.")
        return self.draw(sizes, generator(random_state if rng is None else rng))

    def _set(self, **fields: Any) -> None:
        vars(self).update(fields)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"{self!r} is frozen: make a new prior to change its {name}.")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(text, self.arguments))})"

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self) or len(self.arguments) != len(other.arguments):
            return False
        pairs = zip(self.arguments, other.arguments, strict=True)
        return all(
            np.array_equal(a, b) if np.ndarray in (type(a), type(b)) else a == b for a, b in pairs
        )

    def __hash__(self) -> int:
        return hash(type(self))


class Law(Distribution):
    """The law of one number, or of several independent ones, each treated on its own."""

    @property
    def batch(self) -> tuple[int, ...]:
        """The shape of the array of independent numbers: () for one."""
        return ()

    @abstractmethod
    def support(self) -> tuple[Any, Any]: ...

    @abstractmethod
    def cdf(self, x: Any) -> Any: ...

    @abstractmethod
    def ppf(self, q: Any) -> Any: ...

    @abstractmethod
    def mean(self) -> Any: ...

    @abstractmethod
    def var(self) -> Any: ...

    def sf(self, x: Any) -> Any:
        return 1 - self.cdf(x)

    def isf(self, q: Any) -> Any:
        return self.ppf(1 - np.asarray(q))

    def logpmf(self, x: Any) -> Any:
        """The log probability of exactly x."""
        return np.full(np.shape(x), -math.inf)[()]

    def pmf(self, x: Any) -> Any:
        return np.exp(self.logpmf(x))

    def logcdf(self, x: Any) -> Any:
        with np.errstate(divide="ignore"):
            return np.log(self.cdf(x))

    def logsf(self, x: Any) -> Any:
        with np.errstate(divide="ignore"):
            return np.log(self.sf(x))

    def std(self) -> Any:
        return plain(np.sqrt(self.var()))

    def median(self) -> Any:
        return plain(self.ppf(0.5))

    def interval(self, confidence: float = 0.95) -> tuple[Any, Any]:
        """The central interval with this probability."""
        tail = (1 - number("The interval's probability", confidence, above=0, below=1)) / 2
        return plain(self.ppf(tail)), plain(self.isf(tail))

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> Any:
        return self.ppf(rng.random(size + self.batch))

    def scipy(self) -> Any:
        """The same law as a frozen SciPy distribution."""
        raise OnePriorError(f"SciPy has no name for {self!r}, but it has SciPy's methods itself.")


class Textbook(Law):
    """A named law. A vector of hyperparameters gives one independent number per group."""

    fields: tuple[str, ...]

    def _set(self, **fields: Any) -> None:
        vars(self).update(fields)
        try:
            self.batch  # noqa: B018
        except ValueError:
            raise OnePriorError(f"The hyperparameters of {self!r} differ in length.") from None

    @property
    def arguments(self) -> tuple[Any, ...]:
        return tuple(getattr(self, field) for field in self.fields)

    @functools.cached_property
    def batch(self) -> tuple[int, ...]:
        shapes = [a.shape for a in self.arguments if isinstance(a, np.ndarray)]
        return np.broadcast_shapes(*shapes) if shapes else ()

    def __getitem__(self, group: Any) -> Self:
        """The marginal law of one group, or of several."""
        if not self.batch:
            raise IndexError(f"{self!r} is the law of one number.")
        return type(self)(*(np.broadcast_to(a, self.batch)[group] for a in self.arguments))

    def _each(self, value: Any) -> Any:
        """The value, once for each group."""
        return plain(value + np.zeros(self.batch))

    def _scipy(self, name: str, *shapes: Any, **placing: Any) -> Any:
        import scipy.stats

        return getattr(scipy.stats, name)(*shapes, **placing)


def plain(value: Any) -> Any:
    """A float in place of a NumPy scalar, which prints badly."""
    return value if np.ndim(value) else float(value)


def within(x: Any, low: Any, high: Any, log_density: Any) -> Any:
    """A function's values between the bounds, and log 0 elsewhere."""
    x = np.asarray(x, dtype=float)
    with np.errstate(all="ignore"):
        return np.where((x < low) | (x > high) | np.isinf(x), -math.inf, log_density(x))[()]


def invert(cdf: Any, q: Any, low: Any, high: Any) -> Any:
    """The least float between the bounds at which the cdf reaches q, so that atoms are hit.

    The search halves a range of integers that are in the order of the floats they stand for.
    """

    def value(rank: Any) -> Any:
        return np.copysign(np.asarray(np.abs(rank)).view(float), rank)

    q, *ends = np.broadcast_arrays(q, low, high)
    below, above = (
        np.where(end < 0, -1, 1) * np.asarray(np.abs(end), dtype=float).view(np.int64)
        for end in ends
    )
    for _ in range(64):
        middle = (below >> 1) + (above >> 1) + (below & above & 1)
        reached = cdf(value(middle)) >= q
        below = np.where(reached, below, np.minimum(middle + 1, above))
        above = np.where(reached, middle, above)
    return np.where(q == 1, high, value(above))[()]

"""Laws of several numbers together."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

import numpy as np

from oneprior.errors import OnePriorError, unknown
from oneprior.priors.law import Distribution, Law


class Joint(Distribution):
    """The law of an array. Indexing it, as `marginal` does, gives the law of one element."""

    @property
    @abstractmethod
    def event(self) -> tuple[int, ...]:
        """The array's shape."""

    @abstractmethod
    def mean(self) -> Any: ...

    @abstractmethod
    def _element(self, index: tuple[int, ...]) -> Law: ...

    def marginal(self, index: int | tuple[int, ...]) -> Law:
        """The law of one element."""
        places = index if isinstance(index, tuple) else (index,)
        pairs = zip(places, self.event, strict=False)
        if len(places) != len(self.event) or not all(
            isinstance(i, int | np.integer) and -n <= i < n for i, n in pairs
        ):
            raise OnePriorError(
                f"There is no element {index!r}: the shape is {self.event}, and indices start at 0."
            )
        return self._element(tuple(i % n for i, n in zip(places, self.event, strict=True)))

    def __getitem__(self, index: int | tuple[int, ...]) -> Law:
        return self.marginal(index)

    def __iter__(self) -> Iterator[Law]:
        return map(self._element, np.ndindex(self.event))

    def var(self) -> Any:
        return np.reshape([law.var() for law in self], self.event)

    def std(self) -> Any:
        return np.sqrt(self.var())

    def interval(self, confidence: float = 0.95) -> tuple[Any, Any]:
        """Each element's central interval, as two arrays."""
        low, high = np.transpose([law.interval(confidence) for law in self])
        return low.reshape(self.event), high.reshape(self.event)


class Keyed(Distribution):
    """The law of parts that have names. Indexing it, as `marginal` does, gives the law of one."""

    @property
    @abstractmethod
    def names(self) -> Collection[Any]: ...

    @abstractmethod
    def _part(self, name: Any) -> Any: ...

    def marginal(self, name: Any) -> Any:
        """The law of one part."""
        if name not in self.names:
            raise unknown("parameter", name, map(str, self.names))
        return self._part(name)

    def __getitem__(self, name: Any) -> Any:
        return self.marginal(name)

    def mean(self) -> Any:
        return self._each(lambda law: law.mean())

    def var(self) -> Any:
        return self._each(lambda law: law.var())

    def std(self) -> Any:
        return self._each(lambda law: law.std())

    def interval(self, confidence: float = 0.95) -> Any:
        return self._each(lambda law: law.interval(confidence))

    def _each(self, figure: Callable[[Any], Any]) -> Any:
        return {name: figure(self[name]) for name in self.names}


class Product(Keyed):
    """Independent laws, by position or by name. Values go in and out as tuples or dicts.

    >>> from oneprior.priors import Beta
    >>> Product(Beta(1, 2), Beta(3, 4))
    Beta(1, 2) x Beta(3, 4)
    """

    factors: dict[Any, Any]

    def __init__(self, *laws: Any, **named: Any) -> None:
        if bool(laws) == bool(named):
            raise OnePriorError("A Product takes its laws either all by position or all by name.")
        self._set(factors={**named, **dict(enumerate(laws))})

    @property
    def arguments(self) -> tuple[Any, ...]:
        return tuple(self.factors.items())

    def __repr__(self) -> str:
        if 0 in self.factors:
            return " x ".join(map(repr, self))
        return ", ".join(f"{name} ~ {law!r}" for name, law in self.factors.items())

    @property
    def names(self) -> Collection[Any]:
        return self.factors.keys()

    def _part(self, name: Any) -> Any:
        return self.factors[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.factors.values())

    def __len__(self) -> int:
        return len(self.factors)

    def logpdf(self, x: Any) -> Any:
        return sum(law.logpdf(x[key]) for key, law in self.factors.items())

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> Any:
        return self._each(lambda law: law.draw(size, rng))

    def _each(self, figure: Callable[[Any], Any]) -> Any:
        return tuple(map(figure, self)) if 0 in self.factors else super()._each(figure)


class Groups(Law):
    """One law for each group, independent: what a vector of hyperparameters says of one kind."""

    laws: tuple[Law, ...]

    def __init__(self, laws: Iterable[Law]) -> None:
        self._set(laws=tuple(laws))

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.laws

    @property
    def batch(self) -> tuple[int, ...]:
        return (len(self.laws),)

    def __repr__(self) -> str:
        return " x ".join(map(repr, self.laws))

    def __getitem__(self, group: int) -> Law:
        return self.laws[group]

    def support(self) -> tuple[Any, Any]:
        low, high = np.transpose([law.support() for law in self.laws])
        return low, high

    def logpdf(self, x: Any) -> Any:
        return self._each("logpdf", x)

    def logpmf(self, x: Any) -> Any:
        return self._each("logpmf", x)

    def cdf(self, x: Any) -> Any:
        return self._each("cdf", x)

    def ppf(self, q: Any) -> Any:
        return self._each("ppf", q)

    def mean(self) -> Any:
        return np.array([law.mean() for law in self.laws])

    def var(self) -> Any:
        return np.array([law.var() for law in self.laws])

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> Any:
        return np.stack([law.draw(size, rng) for law in self.laws], -1)

    def _each(self, method: str, x: Any) -> Any:
        x = x + np.zeros(self.batch)
        return np.stack([getattr(law, method)(x[..., i]) for i, law in enumerate(self.laws)], -1)

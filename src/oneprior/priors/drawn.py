"""Laws that are known by weighted draws."""

import math
from abc import abstractmethod
from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from oneprior.errors import OnePriorError
from oneprior.numerics import Floats
from oneprior.numerics.weights import effective, quantiles, resample
from oneprior.priors.joint import Keyed
from oneprior.priors.law import Law, plain

if TYPE_CHECKING:
    import pandas as pd


class Draws(NamedTuple):
    values: dict[str, Floats]
    weights: Floats
    reliable: bool = True


class Empirical(Law):
    """The law of a number, or of each element of an array. Its density is a kernel estimate."""

    draws: Floats
    weights: Floats

    def __init__(self, draws: Floats, weights: Floats | None = None) -> None:
        weights = np.ones(len(draws)) if weights is None else weights
        self._set(draws=draws, weights=weights / weights.sum())

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.draws, self.weights

    @property
    def batch(self) -> tuple[int, ...]:
        return self.draws.shape[1:]

    @property
    def error(self) -> Any:
        """The Monte Carlo error of the mean, if the draws were independent."""
        return self.std() / math.sqrt(effective(self.weights))

    def __repr__(self) -> str:
        mean, sd = (np.array2string(np.asarray(v), precision=4) for v in (self.mean(), self.std()))
        return f"Empirical(mean={mean}, sd={sd})"

    def __getitem__(self, index: Any) -> "Empirical":
        return Empirical(self.draws[(slice(None), *np.index_exp[index])], self.weights)

    def support(self) -> tuple[Any, Any]:
        return plain(self.draws.min(axis=0)), plain(self.draws.max(axis=0))

    def logpdf(self, x: Any) -> Any:
        low, high = self.interval(0.5)
        width = 0.7 * (high - low) * min(effective(self.weights), 4000) ** -0.2 + 1e-300
        centres = self.ppf(((np.arange(2000) + 0.5) / 2000).reshape(-1, *(1,) * len(self.batch)))
        gaps = (np.asarray(x)[..., None] - np.moveaxis(centres, 0, -1)) / np.asarray(width)[
            ..., None
        ]
        return plain(
            np.logaddexp.reduce(-(gaps**2) / 2, axis=-1)
            - np.log(2000 * width * math.sqrt(math.tau))
        )

    def cdf(self, x: Any) -> Any:
        return plain((np.moveaxis(self.draws, 0, -1) <= np.asarray(x)[..., None]) @ self.weights)

    def ppf(self, q: Any) -> Any:
        levels, which = np.unique(q, return_inverse=True)
        table = quantiles(self.draws.reshape(len(self.draws), -1), self.weights, levels)
        return plain(
            table[which.reshape(np.shape(q)), np.arange(table.shape[1]).reshape(self.batch)]
        )

    def mean(self) -> Any:
        return plain(np.tensordot(self.weights, self.draws, 1))

    def var(self) -> Any:
        return plain(np.tensordot(self.weights, (self.draws - Empirical.mean(self)) ** 2, 1))

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> Any:
        return self.draws[resample(self.weights, math.prod(size), rng).reshape(size)]


class Drawn(Keyed):
    """The joint law of named parameters."""

    stated: "Drawn | None" = None  # the prior that it was derived from

    @property
    @abstractmethod
    def sample(self) -> Draws: ...

    @property
    def arguments(self) -> tuple[Any, ...]:
        return (id(self),)

    @property
    def reliable(self) -> bool:
        """Whether the draws passed their diagnostics."""
        return self.sample.reliable

    @property
    def names(self) -> Collection[Any]:
        return self.sample.values.keys()

    def _part(self, name: Any) -> Any:
        return Empirical(self.sample.values[name], self.sample.weights)

    def logpdf(self, x: Any) -> Any:
        raise OnePriorError(
            f"This law is known by its draws and marginals, not a density: {self!r}."
        )

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> Any:
        chosen = resample(self.sample.weights, math.prod(size), rng).reshape(size)
        return {name: draws[chosen] for name, draws in self.sample.values.items()}

    def corr(self) -> "pd.DataFrame":
        """The correlations of all the elements: NaN for one that is fixed."""
        import pandas as pd

        labels, law = self._flat
        gaps = (law.draws - law.mean()) / np.where(np.ptp(law.draws, axis=0) > 0, law.std(), np.nan)
        return pd.DataFrame((gaps.T * law.weights) @ gaps, labels, labels)

    def summary(self, level: float = 0.95) -> "pd.DataFrame":
        """Each element's moments and quantiles, beside the stated prior's if that is proper."""
        import pandas as pd

        labels, law = self._flat
        lower, upper = law.interval(level)
        columns = {"mean": law.mean(), "sd": law.std(), "error": law.error}
        table = pd.DataFrame(
            columns | {"lower": lower, "median": law.median(), "upper": upper}, labels
        )
        try:
            stated = self.stated.summary(level) if self.stated else None
        except OnePriorError:
            return table
        shown = ["lower", "median", "upper"]
        return table if stated is None else table.join(stated[shown].add_prefix("stated "))

    def to_arviz(self, draws: int = 4000, rng: Any = 0) -> Any:
        """Resampled draws as ArviZ's posterior group, in one chain."""
        try:
            import xarray
        except ImportError:
            raise OnePriorError(
                'This needs ArviZ: install oneprior with the extra "arviz".'
            ) from None
        variables = {
            name: (["chain", "draw", *(f"{name}_dim_{k}" for k in range(x.ndim - 2))], x)
            for name, x in Drawn.draw(self, (1, draws), np.random.default_rng(rng)).items()
        }
        places = {"chain": [0], "draw": np.arange(draws)}
        return xarray.DataTree.from_dict({"posterior": xarray.Dataset(variables, places)})

    @cached_property
    def _flat(self) -> tuple[list[str], Empirical]:
        values, weights, _ = self.sample
        labels = [
            f"{name}{list(index) or ''}"
            for name, x in values.items()
            for index in np.ndindex(x.shape[1:])
        ]
        return labels, Empirical(
            np.hstack([x.reshape(len(x), -1) for x in values.values()]), weights
        )

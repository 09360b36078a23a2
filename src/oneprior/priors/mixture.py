"""A weighted average of laws."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oneprior.errors import OnePriorError
from oneprior.estimate import Estimate, sum_of
from oneprior.numerics import Floats
from oneprior.priors.base import numbers, text
from oneprior.priors.foreign import as_prior
from oneprior.priors.law import Law, invert, plain


class Mixture(Law):
    """One of several laws, chosen with probabilities in proportion to `weights`, or equal.

    With a Point among them, `pmf` gives the atom and `pdf` the density of the rest.

    >>> from oneprior.priors import Beta, Point
    >>> Mixture([Point(0.5), Beta(3, 1)], [3, 1])
    0.75 Point(0.5) + 0.25 Beta(3, 1)
    """

    laws: tuple[Any, ...]
    log_weights: Floats  # kept as logs: later data may revive a law whose weight has underflowed

    def __init__(self, laws: Iterable[Any], weights: ArrayLike | None = None) -> None:
        if not isinstance(laws, list | tuple) or not laws:
            raise OnePriorError(f"A Mixture needs a list of laws, not {laws!r}.")
        weights = np.ones(len(laws)) if weights is None else weights
        logs = np.log(np.atleast_1d(numbers("A Mixture's weight", weights, above=0, dimensions=1)))
        if len(logs) != len(laws):
            raise OnePriorError(f"The Mixture has {len(laws)} laws but {len(logs)} weights.")
        self._set(laws=tuple(map(as_prior, laws)), log_weights=logs - np.logaddexp.reduce(logs))
        if len({(getattr(law, "batch", ()), getattr(law, "event", ())) for law in self.laws}) > 1:
            raise OnePriorError(f"The laws of a Mixture must have one shape, unlike {self!r}.")

    @staticmethod
    def of(laws: Sequence[Any], log_weights: Any) -> Any:
        """The mixture of the laws whose weights are not zero, or the law if only one's is not."""
        logs = np.asarray(log_weights, dtype=float)
        kept = np.flatnonzero(logs > -math.inf)
        if len(kept) < 2:
            return laws[kept[0]] if len(kept) else None
        mixture = object.__new__(Mixture)
        logs = logs[kept] - np.logaddexp.reduce(logs)
        mixture._set(laws=tuple(laws[place] for place in kept.tolist()), log_weights=logs)
        return mixture

    def map(self, function: Callable[[Any], Any]) -> Any:
        """The mixture of a function of each law."""
        return Mixture.of([function(law) for law in self.laws], self.log_weights)

    def reweighted(self, parts: Sequence[tuple[Any, Estimate]]) -> tuple[Any, Estimate]:
        """The mixture of new laws, each weight times a factor; and the factors' average."""
        laws, factors = zip(*parts, strict=True)
        logs = self.log_weights + [factor.log for factor in factors]
        return Mixture.of(laws, logs), self.average(factors)

    def average(self, factors: Sequence[Estimate]) -> Estimate:
        """The weighted mean of one number for each law."""
        if len({factor.baseline for factor in factors}) > 1:
            raise OnePriorError("A Mixture's weights have no meaning if some laws are improper.")
        pairs = zip(factors, self.log_weights.tolist(), strict=True)
        return sum_of([replace(f, log=f.log + weight) for f, weight in pairs], independent=False)

    @property
    def weights(self) -> Floats:
        return np.exp(self.log_weights)

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.laws, self.log_weights

    @property
    def batch(self) -> tuple[int, ...]:
        return getattr(self.laws[0], "batch", ())

    def __repr__(self) -> str:
        shown = (f"({law!r})" if " x " in repr(law) else repr(law) for law in self.laws)
        return " + ".join(f"{text(w)} {law}" for w, law in zip(self.weights, shown, strict=True))

    def __getitem__(self, index: Any) -> Any:
        return self.map(lambda law: law[index])

    def support(self) -> tuple[Any, Any]:
        lows, highs = zip(*(law.support() for law in self.laws), strict=True)
        return plain(_stack(lows).min(0)), plain(_stack(highs).max(0))

    def logpdf(self, x: Any) -> Any:
        return self._log_sum([law.logpdf(x) for law in self.laws])

    def logpmf(self, x: Any) -> Any:
        return self._log_sum([law.logpmf(x) for law in self.laws])

    def cdf(self, x: Any) -> Any:
        return np.minimum(self._sum([law.cdf(x) for law in self.laws]), 1)

    def sf(self, x: Any) -> Any:
        return np.minimum(self._sum([law.sf(x) for law in self.laws]), 1)

    def ppf(self, q: Any) -> Any:
        quantiles = _stack([law.ppf(q) for law in self.laws])
        return invert(self.cdf, q, quantiles.min(0), quantiles.max(0))

    def mean(self) -> Any:
        return plain(self._sum([law.mean() for law in self.laws]))

    def var(self) -> Any:
        mean = self.mean()
        with np.errstate(invalid="ignore"):
            spread = self._sum([law.var() + (law.mean() - mean) ** 2 for law in self.laws])
        return plain(np.where(np.isinf(mean), math.inf, spread))

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> Any:
        chosen = rng.choice(len(self.laws), size, p=self.weights)
        return _pick([law.rvs(size, random_state=rng) for law in self.laws], np.asarray(chosen))

    def _sum(self, values: Sequence[Any]) -> Any:
        with np.errstate(invalid="ignore"):
            return np.tensordot(np.maximum(self.weights, 1e-300), _stack(values), 1)[()]

    def _log_sum(self, logs: Sequence[Any]) -> Any:
        return np.logaddexp.reduce(np.moveaxis(_stack(logs), 0, -1) + self.log_weights, axis=-1)


def _stack(values: Sequence[Any]) -> Floats:
    return np.array(np.broadcast_arrays(*values))


def _pick(draws: Sequence[Any], chosen: Any) -> Any:
    """From each law's draws, those for which it was chosen."""
    if isinstance(draws[0], dict):
        return {name: _pick([draw[name] for draw in draws], chosen) for name in draws[0]}
    if isinstance(draws[0], tuple):
        return tuple(_pick(part, chosen) for part in zip(*draws, strict=True))
    return _stack(draws)[(chosen, *np.indices(chosen.shape))]

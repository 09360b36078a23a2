"""The law of new data, averaged over draws of the parameters."""

from typing import Any

import jax
import numpy as np
from jax import numpy as jnp

from oneprior.errors import OnePriorError
from oneprior.priors.drawn import Empirical
from oneprior.priors.law import plain
from oneprior.smooth.compiled import trace
from oneprior.smooth.measure import Measure
from oneprior.smooth.observations import Observe
from oneprior.smooth.sites import bare

CELLS = 2**24  # of draws times rows


class Predictive(Empirical):
    """Densities and moments average exact ones. Quantiles come from simulated data."""

    _law: Any
    _discrete: bool
    _values: Any

    def __init__(self, prior: Measure, observe: Observe) -> None:
        def law(values: Any) -> Any:
            first, *others = observe(values)
            if others:
                raise OnePriorError("A predictive needs a model with just one observed variable.")
            return first.law

        def simulate(values: Any, key: Any) -> Any:
            discrete.append(law(values).support.is_discrete)
            return law(values).sample(key)

        discrete: list[bool] = []
        shape = trace(simulate, prior.program.shapes, jax.random.key(0))[1]
        (values, weights, _), room = prior.sample, max(CELLS // max(shape.size, 1), 2**9)
        if len(weights) > room:
            values, weights = prior.draw((room,), np.random.default_rng(0)), np.ones(room)
        self._set(_law=law, _discrete=discrete[0], _values=values)
        keys = jax.random.split(jax.random.key(0), len(weights))
        super().__init__(self._each(simulate, keys), weights)

    def __repr__(self) -> str:
        return f"Predictive(mean={np.round(self.mean(), 4).tolist()})"

    def logpdf(self, x: Any) -> Any:
        return np.full(np.shape(x), -np.inf)[()] if self._discrete else self._log_density(x)

    def logpmf(self, x: Any) -> Any:
        return self._log_density(x) if self._discrete else np.full(np.shape(x), -np.inf)[()]

    def mean(self) -> Any:
        try:
            return Empirical(self._each(lambda values: self._law(values).mean), self.weights).mean()
        except NotImplementedError:
            return super().mean()

    def var(self) -> Any:
        try:
            means, spreads = self._each(lambda v: (self._law(v).mean, self._law(v).variance))
            return Empirical(means, self.weights).var() + Empirical(spreads, self.weights).mean()
        except (NotImplementedError, ZeroDivisionError):
            return super().var()

    def _log_density(self, x: Any) -> Any:
        logs = self._each(lambda values, at: bare(self._law(values)).log_prob(at), x=np.asarray(x))
        return plain(
            np.logaddexp.reduce(np.moveaxis(logs, 0, -1) + np.log(self.weights + 1e-300), axis=-1)
        )

    def _each(self, function: Any, *more: Any, x: Any = None) -> Any:
        shared = () if x is None else (x,)
        with jax.enable_x64(True):
            axes = (0,) * (1 + len(more)) + (None,) * len(shared)
            found = jax.jit(jax.vmap(function, axes))(
                self._values, *more, *map(jnp.asarray, shared)
            )
        return jax.tree.map(np.asarray, found)

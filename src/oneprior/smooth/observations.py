"""The law of the data at given parameters, and its likelihood."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from jax import numpy as jnp
from numpyro import distributions as dist

from oneprior.smooth.program import Values
from oneprior.smooth.sites import bare


class Observation(NamedTuple):
    """A NumPyro distribution, the data if they are known, and how much each row counts."""

    name: str
    law: Any
    value: Any = None
    weight: Any = None

    @property
    def counts(self) -> Any:
        """How many rows share each element of the bare law."""
        inner, whole = bare(self.law), np.broadcast_shapes(self.law.shape(), np.shape(self.value))
        rows = whole[: len(whole) - len(inner.event_shape)]
        own = (1,) * (len(rows) - len(inner.batch_shape)) + inner.batch_shape
        if not np.ndim(self.weight):
            return math.prod(rows) / math.prod(own) * (1 if self.weight is None else self.weight)
        shared = tuple(axis for axis, size in enumerate(own) if size == 1)
        return jnp.broadcast_to(self.weight, rows).sum(shared).reshape(inner.batch_shape)


Observe = Callable[[Values], Sequence[Observation]]


def log_likelihood(observations: Sequence[Observation]) -> Any:
    """NaN where a probability or a rate is out of range, which NumPyro would quietly clip."""
    total = 0.0
    for _, law, value, weight in observations:
        if isinstance(bare(law), dist.BernoulliLogits) and weight is None:
            total += _sum_log_expit(
                jnp.ravel(jnp.broadcast_to(bare(law).logits, law.shape()) * (2 * value - 1))
            )
            continue
        logs = law.log_prob(value)
        total += jnp.sum(logs if weight is None else jnp.where(weight > 0, weight * logs, 0))
        for name, high in (("probs", 1 + 1e-9), ("rate", math.inf)):
            if (given := vars(bare(law)).get(name)) is not None:
                total = jnp.where(jnp.any((given < 0) | (given > high)), jnp.nan, total)
    return total


def _sum_log_expit(x: Any) -> Any:
    """Σ log expit(x). A logarithm costs far more than the rest, so eight rows share each."""
    x = jnp.pad(x, (0, -len(x) % 8), constant_values=1e3)
    factors = (1 + jnp.exp(jnp.where(x < 0, x, -x))).reshape(8, -1)
    return jnp.where(x < 0, x, 0).sum() - jnp.log(math.prod(factors)).sum()

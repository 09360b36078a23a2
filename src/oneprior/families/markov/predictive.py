"""The law of further observations."""

import math
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from oneprior.effort import Effort
from oneprior.errors import OnePriorError
from oneprior.estimate import Estimate
from oneprior.families.markov.derived import Factored
from oneprior.families.markov.integrand import DRAWS, Values
from oneprior.numerics import Floats
from oneprior.priors.joint import Joint
from oneprior.priors.law import Law

Likelihood = Callable[[Values, Any], Any]
FEW = 8  # outcomes, each of which is worth an integral of its own


class Source(Protocol):
    """A law for the parameters."""

    def parameters(self, size: int, rng: np.random.Generator) -> Values: ...

    def evidence(self, statistics: Any, effort: Effort) -> Estimate: ...


class Fixed(NamedTuple):
    """Known parameters."""

    values: Values
    log_likelihood: Likelihood

    def parameters(self, size: int, rng: np.random.Generator) -> Values:
        return {name: np.broadcast_to(x, (size, *x.shape)) for name, x in self.values.items()}

    def evidence(self, statistics: Any, effort: Effort) -> Estimate:
        return Estimate(self.log_likelihood(self.values, statistics))


class Predictive(Joint):
    """Exact where the prior is a product of named laws, and otherwise numerical."""

    law: Source
    shape: tuple[int, ...]
    n: int
    log_likelihood: Likelihood

    def __init__(self, law: Source, shape: tuple[int, ...], n: int) -> None:
        self._set(law=law, shape=shape, n=n)

    @abstractmethod
    def _statistics(self, x: Floats) -> Any:
        """Of one outcome, or of a stack of them."""

    @abstractmethod
    def _observe(self, values: Values, rng: np.random.Generator) -> Floats:
        """One outcome for each of a stack of parameters."""

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.law, self.n

    def __repr__(self) -> str:
        return f"Predictive(n={self.n}, mean={np.round(self.mean(), 4).tolist()})"

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> Any:
        values = self.law.parameters(math.prod(size), rng)
        return self._observe(values, rng).reshape(size + self.event)

    def _outcomes(self, x: Any) -> Floats:
        try:
            outcomes = np.asarray(x, dtype=float)
        except (TypeError, ValueError):
            raise OnePriorError(f"An outcome is an array of numbers, not {x!r}.") from None
        if outcomes.shape[-len(self.event) :] != self.event:
            raise OnePriorError(f"An outcome has the shape {self.event}, not {outcomes.shape}.")
        return outcomes

    def _log_density(self, x: Floats) -> Any:
        """Of the observations in the order that they came."""
        if isinstance(self.law, Factored):
            return self.law.kernel.log_evidence(self._statistics(x))
        outcomes = x.reshape(-1, *self.event)
        # An average over draws is quick, but it is rough in the tails and collapses as n grows.
        weigh = self._averaged if self.n == 1 and len(outcomes) > FEW else self._integrated
        logs = [weigh(self._statistics(outcome)) for outcome in outcomes]
        return np.reshape(logs, x.shape[: -len(self.event)])[()]

    def _integrated(self, statistics: Any) -> float:
        return self.law.evidence(statistics, Effort(tolerance=0.005, seed=0)).log

    def _averaged(self, statistics: Any) -> float:
        logs = self.log_likelihood(self._values, statistics)
        return np.logaddexp.reduce(logs) - math.log(len(logs))

    @cached_property
    def _values(self) -> Values:
        size = 1 if isinstance(self.law, Fixed) else self._size
        return self.law.parameters(size, np.random.default_rng(0))

    @cached_property
    def _simulated(self) -> Floats:
        return self.draw((self._size,), np.random.default_rng(0))

    @property
    def _size(self) -> int:
        return int(np.clip(2**23 // (math.prod(self.event) * self.shape[0]), 2**10, 4 * DRAWS))

    def _element(self, index: tuple[int, ...]) -> Law:
        from oneprior.priors.drawn import Empirical

        return Empirical(np.moveaxis(self._simulated, 0, -1)[index])

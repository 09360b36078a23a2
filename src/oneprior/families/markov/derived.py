"""The priors that rules derive for independence models.

Each has one law for each block of variables, so its values go in and out as tuples.
"""

import math
from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from oneprior.effort import Effort
from oneprior.errors import OnePriorError
from oneprior.estimate import Estimate
from oneprior.families.markov.integrand import Integrand, Values
from oneprior.families.markov.kernel import Kernel
from oneprior.priors import Product
from oneprior.priors.law import Distribution
from oneprior.rules import Rule


class Origin(NamedTuple):
    """The full model's law, and the rule that was applied to it."""

    full: Kernel
    rule: Rule

    def after(self, statistics: Any) -> "Origin":
        return Origin(self.full.after(statistics), self.rule)


class Derived(Distribution):
    """`structure` says which variables each block holds, and which it is conditioned on."""

    kernel: Kernel
    origin: Origin | None

    def __init__(self, kernel: Kernel, origin: Origin | None = None) -> None:
        self._set(kernel=kernel, origin=origin)

    @property
    def structure(self) -> str:
        return self.kernel.structure.describe()

    def describe(self) -> str:
        return f"{self!r}, for the variables {self.structure}"

    @abstractmethod
    def evidence(self, statistics: Any, effort: Effort) -> Estimate: ...

    @abstractmethod
    def after(self, statistics: Any) -> Any:
        """The posterior."""

    @abstractmethod
    def parameters(self, size: int, rng: np.random.Generator) -> Values:
        """Draws of the full family's parameters, which lie in the submodel."""

    def log_tilt(self, effort: Effort) -> Estimate:
        """The mean of the tilt under the untilted law."""
        return Estimate(0.0)

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> Any:
        values = self.parameters(math.prod(size), rng)
        return self.kernel.split({k: x.reshape(size + x.shape[1:]) for k, x in values.items()})


class Factored(Derived, Product):
    """Independent named laws. Everything about them has a closed form."""

    @cached_property
    def factors(self) -> dict[Any, Any]:  # type: ignore[override]
        return dict(enumerate(self.kernel.laws()))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Product) and self.factors == other.factors

    def __hash__(self) -> int:
        return hash(Product)

    def evidence(self, statistics: Any, effort: Effort) -> Estimate:
        return Estimate(self.kernel.log_evidence(statistics))

    def after(self, statistics: Any) -> Any:
        return named(self.kernel.after(statistics), self.origin and self.origin.after(statistics))

    def parameters(self, size: int, rng: np.random.Generator) -> Values:
        return self.kernel.draw(size, rng)


class Dependent(Derived):
    """Blocks that depend on each other. Indexing gives one's marginal law; `rvs` draws them all."""

    @abstractmethod
    def _integrand(self) -> Integrand: ...

    @cached_property
    def _sample(self) -> tuple[Values, bool]:
        return self._integrand().sample()

    @cached_property
    def marginals(self) -> Product:
        from oneprior.priors.drawn import Empirical

        def law(x: Any) -> Any:
            return Product(**{k: law(x[k]) for k in x}) if isinstance(x, dict) else Empirical(x)

        return Product(*map(law, self.kernel.split(self._sample[0])))

    @property
    def arguments(self) -> tuple[Any, ...]:
        return (id(self),)

    @property
    def reliable(self) -> bool:
        """Whether the draws passed their diagnostics."""
        return self._sample[1]

    def marginal(self, block: int) -> Any:
        return self.marginals[block]

    def __getitem__(self, block: int) -> Any:
        return self.marginals[block]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.marginals)

    def mean(self) -> Any:
        return self.marginals.mean()

    def var(self) -> Any:
        return self.marginals.var()

    def std(self) -> Any:
        return self.marginals.std()

    def interval(self, confidence: float = 0.95) -> Any:
        return self.marginals.interval(confidence)

    def logpdf(self, x: Any) -> Any:
        raise OnePriorError(
            f"This law is known by its draws and marginals, not a density: {self!r}."
        )

    def parameters(self, size: int, rng: np.random.Generator) -> Values:
        values = self._sample[0]
        chosen = rng.integers(len(next(iter(values.values()))), size=size)
        return {name: draws[chosen] for name, draws in values.items()}


class Tilted(Dependent):
    """What conditioning gives on a graph that has a path of four variables with no chord."""

    def __repr__(self) -> str:
        separators = ", ".join(dict.fromkeys(str(list(b.parents)) for b in self.kernel.tilts))
        return f"{Product(*self.kernel.laws())!r}, tilted by the margins {separators}"

    def log_tilt(self, effort: Effort) -> Estimate:
        return self._integrand().integral(effort)

    def evidence(self, statistics: Any, effort: Effort) -> Estimate:
        ratio = self.after(statistics).log_tilt(effort) / self.log_tilt(effort)
        return shifted(ratio, self.kernel.log_evidence(statistics))

    def after(self, statistics: Any) -> "Tilted":
        return Tilted(self.kernel.after(statistics), self.origin and self.origin.after(statistics))

    def _integrand(self) -> Integrand:
        return self.kernel.tilted()


class Projected(Dependent):
    """The law of the full parameter's projection, given the data that have been `seen`.

    Before any data its marginals are named laws and its draws are exact.
    """

    origin: Origin
    seen: Any

    def __init__(self, marginals: Kernel, origin: Origin, seen: Any = None) -> None:
        self._set(kernel=marginals, origin=origin, seen=seen)

    def __repr__(self) -> str:
        laws = " and ".join(map(repr, self.kernel.laws()))
        return f"{laws}, dependent" + ("" if self.seen is None else "; given the data")

    @cached_property
    def marginals(self) -> Product:
        if self.seen is None:
            return Product(*self.kernel.laws())
        return super().marginals

    @property
    def reliable(self) -> bool:
        return self.seen is None or super().reliable

    def evidence(self, statistics: Any, effort: Effort) -> Estimate:
        joint = self.after(statistics)._total(effort)
        return joint / self._total(effort)

    def after(self, statistics: Any) -> "Projected":
        if not statistics.n:
            return self
        seen = statistics if self.seen is None else self.seen.pooled(statistics)
        return Projected(self.kernel, self.origin, seen)

    def parameters(self, size: int, rng: np.random.Generator) -> Values:
        if self.seen is None:
            return self.origin.full.project(self.kernel, self.origin.rule, size, rng)
        return super().parameters(size, rng)

    def _total(self, effort: Effort) -> Estimate:
        if self.seen is None:
            return Estimate(0.0)
        full, rule = self.origin
        return full.projected_evidence(self.kernel, self.seen, rule, effort)

    def _integrand(self) -> Integrand:
        return self.origin.full.projected(self.kernel, self.seen, self.origin.rule)


def named(kernel: Kernel, origin: Origin | None = None) -> Any:
    """The prior that a kernel stands for."""
    if len(kernel.structure.blocks) == 1:
        return kernel.laws()[0]
    return Tilted(kernel, origin) if kernel.tilts else Factored(kernel, origin)


def shifted(estimate: Estimate, log: Any) -> Estimate:
    """The estimate times an exact number."""
    return Estimate(estimate.log + log, estimate.error, estimate.method, estimate.reliable)

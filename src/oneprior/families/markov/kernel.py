"""The mathematics that a family supplies, from which its derived priors are built."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from oneprior.effort import Effort
from oneprior.estimate import Estimate
from oneprior.families.markov.structure import Block, Structure
from oneprior.numerics import Floats
from oneprior.rules import Rule
from oneprior.submodels import Graph, Independent

Values = dict[str, Floats]  # the full family's parameters, with any leading axes
CELLS = 2**17  # points times coordinates, evaluated at a time
DRAWS = 2**15


class Integrand(NamedTuple):
    """A function of coordinates that are nearly standard normal, and the parameters there."""

    dim: int
    log_density: Callable[[Floats], Floats]
    values: Callable[[Floats, np.random.Generator], Values]
    cost: float  # nanoseconds for each point

    def integral(self, effort: Effort) -> Estimate:
        return self._integrate(effort).estimate

    def sample(self) -> tuple[Values, bool]:
        """Draws of equal weight, the same each time, and whether they can be relied on."""
        effort = Effort(seed=0)
        found = self._integrate(effort)
        points = found.equal(int(np.clip(2**21 // self.dim, 2**11, DRAWS)), effort.rng)
        return self.values(points, effort.rng), found.estimate.reliable

    def _integrate(self, effort: Effort) -> Any:
        from oneprior.estimators.integrate import integrate
        from oneprior.estimators.target import Target

        def logs(points: Floats) -> Floats:
            parts = np.array_split(points, points.size // CELLS + 1)
            return np.concatenate([self.log_density(part) for part in parts])

        return integrate(Target(self.dim, logs, np.asarray, cost=self.cost, unimodal=True), effort)


class Kernel(ABC):
    """An independent conjugate law for each block given its parents.

    Conditioning may leave the product tilted by a power of the law of some blocks' parents. Those
    blocks are `tilts`, and only `tilted` and `log_tilt` take account of them.
    """

    structure: Structure
    shape: tuple[int, ...]  # of one observation's table, or of its row
    tilts: tuple[Block, ...]

    @abstractmethod
    def laws(self) -> list[Any]:
        """Each block's named law."""

    @abstractmethod
    def split(self, values: Values) -> tuple[Any, ...]:
        """Each block's parameters, as its law has them."""

    @abstractmethod
    def holds(self, values: Values) -> bool:
        """Whether these parameters have the structure's independences."""

    @abstractmethod
    def draw(self, size: int, rng: np.random.Generator) -> Values: ...

    @abstractmethod
    def after(self, statistics: Any) -> Self:
        """The posterior."""

    @abstractmethod
    def log_evidence(self, statistics: Any) -> Any:
        """Of the observations in the order that they came, for one data set or a stack."""

    @abstractmethod
    def log_mass(self) -> float:
        """The integral of the density before it is normalised, which weighs a mixture's laws."""

    @abstractmethod
    def log_jeffreys(self, values: Values) -> Any:
        """Half the log determinant of one observation's information about the blocks."""

    @abstractmethod
    def log_tilt(self, values: Values) -> Any: ...

    @abstractmethod
    def tilted(self) -> Integrand:
        """The density times the tilt."""

    @abstractmethod
    def derive(self, structure: Structure, rule: Rule, submodel: Independent | Graph) -> Self:
        """A saturated kernel's law on a submodel; under a projection, each block's marginal law."""

    @abstractmethod
    def projected(self, marginals: Self, statistics: Any, rule: Rule) -> Integrand:
        """A saturated kernel's density, times the likelihood at the projection of each point."""

    @abstractmethod
    def project(self, marginals: Self, rule: Rule, size: int, rng: np.random.Generator) -> Values:
        """The projections of draws from a saturated kernel."""

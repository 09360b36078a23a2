"""The mathematics that a family supplies, from which its derived priors are built."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from oneprior.effort import Effort
from oneprior.estimate import Estimate
from oneprior.families.markov.integrand import Integrand, Values
from oneprior.families.markov.structure import Block, Structure
from oneprior.rules import Rule
from oneprior.submodels import Graph, Independent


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

    def projected_evidence(
        self, marginals: Self, statistics: Any, rule: Rule, effort: Effort
    ) -> Estimate:
        """The integral of `projected`."""
        return self.projected(marginals, statistics, rule).integral(effort)

    @abstractmethod
    def project(self, marginals: Self, rule: Rule, size: int, rng: np.random.Generator) -> Values:
        """The projections of draws from a saturated kernel."""

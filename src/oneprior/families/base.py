"""What a Model asks of its family."""

from abc import ABC, abstractmethod
from typing import Any

from oneprior.estimate import Estimate
from oneprior.priors.base import Prior
from oneprior.rules import Rule
from oneprior.submodels import Submodel


class Family(ABC):
    """How data arise given parameters."""

    @abstractmethod
    def bind(self, prior: Prior) -> Prior:
        """The prior with its defaults filled in, or an error if it does not suit this family."""

    @abstractmethod
    def evidence(self, prior: Prior, data: Any) -> Estimate:
        """The likelihood of the data, averaged over the prior."""

    @abstractmethod
    def restrict(self, prior: Prior, submodel: Submodel, rule: Rule) -> tuple["Family", Prior]:
        """The submodel's family, and the prior that the rule derives for it."""

"""What a Model asks of its family."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Self

from oneprior.effort import Effort
from oneprior.errors import OnePriorError
from oneprior.estimate import Estimate
from oneprior.priors.base import Prior
from oneprior.rules import JEFFREYS, KL, Condition, Rule
from oneprior.submodels import Submodel


class Family(ABC):
    """How data arise given parameters.

    A family overrides the methods for which it has a closed form. Where it has none it calls
    these, which take the general route through `smooth`.
    """

    @abstractmethod
    def bind(self, prior: Any) -> Prior:
        """The prior with its defaults filled in, or an error if it does not suit this family."""

    def changed(self, **attributes: Any) -> Self:
        """A copy with some attributes replaced."""
        family = copy.copy(self)
        vars(family).update(attributes)
        return family

    def spellings(self) -> Iterable[str]:
        """Names that a hypothesis may use without backticks, even if they are not plain words."""
        return ()

    def smooth(self, prior: Prior) -> tuple["Family", Prior]:
        """The same model as a Custom family, to which every rule and estimator applies."""
        raise OnePriorError(f"{self!r} has no closed form for this under the prior {prior!r}.")

    def evidence(self, prior: Prior, data: Any, effort: Effort) -> Estimate:
        """The likelihood of the data, averaged over the prior."""
        family, prior = self.smooth(prior)
        return family.evidence(prior, data, effort)

    def update(self, prior: Prior, data: Any, effort: Effort) -> tuple["Family", Prior]:
        """The family of further data, and the posterior."""
        family, prior = self.smooth(prior)
        return family.update(prior, data, effort)

    def predictive(self, prior: Prior, **design: Any) -> Any:
        """The law of the next observation, with the methods of a SciPy distribution."""
        family, prior = self.smooth(prior)
        return family.predictive(prior, **design)

    def marginal(self, prior: Any, parameter: str | None) -> Any:
        """The law of one parameter, or of all together."""
        if parameter is not None and not hasattr(prior, "__getitem__"):
            raise OnePriorError(f"The prior {prior!r} has no marginal law for {parameter!r}.")
        return prior if parameter is None else prior[parameter]

    def p_value(self, prior: Prior, data: Any, alternative: str) -> float:
        """The probability of data as extreme as these, in the direction of the alternative."""
        raise OnePriorError(
            f"A p-value needs a point hypothesis on the one parameter of a textbook family, not "
            f"{prior!r} in {self!r}."
        )

    def restrict(
        self, prior: Prior, submodel: Submodel, rule: Rule | None
    ) -> tuple["Family", Prior]:
        """The submodel's family, and the prior that the rule derives for it.

        With no rule, only a point or a pure inequality has an answer; `as_rule` refuses the rest.
        """
        family, prior = self.smooth(prior)
        return family.restrict(prior, submodel, rule)

    def rules(self, submodel: Submodel | str) -> list[Rule]:
        """The rules that `compare_rules` tries. Any of them may refuse a given submodel."""
        return [JEFFREYS, KL, Condition()]

    def log_invariantised(self, prior: Prior, value: Any) -> float:
        """The log of the prior's density against the Jeffreys measure of one observation."""
        raise OnePriorError(f"{self!r} has no closed form for the invariantised density.")

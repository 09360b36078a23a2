"""A normal linear model whose coefficients obey a hypothesis."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

from oneprior.effort import Effort
from oneprior.errors import OnePriorError
from oneprior.estimate import Estimate
from oneprior.families.base import Family
from oneprior.families.constrained.integrals import Integrals
from oneprior.families.constrained.mixture import Posterior
from oneprior.families.constrained.region import Complement, Region
from oneprior.numerics import Floats
from oneprior.priors import NormalInverseGamma, Prior
from oneprior.rules import JEFFREYS, Condition, Rule, as_rule
from oneprior.submodels import Constraint, Submodel


class Coefficients(Protocol):
    """A family's coefficients, of which the first is the intercept."""

    def functions(self, constraints: list[Constraint]) -> Mapping[str, Floats]:
        """What these hypotheses may name, as linear functions of the coefficients."""

    def posterior(self, prior: Any, data: Any) -> Posterior: ...


@dataclass(frozen=True, repr=False)
class Given(Prior):
    """A prior, conditioned on a hypothesis."""

    prior: Prior
    hypothesis: str

    def describe(self) -> str:
        return f"{self.prior.describe()}; given {self.hypothesis}"

    def __repr__(self) -> str:
        return f"{self.prior!r} given {self.hypothesis}"


class Constrained(Family):
    """What `restrict` makes of a linear model or an analysis of variance, given text."""

    def __init__(
        self, coefficients: Coefficients, submodel: Constraint | Complement, rule: Rule | None
    ) -> None:
        self._coefficients, self._submodel = coefficients, submodel
        stated = [submodel] if isinstance(submodel, Constraint) else list(submodel.constraints)
        self._names = coefficients.functions(stated)
        self._region = Region(submodel, self._names)
        count = len(self._region.equations)
        rule = as_rule(rule) if count else rule or JEFFREYS
        if rule not in (JEFFREYS, Condition()):
            raise OnePriorError(
                f"A hypothesis on coefficients is conditioned on, so {rule} does not apply to "
                f'{submodel.text!r}. Use rule="jeffreys".'
            )
        self._gain = count if rule == Condition() else 0

    def __repr__(self) -> str:
        return f"{self._coefficients!r} where {self._region.text}"

    def spellings(self) -> Iterable[str]:
        return self._names

    def bind(self, prior: Any) -> Prior:
        stated = prior.prior if isinstance(prior, Given) else prior
        if not isinstance(stated, NormalInverseGamma):
            if self._gain:
                raise OnePriorError(
                    "Under ordinary conditioning, an equation leaves a different improper prior on "
                    'sigma, so its Bayes factor would be arbitrary. Use rule="jeffreys".'
                )
            if self._region.rows[:, 0].any():
                raise OnePriorError(
                    f"The hypothesis {self._region.text!r} depends on the overall level of the "
                    "response, whose prior is flat, so it has no Bayes factor. Compare means with "
                    'each other, with weights that sum to zero, as in "a > (b + c) / 2".'
                )
        return Given(stated, self._region.text)

    def restrict(self, prior: Prior, submodel: Submodel, rule: Rule | None) -> tuple[Family, Prior]:
        both = [self._submodel, submodel]
        texts = [c.text for c in both if isinstance(c, Constraint) and not c.complement]
        if len(texts) < 2:
            raise OnePriorError(
                f"A model under {self._region.text!r} cannot be restricted by {submodel!r}. Start "
                "from the full model: drop terms first, and then state one hypothesis."
            )
        if rule is None and isinstance(submodel, Constraint) and not submodel.equalities:
            rule = Condition() if self._gain else JEFFREYS
        joint = Constraint(" and ".join(texts), self._names)
        return Constrained(self._coefficients, joint, rule), prior

    def evidence(self, prior: Prior, data: Any, effort: Effort) -> Estimate:
        return self.weigh(prior, data, effort)[0]

    def weigh(self, prior: Prior, data: Any, effort: Effort) -> tuple[Estimate, Estimate | None]:
        """The evidence, and the inequalities' prior mass unless that depends on σ."""
        assert isinstance(prior, Given)
        posterior = self._coefficients.posterior(prior.prior, data)
        evidence, mass = Integrals(posterior, self._region, self._gain, effort).evidence()
        return replace(evidence, baseline=posterior.baseline), mass

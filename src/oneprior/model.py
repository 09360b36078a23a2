"""A family and a prior."""

from dataclasses import dataclass, field
from typing import Any

from oneprior.errors import OnePriorError
from oneprior.estimate import Estimate
from oneprior.families.base import Family
from oneprior.priors.base import Prior
from oneprior.rules import Rule, as_rule
from oneprior.submodels import Submodel


@dataclass(frozen=True, eq=False)
class Model:
    """How the data arise given the parameters, and a prior for those parameters.

    A model may carry its `data`, as those of an analysis do. `rule` is the rule that derived
    its prior, or None if the prior was stated.

    >>> import oneprior as op
    >>> x = {"dose": [1, 2, 3, 4, 5, 6], "age": [30, 41, 25, 52, 47, 33]}
    >>> full = op.Model(op.families.Linear(x), op.priors.GPrior())
    >>> small = full.restrict(op.Keep(["dose"]), rule="jeffreys")
    >>> small.prior
    GPrior(g=6)
    >>> small.evidence([1.1, 1.9, 3.2, 3.9, 5.2, 5.8])
    43.48 relative to the intercept-only model
    """

    family: Family
    prior: Prior
    data: Any = field(default=None, repr=False, kw_only=True)
    rule: Rule | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.family, Family):
            raise OnePriorError(f"A Model needs a family from op.families, not {self.family!r}.")
        object.__setattr__(self, "prior", self.family.bind(self.prior))

    def restrict(self, submodel: Submodel, rule: Rule | str | None = None) -> "Model":
        """The submodel, with the prior that the rule derives from this model's."""
        chosen = as_rule(rule)
        family, prior = self.family.restrict(self.prior, submodel, chosen)
        return Model(family, prior, data=self.data, rule=chosen)

    def evidence(self, data: Any = None) -> Estimate:
        """The probability, or density, of the data with the parameters averaged out."""
        if data is None and self.data is None:
            raise OnePriorError("This model carries no data: call evidence(data).")
        return self.family.evidence(self.prior, self.data if data is None else data)

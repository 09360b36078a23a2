"""A family and a prior."""

from dataclasses import dataclass, field
from typing import Any

from oneprior.effort import Effort, Seed
from oneprior.errors import OnePriorError, unknown
from oneprior.estimate import Estimate
from oneprior.families.base import Family
from oneprior.rules import Rule, as_rule
from oneprior.submodels import Constraint, Submodel


@dataclass(frozen=True, eq=False)
class Model:
    """How the data arise given the parameters, and a prior for those parameters.

    A model may carry its `data`, as those of an analysis do. `rule` is the rule that derived
    its prior, or None if the prior was stated. A restriction's `origin` is the model and the
    submodel that it came from.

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
    prior: Any = None
    data: Any = field(default=None, repr=False, kw_only=True)
    rule: Rule | None = field(default=None, kw_only=True)
    origin: "tuple[Model, Submodel] | None" = field(default=None, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.family, Family):
            raise OnePriorError(f"A Model needs a family from op.families, not {self.family!r}.")
        object.__setattr__(self, "prior", self.family.bind(self.prior))

    def restrict(self, submodel: Submodel | str, rule: Rule | str | None = None) -> "Model":
        """The submodel, with the prior that the rule derives from this model's.

        A point needs no rule, since they all agree; nor does a pure inequality, which truncates.
        """
        chosen = None if rule is None else as_rule(rule)
        if not isinstance(submodel, Submodel):
            submodel = Constraint(submodel, self.family.spellings())
        family, prior = self.family.restrict(self.prior, submodel, chosen)
        chosen = getattr(prior, "rule", None) or chosen  # a hyperparameter leaves no choice
        return Model(family, prior, data=self.data, rule=chosen, origin=(self, submodel))

    def evidence(
        self,
        data: Any = None,
        *,
        method: str = "auto",
        tolerance: float | None = None,
        rng: Seed = None,
    ) -> Estimate:
        """The probability, or density, of the data with the parameters averaged out.

        Where there is no closed form, `method` names the estimator and `tolerance` is the
        standard error of the log to aim for.
        """
        return self.family.evidence(self.prior, self._data(data), Effort(method, tolerance, rng))

    def update(
        self,
        data: Any = None,
        *,
        method: str = "auto",
        tolerance: float | None = None,
        rng: Seed = None,
    ) -> "Model":
        """The model whose prior is the posterior after these data."""
        effort = Effort(method, tolerance, rng)
        return Model(*self.family.update(self.prior, self._data(data), effort), rule=self.rule)

    def predictive(self, **design: Any) -> Any:
        """The law of the next observation, with the methods of a SciPy distribution."""
        return self.family.predictive(self.prior, **design)

    def log_invariantised(self, value: Any) -> float:
        """The log of the prior's density against the Jeffreys measure, at these parameters.

        It does not depend on the parametrisation. Jeffreys conditioning keeps it, up to a constant.
        """
        return self.family.log_invariantised(self.prior, value)

    def marginal(self, parameter: str | None = None) -> Any:
        """The prior's law for one parameter, which needs no naming if it is the only one."""
        return self.family.marginal(self.prior, parameter)

    def p_value(self, data: Any = None, alternative: str = "two-sided") -> float:
        """The p-value of this point hypothesis, whose family is the sampling design.

        "greater" and "less" speak of the parameter, and "two-sided" doubles the smaller.
        """
        if alternative not in (sides := ["two-sided", "greater", "less"]):
            raise unknown("alternative", alternative, sides)
        return self.family.p_value(self.prior, self._data(data), alternative)

    def smooth(self) -> "Model":
        """The same model, taking the general route even where there is a closed form."""
        return Model(*self.family.smooth(self.prior), data=self.data, rule=self.rule)

    def _data(self, data: Any) -> Any:
        if data is None and self.data is None:
            raise OnePriorError("This model carries no data, so pass them in.")
        return self.data if data is None else data

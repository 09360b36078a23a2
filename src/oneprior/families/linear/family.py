"""The family of normal linear regressions on fixed columns."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from oneprior.effort import Effort
from oneprior.errors import OnePriorError, listing, unknown
from oneprior.estimate import Estimate
from oneprior.families.base import Family
from oneprior.families.constrained.family import Constrained
from oneprior.families.constrained.linear import LinearCoefficients
from oneprior.families.constrained.region import Complement
from oneprior.families.linear import conjugate, zellner
from oneprior.families.linear.columns import Columns, Response
from oneprior.families.linear.subsets import Subsets
from oneprior.priors import GPrior, NormalInverseGamma, Prior
from oneprior.priors.derived import Derived
from oneprior.priors.zellner import Zellner
from oneprior.rules import JEFFREYS, KL, Rule, as_rule
from oneprior.submodels import Constraint, Keep, Submodel

if TYPE_CHECKING:
    from oneprior.estimators import Integral

INTERCEPT = "Intercept"


class Linear(Family):
    """y ~ Normal(intercept + X slopes, σ²), with the columns of X fixed.

    `columns` maps names to vectors, as a data frame does. `terms` groups the columns that enter
    and leave together; by default each column is a term. The data are the vector y.

    >>> Linear({"dose": [1, 2, 3, 4], "age": [30, 41, 25, 52]})
    Linear(dose + age)
    """

    def __init__(
        self,
        columns: Mapping[str, ArrayLike] | Columns,
        terms: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        if not isinstance(columns, Columns):
            if not hasattr(columns, "items") or not list(columns):
                raise OnePriorError("Linear needs at least one column, in a dict or a data frame.")
            columns = Columns(columns)
        self._x = columns
        if terms is None:
            terms = {name: [name] for name in columns.vectors}
        self.terms = {term: tuple(names) for term, names in terms.items()}
        self.columns = [name for names in self.terms.values() for name in names]
        for name in self.columns:
            if name not in columns.vectors:
                raise unknown("column", name, columns.vectors)

    def __repr__(self) -> str:
        return f"Linear({' + '.join(self.terms) or '1'})"

    @property
    def n(self) -> int:
        return self._x.n

    @cached_property
    def basis(self) -> list[str]:
        """The columns that the intercept and the earlier columns do not determine."""
        return self._x.basis(self.columns)

    @property
    def dependent(self) -> list[str]:
        """The columns that are not in the basis."""
        basis = set(self.basis)
        return [name for name in self.columns if name not in basis]

    def keeping(self, terms: Iterable[str]) -> "Linear":
        """The family of these terms alone, in this order."""
        try:
            return Linear(self._x, {term: self.terms[term] for term in terms})
        except KeyError as missing:
            raise unknown("term", missing.args[0], self.terms) from None

    def positions(self, columns: Iterable[str]) -> list[int]:
        """Where the intercept and these columns stand among the coefficients."""
        places = {name: place for place, name in enumerate(self.columns, start=1)}
        return [0, *(places[name] for name in columns)]

    def observe(self, data: Any) -> Response:
        """The data, in a form that every submodel can use without reading the rows again."""
        return self._x.observe(data)

    def bind(self, prior: Prior) -> Prior:
        if isinstance(prior, NormalInverseGamma):
            names = [INTERCEPT, *self.columns]
            for part, values in (("mean", prior.loc), ("covariance", prior.covariance)):
                if values.ndim and len(values) != len(names):
                    raise OnePriorError(
                        f"The prior's {part} is for {len(values)} coefficients, but the model "
                        f"has {len(names)}: {listing(names)}, in that order."
                    )
        elif not isinstance(prior, Zellner | Derived):
            raise OnePriorError(
                "A linear regression takes GPrior(), ZellnerSiow(), HyperG(), HyperGN() or "
                f"NormalInverseGamma(...) from op.priors, not {prior!r}."
            )
        return GPrior(self.n) if prior == GPrior() else prior

    def spellings(self) -> list[str]:
        return [INTERCEPT, *self.columns]

    def restrict(self, prior: Prior, submodel: Submodel, rule: Rule | None) -> tuple[Family, Prior]:
        if isinstance(prior, Derived) and not (isinstance(submodel, Keep) and rule == KL):
            raise OnePriorError(
                'A projected NormalInverseGamma prior takes only op.Keep(terms) with rule="kl". '
                "For anything else, restrict the full model."
            )
        if isinstance(submodel, Constraint | Complement):
            return Constrained(LinearCoefficients(self), submodel, rule), prior
        if not isinstance(submodel, Keep):
            raise OnePriorError(f"Restrict this by op.Keep(terms) or text, not by {submodel!r}.")
        rule, wanted = as_rule(rule), self.keeping(submodel.terms).terms
        family = self.keeping(term for term in self.terms if term in wanted)
        if isinstance(prior, Zellner):
            return family, zellner.restrict(prior, len(self.basis) - len(family.basis), rule)
        if rule == KL:  # two projections make one
            same = isinstance(prior, Derived) or len(wanted) == len(self.terms)
            return family, prior if same else Derived(prior, self, rule)
        assert isinstance(prior, NormalInverseGamma)
        kept = self.positions(family.columns)
        return family, conjugate.restrict(prior, len(self.columns) + 1, kept, rule)

    def reorder(self, prior: Prior, terms: Iterable[str]) -> tuple["Linear", Prior]:
        """The same model with its terms in another order."""
        family = self.keeping(terms)
        if isinstance(prior, NormalInverseGamma):
            order = self.positions(family.columns)
            prior = conjugate.restrict(prior, len(order), order, JEFFREYS)
        return family, prior

    def subsets(self, prior: Prior, data: Any, rule: Rule) -> Subsets:
        """All the subsets of the columns at once, with the priors that the rule gives them."""
        scatter = self.observe(data).statistics(self.columns)
        if isinstance(prior, NormalInverseGamma):
            return conjugate.ConjugateSubsets(prior, scatter, rule)
        assert isinstance(prior, Zellner)
        if scatter.constant[-1]:
            raise OnePriorError("The response is constant, so a g-prior has no scale to go by.")
        return zellner.ZellnerSubsets(prior, scatter, rule)

    def integral(self, prior: Prior, data: Any, effort: Effort) -> "Integral":
        """The evidence, and draws of β and σ, for a NormalInverseGamma prior or its projection."""
        from oneprior.families.linear import projected

        whole, stated = (prior.full, prior.stated) if isinstance(prior, Derived) else (self, prior)
        whole, stated = whole.reorder(stated, self.terms | whole.terms)
        assert isinstance(stated, NormalInverseGamma)
        rows = self.observe(data).statistics(whole.columns).uncentred()
        found = projected.integral(stated, rows, self.n, len(self.columns) + 1, effort)
        exact = not isinstance(prior, Derived)
        return found._replace(estimate=self.evidence(prior, data, effort)) if exact else found

    def evidence(self, prior: Prior, data: Any, effort: Effort) -> Estimate:
        if isinstance(prior, Derived):
            return self.integral(prior, data, effort).estimate
        response, family = self.observe(data), self
        if isinstance(prior, Zellner):  # a prior on the column space, which a basis spans
            family = Linear(self._x, {name: [name] for name in self.basis})
        subsets = family.subsets(prior, response, JEFFREYS)
        if subsets.unbounded:
            raise OnePriorError(
                f"The response is an exact linear function of {listing(self.terms)}, so the "
                "evidence is infinite under a mixture of g-priors. If a predictor was computed "
                "from the response, leave it out; otherwise use GPrior, which stays finite."
            )
        return subsets.evidence()

"""The family of logistic, probit and Poisson regressions on fixed columns."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from oneprior.effort import Effort, Seed
from oneprior.errors import OnePriorError, listing
from oneprior.estimate import Estimate
from oneprior.families.base import Family
from oneprior.families.glm.counts import check_counts, check_trials, per_row
from oneprior.families.glm.importance import WIDEST, Importance
from oneprior.families.glm.likelihoods import likelihood_named
from oneprior.families.glm.problem import Problem
from oneprior.families.linear.family import INTERCEPT, Linear
from oneprior.numerics import Floats
from oneprior.priors import GPrior, Normal, Prior
from oneprior.priors.derived import Derived
from oneprior.priors.zellner import ZellnerMixture
from oneprior.rules import JEFFREYS, KL, Condition, Rule, as_rule
from oneprior.submodels import Keep, Submodel

if TYPE_CHECKING:
    from oneprior.estimators import Integral

DRAWS = 2**15  # weighted, from a posterior


class GLM(Family):
    """Counts whose mean is a function of offset + intercept + X slopes, with X fixed.

    `columns` and `terms` are as for `Linear`. `family` is "binomial", with the link "logit" or
    "probit", or "poisson". The data are the vector of counts.

    >>> import oneprior as op
    >>> family = op.families.GLM({"dose": [-1, 0, 1]}, "binomial", trials=10)
    >>> full = op.Model(family, op.priors.Normal(0, 2.5))
    >>> level = full.restrict(op.Keep([]), rule=op.Condition())
    >>> y = [1, 4, 9]
    >>> round((full.evidence(y, rng=0) / level.evidence(y, rng=0)).log, 1)
    6.0
    """

    def __init__(
        self,
        columns: Mapping[str, ArrayLike],
        family: str = "binomial",
        link: str | None = None,
        *,
        trials: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        terms: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        kind = likelihood_named(family, link)
        self.linear = Linear(columns, terms)
        n = self.linear.n
        self._vectors = {str(name): per_row(name, v, n) for name, v in columns.items()}
        if trials is not None and family != "binomial":
            raise OnePriorError("Poisson counts have no trials. Give log exposures as the offset.")
        totals = per_row("trials", 1 if trials is None else trials, n)
        check_trials(totals)
        self.likelihood = kind(totals, None if offset is None else per_row("offset", offset, n))

    def __repr__(self) -> str:
        terms = " + ".join(self.linear.terms) or "1"
        return f"GLM({terms}, {self.likelihood.family}, {self.likelihood.link})"

    @property
    def x(self) -> Floats:
        """The columns, as [column, row]."""
        return np.reshape([self._vectors[c] for c in self.linear.columns], (-1, self.linear.n))

    def keeping(self, terms: Iterable[str]) -> "GLM":
        """The family of these terms alone, in this order."""
        family = copy.copy(self)
        family.linear = self.linear.keeping(terms)
        return family

    def observe(self, data: Any) -> Floats:
        """The counts, checked."""
        y = per_row("y", data, self.linear.n, scalar=False)
        check_counts(y, self.likelihood, "y")
        return np.rint(y)

    def bind(self, prior: Prior) -> Prior:
        if isinstance(prior, Normal):
            names = [INTERCEPT, *self.linear.columns]
            if prior.batch not in ((), (len(names),)):
                raise OnePriorError(
                    f"The prior is for {prior.batch[-1]} coefficients, but the model has "
                    f"{len(names)}: {listing(names)}, in that order."
                )
        elif not isinstance(prior, GPrior | ZellnerMixture | Derived):
            raise OnePriorError(
                f"A {self.likelihood.title} regression takes ZellnerSiow(), GPrior(), HyperG(), "
                f"HyperGN() or Normal(0, sd) from op.priors, not {prior!r}."
            )
        return GPrior(self.likelihood.trials.sum()) if prior == GPrior() else prior

    def spellings(self) -> list[str]:
        return self.linear.spellings()

    def restrict(self, prior: Prior, submodel: Submodel, rule: Rule | None) -> tuple[Family, Prior]:
        if not isinstance(submodel, Keep):
            from oneprior.families.constrained.glm import ConstrainedGLM

            if isinstance(prior, Normal) and ConstrainedGLM.takes(self, submodel, rule):
                return ConstrainedGLM(self, submodel), prior
            return super().restrict(prior, submodel, rule)
        rule, wanted = as_rule(rule), self.linear.keeping(submodel.terms).terms
        family = self.keeping(term for term in self.linear.terms if term in wanted)
        if rule not in (Condition(), JEFFREYS, KL):
            return super().restrict(prior, submodel, rule)
        if len(wanted) == len(self.linear.terms):
            return self, prior
        if isinstance(prior, Derived):
            # Two steps make one, but for projections under a link that is not canonical.
            if rule == prior.rule and (rule == JEFFREYS or self.likelihood.link != "probit"):
                return family, prior
            return super().restrict(prior, submodel, rule)
        if rule == Condition():
            return family, self._picked(prior, family)
        return family, Derived(prior, self, rule)

    def smooth(self, prior: Prior) -> tuple[Family, Prior]:
        from oneprior.families.glm.smoothed import Smoothed

        if isinstance(prior, Derived):
            family, stated = prior.full.smooth(prior.stated)
            return family.restrict(stated, Keep(self.linear.terms), prior.rule)
        if not isinstance(prior, Normal):
            raise OnePriorError(
                f"{prior!r} is scaled by the counts of a GLM, so it gives only the evidence of "
                "submodels made by op.Keep. For anything else state op.priors.Normal(0, sd)."
            )
        names = [INTERCEPT, *self.linear.columns]
        laws = map(Normal, *(np.broadcast_to(v, len(names)) for v in (prior.loc, prior.scale)))
        smoothed = Smoothed(self)
        return smoothed, smoothed.bind(dict(zip(names, laws, strict=True)))

    def problem(self, prior: Prior, data: Any) -> Problem:
        """What it takes to work on this model and all its submodels."""
        return Problem(self.likelihood, self.observe(data), self.x, self.bind(prior))

    def evidence(self, prior: Prior, data: Any, effort: Effort) -> Estimate:
        if effort.method != "auto":
            return super().evidence(prior, data, effort)
        if isinstance(prior, Derived):
            return self.integral(prior, data, effort).estimate
        problem = self.problem(prior, data)
        return Importance.alone(problem, problem.basis(), effort)[1]

    def integral(self, prior: Prior, data: Any, effort: Effort) -> "Integral":
        """The evidence, and weighted draws of the coefficients with the intercept first.

        Under a g-prior, a column that the earlier ones determine has the coefficient zero.
        """
        from oneprior.estimators import Integral

        whole, stated, width = self, prior, len(self.linear.columns) + 1
        if isinstance(prior, Derived):
            whole = prior.full.keeping(self.linear.terms | prior.full.linear.terms)
            stated = prior.full._picked(prior.stated, whole)
        problem = whole.problem(stated, data)
        columns = problem.basis()
        kept = columns[columns < width]
        if isinstance(prior, Derived) and len(kept) < len(columns):
            from oneprior.families.glm import jeffreys, projected

            route = projected if prior.rule == KL else jeffreys
            estimate, points, weights = route.integral(problem, columns, len(kept), effort)
        else:
            sampler, estimate = Importance.alone(problem, kept, effort)
            points, weights = sampler.worth(effort.draws or DRAWS)
        draws = np.zeros((len(points), width))
        draws[:, kept] = problem.coefficients(kept, points)
        return Integral(estimate, draws, weights)

    def draws(self, prior: Prior, data: Any, size: int, rng: Seed = None) -> Floats:
        """Posterior draws [draw, coefficient] of equal weight, resampled from `integral`'s."""
        effort = Effort(tolerance=0.004, seed=rng, draws=4 * size)
        found = self.integral(prior, data, effort)
        if not found.estimate.reliable and len(self.linear.columns) >= WIDEST:
            raise OnePriorError(
                f"With {len(self.linear.columns):,} columns and {self.linear.n:,} rows the "
                "posterior is far from normal, and the limit for drawing from such a one is "
                f"{WIDEST - 1} columns. Average over the submodels, or use your own sampler."
            )
        return found.equal(size, effort.rng)

    def _picked(self, prior: Prior, family: "GLM") -> Prior:
        """The prior with its coefficients picked and ordered as in that family."""
        if not isinstance(prior, Normal) or not prior.batch:
            return prior
        kept = self.linear.positions(family.linear.columns)
        return Normal(prior.mean()[kept], prior.std()[kept])

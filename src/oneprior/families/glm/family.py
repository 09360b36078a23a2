"""The family of logistic, probit and Poisson regressions on fixed columns."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oneprior.effort import Effort, Seed, generator
from oneprior.errors import OnePriorError, listing
from oneprior.estimate import Estimate
from oneprior.families.base import Family
from oneprior.families.glm.counts import check_counts, check_trials, per_row
from oneprior.families.glm.importance import METHOD, PATIENT, TOLERANCE, Importance
from oneprior.families.glm.likelihoods import likelihood_named
from oneprior.families.glm.problem import Problem
from oneprior.families.linear.family import INTERCEPT, Linear
from oneprior.numerics import Floats, Ints
from oneprior.priors import GPrior, Normal, Prior
from oneprior.priors.zellner import ZellnerMixture
from oneprior.rules import Condition, Rule, as_rule
from oneprior.submodels import Keep, Submodel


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
        elif not isinstance(prior, GPrior | ZellnerMixture):
            raise OnePriorError(
                f"A {self.likelihood.title} regression takes ZellnerSiow(), GPrior(), HyperG(), "
                f"HyperGN() or Normal(0, sd) from op.priors, not {prior!r}."
            )
        return GPrior(self.likelihood.trials.sum()) if prior == GPrior() else prior

    def restrict(self, prior: Prior, submodel: Submodel, rule: Rule | None) -> tuple[Family, Prior]:
        if not isinstance(submodel, Keep) or as_rule(rule) != Condition():
            return super().restrict(prior, submodel, rule)
        wanted = self.linear.keeping(submodel.terms).terms
        family = self.keeping(term for term in self.linear.terms if term in wanted)
        if isinstance(prior, Normal) and prior.batch:
            kept = self.linear.positions(family.linear.columns)
            prior = Normal(prior.mean()[kept], prior.std()[kept])
        return family, prior

    def problem(self, prior: Prior, data: Any) -> Problem:
        """What it takes to work on this model and all its submodels."""
        return Problem(self.likelihood, self.observe(data), self.x, self.bind(prior))

    def evidence(self, prior: Prior, data: Any, effort: Effort) -> Estimate:
        if effort.method != "auto":
            return super().evidence(prior, data, effort)
        problem = self.problem(prior, data)
        sampler = Importance(problem, problem.basis()[None], effort.rng)
        target = np.array([effort.tolerance or TOLERANCE])
        logs, errors, sound = sampler.evidence(target, PATIENT if effort.tolerance else 1)
        return Estimate(logs[0], errors[0], METHOD, bool(sound[0]))

    def draws(self, prior: Prior, data: Any, size: int, rng: Seed = None) -> Floats:
        """Posterior draws [draw, coefficient], with the intercept first.

        Under a g-prior, a column that the earlier ones determine has the coefficient zero.
        """
        problem = self.problem(prior, data)
        columns: Ints = problem.basis()
        points = Importance(problem, columns[None], generator(rng)).resample(size)
        draws = np.zeros((size, problem.width))
        draws[:, columns] = problem.coefficients(columns, points)
        return draws

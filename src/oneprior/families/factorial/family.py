"""The family of an analysis of variance."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from oneprior.effort import Effort
from oneprior.errors import OnePriorError, listing, unknown
from oneprior.estimate import Estimate
from oneprior.estimators import Integral
from oneprior.estimators.lattice import integrate_hills
from oneprior.families.base import Family
from oneprior.families.constrained.family import Constrained
from oneprior.families.constrained.region import Complement
from oneprior.families.factorial.blocks import Blocks
from oneprior.families.factorial.posterior import FactorialPosterior
from oneprior.families.factorial.terms import Term
from oneprior.families.linear.scatter import ROUNDING, Scatter
from oneprior.numerics import Floats
from oneprior.numerics.triangles import norms
from oneprior.priors import Prior
from oneprior.priors.effects import Effects
from oneprior.rules import JEFFREYS, Rule, as_rule
from oneprior.submodels import Constraint, Keep, Submodel


@dataclass(frozen=True, eq=False)
class Response:
    """The vector y, which NumPy can read as such, and its statistics for each random part."""

    values: Floats
    terms: Sequence[Term]
    centre: float
    unit: float
    _blocks: dict[tuple[Term, ...], Blocks] = field(default_factory=dict)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.values, dtype=dtype, copy=copy)

    def blocks(self, terms: Sequence[Term]) -> Blocks:
        """Statistics that serve every model with the random terms that are among these."""
        key = tuple(term for term in self.terms if term in terms or not term.groups)
        if key not in self._blocks:
            self._blocks[key] = Blocks(key, (self.values - self.centre) / self.unit)
        return self._blocks[key]


class Factorial(Family):
    """y ~ Normal(grand mean + the effects of each term, σ²). `op.anova` builds these.

    Restrict it by op.Keep(terms), or by a hypothesis on its means as in `op.hypotheses`.
    """

    def __init__(self, design: Sequence[Term], terms: Sequence[Term] | None = None) -> None:
        self._design, self.terms = design, list(design if terms is None else terms)
        self.fixed = [term for term in self.terms if not term.groups]

    def __repr__(self) -> str:
        return f"Factorial({' + '.join(term.name for term in self.terms) or '1'})"

    def bind(self, prior: Any) -> Prior:
        if not isinstance(prior, Effects):
            raise OnePriorError(f"An analysis of variance takes op.priors.Effects, not {prior!r}.")
        return prior

    def observe(self, data: Any) -> Response:
        """The data, in a form that every submodel can use without reading the rows again."""
        if isinstance(data, Response) and data.terms is self._design:
            return data
        rows = len(self._design[0].cells)
        try:
            y = np.asarray(data, dtype=float)
        except (TypeError, ValueError):
            y = np.empty(0)
        if y.shape != (rows,) or not np.isfinite(y).all():
            raise OnePriorError(f"The data must be {rows:,} finite numbers, one for each row.")
        centre = float(y.mean())
        unit = float(norms(y - centre)) / math.sqrt(rows)
        if unit <= ROUNDING * abs(centre):
            raise OnePriorError("The response is constant, so there is nothing to explain.")
        return Response(y, self._design, centre, unit)

    def restrict(self, prior: Prior, submodel: Submodel, rule: Rule | None) -> tuple[Family, Prior]:
        if isinstance(submodel, Constraint | Complement):
            return Constrained(self, submodel, rule), prior
        if not isinstance(submodel, Keep):
            raise OnePriorError(f"Restrict this by op.Keep(terms) or text, not by {submodel!r}.")
        if as_rule(rule) != JEFFREYS:
            raise OnePriorError(
                f'An analysis of variance takes rule="jeffreys", not {as_rule(rule)}: ordinary '
                "conditioning would leave each model a different improper prior on sigma, and a "
                "projection is not available."
            )
        names = [term.name for term in self.terms]
        for name in submodel.terms:
            if name not in names:
                raise unknown("term", name, names)
        return Factorial(self._design, [t for t in self.terms if t.name in submodel.terms]), prior

    def evidence(self, prior: Prior, data: Any, effort: Effort) -> Estimate:
        return self.integrate(prior, data, effort).estimate

    def integrate(self, prior: Prior, data: Any, effort: Effort) -> Integral:
        """The evidence, and weighted points from the posterior of log g."""
        posterior = self.posterior(prior, data)
        found = integrate_hills(posterior.log_density, posterior.dim, effort, posterior.scouts)
        estimate = found.estimate if self.terms else Estimate(0.0)
        return found._replace(estimate=replace(estimate, baseline=posterior.baseline))

    def posterior(self, prior: Any, data: Any) -> FactorialPosterior:
        y, names = self.observe(data), [term.name for term in self.terms]
        slopes = [column for term in self.fixed if term.is_slope for column in term.values.T]
        if len(slopes) > 1 and len(Scatter.of(slopes).basis(range(len(slopes)))) < len(slopes):
            raise OnePriorError(f"The covariates in {listing(names)} are collinear. Drop one.")
        posterior = FactorialPosterior(self.terms, prior, y.blocks(self.terms), y.centre, y.unit)
        if posterior.unbounded:
            raise OnePriorError(
                f"The terms {listing(names)} fit the response exactly, as when it is constant "
                "within every group, so the evidence is infinite. Check for repeated rows, or for "
                "a column that was computed from the response."
            )
        return posterior

    # Linear functions of the intercept and the fixed effects

    def effects(self, term: Term) -> dict[tuple[str, ...], Floats]:
        """A term's effects or slopes, which are zero if the model lacks it."""
        widths = [1, *(t.width for t in self.fixed)]
        place = np.zeros((term.width, sum(widths)))
        if term in self.fixed:
            place = np.eye(*place.shape, k=sum(widths[: self.fixed.index(term) + 1]))
        return {levels: row @ place for levels, row in term.effects().items()}

    def means(self, term: Term) -> dict[tuple[str, ...], Floats]:
        """The means of a term's cells, with the levels of other factors weighted equally.

        For a term with a covariate, they are its slopes in those cells.
        """
        size = 1 + sum(t.width for t in self.fixed)
        means = {levels: np.eye(1, size)[0] * (not term.is_slope) for levels in term.effects()}
        needed = set(term.variables) - set(term.factors)
        for part in self.fixed:
            if needed <= set(part.variables) <= set(term.variables):
                places, effects = [*map(term.variables.index, part.variables)], self.effects(part)
                for levels, row in means.items():
                    row += effects[tuple(levels[place] for place in places)]
        return means

    def spellings(self) -> Iterable[str]:
        return self._meanings

    def functions(self, constraints: list[Constraint]) -> dict[str, Floats]:
        for parameter in (str(p) for constraint in constraints for p in constraint.parameters):
            if len(meanings := self._meanings.get(parameter, {})) > 1:
                raise OnePriorError(f"{parameter!r} could mean {listing(meanings)}. Write which.")
        if not self._meanings:
            raise OnePriorError(f"{self!r} has no fixed term for a hypothesis to be about.")
        return {name: next(iter(meanings.values())) for name, meanings in self._meanings.items()}

    @cached_property
    def _meanings(self) -> dict[str, dict[str, Floats]]:
        """Every name for a mean or a slope, with the functions that it could be, by full name."""
        names: dict[str, dict[str, Floats]] = {}
        for term in self.fixed:
            for levels, row in self.means(term).items():
                spellings = [
                    [f"{variable.name}[{level}]", level] if variable in term.factors else [level]
                    for variable, level in zip(term.variables, levels, strict=True)
                ]
                for parts in itertools.product(*spellings):
                    for order in itertools.permutations(parts):
                        names.setdefault(":".join(order), {})[term.spelt(levels)] = row
        return {name: {name: m[name]} if name in m else m for name, m in names.items()}

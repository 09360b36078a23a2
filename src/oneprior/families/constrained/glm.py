"""A generalised linear model whose coefficients have a normal prior and obey a hypothesis."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from oneprior.effort import Effort
from oneprior.estimate import Estimate, sum_of
from oneprior.estimators.lattice import integrate_hills
from oneprior.families.base import Family
from oneprior.families.constrained.family import Constrained, Given
from oneprior.families.constrained.linear import LinearCoefficients
from oneprior.families.constrained.polytope import Polytope, log_normal
from oneprior.families.constrained.region import Complement
from oneprior.numerics import Floats
from oneprior.priors import Prior
from oneprior.rules import Condition, Rule
from oneprior.submodels import Constraint, Submodel

if TYPE_CHECKING:
    from oneprior.families.glm.family import GLM


class ConstrainedGLM(Constrained):
    """Equations take ordinary conditioning. All but the evidence takes the general route."""

    def __init__(self, family: "GLM", submodel: Submodel) -> None:
        assert isinstance(submodel, Constraint | Complement)
        super().__init__(LinearCoefficients(family.linear), submodel, Condition())
        self._family = family

    @staticmethod
    def takes(family: "GLM", submodel: Submodel, rule: Rule | None) -> bool:
        """Whether this is a linear hypothesis, under a rule that keeps the prior normal."""
        if not isinstance(submodel, Constraint):
            return isinstance(submodel, Complement)
        named = [str(parameter) for parameter in submodel.parameters]
        ruled = rule == Condition() or not (rule or submodel.equalities)
        known = set(named) <= set(family.linear.spellings())
        return ruled and known and submodel.linear(named) is not None

    def __repr__(self) -> str:
        return f"{self._family!r} where {self._region.text}"

    def bind(self, prior: Any) -> Prior:
        return prior if isinstance(prior, Given) else Given(prior, self._region.text)

    def smooth(self, prior: Any) -> tuple[Family, Prior]:
        family, stated = self._family.smooth(prior.prior)
        rule = Condition() if len(self._region.equations) else None
        if isinstance(submodel := self._submodel, Complement):
            submodel = submodel.as_one()
        return family.restrict(stated, submodel, rule)

    def restrict(self, prior: Prior, submodel: Submodel, rule: Rule | None) -> tuple[Family, Prior]:
        return Family.restrict(self, prior, submodel, rule)

    def marginal(self, prior: Any, parameter: str | None) -> Any:
        family, prior = self.smooth(prior)
        return family.marginal(prior, parameter)

    def weigh(self, prior: Any, data: Any, effort: Effort) -> tuple[Estimate, Estimate]:
        problem = self._family.problem(prior.prior, data)
        columns, units = np.arange(problem.width)[None], np.append(1, problem.units)
        centre, sds = problem.means * units, np.append(problem.intercept_sd, problem.units)

        def log_prior(points: Floats) -> Floats:
            return log_normal((points - centre).T / sds[:, None]) - np.log(sds).sum()

        def log_posterior(points: Floats) -> Floats:
            likelihood = problem.log_likelihood(columns, points[None] / units)[0]
            return log_prior(points) + likelihood + problem.constant

        fit = problem.modes(columns)
        root = np.linalg.inv(fit.factors[0]) * units
        laplace = ConditionedNormal(fit.points[0] * units, root, self._region.equations)
        stated = ConditionedNormal(centre, np.diag(sds), self._region.equations)
        pieces = self._region.pieces
        mass = sum_of([stated.probability(piece, effort) for piece in pieces])
        total = sum_of([laplace.integral(log_posterior, piece, effort) for piece in pieces])
        return total / mass / Estimate(stated.log_density), mass


class ConditionedNormal:
    """The normal law with the covariance rootᵀ root, given some equations.

    `log_density` is that of the equations' values, at zero.
    """

    def __init__(self, centre: Floats, root: Floats, equations: Floats) -> None:
        turn, upper = np.linalg.qr(root @ equations[:, :-1].T, mode="complete")
        count = len(equations)
        scores = np.linalg.solve(upper[:count].T, -equations @ np.append(centre, 1))
        axes, volume = turn.T @ root, np.log(abs(np.diag(upper))).sum()
        self._centre, self._axes = centre + scores @ axes[:count], axes[count:]
        self.log_density = float(log_normal(scores) - volume)
        self._log_volume = np.linalg.slogdet(root)[1] - volume

    def probability(self, piece: Polytope, effort: Effort) -> Estimate:
        def log_density(points: Floats) -> Floats:
            return self._place(piece, points.T)[0]

        return integrate_hills(log_density, max(len(piece.basis) - 1, 0), effort).estimate

    def integral(
        self, function: Callable[[Floats], Floats], piece: Polytope, effort: Effort
    ) -> Estimate:
        """Of exp(function) over the piece, in coordinates that suit a function like this law."""
        count, axes = len(piece.basis), self._aligned(piece)

        def log_density(points: Floats) -> Floats:
            logs, inner = self._place(piece, points.T[:count])
            noise = np.vstack([inner, points.T[count:]])
            logs += self._log_volume - log_normal(inner)
            return logs + function(self._centre + noise.T @ axes)

        return integrate_hills(log_density, len(axes), effort).estimate

    def _aligned(self, piece: Polytope) -> Floats:
        """Axes of which the first k move the piece's first k coordinates, and no others do."""
        turn, upper = np.linalg.qr(self._axes @ piece.basis.T, mode="complete")
        turn[:, : len(piece.basis)] *= np.sign(np.diag(upper))
        return turn.T @ self._axes

    def _place(self, piece: Polytope, scores: Floats) -> tuple[Floats, Floats]:
        ones = np.ones(scores.shape[1])
        mean, root = piece.basis @ self._centre, self._aligned(piece) @ piece.basis.T
        return piece.place(np.outer(mean, ones), np.multiply.outer(root, ones), scores)

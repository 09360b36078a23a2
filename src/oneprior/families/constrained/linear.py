"""A regression's coefficients, as a mixture of normals."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from oneprior.effort import Effort
from oneprior.errors import OnePriorError, listing
from oneprior.families.constrained.mixture import (
    FURTHEST,
    NormalMixture,
    Normals,
    Posterior,
    Shrinkage,
)
from oneprior.families.linear.conjugate import imaginary
from oneprior.families.linear.scatter import Scatter
from oneprior.numerics import Floats
from oneprior.numerics.triangles import triangle
from oneprior.priors import GPrior, NormalInverseGamma
from oneprior.priors.zellner import ZellnerMixture
from oneprior.submodels import Constraint

if TYPE_CHECKING:
    from oneprior.families.linear.family import Linear


class LinearCoefficients:
    """The intercept and the slopes, by name."""

    def __init__(self, family: "Linear") -> None:
        self._family, self._names = family, family.spellings()

    def __repr__(self) -> str:
        return repr(self._family)

    def functions(self, constraints: list[Constraint]) -> dict[str, Floats]:
        return dict(zip(self._names, np.eye(len(self._names)), strict=True))

    def posterior(self, prior: Any, data: Any) -> Posterior:
        family = self._family
        scatter = family.observe(data).statistics(family.columns)
        whole = family.evidence(prior, data, Effort())  # refuses what has none
        if isinstance(prior, NormalInverseGamma):
            return ConjugatePosterior(prior, scatter, whole.log)
        if not isinstance(prior, GPrior | ZellnerMixture):
            raise OnePriorError(f"Test hypotheses in the full model, not under {prior!r}.")
        if family.dependent:
            raise OnePriorError(
                f"The other columns determine {listing(family.dependent)}, so the coefficients "
                "have no separate meaning. Test the hypotheses in a model without them."
            )
        return ZellnerPosterior(prior, scatter)


class ZellnerPosterior(Posterior):
    """The slopes alone: no hypothesis may involve the flat intercept."""

    baseline = "the intercept-only model"

    def __init__(self, prior: GPrior | ZellnerMixture, scatter: Scatter) -> None:
        n, factor = scatter.n, scatter.factor
        self._root = np.pad(np.linalg.inv(factor[:-1, :-1]), ((1, 0), (0, 0)))
        self._fit, self._residual, self.degrees = factor[:-1, -1], factor[-1, -1] ** 2, n - 1.0
        self._log_g = math.log(prior.g or n) if isinstance(prior, GPrior) else 0.0
        laws = [] if isinstance(prior, GPrior) else [prior]
        members = np.ones((len(laws), len(self._fit)))
        self._prior = Shrinkage(self._root * math.exp(self._log_g / 2), laws, members, n)
        self.dim = len(laws)

    def at(self, log_g: Floats, functions: Floats) -> Normals:
        g = np.exp(self._log_g + np.clip(log_g.sum(axis=1), -FURTHEST, FURTHEST))
        explained, root, shrinkage = self._fit @ self._fit, (functions @ self._root).T, g / (1 + g)
        squares = self._residual + explained / (1 + g)
        weight = self._prior.log_density(log_g) - len(self._fit) / 2 * np.log1p(g)
        weight -= self.degrees / 2 * np.log(squares / (self._residual + explained))
        mean = np.outer(self._fit @ root, shrinkage)
        return Normals(weight, mean, root[:, :, None] * np.sqrt(shrinkage), squares)

    def prior(self, functions: Floats) -> tuple[NormalMixture, list[int]]:
        return self._prior.of(functions)


class Conjugate(NormalMixture):
    """The normal-inverse-gamma law of a least-squares problem, given as a triangle [X y]."""

    dim = 0

    def __init__(self, rows: Floats, degrees: float, log_weight: float = 0.0) -> None:
        self.rows, self.degrees, self._log_weight = rows, degrees, log_weight
        self._root = np.linalg.inv(rows[:-1, :-1])

    def at(self, log_g: Floats, functions: Floats) -> Normals:
        root, ones = (functions @ self._root).T, np.ones(len(log_g))
        mean, squares = self.rows[:-1, -1] @ root, self.rows[-1, -1] ** 2
        parts = (self._log_weight, mean, root, squares)
        return Normals(*(np.multiply.outer(part, ones) for part in parts))


class ConjugatePosterior(Conjugate, Posterior):
    baseline = None

    def __init__(self, prior: NormalInverseGamma, scatter: Scatter, log_evidence: float) -> None:
        self._prior = Conjugate(triangle(imaginary(prior, len(scatter.means))), 2 * prior.shape)
        rows = triangle(np.vstack([self._prior.rows, scatter.uncentred()]))
        super().__init__(rows, 2 * prior.shape + scatter.n, log_evidence)

    def prior(self, functions: Floats) -> tuple[NormalMixture, list[int]]:
        return self._prior, []

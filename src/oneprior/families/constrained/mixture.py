"""What a hypothesis needs to know of a normal linear model."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from oneprior.numerics import Floats
from oneprior.priors.zellner import ZellnerMixture

FURTHEST = 60.0  # in log g; a likelihood is held level beyond


class Normals(NamedTuple):
    """The law of some linear functions of the coefficients, at each of n values of g.

    Given σ² they are Normal(mean, σ² rootᵀ root), and σ² is `squares` over a chi-squared variable.
    """

    log_weight: Floats  # [n], a density in log g
    mean: Floats  # [function, n]
    root: Floats  # [coefficient, function, n]
    squares: Floats  # [n]


class NormalMixture(Protocol):
    """A law of the coefficients that is normal-inverse-gamma given `dim` values of g."""

    dim: int
    degrees: float  # of the chi-squared variable; 0 if log σ is flat

    def at(self, log_g: Floats, functions: Floats) -> Normals:
        """`log_g` has a row for each point, and `functions` a column for each coefficient."""


class Posterior(NormalMixture, Protocol):
    """A mixture whose weights integrate to the evidence."""

    baseline: str | None

    def scouts(self, mode: Floats) -> Floats:
        """Points that may lie on other hills. A mode starts with log g, and the rest is kept."""
        return np.empty((0, len(mode)))

    def prior(self, functions: Floats) -> tuple[NormalMixture, list[int]]:
        """The prior of these functions, and which of the g it has."""


class Shrinkage(NormalMixture):
    """A prior under which the coefficients are `root` times standard normals times σ √g.

    `members` flags the normals that each g scales, and `laws` are those of g for `n` rows. With
    no laws, `root` includes the fixed √g.
    """

    degrees = 0.0

    def __init__(
        self, root: Floats, laws: Sequence[ZellnerMixture], members: Floats, n: int = 1
    ) -> None:
        self.dim, self._root, self._laws, self._members, self._n = len(laws), root, laws, members, n

    def log_density(self, log_g: Floats) -> Floats:
        logs = (law.log_density(x, self._n) for law, x in zip(self._laws, log_g.T, strict=True))
        return sum(logs, np.zeros(len(log_g)))

    def at(self, log_g: Floats, functions: Floats) -> Normals:
        spreads = np.exp(self._members.T @ np.clip(log_g.T, -FURTHEST, FURTHEST) / 2)
        root = (functions @ self._root).T[:, :, None] * spreads[:, None]
        zeros = np.zeros(root.shape[1:])
        return Normals(self.log_density(log_g), zeros, root, zeros[0])

    def of(self, functions: Floats) -> tuple["Shrinkage", list[int]]:
        """The same law without each g that these functions do not depend on, and those it has."""
        loads = self._members @ abs(functions @ self._root).T
        used = np.flatnonzero((loads > 1e-12 * loads.sum(axis=0)).any(axis=1)).tolist()
        laws = [self._laws[k] for k in used]
        return Shrinkage(self._root, laws, self._members[used], self._n), used

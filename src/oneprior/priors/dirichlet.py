"""The conjugate prior for the probabilities of a table's cells."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from oneprior.errors import OnePriorError
from oneprior.numerics import Floats
from oneprior.priors.base import numbers, text
from oneprior.priors.bounded import Beta
from oneprior.priors.joint import Joint
from oneprior.priors.law import Law


class Dirichlet(Joint):
    """The density in proportion to ∏ θ^(alpha − 1), over an array of probabilities that sum to 1.

    >>> cells = Dirichlet([[3, 2], [1.5, 4]])
    >>> cells.margin(0), cells[0, 1]
    (Dirichlet(5, 5.5), Beta(2, 8.5))
    """

    alpha: Floats

    def __init__(self, alpha: ArrayLike, *more: float) -> None:
        self._set(alpha=numbers("Dirichlet's alpha", [alpha, *more] if more else alpha, above=0))
        if not np.ndim(self.alpha):
            raise OnePriorError(
                f"Dirichlet needs one alpha for each cell, not just {alpha!r}. For a 2 x 3 table, "
                f"write Dirichlet(np.full((2, 3), {alpha!r}))."
            )

    @property
    def arguments(self) -> tuple[Any, ...]:
        return (self.alpha,)

    @property
    def event(self) -> tuple[int, ...]:
        return self.alpha.shape

    def __repr__(self) -> str:
        written = text(self.alpha)
        return f"Dirichlet({written[1:-1] if self.alpha.ndim == 1 else written})"

    def margin(self, *axes: int) -> "Dirichlet":
        """The law of the margin that keeps these axes, in the table's order."""
        if not axes or not set(axes) <= set(range(self.alpha.ndim)):
            raise OnePriorError(f"The axes run from 0 to {self.alpha.ndim - 1}, unlike {axes}.")
        return Dirichlet(self.alpha.sum(tuple(set(range(self.alpha.ndim)) - set(axes))))

    def logpdf(self, x: Any) -> Any:
        x, cells = np.asarray(x, dtype=float), tuple(range(-self.alpha.ndim, 0))
        if x.shape[-self.alpha.ndim :] != self.event:
            raise OnePriorError(f"The probabilities have the shape {x.shape}, not {self.event}.")
        constant = special.gammaln(self.alpha.sum()) - special.gammaln(self.alpha).sum()
        inside = (x >= 0).all(cells) & (np.abs(x.sum(cells) - 1) < 1e-9)
        with np.errstate(invalid="ignore"):
            log_density = special.xlogy(self.alpha - 1, x).sum(cells) + constant
        return np.where(inside, log_density, -math.inf)[()]

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> Any:
        return rng.dirichlet(self.alpha.ravel(), size).reshape(size + self.event)

    def mean(self) -> Floats:
        return self.alpha / self.alpha.sum()

    def cov(self) -> Floats:
        """The covariance of the cells, taken row by row."""
        mean = self.mean().ravel()
        return (np.diag(mean) - np.outer(mean, mean)) / (self.alpha.sum() + 1)

    def _element(self, index: tuple[int, ...]) -> Beta:
        return Beta(self.alpha[index], self.alpha.sum() - self.alpha[index])

    def scipy(self) -> Any:
        """The law of the cells, taken row by row, as a frozen SciPy distribution."""
        import scipy.stats

        return scipy.stats.dirichlet(self.alpha.ravel())


class ConditionalDirichlet(Joint):
    """An independent Dirichlet law for each cell of the first `given` axes of `alpha`.

    >>> ConditionalDirichlet([[3, 2], [1.5, 4]])
    [Dirichlet(3, 2), Dirichlet(1.5, 4)]
    """

    alpha: Floats
    given: int

    def __init__(self, alpha: ArrayLike, given: int = 1) -> None:
        self._set(alpha=numbers("Dirichlet's alpha", alpha, above=0), given=given)
        if not 0 < given < np.ndim(self.alpha):
            raise OnePriorError(f"alpha has {np.ndim(self.alpha)} axes: {given} cannot be given.")

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.alpha, self.given

    @property
    def event(self) -> tuple[int, ...]:
        return self.alpha.shape

    def __repr__(self) -> str:
        return f"[{', '.join(map(repr, self._laws.values()))}]"

    def at(self, *cell: int) -> Dirichlet:
        """The law given this cell."""
        if cell not in self._laws:
            raise OnePriorError(f"The given axes have the shape {self._cells}, and no cell {cell}.")
        return self._laws[cell]

    def logpdf(self, x: Any) -> Any:
        x, rest = np.asarray(x, dtype=float), (slice(None),) * (self.alpha.ndim - self.given)
        if x.shape[-self.alpha.ndim :] != self.event:
            raise OnePriorError(f"The probabilities have the shape {x.shape}, not {self.event}.")
        return sum(law.logpdf(x[(..., *cell, *rest)]) for cell, law in self._laws.items())

    def draw(self, size: tuple[int, ...], rng: np.random.Generator) -> Any:
        draws = [law.draw(size, rng) for law in self._laws.values()]
        return np.stack(draws, len(size)).reshape(size + self.event)

    def mean(self) -> Floats:
        return np.reshape([law.mean() for law in self._laws.values()], self.event)

    def _element(self, index: tuple[int, ...]) -> Law:
        return self._laws[index[: self.given]][index[self.given :]]

    @property
    def _cells(self) -> tuple[int, ...]:
        return self.event[: self.given]

    @cached_property
    def _laws(self) -> dict[tuple[int, ...], Dirichlet]:
        return {cell: Dirichlet(self.alpha[cell]) for cell in np.ndindex(self._cells)}

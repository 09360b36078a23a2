"""The conjugate prior for the probabilities of a table's cells."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from oneprior.errors import OnePriorError
from oneprior.numerics import Floats
from oneprior.priors.base import numbers, text
from oneprior.priors.bounded import Beta
from oneprior.priors.joint import Joint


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

"""Counts in the cells of a table."""

import itertools
import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from scipy.special import xlogy

from oneprior.errors import OnePriorError
from oneprior.families.base import Family
from oneprior.families.markov.derived import Factored
from oneprior.families.markov.family import Markov, Stated, Unsized
from oneprior.families.markov.integrand import Values
from oneprior.families.markov.predictive import Predictive, Source
from oneprior.families.markov.structure import Structure
from oneprior.families.table.cells import Counts, Shape, gather, whole_numbers
from oneprior.families.table.kernel import RULES, Dirichlets
from oneprior.numerics import Floats
from oneprior.numerics.gammas import log_multinomial
from oneprior.priors import Dirichlet, Jeffreys, Prior
from oneprior.priors.base import numbers, text
from oneprior.priors.foreign import Frozen
from oneprior.priors.improper import Reference
from oneprior.priors.law import Law


class Table(Markov):
    """Observations fall in the cells of an array with the probabilities `theta`.

    The data are the table of counts, whose total is fixed. With `sequence=True` they are the cell
    of each observation in turn, as a row of indices, and carry no multinomial coefficient. The
    conjugate prior is a Dirichlet of the table's shape. Jeffreys() and Flat() take that from
    `shape` or from the data. `names` lets submodels call the axes by name.

    >>> import oneprior as op
    >>> table = op.Model(Table(), op.priors.Dirichlet([[3, 2], [1.5, 4]]))
    >>> table.restrict(op.Independent(0, 1), rule="jeffreys").prior
    Dirichlet(4.5, 5) x Dirichlet(4, 5.5)
    >>> table.update([[30, 18], [22, 41]]).prior
    Dirichlet([[33, 20], [23.5, 45]])
    """

    parameters, named_rules = ("theta",), RULES

    def __init__(
        self,
        shape: int | Iterable[int] | None = None,
        *,
        names: Iterable[Hashable] | None = None,
        sequence: bool = False,
    ) -> None:
        super().__init__(names)
        self.shape, self.sequence = None, sequence
        if shape is not None:
            lengths = np.atleast_1d(whole_numbers("A table's lengths", shape))
            if lengths.ndim > 1 or not lengths.size or not lengths.all():
                raise OnePriorError(f"shape must give each axis's length, unlike {shape!r}.")
            self.shape = tuple(map(int, lengths))

    def __repr__(self) -> str:
        return "Table(sequence=True)" if self.sequence else "Table()"

    def kernel(self, prior: Any) -> Dirichlets:
        if not isinstance(prior, Dirichlet):
            raise OnePriorError(
                "A Table takes a Dirichlet prior with an alpha for each cell, a Mixture of them, "
                f'Jeffreys(), Flat(), a Point or {{"theta": law}}, not {prior!r}.'
            )
        if self.shape not in (None, prior.event):
            raise OnePriorError(f"The table has the shape {self.shape}, unlike {prior!r}.")
        return Dirichlets.saturated(prior.alpha)

    def side_by_side(self, laws: list[Any]) -> Dirichlets:
        parts = [Table().kernel(law) for law in laws]
        structure = Structure.apart([len(part.shape) for part in parts])
        shape = sum((part.shape for part in parts), ())
        return Dirichlets(structure, shape, tuple(part.alphas[0] for part in parts))

    def derived(self, prior: Any) -> Any:
        law = super().derived(prior)
        return law if isinstance(law.kernel, Dirichlets) else self.kernel(prior)

    def point(self, value: Any) -> Values:
        theta = np.asarray(numbers("theta", value["theta"] if isinstance(value, dict) else value))
        if not theta.ndim or theta.min() < 0 or abs(theta.sum() - 1) > 1e-9:
            raise OnePriorError(
                f"theta must be an array of probabilities that add up to 1, not {text(theta)}."
            )
        return {"theta": theta}

    def statistics(self, data: Any, shape: Shape | None) -> Counts:
        if isinstance(data, Counts):
            return data
        shape = shape or self.shape
        if self.sequence:
            return Counts(_tally(whole_numbers("The cells' indices", data), shape))
        counts = whole_numbers("The counts", data)
        if counts.shape != (shape or counts.shape) or not counts.ndim or not counts.size:
            raise OnePriorError(
                f"The counts have the shape {counts.shape}, not {shape or 'that of a table'}. "
                "If they are the cell of each observation, use Table(sequence=True)."
            )
        return Counts.unordered(counts)

    def ways(self, shape: Shape) -> int:
        return len(shape)

    def log_likelihood(self, values: Values, statistics: Counts) -> Any:
        return log_likelihood(values, statistics)

    def next(self, law: Source, shape: Shape, n: int) -> "NextCounts":
        return NextCounts(law, shape, n)

    def shape_at(self, values: Values) -> Shape:
        return values["theta"].shape

    def _reference(self, prior: Reference, statistics: Counts | None) -> Prior:
        if (shape := self.shape if statistics is None else statistics.table.shape) is None:
            raise Unsized(
                f"The prior {prior!r} does not say how large the table is: give its shape."
            )
        return Dirichlet(np.full(shape, 0.5 if isinstance(prior, Jeffreys) else 1.0))

    def _general(self, prior: Any) -> tuple[Family, Prior]:
        from numpyro import distributions as dist

        from oneprior.families.markov.general import general

        laws = prior.laws if isinstance(prior, Stated) else {"theta": prior}
        return general(self, lambda p: dist.Categorical(p["theta"].ravel()), laws)

    def _equations(self, structure: Structure, shape: Shape) -> list[str]:
        names = np.array([f"+theta{list(cell)}" for cell in np.ndindex(shape)], dtype=object)
        equations = []
        for members, parents, others in structure:
            for sums in gather(names.reshape(shape), shape, parents, others, members):
                equations += [
                    f"log({sums[0, 0]}) + log({sums[i, j]}) = log({sums[0, j]}) + log({sums[i, 0]})"
                    for i, j in itertools.product(*(range(1, n) for n in sums.shape))
                ]
        return equations


def log_likelihood(values: Values, statistics: Counts) -> Any:
    return xlogy(statistics.table, values["theta"]).sum(tuple(range(-statistics.table.ndim, 0)))


class NextCounts(Predictive):
    """The table of the next n observations. For one, a tuple of indices stands for its cell."""

    log_likelihood = staticmethod(log_likelihood)
    discrete = True

    @property
    def event(self) -> Shape:
        return self.shape

    def logpmf(self, x: Any) -> Any:
        if self.n == 1 and (isinstance(x, int | np.integer) or self._is_cell(x)):
            x = _tally(whole_numbers("The cell's indices", [x]), self.shape)
        counts = self._outcomes(x)
        flat = counts.reshape(*counts.shape[: -len(self.shape)], -1)
        possible = (flat.sum(-1) == self.n) & ((flat >= 0) & (flat == np.floor(flat))).all(-1)
        logs = np.full(possible.shape, -math.inf)
        logs[possible] = self._log_density(counts[possible]) + log_multinomial(flat[possible])
        return logs[()]

    def pmf(self, x: Any) -> Any:
        return np.exp(self.logpmf(x))

    def logpdf(self, x: Any) -> Any:
        return self.logpmf(x) - math.inf

    def mean(self) -> Floats:
        return self.n * self._moment(1)

    def var(self) -> Floats:
        return self.mean() * (1 - self.mean()) + self.n * (self.n - 1) * self._moment(2)

    def _is_cell(self, x: Any) -> bool:
        return isinstance(x, tuple) and np.shape(x) == (len(self.shape),)

    def _moment(self, power: int) -> Any:
        """The mean of theta, or of its square."""
        if not isinstance(self.law, Factored) or not isinstance(self.law.kernel, Dirichlets):
            return (self._values["theta"] ** power).mean(0)
        kernel = self.law.kernel
        return math.prod(
            kernel.joined([(a + k) / (a.sum(1, keepdims=True) + k) for a in kernel.alphas])
            for k in range(power)
        )

    def _statistics(self, x: Floats) -> Counts:
        return Counts(x)

    def _observe(self, values: Values, rng: np.random.Generator) -> Any:
        theta = values["theta"].reshape(-1, math.prod(self.shape))
        return rng.multinomial(self.n, theta / theta.sum(1, keepdims=True))

    def _element(self, index: tuple[int, ...]) -> Law:
        import scipy.stats

        if isinstance(self.law, Factored) and len(self.law) == 1:
            return Frozen(scipy.stats.betabinom(self.n, *self.law[0][index].arguments))
        if self.n == 1:
            return Frozen(scipy.stats.bernoulli(self.mean()[index]))
        return super()._element(index)


def _tally(cells: Floats, shape: Shape | None) -> Floats:
    """The table of counts, from each observation's cell."""
    if shape is None:
        raise OnePriorError("A sequence does not show how large the table is: give its shape.")
    cells = (
        cells.reshape(-1, len(shape))
        if cells.ndim < 2 and (len(shape) == 1 or not cells.size)
        else cells
    )
    if cells.shape[1:] != (len(shape),):
        raise OnePriorError(
            f"A sequence has a row of {len(shape)} indices for each observation, so it cannot "
            f"have the shape {cells.shape}."
        )
    if (outside := (cells >= shape).any(1)).any():
        raise OnePriorError(
            f"There is no cell {cells[outside][0].astype(int).tolist()}: the table has the shape "
            f"{shape}, and indices start at 0."
        )
    places = np.ravel_multi_index(tuple(cells.T.astype(int)), shape)
    return np.bincount(places, minlength=math.prod(shape)).reshape(shape).astype(float)

"""A frame's columns as the variables of a graph, with the one prior on their saturated model."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from oneprior import families
from oneprior.data.cells import clean, place
from oneprior.data.variables import numbers, variable
from oneprior.errors import OnePriorError, listing, number
from oneprior.model import Model
from oneprior.numerics import Floats
from oneprior.numerics.groups import combinations
from oneprior.priors import Dirichlet, InverseWishart
from oneprior.search.graphs.margins import Discrete, Gaussian, Margins

MOST_CELLS = 10**7  # in a table that is written out
SINGULAR = 1e12  # the condition number at which log determinants lose their digits


class Variables(ABC):
    """The rows that have every value. `levels` is empty for numeric variables."""

    kind: str
    margins: Margins
    prior: str  # in words
    weight: float | None = None  # of the prior, unless that was stated in full
    n: int

    def __init__(self, names: list[Any], missing: pd.DataFrame) -> None:
        self.names, self.levels = names, dict[Any, list[str]]()
        self._used = ~missing.any(axis=1).to_numpy()
        self.left_out, self.notes = int((~self._used).sum()), list[str]()
        if self.left_out:
            self.notes.append(
                f"Every graph leaves out {self.left_out:,} of the {len(missing):,} rows, for "
                f"missing values in {listing(missing.columns[missing.any()])}."
            )

    @property
    @abstractmethod
    def saturated(self) -> Model:
        """The model of the complete graph, with the data."""

    def _refuse_few(self) -> None:
        if self.n < 2:
            raise OnePriorError(
                f"A graph needs at least 2 observations with a value in every column, not {self.n}"
                ". Leave out the columns that are mostly empty, with columns= or exclude=."
            )

    def _refuse_constants(self, constant: Iterable[bool]) -> None:
        if names := [name for name, flag in zip(self.names, constant, strict=True) if flag]:
            raise OnePriorError(
                f"{listing(names)} {'is' if len(names) == 1 else 'are'} constant in the rows used, "
                f"which says nothing about dependence. {leave_out(names[0])}."
            )


class Numeric(Variables):
    kind = "numeric"
    margins: Gaussian

    def __init__(self, frame: pd.DataFrame, prior: Any) -> None:
        rows = np.column_stack([numbers(frame[name]) for name in frame])
        for row, at in np.argwhere(np.isinf(rows))[:1]:
            raise OnePriorError(
                f"The value in {place(frame.iloc[:, at], row)} is infinite. Correct it, or empty "
                "the cell if it is missing."
            )
        super().__init__(list(frame), pd.DataFrame(np.isnan(rows), columns=frame.columns))
        rows = np.asfortranarray(rows[self._used])  # every step works down the columns
        self.n, p = rows.shape
        self._refuse_few()
        self._refuse_constants(rows.min(axis=0) == rows.max(axis=0))
        if isinstance(prior, InverseWishart):
            if len(prior.scale) != p:
                raise OnePriorError(f"The prior is for {len(prior.scale)} variables, not {p}.")
            self.prior = f"{prior!r} on the covariance of the columns as they are"
        else:
            delta = 3 if prior is None else _weight(prior, "InverseWishart", "numeric")
            self.weight = delta
            prior, rows = InverseWishart(delta + p - 1, np.eye(p)), _standardised(rows)
            self.prior = (
                f"inverse Wishart with delta = {delta:g} (df = {prior.df:g}) and the identity as "
                "scale, on the covariance of the standardised columns"
            )
        self.prior += "; flat on the mean"
        self._rows, self._law = rows, prior
        with np.errstate(all="ignore"):
            self._contrasts = _contrasts(rows)
            self.margins = Gaussian(self._contrasts, prior.delta, prior.scale)
            spread = np.sqrt(np.diag(self.margins.posterior))
            scaled = self.margins.posterior / spread / spread[:, None]
        if not np.isfinite(scaled).all() or np.linalg.cond(scaled) > SINGULAR:
            raise OnePriorError(
                "The prior's scale is too small beside the data to compute with. State it in the "
                "units of the columns, or leave the prior out to have them standardised."
            )
        self._add_notes()

    @cached_property
    def saturated(self) -> Model:
        family = families.MultivariateNormal(mean=0, names=self.names)
        return Model(family, self._law, data=self._contrasts)

    def _add_notes(self) -> None:
        rows, names = self._rows, np.array(self.names, dtype=object)
        distinct = 1 + (np.diff(np.sort(rows, axis=0), axis=0) > 0).sum(axis=0)
        if len(coarse := names[(distinct <= 5) & (4 * distinct <= self.n)]):
            self.notes.append(
                f"Treated as normal, despite having five values or fewer: {listing(coarse)}. If "
                'every column holds categories, say kind="categorical" (--kind categorical).'
            )
        if self.n > len(names):
            left = np.abs(np.diag(np.linalg.qr(_standardised(rows), mode="r")))
            if len(collinear := names[left < 1e-7 * math.sqrt(self.n)]):
                self.notes.append(
                    f"Earlier columns determine {listing(collinear)} exactly, which forces edges "
                    "among them that tell nothing of the rest."
                )


class Categorical(Variables):
    kind = "categorical"
    margins: Discrete

    def __init__(self, frame: pd.DataFrame, weights: pd.Series | None, prior: Any) -> None:
        factors = [_levels(frame[name]) for name in frame]
        codes = np.column_stack([levels.codes for levels in factors])
        missing = pd.DataFrame(codes < 0, columns=frame.columns)
        if weights is not None:
            missing[weights.name] = weights.isna().to_numpy()
        super().__init__(list(frame), missing)
        tally = (np.ones(len(frame)) if weights is None else weights.to_numpy())[self._used]
        codes, self.n = codes[self._used].astype(np.int64), int(tally.sum())
        self._refuse_few()
        if not isinstance(prior, Dirichlet):  # a stated table keeps its empty slices
            codes, tally = codes[tally > 0], tally[tally > 0]
        for at, (name, levels) in enumerate(zip(self.names, factors, strict=True)):
            seen, codes[:, at] = np.unique(codes[:, at], return_inverse=True)
            self.levels[name] = [clean(level) for level in levels.categories[seen]]
            if unseen := list(levels.categories.delete(seen)):
                self.notes.append(f"No observation has {name!r} at {listing(unseen)}: left out.")
        self._shape = tuple(map(len, self.levels.values()))
        self._refuse_constants(size == 1 for size in self._shape)
        which, sizes = combinations(codes.T, len(codes)), np.array(self._shape)
        self._counts = np.bincount(which, tally).astype(float)
        self._cells = np.empty((len(self._counts), len(sizes)), dtype=np.int64)
        self._cells[which] = codes
        if isinstance(prior, Dirichlet):
            if prior.event != self._shape:
                raise OnePriorError(
                    f"The prior has the shape {prior.event}, but the levels of "
                    f"{listing(self.names)} make a table of the shape {self._shape}."
                )
            self.prior, self._alpha = f"{prior!r} on the cells", prior.alpha
            every = np.indices(self._shape).reshape(len(sizes), -1).T
            self.margins = Discrete(every, sizes, self._table().ravel(), prior.alpha.ravel())
        else:
            weight = 1.0 if prior is None else _weight(prior, "Dirichlet", "categorical")
            self.weight = weight
            self.prior = f"Dirichlet with a total weight of {weight:g}, spread evenly on the cells"
            self._alpha = np.exp(math.log(weight) - np.log(sizes).sum())
            self.margins = Discrete(self._cells, sizes, self._counts, weight)

    @cached_property
    def saturated(self) -> Model:
        if math.prod(self._shape) > MOST_CELLS:
            raise OnePriorError(
                f"A Model holds its whole table, and this one has over {MOST_CELLS:,} cells. Use "
                "evidence(edges) or bayes_factor, which need none, or choose fewer columns."
            )
        prior = Dirichlet(np.broadcast_to(self._alpha, self._shape))
        return Model(families.Table(names=self.names), prior, data=self._table())

    def _table(self) -> Floats:
        table = np.zeros(self._shape)
        table[*self._cells.T] = self._counts
        return table


def _contrasts(rows: Floats) -> Floats:
    """Helmert's n − 1 rows of mean zero, which are what a flat prior on the mean leaves."""
    centred, k = rows - rows.mean(axis=0), np.arange(1, len(rows))[:, None]
    return (centred[1:] - centred[:-1].cumsum(axis=0) / k) * np.sqrt(k / (k + 1))


def _levels(values: pd.Series) -> pd.Categorical:
    return pd.Categorical(variable(values, factor=True)).remove_unused_categories()


def _standardised(rows: Floats) -> Floats:
    scaled = np.ldexp(rows, -np.frexp(np.abs(rows).max(axis=0))[1])  # so that squares stay finite
    scaled = scaled - scaled.mean(axis=0)
    return scaled / scaled.std(axis=0, ddof=1)


def _weight(prior: Any, law: str, kind: str) -> float:
    if not isinstance(prior, int | float | np.number):
        raise OnePriorError(f"The prior for {kind} data is a weight or {law}(...), not {prior!r}.")
    return number("The prior's weight", prior, above=0)


def leave_out(name: Any) -> str:
    return f"Leave columns out, as in --exclude {name} (exclude= in Python)"

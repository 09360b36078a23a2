"""A frame's columns as the variables of a graph, with the one prior on their saturated model."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from oneprior import families
from oneprior.analyses.everyday.columns import TALLIES, column, counts
from oneprior.data.cells import clean, place
from oneprior.data.variables import FEW, numbers, variable
from oneprior.errors import OnePriorError, listing, number, unknown
from oneprior.model import Model
from oneprior.numerics import Floats
from oneprior.priors import Dirichlet, InverseWishart
from oneprior.search.graphs.margins import Discrete, Gaussian, Margins

KINDS = ["auto", "numeric", "categorical"]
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
                f"which says nothing about dependence. {_leave_out(names[0])}."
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
        rows = rows[self._used]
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
        self._cells, which = np.unique(codes, axis=0, return_inverse=True)
        self._counts, sizes = np.bincount(which.ravel(), tally).astype(float), np.array(self._shape)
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


def variables_of(
    frame: pd.DataFrame, *, columns: Any, exclude: Any, count: Any, kind: str, prior: Any
) -> Variables:
    if not isinstance(kind, str) or kind not in KINDS:
        raise unknown("kind", kind, KINDS)
    weights = None if count is None else pd.Series(counts(frame, count), name=count)
    left_out = [column(frame, name).name for name in [*_listed(exclude), *_listed(count)]]
    wanted = frame.columns if columns is None else _listed(columns)
    names = [n for n in dict.fromkeys(column(frame, n).name for n in wanted) if n not in left_out]
    if len(names) < 2:
        raise OnePriorError(f"A graph needs at least two variables, not {len(names)}.")
    frame = frame[names]
    if kind == "auto":
        stated = count is not None or isinstance(prior, Dirichlet)
        kind = "numeric" if isinstance(prior, InverseWishart) else _kind(frame, stated)
    if kind == "categorical":
        return Categorical(frame, weights, prior)
    if count is not None:
        raise OnePriorError(f"Only categorical data take a count. Repeat the rows {count!r} times.")
    return Numeric(frame, prior)


def _kind(frame: pd.DataFrame, categorical: bool) -> str:
    """Numbers are categories if all have two values, or are a few codes beside other categories."""
    texts, binary, codes, measures = (list[Any]() for _ in range(4))
    for name in frame:
        values = _values(frame[name])
        if isinstance(values, pd.Categorical):
            texts.append(name)
            continue
        distinct = np.unique(values[~np.isnan(values)])
        whole = len(distinct) <= FEW and (distinct == np.round(distinct)).all()
        (binary if len(distinct) <= 2 else codes if whole else measures).append(name)
    tallies = [name for name in codes + measures if clean(name).casefold() in TALLIES]
    suspect = tallies and not categorical and set(measures) <= {tallies[0]}
    if suspect and not frame.drop(columns=tallies[0]).duplicated().any():
        raise OnePriorError(
            f"The column {tallies[0]!r} seems to count the observations in each cell. Name it: "
            f"--count {tallies[0]} (count= in Python). If it is a variable, state the kind."
        )
    if not (categorical or texts):
        return "numeric" if codes or measures or len(frame) <= 2 else "categorical"
    if measures:
        others = f"{listing(texts)} hold categories" if texts else "these data are categorical"
        raise OnePriorError(
            f"A graph's variables are all numeric or all categorical, but {listing(measures)} hold "
            f"measurements and {others}. {_leave_out(min(texts or measures, measures, key=len)[0])}"
            ", or cut the measurements into classes."
        )
    return "categorical"


def _values(values: pd.Series) -> Any:
    """A refusal's remedy is reworded, since a graph has no formula."""
    try:
        return variable(values, factor=False)
    except OnePriorError as error:
        cause = re.split(r"\. Leave the column|,? (?:or )?write C\(|\. If the column", str(error))[
            0
        ]
        raise OnePriorError(
            f"{cause}. Or use --exclude {values.name}, or --kind categorical to take every column "
            "as it is written (exclude= and kind= in Python)."
        ) from None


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


def _listed(names: Any) -> list[Any]:
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def _leave_out(name: Any) -> str:
    return f"Leave columns out, as in --exclude {name} (exclude= in Python)"

"""Margins of tables, and tables as the data give them."""

import math
from typing import Any, NamedTuple

import numpy as np

from oneprior.errors import OnePriorError
from oneprior.families.markov.structure import Variables
from oneprior.numerics import Floats
from oneprior.numerics.gammas import log_multinomial

Shape = tuple[int, ...]


class Counts(NamedTuple):
    """A table, and the log of the number of sequences that the data stand for."""

    table: Floats
    log_orders: float = 0.0

    @staticmethod
    def unordered(table: Floats) -> "Counts":
        return Counts(table, log_multinomial(table.ravel()))

    @property
    def n(self) -> float:
        return self.table.sum()

    def pooled(self, other: "Counts") -> "Counts":
        return Counts(self.table + other.table)

    def condensed(self) -> tuple[Any, Floats]:
        """Each cell once, and its weight."""
        return np.arange(self.table.size), self.table.ravel()


def whole_numbers(name: str, data: Any) -> Floats:
    """The data as an array, if every element is a count."""
    try:
        values = np.asarray(data)
        values = values.astype(float if values.dtype.kind in "iufbO" else "not numbers")
    except (TypeError, ValueError):
        shown = repr(data) if len(repr(data)) < 80 else f"this {type(data).__name__}"
        raise OnePriorError(
            f"{name} must be a rectangular array of numbers, not {shown}."
        ) from None
    wrong = ~((values >= 0) & (values == np.floor(values)) & (values <= 2.0**53))
    if wrong.any():
        place, value = np.argwhere(np.atleast_1d(wrong))[0].tolist(), values[wrong][0]
        faults = {"negative": value < 0, "missing": math.isnan(value), "too large": value > 2.0**53}
        fault = next((word for word, found in faults.items() if found), "fractional")
        raise OnePriorError(
            f"{name} must be whole numbers of 0 or more, but {value:g} at {place} is {fault}."
        )
    return values


def size(shape: Shape, variables: Variables) -> int:
    """The number of cells in these variables' margin."""
    return math.prod(shape[v] for v in variables)


def gather(tables: Floats, shape: Shape, *groups: Variables, add: Any = np.add) -> Floats:
    """The margin of these groups of variables, with one axis for each group."""
    kept, lead = sum(groups, ()), tables.ndim - len(shape)
    rest = [lead + v for v in range(len(shape)) if v not in kept]
    margin = tables.transpose([*range(lead), *(lead + v for v in kept), *rest])
    if rest:
        margin = add.reduce(margin.reshape(*margin.shape[: lead + len(kept)], -1), axis=-1)
    return margin.reshape(*tables.shape[:lead], *(size(shape, group) for group in groups))


def spread(margin: Floats, shape: Shape, *groups: Variables) -> Floats:
    """What `gather` gave, with the table's axes again: of length 1 where it has no variable."""
    kept, lead = sum(groups, ()), margin.shape[: -len(groups)]
    rest = tuple(v for v in range(len(shape)) if v not in kept)
    apart = margin.reshape(*lead, *(shape[v] for v in kept), *(1,) * len(rest))
    return apart.transpose([*range(len(lead)), *(len(lead) + np.argsort(kept + rest))])

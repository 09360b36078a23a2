"""Weighted draws of the coefficients, from several models together."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from oneprior.numerics import Floats, Ints

GROUPS = 16  # of draws, whose differences give the errors


class Part(NamedTuple):
    """Draws from one model. Their weights add up to the probability that it stands for."""

    columns: Ints
    values: Floats
    weights: Floats
    groups: Ints
    orders: Floats  # from which each coefficient has no moments


class Pooled(NamedTuple):
    """The same for all the models, with `values` as a sparse matrix [draw, coefficient]."""

    values: Any
    weights: Floats
    groups: Ints
    orders: Floats

    @classmethod
    def of(cls, parts: Sequence[Part], width: int) -> "Pooled":
        orders = np.full(width, np.inf)
        for part in parts:
            orders[part.columns] = np.minimum(orders[part.columns], part.orders)
        sizes = np.concatenate([np.full(len(part.values), len(part.columns)) for part in parts])
        columns = np.concatenate([np.tile(part.columns, len(part.values)) for part in parts])
        numbers = np.concatenate([part.values.ravel() for part in parts])
        values = sparse.csr_array(
            (numbers, columns, np.append(0, sizes.cumsum())), (len(sizes), width)
        )
        weights = np.concatenate([part.weights for part in parts])
        groups = np.concatenate([part.groups for part in parts])
        return cls(values, weights / weights.sum(), groups, orders)

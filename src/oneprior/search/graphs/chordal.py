"""Decomposable graphs, which are those in which every cycle of four or more has a chord.

A graph is a row of flags, one for each pair of variables in the order of `np.triu_indices`. Its
variables can be ordered so that the earlier neighbours of each, its parents, are all joined. What
is a sum over cliques less separators is then a sum over families (a variable with its parents)
less parents.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oneprior.numerics import Floats, Ints
from oneprior.search.base import Flags


def square(pairs: NDArray[Any]) -> NDArray[Any]:
    """Values for each pair, along the last axis, as symmetric matrices with a zero diagonal."""
    p = (1 + math.isqrt(1 + 8 * pairs.shape[-1])) // 2
    matrices = np.zeros((*pairs.shape[:-1], p, p), pairs.dtype)
    rows, columns = np.triu_indices(p, 1)
    matrices[..., rows, columns] = matrices[..., columns, rows] = pairs
    return matrices


def parents(graphs: Flags) -> Flags:
    """Flags indexed [graph, variable, parent], by maximum cardinality search."""
    joined, each = square(graphs), np.arange(len(graphs))
    found, placed = np.zeros_like(joined), np.zeros(joined.shape[:2], dtype=bool)
    placed_neighbours = np.zeros(placed.shape, dtype=int)
    for _ in range(joined.shape[1]):
        variable = np.where(placed, -1, placed_neighbours).argmax(axis=1)
        found[each, variable] = joined[each, variable] & placed
        placed[each, variable] = True
        placed_neighbours += joined[each, variable]
    return found


def factors(graphs: Flags) -> tuple[Flags, Floats]:
    """The sets in the graphs' factorisations, and the mean power of each: +1 for a clique."""
    lower = parents(graphs)
    p = lower.shape[-1]
    sets = np.concatenate([lower | np.eye(p, dtype=bool), lower]).reshape(-1, p)
    keys = np.packbits(sets, axis=1)
    _, first, which = np.unique(keys.view(f"V{keys.shape[1]}").ravel(), True, True)
    powers = np.bincount(which, np.repeat([1, -1], len(sets) // 2)) / len(graphs)
    return sets[first[powers != 0]], powers[powers != 0]


class Catalogue:
    """Every decomposable graph on a few variables. Sets and graphs are held as bit masks.

    >>> len(Catalogue(4).masks)  # all 64 but the three squares
    61
    """

    def __init__(self, p: int) -> None:
        self.sets: Flags = _flags(np.arange(2**p), p)
        rows, columns = np.triu_indices(p, 1)
        self._cliques = (self.sets[:, rows] & self.sets[:, columns]) @ 2 ** np.arange(len(rows))
        self.masks = self._grow(p)
        self.graphs: Flags = _flags(self.masks, len(rows))

    def _grow(self, p: int) -> Ints:
        """Each graph on a set is one on a smaller set, and a variable joined to a clique of it."""
        cliques, on = self._cliques, {0: np.zeros(1, dtype=np.int64)}
        for members in range(1, 2**p):
            grown = np.zeros(cliques[members] + 1, dtype=bool)
            for last in (1 << v for v in range(p) if members >> v & 1):
                smaller = on[members ^ last]
                for base in (s for s in range(members) if s & (members ^ last) == s):
                    fit = smaller[smaller & cliques[base] == cliques[base]]
                    grown[fit | cliques[base | last]] = True
            on[members] = np.flatnonzero(grown)
        return on[2**p - 1]

    # A sum over cliques less separators is the sum of a Möbius inverse over all complete sets.

    def totals(self, values: Floats) -> Floats:
        """Each graph's sum over cliques less separators, from the value of each of `sets`."""
        table = np.zeros(self._cliques[-1] + 1)
        np.add.at(table, self._cliques, _over_subsets(values, -1))
        return _over_subsets(table, 1)[self.masks]

    def powers(self, probabilities: Floats) -> Floats:
        """The mean power of each of `sets`, given the probability of each graph."""
        table = np.zeros(self._cliques[-1] + 1)
        table[self.masks] = probabilities
        complete = _over_subsets(table[::-1], 1)[::-1][self._cliques]
        return _over_subsets(complete[::-1], -1)[::-1]


def _flags(masks: Ints, width: int) -> Flags:
    """Stored by column, since sums run over the graphs with one edge."""
    return np.array([masks & (1 << place) != 0 for place in range(width)]).T


def _over_subsets(values: Floats, sign: int) -> Floats:
    """For each mask, the sum over its submasks, with the sign once for each bit left out."""
    sums = values.copy()
    for place in range(len(sums).bit_length() - 1):
        halves = sums.reshape(-1, 2, 2**place)
        halves[:, 1] += sign * halves[:, 0]
    return sums

"""What each term outside a model would add to it, for all of them in one matrix product."""

from typing import NamedTuple

import numpy as np

from oneprior.families.linear.sheet import Sheet
from oneprior.families.linear.subsets import Scores
from oneprior.numerics import Floats, Ints
from oneprior.search.base import Flags
from oneprior.search.space import Space

CLEAR = 1e-12  # the least squared remainder of a column that a subtraction tells from none


class Additions(NamedTuple):
    """The levels of one width that can enter, and the models that they would make."""

    levels: Ints
    size: int
    signals: Floats  # [sheet, level]
    volumes: Floats  # the change in log √(det second / det first)


class Outlook(NamedTuple):
    size: int
    signals: Floats  # of the model as it is, in each sheet
    additions: list[Additions]
    rivalry: Floats  # roughly, each level's probability of replacing a column of the model


class Scan:
    def __init__(self, space: Space, subsets: Scores) -> None:
        self._space, self._subsets, widths = space, subsets, np.array(space.widths)
        self._groups = []
        for width in np.unique(widths[1:]):
            levels = 1 + np.flatnonzero(widths[1:] == width)
            columns = space.edges[levels, None] + np.arange(width)
            grams = np.array([_grams(problem, columns) for problem in subsets.problems])
            self._groups.append((levels, columns, grams))

    def __call__(self, inside: Flags) -> Outlook:
        space, subsets = self._space, self._subsets
        own = np.flatnonzero(inside[space.column_levels])
        fits = [_Fit(problem, own, subsets.floors[-1]) for problem in subsets.problems]
        barred = inside.copy()
        barred[space.pairs[~inside[space.pairs[:, 1]], 0]] = True
        additions = []
        for levels, columns, grams in self._groups:
            if (size := len(own) + columns.shape[1]) > space.largest:
                continue
            pivots, signals = map(np.array, zip(*map(_Fit.add, fits, [columns] * 2, grams)))  # noqa: B905
            able = ~barred[levels] & (
                pivots[0] > np.maximum(CLEAR, subsets.floors[columns] ** 2)
            ).all(axis=1)
            volumes = np.log(pivots[-1, able] / pivots[0, able]).sum(axis=1) / 2
            additions.append(Additions(levels[able], size, signals[:, able], volumes))
        swaps = fits[0].swaps(space.widths[0], subsets.n)
        rivalry = np.append(0, np.maximum.reduceat(swaps, space.edges[1:-1]))
        rivalry[barred] = 0
        return Outlook(len(own), np.array([1 / f.residual - 1 for f in fits]), additions, rivalry)


class _Fit:
    """One sheet's fit of a model, and every column's coordinates in the model's span."""

    def __init__(self, problem: Sheet, own: Ints, floor: float) -> None:
        factor = problem.triangles(own)
        self._root, self._fitted = np.linalg.inv(factor[:-1, :-1]), factor[:-1, -1]
        self.residual = max(abs(factor[-1, -1]), floor) ** 2
        self._floor = max(1e-15 * self.residual, floor**2)
        span = self._root.T @ problem.shared[own]
        vectors = np.vstack([span, problem.shared[-1] - self._fitted @ span])
        products = problem.shared[:-1] @ vectors.T
        self._within = products[:, :-1]
        self._crosses = products[:, -1] + problem.ridge * problem.aims

    def add(self, columns: Ints, grams: Floats) -> tuple[Floats, Floats]:
        """For each row of columns, their squared remainders in turn, and the signal with them."""
        within, crosses = self._within[columns], self._crosses[columns]
        left = grams - np.einsum("tik,tjk->tij", within, within)
        pivots = np.empty(columns.shape)
        for j in range(columns.shape[1]):
            pivots[:, j] = np.maximum(left[:, j, j], CLEAR)
            multiples = left[:, j + 1 :, j] * (pivots[:, j] > CLEAR)[:, None] / pivots[:, j, None]
            left[:, j + 1 :] -= multiples[:, :, None] * left[:, None, j]
            crosses[:, j + 1 :] -= multiples * crosses[:, j, None]
        residuals = np.maximum(self.residual - (crosses**2 / pivots).sum(axis=1), self._floor)
        return pivots, 1 / residuals - 1

    def swaps(self, fixed: int, n: int) -> Floats:
        """Each column's share of the likelihood, summed over the places that it could take."""
        duals = self._root[fixed:] / np.linalg.norm(self._root[fixed:], axis=1, keepdims=True)
        lost, freed = (duals @ self._fitted)[:, None], duals @ self._within.T
        squares = 1 - np.einsum("jk,jk->j", self._within, self._within) + freed**2
        gained = (self._crosses + freed * lost) ** 2 / np.maximum(squares, CLEAR)
        logs = -n / 2 * np.log(np.maximum(self.residual + lost**2 - gained, self._floor))
        weights = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -100))
        return (1 / weights.sum(axis=1)) @ weights


def _grams(problem: Sheet, columns: Ints) -> Floats:
    """The cross-products within each row of columns."""
    shared = problem.shared[columns]
    own = problem.ridge[columns, None] ** 2 * np.eye(columns.shape[1])
    return np.einsum("tir,tjr->tij", shared, shared) + own

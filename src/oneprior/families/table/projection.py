"""The evidence of a projected Dirichlet prior, as an integral over the full table."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from oneprior.effort import Effort
from oneprior.estimate import Estimate
from oneprior.estimators.steps import Step
from oneprior.families.markov.integrand import Integrand, Values
from oneprior.families.markov.structure import Block, Structure
from oneprior.families.table.annealing import Annealing
from oneprior.families.table.cells import gather, spread
from oneprior.families.table.filling import log_dirichlet, peel, simplex
from oneprior.families.table.margins import GRID, log_projected
from oneprior.numerics import Floats
from oneprior.numerics.gammas import log_dirichlet_ratio

SPARSE = 0.75  # a row whose alphas add up to less gives the margins' density sharp ridges
FEW = 1000  # observations, beyond which the prior's own coordinates are not worth a trial
ANNEALED = 0.02  # about the error that annealing reaches
MOST_ANNEALED = 48  # cells


def evidence(
    alpha: Floats, structure: Structure, counts: Floats, effort: Effort, fixed: Any = None
) -> Estimate:
    """The integral of `projection`: as a finite sum, where two groups have few enough totals."""
    if effort.method != "auto":
        return _extended(alpha, structure, counts, fixed).integral(effort)
    sparse = _is_sparse(alpha, structure)
    grid = GRID * (8 if sparse else 1)
    if fixed is None and (exact := _summed(alpha, structure, counts, grid)) is not None:
        return Estimate(exact)
    if sparse and counts.sum() <= FEW:
        plain = _extended(alpha, structure, counts, fixed, straight=False)
        trial = plain.stepwise(Effort(seed=effort.rng)).estimate()
        if trial.reliable and (trial.error < ANNEALED or alpha.size > MOST_ANNEALED):
            return plain.integral(effort) if effort.tolerance else trial
    if sparse and alpha.size > MOST_ANNEALED:  # the ridges may be missed, and no error shows that
        found = _extended(alpha, structure, counts, fixed).stepwise(effort).estimate()
        return replace(found, reliable=False)
    return projection(alpha, structure, counts, effort.rng, fixed).integral(effort)


def projection(
    alpha: Floats, structure: Structure, counts: Floats, rng: np.random.Generator, fixed: Any = None
) -> Integrand:
    """`fixed` holds the first block at these probabilities, as fixing its totals does."""
    if not _is_sparse(alpha, structure):
        return _extended(alpha, structure, counts, fixed)
    if alpha.size > MOST_ANNEALED:
        return _extended(alpha, structure, counts, fixed, straight=counts.sum() > FEW)
    # Any blocks that follow the last independence are conjugate, however small their alphas.
    last = max(k for k, block in enumerate(structure) if block.others) + 1
    early, late = Structure(structure.blocks[:last]), structure.blocks[last:]
    summed = tuple(v for block in late for v in block.members)
    margin, seen = (x.sum(summed, keepdims=True) for x in (alpha, counts))
    annealing = Annealing(margin, early, seen, fixed, rng)
    easy = _extended(annealing.start, early, seen, fixed)
    rest = (step for block in late for step in _Extension(alpha, block, counts).steps())
    steps = [*easy.steps, *annealing.steps(), *rest]
    return Integrand(steps, easy.start, easy.values, easy.cost + annealing.cost, random=True)


def _is_sparse(alpha: Floats, structure: Structure) -> bool:
    cells = (gather(alpha, alpha.shape, b.parents, b.others, b.members) for b in structure)
    return any(x.shape[1] > 1 and x.sum(2).min() < SPARSE for x in cells)


def _extended(
    alpha: Floats, structure: Structure, counts: Floats, fixed: Any, straight: bool = True
) -> Integrand:
    """The state has the logs of the full table's margin so far, `joint`, and of its `image`.

    If not `straight`, the coordinates are the prior's own, which suit sparse priors and few data.
    """
    blocks, first = structure.blocks, np.zeros((1,) * alpha.ndim)
    if fixed is not None:
        blocks, first = blocks[1:], spread(np.log(fixed), alpha.shape, blocks[0].members)
    steps = [step for block in blocks for step in _Extension(alpha, block, counts).steps(straight)]
    start, cost = {"joint": first, "image": first}, (400 if straight else 200) * alpha.size
    return Integrand(steps, start, lambda state, _: {"theta": np.exp(state["image"])}, cost)


def _summed(alpha: Floats, structure: Structure, counts: Floats, grid: int) -> float | None:
    """Slices separate if the only missing edges join two blocks that have the same parents."""
    first, *more = [k for k, block in enumerate(structure) if block.others]
    before, block = structure.blocks[first - 1 : first + 1]
    if more or (before.members, before.parents) != (block.others, block.parents):
        return None
    total = 0.0
    for other in structure:
        groups = other.parents, other.others, other.members
        prior, seen = (gather(x, alpha.shape, *groups) for x in (alpha, counts))
        if other == block:
            slices: Any = [log_projected(*pair, grid) for pair in zip(prior, seen, strict=True)]
            if None in slices:
                return None
            total += sum(slices)
        elif other != before:
            total += log_dirichlet_ratio(prior, seen).sum()
    return total


class _Extension:
    """One more block: its probabilities given its parents, then given each cell of the others.

    In each slice, which is a cell of the parents, the others' cells are rows and the block's are
    columns. The rows are peeled off one by one. Those that are left stand under one Dirichlet law
    with about their average's moments, which steers the particles and cancels at the next step.
    """

    def __init__(self, alpha: Floats, block: Block, counts: Floats) -> None:
        self.shape, self.groups = alpha.shape, (block.parents, block.others, block.members)
        self.alpha, table = (gather(x, self.shape, *self.groups) for x in (alpha, counts))
        self.counts, totals = table.sum(1), self.alpha.sum(2, keepdims=True)
        shares = totals + table.sum(2, keepdims=True)
        weight, mean, variance = (
            x[:, ::-1].cumsum(1)[:, ::-1]
            for x in (shares, shares * self.alpha / totals, shares**2 / (totals + 1))
        )
        self.pooled = mean / weight * (weight**2 / variance - 1)
        self.pooled[:, -1] = self.alpha[:, -1]

    def steps(self, straight: bool = True) -> Iterator[Step]:
        slices, height, width = self.alpha.shape
        if height > 1 and not straight:
            yield Step(slices * height * (width - 1), self._whole)
            return
        yield Step(slices * (width - 1), self._begin)
        for row in range(height - 1):
            yield Step(slices * (width - 1), functools.partial(self._peel, row))

    def _whole(self, state: Values, scores: Floats) -> tuple[Values, Floats]:
        parents, others, members = self.groups
        given, logs = simplex(scores, self.alpha.reshape(-1, self.alpha.shape[2]))
        rows = gather(state["joint"], self.shape, parents, others, add=np.logaddexp)
        cells = rows[..., None] + given.reshape(len(given), *self.alpha.shape)
        own = np.logaddexp.reduce(cells, 2) - np.logaddexp.reduce(rows, 2, keepdims=True)
        logs += log_dirichlet(self.alpha, given) + np.tensordot(own, self.counts, 2)
        image = state["image"] + spread(own, self.shape, parents, members)
        return {"joint": spread(cells, self.shape, *self.groups), "image": image}, logs

    def _begin(self, state: Values, scores: Floats) -> tuple[Values, Floats]:
        parents, others, members = self.groups
        own, logs = simplex(scores, self.pooled[:, 0] + self.counts)
        logs += log_dirichlet(self.pooled[:, 0], own) + np.tensordot(own, self.counts, 2)
        rows = gather(state["joint"], self.shape, parents, others, add=np.logaddexp)
        image = state["image"] + spread(own, self.shape, parents, members)
        done = np.empty((*own.shape[:2], 0, own.shape[2]))
        return self._closed({"image": image, "rows": rows, "done": done, "left": own}), logs

    def _peel(self, row: int, state: Values, scores: Floats) -> tuple[Values, Floats]:
        """`left` has the columns' probabilities among the rows that are not yet `done`."""
        rows, left = state["rows"], state["left"]
        shares = np.stack([rows[..., row], np.logaddexp.reduce(rows[..., row + 1 :], axis=2)], 2)
        shares -= np.logaddexp.reduce(shares, axis=2, keepdims=True)
        alpha = np.stack([self.alpha[:, row], self.pooled[:, row + 1]], 1)
        cells, logs = peel(scores, shares[..., 0], shares[..., 1], left, alpha)
        given = cells - shares[..., None]
        logs += log_dirichlet(alpha, given) - log_dirichlet(self.pooled[:, row], left)
        logs -= (alpha.shape[2] - 1) * shares.sum((1, 2))
        done = np.concatenate([state["done"], given[:, :, :1]], axis=2)
        return self._closed(state | {"done": done, "left": given[:, :, 1]}), logs

    def _closed(self, state: Values) -> Values:
        """The last row has all that is left."""
        if state["done"].shape[2] < self.alpha.shape[1] - 1:
            return state
        given = np.concatenate([state["done"], state["left"][:, :, None]], axis=2)
        joint = spread(state["rows"][..., None] + given, self.shape, *self.groups)
        return {"joint": joint, "image": state["image"]}

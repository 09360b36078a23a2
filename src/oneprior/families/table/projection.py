"""The evidence of a projected Dirichlet prior, as an integral over the full table."""

import functools
from collections.abc import Iterator

import numpy as np

from oneprior.families.markov.integrand import Integrand, Step, Values
from oneprior.families.markov.structure import Block, Structure
from oneprior.families.table.cells import gather, spread
from oneprior.families.table.filling import log_dirichlet, peel, simplex
from oneprior.numerics import Floats


def projection(
    alpha: Floats, structure: Structure, counts: Floats, fixed: Floats | None = None
) -> Integrand:
    """`fixed` holds the first block at these probabilities, as a design that fixes its totals does.

    The state has the logs of the full table's margin so far, `joint`, and of its `image`.
    """
    blocks, first = structure.blocks, np.zeros((1,) * alpha.ndim)
    if fixed is not None:
        blocks, first = blocks[1:], spread(np.log(fixed), alpha.shape, blocks[0].members)
    steps = [step for block in blocks for step in _Extension(alpha, block, counts).steps()]
    start = {"joint": first, "image": first}
    return Integrand(steps, start, lambda s, _: {"theta": np.exp(s["image"])}, 700 * alpha.size)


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

    def steps(self) -> Iterator[Step]:
        slices, height, width = self.alpha.shape
        yield Step(slices * (width - 1), self._begin)
        for row in range(height - 1):
            yield Step(slices * (width - 1), functools.partial(self._peel, row))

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

"""Lowering a Dirichlet prior's small alphas by degrees, under a projected likelihood.

Small alphas put nearly all the weight on the corners of the set of tables that have the observed
margins. No proposal finds those at one go, so the particles start under a prior that is easy and
are carried there by Markov moves. Tables are held as logs, indexed [cell, particle].
"""

import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np
from scipy.special import gammaln

from oneprior.estimators.steps import State, Step
from oneprior.families.markov.structure import Block, Structure
from oneprior.families.table.cells import gather, spread
from oneprior.numerics import Floats, Ints
from oneprior.numerics.logspace import log_add, log_sum

EASY = 0.5  # an alpha under which the margins' density has no sharp ridge
STRIDE = 0.6  # in proportion to the spread of the log weights at each step
ROUNDS, SWAPS = 5, 4  # of moves at each step, and of swaps in each round


class Annealing:
    """`alpha` and `counts` have axes of length 1 for any variables that the structure lacks.

    With `fixed`, the first axis keeps these probabilities, and each of its levels has its own law.
    """

    def __init__(
        self,
        alpha: Floats,
        structure: Structure,
        counts: Floats,
        fixed: Floats | None,
        rng: np.random.Generator,
    ) -> None:
        self.start, self._shape, self._rng = np.maximum(alpha, EASY), alpha.shape, rng
        self._shares = np.zeros(1) if fixed is None else np.log(fixed)
        self._blocks = structure.blocks[fixed is not None :]
        self._splits = [self._split(structure, block) for block in structure if block.others]
        self._depth = math.log(
            20 * (counts.sum() + 1)
        )  # below the largest cell, where none matters

        # The likelihood is a product of powers of margins, which are sums of cells.
        groups = [g for b in self._blocks for g in (b.parents + b.members, b.parents)]
        cells = np.eye(alpha.size).reshape(-1, *alpha.shape)
        self._sums = [gather(cells, alpha.shape, group).T for group in groups]
        self._matrix, self._counts = np.vstack(self._sums), counts.ravel()
        signs = itertools.cycle([1, -1])
        self._powers = np.hstack([next(signs) * sums @ self._counts for sums in self._sums])

        # Each cell above that depth adds to the weights' variance, as does the number of them.
        levels = np.geomspace(alpha.min(), EASY, 100)
        marks = math.sqrt((alpha < EASY).sum()) * np.log1p(levels * self._depth) + np.log(levels)
        even = np.linspace(marks[-1], marks[0], math.ceil(np.ptp(marks) / STRIDE) + 1)
        self._alphas = [np.maximum(alpha, x).ravel() for x in np.interp(even, marks, levels)]
        self.cost = 60 * ROUNDS * alpha.size * len(even)

    def steps(self) -> Iterator[Step]:
        for before, after in itertools.pairwise(self._alphas):
            yield Step(0, functools.partial(self._lower, before, after))

    def _lower(
        self, before: Floats, alpha: Floats, state: State, _: Floats
    ) -> tuple[State, Floats]:
        logs, rng = self._normalised(state["joint"].reshape(-1, len(alpha)).T.copy()), self._rng
        gains = self._log_constant(alpha) - self._log_constant(before)
        gains -= self._log_density(before, logs)
        # The cells that the likelihood cannot see are stretched to their new law.
        below = np.minimum(logs - self._largest(logs) + self._depth, 0)
        logs = self._normalised(logs + below * (before / alpha - 1)[:, None])
        gains += self._log_density(alpha, logs) + np.log(before / alpha) @ (below < 0)
        for _round in range(ROUNDS):
            for split in rng.integers(len(self._splits), size=SWAPS):
                self._swap(logs, alpha, self._splits[split])
            heights = self._log_density(alpha, logs)
            for propose in (self._redraw, self._jostle):
                moved, odds = propose(logs, alpha)
                new = self._log_density(alpha, moved := self._normalised(moved))
                taken = new - heights + odds > -rng.standard_exponential(len(new))
                logs, heights = np.where(taken, moved, logs), np.where(taken, new, heights)
        joint = logs.T.reshape(-1, *self._shape)
        last = alpha is self._alphas[-1]
        return {"joint": joint} | ({"image": self._image(joint)} if last else {}), gains

    # Moves

    def _swap(self, logs: Floats, alpha: Floats, split: Ints) -> None:
        """In some 2 × 2 subtables, pass weight from one diagonal to the other: no margin moves.

        The smaller cells of the two diagonals divide their sum anew, by Jöhnk's beta variables.
        """
        rng = self._rng
        rows, columns = (rng.permutation(k)[: k // 2 * 2].reshape(2, -1) for k in split.shape[1:])
        corners = split[:, rows[[0, 1, 1, 0], :, None], columns[[0, 0, 1, 1], None]]
        places = corners.swapaxes(0, 1).reshape(2, 2, -1)  # [end, diagonal, subtable]
        (first, second), alphas = logs[places], alpha[places, None]
        rises, small, large = first < second, np.minimum(first, second), np.maximum(first, second)
        own = alphas[1] + rises * (alphas[0] - alphas[1])
        shapes = np.minimum(own, 1)
        shares = rng.standard_exponential(own.shape) / -shapes
        total = log_add(*shares)
        lower = shares + (log_add(*small) - total)
        upper = log_add(large + np.log(-np.expm1(np.maximum(small - large, -700))), lower)
        odds = (alphas.sum(0) - own - 1) * (upper - large) + (own - shapes) * (lower - small)
        taken = (odds.sum(0) > -rng.standard_exponential(total.shape)) & (total < 0)
        logs[places[0]] = np.where(taken, np.where(rises, lower, upper), first)
        logs[places[1]] = np.where(taken, np.where(rises, upper, lower), second)

    def _redraw(self, logs: Floats, alpha: Floats) -> tuple[Floats, Floats]:
        """The cells below a share of the largest, as the prior has them; and Hastings's ratio."""
        bounds = self._largest(logs) - self._depth * self._rng.uniform(0.15, 0.7, logs.shape[1])
        fresh = bounds - self._rng.standard_exponential(logs.shape) / alpha[:, None]
        moved = np.where(logs < bounds, fresh, logs)
        return moved, alpha @ (logs - moved)

    def _jostle(self, logs: Floats, alpha: Floats) -> tuple[Floats, float]:
        """One block's margin, by about as much as the data leave in doubt."""
        sums = self._sums[2 * self._rng.integers(len(self._blocks))]
        sds = 1.5 / np.sqrt((sums @ self._counts + (sums @ alpha) ** 2) * len(sums))
        return logs + (sums.T * sds) @ self._rng.standard_normal((len(sds), logs.shape[1])), 0.0

    # Tables

    def _normalised(self, logs: Floats) -> Floats:
        laws = (logs - self._largest(logs)).reshape(len(self._shares), -1, logs.shape[1])
        totals = np.log(np.exp(np.maximum(laws, -300)).sum(1, keepdims=True))
        return (laws - (totals - self._shares[:, None, None])).reshape(logs.shape)

    def _largest(self, logs: Floats) -> Floats:
        """For each cell, the largest under the same law."""
        laws = logs.reshape(len(self._shares), -1, logs.shape[1])
        return laws.max(1).repeat(laws.shape[1], axis=0)

    def _log_constant(self, alpha: Floats) -> Floats:
        totals = alpha.reshape(len(self._shares), -1).sum(1)
        return (gammaln(totals) - totals * self._shares).sum() - gammaln(alpha).sum()

    def _log_density(self, alpha: Floats, logs: Floats) -> Floats:
        return alpha @ logs + self._powers @ np.log(self._matrix @ np.exp(np.maximum(logs, -300)))

    def _image(self, joint: Floats) -> Floats:
        image = self._shares.reshape(-1, *[1] * (len(self._shape) - 1))
        for members, parents, _ in self._blocks:
            margin = gather(joint, self._shape, parents, members, add=np.logaddexp)
            image = image + spread(
                margin - log_sum(margin)[..., None], self._shape, parents, members
            )
        return image

    def _split(self, structure: Structure, block: Block) -> Ints:
        """The cells as [slice, row, column], of which the likelihood sees only rows and columns."""
        near = structure.side(block)
        far = tuple(v for v in structure.order if v not in near and v not in block.parents)
        cells = np.arange(math.prod(self._shape), dtype=float).reshape(self._shape)
        return gather(cells, self._shape, block.parents, far, tuple(near)).astype(np.int64)

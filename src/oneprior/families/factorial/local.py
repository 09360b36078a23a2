"""What the blocks add to the shared cross-products, once their own effects are averaged out.

That is the sum of Cᵀ (I + R G Rᵀ)⁻¹ C, where G is diagonal with each local column's g.
"""

from functools import cached_property

import numpy as np

from oneprior.families.factorial.blocks import Blocks
from oneprior.numerics import Floats, Ints, stacks

COMPILE_ABOVE = 12_000  # the cubes of the distinct R's sizes together; less is not worth the wait
SLOWER = 30  # is NumPy on one R than the compiled kernel on one block


class Local:
    """`rows` has each block's C, and `owners` says which of the `dim` g each local column has."""

    def __init__(self, blocks: Blocks, rows: Floats, owners: Ints, dim: int) -> None:
        self._roots, self._counts, self._rows = blocks.roots, blocks.counts, rows.copy("C")
        self._owners, self._dim = owners, dim
        kinds, local, _ = self._roots.shape
        self._compiled = kinds * local**3 > COMPILE_ABOVE and SLOWER * kinds > len(rows)
        self.cells = 0 if self._compiled else self._roots.size  # of the work on one point

    def eliminate(self, g: Floats) -> tuple[Floats, Floats]:
        """For each column of g, the sum's upper triangle and the sum of log det(I + R G Rᵀ)."""
        local, points = len(self._owners), g.shape[1]
        if self._compiled:
            from oneprior.families.factorial import compiled

            return compiled.eliminate(self._each_root, self._rows, g[self._owners])
        spreads = (self._kernels @ g).reshape(local, local, -1)
        spreads[range(local), range(local)] += 1
        logs = self._counts @ stacks.invert(spreads).reshape(-1, points)
        return self._products @ spreads.reshape(-1, points), logs

    @cached_property
    def _each_root(self) -> Floats:
        return self._roots.repeat(self._counts, axis=0).copy("C")

    @cached_property
    def _kernels(self) -> Floats:
        """The linear map from g to each distinct R G Rᵀ."""
        members = np.eye(self._dim)[self._owners]
        kernels = np.einsum("bik,bjk,kg->ijbg", self._roots, self._roots, members, optimize=True)
        return kernels.reshape(-1, self._dim)

    @cached_property
    def _products(self) -> Floats:
        """The linear map from each distinct (I + R G Rᵀ)⁻¹ to the sum."""
        _, local, size = self._rows.shape
        first, second = np.triu_indices(size)
        products = np.empty((len(first), local, local, len(self._counts)))
        for kind, alike in enumerate(np.split(self._rows, self._counts.cumsum()[:-1])):
            flat = alike.reshape(len(alike), -1)
            square = (flat.T @ flat).reshape(local, size, local, size)
            products[..., kind] = square[:, first, :, second]
        return products.reshape(len(products), -1)

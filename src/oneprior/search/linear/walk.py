"""Down the tree of subsets and up again, in pieces that fit in cache.

The first levels, the head, are walked here one at a time, and lanes that are no longer admissible
drop out. The last few, the tail, are left to the kernel in one call. What is made of the leaves
is up to a `Visitor`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import CancelledError
from importlib import import_module
from threading import Event, local
from typing import Any, Self, TypeVar

import numpy as np

from oneprior.numerics import Floats, Ints
from oneprior.search import parallel
from oneprior.search.linear import kernel
from oneprior.search.linear.kernel import DEAD, TINY, Nodes, Tree
from oneprior.search.progress import progress
from oneprior.search.space import Space

COMPILE_ABOVE = 2**17  # models; NumPy is done with fewer before Numba has loaded
COMPILE_WIDTH = 100  # columns; NumPy makes a call for each pair of them
TASK_LEAVES = 2**22
CALL_LEAVES = 2**19
GROUP_LEAVES = 2**13
NUMPY_LEAVES = 2**15
LEVEL_CELLS = 2**20  # in the triangles of one level of the head
TAIL_LEVELS, TAIL_COLUMNS = 9, 16
PADDING = 72  # lanes, so that the rows of an array do not compete for the same cache sets


class Visitor(ABC):
    """Turns leaves into a value for each node, with the lanes on the last axis."""

    label: str

    @abstractmethod
    def leaves(self, parents: Nodes, index: Ints) -> Floats:
        """The values of these nodes, which are where the tail starts."""

    @abstractmethod
    def blank(self, level: int, count: int) -> Floats:
        """The values of nodes with no admissible leaves."""

    @abstractmethod
    def merge(self, children: Nodes, count: int, level: int, alive: Ints, values: Floats) -> Floats:
        """The values of `count` nodes at this level, from those of their admissible children."""

    def fork(self) -> Self:
        """A visitor for one task, which may run beside others."""
        return self

    def join(self, fork: Self) -> None:  # noqa: B027
        """Take in what a fork found."""


V = TypeVar("V", bound=Visitor)


class Walk:
    """A space of subsets, and the least-squares problems to solve for each."""

    def __init__(self, space: Space, sheets: Floats, floors: Floats, threads: int) -> None:
        self.space, self.threads = space, threads
        earlier = (1 << np.arange(space.levels)) - 1
        self.tree = Tree(
            edges=space.edges,
            needs=np.array(space.below, dtype=np.int64) & earlier,
            needed_by=np.array([1, *space.above[1:]], dtype=np.int64),
            floors=_reachable(floors, sheets[0]) ** 2,
            largest=int(space.largest),
        )
        self._sheets, self._scratch = sheets, local()
        self.models = space.count(space.levels)
        self._compiled = compiled = self.models > COMPILE_ABOVE or self.order(1) > COMPILE_WIDTH
        self.tail = self._tail_start() if compiled else space.levels
        self.depth = space.levels - self.tail
        self.group = GROUP_LEAVES >> self.depth if compiled else NUMPY_LEAVES
        self._call_lanes = CALL_LEAVES >> self.depth if compiled else NUMPY_LEAVES

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_scratch": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _scratch=local())

    @property
    def kernel(self) -> Any:
        return import_module("oneprior.search.linear.compiled").KERNEL if self._compiled else kernel

    def order(self, level: int) -> int:
        """The columns that remain at this level, the response included."""
        return sum(self.space.widths[max(level, 0) :]) + 1

    def scratch(self, name: str, shape: tuple[int, ...]) -> Floats:
        """An array that this thread reuses: fresh memory would cost as much as the arithmetic."""
        arrays, size = vars(self._scratch), math.prod(shape)
        if len(arrays.get(name, ())) < size:
            room = np.empty(size + 8)
            arrays[name] = room[-room.ctypes.data // 8 % 8 :]  # vectors start on cache lines
        return arrays[name][:size].reshape(shape)

    def tail_nodes(self) -> Nodes:
        """Room for one group's leaves."""
        return self._nodes(self.tail, min(self.group, self.models) << self.depth)

    def _nodes(self, level: int, lanes: int) -> Nodes:
        lanes, order = lanes + PADDING, self.order(level)
        factors = self.scratch(f"factors {level}", (len(self._sheets), order, order, lanes))
        rows = self.scratch(f"rows {level}", (7, lanes))
        masks, sizes, cells = rows[4:].view(np.int64)
        return Nodes(factors, masks, sizes, offsets=rows[0], work=rows[1:4], cells=cells)

    def leaf_masks(self, masks: Ints, leaves: Ints) -> Ints:
        """The subsets at these places among the leaves of parents with these masks."""
        start = leaves // (self.group << self.depth) * self.group
        count = np.minimum(self.group, len(masks) - start)
        excluded, parent = np.divmod(leaves - (start << self.depth), count)
        return masks[start + parent] | (~excluded & (1 << self.depth) - 1) << self.tail

    def visit(self, visitor: V) -> Floats:
        """The value of the root.

        The tasks do not depend on the number of threads and are collected in order, so neither
        does the answer, to the last bit.
        """
        tasks = max(1, self.models // TASK_LEAVES)
        split = next((i for i in range(self.tail) if self.space.count(i) >= tasks), self.tail)

        def share_out(parents: Nodes, index: Ints) -> Floats:
            def work(part: Ints, stopped: Event) -> tuple[V, Floats]:
                fork = visitor.fork()

                def leaves(nodes: Nodes, lanes: Ints) -> Floats:
                    if stopped.is_set():
                        raise CancelledError
                    return fork.leaves(nodes, lanes)

                return fork, self._descend(parents, part, split, self.tail, fork, leaves)

            def collect(result: tuple[V, Floats]) -> None:
                visitor.join(result[0])
                values.append(result[1])
                advance(1 / len(parts))

            values: list[Floats] = []
            parts = np.array_split(index, min(tasks, len(index)))
            parallel.run(work, parts, collect, self.threads)
            return np.concatenate(values, axis=-1)

        root, first = self._root(), np.zeros(1, dtype=np.int64)
        with progress(visitor.label) as advance:
            value = self._descend(root, first, 0, split, visitor, share_out, bounded=False)
        self._scratch = local()
        return value[..., 0]

    def _descend(
        self,
        parents: Nodes,
        index: Ints,
        level: int,
        stop: int,
        visitor: Visitor,
        finish: Callable[[Nodes, Ints], Floats],
        bounded: bool = True,
    ) -> Floats:
        if not len(index):
            return visitor.blank(level, 0)
        most = max(1, min(self._call_lanes, LEVEL_CELLS // self.order(level) ** 2))
        if bounded and len(index) > most:
            parts = np.array_split(index, -(-len(index) // most))
            values = [self._descend(parents, p, level, stop, visitor, finish) for p in parts]
            return np.concatenate(values, axis=-1)
        if level == stop:
            return finish(parents, index)
        children = self._nodes(level, 2 * len(index))
        self.kernel.grow(parents, index, children, self.tree, level, level + 1)
        alive = np.flatnonzero(children.offsets[: 2 * len(index)] > DEAD / 2)
        below = self._descend(children, alive, level + 1, stop, visitor, finish, bounded)
        return visitor.merge(children, len(index), level, alive, below)

    def _root(self) -> Nodes:
        root = self._nodes(-1, 1)
        for factor, sheet in zip(root.factors, self._sheets, strict=True):
            pivots = np.diag(sheet)
            pivots = np.where(pivots**2 > TINY, pivots, TINY**0.5)
            factor[..., 0] = sheet / pivots[:, None]
            np.fill_diagonal(factor[..., 0], pivots**2)
        root.masks[0], root.sizes[0], root.offsets[0] = 1, 0, 0.0
        return root

    def _tail_start(self) -> int:
        """The tail visits inadmissible leaves too, so it is short where those are most."""
        levels = self.space.levels
        return next(
            level
            for level in range(max(levels - TAIL_LEVELS, 0), levels + 1)
            if self.order(level) <= TAIL_COLUMNS
            and self.space.count(level) << (levels - level) <= 8 * self.models
        )


def _reachable(floors: Floats, sheet: Floats) -> Floats:
    """The floors, or 0 for a column that is clear of its floor even given all those before it."""
    clear = np.logical_and.accumulate(abs(np.diag(sheet)) > floors)
    return np.where(clear, 0.0, floors)

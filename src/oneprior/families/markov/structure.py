"""Independences among variables, as blocks that each depend on some earlier ones."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oneprior.errors import OnePriorError, unknown
from oneprior.submodels import Graph, Independent

Variables = tuple[int, ...]


class Block(NamedTuple):
    """Given its `parents`, the block is independent of the `others` that come before it."""

    members: Variables
    parents: Variables
    others: Variables


@dataclass(frozen=True)
class Structure:
    """Blocks in an order in which parents come first.

    >>> structure_of(Independent(0, 2, given=1), 3).describe()
    '(1), (0 | 1), (2 | 1)'
    """

    blocks: tuple[Block, ...]

    @staticmethod
    def of(families: Iterable[tuple[Iterable[int], Iterable[int]]]) -> "Structure":
        """From each block's members and parents."""
        blocks, earlier = [], set[int]()
        for members, parents in families:
            if own := tuple(sorted(members)):
                given = tuple(sorted(parents))
                blocks.append(Block(own, given, tuple(sorted(earlier.difference(given)))))
                earlier.update(own)
        return Structure(tuple(blocks))

    @staticmethod
    def saturated(size: int) -> "Structure":
        return Structure((Block(tuple(range(size)), (), ()),))

    @staticmethod
    def apart(sizes: Sequence[int]) -> "Structure":
        """Independent groups of so many consecutive variables."""
        ends = itertools.pairwise(itertools.accumulate(sizes, initial=0))
        return Structure.of((range(*pair), ()) for pair in ends)

    def __iter__(self) -> Iterator[Block]:
        return iter(self.blocks)

    @property
    def order(self) -> list[int]:
        return [variable for block in self for variable in block.members]

    def describe(self) -> str:
        sides = ([", ".join(map(str, side)) for side in block[:2] if side] for block in self)
        return ", ".join(f"({' | '.join(pair)})" for pair in sides)

    def groups(self, submodel: Independent) -> slice:
        """The blocks that are the groups of the independence that this was made from."""
        first = int(bool(submodel.given))
        return slice(first, first + len(submodel.groups) if submodel.groups else None)

    def ancestors(self, variables: Iterable[int]) -> set[int]:
        """These variables, their blocks, and all that those depend on."""
        found = set(variables)
        for block in reversed(self.blocks):
            if found.intersection(block.members):
                found.update(block.members, block.parents)
        return found

    def inherit(self) -> tuple[list[list[Block]], list[Block]]:
        """For each block, the later ones whose parents' law has it as a factor; and those left.

        A power of the parents' law is conjugate just when they have no parents but each other.
        """
        passed = [b for b in self if b.parents and len(self.ancestors(b.parents)) == len(b.parents)]
        heirs = [[b for b in passed if block.members[0] in b.parents] for block in self]
        return heirs, [block for block in self if block.parents and block not in passed]

    def completing(self, block: Block) -> Block:
        """The last block that holds one of this one's parents."""
        return next(b for b in reversed(self.blocks) if b.members[0] in block.parents)

    def edges(self, among: set[int] | None = None) -> set[tuple[int, int]]:
        """The pairs that share a block and its parents."""
        cliques = (
            sorted(b.members + b.parents) for b in self if not among or b.members[0] in among
        )
        return {pair for clique in cliques for pair in itertools.combinations(clique, 2)}

    def implies(self, other: "Structure") -> bool:
        """Whether every independence of the other holds here."""
        return not any(
            self.side(block, self.ancestors(sum(block, ()))).intersection(block.others)
            for block in other
        )

    def side(self, block: Block, among: set[int] | None = None) -> set[int]:
        """The variables that paths reach from a block without passing through its parents."""
        edges, before, reached = self.edges(among), set[int](), set(block.members)
        while reached != before:
            touching = (edge for edge in edges if not reached.isdisjoint(edge))
            before, reached = reached, reached.union(*touching).difference(block.parents)
        return reached

    def meet(self, other: "Structure") -> "Structure":
        """The independences of both."""
        if other.implies(self) or self.implies(other):
            return other if other.implies(self) else self
        size = len(self.order)
        for side in (self, other):
            if not _is_graph(side):
                raise OnePriorError(
                    f"The independences {self.describe()} and {other.describe()} together are "
                    "not those of a graph. Restrict the full model in one step."
                )
        return _decompose(self.edges() & other.edges(), size, str)


def structure_of(submodel: Independent | Graph, size: int, names: Sequence[Any] = ()) -> Structure:
    """Variables that an independence does not mention depend on all that it does."""

    def place(variable: Any) -> int:
        if variable in names:
            return names.index(variable)
        if isinstance(variable, str) and names:
            raise unknown("variable", variable, map(str, names))
        if not isinstance(variable, int | np.integer) or not 0 <= variable < size:
            raise OnePriorError(
                f"There is no variable {variable!r}: they are numbered from 0 to {size - 1}. To "
                "call them by name, give the family names=[...]."
            )
        return int(variable)

    if isinstance(submodel, Graph):
        edges = [(place(a), place(b)) for a, b in submodel.edges]
        return _decompose(edges, size, lambda v: repr(names[v] if names else v))
    given = [place(variable) for variable in submodel.given]
    groups = [[place(variable) for variable in group] for group in submodel.groups]
    groups = groups or [[variable] for variable in range(size) if variable not in given]
    named = [*given, *itertools.chain(*groups)]
    if len(groups) < 2 or len(set(named)) < len(named):
        raise OnePriorError(
            f"Independence needs two or more groups of different variables, and {submodel!r} "
            f"does not find them among {size}."
        )
    rest = set(range(size)).difference(named)
    return Structure.of([(given, ()), *((group, given) for group in groups), (rest, named)])


def _is_graph(structure: Structure) -> bool:
    """Whether the parents of each block already lie together in an earlier one."""
    cliques = [set(block.members + block.parents) for block in structure]
    return all(
        not block.parents or any(clique.issuperset(block.parents) for clique in cliques[:k])
        for k, block in enumerate(structure)
    )


def _decompose(
    edges: Iterable[tuple[int, int]], size: int, name: Callable[[int], str]
) -> Structure:
    """Maximum cardinality search over the classes of variables that have the same neighbours.

    Taking the best-connected first makes parents ancestral wherever some order would.
    """
    near = [{variable} for variable in range(size)]
    for a, b in edges:
        near[a].add(b)
        near[b].add(a)
    classes: dict[frozenset[int], list[int]] = {}
    for variable, neighbours in enumerate(near):
        classes.setdefault(frozenset(neighbours), []).append(variable)
    families, placed, heads = [], set[int](), set[int]()
    while classes:
        chosen = max(classes, key=lambda around: (len(around & heads), len(around)))
        members, parents = classes.pop(chosen), chosen & placed
        for a, b in itertools.combinations(sorted(parents), 2):
            if b not in near[a]:
                raise OnePriorError(
                    f"The graph is not decomposable: {name(a)}, {name(members[0])} and {name(b)} "
                    "lie on a cycle of four or more variables that has no chord. Add an edge "
                    f"across it, such as ({name(a)}, {name(b)}), or remove one of its edges."
                )
        families.append((members, parents))
        placed.update(members)
        heads.add(members[0])
    return Structure.of(families)

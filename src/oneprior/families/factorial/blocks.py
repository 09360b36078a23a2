"""The sufficient statistics of a design, at a cost that is linear in its subjects.

One random factor cuts the rows into blocks. The random terms that lie within it have a few local
columns Z in each block. The other columns are shared: the intercept, the other terms and last the
response, together W. Regressing W on Z leaves a residual that no g of a local term affects, and
for each block a few rows [R C] with RᵀR = ZᵀZ and RᵀC = ZᵀW.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from oneprior.errors import OnePriorError
from oneprior.families.factorial.terms import Term
from oneprior.numerics import Floats, Ints
from oneprior.numerics.groups import combinations, constant_within
from oneprior.numerics.triangles import triangle

MOST_COLUMNS = 1500  # shared and local together
NULL = 1e-11  # an eigenvalue of ZᵀZ this far below the largest is zero


class Blocks:
    """`residual` is a triangle, `rows` holds each block's C, and `roots` each distinct R.

    Blocks are sorted by their R, and `counts` says how many have each. A balanced design has one.
    """

    def __init__(self, terms: Sequence[Term], y: Floats) -> None:
        blocks, local = _best_split(terms, len(y))
        shared = [term for term in terms if term not in local]
        self.n = len(y)
        self.shared = _spans({term.name: term.width for term in shared}, first=1)
        inner = {term.name: term.columns(_places(term, blocks)) for term in local}
        self.local = _spans({name: z.shape[1] for name, z in inner.items()}, first=0)
        w = np.column_stack([np.ones(self.n), *(term.columns() for term in shared), y])
        z = np.column_stack([np.zeros((self.n, 0)), *inner.values()])

        order = np.argsort(blocks, kind="stable")
        w, z, blocks = w[order], z[order], blocks[order]
        starts = np.flatnonzero(np.diff(blocks, prepend=-1))
        squares = _products(z, z, starts)
        kinds: dict[bytes, int] = {}
        keys = (square.tobytes() for square in squares.round(9) + 0.0)
        kind = np.array([kinds.setdefault(key, len(kinds)) for key in keys])
        _, firsts, self.counts = np.unique(kind, return_index=True, return_counts=True)

        values, vectors = np.linalg.eigh(squares[firsts])
        present = values > NULL * values[:, -1:]
        self.local_rank = int(present.sum(axis=1) @ self.counts)
        inverses = (vectors * (present / np.where(present, values, 1))[:, None]) @ vectors.mT
        coefficients = inverses[kind] @ _products(z, w, starts)
        for column, slopes in zip(z.T, coefficients.transpose(1, 0, 2), strict=True):
            w -= column[:, None] * slopes[blocks]
        self.residual = triangle(w)
        self.roots = triangle(np.sqrt(values * present)[:, :, None] * vectors.mT)
        self.rows = (self.roots[kind] @ coefficients)[np.argsort(kind, kind="stable")]


def leave_no_residual(terms: Sequence[Term]) -> bool:
    """Whether random terms within one factor can fit any response exactly."""
    rows = len(terms[0].cells)
    return sum(t.width for t in terms) >= rows == Blocks(terms, np.zeros(rows)).local_rank


def refuse_wide(columns: int, terms: Sequence[Term]) -> None:
    if columns > MOST_COLUMNS:
        widest = max(terms, key=lambda term: term.width)
        raise OnePriorError(
            f"The model has {columns:,} columns beside those of its largest random factor, and "
            f"the limit is {MOST_COLUMNS:,}. The term {widest.name!r} has {widest.width:,}: leave "
            "it out, merge levels, or name it with subject= if it labels subjects."
        )


def _best_split(terms: Sequence[Term], rows: int) -> tuple[Ints, list[Term]]:
    """The blocks and the local terms that leave the smallest matrices."""
    splits: list[tuple[Ints, list[Term]]] = []
    for group in dict.fromkeys(group for term in terms for group in term.groups):
        within = [t for t in terms if t.groups and constant_within(group.codes, t.cells)]
        splits.append((group.codes, within))
    splits = splits or [(np.zeros(rows, dtype=np.int64), [])]

    def size(split: tuple[Ints, list[Term]]) -> int:
        blocks, local = split
        inner = sum(t.values.shape[1] * int(_places(t, blocks).max() + 1) for t in local)
        return inner + sum(t.width for t in terms if t not in local)

    best = min(splits, key=size)
    refuse_wide(size(best), [t for t in terms if t not in best[1]] or terms)
    return best


def _places(term: Term, blocks: Ints) -> Ints:
    """Each row's cell of a term, counted from 0 within its block."""
    numbers = combinations([blocks, term.cells], len(blocks))
    firsts = np.full(blocks.max() + 1, len(blocks))
    np.minimum.at(firsts, blocks, numbers)
    return numbers - firsts[blocks]


def _spans(widths: dict[str, int], first: int) -> dict[str, range]:
    ends = itertools.pairwise(itertools.accumulate(widths.values(), initial=first))
    return dict(zip(widths, itertools.starmap(range, ends), strict=True))


def _products(z: Floats, w: Floats, starts: Ints) -> Floats:
    """ZᵀW in each block."""
    products = np.empty((len(starts), z.shape[1], w.shape[1]))
    for j, column in enumerate(z.T):
        products[:, j] = np.add.reduceat(column[:, None] * w, starts)
    return products

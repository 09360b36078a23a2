"""The steps of a forward search, taken for many paths at once.

A path is a row of term numbers. Vectors lie along the last axis. Among the columns, the
intercept is first, and the last is all zero: it pads narrow terms, and rows of column numbers.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from oneprior.numerics import Floats, Ints

PAD = -1
DEPENDENT = 1e-9  # what is left of a column of unit length, when others determine it
TIE = 1e-9  # gains this close, for their size, go to the term that the formula has first


class Terms:
    """Each term's columns and margins, and the terms with which every path starts."""

    def __init__(
        self, widths: Mapping[str, int], margins: Mapping[str, Sequence[str]], kept: Sequence[str]
    ) -> None:
        self.names = list(widths)
        self._numbers = {name: number for number, name in enumerate(self.names)}
        self.kept = self.numbers(kept)
        self._widths = np.array(list(widths.values()))
        self.widest = int(self._widths.max())
        firsts, places = 1 + self._widths.cumsum() - self._widths, np.arange(self.widest)
        self._slots = np.where(places < self._widths[:, None], firsts[:, None] + places, PAD)
        pairs = [self.numbers([term, margin]) for term in margins for margin in margins[term]]
        self._interactions, self._margins = np.array(pairs, dtype=np.int64).reshape(-1, 2).T

    def numbers(self, names: Sequence[str]) -> Ints:
        return np.array([self._numbers[name] for name in names], dtype=np.int64)

    def columns(self, paths: Ints) -> Ints:
        """The intercept and then each path's columns, padded at the end."""
        slots = self._slots[paths].reshape(len(paths), -1)
        packed = np.take_along_axis(slots, np.argsort(slots == PAD, kind="stable"), axis=1)
        return np.pad(packed[:, : self.counts(paths).max() - 1], ((0, 0), (1, 0)))

    def counts(self, paths: Ints) -> Ints:
        """The number of columns, with the intercept, at each size from the kept terms on."""
        totals = np.pad(self._widths[paths], ((0, 0), (1, 0)), constant_values=1).cumsum(axis=1)
        return totals[:, min(len(self.kept), paths.shape[1]) :]

    def shut(self, paths: Ints) -> np.ndarray:
        """Which terms cannot come next: those that are in, and those that lack a margin."""
        inside = np.zeros((len(paths), len(self.names)), dtype=bool)
        np.put_along_axis(inside, paths, True, axis=1)
        rows, pairs = np.nonzero(~inside[:, self._margins])
        inside[rows, self._interactions[pairs]] = True
        return inside

    def fits(self, columns: Floats, targets: Floats) -> Floats:
        """Each target's least-squares fit on each term's columns alone: [path, term, row]."""
        fits = np.empty((len(columns), len(self.names), columns.shape[-1]))
        for terms, basis in self._bases(columns):
            fits[:, terms] = np.einsum("btw,btwr->btr", _along(basis, targets), basis)
        return fits

    def gains(self, columns: Floats, targets: Floats) -> Floats:
        """The squared lengths of those fits."""
        gains = np.empty((len(columns), len(self.names)))
        for terms, basis in self._bases(columns):
            gains[:, terms] = np.square(_along(basis, targets)).sum(axis=-1)
        return gains

    def _bases(self, columns: Floats) -> list[tuple[Ints, Floats]]:
        groups = [(np.flatnonzero(self._widths == w), w) for w in np.unique(self._widths)]
        return [(terms, orthonormal(columns[:, self._slots[terms, :w]])) for terms, w in groups]


def extended(paths: Ints, gains: Floats, shut: np.ndarray) -> Ints:
    """The paths, each with the open term that gains most."""
    gains = np.where(shut, -np.inf, gains)
    top = gains.max(axis=1, keepdims=True)
    return np.column_stack([paths, (gains >= top - TIE * abs(top)).argmax(axis=1)])


def orthonormal(vectors: Floats) -> Floats:
    """Gram–Schmidt on each stack, in place. A vector that earlier ones determine becomes zero."""
    for k in range(vectors.shape[-2]):
        vector = vectors[..., k : k + 1, :]
        for _ in range(2 if k else 0):  # the second pass removes the rounding of the first
            remove(vector, vectors[..., :k, :])
        length = np.sqrt(np.vecdot(vector, vector))[..., None]
        vector *= (length > DEPENDENT) / np.maximum(length, DEPENDENT)
    return vectors


def remove(vectors: Floats, basis: Floats) -> None:
    """Takes from the vectors their parts along an orthonormal basis."""
    parts = vectors @ basis.mT
    vectors -= parts * basis if basis.shape[-2] == 1 else parts @ basis  # matmul is slow at rank 1


def _along(bases: Floats, targets: Floats) -> Floats:
    return np.vecdot(bases, targets[:, None, None, :])

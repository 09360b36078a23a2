"""The probability that a normal vector meets linear inequalities, as a smooth integrand."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from scipy import special

from oneprior.errors import OnePriorError
from oneprior.numerics import Floats
from oneprior.numerics.triangles import independent

ZERO = 1e-9  # in a row of length 1
MOST_FACES = 2000


class Polytope:
    """The x with faces @ (x, 1) > 0.

    Its probability is found one coordinate at a time (Genz, 1992): each is normal given those
    before it, and must lie in an interval. The coordinates are `basis` @ x, a set of independent
    faces. Fourier–Motzkin elimination adds the bounds that keep later intervals from being empty.
    """

    def __init__(self, faces: Floats) -> None:
        self.faces = faces
        lengths = np.linalg.norm(faces[:, :-1], axis=1, keepdims=True)
        rows = faces / np.where(lengths > ZERO, lengths, 1)
        self.basis = rows[independent(rows[:, :-1].T, np.full(len(rows), ZERO)), :-1]
        rows = np.column_stack([rows[:, :-1] @ np.linalg.pinv(self.basis), rows[:, -1]])
        self._bounds: list[tuple[Floats, Floats]] = []
        for j in reversed(range(len(self.basis))):
            slopes, rest = rows[:, [j]], np.delete(rows, j, axis=1)
            low, high = (-rest[side] / slopes[side] for side in (slopes.T * [[1], [-1]] > ZERO))
            self._bounds.insert(0, (low, high))
            gaps = (high[:, None] - low).reshape(-1, j + 1)
            rows = _distinct(np.vstack([rest[abs(slopes[:, 0]) <= ZERO], gaps]))
        self.empty = bool((rows[:, -1] <= ZERO * abs(faces[:, -1]).max(initial=0)).any())

    def place(self, mean: Floats, root: Floats, scores: Floats) -> tuple[Floats, Floats]:
        """The log of a function of the scores whose integral is the probability, and their noise.

        The coordinates are mean + rootᵀ noise, with `root` upper triangular. There is a row of
        scores for each, though the probability ignores the last. Points run along the last axis.
        """
        values, noise, total = np.empty_like(mean), np.empty_like(mean), log_normal(scores)
        for j, (lows, highs) in enumerate(self._bounds):
            centre = mean[j] + np.einsum("kn,kn->n", root[:j, j], noise[:j])
            low = (lows[:, :-1] @ values[:j] + lows[:, -1:]).max(axis=0, initial=-np.inf)
            high = (highs[:, :-1] @ values[:j] + highs[:, -1:]).min(axis=0, initial=np.inf)
            low, high = (low - centre) / root[j, j], (high - centre) / root[j, j]
            # The logs of the probabilities beyond each end keep their digits in either tail.
            below, above = special.log_ndtr([low, high]), special.log_ndtr([-high, -low])
            less, more = np.where(low > -high, above, below)
            with np.errstate(divide="ignore"):
                total += more + np.log(-np.expm1(np.minimum(less - more, 0)))
            if j < len(scores):
                shares = special.log_ndtr([-scores[j], scores[j]])
                left, right = np.logaddexp(*below + shares), np.logaddexp(*above + shares[::-1])
                noise[j] = np.sign(right - left) * special.ndtri_exp(np.minimum(left, right))
                values[j] = centre + root[j, j] * noise[j]
        return total, noise


def outside(polytopes: Iterable[Floats], size: int) -> list[Polytope]:
    """Disjoint polytopes that cover what lies in none of those with these faces."""
    pieces = [Polytope(np.zeros((0, size + 1)))]
    for faces in polytopes:
        split = (Polytope(np.vstack([p.faces, part])) for p in pieces for part in _breaches(faces))
        pieces = [piece for piece in split if not piece.empty]
    return pieces


def _breaches(faces: Floats) -> Iterator[Floats]:
    """For each face, the region in which it is the first to fail."""
    return (np.vstack([-face, faces[:j]]) for j, face in enumerate(faces))


def _distinct(rows: Floats) -> Floats:
    rows[:, :-1][abs(rows[:, :-1]) <= ZERO] = 0
    sizes = abs(rows[:, :-1]).max(axis=1, keepdims=True, initial=0)
    rows = rows / np.where(sizes > 0, sizes, 1)
    mantissas, exponents = np.frexp(rows)
    rows = rows[np.unique(np.ldexp(mantissas.round(10), exponents), axis=0, return_index=True)[1]]
    if len(rows) > MOST_FACES:
        raise OnePriorError(
            f"The inequalities make a region with more than {MOST_FACES:,} edges, which is too "
            "intricate to integrate over. Leave out those that the others imply, or state fewer."
        )
    return rows


def log_normal(scores: Floats) -> Floats:
    """The standard normal log density of each column."""
    return -(np.square(scores).sum(axis=0) + len(scores) * math.log(2 * math.pi)) / 2

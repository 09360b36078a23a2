"""One model's evidence and coefficients, given each term's g."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from oneprior.families.constrained.mixture import FURTHEST, Normals, Posterior, Shrinkage
from oneprior.families.factorial.blocks import Blocks
from oneprior.families.factorial.local import Local
from oneprior.families.factorial.terms import Term
from oneprior.numerics import Floats, Ints, stacks
from oneprior.numerics.triangles import triangle
from oneprior.priors import ZellnerSiow
from oneprior.priors.effects import Effects

CELLS = 2**16  # in the arrays of one batch of points, which then stay in the cache
EXACT = 1e-11  # a residual this small for the response's length is rounding


class FactorialPosterior(Posterior):
    """The coefficients are the intercept and then the columns of the fixed terms, in order.

    Given g, the Bayes factor against the intercept alone is det(I + G XᵀX)^(−1/2) times
    (Q / total)^(−(n − 1)/2), where X is centred and Q is the least penalised sum of squares. Both
    come from one Cholesky factor of the shared columns, once the local ones are eliminated.
    """

    baseline = "the intercept-only model"

    def __init__(
        self, terms: Sequence[Term], prior: Effects, blocks: Blocks, centre: float, unit: float
    ) -> None:
        shared = sorted((t for t in terms if t.name in blocks.shared), key=lambda t: bool(t.groups))
        owners = [_owner(term) for term in terms]
        gs = list(dict.fromkeys(owners))
        self.dim, self.degrees = len(gs), blocks.n - 1.0
        self._centre, self._unit = centre, unit

        # Which g each shared column has, the intercept and the response aside.
        columns = [0, *(j for term in shared for j in blocks.shared[term.name]), -1]
        members = np.zeros((self.dim, len(columns)))
        owned = [gs.index(_owner(term)) for term in shared for _ in range(term.width)]
        members[owned, np.arange(1, len(columns) - 1)] = 1
        self._widths = members.sum(axis=1)
        residual, rows = blocks.residual[:, columns], blocks.rows[:, :, columns]
        slopes = np.flatnonzero(members[gs.index(None)] if None in gs else [])
        change, self._fitted = _coordinates(residual, rows, slopes, blocks.n)
        residual, rows = residual @ change, rows @ change
        self._residual, self._local_rank = residual, blocks.local_rank
        self._change = change[: 1 + sum(t.width for t in shared if not t.groups), :-1]
        laws = [ZellnerSiow(_scale(terms[owners.index(g)], prior)) for g in gs]
        self._lows = 2 * np.log([law.scale for law in laws])
        self._random = [gs.index(term.name) for term in terms if term.groups]
        self._prior = Shrinkage(self._change, laws, members[:, :-1])

        self._upper = np.triu_indices(len(columns))
        self._within = (residual.T @ residual)[self._upper]
        self._penalties = np.array([self._penalty(member) for member in members]).T
        inner = np.array([gs.index(name) for name, span in blocks.local.items() for _ in span])
        self._local = Local(blocks, rows, inner, self.dim) if len(inner) else None

    @property
    def unbounded(self) -> bool:
        """Whether the model fits exactly with rows to spare, so that its evidence is infinite."""
        rank, residual = self._least_squares
        return rank <= self.degrees and residual < EXACT * math.sqrt(self.degrees + 1)

    @cached_property
    def _least_squares(self) -> tuple[int, float]:
        """The rank of all the columns, and the length of the residual that they leave."""
        x, y = self._residual[:, :-1], self._residual[:, -1]
        vectors, values, _ = np.linalg.svd(x, full_matrices=False)
        span = vectors[:, values > 1e-9 * math.sqrt(self.degrees + 1)]
        return self._local_rank + span.shape[1], float(np.linalg.norm(y - span @ (span.T @ y)))

    def log_density(self, log_g: Floats) -> Floats:
        """The prior density of log g, times the Bayes factor given g."""
        return np.concatenate([weights for weights, _ in self._factors(log_g)])

    def at(self, log_g: Floats, functions: Floats) -> Normals:
        right, parts = (functions @ self._change).T, []
        origin = self._centre * functions[:, 0] + self._unit * (self._fitted @ right)
        for weights, roots in self._factors(log_g):
            root = stacks.solve_transposed(roots, right[:, :, None])
            mean = origin[:, None] + self._unit * np.einsum("kin,kn->in", root, roots[:-1, -1])
            parts.append((weights, mean, root, (self._unit * roots[-1, -1]) ** 2))
        return Normals(*(np.concatenate(part, axis=-1) for part in zip(*parts, strict=True)))

    def prior(self, functions: Floats) -> tuple[Shrinkage, list[int]]:
        return self._prior.of(functions)

    def scouts(self, mode: Floats) -> Floats:
        """Other accounts of the data: a term's effects are real, or the error or a random term has
        them. With few subjects or few rows, each account can be a hill of its own.
        """
        lows, every = self._lows, range(self.dim)
        moves = [dict(enumerate(lows))]
        for rise in (3, 6, 12, 24):
            moves += [{j: mode[j] + rise for j in every}, *({j: mode[j] + rise} for j in every)]
        for j in every:
            moves.append({j: lows[j]})
            for k in set(self._random) - {j}:
                if mode[j] > lows[j] + 1.5:
                    absorbed = np.logaddexp(mode[k], mode[j] + np.array([-2.5, -1, 0.5]))
                    moves += [{j: lows[j], k: x} for x in absorbed]
                if mode[k] > mode[j] + 2:
                    moves += [{j: mode[k] + 0.5, k: x} for x in (mode[k], mode[k] - 1.5, lows[k])]
        points = np.tile(mode, (len(moves), 1))
        for point, move in zip(points, moves, strict=True):
            point[list(move)] = list(move.values())
        return points

    def _factors(self, log_g: Floats) -> Iterator[tuple[Floats, Floats]]:
        """For each batch of points, the log density and the shared columns' Cholesky factors."""
        local, size = self._local, len(self._fitted) + 1
        step = max(16, CELLS // max(local.cells if local else 0, size**2 // 2))
        n = self.degrees + 1  # the intercept's sum of squares, and the standardised response's
        log_priors = self._prior.log_density(log_g) + n * math.log(n) / 2
        for start in range(0, len(log_g), step):
            x = np.clip(log_g[start : start + step].T, -FURTHEST, FURTHEST)
            g, log_determinant = np.exp(x), self._widths @ x
            upper = self._within[:, None] + self._penalties @ (1 / g)
            if local:
                between, logs = local.eliminate(g)
                upper, log_determinant = upper + between, log_determinant + logs
            matrices = np.empty((size, size, g.shape[1]))
            matrices[self._upper] = upper
            roots = stacks.cholesky(matrices)
            # At a huge g, rounding could take the residual below its least and so raise a hill.
            roots[-1, -1] = np.maximum(roots[-1, -1], self._least_squares[1])
            logs = np.log(roots[range(size), range(size)])
            log_factor = -log_determinant / 2 - logs[:-1].sum(axis=0) - self.degrees * logs[-1]
            yield log_priors[start : start + step] + log_factor, roots

    def _penalty(self, member: Floats) -> Floats:
        """The cross-products of one g's imaginary rows, which say that its effects are zero."""
        matrix = np.diag(member)
        matrix[:-1, -1] = -member[:-1] * self._fitted
        matrix[-1, -1] = member[:-1] @ self._fitted**2
        return matrix[self._upper]


def _coordinates(residual: Floats, rows: Floats, slopes: Ints, n: int) -> tuple[Floats, Floats]:
    """A change of columns that whitens the covariates and takes a fit from the response; that fit.

    Otherwise a close fit would be the small difference of two large sums of squares.
    """
    flat, change = rows.reshape(-1, residual.shape[1]), np.eye(residual.shape[1])
    if len(slopes):
        root = triangle(np.vstack([residual, flat])[:, [0, *slopes]])[1:, 1:]
        change[np.ix_(slopes, slopes)] = np.linalg.inv(root) * math.sqrt(n)
    stacked = np.vstack([residual, flat / 1000]) @ change  # rows within blocks are more precise
    fitted = np.linalg.lstsq(stacked[:, :-1], stacked[:, -1], rcond=1e-7)[0]
    change[:-1, -1] = -change[:-1, :-1] @ fitted
    return change, fitted


def _owner(term: Term) -> str | None:
    """The name of a term's g. All the covariates have one, under None."""
    return None if term.is_slope and not term.groups else term.name


def _scale(term: Term, prior: Effects) -> float:
    if term.groups:
        return prior.random_scale
    return prior.covariate_scale if term.is_slope else prior.scale

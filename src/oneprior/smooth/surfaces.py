"""The sets on which a constraint's expressions are zero, explored from a prior's typical points."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from oneprior.numerics import Floats, Ints, triangles
from oneprior.smooth.compiled import Batched
from oneprior.smooth.expectations import DRAFT
from oneprior.smooth.measure import Measure
from oneprior.smooth.program import Values

PROBES = 96


class Surfaces:
    """Where expression k is zero on a hyperplane, that is normals[k] @ u = offsets[k]."""

    def __init__(self, measure: Measure, expressions: Callable[[Values], Any]) -> None:
        def evaluate(u: Any) -> Any:
            return expressions(measure.state(u, DRAFT).values)

        self.evaluate = evaluate
        self.expand = Batched(lambda u: (evaluate(u), jax.jacfwd(evaluate)(u)), measure.dim)
        self.points = measure.scatter(
            np.random.default_rng(0).standard_normal((PROBES, measure.dim))
        )
        self.scales = np.subtract(*np.quantile(self.points, [0.8, 0.2], axis=0)) + 1e-300
        self._reach = measure.axes.reach
        self.values = self.expand(self.points)[0]
        count = self.values.shape[1]
        self.normals, self.offsets = np.zeros((count, measure.dim)), np.zeros(count)
        self.reached, self.flat = np.zeros(count, dtype=bool), np.zeros(count, dtype=bool)
        for row in range(count):
            points = self.project(np.array([row]))
            self.reached[row] = len(points) > 0
            if len(points) >= 4:
                normals = self.expand(points)[1][:, row] * self.scales
                normals /= np.linalg.norm(normals, axis=1, keepdims=True)
                offsets = points @ (normals[0] / self.scales)
                parallel = abs(normals - normals[0]).max() < 1e-9
                self.flat[row] = parallel and np.ptp(offsets) < 1e-8 * (1 + abs(offsets[0]))
                self.normals[row] = np.where(abs(normals[0]) < 1e-12, 0, normals[0]) / self.scales
                self.offsets[row] = offsets[0]

    def project(self, rows: Ints) -> Floats:
        """Those of the typical points that Gauss-Newton steps bring to all of these surfaces."""
        points = self.points.copy()
        with np.errstate(all="ignore"):
            for turn in range(100):
                values, slopes = (np.nan_to_num(part[:, rows]) for part in self.expand(points))
                lengths = np.linalg.norm(slopes * self.scales, axis=2) + 1e-300
                inverses = np.linalg.pinv(slopes * self.scales / lengths[..., None], rtol=1e-9)
                steps = (inverses @ np.nan_to_num(values / lengths)[..., None])[..., 0]
                sizes = np.linalg.norm(steps, axis=1)
                limits = np.where(self._reach < 1e29, 2.0, 2.0 ** (turn + 1) * self.scales)
                moves = steps * self.scales
                points -= (
                    moves / np.maximum((abs(moves) / limits).max(axis=1, initial=0), 1)[:, None]
                )
                if (sizes < 1e-12).all():
                    break
            met = (abs(values / lengths) < 1e-9).all(axis=1) & (lengths > 1e-250).all(axis=1)
        return points[met & (abs(points) < self._reach).all(axis=1)]

    def reflected(self, points: Floats) -> Floats:
        """The points, mirrored in each surface that they are behind, until all are positive."""
        points = points.copy()
        with np.errstate(all="ignore"):
            for _ in range(200):
                values, slopes = self.expand(points)
                lengths = np.linalg.norm(slopes * self.scales, axis=2)
                depths = np.nan_to_num(values / lengths, posinf=0, neginf=0)
                if not len(behind := np.flatnonzero((depths < 0).any(axis=1))):
                    break
                worst = behind, depths[behind].argmin(axis=1)
                steps = 2 * np.maximum(depths[worst], -5) / lengths[worst]
                points[behind] -= steps[:, None] * slopes[worst] * self.scales**2
        return points


def independent(matrix: Floats) -> Ints:
    """The rows that earlier ones do not determine."""
    return np.array(triangles.independent(matrix.T, 1e-8 * triangles.norms(matrix.T)), np.int64)


def pivots(matrix: Floats) -> Ints:
    """As many columns as there are rows, which are far from determining each other."""
    from scipy.linalg import qr

    scaled = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    return np.sort(qr(scaled, mode="r", pivoting=True)[1][: len(matrix)]).astype(np.int64)

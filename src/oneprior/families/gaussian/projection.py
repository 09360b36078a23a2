"""The evidence of a projected inverse Wishart prior, as an integral over the full covariance."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from oneprior.families.gaussian.completion import (
    Regressions,
    complete,
    inverse,
    log_diagonal,
    trace,
)
from oneprior.families.gaussian.scatter import Scatter
from oneprior.families.markov.kernel import Integrand, Values
from oneprior.numerics import Floats
from oneprior.numerics.triangles import triangle
from oneprior.priors.wishart import block, log_normaliser

if TYPE_CHECKING:
    from oneprior.families.gaussian.kernel import Wisharts


class Projection:
    """An unknown mean keeps its law given the full covariance, and is integrated out exactly."""

    def __init__(
        self, full: "Wisharts", marginals: "Wisharts", data: Scatter, concentrations: bool
    ) -> None:
        order = marginals.structure.order
        self.near = marginals.after(data)
        self.df, self.scale = full.dfs[0], block(full.scale, order)
        self.weight, self.centre = full.weight, full.centre[order]
        self.n, self.gap = data.n, data.mean[order] - self.centre
        known = self.weight == math.inf
        self.products = block(data.about(full.centre) if known else data.products, order)
        self.marginal_root = np.linalg.cholesky(block(marginals.scale, order))
        self.lift = self._from_concentrations if concentrations else self._from_variances

    def integrand(self) -> Integrand:
        size = len(self.scale)
        cost = 150 * size**2 + 8 * size**3 + 1000 * size
        return Integrand(size * (size + 1) // 2, self._log_density, self._values, cost)

    def _log_density(self, scores: Floats) -> Floats:
        image, root, logs = self._lifted(scores)
        size, known = len(self.scale), self.weight == math.inf
        logs -= (self.n * size * math.log(math.tau) + trace(image.whitening, self.products)) / 2
        logs -= (self.n - (not known)) * image.log_variances.sum(1) / 2
        if known:
            return logs
        whitening = self._whiten_mean(root, image.root)
        distance = ((whitening @ self.gap) ** 2).sum(1)
        return logs + log_diagonal(whitening).sum(1) - (distance + size * math.log(self.n)) / 2

    def _values(self, scores: Floats, rng: np.random.Generator) -> Values:
        image, root, _ = self._lifted(scores)
        noise, small = rng.standard_normal((2, *root.shape[:2], 1)), image.root
        mean = root @ noise[0] / math.sqrt(self.weight)
        if self.weight < math.inf:  # move each draw by the miss of the sample mean that it gives
            whitening = self._whiten_mean(root, small)
            miss = self.gap[:, None] - mean - small @ noise[1] / math.sqrt(self.n)
            gain = (whitening @ root).swapaxes(1, 2) @ whitening
            mean += root @ gain @ miss / self.weight
        return self.near.unordered(self.centre + mean[..., 0], small)

    def _whiten_mean(self, root: Floats, small: Floats) -> Floats:
        """The inverse root of the sample mean's covariance."""
        both = np.concatenate([root / math.sqrt(self.weight), small / math.sqrt(self.n)], axis=2)
        return inverse(triangle(both.swapaxes(1, 2)).swapaxes(1, 2))

    def _lifted(self, scores: Floats) -> tuple[Regressions, Floats, Floats]:
        """The image, a root of the full covariance, and the prior's log density in the scores."""
        image, volume = self.near.regressions(scores)
        root, logs = self.lift(image, scores[:, self.near.dim :])
        return image, root, logs + volume - log_normaliser(self.df, self.scale)

    def _from_variances(self, image: Regressions, scores: Floats) -> tuple[Floats, Any]:
        size = len(self.scale)
        shapes = (self.df - size + 1 + np.arange(size)) / 2
        root, volume = complete(self.near.vertices, image, scores, self.scale, shapes)
        volume -= (self.df + size + 1) * log_diagonal(root).sum(1)
        return root, volume - trace(inverse(root), self.scale) / 2

    def _from_concentrations(self, image: Regressions, scores: Floats) -> tuple[Floats, Any]:
        """The concentration matrix is WᵀRW, where WᵀW has its diagonal blocks."""
        size, vertices = len(self.scale), self.near.vertices
        typical = self.marginal_root.T @ np.linalg.solve(self.scale, self.marginal_root)
        white, shapes = Regressions(*map(np.zeros_like, image)), (self.df - 1 - np.arange(size)) / 2
        between, volume = complete(vertices, white, scores, typical, shapes)
        for parents, _, _ in vertices:
            volume += image.log_variances[:, parents].sum(1)
        lengths = np.array([len(b.members) for b in self.near.structure for _ in b.members])
        volume -= image.log_variances @ (self.df + 1 + lengths) / 2
        volume += (self.df - size - 1) * log_diagonal(between).sum(1)
        whitening = between.swapaxes(1, 2) @ image.whitening
        root = image.root @ inverse(between).swapaxes(1, 2)
        return root, volume - trace(whitening, self.scale) / 2

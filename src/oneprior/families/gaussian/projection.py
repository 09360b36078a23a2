"""The evidence of a projected inverse Wishart prior, as an integral over the full covariance.

The coordinates are the image's regressions, which many data pin down, and then what the image
leaves out. An unknown mean keeps its law given the full covariance, and is integrated exactly.
"""

import functools
import math
from typing import TYPE_CHECKING

import numpy as np

from oneprior.estimators.steps import Step
from oneprior.families.gaussian.moments import Moments
from oneprior.families.gaussian.vertices import (
    EMPTY,
    Vertex,
    grown,
    grown_inverse,
    inverse,
    log_diagonal,
    orthogonal,
    times,
    unordered,
)
from oneprior.families.markov.integrand import Integrand, Values
from oneprior.numerics import Floats
from oneprior.numerics.scores import logit_beta_at
from oneprior.numerics.triangles import triangle
from oneprior.priors.wishart import block, log_normaliser

if TYPE_CHECKING:
    from oneprior.families.gaussian.kernel import Wisharts


class Projection:
    """The state has roots of the `full` covariance and of its `image`."""

    def __init__(self, full: "Wisharts", marginals: "Wisharts", data: Moments) -> None:
        self.order = order = marginals.structure.order
        self.marginals, self.vertices = marginals, marginals.after(data).vertices
        self.df, self.scale = full.dfs[0], block(full.scale, order)
        self.weight, self.centre = full.weight, full.centre[order]
        self.n, self.gap = data.n, data.mean[order] - self.centre
        self.free = self.weight < math.inf
        self.products = block(data.products if self.free else data.about(full.centre), order)

    def _integrand(self, steps: list[Step], start: Values) -> Integrand:
        size = len(self.order)
        return Integrand(steps, start, self._values, (300 + 100 * size + 4 * size**2) * size)

    def _observe(
        self, vertex: Vertex, state: Values, scores: Floats
    ) -> tuple[Values, tuple[Floats, Floats], Floats]:
        """The image's next regression, and its likelihood times its Jacobian."""
        slopes, log_variance, logs = vertex.at(scores)
        weights = np.column_stack([-slopes, np.ones(len(slopes))])
        squares = (weights @ block(self.products, [*vertex.parents, vertex.place]) * weights).sum(1)
        logs -= (self.n * math.log(math.tau) + (self.n - self.free) * log_variance) / 2
        logs -= squares * np.exp(-log_variance) / 2
        image = vertex.grow(state["image"], slopes, log_variance)
        return state | {"image": image}, (slopes, log_variance), logs

    def _weigh_mean(self, v: int, state: Values, logs: Floats) -> tuple[Values, Floats]:
        """`mean` is the inverse root of the sample mean's covariance."""
        full, image = (np.einsum("nij,nj->ni", state[k], state[k][:, v]) for k in ("full", "image"))
        across = full / self.weight + image / self.n
        row = np.einsum("nij,nj->ni", state["mean"], across[:, :v])
        least = state["full"][:, v, v] ** 2 / self.weight + state["image"][:, v, v] ** 2 / self.n
        corner = np.sqrt(np.maximum(across[:, v] - (row**2).sum(1), least))
        whitening = grown_inverse(state["mean"], row, corner)
        distance = (whitening[:, v] @ self.gap[: v + 1]) ** 2 + math.log(self.n)
        return state | {"mean": whitening}, logs - np.log(corner) - distance / 2

    def _values(self, state: Values, rng: np.random.Generator) -> Values:
        root, image = state["full"], state["image"]
        mean = np.zeros((*root.shape[:2], 1))
        if self.free:  # a draw from the prior, moved by the miss of the sample mean that it gives
            mean = root @ rng.standard_normal(mean.shape) / math.sqrt(self.weight)
            sample = mean + image @ rng.standard_normal(mean.shape) / math.sqrt(self.n)
            gain = (state["mean"] @ root).swapaxes(1, 2) @ state["mean"]
            mean += root @ gain @ (self.gap[:, None] - sample) / self.weight
        return unordered(self.order, self.centre + mean[..., 0], image)


class OnVariances(Projection):
    """The KL projection. Each step adds a variable to both roots, and to the full `inverse`."""

    def integrand(self) -> Integrand:
        steps = [Step(x.place + 1, functools.partial(self._advance, x)) for x in self.vertices]
        return self._integrand(steps, dict.fromkeys(["full", "inverse", "image", "mean"], EMPTY))

    def _advance(self, vertex: Vertex, state: Values, scores: Floats) -> tuple[Values, Floats]:
        state, regression, logs = self._observe(vertex, state, scores)
        state, density = self._lift(vertex.place, state, *regression, scores[:, vertex.dim :])
        logs += density
        return self._weigh_mean(vertex.place, state, logs) if self.free else (state, logs)

    def _lift(
        self, v: int, state: Values, slopes: Floats, log_variance: Floats, scores: Floats
    ) -> tuple[Values, Floats]:
        """The full covariance's next row, and the prior's density in these coordinates.

        The scores give the coefficients of the other variables, in units of the full model's
        residual. The prior makes those normal whatever the earlier rows are.
        """
        (parents, others), law = (self.vertices[v].parents, self.vertices[v].others), self._laws[v]
        centre, spread = self._extras[v]
        extra = times(centre + scores @ spread.T, state["full"][:, others])
        basis = orthogonal(state["full"][:, parents])[0]
        extra -= times(np.einsum("nij,nj->ni", basis, extra), basis)
        share = np.log1p((extra**2).sum(1))
        corner = np.exp((log_variance - share) / 2)
        row = times(slopes, state["full"][:, parents]) + corner[:, None] * extra
        logs = law.log_density(times(row, state["inverse"]), log_variance - share)
        logs += len(others) * np.log(corner) - share + np.log(np.diag(spread)).sum()
        whitening = grown_inverse(state["inverse"], row, corner)
        return state | {"full": grown(state["full"], row, corner), "inverse": whitening}, logs

    @functools.cached_property
    def _laws(self) -> list[Vertex]:
        size = len(self.scale)
        return [Vertex(self.scale, [*range(v)], [], self.df - size + 1 + v) for v in range(size)]

    @functools.cached_property
    def _extras(self) -> list[tuple[Floats, Floats]]:
        found = []
        for law, vertex in zip(self._laws, self.vertices, strict=True):
            whitening = law.whitening[:, vertex.others]
            ratio = law.factor[-1, :-1] @ whitening / law.factor[-1, -1]
            covariance = whitening.T @ whitening + np.outer(ratio, ratio) / 2
            found.append((ratio * math.sqrt(2 * law.shape), np.linalg.cholesky(covariance)))
        return found


class OnConcentrations(Projection):
    """The concentration matrix is WᵀRW, where WᵀW is the image's and R has identity blocks.

    The image comes first, under its marginal laws. One last step brings in R and takes those out.
    """

    def integrand(self) -> Integrand:
        steps = [Step(x.dim, functools.partial(self._advance, x)) for x in self.vertices]
        steps.append(Step(sum(len(x.others) for x in self.vertices), self._join))
        return self._integrand(steps, {"image": EMPTY, "mean": EMPTY, "spent": np.zeros(())})

    def _advance(self, vertex: Vertex, state: Values, scores: Floats) -> tuple[Values, Floats]:
        state, regression, logs = self._observe(vertex, state, scores)
        density = self.marginals.vertices[vertex.place].log_density(*regression)
        return state | {"spent": state["spent"] + density}, logs + density

    def _join(self, state: Values, scores: Floats) -> tuple[Values, Floats]:
        size, image = len(self.scale), state["image"]
        between, logs = self._between(scores)
        log_variances = 2 * log_diagonal(image)
        lengths = np.array([len(b.members) for b in self.marginals.structure for _ in b.members])
        logs += sum(log_variances[:, vertex.parents].sum(1) for vertex in self.vertices)
        logs -= log_variances @ (self.df + 1 + lengths) / 2 + state["spent"]
        logs += (self.df - size - 1) * log_diagonal(between).sum(1)
        whitening = between.swapaxes(1, 2) @ inverse(image)
        logs -= np.einsum("nij,nij->n", whitening @ self.scale, whitening) / 2
        full = triangle(inverse(between) @ image.swapaxes(1, 2)).swapaxes(1, 2)
        state, logs = state | {"full": full}, logs - log_normaliser(self.df, self.scale)
        for v in range(size * self.free):
            state, logs = self._weigh_mean(v, state, logs)
        return state, logs

    def _between(self, scores: Floats) -> tuple[Floats, Floats]:
        """The root of R from its partial correlations, and the log Jacobian."""
        factor = np.linalg.cholesky(block(self.marginals.scale, self.order))
        typical = factor.T @ np.linalg.solve(self.scale, factor)
        root, logs = np.empty((len(scores), 0, 0)), np.zeros(len(scores))
        for v, vertex in enumerate(self.vertices):
            earlier, count = vertex.parents + vertex.others, len(vertex.others)
            last = np.linalg.cholesky(block(typical, [*earlier, v]))[-1, v - count :]
            shapes = (self.df - 1 - np.arange(v - count, v)) / 2
            logits, slopes = logit_beta_at(scores[:, :count], shapes, shapes)
            angles = logits / 2 + np.arcsinh(last[:-1] / np.hypot.accumulate(last[:0:-1])[::-1])
            shrinks = math.log(2) - np.logaddexp(angles, -angles)  # log √(1 − ρ²)
            shares = np.tanh(angles) * np.exp(shrinks.cumsum(1) - shrinks)
            basis, volume = orthogonal(root[:, earlier])
            root = grown(root, times(shares, basis[:, v - count :]), np.exp(shrinks.sum(1)))
            logs += volume + (slopes + shrinks + shrinks.cumsum(1) - math.log(2)).sum(1)
            scores = scores[:, count:]
        return root, logs
